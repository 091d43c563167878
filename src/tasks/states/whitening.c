/* Whitening by the principal axes of the correlations, so that the sensors' units do not count.
 * Directions that a reference or a Maxwell filter has emptied are left out. */
#include "core/linalg.h"
#include "models/dense.h"
#include "tasks/states/signals.h"

#include <math.h>

static const double EMPTY = 1e-6; /* of the largest variance: about the rounding of floats */
static const double STRANGE = 5;  /* a factor between the sizes of two recordings */

static void moments_block(const void *arguments, const nce_block *block, double *sums)
{
    (void)arguments;
    const nce_dense rows = nce_dense_rows(block);
    nce_dense_add_totals(block, sums, rows);
    nce_dense_accumulate(block, sums + rows.cols, rows, rows);
}

/* Gives the means, followed by the correlations; and the standard deviations. */
static nce_status correlate(nce_context *context, const nce_signals *self, double *means,
                            double *deviations)
{
    const size_t cols = self->cols;
    const nce_job job = {moments_block, .sums = cols * (cols + 1), .apart = true};
    double *square = means + cols;
    nce_source filtered;
    NCE_TRY(nce_context_progress(context, "filtering", 0));
    NCE_TRY(nce_filtered_source(context, self, &filtered));
    NCE_TRY(nce_run(context, &job, &filtered, 1, means));
    nce_scale(means, 1 / (double)self->rows, job.sums);
    for (size_t j = 0; j < cols; j++) {
        nce_add_scaled(square + j * cols, -means[j], means, cols);
        deviations[j] = sqrt(square[j * cols + j]);
        if (!(deviations[j] > 0 && isfinite(deviations[j])))
            return NCE_FAIL(
                context, NCE_ERROR_INPUT,
                "%s: the channel '%s' has no usable signal in the band: leave it out with --drop",
                self->takes->recording->name, self->names[j]);
    }
    for (size_t j = 0; j < cols * cols; j++)
        square[j] /= deviations[j / cols] * deviations[j % cols];
    return NCE_OK;
}

nce_status nce_learn_signal_axes(nce_context *context, nce_signals *self, size_t most)
{
    const size_t cols = self->cols;
    double *means, *deviations, *variances, kept = 0;
    NCE_NEW(context, means, cols * (cols + 1));
    NCE_NEW(context, deviations, cols);
    NCE_NEW(context, variances, cols);
    NCE_TRY(correlate(context, self, means, deviations));
    NCE_TRY(nce_eigen(context, means + cols, cols, variances));
    size_t rank = 0;
    while (rank < cols && variances[rank] > EMPTY * variances[0])
        rank++;
    self->dimensions = nce_min(rank, most);
    NCE_NEW(context, self->whitening, self->dimensions * (cols + 1));
    for (size_t d = 0; d < self->dimensions; d++) {
        double *line = self->whitening + d * (cols + 1);
        for (size_t j = 0; j < cols; j++)
            line[j] = means[(d + 1) * cols + j] / (deviations[j] * sqrt(variances[d]));
        line[cols] = -nce_dot(line, means, cols);
        kept += variances[d] / (double)cols;
    }
    NCE_TRY(nce_result_set_number(context, context->result, "signal_rank", (double)rank));
    return nce_result_set_number(context, context->result, "variance_kept", kept);
}

typedef struct whitening_pass {
    nce_lines lines;
    const nce_table *rows;
} whitening_pass;

static void whiten_block(const void *arguments, const nce_block *block, double *sums)
{
    (void)sums;
    const whitening_pass *self = arguments;
    nce_block_project(block, &self->lines.directions, self->lines.bias, block->scratch);
    nce_block_store(block, block->scratch, self->rows);
}

/* The geometric mean of a row's length, which is about 1 on the rows that were fitted. */
static double typical_size(const nce_context *context, const nce_table *rows, const nce_take *take)
{
    double total = 0;
    for (size_t i = take->row; i < take->row + take->rows; i++) {
        const float *row = (const float *)nce_table_cell(rows, i, 0);
        total += log(1e-30 + context->kernels->squared_norm(row, NULL, 1, nce_padded(rows->cols)) /
                                 (double)rows->cols);
    }
    return exp(total / (double)take->rows / 2);
}

nce_status nce_whiten_signals(nce_context *context, const nce_signals *self, nce_table *rows)
{
    nce_source filtered;
    whitening_pass pass = {.rows = rows};
    NCE_TRY(nce_context_progress(context, "whitening", 0));
    NCE_TRY(nce_table_of_floats(context, self->takes->recording->name, self->rows, self->dimensions,
                                rows));
    NCE_TRY(nce_filtered_source(context, self, &filtered));
    NCE_TRY(nce_lines_new(context, self->whitening, self->dimensions, self->cols, &pass.lines));
    NCE_TRY(nce_run(context, &(nce_job){whiten_block, &pass, .scratch = self->dimensions},
                    &filtered, 1, NULL));
    for (const nce_take *take = self->takes; take < self->takes + self->count; take++) {
        const double size = typical_size(context, rows, take);
        if (!(size < STRANGE && size > 1 / STRANGE))
            NCE_TRY(nce_warn_of_input(
                context,
                "%s is typically %.2g times the size of the fitted signal, so its states may "
                "mean little: check its unit and its reference, and look for large artefacts",
                take->recording->name, size));
    }
    return NCE_OK;
}
