/* An expression compiled to vector operations over a block.
 *
 * It runs in stages, such as a value and then its derivatives; each uses the results of those
 * before. What depends on no column is computed when parameters are loaded, and what depends on no
 * parameter, once for all parameter sets. */
#ifndef NCE_FORMULA_PROGRAM_H
#define NCE_FORMULA_PROGRAM_H

#include "engine/block.h"
#include "models/formula/expression.h"

enum { NCE_MOST_STAGES = 4 };

/* Where a vector lies. What depends on no parameter is in the first set's part of the work. The
 * last three serve changes.h. */
enum {
    NCE_ONES,
    NCE_SCALARS,
    NCE_IN_BLOCK,
    NCE_SHARED_WORK,
    NCE_OWN_WORK,
    NCE_BEFORE,
    NCE_SHARED_SPARE,
    NCE_OWN_SPARE,
    NCE_AREAS
};

typedef struct nce_instruction {
    size_t node;
    nce_operation operation;
    nce_place out, a, b;
    const nce_summand *terms; /* NULL unless it is a sum */
    size_t count;
} nce_instruction;

/* A stage's results are not stored, but kept as terms. So one that is only to be summed over the
 * rows takes no pass of its own, and no memory. */
typedef struct nce_results {
    size_t count, *begins; /* each one's first term, and the end of the last */
    nce_summand *terms;
    nce_summand *sorted; /* by their first vectors */
    size_t *owners;      /* of those */
} nce_results;

typedef struct nce_program {
    const nce_expression *expression;
    size_t *slots; /* of each node, among the vectors or the scalars */
    nce_instruction *steps[NCE_MOST_STAGES];
    size_t lengths[NCE_MOST_STAGES];
    nce_results results[NCE_MOST_STAGES];
    size_t *scalar_nodes, scalar_count;
    size_t *lane_slots, lane_count; /* for each scalar; only operands need NCE_LANES copies */
    size_t work;                    /* vectors for each set */
    double *scalars, *lanes;        /* of each set */
} nce_program;

/* The nodes that a stage must give. */
typedef struct nce_stage {
    const size_t *roots;
    size_t count;
    bool as_results; /* and not as nodes for nce_program_result */
} nce_stage;

/* A set's vectors, for one block. */
typedef struct nce_frame {
    const nce_block *block;
    bool is_first;
    const double *scalars;
    nce_area areas[NCE_AREAS];
} nce_frame;

nce_status nce_program_new(nce_context *context, const nce_expression *expression,
                           const nce_stage *stages, size_t count, size_t capacity,
                           nce_program *self);
nce_place nce_place_of(const nce_program *self, size_t node);
nce_summand nce_summand_of(const nce_program *self, nce_sum_term term);

/* running.c */
void nce_program_load(const nce_program *self, const double *theta, size_t set);
double nce_program_scalar(const nce_program *self, size_t node, size_t set);
nce_frame nce_frame_of(const nce_program *self, const nce_block *block, const double *work,
                       size_t set);
/* Set 0 must run first. */
void nce_run_steps(const nce_frame *frame, const nce_instruction *steps, size_t count);

static inline void nce_program_run(const nce_program *self, size_t stage, const nce_frame *frame)
{
    nce_run_steps(frame, self->steps[stage], self->lengths[stage]);
}

static inline nce_operand nce_operand_at(const nce_frame *frame, nce_place place)
{
    const nce_area *area = &frame->areas[place.area];
    return (nce_operand){area->values + place.slot * area->stride, area->step};
}

static inline nce_operand nce_program_result(const nce_program *self, size_t node,
                                             const nce_frame *frame)
{
    return nce_operand_at(frame, nce_place_of(self, node));
}

/* In both, a row's result counts as 0 where it is not finite. The first gives `count` of them as
 * vectors. The second adds each one's weighted sum to `sums`. */
void nce_store_results(const nce_results *self, const nce_frame *frame, size_t first, size_t count,
                       double *out);
void nce_add_results(const nce_results *self, const nce_frame *frame, const double *weights,
                     double *sums);

#endif
