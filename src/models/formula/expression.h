/* Expressions as nodes, in which equal parts are one node. A node comes after its operands. */
#ifndef NCE_FORMULA_EXPRESSION_H
#define NCE_FORMULA_EXPRESSION_H

#include "core/context.h"
#include "kernels/kernels.h"

typedef enum nce_node_kind {
    NCE_CONSTANT,
    NCE_PARAMETER,
    NCE_COLUMN,
    NCE_OPERATION,
    NCE_SUM /* of any number of terms; its operation is NCE_ADD, or NCE_GUARD if its products are */
} nce_node_kind;

typedef struct nce_node {
    nce_node_kind kind;
    nce_operation operation;
    /* The operands, which are equal if there is one; a variable's index; or a sum's first term,
     * and their number. */
    size_t a, b;
    double value;
    bool on_parameters, on_columns; /* what it depends on */
} nce_node;

/* scale · factor · a · b. The factor depends on no column. The other two do, or are NCE_ONE. */
typedef struct nce_sum_term {
    double scale;
    size_t factor, a, b;
} nce_sum_term;

/* The most nodes, and as many terms: of any text, and of a formula with indices. */
enum { NCE_ZERO, NCE_ONE, NCE_USUAL_NODES = 1 << 17, NCE_MOST_NODES = 1 << 21 };

typedef struct nce_expression {
    nce_node *nodes;
    nce_sum_term *terms, *pending; /* the second of sums that have begun */
    size_t count, term_count, pending_count, capacity;
    bool full; /* a node was refused, so the expression is wrong */
    uint32_t *buckets;
    const nce_kernels *kernels;
} nce_expression;

/* `capacity` is a power of two. */
nce_status nce_expression_of_size(nce_context *context, size_t capacity, nce_expression **self);

static inline nce_status nce_expression_new(nce_context *context, nce_expression **self)
{
    return nce_expression_of_size(context, NCE_USUAL_NODES, self);
}

/* Fails if it is full. */
nce_status nce_expression_check(nce_context *context, const nce_expression *self);
/* Gives the number of an equal node, which it adds if there is none. */
size_t nce_expression_intern(nce_expression *self, nce_node node);
size_t nce_expression_constant(nce_expression *self, double value);
size_t nce_expression_variable(nce_expression *self, nce_node_kind kind, size_t index);
/* Both simplify where they can. */
size_t nce_expression_binary(nce_expression *self, nce_operation operation, size_t a, size_t b);
size_t nce_expression_unary(nce_expression *self, nce_operation operation, size_t a);

static inline size_t nce_plus(nce_expression *self, size_t a, size_t b)
{
    return nce_expression_binary(self, NCE_ADD, a, b);
}

static inline size_t nce_minus(nce_expression *self, size_t a, size_t b)
{
    return nce_expression_binary(self, NCE_SUBTRACT, a, b);
}

static inline size_t nce_times(nce_expression *self, size_t a, size_t b)
{
    return nce_expression_binary(self, NCE_MULTIPLY, a, b);
}

static inline size_t nce_over(nce_expression *self, size_t a, size_t b)
{
    return nce_expression_binary(self, NCE_DIVIDE, a, b);
}

static inline bool nce_is_made_by(const nce_expression *self, size_t node, nce_operation operation)
{
    return self->nodes[node].kind == NCE_OPERATION && self->nodes[node].operation == operation;
}

static inline size_t nce_count_operands(const nce_node *node)
{
    return node->kind == NCE_SUM ? 3 * node->b : node->kind == NCE_OPERATION ? 2 : 0;
}

static inline size_t nce_operand_of(const nce_expression *self, const nce_node *node, size_t which)
{
    if (node->kind == NCE_OPERATION)
        return which ? node->b : node->a;
    const nce_sum_term *term = &self->terms[node->a + which / 3];
    return which % 3 == 0 ? term->factor : which % 3 == 1 ? term->a : term->b;
}

/* Whether a node is such as max(z, 1e-9), and only keeps z from 0 while parameters move. */
bool nce_is_guard(const nce_expression *self, const nce_node *node);
/* Sets the marks of those among the first `cols` columns that are in the expression. */
void nce_expression_mark_columns(const nce_expression *self, size_t cols, bool *marks);
/* Marks the nodes that the marked ones are made of. */
void nce_expression_mark_operands(const nce_expression *self, bool *marks);
/* Whether a sine, cosine or tangent depends on that column. */
nce_status nce_expression_has_period(nce_context *context, const nce_expression *self,
                                     size_t column, bool *found);

/* Gives the copy of a root in an expression, which may be its own. Each parameter and each column
 * becomes the node that is listed for it; or if the first list is NULL, a parameter stays. */
nce_status nce_expression_copy(nce_context *context, const nce_expression *self, size_t root,
                               const size_t *parameters, const size_t *columns,
                               nce_expression *into, size_t *copy);

/* sums.c. A sum begins at `pending_count`, and others may begin and end before it does. */
void nce_add_term(nce_expression *self, nce_sum_term term);
/* Adds sign · node, as the terms that it is made of. */
void nce_add_parts(nce_expression *self, double sign, size_t node);
size_t nce_end_sum(nce_expression *self, size_t began, nce_operation operation);
/* scale · a · b as a term. */
nce_sum_term nce_term_of(const nce_expression *self, double scale, size_t a, size_t b);
/* Gives a root of the same value, in which additions of products have become sums. */
nce_status nce_gather_sums(nce_context *context, nce_expression *self, size_t *root);

/* logarithms.c. The first avoids what would underflow, overflow or round as it is written. */
size_t nce_expression_log(nce_expression *self, size_t a);
size_t nce_expression_log_beta(nce_expression *self, size_t a, size_t b);
size_t nce_expression_bessel(nce_expression *self, size_t order, size_t x);

/* covariates.c: marks the columns that a formula treats as a regression does its covariates. */
nce_status nce_find_covariates(nce_context *context, const nce_expression *self, size_t root,
                               size_t cols, bool *marks);

#endif
