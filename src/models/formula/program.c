/* From an expression to its program. */
#include "models/formula/program.h"

#include <stdlib.h>

/* A root's terms. `single` is room for one. */
static const nce_sum_term *terms_of(const nce_expression *expression, size_t root,
                                    nce_sum_term *single, size_t *count)
{
    const nce_node *node = &expression->nodes[root];
    const bool is_product = node->on_columns && (nce_is_made_by(expression, root, NCE_GUARD) ||
                                                 nce_is_made_by(expression, root, NCE_MULTIPLY));
    *count = node->kind == NCE_SUM ? node->b : root != NCE_ZERO;
    *single = is_product ? nce_term_of(expression, 1, node->a, node->b)
                         : nce_term_of(expression, 1, root, NCE_ONE);
    return node->kind == NCE_SUM ? expression->terms + node->a : single;
}

static void mark_wanted(const nce_expression *expression, const nce_stage *wanted, bool *marks)
{
    for (const size_t *root = wanted->roots; root < wanted->roots + wanted->count; root++) {
        nce_sum_term single;
        size_t count;
        const nce_sum_term *terms = terms_of(expression, *root, &single, &count);
        marks[*root] |= !wanted->as_results;
        for (const nce_sum_term *term = terms; wanted->as_results && term < terms + count; term++)
            marks[term->factor] = marks[term->a] = marks[term->b] = true;
    }
    nce_expression_mark_operands(expression, marks);
}

nce_place nce_place_of(const nce_program *self, size_t node)
{
    const nce_node *about = &self->expression->nodes[node];
    if (about->kind == NCE_COLUMN)
        return (nce_place){NCE_IN_BLOCK, (uint32_t)about->a};
    if (!about->on_columns)
        return (nce_place){NCE_SCALARS, (uint32_t)self->lane_slots[self->slots[node]]};
    return (nce_place){about->on_parameters ? NCE_OWN_WORK : NCE_SHARED_WORK,
                       (uint32_t)self->slots[node]};
}

nce_summand nce_summand_of(const nce_program *self, nce_sum_term term)
{
    const nce_place ones = {NCE_ONES};
    return (nce_summand){term.scale, (uint32_t)self->slots[term.factor],
                         term.a == NCE_ONE ? ones : nce_place_of(self, term.a),
                         term.b == NCE_ONE ? ones : nce_place_of(self, term.b)};
}

/* Lane slot 0 takes the scalars that need none. */
static void give_lanes(nce_program *self, size_t node)
{
    if (!self->expression->nodes[node].on_columns && !self->lane_slots[self->slots[node]])
        self->lane_slots[self->slots[node]] = self->lane_count++;
}

static nce_status add_step(nce_context *context, nce_program *self, size_t stage, size_t at)
{
    const nce_node *node = &self->expression->nodes[at];
    nce_instruction *step = &self->steps[stage][self->lengths[stage]++];
    self->slots[at] = self->work++;
    *step = (nce_instruction){at, node->operation, nce_place_of(self, at)};
    if (node->kind == NCE_OPERATION) {
        give_lanes(self, node->a);
        give_lanes(self, node->b);
        step->a = nce_place_of(self, node->a);
        step->b = nce_place_of(self, node->b);
        return NCE_OK;
    }
    nce_summand *terms;
    NCE_NEW(context, terms, node->b);
    for (size_t t = 0; t < node->b; t++)
        terms[t] = nce_summand_of(self, self->expression->terms[node->a + t]);
    step->terms = terms;
    step->count = node->b;
    return NCE_OK;
}

typedef struct owned {
    nce_summand term;
    size_t owner, place;
} owned;

static int compare_owned(const void *first, const void *second)
{
    const owned *p = first, *q = second;
    if (!nce_is_same_place(p->term.a, q->term.a))
        return (p->term.a.area != q->term.a.area ? p->term.a.area < q->term.a.area
                                                 : p->term.a.slot < q->term.a.slot)
                   ? -1
                   : 1;
    return (p->place > q->place) - (p->place < q->place);
}

static nce_status add_results(nce_context *context, const nce_program *self,
                              const nce_stage *wanted, nce_results *results)
{
    nce_sum_term single;
    size_t count;
    owned *all;
    results->count = wanted->count;
    NCE_NEW(context, results->begins, wanted->count + 1);
    for (size_t r = 0; r < wanted->count; r++) {
        terms_of(self->expression, wanted->roots[r], &single, &count);
        results->begins[r + 1] = results->begins[r] + count;
    }
    const size_t total = results->begins[wanted->count];
    NCE_NEW(context, results->terms, total);
    NCE_NEW(context, results->sorted, total);
    NCE_NEW(context, results->owners, total);
    nce_allocation *mark = nce_memory_mark(context);
    NCE_NEW(context, all, total);
    for (size_t r = 0, t = 0; r < wanted->count; r++)
        for (const nce_sum_term *term =
                 terms_of(self->expression, wanted->roots[r], &single, &count);
             t < results->begins[r + 1]; t++)
            all[t] = (owned){results->terms[t] = nce_summand_of(self, *term++), r, t};
    qsort(all, total, sizeof *all, compare_owned);
    for (size_t t = 0; t < total; t++) {
        results->sorted[t] = all[t].term;
        results->owners[t] = all[t].owner;
    }
    nce_memory_release(context, mark);
    return NCE_OK;
}

/* Gives a slot to each node that the stage needs and no earlier one did. */
static nce_status add_stage(nce_context *context, nce_program *self, size_t stage,
                            const nce_stage *wanted, bool *needed, bool *placed)
{
    const nce_expression *expression = self->expression;
    size_t count = 0;
    mark_wanted(expression, wanted, needed);
    for (size_t at = 0; at < expression->count; at++)
        count += needed[at] && !placed[at] && expression->nodes[at].on_columns;
    NCE_NEW(context, self->steps[stage], count);
    for (size_t at = 0; at < expression->count; at++) {
        if (!needed[at] || placed[at] || expression->nodes[at].kind == NCE_COLUMN)
            continue;
        placed[at] = true;
        if (expression->nodes[at].on_columns)
            NCE_TRY(add_step(context, self, stage, at));
        else
            self->scalar_nodes[self->slots[at] = self->scalar_count++] = at;
    }
    for (size_t r = 0; !wanted->as_results && r < wanted->count; r++)
        give_lanes(self, wanted->roots[r]);
    return wanted->as_results ? add_results(context, self, wanted, &self->results[stage]) : NCE_OK;
}

nce_status nce_program_new(nce_context *context, const nce_expression *expression,
                           const nce_stage *stages, size_t count, size_t capacity,
                           nce_program *self)
{
    *self = (nce_program){.expression = expression, .lane_count = 1};
    bool *needed, *placed;
    NCE_NEW(context, needed, expression->count);
    NCE_NEW(context, placed, expression->count);
    NCE_NEW(context, self->slots, expression->count);
    NCE_NEW(context, self->lane_slots, expression->count);
    NCE_NEW(context, self->scalar_nodes, expression->count);
    needed[NCE_ONE] = true;
    for (size_t stage = 0; stage < count; stage++)
        NCE_TRY(add_stage(context, self, stage, &stages[stage], needed, placed));
    NCE_NEW(context, self->scalars, capacity * self->scalar_count);
    NCE_NEW(context, self->lanes, capacity * self->lane_count * NCE_LANES);
    return NCE_OK;
}
