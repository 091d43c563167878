#include "stats/em.h"

#include "core/linalg.h"

#include <math.h>
#include <string.h>

static const double FAR_AHEAD = 100; /* nats */

/* Gives the terms of `starts` mixtures, and returns the statistics, which are kept in `work`. */
static nce_block expand(const nce_em *self, const double *natural, size_t starts,
                        const nce_block *block, double *work, double *terms)
{
    self->statistics(self->family, block, work);
    for (size_t i = 0; i < block->padded; i++)
        work[(self->width - 1) * block->padded + i] = 1;
    const nce_block expanded = nce_block_of_vectors(block, work, self->width);
    const nce_directions lines = {starts * self->k, self->width, self->width, natural, NULL};
    nce_block_project(&expanded, &lines, NULL, terms);
    return expanded;
}

void nce_em_posterior(const nce_em *self, const double *natural, const nce_block *block,
                      double *work, double *posterior, double *log_density)
{
    expand(self, natural, 1, block, work, posterior);
    block->kernels->softmax(posterior, log_density, self->k, block->padded);
}

/* The starts that still gain. The first pass takes its posterior from the labels. */
typedef struct pass {
    const nce_em *em;
    size_t active, *starts;
    double *natural;
    const size_t *labels;
} pass;

/* The sums are each start's log-likelihood, then each component's total of the statistics. */
static void expect_block(const void *arguments, const nce_block *block, double *sums)
{
    const pass *self = arguments;
    const size_t n = block->padded, k = self->em->k;
    double *weights = block->scratch, *log_density = weights + n, *posterior = log_density + n;
    const nce_block expanded = expand(self->em, self->natural, self->active, block,
                                      posterior + self->active * k * n, posterior);
    nce_block_weights(block, weights);
    for (size_t s = 0; s < self->active; s++) {
        if (self->labels) {
            const size_t *labels = self->labels + s * block->source->rows + block->first;
            for (size_t i = 0; i < block->rows; i++)
                posterior[(s * k + labels[i]) * n + i] = 1;
        } else {
            block->kernels->softmax(posterior + s * k * n, log_density, k, n);
            sums[s] += block->kernels->dot(log_density, weights, n);
        }
    }
    for (size_t c = 0; c < self->active * k; c++)
        block->kernels->multiply(posterior + c * n, posterior + c * n, weights, n);
    nce_block_accumulate(&expanded, posterior, self->active * k, sums + self->active,
                         self->em->width);
}

static bool maximize(const nce_em *self, const double *totals, double mass, double *means,
                     double *natural)
{
    const size_t last = self->width - 1;
    for (size_t c = 0; c < self->k * self->width; c += self->width) {
        const double size = totals[c + last] + 1e-100;
        for (size_t j = 0; j < last; j++)
            means[c + j] = totals[c + j] / size;
        means[c + last] = size / mass;
        natural[c + last] = log(size / mass) - self->maximize(self->family, means + c, natural + c);
        if (!isfinite(natural[c + last]))
            return false;
    }
    return true;
}

/* The highest log-likelihood that a quorum of starts has settled at or above. */
static double find_lead(const nce_em *self, const nce_em_fits *fits, size_t starts)
{
    double lead = -INFINITY;
    for (size_t s = 0; self->quorum && s < starts; s++) {
        size_t ahead = 0;
        for (size_t t = 0; fits->converged[s] && t < starts; t++)
            ahead += fits->converged[t] && fits->log_likelihood[t] >= fits->log_likelihood[s];
        lead = ahead >= self->quorum ? fmax(lead, fits->log_likelihood[s]) : lead;
    }
    return lead;
}

static void advance(pass *self, const double *sums, double mass, double lead, size_t steps_left,
                    nce_em_fits *fits)
{
    const size_t size = self->em->k * self->em->width;
    size_t active = 0;
    for (size_t a = 0; a < self->active; a++) {
        const size_t s = self->starts[a];
        double *likelihood = &fits->log_likelihood[s], *natural = fits->natural + s * size;
        const double gain = self->labels ? INFINITY : sums[a] - *likelihood;
        const bool is_beaten = sums[a] + (double)steps_left * gain < lead - FAR_AHEAD;
        fits->converged[s] = gain < self->em->settled * mass;
        *likelihood = self->labels ? -INFINITY : sums[a];
        if (!maximize(self->em, sums + self->active + a * size, mass, fits->means + s * size,
                      natural)) {
            *likelihood = -INFINITY;
        } else if (!fits->converged[s] && !is_beaten) {
            memcpy(self->natural + active * size, natural, size * sizeof *natural);
            self->starts[active++] = s;
        }
    }
    self->active = active;
    self->labels = NULL;
}

/* From the labels, or else from `natural`. */
static nce_status iterate(nce_context *context, const nce_em *self, const nce_source *source,
                          const size_t *labels, const double *natural, size_t starts,
                          nce_em_fits *fits)
{
    const size_t size = self->k * self->width;
    pass run = {self, starts, .labels = labels};
    double *sums;
    NCE_NEW(context, fits->natural, starts * size);
    NCE_NEW(context, fits->means, starts * size);
    NCE_NEW(context, fits->log_likelihood, starts);
    NCE_NEW(context, fits->converged, starts);
    NCE_NEW(context, run.starts, starts);
    NCE_NEW(context, run.natural, starts * size);
    NCE_NEW(context, sums, starts * (size + 1));
    for (size_t s = 0; s < starts; s++) {
        run.starts[s] = s;
        fits->log_likelihood[s] = -INFINITY;
    }
    if (natural)
        memcpy(run.natural, natural, starts * size * sizeof *natural);
    const double mass = nce_total_weight(source, 1);
    for (size_t iteration = 0; run.active && iteration < self->iterations; iteration++) {
        const nce_job job = {expect_block, &run, .sums = run.active * (size + 1),
                             .scratch = 2 + run.active * self->k + self->width};
        NCE_TRY(nce_run(context, &job, source, 1, sums));
        advance(&run, sums, mass, find_lead(self, fits, starts), self->iterations - iteration,
                fits);
    }
    fits->best = nce_argmax(fits->log_likelihood, starts);
    return NCE_OK;
}

nce_status nce_em_fit(nce_context *context, const nce_em *self, const nce_source *source,
                      const size_t *labels, size_t starts, nce_em_fits *fits)
{
    return iterate(context, self, source, labels, NULL, starts, fits);
}

nce_status nce_em_improve(nce_context *context, const nce_em *self, const nce_source *source,
                          double *natural)
{
    nce_allocation *mark = nce_memory_mark(context);
    nce_em_fits fits;
    NCE_TRY(iterate(context, self, source, NULL, natural, 1, &fits));
    if (isfinite(*fits.log_likelihood))
        memcpy(natural, fits.natural, self->k * self->width * sizeof *natural);
    nce_memory_release(context, mark);
    return NCE_OK;
}
