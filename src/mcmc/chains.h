/* Markov chains, one for each row of a block. */
#ifndef NCE_MCMC_CHAINS_H
#define NCE_MCMC_CHAINS_H

#include "core/random.h"
#include "engine/block.h"
#include "models/space.h"

typedef struct nce_chains {
    const nce_block *block;
    size_t cols;
    double *places, *values; /* `cols` vectors, and the target's log density there */
    nce_random *randoms;     /* one stream a row */
    void (*log_density)(const void *target, const nce_block *block, double *work, double *out);
    const void *target;
    double *work;
} nce_chains;

/* The vectors that the streams take up. */
enum { NCE_RANDOM_VECTORS = sizeof(nce_random) / sizeof(double) };

/* Keys a stream to each row. */
void nce_chains_seed(nce_chains *self, double *room, uint64_t seed, uint64_t round);
void nce_chains_evaluate(const nce_chains *self, const double *places, double *out);
/* Draws each binary column in turn, given the others. `spare` is one vector. */
void nce_gibbs_sweep(nce_chains *self, const nce_domain *domains, double *spare);

#endif
