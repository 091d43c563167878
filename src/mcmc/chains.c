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
    const nce_block rows = nce_block_of_vectors(self->block, places, self->cols);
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

/* Keeps the new values of column `x`, or goes back to those `before`. */
static void accept(nce_chains *self, double *x, const double *before, const double *log_jacobian,
                   double *spare)
{
    nce_chains_evaluate(self, self->places, spare);
    for (size_t i = 0; i < self->block->padded; i++)
        if (log(nce_random_uniform(&self->randoms[i])) <
                spare[i] - self->values[i] + (log_jacobian ? log_jacobian[i] : 0) &&
            isfinite(spare[i]))
            self->values[i] = spare[i];
        else
            x[i] = before[i];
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
        accept(self, x, before, NULL, spare);
    }
}

/* A count x stands for all of x to x + 1. */
void nce_stretch_step(nce_chains *self, const nce_domain *domains, size_t column, double *spare)
{
    const nce_domain *domain = &domains[column];
    const size_t n = self->block->padded;
    const double anchor = isfinite(domain->low)    ? domain->low
                          : isfinite(domain->high) ? domain->high
                                                   : 0;
    double *x = self->places + column * n, *before = spare + n, *log_factor = before + n;
    if (nce_is_bounded(domain))
        return;
    for (size_t i = 0; i < n; i++) {
        before[i] = x[i];
        log_factor[i] = 2 * nce_random_normal(&self->randoms[i]);
        x[i] = domain->kind == NCE_COUNT
                   ? floor((x[i] + nce_random_uniform(&self->randoms[i])) * exp(log_factor[i]))
                   : anchor + (x[i] - anchor) * exp(log_factor[i]);
    }
    accept(self, x, before, log_factor, spare);
}
