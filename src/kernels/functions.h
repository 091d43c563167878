/* The commonest functions of doubles, within a few units in the last place. Each has a short series
 * for the usual arguments, and leaves the others to SLEEF, whose care takes twice as long. */
#ifndef NCE_KERNELS_FUNCTIONS_H
#define NCE_KERNELS_FUNCTIONS_H

#include "kernels/vector.h"

#include <math.h>

NCE_DEFINE_FUNCTION(any_exponential, exp, u10)
NCE_DEFINE_FUNCTION(any_logarithm, log, u10)
NCE_DEFINE_FUNCTION(any_sine, sin, u35)
NCE_DEFINE_FUNCTION(any_cosine, cos, u35)

static const double ROUNDER = 0x1.8p52; /* added to a number, leaves it whole in the low bits */
static const double LN2_HIGH = 0x1.62e42fee00000p-1, LN2_LOW = 0x1.a39ef35793c76p-33;

/* A lane's result does not depend on its neighbours. */
#define NCE_DEFINE_BY_RANGE(name, usual, low, high)                                                \
    NCE_INLINE doubles name(doubles x)                                                             \
    {                                                                                              \
        const bits within = (bits)(x > (low)) & (bits)(x < (high));                                \
        return __builtin_expect(is_any((words)~within), 0)                                         \
                   ? choose(within, usual(x), any_##name(x))                                       \
                   : usual(x);                                                                     \
    }

/* With x = n log 2 + r, it sums the Taylor series of exp(r) up to r¹². */
NCE_INLINE doubles usual_exponential(doubles x)
{
    const doubles shifted = x * M_LOG2E + (ROUNDER + 1023), n = shifted - (ROUNDER + 1023);
    const doubles r = x - n * LN2_HIGH - n * LN2_LOW, r2 = r * r;
    doubles even = r2 * (1.0 / 479001600) + 1.0 / 3628800;
    doubles odd = r2 * (1.0 / 39916800) + 1.0 / 362880;
    even = (((even * r2 + 1.0 / 40320) * r2 + 1.0 / 720) * r2 + 1.0 / 24) * r2 + 0.5;
    odd = (((odd * r2 + 1.0 / 5040) * r2 + 1.0 / 120) * r2 + 1.0 / 6) * r2 + 1.0;
    return (even * r2 + odd * r + 1.0) * (doubles)((bits)shifted << 52);
}

/* With x = 2ⁿ (1 + f) and s = f / (2 + f), log(1 + f) = 2 atanh s = f − s (f − 2s²/3 − …). */
NCE_INLINE doubles usual_logarithm(doubles x)
{
    const bits biased = ((bits)x + ((bits)splat(1) - (bits)splat(M_SQRT1_2))) >> 52;
    const doubles n = (doubles)(biased | (bits)splat(ROUNDER)) - (ROUNDER + 1023);
    const doubles f = (doubles)((bits)x - (biased << 52) + (bits)splat(1)) - 1.0;
    const doubles s = f / (f + 2.0), q = s * s, q2 = q * q;
    const doubles odd =
        (((q2 * (2.0 / 19) + 2.0 / 15) * q2 + 2.0 / 11) * q2 + 2.0 / 7) * q2 + 2.0 / 3;
    const doubles even = ((q2 * (2.0 / 17) + 2.0 / 13) * q2 + 2.0 / 9) * q2 + 2.0 / 5;
    return n * LN2_HIGH + (f - (s * (f - (odd * q + even * q2)) - n * LN2_LOW));
}

/* sin(x + quarters · π/2). With x = n π + r, it sums the series of sin r up to r²¹. The three parts
 * of π are so short that n times the first two is exact. Rounding must not take a peak beyond 1. */
NCE_INLINE doubles turned_sine(doubles x, double quarters)
{
    const doubles shifted = (x * M_1_PI + quarters / 2) + ROUNDER,
                  n = shifted - ROUNDER - quarters / 2;
    const doubles r = x - n * 0x1.921fb544p1 - n * 0x1.0b4611a6p-33 - n * 0x1.3198a2e037073p-68;
    const doubles q = r * r, q2 = q * q;
    doubles even = q2 * (1 / 51090942171709440000.0) + 1 / 355687428096000.0;
    doubles odd = q2 * (1 / 121645100408832000.0) + 1 / 1307674368000.0;
    even = ((even * q2 + 1 / 6227020800.0) * q2 + 1.0 / 362880) * q2 + 1.0 / 120;
    odd = ((odd * q2 + 1.0 / 39916800) * q2 + 1.0 / 5040) * q2 + 1.0 / 6;
    const doubles value = r + r * q * (even * q - odd);
    const doubles one = (doubles)(((bits)r & (bits)splat(-0.0)) | (bits)splat(1));
    return (doubles)((bits)choose((bits)(magnitude(r) > M_PI_2 - 2e-8), one, value) ^ (bits)shifted
                                                                                          << 63);
}

NCE_INLINE doubles usual_sine(doubles x)
{
    return turned_sine(x, 0);
}

NCE_INLINE doubles usual_cosine(doubles x)
{
    return turned_sine(x, 1);
}

NCE_DEFINE_BY_RANGE(exponential, usual_exponential, -700.0, 700.0)
NCE_DEFINE_BY_RANGE(logarithm, usual_logarithm, 1e-300, 1e300)
NCE_DEFINE_BY_RANGE(sine, usual_sine, -1e5, 1e5)
NCE_DEFINE_BY_RANGE(cosine, usual_cosine, -1e5, 1e5)

/* The second term gives back what the sum rounded away. */
NCE_INLINE doubles logarithm_of_one_plus(doubles x)
{
    const doubles sum = x + 1.0, lost = (x - (sum - 1.0)) / sum;
    return logarithm(sum) + (doubles)((bits)lost & (bits)(lost == lost));
}

NCE_INLINE doubles finite_part(doubles x)
{
    return (doubles)((bits)x & (bits)(magnitude(x) < 1e150));
}

/* Zero below −300, so that products of two results are never subnormal. */
NCE_INLINE doubles flushed_exponential(doubles x)
{
    return (doubles)((bits)usual_exponential(x) & ~(bits)(x < -300.0));
}

#endif
