/* Both steps of EM are products with the sufficient statistics (x, x², 1). */
#include "stats/gmm.h"

#include "core/linalg.h"

#include <math.h>
#include <string.h>

enum { MOST_ITERATIONS = 200 };
static const double SETTLED = 1e-4; /* nats a row */

size_t nce_gmm_width(const nce_gmm *self)
{
    return 2 * self->cols + 1;
}

size_t nce_gmm_parameters(const nce_gmm *self)
{
    return self->k * (self->cols + (self->shape == NCE_DIAGONAL ? self->cols : 1) + 1) - 1;
}

static nce_block statistics(const nce_gmm *self, const nce_block *block, double *out,
                            nce_source *room)
{
    const size_t n = block->padded, width = nce_gmm_width(self);
    for (size_t j = 0; j < self->cols; j++) {
        const double *column = nce_block_column(block, j);
        memcpy(out + j * n, column, n * sizeof *out);
        block->kernels->multiply(out + (self->cols + j) * n, column, column, n);
    }
    for (size_t i = 0; i < n; i++)
        out[(width - 1) * n + i] = 1;
    return nce_block_of_vectors(block, out, width, room);
}

static void project(const nce_gmm *self, size_t starts, const nce_block *expanded, double *terms)
{
    const size_t width = nce_gmm_width(self);
    const nce_directions natural = {starts * self->k, width, width, self->natural, NULL};
    nce_block_project(expanded, &natural, NULL, terms);
}

void nce_gmm_posterior(const nce_gmm *self, const nce_block *block, double *work, double *posterior,
                       double *log_density)
{
    nce_source room;
    const nce_block expanded = statistics(self, block, work, &room);
    project(self, 1, &expanded, posterior);
    block->kernels->softmax(posterior, log_density, self->k, block->padded);
}

/* `mixtures.natural` holds all the active starts. The first pass takes its posterior from labels.
 */
typedef struct em {
    nce_gmm mixtures;
    size_t active;
    const nce_kmeans *labels;
} em;

/* The sums are each start's log-likelihood, then each component's total of the statistics. */
static void expect_block(const void *arguments, const nce_block *block, double *sums)
{
    const em *self = arguments;
    const size_t n = block->padded, k = self->mixtures.k, width = nce_gmm_width(&self->mixtures);
    double *log_density = block->scratch, *posterior = log_density + n;
    nce_source room;
    const nce_block expanded =
        statistics(&self->mixtures, block, posterior + self->active * k * n, &room);
    project(&self->mixtures, self->active, &expanded, posterior);
    for (size_t s = 0; s < self->active; s++) {
        if (self->labels) {
            const size_t *labels = nce_kmeans_labels(self->labels, s) + block->first;
            for (size_t i = 0; i < block->rows; i++)
                posterior[(s * k + labels[i]) * n + i] = 1;
            continue;
        }
        block->kernels->softmax(posterior + s * k * n, log_density, k, n);
        nce_block_pad(block, log_density, 1, 0);
        sums[s] += block->kernels->sum(log_density, n);
    }
    nce_block_pad(block, posterior, self->active * k, 0);
    nce_block_accumulate(&expanded, posterior, self->active * k, sums + self->active, width);
}

static void maximize(const nce_gmm *self, const double *totals, double rows, double *natural)
{
    const size_t cols = self->cols;
    const double size = totals[2 * cols] + 1e-12;
    double *mean = natural, *variance = natural + cols, pooled = 0;
    for (size_t j = 0; j < cols; j++) {
        mean[j] = totals[j] / size;
        variance[j] = fmax(0, totals[cols + j] / size - mean[j] * mean[j]) + self->least_variance;
        pooled += variance[j] / (double)cols;
    }
    double constant = log(size / rows);
    for (size_t j = 0; j < cols; j++) {
        const double precision = 1 / (self->shape == NCE_DIAGONAL ? variance[j] : pooled);
        constant += (log(precision / (2 * M_PI)) - precision * mean[j] * mean[j]) / 2;
        natural[j] = precision * mean[j];
        natural[cols + j] = -precision / 2;
    }
    natural[2 * cols] = constant;
}

/* Keeps the most likely mixture yet seen, and moves on the starts that still gain. */
static void advance(em *run, const double *sums, double *previous, double rows, nce_gmm *best)
{
    const size_t width = nce_gmm_width(best), size = best->k * width;
    size_t active = 0;
    for (size_t s = 0; s < run->active; s++) {
        const double likelihood = run->labels ? -INFINITY : sums[s];
        const bool settled = !run->labels && likelihood - previous[s] < SETTLED * rows;
        if (likelihood > best->log_likelihood - (settled ? SETTLED * rows : 0)) {
            memcpy(best->natural, run->mixtures.natural + s * size, size * sizeof(double));
            best->log_likelihood = likelihood;
            best->converged = settled;
        }
        if (settled)
            continue;
        for (size_t c = 0; c < best->k; c++)
            maximize(best, sums + run->active + s * size + c * width, rows,
                     run->mixtures.natural + active * size + c * width);
        previous[active++] = likelihood;
    }
    run->active = active;
    run->labels = NULL;
}

nce_status nce_gmm_fit(nce_context *context, const nce_source *source, const nce_kmeans *kmeans,
                       nce_shape shape, double least_variance, nce_gmm *self)
{
    *self = (nce_gmm){.k = kmeans->k,
                      .cols = source->cols,
                      .shape = shape,
                      .least_variance = least_variance,
                      .log_likelihood = -INFINITY};
    const size_t size = self->k * nce_gmm_width(self);
    em run = {*self, kmeans->starts, kmeans};
    double *sums, *previous;
    NCE_NEW(context, self->natural, size);
    NCE_NEW(context, run.mixtures.natural, run.active * size);
    NCE_NEW(context, sums, run.active * (size + 1));
    NCE_NEW(context, previous, run.active);
    for (size_t iteration = 0; run.active && iteration < MOST_ITERATIONS; iteration++) {
        const nce_job job = {expect_block, &run, .sums = run.active * (size + 1),
                             .scratch = 1 + run.active * self->k + nce_gmm_width(self)};
        NCE_TRY(nce_run(context, &job, source, 1, sums));
        advance(&run, sums, previous, (double)source->rows, self);
    }
    return NCE_OK;
}
