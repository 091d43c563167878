/* The elementwise operations of formulas. */
#include "kernels/functions.h"

NCE_DEFINE_FUNCTION(hyperbolic_tangent, tanh, u35)
NCE_DEFINE_FUNCTION(hyperbolic_cosine, cosh, u35)
NCE_DEFINE_FUNCTION(hyperbolic_sine, sinh, u35)

NCE_DEFINE_FUNCTION(exponential_less_one, expm1, u10)
NCE_DEFINE_FUNCTION(tangent, tan, u35)
NCE_DEFINE_FUNCTION(arc_tangent, atan, u35)
NCE_DEFINE_FUNCTION(error_function, erf, u10)
NCE_DEFINE_FUNCTION(error_complement, erfc, u15)

#ifdef NCE_SLEEF_SET
#define DEFINE_FUNCTION_OF_TWO(name, function)                                                     \
    NCE_INLINE doubles name(doubles a, doubles b)                                                  \
    {                                                                                              \
        return NCE_JOIN(NCE_JOIN(Sleef_##function, NCE_SLEEF_WIDTH),                               \
                        NCE_JOIN(_u10, NCE_SLEEF_SET))(a, b);                                      \
    }
#else
#define DEFINE_FUNCTION_OF_TWO(name, function)                                                     \
    NCE_INLINE doubles name(doubles a, doubles b)                                                  \
    {                                                                                              \
        for (int i = 0; i < DOUBLES; i++)                                                          \
            a[i] = function(a[i], b[i]);                                                           \
        return a;                                                                                  \
    }
#endif

DEFINE_FUNCTION_OF_TWO(exact_power, pow)
DEFINE_FUNCTION_OF_TWO(angle_of, atan2)

NCE_INLINE doubles root(doubles a)
{
    for (int i = 0; i < DOUBLES; i++)
        a[i] = sqrt(a[i]);
    return a;
}

NCE_INLINE doubles rounded_down(doubles a)
{
    for (int i = 0; i < DOUBLES; i++)
        a[i] = floor(a[i]);
    return a;
}

/* exp(b log a) is several times as fast as pow, and within 10⁻¹³ of it. Whole and half powers stay
 * exact, since a condition may compare them. */
NCE_INLINE doubles power(doubles a, doubles b)
{
    const doubles exponent = b * logarithm(a), near = exponential(exponent);
    const bits is_exact =
        (bits)(rounded_down(b + b) == b + b) | ~(bits)(magnitude(exponent) < 700.0);
    return is_any((words)is_exact) ? choose(is_exact, exact_power(a, b), near) : near;
}

NCE_INLINE doubles only(bits mask, doubles a)
{
    return (doubles)(mask & (bits)a);
}

/* Far down, where erfc underflows, it is the asymptotic series of Mills' ratio. */
NCE_INLINE doubles log_normal_share(doubles z)
{
    const doubles tail = error_complement(magnitude(z) * M_SQRT1_2) / 2.0, q = 1.0 / (z * z);
    const doubles series = 1.0 - q * (1.0 - q * (3.0 - q * (15.0 - q * (105.0 - q * 945.0))));
    const bits far = (bits)(z < -25.0);
    const doubles below = logarithm(choose(far, series / (z * -2.50662827463100050), tail));
    return choose((bits)(z > 0.0), logarithm_of_one_plus(-tail), below - only(far, z * z / 2.0));
}

/* The gamma functions use Stirling's series at x + SHIFT, and step back by Γ(x + 1) = x Γ(x). */
enum { SHIFT = 12 };

NCE_INLINE doubles log_gamma(doubles x)
{
    const doubles y = x + (double)SHIFT, r = 1.0 / y, q = r * r;
    doubles product = splat(1); /* of ratios, so that it cannot overflow */
    for (int i = 0; i < SHIFT; i++)
        product *= (x + (double)i) * r;
    const doubles series =
        r * (1.0 / 12 - q * (1.0 / 360 - q * (1.0 / 1260 - q * (1.0 / 1680 - q * (1.0 / 1188)))));
    const doubles result =
        (x - 0.5) * logarithm(y) - y + 0.918938533204672742 + series - logarithm(product);
    return choose((bits)(x <= 0.0), splat(INFINITY), result);
}

NCE_INLINE doubles digamma(doubles x)
{
    const doubles y = x + (double)SHIFT, r = 1.0 / y, q = r * r;
    doubles result =
        logarithm(y) - r / 2.0 -
        q * (1.0 / 12 - q * (1.0 / 120 - q * (1.0 / 252 - q * (1.0 / 240 - q * (1.0 / 132)))));
    for (int i = 0; i < SHIFT; i++)
        result -= 1.0 / (x + (double)i);
    return result;
}

NCE_INLINE doubles trigamma(doubles x)
{
    const doubles r = 1.0 / (x + (double)SHIFT), q = r * r;
    doubles result =
        r + q / 2.0 +
        r * q * (1.0 / 6 - q * (1.0 / 30 - q * (1.0 / 42 - q * (1.0 / 30 - q * (5.0 / 66)))));
    for (int i = 0; i < SHIFT; i++)
        result += 1.0 / ((x + (double)i) * (x + (double)i));
    return result;
}

/* A term of a sum has the same count in every row, which is then worked out once. */
static bool is_one_number(nce_operand operand, size_t n)
{
    bits differs = {0};
    for (size_t i = 0; i < n && !differs[0]; i += DOUBLES)
        differs |= (bits)(load(operand.values + i * operand.step) != operand.values[0]);
    for (int i = 1; i < DOUBLES; i++)
        differs[0] |= differs[i];
    return !differs[0];
}

#define CASE(operation, expression)                                                                \
    case operation:                                                                                \
        for (size_t i = 0; i < n; i += DOUBLES) {                                                  \
            const doubles a = load(left.values + i * left.step);                                   \
            const doubles b = load(right.values + i * right.step);                                 \
            (void)b;                                                                               \
            store(out + i, expression);                                                            \
        }                                                                                          \
        break

void NCE_IN_VARIANT(nce_apply_)(nce_operation operation, double *out, nce_operand left,
                                nce_operand right, size_t n)
{
    if (operation >= NCE_EXP && operation < NCE_FINITE && n > NCE_LANES && is_one_number(left, n)) {
        NCE_IN_VARIANT(nce_apply_)(operation, out, left, right, DOUBLES);
        for (size_t i = DOUBLES; i < n; i += DOUBLES)
            store(out + i, load(out));
        return;
    }
    switch (operation) {
        CASE(NCE_ADD, a + b);
        CASE(NCE_SUBTRACT, a - b);
        CASE(NCE_MULTIPLY, (a * b));
        CASE(NCE_DIVIDE, a / b);
        CASE(NCE_POWER, power(a, b));
        CASE(NCE_MIN, choose((bits)(a < b) | (bits)(a != a), a, b));
        CASE(NCE_MAX, choose((bits)(a > b) | (bits)(a != a), a, b));
        CASE(NCE_SHIFT, choose((bits)(a > b) | (bits)(b != b), a, b));
        CASE(NCE_LESS, only((bits)(a < b), splat(1)));
        CASE(NCE_AT_MOST, only((bits)(a <= b), splat(1)));
        CASE(NCE_EQUAL, only((bits)(a == b), splat(1)));
        CASE(NCE_GUARD, only((bits)(a != 0.0) & (bits)(b != 0.0), (a * b)));
        CASE(NCE_WHERE, choose((bits)(a != a) | (bits)(b == 0.0), splat(-INFINITY), a));
        CASE(NCE_ATAN2, angle_of(a, b));
        CASE(NCE_EXPM1, exponential_less_one(a));
        CASE(NCE_TAN, tangent(a));
        CASE(NCE_ATAN, arc_tangent(a));
        CASE(NCE_ERF, error_function(a));
        CASE(NCE_PNORM, error_complement(a * -M_SQRT1_2) / 2.0);
        CASE(NCE_LOG_PNORM, log_normal_share(a));
        CASE(NCE_EXP, exponential(a));
        CASE(NCE_LOG, logarithm(a));
        CASE(NCE_LOG1P, logarithm_of_one_plus(a));
        CASE(NCE_SQRT, root(a));
        CASE(NCE_ABS, magnitude(a));
        CASE(NCE_SIGN, only((bits)(a > 0.0), splat(1)) - only((bits)(a < 0.0), splat(1)));
        CASE(NCE_FLOOR, rounded_down(a));
        CASE(NCE_SIN, sine(a));
        CASE(NCE_COS, cosine(a));
        CASE(NCE_TANH, hyperbolic_tangent(a));
        CASE(NCE_COSH, hyperbolic_cosine(a));
        CASE(NCE_SINH, hyperbolic_sine(a));
        CASE(NCE_SOFTPLUS,
             only((bits)(a > 0.0), a) + logarithm_of_one_plus(exponential(-magnitude(a))));
        CASE(NCE_SIGMOID, 1.0 / (1.0 + exponential(-a)));
        CASE(NCE_LGAMMA, log_gamma(a));
        CASE(NCE_DIGAMMA, digamma(a));
        CASE(NCE_TRIGAMMA, trigamma(a));
        CASE(NCE_FINITE, finite_part(a));
    }
}
