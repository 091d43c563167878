/* Parameters that give one density, such as s and −s. The start says which the user means. */
#include "quadrature/quadrature.h"
#include "solve/steps.h"

#include <math.h>
#include <string.h>

enum { MOST_TIDIED = 12 };

typedef struct tidying {
    const nce_objective *objective;
    double *theta, *trial;
    double value;
} tidying;

/* Takes the trial if it changes nothing, and makes it a copy of θ again. */
static nce_status try_trial(nce_context *context, const tidying *self)
{
    const size_t size = self->objective->model->size;
    double *theta = self->theta, value;
    nce_bounds_clamp(self->objective->bounds, self->trial, size);
    NCE_TRY(nce_objective_value(context, self->objective, self->trial, &value));
    if (fabs(value - self->value) < 1e-4)
        memcpy(theta, self->trial, size * sizeof *theta);
    memcpy(self->trial, theta, size * sizeof *theta);
    return NCE_OK;
}

/* Parameter i may change its sign alone or with another's, and on a circle, while a third turns by
 * π. */
static nce_status mirror(nce_context *context, const tidying *self, const nce_parameters *given,
                         size_t i, bool on_circle)
{
    const size_t count = nce_min(given->count, MOST_TIDIED);
    double *trial = self->trial;
    for (size_t turned = 0; turned < (on_circle ? count : 1); turned++)
        for (size_t other = 0; other < count && trial[i] * given->start[i] < 0; other++) {
            trial[i] *= -1;
            trial[(i + other) % given->count] *= other ? -1 : 1;
            trial[(i + turned) % given->count] += turned ? M_PI : 0;
            NCE_TRY(try_trial(context, self));
        }
    return NCE_OK;
}

nce_status nce_tidy(nce_context *context, const nce_problem *problem,
                    const nce_objective *objective, double *theta)
{
    const nce_parameters *given = &problem->density->component.definition.parameters;
    const nce_domain *circle = NULL;
    for (size_t j = problem->density->space.cols; j-- > 0;)
        circle = problem->density->space.domains[j].kind == NCE_CIRCLE
                     ? &problem->density->space.domains[j]
                     : circle;
    tidying state = {objective, theta};
    NCE_TRY(nce_objective_value(context, objective, theta, &state.value));
    NCE_NEW(context, state.trial, objective->model->size);
    double *trial = memcpy(state.trial, theta, objective->model->size * sizeof *trial);
    for (size_t i = 0; i < given->count; i++) {
        if (given->arrays[i] && given->count > NCE_MOST_INTEGRATED)
            continue;
        NCE_TRY(mirror(context, &state, given, i, circle != NULL));
        for (size_t j = 0; j < nce_min(i, MOST_TIDIED); j++)
            if ((trial[i] - trial[j]) * (given->start[i] - given->start[j]) < 0) {
                trial[i] = theta[j];
                trial[j] = theta[i];
                NCE_TRY(try_trial(context, &state));
            }
    }
    for (size_t j = 0; circle && j < nce_min(given->count, NCE_MOST_NAMED); j++) {
        const double near = remainder(trial[j], 2 * M_PI);
        trial[j] = fabs(near) < 0.5 ? near : nce_value_of_point(circle, trial[j]);
        if (trial[j] != theta[j])
            NCE_TRY(try_trial(context, &state));
    }
    return NCE_OK;
}
