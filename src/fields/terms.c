#include "fields/terms.h"

#include <math.h>
#include <string.h>

/* Each of the model's parameters, as a sum of θ. */
static nce_status find_parameters(nce_context *context, const nce_definition *definition,
                                  nce_expression *into, size_t **nodes)
{
    const size_t m = definition->parameters.count;
    NCE_NEW(context, *nodes, m);
    for (size_t k = 0; k < m; k++)
        for (size_t j = k; j < (definition->basis ? m : k + 1); j++) {
            const double share = definition->basis ? definition->basis[j * m + k] : 1;
            (*nodes)[k] = nce_plus(into, (*nodes)[k],
                                   nce_times(into, nce_expression_constant(into, share),
                                             nce_expression_variable(into, NCE_PARAMETER, j)));
        }
    return NCE_OK;
}

/* The inner formula has each unit's columns and then its predictors, and a parameter for each of
 * those that stays 0. */
static nce_status make_term(nce_context *context, const nce_definition *definition, size_t sides,
                            nce_model *model)
{
    const nce_definition *inner = nce_inner_of(definition);
    const size_t cols = definition->cols, count = definition->predictors;
    nce_definition self = {&nce_formula, sides * cols, .parameters = definition->parameters};
    size_t *parameters, *columns, *own, first = 0;
    NCE_TRY(nce_expression_new(context, &self.expression));
    NCE_TRY(find_parameters(context, definition, self.expression, &parameters));
    NCE_NEW(context, columns, sides * inner->cols);
    NCE_NEW(context, own, inner->parameters.count);
    for (size_t j = 0; j < sides * cols; j++)
        columns[j / cols * inner->cols + j % cols] =
            nce_expression_variable(self.expression, NCE_COLUMN, j);
    for (size_t l = 0; l < count; first += definition->parts[l++].parameters.count)
        for (size_t *side = columns; side < columns + sides * inner->cols; side += inner->cols)
            NCE_TRY(nce_expression_copy(context, definition->parts[l].expression,
                                        definition->parts[l].root, parameters + first, side,
                                        self.expression, side + cols + l));
    memcpy(own + count, parameters + first, (inner->parameters.count - count) * sizeof *own);
    NCE_TRY(nce_expression_copy(context, inner->expression,
                                sides == 1 ? inner->root : inner->pair_root, own, columns,
                                self.expression, &self.root));
    NCE_TRY(nce_model_new(context, &self, 1, model));
    return nce_expression_check(context, self.expression);
}

/* Marks a term's variables of that kind, by their number modulo `count`. */
static nce_status mark_variables(nce_context *context, const nce_model *model, nce_node_kind kind,
                                 size_t count, bool value, bool *marks)
{
    const nce_expression *expression = model->definition.expression;
    bool *is_used;
    NCE_NEW(context, is_used, expression->count);
    is_used[model->definition.root] = true;
    nce_expression_mark_operands(expression, is_used);
    for (size_t at = 0; at < expression->count; at++)
        if (is_used[at] && expression->nodes[at].kind == kind)
            marks[expression->nodes[at].a % count] = value;
    return NCE_OK;
}

nce_status nce_field_terms_new(nce_context *context, const nce_definition *definition,
                               nce_field_terms *self)
{
    const size_t m = definition->parameters.count, cols = definition->cols;
    *self = (nce_field_terms){.kernels = context->kernels};
    NCE_TRY(make_term(context, definition, 1, &self->own));
    NCE_TRY(make_term(context, definition, 2, &self->pair));
    NCE_NEW(context, self->in_pair, cols);
    NCE_NEW(context, self->only_in_pair, m);
    NCE_TRY(mark_variables(context, &self->pair, NCE_COLUMN, cols, true, self->in_pair));
    NCE_TRY(mark_variables(context, &self->pair, NCE_PARAMETER, m, true, self->only_in_pair));
    NCE_TRY(mark_variables(context, &self->own, NCE_PARAMETER, m, false, self->only_in_pair));
    self->scratch = NCE_TERM_ROWS * (2 * cols + 2 + m + nce_max(self->own.work, self->pair.work));
    return NCE_OK;
}

void nce_field_terms_load(nce_field_terms *self, const double *theta)
{
    nce_model_load(&self->own, theta, 1, self->own.size);
    nce_model_load(&self->pair, theta, 1, self->pair.size);
}

nce_term_rows nce_term_rows_in(const nce_field_terms *terms, const nce_model *model,
                               double *scratch)
{
    double *weights = scratch + model->cols * NCE_TERM_ROWS;
    return (nce_term_rows){
        model,   terms->kernels,          scratch,
        weights, weights + NCE_TERM_ROWS, weights + (2 + model->size) * NCE_TERM_ROWS};
}

void nce_term_put(const nce_term_rows *self, size_t at, size_t side, const nce_source *rows,
                  size_t row, const bool *wanted)
{
    double *own = self->columns + side * rows->cols * NCE_TERM_ROWS + at;
    for (size_t j = 0; j < rows->cols; j++)
        if (!wanted || wanted[j])
            own[j * NCE_TERM_ROWS] = nce_source_column(rows, j)[row];
}

static nce_block run_forward(nce_term_rows *self, size_t count)
{
    const nce_block block = {.kernels = self->kernels,
                             .rows = count,
                             self->stride = nce_padded(count),
                             self->model->cols,
                             NCE_COLUMNS,
                             .values = self->columns,
                             NCE_TERM_ROWS};
    for (size_t j = 0; j < block.cols; j++)
        for (size_t i = count; i < block.padded; i++)
            self->columns[j * NCE_TERM_ROWS + i] = self->columns[j * NCE_TERM_ROWS];
    self->model->family->forward(self->model, &block, self->work, self->values);
    return block;
}

void nce_term_evaluate(nce_term_rows *self, size_t count, bool with_scores)
{
    const nce_block block = run_forward(self, count);
    if (with_scores)
        self->model->family->scores(self->model, &block, self->work, self->values + self->stride);
}

void nce_term_add(nce_term_rows *self, size_t count, bool with_gradient, double *sums)
{
    const nce_block block = run_forward(self, count);
    nce_block_pad(&block, self->weights, 1, 0);
    self->kernels->apply(NCE_GUARD, self->values, nce_vector(self->values),
                         nce_vector(self->weights), block.padded);
    *sums += self->kernels->sum(self->values, block.padded);
    if (with_gradient)
        self->model->family->gradient(self->model, &block, self->work, self->weights, sums + 1);
}

/* θ is moved off its start, where a coefficient of 0 would hide its term. */
nce_status nce_require_symmetry(nce_context *context, nce_field_terms *self, const nce_source *rows)
{
    nce_random random = nce_random_stream(0, NCE_RANDOM_PROBE, 0);
    double *theta, *scratch, largest = 0, gap = 0;
    NCE_NEW(context, theta, self->pair.size);
    NCE_NEW(context, scratch, self->scratch);
    NCE_TRY(nce_start_near_given(context, &self->pair, 1, &random, theta));
    nce_field_terms_load(self, theta);
    nce_term_rows both = nce_term_rows_in(self, &self->pair, scratch);
    for (size_t t = 0; t < NCE_TERM_ROWS; t++) {
        const size_t row = nce_random_below(&random, rows->rows);
        nce_term_put(&both, t, 0, rows, row, NULL);
        nce_term_put(&both, t ^ 1, 1, rows, row, NULL);
    }
    nce_term_evaluate(&both, NCE_TERM_ROWS, false);
    for (size_t t = 0; t < NCE_TERM_ROWS; t++) {
        largest = fmax(largest, isfinite(both.values[t]) ? fabs(both.values[t]) : 0);
        gap = fmax(gap, both.values[t] - both.values[t ^ 1]);
    }
    return gap > 1e-9 * largest
               ? NCE_FAIL(context, NCE_ERROR_USAGE,
                          "the term of --pair changes as the two trade places, but a pair has no "
                          "order. Write it for both, as in 'J*(y*other(x) + other(y)*x)'")
               : NCE_OK;
}
