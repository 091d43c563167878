/* Sources for states that are far shorter than the network's segments. With linear features and a
 * variance for each brief window, time-contrastive learning has a fixed point like FastICA's: it
 * lowers the mean log of the windows' variances. */
#include "core/linalg.h"
#include "engine/dense.h"
#include "tasks/states/lasting.h"

#include <math.h>
#include <string.h>

enum {
    SOURCES = NCE_MOST_BURSTS,
    ROUNDS = 30,
    WINDOWS_A_BLOCK = 16,
    SAMPLES_A_WINDOW = 7,
    LONGEST_WINDOW = 64
};
static const double FLOOR = 0.1; /* of a window's variance */

typedef struct unmixing {
    const nce_table *rows;
    const nce_bursts *bursts;
    float *matrix;         /* a column for each source */
    double usual[SOURCES]; /* each one's mean precision, in the round before */
} unmixing;

/* The sums are each source's precisions, its squares, their squares, and then its new direction. */
static void unmix_block(const void *arguments, const nce_block *block, double *sums)
{
    const unmixing *self = arguments;
    const size_t count = self->bursts->count, window = self->bursts->window,
                 cols = self->rows->cols;
    const nce_dense rows = {nce_row_of_floats(self->rows, block->first), cols, nce_padded(cols)};
    float *outputs = (float *)block->scratch;
    nce_dense_apply(block, outputs, rows, self->matrix, SOURCES);
    for (size_t first = 0; first < block->rows; first += window) {
        const size_t end = nce_min(first + window, block->rows);
        double *sizes = self->bursts->sizes + (block->first + first) / window * count;
        for (size_t j = 0; j < count; j++) {
            double squares = 0;
            for (size_t i = first; i < end; i++) {
                const double square = outputs[i * SOURCES + j] * outputs[i * SOURCES + j];
                squares += square;
                sums[2 * count + j] += square * square;
            }
            const double variance = squares / (double)(end - first) + FLOOR;
            for (size_t i = first; i < end; i++)
                outputs[i * SOURCES + j] *= (float)(self->usual[j] - 1 / variance);
            sums[j] += 1 / variance;
            sums[count + j] += squares;
            sizes[j] = log(variance);
        }
    }
    nce_dense_accumulate(block, sums + 3 * count, (nce_dense){outputs, count, SOURCES}, rows);
}

/* Makes the rows orthonormal, and favours none. */
static nce_status decorrelate(nce_context *context, double *lines, size_t count, size_t cols)
{
    double *axes, *values, *turned;
    NCE_NEW(context, axes, count * count);
    NCE_NEW(context, values, count);
    NCE_NEW(context, turned, count * cols);
    nce_multiply_bt(axes, lines, lines, count, cols, count);
    NCE_TRY(nce_eigen(context, axes, count, values));
    nce_multiply(turned, axes, lines, count, count, cols);
    for (size_t j = 0; j < count; j++)
        nce_scale(turned + j * cols, 1 / sqrt(fmax(values[j], 1e-14 * *values + 1e-300)), cols);
    nce_multiply_at(lines, axes, turned, count, count, cols);
    return NCE_OK;
}

nce_status nce_find_bursts(nce_context *context, const nce_excerpt *data, size_t leading,
                           nce_bursts *self)
{
    const size_t cols = data->rows.cols, present = data->signals.whitening.outputs,
                 count = nce_min(nce_count_used(present, leading, cols), SOURCES);
    const size_t window =
        (size_t)fmin(LONGEST_WINDOW, ceil(SAMPLES_A_WINDOW * nce_rows_a_sample(&data->signals)));
    *self = (nce_bursts){count, window, (data->rows.rows + window - 1) / window, leading};
    NCE_NEW(context, self->sizes, self->windows * count);
    NCE_NEW(context, self->directions, count * cols);
    NCE_NEW(context, self->kurtoses, count);
    nce_allocation *mark = nce_memory_mark(context);
    unmixing pass = {&data->rows, self};
    const nce_job job = {unmix_block,
                         &pass,
                         count * (cols + 3),
                         SOURCES / 2,
                         .has_side_effects = true,
                         .grain = WINDOWS_A_BLOCK * window};
    nce_random random = nce_random_stream(context->seed, NCE_RANDOM_START, 1);
    double *sums;
    NCE_NEW(context, sums, job.sums);
    NCE_NEW(context, pass.matrix, cols * SOURCES);
    NCE_TRY(nce_draw_rotations(context, &random, sums + 3 * count, count, cols));
    for (size_t round = 0; round < ROUNDS; round++) {
        for (size_t j = 0; j < count; j++)
            pass.usual[j] = round ? sums[j] / (double)self->windows : 1;
        memcpy(self->directions, sums + 3 * count, count * cols * sizeof *sums);
        for (size_t j = 0; j < count * cols; j++)
            self->directions[j] *= !nce_is_skipped(present, leading, j % cols);
        NCE_TRY(decorrelate(context, self->directions, count, cols));
        nce_dense_pack_transposed(pass.matrix, SOURCES, self->directions, count, cols);
        NCE_TRY(nce_run(context, &job, &(nce_source){data->rows.rows}, 1, sums));
    }
    for (size_t j = 0; j < count; j++)
        self->kurtoses[j] = (double)data->rows.rows * sums[2 * count + j] / pow(sums[count + j], 2);
    nce_centre_rows(self->sizes, self->windows, count);
    nce_memory_release(context, mark);
    return NCE_OK;
}
