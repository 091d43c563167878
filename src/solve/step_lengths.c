/* The length of the steps of a large model, whose samples give only a rough curvature.
 *
 * Each step is a share of the way to the samples' minimum, and the slope at its end sets the next
 * share, by the secant rule. Once noise is all that is left, the share falls, and so averages the
 * rounds (Kesten 1958).
 *
 * Samples also say nothing of a mode that none of them lies in, so a step can raise one unseen, as
 * the bursts of sparse spikes are. The next chains fall into it. Such a step is halved, and the
 * rows that it raised most are remembered: they give later losses curvature there, but no slope. */
#include "core/linalg.h"
#include "solve/own_samples.h"

#include <string.h>

enum { REMEMBERED = 128, MOST_MEMORIES = 8, MOST_EVALUATIONS = 60, MOST_TRIES = 4 };
static const double LEAST_DAMPING = 0.004, DAMPING_FACTOR = 4;

/* How fast the loss rises at the origin of a step. */
static nce_status find_slope(nce_context *context, const nce_objective *objective, const double *at,
                             const double *from, const double *to, double *slope)
{
    const size_t m = objective->model->size;
    double *sums;
    NCE_NEW(context, sums, 1 + m);
    NCE_TRY(nce_objective_evaluate(context, objective, at, 1, sums));
    *slope = nce_dot(sums + 1, to, m) - nce_dot(sums + 1, from, m);
    return NCE_OK;
}

nce_status nce_begin_steps(nce_context *context, nce_own_samples *self, const double *independent,
                           const double *theta)
{
    self->gain = 1;
    NCE_NEW(context, self->before, self->model->size);
    NCE_TRY(nce_source_new(context, NCE_COLUMNS, (size_t)REMEMBERED * MOST_MEMORIES,
                           self->sources->cols, self->sources + 2));
    NCE_NEW(context, self->sources[2].offset, self->sources[2].stride);
    self->sources[2].is_grid = true;
    if (!independent)
        return NCE_OK;
    memcpy(self->before, independent, self->model->size * sizeof *theta);
    return find_slope(context, &(nce_objective){self->model, &nce_likelihood, self->sources, 1},
                      independent, theta, independent, &self->descent);
}

/* Where the data lie beyond all samples, the loss has no minimum, and its descent no good
 * direction. Damping gives it both (Levenberg 1944). */
nce_status nce_minimize_within_reach(nce_context *context, const nce_own_samples *self,
                                     nce_solution *solution, double share)
{
    nce_objective *objective = &solution->objective;
    const size_t m = objective->model->size;
    const double enough = 0.01 + 2e-4 * (double)m;
    double *theta = solution->minimum.theta;
    objective->damping *= (objective->damping > LEAST_DAMPING) / DAMPING_FACTOR;
    for (size_t tries = 1;; tries++) {
        nce_importance weights;
        NCE_TRY(nce_objective_minimize(context, objective, theta, 1,
                                       (nce_stopping){enough, enough, MOST_EVALUATIONS},
                                       &solution->minimum));
        NCE_TRY(
            nce_total_importance(context, objective->model, theta, self->sources + 1, 1, &weights));
        if (weights.rows > share * (double)self->sources[1].rows || tries == MOST_TRIES ||
            self->sources[1].counts)
            return NCE_OK;
        objective->damping = DAMPING_FACTOR * fmax(LEAST_DAMPING, objective->damping);
        memcpy(theta, self->origin, m * sizeof *theta);
    }
}

nce_status nce_shorten_step(nce_context *context, nce_own_samples *self,
                            const nce_objective *objective, double *theta)
{
    for (size_t j = 0; j < objective->model->size; j++) {
        self->before[j] = self->origin[j];
        theta[j] = self->origin[j] + self->gain * (theta[j] - self->origin[j]);
    }
    self->steps_taken++;
    return find_slope(context, objective, self->origin, theta, self->origin, &self->descent);
}

static nce_status remember(nce_context *context, nce_own_samples *self, nce_objective *objective)
{
    const nce_source *samples = self->sources + 1;
    nce_source *memory = self->sources + 2, gains;
    size_t *order;
    NCE_NEW(context, order, samples->rows);
    NCE_TRY(nce_source_new(context, NCE_COLUMNS, samples->rows, 1, &gains));
    nce_model_load(objective->model, self->before, 1, objective->model->size);
    NCE_TRY(nce_store_outputs(context, objective->model, samples, &gains));
    nce_scale(gains.values, -1, gains.rows);
    nce_add_scaled(gains.values, 1, samples->offset, gains.rows);
    nce_order_descending(gains.values, gains.rows, order);
    const size_t first = self->retreats++ % MOST_MEMORIES * REMEMBERED;
    for (size_t j = 0; j < memory->cols; j++)
        for (size_t i = 0; i < REMEMBERED; i++)
            nce_source_column(memory, j)[first + i] = nce_source_column(samples, j)[order[i]];
    memory->rows = nce_min(self->retreats, MOST_MEMORIES) * REMEMBERED;
    objective->count = 3;
    return NCE_OK;
}

/* By the trapezoid rule, the loss has risen if it is steeper at a step's end than at its start. */
nce_status nce_review_step(nce_context *context, nce_own_samples *self, nce_objective *objective,
                           double *theta, bool *overshot)
{
    const size_t m = objective->model->size;
    double slope;
    *overshot = false;
    if (!(self->descent > 0))
        return NCE_OK;
    NCE_TRY(find_slope(context, objective, theta, self->before, theta, &slope));
    *overshot = slope > 2 * self->descent + 0.1 * (double)m;
    self->lag = fmax(0, -slope / self->descent);
    if (self->steps_taken)
        self->gain = fmin(1, self->gain / fmin(2, fmax(0.5, 1 + slope / self->descent)));
    if (!*overshot)
        return NCE_OK;
    NCE_TRY(remember(context, self, objective));
    for (size_t j = 0; j < m; j++)
        theta[j] = (theta[j] + self->before[j]) / 2;
    self->descent /= 2;
    return NCE_OK;
}
