#include "models/formula/changes.h"

#include <string.h>

enum { LONG_SUM = 6 }; /* terms */

/* A node's value as the work has it, its new one in a spare vector, or the column's old one. */
typedef struct place {
    enum { STORED, SPARE, BEFORE } kind;
    uint32_t node, slot;
} place;

typedef struct instruction {
    nce_operation operation;
    place out, a, b, base;
    bool is_trade; /* out = base + (a − b), of three vectors */
    bool is_kept;  /* it is the last for its node, whose stored value some column reads */
} instruction;

typedef struct nce_column_code {
    instruction *steps;
    size_t count;
    place result;
} column_code;

/* What is known of each node. A part of a long sum has the whole one as its `sum`, and the sign
 * with which it counts there. The work holds no current value of such a part, but of the whole. */
typedef struct facts {
    uint32_t uses, terms, sum;
    bool is_negated;
    uint32_t seen, slot; /* 1 + the last column found to change it, and its spare vector then */
    bool is_read;        /* some column's code reads its stored value */
} facts;

typedef struct compiler {
    nce_changes *changes;
    facts *all;
    size_t root;
} compiler;

static bool is_sum(const nce_node *node)
{
    return node->kind == NCE_OPERATION && node->on_columns && node->operation <= NCE_SUBTRACT;
}

/* Where a formula branches, a sum on the other branch may be no number, and could not be updated.
 */
static void find_sums(const compiler *self)
{
    const nce_program *program = self->changes->program;
    const nce_node *nodes = program->expression->nodes;
    const size_t *steps = program->steps[0], count = program->lengths[0];
    const size_t top = nodes[self->root].operation == NCE_WHERE ? nodes[self->root].a : self->root;
    facts *all = self->all;
    bool branches = false;
    for (size_t s = 0; s < count; s++) {
        const nce_node *node = &nodes[steps[s]];
        all[node->a].uses++;
        all[node->b].uses++;
        all[steps[s]].terms =
            is_sum(node)
                ? (uint32_t)(nce_max(1, all[node->a].terms) + nce_max(1, all[node->b].terms))
                : 0;
        branches |= node->operation >= NCE_LESS && node->operation <= NCE_EQUAL;
    }
    for (size_t s = count; s-- > 0;) {
        const nce_node *node = &nodes[steps[s]];
        facts *own = &all[steps[s]];
        if (!own->sum && own->terms >= LONG_SUM && (!branches || steps[s] == top))
            own->sum = (uint32_t)steps[s];
        for (size_t side = 0; own->sum && side < 2; side++) {
            const size_t part = side ? node->b : node->a;
            if (is_sum(&nodes[part]) && all[part].uses == 1) {
                all[part].sum = own->sum;
                all[part].is_negated = own->is_negated ^ (side && node->operation == NCE_SUBTRACT);
            }
        }
    }
}

static place stored(const compiler *self, size_t node, size_t column)
{
    const nce_node *about = &self->changes->program->expression->nodes[node];
    self->all[node].is_read = true;
    return (place){about->kind == NCE_COLUMN && about->a == column ? BEFORE : STORED,
                   (uint32_t)node};
}

static bool has_changed(const compiler *self, size_t node, size_t column)
{
    const nce_node *about = &self->changes->program->expression->nodes[node];
    return about->kind == NCE_COLUMN ? about->a == column : self->all[node].seen == column + 1;
}

static place latest(const compiler *self, size_t node, size_t column)
{
    if (self->all[node].seen == column + 1)
        return (place){SPARE, (uint32_t)node, self->all[node].slot};
    return (place){STORED, stored(self, node, column).node};
}

static instruction *emit(const compiler *self, size_t column, nce_operation operation, size_t node,
                         place a, place b, size_t *slots)
{
    column_code *code = &self->changes->columns[column];
    facts *own = &self->all[node];
    own->slot = own->seen == column + 1 ? own->slot : (uint32_t)(*slots)++;
    own->seen = (uint32_t)column + 1;
    code->steps[code->count] = (instruction){operation, latest(self, node, column), a, b};
    return code->steps + code->count++;
}

static void compile_column(const compiler *self, size_t column)
{
    const nce_program *program = self->changes->program;
    size_t slots = 0;
    for (const size_t *at = program->steps[0]; at < program->steps[0] + program->lengths[0]; at++) {
        const nce_node *node = &program->expression->nodes[*at];
        const size_t sum = self->all[*at].sum;
        if (!sum && (has_changed(self, node->a, column) || has_changed(self, node->b, column)))
            emit(self, column, node->operation, *at, latest(self, node->a, column),
                 latest(self, node->b, column), &slots);
        for (size_t side = 0; sum && side < 2; side++) {
            const size_t term = side ? node->b : node->a;
            if (self->all[term].sum == sum || !has_changed(self, term, column))
                continue;
            const bool minus =
                self->all[*at].is_negated ^ (side && node->operation == NCE_SUBTRACT);
            const place base = latest(self, sum, column),
                        values[] = {latest(self, term, column), stored(self, term, column)};
            instruction *trade =
                emit(self, column, NCE_ADD, sum, values[minus], values[!minus], &slots);
            trade->base = base;
            trade->is_trade = true;
        }
    }
    self->changes->columns[column].result = latest(self, self->root, column);
    self->changes->work = nce_max(self->changes->work, slots);
    self->changes->total += self->changes->columns[column].count;
}

nce_status nce_changes_new(nce_context *context, const nce_program *program, size_t root,
                           size_t cols, nce_changes *self)
{
    compiler state = {self, .root = root};
    instruction *room;
    *self = (nce_changes){program, .work = 1};
    NCE_NEW(context, self->columns, cols);
    NCE_NEW(context, state.all, program->expression->count);
    NCE_NEW(context, room, 4 * program->lengths[0]);
    find_sums(&state);
    for (column_code *code = self->columns; code < self->columns + cols; code++) {
        code->steps = room;
        compile_column(&state, (size_t)(code - self->columns));
        NCE_NEW(context, code->steps, code->count);
        memcpy(code->steps, room, code->count * sizeof *room);
    }
    for (size_t j = 0; j < cols; j++)
        for (instruction *step = self->columns[j].steps + self->columns[j].count;
             step-- > self->columns[j].steps;) {
            facts *own = &state.all[step->out.node];
            step->is_kept = own->is_read && own->seen != cols + 1 + j;
            own->seen = (uint32_t)(cols + 1 + j);
        }
    return NCE_OK;
}

static nce_operand find(const nce_changes *self, const nce_block *block, nce_change change,
                        const double *work, size_t set, place at)
{
    if (at.kind == STORED)
        return nce_program_result(self->program, at.node, block, work, set);
    set = self->program->expression->nodes[at.node].on_parameters ? set : 0;
    return nce_vector(at.kind == BEFORE
                          ? change.before
                          : change.spare + (set * self->work + at.slot) * block->padded);
}

static bool is_needed(const nce_changes *self, const instruction *step, size_t set)
{
    return set == 0 || self->program->expression->nodes[step->out.node].on_parameters;
}

nce_operand nce_changes_run(const nce_changes *self, const nce_block *block, nce_change change,
                            const double *work, size_t set)
{
    const column_code *code = &self->columns[change.column];
    for (const instruction *step = code->steps; step < code->steps + code->count; step++) {
        if (!is_needed(self, step, set))
            continue;
        double *out = (double *)find(self, block, change, work, set, step->out).values;
        const nce_operand a = find(self, block, change, work, set, step->a),
                          b = find(self, block, change, work, set, step->b);
        if (step->is_trade)
            block->kernels->add_gap(out, find(self, block, change, work, set, step->base).values,
                                    a.values, b.values, block->padded);
        else
            block->kernels->apply(step->operation, out, a, b, block->padded);
    }
    return find(self, block, change, work, set, code->result);
}

void nce_changes_keep(const nce_changes *self, const nce_block *block, nce_change change,
                      double *work, size_t set, const double *accepted)
{
    const column_code *code = &self->columns[change.column];
    for (const instruction *step = code->steps; step < code->steps + code->count; step++)
        if (step->is_kept && is_needed(self, step, set))
            block->kernels->copy_where(
                (double *)nce_program_result(self->program, step->out.node, block, work, set)
                    .values,
                accepted, find(self, block, change, work, set, step->out).values, block->padded);
}
