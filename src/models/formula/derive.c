#include "models/formula/derive.h"

#include <math.h>
#include <stdlib.h>

enum { SHORT_SUM = 2 };

/* A term of an adjoint. Lists are numbered from 1. */
typedef struct nce_share {
    nce_sum_term term;
    size_t older;
} share;

/* scale · exp(rate · a² − shift) */
static size_t bell(nce_expression *g, size_t a, double scale, double rate, size_t shift)
{
    const size_t exponent =
        nce_minus(g, nce_times(g, nce_expression_constant(g, rate), nce_times(g, a, a)), shift);
    return nce_times(g, nce_expression_constant(g, scale),
                     nce_expression_unary(g, NCE_EXP, exponent));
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
    case NCE_DIVIDE: return nce_over(g, NCE_ONE, b);
    case NCE_POWER:
        return nce_times(g, b, nce_expression_binary(g, NCE_POWER, a, nce_minus(g, b, NCE_ONE)));
    case NCE_MIN: return nce_expression_binary(g, NCE_AT_MOST, a, b);
    case NCE_MAX: return nce_expression_binary(g, NCE_AT_MOST, b, a);
    case NCE_EXP: return at;
    case NCE_EXPM1: return nce_expression_unary(g, NCE_EXP, a);
    case NCE_TAN: return nce_plus(g, NCE_ONE, nce_times(g, at, at));
    case NCE_ATAN: return nce_over(g, NCE_ONE, nce_plus(g, NCE_ONE, nce_times(g, a, a)));
    case NCE_ATAN2: return nce_over(g, b, nce_plus(g, nce_times(g, a, a), nce_times(g, b, b)));
    case NCE_ERF: return bell(g, a, M_2_SQRTPI, -1, NCE_ZERO);
    case NCE_PNORM: return bell(g, a, 1 / sqrt(2 * M_PI), -0.5, NCE_ZERO);
    case NCE_LOG_PNORM: return bell(g, a, 1 / sqrt(2 * M_PI), -0.5, at);
    case NCE_LOG: return nce_over(g, NCE_ONE, a);
    case NCE_LOG1P: return nce_over(g, NCE_ONE, nce_plus(g, NCE_ONE, a));
    case NCE_SQRT: return nce_over(g, nce_expression_constant(g, 0.5), at);
    case NCE_ABS: return nce_expression_unary(g, NCE_SIGN, a);
    case NCE_SIN: return nce_expression_unary(g, NCE_COS, a);
    case NCE_COS: return nce_minus(g, NCE_ZERO, nce_expression_unary(g, NCE_SIN, a));
    case NCE_TANH: return nce_minus(g, NCE_ONE, nce_times(g, at, at));
    case NCE_COSH: return nce_expression_unary(g, NCE_SINH, a);
    case NCE_SINH: return nce_expression_unary(g, NCE_COSH, a);
    case NCE_SOFTPLUS: return nce_expression_unary(g, NCE_SIGMOID, a);
    case NCE_SIGMOID: return nce_times(g, at, nce_minus(g, NCE_ONE, at));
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
    case NCE_DIVIDE: return nce_times(g, at, nce_over(g, nce_expression_constant(g, -1), b));
    case NCE_POWER:
        return nce_expression_binary(g, NCE_GUARD, at, nce_expression_unary(g, NCE_LOG, a));
    case NCE_ATAN2:
        return nce_over(g, nce_minus(g, NCE_ZERO, a),
                        nce_plus(g, nce_times(g, a, a), nce_times(g, b, b)));
    case NCE_MIN: return nce_expression_binary(g, NCE_LESS, b, a);
    case NCE_MAX: return nce_expression_binary(g, NCE_LESS, a, b);
    default: return NCE_ZERO;
    }
}

size_t nce_partial(nce_expression *expression, size_t node, size_t side)
{
    return side ? in_second(expression, node) : in_first(expression, node);
}

nce_sum_term nce_guarded_term(nce_expression *expression, double scale, size_t a, size_t b,
                              size_t c)
{
    const size_t all[] = {a, b, c};
    nce_sum_term term = {scale, NCE_ONE, NCE_ONE, NCE_ONE};
    for (const size_t *one = all; one < all + NCE_LENGTH(all); one++)
        if (expression->nodes[*one].kind == NCE_CONSTANT &&
            isfinite(expression->nodes[*one].value)) {
            term.scale *= expression->nodes[*one].value;
        } else if (expression->nodes[*one].on_columns) {
            term.a = nce_expression_binary(expression, NCE_GUARD, term.a, term.b);
            term.b = *one;
        } else {
            term.factor = nce_expression_binary(expression, NCE_GUARD, term.factor, *one);
        }
    return term;
}

static void add_share(nce_sweep *self, size_t node, nce_sum_term term)
{
    self->expression->full |= self->shared + 1 == self->expression->capacity;
    if (self->expression->full)
        return;
    self->shares[++self->shared] = (share){term, self->newest[node]};
    self->newest[node] = self->shared;
}

/* Where one factor is zero the other may be infinite, as log x is in the derivative of x^a at 0. A
 * short sum goes on as its terms, where they can take the factor without a vector of their own. */
static void pass_back(nce_sweep *self, size_t adjoint, size_t factor, size_t node)
{
    nce_expression *g = self->expression;
    const nce_node from = g->nodes[adjoint];
    const bool opens =
        from.kind == NCE_SUM && from.b <= SHORT_SUM &&
        (!g->nodes[factor].on_columns || (from.b == 1 && g->terms[from.a].a == NCE_ONE));
    if (!opens)
        add_share(self, node, nce_guarded_term(g, 1, adjoint, factor, NCE_ONE));
    for (size_t t = 0; opens && t < from.b; t++) {
        const nce_sum_term own = g->terms[from.a + t];
        nce_sum_term term = nce_guarded_term(g, own.scale, own.a, own.b, factor);
        term.factor = nce_expression_binary(g, NCE_GUARD, own.factor, term.factor);
        add_share(self, node, term);
    }
}

/* An adjoint that is a multiple of one vector goes on as that. */
static void pass_to_operands(nce_sweep *self, size_t at)
{
    nce_expression *g = self->expression;
    const nce_node node = g->nodes[at], adjoint = g->nodes[self->adjoints[at]];
    const nce_sum_term own =
        adjoint.kind == NCE_SUM && adjoint.b == 1 && g->terms[adjoint.a].a == NCE_ONE
            ? g->terms[adjoint.a]
            : (nce_sum_term){1, NCE_ONE, NCE_ONE, self->adjoints[at]};
    for (size_t o = 0; o < nce_count_operands(&node); o++) {
        const size_t operand = nce_operand_of(g, &node, o), first = o - o % 3;
        if (!g->nodes[operand].on_parameters)
            continue;
        if (node.kind == NCE_OPERATION) {
            pass_back(self, self->adjoints[at], nce_partial(g, at, o), operand);
            continue;
        }
        nce_sum_term term =
            nce_guarded_term(g, own.scale * g->terms[node.a + o / 3].scale, own.b,
                             nce_operand_of(g, &node, first + (o == first)),
                             nce_operand_of(g, &node, first + 2 - (o == first + 2)));
        term.factor = nce_expression_binary(g, NCE_GUARD, own.factor, term.factor);
        add_share(self, operand, term);
    }
}

static int compare_descending(const void *a, const void *b)
{
    return (*(const size_t *)a < *(const size_t *)b) - (*(const size_t *)a > *(const size_t *)b);
}

/* Until they are all listed, an adjoint marks a node as listed. */
static void list_nodes(nce_sweep *self, size_t root)
{
    const nce_expression *g = self->expression;
    for (; self->count; self->count--)
        self->adjoints[self->order[self->count - 1]] = NCE_ZERO;
    self->order[self->count++] = root;
    for (const size_t *at = self->order; at < self->order + self->count; at++)
        for (size_t o = 0; o < nce_count_operands(&g->nodes[*at]); o++) {
            const size_t operand = nce_operand_of(g, &g->nodes[*at], o);
            if (g->nodes[operand].on_parameters && self->adjoints[operand] == NCE_ZERO)
                self->adjoints[self->order[self->count++] = operand] = NCE_ONE;
        }
    qsort(self->order, self->count, sizeof *self->order, compare_descending);
    for (const size_t *at = self->order; at < self->order + self->count; at++)
        self->adjoints[*at] = self->newest[*at] = 0;
}

void nce_sweep_back(nce_sweep *self, size_t root)
{
    nce_expression *g = self->expression;
    list_nodes(self, root);
    self->shared = 0;
    for (const size_t *at = self->order; at < self->order + self->count; at++) {
        const size_t began = g->pending_count;
        for (size_t s = self->newest[*at]; s; s = self->shares[s].older)
            nce_add_term(g, self->shares[s].term);
        self->adjoints[*at] = *at == root ? NCE_ONE : nce_end_sum(g, began, NCE_GUARD);
        if (self->adjoints[*at] != NCE_ZERO)
            pass_to_operands(self, *at);
    }
}

nce_status nce_sweep_new(nce_context *context, nce_expression *expression, size_t nodes,
                         nce_sweep *self)
{
    *self = (nce_sweep){expression};
    NCE_NEW(context, self->order, nodes);
    NCE_NEW(context, self->adjoints, nodes);
    NCE_NEW(context, self->newest, nodes);
    /* A node gives at most so many shares. */
    NCE_NEW(context, self->shares,
            nce_min(expression->capacity, 1 + 3 * expression->term_count + 2 * nodes * SHORT_SUM));
    return NCE_OK;
}

nce_status nce_expression_gradient(nce_context *context, nce_expression *self, size_t root,
                                   size_t count, size_t *derivatives)
{
    nce_allocation *mark = nce_memory_mark(context);
    nce_sweep sweep;
    NCE_TRY(nce_sweep_new(context, self, root + 1, &sweep));
    nce_sweep_back(&sweep, root);
    for (size_t j = 0; j < count; j++)
        derivatives[j] = NCE_ZERO;
    for (const size_t *at = sweep.order; at < sweep.order + sweep.count; at++)
        if (self->nodes[*at].kind == NCE_PARAMETER)
            derivatives[self->nodes[*at].a] = sweep.adjoints[*at];
    nce_memory_release(context, mark);
    return nce_expression_check(context, self);
}
