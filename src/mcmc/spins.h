/* Gibbs steps for an Ising model, at the cost of one row of couplings for each spin; and with them,
 * its log Z. */
#ifndef NCE_MCMC_SPINS_H
#define NCE_MCMC_SPINS_H

#include "engine/engine.h"

typedef struct nce_spin_model {
    size_t cols;
    const double *fields, *couplings; /* a symmetric square, with a diagonal of zeros */
} nce_spin_model;

/* Runs a chain from each row of spins, and gives where they end. Each `round` is another stream. */
nce_status nce_run_spins(nce_context *context, const nce_spin_model *model, const nce_source *from,
                         size_t sweeps, uint64_t round, nce_source *to);

typedef struct nce_bridge {
    double log_z, error;
    double lower, upper; /* from the way to the model, and from the way back */
} nce_bridge;

/* Anneals from independent spins with those means to the model, and from rows of `data` back (Neal
 * 2001). It takes more steps until the error is small, or the work too great. */
nce_status nce_bridge_spins(nce_context *context, const nce_spin_model *model, const double *means,
                            const nce_source *data, nce_bridge *bridge);

#endif
