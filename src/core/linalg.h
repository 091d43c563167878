/* Small dense algebra on row-major matrices of doubles. */
#ifndef NCE_CORE_LINALG_H
#define NCE_CORE_LINALG_H

#include "core/context.h"
#include "core/random.h"

double nce_dot(const double *a, const double *b, size_t n);
/* y += scale · x */
void nce_add_scaled(double *y, double scale, const double *x, size_t n);
void nce_scale(double *x, double scale, size_t n);
/* Makes a symmetric, from its lower triangle. */
void nce_mirror_lower(double *a, size_t n);
/* Sets row j and column j of a square to zero. */
void nce_clear_cross(double *a, size_t n, size_t j);
/* Subtracts the mean row from every row. */
void nce_centre_rows(double *a, size_t rows, size_t cols);
/* The first index of the largest value. */
size_t nce_argmax(const double *x, size_t n);
/* Turns x into its softmax, and returns its log-sum-exp. */
double nce_softmax(double *x, size_t n);
/* The indices of x, from the largest value down; ties keep their order. */
void nce_order_descending(const double *x, size_t n, size_t *order);
/* The share of the sorted values that are less than `value`. */
double nce_share_below(const double *sorted, size_t n, double value);
/* For qsort. */
int nce_compare_doubles(const void *a, const void *b);

/* c (m × n) = a b, where a is m × k and b is k × n. With the _t forms, that factor is stored
 * transposed. */
void nce_multiply(double *c, const double *a, const double *b, size_t m, size_t k, size_t n);
void nce_multiply_at(double *c, const double *a, const double *b, size_t m, size_t k, size_t n);
void nce_multiply_bt(double *c, const double *a, const double *b, size_t m, size_t k, size_t n);

/* Replaces the symmetric a by the lower triangular L with a = L Lᵀ. Returns n, or else the first
 * row that is, to a relative `tolerance` in variance, a combination of those before it. */
size_t nce_cholesky(double *a, size_t n, double tolerance);
/* Replaces b by the solution of L Lᵀ x = b. */
void nce_cholesky_solve(const double *lower, size_t n, double *b);
/* Replaces L by the whole inverse of L Lᵀ. */
void nce_cholesky_invert(double *lower, size_t n);
void nce_invert_lower(double *lower, size_t n);
/* Replaces the symmetric a by its eigenvectors, one a row, from the largest value down. */
nce_status nce_eigen(nce_context *context, double *a, size_t n, double *values);
/* Gives row j of a (count × n, count ≤ n) j + 1 numbers, which keep the rows' lengths and angles: R
 * of the QR decomposition. The rest is spoiled. */
nce_status nce_triangulate(nce_context *context, double *a, size_t count, size_t n, size_t stride);
/* Replaces the rows of a (count × n, count ≤ n) by an orthonormal basis of their span. */
nce_status nce_orthonormalize(nce_context *context, double *a, size_t count, size_t n);
/* Fills a (count × n) with random rows, of which each run of n is orthonormal. */
nce_status nce_draw_rotations(nce_context *context, nce_random *random, double *a, size_t count,
                              size_t n);

#endif
