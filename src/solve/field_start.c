/* A field's first step. A formula that is not linear in θ takes steps of Gauss and Newton. */
#include "core/linalg.h"
#include "solve/field.h"

#include <string.h>

enum { HESSIANS = 80, MOST_ROUNDS = 100 };
/* Values of gᵀH⁻¹g. A start stops so early that an estimate which runs off stays within reach. */
static const double ROUGH = 0.1, FINE = 1e-8, EXACT = 1e-11;
static const double ENDLESS = 1e4; /* a standard error, in the log odds of a row */

nce_status nce_step_field(nce_context *context, const nce_field_solution *solution,
                          const nce_field_contrast *contrast, nce_field_step *self)
{
    const size_t m = solution->limits.count;
    nce_model linear;
    double *lower, *upper;
    NCE_TRY(nce_model_new(context, &(nce_definition){&nce_linear, m}, 1, &linear));
    NCE_NEW(context, lower, m + 1);
    NCE_NEW(context, upper, m + 1);
    NCE_NEW(context, self->step, m + 1);
    for (size_t j = 0; j < m; j++) {
        lower[j] = (solution->limits.lower[j] - solution->theta[j]) / self->stretch;
        upper[j] = (solution->limits.upper[j] - solution->theta[j]) / self->stretch;
        for (size_t s = 0; nce_is_fixed(&solution->limits, j) && s < contrast->count; s++)
            memset(nce_source_column(contrast->sources + s, j), 0,
                   contrast->sources[s].stride * sizeof(double));
    }
    upper[m] = self->frees_level ? INFINITY : 0;
    lower[m] = -upper[m];
    nce_model model = nce_mixture_of(&linear, 1);
    const nce_objective objective = {
        &model,          contrast->estimator,      contrast->sources,
        contrast->count, .bounds = {lower, upper}, .precision = self->precision};
    self->minimum = (nce_minimum){self->step};
    NCE_TRY(nce_objective_value(context, &objective, self->step, &self->before));
    /* With no precision it goes on where little is left to gain, so that an infinite estimate
     * shows. */
    for (size_t call = 0;
         call == 0 || (self->precision == 0 && self->minimum.decrement > EXACT && call < HESSIANS);
         call++)
        NCE_TRY(nce_newton(context, &objective, HESSIANS, &self->minimum, &self->curvature,
                           &(bool){0}));
    return NCE_OK;
}

nce_status nce_refuse_field_without_z(nce_context *context, const nce_field *field)
{
    return NCE_FAIL(context, NCE_ERROR_INPUT, "%s: at its best fit the model has no Z, since %s",
                    field->name, field->advice);
}

nce_status nce_refuse_unbounded_estimate(nce_context *context, const nce_field_solution *self,
                                         size_t parameter)
{
    return NCE_FAIL(
        context, NCE_ERROR_INPUT,
        "%s: '%s' has no finite estimate: its term repeats others, or is as low or as "
        "high in the data as it can be, as when no two points are within a Strauss range, "
        "or a category has no case. Leave it out, or hold it with --fix",
        self->field->name, self->limits.names[parameter]);
}

static double widest_row(const nce_field_contrast *contrast, size_t column)
{
    double widest = 0, low, high;
    for (size_t s = 0; s < contrast->count; s++) {
        nce_source_range(contrast->sources + s, column, &low, &high);
        widest = fmax(widest, fmax(-low, high));
    }
    return widest;
}

/* Keeps the inverse of the curvature, which is the covariance if the contrast is the likelihood. */
static nce_status check_existence(nce_context *context, nce_field_solution *self,
                                  const nce_field_contrast *contrast,
                                  const nce_curvature *curvature)
{
    const size_t m = self->limits.count;
    double *inverse, *unit;
    NCE_NEW(context, inverse, (m + 1) * (m + 1));
    NCE_NEW(context, unit, m + 1);
    NCE_TRY(nce_curvature_inverse(context, curvature, inverse));
    for (size_t j = m; j-- > 0; unit[j] = 0) {
        const bool is_free =
            self->theta[j] > self->limits.lower[j] && self->theta[j] < self->limits.upper[j];
        unit[j] = 1;
        if (is_free && (nce_curvature_is_unidentified(curvature, unit) ||
                        sqrt(inverse[j * (m + 2)]) * widest_row(contrast, j) > ENDLESS))
            return nce_refuse_unbounded_estimate(context, self, j);
        if (self->covariance)
            memcpy(self->covariance + j * m, inverse + j * (m + 1), m * sizeof *inverse);
    }
    return NCE_OK;
}

static void move(nce_field_solution *self, const double *from, const double *step, double share)
{
    for (size_t j = 0; j < self->limits.count; j++) {
        const double value = from[j] + share * step[j];
        self->theta[j] =
            value <= from[j] + (self->limits.lower[j] - from[j])   ? self->limits.lower[j]
            : value >= from[j] + (self->limits.upper[j] - from[j]) ? self->limits.upper[j]
                                                                   : value;
    }
}

nce_status nce_start_field(nce_context *context, nce_field_solution *self, bool is_final)
{
    nce_field *field = self->field;
    const size_t m = self->limits.count;
    double *best, *step, lowest = INFINITY, share = 1;
    bool has_z, is_settled = false;
    NCE_NEW(context, best, m);
    NCE_NEW(context, step, m);
    NCE_TRY(nce_context_progress(context, "fitting", 0));
    for (size_t round = 0; round < MOST_ROUNDS && !is_settled; round++) {
        nce_allocation *mark = nce_memory_mark(context);
        nce_field_contrast contrast;
        nce_field_step next = {.precision = is_final ? 0 : ROUGH, 1};
        NCE_TRY(nce_field_load(context, field, self->theta, &has_z));
        NCE_TRY(field->kind->contrast(context, field, is_final, &contrast));
        NCE_TRY(nce_step_field(context, self, &contrast, &next));
        if (round == 0 && !isfinite(next.before))
            return NCE_FAIL(context, NCE_ERROR_INPUT,
                            "%s: at the start values the data have no density; see that every term "
                            "is a number there, and that no pair lies within a hard core",
                            field->name);
        const bool has_fallen = next.before <= lowest + FINE;
        share = has_fallen ? 1 : share / 3;
        if (has_fallen) {
            lowest = next.before;
            memcpy(best, self->theta, m * sizeof *best);
            memcpy(step, next.step, m * sizeof *step);
            is_settled = (field->terms.own.convex && field->terms.pair.convex) ||
                         next.before - next.minimum.loss < (is_final ? FINE : ROUGH);
        }
        move(self, best, step, round + 1 < MOST_ROUNDS ? share : 0);
        NCE_TRY(is_final && is_settled ? check_existence(context, self, &contrast, &next.curvature)
                                       : NCE_OK);
        nce_memory_release(context, mark);
    }
    if (!is_final)
        return NCE_OK;
    if (!is_settled)
        return NCE_FAIL(context, NCE_ERROR_INPUT,
                        "%s: the pseudo-likelihood did not come to a maximum. Try bounds, or other "
                        "start values",
                        field->name);
    NCE_TRY(nce_field_load(context, field, self->theta, &has_z));
    return has_z ? NCE_OK : nce_refuse_field_without_z(context, field);
}

nce_status nce_weaken_field(nce_context *context, nce_field_solution *self, double share)
{
    nce_field_solution held = *self;
    NCE_TRY(nce_parameters_copy(context, &held.limits));
    for (size_t j = 0; j < held.limits.count; j++)
        if (self->field->terms.only_in_pair[j])
            self->theta[j] = held.limits.lower[j] = held.limits.upper[j] =
                held.limits.start[j] + share * (self->theta[j] - held.limits.start[j]);
    return nce_start_field(context, &held, false);
}

nce_status nce_bound_at_edge(nce_context *context, nce_field_solution *self, const double *from,
                             double *to, bool *is_bounded)
{
    const nce_parameters *limits = &self->limits;
    const size_t m = limits->count;
    double *held;
    bool has_z = true;
    NCE_NEW(context, held, m);
    for (size_t j = 0; j < m; j++) {
        const double edge = limits->start[j];
        held[j] = self->field->terms.only_in_pair[j] && (from[j] - edge) * (to[j] - edge) <= 0
                      ? edge
                      : to[j];
    }
    *is_bounded = false;
    if (memcmp(held, to, m * sizeof *to) != 0)
        NCE_TRY(nce_field_load(context, self->field, to, &has_z));
    NCE_TRY(has_z ? NCE_OK : nce_field_load(context, self->field, held, is_bounded));
    for (size_t j = 0; *is_bounded && j < m; j++) {
        if (held[j] == to[j])
            continue;
        held[j] = to[j];
        NCE_TRY(nce_field_load(context, self->field, held, &has_z));
        if (!has_z)
            to[j] = held[j] = (to[j] > limits->start[j] ? limits->upper : limits->lower)[j] =
                limits->start[j];
    }
    return NCE_OK;
}
