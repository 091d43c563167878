/* The curvature of a loss: its Hessian H, which may have flat or negative directions. */
#ifndef NCE_INFERENCE_CURVATURE_H
#define NCE_INFERENCE_CURVATURE_H

#include "core/context.h"

/* It is kept as the eigenvectors and eigenvalues of H, scaled to a unit diagonal. */
typedef struct nce_curvature {
    size_t size;
    size_t rank; /* eigenvalues that are clearly positive; they come first */
    double *scales, *matrix, *values;
    bool is_rescaled; /* the directions are then conjugate, and no longer orthogonal */
} nce_curvature;

nce_status nce_curvature_new(nce_context *context, size_t size, nce_curvature *self);
/* Call it after each time that H is written to `matrix`. */
nce_status nce_curvature_factor(nce_context *context, nce_curvature *self);
/* The same, but a large H that is well conditioned gets conjugate directions, by Cholesky's method,
 * whose values only bound the eigenvalues from below. */
nce_status nce_curvature_factor_quickly(nce_context *context, nce_curvature *self);
/* Sums of products lose the curvature that is under 10⁻¹⁴ of the largest, as tight data have. For a
 * second pass, the first gives a basis in which H is near the identity, and the second takes that
 * H. */
bool nce_curvature_needs_rescaling(const nce_curvature *self);
void nce_curvature_basis(const nce_curvature *self, double *basis);
nce_status nce_curvature_rescale(nce_context *context, nce_curvature *self, const double *basis,
                                 double *hessian);
/* Counts as flat the directions in which the curvature is at most that. */
void nce_curvature_ignore(nce_curvature *self, double least);

/* step = −(|H| + damping)⁻¹ gradient, outside the flat directions. Returns −gradient · step. */
double nce_curvature_step(const nce_curvature *self, const double *gradient, double damping,
                          double *step);
/* The inverse of H within its clearly positive directions. */
nce_status nce_curvature_inverse(nce_context *context, const nce_curvature *self, double *inverse);
/* Whether the other directions move the combination Σ_j weights[j] · θ[j]. */
bool nce_curvature_is_unidentified(const nce_curvature *self, const double *weights);
/* Whether rounding may spoil the inverse. */
bool nce_curvature_is_ill_conditioned(const nce_curvature *self);

#endif
