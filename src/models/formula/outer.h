/* A formula's second derivatives, as products. Over all nodes v and their operands u, they are
 * Σ (∂f/∂v) ∇(∂v/∂u) ∇uᵀ, and most of those gradients have few parameters. */
#ifndef NCE_FORMULA_OUTER_H
#define NCE_FORMULA_OUTER_H

#include "models/formula/program.h"

typedef struct nce_outer_products {
    struct nce_outer *each;
    size_t count;
    size_t *roots, *parameters,
        root_count; /* a stage's results, and what each is a derivative in */
    size_t work;    /* vectors */
} nce_outer_products;

nce_status nce_find_outer_products(nce_context *context, nce_expression *expression, size_t root,
                                   nce_outer_products *self);
/* Adds their weighted sum to the lower triangle of a square of that side. */
void nce_add_outer_products(const nce_outer_products *self, const nce_results *results,
                            const nce_frame *frame, const double *weights, double *work,
                            double *hessian, size_t side);

#endif
