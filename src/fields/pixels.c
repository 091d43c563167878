/* A formula of x and y is taken as constant over each pixel. So a pixel is halved, along either
 * axis, for as long as that changes its integral. */
#include "fields/pattern.h"

#include <string.h>

enum { GROWTH = 3, SPARE = 1 << 20, SAMPLED = 8 };
static const double FINEST = 100; /* parts of a pixel at one time, since θ may still be far off */
static const double TOLERANCE =
    0.03; /* of the whole integral, in the root of the number of points */

static double centre_of(const nce_pixel *pixel, size_t axis)
{
    return pixel->low[axis] + pixel->size[axis] / 2;
}

/* The axis along which a half's centre differs most from the pixel's, or 2 if neither matters. Here
 * a pixel's `node` is its first site. */
static size_t choose_axis(const nce_pattern *self, const nce_pixel *pixel, nce_term_rows *rows,
                          double least)
{
    double changes[2] = {0};
    for (size_t t = 0; t < 5 * self->marks; t++) {
        nce_term_put(rows, t, 0, &self->rows, pixel->node + t / 5, NULL);
        for (size_t axis = 0; axis < 2; axis++)
            if (self->places[axis] != SIZE_MAX)
                rows->columns[self->places[axis] * NCE_TERM_ROWS + t] =
                    centre_of(pixel, axis) +
                    (t % 5 / 2 == axis ? pixel->size[axis] * (t % 5 % 2 ? 0.25 : -0.25) : 0);
    }
    nce_term_evaluate(rows, 5 * self->marks, false);
    rows->kernels->apply(NCE_EXP, rows->values, nce_vector(rows->values), nce_vector(rows->values),
                         rows->stride);
    for (const double *own = rows->values; own < rows->values + 5 * self->marks; own += 5)
        for (size_t axis = 0; axis < 2; axis++)
            changes[axis] += fabs((own[2 * axis] + own[2 * axis + 1]) / 2 - own[4]);
    const size_t axis = changes[1] > changes[0];
    return changes[axis] * pixel->area > least && pixel->size[axis] > 1e-13 * fabs(pixel->low[axis])
               ? axis
               : 2;
}

static double sample_area(const nce_region *region, const nce_pixel *pixel)
{
    double count = 1e-9;
    for (size_t i = 0; i < SAMPLED; i++)
        for (size_t j = 0; j < SAMPLED; j++)
            count += nce_region_holds(region,
                                      pixel->low[0] + pixel->size[0] * ((double)i + 0.5) / SAMPLED,
                                      pixel->low[1] + pixel->size[1] * ((double)j + 0.5) / SAMPLED);
    return count;
}

static void halve(const nce_region *region, nce_pixel *first, size_t axis, nce_pixel *second)
{
    const bool is_whole = nce_is_whole(first);
    first->size[axis] /= 2;
    *second = *first;
    second->low[axis] += first->size[axis];
    first->area /= is_whole ? 2 : 1 + sample_area(region, second) / sample_area(region, first);
    second->area -= first->area;
}

static nce_status lay_out_sites(nce_context *context, nce_pattern *self, const nce_pixel *pixels,
                                size_t count)
{
    const size_t sites = count * self->marks;
    size_t *origins;
    nce_point *data;
    NCE_NEW(context, origins, sites + self->observed);
    NCE_NEW(context, data, self->fixed + self->observed + 1);
    for (size_t s = 0; s < sites + self->observed; s++)
        origins[s] =
            s < sites ? pixels[s / self->marks].node + s % self->marks : self->sites + s - sites;
    NCE_TRY(nce_source_gather(context, &self->rows, origins, sites + self->observed, &self->rows));
    for (size_t axis = 0; axis < 2; axis++)
        for (size_t s = 0; self->places[axis] != SIZE_MAX && s < sites; s++)
            nce_source_column(&self->rows, self->places[axis])[s] =
                centre_of(pixels + s / self->marks, axis);
    for (size_t i = 0; i < self->fixed + self->observed; i++) {
        data[i] = self->data[i];
        data[i].site = (uint32_t)(sites + i - self->fixed);
    }
    self->data = data;
    self->pixels = pixels;
    self->sites = sites;
    return NCE_OK;
}

nce_status nce_refine_pixels(nce_context *context, nce_pattern *self, const nce_field_terms *terms,
                             bool *has_changed)
{
    const size_t before = self->sites / self->marks, most = GROWTH * before + SPARE / self->marks;
    const double least = TOLERANCE * sqrt((double)self->expected) / (double)before;
    size_t count = before;
    nce_pixel *pixels;
    double *scratch;
    NCE_NEW(context, pixels, most);
    NCE_NEW(context, scratch, terms->scratch);
    nce_term_rows rows = nce_term_rows_in(terms, &terms->own, scratch);
    for (size_t p = 0; p < before; p++) {
        pixels[p] = self->pixels[p];
        pixels[p].node = p * self->marks;
    }
    *has_changed = false;
    for (size_t p = 0, axis; p < count; p++) {
        NCE_TRY(p % 4096 ? NCE_OK : nce_poll(context, 0));
        for (; count < most && (axis = choose_axis(self, pixels + p, &rows, least)) < 2; count++) {
            const nce_pixel *whole = self->pixels + pixels[p].node / self->marks;
            const bool is_small = pixels[p].size[axis] * FINEST < whole->size[axis];
            *has_changed |= is_small;
            if (is_small)
                break;
            halve(&self->region, pixels + p, axis, pixels + count);
        }
    }
    if (count == most)
        return NCE_FAIL(context, NCE_ERROR_INPUT,
                        "%s: the intensity is too steep in x and y to be integrated, or its "
                        "integral is infinite",
                        self->field.name);
    *has_changed |= count > before + before / 100;
    return count > before ? lay_out_sites(context, self, pixels, count) : NCE_OK;
}
