/* The float loops of the networks. */
#include "kernels/vector.h"

#include <math.h>

static double pool(float *z, const float *gains, float *h, float *share, size_t n)
{
    floats total = {0};
    for (size_t i = 0; i < n; i += FLOATS) {
        const floats base = load_floats(z + i) + 1.0F, square = base * base;
        const floats q = load_floats(gains + i) * square * square;
        const floats value = 0.25F * float_logarithm(q + 1.0F), slope = q / ((q + 1.0F) * base);
        store_floats(h + i, value);
        store_floats(z + i, slope);
        store_floats(share + i, slope * base);
        total += value;
    }
    return sum_float_lanes(total);
}

/* As in the logistic loss, many factors 1 + e^−|t| share one logarithm. */
static double threshold(float *u, size_t n)
{
    enum { RUN = 64 * FLOATS };
    double total = 0;
    for (size_t first = 0; first < n; first += RUN) {
        floats excess = {0}, product = excess + 1.0F;
        for (size_t i = first; i < n && i < first + RUN; i += FLOATS) {
            const floats t = load_floats(u + i);
            const words positive = t > 0.0F;
            const floats tail = float_exponential(4.0F * (floats)((words)t | INT32_MIN)),
                         factor = tail + 1.0F;
            excess += (floats)(positive & (words)t);
            product *= factor;
            store_floats(u + i, choose_floats(positive, (floats){0} + 1.0F, tail) / factor);
        }
        total += sum_float_lanes(excess + 0.25F * float_logarithm(product));
    }
    return total;
}

static void multiply(float *out, const float *a, const float *b, float scale, size_t n)
{
    for (size_t i = 0; i < n; i += FLOATS)
        store_floats(out + i, load_floats(a + i) * load_floats(b + i) * scale);
}

static double standardize(float *x, size_t count)
{
    const size_t n = nce_padded(count);
    floats sum = {0}, squares = {0};
    for (size_t i = count; i < n; i++)
        x[i] = 0;
    for (size_t i = 0; i < n; i += FLOATS)
        sum += load_floats(x + i);
    const float mean = (float)(sum_float_lanes(sum) / (double)count);
    for (size_t i = count; i < n; i++)
        x[i] = mean;
    for (size_t i = 0; i < n; i += FLOATS)
        squares += (load_floats(x + i) - mean) * (load_floats(x + i) - mean);
    const double variance = sum_float_lanes(squares) / (double)count;
    const float scale = variance > 1e-30 ? (float)(1 / sqrt(variance)) : 0;
    for (size_t i = 0; i < n; i += FLOATS)
        store_floats(x + i, (load_floats(x + i) - mean) * scale);
    return scale > 0 ? variance : 0;
}

static void unfold(float *out, size_t stride, const float *picture, size_t side, size_t filter_side)
{
    const size_t valid = side - filter_side + 1, pitch = nce_padded(valid);
    words lanes;
    for (int i = 0; i < FLOATS; i++)
        lanes[i] = i;
    for (size_t y = 0; y < filter_side; y++)
        for (size_t x = 0; x < filter_side; x++, out += stride)
            for (size_t at = 0; at < pitch; at += FLOATS) {
                const words kept = lanes + (int)at < (int)valid;
                for (size_t line = 0; line < valid; line++)
                    store_floats(
                        out + line * pitch + at,
                        (floats)(kept & (words)load_floats(picture + (y + line) * side + x + at)));
            }
}

static void correlate(float *out, const float *picture, size_t side, const float *filter,
                      size_t filter_side, size_t n)
{
    for (size_t i = 0; i < n; i += FLOATS) {
        floats total = {0};
        for (size_t y = 0; y < filter_side; y++) {
            floats line = {0};
            for (size_t x = 0; x < filter_side; x++)
                line += load_floats(picture + i + y * side + x) * filter[y * filter_side + x];
            total += line;
        }
        store_floats(out + i, total);
    }
}

static void maxout(float *z, const float *bias, float *h, size_t rows, size_t pieces, size_t n)
{
    const floats one = (floats){0} + 1.0F, otherwise = (floats){0} - (pieces == 1 ? 1.0F : 0.0F);
    for (size_t row = 0; row < rows; row++, z += pieces * n, h += n)
        for (size_t i = 0; i < n; i += FLOATS) {
            const floats first = load_floats(z + i) + load_floats(bias + i);
            const floats second =
                pieces == 1 ? -first : load_floats(z + n + i) + load_floats(bias + n + i);
            store_floats(h + i, choose_floats(first < second, second, first));
            store_floats(z + i, choose_floats(first < second, otherwise, one));
        }
}

static void route(float *z, const float *h, size_t rows, size_t pieces, size_t n)
{
    for (size_t row = 0; row < rows; row++, z += pieces * n, h += n)
        for (size_t i = 0; i < n; i += FLOATS) {
            const floats pull = load_floats(h + i), first = load_floats(z + i) * pull;
            store_floats(z + i, first);
            if (pieces == 2)
                store_floats(z + n + i, pull - first);
        }
}

static size_t first_above(const float *x, float shift, const float *limits, size_t from, size_t n)
{
    for (size_t i = from / FLOATS * FLOATS; i < n; i += FLOATS) {
        if (!is_any(load_floats(x + i) + shift > load_floats(limits + i)))
            continue;
        for (size_t j = i < from ? from : i; j < i + FLOATS; j++)
            if (x[j] + shift > limits[j])
                return j;
    }
    return n;
}

const nce_float_loops NCE_IN_VARIANT(nce_float_loops_) = {
    pool,   threshold, multiply,   NCE_IN_VARIANT(nce_normals_), standardize, unfold, correlate,
    maxout, route,     first_above};
