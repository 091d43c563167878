#include "mcmc/chains.h"

#include <math.h>

void nce_chains_seed(nce_chains *self, double *room, uint64_t seed, uint64_t round)
{
    self->randoms = (nce_random *)room;
    for (size_t i = 0; i < self->block->padded; i++)
        self->randoms[i] =
            nce_random_stream(seed, NCE_RANDOM_CHAIN, round << 40 | (self->block->first + i));
}

void nce_chains_evaluate(const nce_chains *self, const double *places, double *out)
{
    nce_source room;
    const nce_block rows = nce_block_of_vectors(self->block, places, self->cols, &room);
    self->log_density(self->target, &rows, self->work, out);
}

void nce_gibbs_sweep(nce_chains *self, const nce_domain *domains, double *spare)
{
    const size_t n = self->block->padded;
    for (size_t j = 0; j < self->cols; j++) {
        if (domains[j].kind != NCE_BINARY)
            continue;
        const double low = domains[j].low, high = domains[j].high;
        double *x = self->places + j * n;
        for (size_t i = 0; i < n; i++)
            x[i] = x[i] == low ? high : low;
        nce_chains_evaluate(self, self->places, spare);
        for (size_t i = 0; i < n; i++)
            if (nce_random_uniform(&self->randoms[i]) * (1 + exp(self->values[i] - spare[i])) < 1)
                self->values[i] = spare[i];
            else
                x[i] = x[i] == low ? high : low;
    }
}

void nce_count_sweep(nce_chains *self, const nce_domain *domains, const double *scales,
                     double *spare)
{
    const size_t n = self->block->padded;
    double *before = spare + n;
    for (size_t j = 0; j < self->cols; j++) {
        if (domains[j].kind != NCE_COUNT)
            continue;
        double *x = self->places + j * n;
        for (size_t i = 0; i < n; i++) {
            const double u = 2 * nce_random_uniform(&self->randoms[i]) - 1;
            const double proposal = x[i] + copysign(ceil(fabs(u) * ceil(2 * scales[j])), u);
            before[i] = x[i];
            x[i] = proposal >= 0 ? proposal : x[i];
        }
        nce_chains_evaluate(self, self->places, spare);
        for (size_t i = 0; i < n; i++)
            if (log(nce_random_uniform(&self->randoms[i])) < spare[i] - self->values[i])
                self->values[i] = spare[i];
            else
                x[i] = before[i];
    }
}
