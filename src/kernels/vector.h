/* The vector types of one variant. The build defines NCE_VARIANT and NCE_VECTOR_BYTES. */
#ifndef NCE_VECTOR_H
#define NCE_VECTOR_H

#include "kernels/kernels.h"

#include <string.h>

#ifdef __x86_64__
#include <immintrin.h>
#endif

#define NCE_PASTE(a, b) a##b
#define NCE_JOIN(a, b) NCE_PASTE(a, b)
#define NCE_QUOTE(a) #a
#define NCE_STRING(a) NCE_QUOTE(a)
#define NCE_IN_VARIANT(prefix) NCE_JOIN(prefix, NCE_VARIANT)
#define NCE_INLINE static inline __attribute__((always_inline))

typedef double doubles __attribute__((vector_size(NCE_VECTOR_BYTES)));
typedef float floats __attribute__((vector_size(NCE_VECTOR_BYTES)));
typedef int32_t words __attribute__((vector_size(NCE_VECTOR_BYTES)));
typedef uint64_t bits __attribute__((vector_size(NCE_VECTOR_BYTES)));

enum { DOUBLES = NCE_VECTOR_BYTES / sizeof(double), FLOATS = NCE_VECTOR_BYTES / sizeof(float) };

extern const nce_products NCE_IN_VARIANT(nce_float_products_);
extern const nce_products NCE_IN_VARIANT(nce_double_products_);

extern const nce_float_loops NCE_IN_VARIANT(nce_float_loops_);
extern const nce_indicator_loops NCE_IN_VARIANT(nce_indicator_loops_);

/* alike.c */
size_t NCE_IN_VARIANT(nce_count_alike_)(const uint32_t *row, size_t cols, const uint64_t *lines,
                                        size_t most);
void NCE_IN_VARIANT(nce_weigh_differences_)(double *out, const uint64_t *own, const uint64_t *lines,
                                            size_t count, size_t length, const double *weights);
/* random.c */
void NCE_IN_VARIANT(nce_uniforms_)(double *out, uint64_t seed, uint64_t first, uint64_t stream,
                                   size_t n);
void NCE_IN_VARIANT(nce_normals_)(float *out, uint64_t seed, uint64_t first, uint64_t stream,
                                  size_t n);
/* sums.c */
void NCE_IN_VARIANT(nce_sum_terms_)(double *out, const nce_sum *sum, size_t n);
void NCE_IN_VARIANT(nce_dot_terms_)(double *out, const nce_sum *sum, const double *weights,
                                    size_t n);
/* operations.c */
void NCE_IN_VARIANT(nce_apply_)(nce_operation operation, double *out, nce_operand left,
                                nce_operand right, size_t n);

NCE_INLINE doubles load(const double *from)
{
    doubles v;
    memcpy(&v, from, sizeof v);
    return v;
}

NCE_INLINE void store(double *to, doubles v)
{
    memcpy(to, &v, sizeof v);
}

NCE_INLINE doubles splat(double value)
{
    return value - (doubles){0};
}

NCE_INLINE doubles choose(bits mask, doubles yes, doubles no)
{
    return (doubles)((mask & (bits)yes) | (~mask & (bits)no));
}

NCE_INLINE doubles magnitude(doubles v)
{
    return (doubles)((bits)v & ~(bits)splat(-0.0));
}

NCE_INLINE double sum_lanes(doubles v)
{
    double total = 0;
    for (int i = 0; i < DOUBLES; i++)
        total += v[i];
    return total;
}

NCE_INLINE floats load_floats(const float *from)
{
    floats v;
    memcpy(&v, from, sizeof v);
    return v;
}

NCE_INLINE void store_floats(float *to, floats v)
{
    memcpy(to, &v, sizeof v);
}

NCE_INLINE double sum_float_lanes(floats v)
{
    float total = 0;
#pragma omp simd reduction(+ : total)
    for (int i = 0; i < FLOATS; i++)
        total += v[i];
    return total;
}

NCE_INLINE bool is_any(words mask)
{
#if NCE_VECTOR_BYTES == 64
    return _mm512_movepi32_mask((__m512i)mask);
#elif NCE_VECTOR_BYTES == 32
    return _mm256_movemask_ps((floats)mask);
#else
    return ((bits)mask)[0] | ((bits)mask)[1];
#endif
}

NCE_INLINE floats choose_floats(words mask, floats yes, floats no)
{
    return (floats)((mask & (words)yes) | (~mask & (words)no));
}

/* exp(x) for x < 88. It is zero below −25, so that no product meets a subnormal number. */
NCE_INLINE floats float_exponential(floats x)
{
    const float rounder = 0x1.8p23F + 127; /* leaves n's biased exponent in the low bits */
    const floats shifted = x * 1.44269504F + rounder, r = x - (shifted - rounder) * 0.69314718F;
    const floats series =
        1.0F +
        r * (1.0F +
             r * (0.5F + r * (1.0F / 6 + r * (1.0F / 24 + r * (1.0F / 120 + r * (1.0F / 720))))));
    const floats power = (floats)(((words)shifted & 0xff) << 23);
    return (floats)((words)(series * power) & ~(words)(x < -25.0F));
}

/* Of a positive, normal x = 2ᵉ m with m near 1: log m = 2 atanh((m − 1) / (m + 1)). */
NCE_INLINE floats float_logarithm(floats x)
{
    const words e = ((words)x - 0x3f3504f3) >> 23;
    const floats m = (floats)((words)x - e * (1 << 23)), s = (m - 1.0F) / (m + 1.0F), q = s * s;
    return s * (2.0F + q * (2.0F / 3 + q * (2.0F / 5 + q * (2.0F / 7)))) +
           __builtin_convertvector(e, floats) * 0.69314718F;
}

/* Defines `name` as a function of libm on each lane: SLEEF's at that accuracy, if there is one. */
#ifdef NCE_SLEEF_SET
#include <sleef.h>
#define NCE_DEFINE_FUNCTION(name, function, accuracy)                                              \
    NCE_INLINE doubles name(doubles v)                                                             \
    {                                                                                              \
        return NCE_JOIN(NCE_JOIN(Sleef_##function, NCE_SLEEF_WIDTH),                               \
                        NCE_JOIN(_##accuracy, NCE_SLEEF_SET))(v);                                  \
    }
#else
#define NCE_DEFINE_FUNCTION(name, function, accuracy)                                              \
    NCE_INLINE doubles name(doubles v)                                                             \
    {                                                                                              \
        for (int i = 0; i < DOUBLES; i++)                                                          \
            v[i] = function(v[i]);                                                                 \
        return v;                                                                                  \
    }
#endif

#endif
