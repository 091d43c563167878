#include "models/formula/outer.h"

#include "models/formula/derive.h"

#include <stdlib.h>
#include <string.h>

enum { PANEL = NCE_LANES };

/* Some of the roots, in the order of their parameters. */
typedef struct span {
    size_t first, count;
    bool is_known;
} span;

typedef struct nce_outer {
    size_t weight;
    span left, right;
} outer;

typedef struct finder {
    nce_outer_products *products;
    nce_expression *expression;
    nce_sweep sweep;
    span *gradients; /* of each node */
    size_t (*found)[2];
} finder;

static void add_root(const finder *self, size_t node, size_t parameter)
{
    nce_outer_products *products = self->products;
    self->expression->full |= products->root_count == self->expression->capacity;
    if (self->expression->full)
        return;
    products->roots[products->root_count] = node;
    products->parameters[products->root_count++] = parameter;
}

static int compare_first(const void *a, const void *b)
{
    return (*(const size_t *)a > *(const size_t *)b) - (*(const size_t *)a < *(const size_t *)b);
}

static span gradient_of(finder *self, size_t node)
{
    span *own = &self->gradients[node];
    if (own->is_known)
        return *own;
    *own = (span){self->products->root_count, 0, true};
    nce_sweep_back(&self->sweep, node);
    for (const size_t *at = self->sweep.order; at < self->sweep.order + self->sweep.count; at++)
        if (self->expression->nodes[*at].kind == NCE_PARAMETER &&
            self->sweep.adjoints[*at] != NCE_ZERO) {
            self->found[own->count][0] = self->expression->nodes[*at].a;
            self->found[own->count++][1] = self->sweep.adjoints[*at];
        }
    qsort(self->found, own->count, sizeof *self->found, compare_first);
    for (size_t j = 0; j < own->count; j++)
        add_root(self, self->found[j][1], self->found[j][0]);
    self->products->work = nce_max(self->products->work, 2 * own->count + PANEL + 1);
    return *own;
}

static void add_product(finder *self, nce_sum_term weight, size_t left, size_t right)
{
    nce_expression *expression = self->expression;
    const size_t began = expression->pending_count;
    const span first = gradient_of(self, left), second = gradient_of(self, right);
    nce_add_term(expression, weight);
    add_root(self, nce_end_sum(expression, began, NCE_GUARD), 0);
    if (!expression->full && first.count && second.count)
        self->products->each[self->products->count++] =
            (outer){self->products->root_count - 1, first, second};
}

static void add_products_of(finder *self, size_t at, size_t adjoint)
{
    nce_expression *all = self->expression;
    const nce_node node = all->nodes[at];
    for (size_t o = 0; o < nce_count_operands(&node); o++) {
        const size_t operand = nce_operand_of(all, &node, o);
        if (!all->nodes[operand].on_parameters)
            continue;
        const size_t partial = node.kind == NCE_SUM ? NCE_ZERO : nce_partial(all, at, o);
        if (all->nodes[partial].on_parameters)
            add_product(self, nce_guarded_term(all, 1, adjoint, NCE_ONE, NCE_ONE), partial,
                        operand);
        for (size_t turn = 1; node.kind == NCE_SUM && turn < 3; turn++) {
            const size_t other = nce_operand_of(all, &node, o - o % 3 + (o + turn) % 3),
                         third = nce_operand_of(all, &node, o - o % 3 + (o + 2 * turn) % 3);
            if (all->nodes[other].on_parameters)
                add_product(self,
                            nce_guarded_term(all, all->terms[node.a + o / 3].scale, adjoint, third,
                                             NCE_ONE),
                            other, operand);
        }
    }
}

nce_status nce_find_outer_products(nce_context *context, nce_expression *expression, size_t root,
                                   nce_outer_products *self)
{
    const size_t most = expression->capacity;
    *self = (nce_outer_products){0};
    NCE_NEW(context, self->each, most);
    NCE_NEW(context, self->roots, most);
    NCE_NEW(context, self->parameters, most);
    nce_allocation *mark = nce_memory_mark(context);
    finder state = {self, expression};
    nce_sweep whole;
    NCE_TRY(nce_sweep_new(context, expression, root + 1, &whole));
    NCE_TRY(nce_sweep_new(context, expression, most, &state.sweep));
    NCE_NEW(context, state.gradients, most);
    NCE_NEW(context, state.found, root + 1);
    nce_sweep_back(&whole, root);
    for (const size_t *at = whole.order; at < whole.order + whole.count && !expression->full; at++)
        if (whole.adjoints[*at] != NCE_ZERO)
            add_products_of(&state, *at, whole.adjoints[*at]);
    nce_memory_release(context, mark);
    return nce_expression_check(context, expression);
}

/* The work holds the weight, a panel of the left vectors, the right ones, and their products. */
void nce_add_outer_products(const nce_outer_products *self, const nce_results *results,
                            const nce_frame *frame, const double *weights, double *work,
                            double *hessian, size_t side)
{
    const nce_block *block = frame->block;
    const size_t n = block->padded;
    for (const outer *one = self->each; one < self->each + self->count; one++) {
        const size_t *rows = self->parameters + one->left.first,
                     *cols = self->parameters + one->right.first;
        double *left = work + n, *right = left + PANEL * n, *sums = right + one->right.count * n;
        if (rows[one->left.count - 1] < *cols)
            continue;
        nce_store_results(results, frame, one->weight, 1, work);
        block->kernels->multiply(work, work, weights, n);
        nce_store_results(results, frame, one->right.first, one->right.count, right);
        for (size_t first = 0, width = 0; first < one->left.count; first += PANEL) {
            const size_t count = nce_min(PANEL, one->left.count - first);
            while (width < one->right.count && cols[width] <= rows[first + count - 1])
                width++;
            nce_store_results(results, frame, one->left.first + first, count, left);
            for (size_t i = 0; i < count; i++)
                block->kernels->multiply(left + i * n, left + i * n, work, n);
            const nce_block some = nce_block_of_vectors(block, right, width);
            memset(sums, 0, count * width * sizeof *sums);
            nce_block_accumulate(&some, left, count, sums, width);
            for (size_t i = 0; i < count; i++)
                for (size_t j = 0; j < width && cols[j] <= rows[first + i]; j++)
                    hessian[rows[first + i] * side + cols[j]] += sums[i * width + j];
        }
    }
}
