/* Besag's pseudo-likelihood of an Ising model: each spin against its other value. */
#ifndef NCE_ESTIMATORS_SITEWISE_H
#define NCE_ESTIMATORS_SITEWISE_H

#include "models/model.h"

/* A model of one set, whose output is the sum of each spin's log p given the others. Its rows are
 * spins less their `means`, which it keeps. */
nce_status nce_sitewise_new(nce_context *context, const nce_model *ising, const double *means,
                            nce_model *model);
/* Writes θ's couplings into a symmetric square, and leaves its diagonal. */
void nce_unfold_couplings(const nce_model *ising, const double *theta, double *square);

#endif
