/* The loops for rows of categories, whose products are sums of a table's rows. */
#if NCE_VECTOR_BYTES == 64 /* such a vector would be mostly padding */
#undef NCE_VECTOR_BYTES
#define NCE_VECTOR_BYTES 32
#endif
#include "kernels/vector.h"

#include <math.h>

enum { RUN = 3 }; /* vectors of a row that stay in registers */
static const float MOST_GAP = 60;

NCE_INLINE void add_rows(float *row, const uint16_t *list, size_t count, const float *table,
                         size_t vectors)
{
    floats own[RUN] = {{0}};
    const float *columns[RUN];
    for (size_t v = 0; v < vectors; v++) {
        own[v] = load_floats(row + v * FLOATS);
        columns[v] = table + v * FLOATS;
        __asm__("" : "+r"(columns[v])); /* or GCC adds up each address beforehand */
    }
    for (size_t b = 0; b < count; b++)
        for (size_t v = 0; v < vectors; v++)
            own[v] += load_floats(columns[v] + 2 * (size_t)list[b]);
    for (size_t v = 0; v < vectors; v++)
        store_floats(row + v * FLOATS, own[v]);
}

NCE_INLINE void sweep_width(float *out, nce_codes codes, size_t count, const float *table,
                            size_t width, bool is_named)
{
    const size_t run = (size_t)RUN * FLOATS, step = is_named ? NCE_SHORT_LIST + 1 : NCE_LONG_LIST,
                 pace = codes.ahead && !is_named ? codes.ahead / codes.lists + 1 : 0;
    const uint16_t *list = codes.values;
    for (size_t i = 0; i < codes.lists; i++, list += step) {
        float *row = out + (is_named ? list[NCE_SHORT_LIST] : i) * width;
        for (size_t at = 0; at < pace; at += NCE_LANES)
            __builtin_prefetch(table + codes.ahead + i * pace + at, 0, 2);
        size_t from = 0;
        for (; from + run <= width; from += run)
            add_rows(row + from, list, count, table + from, RUN);
        for (; from < width; from += FLOATS)
            add_rows(row + from, list, count, table + from, 1);
    }
}

/* The widths of DNA and of proteins are compiled as constants. */
NCE_INLINE void sweep(float *out, nce_codes codes, size_t count, const float *table, size_t width,
                      bool is_named)
{
    if (width == 8)
        sweep_width(out, codes, count, table, 8, is_named);
    else if (width == 24)
        sweep_width(out, codes, count, table, 24, is_named);
    else
        sweep_width(out, codes, count, table, width, is_named);
}

static void gather(float *out, nce_codes codes, size_t count, const float *table, size_t width)
{
    if (count == NCE_LONG_LIST)
        sweep(out, codes, NCE_LONG_LIST, table, width, false);
    else
        sweep(out, codes, count, table, width, false);
}

static void gather_into(float *out, nce_codes codes, const float *table, size_t width)
{
    sweep(out, codes, NCE_SHORT_LIST, table, width, true);
}

/* Each logit is taken from the label's, so a row's total is at least 1. */
static double cross_entropy(float *logits, const uint16_t *labels, const float *weights,
                            size_t rows, size_t width)
{
    double loss = 0;
    for (size_t strip = 0; strip < rows; strip += FLOATS) {
        const size_t count = rows - strip < FLOATS ? rows - strip : FLOATS;
        floats totals = (floats){0} + 1.0F;
        float *row = logits + strip * width;
        for (size_t i = 0; i < count; i++, row += width) {
            const float own = row[labels[strip + i]];
            floats total = {0};
            for (size_t t = 0; t < width; t += FLOATS) {
                const floats gap = load_floats(row + t) - own;
                const floats share =
                    float_exponential(choose_floats(gap < MOST_GAP, gap, (floats){0} + MOST_GAP));
                store_floats(row + t, share);
                total += share;
            }
            totals[i] = (float)sum_float_lanes(total);
        }
        const floats logs = float_logarithm(totals), inverses = 1.0F / totals;
        row = logits + strip * width;
        for (size_t i = 0; i < count; i++, row += width) {
            const float weight = weights[strip + i];
            for (size_t t = 0; t < width; t += FLOATS)
                store_floats(row + t, load_floats(row + t) * (weight * inverses[i]));
            row[labels[strip + i]] -= weight;
            loss += (double)weight * logs[i];
        }
    }
    return loss;
}

const nce_indicator_loops NCE_IN_VARIANT(nce_indicator_loops_) = {
    gather, gather_into, cross_entropy, NCE_IN_VARIANT(nce_count_alike_),
    NCE_IN_VARIANT(nce_weigh_differences_)};
