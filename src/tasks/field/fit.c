/* The fit of a field from start to end, and the comparison of several. */
#include "core/linalg.h"
#include "models/predictors.h"
#include "tasks/field/field.h"

#include <nce/fields.h>
#include <string.h>

static bool has_task(const nce_result *fit, const char *task)
{
    const char *own = fit ? nce_result_text(fit, nce_key_task, 0) : NULL;
    return own && strcmp(own, task) == 0;
}

bool nce_is_pattern(const nce_result *fit)
{
    return has_task(fit, "points");
}

bool nce_is_field(const nce_result *fit)
{
    return has_task(fit, "lattice") || nce_is_pattern(fit);
}

static bool wants_pattern(const nce_fit_options *options)
{
    return options->table == nce_options_of("points") || nce_is_pattern(options->like);
}

bool nce_wants_field(const nce_fit_options *options)
{
    return options->pair || options->neighbours || options->neighbour_pairs ||
           wants_pattern(options);
}

nce_status nce_define_field(nce_context *context, nce_field_task *self, const nce_table *table,
                            size_t response, const bool *is_given)
{
    nce_fit_options *options = &self->options;
    nce_fit_input *input = &self->input;
    char room[NCE_LABEL_ROOM];
    options->like = NULL;
    options->given = NULL;
    NCE_FORMAT(context, &options->columns, "`%s`", nce_table_label(table, response, room));
    for (size_t j = 0; j < table->cols; j++)
        if (is_given[j])
            NCE_FORMAT(context, &options->given, "%s%s`%s`", options->given ? options->given : "",
                       options->given ? "," : "", nce_table_label(table, j, room));
    *input = (nce_fit_input){options, table};
    NCE_TRY(nce_check_fit_options(context, options));
    NCE_TRY(nce_choose_columns(context, options, table, &input->columns));
    NCE_TRY(nce_define(context, options, &input->columns, &input->density));
    const nce_definition *definition = &input->density.component.definition;
    if (!definition->parameters.count ||
        nce_inner_of(definition)->parameters.count > NCE_MOST_INTEGRATED)
        return NCE_FAIL(context, NCE_ERROR_USAGE,
                        "a field has from 1 parameter, and beside its linear predictors at most %d",
                        NCE_MOST_INTEGRATED);
    NCE_TRY(nce_save_definition(context, input));
    self->rows = (nce_given_rows){context->result, table, input->density, input->columns};
    return nce_read_given_rows(context, &self->rows);
}

nce_status nce_require_predictors(nce_context *context, const nce_field_task *self,
                                  const nce_definition *definition)
{
    const nce_source *rows = &self->rows.rows;
    nce_allocation *mark = nce_memory_mark(context);
    nce_source values;
    nce_model part;
    NCE_TRY(nce_source_new(context, NCE_COLUMNS, rows->rows, 1, &values));
    for (size_t l = 0; l < definition->predictors; l++) {
        NCE_TRY(nce_model_new(context, definition->parts + l, 1, &part));
        nce_model_load(&part, part.definition.parameters.start, 1, part.size);
        NCE_TRY(nce_store_outputs(context, &part, rows, &values));
        for (size_t i = 0; i < rows->rows; i++) {
            if (isfinite(nce_source_column(&values, 0)[i]))
                continue;
            const char *place = self->is_pattern
                                    ? nce_format(context, "(%.6g, %.6g)",
                                                 nce_table_value(&self->sites, i, NCE_X_COLUMN),
                                                 nce_table_value(&self->sites, i, NCE_Y_COLUMN))
                                    : nce_format(context, "row %zu", self->rows.kept[i] + 1);
            return NCE_FAIL(
                context, NCE_ERROR_INPUT,
                "%s: a term of the linear predictor is not a number at %s, as the log of 0 is not",
                self->rows.table->name, place ? place : "some place");
        }
    }
    nce_memory_release(context, mark);
    return NCE_OK;
}

nce_status nce_make_field(nce_context *context, const nce_field_task *self,
                          const nce_definition *definition, nce_field **field)
{
    nce_lattice *lattice;
    nce_pattern *pattern;
    NCE_NEW(context, lattice, 1);
    NCE_NEW(context, pattern, 1);
    *lattice = self->lattice;
    *pattern = self->pattern;
    *field = self->is_pattern ? &pattern->field : &lattice->field;
    NCE_TRY(nce_field_terms_new(context, definition, &(*field)->terms));
    return self->is_pattern ? nce_pattern_complete(context, pattern)
                            : nce_lattice_complete(context, lattice);
}

static bool stops_at_start(const nce_fit_options *options)
{
    return options->method && strcmp(options->method, "pl") == 0;
}

/* A pattern's intercepts start where a Poisson process has as many points. */
static nce_status begin(nce_context *context, const nce_field_task *self,
                        const nce_definition *definition, nce_field_solution *solution)
{
    *solution = (nce_field_solution){.limits = definition->parameters};
    nce_parameters *limits = &solution->limits;
    NCE_TRY(nce_make_field(context, self, definition, &solution->field));
    NCE_TRY(nce_require_symmetry(context, &solution->field->terms, &self->input.data));
    NCE_TRY(nce_parameters_copy(context, limits));
    NCE_TRY(self->is_pattern ? nce_field_load(context, solution->field, limits->start, &(bool){0})
                             : NCE_OK);
    for (size_t j = 0; self->is_pattern && j < definition->parts->parameters.count; j++) {
        const double shift =
            log((double)self->pattern.observed / ((nce_pattern *)solution->field)->mass);
        if (!limits->is_slope[j] && isfinite(shift))
            limits->start[j] =
                fmin(fmax(limits->start[j] + shift, limits->lower[j]), limits->upper[j]);
    }
    return NCE_OK;
}

/* The pixels follow the first step's estimate, until that no longer moves them. */
static nce_status suit_pixels(nce_context *context, nce_field_task *self)
{
    bool has_changed = self->is_pattern && nce_has_trend(&self->pattern);
    for (size_t round = 0; has_changed; round++) {
        nce_field_solution rough;
        if (round == NCE_MOST_REFINEMENTS)
            return NCE_FAIL(
                context, NCE_ERROR_INPUT,
                "%s: the integral of the intensity does not settle, and may be infinite",
                self->pattern.field.name);
        NCE_TRY(begin(context, self, &self->input.density.component.definition, &rough));
        rough.theta = rough.limits.start;
        NCE_TRY(nce_start_field(context, &rough, false));
        nce_field_terms_load(&rough.field->terms, rough.theta);
        NCE_TRY(nce_refine_pixels(context, &self->pattern, &rough.field->terms, &has_changed));
    }
    return NCE_OK;
}

static nce_status solve(nce_context *context, const nce_field_task *self,
                        const nce_definition *definition, nce_field_solution *solution)
{
    NCE_TRY(begin(context, self, definition, solution));
    NCE_TRY(nce_solve_field(context, stops_at_start(&self->options), solution));
    return solution->covariance && (self->options.likelihood || solution->field->is_exact)
               ? nce_find_field_likelihood(context, solution)
               : NCE_OK;
}

static nce_status refit(nce_context *context, const void *fitted, nce_density *held,
                        double *statistic)
{
    const nce_field_task *self = fitted;
    nce_field_solution found;
    NCE_TRY(solve(context, self, &held->component.definition, &found));
    const double ratio = fmax(0, 2 * (self->solution.log_likelihood - found.log_likelihood)),
                 error = 2 * hypot(self->solution.likelihood_error, found.likelihood_error);
    *statistic = error < fmax(0.3, ratio / 10) ? ratio : *statistic;
    return NCE_OK;
}

/* A parameter that is held, or that has come to a bound, has no error. */
static nce_status report_estimates(nce_context *context, const nce_field_task *self, double *free)
{
    const nce_field_solution *solution = &self->solution;
    const nce_parameters *limits = &solution->limits;
    const nce_density *density = &self->input.density;
    const double *basis = density->component.definition.basis;
    const size_t m = limits->count;
    nce_estimates all = {m + 2, .covariance.side = solution->covariance ? m : 0};
    double *covariance, *product;
    NCE_NEW(context, all.values, m + 2);
    NCE_NEW(context, all.errors, m + 2);
    NCE_NEW(context, covariance, m * m);
    NCE_NEW(context, product, m * m);
    NCE_TRY(nce_density_report(context, density, solution->theta, all.centres = all.values));
    if (solution->covariance && basis) {
        nce_multiply(product, solution->covariance, basis, m, m, m);
        nce_multiply_at(covariance, basis, product, m, m, m);
    } else if (solution->covariance) {
        memcpy(covariance, solution->covariance, m * m * sizeof *covariance);
    }
    all.covariance.values = covariance;
    for (size_t j = 0; j < m; j++) {
        const bool is_fixed = nce_is_fixed(limits, j),
                   is_held = solution->theta[j] <= limits->lower[j] ||
                             solution->theta[j] >= limits->upper[j];
        *free += !is_fixed;
        if (is_held && !is_fixed) {
            covariance[j * (m + 1)] = NAN;
            NCE_TRY(nce_warn(context, "'%s' is at its bound, so it has no standard error",
                             limits->names[j]));
        }
        all.errors[j] = solution->covariance && !is_held ? sqrt(covariance[j * (m + 1)]) : NAN;
        NCE_TRY(nce_append_text(context, nce_key_parameters, limits->names[j]));
    }
    if (solution->is_on_edge)
        NCE_TRY(nce_warn(context,
                         "the maximum lies on the edge of the models that have a Z, where an "
                         "interaction ends, so an interval may reach beyond that edge"));
    NCE_TRY(nce_put_number(context, nce_key_converged, 1));
    NCE_TRY(nce_put_number(context, nce_key_level, self->options.level));
    return nce_put_estimates(context, &self->options, density, &all);
}

static nce_status report(nce_context *context, nce_field_task *self)
{
    const nce_field_solution *solution = &self->solution;
    nce_density *density = &self->input.density;
    const bool is_exact = solution->field->is_exact, has_chains = solution->covariance && !is_exact;
    double free = 0;
    density->k = 1;
    density->theta = solution->theta;
    NCE_NEW(context, density->weights, 1);
    *density->weights = 1;
    NCE_TRY(nce_coordinates_fit(context, &self->input.data, NCE_RAW, &density->coordinates));
    NCE_TRY(report_estimates(context, self, &free));
    const struct {
        const char *name;
        double value;
    } numbers[] = {
        {nce_key_log_z, NAN},
        {nce_key_log_z_se, NAN},
        {nce_key_normalizable, 1},
        {nce_key_log_likelihood, solution->log_likelihood},
        {nce_key_log_likelihood_se, solution->likelihood_error},
        {nce_key_aic, 2 * (free - solution->log_likelihood)},
        {nce_key_bic, free * log(nce_result_number(context->result, nce_key_rows)) -
                          2 * solution->log_likelihood},
        {nce_key_free_parameters, free},
        {nce_key_has_likelihood_ratio, isfinite(solution->log_likelihood)},
    };
    for (size_t i = 0; i < NCE_LENGTH(numbers); i++)
        NCE_TRY(nce_put_number(context, numbers[i].name, numbers[i].value));
    NCE_TRY(nce_put_text(context, nce_key_method, is_exact ? "mle" : has_chains ? "mcmle" : "pl"));
    if (isfinite(solution->log_likelihood))
        NCE_TRY(nce_put_text(context, nce_key_normalizer,
                             is_exact ? "a sum over pixels" : "annealing"));
    if (has_chains) {
        NCE_TRY(nce_append_text(context, nce_key_noise, "the fit's own samples"));
        NCE_TRY(nce_put_number(context, nce_key_noise_rows, round(solution->draws)));
        NCE_TRY(nce_put_number(context, nce_key_monte_carlo_error, solution->error));
        NCE_TRY(nce_put_number(context, nce_key_relaxation, (double)solution->relaxation));
    }
    return nce_save_estimate(context, &self->input, density, true);
}

static nce_status read_input(nce_context *context, const nce_fit_options *options,
                             const nce_table *data, nce_field_task *self)
{
    const char *method = options->method ? options->method : "auto";
    *self = (nce_field_task){*options, .is_pattern = wants_pattern(options)};
    if (strcmp(method, "auto") != 0 && strcmp(method, "mle") != 0 && strcmp(method, "mcmle") != 0 &&
        !stops_at_start(options))
        return NCE_FAIL(context, NCE_ERROR_USAGE,
                        "the method of a lattice or a pattern is auto or pl, not '%.60s'", method);
    NCE_TRY(nce_put_text(context, nce_key_task, self->is_pattern ? "points" : "lattice"));
    NCE_TRY((self->is_pattern ? nce_read_points : nce_read_cells)(context, self, data));
    NCE_TRY(nce_require_predictors(context, self, &self->input.density.component.definition));
    NCE_TRY(nce_orthogonalize(context, &self->input.data, &self->input.density.component));
    const nce_definition *definition = &self->input.density.component.definition;
    for (size_t j = 0, m = definition->parameters.count; definition->aliases && j < m; j++)
        if (definition->aliases[j * (m + 1)] != 0)
            return NCE_FAIL(context, NCE_ERROR_INPUT,
                            "%s: the term of '%s' is a sum of those before it. Leave it out, or "
                            "hold it with --fix",
                            data->name, definition->parameters.names[j]);
    return nce_check_questions(context, &self->input);
}

static nce_status estimate(nce_context *context, nce_field_task *self)
{
    NCE_TRY(suit_pixels(context, self));
    NCE_TRY(solve(context, self, &self->input.density.component.definition, &self->solution));
    return report(context, self);
}

nce_status nce_fit_field(nce_context *context, const nce_fit_options *options,
                         const nce_table *data)
{
    nce_field_task self;
    NCE_TRY(read_input(context, options, data, &self));
    NCE_TRY(estimate(context, &self));
    NCE_TRY(nce_map_field(context, &self));
    NCE_TRY(options->check && self.solution.covariance ? nce_check_field(context, &self) : NCE_OK);
    return nce_answer_questions(context, &self.input, (nce_refitter){refit, &self});
}

nce_status nce_fit_points(nce_context *context, const nce_fit_options *options,
                          const nce_table *points, nce_result **fit)
{
    NCE_TRY(nce_call_begin(context));
    nce_fit_options own = *options;
    own.table = nce_options_of("points");
    return nce_call_end(context, nce_fit_field(context, &own, points), fit);
}

typedef struct rivals {
    const nce_fit_options *const *models;
    const nce_table *data;
    const char *edge; /* NULL for each one's own */
    uint64_t subject;
} rivals;

static nce_status fit_rival(nce_context *context, void *models, size_t model, double *error)
{
    rivals *all = models;
    nce_allocation *mark = nce_memory_mark(context);
    nce_fit_options options = *all->models[model];
    nce_field_task self;
    options.method = options.derive = options.test = NULL;
    options.likelihood = true;
    options.edge = all->edge;
    NCE_TRY(read_input(context, &options, all->data, &self));
    if (model && self.subject != all->subject)
        return NCE_FAIL(
            context, NCE_ERROR_INPUT, "%s",
            self.is_pattern
                ? "its window, its marks or the gaps of its covariates are not those of the first"
                : "it does not model the same cells as the first, on the same kind of domain");
    all->subject = self.subject;
    NCE_TRY(estimate(context, &self));
    *error = self.solution.likelihood_error;
    nce_memory_release(context, mark);
    return NCE_OK;
}

/* Patterns all take the widest margin that any needs. */
nce_status nce_compare_fields(nce_context *context, const nce_fit_options *const *models,
                              size_t count, const nce_table *data)
{
    rivals all = {models, data, "free"};
    double margin = 0, reach = 0;
    for (size_t m = 0; m < count; m++) {
        nce_field_task task = {*models[m]};
        double own = 0, given[2] = {0};
        if (!nce_wants_field(models[m]) || wants_pattern(models[m]) != wants_pattern(*models))
            return NCE_FAIL(context, NCE_ERROR_INPUT,
                            "a lattice compares only with lattices, and a pattern with patterns. "
                            "For independent "
                            "cells, hold the pair's coefficient at 0 with --fix");
        NCE_TRY(wants_pattern(*models) ? nce_read_interaction(context, &task, &own) : NCE_OK);
        const char *edge = models[m]->edge ? models[m]->edge : "border";
        margin = fmax(margin, models[m]->like ? nce_result_number(models[m]->like, nce_key_margin)
                              : nce_read_ends(edge, given) == 1 ? *given
                              : strcmp(edge, "free") != 0       ? own
                                                                : 0);
        reach = fmax(reach, own);
    }
    if (margin > 0)
        NCE_FORMAT(context, &all.edge, "%.17g", fmax(margin, reach));
    NCE_TRY(nce_put_text(context, nce_key_method, "mcmle"));
    NCE_TRY(nce_put_text(context, nce_key_criterion, nce_key_aic));
    return nce_rank_fits(context, fit_rival, &all, count);
}
