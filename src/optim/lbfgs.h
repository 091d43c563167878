/* L-BFGS, stepped by its caller, so that many runs can share each pass over the rows. */
#ifndef NCE_OPTIM_LBFGS_H
#define NCE_OPTIM_LBFGS_H

#include "optim/bounds.h"

enum { NCE_LBFGS_MEMORY = 20 };

typedef struct nce_lbfgs {
    double *trial;    /* where the caller should evaluate next */
    double *x, value; /* the best point so far */
    double decrement; /* an estimate of gᵀH⁻¹g there: twice what is left to gain */
    bool stalled;     /* no step from x goes down */
    size_t evaluations;

    size_t size, memory, pairs, newest, tries;
    const double *scales;
    nce_bounds bounds;
    double *gradient, *direction;
    void *steps, *changes; /* doubles; or if there are many parameters, a few pairs of floats */
    double curvatures[NCE_LBFGS_MEMORY], recent[3], factor;
    double length, slope, shortest, longest, farthest;
} nce_lbfgs;

/* `x` holds the start, and is kept as the best point. `scales` guesses the inverse Hessian's
 * diagonal, up to a factor; a zero fixes its parameter. */
nce_status nce_lbfgs_new(nce_context *context, size_t size, double *x, const double *scales,
                         nce_bounds bounds, nce_lbfgs *self);
/* Takes the value and gradient at `trial`, which need not be finite, and moves `trial`. */
void nce_lbfgs_step(nce_lbfgs *self, double value, const double *gradient);

#endif
