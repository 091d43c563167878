/* The filters that tell states apart: the directions in which a state's variance differs from the
 * whole's by more than chance. Their squares sum to the log ratio of two Gaussian densities. */
#include "core/linalg.h"
#include "engine/dense.h"
#include "tasks/states/lasting.h"

#include <math.h>
#include <string.h>

enum { STATE, WEIGHT, DIRECTION };
enum { FITTED_ROWS = 40000 };
/* A point is seen alone, and with its delays. The second view counts each sample several times and
 * blurs the changes, so it has only this share of the score. */
static const double WITH_DELAYS = 0.25;
/* Real signals fill their band unevenly, and so have this many times fewer independent samples:
 * alone, and with delays. */
static const double UNEVEN[] = {2, 4};
static const double LEAST_POSTERIOR = 0.01;
static const double MOST_FIT =
    5; /* nats that one row can gain or lose, so that no artefact decides */

nce_status nce_filters_new(nce_context *context, const nce_excerpt *like, size_t k,
                           nce_filters *self)
{
    const size_t cols = like->rows.cols;
    *self = (nce_filters){k};
    NCE_NEW(context, self->lines,
            k * (like->signals.whitening.outputs + cols) * (DIRECTION + cols));
    NCE_NEW(context, self->levels, k);
    return NCE_OK;
}

typedef struct summing {
    const nce_table *rows;
    const double *posterior;
    size_t k, reach, every; /* one block in so many counts */
} summing;

/* A point counts as far as all its delays lie in the state. Else the changes, which have spectra of
 * their own, would become a state. */
static double weight_within(const summing *self, size_t row, size_t state)
{
    const double *own = self->posterior + state;
    const size_t first = row - nce_min(row, self->reach),
                 last = nce_min(row + self->reach, self->rows->rows - 1);
    return fmin(own[row * self->k], fmin(own[first * self->k], own[last * self->k]));
}

/* Each state has its products, and then their weight. */
static void products_block(const void *arguments, const nce_block *block, double *sums)
{
    const summing *self = arguments;
    const size_t cols = self->rows->cols, stride = nce_padded(cols);
    const nce_dense weighted = {(float *)block->scratch, cols, stride};
    for (size_t c = 0; c < self->k && block->number % self->every == 0;
         c++, sums += cols * cols + 1) {
        nce_block own = *block;
        own.rows = 0;
        for (size_t i = block->first; i < block->first + block->rows; i++) {
            const double weight = weight_within(self, i, c);
            if (weight < LEAST_POSTERIOR)
                continue;
            const float *row = nce_row_of_floats(self->rows, i), root = (float)sqrt(weight);
            float *out = (float *)block->scratch + own.rows++ * stride;
#pragma omp simd
            for (size_t j = 0; j < stride; j++)
                out[j] = root * row[j];
            sums[cols * cols] += weight;
        }
        if (own.rows)
            nce_dense_accumulate(&own, sums, weighted, weighted);
    }
}

typedef struct state {
    size_t number, present, cols;
    const double *whitener; /* lower triangular, so its corner serves for the first columns */
    double *covariance;     /* after that */
    double noise;           /* the variance of one of its entries */
} state;

/* Adds the filters in the first `size` columns. Chance spreads the logs of the variances as far as
 * the edge of Marchenko and Pastur's law. The loudest is always kept, so that a poor start can
 * grow.
 */
static nce_status add_filters(nce_context *context, const state *own, size_t size, double share,
                              nce_filters *self)
{
    const double edge = 2 * sqrt((double)nce_count_used(own->present, self->leading, size) *
                                 own->noise * UNEVEN[size > own->present]);
    double *axes, *variances;
    NCE_NEW(context, axes, size * size);
    NCE_NEW(context, variances, size);
    for (size_t j = 0; j < size; j++)
        memcpy(axes + j * size, own->covariance + j * own->cols, size * sizeof *axes);
    NCE_TRY(nce_eigen(context, axes, size, variances));
    for (size_t j = 0; j < size; j++) {
        const double variance = fmax(variances[j], 1e-6);
        if (j > 0 && fabs(log(variance)) < edge)
            continue;
        double *line = self->lines + self->count++ * (DIRECTION + own->cols);
        line[STATE] = (double)own->number;
        line[WEIGHT] = share * (1 - 1 / variance) / 2;
        nce_multiply(line + DIRECTION, axes + j * size, own->whitener, 1, size, own->cols);
        self->levels[own->number] -= share * log(variance) / 2;
    }
    return NCE_OK;
}

nce_status nce_fit_filters(nce_context *context, const nce_excerpt *data, const double *posterior,
                           nce_filters *self)
{
    const size_t cols = data->rows.cols, present = data->signals.whitening.outputs, k = self->k,
                 size = cols * cols;
    const summing pass = {&data->rows, posterior, k,
                          data->signals.delays * nce_delay_step(&data->signals),
                          data->rows.rows / FITTED_ROWS / 2 * 2 + 1};
    nce_allocation *mark = nce_memory_mark(context);
    double *sums, *whitener, *half;
    NCE_NEW(context, sums, k * (size + 1));
    NCE_NEW(context, whitener, size + 1);
    NCE_NEW(context, half, size);
    const nce_job job = {products_block, &pass, k * (size + 1), nce_padded(cols) / 2};
    NCE_TRY(nce_run(context, &job, &(nce_source){data->rows.rows}, 1, sums));
    for (size_t c = 0; c < k; c++)
        nce_add_scaled(whitener, 1, sums + c * (size + 1), size + 1);
    const double total = whitener[size] + 1;
    for (size_t j = 0; j < cols; j++)
        whitener[j * (cols + 1)] += 1e-5 * (whitener[j * (cols + 1)] + total);
    nce_scale(whitener, 1 / total, size);
    if (nce_cholesky(whitener, cols, 0) < cols)
        return NCE_FAIL(context, NCE_ERROR_NUMERIC, "the signals' covariance is singular");
    nce_invert_lower(whitener, cols);
    self->count = 0;
    for (size_t c = 0; c < k; c++, sums += size + 1) {
        const double weight = sums[size] + 1; /* with one row like the whole */
        const state own = {
            c,        present, cols,
            whitener, sums,    nce_rows_a_sample(&data->signals) * fmax(0, 1 / weight - 1 / total)};
        nce_multiply(half, whitener, sums, cols, cols, cols);
        nce_multiply_bt(sums, half, whitener, cols, cols, cols);
        for (size_t j = 0; j < cols; j++)
            sums[j * (cols + 1)] += 1;
        nce_scale(sums, 1 / weight, size);
        for (size_t j = 0; j < cols; j++)
            if (nce_is_skipped(present, self->leading, j)) {
                nce_clear_cross(sums, cols, j);
                sums[j * (cols + 1)] = 1;
            }
        self->levels[c] = log(weight / total);
        NCE_TRY(add_filters(context, &own, present, present < cols ? 1 - WITH_DELAYS : 1, self));
        if (present < cols)
            NCE_TRY(add_filters(context, &own, cols, WITH_DELAYS, self));
    }
    nce_memory_release(context, mark);
    return NCE_OK;
}

typedef struct scoring {
    const nce_filters *filters;
    const nce_table *rows;
    float *matrix, *weights; /* a column for each filter */
    size_t *ends;            /* of each state's columns */
    double *posterior;
} scoring;

static void score_block(const void *arguments, const nce_block *block, double *sums)
{
    const scoring *self = arguments;
    const size_t k = self->filters->k, cols = self->rows->cols,
                 width = nce_padded(self->filters->count);
    float *outputs = (float *)block->scratch;
    nce_dense_apply(
        block, outputs,
        (nce_dense){nce_row_of_floats(self->rows, block->first), cols, nce_padded(cols)},
        self->matrix, width);
    for (size_t i = block->first; i < block->first + block->rows; i++, outputs += width) {
        for (size_t c = 0, first = 0; c < k; first = self->ends[c++]) {
            float total = 0;
#pragma omp simd reduction(+ : total)
            for (size_t f = first; f < self->ends[c]; f++)
                total += self->weights[f] * outputs[f] * outputs[f];
            self->posterior[i * k + c] = self->filters->levels[c] + total;
        }
        *sums += fmax(-MOST_FIT, fmin(MOST_FIT, nce_softmax(self->posterior + i * k, k)));
    }
}

nce_status nce_apply_filters(nce_context *context, const nce_filters *self, const nce_table *rows,
                             double *posterior, double *fit)
{
    const size_t cols = rows->cols, width = nce_padded(self->count);
    nce_allocation *mark = nce_memory_mark(context);
    scoring pass = {self, rows, .posterior = posterior};
    NCE_NEW(context, pass.matrix, cols * width);
    NCE_NEW(context, pass.weights, width);
    NCE_NEW(context, pass.ends, self->k);
    for (size_t f = 0; f < self->count; f++) {
        const double *line = self->lines + f * (DIRECTION + cols);
        for (size_t c = (size_t)line[STATE]; c < self->k; c++)
            pass.ends[c] = f + 1;
        pass.weights[f] = (float)line[WEIGHT];
        nce_dense_pack_transposed(pass.matrix + f, width, line + DIRECTION, 1, cols);
    }
    const nce_job job = {score_block, &pass, 1, width / 2,
                         .outputs = {nce_into_array(posterior, self->k * sizeof *posterior)}};
    NCE_TRY(nce_run(context, &job, &(nce_source){rows->rows}, 1, fit));
    *fit /= (double)rows->rows;
    nce_memory_release(context, mark);
    return NCE_OK;
}

nce_status nce_save_filters(nce_context *context, const nce_filters *self, size_t cols)
{
    NCE_TRY(nce_put_vector(context, nce_key_state_levels, self->levels, self->k));
    return nce_put_matrix(context, nce_key_state_filters, self->lines, self->count,
                          DIRECTION + cols);
}

nce_status nce_load_filters(nce_context *context, const nce_result *fit, size_t cols,
                            nce_filters *self)
{
    *self = (nce_filters){nce_result_rows(fit, nce_key_state_levels),
                          nce_result_rows(fit, nce_key_state_filters)};
    if (!self->count)
        return NCE_OK;
    NCE_TRY(nce_saved_values(context, fit, nce_key_state_levels, self->k, 1, &self->levels));
    NCE_TRY(nce_saved_values(context, fit, nce_key_state_filters, self->count, DIRECTION + cols,
                             &self->lines));
    double before = 0;
    for (size_t f = 0; f < self->count; f++) {
        const double own = self->lines[f * (DIRECTION + cols) + STATE];
        if (!(own >= before && own < (double)self->k))
            return nce_saved_damaged(context, nce_key_state_filters);
        before = own;
    }
    return NCE_OK;
}
