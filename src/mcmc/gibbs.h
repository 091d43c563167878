/* Gibbs steps for a pairwise model, at the cost of one site's couplings each. Its reference is that
 * of independent sites. */
#ifndef NCE_MCMC_GIBBS_H
#define NCE_MCMC_GIBBS_H

#include "mcmc/chains.h"

typedef struct nce_gibbs {
    nce_pairwise graph;
    const double *base;   /* the reference's fields */
    const double *fields; /* those in θ, which may change */
    /* A panel is a run of sites. The couplings within it are `near`, and all others in the square.
     * So one product gives those others' pulls on all its sites. */
    double *square, *near;
    nce_site *panels; /* for each site, the statistics of its own */
    float *strips;    /* in their place, for categories */
    bool is_hasty;    /* an annealing has few steps, and only that for log Z may take more */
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
