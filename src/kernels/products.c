/* Matrix products that are skinny or small, where BLAS spends its time packing. The build compiles
 * this file with NCE_REAL as float and as double. */
#include "kernels/vector.h"

#if NCE_VECTOR_BYTES == 64
#include <immintrin.h>
#endif

typedef NCE_REAL real;
typedef real reals __attribute__((vector_size(NCE_VECTOR_BYTES)));
typedef real four_reals __attribute__((vector_size(4 * sizeof(real))));
typedef real part_reals __attribute__((vector_size(DOUBLES * sizeof(real))));
typedef double four_doubles __attribute__((vector_size(4 * sizeof(double))));

/* A tile of TALL × WIDE or TALLER × 3 vectors stays in registers, of which x86 has 16 before
 * AVX-512. */
#if NCE_VECTOR_BYTES == 64 || defined(__aarch64__)
enum { TALL = 5, TALLER = 8 };
#else
enum { TALL = 3, TALLER = 4 };
#endif
enum {
    WIDE = 4,
    REALS = NCE_VECTOR_BYTES / sizeof(real),
    DEPTH = 4096 / sizeof(real), /* of one sweep of `inner`: WIDE rows of it fit the first cache */
    PANEL = 6 * TALL,            /* rows of a in that sweep, which fit the second */
};

/* The constants for which a tile is compiled. */
typedef struct shape {
    int tall, wide;
    bool centred;
} shape;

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

/* Fetches the next block's lines, a few at each step of a loop. A short tile has little arithmetic
 * to hide them behind, and a product of such tiles has few steps, so it takes more at a time. */
typedef struct fetcher {
    const char *line;
    size_t pace;
} fetcher;

NCE_INLINE size_t lines_a_step(shape tile)
{
    return tile.tall <= 2 ? 2 : 1;
}

/* Spreads the block over two such products, since most jobs project and then accumulate. */
NCE_INLINE void set_pace(const nce_product *p)
{
    if (p->ahead && p->m)
        p->ahead->pace = sizeof(real) * WIDE * REALS / (2 * ((p->m + TALL - 1) / TALL));
}

/* When no lines are left it stays on `cached`, so that the loop needs no branch. */
NCE_INLINE fetcher begin_fetching(nce_prefetch *ahead, size_t steps, shape tile, const void *cached)
{
    if (!ahead || ahead->next >= ahead->end)
        return (fetcher){cached, 0};
    const fetcher self = {ahead->next, least(ahead->pace, lines_a_step(tile) * NCE_CACHE_LINE)};
    ahead->next += steps * self.pace;
    return self;
}

NCE_INLINE void fetch(fetcher *self, shape tile)
{
    for (size_t i = 0; i < lines_a_step(tile); i++)
        __builtin_prefetch(self->line + i * NCE_CACHE_LINE, 0, 2);
    self->line += self->pace;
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

NCE_INLINE void inner_tile(const nce_product *p, size_t row, size_t col, size_t from, shape tile)
{
    const size_t depth = least(DEPTH, p->k - from), lda = p->lda;
    const real *a = (const real *)p->a + row * lda + from, *b[WIDE];
    const real *centre = tile.centred ? (const real *)p->centre + from : NULL;
    for (size_t j = 0; j < WIDE; j++) /* past the edge, repeat the last row */
        b[j] = (const real *)p->b + least(col + j, p->n - 1) * p->ldb + from;
    fetcher ahead = begin_fetching(p->ahead, depth / REALS, tile, a);

    reals sums[TALL][WIDE];
    for (int i = 0; i < tile.tall; i++)
        for (int j = 0; j < WIDE; j++)
            sums[i][j] = (reals){0};
    size_t k = 0;
    do {
        fetch(&ahead, tile);
        reals right[WIDE];
        for (int j = 0; j < WIDE; j++)
            right[j] = load_reals(b[j] + k) - (tile.centred ? load_reals(centre + k) : (reals){0});
        for (int i = 0; i < tile.tall; i++)
            for (int j = 0; j < WIDE; j++)
                sums[i][j] += load_reals(a + (size_t)i * lda + k) * right[j];
    } while ((k += REALS) < depth);
    for (int i = 0; i < tile.tall; i++)
        put_four(p->c + (row + (size_t)i) * p->ldc + col, sum_each(sums[i]), p->n - col,
                 p->add || from > 0);
}

NCE_INLINE void inner_strip(const nce_product *p, size_t first, size_t col, bool centred)
{
    const size_t last = least(first + PANEL, p->m);
    for (size_t from = 0; from < p->k; from += DEPTH) {
        size_t row = first;
        for (; row + TALL <= last; row += TALL)
            inner_tile(p, row, col, from, (shape){TALL, WIDE, centred});
        for (; TALL > 4 && row + 4 <= last; row += 4)
            inner_tile(p, row, col, from, (shape){(int)least(4, TALL), WIDE, centred});
        for (; row + 2 <= last; row += 2)
            inner_tile(p, row, col, from, (shape){2, WIDE, centred});
        if (row < last)
            inner_tile(p, row, col, from, (shape){1, WIDE, centred});
    }
}

static void inner(const nce_product *p)
{
    set_pace(p);
    for (size_t row = 0; row < p->m; row += PANEL)
        for (size_t col = 0; col < p->n; col += WIDE)
            p->centre ? inner_strip(p, row, col, true) : inner_strip(p, row, col, false);
}

NCE_INLINE doubles widen(part_reals part)
{
#if NCE_VECTOR_BYTES == 64 /* GCC 12 would convert by halves, through memory */
    if (sizeof part == sizeof(__m256)) {
        __m256 narrow;
        memcpy(&narrow, &part, sizeof narrow);
        return _mm512_cvtps_pd(narrow);
    }
#endif
    return __builtin_convertvector(part, doubles);
}

NCE_INLINE void put_vector(double *c, reals values, size_t count, bool add)
{
    if (count < REALS) {
        real lanes[REALS];
        memcpy(lanes, &values, sizeof lanes);
        for (size_t i = 0; i < count; i++)
            c[i] = add ? c[i] + lanes[i] : lanes[i];
        return;
    }
    /* For AVX-512, GCC 12 compiles `add ? sum : wide` into an addition in the first lane only. */
    const uint64_t kept = -(uint64_t)add;
    part_reals parts[REALS / DOUBLES];
    memcpy(parts, &values, sizeof parts);
    for (size_t i = 0; i < REALS / DOUBLES; i++, c += DOUBLES)
        store(c, (doubles)((bits)load(c) & kept) + widen(parts[i]));
}

NCE_INLINE void combine_tile(const nce_product *p, size_t row, size_t col, shape tile)
{
    const size_t depth = p->k, ldb = p->ldb, ldc = p->ldc;
    const size_t lda = p->transposed ? 1 : p->lda, step = p->transposed ? p->lda : 1;
    const real *a = (const real *)p->a + row * lda, *b = (const real *)p->b + col;
    fetcher ahead = begin_fetching(tile.wide == 3 ? NULL : p->ahead, depth, tile, a);

    reals sums[TALLER][WIDE], centre[WIDE];
    for (int j = 0; j < tile.wide; j++) {
        centre[j] = tile.centred ? load_reals((const real *)p->centre + col + (size_t)j * REALS)
                                 : (reals){0};
        for (int i = 0; i < tile.tall; i++)
            sums[i][j] = (reals){0};
    }
    for (size_t k = 0; k < depth; k++, a += step, b += ldb) {
        if (tile.wide != 3)
            fetch(&ahead, tile);
        reals right[WIDE];
        for (int j = 0; j < tile.wide; j++)
            right[j] = load_reals(b + (size_t)j * REALS) - centre[j];
        for (int i = 0; i < tile.tall; i++)
            for (int j = 0; j < tile.wide; j++)
                sums[i][j] += a[(size_t)i * lda] * right[j];
    }
    if (p->out) {
        real *out = (real *)p->out + row * ldc + col;
#pragma GCC unroll 8
        for (int i = 0; i < tile.tall; i++)
#pragma GCC unroll 8
            for (int j = 0; j < tile.wide; j++) {
                const reals values = sums[i][j];
                memcpy(out + (size_t)i * ldc + (size_t)j * REALS, &values, sizeof values);
            }
        return;
    }
    double *c = p->c + row * ldc + col;
    const size_t last = tile.wide < WIDE ? p->n - col - (size_t)(tile.wide - 1) * REALS : REALS;
    const bool add = p->add;
#pragma GCC unroll 8
    for (int i = 0; i < tile.tall; i++)
#pragma GCC unroll 8
        for (int j = 0; j < tile.wide; j++)
            put_vector(c + (size_t)i * ldc + (size_t)j * REALS, sums[i][j],
                       j + 1 < tile.wide ? REALS : last, add);
}

NCE_INLINE void combine_strip(const nce_product *p, size_t col, int wide, bool centred)
{
    size_t row = 0;
    for (; wide == 3 && row + TALLER <= p->m; row += TALLER)
        combine_tile(p, row, col, (shape){TALLER, 3, centred});
    for (; row + TALL <= p->m; row += TALL)
        combine_tile(p, row, col, (shape){TALL, wide, centred});
    for (; TALL > 4 && row + 4 <= p->m; row += 4)
        combine_tile(p, row, col, (shape){(int)least(4, TALL), wide, centred});
    for (; row + 2 <= p->m; row += 2)
        combine_tile(p, row, col, (shape){2, wide, centred});
    if (row < p->m)
        combine_tile(p, row, col, (shape){1, wide, centred});
}

NCE_INLINE void combine_strips(const nce_product *p, bool centred)
{
    const size_t strip = (size_t)WIDE * REALS;
    size_t col = 0;
    /* A deep b outgrows the first cache, and a taller tile reads it less often. */
    const bool deep = !centred && p->m >= 64 && p->k >= 64;
    for (; !deep && col + strip <= p->n; col += strip)
        combine_strip(p, col, WIDE, centred);
    for (; !centred && col + (size_t)2 * REALS < p->n; col += (size_t)3 * REALS)
        combine_strip(p, col, 3, false);
    for (; col < p->n; col += REALS)
        combine_strip(p, col, 1, centred);
}

static void combine(const nce_product *p)
{
    set_pace(p);
    p->centre ? combine_strips(p, true) : combine_strips(p, false);
}

const nce_products NCE_IN_VARIANT(NCE_JOIN(NCE_JOIN(nce_, NCE_REAL), _products_)) = {inner,
                                                                                     combine};
