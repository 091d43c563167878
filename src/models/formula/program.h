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

typedef struct nce_program {
    const nce_expression *expression;
    size_t *slots;                  /* of each node, among the vectors or the scalars */
    size_t *steps[NCE_MOST_STAGES]; /* the nodes that are vectors, in order */
    size_t lengths[NCE_MOST_STAGES];
    size_t *scalar_nodes, scalar_count;
    size_t work;     /* vectors for each set */
    double *scalars; /* for each set and scalar, NCE_LANES copies */
} nce_program;

/* The nodes that a stage must give. */
typedef struct nce_stage {
    const size_t *roots;
    size_t count;
} nce_stage;

nce_status nce_program_new(nce_context *context, const nce_expression *expression,
                           const nce_stage *stages, size_t count, size_t capacity,
                           nce_program *self);
void nce_program_load(const nce_program *self, const double *theta, size_t set);
/* Set 0 must run first. */
void nce_program_run(const nce_program *self, size_t stage, const nce_block *block, double *work,
                     size_t set);
nce_operand nce_program_result(const nce_program *self, size_t node, const nce_block *block,
                               const double *work, size_t set);

#endif
