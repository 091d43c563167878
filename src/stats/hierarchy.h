/* Agglomerative clustering. Neighbours first join into a few hundred small groups, since the full
 * method takes the square of their number. */
#ifndef NCE_STATS_HIERARCHY_H
#define NCE_STATS_HIERARCHY_H

#include "stats/neighbours.h"

typedef struct nce_groups {
    size_t count, rows, cols;
    size_t *of_row;
    double *sizes, *means;
} nce_groups;

/* About `wanted` groups, and no fewer unless there are fewer points. */
nce_status nce_group_neighbours(nce_context *context, const nce_source *points,
                                const nce_neighbours *graph, size_t wanted, nce_groups *self);

typedef enum nce_linkage { NCE_WARD, NCE_AVERAGE } nce_linkage;

typedef struct nce_merge {
    double height;
    size_t first, second; /* a group from each side */
} nce_merge;

/* Lists the count − 1 merges of the groups, from the lowest up. */
nce_status nce_agglomerate(nce_context *context, const nce_groups *groups, nce_linkage linkage,
                           nce_merge **merges);
/* Labels the rows by the k clusters that all but the last merges leave. */
nce_status nce_cut_tree(nce_context *context, const nce_groups *groups, const nce_merge *merges,
                        size_t k, size_t *labels);

#endif
