/* Expressions as nodes, in which equal parts are one node. A node comes after its operands. */
#ifndef NCE_FORMULA_EXPRESSION_H
#define NCE_FORMULA_EXPRESSION_H

#include "core/context.h"
#include "kernels/kernels.h"

typedef enum nce_node_kind { NCE_CONSTANT, NCE_PARAMETER, NCE_COLUMN, NCE_OPERATION } nce_node_kind;

typedef struct nce_node {
    nce_node_kind kind;
    nce_operation operation;
    size_t a, b; /* the operands, which are equal if there is one; or a variable's index */
    double value;
    bool on_parameters, on_columns; /* what it depends on */
} nce_node;

enum { NCE_ZERO, NCE_ONE, NCE_MOST_NODES = 100000 };

typedef struct nce_expression {
    nce_node *nodes;
    size_t count;
    bool full; /* a node was refused, so the expression is wrong */
    uint32_t *buckets;
    const nce_kernels *kernels;
} nce_expression;

nce_status nce_expression_new(nce_context *context, nce_expression **self);
size_t nce_expression_constant(nce_expression *self, double value);
size_t nce_expression_variable(nce_expression *self, nce_node_kind kind, size_t index);
/* Both simplify where they can. */
size_t nce_expression_binary(nce_expression *self, nce_operation operation, size_t a, size_t b);
size_t nce_expression_unary(nce_expression *self, nce_operation operation, size_t a);
/* Whether a node is such as max(z, 1e-9), and only keeps z from 0 while parameters move. */
bool nce_is_guard(const nce_expression *self, const nce_node *node);
/* Sets the marks of those among the first `cols` columns that are in the expression. */
void nce_expression_mark_columns(const nce_expression *self, size_t cols, bool *marks);
/* Whether a sine, cosine or tangent depends on that column. */
nce_status nce_expression_has_period(nce_context *context, const nce_expression *self,
                                     size_t column, bool *found);

/* covariates.c: marks the columns that a formula treats as a regression does its covariates. */
nce_status nce_find_covariates(nce_context *context, const nce_expression *self, size_t root,
                               size_t cols, bool *marks);

/* derive.c: the derivative of `root` in each of `count` parameters or columns. */
nce_status nce_expression_gradient(nce_context *context, nce_expression *self, size_t root,
                                   nce_node_kind kind, size_t count, size_t *derivatives);

#endif
