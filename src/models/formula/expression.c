#include "models/formula/expression.h"

#include <math.h>
#include <string.h>

enum { BUCKET_BITS = 18, MOST_MULTIPLIED = 64, DEEPEST_SUM = 12 };
static const double TINY = 1e-6;

static size_t intern(nce_expression *self, nce_node node)
{
    uint64_t hash;
    memcpy(&hash, &node.value, sizeof hash);
    hash = (hash ^ node.a << 36 ^ node.b << 12 ^ node.operation << 2 ^ node.kind) *
           0x9e3779b97f4a7c15U;
    size_t at = hash >> (64 - BUCKET_BITS);
    for (; self->buckets[at]; at = (at + 1) % (1U << BUCKET_BITS)) {
        const nce_node *other = &self->nodes[self->buckets[at] - 1];
        if (other->kind == node.kind && other->operation == node.operation && other->a == node.a &&
            other->b == node.b && other->value == node.value)
            return self->buckets[at] - 1;
    }
    self->full |= self->count == NCE_MOST_NODES;
    if (self->full)
        return NCE_ZERO;
    self->nodes[self->count++] = node;
    self->buckets[at] = (uint32_t)self->count;
    return self->count - 1;
}

nce_status nce_expression_new(nce_context *context, nce_expression **self)
{
    NCE_NEW(context, *self, 1);
    NCE_NEW(context, (*self)->nodes, NCE_MOST_NODES);
    NCE_NEW(context, (*self)->buckets, 1U << BUCKET_BITS);
    (*self)->kernels = context->kernels;
    nce_expression_constant(*self, 0);
    nce_expression_constant(*self, 1);
    return NCE_OK;
}

size_t nce_expression_constant(nce_expression *self, double value)
{
    return intern(self, (nce_node){NCE_CONSTANT, .value = value + 0.0});
}

size_t nce_expression_variable(nce_expression *self, nce_node_kind kind, size_t index)
{
    return intern(self, (nce_node){kind, .a = index, .on_parameters = kind == NCE_PARAMETER,
                                   .on_columns = kind == NCE_COLUMN});
}

static size_t fold(nce_expression *self, nce_operation operation, double a, double b)
{
    double left[NCE_LANES], right[NCE_LANES];
    self->kernels->apply(operation, left, nce_repeated(a, left), nce_repeated(b, right), NCE_LANES);
    return nce_expression_constant(self, left[0]);
}

static size_t multiplied_out(nce_expression *self, size_t base, int exponent)
{
    if (exponent < 0)
        return nce_expression_binary(self, NCE_DIVIDE, NCE_ONE,
                                     multiplied_out(self, base, -exponent));
    if (exponent == 0)
        return NCE_ONE;
    const size_t half = multiplied_out(self, base, exponent / 2);
    return nce_expression_binary(self, NCE_MULTIPLY,
                                 nce_expression_binary(self, NCE_MULTIPLY, half, half),
                                 exponent % 2 ? base : NCE_ONE);
}

size_t nce_expression_binary(nce_expression *self, nce_operation operation, size_t a, size_t b)
{
    const nce_node left = self->nodes[a], right = self->nodes[b];
    const bool product = operation == NCE_MULTIPLY || operation == NCE_GUARD;
    if (left.kind == NCE_CONSTANT && right.kind == NCE_CONSTANT)
        return fold(self, operation, left.value, right.value);
    if (product && (a == NCE_ZERO || b == NCE_ZERO))
        return NCE_ZERO;
    if ((operation == NCE_ADD && a == NCE_ZERO) || (product && a == NCE_ONE))
        return b;
    if (((operation == NCE_ADD || operation == NCE_SUBTRACT) && b == NCE_ZERO) ||
        ((product || operation == NCE_DIVIDE) && b == NCE_ONE))
        return a;
    if (operation == NCE_POWER && right.kind == NCE_CONSTANT &&
        fabs(right.value) <= MOST_MULTIPLIED && right.value == floor(right.value))
        return multiplied_out(self, a, (int)right.value);
    if (operation == NCE_MAX && left.kind == NCE_CONSTANT)
        return nce_expression_binary(self, NCE_MAX, b, a);
    if (operation == NCE_DIVIDE && left.on_columns &&
        !right.on_columns) /* divide once, not by row */
        return nce_expression_binary(self, NCE_MULTIPLY, a,
                                     nce_expression_binary(self, NCE_DIVIDE, NCE_ONE, b));
    return intern(self, (nce_node){NCE_OPERATION, operation, a, b, 0,
                                   left.on_parameters || right.on_parameters,
                                   left.on_columns || right.on_columns});
}

bool nce_is_guard(const nce_expression *self, const nce_node *node)
{
    if (node->kind != NCE_OPERATION || node->operation != NCE_MAX)
        return false;
    const nce_node *floor = &self->nodes[node->b];
    return self->nodes[node->a].on_parameters && floor->kind == NCE_CONSTANT && floor->value > 0 &&
           floor->value <= TINY;
}

static bool is_made_by(const nce_expression *self, size_t node, nce_operation operation)
{
    return self->nodes[node].kind == NCE_OPERATION && self->nodes[node].operation == operation;
}

/* factor · exp(exponent) */
typedef struct scaled {
    size_t factor, exponent;
} scaled;

static size_t log_size(nce_expression *self, scaled of)
{
    const size_t square = nce_expression_binary(self, NCE_MULTIPLY, of.factor, of.factor);
    return nce_expression_binary(
        self, NCE_ADD, of.exponent,
        nce_expression_binary(self, NCE_MULTIPLY, nce_expression_constant(self, 0.5),
                              nce_expression_binary(self, NCE_LOG, square, square)));
}

static size_t shifted(nce_expression *self, scaled of, size_t shift)
{
    const size_t gap = nce_expression_binary(self, NCE_SUBTRACT, of.exponent, shift);
    return nce_expression_binary(self, NCE_GUARD, of.factor,
                                 nce_expression_unary(self, NCE_EXP, gap));
}

/* Takes the exponentials out of products and sums, such as a mixture's, down to that depth. */
static scaled take_out_exponent(nce_expression *self, size_t at, int depth)
{
    const nce_node node = self->nodes[at];
    const bool sum = is_made_by(self, at, NCE_ADD), product = is_made_by(self, at, NCE_MULTIPLY);
    if (is_made_by(self, at, NCE_EXP))
        return (scaled){NCE_ONE, node.a};
    if (!depth || !(sum || product || is_made_by(self, at, NCE_DIVIDE)))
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
    return (scaled){
        nce_expression_binary(self, NCE_ADD, shifted(self, a, shift), shifted(self, b, shift)),
        shift};
}

/* Logarithms that would underflow, overflow or round as they are written. Under one, a guard would
 * leave a density above zero beyond its support. */
static size_t logarithm(nce_expression *self, size_t a)
{
    const nce_node of = self->nodes[a];
    if (nce_is_guard(self, &of))
        return logarithm(self, of.a);
    if (is_made_by(self, a, NCE_PNORM))
        return nce_expression_unary(self, NCE_LOG_PNORM, of.a);
    if (is_made_by(self, a, NCE_COSH)) { /* which would overflow */
        const size_t twice = nce_expression_binary(self, NCE_ADD, of.a, of.a),
                     rest = nce_expression_binary(self, NCE_ADD, of.a,
                                                  nce_expression_constant(self, M_LN2));
        return nce_expression_binary(self, NCE_SUBTRACT,
                                     nce_expression_unary(self, NCE_SOFTPLUS, twice), rest);
    }
    if (is_made_by(self, a, NCE_SUBTRACT) && of.a == NCE_ONE && is_made_by(self, of.b, NCE_PNORM))
        return nce_expression_unary(
            self, NCE_LOG_PNORM,
            nce_expression_binary(self, NCE_SUBTRACT, NCE_ZERO, self->nodes[of.b].a));
    if (!is_made_by(self, a, NCE_ADD) || (of.a != NCE_ONE && of.b != NCE_ONE)) {
        const scaled parts = take_out_exponent(self, a, DEEPEST_SUM);
        return nce_expression_binary(
            self, NCE_ADD, parts.exponent,
            nce_expression_binary(self, NCE_LOG, parts.factor, parts.factor));
    }
    const size_t rest = of.a == NCE_ONE ? of.b : of.a;
    return is_made_by(self, rest, NCE_EXP)
               ? nce_expression_unary(self, NCE_SOFTPLUS, self->nodes[rest].a)
               : nce_expression_unary(self, NCE_LOG1P, rest);
}

size_t nce_expression_unary(nce_expression *self, nce_operation operation, size_t a)
{
    return operation == NCE_LOG ? logarithm(self, a) : nce_expression_binary(self, operation, a, a);
}

void nce_expression_mark_columns(const nce_expression *self, size_t cols, bool *marks)
{
    for (const nce_node *node = self->nodes; node < self->nodes + self->count; node++)
        if (node->kind == NCE_COLUMN && node->a < cols)
            marks[node->a] = true;
}

nce_status nce_expression_has_period(nce_context *context, const nce_expression *self,
                                     size_t column, bool *found)
{
    bool *depends;
    NCE_NEW(context, depends, self->count);
    *found = false;
    for (size_t at = 0; at < self->count; at++) {
        const nce_node *node = &self->nodes[at];
        depends[at] = node->kind == NCE_OPERATION ? depends[node->a] || depends[node->b]
                                                  : node->kind == NCE_COLUMN && node->a == column;
        *found |= depends[at] && (is_made_by(self, at, NCE_SIN) || is_made_by(self, at, NCE_COS) ||
                                  is_made_by(self, at, NCE_TAN));
    }
    return NCE_OK;
}
