/* LAPACK sees a row-major matrix as its transpose, so its upper triangle is our lower one. */
#include "core/linalg.h"

#include <cblas.h>
#include <lapacke.h>
#include <math.h>
#include <stdlib.h>

double nce_dot(const double *a, const double *b, size_t n)
{
    return cblas_ddot((int)n, a, 1, b, 1);
}

void nce_add_scaled(double *y, double scale, const double *x, size_t n)
{
    for (size_t i = 0; i < n; i++)
        y[i] += scale * x[i];
}

void nce_scale(double *x, double scale, size_t n)
{
    for (size_t i = 0; i < n; i++)
        x[i] *= scale;
}

void nce_mirror_lower(double *a, size_t n)
{
    for (size_t i = 0; i < n; i++)
        for (size_t j = 0; j < i; j++)
            a[j * n + i] = a[i * n + j];
}

void nce_clear_cross(double *a, size_t n, size_t j)
{
    for (size_t i = 0; i < n; i++)
        a[i * n + j] = a[j * n + i] = 0;
}

void nce_centre_rows(double *a, size_t rows, size_t cols)
{
    for (size_t j = 0; j < cols; j++) {
        double mean = 0;
        for (size_t i = 0; i < rows; i++)
            mean += a[i * cols + j] / (double)rows;
        for (size_t i = 0; i < rows; i++)
            a[i * cols + j] -= mean;
    }
}

size_t nce_argmax(const double *x, size_t n)
{
    size_t best = 0;
    for (size_t i = 1; i < n; i++)
        if (x[i] > x[best])
            best = i;
    return best;
}

double nce_softmax(double *x, size_t n)
{
    const double top = x[nce_argmax(x, n)];
    double total = 0;
    for (size_t i = 0; i < n; i++) {
        x[i] = exp(x[i] - top);
        total += x[i];
    }
    nce_scale(x, 1 / total, n);
    return top + log(total);
}

double nce_share_below(const double *sorted, size_t n, double value)
{
    size_t low = 0;
    for (size_t high = n; low < high;) {
        const size_t middle = (low + high) / 2;
        *(sorted[middle] < value ? &low : &high) = middle + (sorted[middle] < value);
    }
    return (double)low / (double)n;
}

int nce_compare_doubles(const void *a, const void *b)
{
    const double x = *(const double *)a, y = *(const double *)b;
    return (x > y) - (x < y);
}

static int compare_descending(const void *a, const void *b, void *values)
{
    const size_t i = *(const size_t *)a, j = *(const size_t *)b;
    const int by_value = nce_compare_doubles((double *)values + j, (double *)values + i);
    return by_value ? by_value : (i > j) - (i < j);
}

void nce_order_descending(const double *x, size_t n, size_t *order)
{
    for (size_t i = 0; i < n; i++)
        order[i] = i;
    qsort_r(order, n, sizeof *order, compare_descending, (void *)x);
}

void nce_multiply(double *c, const double *a, const double *b, size_t m, size_t k, size_t n)
{
    cblas_dgemm(CblasRowMajor, CblasNoTrans, CblasNoTrans, (int)m, (int)n, (int)k, 1, a, (int)k, b,
                (int)n, 0, c, (int)n);
}

void nce_multiply_at(double *c, const double *a, const double *b, size_t m, size_t k, size_t n)
{
    cblas_dgemm(CblasRowMajor, CblasTrans, CblasNoTrans, (int)m, (int)n, (int)k, 1, a, (int)m, b,
                (int)n, 0, c, (int)n);
}

void nce_multiply_bt(double *c, const double *a, const double *b, size_t m, size_t k, size_t n)
{
    cblas_dgemm(CblasRowMajor, CblasNoTrans, CblasTrans, (int)m, (int)n, (int)k, 1, a, (int)k, b,
                (int)k, 0, c, (int)n);
}

size_t nce_cholesky(double *a, size_t n, double tolerance)
{
    const int failed = LAPACKE_dpotrf_work(LAPACK_COL_MAJOR, 'U', (int)n, a, (int)n);
    const size_t done = failed > 0 ? (size_t)failed - 1 : n;
    for (size_t i = 0; i < done; i++) {
        double *row = a + i * n;
        if (!(row[i] * row[i] > tolerance * nce_dot(row, row, i + 1)))
            return i;
        for (size_t j = i + 1; j < n; j++)
            row[j] = 0;
    }
    return done;
}

void nce_cholesky_solve(const double *lower, size_t n, double *b)
{
    LAPACKE_dpotrs_work(LAPACK_COL_MAJOR, 'U', (int)n, 1, lower, (int)n, b, (int)n);
}

void nce_cholesky_invert(double *lower, size_t n)
{
    LAPACKE_dpotri_work(LAPACK_COL_MAJOR, 'U', (int)n, lower, (int)n);
    nce_mirror_lower(lower, n);
}

void nce_invert_lower(double *lower, size_t n)
{
    LAPACKE_dtrtri_work(LAPACK_COL_MAJOR, 'U', 'N', (int)n, lower, (int)n);
}

static nce_status check(nce_context *context, int failed)
{
    if (failed == LAPACK_WORK_MEMORY_ERROR)
        return NCE_FAIL(context, NCE_ERROR_MEMORY, "out of memory for a matrix factorization");
    if (failed)
        return NCE_FAIL(context, NCE_ERROR_NUMERIC,
                        "a matrix factorization failed: the values may be too large");
    return NCE_OK;
}

nce_status nce_eigen(nce_context *context, double *a, size_t n, double *values)
{
    nce_scale(a, -1, n * n); /* LAPACK sorts upwards */
    NCE_TRY(check(context, LAPACKE_dsyevd(LAPACK_COL_MAJOR, 'V', 'U', (int)n, a, (int)n, values)));
    nce_scale(values, -1, n);
    return NCE_OK;
}

nce_status nce_triangulate(nce_context *context, double *a, size_t count, size_t n, size_t stride)
{
    double *reflectors;
    NCE_NEW(context, reflectors, count);
    return check(context,
                 LAPACKE_dgeqrf(LAPACK_COL_MAJOR, (int)n, (int)count, a, (int)stride, reflectors));
}

nce_status nce_orthonormalize(nce_context *context, double *a, size_t count, size_t n)
{
    double *reflectors;
    NCE_NEW(context, reflectors, count);
    const int rows = (int)n, cols = (int)count;
    NCE_TRY(check(context, LAPACKE_dgeqrf(LAPACK_COL_MAJOR, rows, cols, a, rows, reflectors)));
    return check(context, LAPACKE_dorgqr(LAPACK_COL_MAJOR, rows, cols, cols, a, rows, reflectors));
}

nce_status nce_draw_rotations(nce_context *context, nce_random *random, double *a, size_t count,
                              size_t n)
{
    for (size_t i = 0; i < count * n; i++)
        a[i] = nce_random_normal(random);
    for (size_t first = 0; first < count; first += n)
        NCE_TRY(nce_orthonormalize(context, a + first * n, nce_min(n, count - first), n));
    return NCE_OK;
}
