/* Matrix products that are skinny or small, where BLAS spends its time packing. The build compiles
 * this file with NCE_REAL as float and as double. */
#include "kernels/vector.h"

typedef NCE_REAL real;
typedef real reals __attribute__((vector_size(NCE_VECTOR_BYTES)));
typedef real four_reals __attribute__((vector_size(4 * sizeof(real))));
typedef real part_reals __attribute__((vector_size(DOUBLES * sizeof(real))));
typedef double four_doubles __attribute__((vector_size(4 * sizeof(double))));

/* A tile of TALL × WIDE or TALLER × NARROW vectors stays in registers, of which x86 has 16 before
 * AVX-512. */
#if NCE_VECTOR_BYTES == 64 || defined(__aarch64__)
enum { TALL = 5, TALLER = 8, NARROW = 3 };
#else
enum { TALL = 3, TALLER = 6, NARROW = 2 };
#endif
enum {
    WIDE = 4,
    REALS = NCE_VECTOR_BYTES / sizeof(real),
    DEPTH = 4096 / sizeof(real), /* of one sweep of `inner`: WIDE rows of it fit the first cache */
    FEW = NARROW == 2 ? 4 : 30,  /* rows of a, beyond which b is centred once, into a copy */
    FEWEST = 4,
    SHALLOW = 128, /* the most rows of b in such a copy for `combine` */
    PANEL = 30,    /* rows of a in that sweep, which fit the second */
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

/* With 16 registers, GCC would rather load a value again for each use. */
NCE_INLINE reals in_register(reals v)
{
#if NCE_VECTOR_BYTES == 32
    __asm__("" : "+x"(v));
#endif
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

/* A tall tile of short vectors needs few lines, and has no instructions to spare. */
NCE_INLINE bool fetches_at_once(shape tile)
{
    return NARROW == 2 && tile.tall > 2;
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
    for (size_t at = 0; fetches_at_once(tile) && at < steps * self.pace; at += NCE_CACHE_LINE)
        __builtin_prefetch(self.line + at, 0, 2);
    return self;
}

NCE_INLINE void fetch(fetcher *self, shape tile)
{
    for (size_t i = 0; !fetches_at_once(tile) && i < lines_a_step(tile); i++)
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

/* Some values of WIDE rows of b, from the place `from` on. */
typedef struct sweep {
    const real *rows[WIDE];
    size_t from, depth;
} sweep;

NCE_INLINE void inner_tile(const nce_product *p, size_t row, size_t col, const sweep *part,
                           shape tile)
{
    const size_t from = part->from, depth = part->depth, lda = p->lda;
    const real *a = (const real *)p->a + row * lda + from, *const *b = part->rows;
    const real *centre = tile.centred ? (const real *)p->centre + from : NULL;
    fetcher ahead = begin_fetching(p->ahead, depth / REALS, tile, a);

    reals sums[TALL][WIDE];
    for (int i = 0; i < tile.tall; i++)
        for (int j = 0; j < WIDE; j++)
            sums[i][j] = (reals){0};
    size_t k = 0;
    do {
        fetch(&ahead, tile);
        reals left[TALL];
        for (int i = 0; i < tile.tall; i++)
            left[i] = in_register(load_reals(a + (size_t)i * lda + k));
#pragma GCC unroll 4
        for (int j = 0; j < WIDE; j++) {
            const reals right = in_register(load_reals(b[j] + k) -
                                            (tile.centred ? load_reals(centre + k) : (reals){0}));
            for (int i = 0; i < tile.tall; i++)
                sums[i][j] += left[i] * right;
        }
    } while ((k += REALS) < depth);
    four_reals totals[TALL];
#pragma GCC unroll 8
    for (int i = 0; i < tile.tall; i++)
        totals[i] = sum_each(sums[i]);
    double *c = p->c + row * p->ldc + col;
    const size_t ldc = p->ldc, count = p->n - col;
    const bool add = p->add || from > 0;
#pragma GCC unroll 8
    for (int i = 0; i < tile.tall; i++)
        put_four(c + (size_t)i * ldc, totals[i], count, add);
}

NCE_INLINE void inner_strip(const nce_product *p, size_t row, size_t col, const sweep *part,
                            bool centred)
{
    const size_t last = least(row + PANEL, p->m);
    for (; row + TALL <= last; row += TALL)
        inner_tile(p, row, col, part, (shape){TALL, WIDE, centred});
    for (; TALL > 4 && row + 4 <= last; row += 4)
        inner_tile(p, row, col, part, (shape){(int)least(4, TALL), WIDE, centred});
    for (; row + 2 <= last; row += 2)
        inner_tile(p, row, col, part, (shape){2, WIDE, centred});
    if (row < last)
        inner_tile(p, row, col, part, (shape){1, WIDE, centred});
}

NCE_INLINE const real *subtract(reals *out, const real *row, const real *centre, size_t count)
{
#pragma GCC unroll 4
    for (size_t i = 0; i * REALS < count; i++)
        out[i] = load_reals(row + i * REALS) - load_reals(centre + i * REALS);
    return (const real *)out;
}

static void inner(const nce_product *p)
{
    reals copy[WIDE][DEPTH / REALS + 2];
    const bool copied = p->centre && p->m > FEW;
    set_pace(p);
    for (size_t row = 0; row < p->m; row += PANEL)
        for (size_t col = 0; col < p->n; col += WIDE)
            for (size_t from = 0; from < p->k; from += DEPTH) {
                sweep part = {.from = from, least(DEPTH, p->k - from)};
                for (size_t j = 0; j < WIDE; j++) { /* past the edge, repeat the last row */
                    const real *own = (const real *)p->b + least(col + j, p->n - 1) * p->ldb + from;
                    part.rows[j] =
                        copied ? subtract(copy[j], own, (const real *)p->centre + from, part.depth)
                               : own;
                }
                p->centre && !copied ? inner_strip(p, row, col, &part, true)
                                     : inner_strip(p, row, col, &part, false);
            }
}

/* GCC 12 would convert floats by halves, through memory. */
NCE_INLINE doubles widen(reals values, size_t half)
{
#if NCE_VECTOR_BYTES == 64
    if (sizeof(real) == sizeof(float))
        return _mm512_cvtps_pd(half ? _mm512_extractf32x8_ps((__m512)values, 1)
                                    : _mm512_castps512_ps256((__m512)values));
#elif NCE_VECTOR_BYTES == 32
    if (sizeof(real) == sizeof(float))
        return _mm256_cvtps_pd(half ? _mm256_extractf128_ps((__m256)values, 1)
                                    : _mm256_castps256_ps128((__m256)values));
#endif
    part_reals parts[REALS / DOUBLES];
    memcpy(parts, &values, sizeof parts);
    return __builtin_convertvector(parts[half], doubles);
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
    for (size_t i = 0; i < REALS / DOUBLES; i++, c += DOUBLES)
        store(c, (doubles)((bits)load(c) & kept) + widen(values, i));
}

/* `b` begins at that column, and has rows `ldb` apart. */
NCE_INLINE void combine_tile(const nce_product *p, size_t row, size_t col, const real *b,
                             size_t ldb, shape tile)
{
    const size_t depth = p->k, ldc = p->ldc;
    const size_t lda = p->transposed ? 1 : p->lda, step = p->transposed ? p->lda : 1;
    const real *a = (const real *)p->a + row * lda;
    fetcher ahead = begin_fetching(tile.wide == 3 ? NULL : p->ahead, depth, tile, a);

    const real *centre = tile.centred ? (const real *)p->centre + col : NULL;
    reals sums[TALLER][WIDE];
    for (int j = 0; j < tile.wide; j++)
        for (int i = 0; i < tile.tall; i++)
            sums[i][j] = (reals){0};
#pragma GCC unroll 2
    for (size_t k = 0; k < depth; k++, a += step, b += ldb) {
        if (tile.wide != 3)
            fetch(&ahead, tile);
        reals right[WIDE];
        for (int j = 0; j < tile.wide; j++)
            right[j] =
                in_register(load_reals(b + (size_t)j * REALS) -
                            (tile.centred ? load_reals(centre + (size_t)j * REALS) : (reals){0}));
        for (int i = 0; i < tile.tall; i++)
            for (int j = 0; j < tile.wide; j++)
                sums[i][j] += a[(size_t)i * lda] * right[j];
    }
    /* Or else the partial stores below keep the sums in memory throughout. */
#pragma GCC unroll 8
    for (int i = 0; i < tile.tall; i++)
#pragma GCC unroll 8
        for (int j = 0; j < tile.wide; j++)
            sums[i][j] = in_register(sums[i][j]);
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

NCE_INLINE void combine_tiles(const nce_product *p, size_t col, const real *b, size_t ldb, int wide,
                              bool centred)
{
    const int tall = wide <= NARROW ? TALLER : NARROW == 3 ? TALL : 2;
    size_t row = 0;
    /* Two tiles of four are quicker than one of six and one of two, which waits for its sums. */
    for (; row + (size_t)tall <= p->m && !(tall == 6 && p->m - row == 8); row += (size_t)tall)
        combine_tile(p, row, col, b, ldb, (shape){tall, wide, centred});
    for (; tall > 4 && row + 4 <= p->m; row += 4)
        combine_tile(p, row, col, b, ldb, (shape){4, wide, centred});
    for (; tall > 2 && row + 2 <= p->m; row += 2)
        combine_tile(p, row, col, b, ldb, (shape){2, wide, centred});
    if (row < p->m)
        combine_tile(p, row, col, b, ldb, (shape){1, wide, centred});
}

NCE_INLINE void combine_strip(const nce_product *p, size_t col, int wide)
{
    reals copy[SHALLOW * WIDE];
    const real *b = (const real *)p->b + col;
    const size_t width = (size_t)wide * REALS;
    const bool copied = p->centre && p->m > FEW && p->k <= SHALLOW;
    reals centre[WIDE];
    const size_t depth = p->k, ldb = p->ldb;
    for (int j = 0; copied && j < wide; j++)
        centre[j] = load_reals((const real *)p->centre + col + (size_t)j * REALS);
    for (size_t k = 0; copied && k < depth; k++) {
        for (int j = 0; j < wide; j++)
            copy[k * (size_t)wide + (size_t)j] =
                load_reals(b + k * ldb + (size_t)j * REALS) - centre[j];
    }
    if (p->centre && !copied)
        combine_tiles(p, col, b, p->ldb, wide, true);
    else
        combine_tiles(p, col, copied ? (const real *)copy : b, copied ? width : p->ldb, wide,
                      false);
}

/* Each is a function of its own, or else GCC keeps the sums of some in memory. */
#define DEFINE_STRIP(name, wide)                                                                   \
    static __attribute__((noinline)) void name(const nce_product *p, size_t col)                   \
    {                                                                                              \
        combine_strip(p, col, wide);                                                               \
    }
DEFINE_STRIP(strip_of_one, 1)
DEFINE_STRIP(strip_of_two, 2)
DEFINE_STRIP(narrow_strip, NARROW)
DEFINE_STRIP(wide_strip, WIDE)

/* With so few rows of b, a tile would take longer to begin and end than to work. */
NCE_INLINE void combine_few(const nce_product *p, size_t depth)
{
    const size_t n = p->n, ldb = p->ldb;
    const real *b = p->b;
    for (size_t row = 0; row < p->m; row++) {
        real a[FEWEST];
        memcpy(a, (const real *)p->a + row * p->lda, depth * sizeof *a);
        double *c = p->c + row * p->ldc;
        for (size_t col = 0; col < n; col += REALS) {
            reals sum = a[0] * load_reals(b + col);
            for (size_t k = 1; k < depth; k++)
                sum += a[k] * load_reals(b + k * ldb + col);
            put_vector(c + col, sum, REALS, false);
        }
    }
}

static void combine(const nce_product *p)
{
    if (p->k && p->k <= FEWEST && p->n % REALS == 0 &&
        !(p->add || p->out || p->transposed || p->centre)) {
        p->k == 1   ? combine_few(p, 1)
        : p->k == 2 ? combine_few(p, 2)
        : p->k == 3 ? combine_few(p, 3)
                    : combine_few(p, FEWEST);
        return;
    }
    set_pace(p);
    size_t col = 0;
    /* A deep b outgrows the first cache, and a taller tile reads it less often. */
    const bool narrow = NARROW == 3 ? !p->centre && p->m >= 64 && p->k >= 64 : p->m > 3;
    for (; !narrow && col + (size_t)WIDE * REALS <= p->n; col += (size_t)WIDE * REALS)
        wide_strip(p, col);
    for (; NARROW == 3 && col + (size_t)2 * REALS < p->n; col += (size_t)3 * REALS)
        narrow_strip(p, col);
    for (; col + REALS < p->n; col += (size_t)2 * REALS)
        strip_of_two(p, col);
    if (col < p->n)
        strip_of_one(p, col);
}

const nce_products NCE_IN_VARIANT(NCE_JOIN(NCE_JOIN(nce_, NCE_REAL), _products_)) = {inner,
                                                                                     combine};
