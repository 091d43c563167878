#include "models/formula/changes.h"

#include <stdlib.h>
#include <string.h>

typedef struct nce_column_code {
    nce_instruction *steps; /* the node of one that only serves a trade is NCE_ZERO */
    size_t count;
    nce_place result;
} column_code;

typedef struct facts {
    size_t seen,
        differenced; /* 1 + the last column that changed it, and that took its difference */
    nce_place spare, difference;
    bool is_read; /* some column's code reads its stored value */
} facts;

typedef struct compiler {
    nce_changes *changes;
    const nce_program *program;
    facts *all;
    size_t only_traded; /* if not NCE_ZERO, the one sum that may trade its terms */
    size_t column, slots;
    nce_summand *terms; /* room for those of a trade */
} compiler;

static const nce_node *node_of(const compiler *self, size_t node)
{
    return &self->program->expression->nodes[node];
}

static bool has_changed(const compiler *self, size_t node)
{
    const nce_node *about = node_of(self, node);
    return about->kind == NCE_COLUMN ? about->a == self->column
                                     : self->all[node].seen == self->column + 1;
}

static nce_place stored(const compiler *self, size_t node)
{
    self->all[node].is_read = true;
    if (node_of(self, node)->kind == NCE_COLUMN && has_changed(self, node))
        return (nce_place){NCE_BEFORE};
    return nce_place_of(self->program, node);
}

static nce_place latest(const compiler *self, size_t node)
{
    if (node_of(self, node)->kind == NCE_COLUMN)
        return nce_place_of(self->program, node);
    return has_changed(self, node) ? self->all[node].spare : stored(self, node);
}

static nce_place emit(compiler *self, bool on_parameters, nce_instruction step)
{
    column_code *code = &self->changes->columns[self->column];
    step.out =
        (nce_place){on_parameters ? NCE_OWN_SPARE : NCE_SHARED_SPARE, (uint32_t)self->slots++};
    code->steps[code->count++] = step;
    self->changes->total += 1 + (double)step.count / 4;
    return step.out;
}

static nce_place difference(compiler *self, size_t node)
{
    facts *own = &self->all[node];
    if (own->differenced != self->column + 1)
        own->difference = emit(
            self, node_of(self, node)->on_parameters,
            (nce_instruction){NCE_ZERO, NCE_SUBTRACT, .a = latest(self, node), stored(self, node)});
    own->differenced = self->column + 1;
    return own->difference;
}

static nce_summand place_term(const compiler *self, nce_sum_term term,
                              nce_place (*where)(const compiler *, size_t))
{
    nce_summand placed = nce_summand_of(self->program, term);
    placed.a = term.a == NCE_ONE ? placed.a : where(self, term.a);
    placed.b = term.b == NCE_ONE ? placed.b : where(self, term.b);
    return placed;
}

/* Gives the one or two terms by which a term changes. */
static size_t trade(compiler *self, nce_sum_term term, nce_summand *out)
{
    const bool first = has_changed(self, term.a), second = has_changed(self, term.b);
    if (!first && !second)
        return 0;
    *out = place_term(self, term, latest);
    if (term.a != NCE_ONE && first != second) {
        out->b = first ? out->b : out->a;
        out->a = difference(self, first ? term.a : term.b);
        return 1;
    }
    term.scale *= -1;
    out[1] = place_term(self, term, stored);
    return 2;
}

static nce_status update_sum(nce_context *context, compiler *self, size_t touched,
                             nce_instruction *step)
{
    const nce_node *sum = node_of(self, step->node);
    const nce_sum_term *terms = self->program->expression->terms + sum->a;
    const bool trades = 2 * touched + 1 < sum->b && sum->operation == NCE_ADD &&
                        (self->only_traded == NCE_ZERO || self->only_traded == step->node);
    step->count = 0;
    if (trades)
        self->terms[step->count++] =
            place_term(self, (nce_sum_term){1, NCE_ONE, NCE_ONE, step->node}, stored);
    for (const nce_sum_term *term = terms; term < terms + sum->b; term++)
        if (trades)
            step->count += trade(self, *term, self->terms + step->count);
        else
            self->terms[step->count++] = place_term(self, *term, latest);
    nce_summand *kept;
    NCE_NEW(context, kept, step->count);
    step->terms = memcpy(kept, self->terms, step->count * sizeof *kept);
    return NCE_OK;
}

static nce_status compile_column(nce_context *context, compiler *self)
{
    const nce_program *program = self->program;
    const nce_expression *expression = program->expression;
    for (size_t s = 0; s < program->lengths[0]; s++) {
        nce_instruction step = program->steps[0][s];
        const nce_node *node = node_of(self, step.node);
        size_t touched = !step.terms && (has_changed(self, node->a) || has_changed(self, node->b));
        for (size_t t = 0; t < step.count; t++)
            touched += has_changed(self, expression->terms[node->a + t].a) ||
                       has_changed(self, expression->terms[node->a + t].b);
        if (!touched)
            continue;
        if (step.terms) {
            NCE_TRY(update_sum(context, self, touched, &step));
        } else {
            step.a = latest(self, node->a);
            step.b = latest(self, node->b);
        }
        self->all[step.node].spare = emit(self, node->on_parameters, step);
        self->all[step.node].seen = self->column + 1;
    }
    return NCE_OK;
}

nce_status nce_changes_new(nce_context *context, const nce_program *program, size_t root,
                           size_t cols, nce_changes *self)
{
    const nce_expression *expression = program->expression;
    compiler state = {self, program};
    nce_instruction *room;
    *self = (nce_changes){program, .work = 1};
    NCE_NEW(context, self->columns, cols);
    NCE_NEW(context, state.all, expression->count);
    NCE_NEW(context, state.terms, expression->term_count);
    NCE_NEW(context, room, 2 * program->lengths[0] + 1);
    /* Where a formula branches, a sum on the other branch may be no number, and could not be
     * updated. */
    for (const nce_instruction *step = *program->steps; step < *program->steps + *program->lengths;
         step++)
        if (step->operation >= NCE_LESS && step->operation <= NCE_EQUAL)
            state.only_traded =
                nce_is_made_by(expression, root, NCE_WHERE) ? expression->nodes[root].a : root;
    for (column_code *code = self->columns; code < self->columns + cols; code++, state.column++) {
        code->steps = room;
        state.slots = 0;
        NCE_TRY(compile_column(context, &state));
        code->result = latest(&state, root);
        self->work = nce_max(self->work, state.slots);
        NCE_NEW(context, code->steps, code->count);
        memcpy(code->steps, room, code->count * sizeof *room);
    }
    for (const column_code *code = self->columns; code < self->columns + cols; code++)
        for (nce_instruction *step = code->steps; step < code->steps + code->count; step++)
            step->node = state.all[step->node].is_read ? step->node : NCE_ZERO;
    return NCE_OK;
}

static nce_frame frame_of(const nce_changes *self, const nce_block *block, nce_change change,
                          const double *work, size_t set)
{
    const size_t n = block->padded;
    nce_frame frame = nce_frame_of(self->program, block, work, set);
    frame.areas[NCE_BEFORE] = (nce_area){change.before, 0, 1};
    frame.areas[NCE_SHARED_SPARE] = (nce_area){change.spare, n, 1};
    frame.areas[NCE_OWN_SPARE] = (nce_area){change.spare + set * self->work * n, n, 1};
    return frame;
}

nce_operand nce_changes_run(const nce_changes *self, const nce_block *block, nce_change change,
                            const double *work, size_t set)
{
    const column_code *code = &self->columns[change.column];
    const nce_frame frame = frame_of(self, block, change, work, set);
    nce_run_steps(&frame, code->steps, code->count);
    return nce_operand_at(&frame, code->result);
}

void nce_changes_keep(const nce_changes *self, const nce_block *block, nce_change change,
                      double *work, size_t set, const double *accepted)
{
    const column_code *code = &self->columns[change.column];
    const nce_frame frame = frame_of(self, block, change, work, set);
    for (const nce_instruction *step = code->steps; step < code->steps + code->count; step++)
        if (step->node != NCE_ZERO && (set == 0 || step->out.area == NCE_OWN_SPARE))
            block->kernels->copy_where(
                (double *)nce_program_result(self->program, step->node, &frame).values, accepted,
                nce_operand_at(&frame, step->out).values, block->padded);
}
