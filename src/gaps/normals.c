/* Given a row's observed cells, its gaps m are normal, with the precision Λ_mm. */
#include "core/linalg.h"
#include "gaps/gaps.h"

#include <string.h>

enum { GRAIN = 64 };

bool nce_is_normal(const nce_density *density)
{
    return density->component.family == &nce_gaussian && nce_density_is_whole(density);
}

nce_status nce_normals_new(nce_context *context, size_t cols, size_t k, nce_normals *self)
{
    *self = (nce_normals){cols, k};
    NCE_NEW(context, self->levels, k);
    NCE_NEW(context, self->means, k * cols);
    NCE_NEW(context, self->precisions, k * cols * cols);
    return NCE_OK;
}

/* The log density at its mean, of a normal whose precision has that Cholesky factor. */
static double peak_of(const double *lower, size_t side)
{
    double peak = 0;
    for (size_t j = 0; j < side; j++)
        peak += log(lower[j * (side + 1)] / sqrt(2 * M_PI));
    return peak;
}

nce_status nce_weigh_normal(nce_context *context, const nce_normals *self, size_t component,
                            double weight)
{
    const size_t d = self->cols;
    nce_allocation *mark = nce_memory_mark(context);
    double *lower;
    NCE_NEW(context, lower, d * d);
    memcpy(lower, self->precisions + component * d * d, d * d * sizeof *lower);
    self->levels[component] = nce_cholesky(lower, d, 0) < d ? NAN : log(weight) + peak_of(lower, d);
    nce_memory_release(context, mark);
    return NCE_OK;
}

/* A report has the means, and then the precision's upper triangle. */
nce_status nce_normals_of(nce_context *context, const nce_density *density, nce_normals *self)
{
    const size_t d = density->space.cols;
    double *reported;
    NCE_TRY(nce_normals_new(context, d, density->k, self));
    NCE_NEW(context, reported, density->component.reported + 1);
    for (size_t c = 0; c < density->k; c++) {
        double *precision = self->precisions + c * d * d;
        NCE_TRY(nce_density_report(context, density,
                                   density->theta + c * (density->component.size + 1), reported));
        memcpy(self->means + c * d, reported, d * sizeof *reported);
        for (size_t a = 0, next = d; a < d; a++)
            for (size_t b = a; b < d; b++)
                precision[a * d + b] = precision[b * d + a] = reported[next++];
        NCE_TRY(nce_weigh_normal(context, self, c, density->weights[c]));
    }
    return NCE_OK;
}

typedef struct pass {
    const nce_normals *normals;
    const nce_source *gaps;
    size_t most; /* gaps in a row */
    const nce_gap_scores *out;
    uint64_t seed, number;
} pass;

/* One row. For each component: its deviations from the mean, with the expected ones in its gaps;
 * the Cholesky factor of their precision; and its posterior. */
typedef struct row {
    size_t *missing, count;
    double *deviations, *factors, *shares, *spare;
    double log_density;
} row;

static size_t count_room(const pass *self)
{
    const size_t d = self->normals->cols;
    return self->normals->k * (d + self->most * self->most + 1) + 2 * d;
}

static double condition(const nce_normals *normals, size_t c, const row *own, double *deviations,
                        double *factor)
{
    const size_t d = normals->cols, m = own->count;
    const double *precision = normals->precisions + c * d * d;
    for (size_t t = 0; t < m; t++)
        deviations[own->missing[t]] = 0;
    for (size_t t = 0; t < m; t++) {
        own->spare[t] = -nce_dot(precision + own->missing[t] * d, deviations, d);
        for (size_t u = 0; u < m; u++)
            factor[t * m + u] = precision[own->missing[t] * d + own->missing[u]];
    }
    if (m && nce_cholesky(factor, m, 0) < m)
        return NAN;
    if (m)
        nce_cholesky_solve(factor, m, own->spare);
    for (size_t t = 0; t < m; t++)
        deviations[own->missing[t]] = own->spare[t];
    double square = 0;
    for (size_t a = 0; a < d; a++)
        square += deviations[a] * (nce_dot(precision + a * d, deviations, a) +
                                   precision[a * (d + 1)] * deviations[a] / 2);
    return normals->levels[c] - square - peak_of(factor, m);
}

static row read_row(const pass *self, const nce_block *block, size_t i, double *room)
{
    const size_t d = block->cols, k = self->normals->k, square = self->most * self->most;
    row own = {(size_t *)room, 0, room + 2 * d, room + (2 + k) * d, room + 2 * d + k * (d + square),
               room + d};
    for (size_t j = 0; j < d; j++)
        if (nce_is_gap(self->gaps, block->first + i, j))
            own.missing[own.count++] = j;
    for (size_t c = 0; c < k; c++) {
        for (size_t j = 0; j < d; j++)
            own.deviations[c * d + j] =
                nce_block_column(block, j)[i] - self->normals->means[c * d + j];
        own.shares[c] =
            condition(self->normals, c, &own, own.deviations + c * d, own.factors + c * square);
    }
    own.log_density = nce_softmax(own.shares, k);
    return own;
}

/* With Λ_mm = L Lᵀ, a draw solves Lᵀ x = z. */
static void draw(const pass *self, const row *own, size_t number)
{
    const size_t k = self->normals->k, m = own->count;
    nce_random random = nce_random_stream(self->seed, NCE_RANDOM_GAP, self->number << 40 | number);
    const size_t chosen = nce_random_index(&random, own->shares, k);
    const double *lower = own->factors + chosen * self->most * self->most;
    for (size_t c = 0; c < k; c++)
        own->shares[c] = c == chosen;
    for (size_t t = m; t-- > 0;) {
        own->spare[t] = nce_random_normal(&random);
        for (size_t u = t + 1; u < m; u++)
            own->spare[t] -= lower[u * m + t] * own->spare[u];
        own->spare[t] /= lower[t * (m + 1)];
        own->deviations[chosen * self->normals->cols + own->missing[t]] += own->spare[t];
    }
}

static void score_block(const void *arguments, const nce_block *block, double *sums)
{
    (void)sums;
    const pass *self = arguments;
    const size_t d = block->cols, n = block->padded, k = self->normals->k;
    nce_block_copy(block, block->scratch);
    for (size_t i = 0; i < block->rows; i++) {
        const row own = read_row(self, block, i, block->scratch + d * n);
        self->out->log_density[block->first + i] = own.log_density;
        if (self->out->posterior)
            memcpy(self->out->posterior + (block->first + i) * k, own.shares, k * sizeof(double));
        if (self->out->draws)
            draw(self, &own, block->first + i);
        for (const size_t *j = own.missing; j < own.missing + own.count; j++) {
            block->scratch[*j * n + i] = 0;
            for (size_t c = 0; c < k; c++)
                block->scratch[*j * n + i] +=
                    own.shares[c] * (self->normals->means[c * d + *j] + own.deviations[c * d + *j]);
        }
    }
}

static pass begin(const nce_normals *normals, const nce_source *gaps)
{
    pass self = {normals, gaps};
    for (size_t i = 0; gaps && i < gaps->rows; i++)
        self.most = nce_max(self.most, nce_count_gaps(gaps, i));
    return self;
}

nce_status nce_score_normals(nce_context *context, const nce_normals *self, const nce_source *rows,
                             const nce_source *gaps, const nce_gap_scores *out)
{
    pass own = begin(self, gaps);
    own.out = out;
    own.seed = context->seed;
    own.number = ++context->walks;
    const nce_job job = {score_block,
                         &own,
                         .scratch = self->cols + count_room(&own) / NCE_LANES + 1,
                         .outputs = {nce_into_array(out->log_density, sizeof(double)),
                                     nce_into_array(out->posterior, self->k * sizeof(double))},
                         .target = out->filled,
                         .grain = GRAIN};
    return nce_run(context, &job, rows, 1, NULL);
}

/* The sums are the log-likelihood; and for each component its weight, its deviations and the lower
 * triangle of their products. */
static void moments_block(const void *arguments, const nce_block *block, double *sums)
{
    const pass *self = arguments;
    const size_t d = block->cols;
    double *weights = block->scratch;
    nce_block_weights(block, weights);
    for (size_t i = 0; i < block->rows; i++) {
        const row own = read_row(self, block, i, weights + block->padded);
        const size_t m = own.count;
        *sums += weights[i] * own.log_density;
        for (size_t c = 0; c < self->normals->k; c++) {
            const double weight = weights[i] * own.shares[c], *deviations = own.deviations + c * d;
            double *total = sums + 1 + c * (1 + d + d * d), *products = total + 1 + d,
                   *covariance = own.factors + c * self->most * self->most;
            *total += weight;
            nce_add_scaled(total + 1, weight, deviations, d);
            for (size_t a = 0; a < d; a++)
                nce_add_scaled(products + a * d, weight * deviations[a], deviations, a + 1);
            if (m)
                nce_cholesky_invert(covariance, m);
            for (size_t t = 0; t < m; t++)
                for (size_t u = 0; u <= t; u++)
                    products[own.missing[t] * d + own.missing[u]] += weight * covariance[t * m + u];
        }
    }
}

nce_status nce_expect_moments(nce_context *context, const nce_normals *self, const nce_source *rows,
                              const nce_source *gaps, double *log_likelihood, double *weights,
                              double *covariances)
{
    const size_t d = self->cols, each = 1 + d + d * d;
    const pass own = begin(self, gaps);
    const nce_job job = {moments_block, &own, 1 + self->k * each, count_room(&own) / NCE_LANES + 2,
                         .grain = GRAIN};
    nce_allocation *mark = nce_memory_mark(context);
    double *sums;
    NCE_NEW(context, sums, job.sums);
    NCE_TRY(nce_run(context, &job, rows, 1, sums));
    *log_likelihood = *sums;
    for (size_t c = 0; c < self->k; c++) {
        double *total = sums + 1 + c * each, *moves = total + 1, *products = moves + d;
        nce_scale(moves, 1 / (weights[c] = *total), d + d * d);
        nce_add_scaled(self->means + c * d, 1, moves, d);
        for (size_t a = 0; a < d; a++)
            nce_add_scaled(products + a * d, -moves[a], moves, a + 1);
        nce_mirror_lower(products, d);
        memcpy(covariances + c * d * d, products, d * d * sizeof *products);
    }
    nce_memory_release(context, mark);
    return NCE_OK;
}
