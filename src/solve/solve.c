/* From a problem to its objective, to a start, and by the method to its solution. */
#include "inference/newton.h"
#include "solve/steps.h"

#include <math.h>
#include <string.h>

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
    const bool on_grid = method->normalizer == NCE_EXACT_Z && !nce_density_is_exact(density);
    nce_model *models;
    NCE_NEW(context, models, 2);
    NCE_TRY(method->wrap
                ? method->wrap(context, density, problem->data, starts, models + 1)
                : nce_model_new(context, &density->component.definition, starts * k, models + 1));
    *models = nce_mixture_of(models + 1, k);
    *objective = (nce_objective){models,
                                 method->estimator,
                                 problem->contrast->sources,
                                 problem->contrast->count,
                                 .normalizer = {on_grid ? NCE_ESTIMATED_Z : method->normalizer,
                                                log(nce_total_weight(problem->data, 1)) -
                                                    density->coordinates.log_determinant},
                                 .watch = problem->settings.monitor ? show_estimates : NULL,
                                 .watcher = problem};
    return constrain(context, problem, objective);
}

/* Leaves in the solution only the pilot's θ, and how its starts agreed. */
static nce_status start_from_pilot(nce_context *context, const nce_problem *problem,
                                   nce_solution *solution)
{
    const double rows = (double)problem->data->rows;
    const nce_noise_plan plan = {
        nce_noise_scope_of(problem->density, problem->k), (const char *[]){"auto"}, 1,
        .ratio = fmax(3e4, fmin(100 * rows, fmax(2e5, rows))) / nce_total_weight(problem->data, 1)};
    nce_allocation *mark = nce_memory_mark(context);
    nce_contrast contrast;
    nce_solution found;
    NCE_TRY(nce_contrast_new(context, problem->density, problem->data, &plan, &contrast));
    const nce_problem pilot = {nce_by_noise_contrast,
                               problem->density,
                               problem->data,
                               &contrast,
                               problem->k,
                               problem->ridge,
                               {problem->settings.restarts}};
    NCE_TRY(nce_solve(context, &pilot, NULL, &found));
    solution->starts = found.starts;
    solution->agreeing = found.agreeing;
    if (found.density.theta)
        memcpy(solution->minimum.theta, found.density.theta,
               found.objective.model->size * sizeof(double));
    else
        solution->minimum.theta = NULL;
    nce_memory_release(context, mark);
    return NCE_OK;
}

static nce_status solve_from_one_start(nce_context *context, const nce_problem *problem,
                                       const double *start, bool piloted, nce_solution *solution)
{
    const nce_model *part = &problem->density->component;
    nce_random random = nce_random_stream(context->seed, NCE_RANDOM_START, 0);
    NCE_TRY(nce_objective_of(context, problem, problem->k, 1, &solution->objective));
    NCE_NEW(context, solution->minimum.theta, solution->objective.model->size);
    if (start)
        memcpy(solution->minimum.theta, start, solution->objective.model->size * sizeof *start);
    else if (piloted)
        NCE_TRY(start_from_pilot(context, problem, solution));
    else if (part->family->start)
        NCE_TRY(part->family->start(context, part, 0, &random, solution->minimum.theta));
    if (!solution->minimum.theta)
        return NCE_OK;
    nce_bounds_clamp(solution->objective.bounds, solution->minimum.theta,
                     solution->objective.model->size);
    NCE_TRY(problem->method->finish(context, problem, solution));
    if (nce_has_collapsed(problem, solution) ||
        (problem->method->estimator && !isfinite(solution->minimum.loss)))
        solution->minimum.theta = NULL;
    return NCE_OK;
}

/* The fence bounds the estimate, but it is no evidence about it, so the errors leave it out. */
static nce_status remove_fence(nce_context *context, nce_solution *solution)
{
    solution->objective.count--;
    nce_objective still = solution->objective;
    bool settled;
    still.precision = INFINITY;
    return nce_newton(context, &still, 1, &solution->minimum, &solution->curvature, &settled);
}

nce_status nce_solve(nce_context *context, const nce_problem *problem, const double *start,
                     nce_solution *solution)
{
    const nce_method *method = problem->method;
    const bool piloted = method->needs_pilot && method->needs_pilot(problem->density);
    const size_t k = problem->k;
    *solution =
        (nce_solution){*problem->density, .starts = 1, .agreeing = 1, .ridge = problem->ridge};
    if (k > 1)
        NCE_TRY(nce_mark_distinct(context, problem->data, &solution->copies));
    NCE_TRY(method->search ? method->search(context, problem, solution)
            : start || piloted || !method->estimator
                ? solve_from_one_start(context, problem, start, piloted, solution)
                : nce_search(context, problem, solution));
    solution->objective.watch = NULL;
    if (problem->contrast->has_fence && solution->minimum.theta && solution->curvature.size)
        NCE_TRY(remove_fence(context, solution));
    nce_density *density = &solution->density;
    density->k = k;
    density->theta = solution->minimum.theta;
    NCE_NEW(context, density->weights, k);
    for (size_t c = 0; density->theta && c < k; c++)
        density->weights[c] =
            k > 1 ? solution->totals.rows[c] / nce_total_weight(problem->data, 1) : 1;
    return method->anneal && density->theta ? method->anneal(context, problem, solution) : NCE_OK;
}
