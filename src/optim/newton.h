/* Newton steps that survive a Hessian with flat or negative directions. */
#ifndef NCE_OPTIM_NEWTON_H
#define NCE_OPTIM_NEWTON_H

#include "core/context.h"

/* The eigenvectors and eigenvalues of a Hessian that is scaled to a unit diagonal. */
typedef struct nce_newton {
    size_t size;
    size_t rank; /* eigenvalues that are clearly positive; they come first */
    double *scales, *vectors, *values;
} nce_newton;

/* Keeps `hessian` and overwrites it. */
nce_status nce_newton_new(nce_context *context, double *hessian, size_t size, nce_newton *self);
/* step = −(|H| + damping)⁻¹ gradient, outside the flat directions. Returns −gradient · step. */
double nce_newton_step(const nce_newton *self, const double *gradient, double damping,
                       double *step);
/* The inverse of H within its clearly positive directions. */
nce_status nce_newton_inverse(nce_context *context, const nce_newton *self, double *inverse);
/* Whether the other directions move the combination Σ_j weights[j] · θ[j]. */
bool nce_newton_is_loose(const nce_newton *self, const double *weights);

#endif
