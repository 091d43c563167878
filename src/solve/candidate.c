#include "solve/candidate.h"

#include "inference/newton.h"

#include <math.h>
#include <string.h>

enum { SCORING_STEPS = 25, NEWTON_STEPS = 60, MOST_TIDIED = 12 };

static nce_status run_newton(nce_context *context, const nce_objective *objective, size_t hessians,
                             nce_candidate *self)
{
    bool settled;
    self->minimum.decrement = INFINITY;
    NCE_TRY(nce_newton(context, objective, hessians, &self->minimum, &self->curvature, &settled));
    self->value = self->minimum.loss + nce_objective_penalty(objective, self->minimum.theta);
    self->value = isfinite(self->value) ? self->value : INFINITY;
    self->converged = self->minimum.decrement < fmax(NCE_CONVERGED, objective->precision);
    return NCE_OK;
}

nce_status nce_improve(nce_context *context, const nce_objective *objective, bool afar,
                       nce_candidate *self)
{
    nce_integrator *integrator = nce_integrator_of(nce_mixture_component(objective->model));
    if (afar && !integrator->expected && !integrator->model.inner->convex) {
        nce_objective rough = *objective;
        rough.precision = fmax(rough.precision, 0.1);
        integrator->expected = true;
        NCE_TRY(run_newton(context, &rough, SCORING_STEPS, self));
        integrator->expected = false;
    }
    return run_newton(context, objective, NEWTON_STEPS, self);
}

typedef struct tidying {
    const nce_objective *objective;
    nce_candidate *candidate;
    double *trial;
} tidying;

/* Sets two parameters, which may be the same one, if that changes nothing. */
static nce_status try_values(nce_context *context, const tidying *self, size_t i, double first,
                             size_t j, double second)
{
    const size_t size = self->objective->model->size;
    double *theta = self->candidate->minimum.theta, value;
    memcpy(self->trial, theta, size * sizeof *theta);
    self->trial[j] = second;
    self->trial[i] = first;
    nce_bounds_clamp(self->objective->bounds, self->trial, size);
    NCE_TRY(nce_objective_value(context, self->objective, self->trial, &value));
    if (fabs(value - self->candidate->value) < 1e-4)
        memcpy(theta, self->trial, size * sizeof *theta);
    return NCE_OK;
}

nce_status nce_tidy(nce_context *context, const nce_problem *problem,
                    const nce_objective *objective, nce_candidate *self)
{
    const nce_parameters *given = &problem->density->component.definition.parameters;
    const nce_domain *circle = NULL;
    for (size_t j = problem->density->space.cols; j-- > 0;)
        circle = problem->density->space.domains[j].kind == NCE_CIRCLE
                     ? &problem->density->space.domains[j]
                     : circle;
    const double *theta = self->minimum.theta;
    tidying state = {objective, self};
    NCE_NEW(context, state.trial, objective->model->size);
    for (size_t i = 0; i < given->count; i++) {
        const double wanted = given->start[i];
        for (size_t step = 0; step < nce_min(given->count, MOST_TIDIED); step++) {
            const size_t j = (i + step) % given->count;
            if (theta[i] * wanted < 0)
                NCE_TRY(try_values(context, &state, i, -theta[i], j, -theta[j]));
            if ((theta[i] - theta[j]) * (wanted - given->start[j]) < 0)
                NCE_TRY(try_values(context, &state, i, theta[j], j, theta[i]));
            if (theta[i] * wanted < 0 && circle && step)
                NCE_TRY(try_values(context, &state, i, -theta[i], j, theta[j] + M_PI));
        }
    }
    for (size_t j = 0; circle && j < given->count; j++) {
        const double wound = nce_value_of_point(circle, theta[j]),
                     near = remainder(theta[j], 2 * M_PI);
        if (wound != theta[j])
            NCE_TRY(try_values(context, &state, j, fabs(near) < 0.5 ? near : wound, j, 0));
    }
    return NCE_OK;
}
