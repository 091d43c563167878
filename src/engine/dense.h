/* The products of a network's layer. Its matrices are floats, with one row for each of the block's,
 * so that every product streams along the units. */
#ifndef NCE_ENGINE_DENSE_H
#define NCE_ENGINE_DENSE_H

#include "engine/block.h"

/* `stride` is padded, and the padding is finite. */
typedef struct nce_dense {
    const float *values;
    size_t cols, stride;
} nce_dense;

/* A block of NCE_FEATURES that is not read in place. */
static inline nce_dense nce_dense_rows(const nce_block *block)
{
    return (nce_dense){block->values, block->cols, block->stride};
}

/* Rounds rows × cols doubles to floats, in rows that are `stride` apart. */
void nce_dense_pack(float *out, size_t stride, const double *in, size_t rows, size_t cols);
void nce_dense_pack_transposed(float *out, size_t stride, const double *in, size_t rows,
                               size_t cols);

/* out = in · matrix. Both have rows of `width`, which is padded. */
void nce_dense_apply(const nce_block *block, float *out, nce_dense in, const float *matrix,
                     size_t width);
/* sums += leftᵀ · right */
void nce_dense_accumulate(const nce_block *block, double *sums, nce_dense left, nce_dense right);
/* Adds each column's total. */
void nce_dense_add_totals(const nce_block *block, double *sums, nce_dense in);

#endif
