/* Markov chains, one for each row of a block. */
#ifndef NCE_MCMC_CHAINS_H
#define NCE_MCMC_CHAINS_H

#include "engine/draws.h"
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

/* A Metropolis step for each column of counts, of up to about twice its scale. `spare` is two
 * vectors. */
void nce_count_sweep(nce_chains *self, const nce_domain *domains, const double *scales,
                     double *spare);

/* If that column has no upper or no lower end, a Metropolis step that multiplies its distance from
 * the end that it has, or from 0. `spare` is three vectors. */
void nce_stretch_step(nce_chains *self, const nce_domain *domains, size_t column, double *spare);

/* hamiltonian.c */
typedef struct nce_dynamics {
    const nce_domain *domains;
    const double *scales; /* of each column; where it has ends, of its logarithm or logit */
    double step;          /* of a leapfrog, in those */
    size_t leapfrogs;
    /* Optional, where every column is a real line of scale 1: the target's derivatives in x. */
    void (*gradient_in_x)(const void *target, const nce_block *block, double *work, double *out);
} nce_dynamics;

static inline size_t nce_hamiltonian_spare(size_t cols)
{
    return 4 * cols + 2 * (size_t)NCE_DRAWN_TOGETHER + 4;
}

/* Moves the continuous columns. Returns the number of rows that accepted. */
size_t nce_hamiltonian_step(nce_chains *self, const nce_dynamics *dynamics, nce_draws *draws,
                            double *spare);

#endif
