/* The estimates in the user's units, with standard errors by the sandwich and the delta method. */
#include "core/linalg.h"
#include "inference/information.h"
#include "tasks/fit/fitting.h"

#include <math.h>
#include <string.h>

/* Gives the reported parameters, then log Z. */
static nce_status quantities(nce_context *context, const nce_fitting *self,
                             const nce_estimate *estimate, const double *theta, double *out)
{
    const nce_model *model = &estimate->component;
    nce_allocation *mark = nce_memory_mark(context);
    NCE_TRY(self->family->to_user(context, model, &self->frame, theta, out));
    nce_memory_release(context, mark);
    out[model->reported] -= theta[model->size];
    return NCE_OK;
}

/* By central differences: the maps are smooth, and θ is of order one. */
static nce_status differentiate(nce_context *context, const nce_fitting *self,
                                const nce_estimate *estimate, size_t count, double *jacobian)
{
    const size_t m = estimate->mixture.size;
    double *theta, *above, *below;
    NCE_NEW(context, theta, m);
    NCE_NEW(context, above, count);
    NCE_NEW(context, below, count);
    memcpy(theta, estimate->minimum.theta, m * sizeof *theta);
    for (size_t j = 0; j < m; j++) {
        const double at = theta[j], step = 1e-5 * fmax(1, fabs(at));
        theta[j] = at + step;
        NCE_TRY(quantities(context, self, estimate, theta, above));
        theta[j] = at - step;
        NCE_TRY(quantities(context, self, estimate, theta, below));
        theta[j] = at;
        for (size_t q = 0; q < count; q++)
            jacobian[q * m + j] = (above[q] - below[q]) / (2 * step);
    }
    return NCE_OK;
}

static nce_status standard_errors(nce_context *context, const nce_fitting *self,
                                  const nce_estimate *estimate, size_t count, double *errors)
{
    const size_t m = estimate->mixture.size;
    double *jacobian, *square, *influence, *spread;
    NCE_NEW(context, jacobian, count * m);
    NCE_NEW(context, square, m * m);
    NCE_NEW(context, influence, count * m);
    NCE_NEW(context, spread, count * m);
    NCE_TRY(differentiate(context, self, estimate, count, jacobian));
    NCE_TRY(nce_newton_inverse(context, &estimate->curvature, square));
    nce_multiply(influence, jacobian, square, count, m, m);
    NCE_TRY(nce_gradient_variance(context, &estimate->problem, estimate->minimum.theta, square));
    nce_multiply(spread, influence, square, count, m, m);
    for (size_t q = 0; q < count; q++)
        errors[q] = nce_newton_is_loose(&estimate->curvature, jacobian + q * m)
                        ? NAN
                        : sqrt(nce_dot(spread + q * m, influence + q * m, m));
    return NCE_OK;
}

static nce_status diagnose(nce_context *context, const nce_fitting *self,
                           const nce_estimate *estimate, double *log_z)
{
    const double data = nce_source_mass(self->sources, 1);
    const double noise = nce_source_mass(self->sources + 1, self->count - 1);
    if (!estimate->converged)
        NCE_TRY(nce_warn(context, "the fit did not converge: try more restarts or a ridge"));
    if (estimate->minimum.loss < 0.05 * nce_chance_loss(data, noise))
        NCE_TRY(nce_warn(context, "the data and the noise are separable, so the estimates mean "
                                  "little: try noise that is more like the data, or a ridge"));
    if (estimate->curvature.rank < estimate->curvature.size)
        NCE_TRY(nce_warn(context, "some parameters are not identified, and have no standard error: "
                                  "leave out columns that repeat others, or try a ridge"));
    if (self->family == &nce_linear && !self->options->noise_rows)
        *log_z = NAN;
    if (isnan(*log_z))
        NCE_TRY(nce_warn(context, "the fitted density cannot be normalized, so there is no log Z"));
    return NCE_OK;
}

static nce_status save_model(nce_context *context, const nce_fitting *self,
                             const nce_estimate *estimate)
{
    nce_result *result = context->result;
    for (size_t j = 0; j < self->cols; j++)
        NCE_TRY(nce_result_add_text(context, result, "columns", self->columns[j]));
    NCE_TRY(nce_result_set_number(context, result, "table_columns", (double)self->table->cols));
    NCE_TRY(nce_result_set_vector(context, result, "centre", self->frame.centre, self->cols));
    NCE_TRY(nce_result_set_matrix(context, result, "transform", self->frame.matrix, self->cols,
                                  self->cols));
    return nce_result_set_matrix(context, result, "theta", estimate->minimum.theta, estimate->k,
                                 estimate->component.size + 1);
}

nce_status nce_report_fit(nce_context *context, const nce_fitting *self,
                          const nce_estimate *estimate)
{
    nce_result *result = context->result;
    const size_t count = estimate->component.reported;
    double *values, *errors;
    const char **names;
    NCE_NEW(context, values, count + 1);
    NCE_NEW(context, errors, count + 1);
    NCE_NEW(context, names, count);
    NCE_TRY(nce_context_progress(context, "finding standard errors", 0));
    NCE_TRY(quantities(context, self, estimate, estimate->minimum.theta, values));
    NCE_TRY(standard_errors(context, self, estimate, count + 1, errors));
    NCE_TRY(diagnose(context, self, estimate, &values[count]));
    NCE_TRY(self->family->name_parameters(context, &estimate->component, self->columns, names));
    for (size_t q = 0; q < count; q++)
        NCE_TRY(nce_result_add_text(context, result, "parameters", names[q]));
    NCE_TRY(nce_result_set_matrix(context, result, "estimates", values, 1, count));
    NCE_TRY(nce_result_set_matrix(context, result, "standard_errors", errors, 1, count));
    NCE_TRY(nce_result_set_number(context, result, "log_z", values[count]));
    NCE_TRY(nce_result_set_number(context, result, "log_z_se",
                                  isnan(values[count]) ? NAN : errors[count]));
    NCE_TRY(nce_result_set_number(context, result, "k", (double)estimate->k));
    NCE_TRY(nce_result_set_number(context, result, "objective", estimate->minimum.loss));
    NCE_TRY(nce_result_set_number(context, result, "converged", estimate->converged));
    NCE_TRY(nce_result_set_number(context, result, "rows", (double)self->sources->rows));
    NCE_TRY(nce_result_set_number(context, result, "noise_rows",
                                  nce_source_mass(self->sources + 1, self->count - 1)));
    return save_model(context, self, estimate);
}
