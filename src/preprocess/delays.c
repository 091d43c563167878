/* One time point shows a pattern, but no frequency. So a row gains the leading principal components
 * of what the points around it add to it. */
#include "core/linalg.h"
#include "preprocess/signals.h"

#include <math.h>
#include <string.h>

enum { DELAYED_COLS = 32, MOST_ADDED = 32, BLOCK_ROWS = 128 };
static const double DELAYS_A_CYCLE = 3; /* of the band's upper edge */
static const double EMPTY = 1e-2;       /* of the largest variance */

/* Makes rows that hold a point, and then the first columns of each of those around it. */
typedef struct embedding {
    const nce_signals *signals;
    const nce_table *rows;
    nce_maker maker;
    nce_source source;
} embedding;

size_t nce_delay_step(const nce_signals *self)
{
    return (size_t)fmax(1, round(self->rate / self->high / DELAYS_A_CYCLE));
}

static size_t width_of(const nce_signals *self)
{
    const size_t cols = self->whitening.outputs;
    return cols + 2 * self->delays * nce_min(cols, DELAYED_COLS);
}

/* A span is mirrored at its ends. */
static size_t row_near(const nce_span *span, size_t row, ptrdiff_t shift)
{
    const ptrdiff_t last = (ptrdiff_t)span->rows - 1, place = (ptrdiff_t)(row - span->row) + shift;
    const ptrdiff_t mirrored = place < 0 ? -place : place > last ? 2 * last - place : place;
    return mirrored < 0 || mirrored > last ? row : span->row + (size_t)mirrored;
}

static void embed_rows(const nce_maker *maker, const nce_block *block, float *rows, float *spare)
{
    (void)spare;
    const embedding *self = maker->arguments;
    const nce_signals *signals = self->signals;
    const size_t cols = self->rows->cols, some = nce_min(cols, DELAYED_COLS);
    const ptrdiff_t delays = (ptrdiff_t)signals->delays, step = (ptrdiff_t)nce_delay_step(signals);
    const nce_span *span = signals->spans;
    memset(rows, 0, block->padded * block->stride * sizeof *rows);
    for (size_t row = block->first; row < block->first + block->rows;
         row++, rows += block->stride) {
        while (span->row + span->rows <= row)
            span++;
        memcpy(rows, nce_row_of_floats(self->rows, row), cols * sizeof *rows);
        float *next = rows + cols;
        for (ptrdiff_t delay = -delays; delay <= delays; next += delay++ ? some : 0)
            if (delay)
                memcpy(next, nce_row_of_floats(self->rows, row_near(span, row, delay * step)),
                       some * sizeof *rows);
    }
}

/* The struct must stay where it is. */
static void open_embedding(embedding *self)
{
    self->maker = (nce_maker){embed_rows, self, 0, 0, BLOCK_ROWS, 8 * (size_t)BLOCK_ROWS};
    self->source = (nce_source){self->rows->rows, width_of(self->signals), NCE_FEATURES,
                                .maker = &self->maker, .weight = 1};
}

/* Gives a line for each delayed column: what the point itself leaves of it, at the size that it had
 * before whitening. Else the noise of weak dimensions would count as much as the rhythms. */
static nce_status find_remainders(nce_context *context, const nce_signals *self,
                                  const double *products, double *lines)
{
    const size_t cols = self->whitening.outputs, width = width_of(self);
    double *lower;
    NCE_NEW(context, lower, cols * cols);
    for (size_t j = 0; j < cols; j++) {
        memcpy(lower + j * cols, products + j * width, cols * sizeof *lower);
        lower[j * (cols + 1)] *= 1 + 1e-6;
    }
    if (nce_cholesky(lower, cols, 0) < cols)
        return NCE_FAIL(context, NCE_ERROR_NUMERIC, "the whitened signals are singular");
    for (size_t j = cols; j < width; j++, lines += width) {
        memcpy(lines, products + j * width, cols * sizeof *lines);
        nce_cholesky_solve(lower, cols, lines);
        lines[j] = -1;
        nce_scale(lines, sqrt(self->whitening.variances[(j - cols) % nce_min(cols, DELAYED_COLS)]),
                  width);
    }
    return NCE_OK;
}

nce_status nce_learn_delays(nce_context *context, nce_signals *self, const nce_table *rows)
{
    const size_t width = width_of(self), count = width - rows->cols,
                 most = nce_min(2 * rows->cols, MOST_ADDED);
    if (!count)
        return NCE_OK;
    NCE_NEW(context, self->delay_axes, most * width);
    nce_allocation *mark = nce_memory_mark(context);
    embedding wide = {self, rows};
    double *means, *lines, *half, *axes, *variances;
    NCE_NEW(context, means, width * (width + 1));
    NCE_NEW(context, lines, count * width);
    NCE_NEW(context, half, count * width);
    NCE_NEW(context, axes, count * count);
    NCE_NEW(context, variances, count);
    open_embedding(&wide);
    NCE_TRY(nce_measure_products(context, &wide.source, means));
    NCE_TRY(find_remainders(context, self, means + width, lines));
    nce_multiply(half, lines, means + width, count, width, width);
    nce_multiply_bt(axes, half, lines, count, width, count);
    NCE_TRY(nce_eigen(context, axes, count, variances));
    const double least = EMPTY * fmax(*variances, EMPTY * *self->whitening.variances);
    for (; self->added < most && variances[self->added] > least; self->added++)
        nce_scale(axes + self->added * count, 1 / sqrt(variances[self->added]), count);
    if (self->added)
        nce_multiply(self->delay_axes, axes, lines, self->added, count, width);
    nce_memory_release(context, mark);
    return NCE_OK;
}

nce_status nce_add_delays(nce_context *context, const nce_signals *self, nce_table *rows)
{
    const nce_table plain = *rows;
    const size_t width = width_of(self);
    embedding wide = {self, &plain};
    double *lines;
    if (!self->added)
        return NCE_OK;
    NCE_TRY(nce_table_of_floats(context, plain.name, plain.rows, plain.cols + self->added, rows));
    NCE_NEW(context, lines, rows->cols * (width + 1));
    for (size_t j = 0; j < plain.cols; j++)
        lines[j * (width + 2)] = 1;
    for (size_t j = 0; j < self->added; j++)
        memcpy(lines + (plain.cols + j) * (width + 1), self->delay_axes + j * width,
               width * sizeof *lines);
    open_embedding(&wide);
    const nce_source target = nce_source_of_table(rows, NCE_FEATURES, NULL, 1);
    return nce_transform(context, &wide.source, lines, &target);
}

nce_status nce_save_delays(nce_context *context, const nce_signals *self)
{
    NCE_TRY(nce_put_number(context, nce_key_delays, (double)self->delays));
    return self->added ? nce_put_matrix(context, nce_key_delay_axes, self->delay_axes, self->added,
                                        width_of(self))
                       : NCE_OK;
}

nce_status nce_load_delays(nce_context *context, const nce_result *fit, nce_signals *self)
{
    self->added = nce_result_rows(fit, nce_key_delay_axes);
    if (!self->added)
        return NCE_OK;
    NCE_TRY(nce_saved_count(context, fit, nce_key_delays, NCE_MOST_DELAYS, &self->delays));
    return nce_saved_values(context, fit, nce_key_delay_axes, self->added, width_of(self),
                            &self->delay_axes);
}
