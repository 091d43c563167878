#include "engine/block.h"

#include "core/linalg.h"

#include <string.h>

nce_status nce_directions_new(nce_context *context, size_t capacity, size_t cols,
                              nce_directions *self)
{
    *self = (nce_directions){.cols = cols};
    NCE_NEW(context, self->floats, capacity * (nce_padded(cols) + NCE_LANES));
    return NCE_OK;
}

void nce_directions_set(nce_directions *self, const double *values, size_t count, size_t stride)
{
    self->values = values;
    self->count = count;
    self->stride = stride;
    for (size_t k = 0; k < count; k++)
        for (size_t j = 0; j < self->cols; j++)
            self->floats[k * nce_float_stride(self->cols) + j] = (float)values[k * stride + j];
}

nce_status nce_lines_new(nce_context *context, const double *values, size_t count, size_t cols,
                         nce_lines *self)
{
    NCE_NEW(context, self->bias, count);
    NCE_TRY(nce_directions_new(context, count, cols, &self->directions));
    nce_directions_set(&self->directions, values, count, cols + 1);
    for (size_t k = 0; k < count; k++)
        self->bias[k] = values[k * (cols + 1) + cols];
    return NCE_OK;
}

void nce_block_project(const nce_block *self, const nce_directions *directions, const double *bias,
                       double *out)
{
    nce_product product = {.m = directions->count,
                           .n = self->padded,
                           .k = directions->cols,
                           .a = directions->floats,
                           .lda = nce_float_stride(directions->cols),
                           .b = self->values,
                           .ldb = self->stride,
                           .c = out,
                           .ldc = self->padded,
                           .centre = self->centre,
                           .ahead = self->ahead};
    if (self->layout == NCE_FEATURES) {
        product.k = nce_padded(product.k);
        self->kernels->floats->inner(&product);
    } else if (self->layout == NCE_FLOAT_COLUMNS) {
        self->kernels->floats->combine(&product);
    } else {
        product.a = directions->values;
        product.lda = directions->stride;
        self->kernels->doubles->combine(&product);
    }
    if (self->centre)
        nce_scale(out, self->source->scale, directions->count * self->padded);
    for (size_t k = 0; bias && k < directions->count; k++)
        self->kernels->shift(out + k * self->padded, bias[k], self->padded);
}

void nce_block_accumulate(const nce_block *self, const double *weights, size_t count, double *sums,
                          size_t stride)
{
    nce_product product = {.m = count,
                           .n = self->cols,
                           .k = self->padded,
                           .a = weights,
                           .lda = self->padded,
                           .b = self->values,
                           .ldb = self->stride,
                           .c = sums,
                           .ldc = stride,
                           .add = true,
                           .centre = self->centre,
                           .ahead = self->ahead};
    if (self->layout == NCE_COLUMNS) {
        self->kernels->doubles->inner(&product);
        return;
    }
    self->kernels->narrow(self->narrowed, weights, self->centre ? self->source->scale : 1,
                          count * self->padded);
    product.a = self->narrowed;
    if (self->layout == NCE_FEATURES)
        self->kernels->floats->combine(&product);
    else
        self->kernels->floats->inner(&product);
}

void nce_block_add_gram(const nce_block *self, const double *v, size_t count, const double *weights,
                        double *spare, double *sums, size_t stride)
{
    const size_t n = self->padded, panel = count < 128 ? 12 : 48;
    for (size_t first = 0; first < count; first += panel) {
        const size_t rows = nce_min(panel, count - first);
        for (size_t j = 0; j < rows; j++)
            self->kernels->multiply(spare + j * n, v + (first + j) * n, weights, n);
        const nce_block leading = nce_block_of_vectors(self, v, first + rows);
        nce_block_accumulate(&leading, spare, rows, sums + first * stride, stride);
    }
}

void nce_block_squared_norms(const nce_block *self, double *out)
{
    const size_t cols = self->cols;
    const float *floats = self->values;
    if (self->layout == NCE_FEATURES) {
        for (size_t i = 0; i < self->padded; i++)
            out[i] = self->kernels->squared_norm(floats + i * self->stride, self->centre,
                                                 self->centre ? self->source->scale : 1,
                                                 nce_padded(cols));
        return;
    }
    memset(out, 0, self->padded * sizeof *out);
    for (size_t j = 0; j < cols; j++)
        if (self->layout == NCE_COLUMNS)
            self->kernels->multiply_add(out, nce_block_column(self, j), nce_block_column(self, j),
                                        self->padded);
        else
            for (size_t i = 0; i < self->padded; i++)
                out[i] += (double)floats[j * self->stride + i] * floats[j * self->stride + i];
}

void nce_block_weights(const nce_block *self, double *out)
{
    const double *counts = self->source->counts, weight = self->source->weight;
    for (size_t i = 0; i < self->rows; i++)
        out[i] = counts ? weight * counts[self->first + i] : weight;
    nce_block_pad(self, out, 1, 0);
}

void nce_block_map(const nce_block *self, nce_operation operation, double *out, const double *in)
{
    self->kernels->apply(operation, out, nce_vector(in), nce_vector(in), self->padded);
}

void nce_block_map_with(const nce_block *self, nce_operation operation, double *out,
                        const double *in, double number)
{
    double room[NCE_LANES];
    self->kernels->apply(operation, out, nce_vector(in), nce_repeated(number, room), self->padded);
}

void nce_block_add(const nce_block *self, double *y, double scale, const double *x)
{
    self->kernels->add_scaled(y, scale, x, self->padded);
}

void nce_block_normalize(const nce_block *self, double *vectors, size_t count, double *spare)
{
    const nce_block rows = nce_block_of_vectors(self, vectors, count);
    nce_block_squared_norms(&rows, spare);
    nce_block_map(self, NCE_SQRT, spare, spare);
    for (double *x = vectors; x < vectors + count * self->padded; x += self->padded)
        self->kernels->apply(NCE_DIVIDE, x, nce_vector(x), nce_vector(spare), self->padded);
}

void nce_block_copy(const nce_block *self, double *out)
{
    for (size_t j = 0; j < self->cols; j++)
        memcpy(out + j * self->padded, nce_block_column(self, j), self->padded * sizeof *out);
}

void nce_block_pad(const nce_block *self, double *vectors, size_t count, double value)
{
    for (size_t i = self->rows; i < self->padded; i++)
        for (size_t k = 0; k < count; k++)
            vectors[k * self->padded + i] = value;
}

nce_block nce_block_of_vectors(const nce_block *self, const double *vectors, size_t cols)
{
    nce_block block = *self;
    block.layout = NCE_COLUMNS;
    block.cols = cols;
    block.values = vectors;
    block.centre = NULL;
    block.stride = self->padded;
    return block;
}
