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
    return nce_add_up(context, problem, solution);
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
        NCE_TRY(nce_add_up(context, problem, solution));
    }
    return judge_convergence(context, problem, solution);
}

/* Adds each start's penalty to its value, and negates that, for sorting. Of equal minima, the one
 * with the signs of the user's start comes first. */
static nce_status score_starts(nce_context *context, const nce_problem *problem,
                               nce_solution *solution, double *theta, double *values)
{
    const nce_parameters *given = &problem->density->component.definition.parameters;
    for (size_t s = 0; s < solution->starts; s++) {
        solution->minimum.theta = theta + s * solution->objective.model->size;
        if (problem->k > 1 && isfinite(values[s])) {
            NCE_TRY(nce_add_up(context, problem, solution));
            values[s] += smallness_penalty(problem, &solution->totals);
        }
        for (size_t j = 0; problem->k == 1 && j < given->count; j++)
            values[s] += solution->minimum.theta[j] * given->start[j] < 0 ? ALIKE / 2 : 0;
        values[s] = isfinite(values[s]) ? -values[s] : -INFINITY;
    }
    solution->minimum.theta = NULL;
    return NCE_OK;
}

/* From far off, a parameter may run towards a limit of the family, as Student's ν does towards the
 * normal, where it no longer matters. Once the others have arrived, it starts again. */
static nce_status return_from_limits(nce_context *context, const nce_problem *problem,
                                     nce_solution *solution)
{
    const nce_parameters *given = &problem->density->component.definition.parameters;
    const nce_objective *objective = &solution->objective;
    const size_t m = objective->model->size;
    double *theta = solution->minimum.theta, *trial, here, beyond;
    NCE_NEW(context, trial, m);
    for (size_t j = 0; j < given->count; j++) {
        if (given->arrays[j] || !(fabs(theta[j]) > FAR * fmax(1, fabs(given->start[j]))))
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
        if (status == NCE_OK && *again.values < here - ALIKE)
            memcpy(theta, trial, m * sizeof *theta);
    }
    return NCE_OK;
}

static nce_status refine_best(nce_context *context, const nce_problem *problem, double *theta,
                              const double *scores, const size_t *order, nce_solution *best)
{
    const nce_model *part = &problem->density->component;
    const bool by_em = part->family->match,
               is_cut = by_em && !nce_density_is_whole(problem->density);
    const size_t finalists = by_em && !is_cut ? 1 : MOST_FINALISTS;
    nce_curvature spare = {0};
    double lowest = INFINITY, leading = NAN, last = INFINITY;
    for (size_t i = 0, tried = 0, sound = 0;
         i < best->starts && tried < MOST_TRIED && sound < finalists; i++) {
        const double score = scores[order[i]];
        if (isinf(score) || (score < leading - CLOSE && !is_cut))
            break;
        if (score > last - (best->objective.model->kinked ? ALIKE : SAME))
            continue;
        nce_solution trial = *best;
        trial.minimum.theta = theta + order[i] * best->objective.model->size;
        trial.curvature = spare;
        if (problem->k == 1 && !part->convex && !nce_is_built_in(part)) {
            NCE_TRY(return_from_limits(context, problem, &trial));
            NCE_TRY(nce_tidy(context, problem, &trial.objective, trial.minimum.theta));
        }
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
            best->agreeing += fabs(scores[s] - score) < ALIKE;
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

nce_status nce_search(nce_context *context, const nce_problem *problem, nce_solution *solution)
{
    solution->starts = count_starts(problem);
    NCE_TRY(nce_objective_of(context, problem, problem->k, solution->starts, &solution->objective));
    if (problem->k > problem->data->rows)
        return NCE_OK;
    double *theta, *values;
    size_t *order;
    NCE_NEW(context, theta, solution->starts * solution->objective.model->size);
    NCE_NEW(context, values, solution->starts);
    NCE_NEW(context, order, solution->starts);
    NCE_TRY(nce_explore(context, problem, solution->objective, solution->starts, theta, values));
    NCE_TRY(score_starts(context, problem, solution, theta, values));
    nce_order_descending(values, solution->starts, order);
    return refine_best(context, problem, theta, values, order, solution);
}
