#include "stats/markov.h"

#include <math.h>
#include <string.h>

static void step(const nce_markov *self, const double *now, double *next)
{
    for (size_t j = 0; j < self->k; j++) {
        next[j] = 0;
        for (size_t i = 0; i < self->k; i++)
            next[j] += now[i] * self->transitions[i * self->k + j];
    }
}

static double filter(const nce_markov *self, double *values, size_t rows, double *prior)
{
    double log_likelihood = 0, product = 1;
    memcpy(prior, self->shares, self->k * sizeof *prior);
    for (double *now = values; now < values + rows * self->k; now += self->k) {
        double total = 0;
        for (size_t j = 0; j < self->k; j++)
            total += now[j] *= prior[j];
        for (size_t j = 0; j < self->k; j++)
            now[j] /= total;
        step(self, now, prior);
        product *= total;
        if (!(product > 1e-100 && product < 1e100)) {
            log_likelihood += log(product);
            product = 1;
        }
    }
    return log_likelihood + log(product);
}

double nce_markov_smooth(const nce_markov *self, double *values, size_t rows, double *counts,
                         double *spare)
{
    const size_t k = self->k;
    const double log_likelihood = filter(self, values, rows, spare);
    for (size_t t = rows; t-- > 1;) {
        double *before = values + (t - 1) * k, *gains = spare + k;
        step(self, before, spare);
        for (size_t j = 0; j < k; j++)
            gains[j] = before[k + j] / spare[j];
        for (size_t i = 0; i < k; i++) {
            const double filtered = before[i];
            before[i] = 0;
            for (size_t j = 0; j < k; j++) {
                const double both = filtered * self->transitions[i * k + j] * gains[j];
                counts[i * k + j] += both;
                before[i] += both;
            }
        }
    }
    return log_likelihood;
}

double nce_markov_dwell(const nce_markov *self)
{
    double leaving = 0;
    for (size_t i = 0; i < self->k; i++)
        leaving += self->shares[i] * (1 - self->transitions[i * (self->k + 1)]);
    return 1 / leaving;
}
