#include "engine/dense.h"

void nce_dense_pack(float *out, size_t stride, const double *in, size_t rows, size_t cols)
{
    for (size_t i = 0; i < rows; i++)
        for (size_t j = 0; j < cols; j++)
            out[i * stride + j] = (float)in[i * cols + j];
}

void nce_dense_pack_transposed(float *out, size_t stride, const double *in, size_t rows,
                               size_t cols)
{
    for (size_t first = 0; first < rows; first += NCE_LANES)
        for (size_t j = 0; j < cols; j++)
            for (size_t i = first; i < nce_min(rows, first + NCE_LANES); i++)
                out[j * stride + i] = (float)in[i * cols + j];
}

void nce_dense_apply(const nce_block *block, float *out, nce_dense in, const float *matrix,
                     size_t width)
{
    block->kernels->floats->combine(&(nce_product){block->rows, width, in.cols, in.values, matrix,
                                                   NULL, in.stride, width, width, .out = out});
}

void nce_dense_accumulate(const nce_block *block, double *sums, nce_dense left, nce_dense right)
{
    block->kernels->floats->combine(&(nce_product){left.cols, right.cols, block->rows, left.values,
                                                   right.values, sums, left.stride, right.stride,
                                                   right.cols, true, .transposed = true});
}

void nce_dense_add_totals(const nce_block *block, double *sums, nce_dense in)
{
    nce_dense_accumulate(block, sums, (nce_dense){&(float){1}, 1, 0}, in);
}
