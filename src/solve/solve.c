/* From a problem to its objective, and along the method's steps to its solution. */
#include "inference/newton.h"
#include "quadrature/integral.h"
#include "solve/steps.h"

enum { SLOW_CHAINS = 200 }; /* steps for a draw */

static nce_status show_estimates(nce_context *context, const void *watcher, const double *theta)
{
    const nce_problem *problem = watcher;
    const size_t count = problem->density->component.reported;
    nce_allocation *mark = nce_memory_mark(context);
    double *reported;
    NCE_NEW(context, reported, count + 1);
    NCE_TRY(nce_density_report(context, problem->density, theta, reported));
    problem->settings.monitor(problem->settings.monitor_user, reported, count);
    nce_memory_release(context, mark);
    return NCE_OK;
}

/* A component's blocks are penalized, and bounded if the user said so. Its c is free, or fixed. */
static nce_status constrain(nce_context *context, const nce_problem *problem, nce_objective *self)
{
    const nce_parameters *given = &problem->density->component.definition.parameters;
    const size_t size = problem->density->component.size, m = self->model->size;
    double *ridge, *lower, *upper;
    NCE_NEW(context, ridge, m);
    NCE_NEW(context, self->scales, m);
    NCE_NEW(context, lower, m);
    NCE_NEW(context, upper, m);
    for (size_t j = 0, own = 0; j < m; own = ++j % (size + 1)) {
        const bool fixed = own == size && self->normalizer.kind >= NCE_INTEGRATED_Z;
        ridge[j] = own < size ? problem->ridge : 0;
        self->scales[j] = 1;
        lower[j] = fixed ? 0 : own < given->count ? given->lower[own] : -INFINITY;
        upper[j] = fixed ? 0 : own < given->count ? given->upper[own] : INFINITY;
        if (isfinite(lower[j]) || isfinite(upper[j]))
            self->bounds = (nce_bounds){lower, upper};
    }
    self->ridge = ridge;
    return NCE_OK;
}

nce_status nce_objective_of(nce_context *context, const nce_problem *problem, size_t k,
                            size_t starts, nce_objective *objective)
{
    const nce_method *method = problem->method;
    const nce_density *density = problem->density;
    nce_model *models;
    NCE_NEW(context, models, 2);
    NCE_TRY(method->wrap
                ? method->wrap(context, density, problem->data, starts, models + 1)
                : nce_model_new(context, &density->component.definition, starts * k, models + 1));
    *models = nce_mixture_of(models + 1, k);
    *objective = (nce_objective){
        models,
        method->estimator,
        problem->contrast->sources,
        problem->contrast->count,
        .normalizer = {method->normalizer, log(nce_total_weight(problem->data, 1)) -
                                               density->coordinates.log_determinant},
        .watch = problem->settings.monitor ? show_estimates : NULL,
        .watcher = problem,
        .limited = density->limits.count ? density : NULL};
    return constrain(context, problem, objective);
}

nce_status nce_measure_curvature(nce_context *context, nce_solution *solution)
{
    nce_objective still = solution->objective;
    bool settled;
    still.precision = INFINITY;
    return nce_newton(context, &still, 1, &solution->minimum, &solution->curvature, &settled);
}

static nce_status descend(nce_context *context, const nce_problem *problem, nce_solution *solution)
{
    NCE_TRY(problem->method->start(context, problem, solution));
    return solution->minimum.theta && problem->method->finish
               ? problem->method->finish(context, problem, solution)
               : NCE_OK;
}

/* From far off, the quick start may end towards a limit of the family, which is flat or has no Z.
 */
static bool may_have_strayed(const nce_solution *solution, nce_status status)
{
    const nce_density *density = solution->problem.density;
    if (solution->problem.method->start != nce_start_consistently || solution->problem.k > 1 ||
        density->component.convex || !nce_is_integrable(density) || nce_is_regression(density))
        return false;
    if (status == NCE_ERROR_INPUT)
        return !solution->simulation || solution->simulation->relaxation < SLOW_CHAINS;
    return status == NCE_OK && solution->curvature.rank <= nce_count_free(solution);
}

static nce_status find_minimum(nce_context *context, const nce_problem *problem,
                               nce_solution *solution)
{
    const nce_method *method = problem->method;
    const nce_solution blank = *solution;
    nce_status status = descend(context, problem, solution);
    if (may_have_strayed(solution, status)) {
        *solution = blank;
        solution->problem.settings.starts_by_quadrature = true;
        status = descend(context, problem, solution);
    }
    NCE_TRY(status);
    if (solution->minimum.theta && (nce_has_collapsed(problem, solution) ||
                                    (method->estimator && !isfinite(solution->minimum.loss))))
        solution->minimum.theta = NULL;
    solution->objective.watch = NULL;
    if (!problem->contrast->has_far_rows || !solution->minimum.theta || !solution->curvature.size)
        return NCE_OK;
    solution->objective.count--; /* they bound the estimate, but are no evidence about it */
    return nce_measure_curvature(context, solution);
}

nce_status nce_solve(nce_context *context, const nce_problem *given, nce_solution *solution)
{
    const nce_method *method = given->method;
    const size_t k = given->k;
    NCE_ASSERT(k >= 1 && given->data->cols == given->density->space.cols && !given->density->theta);
    *solution =
        (nce_solution){*given,
                       *given->density,
                       .starts = 1,
                       .agreeing = 1,
                       .ridge = given->ridge,
                       .has_z = method->normalizer != NCE_NO_Z && !given->settings.without_z,
                       .is_comparable = true,
                       .is_integrated = method->normalizer == NCE_INTEGRATED_Z};
    nce_density *density = &solution->density;
    density->k = k;
    NCE_NEW(context, density->weights, k);
    if (isnan(given->ridge) && !method->is_sitewise) {
        NCE_TRY(nce_choose_ridge(context, given, solution));
        solution->problem.ridge = solution->ridge;
    }
    const nce_problem *problem = &solution->problem;
    if (k > 1)
        NCE_TRY(nce_mark_distinct(context, problem->data, &solution->copies));
    NCE_TRY(nce_check_matrices(context, solution, find_minimum(context, problem, solution)));
    density->theta = solution->minimum.theta;
    if (!density->theta)
        return NCE_OK;
    for (size_t c = 0; c < k; c++)
        density->weights[c] =
            k > 1 ? solution->totals.rows[c] / nce_total_weight(problem->data, 1) : 1;
    if (method->normalizer == NCE_EXACT_Z)
        solution->normalizer = "closed form";
    NCE_TRY(method->normalize ? method->normalize(context, problem, solution) : NCE_OK);
    solution->completed = *problem->data;
    return problem->gaps && solution->has_z ? nce_account_for_gaps(context, problem, solution)
                                            : NCE_OK;
}
