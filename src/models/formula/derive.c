/* Reverse-mode differentiation. A derivative is more nodes, so it can be differentiated again. */
#include "models/formula/expression.h"

#include <math.h>

static size_t times(nce_expression *g, size_t a, size_t b)
{
    return nce_expression_binary(g, NCE_MULTIPLY, a, b);
}

static size_t minus(nce_expression *g, size_t a, size_t b)
{
    return nce_expression_binary(g, NCE_SUBTRACT, a, b);
}

static size_t over(nce_expression *g, size_t a, size_t b)
{
    return nce_expression_binary(g, NCE_DIVIDE, a, b);
}

static size_t plus(nce_expression *g, size_t a, size_t b)
{
    return nce_expression_binary(g, NCE_ADD, a, b);
}

/* scale · exp(rate · a² − shift) */
static size_t bell(nce_expression *g, size_t a, double scale, double rate, size_t shift)
{
    const size_t exponent =
        minus(g, times(g, nce_expression_constant(g, rate), times(g, a, a)), shift);
    return times(g, nce_expression_constant(g, scale), nce_expression_unary(g, NCE_EXP, exponent));
}

/* The derivative of node `at` in its first operand. */
static size_t in_first(nce_expression *g, size_t at)
{
    const size_t a = g->nodes[at].a, b = g->nodes[at].b;
    switch (g->nodes[at].operation) {
    case NCE_ADD:
    case NCE_WHERE:
    case NCE_SUBTRACT: return NCE_ONE;
    case NCE_MULTIPLY:
    case NCE_GUARD: return b;
    case NCE_DIVIDE: return over(g, NCE_ONE, b);
    case NCE_POWER:
        return times(g, b, nce_expression_binary(g, NCE_POWER, a, minus(g, b, NCE_ONE)));
    case NCE_MIN: return nce_expression_binary(g, NCE_AT_MOST, a, b);
    case NCE_MAX: return nce_expression_binary(g, NCE_AT_MOST, b, a);
    case NCE_EXP: return at;
    case NCE_EXPM1: return nce_expression_unary(g, NCE_EXP, a);
    case NCE_TAN: return plus(g, NCE_ONE, times(g, at, at));
    case NCE_ATAN: return over(g, NCE_ONE, plus(g, NCE_ONE, times(g, a, a)));
    case NCE_ATAN2: return over(g, b, plus(g, times(g, a, a), times(g, b, b)));
    case NCE_ERF: return bell(g, a, M_2_SQRTPI, -1, NCE_ZERO);
    case NCE_PNORM: return bell(g, a, 1 / sqrt(2 * M_PI), -0.5, NCE_ZERO);
    case NCE_LOG_PNORM: return bell(g, a, 1 / sqrt(2 * M_PI), -0.5, at);
    case NCE_LOG: return over(g, NCE_ONE, a);
    case NCE_LOG1P: return over(g, NCE_ONE, plus(g, NCE_ONE, a));
    case NCE_SQRT: return over(g, nce_expression_constant(g, 0.5), at);
    case NCE_ABS: return nce_expression_unary(g, NCE_SIGN, a);
    case NCE_SIN: return nce_expression_unary(g, NCE_COS, a);
    case NCE_COS: return minus(g, NCE_ZERO, nce_expression_unary(g, NCE_SIN, a));
    case NCE_TANH: return minus(g, NCE_ONE, times(g, at, at));
    case NCE_COSH: return nce_expression_unary(g, NCE_SINH, a);
    case NCE_SINH: return nce_expression_unary(g, NCE_COSH, a);
    case NCE_SOFTPLUS: return nce_expression_unary(g, NCE_SIGMOID, a);
    case NCE_SIGMOID: return times(g, at, minus(g, NCE_ONE, at));
    case NCE_LGAMMA: return nce_expression_unary(g, NCE_DIGAMMA, a);
    case NCE_DIGAMMA: return nce_expression_unary(g, NCE_TRIGAMMA, a);
    default: return NCE_ZERO; /* steps, and what only a third derivative would meet */
    }
}

static size_t in_second(nce_expression *g, size_t at)
{
    const size_t a = g->nodes[at].a, b = g->nodes[at].b;
    switch (g->nodes[at].operation) {
    case NCE_ADD: return NCE_ONE;
    case NCE_SUBTRACT: return nce_expression_constant(g, -1);
    case NCE_MULTIPLY:
    case NCE_GUARD: return a;
    case NCE_DIVIDE: return times(g, at, over(g, nce_expression_constant(g, -1), b));
    case NCE_POWER:
        return nce_expression_binary(g, NCE_GUARD, at, nce_expression_unary(g, NCE_LOG, a));
    case NCE_ATAN2: return over(g, minus(g, NCE_ZERO, a), plus(g, times(g, a, a), times(g, b, b)));
    case NCE_MIN: return nce_expression_binary(g, NCE_LESS, b, a);
    case NCE_MAX: return nce_expression_binary(g, NCE_LESS, a, b);
    default: return NCE_ZERO;
    }
}

/* Where one factor is zero the other may be infinite, as log x is in the derivative of x^a at 0. */
static void pass_back(nce_expression *g, size_t adjoint, size_t factor, size_t *total)
{
    *total = plus(g, *total, nce_expression_binary(g, NCE_GUARD, adjoint, factor));
}

static bool depends(const nce_expression *g, size_t node, nce_node_kind kind)
{
    return kind == NCE_PARAMETER ? g->nodes[node].on_parameters : g->nodes[node].on_columns;
}

nce_status nce_expression_gradient(nce_context *context, nce_expression *self, size_t root,
                                   nce_node_kind kind, size_t count, size_t *derivatives)
{
    nce_allocation *mark = nce_memory_mark(context);
    size_t *adjoints;
    NCE_NEW(context, adjoints, root + 1);
    adjoints[root] = NCE_ONE;
    for (size_t j = 0; j < count; j++)
        derivatives[j] = NCE_ZERO;
    for (size_t at = root; at > NCE_ONE; at--) {
        const nce_node node = self->nodes[at];
        if (node.kind == kind)
            derivatives[node.a] = adjoints[at];
        if (node.kind != NCE_OPERATION || adjoints[at] == NCE_ZERO)
            continue;
        if (depends(self, node.a, kind))
            pass_back(self, adjoints[at], in_first(self, at), &adjoints[node.a]);
        if (depends(self, node.b, kind))
            pass_back(self, adjoints[at], in_second(self, at), &adjoints[node.b]);
    }
    nce_memory_release(context, mark);
    if (self->full)
        return NCE_FAIL(context, NCE_ERROR_USAGE,
                        "the formula is too large: with its derivatives it has over %d operations",
                        NCE_MOST_NODES);
    return NCE_OK;
}
