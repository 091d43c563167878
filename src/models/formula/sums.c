/* A sum is one node, whose terms are products with their row-independent parts taken out. */
#include "models/formula/expression.h"

#include <stdlib.h>
#include <string.h>

enum { DEEPEST_PRODUCT = 8, DEEPEST = 400 };

void nce_add_term(nce_expression *self, nce_sum_term term)
{
    if (self->nodes[term.factor].kind == NCE_CONSTANT) {
        term.scale *= self->nodes[term.factor].value;
        term.factor = NCE_ONE;
    }
    if (term.b == NCE_ONE)
        term = (nce_sum_term){term.scale, term.factor, NCE_ONE, term.a};
    self->full |= self->pending_count == self->capacity;
    if (!self->full && term.scale != 0)
        self->pending[self->pending_count++] = term;
}

nce_sum_term nce_term_of(const nce_expression *self, double scale, size_t a, size_t b)
{
    if (!self->nodes[a].on_columns)
        return (nce_sum_term){scale, a, NCE_ONE, b};
    return self->nodes[b].on_columns ? (nce_sum_term){scale, NCE_ONE, a, b}
                                     : (nce_sum_term){scale, b, NCE_ONE, a};
}

/* A node that is used twice stays whole, since a − a must be 0 however large a is. */
typedef struct gathering {
    nce_expression *expression;
    size_t known;  /* nodes, for each of which the rest has: */
    size_t *found; /* what it became, or 0 */
    uint8_t *uses; /* up to 2 */
} gathering;

static bool is_shared(const gathering *self, size_t at)
{
    return at < self->known && self->uses[at] > 1;
}

static nce_sum_term as_product(const gathering *state, size_t at, int depth)
{
    nce_expression *self = state->expression;
    const nce_node node = self->nodes[at];
    depth *= !is_shared(state, at);
    if (node.kind == NCE_CONSTANT)
        return (nce_sum_term){node.value, NCE_ONE, NCE_ONE, NCE_ONE};
    if (depth && nce_is_made_by(self, at, NCE_SUBTRACT) && node.a == NCE_ZERO) {
        nce_sum_term negated = as_product(state, node.b, depth - 1);
        negated.scale *= -1;
        return negated;
    }
    if (!depth || !nce_is_made_by(self, at, NCE_MULTIPLY))
        return node.on_columns ? (nce_sum_term){1, NCE_ONE, NCE_ONE, at}
                               : (nce_sum_term){1, at, NCE_ONE, NCE_ONE};
    const nce_sum_term left = as_product(state, node.a, depth - 1),
                       right = as_product(state, node.b, depth - 1),
                       *only = left.b == NCE_ONE    ? &right
                               : right.b == NCE_ONE ? &left
                                                    : NULL;
    return (nce_sum_term){left.scale * right.scale, nce_times(self, left.factor, right.factor),
                          only ? only->a : nce_times(self, left.a, left.b),
                          only ? only->b : nce_times(self, right.a, right.b)};
}

static bool is_addition(const nce_expression *self, size_t at)
{
    return self->nodes[at].on_columns &&
           (nce_is_made_by(self, at, NCE_ADD) || nce_is_made_by(self, at, NCE_SUBTRACT));
}

static void add_parts(const gathering *state, double sign, size_t at, int depth)
{
    nce_expression *self = state->expression;
    for (bool is_top = depth == DEEPEST;
         depth && !self->full && is_addition(self, at) && (is_top || !is_shared(state, at));
         at = self->nodes[at].a, is_top = false)
        add_parts(state, self->nodes[at].operation == NCE_ADD ? sign : -sign, self->nodes[at].b,
                  depth - 1);
    const nce_sum_term term = as_product(state, at, DEEPEST_PRODUCT);
    nce_add_term(self, (nce_sum_term){sign * term.scale, term.factor, nce_min(term.a, term.b),
                                      nce_max(term.a, term.b)});
}

void nce_add_parts(nce_expression *self, double sign, size_t node)
{
    add_parts(&(gathering){self}, sign, node, DEEPEST);
}

static int compare_terms(const void *first, const void *second)
{
    const nce_sum_term *p = first, *q = second;
    if (p->a != q->a || p->b != q->b)
        return (p->a != q->a ? p->a < q->a : p->b < q->b) ? -1 : 1;
    return p->factor != q->factor ? (p->factor < q->factor ? -1 : 1)
                                  : (p->scale > q->scale) - (p->scale < q->scale);
}

size_t nce_end_sum(nce_expression *self, size_t began, nce_operation operation)
{
    nce_sum_term *given = self->pending + began, *terms = self->terms + self->term_count;
    const size_t count = self->pending_count - began;
    nce_node node = {NCE_SUM, operation, self->term_count};
    self->pending_count = began;
    self->full |= self->term_count + count > self->capacity;
    if (self->full || !count)
        return NCE_ZERO;
    qsort(given, count, sizeof *given, compare_terms);
    for (const nce_sum_term *term = given; term < given + count; term++) {
        if (term > given && term->a == term[-1].a && term->b == term[-1].b &&
            term->factor == term[-1].factor)
            terms[node.b - 1].scale += term->scale;
        else
            terms[node.b++] = *term;
        node.on_columns |= term->b != NCE_ONE;
        node.on_parameters |= self->nodes[term->factor].on_parameters ||
                              self->nodes[term->a].on_parameters ||
                              self->nodes[term->b].on_parameters;
    }
    if (node.b == 1 && terms->b == NCE_ONE)
        return nce_times(self, nce_expression_constant(self, terms->scale), terms->factor);
    if (node.b == 1 && terms->scale == 1 && terms->factor == NCE_ONE && terms->a == NCE_ONE)
        return terms->b;
    const size_t before = self->count, at = nce_expression_intern(self, node);
    self->term_count += self->count > before ? node.b : 0;
    return at;
}

/* Two plain terms are as quick as one operation. */
static bool is_worth_a_sum(const nce_expression *self, size_t began)
{
    bool is = self->pending_count > began + 2;
    for (const nce_sum_term *term = self->pending + began;
         !is && term < self->pending + self->pending_count; term++)
        is = term->a != NCE_ONE ||
             (term->b != NCE_ONE && (term->factor != NCE_ONE || term->scale * term->scale != 1));
    return is;
}

static size_t gather(const gathering *self, size_t at, int depth)
{
    nce_expression *all = self->expression;
    const nce_node node = all->nodes[at];
    const size_t began = all->pending_count;
    if (!node.on_columns || node.kind == NCE_COLUMN || !depth)
        return at;
    if (at < self->known && self->found[at])
        return self->found[at];
    if (is_addition(all, at))
        add_parts(self, 1, at, DEEPEST);
    for (size_t t = 0; node.kind == NCE_SUM && t < node.b; t++)
        nce_add_term(all, all->terms[node.a + t]);
    size_t result;
    if (node.kind == NCE_SUM || is_worth_a_sum(all, began)) {
        for (nce_sum_term *term = all->pending + began; term < all->pending + all->pending_count;
             term++) {
            term->a = gather(self, term->a, depth - 1);
            term->b = gather(self, term->b, depth - 1);
        }
        result = nce_end_sum(all, began, node.kind == NCE_SUM ? node.operation : NCE_ADD);
    } else {
        all->pending_count = began;
        const size_t a = gather(self, node.a, depth - 1);
        result = nce_expression_binary(all, node.operation, a, gather(self, node.b, depth - 1));
    }
    if (at < self->known)
        self->found[at] = result;
    return result;
}

nce_status nce_gather_sums(nce_context *context, nce_expression *self, size_t *root)
{
    nce_allocation *mark = nce_memory_mark(context);
    gathering state = {self, .known = *root + 1};
    NCE_NEW(context, state.found, state.known);
    NCE_NEW(context, state.uses, state.known);
    state.uses[*root] = 1;
    for (size_t at = state.known; at-- > 0;)
        for (size_t o = 0; state.uses[at] && o < nce_count_operands(&self->nodes[at]); o++) {
            uint8_t *own = &state.uses[nce_operand_of(self, &self->nodes[at], o)];
            *own = *own ? 2 : 1;
        }
    *root = gather(&state, *root, DEEPEST);
    nce_memory_release(context, mark);
    return nce_expression_check(context, self);
}
