/* Expressions as a graph in which equal parts are one node. A node comes after its operands. */
#ifndef NCE_FORMULA_GRAPH_H
#define NCE_FORMULA_GRAPH_H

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

typedef struct nce_graph {
    nce_node *nodes;
    size_t count;
    bool full; /* a node was refused, so the graph is wrong */
    uint32_t *buckets;
    const nce_kernels *kernels;
} nce_graph;

nce_status nce_graph_new(nce_context *context, nce_graph **self);
size_t nce_graph_constant(nce_graph *self, double value);
size_t nce_graph_variable(nce_graph *self, nce_node_kind kind, size_t index);
/* Both simplify where they can. */
size_t nce_graph_binary(nce_graph *self, nce_operation operation, size_t a, size_t b);
size_t nce_graph_unary(nce_graph *self, nce_operation operation, size_t a);
/* Whether a node is such as max(z, 1e-9), and only keeps z from 0 while parameters move. */
bool nce_is_guard(const nce_graph *self, const nce_node *node);
/* Sets the marks of those among the first `cols` columns that are in the graph. */
void nce_graph_mark_columns(const nce_graph *self, size_t cols, bool *marks);
/* Whether a sine, cosine or tangent depends on that column. */
nce_status nce_graph_has_period(nce_context *context, const nce_graph *self, size_t column,
                                bool *found);

/* covariates.c: marks the columns that a formula treats as a regression does its covariates. */
nce_status nce_find_covariates(nce_context *context, const nce_graph *self, size_t root,
                               size_t cols, bool *marks);

/* derive.c: the derivative of `root` in each of `count` parameters or columns. */
nce_status nce_graph_gradient(nce_context *context, nce_graph *self, size_t root,
                              nce_node_kind kind, size_t count, size_t *derivatives);

#endif
