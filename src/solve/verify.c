/* Derivatives know nothing of a kink, of a jump, or of an edge of the support that a parameter
 * moves. Such a parameter may also converge faster than the others, and then to no normal
 * distribution. */
#include "core/linalg.h"
#include "optim/simplex.h"
#include "solve/candidate.h"

#include <math.h>
#include <string.h>

enum { MOST_ROUNDS = 8, MOST_RESIZINGS = 24, MOST_IN_SIMPLEX = 20, STEPS_FOR_EACH = 60 };
/* In nats: a gain that is a twentieth of a standard error, and the rise that measures a width. */
static const double SETTLED = 1e-3, LEAST_RISE = 0.1, MOST_RISE = 2;
static const double POLE =
    0.97; /* the power at an edge under which the density is infinite there */
static const double ASIDE = 1e-7; /* the share of a parameter that takes it off a pole */

typedef struct verifying {
    const nce_objective *objective;
    nce_candidate *candidate;
    size_t size;
    double *theta, *trial;
    double *widths, *rises; /* along each axis, a step and what it costs on its cheaper side */
} verifying;

static nce_status loss_at(nce_context *context, const void *objective, const double *theta,
                          double *value)
{
    const nce_objective *self = objective;
    *value = INFINITY;
    for (size_t j = 0; j < self->model->size; j++)
        if (theta[j] < self->bounds.lower[j] || theta[j] > self->bounds.upper[j])
            return NCE_OK;
    return nce_objective_value(context, self, theta, value);
}

static bool is_free(const verifying *self, size_t j)
{
    return self->objective->bounds.lower[j] < self->objective->bounds.upper[j];
}

static void move_along_axis(const verifying *self, size_t j, double step)
{
    memcpy(self->trial, self->theta, self->size * sizeof *self->trial);
    self->trial[j] += step;
}

/* The rise of the loss a step down the axis, and a step up. */
static nce_status straddle(nce_context *context, const verifying *self, size_t j, double step,
                           double rises[2])
{
    for (size_t side = 0; side < 2; side++) {
        move_along_axis(self, j, side ? step : -step);
        NCE_TRY(loss_at(context, self->objective, self->trial, &rises[side]));
        rises[side] -= self->candidate->value;
    }
    return NCE_OK;
}

/* The width points to the cheaper side. It moves θ wherever it meets a clear gain. */
static nce_status measure_width(nce_context *context, const verifying *self, size_t j)
{
    const double at = fabs(self->theta[j]), guess = self->candidate->curvature.scales[j];
    double step = self->widths[j] != 0 ? fabs(self->widths[j])
                  : guess != 1         ? guess
                  : at > 0             ? at / 100
                                       : 0.01;
    double rises[2], factor = 0;
    for (size_t tries = 0; tries < MOST_RESIZINGS && step > 1e-14 * at; tries++, step *= factor) {
        NCE_TRY(straddle(context, self, j, step, rises));
        self->rises[j] = fmin(rises[0], rises[1]);
        self->widths[j] = rises[0] < rises[1] ? -step : step;
        if (self->rises[j] < -SETTLED / 10) {
            self->theta[j] += self->widths[j];
            self->candidate->value += self->rises[j];
            factor = 2;
            continue;
        }
        const double wanted = self->rises[j] < LEAST_RISE  ? 4
                              : self->rises[j] > MOST_RISE ? 0.25
                                                           : 1;
        if (wanted == 1 || wanted * factor == 1 || (wanted > 1 && tries > MOST_RESIZINGS / 3))
            break;
        factor = wanted;
    }
    return NCE_OK;
}

/* Principal direction number i, as long as a standard error. */
static void move_along_direction(const verifying *self, size_t i, double length, double *to)
{
    const nce_curvature *curvature = &self->candidate->curvature;
    for (size_t j = 0; j < self->size; j++)
        to[j] = self->theta[j] + is_free(self, j) * length * curvature->matrix[i * self->size + j] *
                                     curvature->scales[j] / sqrt(curvature->values[i]);
}

static nce_status probe_directions(nce_context *context, const verifying *self)
{
    static const double lengths[] = {0.1, -0.1, 0.7, -0.7, 2.5, -2.5};
    for (size_t i = 0; i < self->candidate->curvature.rank; i++)
        for (size_t l = 0; l < NCE_LENGTH(lengths); l++) {
            double value;
            move_along_direction(self, i, lengths[l], self->trial);
            NCE_TRY(loss_at(context, self->objective, self->trial, &value));
            if (value < self->candidate->value - SETTLED / 10) {
                memcpy(self->theta, self->trial, self->size * sizeof *self->theta);
                self->candidate->value = value;
            }
        }
    return NCE_OK;
}

static nce_status run_simplex(nce_context *context, const verifying *self, bool along_axes,
                              double tolerance)
{
    nce_simplex simplex = {self->size, 1, NULL, loss_at, self->objective};
    NCE_NEW(context, simplex.corners, (self->size + 1) * self->size);
    for (size_t c = 0; c <= self->size; c++)
        memcpy(simplex.corners + c * self->size, self->theta, self->size * sizeof *self->theta);
    for (size_t j = 0; j < self->size; j++)
        if (!along_axes && j < self->candidate->curvature.rank)
            move_along_direction(self, j, 0.7, simplex.corners + simplex.count++ * self->size);
        else if (along_axes && is_free(self, j) && self->rises[j] > SETTLED)
            simplex.corners[simplex.count++ * self->size + j] += self->widths[j];
    if (simplex.count < 2 || simplex.count > MOST_IN_SIMPLEX)
        return NCE_OK;
    NCE_TRY(nce_simplex_minimize(context, &simplex, tolerance, STEPS_FOR_EACH * simplex.count,
                                 &self->candidate->value));
    memcpy(self->theta, simplex.corners, self->size * sizeof *self->theta);
    return NCE_OK;
}

static nce_status inspect_ends(nce_context *context, const verifying *self, const double *theta,
                               nce_ends *ends)
{
    nce_model_load(self->objective->model, theta, 1, self->size);
    return nce_inspect_ends(context, nce_mixture_component(self->objective->model),
                            self->objective->sources, ends);
}

/* Goes on until a round gains nothing. A first round that finds no fault needs no simplex. */
static nce_status search_by_values(nce_context *context, const verifying *self, bool doubtful,
                                   bool *settled)
{
    const double tolerance = fmax(SETTLED, self->objective->precision);
    *settled = false;
    for (size_t round = 0; round < MOST_ROUNDS && !*settled; round++) {
        const double before = self->candidate->value;
        for (size_t j = 0; j < self->size; j++)
            if (is_free(self, j))
                NCE_TRY(measure_width(context, self, j));
        NCE_TRY(probe_directions(context, self));
        doubtful |= before - self->candidate->value > 5 * tolerance;
        for (size_t way = 0; doubtful && way < 2; way++)
            NCE_TRY(run_simplex(context, self, way, tolerance / 10));
        *settled = !doubtful || before - self->candidate->value < tolerance;
    }
    return NCE_OK;
}

/* Parameter j may stand at a wall, move an edge at which the density is not small, or stand on a
 * pole. */
static nce_status classify(nce_context *context, const verifying *self, size_t j,
                           const nce_ends *ends)
{
    nce_candidate *candidate = self->candidate;
    const nce_bounds bounds = self->objective->bounds;
    const double near = fabs(self->widths[j]) / 50, at = self->theta[j];
    double rises[2];
    NCE_TRY(straddle(context, self, j, near, rises));
    self->theta[j] = at - near < bounds.lower[j]   ? bounds.lower[j]
                     : at + near > bounds.upper[j] ? bounds.upper[j]
                                                   : at;
    candidate->irregular[j] = self->theta[j] == at && at > bounds.lower[j] &&
                              at < bounds.upper[j] && isinf(rises[0] + rises[1]) &&
                              self->rises[j] > SETTLED;
    if (self->theta[j] != at &&
        !(fmin(rises[0], rises[1]) > 0)) /* it was near its bound, and not on it */
        self->theta[j] = at;
    candidate->is_pole |= near < 1e-13 * fabs(at) && self->rises[j] > LEAST_RISE;
    if (ends->edges == 0)
        return NCE_OK;
    nce_ends moved;
    move_along_axis(self, j, copysign(fmax(near, ASIDE * fabs(at)), self->widths[j]));
    NCE_TRY(inspect_ends(context, self, self->trial, &moved));
    const bool moves_edge =
        fabs(moved.edges - ends->edges) > 1e-11 * fabs(ends->edges) && moved.edges != 0;
    candidate->irregular[j] |= moves_edge;
    candidate->is_pole |= moves_edge && ends->power < POLE;
    return NCE_OK;
}

/* Rounding alone sets how much a pole gains, so it is judged by the loss just beside it. */
static nce_status step_aside(nce_context *context, const verifying *self)
{
    for (size_t j = 0; j < self->size; j++)
        if (fabs(self->widths[j]) < ASIDE * fabs(self->theta[j]))
            self->theta[j] += copysign(ASIDE * self->theta[j], self->widths[j]);
    NCE_TRY(loss_at(context, self->objective, self->theta, &self->candidate->value));
    self->candidate->value = fmin(self->candidate->value, 1e15);
    return NCE_OK;
}

/* Newton's method for the regular parameters, which leaves their curvature. */
static nce_status finish(nce_context *context, const verifying *self)
{
    nce_objective held = *self->objective;
    double *lower, *upper;
    NCE_NEW(context, lower, self->size);
    NCE_NEW(context, upper, self->size);
    for (size_t j = 0; j < self->size; j++) {
        lower[j] = self->candidate->irregular[j] ? self->theta[j] : held.bounds.lower[j];
        upper[j] = self->candidate->irregular[j] ? self->theta[j] : held.bounds.upper[j];
    }
    held.bounds = (nce_bounds){lower, upper};
    return nce_improve(context, &held, false, self->candidate);
}

/* The curvature along axis j, over what the loss's own rise shows. */
static double curvature_ratio(const verifying *self, size_t j)
{
    const double scale = self->candidate->curvature.scales[j], rise = self->rises[j];
    if (!is_free(self, j) || self->candidate->irregular[j] ||
        !(rise > LEAST_RISE && rise < INFINITY) ||
        nce_bounds_block(self->objective->bounds, j, self->theta[j], -self->widths[j]))
        return 1;
    return scale == 1 ? 0 : pow(self->widths[j] / scale, 2) / (2 * rise);
}

/* Differences across a function's kink overstate the curvature, and a jump has none. */
static nce_status check_curvature(nce_context *context, const verifying *self, bool *smooth)
{
    nce_integrator *integrator = nce_integrator_of(nce_mixture_component(self->objective->model));
    bool jumps = false;
    *smooth = !integrator->expected;
    for (size_t j = 0; j < self->size && !integrator->model.inner->definition.expression; j++)
        *smooth &= fabs(log(curvature_ratio(self, j))) < log(4);
    if (!*smooth && !integrator->expected) {
        integrator->expected = true;
        NCE_TRY(finish(context, self));
    }
    for (size_t j = 0; j < self->size; j++)
        if (curvature_ratio(self, j) < 0.01)
            jumps = self->candidate->irregular[j] = true;
    return jumps ? finish(context, self) : NCE_OK;
}

nce_status nce_verify(nce_context *context, const nce_problem *problem,
                      const nce_objective *objective, nce_candidate *self)
{
    nce_integrator *integrator = nce_integrator_of(nce_mixture_component(objective->model));
    const nce_model *inner = integrator->model.inner;
    verifying state = {objective, self, objective->model->size, self->minimum.theta};
    size_t free_count = 0;
    nce_ends ends;
    bool settled, smooth;
    for (size_t j = 0; j < state.size; j++) {
        free_count += is_free(&state, j);
        self->irregular[j] = false;
    }
    self->is_pole = false;
    NCE_TRY(inspect_ends(context, &state, state.theta, &ends));
    if (self->converged && isinf(ends.power) && !inner->kinked && inner->definition.expression &&
        (inner->convex || self->curvature.rank == free_count))
        return NCE_OK;
    NCE_NEW(context, state.trial, state.size);
    NCE_NEW(context, state.widths, state.size);
    NCE_NEW(context, state.rises, state.size);
    NCE_TRY(search_by_values(context, &state, !self->converged || ends.edges != 0, &settled));
    NCE_TRY(inspect_ends(context, &state, state.theta, &ends));
    for (size_t j = 0; j < state.size; j++)
        if (is_free(&state, j))
            NCE_TRY(classify(context, &state, j, &ends));
    NCE_TRY(nce_refuse_perfect_fit(context, problem, objective, self, true));
    if (self->is_pole)
        return step_aside(context, &state);
    NCE_TRY(finish(context, &state));
    NCE_TRY(check_curvature(context, &state, &smooth));
    integrator->expected = inner->kinked;
    self->is_kinked = !smooth;
    bool regular = true;
    for (size_t j = 0; j < state.size; j++)
        regular &= !self->irregular[j];
    self->converged = smooth && regular ? self->converged : settled && (self->converged || !smooth);
    return NCE_OK;
}
