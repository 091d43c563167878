/* Monte Carlo maximum likelihood (Geyer and Thompson 1992). While the estimate is far off, each
 * round is NCE against the last one's samples. Near it, the chains are run for as long as their
 * measured error asks. */
#include "core/linalg.h"
#include "inference/newton.h"
#include "inference/tails.h"
#include "solve/own_samples.h"

#include <string.h>

enum { CHAINS = 16384, FEWEST_CHAINS = 4096, CHAINS_FOR_EACH = 16, HESSIANS = 3, MOST_TIMES = 16 };
enum { FIRST_STEPS = 16, GROWTH = 8, MOST_UNMIXED_STEPS = 1 << 13, MOST_HALVINGS = 30 };
enum { MOST_ROUNDS = 60, MOST_LARGE_STEPS = 128, MOST_BLOCKED = 6, MOST_RELAPSES = 4 };
/* A chain must give this many independent draws, and so have forgotten its row of the data. */
static const double DRAWS_A_CHAIN = 6, TETHER = 8;
static const double RUNAWAY = 2; /* a squared step for each row, which no samples could cover */
/* Shares of the samples that count after a step: for it to be trusted, and for it to be small. */
static const double COVERED = 0.3, NEAR = 0.75;
/* In standard errors: those that are aimed for, by the work that they take; and the most at all. */
static const double FINEST = 0.02, CHEAP = 0.025, COARSEST = 0.12, LARGE_MODEL = 0.15,
                    MOST_ERROR = 0.2;
/* In multiplications: one step of all chains, a round whose chains do not mix, and any round. */
static const double STEP_WORK = 1e9, MOST_UNMIXED_WORK = 4e12, MOST_WORK = 4e13, MOST_VALUES = 1e8;

typedef struct rounds {
    const nce_problem *problem;
    nce_solution *solution;
    nce_own_samples samples;
    bool is_large; /* it has no Newton's method, and so only the mean of its errors is known */
    bool is_near, is_explored, has_z;
    size_t steps, settling;
    const double *independent; /* as nce_begin_steps takes it */
    double
        last_length; /* of the step before, squared; the chains may still lag behind a long one */
    size_t relapses; /* times that the estimate was near, and went far again */
    size_t blocked;  /* rounds on end in which the step led to a density with no Z */
    size_t column;   /* along which that was */
    double end;
    double work;               /* of a large model's chains so far */
    double *best, least_error; /* its θ with the least Monte Carlo error; or 0 for none */
} rounds;

static size_t first_settling(const nce_sampler *sampler)
{
    return sampler->is_brisk ? FIRST_STEPS / 2 : FIRST_STEPS;
}

/* Rays find most ways in which a density can lack a Z. Chains would be slow to, and never return.
 */
static nce_status check_z(nce_context *context, rounds *self, bool *has_z)
{
    nce_density density = self->solution->density;
    size_t column = density.space.cols;
    double end = 0;
    nce_allocation *mark = nce_memory_mark(context);
    density.theta = self->solution->minimum.theta;
    if (!self->samples.run->sampler.gibbs && !nce_space_is_all(&density.space, nce_is_binary))
        NCE_TRY(nce_find_heavy_tail(context, &density, self->problem->data, &column, &end));
    nce_memory_release(context, mark);
    if (!(*has_z = column == density.space.cols)) {
        self->column = column;
        self->end = end;
    }
    return NCE_OK;
}

/* Halves the step until the samples cover its end. Gives the share of them that count there, or 0
 * if it was cut. */
static nce_status bound_step(nce_context *context, rounds *self, double *share)
{
    const nce_objective *objective = &self->solution->objective;
    const nce_source *samples = objective->sources + 1;
    const double total = nce_total_weight(samples, 1),
                 before =
                     samples->counts
                         ? total * total / nce_dot(samples->counts, samples->counts, samples->rows)
                         : total;
    double *theta = self->solution->minimum.theta;
    bool has_z = true, was_blocked = false;
    for (size_t halvings = 0;; halvings++) {
        nce_importance weights;
        NCE_TRY(nce_total_importance(context, objective->model, theta, samples, 1, &weights));
        *share = halvings ? 0 : weights.rows / before;
        if (weights.rows > COVERED * before)
            NCE_TRY(check_z(context, self, &has_z));
        was_blocked |= !has_z;
        if (halvings == MOST_HALVINGS ||
            (weights.rows > COVERED * before && (has_z || !self->has_z)))
            break;
        for (size_t j = 0; j < objective->model->size; j++)
            theta[j] = (theta[j] + self->samples.origin[j]) / 2;
    }
    self->blocked = was_blocked ? self->blocked + 1 : 0;
    self->has_z = has_z;
    return NCE_OK;
}

/* Gives the step's squared length, in standard errors. */
static nce_status minimize(nce_context *context, const rounds *self, double *length)
{
    nce_solution *solution = self->solution;
    const nce_objective *objective = &solution->objective;
    double before, *theta = solution->minimum.theta;
    bool settled;
    NCE_TRY(nce_objective_value(context, objective, theta, &before));
    if (self->is_large)
        NCE_TRY(nce_minimize_within_reach(context, &self->samples, solution, COVERED));
    else
        NCE_TRY(nce_newton(context, objective, HESSIANS, &solution->minimum, &solution->curvature,
                           &settled));
    *length = 2 * (before - solution->minimum.loss - nce_objective_penalty(objective, theta));
    if (!objective->tilt || !objective->in_users_units || self->is_large ||
        *length < RUNAWAY * nce_total_weight(self->problem->data, 1))
        return NCE_OK;
    /* Along a parameter that flattens out, a line search can follow the tilt without end. */
    memcpy(theta, self->samples.origin, objective->model->size * sizeof *theta);
    solution->objective.in_users_units = false;
    const nce_status status = minimize(context, self, length);
    solution->objective.in_users_units = true;
    return status;
    return NCE_OK;
}

/* If the moves cannot join the modes that this finds, the error will not fall. */
static nce_status explore(nce_context *context, rounds *self)
{
    nce_simulation *run = self->samples.run;
    self->is_explored = true;
    if (self->is_large)
        return NCE_OK;
    if (self->problem->k == 1 && !nce_is_regression(self->problem->density))
        NCE_TRY(nce_seek_other_modes(context, &run->sampler, &run->chains));
    return nce_sampler_tune(context, &run->sampler, &run->chains);
}

typedef enum verdict { GO_ON, SETTLED, UNMIXED, TOO_SLOW } verdict;

/* The Monte Carlo error to work for, if that much work has left this one. */
static double aim_of(double error, double work)
{
    const double worth = nce_error_to_aim_for(error * error * work, CHEAP),
                 affordable = error * sqrt(work / MOST_WORK);
    return fmax(affordable, fmax(FINEST, fmin(COARSEST, worth)));
}

/* Gives the verdict on a round whose step had that squared length, and plans the next. The samples'
 * H errs by about √(m/M), and so does the step, which is an error `left` beside that of the slope.
 */
static nce_status judge(nce_context *context, rounds *self, double length, verdict *found)
{
    nce_simulation *run = self->samples.run;
    const double chains = (double)run->chains.rows, steps = (double)self->steps,
                 rows = nce_total_weight(self->problem->data, 1),
                 m = (double)self->solution->objective.model->size,
                 work = nce_sampler_cost(&run->sampler) * chains * steps;
    double error;
    NCE_TRY(nce_measure_error(context, &self->samples, self->solution, &error));
    const double relaxation = fmax(1, error * error * chains * steps / rows),
                 left = fmax(0, length) / m * 4 * (m + 5) / chains, aim = aim_of(error, work),
                 precise = steps * pow(error / aim, 2),
                 wanted = fmax(precise, 1.3 * DRAWS_A_CHAIN * relaxation);
    const bool is_mixed = steps >= DRAWS_A_CHAIN * relaxation,
               has_settled = (double)self->settling >= relaxation && self->last_length < 2 * m + 2,
               is_spent = self->steps >= MOST_UNMIXED_STEPS || work > MOST_UNMIXED_WORK / GROWTH;
    run->error = sqrt(error * error + left);
    run->draws = rows / (error * error + 1e-12);
    run->relaxation = (size_t)ceil(relaxation);
    if (is_mixed && has_settled && wanted < 1.4 * steps && left < pow(fmax(aim, error), 2) / 2)
        *found = SETTLED;
    else if (!is_mixed && is_spent && steps < 2 * relaxation)
        *found = UNMIXED;
    else if (is_mixed && aim > MOST_ERROR)
        *found = TOO_SLOW;
    self->steps = (size_t)fmax(FIRST_STEPS, fmin(wanted, steps * (is_mixed ? 4 * GROWTH : GROWTH)));
    self->settling = (size_t)fmax(
        FIRST_STEPS / 2.0, steps > 3 * relaxation ? 3 * relaxation : (double)self->steps / 4);
    return NCE_OK;
}

/* The same for a large model. Steps of a gain g leave g/2 of their noise, and whatever they lag. */
static nce_status judge_large(nce_context *context, rounds *self, double length, verdict *found)
{
    nce_simulation *run = self->samples.run;
    const double chains = (double)run->chains.rows, steps = (double)self->steps,
                 rows = nce_total_weight(self->problem->data, 1),
                 each = fmax(0, length) / (double)self->solution->objective.model->size,
                 gain = self->samples.gain;
    double error;
    NCE_TRY(nce_measure_error(context, &self->samples, self->solution, &error));
    self->work += nce_sampler_cost(&run->sampler) * chains * steps;
    run->error = sqrt(each * fmax(gain / 2, self->samples.lag * (1 - gain)));
    const double relaxation = fmax(1, error * error * chains * steps / rows),
                 worth = nce_error_to_aim_for(pow(run->error, 2) * self->work,
                                              (self->problem->gaps ? 4 : 2) * CHEAP),
                 aim = fmax(2 * FINEST, fmin(LARGE_MODEL, worth));
    run->draws = rows / (run->error * run->error + 1e-12);
    run->relaxation = (size_t)ceil(relaxation);
    const bool is_whole = self->solution->objective.damping == 0;
    if (is_whole && (self->least_error == 0 || run->error < self->least_error)) {
        self->least_error = run->error;
        memcpy(self->best, self->solution->minimum.theta,
               self->solution->objective.model->size * sizeof *self->best);
    }
    *found = run->error < aim && is_whole ? SETTLED : GO_ON;
    self->steps = (size_t)fmax(FIRST_STEPS, fmin(steps * pow(error / aim, 2), MOST_LARGE_STEPS));
    self->settling = (size_t)fmax(FIRST_STEPS / 2.0, fmin(3 * relaxation, (double)self->steps / 4));
    return NCE_OK;
}

static nce_status run_round(nce_context *context, rounds *self, verdict *found)
{
    nce_solution *solution = self->solution;
    const bool averages = self->is_near || self->is_large || self->problem->gaps ||
                          nce_is_regression(self->problem->density);
    const nce_walk walk = {
        self->settling, averages ? self->steps : 0,
        .observer.every = nce_max(
            1 + self->is_large, nce_min((self->samples.run->relaxation + 1) / 2, self->steps / 8))};
    double length = 0, share = 0;
    bool is_sound;
    NCE_TRY(nce_draw_own_samples(context, &self->samples, solution->minimum.theta, walk,
                                 &solution->objective, &is_sound));
    if (self->is_large && is_sound) {
        bool overshot;
        NCE_TRY(nce_review_step(context, &self->samples, &solution->objective,
                                solution->minimum.theta, &overshot));
        if (overshot)
            return nce_restart_chains(context, self->problem, &self->samples);
    }
    const nce_status status = is_sound ? minimize(context, self, &length) : NCE_ERROR_NUMERIC;
    if (status == NCE_ERROR_NUMERIC)
        memcpy(solution->minimum.theta, self->samples.origin,
               solution->objective.model->size * sizeof(double));
    else
        NCE_TRY(status == NCE_OK ? bound_step(context, self, &share) : status);
    if (self->is_large)
        NCE_TRY(nce_shorten_step(context, &self->samples, &solution->objective,
                                 solution->minimum.theta));
    const bool stays_near = share > NEAR && self->is_near;
    NCE_TRY(stays_near ? (self->is_large ? judge_large : judge)(context, self, length, found)
                       : NCE_OK);
    self->last_length = length;
    if (stays_near)
        return NCE_OK;
    self->relapses += self->is_near && !self->is_large && self->steps > FIRST_STEPS;
    self->is_near = share > NEAR;
    self->steps = nce_max(FIRST_STEPS, self->steps / GROWTH);
    self->settling = nce_max(first_settling(&self->samples.run->sampler), self->settling / 2);
    if (self->is_near && !self->is_explored)
        return explore(context, self);
    self->is_explored &= share > 0;
    return share > 0 ? NCE_OK : nce_restart_chains(context, self->problem, &self->samples);
}

static nce_status refuse(nce_context *context, const rounds *self, verdict found)
{
    const nce_simulation *run = self->samples.run;
    if (self->blocked || !self->has_z)
        return nce_refuse_infinite_mass(context, self->problem->density, "at its best fit",
                                        self->column, self->end);
    if (found == UNMIXED)
        return NCE_FAIL(context, NCE_ERROR_INPUT,
                        "the model's Markov chains do not forget where they started, even in %zu "
                        "steps, so its likelihood cannot be found. It may have modes that lie far "
                        "apart. The method pl needs no chains, but cannot weigh such modes",
                        run->relaxation);
    if (found == TOO_SLOW)
        return NCE_FAIL(context, NCE_ERROR_INPUT,
                        "the model's Markov chains take %zu steps for each independent draw, too "
                        "many for so many rows. Fit a sample of the rows, or use the method pl",
                        run->relaxation);
    return NCE_FAIL(context, NCE_ERROR_INPUT,
                    "the fit did not settle against its own samples, so the likelihood may have no "
                    "maximum. Try %s",
                    self->problem->k > 1 ? "fewer components, or a ridge"
                                         : "bounds, a ridge or other start values");
}

/* A mixture's smallest component must have enough of them. */
static size_t count_chains(const nce_solution *solution)
{
    const double affordable = STEP_WORK / nce_sampler_cost(&solution->simulation->sampler),
                 needed = CHAINS_FOR_EACH * (double)solution->objective.model->size,
                 rows = nce_total_weight(solution->problem.data, 1);
    double times = 1;
    for (size_t c = 0; solution->density.k > 1 && c < solution->density.k; c++)
        times = fmax(times, fmin(MOST_TIMES, rows / solution->totals.rows[c] / 2));
    return (size_t)fmax(fmin(needed, MOST_VALUES / (double)solution->density.space.cols),
                        times * fmin(CHAINS, fmax(FEWEST_CHAINS, affordable)));
}

/* A chain that strays now and then can keep a large model from settling for good. */
static nce_status return_to_best(nce_context *context, rounds *self)
{
    nce_solution *solution = self->solution;
    self->is_near = self->least_error > 0;
    if (!self->is_near)
        return NCE_OK;
    memcpy(solution->minimum.theta, self->best,
           solution->objective.model->size * sizeof *self->best);
    solution->simulation->error = self->least_error;
    NCE_TRY(nce_restart_chains(context, self->problem, &self->samples));
    return nce_draw_own_samples(context, &self->samples, self->best,
                                (nce_walk){2 * (size_t)FIRST_STEPS}, &solution->objective,
                                &self->is_near);
}

static nce_status follow(nce_context *context, rounds *self, verdict *found)
{
    const nce_problem *problem = self->problem;
    nce_solution *solution = self->solution;
    NCE_TRY(
        nce_own_samples_new(context, problem, count_chains(solution), solution, &self->samples));
    NCE_TRY(
        self->is_large
            ? nce_begin_steps(context, &self->samples, self->independent, solution->minimum.theta)
            : nce_curvature_new(context, solution->objective.model->size, &solution->curvature));
    NCE_NEW(context, self->best, solution->objective.model->size);
    NCE_TRY(check_z(context, self, &self->has_z));
    /* Nothing else would hold a parameter whose event is too rare to be among the samples. This
     * does as a few samples with it would, and leaves the fixed point where it is. */
    solution->objective.tether = self->is_large * TETHER * nce_total_weight(problem->data, 1) /
                                 (double)solution->simulation->chains.rows;
    for (size_t round = 0; round < MOST_ROUNDS && !*found && self->blocked < MOST_BLOCKED &&
                           self->relapses < MOST_RELAPSES;
         round++) {
        nce_allocation *mark = nce_memory_mark(context);
        NCE_TRY(nce_context_progress(context, "drawing samples", 0));
        NCE_TRY(run_round(context, self, found));
        nce_memory_release(context, mark);
        if (problem->k > 1)
            NCE_TRY(nce_add_up(context, problem, solution));
        if (nce_has_collapsed(problem, solution))
            *found = SETTLED;
    }
    NCE_TRY(self->is_large && *found != SETTLED ? return_to_best(context, self) : NCE_OK);
    solution->minimum.values = NULL;
    solution->objective.tilt = NULL;
    solution->objective.count = 2;
    solution->objective.tether = solution->objective.damping = 0;
    solution->objective.estimator = &nce_likelihood;
    solution->converged = *found == SETTLED;
    return problem->gaps && self->is_near
               ? nce_draw_for_curvature(context, problem, &self->samples, solution->minimum.theta,
                                        1, &solution->objective)
               : NCE_OK;
}

nce_status nce_run_rounds(nce_context *context, const nce_problem *problem, nce_solution *solution,
                          const double *independent, bool *settled)
{
    rounds self = {
        problem,    solution, .is_large = true, .steps = FIRST_STEPS, 2 * (size_t)FIRST_STEPS,
        independent};
    verdict found = GO_ON;
    NCE_TRY(follow(context, &self, &found));
    *settled = self.is_near;
    return NCE_OK;
}

nce_status nce_follow_own_samples(nce_context *context, const nce_problem *problem,
                                  nce_solution *solution)
{
    nce_objective *objective = &solution->objective;
    rounds self = {problem, solution, .is_large = objective->model->size > NCE_MOST_FOR_HESSIAN,
                   .steps = FIRST_STEPS};
    const bool is_linear = problem->k == 1 && problem->density->component.convex;
    verdict found = GO_ON;
    nce_source rows;
    NCE_NEW(context, solution->simulation, 1);
    nce_sampler *sampler = &solution->simulation->sampler;
    NCE_TRY(nce_context_progress(context, "drawing samples", 0));
    if (problem->k > 1)
        NCE_TRY(nce_weigh_components(context, problem, solution));
    NCE_TRY(nce_sampler_new(context, &solution->density, sampler));
    nce_sampler_load(sampler, solution->minimum.theta);
    NCE_TRY(nce_start_chains(context, sampler, problem->data, FEWEST_CHAINS, &rows));
    NCE_TRY(nce_sampler_enter(context, sampler, &rows));
    NCE_TRY(nce_sampler_tune(context, sampler, &rows));
    if (sampler->is_frozen)
        return NCE_FAIL(context, NCE_ERROR_INPUT,
                        "the model's Markov chains cannot move: no change of one column keeps a "
                        "row within the region. "
                        "If the columns have a fixed sum, leave one out, and write it as the rest");
    self.settling = first_settling(sampler);
    objective->in_users_units = !nce_is_built_in(&problem->density->component);
    objective->precision = is_linear ? 1e-4 : 1e-9;
    nce_scale(objective->scales, 1 / nce_total_weight(problem->data, 1), objective->model->size);
    NCE_TRY(follow(context, &self, &found));
    size_t column = problem->data->cols;
    if (self.has_z && !nce_has_collapsed(problem, solution))
        NCE_TRY(nce_find_endless_spread(context, sampler, &rows, &column));
    if (column < problem->data->cols)
        return NCE_FAIL(context, NCE_ERROR_INPUT,
                        "the density cannot be normalized at its best fit: its samples spread "
                        "without end, above all in '%s'. It may not change as several columns move "
                        "together. Try a narrower --domain, or a term that holds them",
                        problem->density->columns[column]);
    if (found != SETTLED && !(self.is_large && self.is_near))
        return refuse(context, &self, found);
    if (nce_has_collapsed(problem, solution) || (is_linear && !problem->gaps))
        return NCE_OK;
    NCE_TRY(nce_sort_components(context, solution, &(bool){0}));
    NCE_TRY(nce_add_up(context, problem, solution));
    /* Second derivatives of log p̃ can be so large that a mass of 1.001 would spoil H. */
    NCE_TRY(self.is_large ? NCE_OK : nce_measure_curvature(context, solution));
    return objective->in_users_units && !self.is_large && problem->k == 1 && !problem->gaps &&
                   !nce_is_regression(problem->density)
               ? nce_settle_curvature(context, &self.samples, solution)
               : NCE_OK;
}
