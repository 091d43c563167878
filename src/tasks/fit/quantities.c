/* The estimates in the user's units, and their covariance by the delta method. */
#include "core/linalg.h"
#include "inference/covariance.h"
#include "tasks/fit/fitting.h"

#include <math.h>
#include <string.h>

/* Where the Hessian alone gives this many times the sandwich's variance, no row pushes back, and
 * the estimate is on its way to infinity. */
static const double RUNAWAY = 2000;

/* The reported parameters, and the constant that to_user gives. */
static nce_status report_component(nce_context *context, const nce_fitting *self,
                                   const double *theta, double *out)
{
    const nce_model *part = &self->component;
    nce_allocation *mark = nce_memory_mark(context);
    memcpy(out, theta, nce_min(part->reported, part->size) * sizeof *out);
    out[part->reported] = 0;
    if (part->family->to_user)
        NCE_TRY(part->family->to_user(context, part, &self->density.frame, theta, out));
    nce_memory_release(context, mark);
    return NCE_OK;
}

/* `point` is θ followed by the weights. A component's log Z is log π − c. */
static nce_status evaluate(nce_context *context, const nce_fitting *self, const double *point,
                           size_t c, double *out)
{
    const size_t width = self->size + 1, r = self->component.reported;
    const double *theta = point + c * width, weight = point[self->density.k * width + c];
    NCE_TRY(report_component(context, self, theta, out));
    out[r] += log(weight) - theta[self->size];
    out[r + 1] = weight;
    return NCE_OK;
}

nce_status nce_show_estimates(nce_context *context, const void *fitting, const double *theta)
{
    const nce_fitting *self = fitting;
    const nce_model *part = &self->component;
    nce_allocation *mark = nce_memory_mark(context);
    double *reported;
    NCE_NEW(context, reported, part->reported + 1);
    NCE_TRY(report_component(context, self, theta, reported));
    self->options->monitor(self->options->monitor_user, reported, part->reported);
    nce_memory_release(context, mark);
    return NCE_OK;
}

/* By central differences: the maps are smooth. */
static nce_status differentiate(nce_context *context, const nce_fitting *self, double *point,
                                double *jacobian)
{
    const nce_model *part = &self->component;
    const size_t k = self->density.k, m = k * (part->size + 1), width = part->reported + 2;
    double *above, *below;
    NCE_NEW(context, above, width);
    NCE_NEW(context, below, width);
    for (size_t j = 0; j < m + k; j++) {
        const size_t c = j < m ? j / (part->size + 1) : j - m;
        const double at = point[j], step = 1e-6 * (j < m ? fmax(1, fabs(at)) : at);
        point[j] = at + step;
        NCE_TRY(evaluate(context, self, point, c, above));
        point[j] = at - step;
        NCE_TRY(evaluate(context, self, point, c, below));
        point[j] = at;
        for (size_t q = 0; q < width; q++)
            jacobian[(c * width + q) * (m + k) + j] = (above[q] - below[q]) / (2 * step);
    }
    return NCE_OK;
}

static nce_status carry_over(nce_context *context, const double *jacobian, size_t count,
                             const double *covariance, size_t side, double **out)
{
    double *half;
    NCE_NEW(context, half, count * side);
    NCE_NEW(context, *out, count * count);
    nce_multiply(half, jacobian, covariance, count, side, side);
    nce_multiply_bt(*out, half, jacobian, count, side, count);
    return NCE_OK;
}

/* Theorem 3 gives H⁻¹ − (1/N + 1/M) e eᵀ, where e marks every c. It says nothing of a mixture's
 * weights and their log Z, which keep the sandwich. */
static void use_theorem_3(const nce_fitting *self, const double *plain, double shrinkage,
                          nce_quantities *out)
{
    const size_t k = self->density.k, count = k * out->width, own = out->width - (k == 1 ? 1 : 2);
    for (size_t p = 0; p < count; p++)
        for (size_t q = 0; q < count; q++)
            if (p % out->width < own && q % out->width < own)
                out->covariance[p * count + q] = plain[p * count + q];
    if (k == 1)
        out->covariance[(own - 1) * (count + 1)] -= shrinkage;
}

/* Σ h (1 − h) is the loss's curvature along e. */
static double spread_of_odds(const nce_fitting *self, const nce_newton *curvature)
{
    double total = 0;
    for (size_t i = 0; i < curvature->size; i++) {
        double along = 0;
        for (size_t j = self->size; j < curvature->size; j += self->size + 1)
            along += curvature->vectors[i * curvature->size + j] / curvature->scales[j];
        total += curvature->values[i] * along * along;
    }
    return total;
}

static void find_criteria(const nce_fitting *self, const nce_estimate *estimate,
                          const nce_covariances *inner, double shrinkage, nce_quantities *out)
{
    if (self->method != &nce_by_contrast) {
        out->likelihood_error = self->count > 1 ? sqrt(inner->level) : NAN;
        return;
    }
    /* A wrong model biases c by a term in 1/ν, which importance sampling does not share. */
    const double rows = nce_source_mass(self->sources, 1);
    out->likelihood_error = rows * hypot(sqrt(inner->level) / estimate->survey.seen,
                                         log(estimate->importance.total / rows));
    out->ncic1 = estimate->minimum.loss + inner->trace;
    out->ncic2 = estimate->minimum.loss + (double)estimate->curvature.rank -
                 shrinkage * spread_of_odds(self, &estimate->curvature);
}

static nce_status find_errors(nce_context *context, const nce_fitting *self,
                              const nce_estimate *estimate, const double *jacobian,
                              nce_quantities *out)
{
    const size_t side = estimate->problem.model->size + estimate->k,
                 count = estimate->k * out->width;
    const double shrinkage =
        1 / nce_source_mass(self->sources, 1) +
        (self->count > 1 ? 1 / nce_source_mass(self->sources + 1, self->count - 1) : 0);
    double *plain;
    nce_covariances inner;
    NCE_TRY(nce_find_covariances(context, &estimate->problem, estimate->minimum.theta,
                                 &estimate->curvature, &inner));
    NCE_TRY(carry_over(context, jacobian, count, inner.sandwich, side, &out->covariance));
    NCE_TRY(carry_over(context, jacobian, count, inner.inverse, side, &plain));
    find_criteria(self, estimate, &inner, shrinkage, out);
    for (size_t q = 0; q < count; q++)
        out->loose[q] |= self->ridge == 0 && q % out->width < out->width - 2 &&
                         plain[q * (count + 1)] > RUNAWAY * out->covariance[q * (count + 1)];
    if (self->options->errors && strcmp(self->options->errors, "theorem3") == 0)
        use_theorem_3(self, plain, shrinkage, out);
    for (size_t q = 0; q < count; q++) {
        for (size_t p = 0; out->loose[q] && p < count; p++)
            out->covariance[p * count + q] = out->covariance[q * count + p] = NAN;
        out->errors[q] = sqrt(out->covariance[q * (count + 1)]);
    }
    return NCE_OK;
}

nce_status nce_find_quantities(nce_context *context, const nce_fitting *self,
                               const nce_estimate *estimate, nce_quantities *out)
{
    const nce_model *part = &self->component;
    const size_t k = estimate->k, m = estimate->problem.model->size;
    *out =
        (nce_quantities){part->reported + 2, .ncic1 = NAN, .ncic2 = NAN, .likelihood_error = NAN};
    double *point, *jacobian;
    NCE_NEW(context, point, m + k);
    NCE_NEW(context, out->values, k * out->width);
    NCE_NEW(context, out->errors, k * out->width);
    NCE_NEW(context, out->loose, k * out->width);
    memcpy(point, estimate->minimum.theta, m * sizeof *point);
    memcpy(point + m, self->density.weights, k * sizeof *point);
    for (size_t c = 0; c < k; c++)
        NCE_TRY(evaluate(context, self, point, c, out->values + c * out->width));
    nce_scale(out->errors, NAN, k * out->width);
    if (!estimate->curvature.size)
        return NCE_OK;
    NCE_NEW(context, jacobian, k * out->width * (m + k));
    NCE_TRY(differentiate(context, self, point, jacobian));
    for (size_t q = 0; q < k * out->width; q++)
        out->loose[q] = nce_newton_is_loose(&estimate->curvature, jacobian + q * (m + k));
    return self->method->estimator ? find_errors(context, self, estimate, jacobian, out) : NCE_OK;
}
