/* Exact maximum likelihood. Without a closed form, Z is a sum over ever finer grids, until two in a
 * row agree. A grid's far nodes punish any step towards a density without a Z, which makes a poor
 * start slow, so the start is a fit by NCE. */
#include "noise/grid.h"
#include "tasks/fit/fitting.h"

#include <math.h>

static const double AGREED = 1e-9, CLOSE_ENOUGH = 1e-4,
                    DOUBTFUL = 0.05; /* a row; the rest in all */

static bool is_enumerated(const nce_fitting *self)
{
    return nce_space_is_all(&self->density.space, nce_is_binary);
}

static nce_status check(nce_context *context, const nce_fitting *self)
{
    const char *way = is_enumerated(self) ? "enumeration" : "quadrature";
    if (nce_density_is_exact(&self->density))
        return nce_result_set_text(context, context->result, "normalizer", "closed form");
    nce_grid grid;
    NCE_TRY(nce_grid_new(context, &self->density.space, &self->data, &grid));
    if (nce_grid_size(&grid, 1) > NCE_MOST_NODES_IN_GRID)
        return NCE_FAIL(context, NCE_ERROR_USAGE,
                        "the method mle needs an exact Z. This model has none in closed form, and "
                        "%s of its %zu columns would take %.3g points, where the limit is %d. Use "
                        "nce or is",
                        way, self->data.cols, nce_grid_size(&grid, 1), NCE_MOST_NODES_IN_GRID);
    return nce_result_set_text(context, context->result, "normalizer", way);
}

static nce_status use_level(nce_context *context, const nce_fitting *self, const nce_grid *grid,
                            size_t level, nce_estimate *estimate, double *loss)
{
    nce_source *sources;
    double *sums;
    NCE_NEW(context, sources, 2);
    NCE_NEW(context, sums, 1 + estimate->problem.model->size);
    sources[0] = *self->sources;
    NCE_TRY(nce_grid_nodes(context, grid, level, &sources[1]));
    if (self->component.family->coordinates != NCE_RAW)
        NCE_TRY(nce_frame_apply(context, &self->density.frame, &sources[1]));
    estimate->problem.sources = sources;
    estimate->problem.count = 2;
    NCE_TRY(nce_problem_evaluate(context, &estimate->problem, estimate->minimum.theta, 1, sums));
    *loss = sums[0] - nce_problem_penalty(&estimate->problem, estimate->minimum.theta);
    return NCE_OK;
}

/* NCE has the mass near 1. A grid that finds far less is too coarse to be fitted on. */
static bool misses_the_mass(const nce_estimate *estimate, double loss, double rows)
{
    return loss + estimate->survey.log_likelihood < -0.03 * rows;
}

static nce_status refine_grid(nce_context *context, const nce_fitting *self, nce_estimate *estimate,
                              double *gap)
{
    const double rows = nce_source_mass(&self->data, 1);
    nce_grid grid;
    bool fitted = false;
    NCE_TRY(nce_grid_new(context, &self->density.space, &self->data, &grid));
    double before = INFINITY, last_change = INFINITY;
    for (size_t level = 0; nce_grid_size(&grid, level) <= NCE_MOST_NODES_IN_GRID; level++) {
        const bool last =
            is_enumerated(self) || nce_grid_size(&grid, level + 1) > NCE_MOST_NODES_IN_GRID;
        nce_estimate finer = *estimate;
        double loss;
        NCE_TRY(use_level(context, self, &grid, level, &finer, &loss));
        if (!isfinite(loss))
            break;
        const double change = is_enumerated(self) ? 0 : fabs(loss - before);
        /* Changes that shrink slowly, as a heavy tail's do, have more to come. */
        *gap = isfinite(change) && change < last_change
                   ? change / (1 - fmin(0.95, change / last_change))
                   : change;
        last_change = change;
        before = loss;
        if (!last && !fitted && (*gap > 1e-3 * rows || misses_the_mass(estimate, loss, rows)))
            continue;
        NCE_TRY(nce_refine(context, self, &finer));
        *estimate = finer;
        before = estimate->minimum.loss;
        if ((fitted && *gap < fmax(CLOSE_ENOUGH, AGREED * rows)) || last)
            return NCE_OK;
        fitted = true;
    }
    return fitted
               ? NCE_OK
               : NCE_FAIL(
                     context, NCE_ERROR_INPUT,
                     "%s: the method mle needs a finite Z, and this density is infinite or "
                     "not a number far from the data. Try a ridge, bounds or a narrower --domain",
                     self->table->name);
}

static nce_status solve(nce_context *context, const nce_fitting *self, size_t k,
                        nce_estimate *estimate)
{
    if (nce_density_is_exact(&self->density))
        return nce_solve(context, self, k, estimate);
    double gap = 0;
    NCE_TRY(nce_solve_pilot(context, self, k, estimate));
    if (!estimate->minimum.theta)
        return NCE_OK;
    NCE_TRY(refine_grid(context, self, estimate, &gap));
    if (nce_has_collapsed(self, estimate))
        estimate->minimum.theta = NULL;
    else if (!(gap < DOUBTFUL))
        return nce_warn(
            context,
            "the quadrature is not exact: its finest grids suggest an error of %.2g in the "
            "log-likelihood. Compare with the method nce",
            gap);
    return NCE_OK;
}

const nce_method nce_by_likelihood = {"mle", &nce_likelihood, false, true, check, solve};
