/* Stochastic approximation of the root of a noisy gradient, with Polyak's averaging. The caller
 * steps it, and gives each gradient with a noisy estimate D of its Jacobian. */
#ifndef NCE_OPTIM_AVERAGING_H
#define NCE_OPTIM_AVERAGING_H

#include "optim/bounds.h"

typedef struct nce_averaging {
    double *x;             /* where the caller should evaluate next */
    double *mean;          /* the estimate: the mean of x since it stopped drifting */
    double *jacobian;      /* the running mean of D */
    size_t steps, settled; /* in all, and in that mean */

    size_t size, window, filled;
    nce_bounds bounds;
    double reach, noise, memory, rate;
    double agreement, spread; /* of successive gradients, in this window */
    double *factor, *step, *last_step, *windows;
} nce_averaging;

/* A step s is cut to sᵀ D s ≤ reach. A gradient's variance is about 2 · noise · D. The running mean
 * of D keeps at least the share `memory` of itself. */
nce_status nce_averaging_new(nce_context *context, size_t size, const double *start,
                             nce_bounds bounds, double reach, double noise, double memory,
                             nce_averaging *self);
/* Takes the lower triangle of D. A gradient that is not finite takes half of the last step back. */
void nce_averaging_step(nce_averaging *self, const double *gradient, const double *jacobian);

#endif
