/* Averaging over neighbours draws a cluster together, whatever its shape. */
#include "tasks/cluster/vote.h"

enum { FEWEST_GROUPS = 600, GROUPS_A_CLUSTER = 10 };

nce_status nce_smoothing_new(nce_context *context, const nce_source *points,
                             const nce_neighbours *graph, size_t k, nce_smoothing *self)
{
    const size_t cols = nce_min(points->cols, nce_max(NCE_VIEW_AXES, k));
    double first = 0; /* the variance along the first axis */
    for (size_t i = 0; i < points->rows; i++)
        first += (double)nce_point(points, i)[0] * nce_point(points, i)[0] / (double)points->rows;
    *self = (nce_smoothing){points, *graph, .flat = cols <= NCE_LANES || first > 0.7};
    NCE_TRY(nce_points_new(context, points->rows, cols, &self->now));
    NCE_TRY(nce_points_new(context, points->rows, cols, &self->spare));
    return nce_points_new(context, points->rows, cols, &self->unit);
}

/* In the first two rounds a point keeps half of itself. */
nce_status nce_smooth(nce_context *context, size_t rounds, nce_smoothing *self)
{
    for (; self->rounds < rounds; self->rounds++) {
        const nce_source next = self->spare;
        NCE_TRY(nce_neighbours_average(context, &self->graph,
                                       self->rounds ? &self->now : self->points,
                                       self->rounds < 2 ? 0.5F : 0, &next));
        self->spare = self->now;
        self->now = next;
    }
    return nce_unit_points(context, &self->now, &self->unit);
}

nce_status nce_smoothed_groups(nce_context *context, const nce_smoothing *self, size_t k,
                               nce_groups *groups)
{
    const size_t wanted = nce_max(FEWEST_GROUPS, nce_min(GROUPS_A_CLUSTER * k, 1000 + 2 * k));
    return nce_group_neighbours(context, self->flat ? &self->now : &self->unit, &self->graph,
                                (nce_grouping_rule){wanted}, groups);
}
