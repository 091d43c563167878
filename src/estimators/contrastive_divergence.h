/* Contrastive divergence (Hinton 2002). */
#ifndef NCE_ESTIMATORS_CONTRASTIVE_DIVERGENCE_H
#define NCE_ESTIMATORS_CONTRASTIVE_DIVERGENCE_H

#include "estimators/objective.h"
#include "mcmc/chains.h"
#include "models/density.h"

typedef struct nce_divergence {
    /* Gives the model of one component, its ridge and bounds, and one source of rows. */
    nce_objective objective;
    /* NULL if the rows are in the model's coordinates, and no move can leave its space. */
    const nce_density *density;
    nce_dynamics dynamics; /* its step is found */
    size_t steps;          /* of each chain */

    size_t updates;
    double acceptance; /* of the Hamiltonian steps */
    bool converged;
    double *jacobian;
} nce_divergence;

/* Moves θ from its start to the estimate. */
nce_status nce_diverge(nce_context *context, nce_divergence *self, double *theta);

#endif
