/* k-means from several k-means++ starts, which advance together. */
#ifndef NCE_STATS_KMEANS_H
#define NCE_STATS_KMEANS_H

#include "engine/engine.h"

typedef struct nce_kmeans {
    size_t k, starts, rows, cols;
    size_t best;     /* the start with the least inertia */
    double *centres; /* starts × k × cols */
    size_t *labels;  /* starts × rows */
    double *inertia; /* for each start, the sum of squared distances to the nearest centre */
    bool converged;  /* of the best start */
    bool crowded;    /* there are fewer than k distinct rows */
} nce_kmeans;

/* If `greedy`, each seed is the best of several draws (Arthur and Vassilvitskii 2007), so the
 * starts end lower, and vary less. */
nce_status nce_kmeans_fit(nce_context *context, const nce_source *source, size_t k, size_t starts,
                          bool greedy, nce_kmeans *self);

static inline const size_t *nce_kmeans_labels(const nce_kmeans *self, size_t start)
{
    return self->labels + start * self->rows;
}

#endif
