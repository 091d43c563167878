#include "solve/candidate.h"

#include "inference/newton.h"

#include <math.h>

enum { SCORING_STEPS = 25, NEWTON_STEPS = 60 };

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
