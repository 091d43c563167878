/* Elementwise loops and reductions, and the table of one variant. */
#include "kernels/vector.h"

#include <math.h>

/* In SLEEF 3.5.1 for AVX-512, the less exact u35 takes 25 times as long. */
NCE_DEFINE_FUNCTION(logarithm, log, u10)

/* exp(x) for x ≤ 0, to a relative 1e-15. It is zero below −300, so that products of two results
 * are never subnormal. With x = n log 2 + r, it sums the Taylor series of exp(r) up to r¹². */
NCE_INLINE doubles exp_nonpositive(doubles x)
{
    const double rounder = 0x1.8p52 + 1023; /* leaves n's biased exponent in the low bits */
    const doubles shifted = x * M_LOG2E + rounder, n = shifted - rounder;
    const doubles r = x - n * 0x1.62e42fee00000p-1 - n * 0x1.a39ef35793c76p-33, r2 = r * r;
    doubles even = r2 * (1.0 / 479001600) + 1.0 / 3628800;
    doubles odd = r2 * (1.0 / 39916800) + 1.0 / 362880;
    even = (((even * r2 + 1.0 / 40320) * r2 + 1.0 / 720) * r2 + 1.0 / 24) * r2 + 0.5;
    odd = (((odd * r2 + 1.0 / 5040) * r2 + 1.0 / 120) * r2 + 1.0 / 6) * r2 + 1.0;
    const doubles result = (even * r2 + odd * r + 1.0) * (doubles)((bits)shifted << 52);
    return (doubles)((bits)result & ~(bits)(x < -300.0));
}

static void exponentiate(double *values, size_t n)
{
    for (size_t i = 0; i < n; i += DOUBLES)
        store(values + i, exp_nonpositive(load(values + i)));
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
                const doubles share = exp_nonpositive(load(term) - top[s]);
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

/* softplus(t) = max(t, 0) + log(1 + e^−|t|). The factors 1 + e^−|t| lie in [1, 2], so hundreds of
 * them multiply without overflow and share one logarithm, unless each has its own count. */
static double logistic(double *value, const double *offset, const double *counts, double sign,
                       double scale, size_t n)
{
    enum { RUN = 512 };
    doubles loss = {0};
    for (size_t first = 0; first < n; first += RUN) {
        const size_t count = n - first < RUN ? n - first : RUN;
        double *run = value + first, tails[RUN];
        for (size_t i = 0; i < count; i += DOUBLES) {
            const doubles t = (load(run + i) - load(offset + first + i)) * sign;
            store(run + i, t);
            store(tails + i, exp_nonpositive(-magnitude(t)));
        }
        doubles product = splat(1);
        for (size_t i = 0; i < count; i += DOUBLES) {
            const doubles t = load(run + i), tail = load(tails + i), factor = tail + 1.0;
            const bits positive = (bits)(t > 0.0);
            doubles slope = choose(positive, splat(1), tail) * (sign * scale) / factor;
            if (counts) {
                loss +=
                    ((doubles)(positive & (bits)t) + logarithm(factor)) * load(counts + first + i);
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
                 const double *restrict scales, const double *restrict lower, nce_adam_step step,
                 size_t n)
{
    for (size_t i = 0; i < n; i++) {
        const double first = means[i] + step.first_share * (gradient[i] - means[i]);
        const double second =
            means[n + i] + step.second_share * (gradient[i] * gradient[i] - means[n + i]);
        /* The quotient is in float, where it is several times as fast. */
        const float ratio = (float)first / (sqrtf((float)second) + (float)step.floor);
        const double kept = fabs(x[i]) < 1e-12 ? 0 : x[i] - step.decay * scales[i] * x[i];
        const double moved = kept - step.rate * scales[i] * ratio;
        means[i] = fabs(first) < 1e-30 ? 0 : first;
        means[n + i] = second < 1e-30 ? 0 : second;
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
    .sum = sum,
    .greatest = greatest,
    .dot = dot,
    .apply = NCE_IN_VARIANT(nce_apply_),
    .exponentiate = exponentiate,
    .shift = shift,
    .multiply = multiply,
    .add_scaled = add_scaled,
    .multiply_add = multiply_add,
    .sum_magnitudes = sum_magnitudes,
    .weighted_signs = weighted_signs,
    .softmax = softmax,
    .logistic = logistic,
    .uniforms = NCE_IN_VARIANT(nce_uniforms_),
    .adam = adam,
    .float_loops = &NCE_IN_VARIANT(nce_float_loops_),
    .indicator_loops = &NCE_IN_VARIANT(nce_indicator_loops_),
};
