/* Every variant that this processor can run, the plain one too, against scalar formulas. */
#include "support.h"

#include "core/linalg.h"

#define FOR_EACH_VARIANT(k) for (size_t v = 0; ((k) = nce_kernels_available(v)) != NULL; v++)

enum { N = 1040 };

static float *as_floats(double *values, size_t count)
{
    float *floats = (float *)new_doubles(count);
    for (size_t i = 0; i < count; i++)
        values[i] = floats[i] = (float)values[i];
    return floats;
}

static void check_product(const nce_kernels *kernels, nce_product p, bool inner, bool single,
                          bool centred)
{
    p.lda = p.k + 3;
    p.ldb = nce_padded(inner ? p.k : p.n) + 16;
    p.ldc = p.n + 1;
    const size_t b_count = (inner ? p.n : p.k) * p.ldb;
    double *a = new_normals(p.m * p.lda, 1), *b = new_normals(b_count, 1);
    const double *before = new_normals(p.m * p.ldc, 1);
    p.a = single ? (void *)as_floats(a, p.m * p.lda) : a;
    p.b = single ? (void *)as_floats(b, b_count) : b;
    p.centre = centred ? p.b : NULL;
    p.c = memcpy(new_doubles(p.m * p.ldc), before, p.m * p.ldc * sizeof *before);
    const nce_products *products = single ? kernels->floats : kernels->doubles;
    (inner ? products->inner : products->combine)(&p);
    for (size_t i = 0; i < p.m; i++) {
        for (size_t j = 0; j < p.n; j++) {
            double expected = p.add ? before[i * p.ldc + j] : 0;
            for (size_t k = 0; k < p.k; k++)
                expected += a[i * p.lda + k] * (inner ? b[j * p.ldb + k] - centred * b[k]
                                                      : b[k * p.ldb + j] - centred * b[j]);
            assert_close(p.c[i * p.ldc + j], expected, single ? 2e-4 : 1e-12);
        }
        assert_close(p.c[i * p.ldc + p.n], before[i * p.ldc + p.n], 0);
    }
}

static void products_match_triple_loops(void **state)
{
    (void)state;
    static const size_t shapes[][3] = {{1, 1, 16},    {2, 3, 32},     {3, 128, 256}, {4, 16, 16},
                                       {7, 67, 48},   {20, 48, 2064}, {70, 130, 32}, {5, 256, 16},
                                       {77, 225, 64}, {4, 128, 4},    {9, 32, 3},    {2, 16, 1}};
    const nce_kernels *kernels;
    FOR_EACH_VARIANT (kernels)
        for (size_t s = 0; s < NCE_LENGTH(shapes); s++)
            for (unsigned form = 0; form < 16; form++) {
                const nce_product p = {shapes[s][0], shapes[s][1], shapes[s][2], .add = form & 4};
                check_product(kernels, p, form & 1 && p.k % NCE_LANES == 0, form & 2, form & 8);
            }
}

static void combine_takes_a_transpose_and_gives_floats(void **state)
{
    (void)state;
    enum { SIDE = 80, M = 77, COLS = 67, K = 70 };
    const nce_kernels *kernels;
    double *a = new_normals((size_t)SIDE * SIDE, 1), *b = new_normals((size_t)SIDE * SIDE, 1);
    const float *left = as_floats(a, (size_t)SIDE * SIDE),
                *right = as_floats(b, (size_t)SIDE * SIDE);
    FOR_EACH_VARIANT (kernels) {
        float out[M * SIDE];
        kernels->floats->combine(&(nce_product){M, COLS, K, left, right, NULL, SIDE, SIDE, SIDE,
                                                .transposed = true, .out = out});
        for (size_t i = 0; i < (size_t)M * COLS; i++) {
            double expected = 0;
            for (size_t k = 0; k < K; k++)
                expected += a[k * SIDE + i / COLS] * b[k * SIDE + i % COLS];
            assert_close(out[i / COLS * SIDE + i % COLS], expected, 2e-5);
        }
    }
}

static void logistic_matches_libm(void **state)
{
    (void)state;
    const nce_kernels *kernels;
    FOR_EACH_VARIANT (kernels)
        for (int sign = -1; sign <= 1; sign += 2) {
            double *values = new_normals(N, 10), *offset = new_normals(N, 1), slopes[N], loss = 0;
            values[0] = 800, values[1] = -800, values[2] = -sign * (double)INFINITY,
            values[3] = offset[3];
            for (size_t i = 0; i < N; i++) {
                const double t = sign * (values[i] - offset[i]);
                loss += fmax(t, 0) + log1p(exp(-fabs(t)));
                slopes[i] = 3 * sign / (1 + exp(-t));
            }
            assert_close(kernels->logistic(values, offset, NULL, sign, 3, N, NULL), 3 * loss,
                         1e-14);
            for (size_t i = 0; i < N; i++)
                assert_close(i < 3 ? values[i] : values[i] / slopes[i], i < 3 ? slopes[i] : 1,
                             1e-14);
            values[5] = NAN;
            assert_true(isnan(kernels->logistic(values, offset, NULL, sign, 1, N, NULL)));
        }
}

static void logistic_takes_counts(void **state)
{
    (void)state;
    const nce_kernels *kernels;
    FOR_EACH_VARIANT (kernels) {
        const double *t = new_normals(N, 3), *counts = new_normals(N, 1);
        double *values = memcpy(new_doubles(N), t, N * sizeof *t), loss = 0;
        const double total = kernels->logistic(values, new_doubles(N), counts, 1, 1, N, NULL);
        for (size_t i = 0; i < N; i++) {
            loss += counts[i] * log1p(exp(t[i]));
            assert_close(values[i], counts[i] / (1 + exp(-t[i])), 1e-14);
        }
        assert_close(total, loss, 1e-13);
    }
}

static void uniforms_match_the_streams(void **state)
{
    (void)state;
    const nce_kernels *kernels;
    const uint64_t seed = 0x123456789, first = 0xfffffffa;
    FOR_EACH_VARIANT (kernels) {
        double *values = new_doubles((size_t)4 * N);
        kernels->uniforms(values, seed, first, NCE_RANDOM_CHAIN, N);
        for (size_t i = 0; i < N; i++) {
            nce_random random = nce_random_stream(seed, NCE_RANDOM_CHAIN, first + i);
            nce_random_uniform(&random);
            for (size_t w = 0; w < 4; w++)
                assert_close(values[w * N + i], ldexp(random.words[w] + 0.5, -32), 0);
        }
    }
}

static double by_libm(nce_operation operation, double a, double b)
{
    const double h = 1e-3 * fabs(a), up = lgamma(a + h), down = lgamma(a - h);
    const double values[] = {a + b,
                             a - b,
                             a * b,
                             a / b,
                             pow(a, b),
                             fmin(a, b),
                             fmax(a, b),
                             a < b,
                             a <= b,
                             a == b,
                             a * b,
                             a,
                             atan2(a, b),
                             fmax(a, b),
                             exp(a),
                             expm1(a),
                             log(a),
                             log1p(a),
                             sqrt(a),
                             fabs(a),
                             copysign(1, a),
                             floor(a),
                             sin(a),
                             cos(a),
                             tan(a),
                             atan(a),
                             tanh(a),
                             cosh(a),
                             sinh(a),
                             log1p(exp(a)),
                             1 / (1 + exp(-a)),
                             erf(a),
                             erfc(-a / M_SQRT2) / 2,
                             log(erfc(-a / M_SQRT2) / 2),
                             lgamma(a),
                             (up - down) / (2 * h),
                             (up + down - 2 * lgamma(a)) / (h * h),
                             a};
    return values[operation];
}

static void operations_match_libm(void **state)
{
    (void)state;
    const nce_kernels *kernels;
    FOR_EACH_VARIANT (kernels)
        for (nce_operation operation = NCE_ADD; operation <= NCE_FINITE; operation++) {
            double *a = new_normals(N, 5), *b = new_normals(N, 2), out[N];
            const bool gamma = operation >= NCE_LGAMMA && operation <= NCE_TRIGAMMA;
            for (size_t i = 0; gamma && i < N; i++)
                a[i] = exp(a[i]);
            kernels->apply(operation, out, nce_vector(a), nce_vector(b), N);
            for (size_t i = 0; i < N; i++) {
                const double expected = by_libm(operation, a[i], b[i]);
                if (!isnan(expected) || !isnan(out[i]))
                    assert_close(out[i], expected, gamma && operation != NCE_LGAMMA ? 2e-6 : 1e-13);
            }
        }
}

/* Relative errors, over the whole range and across the edges of the short series. */
static void common_functions_keep_their_digits(void **state)
{
    (void)state;
    static const nce_operation operations[] = {NCE_EXP, NCE_LOG, NCE_LOG1P, NCE_SIN, NCE_COS};
    static const double edges[] = {0,   -1,   1,    INFINITY, -INFINITY,   NAN,   1e-310, 1e305,
                                   705, -705, M_PI, M_PI_2,   -3 * M_PI_2, 99999, 1e9};
    const nce_kernels *kernels;
    double *a = new_normals(N, 1), out[N];
    for (size_t i = 0; i < N; i++)
        a[i] =
            i < NCE_LENGTH(edges) ? edges[i] : (i % 3 == 0) + a[i] * pow(10, (double)(i % 25) - 19);
    FOR_EACH_VARIANT (kernels)
        for (size_t f = 0; f < NCE_LENGTH(operations); f++) {
            kernels->apply(operations[f], out, nce_vector(a), nce_vector(a), N);
            for (size_t i = 0; i < N; i++) {
                const double expected = by_libm(operations[f], a[i], 1);
                if (isnormal(expected))
                    assert_close(out[i] / expected, 1, 1e-15);
                else
                    assert_true(isnan(expected)
                                    ? isnan(out[i])
                                    : out[i] == expected || fabs(out[i] - expected) < 1e-320);
            }
        }
}

static void log_cosh_matches_libm(void **state)
{
    (void)state;
    const nce_kernels *kernels;
    FOR_EACH_VARIANT (kernels) {
        double *values = new_normals(N, 20), before[N], out[N];
        memcpy(before, values, sizeof before);
        kernels->log_cosh(values, out, N);
        for (size_t i = 0; i < N; i++) {
            assert_close(out[i], log(2 * cosh(before[i])), 1e-15);
            assert_close(values[i], tanh(before[i]), 1e-15);
        }
    }
}

static void softmax_matches_libm(void **state)
{
    (void)state;
    const nce_kernels *kernels;
    FOR_EACH_VARIANT (kernels) {
        double *terms = new_normals(3 * (size_t)N, 30), before[3][N], log_sum[N];
        terms[0] = -INFINITY, terms[1] = 5000;
        memcpy(before, terms, sizeof before);
        kernels->softmax(terms, log_sum, 3, N);
        for (size_t i = 0; i < N; i++) {
            const double top = fmax(before[0][i], fmax(before[1][i], before[2][i]));
            const double total =
                exp(before[0][i] - top) + exp(before[1][i] - top) + exp(before[2][i] - top);
            assert_close(log_sum[i], top + log(total), 1e-14);
            for (size_t j = 0; j < 3; j++)
                assert_close(terms[j * N + i], exp(before[j][i] - top) / total, 1e-14);
        }
    }
}

static void every_half_is_widened_exactly(void **state)
{
    (void)state;
    static uint16_t halves[65536];
    static float zeros[65536], out[65536];
    for (size_t h = 0; h < 65536; h++)
        halves[h] = (uint16_t)h;
    const nce_kernels *kernels;
    FOR_EACH_VARIANT (kernels) {
        kernels->centre_halves(out, halves, zeros, 1, 65536);
        for (int h = 0; h < 65536; h++) {
            const int exponent = h >> 10 & 31, fraction = h & 1023;
            const double size =
                exponent ? ldexp(1024 + fraction, exponent - 25) : ldexp(fraction, -24);
            if (exponent == 31)
                assert_true(fraction ? isnan(out[h]) : isinf(out[h]));
            else
                assert_close(out[h], h >> 15 ? -size : size, 0);
        }
    }
}

static void float_loops_match_their_formulas(void **state)
{
    (void)state;
    const nce_kernels *kernels;
    FOR_EACH_VARIANT (kernels) {
        double *a = new_normals(N, 1), *b = new_normals(N, 1), squares = 0;
        const float *a_floats = as_floats(a, N), *b_floats = as_floats(b, N);
        float centred[N], narrowed[N];
        kernels->centre_floats(centred, a_floats, b_floats, 2, N - 3);
        kernels->narrow(narrowed, a, 2, N);
        for (size_t i = 0; i < N; i++) {
            squares += 4 * pow(a[i] - b[i], 2);
            assert_close(narrowed[i], 2 * a[i], 0);
            if (i < N - 3)
                assert_close(centred[i], 2 * (a[i] - b[i]), 1e-6);
        }
        assert_close(kernels->squared_norm(a_floats, b_floats, 2, N), squares, 1e-6);
    }
}

static void double_loops_match_their_formulas(void **state)
{
    (void)state;
    const nce_kernels *kernels;
    FOR_EACH_VARIANT (kernels) {
        const double *a = new_normals(2 * (size_t)N, 1), *b = a + N;
        double sums[N], magnitudes[N], signs[N], total = 0;
        kernels->multiply(sums, a, a, N);
        kernels->multiply_add(sums, a, b, N);
        kernels->add_scaled(sums, 2, b, N);
        kernels->shift(sums, 7, N);
        kernels->sum_magnitudes(magnitudes, a, -2, 2, N);
        kernels->weighted_signs(signs, a, b, 3, N);
        for (size_t i = 0; i < N; i++) {
            total += a[i];
            assert_close(sums[i], a[i] * a[i] + a[i] * b[i] + 2 * b[i] + 7, 1e-15);
            assert_close(magnitudes[i], -2 * (fabs(a[i]) + fabs(b[i])), 1e-15);
            assert_close(signs[i], a[i] < 0 ? -3 * b[i] : 3 * b[i], 0);
        }
        assert_close(kernels->sum(a, N), total, 1e-13);
        assert_close(kernels->dot(a, b, N), nce_dot(a, b, N), 1e-13);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(products_match_triple_loops),
        TEST(combine_takes_a_transpose_and_gives_floats),
        TEST(logistic_matches_libm),
        TEST(logistic_takes_counts),
        TEST(uniforms_match_the_streams),
        TEST(operations_match_libm),
        TEST(common_functions_keep_their_digits),
        TEST(log_cosh_matches_libm),
        TEST(softmax_matches_libm),
        TEST(every_half_is_widened_exactly),
        TEST(float_loops_match_their_formulas),
        TEST(double_loops_match_their_formulas),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
