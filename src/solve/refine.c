/* Newton's method on all the noise, for the best of the rough minima that has not collapsed. */
#include "core/linalg.h"
#include "inference/newton.h"
#include "solve/steps.h"

#include <math.h>
#include <string.h>

enum { MOST_FINALISTS = 3, MOST_TRIED = 8, HESSIANS = 4, MOST_ROUNDS = 15 };
/* In nats: the same minimum, about the same, and too close to call on a little noise. */
static const double SAME = 0.02, ALIKE = 0.5, CLOSE = 2;
static const double FAR = 10; /* times a start value */
/* Steps crawl along kinks. With many parameters they end when the rest is worth about this many
 * nats for each, which is a few hundredths of a standard error. */
enum { MANY_KINKED = 300 };
static const double KINKED_PRECISION = 1e-4;
static const nce_stopping ROUGH = {0.1, 0.1, 300}, FINE = {1e-3, 1e-3, 3000};

/* What the small components of a mixture cost in the choice among its minima: a few rows that
 * happen to lie in a plane can outbid a real structure. It is infinite if one has collapsed: onto
 * fewer distinct rows than it needs, mostly onto copies of one row, into a plane, or into a spike
 * that no noise row can see. A ridge bounds the likelihood on copies and planes. */
static double smallness_penalty(const nce_problem *problem, const nce_totals *totals)
{
    const size_t k = problem->k, size = problem->density->component.size;
    if (k == 1 || nce_space_is_all(&problem->density->space, nce_is_discrete))
        return 0;
    const double needed = (double)nce_min(size, problem->data->cols + 1) + 1;
    const double information = totals->information / nce_total_weight(problem->data, 1);
    double total = 0;
    for (size_t c = 0; c < k; c++) {
        const bool on_ties = totals->flat || !(pow(totals->rows[c], 2) > 1.5 * totals->squares[c]);
        if ((on_ties && problem->ridge == 0) ||
            !(totals->distinct_rows[c] > needed - 0.5 &&
              totals->informative_rows[c] > 0.1 * information * totals->rows[c]))
            return INFINITY;
        total += (double)size * pow(needed / totals->distinct_rows[c], 2);
    }
    return total;
}

bool nce_has_collapsed(const nce_problem *problem, const nce_solution *solution)
{
    return isinf(smallness_penalty(problem, &solution->totals));
}

nce_status nce_add_up(nce_context *context, const nce_problem *problem, nce_solution *solution)
{
    nce_model *mixture = solution->objective.model;
    NCE_TRY(nce_total_data(context, mixture, solution->minimum.theta, problem->contrast->sources,
                           solution->copies, &solution->totals));
    if (solution->objective.completions && problem->k > 1) {
        const nce_source *completed = solution->objective.sources;
        nce_totals totals;
        NCE_TRY(nce_reweigh_completions(context, solution->objective.completions, mixture,
                                        completed, &(double){0}));
        NCE_TRY(
            nce_total_data(context, mixture, solution->minimum.theta, completed, NULL, &totals));
        solution->totals.rows = totals.rows;
    }
    if (problem->k == 1 || problem->data->cols == 1 ||
        !nce_space_is_all(&problem->density->space, nce_is_linear))
        return NCE_OK;
    return nce_find_flat_component(context, mixture, solution->minimum.theta,
                                   problem->contrast->sources, problem->data,
                                   &solution->totals.flat);
}

/* Puts the largest component first. */
nce_status nce_sort_components(nce_context *context, nce_solution *solution, bool *moved)
{
    const size_t k = nce_mixture_count(solution->objective.model),
                 m = solution->objective.model->size, width = m / k;
    size_t *order;
    double *sorted;
    NCE_NEW(context, order, k);
    NCE_NEW(context, sorted, m);
    nce_order_descending(solution->totals.rows, k, order);
    *moved = false;
    for (size_t c = 0; c < k; c++) {
        memcpy(sorted + c * width, solution->minimum.theta + order[c] * width,
               width * sizeof *sorted);
        *moved |= order[c] != c;
    }
    solution->minimum.theta = sorted;
    return NCE_OK;
}

/* At a kinked minimum, about one row for each parameter sits on a kink and leaves a gradient. */
static double tolerance(const nce_problem *problem, const nce_model *mixture)
{
    const double rows =
        fmin((double)problem->data->rows,
             problem->contrast->count > 1 ? problem->contrast->noise_rows : INFINITY);
    return mixture->kinked ? fmax(0.1, 10 * (double)(mixture->size * mixture->cols) / rows)
                           : NCE_CONVERGED;
}

/* Steps along kinks end with the mass a little off. That costs the loss nothing, but it would move
 * the log-likelihood at first order. */
static nce_status settle_mass(nce_context *context, const nce_problem *problem,
                              nce_solution *solution)
{
    const nce_objective *objective = &solution->objective;
    double *theta = solution->minimum.theta, mass = 0;
    if (objective->model->kinked && objective->normalizer.kind == NCE_EXACT_Z) {
        const double rows = nce_total_weight(objective->sources, 1);
        NCE_TRY(nce_add_normalizer(context, objective->normalizer, objective->model, theta, &mass,
                                   NULL, NULL));
        if (isfinite(log(mass))) {
            nce_shift_normalizers(&problem->density->component, theta, problem->k,
                                  log(rows / mass));
            solution->minimum.loss += rows - mass - rows * log(rows / mass);
        }
    }
    return nce_add_up(context, problem, solution);
}

/* A far row that sits on a kink leaves a larger gradient, worth up to about a nat for each column.
 * That is a minimum all the same if L-BFGS, which can follow a kink, gains little. */
static nce_status judge_convergence(nce_context *context, const nce_problem *problem,
                                    nce_solution *solution)
{
    const nce_objective *objective = &solution->objective;
    const nce_model *model = objective->model;
    solution->converged = solution->minimum.decrement < tolerance(problem, model);
    if (solution->converged || !model->kinked || objective->limited ||
        !(solution->minimum.decrement < 2 * (double)model->cols))
        return NCE_OK;
    const double before = solution->minimum.loss;
    NCE_TRY(nce_objective_minimize(context, objective, solution->minimum.theta, 1, FINE,
                                   &solution->minimum));
    solution->converged = before - solution->minimum.loss < ALIKE;
    return settle_mass(context, problem, solution);
}

nce_status nce_refine(nce_context *context, const nce_problem *problem, nce_solution *solution)
{
    const nce_objective *objective = &solution->objective;
    NCE_TRY(nce_add_up(context, problem, solution));
    bool settled = false;
    for (size_t round = 0; round < (size_t)MOST_ROUNDS * (problem->contrast->has_far_rows ? 8 : 1);
         round++) {
        bool moved;
        NCE_TRY(nce_sort_components(context, solution, &moved));
        if (round > 0 && ((settled && !moved) || nce_has_collapsed(problem, solution)))
            break;
        settled = true;
        if (objective->model->size <= NCE_MOST_FOR_HESSIAN && !problem->settings.rough)
            NCE_TRY(nce_newton(context, objective, HESSIANS, &solution->minimum,
                               &solution->curvature, &settled));
        else
            NCE_TRY(nce_objective_minimize(context, objective, solution->minimum.theta, 1,
                                           problem->settings.rough ? ROUGH : FINE,
                                           &solution->minimum));
        NCE_TRY(settle_mass(context, problem, solution));
    }
    return judge_convergence(context, problem, solution);
}

/* A score is minus a start's loss and its penalty. That takes a pass over all rows, so it is found
 * only for a start that would lead without it, and shared with those at the same minimum. */
typedef struct ranking {
    double *theta, *values, *scores;
    bool *is_scored;
    size_t *order;
} ranking;

/* Of equal minima, the one with the signs of the user's start comes first. */
static void begin_ranking(const nce_problem *problem, const nce_solution *solution, ranking self)
{
    const nce_parameters *given = &problem->density->component.definition.parameters;
    for (size_t s = 0; s < solution->starts; s++) {
        const double *theta = self.theta + s * solution->objective.model->size;
        for (size_t j = 0; problem->k == 1 && j < given->count; j++)
            self.values[s] += theta[j] * given->start[j] < 0 ? ALIKE / 2 : 0;
        self.scores[s] = isfinite(self.values[s]) ? -self.values[s] : -INFINITY;
        self.is_scored[s] = problem->k == 1 || !isfinite(self.values[s]);
    }
    nce_order_descending(self.scores, solution->starts, self.order);
}

/* Settles which start has that place in the order, unless its score is under `least`. */
static nce_status rank(nce_context *context, const nce_problem *problem, nce_solution trial,
                       ranking self, size_t place, double least)
{
    for (size_t own; own = self.order[place], !self.is_scored[own] && self.scores[own] >= least;) {
        trial.minimum.theta = self.theta + own * trial.objective.model->size;
        NCE_TRY(nce_add_up(context, problem, &trial));
        const double penalty = smallness_penalty(problem, &trial.totals);
        for (size_t s = 0; s < trial.starts; s++)
            if (!self.is_scored[s] && fabs(self.values[s] - self.values[own]) < SAME &&
                (s == own || isfinite(penalty))) {
                self.scores[s] -= penalty;
                self.is_scored[s] = true;
            }
        nce_order_descending(self.scores, trial.starts, self.order);
    }
    return NCE_OK;
}

/* From far off, a parameter may run towards a limit of the family, as Student's ν does towards the
 * normal, where it no longer matters. Once the others have arrived, it starts again. */
nce_status nce_return_from_limits(nce_context *context, const nce_problem *problem,
                                  const nce_objective *objective, double *theta, bool *moved)
{
    const nce_parameters *given = &problem->density->component.definition.parameters;
    const size_t m = objective->model->size;
    double *trial, here, beyond;
    NCE_NEW(context, trial, m);
    *moved = false;
    for (size_t j = 0; j < given->count; j++) {
        if (given->arrays[j] || given->is_slope[j] ||
            !(fabs(theta[j]) > FAR * fmax(1, fabs(given->start[j]))))
            continue;
        nce_minimum again;
        memcpy(trial, theta, m * sizeof *trial);
        trial[j] *= 2;
        NCE_TRY(nce_objective_value(context, objective, theta, &here));
        NCE_TRY(nce_objective_value(context, objective, trial, &beyond));
        trial[j] = given->start[j];
        const nce_status status =
            beyond < here + CLOSE
                ? nce_objective_minimize(context, objective, trial, 1, ROUGH, &again)
                : NCE_ERROR_NUMERIC;
        if (status != NCE_ERROR_NUMERIC)
            NCE_TRY(status);
        if (status == NCE_OK && *again.values < here - ALIKE) {
            memcpy(theta, trial, m * sizeof *theta);
            *moved = true;
        }
    }
    return NCE_OK;
}

static nce_status refine_best(nce_context *context, const nce_problem *problem, ranking starts,
                              nce_solution *best)
{
    const nce_model *part = &problem->density->component;
    const bool by_em = part->family->match,
               is_cut = by_em && !nce_density_is_whole(problem->density);
    const size_t finalists = by_em && !is_cut ? 1 : MOST_FINALISTS;
    nce_curvature spare = {0};
    double lowest = INFINITY, leading = NAN, last = INFINITY;
    for (size_t i = 0, tried = 0, sound = 0;
         i < best->starts && tried < MOST_TRIED && sound < finalists; i++) {
        const double least = is_cut || isnan(leading) ? -INFINITY : leading - CLOSE;
        NCE_TRY(rank(context, problem, *best, starts, i, least));
        const size_t own = starts.order[i];
        const double score = starts.scores[own];
        if (isinf(score) || score < least)
            break;
        if (score > last - (best->objective.model->kinked ? ALIKE : SAME))
            continue;
        nce_solution trial = *best;
        trial.minimum.theta = starts.theta + own * best->objective.model->size;
        trial.curvature = spare;
        if (problem->k == 1 && !part->convex && !nce_is_built_in(part)) {
            bool moved;
            NCE_TRY(nce_return_from_limits(context, problem, &trial.objective, trial.minimum.theta,
                                           &moved));
            NCE_TRY(nce_tidy(context, problem, &trial.objective, trial.minimum.theta));
        }
        NCE_TRY(nce_extend_start(context, problem, trial.minimum.theta));
        NCE_TRY(nce_refine(context, problem, &trial));
        spare = trial.curvature;
        const double value = trial.minimum.loss +
                             nce_objective_penalty(&trial.objective, trial.minimum.theta) +
                             smallness_penalty(problem, &trial.totals);
        last = score;
        tried++;
        sound += isfinite(value) != 0;
        if (!(value < lowest - SAME))
            continue;
        spare = best->curvature;
        *best = trial;
        lowest = value;
        leading = isnan(leading) ? score : leading;
        best->agreeing = 0;
        for (size_t s = 0; s < best->starts; s++)
            best->agreeing +=
                isfinite(starts.scores[s]) && fabs(starts.values[s] - starts.values[own]) < ALIKE;
    }
    return NCE_OK;
}

static size_t count_starts(const nce_problem *problem)
{
    const nce_model *component = &problem->density->component;
    const size_t k = problem->k, restarts = problem->settings.restarts;
    if (k == 1 &&
        (component->convex || component->has_one_start || nce_starts_from_likelihood(problem)))
        return 1;
    if (restarts)
        return restarts;
    return k == 1 ? 5 : component->family->match ? 60 : 12;
}

static nce_status search(nce_context *context, const nce_problem *problem, nce_solution *solution)
{
    const nce_model *model = solution->objective.model;
    ranking starts;
    NCE_NEW(context, starts.theta, solution->starts * model->size);
    NCE_NEW(context, starts.values, solution->starts);
    NCE_NEW(context, starts.scores, solution->starts);
    NCE_NEW(context, starts.is_scored, solution->starts);
    NCE_NEW(context, starts.order, solution->starts);
    NCE_TRY(nce_explore(context, problem, solution->objective, solution->starts, starts.theta,
                        starts.values));
    begin_ranking(problem, solution, starts);
    solution->minimum.theta = NULL;
    return refine_best(context, problem, starts, solution);
}

/* On a badly scaled loss, short steps are no sign of the end. So a fit that they have stopped too
 * soon begins again. */
nce_status nce_search(nce_context *context, const nce_problem *problem, nce_solution *solution)
{
    solution->starts = count_starts(problem);
    NCE_TRY(nce_objective_of(context, problem, problem->k, solution->starts, &solution->objective));
    if (problem->k > problem->data->rows)
        return NCE_OK;
    const nce_model *model = solution->objective.model;
    if (model->kinked && model->size > MANY_KINKED && problem->method->normalizer == NCE_EXACT_Z) {
        nce_solution quick = *solution;
        quick.objective.precision = KINKED_PRECISION * (double)model->size;
        NCE_TRY(search(context, problem, &quick));
        if (quick.converged) {
            *solution = quick;
            return NCE_OK;
        }
    }
    return search(context, problem, solution);
}
