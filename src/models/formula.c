/* A user's formula as a model. Where it is not a number, the density is zero. Where a derivative is
 * not finite the density is zero or has a cusp, and it counts as zero. */
#include "models/formula/changes.h"
#include "models/formula/derive.h"
#include "models/formula/outer.h"

#include <string.h>

enum { VALUE, FIRST, SECOND, STAGES };

typedef struct compiled {
    nce_program program;
    size_t root;
    nce_changes changes;
    /* With few parameters each second derivative is a result, and else they are these. */
    nce_outer_products products;
    double *room;   /* for a matrix that must be positive definite, or NULL */
    bool *is_valid; /* of each set: those matrices are */
} compiled;

/* A root of a square is an absolute value too. */
static bool is_kink(const nce_expression *expression, const nce_node *node)
{
    const nce_node *nodes = expression->nodes, *base = &nodes[node->a];
    if (node->operation == NCE_SQRT || node->operation == NCE_POWER)
        return base->kind == NCE_OPERATION && base->operation == NCE_MULTIPLY &&
               base->a == base->b &&
               (node->operation == NCE_SQRT ||
                (nodes[node->b].kind == NCE_CONSTANT && nodes[node->b].value < 1));
    return node->operation == NCE_ABS || node->operation == NCE_FLOOR ||
           (node->operation >= NCE_MIN && node->operation <= NCE_EQUAL &&
            !nce_is_guard(expression, node));
}

/* The edge of a region is no kink. */
static nce_status find_kinks(nce_context *context, nce_model *self, const compiled *code)
{
    const nce_expression *expression = self->definition.expression;
    const nce_node *nodes = expression->nodes;
    bool *is_within;
    NCE_NEW(context, is_within, expression->count);
    is_within[nce_is_made_by(expression, code->root, NCE_WHERE) ? nodes[code->root].a
                                                                : code->root] = true;
    nce_expression_mark_operands(expression, is_within);
    for (size_t s = 0; s < code->program.lengths[VALUE]; s++) {
        const nce_instruction *step = &code->program.steps[VALUE][s];
        const nce_node *node = &nodes[step->node];
        const bool kinks = is_within[step->node] && is_kink(expression, node);
        self->kinked_in_rows |= kinks;
        self->kinked |= kinks && node->on_parameters;
        self->jumps |=
            node->on_parameters && ((step->operation >= NCE_LESS && step->operation <= NCE_EQUAL) ||
                                    step->operation == NCE_FLOOR);
        self->value_cost += 1 + (double)step->count / 4;
    }
    return NCE_OK;
}

/* A lower triangle, for few parameters. A linear formula has none, and a large one needs none. */
static nce_status find_second(nce_context *context, const nce_model *self, const size_t *first,
                              compiled *code, nce_stage *stage)
{
    nce_expression *expression = self->definition.expression;
    const size_t m = self->size;
    size_t *second;
    if (m > NCE_MOST_INTEGRATED) {
        if (!self->convex && m <= NCE_MOST_FOR_HESSIAN)
            NCE_TRY(nce_find_outer_products(context, expression, code->root, &code->products));
        *stage = (nce_stage){code->products.roots, code->products.root_count, true};
        return NCE_OK;
    }
    NCE_NEW(context, second, m * (m + 1) / 2 + m);
    for (size_t j = 0; j < m && !self->convex; j++)
        NCE_TRY(
            nce_expression_gradient(context, expression, first[j], m, second + j * (j + 1) / 2));
    *stage = (nce_stage){second, m * (m + 1) / 2, true};
    return NCE_OK;
}

static nce_status create(nce_context *context, nce_model *self)
{
    nce_expression *expression = self->definition.expression;
    const size_t m = self->size = self->definition.parameters.count,
                 room = nce_room_for_matrices(&self->definition.parameters);
    compiled *code;
    size_t *first;
    NCE_NEW(context, code, 1);
    NCE_NEW(context, first, m);
    NCE_NEW(context, code->is_valid, self->capacity);
    if (room)
        NCE_NEW(context, code->room, room);
    code->root = self->definition.root;
    NCE_TRY(nce_gather_sums(context, expression, &code->root));
    NCE_TRY(nce_expression_gradient(context, expression, code->root, m, first));
    self->convex = true;
    for (size_t j = 0; j < m; j++)
        self->convex &= !expression->nodes[first[j]].on_parameters;
    nce_stage stages[STAGES] = {{&code->root, 1}, {first, m, true}};
    NCE_TRY(find_second(context, self, first, code, &stages[SECOND]));
    NCE_TRY(nce_program_new(context, expression, stages, STAGES, self->capacity, &code->program));
    self->state = code;
    self->work = code->program.work + code->products.work;
    NCE_TRY(find_kinks(context, self, code));
    self->convex &= !self->kinked && !nce_is_made_by(expression, code->root, NCE_WHERE);
    return NCE_OK;
}

static void prepare(nce_model *self)
{
    const compiled *code = self->state;
    for (size_t s = 0; s < self->sets; s++) {
        const double *theta = self->theta + s * self->stride;
        nce_program_load(&code->program, theta, s);
        code->is_valid[s] =
            !code->room || !nce_find_indefinite(&self->definition.parameters, theta, 0, code->room);
    }
}

static nce_frame run(const nce_model *self, size_t stage, const nce_block *block, double *work,
                     size_t set)
{
    const compiled *code = self->state;
    const nce_frame frame = nce_frame_of(&code->program, block, work, set);
    nce_program_run(&code->program, stage, &frame);
    return frame;
}

static void give(const compiled *code, const nce_block *block, nce_operand value, size_t set,
                 double *out)
{
    double valid[NCE_LANES];
    block->kernels->apply(NCE_WHERE, out + set * block->padded, value,
                          nce_repeated(code->is_valid[set], valid), block->padded);
}

static void forward(const nce_model *self, const nce_block *block, double *work, double *out)
{
    const compiled *code = self->state;
    for (size_t s = 0; s < self->sets; s++) {
        const nce_frame frame = run(self, VALUE, block, work, s);
        give(code, block, nce_program_result(&code->program, code->root, &frame), s, out);
    }
}

static nce_status allow_changes(nce_context *context, nce_model *self)
{
    compiled *code = self->state;
    NCE_TRY(nce_changes_new(context, &code->program, code->root, self->cols, &code->changes));
    self->change_work = code->changes.work;
    self->change_cost = code->changes.total;
    return NCE_OK;
}

static void change(const nce_model *self, const nce_block *block, nce_change which, double *work,
                   double *out)
{
    const compiled *code = self->state;
    for (size_t s = 0; s < self->sets; s++)
        give(code, block, nce_changes_run(&code->changes, block, which, work, s), s, out);
}

static void keep(const nce_model *self, const nce_block *block, nce_change which, double *work,
                 const double *accepted)
{
    const compiled *code = self->state;
    for (size_t s = 0; s < self->sets; s++)
        nce_changes_keep(&code->changes, block, which, work, s, accepted);
}

static void gradient(const nce_model *self, const nce_block *block, double *work,
                     const double *weights, double *gradient)
{
    const compiled *code = self->state;
    for (size_t s = 0; s < self->sets; s++) {
        const nce_frame frame = run(self, FIRST, block, work, s);
        nce_add_results(&code->program.results[FIRST], &frame, weights + s * block->padded,
                        gradient + s * self->stride);
    }
}

static void scores(const nce_model *self, const nce_block *block, double *work, double *scores)
{
    const compiled *code = self->state;
    for (size_t s = 0; s < self->sets; s++) {
        const nce_frame frame = run(self, FIRST, block, work, s);
        nce_store_results(&code->program.results[FIRST], &frame, 0, self->size,
                          scores + s * self->stride * block->padded);
    }
}

static void curvature(const nce_model *self, const nce_block *block, double *work,
                      const double *weights, double *hessian)
{
    const compiled *code = self->state;
    const nce_results *results = &code->program.results[SECOND];
    const size_t m = self->size, side = self->sets * self->stride, n = block->padded;
    double lower[NCE_MOST_INTEGRATED * (NCE_MOST_INTEGRATED + 1) / 2];
    for (size_t s = 0; s < self->sets; s++, hessian += self->stride * (side + 1)) {
        const nce_frame frame = run(self, SECOND, block, work, s);
        if (m > NCE_MOST_INTEGRATED) {
            nce_add_outer_products(&code->products, results, &frame, weights + s * n,
                                   work + self->sets * code->program.work * n, hessian, side);
            continue;
        }
        memset(lower, 0, results->count * sizeof *lower);
        nce_add_results(results, &frame, weights + s * n, lower);
        for (size_t i = 0, at = 0; i < m; i++)
            for (size_t j = 0; j <= i; j++)
                hessian[i * side + j] += lower[at++];
    }
}

static void second_scores(const nce_model *self, const nce_block *block, double *work, double *out)
{
    const compiled *code = self->state;
    const nce_results *results = &code->program.results[SECOND];
    const nce_frame frame = run(self, SECOND, block, work, 0);
    NCE_ASSERT(self->size <= NCE_MOST_INTEGRATED);
    nce_store_results(results, &frame, 0, results->count, out);
}

const nce_family nce_formula = {
    .name = "formula",
    .blocks = {{NCE_USERS}},
    .create = create,
    .prepare = prepare,
    .forward = forward,
    .gradient = gradient,
    .scores = scores,
    .curvature = curvature,
    .second_scores = second_scores,
    .allow_changes = allow_changes,
    .change = change,
    .keep = keep,
    .start = nce_start_near_given,
};
