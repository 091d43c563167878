/* From the options to a model and its space. */
#include "tasks/fit/fitting.h"

#include <math.h>
#include <string.h>

enum { MOST_RESTARTS = 1000, MOST_COMPONENTS = 100, MOST_UNITS = 10000 };

static const char *model_problem(const nce_fit_options *self)
{
    if (!!self->model + !!self->formula + !!self->function != 1)
        return "give either a model, such as --model gaussian, or a formula with --logp";
    if (self->model && (self->parameters || self->bounds))
        return "parameters and bounds are for formulas; a built-in model has its own";
    if (self->units &&
        !(self->model && (!strcmp(self->model, "ica") || !strcmp(self->model, "rbm"))))
        return "only ica and rbm have a number of units";
    return NULL;
}

static const char *option_problem(const nce_fit_options *self)
{
    if (self->noise_rows && (self->noise || self->noise_fit_count || self->noise_ratio != 0))
        return "your own noise rows cannot be joined with another noise or a noise ratio";
    if (!self->noise_rows != !self->noise_log_density)
        return "your own noise rows and the column of their log density go together";
    if (!(self->noise_ratio >= 0) || self->ridge < 0 || isinf(self->ridge))
        return "the noise ratio and the ridge must be finite, and not negative";
    if (self->errors && strcmp(self->errors, "sandwich") != 0 &&
        strcmp(self->errors, "theorem3") != 0)
        return "the standard errors are 'sandwich' or 'theorem3'";
    if (!(self->level > 0 && self->level < 1))
        return "the level of the intervals must lie between 0 and 1, as 0.95 does";
    return model_problem(self);
}

nce_status nce_check_fit_options(nce_context *context, const nce_fit_options *options)
{
    const char *problem = option_problem(options);
    if (problem)
        return NCE_FAIL(context, NCE_ERROR_USAGE, "%s", problem);
    if (options->least_k < 1 || options->least_k > options->most_k ||
        options->most_k > MOST_COMPONENTS || options->restarts > MOST_RESTARTS ||
        options->units > MOST_UNITS)
        return NCE_FAIL(context, NCE_ERROR_USAGE,
                        "a fit takes 1 to %d components, and at most %d restarts and %d units",
                        MOST_COMPONENTS, MOST_RESTARTS, MOST_UNITS);
    return NCE_OK;
}

static nce_status define_formula(nce_context *context, const char *formula,
                                 const char *const *columns, nce_definition *self)
{
    NCE_TRY(nce_graph_new(context, &self->graph));
    const nce_scope scope = {self->graph, &self->parameters, columns, self->cols};
    NCE_TRY(nce_parse_formula(context, &scope, "the formula", formula, &self->root));
    const size_t parsed = self->graph->count;
    for (size_t j = 0; j < self->parameters.count; j++)
        if (nce_graph_variable(self->graph, NCE_PARAMETER, j) >= parsed)
            return NCE_FAIL(context, NCE_ERROR_USAGE, "the parameter '%s' is not in the formula",
                            self->parameters.names[j]);
    return NCE_OK;
}

nce_status nce_define(nce_context *context, const nce_fit_options *options, nce_density *density)
{
    nce_definition *self = &density->definition;
    *self = (nce_definition){options->formula ? &nce_formula : &nce_function,
                             self->cols,
                             options->units,
                             .function = options->function,
                             .user = options->user,
                             .differences = options->differences};
    if (options->model)
        NCE_TRY(nce_family_named(context, options->model, false, &self->family));
    else
        NCE_TRY(nce_parse_parameters(context, options->parameters ? options->parameters : "",
                                     options->bounds, &self->parameters));
    if (options->formula)
        NCE_TRY(define_formula(context, options->formula, density->columns, self));

    const char *implied = self->family->domain;
    const char *domain = options->domain ? options->domain : implied;
    nce_space fixed;
    if (implied && options->domain)
        NCE_FORMAT(context, &domain, "%s,%s", implied, options->domain);
    NCE_TRY(nce_space_parse(context, domain, options->inside, density->columns, self->cols,
                            &density->space));
    if (implied)
        NCE_TRY(nce_space_parse(context, implied, NULL, density->columns, self->cols, &fixed));
    for (size_t j = 0; implied && j < self->cols; j++)
        if (density->space.domains[j].kind != fixed.domains[j].kind)
            return NCE_FAIL(context, NCE_ERROR_USAGE, "the domain of %s is always '%s'",
                            options->model, implied);
    if (self->family->coordinates >= NCE_WHITENED &&
        !nce_space_is_all(&density->space, nce_is_linear))
        return NCE_FAIL(context, NCE_ERROR_USAGE, "%s needs real, positive or bounded columns",
                        options->model);
    return NCE_OK;
}
