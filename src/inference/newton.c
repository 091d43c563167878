/* A Hessian costs many gradients, so each serves for as many steps as it is good for. */
#include "inference/newton.h"

#include "core/linalg.h"
#include "estimators/offload.h"
#include "inference/information.h"

#include <math.h>
#include <string.h>

enum { MOST_STEPS = 12 };
static const double EXACT = 1e-13, CLOSE = 1e-4; /* values of gᵀH⁻¹g */

typedef struct descent {
    const nce_objective *objective;
    double *theta, *sums; /* the loss there, then its gradient */
    double *trial, *trial_sums;
    double damping;
} descent;

/* Tries one step, and adapts the damping as Levenberg and Marquardt do. */
static nce_status try_step(nce_context *context, descent *self, const nce_curvature *curvature,
                           bool *taken)
{
    const size_t m = curvature->size;
    nce_curvature_step(curvature, self->sums + 1, self->damping, self->trial);
    nce_add_scaled(self->trial, 1, self->theta, m);
    nce_bounds_clamp(self->objective->bounds, self->trial, m);
    double gain = 0;
    for (size_t j = 0; j < m; j++)
        gain += self->sums[1 + j] * (self->theta[j] - self->trial[j]);
    NCE_TRY(nce_objective_evaluate(context, self->objective, self->trial, 1, self->trial_sums));
    const double rounding = 1e-13 * fabs(self->sums[0]);
    *taken = self->trial_sums[0] <= self->sums[0] - fabs(gain) / 10 + rounding &&
             isfinite(nce_dot(self->trial_sums, self->trial_sums, m + 1));
    self->damping = *taken ? self->damping / 10 : fmax(1e-6, self->damping * 10);
    if (*taken) {
        memcpy(self->theta, self->trial, m * sizeof *self->theta);
        memcpy(self->sums, self->trial_sums, (m + 1) * sizeof *self->sums);
    }
    return nce_objective_show(context, self->objective, self->theta);
}

/* Steps while each step cuts the decrement to under a quarter. */
static nce_status descend(nce_context *context, descent *self, const nce_curvature *curvature,
                          double *decrement)
{
    bool moved = false;
    for (size_t step = 0; *decrement > EXACT && step < MOST_STEPS; step++) {
        bool taken;
        NCE_TRY(try_step(context, self, curvature, &taken));
        const double before = *decrement;
        *decrement = nce_curvature_step(curvature, self->sums + 1, 0, self->trial);
        moved |= taken;
        if (moved && *decrement > before / 4)
            break;
    }
    return NCE_OK;
}

/* A parameter that presses on its bound becomes a flat direction, which steps leave alone. */
static void hold_at_bounds(const descent *self, size_t m, double *hessian)
{
    for (size_t j = 0; j < m; j++)
        if (nce_bounds_block(self->objective->bounds, j, self->theta[j], -self->sums[1 + j]))
            nce_clear_cross(hessian, m, j);
}

static nce_status iterate(nce_context *context, const nce_objective *objective, size_t hessians,
                          nce_minimum *minimum, nce_curvature *curvature, bool *settled)
{
    const size_t m = objective->model->size;
    descent self = {.objective = objective, .theta = minimum->theta};
    NCE_NEW(context, self.sums, m + 1);
    NCE_NEW(context, self.trial, m);
    NCE_NEW(context, self.trial_sums, m + 1);
    NCE_TRY(nce_objective_evaluate(context, objective, self.theta, 1, self.sums));
    *settled = !isfinite(self.sums[0]);
    for (size_t round = 0; round < hessians && !*settled; round++) {
        NCE_TRY(nce_hessian(context, objective, self.theta, curvature->matrix));
        hold_at_bounds(&self, m, curvature->matrix);
        NCE_TRY(nce_curvature_factor(context, curvature));
        minimum->decrement = nce_curvature_step(curvature, self.sums + 1, 0, self.trial);
        const double before = self.sums[0];
        NCE_TRY(descend(context, &self, curvature, &minimum->decrement));
        *settled = before - self.sums[0] < CLOSE;
    }
    minimum->loss = self.sums[0] - nce_objective_penalty(objective, self.theta);
    return NCE_OK;
}

nce_status nce_newton(nce_context *context, const nce_objective *objective, size_t hessians,
                      nce_minimum *minimum, nce_curvature *curvature, bool *settled)
{
    if (!curvature->size)
        NCE_TRY(nce_curvature_new(context, objective->model->size, curvature));
    nce_allocation *mark = nce_memory_mark(context);
    nce_objective held = *objective;
    NCE_TRY(nce_offload_hold(context, &held, 1, true));
    NCE_TRY(nce_offload_release(context, &held,
                                iterate(context, &held, hessians, minimum, curvature, settled)));
    nce_memory_release(context, mark);
    return NCE_OK;
}
