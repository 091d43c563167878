/* A is padded to a square, and multiplied a few rows at a time, as far as those rows reach. */
#include "models/quadratic.h"

#include "core/linalg.h"

#include <string.h>

enum { PANEL = 10 };

typedef struct quadratic {
    size_t width;
    const size_t *begins;
    size_t *rows, count; /* those of A that are not empty */
    double *squares;     /* those rows, for each set */
} quadratic;

static nce_status lay_out(nce_context *context, nce_model *self, size_t width, const size_t *begins)
{
    quadratic *state;
    NCE_NEW(context, state, 1);
    *state = (quadratic){width, begins};
    NCE_NEW(context, state->rows, width);
    for (size_t i = 0; i < width; i++)
        if (begins[i + 1] > begins[i])
            state->rows[state->count++] = i;
    NCE_NEW(context, state->squares, self->capacity * width * width);
    self->state = state;
    self->size = begins[width];
    self->work = PANEL + width;
    return NCE_OK;
}

nce_status nce_quadratic_create(nce_context *context, nce_model *self, size_t width,
                                size_t (*length)(size_t i, size_t width))
{
    size_t *begins;
    NCE_NEW(context, begins, width + 1);
    *begins = width;
    for (size_t i = 0; i < width; i++)
        begins[i + 1] = begins[i] + length(i, width);
    return lay_out(context, self, width, begins);
}

nce_status nce_quadratic_new(nce_context *context, size_t width, const size_t *begins,
                             nce_model *self)
{
    static const nce_family family = {.name = "quadratic",
                                      .prepare = nce_quadratic_prepare,
                                      .forward = nce_quadratic_forward,
                                      .gradient = nce_quadratic_gradient};
    *self = (nce_model){&family, .cols = width, .outputs = 1, .capacity = 1};
    return lay_out(context, self, width, begins);
}

size_t nce_quadratic_index(const nce_model *self, size_t i, size_t j)
{
    return ((const quadratic *)self->state)->begins[i] + j;
}

static size_t row_length(const quadratic *state, size_t i)
{
    return state->begins[i + 1] - state->begins[i];
}

static size_t reach(const quadratic *state, size_t first, size_t count)
{
    size_t longest = 0;
    for (size_t i = first; i < first + count; i++)
        longest = nce_max(longest, row_length(state, state->rows[i]));
    return longest;
}

void nce_quadratic_prepare(nce_model *self)
{
    const quadratic *state = self->state;
    for (size_t s = 0; s < self->sets; s++)
        for (size_t i = 0; i < state->count; i++)
            memcpy(state->squares + (s * state->width + i) * state->width,
                   self->theta + s * self->stride + state->begins[state->rows[i]],
                   row_length(state, state->rows[i]) * sizeof(double));
}

void nce_quadratic_forward(const nce_model *self, const nce_block *block, double *work, double *out)
{
    const quadratic *state = self->state;
    const size_t n = block->padded, d = state->width;
    nce_block_project(block, &(nce_directions){self->sets, d, self->stride, self->theta}, NULL,
                      out);
    for (size_t s = 0; s < self->sets; s++)
        for (size_t first = 0; first < state->count; first += PANEL) {
            const size_t count = nce_min(PANEL, state->count - first);
            const nce_directions rows = {count, reach(state, first, count), d,
                                         state->squares + (s * d + first) * d};
            nce_block_project(block, &rows, NULL, work);
            for (size_t i = 0; i < count; i++)
                block->kernels->multiply_add(out + s * n, work + i * n,
                                             nce_block_column(block, state->rows[first + i]), n);
        }
}

void nce_quadratic_gradient(const nce_model *self, const nce_block *block, double *work,
                            const double *weights, double *gradient)
{
    const quadratic *state = self->state;
    const size_t n = block->padded;
    double *sums = work + PANEL * n;
    nce_block_accumulate(block, weights, self->sets, gradient, self->stride);
    nce_block factors = *block;
    for (size_t s = 0; s < self->sets; s++)
        for (size_t first = 0; first < state->count; first += PANEL) {
            const size_t count = nce_min(PANEL, state->count - first);
            factors.cols = reach(state, first, count);
            for (size_t i = 0; i < count; i++)
                block->kernels->multiply(work + i * n, weights + s * n,
                                         nce_block_column(block, state->rows[first + i]), n);
            memset(sums, 0, count * factors.cols * sizeof *sums);
            nce_block_accumulate(&factors, work, count, sums, factors.cols);
            for (size_t i = 0; i < count; i++)
                nce_add_scaled(gradient + s * self->stride + state->begins[state->rows[first + i]],
                               1, sums + i * factors.cols,
                               row_length(state, state->rows[first + i]));
        }
}

void nce_quadratic_scores(const nce_model *self, const nce_block *block, double *work,
                          double *scores)
{
    (void)work;
    const quadratic *state = self->state;
    const size_t n = block->padded;
    for (size_t i = 0; i < state->width; i++) {
        const double *column = nce_block_column(block, i);
        memcpy(scores + i * n, column, n * sizeof *scores);
        for (size_t j = 0; j < row_length(state, i); j++)
            block->kernels->multiply(scores + (state->begins[i] + j) * n, column,
                                     nce_block_column(block, j), n);
    }
    for (size_t s = 1; s < self->sets; s++)
        memcpy(scores + s * self->stride * n, scores, self->size * n * sizeof *scores);
}
