/* The products that jobs need of a block, whatever its layout. */
#ifndef NCE_ENGINE_BLOCK_H
#define NCE_ENGINE_BLOCK_H

#include "engine/source.h"

/* A matrix whose rows are directions in the space of a source's rows, kept in both precisions. */
typedef struct nce_directions {
    size_t count, cols, stride;
    const double *values;
    float *floats; /* nce_float_stride apart */
} nce_directions;

/* Makes room for `capacity` directions. */
nce_status nce_directions_new(nce_context *context, size_t capacity, size_t cols,
                              nce_directions *self);
/* `values` is kept, not copied. */
void nce_directions_set(nce_directions *self, const double *values, size_t count, size_t stride);

/* Affine functions of a row. A line is cols + 1 numbers: a direction, then a bias. */
typedef struct nce_lines {
    nce_directions directions;
    double *bias;
} nce_lines;

/* `values` is kept, not copied. */
nce_status nce_lines_new(nce_context *context, const double *values, size_t count, size_t cols,
                         nce_lines *self);

/* out[k][i] = direction k · row i + bias[k]. `bias` may be NULL. */
void nce_block_project(const nce_block *self, const nce_directions *directions, const double *bias,
                       double *out);
/* sums[k · stride + j] += Σ_i weights[k][i] · row i's value j. Padding must have no weight. */
void nce_block_accumulate(const nce_block *self, const double *weights, size_t count, double *sums,
                          size_t stride);
/* Adds Σ_i weights[i] · v_i v_iᵀ to the lower triangle of `sums`, and spoils the rest of that
 * square. v has `count` vectors, and so has `spare`. */
void nce_block_add_gram(const nce_block *self, const double *v, size_t count, const double *weights,
                        double *spare, double *sums, size_t stride);
void nce_block_squared_norms(const nce_block *self, double *out);
/* The number of rows that each stands for: zero in the padding. */
void nce_block_weights(const nce_block *self, double *out);
/* An operation on each value of a vector, alone or with one number. */
void nce_block_map(const nce_block *self, nce_operation operation, double *out, const double *in);
void nce_block_map_with(const nce_block *self, nce_operation operation, double *out,
                        const double *in, double number);
/* y += scale · x */
void nce_block_add(const nce_block *self, double *y, double scale, const double *x);
/* Divides the rows that `count` vectors describe by their lengths. `spare` is one vector. */
void nce_block_normalize(const nce_block *self, double *vectors, size_t count, double *spare);
/* Copies the columns of NCE_COLUMNS into vectors. */
void nce_block_copy(const nce_block *self, double *out);
/* Sets the padding of `count` vectors. */
void nce_block_pad(const nce_block *self, double *vectors, size_t count, double value);
/* The same rows as `self`, described by other values: `cols` vectors. */
nce_block nce_block_of_vectors(const nce_block *self, const double *vectors, size_t cols);

/* Which of `count` vectors is largest for one row, given its place in the first. */
static inline size_t nce_block_argmax(const nce_block *self, const double *row, size_t count)
{
    size_t best = 0;
    for (size_t c = 1; c < count; c++)
        best = row[c * self->padded] > row[best * self->padded] ? c : best;
    return best;
}

/* Only for NCE_COLUMNS. */
static inline const double *nce_block_column(const nce_block *self, size_t column)
{
    return (const double *)self->values + column * self->stride;
}

#endif
