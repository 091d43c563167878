/* Logarithms, rewritten so that they neither underflow, overflow nor round. */
#include "models/formula/expression.h"

#include <math.h>

enum { DEEPEST_SUM = 12 };
enum { RAISED = 14, DEBYE_TERMS = 7 }; /* which leave an error under 1e-10 */

static size_t plain_log(nce_expression *self, size_t a)
{
    return nce_expression_binary(self, NCE_LOG, a, a);
}

/* factor · exp(exponent) */
typedef struct scaled {
    size_t factor, exponent;
} scaled;

static size_t log_size(nce_expression *self, scaled of)
{
    const size_t log_square = plain_log(self, nce_times(self, of.factor, of.factor));
    return nce_plus(self, of.exponent,
                    nce_times(self, nce_expression_constant(self, 0.5), log_square));
}

static size_t shifted(nce_expression *self, scaled of, size_t shift)
{
    return nce_expression_binary(
        self, NCE_GUARD, of.factor,
        nce_expression_unary(self, NCE_EXP, nce_minus(self, of.exponent, shift)));
}

static scaled take_out_exponent(nce_expression *self, size_t at, int depth);

static scaled take_out_of_term(nce_expression *self, const nce_node *sum, size_t term, int depth)
{
    scaled all = {nce_expression_constant(self, self->terms[sum->a + term].scale), NCE_ZERO};
    for (size_t o = 3 * term; o < 3 * term + 3; o++) {
        const scaled one = take_out_exponent(self, nce_operand_of(self, sum, o), depth);
        all = (scaled){nce_times(self, all.factor, one.factor),
                       nce_plus(self, all.exponent, one.exponent)};
    }
    return all;
}

static scaled take_out_of_sum(nce_expression *self, size_t at, int depth)
{
    const nce_node sum = self->nodes[at];
    bool any = false;
    for (size_t o = 0; !any && o < nce_count_operands(&sum); o++)
        any = take_out_exponent(self, nce_operand_of(self, &sum, o), depth).exponent != NCE_ZERO;
    if (!any)
        return (scaled){at, NCE_ZERO};
    size_t shift = NCE_ZERO;
    for (size_t t = 0; t < sum.b; t++) {
        const size_t size = log_size(self, take_out_of_term(self, &sum, t, depth));
        shift = t ? nce_expression_binary(self, NCE_SHIFT, shift, size) : size;
    }
    const size_t began = self->pending_count;
    for (size_t t = 0; t < sum.b; t++)
        nce_add_parts(self, 1, shifted(self, take_out_of_term(self, &sum, t, depth), shift));
    return (scaled){nce_end_sum(self, began, NCE_ADD), shift};
}

/* Takes the exponentials out of products and sums, such as a mixture's, down to that depth. */
static scaled take_out_exponent(nce_expression *self, size_t at, int depth)
{
    const nce_node node = self->nodes[at];
    const bool sum = nce_is_made_by(self, at, NCE_ADD),
               product = nce_is_made_by(self, at, NCE_MULTIPLY);
    if (nce_is_made_by(self, at, NCE_EXP))
        return (scaled){NCE_ONE, node.a};
    if (node.kind == NCE_SUM && depth > DEEPEST_SUM / 2)
        return take_out_of_sum(self, at, depth - DEEPEST_SUM / 4);
    if (!depth || !(sum || product || nce_is_made_by(self, at, NCE_DIVIDE)))
        return (scaled){at, NCE_ZERO};
    const scaled a = take_out_exponent(self, node.a, depth - 1),
                 b = take_out_exponent(self, node.b, depth - 1);
    if (a.exponent == NCE_ZERO && b.exponent == NCE_ZERO)
        return (scaled){at, NCE_ZERO};
    if (!sum)
        return (scaled){
            nce_expression_binary(self, node.operation, a.factor, b.factor),
            nce_expression_binary(self, product ? NCE_ADD : NCE_SUBTRACT, a.exponent, b.exponent)};
    const size_t shift =
        nce_expression_binary(self, NCE_SHIFT, log_size(self, a), log_size(self, b));
    return (scaled){nce_plus(self, shifted(self, a, shift), shifted(self, b, shift)), shift};
}

/* Under a logarithm, a guard would leave a density above zero beyond its support. */
size_t nce_expression_log(nce_expression *self, size_t a)
{
    const nce_node of = self->nodes[a];
    if (nce_is_guard(self, &of))
        return nce_expression_log(self, of.a);
    if (nce_is_made_by(self, a, NCE_PNORM))
        return nce_expression_unary(self, NCE_LOG_PNORM, of.a);
    if (nce_is_made_by(self, a, NCE_COSH)) {
        const size_t twice = nce_plus(self, of.a, of.a),
                     rest = nce_plus(self, of.a, nce_expression_constant(self, M_LN2));
        return nce_minus(self, nce_expression_unary(self, NCE_SOFTPLUS, twice), rest);
    }
    if (nce_is_made_by(self, a, NCE_SUBTRACT) && of.a == NCE_ONE &&
        nce_is_made_by(self, of.b, NCE_PNORM))
        return nce_expression_unary(self, NCE_LOG_PNORM,
                                    nce_minus(self, NCE_ZERO, self->nodes[of.b].a));
    if (!nce_is_made_by(self, a, NCE_ADD) || (of.a != NCE_ONE && of.b != NCE_ONE)) {
        const scaled parts = take_out_exponent(self, a, DEEPEST_SUM);
        return nce_plus(self, parts.exponent, plain_log(self, parts.factor));
    }
    const size_t rest = of.a == NCE_ONE ? of.b : of.a;
    return nce_is_made_by(self, rest, NCE_EXP)
               ? nce_expression_unary(self, NCE_SOFTPLUS, self->nodes[rest].a)
               : nce_expression_unary(self, NCE_LOG1P, rest);
}

size_t nce_expression_log_beta(nce_expression *self, size_t a, size_t b)
{
    const size_t of_a = nce_expression_unary(self, NCE_LGAMMA, a),
                 both = nce_plus(self, of_a, nce_expression_unary(self, NCE_LGAMMA, b));
    return nce_minus(self, both, nce_expression_unary(self, NCE_LGAMMA, nce_plus(self, a, b)));
}

/* Σ u_k(t) / ν^k, with u_{k+1} = ½ t² (1 − t²) u_k′ + ⅛ ∫ (1 − 5t²) u_k (DLMF 10.41.9). Each u_k is
 * t^k times a polynomial in t², and t / ν is `inverse`. */
static size_t debye_series(nce_expression *self, size_t t, size_t inverse)
{
    double u[DEBYE_TERMS][DEBYE_TERMS] = {{1}};
    for (size_t k = 0; k + 1 < DEBYE_TERMS; k++)
        for (size_t j = 0; j <= k; j++) {
            const double power = (double)(k + 2 * j);
            u[k + 1][j] += u[k][j] * (power / 2 + 1 / (8 * (power + 1)));
            u[k + 1][j + 1] -= u[k][j] * (power / 2 + 5 / (8 * (power + 3)));
        }
    const size_t square = nce_times(self, t, t);
    size_t total = NCE_ZERO;
    for (size_t k = DEBYE_TERMS; k-- > 0;) {
        size_t own = NCE_ZERO;
        for (size_t j = k + 1; j-- > 0;)
            own = nce_plus(self, nce_times(self, own, square),
                           nce_expression_constant(self, u[k][j]));
        total = nce_plus(self, nce_times(self, total, inverse), own);
    }
    return total;
}

/* log (I_ν(x) / (x/2)^ν) for a large ν, by Debye's expansion (DLMF 10.41.3). */
static size_t log_reduced_bessel(nce_expression *self, size_t order, size_t square)
{
    const size_t radius = nce_expression_unary(
                     self, NCE_SQRT, nce_plus(self, nce_times(self, order, order), square)),
                 inverse = nce_over(self, NCE_ONE, radius),
                 middle = nce_times(self, nce_expression_constant(self, 0.5),
                                    nce_plus(self, order, radius)),
                 spread = nce_expression_unary(
                     self, NCE_SQRT,
                     nce_times(self, nce_expression_constant(self, 0.5 / M_PI), inverse)),
                 series = debye_series(self, nce_times(self, order, inverse), inverse);
    return nce_plus(self, nce_minus(self, radius, nce_times(self, order, plain_log(self, middle))),
                    plain_log(self, nce_times(self, spread, series)));
}

/* I_ν(x), as an exponential of elementary functions, so that it has derivatives in both. From a
 * raised order, the ratios r_ν = ν + (x²/4) / r_{ν+1} of that reduced function lead down. It is no
 * number for ν < −1. */
size_t nce_expression_bessel(nce_expression *self, size_t order, size_t x)
{
    const size_t square = nce_times(self, x, x),
                 quarter = nce_times(self, nce_expression_constant(self, 0.25), square),
                 first = nce_expression_unary(self, NCE_EXP,
                                              nce_expression_unary(self, NCE_LOG1P, order)),
                 top = nce_plus(self, first, nce_expression_constant(self, RAISED - 1)),
                 at_top = log_reduced_bessel(self, top, square),
                 above = log_reduced_bessel(self, nce_plus(self, top, NCE_ONE), square);
    size_t ratio = nce_expression_unary(self, NCE_EXP, nce_minus(self, at_top, above)),
           product = NCE_ONE;
    for (int step = RAISED; step > 0; step--) {
        ratio = nce_plus(self, nce_plus(self, order, nce_expression_constant(self, step)),
                         nce_over(self, quarter, ratio));
        product = nce_times(self, product, ratio);
    }
    const size_t half = nce_times(self, nce_expression_constant(self, 0.5), x),
                 power = nce_expression_binary(self, NCE_GUARD, order, plain_log(self, half));
    return nce_expression_unary(
        self, NCE_EXP, nce_plus(self, nce_plus(self, at_top, plain_log(self, product)), power));
}
