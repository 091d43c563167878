/* Maximum likelihood for a user's model whose Z is integrated. Many starts descend on a sample of
 * the rows, and the best few go on to ever larger samples. */
#include "core/linalg.h"
#include "inference/newton.h"
#include "solve/candidate.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { FINALISTS = 3, MOST_ROUNDS = 4, GROWTH = 16, PILOT_ROWS = 4096, POOLED_ROWS = 2048 };
/* In nats: the same maximum; one that more rows will not bring to the fore; and about the most that
 * a pole gains at the distance from which it is judged. */
static const double SAME = 0.05, FAR_BEHIND = 8, POLE_GAIN = 15;
static const double ROUGH = 0.01; /* the precision on a sample */

typedef struct search {
    const nce_problem *problem;
    nce_objective exact,
        by_conditionals; /* the second takes several responses one at a time, which is cheap */
    bool is_shared;      /* one integral serves all rows, so the search can afford more */
    nce_candidate *candidates;
    size_t count, starts;
} search;

/* Rows that span the range of the first response, and each response's extremes, which bound the
 * support. Their weights average about 1. */
static nce_status take_sample(nce_context *context, const nce_problem *problem, size_t count,
                              nce_source *sample)
{
    const nce_source *data = problem->data;
    const size_t responses = nce_responses(&problem->density->space),
                 drawn = nce_min(data->rows, nce_max(count, POOLED_ROWS));
    *sample = *data;
    if (2 * count > data->rows)
        return NCE_OK;
    size_t *pool, *order, *rows;
    double *keys;
    NCE_NEW(context, pool, drawn);
    NCE_NEW(context, order, drawn);
    NCE_NEW(context, keys, drawn);
    NCE_NEW(context, rows, count + 2 * responses);
    nce_random random = nce_random_stream(context->seed, NCE_RANDOM_SUBSET, 2);
    for (size_t i = 0; i < drawn; i++) /* one from each stretch of rows */
        pool[i] = (size_t)(((double)i + (drawn < data->rows ? nce_random_uniform(&random) : 0.5)) *
                           (double)data->rows / (double)drawn);
    for (size_t i = 0; i < drawn; i++)
        keys[i] = nce_source_column(data, 0)[pool[i]];
    if (drawn > count)
        nce_order_descending(keys, drawn, order);
    for (size_t i = 0; i < count; i++)
        rows[i] = pool[drawn > count ? order[(2 * i + 1) * drawn / (2 * count)] : i];
    for (size_t j = 0; j < responses; j++) {
        double ends[2];
        nce_source_range(data, j, ends, ends + 1);
        for (size_t e = 0, *extreme = rows + count + 2 * j; e < 2; e++, extreme++)
            while (nce_source_column(data, j)[*extreme] != ends[e])
                ++*extreme;
    }
    NCE_TRY(nce_source_gather(context, data, rows, count + 2 * responses, sample));
    if (!sample->counts)
        NCE_NEW(context, sample->counts, sample->stride);
    for (size_t i = 0; i < sample->rows; i++)
        sample->counts[i] = (data->counts ? sample->counts[i] : 1) *
                            (i < count ? 1 : (double)count / (double)data->rows);
    sample->weight *= (double)count / nce_total_weight(sample, 1);
    return NCE_OK;
}

static nce_status coarse_loss(nce_context *context, const void *objective, double *theta,
                              double *loss)
{
    const nce_model *model = nce_mixture_component(((const nce_objective *)objective)->model);
    nce_set_coarse(model, true);
    const nce_status status = nce_objective_value(context, objective, theta, loss);
    nce_set_coarse(model, false);
    return status;
}

static double rank_of(const nce_candidate *self)
{
    return self->value + (self->is_pole ? POLE_GAIN : 0) + (self->converged ? 0 : SAME / 2);
}

static int by_rank(const void *first, const void *second)
{
    return (rank_of(first) > rank_of(second)) - (rank_of(first) < rank_of(second));
}

/* Sorts the candidates, joins equal ones, and drops those that are hopeless. */
static void winnow(search *self, size_t most, double behind)
{
    nce_candidate *all = self->candidates;
    size_t kept = 0;
    qsort(all, self->count, sizeof *all, by_rank);
    for (size_t c = 0; c < self->count && rank_of(all + c) < rank_of(all) + behind; c++)
        if (kept && rank_of(all + c) < rank_of(all + kept - 1) + SAME)
            all[kept - 1].starts += all[c].starts;
        else if (kept < most)
            all[kept++] = all[c];
    self->count = kept;
}

static nce_status add_candidate(nce_context *context, search *self, const nce_objective *objective,
                                const double *theta)
{
    const size_t size = objective->model->size;
    nce_candidate *one = &self->candidates[self->count++];
    *one = (nce_candidate){.starts = 1};
    NCE_NEW(context, one->minimum.theta, size);
    NCE_NEW(context, one->irregular, size);
    memcpy(one->minimum.theta, theta, size * sizeof *theta);
    self->starts++;
    NCE_TRY(nce_improve(context, objective, true, one));
    return nce_refuse_perfect_fit(context, self->problem, objective, one, false);
}

/* The user's own start comes first, and then the best guess of each stream. */
static nce_status add_starts(nce_context *context, search *self, const nce_objective *objective,
                             size_t count)
{
    const nce_density *density = self->problem->density;
    const nce_model *part = &density->component;
    nce_objective few = *objective;
    nce_source rows;
    double *theta;
    NCE_NEW(context, theta, part->size + 1);
    NCE_TRY(take_sample(context, self->problem, self->is_shared ? 94 : 28, &rows));
    few.sources = &rows;
    nce_screening screening = {self->problem, coarse_loss, &few,
                               self->is_shared ? 400 : 240 / nce_responses(&density->space)};
    NCE_TRY(nce_make_menu(context, self->problem, &screening.menu));
    screening.effort /= part->convex && !self->is_shared && self->starts == 0 ? 4 : 1;
    for (size_t s = 0; s < count; s++) {
        memcpy(theta, part->definition.parameters.start, part->size * sizeof *theta);
        screening.stream = self->starts - (count > 1);
        if (self->starts > 0 || count == 1)
            NCE_TRY(nce_screen(context, &screening, theta));
        NCE_TRY(add_candidate(context, self, objective, theta));
    }
    return NCE_OK;
}

/* Poles do not count among the finalists. */
static nce_status verify_best(nce_context *context, search *self, const nce_objective *objective)
{
    double best = INFINITY;
    size_t verified = 0;
    winnow(self, self->count, INFINITY);
    for (nce_candidate *one = self->candidates; one < self->candidates + self->count; one++) {
        if (!one->is_pole && verified <= FINALISTS && one->value < best + FAR_BEHIND)
            NCE_TRY(nce_verify(context, self->problem, objective, one));
        verified += !one->is_pole;
        best = one->converged && !one->is_pole ? fmin(best, one->value) : best;
    }
    winnow(self, FINALISTS, FAR_BEHIND);
    return NCE_OK;
}

static bool is_on_plateau(const search *self, const nce_candidate *one)
{
    const nce_parameters *given = &self->problem->density->component.definition.parameters;
    size_t regular = 0;
    for (size_t j = 0; j < given->count; j++)
        regular += !one->irregular[j] && one->minimum.theta[j] > given->lower[j] &&
                   one->minimum.theta[j] < given->upper[j];
    return one->curvature.rank < regular;
}

/* More rounds of starts follow while only one has found the best, or that is flat. */
static nce_status explore(nce_context *context, search *self, const nce_objective *objective)
{
    const size_t restarts = self->problem->settings.restarts;
    const size_t count = restarts                                   ? restarts
                         : self->problem->density->component.convex ? 1
                         : self->is_shared                          ? 10
                                                                    : 5;
    NCE_NEW(context, self->candidates, count + FINALISTS);
    for (size_t round = 0; round < MOST_ROUNDS; round++) {
        NCE_TRY(add_starts(context, self, objective, count));
        NCE_TRY(verify_best(context, self, objective));
        if (self->count && (count == 1 || restarts ||
                            (self->candidates->starts > 1 && self->candidates->converged &&
                             !self->candidates->is_pole && !is_on_plateau(self, self->candidates))))
            break;
    }
    for (size_t c = 0; c < self->count && !self->problem->density->component.convex; c++)
        NCE_TRY(nce_tidy(context, self->problem, objective, self->candidates[c].minimum.theta));
    return NCE_OK;
}

/* A row that the sample lacked may lie outside the support, and then a guess nearby must serve.
 * A sample may also favour a limit of the family, such as the normal among Student's t. */
static nce_status advance(nce_context *context, search *self, const nce_objective *objective)
{
    for (nce_candidate *one = self->candidates; one < self->candidates + self->count; one++) {
        NCE_TRY(nce_improve(context, objective, false, one));
        if (isinf(one->value)) {
            const nce_screening near = {self->problem, coarse_loss, objective,
                                        60 * objective->model->size};
            NCE_TRY(nce_screen(context, &near, one->minimum.theta));
            NCE_TRY(nce_improve(context, objective, true, one));
        } else if (!self->problem->density->component.convex) {
            bool moved;
            NCE_TRY(nce_return_from_limits(context, self->problem, objective, one->minimum.theta,
                                           &moved));
            NCE_TRY(moved ? nce_improve(context, objective, false, one) : NCE_OK);
        }
        one->is_pole = false;
    }
    return verify_best(context, self, objective);
}

static nce_status run_stages(nce_context *context, search *self)
{
    const nce_problem *problem = self->problem;
    size_t rows = nce_max(self->is_shared ? 254 : 124, 12 * problem->density->component.size);
    for (bool first = true, last = false; !last && (first || self->count);
         first = false, rows *= GROWTH) {
        nce_source sample;
        NCE_TRY(take_sample(context, problem,
                            first || 4 * rows < problem->data->rows ? rows : problem->data->rows,
                            &sample));
        const bool whole = sample.values == problem->data->values;
        last = !first && (whole || (problem->settings.rough && 2 * rows > PILOT_ROWS));
        nce_objective objective = last ? self->exact : self->by_conditionals;
        objective.sources = &sample;
        objective.precision = last ? self->exact.precision : ROUGH;
        NCE_TRY(nce_context_progress(context, first ? "searching" : "fitting", 0));
        nce_integrator_of(nce_mixture_component(objective.model))->is_rough = !last;
        NCE_TRY((first ? explore : advance)(context, self, &objective));
    }
    return NCE_OK;
}

static nce_status make_objective(nce_context *context, const nce_problem *problem,
                                 const nce_method *method, nce_objective *objective)
{
    nce_problem own = *problem;
    own.method = method;
    NCE_TRY(nce_objective_of(context, &own, 1, 1, objective));
    nce_integrator_of(nce_mixture_component(objective->model))->expected =
        problem->density->component.kinked;
    objective->sources = problem->data;
    objective->count = 1;
    objective->watcher = problem;
    objective->in_users_units = true;
    objective->precision = fmin(1e-3, pow(1e-7 * fmax(100, nce_total_weight(problem->data, 1)), 2));
    return NCE_OK;
}

/* With no given columns, c becomes −log Z, as for any other method. */
static void conclude(const search *self, nce_solution *solution)
{
    const nce_candidate *best = self->candidates;
    const nce_space *space = &self->problem->density->space;
    nce_model *model = self->exact.model;
    solution->minimum = best->minimum;
    solution->curvature = best->curvature;
    solution->totals.log_likelihood = -best->minimum.loss;
    solution->starts = self->problem->density->component.convex ? 1 : self->starts;
    solution->agreeing = best->starts;
    solution->converged = best->converged;
    solution->irregular = best->irregular;
    model->kinked = best->is_kinked;
    const nce_space responses = {nce_responses(space), .domains = space->domains};
    if (self->problem->method->normalizer == NCE_INTEGRATED_Z)
        solution->normalizer =
            nce_space_is_all(&responses, nce_is_binary) ? "enumeration" : "quadrature";
    nce_model_load(model, best->minimum.theta, 1, model->size);
    const double *log_z = nce_shared_log_z(nce_mixture_component(model));
    if (log_z) {
        best->minimum.theta[model->size - 1] = -*log_z;
        solution->objective.normalizer.gradient = log_z + 1;
    }
}

static nce_status run_search(nce_context *context, const nce_problem *problem, search *self)
{
    *self = (search){problem,
                     .is_shared = problem->data->cols == 1 && !nce_is_regression(problem->density)};
    NCE_TRY(make_objective(context, problem, problem->method, &self->exact));
    self->by_conditionals = self->exact;
    if (nce_responses(&problem->density->space) > 1)
        NCE_TRY(make_objective(context, problem, &nce_methods[NCE_BY_CONDITIONALS],
                               &self->by_conditionals));
    self->by_conditionals.watch = NULL;
    return run_stages(context, self);
}

/* Whether the likelihood breaks off as parameter j passes 0, as it does for a scale. */
static nce_status has_barrier(nce_context *context, const search *self, size_t j, bool *found)
{
    nce_objective objective = self->by_conditionals;
    nce_source sample;
    double *theta = self->candidates->minimum.theta, values[2];
    const double at = theta[j];
    NCE_TRY(take_sample(context, self->problem, 28, &sample));
    objective.sources = &sample;
    for (size_t side = 0; side < 2; side++) {
        theta[j] = side ? 1e-8 * at : -1e-8 * at;
        NCE_TRY(nce_objective_value(context, &objective, theta, &values[side]));
    }
    theta[j] = at;
    *found = !(fabs(values[0] - values[1]) < 1);
    return NCE_OK;
}

/* Beyond such a barrier lies another family, such as the mirror image of the one that was meant. So
 * a maximum on the start's side is taken, if there is one. */
static nce_status keep_signs(nce_context *context, search *self)
{
    const nce_candidate *best = self->candidates;
    nce_density *density;
    nce_problem *problem;
    NCE_NEW(context, density, 1);
    NCE_NEW(context, problem, 1);
    *problem = *self->problem;
    *density = *problem->density;
    problem->density = density;
    nce_parameters *own = &density->component.definition.parameters;
    NCE_TRY(nce_parameters_copy(context, own));
    bool crossed = false, barrier, inside = true;
    for (size_t j = 0; j < own->count; j++) {
        if (!(best->minimum.theta[j] * own->start[j] < 0))
            continue;
        NCE_TRY(has_barrier(context, self, j, &barrier));
        if (barrier)
            (own->start[j] > 0 ? own->lower : own->upper)[j] = 0;
        crossed |= barrier;
    }
    search other = {0};
    if (crossed)
        NCE_TRY(run_search(context, problem, &other));
    const nce_candidate *found = other.candidates;
    for (size_t j = 0; other.count && j < own->count; j++)
        inside &= best->minimum.theta[j] * own->start[j] >= 0 ||
                  fabs(found->minimum.theta[j]) > 1e-4 * fabs(best->minimum.theta[j]);
    if (other.count && inside && !found->is_pole &&
        (best->is_pole || (found->converged && found->curvature.rank >= best->curvature.rank)))
        *self = other;
    return NCE_OK;
}

/* Newton's last Hessian is from before its last step, which shows in the errors of few rows. */
static nce_status refresh_curvature(nce_context *context, const search *self)
{
    nce_candidate *best = self->candidates;
    nce_objective still = self->exact;
    bool regular = best->converged && !best->is_kinked && self->problem->data->rows < POOLED_ROWS;
    for (size_t j = 0; j < still.model->size; j++)
        regular &= !best->irregular[j];
    still.precision = INFINITY;
    return regular ? nce_newton(context, &still, 1, &best->minimum, &best->curvature, &regular)
                   : NCE_OK;
}

nce_status nce_integrated_search(nce_context *context, const nce_problem *problem,
                                 nce_solution *solution)
{
    search self;
    NCE_TRY(run_search(context, problem, &self));
    if (self.count)
        NCE_TRY(keep_signs(context, &self));
    if (self.count && !problem->settings.rough)
        NCE_TRY(nce_try_frequencies(context, problem, &self.exact, self.candidates));
    solution->objective = self.exact;
    if (!self.count)
        return nce_explain_no_likelihood(context, problem, &self.exact);
    if (self.candidates->is_pole)
        return NCE_FAIL(
            context, NCE_ERROR_INPUT,
            "the likelihood has no maximum: it grows without end as a pole or a spike of the "
            "density moves onto a row. Hold the parameter that places it with --fix, or bound the "
            "one that shapes it");
    NCE_TRY(refresh_curvature(context, &self));
    conclude(&self, solution);
    return problem->settings.rough ? NCE_OK : nce_count_certain_rows(context, solution);
}
