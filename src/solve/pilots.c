/* Starts that are quick fits by another method. */
#include "core/linalg.h"
#include "noise/grid.h"
#include "quadrature/integral.h"
#include "solve/steps.h"

#include <string.h>

/* Gives the solution its own objective, with the pilot's θ and how its starts agreed. */
static nce_status adopt(nce_context *context, const nce_solution *found, nce_allocation *mark,
                        nce_solution *solution)
{
    const size_t size = solution->objective.model->size;
    solution->starts = found->starts;
    solution->agreeing = found->agreeing;
    if (found->minimum.theta)
        memcpy(solution->minimum.theta, found->minimum.theta, size * sizeof(double));
    else
        solution->minimum.theta = NULL;
    if (found->irregular)
        memcpy(solution->irregular, found->irregular, size * sizeof(bool));
    nce_memory_release(context, mark);
    return NCE_OK;
}

static nce_status begin(nce_context *context, const nce_problem *problem, nce_solution *solution)
{
    NCE_TRY(nce_objective_of(context, problem, problem->k, 1, &solution->objective));
    NCE_NEW(context, solution->minimum.theta, solution->objective.model->size);
    NCE_NEW(context, solution->irregular, solution->objective.model->size);
    return NCE_OK;
}

static nce_status run_pilot(nce_context *context, const nce_problem *problem, size_t method,
                            const nce_contrast *contrast, bool rough, nce_solution *found)
{
    const nce_problem pilot = {&nce_methods[method],
                               problem->density,
                               problem->data,
                               contrast,
                               problem->k,
                               problem->ridge,
                               {.restarts = problem->settings.restarts, .rough = rough}};
    return nce_solve(context, &pilot, found);
}

static bool has_negative_counts(const nce_space *space)
{
    bool found = false;
    for (size_t j = 0; j < space->cols; j++)
        found |= space->domains[j].kind == NCE_COUNT && space->domains[j].low < 0;
    return found;
}

/* A grid's far nodes punish any step towards a density without a Z, which makes a poor start slow.
 * Nor can a mixture do without a noise, which weighs its components. */
nce_status nce_start_from_noise(nce_context *context, const nce_problem *problem,
                                nce_solution *solution)
{
    const double rows = (double)problem->data->rows;
    const nce_space *space = &problem->density->space;
    if (problem->k == 1 && isfinite(nce_count_states(space)))
        return nce_start_consistently(context, problem, solution);
    if (has_negative_counts(space))
        return NCE_FAIL(context, NCE_ERROR_USAGE, "this fit needs counts that begin at 0 or above");
    const nce_noise_plan plan = {
        nce_noise_scope_of(problem->density, problem->k), (const char *[]){"auto"}, 1,
        .ratio = fmax(3e4, fmin(100 * rows, fmax(2e5, rows))) / nce_total_weight(problem->data, 1)};
    nce_contrast contrast;
    nce_solution found;
    NCE_TRY(begin(context, problem, solution));
    nce_allocation *mark = nce_memory_mark(context);
    NCE_TRY(nce_contrast_new(context, &nce_methods[NCE_BY_NOISE], problem->density, problem->data,
                             &plan, &contrast));
    NCE_TRY(run_pilot(context, problem, NCE_BY_NOISE, &contrast, false, &found));
    return adopt(context, &found, mark, solution);
}

/* Whether a parameter may move an edge or a jump of the density, of which its score knows nothing.
 */
static nce_status may_be_irregular(nce_context *context, const nce_solution *found,
                                   const nce_source *pairs, bool *may)
{
    double *values;
    NCE_NEW(context, values, pairs->rows);
    NCE_TRY(nce_density_apply(context, &found->density, pairs, values, NULL));
    *may = found->density.component.jumps;
    for (size_t i = 0; i < pairs->rows; i++)
        *may |= values[i] == -INFINITY;
    return NCE_OK;
}

/* A parameter that is not regular is known so well from the conditionals that it stays there. */
static nce_status hold_irregular(nce_context *context, nce_solution *solution)
{
    const size_t m = solution->objective.model->size;
    const nce_bounds given = solution->objective.bounds;
    double *lower, *upper;
    NCE_NEW(context, lower, m);
    NCE_NEW(context, upper, m);
    for (size_t j = 0; solution->minimum.theta && j < m; j++) {
        const double at = solution->minimum.theta[j];
        lower[j] = solution->irregular[j] ? at : given.lower ? given.lower[j] : -INFINITY;
        upper[j] = solution->irregular[j] ? at : given.lower ? given.upper[j] : INFINITY;
        if (solution->irregular[j])
            solution->objective.bounds = (nce_bounds){lower, upper};
    }
    return NCE_OK;
}

/* Each column is set against its other values, given the rest: against one at a time, or where that
 * will not do, against all by quadrature. */
nce_status nce_start_consistently(nce_context *context, const nce_problem *problem,
                                  nce_solution *solution)
{
    const nce_density *density = problem->density;
    if (problem->k > 1)
        return nce_start_from_noise(context, problem, solution);
    nce_contrast pairs;
    nce_solution found = {0};
    bool by_quadrature = nce_is_regression(density) || problem->settings.starts_by_quadrature;
    NCE_TRY(begin(context, problem, solution));
    nce_allocation *mark = nce_memory_mark(context);
    NCE_TRY(nce_context_progress(context, "searching", 0));
    if (!by_quadrature) {
        NCE_TRY(nce_draw_alternatives(context, density, problem->data, &pairs));
        NCE_TRY(run_pilot(context, problem, NCE_BY_ALTERNATIVES, &pairs, true, &found));
    }
    if (found.density.theta && !density->component.convex && !nce_is_built_in(&density->component))
        NCE_TRY(may_be_irregular(context, &found, pairs.sources + 1, &by_quadrature));
    if (by_quadrature && !nce_is_integrable(density))
        return NCE_FAIL(context, NCE_ERROR_INPUT,
                        "a parameter may move an edge or a jump of the density. That can be fitted "
                        "only off a sphere, and with at most %d parameters",
                        NCE_MOST_INTEGRATED);
    if (by_quadrature)
        NCE_TRY(run_pilot(context, problem, NCE_BY_CONDITIONALS, problem->contrast, false, &found));
    NCE_TRY(adopt(context, &found, mark, solution));
    return hold_irregular(context, solution);
}
