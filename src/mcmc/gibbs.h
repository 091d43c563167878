/* Gibbs steps for a pairwise model, at the cost of one site's couplings each. Its reference is that
 * of independent sites. */
#ifndef NCE_MCMC_GIBBS_H
#define NCE_MCMC_GIBBS_H

#include "mcmc/chains.h"

typedef struct nce_gibbs {
    nce_pairwise graph;
    const double *base;   /* the reference's fields */
    const double *fields; /* those in θ, which may change */
    double *square;
    float *strips; /* in its place, for categories */
} nce_gibbs;

/* `base` is kept, and so is the θ that is loaded. */
nce_status nce_gibbs_new(nce_context *context, const nce_density *density, const double *base,
                         nce_gibbs **self);
void nce_gibbs_load(nce_gibbs *self, const double *theta);
double nce_gibbs_cost(const nce_gibbs *self);
size_t nce_gibbs_work(const nce_gibbs *self);
/* Where chains are annealed, both keep the gap from the reference as the model's term. */
void nce_gibbs_begin(nce_chains *all);
void nce_gibbs_sweep(nce_chains *all);

#endif
