/* The precision matrix of a normal with few edges, from its covariance S, by one regression after
 * another (Friedman, Hastie and Tibshirani 2008). A pair is at a · cols + b, for b < a. */
#ifndef NCE_STATS_GLASSO_H
#define NCE_STATS_GLASSO_H

#include "core/context.h"
#include "kernels/kernels.h"

typedef struct nce_glasso {
    size_t cols;
    const double *sample;
    double *covariance, *slopes; /* the fitted one, and each column's on the others */
    double penalty;              /* that those were for; 0 before the first */
    const nce_kernels *kernels;
    double *fitted, *spare; /* the first is one row of that covariance, as it is renewed */
    size_t *neighbours;
} nce_glasso;

/* `sample` is kept. */
nce_status nce_glasso_new(nce_context *context, const double *sample, size_t cols,
                          nce_glasso *self);
/* The graphical lasso among the pairs that are not `barred`, from a higher penalty's fit. It marks
 * those that it leaves out. */
nce_status nce_glasso_select(nce_context *context, nce_glasso *self, double penalty,
                             double tolerance, const bool *barred, bool *absent);
/* Maximum likelihood with those edges (Dempster 1972), where `absent` may be NULL. It gives the
 * first column that is almost a linear function of its neighbours, or else `cols`. */
nce_status nce_glasso_refit(nce_context *context, nce_glasso *self, const bool *absent,
                            double tolerance, double *precision, size_t *dependent);
/* For each edge, at both its places, its t² over the rows in one end's regression on its
 * neighbours; but only for ends that are `stale`. False if some regression has no solution. */
bool nce_glasso_weigh_edges(nce_glasso *self, const bool *absent, const bool *stale, double *gains);

#endif
