#include "models/formula/program.h"

/* Gives a slot to each node that the stage needs and no earlier one did. */
static void add_stage(nce_program *self, size_t stage, const nce_stage *wanted, size_t *stage_of)
{
    const nce_node *nodes = self->expression->nodes;
    const size_t mark = stage + 1;
    for (size_t r = 0; r < wanted->count; r++)
        stage_of[wanted->roots[r]] = stage_of[wanted->roots[r]] ? stage_of[wanted->roots[r]] : mark;
    for (size_t at = self->expression->count; at-- > 0;)
        if (stage_of[at] == mark && nodes[at].kind == NCE_OPERATION) {
            stage_of[nodes[at].a] = stage_of[nodes[at].a] ? stage_of[nodes[at].a] : mark;
            stage_of[nodes[at].b] = stage_of[nodes[at].b] ? stage_of[nodes[at].b] : mark;
        }
    for (size_t at = 0; at < self->expression->count; at++) {
        if (stage_of[at] != mark || nodes[at].kind == NCE_COLUMN)
            continue;
        if (nodes[at].on_columns) {
            self->slots[at] = self->work++;
            self->steps[stage][self->lengths[stage]++] = at;
        } else {
            self->slots[at] = self->scalar_count;
            self->scalar_nodes[self->scalar_count++] = at;
        }
    }
}

nce_status nce_program_new(nce_context *context, const nce_expression *expression,
                           const nce_stage *stages, size_t count, size_t capacity,
                           nce_program *self)
{
    *self = (nce_program){.expression = expression};
    size_t *stage_of;
    NCE_NEW(context, stage_of, expression->count);
    NCE_NEW(context, self->slots, expression->count);
    NCE_NEW(context, self->scalar_nodes, expression->count);
    for (size_t stage = 0; stage < count; stage++) {
        NCE_NEW(context, self->steps[stage], expression->count);
        add_stage(self, stage, &stages[stage], stage_of);
    }
    NCE_NEW(context, self->scalars, capacity * self->scalar_count * NCE_LANES);
    return NCE_OK;
}

static double *scalar(const nce_program *self, size_t node, size_t set)
{
    return self->scalars + (set * self->scalar_count + self->slots[node]) * NCE_LANES;
}

void nce_program_load(const nce_program *self, const double *theta, size_t set)
{
    for (size_t s = 0; s < self->scalar_count; s++) {
        const nce_node *node = &self->expression->nodes[self->scalar_nodes[s]];
        double *out = scalar(self, self->scalar_nodes[s], set);
        if (node->kind == NCE_OPERATION)
            self->expression->kernels->apply(node->operation, out,
                                             nce_vector(scalar(self, node->a, set)),
                                             nce_vector(scalar(self, node->b, set)), NCE_LANES);
        else
            nce_repeated(node->kind == NCE_PARAMETER ? theta[node->a] : node->value, out);
    }
}

nce_operand nce_program_result(const nce_program *self, size_t node, const nce_block *block,
                               const double *work, size_t set)
{
    const nce_node *about = &self->expression->nodes[node];
    if (about->kind == NCE_COLUMN)
        return nce_vector(nce_block_column(block, about->a));
    if (!about->on_columns)
        return (nce_operand){scalar(self, node, set), 0};
    return nce_vector(work + ((about->on_parameters ? set * self->work : 0) + self->slots[node]) *
                                 block->padded);
}

void nce_program_run(const nce_program *self, size_t stage, const nce_block *block, double *work,
                     size_t set)
{
    for (size_t s = 0; s < self->lengths[stage]; s++) {
        const size_t at = self->steps[stage][s];
        const nce_node *node = &self->expression->nodes[at];
        if (set == 0 || node->on_parameters)
            block->kernels->apply(
                node->operation, work + (set * self->work + self->slots[at]) * block->padded,
                nce_program_result(self, node->a, block, work, set),
                nce_program_result(self, node->b, block, work, set), block->padded);
    }
}
