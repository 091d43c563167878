/* Running a program. */
#include "models/formula/program.h"

enum { DOTS_AT_ONCE = 256 };

#define EIGHT_ONES 1, 1, 1, 1, 1, 1, 1, 1
_Alignas(NCE_CACHE_LINE) static const double ONES[NCE_WIDEST_STRIP] = {
    EIGHT_ONES, EIGHT_ONES, EIGHT_ONES, EIGHT_ONES, EIGHT_ONES, EIGHT_ONES, EIGHT_ONES, EIGHT_ONES};

double nce_program_scalar(const nce_program *self, size_t node, size_t set)
{
    return self->scalars[set * self->scalar_count + self->slots[node]];
}

static double find_scalar(const nce_program *self, const nce_node *node, const double *theta,
                          size_t set)
{
    if (node->kind < NCE_OPERATION)
        return node->kind == NCE_PARAMETER ? theta[node->a] : node->value;
    if (node->kind == NCE_OPERATION)
        return nce_apply_once(self->expression->kernels, node->operation,
                              nce_program_scalar(self, node->a, set),
                              nce_program_scalar(self, node->b, set));
    double total = 0;
    for (const nce_sum_term *term = self->expression->terms + node->a, *end = term + node->b;
         term < end; term++)
        total += term->scale * nce_program_scalar(self, term->factor, set);
    return total;
}

void nce_program_load(const nce_program *self, const double *theta, size_t set)
{
    for (size_t s = 0; s < self->scalar_count; s++) {
        const double value = self->scalars[set * self->scalar_count + s] =
            find_scalar(self, &self->expression->nodes[self->scalar_nodes[s]], theta, set);
        if (self->lane_slots[s])
            nce_repeated(value,
                         self->lanes + (set * self->lane_count + self->lane_slots[s]) * NCE_LANES);
    }
}

nce_frame nce_frame_of(const nce_program *self, const nce_block *block, const double *work,
                       size_t set)
{
    const size_t n = block->padded;
    return (nce_frame){
        block,
        set == 0,
        self->scalars + set * self->scalar_count,
        {[NCE_ONES] = {ONES},
         [NCE_SCALARS] = {self->lanes + set * self->lane_count * NCE_LANES, NCE_LANES},
         [NCE_IN_BLOCK] = {block->values, block->stride, 1},
         [NCE_SHARED_WORK] = {work, n, 1},
         [NCE_OWN_WORK] = {set ? work + set * self->work * n : work, n, 1}}};
}

void nce_run_steps(const nce_frame *frame, const nce_instruction *steps, size_t count)
{
    const nce_block *block = frame->block;
    for (const nce_instruction *step = steps; step < steps + count; step++) {
        if (!frame->is_first && step->out.area != NCE_OWN_WORK && step->out.area != NCE_OWN_SPARE)
            continue;
        double *out = (double *)nce_operand_at(frame, step->out).values;
        if (step->terms)
            block->kernels->sum_terms(
                out,
                &(nce_sum){step->terms, step->count, frame->areas, frame->scalars, step->operation},
                block->padded);
        else
            block->kernels->apply(step->operation, out, nce_operand_at(frame, step->a),
                                  nce_operand_at(frame, step->b), block->padded);
    }
}

void nce_store_results(const nce_results *self, const nce_frame *frame, size_t first, size_t count,
                       double *out)
{
    const nce_block *block = frame->block;
    for (const size_t *begin = self->begins + first; count-- > 0; begin++, out += block->padded)
        block->kernels->sum_terms(out,
                                  &(nce_sum){self->terms + *begin, begin[1] - *begin, frame->areas,
                                             frame->scalars, NCE_FINITE},
                                  block->padded);
}

void nce_add_results(const nce_results *self, const nce_frame *frame, const double *weights,
                     double *sums)
{
    double dots[DOTS_AT_ONCE];
    for (size_t first = 0, total = self->begins[self->count]; first < total;
         first += DOTS_AT_ONCE) {
        const nce_sum some = {self->sorted + first, nce_min(DOTS_AT_ONCE, total - first),
                              frame->areas, frame->scalars};
        frame->block->kernels->dot_terms(dots, &some, weights, frame->block->padded);
        for (size_t t = 0; t < some.count; t++)
            sums[self->owners[first + t]] += dots[t];
    }
}
