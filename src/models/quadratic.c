#include "models/quadratic.h"

#include <string.h>

/* The state is where each row of A begins in θ, and where the last ends. */
nce_status nce_quadratic_create(nce_context *context, nce_model *self,
                                size_t (*length)(size_t column, size_t cols))
{
    size_t *begins;
    NCE_NEW(context, begins, self->cols + 1);
    begins[0] = self->cols;
    for (size_t i = 0; i < self->cols; i++)
        begins[i + 1] = begins[i] + length(i, self->cols);
    self->state = begins;
    self->size = self->reported = begins[self->cols];
    self->work = 1;
    return NCE_OK;
}

size_t nce_quadratic_index(const nce_model *self, size_t i, size_t j)
{
    return ((const size_t *)self->state)[i] + j;
}

static size_t row_length(const nce_model *self, size_t i)
{
    return nce_quadratic_index(self, i + 1, 0) - nce_quadratic_index(self, i, 0);
}

static void project(const nce_model *self, const nce_block *block, size_t first, size_t count,
                    double *out)
{
    const nce_directions rows = {self->sets, count, self->stride, self->theta + first, NULL};
    nce_block_project(block, &rows, NULL, out);
}

void nce_quadratic_forward(const nce_model *self, const nce_block *block, double *work, double *out)
{
    const size_t n = block->padded;
    project(self, block, 0, self->cols, out);
    for (size_t i = 0; i < self->cols; i++) {
        if (row_length(self, i) == 0)
            continue;
        project(self, block, nce_quadratic_index(self, i, 0), row_length(self, i), work);
        for (size_t s = 0; s < self->sets; s++)
            block->kernels->multiply_add(out + s * n, work + s * n, nce_block_column(block, i), n);
    }
}

void nce_quadratic_gradient(const nce_model *self, const nce_block *block, double *work,
                            const double *weights, double *gradient)
{
    const size_t n = block->padded;
    nce_block_accumulate(block, weights, self->sets, gradient, self->stride);
    nce_source leading = *block->source;
    nce_block factors = *block;
    factors.source = &leading;
    for (size_t i = 0; i < self->cols; i++) {
        leading.cols = row_length(self, i);
        if (leading.cols == 0)
            continue;
        for (size_t s = 0; s < self->sets; s++)
            block->kernels->multiply(work + s * n, weights + s * n, nce_block_column(block, i), n);
        nce_block_accumulate(&factors, work, self->sets, gradient + nce_quadratic_index(self, i, 0),
                             self->stride);
    }
}

void nce_quadratic_scores(const nce_model *self, const nce_block *block, double *work,
                          double *scores)
{
    (void)work;
    const size_t n = block->padded;
    for (size_t i = 0; i < self->cols; i++) {
        const double *column = nce_block_column(block, i);
        memcpy(scores + i * n, column, n * sizeof *scores);
        for (size_t j = 0; j < row_length(self, i); j++)
            block->kernels->multiply(scores + nce_quadratic_index(self, i, j) * n, column,
                                     nce_block_column(block, j), n);
    }
    for (size_t s = 1; s < self->sets; s++)
        memcpy(scores + s * self->stride * n, scores, self->size * n * sizeof *scores);
}
