/* A density as entries of a result, and back. */
#include "models/ica.h"
#include "quadrature/normalized.h"
#include "tasks/field/field.h"
#include "tasks/fit/aligned.h"

#include <math.h>
#include <stddef.h>
#include <string.h>

/* The options that are saved as the user wrote them. */
static const struct {
    const char *name;
    size_t offset;
} texts[] = {
    {nce_key_logp, offsetof(nce_fit_options, logp)},
    {nce_key_params, offsetof(nce_fit_options, params)},
    {nce_key_vector, offsetof(nce_fit_options, vector)},
    {nce_key_bounds, offsetof(nce_fit_options, bounds)},
    {nce_key_domain, offsetof(nce_fit_options, domain)},
    {nce_key_inside, offsetof(nce_fit_options, inside)},
    {nce_key_linear, offsetof(nce_fit_options, linear)},
    {nce_key_fix, offsetof(nce_fit_options, fix)},
    {nce_key_pair, offsetof(nce_fit_options, pair)},
    {nce_key_neighbours, offsetof(nce_fit_options, neighbours)},
    {nce_key_id, offsetof(nce_fit_options, id)},
    {nce_key_interaction, offsetof(nce_fit_options, interaction)},
    {nce_key_right_censored, offsetof(nce_fit_options, right_censored)},
    {nce_key_left_censored, offsetof(nce_fit_options, left_censored)},
    {nce_key_missing, offsetof(nce_fit_options, missing)},
    {nce_key_letter_case, offsetof(nce_fit_options, letter_case)},
    {nce_key_weights_column, offsetof(nce_fit_options, weights)},
    {nce_key_groups_column, offsetof(nce_fit_options, groups)},
    {nce_key_sampling_weights_column, offsetof(nce_fit_options, sampling_weights)},
};

static const char **text_of(const nce_fit_options *options, size_t index)
{
    return (const char **)((const char *)options + texts[index].offset);
}

static bool is_settled_by_data(const nce_domain *domain)
{
    return domain->kind == NCE_BINARY || domain->kind == NCE_CIRCLE;
}

static nce_status save_space(nce_context *context, const nce_density *density)
{
    const size_t cols = density->space.cols;
    double *limits;
    NCE_NEW(context, limits, 2 * cols);
    for (size_t j = 0; j < cols; j++) {
        const nce_domain *domain = &density->space.domains[j];
        const char *text = nce_domain_text(context, domain);
        limits[2 * j] = isfinite(domain->low) ? domain->low : NAN;
        limits[2 * j + 1] = isfinite(domain->high) ? domain->high : NAN;
        NCE_TRY(text ? nce_append_text(context, nce_key_domains, text) : NCE_ERROR_MEMORY);
    }
    NCE_TRY(nce_put_matrix(context, nce_key_limits, limits, cols, 2));
    return nce_coordinates_save(context, &density->coordinates);
}

/* They are rounded, so that none is a value of the data. */
static nce_status save_scales(nce_context *context, const nce_space *space)
{
    double *scales;
    NCE_NEW(context, scales, 3 * nce_responses(space));
    for (size_t j = 0; j < nce_responses(space); j++) {
        const nce_domain *domain = &space->domains[j];
        const double spread = scales[3 * j + 1] = exp2(round(log2(domain->spread)));
        scales[3 * j] = round(domain->centre / spread) * spread;
        scales[3 * j + 2] = exp2(ceil(log2(domain->extent + spread)));
    }
    return nce_put_matrix(context, nce_key_scales, scales, nce_responses(space), 3);
}

static nce_status load_scales(nce_context *context, const nce_result *fit, const nce_space *space)
{
    double *scales;
    NCE_TRY(nce_saved_values(context, fit, nce_key_scales, nce_responses(space), 3, &scales));
    for (nce_domain *domain = space->domains; domain < space->domains + nce_responses(space);
         domain++, scales += 3) {
        domain->centre = scales[0];
        domain->spread = scales[1];
        domain->extent = scales[2];
        if (!(domain->spread > 0 && domain->extent >= domain->spread))
            return nce_saved_damaged(context, nce_key_scales);
    }
    return NCE_OK;
}

/* Whether a quadrature finds all of a joint density's mass with those alone, and no data to guide
 * it. */
static nce_status try_scales(nce_context *context, nce_density density, bool *enough)
{
    const nce_domain *measured = density.space.domains;
    nce_model model;
    NCE_NEW(context, density.space.domains, density.space.cols);
    memcpy(density.space.domains, measured, density.space.cols * sizeof *measured);
    NCE_TRY(load_scales(context, context->result, &density.space));
    NCE_TRY(nce_normalized_new(context, &density, NULL, 1, &model));
    model.order = 0;
    nce_model_load(&model, density.theta, 1, model.size);
    *enough = fabs(*nce_shared_log_z(&model) + density.theta[model.size]) < 1e-4;
    return NCE_OK;
}

/* Chains need somewhere to start, unless the model has a sampler or a quadrature. */
static nce_status save_for_sampling(nce_context *context, const nce_fit_input *self,
                                    const nce_solution *solution)
{
    const nce_density *density = &solution->density;
    bool integrated = nce_is_regression(density);
    if (integrated || solution->is_integrated)
        NCE_TRY(save_scales(context, &density->space));
    if (!integrated && solution->is_integrated)
        NCE_TRY(try_scales(context, *density, &integrated));
    if (integrated || nce_density_is_exact(density) ||
        (density->component.family->takes_statistics && self->options->noise_rows))
        return NCE_OK;
    nce_source rows = self->data;
    if (solution->simulation) { /* its chains also know the modes that hold no rows */
        NCE_TRY(nce_source_copy(context, &solution->simulation->chains, 0, &rows));
        nce_sampler_leave(&solution->simulation->sampler, &rows);
        NCE_TRY(
            nce_put_number(context, nce_key_relaxation, (double)solution->simulation->relaxation));
    }
    return nce_save_origins(context, &density->space, &rows);
}

/* For each column its words for 0 and for 1, which are empty if it holds numbers. */
static nce_status save_levels(nce_context *context, const nce_fit_input *self)
{
    const size_t cols = self->density.space.cols;
    const char **levels;
    bool any = false;
    NCE_NEW(context, levels, 2 * cols);
    for (size_t j = 0, column; j < cols; j++) {
        NCE_TRY(nce_table_find(context, self->table, self->density.columns[j], &column));
        const bool pair = nce_table_is_pair(self->table, column) &&
                          self->columns.categories[j].count <= 2 &&
                          !self->density.space.domains[j].is_category;
        for (size_t v = 0; v < 2; v++)
            levels[2 * j + v] = pair ? self->table->columns[column].levels[v] : "";
        any |= pair;
    }
    for (size_t i = 0; i < 2 * cols && any; i++)
        NCE_TRY(nce_append_text(context, nce_key_levels, levels[i]));
    return NCE_OK;
}

/* A design that was orthogonalized is saved with its own coefficients. */
static nce_status save_theta(nce_context *context, const nce_density *density)
{
    double *theta = density->theta;
    if (density->component.definition.basis) {
        NCE_NEW(context, theta, density->component.size + 1);
        NCE_TRY(nce_density_report(context, density, density->theta, theta));
    }
    return nce_put_matrix(context, nce_key_theta, theta, density->k, density->component.size + 1);
}

static nce_status save_aliases(nce_context *context, const nce_definition *definition)
{
    const size_t m = definition->parameters.count;
    double *kept;
    size_t count = 0;
    if (!definition->aliases)
        return NCE_OK;
    NCE_NEW(context, kept, m * m);
    for (size_t j = 0; j < m; j++)
        if (definition->aliases[j * (m + 1)] != 0)
            memcpy(kept + count++ * m, definition->aliases + j * m, m * sizeof *kept);
    return nce_put_matrix(context, nce_key_aliases, kept, count, m);
}

nce_status nce_save_definition(nce_context *context, const nce_fit_input *self)
{
    NCE_TRY(nce_put_text(context, nce_key_model, self->density.component.family->name));
    for (size_t t = 0; t < NCE_LENGTH(texts); t++)
        if (*text_of(self->options, t))
            NCE_TRY(nce_put_text(context, texts[t].name, *text_of(self->options, t)));
    if (self->columns.domain)
        NCE_TRY(nce_put_text(context, nce_key_domain, self->columns.domain));
    if (self->columns.vectors)
        NCE_TRY(nce_put_text(context, nce_key_vector, self->columns.vectors));
    NCE_TRY(nce_put_number(context, nce_key_units, (double)self->options->units));
    NCE_TRY(nce_put_number(context, nce_key_table_columns, (double)self->table->cols));
    NCE_TRY(nce_put_columns(context, self->columns));
    NCE_TRY(nce_save_categories(context, self->columns));
    NCE_TRY(nce_save_target(context, self));
    return save_levels(context, self);
}

nce_status nce_save_estimate(nce_context *context, const nce_fit_input *self,
                             const nce_density *density, bool with_scales)
{
    NCE_TRY(nce_put_number(context, nce_key_k, (double)density->k));
    NCE_TRY(save_space(context, density));
    NCE_TRY(nce_put_vector(context, nce_key_weights, density->weights, density->k));
    NCE_TRY(save_theta(context, density));
    NCE_TRY(save_aliases(context, &density->component.definition));
    if (self->columns.knots.count)
        NCE_TRY(nce_put_vector(context, nce_key_knots, self->columns.knots.values,
                               self->columns.knots.count));
    for (size_t i = 0;
         density->component.definition.sources && i < density->component.definition.units; i++)
        NCE_TRY(nce_append_text(context, nce_key_source_densities,
                                density->component.definition.sources->each[i].density->name));
    return with_scales ? save_scales(context, &density->space) : NCE_OK;
}

nce_status nce_save_density(nce_context *context, const nce_fit_input *self,
                            const nce_solution *solution, bool will_be_sampled)
{
    const nce_density *density = &solution->density;
    NCE_TRY(nce_save_definition(context, self));
    NCE_TRY(nce_save_estimate(context, self, density, false));
    if (solution->base) {
        nce_pairwise graph;
        NCE_TRY(nce_pairwise_of(context, density, &graph));
        return nce_put_vector(context, nce_key_base_fields, solution->base, graph.width);
    }
    return will_be_sampled ? save_for_sampling(context, self, solution) : NCE_OK;
}

nce_status nce_fit_set_like(nce_context *context, nce_fit_options *self, const nce_result *fit)
{
    const char *task, *model;
    NCE_TRY(nce_saved_text(context, fit, nce_key_task, 0, &task));
    if (strcmp(task, "fit") != 0 && !nce_is_field(fit))
        return NCE_FAIL(context, NCE_ERROR_INPUT,
                        "this needs a model from nce fit, not from nce %s", task);
    NCE_TRY(nce_saved_text(context, fit, nce_key_model, 0, &model));
    const bool own = strcmp(model, nce_function.name) == 0;
    if (own && !context->function)
        return NCE_FAIL(context, NCE_ERROR_INPUT,
                        "the model is a program's own function, which a fit does not hold");
    for (size_t t = 0; t < NCE_LENGTH(texts); t++)
        *text_of(self, t) = nce_result_text(fit, texts[t].name, 0);
    self->model = self->logp || own ? NULL : model;
    self->function = own ? context->function : NULL;
    self->user = context->function_user;
    self->like = fit;
    self->sources = strcmp(model, nce_ica.name) != 0                 ? NULL
                    : nce_result_rows(fit, nce_key_source_densities) ? "auto"
                                                                     : "laplace";
    self->ridge = nce_result_rows(fit, nce_key_ridge_tails) ? INFINITY
                                                            : nce_result_number(fit, nce_key_ridge);
    self->lasso = fmax(0, nce_result_number(fit, nce_key_lasso));
    self->reweight = fmax(0, nce_result_number(fit, nce_key_reweight));
    self->units = 0;
    if (nce_result_number(fit, nce_key_units) != 0)
        NCE_TRY(nce_saved_count(context, fit, nce_key_units, UINT32_MAX, &self->units));
    NCE_TRY(nce_saved_count(context, fit, nce_key_k, nce_result_rows(fit, nce_key_theta),
                            &self->k.least));
    self->k.most = self->k.least;
    return NCE_OK;
}

static nce_status load_space(nce_context *context, const nce_result *fit, nce_density *density)
{
    const size_t cols = density->space.cols;
    const double *limits = nce_result_values(fit, nce_key_limits);
    if (!limits || nce_result_rows(fit, nce_key_limits) != cols ||
        nce_result_columns(fit, nce_key_limits) != 2)
        return nce_saved_damaged(context, nce_key_limits);
    for (nce_domain *domain = density->space.domains; domain < density->space.domains + cols;
         domain++, limits += 2) {
        if (is_settled_by_data(domain))
            *domain = (nce_domain){domain->kind, limits[0], limits[1], domain->unit};
        if (!(domain->low < domain->high) && !domain->is_category)
            return nce_saved_damaged(context, nce_key_limits);
    }
    if (!nce_is_regression(density) && !nce_result_rows(fit, nce_key_scales))
        return NCE_OK;
    return nce_is_integrable(density) && density->k == 1
               ? load_scales(context, fit, &density->space)
               : nce_saved_damaged(context, nce_key_scales);
}

static nce_status load_sources(nce_context *context, const nce_result *fit, const nce_model *model)
{
    for (size_t i = 0; model->definition.sources && i < model->definition.units; i++) {
        const nce_source_density *density = nce_source_densities;
        const char *name;
        NCE_TRY(nce_saved_text(context, fit, nce_key_source_densities, i, &name));
        while (density->name && strcmp(density->name, name) != 0)
            density++;
        if (!density->name)
            return nce_saved_damaged(context, nce_key_source_densities);
        model->definition.sources->each[i].density = density;
    }
    return NCE_OK;
}

nce_status nce_warn_if_unfinished(nce_context *context, const nce_result *fit)
{
    return nce_result_number(fit, nce_key_converged) == 0 && fit != context->result
               ? nce_warn(context, "the fit that made this model did not converge, so what it "
                                   "gives may be far off")
               : NCE_OK;
}

nce_status nce_load_model(nce_context *context, const nce_result *fit, nce_density *density,
                          nce_columns *loaded)
{
    if (nce_is_field(fit))
        return NCE_FAIL(
            context, NCE_ERROR_INPUT,
            "this needs a model of independent rows, not one of a lattice or of points");
    return nce_load_formulas(context, fit, density, loaded);
}

nce_status nce_load_formulas(nce_context *context, const nce_result *fit, nce_density *density,
                             nce_columns *loaded)
{
    nce_fit_options options = {.level = 0.95, .likelihood = true};
    NCE_TRY(nce_fit_set_like(context, &options, fit));
    if (options.interaction) /* whose coefficients get their names only as they are fitted */
        options.bounds = options.fix = NULL;
    NCE_TRY(nce_warn_if_unfinished(context, fit));
    nce_columns columns = {NULL, nce_result_rows(fit, nce_key_columns),
                           nce_result_rows(fit, nce_key_given), options.domain,
                           .vectors = options.vector};
    NCE_NEW(context, columns.names, columns.count);
    for (size_t j = 0; j == 0 || j < columns.count; j++) {
        const char *name;
        NCE_TRY(nce_saved_text(context, fit, nce_key_columns, j, &name));
        NCE_FORMAT(context, &columns.names[j], "%s", name);
    }
    if (nce_result_rows(fit, nce_key_centre) != columns.count || columns.given >= columns.count)
        return nce_saved_damaged(context, nce_key_columns);
    nce_coordinates coordinates; /* first, since the file's size bounds theirs */
    NCE_TRY(nce_coordinates_load(context, fit, columns.count, &coordinates));
    NCE_TRY(nce_blame_saved(context, nce_check_fit_options(context, &options)));
    NCE_TRY(nce_load_categories(context, fit, &columns));
    columns.knots = (nce_knots){nce_result_rows(fit, nce_key_knots)};
    if (columns.knots.count)
        NCE_TRY(nce_saved_values(context, fit, nce_key_knots, columns.knots.count, 1,
                                 &columns.knots.values));
    *loaded = columns;
    NCE_TRY(nce_blame_saved(context, nce_define(context, &options, &columns, density)));
    if (columns.knots.used != columns.knots.count)
        return nce_saved_damaged(context, nce_key_knots);
    if (nce_takes_categories(density->component.family) &&
        (options.k.least > 1 || nce_has_origins(fit) || !nce_result_rows(fit, nce_key_base_fields)))
        return nce_saved_damaged(context, nce_key_base_fields);
    NCE_TRY(load_sources(context, fit, &density->component));
    density->coordinates = coordinates;
    density->k = options.k.least;
    NCE_TRY(load_space(context, fit, density));
    NCE_TRY(nce_saved_values(context, fit, nce_key_weights, density->k, 1, &density->weights));
    return nce_saved_values(context, fit, nce_key_theta, density->k, density->component.size + 1,
                            &density->theta);
}

nce_status nce_load_density(nce_context *context, const nce_result *fit, nce_density *density)
{
    nce_columns columns;
    return nce_load_model(context, fit, density, &columns);
}
