/* Reverse-mode differentiation in the parameters. A derivative is more nodes, so it can be
 * differentiated again. */
#ifndef NCE_FORMULA_DERIVE_H
#define NCE_FORMULA_DERIVE_H

#include "models/formula/expression.h"

/* A sweep back from a root. It costs as much as the nodes that the root is made of. */
typedef struct nce_sweep {
    nce_expression *expression;
    size_t *order, count; /* those that depend on parameters, from the root down */
    size_t *adjoints;     /* for each of them, by its number: the root's derivative in it */
    struct nce_share *shares;
    size_t *newest, shared; /* each node's list of shares in its adjoint, and their number */
} nce_sweep;

/* It takes roots under `nodes`. */
nce_status nce_sweep_new(nce_context *context, nce_expression *expression, size_t nodes,
                         nce_sweep *self);
void nce_sweep_back(nce_sweep *self, size_t root);
/* The derivative of an operation in its first operand, or its second. */
size_t nce_partial(nce_expression *expression, size_t node, size_t side);
/* scale · a · b · c as a term, which is 0 wherever a factor is. */
nce_sum_term nce_guarded_term(nce_expression *expression, double scale, size_t a, size_t b,
                              size_t c);

/* The derivative of `root` in each of `count` parameters. */
nce_status nce_expression_gradient(nce_context *context, nce_expression *self, size_t root,
                                   size_t count, size_t *derivatives);

#endif
