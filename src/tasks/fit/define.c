/* From the options to a model and its space. */
#include "tasks/fit/options.h"

#include <string.h>

nce_status nce_inner_parameters(nce_context *context, const nce_fit_options *options,
                                const nce_terms *terms, size_t predictors, nce_axis_list axes,
                                nce_parameters *self)
{
    const char *text = options->params ? options->params : "";
    for (size_t l = predictors; l-- > 0;)
        NCE_FORMAT(context, &text, "%s=0%s%s", terms[l].name, *text ? "," : "", text);
    return nce_parse_parameters(context, text, &axes, self);
}

/* A region that moves with the parameters becomes a part of the formula, and `inside` NULL. */
static nce_status add_moving_region(nce_context *context, const nce_scope *scope,
                                    const char **inside, size_t *root)
{
    nce_comparison *conditions;
    size_t count;
    NCE_TRY(nce_parse_conditions(context, scope, "the region", *inside, &conditions, &count));
    const size_t region = nce_conjunction(scope->expression, conditions, count);
    if (scope->expression->nodes[region].on_parameters) {
        *root = nce_expression_binary(scope->expression, NCE_WHERE, *root, region);
        *inside = NULL;
    }
    return NCE_OK;
}

/* The vectors, and then each column that has categories. */
static nce_status find_axes(nce_context *context, const nce_columns *columns, nce_axis_list *axes)
{
    const size_t responses = columns->count - columns->given;
    size_t *places;
    NCE_NEW(context, places, columns->count);
    NCE_TRY(nce_parse_vectors(context, columns->vectors, columns->names, columns->count, responses,
                              axes));
    for (size_t j = 0; j < columns->count; j++) {
        const nce_categories *own = &columns->categories[j];
        places[j] = j;
        if (own->count)
            axes->each[axes->count++] =
                (nce_axis){columns->names[j], own->count, places + j,
                           own->words,        true,       j < responses ? NULL : own->values};
    }
    return NCE_OK;
}

static nce_status parse_inner(nce_context *context, const nce_fit_options *options,
                              const nce_terms *terms, nce_columns columns, const char **inside,
                              nce_definition *self)
{
    nce_parameters declared;
    nce_scope scope = {NULL, &declared, columns.names, columns.count, self->cols - columns.count};
    NCE_TRY(find_axes(context, &columns, &scope.axes));
    NCE_TRY(nce_inner_parameters(context, options, terms, scope.predictors, scope.axes, &declared));
    NCE_TRY(nce_expression_of_size(context, nce_nodes_for(options), &self->expression));
    scope.expression = self->expression;
    NCE_TRY(nce_parse_formula(context, &scope, "the formula", options->logp, &self->root));
    if (*inside)
        NCE_TRY(add_moving_region(context, &scope, inside, &self->root));
    if ((scope.is_pair = options->pair != NULL))
        NCE_TRY(
            nce_parse_formula(context, &scope, "the pair's term", options->pair, &self->pair_root));
    return nce_keep_used(context, &scope, nce_plus(self->expression, self->root, self->pair_root),
                         &self->parameters);
}

/* The coefficients come first. */
static nce_status join_parts(nce_context *context, nce_definition *parts, size_t predictors,
                             nce_definition *self)
{
    size_t count = 0;
    for (size_t l = 0; l <= predictors; l++)
        count += parts[l].parameters.count;
    *self = (nce_definition){&nce_formula_with_predictors, self->cols, .parts = parts,
                             .predictors = predictors};
    NCE_TRY(nce_parameters_new(context, count - predictors, &self->parameters));
    for (size_t l = 0; l <= predictors; l++)
        for (size_t j = l < predictors ? 0 : l; j < parts[l].parameters.count; j++) {
            self->parameters.is_slope[self->parameters.count] = parts[l].parameters.is_slope[j];
            self->parameters.arrays[self->parameters.count] = parts[l].parameters.arrays[j];
            self->parameters.places[self->parameters.count] = parts[l].parameters.places[j];
            nce_parameters_add(&self->parameters, parts[l].parameters.names[j],
                               parts[l].parameters.start[j]);
        }
    return NCE_OK;
}

static nce_status define_formula(nce_context *context, const nce_fit_options *options,
                                 nce_columns *given, const char **inside, nce_definition *self)
{
    const nce_columns columns = *given;
    const char **texts;
    nce_definition *parts;
    nce_terms *terms;
    size_t count;
    NCE_TRY(nce_split_outside(context, options->linear, ';', &texts, &count));
    NCE_NEW(context, parts, count + 1);
    NCE_NEW(context, terms, count);
    for (size_t l = 0; l < count; l++) {
        parts[l] = *self;
        NCE_TRY(nce_expression_new(context, &parts[l].expression));
        NCE_TRY(nce_parse_terms(
            context, (nce_scope){parts[l].expression, NULL, columns.names, columns.count}, texts[l],
            &terms[l]));
        parts[l].has_exposure = terms[l].has_exposure;
        NCE_TRY(nce_expand_curves(context, &terms[l], &given->knots));
        NCE_TRY(nce_expand_terms(context, &terms[l], columns.categories, &parts[l].parameters,
                                 &parts[l].root));
    }
    parts[count] = (nce_definition){&nce_formula, columns.count + count};
    NCE_TRY(parse_inner(context, options, terms, columns, inside, &parts[count]));
    if (count)
        return join_parts(context, parts, count, self);
    *self = *parts;
    return NCE_OK;
}

static nce_status define_space(nce_context *context, const nce_family *family, nce_columns columns,
                               const char *inside, nce_space *space)
{
    const char *implied = family->domain, *domain = columns.domain ? columns.domain : implied;
    nce_space fixed;
    if (implied && columns.domain)
        NCE_FORMAT(context, &domain, "%s,%s", implied, columns.domain);
    NCE_TRY(nce_space_parse(context, domain, inside, columns.vectors, columns.names, columns.count,
                            space));
    if (implied)
        NCE_TRY(
            nce_space_parse(context, implied, NULL, NULL, columns.names, columns.count, &fixed));
    for (size_t j = 0; implied && j < columns.count; j++)
        if (space->domains[j].kind != fixed.domains[j].kind ||
            space->domains[j].is_category < fixed.domains[j].is_category)
            return NCE_FAIL(context, NCE_ERROR_USAGE, "the domain of %s is always '%s'",
                            family->name, implied);
    for (size_t j = 0; j < columns.count; j++) {
        nce_domain *own = &space->domains[j];
        if (family == &nce_mixed)
            NCE_TRY(nce_suit_to_mixed(context, columns.names[j], columns.categories[j].count, own));
        else if (own->is_ordered || own->is_category != (columns.categories[j].count &&
                                                         j < columns.count - columns.given))
            return NCE_FAIL(context, NCE_ERROR_USAGE,
                            "the domain 'ordinal' is for --model=mixed. 'category' is for that and "
                            "potts; and in a formula, for just those responses that give an array "
                            "its shape, as y does in 'a[y]=0'");
        if (own->is_category)
            own->high = (double)columns.categories[j].count - 1;
    }
    if (family->scaling >= NCE_WHITENED && !nce_space_is_all(space, nce_is_linear))
        return NCE_FAIL(context, NCE_ERROR_USAGE, "%s needs real, positive or bounded columns",
                        family->name);
    return NCE_OK;
}

static bool has_units(const nce_family *family)
{
    for (const nce_parameter_block *block = family->blocks; block->shape; block++)
        if (block->shape == NCE_UNIT_ROWS || block->shape == NCE_UNIT_LINES)
            return true;
    return false;
}

static nce_status choose_sources(nce_context *context, const nce_fit_options *options,
                                 const nce_family **family)
{
    const char *name = options->sources;
    if (name &&
        (!(*family)->adaptive || (strcmp(name, "auto") != 0 && strcmp(name, "laplace") != 0)))
        return NCE_FAIL(context, NCE_ERROR_USAGE,
                        "only ica has sources, which are auto or laplace");
    const bool able = !context->device && !(options->method && strcmp(options->method, "sm") == 0);
    if ((*family)->adaptive && (name ? strcmp(name, "auto") == 0 : able))
        *family = (*family)->adaptive;
    return NCE_OK;
}

static nce_status define_limits(nce_context *context, const nce_fit_options *options,
                                nce_density *density)
{
    const nce_model *model = &density->component;
    const size_t count = model->reported;
    nce_parameters *self = &density->limits;
    if (count > NCE_MOST_NAMED)
        return NCE_FAIL(
            context, NCE_ERROR_USAGE,
            "this model has %zu parameters, and fixed values and bounds take at most %d", count,
            NCE_MOST_NAMED);
    NCE_TRY(nce_parameters_new(context, count, self));
    NCE_TRY(
        nce_list_parameters(context, model, density->columns, self->names, count, &(size_t){0}));
    for (size_t q = 0; q < count; q++)
        nce_parameters_add(self, self->names[q], NAN);
    return nce_constrain_parameters(context, options->bounds, options->fix, self);
}

nce_status nce_define(nce_context *context, const nce_fit_options *options, nce_columns *given,
                      nce_density *density)
{
    const nce_columns columns = *given;
    given->knots.used = 0;
    nce_definition self = {options->logp ? &nce_formula : &nce_function,
                           columns.count,
                           options->units,
                           .categories = columns.categories,
                           .function = options->function,
                           .gradient = options->gradient,
                           .user = options->user,
                           .differences = options->differences};
    const char *inside = options->inside;
    if (options->model)
        NCE_TRY(nce_family_named(context, options->model, false, &self.family));
    else
        NCE_TRY(options->logp
                    ? define_formula(context, options, given, &inside, &self)
                    : nce_parse_parameters(context, options->params, NULL, &self.parameters));
    if (!options->model)
        NCE_TRY(nce_constrain_parameters(context, options->bounds, options->fix, &self.parameters));
    NCE_TRY(choose_sources(context, options, &self.family));
    if (options->units && !has_units(self.family))
        return NCE_FAIL(context, NCE_ERROR_USAGE, "only ica and rbm have a number of units");
    *density = (nce_density){.columns = columns.names};
    NCE_TRY(define_space(context, self.family, columns, inside, &density->space));
    density->space.given = columns.given;
    NCE_TRY(options->vector && !options->pair ? nce_recognize_ising(context, &density->space, &self)
                                              : NCE_OK);
    self.domains = density->space.domains;
    NCE_TRY(nce_model_new(context, &self, 1, &density->component));
    if (options->logp)
        NCE_TRY(
            nce_find_point_masses(context, nce_inner_of(&self), &density->space, columns.names));
    return options->model && (options->bounds || options->fix)
               ? define_limits(context, options, density)
               : NCE_OK;
}
