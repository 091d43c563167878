/* log Z by annealing, for each component by itself. */
#include "core/linalg.h"
#include "solve/steps.h"

#include <string.h>

enum { START_ROWS = 2048, SETTLING = 100, MOST_BATCHES = 64 };
static const double FINEST = 1e-3, WANTED = 0.2; /* nats: in log Z, and in the log-likelihood */
static const double MOST_WORK = 4e12;
static const double NEIGHBOURLY = 0.07; /* the error of a gap, over the root of twice that gap */

/* Rows that are drawn by their posterior for that component, in the sampler's units. */
static nce_status find_starts(nce_context *context, const nce_solution *solution,
                              const nce_sampler *sampler, size_t component, nce_source *starts)
{
    const size_t k = solution->density.k;
    nce_source rows;
    double *values, *posterior;
    NCE_TRY(nce_source_resample(context, solution->problem.data, k * START_ROWS, &rows));
    NCE_NEW(context, values, rows.rows);
    NCE_NEW(context, posterior, rows.rows * k);
    NCE_NEW(context, rows.counts, rows.stride);
    NCE_TRY(nce_density_apply(context, &solution->density, &rows, values, posterior));
    for (size_t i = 0; i < rows.rows; i++)
        rows.counts[i] = posterior[i * k + component] + 1e-300;
    NCE_TRY(nce_start_chains(context, sampler, &rows, START_ROWS, starts));
    return nce_sampler_enter(context, sampler, starts);
}

static nce_status anneal_component(nce_context *context, const nce_solution *solution,
                                   size_t component, double finest, nce_log_z *found)
{
    nce_density one = solution->density;
    nce_sampler sampler;
    nce_source starts;
    size_t steps;
    one.k = 1;
    one.theta += component * (one.component.size + 1);
    NCE_TRY(nce_sampler_new(context, &one, &sampler));
    NCE_TRY(find_starts(context, solution, &sampler, component, &starts));
    NCE_TRY(nce_settle_chains(context, &sampler, &starts, SETTLING, &steps));
    return nce_anneal_log_z(context, &sampler, &starts, (nce_effort){0, finest, MOST_WORK}, found);
}

/* The chains of a lone component are at the model already, but for the last small step. */
static nce_status anneal_whole(nce_context *context, const nce_solution *solution, double finest,
                               nce_log_z *found)
{
    nce_simulation *run = solution->simulation;
    nce_source starts = run->chains;
    nce_sampler_load(&run->sampler, solution->density.theta);
    if (run->sampler.is_conditional)
        starts.rows =
            solution->problem.data->rows * (1 + START_ROWS / 2 / solution->problem.data->rows);
    NCE_TRY(nce_sampler_measure(context, &run->sampler, &run->chains));
    NCE_TRY(nce_advance(context, &run->sampler, nce_min(run->relaxation, SETTLING), &run->chains));
    return nce_anneal_log_z(context, &run->sampler, &starts, (nce_effort){0, finest, MOST_WORK},
                            found);
}

nce_status nce_weigh_components(nce_context *context, const nce_problem *problem,
                                nce_solution *solution)
{
    const size_t width = problem->density->component.size + 1;
    double *theta = solution->density.theta = solution->minimum.theta, *shifts;
    NCE_TRY(nce_add_up(context, problem, solution));
    NCE_NEW(context, shifts, problem->k);
    for (size_t c = 0; c < problem->k; c++) {
        nce_allocation *mark = nce_memory_mark(context);
        nce_log_z mass;
        NCE_TRY(anneal_component(context, solution, c, 0.05, &mass));
        nce_memory_release(context, mark);
        shifts[c] =
            mass.error < 1
                ? log(solution->totals.rows[c] / nce_total_weight(problem->data, 1)) - mass.value
                : 0;
    }
    for (size_t c = 0; c < problem->k; c++)
        theta[c * width + width - 1] += shifts[c];
    return NCE_OK;
}

/* Each chain's log density under the other fit, less that under its own. */
static nce_status weigh_by_other(nce_context *context, const nce_solution *own,
                                 const nce_solution *other, size_t count, double *weights)
{
    nce_simulation *run = own->simulation;
    nce_source rows = run->chains;
    double *values;
    NCE_NEW(context, values, count);
    nce_sampler_load(&run->sampler, own->density.theta);
    NCE_TRY(nce_advance(context, &run->sampler, run->relaxation, &run->chains));
    rows.rows = count;
    NCE_TRY(nce_source_copy(context, &rows, 0, &rows));
    nce_sampler_leave(&run->sampler, &rows);
    NCE_TRY(nce_density_apply(context, &own->density, &rows, values, NULL));
    NCE_TRY(nce_density_apply(context, &other->density, &rows, weights, NULL));
    nce_add_scaled(weights, -1, values, count);
    return NCE_OK;
}

/* The log of this density's mass over its neighbour's, from the samples of both. Fits of the same
 * rows overlap so well that no annealing is needed between them. */
static nce_status find_mass_ratio(nce_context *context, const nce_solution *solution,
                                  nce_log_z *ratio)
{
    const nce_solution *neighbour = solution->problem.neighbour;
    nce_source chains = solution->simulation->chains;
    chains.rows = nce_min(chains.rows, neighbour->simulation->chains.rows);
    const double error = fmax(NEIGHBOURLY, solution->simulation->error),
                 batches = fmin(MOST_BATCHES, ceil(nce_total_weight(solution->problem.data, 1) /
                                                   (error * error * (double)chains.rows)));
    double *there, *back;
    NCE_NEW(context, there, chains.rows);
    NCE_NEW(context, back, chains.rows);
    *ratio = (nce_log_z){0};
    for (size_t b = 0; b < (size_t)batches && ratio->error < 1; b++) {
        nce_allocation *mark = nce_memory_mark(context);
        NCE_TRY(weigh_by_other(context, neighbour, solution, chains.rows, there));
        NCE_TRY(weigh_by_other(context, solution, neighbour, chains.rows, back));
        const nce_log_z one = nce_join_ways(&solution->simulation->sampler, &chains, there, back);
        ratio->value += one.value / batches;
        ratio->error = hypot(ratio->error, one.error / batches);
        nce_memory_release(context, mark);
    }
    return NCE_OK;
}

static bool has_neighbour(const nce_solution *solution)
{
    const nce_solution *other = solution->problem.neighbour;
    const nce_space *space = &solution->density.space;
    bool alike = solution->simulation && other && other->simulation && !other->graph &&
                 nce_log_z_is_known(&other->annealed) && other->density.space.cols == space->cols &&
                 nce_is_regression(&other->density) == nce_is_regression(&solution->density);
    for (size_t j = 0; alike && j < space->cols; j++)
        alike = strcmp(other->density.columns[j], solution->density.columns[j]) == 0;
    return alike;
}

/* A regression has no one c, so its density keeps 0, and only the log-likelihood has its rows' Z.
 */
static nce_status set_likelihood(nce_context *context, nce_solution *solution, double mass)
{
    const nce_problem *problem = &solution->problem;
    const nce_density *density = &solution->density;
    nce_log_z ratio = {.error = INFINITY};
    nce_totals totals;
    nce_model *model;
    if (has_neighbour(solution))
        NCE_TRY(find_mass_ratio(context, solution, &ratio));
    solution->is_comparable = !solution->simulation || isfinite(ratio.error);
    if (ratio.error < solution->annealed.error) {
        mass = ratio.value + nce_is_regression(density) * problem->neighbour->annealed.value;
        solution->annealed.error = hypot(problem->neighbour->annealed.error, ratio.error);
    }
    solution->annealed.value = nce_is_regression(density) ? mass : solution->annealed.value;
    if (!nce_is_regression(density))
        nce_shift_normalizers(&density->component, density->theta, density->k, -mass);
    NCE_TRY(nce_density_model(context, density, 1, &model));
    NCE_TRY(
        nce_total_data(context, model, density->theta, problem->contrast->sources, NULL, &totals));
    solution->totals.log_likelihood =
        totals.log_likelihood -
        nce_is_regression(density) * mass * nce_total_weight(problem->data, 1);
    if (solution->simulation)
        solution->minimum.loss = -solution->totals.log_likelihood;
    return NCE_OK;
}

nce_status nce_normalize_by_annealing(nce_context *context, const nce_problem *problem,
                                      nce_solution *solution)
{
    nce_density *density = &solution->density;
    const size_t width = density->component.size + 1, k = density->k;
    const double finest = fmax(FINEST, WANTED / nce_total_weight(problem->data, 1));
    const bool is_regression = nce_is_regression(density);
    double *theta, mass = 0;
    NCE_NEW(context, theta, k * width);
    NCE_NEW(context, solution->log_z_errors, k);
    density->theta = memcpy(theta, density->theta, k * width * sizeof *theta);
    theta[width - 1] *= !is_regression;
    nce_log_z *whole = &solution->annealed;
    for (size_t c = 0; c < k; c++) {
        nce_allocation *mark = nce_memory_mark(context);
        nce_log_z found;
        NCE_TRY(k == 1 && solution->simulation
                    ? anneal_whole(context, solution, finest, &found)
                    : anneal_component(context, solution, c, finest, &found));
        nce_memory_release(context, mark);
        solution->log_z_errors[c] = found.error;
        *whole = (nce_log_z){found.value, hypot(whole->error, density->weights[c] * found.error),
                             found.lower, found.upper};
        if (is_regression)
            mass = found.value;
        else if (isfinite(found.value))
            theta[c * width + width - 1] += log(density->weights[c]) - found.value;
    }
    solution->normalizer = "annealing";
    return set_likelihood(context, solution, mass);
}
