/* The report of a fit. */
#include "report.h"

#include <string.h>

static size_t components(const nce_result *fit)
{
    return (size_t)nce_result_number(fit, nce_key_k);
}

static double value_of(const nce_result *fit, const char *name, size_t index)
{
    return nce_result_values(fit, name)[index];
}

/* In the list of all components' parameters, a name starts with its component. */
static json_t *parameters(const nce_result *fit, size_t first, size_t last, bool prefixed)
{
    const size_t count = nce_result_rows(fit, nce_key_parameters);
    json_t *list = json_array();
    for (size_t q = first * count; q < last * count; q++) {
        const char *name = nce_result_text(fit, nce_key_parameters, q % count);
        const double df = nce_result_rows(fit, nce_key_parameter_df)
                              ? value_of(fit, nce_key_parameter_df, q)
                              : nce_result_number(fit, nce_key_error_df);
        json_array_append_new(
            list, json_pack("{s:o, s:o, s:o, s:o, s:o, s:o, s:o}", "name",
                            prefixed ? json_sprintf("%zu:%s", q / count, name) : json_string(name),
                            "estimate", json_number(value_of(fit, nce_key_estimates, q)), "se",
                            json_number(value_of(fit, nce_key_standard_errors, q)), "lower",
                            json_number(value_of(fit, nce_key_lower, q)), "upper",
                            json_number(value_of(fit, nce_key_upper, q)), "df", json_number(df),
                            "p", json_number(value_of(fit, nce_key_p_values, q))));
    }
    return list;
}

static json_t *component(const nce_result *fit, size_t c)
{
    const bool alone = components(fit) == 1;
    return json_pack(
        "{s:o, s:o, s:o, s:o, s:o}", "weight", json_number(value_of(fit, nce_key_weights, c)),
        "weight_se", json_number(alone ? 0 : value_of(fit, nce_key_weight_se, c)), "log_z",
        json_number(value_of(fit, alone ? nce_key_log_z : nce_key_component_log_z, c)), "log_z_se",
        json_number(value_of(fit, alone ? nce_key_log_z_se : nce_key_component_log_z_se, c)),
        "parameters", parameters(fit, c, c + 1, false));
}

static json_t *levels(const nce_result *fit)
{
    json_t *object = json_object();
    for (size_t j = 0; 2 * j < nce_result_rows(fit, nce_key_levels); j++)
        if (*nce_result_text(fit, nce_key_levels, 2 * j))
            json_object_set_new(
                object, nce_result_text(fit, nce_key_columns, j),
                json_pack("[o, o]", json_text(nce_result_text(fit, nce_key_levels, 2 * j)),
                          json_text(nce_result_text(fit, nce_key_levels, 2 * j + 1))));
    return object;
}

static void add_method(json_t *object, const nce_result *fit)
{
    ADD_ENTRIES(object, fit, nce_key_method);
    if (nce_result_rows(fit, nce_key_normalizer))
        ADD_ENTRIES(object, fit, nce_key_normalizer);
    if (nce_result_rows(fit, nce_key_effective_sample_size))
        ADD_ENTRIES(object, fit, nce_key_effective_sample_size);
    if (nce_result_rows(fit, nce_key_monte_carlo_error))
        ADD_ENTRIES(object, fit, nce_key_monte_carlo_error);
    if (nce_result_rows(fit, nce_key_log_z_bounds))
        ADD_ENTRIES(object, fit, nce_key_log_z_bounds);
    if (nce_result_rows(fit, nce_key_source_densities))
        ADD_ENTRIES(object, fit, nce_key_source_densities);
    if (nce_result_rows(fit, nce_key_lasso))
        ADD_ENTRIES(object, fit, nce_key_lasso);
    if (nce_result_rows(fit, nce_key_reweight))
        ADD_ENTRIES(object, fit, nce_key_reweight, nce_key_unweighted_rows);
    if (nce_result_rows(fit, nce_key_updates)) {
        ADD_ENTRIES(object, fit, nce_key_updates, nce_key_step_size, nce_key_acceptance);
    }
}

/* An object for each of the `texts`, with that row of `values`. The first key is for the text. */
static json_t *records(const nce_result *fit, const char *texts, const char *values,
                       const char *const *keys)
{
    const size_t width = nce_result_columns(fit, values);
    json_t *list = json_array();
    for (size_t r = 0; r < nce_result_rows(fit, texts); r++) {
        json_t *record = json_pack("{s:o}", *keys, json_text(nce_result_text(fit, texts, r)));
        for (size_t c = 0; c < width; c++)
            json_object_set_new(record, keys[c + 1],
                                (strcmp(keys[c + 1], "df") ? json_number : json_whole)(
                                    value_of(fit, values, r * width + c)));
        json_array_append_new(list, record);
    }
    return list;
}

static void add_analysis(json_t *object, const nce_result *fit)
{
    static const char *const derived[] = {"name", "estimate", "se", "lower", "upper"};
    static const char *const tests[] = {
        "hypothesis", "df", "wald", "wald_p", "likelihood_ratio", "likelihood_ratio_p"};
    json_object_set_new(object, "derived",
                        records(fit, nce_key_derived, nce_key_derived_values, derived));
    json_object_set_new(object, "tests", records(fit, nce_key_tests, nce_key_test_values, tests));
    json_object_set_new(object, "check_of_fit",
                        json_pack("{s:o, s:o, s:o, s:o}", "statistic",
                                  json_number(nce_result_number(fit, nce_key_check_statistic)),
                                  "df", json_whole(nce_result_number(fit, nce_key_check_df)), "p",
                                  json_number(nce_result_number(fit, nce_key_check_p)), "remark",
                                  json_text(nce_result_text(fit, nce_key_check_remark, 0))));
}

json_t *summary_as_json(const run *self)
{
    const nce_result *fit = self->fit;
    const size_t k = components(fit);
    json_t *object = json_object();
    ADD_ENTRIES(object, fit, nce_key_model);
    add_method(object, fit);
    ADD_ENTRIES(object, fit, nce_key_columns, nce_key_given, nce_key_domains);
    json_object_set_new(object, "levels", levels(fit));
    ADD_ENTRIES(object, fit, nce_key_k, nce_key_rows, nce_key_rows_left_out, nce_key_noise,
                nce_key_noise_rows, nce_key_ridge, nce_key_objective, nce_key_log_z,
                nce_key_log_z_se, nce_key_log_likelihood, nce_key_log_likelihood_se, nce_key_ncic1,
                nce_key_ncic2, nce_key_aic, nce_key_bic, nce_key_groups, nce_key_level);
    if (nce_result_rows(fit, nce_key_incomplete_rows))
        ADD_ENTRIES(object, fit, nce_key_incomplete_rows, nce_key_missing_cells);
    if (nce_result_rows(fit, nce_key_pairs))
        ADD_ENTRIES(object, fit, nce_key_pairs, nce_key_missing_cells);
    if (nce_result_rows(fit, nce_key_window))
        ADD_ENTRIES(object, fit, nce_key_window_area, nce_key_edge, nce_key_margin,
                    nce_key_margin_points);
    if (nce_result_rows(fit, nce_key_by_groups))
        ADD_ENTRIES(object, fit, nce_key_by_column, nce_key_by_groups, nce_key_by_rows,
                    nce_key_by_p);
    if (nce_result_rows(fit, nce_key_ridge_tails))
        ADD_ENTRIES(object, fit, nce_key_ridge_tails);
    if (nce_result_rows(fit, nce_key_censored_rows))
        ADD_ENTRIES(object, fit, nce_key_censored_rows);
    json_object_set_new(object, "parameters", parameters(fit, 0, k, k > 1));
    add_analysis(object, fit);
    if (task_option(self, "covariance"))
        json_object_set_new(object, "covariance",
                            nce_result_rows(fit, nce_key_covariance)
                                ? json_entry(fit, nce_key_covariance)
                                : json_null());
    if (!task_option(self, "k"))
        return object;
    json_t *list = json_array();
    for (size_t c = 0; c < k; c++)
        json_array_append_new(list, component(fit, c));
    json_object_set_new(object, "components", list);
    json_object_set_new(
        object, "estimated_errors",
        json_number(k > 1 ? nce_result_number(self->prediction, nce_key_estimated_errors) : 0));
    add_confusion(self, object);
    add_choices(self, object);
    return object;
}

static void print_covariance(const nce_result *fit)
{
    const size_t side = nce_result_rows(fit, nce_key_covariance),
                 count = nce_result_rows(fit, nce_key_parameters);
    fputs(side ? "\nCovariance:\n" : "", stdout);
    for (size_t i = 0; i < side && count; i++) {
        print_padded(stdout, nce_result_text(fit, nce_key_parameters, i % count),
                     widest_text(fit, nce_key_parameters, 6));
        for (size_t j = 0; j < side; j++)
            print_number(stdout, value_of(fit, nce_key_covariance, i * side + j), 11, 4);
        putchar('\n');
    }
}

void print_summary(const run *self)
{
    nce_write_summary(self->context, self->fit, stdout);
    if (task_option(self, "covariance"))
        print_covariance(self->fit);
    if (components(self->fit) > 1)
        printf("Estimated errors: %.1f\n",
               nce_result_number(self->prediction, nce_key_estimated_errors));
    print_confusion(self);
}
