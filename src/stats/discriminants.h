/* A mixture of Gaussians with one covariance, whose borders are linear discriminants. */
#ifndef NCE_STATS_DISCRIMINANTS_H
#define NCE_STATS_DISCRIMINANTS_H

#include "stats/points.h"

/* Improves the k labels by rounds of EM, on at most the first `most` columns of the points. */
nce_status nce_fit_tied_gaussians(nce_context *context, const nce_source *points, size_t most,
                                  size_t k, size_t rounds, size_t *labels);

#endif
