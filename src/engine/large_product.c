/* A job's rows are pieces of the result, so its bytes do not depend on the threads. */
#include "engine/large_product.h"

#include "core/linalg.h"

#include <cblas.h>
#include <string.h>

enum { LEAST_TILE = 192, TILES_A_SIDE = 8, DEPTH = 1024, BAND = 64, PIVOTS = 256 };
/* Of a row's variance, the share that the others must leave for floats to keep four digits. */
static const double LEAST_OWN_SHARE = 1.0 / 300;

typedef struct multiplying {
    nce_product product;
    unsigned ways;
    size_t tile, across;
    /* In floats, a job takes `depth` of the factors' columns, `from` one on. */
    float *a, *b;
    size_t from, depth;
} multiplying;

/* The job's rows are a's, and then b's. */
static void narrow_rows(const void *arguments, const nce_block *block, double *sums)
{
    (void)sums;
    const multiplying *self = arguments;
    const nce_product *p = &self->product;
    const size_t whole = self->depth / NCE_LANES * NCE_LANES;
    for (size_t i = block->first; i < block->first + block->rows; i++) {
        const double *in = self->from + (i < p->m ? (const double *)p->a + i * p->lda
                                                  : (const double *)p->b + (i - p->m) * p->ldb);
        float *out = self->a + i * self->depth;
        if (i >= p->m && self->ways & NCE_TRIANGULAR && i - p->m + self->tile < self->from)
            continue;
        block->kernels->narrow(out, in, 1, whole);
        for (size_t t = whole; t < self->depth; t++)
            out[t] = (float)in[t];
    }
}

/* Of a matrix with itself, these write only the lower triangle. */
static void multiply_floats(nce_product p, bool is_gram, double sign, float *c)
{
    const int m = (int)p.m, n = (int)p.n, k = (int)p.k, stride = (int)p.lda;
    if (is_gram)
        cblas_ssyrk(CblasRowMajor, CblasLower, CblasNoTrans, m, k, (float)sign, p.a, stride, 0, c,
                    n);
    else
        cblas_sgemm(CblasRowMajor, CblasNoTrans, CblasTrans, m, n, k, (float)sign, p.a, stride, p.b,
                    stride, 0, c, n);
    for (size_t i = 0; i < p.m; i++) {
        const size_t length = is_gram ? i + 1 : p.n;
        double *row = p.c + i * p.ldc;
        memset(row, 0, p.add ? 0 : length * sizeof *row);
        for (size_t j = 0; j < length; j++)
            row[j] += c[i * p.n + j];
    }
}

static void multiply_doubles(nce_product p, bool is_gram, double sign)
{
    if (is_gram)
        cblas_dsyrk(CblasRowMajor, CblasLower, CblasNoTrans, (int)p.m, (int)p.k, sign, p.a,
                    (int)p.lda, p.add, p.c, (int)p.ldc);
    else
        cblas_dgemm(CblasRowMajor, CblasNoTrans, CblasTrans, (int)p.m, (int)p.n, (int)p.k, sign,
                    p.a, (int)p.lda, p.b, (int)p.ldb, p.add, p.c, (int)p.ldc);
}

static void multiply_tile(const void *arguments, const nce_block *block, double *sums)
{
    (void)sums;
    const multiplying *self = arguments;
    const bool symmetric = self->ways & NCE_ONLY_LOWER;
    const double sign = self->ways & NCE_NEGATED ? -1 : 1;
    nce_product p = self->product;
    size_t row = 0, col = block->first;
    for (size_t length; col >= (length = symmetric ? row + 1 : self->across); row++)
        col -= length;
    row *= self->tile;
    col *= self->tile;
    p.m = nce_min(self->tile, p.m - row);
    p.n = nce_min(self->tile, p.n - col);
    p.k = self->ways & NCE_TRIANGULAR ? col + p.n : p.k;
    p.c += row * p.ldc + col;
    const bool is_gram = symmetric && p.a == p.b && row == col;
    if (!(self->ways & NCE_IN_FLOATS)) {
        p.a = (const double *)p.a + row * p.lda;
        p.b = (const double *)p.b + col * p.ldb;
        multiply_doubles(p, is_gram, sign);
    } else if (p.k > self->from) {
        p.k = nce_min(self->depth, p.k - self->from);
        p.lda = self->depth;
        p.a = self->a + row * p.lda;
        p.b = self->b + col * p.lda;
        p.add |= self->from > 0;
        multiply_floats(p, is_gram, sign, (float *)block->scratch);
    }
}

static nce_status run_in_floats(nce_context *context, multiplying *self, const nce_job *job,
                                const nce_source *tiles)
{
    const nce_product *p = &self->product;
    const nce_source rows = {p->m + (p->a == p->b && self->ways & NCE_ONLY_LOWER ? 0 : p->n)};
    const nce_job narrowing = {narrow_rows, self, .has_side_effects = true, .grain = BAND};
    const nce_moment whole = context->at;
    nce_allocation *mark = nce_memory_mark(context);
    NCE_NEW(context, self->a, rows.rows * nce_min(DEPTH, p->k));
    for (; self->from < p->k; self->from += DEPTH) {
        self->depth = nce_min(DEPTH, p->k - self->from);
        self->b = self->a + (rows.rows > p->m ? p->m * self->depth : 0);
        context->at.done = whole.done + whole.span * (double)self->from / (double)p->k;
        context->at.span = whole.span * (double)self->depth / (double)p->k;
        NCE_TRY(nce_run(context, &narrowing, &rows, 1, NULL));
        NCE_TRY(nce_run(context, job, tiles, 1, NULL));
    }
    context->at = whole;
    nce_memory_release(context, mark);
    return NCE_OK;
}

nce_status nce_large_product(nce_context *context, nce_product product, unsigned ways)
{
    const size_t wanted = nce_padded(nce_max(product.m, product.n) / TILES_A_SIDE),
                 tile = nce_min(NCE_LARGEST_TILE, nce_max(LEAST_TILE, wanted)),
                 down = (product.m + tile - 1) / tile, across = (product.n + tile - 1) / tile;
    multiplying self = {product, ways, tile, across};
    const nce_job job = {multiply_tile, &self,
                         .scratch = ways & NCE_IN_FLOATS ? tile * tile / 2 / NCE_LANES : 0,
                         .has_side_effects = true, .grain = 1};
    const nce_source tiles = {ways & NCE_ONLY_LOWER ? down * (down + 1) / 2 : down * across};
    return ways & NCE_IN_FLOATS ? run_in_floats(context, &self, &job, &tiles)
                                : nce_run(context, &job, &tiles, 1, NULL);
}

typedef struct square {
    double *values;
    size_t side;
    double scale;
} square;

static nce_status run_on_bands(nce_context *context,
                               void (*run)(const void *, const nce_block *, double *), square self)
{
    const nce_job job = {run, &self, .has_side_effects = true, .grain = BAND};
    return nce_run(context, &job, &(nce_source){self.side}, 1, NULL);
}

static void clear_band(const void *arguments, const nce_block *block, double *sums)
{
    (void)sums;
    const square *self = arguments;
    memset(self->values + block->first * self->side, 0, block->rows * self->side * sizeof(double));
}

nce_status nce_large_clear(nce_context *context, double *values, size_t side)
{
    return run_on_bands(context, clear_band, (square){values, side});
}

static void mirror_band(const void *arguments, const nce_block *block, double *sums)
{
    (void)sums;
    const square *self = arguments;
    const size_t n = self->side, end = block->first + block->rows;
    for (size_t j = 0; j < end; j++)
        for (size_t i = nce_max(j, block->first); i < end; i++)
            self->values[j * n + i] = self->values[i * n + j] *= self->scale;
}

nce_status nce_large_mirror(nce_context *context, double *values, size_t side, double scale)
{
    return run_on_bands(context, mirror_band, (square){values, side, scale});
}

/* Moves the columns from `first` on out of the lower triangle. Their square becomes the `pivots`,
 * and minus the identity takes its place among them. */
static void take_columns(square a, size_t first, size_t count, double *columns, double *pivots)
{
    for (size_t i = 0; i < a.side; i++)
        for (size_t t = 0, j = first; t < count; t++, j++) {
            const bool is_pivot = i >= first && i < first + count;
            double *own = a.values + nce_max(i, j) * a.side + nce_min(i, j);
            columns[i * count + t] = is_pivot ? -(i == j) : *own;
            if (is_pivot && j <= i)
                pivots[(i - first) * count + t] = *own;
            if (!is_pivot || j <= i)
                *own = 0;
        }
}

/* Goodnight's sweep, on many columns at a time, so all its steps take equally long. It turns the
 * lower triangle into that of minus the inverse, and leaves the rest. In floats it gives up as soon
 * as a row has too little of its own. */
static nce_status sweep(nce_context *context, square a, const double *diagonal, unsigned ways,
                        bool *done)
{
    const size_t n = a.side, most = nce_min(PIVOTS, n), steps = (n + PIVOTS - 1) / PIVOTS;
    double *columns, *roots, *pivots;
    NCE_NEW(context, columns, n * most);
    NCE_NEW(context, roots, n * most);
    NCE_NEW(context, pivots, most * most);
    *done = true;
    for (size_t first = 0; first < n && *done; first += PIVOTS) {
        const size_t b = nce_min(PIVOTS, n - first);
        NCE_TRY(nce_begin_part(context, context->at.stage, first / PIVOTS, steps));
        take_columns(a, first, b, columns, pivots);
        if (!(*done = nce_cholesky(pivots, b, 0) == b))
            break;
        nce_invert_lower(pivots, b);
        NCE_TRY(nce_large_product(context, (nce_product){n, b, b, columns, pivots, roots, b, b, b},
                                  ways | NCE_TRIANGULAR));
        NCE_TRY(nce_large_product(context,
                                  (nce_product){n, n, b, roots, roots, a.values, b, b, n, true},
                                  ways | NCE_ONLY_LOWER | NCE_NEGATED));
        for (size_t j = 0; ways && j < first + b; j++)
            *done &= -a.values[j * (n + 1)] * diagonal[j] * LEAST_OWN_SHARE < 1;
    }
    return NCE_OK;
}

nce_status nce_large_inverse(nce_context *context, double *values, size_t side, bool *in_floats,
                             bool *exists)
{
    const square a = {values, side};
    nce_allocation *mark = nce_memory_mark(context);
    double *diagonal;
    NCE_NEW(context, diagonal, side);
    for (size_t j = 0; j < side; j++)
        diagonal[j] = values[j * (side + 1)];
    NCE_TRY(sweep(context, a, diagonal, *in_floats ? NCE_IN_FLOATS : 0, exists));
    if (*in_floats && !*exists) {
        *in_floats = false;
        for (size_t i = 0; i < side; i++) {
            NCE_TRY(nce_poll(context, 0));
            for (size_t j = 0; j <= i; j++)
                values[i * side + j] = j < i ? values[j * side + i] : diagonal[i];
        }
        NCE_TRY(sweep(context, a, diagonal, 0, exists));
    }
    nce_memory_release(context, mark);
    return nce_large_mirror(context, values, side, -1);
}
