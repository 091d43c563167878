/* A Hessian costs many gradients, so each serves for as many steps as it is good for. */
#include "inference/newton.h"

#include "core/linalg.h"
#include "estimators/offload.h"
#include "inference/constraints.h"
#include "inference/information.h"

#include <math.h>
#include <string.h>

enum { MOST_STEPS = 12, MOST_RESIZINGS = 12, MOST_HALVINGS = 40, MOST_ACTIVE_SETS = 60 };
static const double EXACT = 1e-13, CLOSE = 1e-4; /* values of gᵀH⁻¹g */

typedef struct descent {
    const nce_objective *objective;
    nce_constraints *held; /* may be NULL */
    double *theta, *sums;  /* the loss there, then its gradient */
    double *step, *trial, *trial_sums;
    double damping;
    bool is_convex, is_stuck;
} descent;

/* With `by_factors`, a parameter that is clearly not 0 takes the step in its logarithm. */
static void place_trial(const descent *self, const nce_curvature *curvature, double length,
                        bool by_factors)
{
    for (size_t j = 0; j < curvature->size; j++) {
        const double at = self->theta[j], step = length * self->step[j];
        self->trial[j] = by_factors && fabs(at) > curvature->scales[j]
                             ? at * exp(fmax(-10, fmin(step / at, 10)))
                             : at + step;
    }
    nce_bounds_clamp(self->objective->bounds, self->trial, curvature->size);
}

/* Finds a good length for the step, and the better way to take it, and evaluates the trial there.
 */
static nce_status search_line(nce_context *context, descent *self, const nce_curvature *curvature)
{
    double length = 1, best_length = 1,
           lowest = isfinite(self->trial_sums[0]) ? self->trial_sums[0] : INFINITY;
    bool best_way = false;
    for (size_t tries = 0; tries < MOST_RESIZINGS; tries++) {
        for (int way = tries == 0; way < 2; way++) {
            double value = INFINITY;
            place_trial(self, curvature, length, way);
            if (length <= 1 || way == best_way)
                NCE_TRY(nce_objective_value(context, self->objective, self->trial, &value));
            best_way = value < lowest ? way : best_way;
            best_length = value < lowest ? length : best_length;
            lowest = fmin(lowest, value);
        }
        if (lowest < self->sums[0] && (length < 1 || best_length < length))
            break;
        length *= lowest < self->sums[0] ? 2.5 : 0.2;
    }
    place_trial(self, curvature, best_length, best_way);
    self->is_stuck = !(lowest < self->sums[0]);
    if (self->is_stuck || (best_length == 1 && !best_way))
        return NCE_OK;
    return nce_objective_evaluate(context, self->objective, self->trial, 1, self->trial_sums);
}

/* A convex loss may run straight into a wall, where a far row of noise begins to count. A step must
 * end on that wall, or the next Hessian would not know of it. */
static nce_status bisect_line(nce_context *context, descent *self, const nce_curvature *curvature)
{
    const double first = nce_dot(self->sums + 1, self->step, curvature->size);
    double ends[2] = {0, 1}, slope = INFINITY;
    for (size_t tries = 0; tries < MOST_HALVINGS &&
                           !(fabs(slope) < -first / 3 && self->trial_sums[0] < self->sums[0]);
         tries++) {
        const double length = (ends[0] + ends[1]) / 2;
        place_trial(self, curvature, length, false);
        NCE_TRY(nce_objective_evaluate(context, self->objective, self->trial, 1, self->trial_sums));
        slope = nce_dot(self->trial_sums + 1, self->step, curvature->size);
        ends[!(slope < 0 && self->trial_sums[0] < self->sums[0])] = length;
    }
    self->is_stuck = !(self->trial_sums[0] < self->sums[0]);
    return NCE_OK;
}

/* Tries one step, and adapts the damping as Levenberg and Marquardt do. Its length is searched if
 * it fails on a convex loss, or in a user's units, if it does not gain what it should. */
static nce_status try_step(nce_context *context, descent *self, const nce_curvature *curvature,
                           bool *taken)
{
    const size_t m = curvature->size;
    nce_curvature_step(curvature, self->sums + 1, self->damping, self->step);
    place_trial(self, curvature, 1, false);
    double gain = 0;
    for (size_t j = 0; j < m; j++)
        gain += self->sums[1 + j] * (self->theta[j] - self->trial[j]);
    NCE_TRY(self->held ? nce_retract(context, self->held, self->trial) : NCE_OK);
    NCE_TRY(nce_objective_evaluate(context, self->objective, self->trial, 1, self->trial_sums));
    const double rounding = 1e-13 * fabs(self->sums[0]);
    const double share = (self->sums[0] + rounding - self->trial_sums[0]) / fabs(gain);
    const bool searched =
        fabs(gain) > CLOSE && !self->held &&
        (self->objective->in_users_units
             ? !(share > 0.3 && share < 0.58)
             : self->is_convex && !self->objective->bounds.lower && !(share >= 0.1));
    if (searched)
        NCE_TRY((self->is_convex ? bisect_line : search_line)(context, self, curvature));
    self->is_stuck |= self->objective->in_users_units && !searched && !(share >= 0.1);
    *taken = (searched ? !self->is_stuck : share >= 0.1) &&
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
    self->is_stuck = false;
    for (size_t step = 0; *decrement > fmax(EXACT, self->objective->precision) &&
                          step < MOST_STEPS && !self->is_stuck;
         step++) {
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
static bool hold_at_bounds(const descent *self, size_t m, double *hessian)
{
    bool any = false;
    for (size_t j = 0; j < m; j++)
        if (nce_bounds_block(self->objective->bounds, j, self->theta[j], -self->sums[1 + j])) {
            nce_clear_cross(hessian, m, j);
            any = true;
        }
    return any;
}

static nce_status find_curvature(nce_context *context, const descent *self, nce_minimum *minimum,
                                 nce_curvature *curvature)
{
    nce_objective objective = *self->objective;
    const size_t m = curvature->size, k = nce_mixture_count(objective.model);
    NCE_TRY(nce_hessian(context, &objective, self->theta, curvature->matrix));
    minimum->level_curvature = 0;
    for (size_t c = 0; c < k * k; c++)
        minimum->level_curvature +=
            curvature->matrix[((c / k + 1) * m / k - 1) * m + (c % k + 1) * m / k - 1];
    const bool held = hold_at_bounds(self, m, curvature->matrix);
    if (self->held)
        return nce_factor_within(context, self->held, self->theta, self->sums + 1, curvature);
    NCE_TRY(held ? nce_curvature_factor(context, curvature)
                 : nce_curvature_factor_quickly(context, curvature));
    if (held || !self->is_convex || (objective.ridge && *objective.ridge > 0) ||
        !nce_curvature_needs_rescaling(curvature))
        return NCE_OK;
    nce_allocation *mark = nce_memory_mark(context);
    double *basis;
    NCE_NEW(context, basis, 2 * m * m);
    nce_curvature_basis(curvature, basis);
    objective.basis = basis;
    NCE_TRY(nce_hessian(context, &objective, self->theta, basis + m * m));
    NCE_TRY(nce_curvature_rescale(context, curvature, basis, basis + m * m));
    nce_memory_release(context, mark);
    return NCE_OK;
}

static nce_status iterate(nce_context *context, descent self, size_t hessians, nce_minimum *minimum,
                          nce_curvature *curvature, bool *settled)
{
    const nce_objective *objective = self.objective;
    const size_t m = objective->model->size;
    self.is_convex =
        nce_mixture_count(objective->model) == 1 && nce_mixture_component(objective->model)->convex;
    NCE_NEW(context, self.sums, m + 1);
    NCE_NEW(context, self.step, m);
    NCE_NEW(context, self.trial, m);
    NCE_NEW(context, self.trial_sums, m + 1);
    NCE_TRY(nce_objective_evaluate(context, objective, self.theta, 1, self.sums));
    *settled = !isfinite(self.sums[0]);
    for (size_t round = 0; round < hessians && !*settled; round++) {
        NCE_TRY(find_curvature(context, &self, minimum, curvature));
        minimum->decrement = nce_curvature_step(curvature, self.sums + 1, 0, self.trial);
        const double before = self.sums[0];
        NCE_TRY(descend(context, &self, curvature, &minimum->decrement));
        *settled = before - self.sums[0] < fmax(CLOSE, objective->precision) &&
                   !(self.is_convex && !self.is_stuck && minimum->decrement > NCE_CONVERGED);
    }
    minimum->loss = self.sums[0] - nce_objective_penalty(objective, self.theta);
    return NCE_OK;
}

static nce_status iterate_within(nce_context *context, descent self, size_t hessians,
                                 nce_minimum *minimum, nce_curvature *curvature, bool *settled)
{
    nce_constraints held;
    bool changed = true;
    NCE_TRY(nce_constraints_new(context, self.objective, self.held = &held));
    for (size_t round = 0; round < MOST_ACTIVE_SETS; round++) {
        NCE_TRY(nce_choose_held(context, &held, self.theta, &changed));
        if (round && !changed) /* a large multiplier makes H change fast, so it is taken again */
            return iterate(context, self, 1, minimum, curvature, &(bool){0});
        if (isnan(*self.theta))
            break;
        NCE_TRY(iterate(context, self, 2 * hessians, minimum, curvature, settled));
    }
    return NCE_FAIL(context, NCE_ERROR_INPUT,
                    "no density of this model has those fixed values and bounds");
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
                                (held.limited ? iterate_within : iterate)(
                                    context, (descent){&held, .theta = minimum->theta}, hessians,
                                    minimum, curvature, settled)));
    nce_memory_release(context, mark);
    return NCE_OK;
}
