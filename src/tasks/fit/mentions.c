/* The columns that a fit's formulas name, and those that are given. */
#include "tasks/fit/options.h"

#include <string.h>

static void add_given(nce_mentions *self, size_t column)
{
    if (!self->is_given[column])
        self->given[self->given_count++] = column;
    self->is_given[column] = true;
}

static nce_status add_listed(nce_context *context, const nce_fit_options *options,
                             const nce_table *table, nce_mentions *self)
{
    const char **names = NULL;
    size_t count = options->like ? nce_result_rows(options->like, nce_key_given) : 0, column;
    if (options->given && strcmp(options->given, "none") != 0)
        NCE_TRY(nce_split(context, options->given, &names, &count));
    for (size_t g = 0; g < count; g++) {
        const char *name = names ? names[g] : NULL;
        if (!name)
            NCE_TRY(nce_saved_text(context, options->like, nce_key_given, g, &name));
        NCE_TRY(nce_table_find(context, table, name, &column));
        add_given(self, column);
    }
    return NCE_OK;
}

/* Until the model has its columns, a bare vector has all of the table's, and any column may be one
 * of two categories. */
static nce_status add_axes(nce_context *context, const nce_fit_options *options, nce_scope *scope,
                           nce_mentions *self)
{
    nce_axis_list *axes = &scope->axes;
    size_t *places;
    NCE_NEW(context, places, scope->cols);
    NCE_TRY(nce_parse_vectors(context, options->vector, scope->columns, scope->cols, 0, axes));
    NCE_TRY(nce_write_vectors(context, *axes, &self->vectors));
    for (nce_axis *vector = axes->each; vector < axes->each + axes->count; vector++) {
        self->has_bare_vector |= !vector->size;
        for (size_t i = 0; i < vector->size; i++)
            self->is_named[vector->columns[i]] = true;
        if (!vector->size)
            *vector = (nce_axis){vector->name, scope->cols, places, scope->columns};
    }
    for (size_t j = 0; j < scope->cols; j++) {
        places[j] = j;
        axes->each[axes->count++] = (nce_axis){scope->columns[j], 2, places + j, NULL, true};
    }
    return NCE_OK;
}

static nce_status add_predictors(nce_context *context, const nce_fit_options *options,
                                 nce_scope *scope, nce_parameters *parameters, nce_mentions *self)
{
    const char **texts;
    nce_terms *all;
    size_t count;
    NCE_TRY(nce_split_outside(context, options->linear, ';', &texts, &count));
    NCE_NEW(context, all, count);
    for (nce_terms *terms = all; terms < all + count; terms++) {
        NCE_TRY(nce_parse_terms(context, *scope, *texts++, terms));
        for (const nce_term *term = terms->terms; term < terms->terms + terms->count; term++)
            for (const nce_variable *one = term->variables; one < term->variables + term->count;
                 one++)
                if (one->curve) /* which is arithmetic on its column */
                    nce_expression_unary(scope->expression, NCE_ABS, one->node);
                else if (scope->expression->nodes[one->node].kind == NCE_COLUMN)
                    (one->is_factor ? self->is_factor
                                    : self->is_term)[scope->expression->nodes[one->node].a] = true;
    }
    for (size_t j = 0; j < scope->cols; j++)
        if (self->is_term[j] && self->is_factor[j])
            return NCE_FAIL(context, NCE_ERROR_USAGE,
                            "column '%s' is a factor in one term and a number in another; put "
                            "factor() around it in all, or give the table a copy of it",
                            scope->columns[j]);
    nce_expression_mark_columns(scope->expression, scope->cols, self->is_named);
    for (size_t j = 0; j < scope->cols; j++)
        if (self->is_named[j])
            add_given(self, j);
    scope->parameters = parameters;
    scope->predictors = count;
    NCE_TRY(add_axes(context, options, scope, self));
    NCE_TRY(nce_inner_parameters(context, options, all, count, scope->axes, parameters));
    for (size_t j = 0; j < parameters->count; j++)
        for (size_t r = 0; parameters->arrays[j] && r < parameters->arrays[j]->rank; r++)
            if (parameters->arrays[j]->axes[r].is_categorical)
                self->is_factor[*parameters->arrays[j]->axes[r].columns] = true;
    return NCE_OK;
}

/* A given column of words is a factor, on which no arithmetic can be done. */
static nce_status add_words(nce_context *context, const nce_table *table, const nce_scope *scope,
                            nce_mentions *self)
{
    for (size_t j = 0; j < table->cols; j++) {
        const bool has_words = self->is_given[j] && nce_table_is_text(table, j);
        if (has_words && self->is_term[j] && table->columns[j].problem)
            return NCE_FAIL(context, NCE_ERROR_INPUT,
                            "%s: column '%s' is mostly numbers, but %s. If they are categories, "
                            "write factor(%s)",
                            table->name, scope->columns[j], table->columns[j].problem,
                            scope->columns[j]);
        self->is_factor[j] |= has_words && !table->columns[j].problem;
    }
    for (const nce_node *node = scope->expression->nodes;
         node < scope->expression->nodes + scope->expression->count; node++)
        for (size_t side = 0; node->kind == NCE_OPERATION && side < 2; side++) {
            const nce_node *operand = &scope->expression->nodes[side ? node->b : node->a];
            const size_t j = operand->a;
            if (operand->kind == NCE_COLUMN && j < table->cols && self->is_factor[j] &&
                !(node->operation == NCE_EQUAL &&
                  (scope->parameters->elements || scope->is_pair)) &&
                nce_table_is_text(table, j) && !nce_table_is_pair(table, j))
                return NCE_FAIL(context, NCE_ERROR_INPUT,
                                "%s: column '%s' holds words, so it can only be a term of a linear "
                                "predictor, as in --linear='eta ~ %s'",
                                table->name, scope->columns[j], scope->columns[j]);
        }
    return NCE_OK;
}

nce_status nce_scope_of_table(nce_context *context, const nce_table *table, nce_scope *scope)
{
    const char **labels;
    char room[NCE_LABEL_ROOM];
    NCE_NEW(context, labels, table->cols);
    for (size_t j = 0; j < table->cols; j++)
        NCE_FORMAT(context, &labels[j], "%s", nce_table_label(table, j, room));
    *scope = (nce_scope){.columns = labels, .cols = table->cols};
    return nce_expression_new(context, &scope->expression);
}

nce_status nce_find_mentions(nce_context *context, const nce_fit_options *options,
                             const nce_table *table, nce_mentions *self)
{
    *self = (nce_mentions){0};
    NCE_NEW(context, self->is_named, table->cols);
    NCE_NEW(context, self->is_given, table->cols);
    NCE_NEW(context, self->is_factor, table->cols);
    NCE_NEW(context, self->is_term, table->cols);
    NCE_NEW(context, self->given, table->cols);
    NCE_NEW(context, self->censors, table->cols);
    NCE_TRY(nce_mark_censoring_columns(context, options, table, self->censors));
    NCE_TRY(add_listed(context, options, table, self));
    const bool has_indices = nce_nodes_for(options) == NCE_MOST_NODES;
    if (!options->logp || (options->columns && !options->linear && !options->pair &&
                           !self->given_count && !has_indices))
        return NCE_OK;
    nce_parameters parameters;
    nce_scope scope;
    nce_comparison *conditions;
    size_t unused;
    NCE_TRY(nce_scope_of_table(context, table, &scope));
    NCE_TRY(has_indices ? nce_expression_of_size(context, NCE_MOST_NODES, &scope.expression)
                        : NCE_OK);
    NCE_TRY(add_predictors(context, options, &scope, &parameters, self));
    if (self->has_bare_vector) /* so the formula does not choose the columns */
        return add_words(context, table, &scope, self);
    NCE_TRY(nce_parse_formula(context, &scope, "the formula", options->logp, &unused));
    if (options->inside)
        NCE_TRY(nce_parse_conditions(context, &scope, "the region", options->inside, &conditions,
                                     &unused));
    if ((scope.is_pair = options->pair != NULL))
        NCE_TRY(nce_parse_formula(context, &scope, "the pair's term", options->pair, &unused));
    nce_expression_mark_columns(scope.expression, table->cols, self->is_named);
    return add_words(context, table, &scope, self);
}
