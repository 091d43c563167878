#include "inference/estimates.h"

#include "core/linalg.h"
#include "inference/kinks.h"

#include <math.h>
#include <string.h>

static size_t place_of(const nce_covariance_matrix *self, size_t estimate)
{
    return self->places ? self->places[estimate] : estimate;
}

double nce_covariance_of(const nce_covariance_matrix *self, size_t first, size_t second)
{
    const size_t i = place_of(self, first), j = place_of(self, second);
    return i < self->side && j < self->side ? self->values[i * self->side + j] : NAN;
}

void nce_adopt_covariance(nce_estimates *self, nce_covariance_matrix covariance)
{
    self->covariance = covariance;
    for (size_t q = 0; q < self->width; q++) {
        self->errors[q] = sqrt(nce_covariance_of(&covariance, q, q));
        self->unidentified[q] =
            place_of(&covariance, q) < covariance.side && isnan(self->errors[q]);
    }
}

/* `point` is θ followed by the weights. A component's log Z is log π − c. */
static nce_status evaluate(nce_context *context, const nce_density *self, const double *point,
                           size_t c, double *out)
{
    const size_t width = self->component.size + 1, r = self->component.reported;
    const double *theta = point + c * width, weight = point[self->k * width + c];
    NCE_TRY(nce_density_report(context, self, theta, out));
    out[r] += log(weight) - theta[self->component.size];
    out[r + 1] = weight;
    return NCE_OK;
}

/* By central differences: the maps are smooth. */
static nce_status differentiate(nce_context *context, const nce_density *self, double *point,
                                double *jacobian)
{
    const nce_model *part = &self->component;
    const size_t k = self->k, m = k * (part->size + 1), width = part->reported + 2;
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
static void use_theorem_3(const nce_density *self, const double *plain, nce_estimates *out)
{
    const size_t k = self->k, count = k * out->width, own = out->width - (k == 1 ? 1 : 2);
    for (size_t p = 0; p < count; p++)
        for (size_t q = 0; q < count; q++)
            if (p % out->width < own && q % out->width < own)
                out->covariance.values[p * count + q] = plain[p * count + q];
    if (k == 1)
        out->covariance.values[(own - 1) * (count + 1)] -= out->shrinkage;
}

static nce_status find_errors(nce_context *context, const nce_density *self,
                              const nce_objective *objective, const nce_curvature *curvature,
                              nce_error_kind kind, const double *jacobian, nce_estimates *out)
{
    const size_t side = objective->model->size + self->k, count = self->k * out->width;
    const bool noisy = objective->count > 1 && !objective->sources[1].is_grid;
    out->shrinkage =
        (objective->normalizer.kind == NCE_INTEGRATED_Z
             ? 0
             : 1 / nce_total_weight(objective->sources, 1)) +
        (noisy ? 1 / nce_total_weight(objective->sources + 1, objective->count - 1) : 0);
    double *plain, *unseen;
    nce_covariances inner;
    nce_curvature observed = *curvature;
    if (objective->normalizer.kind == NCE_INTEGRATED_Z && objective->model->kinked &&
        !kind.by_theorem_3)
        NCE_TRY(nce_observe_curvature(context, objective, self->theta, curvature, &observed));
    NCE_TRY(
        nce_find_covariances(context, objective, kind.grouping, self->theta, &observed, &inner));
    NCE_TRY(carry_over(context, jacobian, count, inner.sandwich, side, &out->covariance.values));
    NCE_TRY(carry_over(context, jacobian, count, inner.inverse, side, &plain));
    out->covariance.side = count;
    out->trace = inner.trace;
    out->level = inner.level;
    for (size_t q = 0; q < count; q++)
        out->unidentified[q] |=
            *objective->ridge == 0 && q % out->width < out->width - 2 &&
            plain[q * (count + 1)] > NCE_RUNAWAY * out->covariance.values[q * (count + 1)];
    if (inner.unseen) {
        NCE_TRY(carry_over(context, jacobian, count, inner.unseen, side, &unseen));
        nce_add_scaled(out->covariance.values, 1, unseen, count * count);
    }
    if (kind.by_theorem_3)
        use_theorem_3(self, plain, out);
    for (size_t q = 0; q < count; q++) {
        for (size_t p = 0; out->unidentified[q] && p < count; p++)
            out->covariance.values[p * count + q] = out->covariance.values[q * count + p] = NAN;
        out->errors[q] = sqrt(out->covariance.values[q * (count + 1)]);
    }
    return NCE_OK;
}

nce_status nce_find_estimates(nce_context *context, const nce_density *self,
                              const nce_objective *objective, const nce_curvature *curvature,
                              nce_error_kind kind, nce_estimates *out)
{
    const nce_model *part = &self->component;
    const size_t k = self->k, m = objective->model->size;
    *out = (nce_estimates){part->reported + 2, .trace = NAN, .level = NAN};
    double *point, *jacobian;
    NCE_NEW(context, point, m + k);
    NCE_NEW(context, out->values, k * out->width);
    NCE_NEW(context, out->errors, k * out->width);
    NCE_NEW(context, out->unidentified, k * out->width);
    memcpy(point, self->theta, m * sizeof *point);
    memcpy(point + m, self->weights, k * sizeof *point);
    for (size_t c = 0; c < k; c++)
        NCE_TRY(evaluate(context, self, point, c, out->values + c * out->width));
    nce_scale(out->errors, NAN, k * out->width);
    if (!curvature->size)
        return NCE_OK;
    NCE_NEW(context, jacobian, k * out->width * (m + k));
    NCE_TRY(differentiate(context, self, point, jacobian));
    if (objective->normalizer.gradient) {
        memcpy(jacobian + part->size * (m + k), objective->normalizer.gradient,
               part->size * sizeof *jacobian);
        jacobian[part->size * (m + k + 1)] = 0;
    }
    for (size_t i = 0; i < k * out->width * (m + k); i++) /* a fixed parameter is known */
        jacobian[i] *= i % (m + k) >= m ||
                       !nce_is_fixed(&part->definition.parameters, i % (m + k) % (part->size + 1));
    for (size_t q = 0; q < k * out->width; q++)
        out->unidentified[q] = nce_curvature_is_unidentified(curvature, jacobian + q * (m + k));
    return objective->estimator
               ? find_errors(context, self, objective, curvature, kind, jacobian, out)
               : NCE_OK;
}
