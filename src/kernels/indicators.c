/* The loops for rows of categories, whose products are sums of a table's rows. */
#if NCE_VECTOR_BYTES == 64 /* such a vector would be mostly padding */
#undef NCE_VECTOR_BYTES
#define NCE_VECTOR_BYTES 32
#endif
#include "kernels/vector.h"

#include <math.h>

enum { TILE = 8 }; /* columns whose rows of the table stay in the first cache */
enum { RUN = 3 };  /* vectors of a row that stay in registers */
static const float MOST_GAP = 60;

NCE_INLINE void sweep_tile(float *rows, nce_codes codes, float *table, size_t width, size_t first,
                           size_t count, bool gathering)
{
    const uint16_t *code = codes.values + first * codes.stride;
    for (size_t i = 0; i < codes.rows; i++, rows += width) {
        for (size_t from = 0; from < width; from += (size_t)RUN * FLOATS) {
            const size_t vectors =
                width - from < (size_t)RUN * FLOATS ? (width - from) / FLOATS : RUN;
            floats own[RUN] = {{0}};
            for (size_t v = 0; v < vectors; v++)
                own[v] = load_floats(rows + from + v * FLOATS);
            for (size_t b = 0; b < count; b++) {
                float *named = table + code[b * codes.stride + i] * width + from;
                for (size_t v = 0; v < vectors; v++, named += FLOATS)
                    if (gathering)
                        own[v] += load_floats(named);
                    else
                        store_floats(named, load_floats(named) + own[v]);
            }
            for (size_t v = 0; gathering && v < vectors; v++)
                store_floats(rows + from + v * FLOATS, own[v]);
        }
    }
}

NCE_INLINE void sweep_width(float *rows, nce_codes codes, float *table, size_t width,
                            bool gathering)
{
    size_t first = 0;
    for (; first + TILE <= codes.cols; first += TILE)
        sweep_tile(rows, codes, table, width, first, TILE, gathering);
    for (; first < codes.cols; first++)
        sweep_tile(rows, codes, table, width, first, 1, gathering);
}

/* The widths of DNA and of proteins are compiled as constants. */
NCE_INLINE void sweep(float *rows, nce_codes codes, float *table, size_t width, bool gathering)
{
    if (width == 8)
        sweep_width(rows, codes, table, 8, gathering);
    else if (width == 24)
        sweep_width(rows, codes, table, 24, gathering);
    else
        sweep_width(rows, codes, table, width, gathering);
}

static void gather(float *out, nce_codes codes, const float *table, size_t width)
{
    sweep(out, codes, (float *)table, width, true);
}

static void scatter(float *table, nce_codes codes, const float *in, size_t width)
{
    sweep((float *)in, codes, table, width, false);
}

/* Each logit is taken from the label's, so a row's total is at least 1. */
static double cross_entropy(float *logits, const uint16_t *labels, size_t first,
                            const float *weights, size_t rows, size_t width)
{
    double loss = 0;
    for (size_t strip = 0; strip < rows; strip += FLOATS) {
        const size_t count = rows - strip < FLOATS ? rows - strip : FLOATS;
        floats totals = (floats){0} + 1.0F;
        float *row = logits + strip * width;
        for (size_t i = 0; i < count; i++, row += width) {
            const float own = row[labels[strip + i] - first];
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
            row[labels[strip + i] - first] -= weight;
            loss += (double)weight * logs[i];
        }
    }
    return loss;
}

const nce_indicator_loops NCE_IN_VARIANT(nce_indicator_loops_) = {
    gather, scatter, cross_entropy, NCE_IN_VARIANT(nce_count_alike_),
    NCE_IN_VARIANT(nce_weigh_differences_)};
