/* From the options to a model and its space. */
#include "tasks/fit/options.h"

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

static nce_status define_space(nce_context *context, const nce_family *family, nce_columns columns,
                               const char *inside, nce_space *space)
{
    const char *implied = family->domain, *domain = columns.domain ? columns.domain : implied;
    nce_space fixed;
    if (implied && columns.domain)
        NCE_FORMAT(context, &domain, "%s,%s", implied, columns.domain);
    NCE_TRY(nce_space_parse(context, domain, inside, columns.names, columns.count, space));
    if (implied)
        NCE_TRY(nce_space_parse(context, implied, NULL, columns.names, columns.count, &fixed));
    for (size_t j = 0; implied && j < columns.count; j++)
        if (space->domains[j].kind != fixed.domains[j].kind)
            return NCE_FAIL(context, NCE_ERROR_USAGE, "the domain of %s is always '%s'",
                            family->name, implied);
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

nce_status nce_define(nce_context *context, const nce_fit_options *options, nce_columns columns,
                      nce_density *density)
{
    nce_definition self = {options->formula ? &nce_formula : &nce_function,
                           columns.count,
                           options->units,
                           .function = options->function,
                           .user = options->user,
                           .differences = options->differences};
    if (options->model)
        NCE_TRY(nce_family_named(context, options->model, false, &self.family));
    else
        NCE_TRY(nce_parse_parameters(context, options->parameters ? options->parameters : "",
                                     options->bounds, &self.parameters));
    if (options->formula)
        NCE_TRY(define_formula(context, options->formula, columns.names, &self));
    if (options->units && !has_units(self.family))
        return NCE_FAIL(context, NCE_ERROR_USAGE, "only ica and rbm have a number of units");
    *density = (nce_density){.columns = columns.names};
    NCE_TRY(define_space(context, self.family, columns, options->inside, &density->space));
    return nce_model_new(context, &self, 1, &density->component);
}
