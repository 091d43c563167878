/* Clusters from pairs of neighbours, with no head. */
#ifndef NCE_TASKS_CLUSTER_PAIRS_H
#define NCE_TASKS_CLUSTER_PAIRS_H

#include "stats/hierarchy.h"
#include "tasks/cluster/clusters.h"

/* pairs.c: the sample as the points among which neighbours are found. They are centred, in their
 * principal axes, and have a mean squared length of 1. `by_angle` divides each row by its length.
 */
nce_status nce_make_points(nce_context *context, const nce_subsample *self, bool by_angle,
                           nce_source *points);

/* What the pairs of neighbours say of a partition. */
typedef struct nce_partition_stats {
    double cut;       /* the share of pairs that it parts */
    double explained; /* the share of the variance that lies between its clusters */
    double imbalance; /* log k less the entropy of its clusters' shares; infinite if one is empty */
} nce_partition_stats;

nce_status nce_measure_partition(nce_context *context, const nce_source *points,
                                 const nce_neighbours *graph, const size_t *labels, size_t k,
                                 nce_partition_stats *stats);

/* Points that are averaged over their neighbours again and again. */
typedef struct nce_smoothing {
    size_t rounds;
    bool flat; /* they lie in a few dimensions, where length matters as much as direction */
    nce_source now, spare, unit; /* `unit` is `now`, with rows of length 1 */
} nce_smoothing;

nce_status nce_smoothing_new(nce_context *context, const nce_source *points, size_t k,
                             nce_smoothing *self);
/* Goes on until it has made that many rounds. */
nce_status nce_smooth(nce_context *context, const nce_source *points, const nce_neighbours *graph,
                      size_t rounds, nce_smoothing *self);
/* The small groups that a hierarchy of up to k clusters starts from. */
nce_status nce_smoothed_groups(nce_context *context, const nce_smoothing *self,
                               const nce_neighbours *graph, size_t k, nce_groups *groups);

/* choose_k.c: makes the points, by their angles if that suits them, and tests whether they have any
 * clusters. */
nce_status nce_test_for_clusters(nce_context *context, const nce_subsample *self,
                                 nce_source *points, bool *found);
/* How well each of `count` numbers of clusters suits. The lowest is best. */
nce_status nce_compare_numbers(nce_context *context, const nce_source *points, const size_t *ks,
                               size_t count, double *criteria);

/* partition.c: the sample's labels, and as k stored columns, each row's share in each cluster. */
nce_status nce_partition_by_pairs(nce_context *context, const nce_source *sample, size_t restarts,
                                  const nce_source *points, size_t k, size_t **labels,
                                  nce_source *targets);

#endif
