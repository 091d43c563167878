/* The entries of a fit's result that people read. */
#include "tasks/fit/fitting.h"

#include <math.h>

/* The z with that chance of |Z| < z. Newton's method cannot overshoot, as erf is concave. */
static double normal_width(double level)
{
    double z = 0;
    for (int step = 0; step < 100; step++)
        z += (level - erf(z / M_SQRT2)) * exp(z * z / 2) * sqrt(M_PI / 2);
    return z;
}

/* Sets `cols` of each component's quantities, from `first` on: value + sigmas · error. */
static nce_status set_part(nce_context *context, const char *name, const nce_quantities *all,
                           const double *values, double sigmas, size_t k, size_t first, size_t cols)
{
    double *part;
    NCE_NEW(context, part, k * cols);
    for (size_t i = 0; i < k * cols; i++) {
        const size_t q = i / cols * all->width + first + i % cols;
        part[i] = values[q] + (sigmas != 0 ? sigmas * all->errors[q] : 0);
    }
    return first + cols > all->width - 2
               ? nce_result_set_vector(context, context->result, name, part, k)
               : nce_result_set_matrix(context, context->result, name, part, k, cols);
}

static nce_status set_covariance(nce_context *context, const nce_quantities *all, size_t k)
{
    const size_t r = all->width - 2, side = k * r;
    double *part;
    NCE_NEW(context, part, side * side);
    for (size_t i = 0; i < side; i++)
        for (size_t j = 0; j < side; j++)
            part[i * side + j] = all->covariance[(i / r * all->width + i % r) * k * all->width +
                                                 j / r * all->width + j % r];
    return nce_result_set_matrix(context, context->result, "covariance", part, side, side);
}

static nce_status set_estimates(nce_context *context, const nce_fitting *self,
                                const nce_quantities *all)
{
    const size_t k = self->density.k, r = all->width - 2;
    const double z = normal_width(self->options->level);
    NCE_TRY(set_part(context, "estimates", all, all->values, 0, k, 0, r));
    NCE_TRY(set_part(context, "standard_errors", all, all->errors, 0, k, 0, r));
    NCE_TRY(set_part(context, "lower", all, all->values, -z, k, 0, r));
    NCE_TRY(set_part(context, "upper", all, all->values, z, k, 0, r));
    if (k > 1) {
        NCE_TRY(set_part(context, "component_log_z", all, all->values, 0, k, r, 1));
        NCE_TRY(set_part(context, "component_log_z_se", all, all->errors, 0, k, r, 1));
        NCE_TRY(set_part(context, "weight_se", all, all->errors, 0, k, r + 1, 1));
    }
    return self->options->covariance && all->covariance ? set_covariance(context, all, k) : NCE_OK;
}

static nce_status set_noise(nce_context *context, const nce_fitting *self)
{
    const nce_fit_options *options = self->options;
    const char **names, *usual = options->noise_rows ? "file" : "auto";
    size_t named = 0;
    if (options->noise || !options->noise_fit_count)
        NCE_TRY(nce_split(context, options->noise ? options->noise : usual, &names, &named));
    for (size_t l = 0; l + 1 < self->count; l++)
        NCE_TRY(
            nce_result_add_text(context, context->result, "noise", l < named ? names[l] : "fit"));
    return NCE_OK;
}

static nce_status set_numbers(nce_context *context, const nce_fitting *self,
                              const nce_estimate *estimate, const nce_quantities *all, bool proper)
{
    const size_t r = all->width - 2;
    const struct {
        const char *name;
        double value;
    } numbers[] = {
        {"log_z", estimate->k > 1 && proper ? 0 : all->values[r]},
        {"log_z_se", estimate->k > 1 && proper ? 0 : all->errors[r]},
        {"log_likelihood", proper ? estimate->survey.log_likelihood : NAN},
        {"log_likelihood_se", proper ? all->likelihood_error : NAN},
        {"objective", estimate->minimum.loss},
        {"ncic1", all->ncic1},
        {"ncic2", all->ncic2},
        {"free_parameters", (double)estimate->problem.model->size - 1},
        {"converged", estimate->converged},
        {"rows", nce_source_mass(&self->data, 1)},
        {"noise_rows", nce_noise_rows(self)},
        {"level", self->options->level},
    };
    for (size_t i = 0; i < NCE_LENGTH(numbers); i++)
        NCE_TRY(nce_result_set_number(context, context->result, numbers[i].name, numbers[i].value));
    return NCE_OK;
}

nce_status nce_report_fit(nce_context *context, const nce_fitting *self,
                          const nce_estimate *estimate)
{
    const nce_model *part = &self->component;
    const char **names;
    nce_quantities all;
    bool proper;
    NCE_NEW(context, names, part->reported);
    NCE_TRY(part->family->name_parameters(context, part, self->density.columns, names));
    for (size_t q = 0; q < part->reported; q++)
        NCE_TRY(nce_result_add_text(context, context->result, "parameters", names[q]));
    NCE_TRY(nce_context_progress(context, "finding standard errors", 0));
    NCE_TRY(nce_find_quantities(context, self, estimate, &all));
    NCE_TRY(nce_diagnose(context, self, estimate, &all, names, &proper));
    NCE_TRY(nce_result_set_number(context, context->result, "normalizable", proper));
    NCE_TRY(nce_result_set_text(context, context->result, "method", self->method->name));
    proper &= self->method->finds_z;
    for (size_t c = 0; !proper && c < estimate->k; c++)
        all.values[c * all.width + part->reported] = all.errors[c * all.width + part->reported] =
            NAN;
    NCE_TRY(set_estimates(context, self, &all));
    NCE_TRY(set_noise(context, self));
    return set_numbers(context, self, estimate, &all, proper);
}
