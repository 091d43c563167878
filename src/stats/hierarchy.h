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

typedef struct nce_grouping_rule {
    size_t wanted;        /* about so many groups, and no fewer unless there are fewer points */
    size_t least;         /* then a group of fewer rows joins a neighbouring one, if it has any */
    const size_t *labels; /* if not NULL, a group has only one of them */
} nce_grouping_rule;

nce_status nce_group_neighbours(nce_context *context, const nce_source *points,
                                const nce_neighbours *graph, nce_grouping_rule rule,
                                nce_groups *self);
/* The groups that `count` labels make. They keep the pointer. */
nce_status nce_group_by_labels(nce_context *context, const nce_source *points, size_t *labels,
                               size_t count, nce_groups *self);

typedef enum nce_linkage { NCE_WARD, NCE_AVERAGE } nce_linkage;

typedef struct nce_merge {
    double height;
    size_t first, second; /* a group from each side */
} nce_merge;

/* Lists the count − 1 merges of the groups, from the lowest up. */
nce_status nce_agglomerate(nce_context *context, const nce_groups *groups, nce_linkage linkage,
                           nce_merge **merges);
/* The same by average linkage on the graph (Bonald, Charpentier, Galland and Hollocou 2018). Groups
 * that no edges link go by the distance of their means. */
nce_status nce_agglomerate_links(nce_context *context, const nce_groups *groups,
                                 const nce_neighbours *graph, nce_merge **merges);
/* Labels the rows by the k clusters that all but the last merges leave. */
nce_status nce_cut_tree(nce_context *context, const nce_groups *groups, const nce_merge *merges,
                        size_t k, size_t *labels);

#endif
