/* Points in memory, and their nearest neighbours. */
#ifndef NCE_STATS_POINTS_H
#define NCE_STATS_POINTS_H

#include "core/backend.h"
#include "engine/engine.h"

/* Zeroed rows of floats in the call's memory, as a source of NCE_FEATURES. */
nce_status nce_points_new(nce_context *context, size_t rows, size_t cols, nce_source *self);

static inline float *nce_point(const nce_source *self, size_t row)
{
    return (float *)nce_table_cell(self->table, row, 0);
}

/* Sets `unit` to the rows of any source, each divided by its length. */
nce_status nce_unit_points(nce_context *context, const nce_source *source, const nce_source *unit);

/* Lists the k nearest of the points `targets` for each query, nearest first. Both must have as many
 * columns, and those of points are padded. */
nce_status nce_find_nearest(nce_context *context, const nce_source *queries,
                            const nce_source *targets, size_t k, nce_neighbour **nearest);

/* The same as a step of another job, for queries that it makes itself. */
typedef struct nce_point_search {
    nce_source targets;
    size_t k;
    size_t work; /* the vectors that a block needs */
    float *bias; /* x·t + bias = (|x|² − |x − t|²) / 2 */
} nce_point_search;

nce_status nce_search_new(nce_context *context, const nce_source *targets, size_t k,
                          nce_point_search *self);
/* The queries are padded `columns`, as many as the targets have. Each gets k places in `lists`. */
void nce_search_block(const nce_point_search *self, const nce_block *block, const float *columns,
                      double *work, nce_neighbour *lists);

#endif
