/* A user's formula as a model. Where it is not a number, the density is zero. Where a derivative is
 * not finite the density is zero or has a cusp, and it counts as zero. */
#include "models/formula/changes.h"
#include "models/formula/program.h"
#include "models/model.h"

enum { VALUE, FIRST, SECOND, STAGES };

typedef struct compiled {
    nce_program program;
    size_t *first, *second; /* the nodes of the derivatives */
    nce_changes changes;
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
    return node->operation == NCE_ABS ||
           (node->operation >= NCE_MIN && node->operation <= NCE_EQUAL &&
            !nce_is_guard(expression, node));
}

/* The edge of a region is no kink. */
static bool has_kink(const nce_program *program, size_t root, bool in_parameters)
{
    const nce_node *nodes = program->expression->nodes;
    const size_t last = nodes[root].operation == NCE_WHERE ? nodes[root].a : root;
    for (const size_t *at = program->steps[VALUE];
         at < program->steps[VALUE] + program->lengths[VALUE]; at++)
        if (*at <= last && (nodes[*at].on_parameters || !in_parameters) &&
            is_kink(program->expression, &nodes[*at]))
            return true;
    return false;
}

static nce_status create(nce_context *context, nce_model *self)
{
    nce_expression *expression = self->definition.expression;
    const size_t m = self->size = self->definition.parameters.count;
    const size_t *root = &self->definition.root;
    compiled *code;
    NCE_NEW(context, code, 1);
    NCE_NEW(context, code->first, m);
    NCE_NEW(context, code->second, m * m);

    NCE_TRY(nce_expression_gradient(context, expression, *root, NCE_PARAMETER, m, code->first));

    self->convex = true;
    for (size_t j = 0; j < m; j++) {
        NCE_TRY(nce_expression_gradient(context, expression, code->first[j], NCE_PARAMETER, m,
                                        code->second + j * m));
        self->convex &= !expression->nodes[code->first[j]].on_parameters;
    }
    const nce_stage stages[] = {{root, 1}, {code->first, m}, {code->second, m * m}};
    NCE_TRY(nce_program_new(context, expression, stages, STAGES, self->capacity, &code->program));
    self->state = code;
    self->work = code->program.work;
    self->kinked = has_kink(&code->program, *root, true);
    self->convex &= !self->kinked && expression->nodes[*root].operation != NCE_WHERE;
    self->kinked_in_rows = has_kink(&code->program, *root, false);
    for (size_t s = 0; s < code->program.lengths[VALUE]; s++) {
        const nce_node *node = &expression->nodes[code->program.steps[VALUE][s]];
        self->jumps |=
            node->on_parameters && node->operation >= NCE_LESS && node->operation <= NCE_EQUAL;
    }
    return NCE_OK;
}

static void prepare(nce_model *self)
{
    const compiled *code = self->state;
    for (size_t s = 0; s < self->sets; s++)
        nce_program_load(&code->program, self->theta + s * self->stride, s);
}

static void forward(const nce_model *self, const nce_block *block, double *work, double *out)
{
    const compiled *code = self->state;
    double one[NCE_LANES];
    for (size_t s = 0; s < self->sets; s++) {
        nce_program_run(&code->program, VALUE, block, work, s);
        block->kernels->apply(
            NCE_WHERE, out + s * block->padded,
            nce_program_result(&code->program, self->definition.root, block, work, s),
            nce_repeated(1, one), block->padded);
    }
}

static nce_status allow_changes(nce_context *context, nce_model *self)
{
    compiled *code = self->state;
    NCE_TRY(nce_changes_new(context, &code->program, self->definition.root, self->cols,
                            &code->changes));
    self->change_work = code->changes.work;
    self->change_cost = (double)code->changes.total;
    return NCE_OK;
}

static void change(const nce_model *self, const nce_block *block, nce_change which, double *work,
                   double *out)
{
    const compiled *code = self->state;
    double one[NCE_LANES];
    for (size_t s = 0; s < self->sets; s++)
        block->kernels->apply(NCE_WHERE, out + s * block->padded,
                              nce_changes_run(&code->changes, block, which, work, s),
                              nce_repeated(1, one), block->padded);
}

static void keep(const nce_model *self, const nce_block *block, nce_change which, double *work,
                 const double *accepted)
{
    const compiled *code = self->state;
    for (size_t s = 0; s < self->sets; s++)
        nce_changes_keep(&code->changes, block, which, work, s, accepted);
}

static void copy_finite(const nce_model *self, const nce_block *block, const double *work,
                        size_t node, size_t set, double *out)
{
    const compiled *code = self->state;
    const nce_operand result = nce_program_result(&code->program, node, block, work, set);
    block->kernels->apply(NCE_FINITE, out, result, result, block->padded);
}

static double weighted_sum(const nce_model *self, const nce_block *block, double *work, size_t node,
                           size_t set, const double *weights)
{
    const compiled *code = self->state;
    return block->kernels->finite_dot(nce_program_result(&code->program, node, block, work, set),
                                      weights + set * block->padded, block->padded);
}

static void gradient(const nce_model *self, const nce_block *block, double *work,
                     const double *weights, double *gradient)
{
    const compiled *code = self->state;
    for (size_t s = 0; s < self->sets; s++) {
        nce_program_run(&code->program, FIRST, block, work, s);
        for (size_t j = 0; j < self->size; j++)
            gradient[s * self->stride + j] +=
                weighted_sum(self, block, work, code->first[j], s, weights);
    }
}

static void scores(const nce_model *self, const nce_block *block, double *work, double *scores)
{
    const compiled *code = self->state;
    for (size_t s = 0; s < self->sets; s++) {
        nce_program_run(&code->program, FIRST, block, work, s);
        for (size_t j = 0; j < self->size; j++)
            copy_finite(self, block, work, code->first[j], s,
                        scores + (s * self->stride + j) * block->padded);
    }
}

static void curvature(const nce_model *self, const nce_block *block, double *work,
                      const double *weights, double *hessian)
{
    const compiled *code = self->state;
    const size_t m = self->size, side = self->sets * self->stride;
    for (size_t s = 0; s < self->sets; s++, hessian += self->stride * (side + 1)) {
        nce_program_run(&code->program, SECOND, block, work, s);
        for (size_t i = 0; i < m; i++)
            for (size_t j = 0; j <= i; j++)
                if (code->second[i * m + j] != NCE_ZERO)
                    hessian[i * side + j] +=
                        weighted_sum(self, block, work, code->second[i * m + j], s, weights);
    }
}

static void second_scores(const nce_model *self, const nce_block *block, double *work, double *out)
{
    const compiled *code = self->state;
    nce_program_run(&code->program, SECOND, block, work, 0);
    for (size_t i = 0; i < self->size; i++)
        for (size_t j = 0; j <= i; j++, out += block->padded)
            copy_finite(self, block, work, code->second[i * self->size + j], 0, out);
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
