/* The normalizer c = log π − log Z, which follows each component's parameters in θ. */
#ifndef NCE_ESTIMATORS_NORMALIZER_H
#define NCE_ESTIMATORS_NORMALIZER_H

#include "models/mixture.h"

typedef enum nce_normalizer_kind {
    NCE_ESTIMATED_Z,  /* c is a parameter, which the noise or a grid pins down */
    NCE_EXACT_Z,      /* the loss gains Σ_k exp(level + c_k) Z(θ_k), in closed form */
    NCE_INTEGRATED_Z, /* the model divides by Z itself, and c is held at 0 until the fit ends */
    NCE_ANNEALED_Z,   /* c is found once the fit has ended */
    NCE_NO_Z          /* the loss does not depend on c, which is held at 0 */
} nce_normalizer_kind;

typedef struct nce_normalizer {
    nce_normalizer_kind kind;
    double level;
    const double *gradient; /* of an integrated log Z at the estimate, unless rows have their own */
} nce_normalizer;

/* Adds its term of the loss and the derivatives, for one set, to whichever are not NULL. The
 * Hessian is a lower triangle, and where the model has kinks, the expected one. It lacks each
 * component's outer product of the gradient over its mass, in which rounding would drown the rest.
 */
nce_status nce_add_normalizer(nce_context *context, nce_normalizer self, const nce_model *mixture,
                              const double *theta, double *loss, double *gradient, double *hessian);
/* Adds `amount` to the c of that many components. */
void nce_shift_normalizers(const nce_model *component, double *theta, size_t count, double amount);

#endif
