/* Matrix products with one skinny side, where BLAS spends its time packing. The build compiles
 * this file with NCE_REAL as float and as double. */
#include "kernels/vector.h"

typedef NCE_REAL real;
typedef real reals __attribute__((vector_size(NCE_VECTOR_BYTES)));
typedef real four_reals __attribute__((vector_size(4 * sizeof(real))));
typedef double four_doubles __attribute__((vector_size(4 * sizeof(double))));

/* A tile of TALL × WIDE vectors stays in registers, of which x86 has 16 before AVX-512. */
#if NCE_VECTOR_BYTES == 64 || defined(__aarch64__)
enum { TALL = 4 };
#else
enum { TALL = 3 };
#endif
enum {
    WIDE = 4,
    REALS = NCE_VECTOR_BYTES / sizeof(real),
    DEPTH = 4096 / sizeof(real), /* of one sweep of `inner`: WIDE rows of it fit the first cache */
    PANEL = 16 * TALL,           /* rows of a in that sweep, which fit the second */
};

NCE_INLINE size_t least(size_t a, size_t b)
{
    return a < b ? a : b;
}

NCE_INLINE reals load_reals(const real *from)
{
    reals v;
    memcpy(&v, from, sizeof v);
    return v;
}

/* Hands a loop of `steps` steps its share of the lines to fetch, one a step. When none are left
 * it gets `cached`, so that the loop needs no branch. */
NCE_INLINE const char *take_lines(nce_prefetch *ahead, size_t steps, const void *cached,
                                  size_t *pace)
{
    if (!ahead || (size_t)(ahead->end - ahead->next) < steps * NCE_CACHE_LINE) {
        *pace = 0;
        return cached;
    }
    const char *first = ahead->next;
    ahead->next += steps * NCE_CACHE_LINE;
    *pace = NCE_CACHE_LINE;
    return first;
}

NCE_INLINE four_reals fold(reals v)
{
    four_reals parts[(REALS + 3) / 4] = {{0}};
    memcpy(parts, &v, sizeof v);
    for (int i = 1; i < REALS / 4; i++)
        parts[0] += parts[i];
    return parts[0];
}

/* The sum of each of four vectors. */
NCE_INLINE four_reals sum_each(const reals v[WIDE])
{
    four_reals a = fold(v[0]), b = fold(v[1]), c = fold(v[2]), d = fold(v[3]);
    four_reals ab =
        __builtin_shufflevector(a, b, 0, 4, 1, 5) + __builtin_shufflevector(a, b, 2, 6, 3, 7);
    four_reals cd =
        __builtin_shufflevector(c, d, 0, 4, 1, 5) + __builtin_shufflevector(c, d, 2, 6, 3, 7);
    return __builtin_shufflevector(ab, cd, 0, 1, 4, 5) +
           __builtin_shufflevector(ab, cd, 2, 3, 6, 7);
}

NCE_INLINE void put_four(double *c, four_reals values, size_t count, bool add)
{
    four_doubles wide = __builtin_convertvector(values, four_doubles);
    if (count < 4) {
        for (size_t i = 0; i < count; i++)
            c[i] = add ? c[i] + wide[i] : wide[i];
        return;
    }
    if (add) {
        four_doubles before;
        memcpy(&before, c, sizeof before);
        wide += before;
    }
    memcpy(c, &wide, sizeof wide);
}

NCE_INLINE void inner_tile(const nce_product *p, size_t row, size_t col, size_t from, int tall)
{
    const size_t depth = least(DEPTH, p->k - from), lda = p->lda;
    const real *a = (const real *)p->a + row * lda + from, *b[WIDE];
    for (size_t j = 0; j < WIDE; j++) /* past the edge, repeat the last row */
        b[j] = (const real *)p->b + least(col + j, p->n - 1) * p->ldb + from;
    size_t pace;
    const char *line = take_lines(p->ahead, depth / REALS, a, &pace);

    reals sums[TALL][WIDE];
    for (int i = 0; i < tall; i++)
        for (int j = 0; j < WIDE; j++)
            sums[i][j] = (reals){0};
    for (size_t k = 0; k < depth; k += REALS, line += pace) {
        __builtin_prefetch(line, 0, 2);
        for (int j = 0; j < WIDE; j++) {
            const reals right = load_reals(b[j] + k);
            for (int i = 0; i < tall; i++)
                sums[i][j] += load_reals(a + (size_t)i * lda + k) * right;
        }
    }
    for (int i = 0; i < tall; i++)
        put_four(p->c + (row + (size_t)i) * p->ldc + col, sum_each(sums[i]), p->n - col,
                 p->add || from > 0);
}

static void inner_panel(const nce_product *p, size_t first, size_t last, size_t from)
{
    for (size_t col = 0; col < p->n; col += WIDE) {
        size_t row = first;
        for (; row + TALL <= last; row += TALL)
            inner_tile(p, row, col, from, TALL);
        for (; row + 2 <= last; row += 2)
            inner_tile(p, row, col, from, 2);
        if (row < last)
            inner_tile(p, row, col, from, 1);
    }
}

static void inner(const nce_product *p)
{
    for (size_t from = 0; from < p->k; from += DEPTH)
        for (size_t row = 0; row < p->m; row += PANEL)
            inner_panel(p, row, least(row + PANEL, p->m), from);
}

NCE_INLINE void put_vector(double *c, reals values, size_t count, bool add)
{
    real lanes[REALS];
    memcpy(lanes, &values, sizeof lanes);
    if (count < REALS) {
        for (size_t i = 0; i < count; i++)
            c[i] = add ? c[i] + lanes[i] : lanes[i];
        return;
    }
    /* For AVX-512, GCC 12 compiles `add ? sum : wide` into an addition in the first lane only. */
    const uint64_t kept = -(uint64_t)add;
    for (size_t i = 0; i < REALS; i += DOUBLES) {
        doubles wide;
        for (size_t j = 0; j < DOUBLES; j++)
            wide[j] = lanes[i + j];
        store(c + i, (doubles)((bits)load(c + i) & kept) + wide);
    }
}

NCE_INLINE void combine_tile(const nce_product *p, size_t row, size_t col, int tall, int wide)
{
    const size_t depth = p->k, lda = p->lda, ldb = p->ldb, ldc = p->ldc;
    const real *a = (const real *)p->a + row * lda, *b = (const real *)p->b + col;
    size_t pace;
    const char *line = take_lines(p->ahead, depth, a, &pace);

    reals sums[TALL][WIDE];
    for (int i = 0; i < tall; i++)
        for (int j = 0; j < wide; j++)
            sums[i][j] = (reals){0};
    for (size_t k = 0; k < depth; k++, b += ldb, line += pace) {
        __builtin_prefetch(line, 0, 2);
        for (int j = 0; j < wide; j++) {
            const reals right = load_reals(b + (size_t)j * REALS);
            for (int i = 0; i < tall; i++)
                sums[i][j] += a[(size_t)i * lda + k] * right;
        }
    }
    double *c = p->c + row * ldc + col;
    const size_t count = wide == 1 ? p->n - col : REALS;
    const bool add = p->add;
    for (int i = 0; i < tall; i++)
        for (int j = 0; j < wide; j++)
            put_vector(c + (size_t)i * ldc + (size_t)j * REALS, sums[i][j], count, add);
}

NCE_INLINE void combine_strip(const nce_product *p, size_t col, int wide)
{
    size_t row = 0;
    for (; row + TALL <= p->m; row += TALL)
        combine_tile(p, row, col, TALL, wide);
    for (; row + 2 <= p->m; row += 2)
        combine_tile(p, row, col, 2, wide);
    if (row < p->m)
        combine_tile(p, row, col, 1, wide);
}

static void combine(const nce_product *p)
{
    const size_t strip = (size_t)WIDE * REALS;
    size_t col = 0;
    for (; col + strip <= p->n; col += strip)
        combine_strip(p, col, WIDE);
    for (; col < p->n; col += REALS)
        combine_strip(p, col, 1);
}

const nce_products NCE_IN_VARIANT(NCE_JOIN(NCE_JOIN(nce_, NCE_REAL), _products_)) = {inner,
                                                                                     combine};
