/* The entries of a fit's result that people read. */
#include "stats/distributions.h"
#include "tasks/fit/edges.h"

#include <math.h>

enum { MOST_OF_CATEGORIES = 50000 };

/* Of a large model of categories, only the fields. */
static size_t count_listed(const nce_density *density)
{
    const nce_model *part = &density->component;
    size_t fields = 0;
    for (size_t j = 0; part->family == &nce_potts && j < part->cols; j++)
        fields += part->definition.categories[j].count;
    return fields && part->reported > MOST_OF_CATEGORIES ? fields : part->reported;
}

/* An older model file has only its groups. */
double nce_error_df(const nce_result *fit, size_t estimate)
{
    const double *own = nce_result_values(fit, nce_key_parameter_df);
    if (own && estimate < nce_result_rows(fit, nce_key_parameter_df))
        return own[estimate];
    return nce_result_rows(fit, nce_key_error_df) ? nce_result_number(fit, nce_key_error_df)
                                                  : nce_result_number(fit, nce_key_groups) - 1;
}

double nce_estimate_width(const nce_result *fit, size_t estimate, double level)
{
    return nce_two_sided_width(1 - level, nce_error_df(fit, estimate));
}

double nce_interval_width(const nce_result *fit, double level)
{
    double least = nce_error_df(fit, SIZE_MAX);
    for (size_t q = 0; q < nce_result_rows(fit, nce_key_parameter_df); q++)
        least = fmin(least, nce_error_df(fit, q));
    return nce_two_sided_width(1 - level, least);
}

double nce_p_value(const nce_result *fit, double statistic, size_t df, double error_df)
{
    return nce_result_number(fit, nce_key_converged) == 0
               ? NAN
               : nce_wald_tail(statistic, (double)df, error_df);
}

/* Sets `cols` of each component's values, from `first` on. */
static nce_status set_part(nce_context *context, const char *name, const nce_estimates *all,
                           const double *values, size_t k, size_t first, size_t cols)
{
    double *part;
    NCE_NEW(context, part, k * cols);
    for (size_t i = 0; i < k * cols; i++)
        part[i] = values[i / cols * all->width + first + i % cols];
    return first + cols > all->width - 2 ? nce_put_vector(context, name, part, k)
                                         : nce_put_matrix(context, name, part, k, cols);
}

static nce_status set_freedom(nce_context *context, const nce_inference *inference)
{
    const nce_leverages *leverages = inference->leverages;
    NCE_TRY(nce_put_number(context, nce_key_error_df, inference->error_df));
    if (!leverages || !leverages->table.rank)
        return NCE_OK;
    const nce_leverage_table *table = &leverages->table;
    NCE_TRY(nce_put_number(context, nce_key_residual_df, leverages->residual_df));
    NCE_TRY(nce_put_matrix(context, nce_key_covariance_root, inference->root, leverages->size,
                           table->rank));
    if (!inference->df)
        return NCE_OK;
    NCE_TRY(nce_put_vector(context, nce_key_parameter_df, inference->df, leverages->size));
    return table->count ? nce_put_matrix(context, nce_key_leverages, table->lines, table->count,
                                         NCE_DIRECTION + table->rank)
                        : NCE_OK;
}

static nce_status set_covariance(nce_context *context, const nce_estimates *all, size_t k)
{
    const size_t r = all->width - 2, side = k * r;
    double *part;
    NCE_NEW(context, part, side * side);
    for (size_t i = 0; i < side; i++)
        for (size_t j = 0; j < side; j++)
            part[i * side + j] = nce_covariance_of(&all->covariance, i / r * all->width + i % r,
                                                   j / r * all->width + j % r);
    return nce_put_matrix(context, nce_key_covariance, part, side, side);
}

nce_status nce_put_estimates(nce_context *context, const nce_fit_options *options,
                             const nce_density *density, const nce_estimates *all)
{
    const size_t k = density->k, r = count_listed(density);
    const nce_result *fit = context->result;
    const bool differ = nce_result_rows(fit, nce_key_parameter_df);
    double *p_values, *lower, *upper, width = nce_interval_width(fit, options->level),
                                      df = nce_error_df(fit, SIZE_MAX);
    NCE_NEW(context, p_values, k * all->width);
    NCE_NEW(context, lower, k * all->width);
    NCE_NEW(context, upper, k * all->width);
    const double known = nce_p_value(fit, 0, 1, NAN);
    for (size_t q = 0; q < (k - 1) * all->width + r; q++) {
        width = differ ? nce_two_sided_width(1 - options->level, df = nce_error_df(fit, q)) : width;
        p_values[q] = known * nce_wald_tail(pow(all->centres[q] / all->errors[q], 2), 1, df);
        lower[q] = all->centres[q] - width * all->errors[q];
        upper[q] = all->centres[q] + width * all->errors[q];
    }
    NCE_TRY(set_part(context, nce_key_p_values, all, p_values, k, 0, r));
    NCE_TRY(set_part(context, nce_key_estimates, all, all->values, k, 0, r));
    if (all->centres != all->values)
        NCE_TRY(set_part(context, nce_key_unshrunk, all, all->centres, k, 0, r));
    NCE_TRY(set_part(context, nce_key_standard_errors, all, all->errors, k, 0, r));
    NCE_TRY(set_part(context, nce_key_lower, all, lower, k, 0, r));
    NCE_TRY(set_part(context, nce_key_upper, all, upper, k, 0, r));
    if (k > 1) {
        NCE_TRY(set_part(context, nce_key_component_log_z, all, all->values, k, r, 1));
        NCE_TRY(set_part(context, nce_key_component_log_z_se, all, all->errors, k, r, 1));
        NCE_TRY(set_part(context, nce_key_weight_se, all, all->errors, k, r + 1, 1));
    }
    const bool kept = nce_wants_covariance(options) || k * r <= NCE_MOST_IN_COVARIANCE;
    return kept && all->covariance.side && k * r <= NCE_MOST_FOR_ERRORS
               ? set_covariance(context, all, k)
               : NCE_OK;
}

static nce_status set_numbers(nce_context *context, const nce_fit_input *input,
                              const nce_solution *solution, const nce_inference *inference,
                              bool has_z)
{
    const nce_estimates *all = &inference->estimates;
    const size_t r = all->width - 2;
    const bool mixed = solution->density.k > 1 && has_z;
    const double free = inference->free_parameters;
    /* The ratio is χ² only for a likelihood of independent rows, whose parameters are regular. */
    const bool has_ratio = has_z && solution->converged && solution->density.k == 1 &&
                           !input->grouping.groups && !input->grouping.is_weighted_sample &&
                           solution->ridge == 0 && solution->lasso == 0;
    const double deviance =
        has_z && !input->grouping.is_weighted_sample ? -2 * solution->totals.log_likelihood : NAN;
    const struct {
        const char *name;
        double value;
    } numbers[] = {
        {nce_key_log_z, mixed ? 0 : all->values[r]},
        {nce_key_log_z_se, mixed ? 0 : all->errors[r]},
        {nce_key_log_likelihood, has_z ? solution->totals.log_likelihood : NAN},
        {nce_key_log_likelihood_se, has_z ? inference->likelihood_error : NAN},
        {nce_key_objective, solution->minimum.loss},
        {nce_key_ncic1, inference->ncic1},
        {nce_key_ncic2, inference->ncic2},
        {nce_key_aic, deviance + 2 * free},
        {nce_key_bic, deviance + free * log(nce_total_weight(&input->data, 1))},
        {nce_key_free_parameters, free},
        {nce_key_ridge, solution->ridge},
        {nce_key_converged, solution->converged},
        {nce_key_has_likelihood_ratio, has_ratio},
    };
    for (size_t i = 0; i < NCE_LENGTH(numbers); i++)
        NCE_TRY(nce_put_number(context, numbers[i].name, numbers[i].value));
    if (solution->normalizer)
        NCE_TRY(nce_put_text(context, nce_key_normalizer, solution->normalizer));
    if (solution->tails > 0)
        NCE_TRY(nce_put_number(context, nce_key_ridge_tails, solution->tails));
    if (solution->lasso > 0)
        NCE_TRY(nce_put_number(context, nce_key_lasso, solution->lasso));
    if (solution->simulation) {
        NCE_TRY(nce_append_text(context, nce_key_noise, "the fit's own samples"));
        NCE_TRY(nce_put_number(context, nce_key_noise_rows, round(solution->simulation->draws)));
        NCE_TRY(nce_put_number(context, nce_key_monte_carlo_error, solution->simulation->error));
    }
    if (!solution->updates)
        return NCE_OK;
    NCE_TRY(nce_put_number(context, nce_key_updates, (double)solution->updates));
    NCE_TRY(nce_put_number(context, nce_key_step_size, solution->step_size));
    return nce_put_number(context, nce_key_acceptance, solution->acceptance);
}

static nce_status set_bounds(nce_context *context, const nce_log_z *annealed, double log_z)
{
    const double bounds[] = {log_z - annealed->value + fmin(annealed->lower, annealed->upper),
                             log_z - annealed->value + fmax(annealed->lower, annealed->upper)};
    return annealed->error > 0 ? nce_put_vector(context, nce_key_log_z_bounds, bounds, 2) : NCE_OK;
}

nce_status nce_report_fit(nce_context *context, const nce_fit_input *input,
                          const nce_solution *solution)
{
    const nce_density *density = &solution->density;
    const nce_fit_options *options = input->options;
    const size_t r = density->component.reported, listed = count_listed(density);
    const char **names;
    nce_inference inference;
    const nce_estimates *all = &inference.estimates;
    bool proper;
    NCE_NEW(context, names, listed);
    NCE_TRY(nce_list_parameters(context, &density->component, density->columns, names, listed,
                                &(size_t){0}));
    for (size_t q = 0; q < listed; q++)
        NCE_TRY(nce_append_text(context, nce_key_parameters, names[q]));
    NCE_TRY(nce_infer(context, solution, &inference));
    NCE_TRY(nce_diagnose(context, input, solution, &inference, names, &proper));
    NCE_TRY(
        nce_blame_table(context, input, nce_check_noise(context, solution, inference.importance)));
    if (density->k == 1 && !nce_is_regression(density))
        NCE_TRY(set_bounds(context, &solution->annealed, all->values[r]));
    NCE_TRY(nce_put_number(context, nce_key_normalizable, proper));
    NCE_TRY(nce_put_text(context, nce_key_method, nce_method_name(input->method)));
    NCE_TRY(nce_put_number(context, nce_key_rows, nce_total_weight(&input->data, 1)));
    NCE_TRY(nce_put_number(context, nce_key_noise_rows, solution->problem.contrast->noise_rows));
    NCE_TRY(nce_put_number(context, nce_key_level, options->level));
    const bool has_z = proper && solution->has_z && nce_log_z_is_known(&solution->annealed);
    for (size_t q = 0; q < density->k * all->width; q++)
        if (q % all->width == r && (!has_z || nce_is_regression(density)))
            all->values[q] = all->errors[q] = NAN;
        else if (nce_is_fixed(nce_limits_of(density), q % all->width))
            all->errors[q] = NAN;
    NCE_TRY(set_numbers(context, input, solution, &inference, has_z));
    NCE_TRY(set_freedom(context, &inference));
    NCE_TRY(density->component.family->sites ? nce_put_edges(context, input, solution, all)
                                             : NCE_OK);
    return nce_put_estimates(context, options, density, all);
}
