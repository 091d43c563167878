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
 * blurs the changes, so it has only this share of the score, and less if a visit is under so many
 * times as long as the delays. */
static const double WITH_DELAYS = 0.25, AMPLE_SPANS = 4;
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

/* The first `cols` of the rows: a point alone, or with its delays. */
typedef struct view {
    const nce_excerpt *data;
    const double *posterior;
    size_t k, cols;
    size_t reach; /* of the delays, in rows */
    double share, unevenness;
    double *sums;     /* for each state, its products and then their weight */
    double *whitener; /* of all states together */
    double weight;
} view;

/* A point counts as far as all its delays lie in the state. Else the changes, which have spectra of
 * their own, would become a state. */
static double weight_within(const view *self, size_t row, size_t state)
{
    const double *own = self->posterior + state;
    const size_t first = row - nce_min(row, self->reach),
                 last = nce_min(row + self->reach, self->data->rows.rows - 1);
    return fmin(own[row * self->k], fmin(own[first * self->k], own[last * self->k]));
}

static void products_block(const void *arguments, const nce_block *block, double *sums)
{
    const view *self = arguments;
    const size_t cols = self->cols, stride = nce_padded(cols);
    const nce_dense weighted = {(float *)block->scratch, cols, stride};
    if (block->number % (self->data->rows.rows / FITTED_ROWS / 2 * 2 + 1))
        return;
    for (size_t c = 0; c < self->k; c++, sums += cols * cols + 1) {
        nce_block own = *block;
        own.rows = 0;
        for (size_t i = block->first; i < block->first + block->rows; i++) {
            if (self->posterior[i * self->k + c] < LEAST_POSTERIOR)
                continue;
            const double weight = weight_within(self, i, c);
            const float *row = nce_row_of_floats(&self->data->rows, i), root = (float)sqrt(weight);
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

static nce_status measure_view(nce_context *context, view *self)
{
    const size_t cols = self->cols, size = cols * cols;
    const nce_job job = {products_block, self, self->k * (size + 1), nce_padded(cols) / 2};
    NCE_NEW(context, self->sums, job.sums);
    NCE_NEW(context, self->whitener, size + 1);
    NCE_TRY(nce_run(context, &job, &(nce_source){self->data->rows.rows}, 1, self->sums));
    double *whitener = self->whitener;
    for (size_t c = 0; c < self->k; c++)
        nce_add_scaled(whitener, 1, self->sums + c * (size + 1), size + 1);
    self->weight = whitener[size] + 1;
    for (size_t j = 0; j < cols; j++)
        whitener[j * (cols + 1)] += 1e-5 * (whitener[j * (cols + 1)] + self->weight);
    nce_scale(whitener, 1 / self->weight, size);
    if (nce_cholesky(whitener, cols, 0) < cols)
        return NCE_FAIL(context, NCE_ERROR_NUMERIC, "the signals' covariance is singular");
    nce_invert_lower(whitener, cols);
    return NCE_OK;
}

/* Chance spreads the logs of a state's variances as far as the edge of Marchenko and Pastur's law.
 * The loudest filter is always kept, so that a poor start can grow. */
static nce_status add_filters(nce_context *context, const view *own, size_t state,
                              nce_filters *self)
{
    const nce_signals *signals = &own->data->signals;
    const size_t cols = own->cols, present = signals->whitening.outputs;
    double *axes = own->sums + state * (cols * cols + 1), *half, *variances;
    const double weight = axes[cols * cols] + 1; /* with one row like the whole */
    const double noise = own->unevenness * nce_rows_a_sample(signals) *
                         fmax(0, 1 / weight - 1 / own->weight),
                 edge = 2 * sqrt((double)nce_count_used(present, self->leading, cols) * noise);
    NCE_NEW(context, half, cols * cols);
    NCE_NEW(context, variances, cols);
    nce_multiply(half, own->whitener, axes, cols, cols, cols);
    nce_multiply_bt(axes, half, own->whitener, cols, cols, cols);
    nce_scale(axes, 1 / weight, cols * cols);
    for (size_t j = 0; j < cols; j++) {
        const bool is_skipped = nce_is_skipped(present, self->leading, j);
        if (is_skipped)
            nce_clear_cross(axes, cols, j);
        axes[j * (cols + 1)] += is_skipped ? 1 : 1 / weight;
    }
    NCE_TRY(nce_eigen(context, axes, cols, variances));
    for (size_t j = 0; j < cols; j++) {
        const double variance = fmax(variances[j], 1e-6);
        if (j > 0 && fabs(log(variance)) < edge)
            continue;
        const size_t width = DIRECTION + own->data->rows.cols;
        double *line = memset(self->lines + self->count++ * width, 0, width * sizeof *line);
        line[STATE] = (double)state;
        line[WEIGHT] = own->share * (1 - 1 / variance) / 2;
        nce_multiply(line + DIRECTION, axes + j * cols, own->whitener, 1, cols, cols);
        self->levels[state] -= own->share * log(variance) / 2;
    }
    return NCE_OK;
}

nce_status nce_fit_filters(nce_context *context, const nce_excerpt *data, const double *posterior,
                           double dwell, nce_filters *self)
{
    const nce_signals *signals = &data->signals;
    const size_t k = self->k, present = signals->whitening.outputs, count = signals->added ? 2 : 1,
                 reach = signals->delays * nce_delay_step(signals);
    const double spans = dwell / (double)(2 * reach + 1),
                 share = signals->added ? WITH_DELAYS * pow(fmin(1, spans / AMPLE_SPANS), 2) : 0;
    view views[] = {{data, posterior, k, present, 0, 1 - share, UNEVEN[0]},
                    {data, posterior, k, data->rows.cols, reach, share, UNEVEN[1]}};
    nce_allocation *mark = nce_memory_mark(context);
    for (size_t v = 0; v < count; v++)
        NCE_TRY(measure_view(context, views + v));
    self->count = 0;
    for (size_t c = 0; c < k; c++) {
        self->levels[c] =
            log((views->sums[(c + 1) * (present * present + 1) - 1] + 1) / views->weight);
        for (size_t v = 0; v < count; v++)
            NCE_TRY(add_filters(context, views + v, c, self));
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
