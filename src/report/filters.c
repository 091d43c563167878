/* The filters of an image model, each over a bar: by pool with their weights, or with their norms.
 */
#include "canvas.h"
#include "plots.h"

#include <math.h>

enum { MARGIN = 20, TOP = 52, POOLS_ACROSS = 2, POOLS_DOWN = 10, MEMBERS = 7, MOST_SHOWN = 100 };
static const double POOL_CELL = 42, FIELD_CELL = 84, GAP = 24;

/* Grey is zero, and each filter has its own scale. */
static void draw_filter(const canvas *picture, const nce_result *fit, size_t index, double x,
                        double y, double cell, double bar)
{
    const size_t pixels = nce_result_columns(fit, nce_key_filters),
                 side = (size_t)lround(sqrt((double)pixels));
    const double *filter = nce_result_values(fit, nce_key_filters) + index * pixels,
                 size = 0.92 * cell;
    cairo_surface_t *image = cairo_image_surface_create(CAIRO_FORMAT_RGB24, (int)side, (int)side);
    uint32_t *values = (uint32_t *)cairo_image_surface_get_data(image);
    double largest = 1e-300;
    for (size_t j = 0; j < pixels; j++)
        largest = fmax(largest, fabs(filter[j]));
    for (size_t j = 0; values && j < pixels; j++)
        values[j] = 0x010101 * (uint32_t)lround(127.5 * (1 + filter[j] / largest));
    cairo_surface_mark_dirty(image);
    cairo_save(picture->pen);
    cairo_translate(picture->pen, x, y);
    cairo_scale(picture->pen, size / (double)side, size / (double)side);
    cairo_set_source_surface(picture->pen, image, 0, 0);
    cairo_pattern_set_filter(cairo_get_source(picture->pen), CAIRO_FILTER_NEAREST);
    cairo_paint(picture->pen);
    cairo_restore(picture->pen);
    cairo_surface_destroy(image);
    canvas_grey(picture, 0);
    canvas_box(picture, x, y + size + 2, size * bar, 3);
}

/* The first index of the largest value below `ceiling`, or `count`. */
static size_t next_largest(const double *values, size_t count, double ceiling)
{
    size_t best = count;
    for (size_t j = 0; j < count; j++)
        best = values[j] < ceiling && (best == count || values[j] > values[best]) ? j : best;
    return best;
}

static void draw_pools(const canvas *picture, const nce_result *fit)
{
    const size_t units = nce_result_rows(fit, nce_key_pooling);
    canvas_text(picture, MARGIN, 18, AT_START, 13, "Pooling patterns");
    canvas_text(picture, MARGIN, 36, AT_START, 9,
                "The first pools that are not empty, each with its strongest filters. A bar is the "
                "filter's weight in the pool.");
    for (size_t pool = 0, shown = 0; pool < units && shown < (size_t)POOLS_ACROSS * POOLS_DOWN;
         pool++) {
        const double *v = nce_result_values(fit, nce_key_pooling) + pool * units;
        const size_t line = shown / POOLS_ACROSS;
        const double x = MARGIN + (double)(shown % POOLS_ACROSS) * (MEMBERS * POOL_CELL + GAP);
        size_t member = next_largest(v, units, INFINITY);
        const double top = v[member];
        for (size_t m = 0; m < MEMBERS && member < units && v[member] > 0.02 * top; m++) {
            draw_filter(picture, fit, member, x + (double)m * POOL_CELL,
                        TOP + (double)line * (POOL_CELL + 10), POOL_CELL, v[member] / top);
            member = next_largest(v, units, v[member]);
        }
        shown += top > 0;
    }
}

static void draw_field(const canvas *picture, const nce_result *fit, size_t count, size_t across)
{
    const size_t units = nce_result_rows(fit, nce_key_norms);
    const double *norms = nce_result_values(fit, nce_key_norms);
    size_t filter = next_largest(norms, units, INFINITY);
    const double top = norms[filter];
    canvas_text(picture, MARGIN, 18, AT_START, 13, "Filters of the random field");
    canvas_text(picture, MARGIN, 36, AT_START, 9,
                "With the whitening filter. A bar is the norm; the largest is %.2g.", top);
    if (count < units)
        canvas_text(picture, MARGIN + (double)across * FIELD_CELL, 18, AT_END, 9,
                    "the largest %zu of %zu", count, units);
    for (size_t i = 0; i < count && filter < units; i++) {
        const size_t line = i / across;
        draw_filter(picture, fit, filter, MARGIN + (double)(i % across) * FIELD_CELL,
                    TOP + (double)line * (FIELD_CELL + 8), FIELD_CELL, norms[filter] / top);
        filter = next_largest(norms, units, norms[filter]);
    }
}

nce_status plot_filters(const subject *self)
{
    const bool pooled = nce_result_rows(self->fit, nce_key_pooling) > 0;
    const double units = nce_result_number(self->fit, nce_key_units),
                 count = fmin(MOST_SHOWN, units), across = fmax(5, ceil(sqrt(count)));
    const double width =
        pooled ? POOLS_ACROSS * (MEMBERS * POOL_CELL + GAP) - GAP : across * FIELD_CELL;
    const double height = pooled ? fmin(POOLS_DOWN, ceil(units / POOLS_ACROSS)) * (POOL_CELL + 10)
                                 : ceil(count / across) * (FIELD_CELL + 8);
    canvas picture = canvas_open(self->format, self->stream, width + 2 * MARGIN, height + TOP + 10);
    if (pooled)
        draw_pools(&picture, self->fit);
    else
        draw_field(&picture, self->fit, (size_t)count, (size_t)across);
    return canvas_close(self->context, &picture);
}
