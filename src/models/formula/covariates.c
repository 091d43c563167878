/* A covariate has no term of its own, and meets the other columns only after a coefficient has
 * multiplied it, as x does in y*(a+b*x). */
#include "models/formula/expression.h"

typedef enum role { ABSENT, SCALED, BARE, ENTANGLED } role;

/* What a node does with one column. Its terms are those left when products of sums are multiplied
 * out; a square is one term. */
typedef struct use {
    role role;
    bool has_others;              /* columns */
    bool has_own_term, has_plain; /* a term of this column alone, and a term of no column */
} use;

static role role_of(const nce_expression *expression, const nce_node *node, const use *uses)
{
    const bool in_first = uses[node->a].role >= uses[node->b].role;
    const use *own = &uses[in_first ? node->a : node->b];
    const nce_node *other = &expression->nodes[in_first ? node->b : node->a];
    if (own->role != BARE)
        return own->role;
    if (node->operation == NCE_MULTIPLY) {
        const bool divides = other->kind == NCE_OPERATION && other->operation == NCE_DIVIDE;
        return !other->on_parameters ? BARE : divides ? ENTANGLED : SCALED;
    }
    return node->on_parameters || uses[node->a].has_others || uses[node->b].has_others ? ENTANGLED
                                                                                       : BARE;
}

static use use_of(const nce_expression *expression, const nce_node *node, size_t column,
                  const use *uses)
{
    if (!node->on_columns)
        return (use){.has_plain = true};
    if (node->kind == NCE_COLUMN)
        return node->a == column ? (use){BARE, .has_own_term = true} : (use){.has_others = true};
    const use a = uses[node->a], b = uses[node->b];
    use self = {role_of(expression, node, uses), a.has_others || b.has_others};
    if (node->operation == NCE_ADD || node->operation == NCE_SUBTRACT ||
        node->operation == NCE_WHERE) {
        self.has_own_term = a.has_own_term || b.has_own_term;
        self.has_plain = a.has_plain || b.has_plain;
    } else if (node->operation == NCE_MULTIPLY && node->a != node->b) {
        self.has_own_term =
            (a.has_own_term && (b.has_own_term || b.has_plain)) || (a.has_plain && b.has_own_term);
        self.has_plain = a.has_plain && b.has_plain;
    } else {
        self.has_own_term = !self.has_others;
    }
    return self;
}

nce_status nce_find_covariates(nce_context *context, const nce_expression *self, size_t root,
                               size_t cols, bool *marks)
{
    use *uses;
    for (size_t at = 0; at <= root; at++)
        if (self->nodes[at].kind == NCE_SUM) /* whose columns all play one part */
            return NCE_OK;
    NCE_NEW(context, uses, root + 1);
    for (size_t j = 0; j < cols; j++) {
        for (size_t at = 0; at <= root; at++)
            uses[at] = use_of(self, &self->nodes[at], j, uses);
        marks[j] = uses[root].role == SCALED && !uses[root].has_own_term;
    }
    return NCE_OK;
}
