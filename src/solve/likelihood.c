/* Exact maximum likelihood. Without a closed form, Z is a sum over ever finer grids, until two in a
 * row agree. */
#include "noise/grid.h"
#include "solve/steps.h"

#include <math.h>

static const double AGREED = 1e-9, CLOSE_ENOUGH = 1e-4; /* for a row, and in all */

static bool is_enumerated(const nce_density *density)
{
    return nce_count_states(&density->space) <= NCE_MOST_NODES_IN_GRID;
}

static const char *way_to_z(const nce_density *density)
{
    return isfinite(nce_count_states(&density->space)) ? "enumeration" : "quadrature";
}

nce_status nce_likelihood_check(nce_context *context, const nce_density *density,
                                const nce_source *data)
{
    for (size_t j = 0; j < data->cols; j++)
        if (density->space.domains[j].kind == NCE_COUNT && isinf(density->space.domains[j].low))
            return NCE_FAIL(context, NCE_ERROR_USAGE,
                            "the method mle needs counts with a least value here. Use mcmle");
    nce_grid grid;
    NCE_TRY(nce_grid_new(context, &density->space, data, &grid));
    if (nce_grid_size(&grid, 1) > NCE_MOST_NODES_IN_GRID)
        return NCE_FAIL(context, NCE_ERROR_USAGE,
                        "the method mle needs an exact Z. This model has none in closed form, and "
                        "%s of its %zu columns would take %.3g points, where the limit is %d. Use "
                        "mcmle",
                        way_to_z(density), data->cols, nce_grid_size(&grid, 1),
                        NCE_MOST_NODES_IN_GRID);
    return NCE_OK;
}

static nce_status use_level(nce_context *context, const nce_problem *problem, const nce_grid *grid,
                            size_t level, nce_solution *solution, double *loss)
{
    nce_source *sources;
    double *sums;
    NCE_NEW(context, sources, 2);
    NCE_NEW(context, sums, 1 + solution->objective.model->size);
    sources[0] = *problem->contrast->sources;
    if (problem->gaps)
        NCE_TRY(nce_list_gaps(context, problem, sources, &solution->objective));
    NCE_TRY(nce_grid_nodes(context, grid, level, &sources[1]));
    if (problem->density->component.family->scaling != NCE_RAW)
        NCE_TRY(nce_coordinates_apply(context, &problem->density->coordinates, &sources[1]));
    solution->objective.sources = sources;
    solution->objective.count = 2;
    NCE_TRY(
        nce_objective_evaluate(context, &solution->objective, solution->minimum.theta, 1, sums));
    *loss = sums[0] - nce_objective_penalty(&solution->objective, solution->minimum.theta);
    return NCE_OK;
}

nce_status nce_contrast_states(nce_context *context, const nce_problem *problem,
                               nce_solution *solution)
{
    const nce_objective *objective = &solution->objective;
    const nce_model *part = nce_mixture_component(objective->model);
    nce_grid grid;
    double *theta = solution->minimum.theta, loss;
    NCE_TRY(nce_grid_new(context, &problem->density->space, problem->data, &grid));
    NCE_TRY(use_level(context, problem, &grid, 0, solution, &loss));
    NCE_TRY(nce_log_total(context, objective->model, theta, objective->sources + 1, &loss));
    nce_shift_normalizers(part, theta, problem->k, -loss);
    return NCE_OK;
}

/* NCE has the mass near 1. A grid that finds far less is too coarse to be fitted on. */
static bool misses_the_mass(const nce_solution *solution, double loss, double rows)
{
    return loss + solution->totals.log_likelihood < -0.03 * rows;
}

nce_status nce_refine_on_grids(nce_context *context, const nce_problem *problem,
                               nce_solution *solution)
{
    const double rows = nce_total_weight(problem->data, 1);
    nce_grid grid;
    bool fitted = false;
    solution->normalizer = way_to_z(problem->density);
    if (is_enumerated(problem->density)) {
        NCE_TRY(nce_contrast_states(context, problem, solution));
        return nce_refine(context, problem, solution);
    }
    NCE_TRY(nce_grid_new(context, &problem->density->space, problem->data, &grid));
    NCE_TRY(nce_total_data(context, solution->objective.model, solution->minimum.theta,
                           problem->contrast->sources, NULL, &solution->totals));
    double before = INFINITY, last_change = INFINITY;
    for (size_t level = 0; nce_grid_size(&grid, level) <= NCE_MOST_NODES_IN_GRID; level++) {
        const bool last = nce_grid_size(&grid, level + 1) > NCE_MOST_NODES_IN_GRID;
        nce_solution finer = *solution;
        double loss;
        NCE_TRY(use_level(context, problem, &grid, level, &finer, &loss));
        if (!isfinite(loss))
            break;
        const double change = fabs(loss - before);
        /* Changes that shrink slowly, as a heavy tail's do, have more to come. */
        const double gap = isfinite(change) && change < last_change
                               ? change / (1 - fmin(0.95, change / last_change))
                               : change;
        last_change = change;
        before = loss;
        if (!last && !fitted && (gap > 1e-3 * rows || misses_the_mass(solution, loss, rows)))
            continue;
        NCE_TRY(nce_refine(context, problem, &finer));
        *solution = finer;
        solution->quadrature_error = gap;
        before = solution->minimum.loss;
        if ((fitted && gap < fmax(CLOSE_ENOUGH, AGREED * rows)) || last)
            return NCE_OK;
        fitted = true;
    }
    return fitted
               ? NCE_OK
               : NCE_FAIL(
                     context, NCE_ERROR_INPUT,
                     "the method mle needs a finite Z, and this density is infinite or "
                     "not a number far from the data. Try a ridge, bounds or a narrower --domain");
}
