/* Contrastive divergence (Hinton 2002). */
#ifndef NCE_ESTIMATORS_CONTRASTIVE_DIVERGENCE_H
#define NCE_ESTIMATORS_CONTRASTIVE_DIVERGENCE_H

#include "estimators/objective.h"
#include "mcmc/sampler.h"

typedef struct nce_divergence {
    nce_objective objective; /* gives the model of one component, its ridge and its bounds */
    nce_sampler sampler;
    nce_source rows; /* in the sampler's units */
    size_t steps;    /* of each chain */
    size_t updates;
    double acceptance; /* of the Hamiltonian steps */
    bool converged;
    double *jacobian;
} nce_divergence;

/* Moves θ from its start to the estimate. */
nce_status nce_diverge(nce_context *context, nce_divergence *self, double *theta);

#endif
