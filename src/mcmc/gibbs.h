/* Gibbs steps for a pairwise model, at the cost of one site's couplings each. */
#ifndef NCE_MCMC_GIBBS_H
#define NCE_MCMC_GIBBS_H

#include "models/pairwise.h"

typedef struct nce_gibbs {
    const nce_pairwise *graph;
    const double *fields; /* those in θ, which may change */
    const double *base;   /* of independent sites that are near the model */
    double *square;
    float *strips;  /* in its place, for categories */
    uint64_t walks; /* so far; each has its own random numbers */
} nce_gibbs;

/* θ and `base` are kept. */
nce_status nce_gibbs_new(nce_context *context, const nce_pairwise *graph, const double *theta,
                         const double *base, nce_gibbs *self);
/* About the multiplications in one chain's sweep. */
double nce_gibbs_cost(const nce_gibbs *self);

/* The target's log density is the base's, plus a share of the gap from that to the model's. */
typedef struct nce_walk {
    size_t settling, steps; /* sweeps at the first share, and then on the way to the last */
    double first, last;
    double *log_weights; /* may be NULL; each chain's sum of the steps in its target */
} nce_walk;

/* Runs a chain from each row, and gives where they end. */
nce_status nce_run_chains(nce_context *context, nce_gibbs *self, nce_walk walk,
                          const nce_source *from, nce_source *to);

#endif
