/* The entries of a fit's result that people read. */
#include "tasks/fit/fit.h"

#include <string.h>

/* The z with that chance of |Z| < z. Newton's method cannot overshoot, as erf is concave. */
static double normal_width(double level)
{
    double z = 0;
    for (int step = 0; step < 100; step++)
        z += (level - erf(z / M_SQRT2)) * exp(z * z / 2) * sqrt(M_PI / 2);
    return z;
}

/* Sets `cols` of each component's estimates, from `first` on: value + sigmas · error. */
static nce_status set_part(nce_context *context, const char *name, const nce_estimates *all,
                           const double *values, double sigmas, size_t k, size_t first, size_t cols)
{
    double *part;
    NCE_NEW(context, part, k * cols);
    for (size_t i = 0; i < k * cols; i++) {
        const size_t q = i / cols * all->width + first + i % cols;
        part[i] = values[q] + (sigmas != 0 ? sigmas * all->errors[q] : 0);
    }
    return first + cols > all->width - 2 ? nce_put_vector(context, name, part, k)
                                         : nce_put_matrix(context, name, part, k, cols);
}

static nce_status set_covariance(nce_context *context, const nce_estimates *all, size_t k)
{
    const size_t r = all->width - 2, side = k * r;
    double *part;
    NCE_NEW(context, part, side * side);
    for (size_t i = 0; i < side; i++)
        for (size_t j = 0; j < side; j++)
            part[i * side + j] = all->covariance[(i / r * all->width + i % r) * k * all->width +
                                                 j / r * all->width + j % r];
    return nce_put_matrix(context, nce_key_covariance, part, side, side);
}

static nce_status set_estimates(nce_context *context, const nce_fit_options *options, size_t k,
                                const nce_estimates *all)
{
    const size_t r = all->width - 2;
    const double z = normal_width(options->level);
    NCE_TRY(set_part(context, nce_key_estimates, all, all->values, 0, k, 0, r));
    NCE_TRY(set_part(context, nce_key_standard_errors, all, all->errors, 0, k, 0, r));
    NCE_TRY(set_part(context, nce_key_lower, all, all->values, -z, k, 0, r));
    NCE_TRY(set_part(context, nce_key_upper, all, all->values, z, k, 0, r));
    if (k > 1) {
        NCE_TRY(set_part(context, nce_key_component_log_z, all, all->values, 0, k, r, 1));
        NCE_TRY(set_part(context, nce_key_component_log_z_se, all, all->errors, 0, k, r, 1));
        NCE_TRY(set_part(context, nce_key_weight_se, all, all->errors, 0, k, r + 1, 1));
    }
    return options->covariance && all->covariance ? set_covariance(context, all, k) : NCE_OK;
}

static nce_status set_numbers(nce_context *context, const nce_solution *solution,
                              const nce_estimates *all, const nce_criteria *criteria, bool has_z)
{
    const size_t r = all->width - 2;
    const bool mixed = solution->density.k > 1 && has_z;
    const struct {
        const char *name;
        double value;
    } numbers[] = {
        {nce_key_log_z, mixed ? 0 : all->values[r]},
        {nce_key_log_z_se, mixed ? 0 : all->errors[r]},
        {nce_key_log_likelihood, has_z ? solution->totals.log_likelihood : NAN},
        {nce_key_log_likelihood_se, has_z ? criteria->likelihood_error : NAN},
        {nce_key_objective, solution->minimum.loss},
        {nce_key_ncic1, criteria->ncic1},
        {nce_key_ncic2, criteria->ncic2},
        {nce_key_free_parameters, (double)solution->objective.model->size - 1},
        {nce_key_converged, solution->converged},
    };
    for (size_t i = 0; i < NCE_LENGTH(numbers); i++)
        NCE_TRY(nce_put_number(context, numbers[i].name, numbers[i].value));
    if (solution->normalizer)
        NCE_TRY(nce_put_text(context, nce_key_normalizer, solution->normalizer));
    if (!solution->updates)
        return NCE_OK;
    NCE_TRY(nce_put_number(context, nce_key_updates, (double)solution->updates));
    NCE_TRY(nce_put_number(context, nce_key_step_size, solution->step_size));
    return nce_put_number(context, nce_key_acceptance, solution->acceptance);
}

nce_status nce_report_fit(nce_context *context, const nce_fit_input *input,
                          const nce_contrast *contrast, const nce_solution *solution)
{
    const nce_density *density = &solution->density;
    const nce_fit_options *options = input->options;
    size_t r = density->component.reported;
    const char **names;
    nce_estimates all;
    nce_criteria criteria;
    bool proper;
    NCE_NEW(context, names, r);
    NCE_TRY(nce_list_parameters(context, &density->component, density->columns, names, &r));
    for (size_t q = 0; q < r; q++)
        NCE_TRY(nce_append_text(context, nce_key_parameters, names[q]));
    NCE_TRY(nce_context_progress(context, "finding standard errors", 0));
    NCE_TRY(nce_find_estimates(context, density, &solution->objective, &solution->curvature,
                               options->errors && strcmp(options->errors, "theorem3") == 0, &all));
    NCE_TRY(nce_find_criteria(context, input->method, solution, &all, &criteria));
    if (input->method->takes_noise)
        NCE_TRY(nce_diagnose_noise(context, input, contrast, solution, criteria.importance));
    NCE_TRY(nce_diagnose(context, input, solution, &all, names, &proper));
    NCE_TRY(nce_put_number(context, nce_key_normalizable, proper));
    NCE_TRY(nce_put_text(context, nce_key_method, input->method->name));
    NCE_TRY(nce_put_number(context, nce_key_rows, nce_total_weight(&input->data, 1)));
    NCE_TRY(nce_put_number(context, nce_key_noise_rows, contrast->noise_rows));
    NCE_TRY(nce_put_number(context, nce_key_level, options->level));
    const bool has_z = proper && input->method->normalizer != NCE_NO_Z;
    for (size_t c = 0; !has_z && c < density->k; c++)
        all.values[c * all.width + r] = all.errors[c * all.width + r] = NAN;
    NCE_TRY(set_estimates(context, options, density->k, &all));
    return set_numbers(context, solution, &all, &criteria, has_z);
}
