/* Elementwise loops and reductions, and the table of one variant. */
#include "kernels/functions.h"

static void exponentiate(double *values, size_t n)
{
    for (size_t i = 0; i < n; i += DOUBLES)
        store(values + i, flushed_exponential(load(values + i)));
}

static double greatest(const double *in, size_t n)
{
    doubles top = splat(-INFINITY);
    for (size_t i = 0; i < n; i += DOUBLES)
        top = choose((bits)(load(in + i) > top), load(in + i), top);
    for (int i = 1; i < DOUBLES; i++)
        top[0] = top[i] > top[0] ? top[i] : top[0];
    return top[0];
}

static void centre_floats(float *restrict out, const float *in, const float *centre, float scale,
                          size_t n)
{
    for (size_t i = 0; i < n; i++)
        out[i] = (in[i] - centre[i]) * scale;
}

static void centre_halves(float *restrict out, const uint16_t *in, const float *centre, float scale,
                          size_t n)
{
    for (size_t i = 0; i < n; i++)
        out[i] = (nce_widen_half(in[i]) - centre[i]) * scale;
}

static void narrow(float *restrict out, const double *in, double scale, size_t n)
{
    for (size_t i = 0; i < n; i += DOUBLES) {
        doubles v = load(in + i) * scale;
        v = (doubles)((bits)v & ~(bits)(magnitude(v) < 1e-25));
        for (size_t j = 0; j < DOUBLES; j++)
            out[i + j] = (float)v[j];
    }
}

static double squared_norm(const float *in, const float *centre, float scale, size_t n)
{
    floats squares = {0};
    for (size_t i = 0; i < n; i += FLOATS) {
        const floats middle = centre ? load_floats(centre + i) : (floats){0};
        const floats v = (load_floats(in + i) - middle) * scale;
        squares += v * v;
    }
    return sum_float_lanes(squares);
}

static inline __attribute__((always_inline)) void mix_vectors(float *out, const float *rows,
                                                              size_t stride, const nce_link *edges,
                                                              size_t count, size_t vectors)
{
    floats sums[4] = {0};
    for (const nce_link *edge = edges; edge < edges + count; edge++)
        for (size_t v = 0; v < vectors; v++)
            sums[v] += edge->share * load_floats(rows + edge->row * stride + v * FLOATS);
    memcpy(out, sums, vectors * sizeof *sums);
}

static void mix_rows(float *out, const float *rows, size_t stride, const nce_link *edges,
                     size_t count, size_t n)
{
    size_t i = 0;
    for (; i + (size_t)4 * FLOATS <= n; i += (size_t)4 * FLOATS)
        mix_vectors(out + i, rows + i, stride, edges, count, 4);
    for (; i < n; i += FLOATS)
        mix_vectors(out + i, rows + i, stride, edges, count, 1);
}

static double sum(const double *in, size_t n)
{
    doubles first = {0}, second = {0};
    for (size_t i = 0; i < n; i += (size_t)2 * DOUBLES) {
        first += load(in + i);
        second += load(in + i + DOUBLES);
    }
    return sum_lanes(first + second);
}

static double dot(const double *a, const double *b, size_t n)
{
    doubles first = {0}, second = {0};
    for (size_t i = 0; i < n; i += (size_t)2 * DOUBLES) {
        first += load(a + i) * load(b + i);
        second += load(a + i + DOUBLES) * load(b + i + DOUBLES);
    }
    return sum_lanes(first + second);
}

static void shift(double *values, double amount, size_t n)
{
    for (size_t i = 0; i < n; i += DOUBLES)
        store(values + i, load(values + i) + amount);
}

static void multiply(double *out, const double *a, const double *b, size_t n)
{
    for (size_t i = 0; i < n; i += DOUBLES)
        store(out + i, load(a + i) * load(b + i));
}

static void add_scaled(double *out, double scale, const double *in, size_t n)
{
    for (size_t i = 0; i < n; i += DOUBLES)
        store(out + i, load(out + i) + load(in + i) * scale);
}

static void multiply_add(double *out, const double *a, const double *b, size_t n)
{
    for (size_t i = 0; i < n; i += DOUBLES)
        store(out + i, load(out + i) + load(a + i) * load(b + i));
}

static void copy_where(double *out, const double *mask, const double *in, size_t n)
{
    for (size_t i = 0; i < n; i += DOUBLES)
        store(out + i, choose((bits)(load(mask + i) != 0.0), load(in + i), load(out + i)));
}

static void step_aside(double *out, const double *from, const double *uniforms, double least,
                       double width, size_t n)
{
    for (size_t i = 0; i < n; i += DOUBLES) {
        const doubles t = 0x1p20 * load(uniforms + i), v = 2.0 * (t - ((t + 0x1.8p52) - 0x1.8p52));
        store(out + i,
              load(from + i) + width * v + choose((bits)(v < 0.0), splat(-least), splat(least)));
    }
}

static double accept(double *gains, const double *values, const double *uniforms, size_t n)
{
    doubles total = {0};
    for (size_t i = 0; i < n; i += DOUBLES) {
        const bits taken = (bits)(load(gains + i) > usual_logarithm(load(uniforms + i))) &
                           (bits)(load(values + i) < INFINITY);
        store(gains + i, (doubles)(taken & (bits)splat(1)));
        total += load(gains + i);
    }
    return sum_lanes(total);
}

static void sum_magnitudes(double *out, const double *in, double scale, size_t count, size_t n)
{
    for (size_t i = 0; i < n; i += (size_t)2 * DOUBLES) {
        doubles first = {0}, second = {0};
        for (size_t j = 0; j < count; j++) {
            first += magnitude(load(in + j * n + i));
            second += magnitude(load(in + j * n + i + DOUBLES));
        }
        store(out + i, first * scale);
        store(out + i + DOUBLES, second * scale);
    }
}

static void weighted_signs(double *out, const double *in, const double *weight, double scale,
                           size_t n)
{
    for (size_t i = 0; i < n; i += DOUBLES) {
        const bits sign = (bits)load(in + i) & (bits)splat(-0.0);
        store(out + i, (doubles)((bits)(load(weight + i) * scale) ^ sign));
    }
}

static void softmax(double *terms, double *log_sum, size_t count, size_t n)
{
    /* Short loops over a strip keep many exponentials in flight at once. */
    enum { STRIP = NCE_LANES / DOUBLES };
    for (size_t i = 0; i < n; i += NCE_LANES) {
        doubles top[STRIP], total[STRIP];
        for (size_t s = 0; s < STRIP; s++) {
            top[s] = splat(-1e300);
            total[s] = splat(1e-300); /* a column of −∞ has no NaN, and a finite log-sum-exp */
        }
        for (size_t j = 0; j < count; j++)
            for (size_t s = 0; s < STRIP; s++) {
                const doubles term = load(terms + j * n + i + s * DOUBLES);
                top[s] = choose((bits)(term > top[s]), term, top[s]);
            }
        for (size_t j = 0; j < count; j++)
            for (size_t s = 0; s < STRIP; s++) {
                double *term = terms + j * n + i + s * DOUBLES;
                const doubles share = flushed_exponential(load(term) - top[s]);
                store(term, share);
                total[s] += share;
            }
        for (size_t s = 0; s < STRIP; s++) {
            const doubles inverse = 1.0 / total[s];
            for (size_t j = 0; j < count; j++) {
                double *term = terms + j * n + i + s * DOUBLES;
                store(term, load(term) * inverse);
            }
            store(log_sum + i + s * DOUBLES, top[s] + logarithm(total[s]));
        }
    }
}

static void log_cosh(double *values, double *out, size_t n)
{
    for (size_t i = 0; i < n; i += DOUBLES)
        store(out + i, flushed_exponential(-2.0 * magnitude(load(values + i))));
    for (size_t i = 0; i < n; i += DOUBLES) {
        const doubles x = load(values + i), tail = load(out + i);
        store(out + i, magnitude(x) + usual_logarithm(1.0 + tail));
        store(values + i,
              (doubles)((bits)((1.0 - tail) / (1.0 + tail)) | ((bits)x & (bits)splat(-0.0))));
    }
}

/* Every other column's line at that row, if one begins there. */
NCE_INLINE void fetch_columns(const nce_prefetch *ahead, size_t first, size_t row)
{
    for (size_t j = first; row * sizeof(double) % NCE_CACHE_LINE == 0 && j < ahead->count; j += 2)
        __builtin_prefetch(ahead->columns + j * ahead->stride + row, 0, 2);
}

/* softplus(t) = max(t, 0) + log(1 + e^−|t|). The factors 1 + e^−|t| lie in [1, 2], so hundreds of
 * them multiply without overflow and share one logarithm, unless each has its own count. */
static double logistic(double *value, const double *offset, const double *counts, double sign,
                       double scale, size_t n, nce_prefetch *ahead)
{
    enum { RUN = 512 };
    const nce_prefetch later = ahead ? *ahead : (nce_prefetch){0};
    if (ahead)
        ahead->count = 0;
    doubles loss = {0};
    for (size_t first = 0; first < n; first += RUN) {
        const size_t count = n - first < RUN ? n - first : RUN;
        double *run = value + first, tails[RUN];
        for (size_t i = 0; i < count; i += DOUBLES) {
            fetch_columns(&later, 0, first + i);
            const doubles t = (load(run + i) - load(offset + first + i)) * sign;
            store(run + i, t);
            store(tails + i, flushed_exponential(-magnitude(t)));
        }
        doubles product = splat(1);
        for (size_t i = 0; i < count; i += DOUBLES) {
            fetch_columns(&later, 1, first + i);
            if (later.count)
                __builtin_prefetch(offset + first + i + 2 * n, 0, 2);
            const doubles t = load(run + i), tail = load(tails + i), factor = tail + 1.0;
            const bits positive = (bits)(t > 0.0);
            doubles slope = choose(positive, splat(1), tail) * (sign * scale) / factor;
            if (counts) {
                loss += ((doubles)(positive & (bits)t) + usual_logarithm(factor)) *
                        load(counts + first + i);
                slope *= load(counts + first + i);
            } else {
                loss += (doubles)(positive & (bits)t);
                product *= factor;
            }
            store(run + i, slope);
        }
        loss += logarithm(product);
    }
    return scale * sum_lanes(loss);
}

static void adam(double *restrict x, const double *restrict gradient, double *restrict means,
                 double *restrict squares, const double *restrict scales,
                 const double *restrict lower, nce_adam_step step, size_t n)
{
    for (size_t i = 0; i < n; i++) {
        const double first = means[i] + step.first_share * (gradient[i] - means[i]);
        const double second =
            squares[i] + step.second_share * (gradient[i] * gradient[i] - squares[i]);
        /* The quotient is in float, where it is several times as fast. */
        const float ratio = (float)first / (sqrtf((float)second) + (float)step.floor);
        const double kept = fabs(x[i]) < 1e-12 ? 0 : x[i] - step.decay * scales[i] * x[i];
        const double moved = kept - step.rate * scales[i] * ratio;
        means[i] = fabs(first) < 1e-30 ? 0 : first;
        squares[i] = second < 1e-30 ? 0 : second;
        x[i] = moved < lower[i] ? lower[i] : moved;
    }
}

const nce_kernels NCE_IN_VARIANT(nce_kernels_) = {
    .name = NCE_STRING(NCE_VARIANT),
    .floats = &NCE_IN_VARIANT(nce_float_products_),
    .doubles = &NCE_IN_VARIANT(nce_double_products_),
    .centre_floats = centre_floats,
    .centre_halves = centre_halves,
    .narrow = narrow,
    .squared_norm = squared_norm,
    .mix_rows = mix_rows,
    .sum = sum,
    .greatest = greatest,
    .dot = dot,
    .sum_terms = NCE_IN_VARIANT(nce_sum_terms_),
    .dot_terms = NCE_IN_VARIANT(nce_dot_terms_),
    .apply = NCE_IN_VARIANT(nce_apply_),
    .exponentiate = exponentiate,
    .shift = shift,
    .multiply = multiply,
    .add_scaled = add_scaled,
    .multiply_add = multiply_add,
    .copy_where = copy_where,
    .step_aside = step_aside,
    .accept = accept,
    .sum_magnitudes = sum_magnitudes,
    .weighted_signs = weighted_signs,
    .softmax = softmax,
    .log_cosh = log_cosh,
    .logistic = logistic,
    .uniforms = NCE_IN_VARIANT(nce_uniforms_),
    .adam = adam,
    .float_loops = &NCE_IN_VARIANT(nce_float_loops_),
    .indicator_loops = &NCE_IN_VARIANT(nce_indicator_loops_),
};
