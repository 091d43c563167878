/* The graph of pairs of neighbouring points, and what is done on it. */
#ifndef NCE_STATS_NEIGHBOURS_H
#define NCE_STATS_NEIGHBOURS_H

#include "stats/points.h"

typedef struct nce_neighbours {
    size_t rows;
    size_t *first;   /* row i has the edges from first[i] to first[i + 1] */
    nce_link *edges; /* each pair comes in both directions */
    double *degrees; /* they sum to 1 */
} nce_neighbours;

/* For each of two or more points, the k nearest others with their squared distances. */
typedef struct nce_nearest {
    size_t rows, k;
    nce_neighbour *lists;
} nce_nearest;

nce_status nce_nearest_new(nce_context *context, const nce_source *points, size_t k,
                           nce_nearest *self);
/* Keeps k of each list, and takes a row that is not `preferred` only if there are too few others.
 */
nce_status nce_nearest_among(nce_context *context, const nce_nearest *all, const bool *preferred,
                             size_t k, nce_nearest *self);

/* Joins each point to its k nearest, with the weights of UMAP (McInnes, Healy and Melville 2018). A
 * pair of which only one row is near the other counts `one_way` times as much. */
nce_status nce_neighbours_new(nce_context *context, const nce_nearest *nearest, size_t k,
                              double one_way, nce_neighbours *self);
/* The share of the pairs that k labels part, and their modularity (Newman and Girvan 2004). */
nce_status nce_neighbours_cut(nce_context *context, const nce_neighbours *self,
                              const size_t *labels, size_t k, double *cut, double *modularity);
/* Sets each point of `to` to the mean of its neighbours in `from`, mixed with a share `own` of
 * itself. `to` may have fewer columns. */
nce_status nce_neighbours_average(nce_context *context, const nce_neighbours *self,
                                  const nce_source *from, float own, const nce_source *to);
/* Gives each row the label of most rows two steps away, a few times over, while no label is lost.
 */
nce_status nce_neighbours_vote(nce_context *context, const nce_neighbours *self, size_t k,
                               size_t *labels);

#endif
