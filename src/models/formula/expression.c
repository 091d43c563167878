#include "models/formula/expression.h"

#include <math.h>
#include <string.h>

enum { MOST_MULTIPLIED = 64 };
static const double TINY = 1e-6;

static uint64_t mix(uint64_t hash, double value, size_t a, size_t b)
{
    uint64_t word;
    memcpy(&word, &value, sizeof word);
    hash = (hash ^ word ^ word >> 32 ^ a << 36 ^ b << 12) * 0x9e3779b97f4a7c15U;
    return hash ^ hash >> 32;
}

static bool is_same(const nce_expression *self, const nce_node *p, const nce_node *q)
{
    if (p->kind != q->kind || p->operation != q->operation || p->b != q->b)
        return false;
    bool same = p->kind == NCE_SUM || (p->a == q->a && p->value == q->value);
    for (size_t t = 0; same && p->kind == NCE_SUM && t < p->b; t++) {
        const nce_sum_term *one = &self->terms[p->a + t], *other = &self->terms[q->a + t];
        same = one->scale == other->scale && one->factor == other->factor && one->a == other->a &&
               one->b == other->b;
    }
    return same;
}

size_t nce_expression_intern(nce_expression *self, nce_node node)
{
    const size_t last = 2 * self->capacity - 1;
    uint64_t hash =
        mix(node.operation << 3 ^ node.kind, node.value, node.kind == NCE_SUM ? 0 : node.a, node.b);
    for (size_t t = 0; node.kind == NCE_SUM && t < node.b; t++) {
        const nce_sum_term *term = &self->terms[node.a + t];
        hash = mix(hash + term->factor, term->scale, term->a, term->b);
    }
    size_t at = hash >> 32 & last;
    for (; self->buckets[at]; at = (at + 1) & last)
        if (is_same(self, &self->nodes[self->buckets[at] - 1], &node))
            return self->buckets[at] - 1;
    self->full |= self->count == self->capacity;
    if (self->full)
        return NCE_ZERO;
    self->nodes[self->count++] = node;
    self->buckets[at] = (uint32_t)self->count;
    return self->count - 1;
}

nce_status nce_expression_of_size(nce_context *context, size_t capacity, nce_expression **self)
{
    NCE_NEW(context, *self, 1);
    (*self)->nodes = nce_reserve(context, capacity, sizeof(nce_node));
    (*self)->terms = nce_reserve(context, capacity, sizeof(nce_sum_term));
    (*self)->pending = nce_reserve(context, capacity, sizeof(nce_sum_term));
    if (!(*self)->nodes || !(*self)->terms || !(*self)->pending)
        return NCE_ERROR_MEMORY;
    NCE_NEW(context, (*self)->buckets, 2 * capacity);
    (*self)->capacity = capacity;
    (*self)->kernels = context->kernels;
    nce_expression_constant(*self, 0);
    nce_expression_constant(*self, 1);
    return NCE_OK;
}

nce_status nce_expression_check(nce_context *context, const nce_expression *self)
{
    return self->full ? NCE_FAIL(context, NCE_ERROR_USAGE,
                                 "the formula is too large: with its derivatives it has over %zu "
                                 "operations",
                                 self->capacity)
                      : NCE_OK;
}

size_t nce_expression_constant(nce_expression *self, double value)
{
    return nce_expression_intern(self, (nce_node){NCE_CONSTANT, .value = value + 0.0});
}

size_t nce_expression_variable(nce_expression *self, nce_node_kind kind, size_t index)
{
    return nce_expression_intern(self, (nce_node){kind, .a = index,
                                                  .on_parameters = kind == NCE_PARAMETER,
                                                  .on_columns = kind == NCE_COLUMN});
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
        return nce_expression_constant(
            self, nce_apply_once(self->kernels, operation, left.value, right.value));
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
    return nce_expression_intern(self, (nce_node){NCE_OPERATION, operation, a, b, 0,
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

size_t nce_expression_unary(nce_expression *self, nce_operation operation, size_t a)
{
    return operation == NCE_LOG ? nce_expression_log(self, a)
                                : nce_expression_binary(self, operation, a, a);
}

void nce_expression_mark_columns(const nce_expression *self, size_t cols, bool *marks)
{
    for (const nce_node *node = self->nodes; node < self->nodes + self->count; node++)
        if (node->kind == NCE_COLUMN && node->a < cols)
            marks[node->a] = true;
}

void nce_expression_mark_operands(const nce_expression *self, bool *marks)
{
    for (size_t at = self->count; at-- > 0;)
        for (size_t o = 0; marks[at] && o < nce_count_operands(&self->nodes[at]); o++)
            marks[nce_operand_of(self, &self->nodes[at], o)] = true;
}

nce_status nce_expression_has_period(nce_context *context, const nce_expression *self,
                                     size_t column, bool *found)
{
    bool *depends;
    NCE_NEW(context, depends, self->count);
    *found = false;
    for (size_t at = 0; at < self->count; at++) {
        const nce_node *node = &self->nodes[at];
        depends[at] = node->kind == NCE_COLUMN && node->a == column;
        for (size_t o = 0; o < nce_count_operands(node); o++)
            depends[at] |= depends[nce_operand_of(self, node, o)];
        *found |=
            depends[at] && (nce_is_made_by(self, at, NCE_SIN) ||
                            nce_is_made_by(self, at, NCE_COS) || nce_is_made_by(self, at, NCE_TAN));
    }
    return NCE_OK;
}

static size_t copy_sum(const nce_expression *self, const nce_node *node, const size_t *copies,
                       nce_expression *into)
{
    size_t total = NCE_ZERO;
    for (const nce_sum_term *term = self->terms + node->a, *end = term + node->b; term < end;
         term++)
        total = nce_plus(
            into, total,
            nce_times(
                into,
                nce_times(into, nce_expression_constant(into, term->scale), copies[term->factor]),
                nce_expression_binary(into, node->operation == NCE_GUARD ? NCE_GUARD : NCE_MULTIPLY,
                                      copies[term->a], copies[term->b])));
    return total;
}

nce_status nce_expression_copy(nce_context *context, const nce_expression *self, size_t root,
                               const size_t *parameters, const size_t *columns,
                               nce_expression *into, size_t *copy)
{
    nce_allocation *mark = nce_memory_mark(context);
    size_t *copies;
    bool *is_used;
    NCE_NEW(context, copies, self->count);
    NCE_NEW(context, is_used, self->count);
    is_used[root] = true;
    nce_expression_mark_operands(self, is_used);
    for (size_t at = 0; at <= root; at++) {
        const nce_node *node = &self->nodes[at];
        if (!is_used[at])
            continue;
        switch (node->kind) {
        case NCE_CONSTANT: copies[at] = nce_expression_constant(into, node->value); break;
        case NCE_PARAMETER: copies[at] = parameters ? parameters[node->a] : at; break;
        case NCE_COLUMN: copies[at] = columns[node->a]; break;
        case NCE_SUM: copies[at] = copy_sum(self, node, copies, into); break;
        default:
            copies[at] =
                nce_expression_binary(into, node->operation, copies[node->a], copies[node->b]);
        }
    }
    *copy = copies[root];
    nce_memory_release(context, mark);
    return NCE_OK;
}
