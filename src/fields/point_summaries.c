/* What the check of fit compares between a pattern and its simulations. */
#include "fields/pattern.h"

#include <math.h>

enum { NEAREST = NCE_RADII, QUADRATS, ACROSS, UP, LIKE_MARKS };
enum { SIDE = 4, NEIGHBOURS = 20 }; /* quadrats along one, and those within the radius */

/* The window's area, if the margin is as dense as the rest. */
static double whole_area(const nce_pattern *self)
{
    const nce_box *box = &self->box;
    return self->region.is_box
               ? (box->high[0] - box->low[0]) * (box->high[1] - box->low[1])
               : self->region.area * (1 + (double)self->fixed / (double)self->observed);
}

double nce_summary_radius(const nce_pattern *self)
{
    const nce_box *box = &self->box;
    return fmin(fmin(box->high[0] - box->low[0], box->high[1] - box->low[1]) / 4,
                fmax(2 * self->range, sqrt(NEIGHBOURS / M_PI * whole_area(self) /
                                           (double)(self->fixed + self->observed))));
}

/* Pairs have the translation correction of the window's box. */
void nce_summarize_points(const nce_field *field, const nce_field_chain *chain, double *scratch,
                          double *summaries)
{
    const nce_pattern *self = (const nce_pattern *)field;
    const nce_point_chain *state = (const nce_point_chain *)chain;
    const nce_point *points = nce_points_of(self, state);
    const nce_box *box = &self->box;
    const double radius = nce_summary_radius(self), n = fmax(2, (double)state->count),
                 width = box->high[0] - box->low[0], height = box->high[1] - box->low[1];
    nce_nearby nearby = nce_nearby_in(self, scratch);
    double quadrats[SIDE * SIDE] = {0}, pairs = 0;
    for (const nce_point *point = points; point < points + state->count; point++) {
        const double across = (point->x - box->low[0]) / width,
                     up = (point->y - box->low[1]) / height;
        double nearest = radius * radius;
        uint32_t mark = UINT32_MAX;
        nce_find_nearby(self, state, point, radius, &nearby);
        for (size_t t = 0; t < nearby.count; t++) {
            const nce_point *other = points + nearby.found[t];
            mark = nearby.squares[t] < nearest ? other->mark : mark;
            nearest = nearby.squares[t] < nearest ? nearby.squares[t] : nearest;
            summaries[nce_min(NCE_RADII - 1,
                              (size_t)(int)(sqrt(nearby.squares[t]) * (NCE_RADII / radius)))] +=
                1 / ((width - fabs(other->x - point->x)) * (height - fabs(other->y - point->y)));
        }
        summaries[NEAREST] += sqrt(nearest / n);
        summaries[LIKE_MARKS] += self->marks > 1 && mark == point->mark ? 1 / n : 0;
        summaries[ACROSS] += across / n;
        summaries[UP] += up / n;
        quadrats[nce_min(SIDE - 1, (size_t)fabs(up * SIDE)) * SIDE +
                 nce_min(SIDE - 1, (size_t)fabs(across * SIDE))]++;
    }
    for (size_t q = 0; q < NCE_LENGTH(quadrats); q++)
        summaries[QUADRATS] += pow(quadrats[q] / n - 1.0 / (SIDE * SIDE), 2);
    summaries[QUADRATS] = cbrt(n * summaries[QUADRATS]); /* which is nearly normal */
    for (size_t r = 0; r < NCE_RADII; r++)
        summaries[r] = sqrt((pairs += summaries[r]) * width * height * whole_area(self) /
                            (M_PI * n * (n - 1)));
}

const char *nce_describe_points(nce_context *context, const nce_field *field, size_t summary,
                                bool is_high)
{
    static const char *const phrases[][2] = {
        {"nearest neighbours are closer", "nearest neighbours are farther apart"},
        {"the points spread more evenly over the window",
         "the points spread less evenly over the window"},
        {"the points lie at lower x", "the points lie at higher x"},
        {"the points lie at lower y", "the points lie at higher y"},
        {"nearest neighbours share a mark less often",
         "nearest neighbours share a mark more often"}};
    if (summary >= NEAREST)
        return nce_format(context, "%s than in the simulations",
                          phrases[summary - NEAREST][is_high]);
    return nce_format(
        context, "%s pairs lie within %.3g than in the simulations", is_high ? "more" : "fewer",
        nce_summary_radius((const nce_pattern *)field) * (double)(summary + 1) / NCE_RADII);
}
