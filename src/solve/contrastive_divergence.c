/* A fit by contrastive divergence: the rows of its chains, and what they cannot tell. */
#include "estimators/contrastive_divergence.h"

#include "core/linalg.h"
#include "solve/steps.h"

#include <math.h>
#include <string.h>

enum { LEAST_CHAINS = 500, MOST_COPIES = 50000 };
/* A squared distance in the Jacobian's metric; and its least curvature, where one row gives
 * about 2. */
static const double HOVERING = 1e-3, FEW_FLIPS = 0.2;

nce_status nce_divergence_check(nce_context *context, const nce_density *density,
                                const nce_source *data)
{
    (void)data;
    if (density->component.size >= NCE_MOST_FOR_HESSIAN)
        return NCE_FAIL(
            context, NCE_ERROR_USAGE,
            "the method cd finds its steps from a matrix of all pairs of parameters, and "
            "takes under %d of them; this model has %zu. Use nce",
            NCE_MOST_FOR_HESSIAN, density->component.size);
    return NCE_OK;
}

/* A row with a large frequency, or one of few rows, is shared among several chains. */
static nce_status spread_rows(nce_context *context, const nce_source *data, nce_source *chains)
{
    const double mass = nce_total_weight(data, 1);
    const double unit = mass / fmax(LEAST_CHAINS, fmin(mass, MOST_COPIES + (double)data->rows));
    size_t *rows, count = 0;
    double *shares;
    NCE_NEW(context, rows, data->rows + (size_t)(mass / unit) + 1);
    NCE_NEW(context, shares, nce_padded(data->rows + (size_t)(mass / unit) + 1));
    for (size_t i = 0; i < data->rows; i++) {
        const double frequency = data->counts ? data->counts[i] : 1,
                     copies = ceil(frequency / unit);
        for (size_t copy = 0; copy < (size_t)copies; copy++, count++) {
            rows[count] = i;
            shares[count] = frequency / copies;
        }
    }
    NCE_TRY(nce_source_gather(context, data, rows, count, chains));
    chains->counts = shares;
    return NCE_OK;
}

static nce_status set_up_chains(nce_context *context, const nce_problem *problem,
                                const nce_density *density, nce_divergence *cd)
{
    const nce_settings *settings = &problem->settings;
    NCE_TRY(nce_sampler_new(context, density, &cd->sampler));
    cd->sampler.is_plain = true;
    if (!nce_space_is_all(&density->space, nce_is_discrete))
        cd->sampler.leapfrogs = settings->leapfrogs ? settings->leapfrogs : 3;
    cd->steps = settings->chain_steps ? settings->chain_steps : 1;
    NCE_TRY(spread_rows(context, problem->data, &cd->rows));
    NCE_TRY(nce_sampler_enter(context, &cd->sampler, &cd->rows));
    return nce_sampler_measure(context, &cd->sampler, &cd->rows);
}

/* Makes flat, for the diagnosis, a parameter that hovers at its bound, and a direction of a spin
 * model in which the chains have stopped flipping: it runs to infinity. */
static nce_status find_curvature(nce_context *context, const nce_problem *problem, double *jacobian,
                                 nce_solution *solution)
{
    const size_t m = problem->density->component.size + 1;
    const nce_bounds bounds = solution->objective.bounds;
    double *theta = solution->minimum.theta;
    for (size_t j = 0; j + 1 < m; j++) {
        const double nearer = theta[j] - bounds.lower[j] < bounds.upper[j] - theta[j]
                                  ? bounds.lower[j]
                                  : bounds.upper[j];
        if (jacobian[j * (m + 1)] > 0 &&
            pow(theta[j] - nearer, 2) * jacobian[j * (m + 1)] < HOVERING) {
            theta[j] = nearer;
            nce_clear_cross(jacobian, m, j);
        }
    }
    NCE_TRY(nce_curvature_new(context, m, &solution->curvature));
    memcpy(solution->curvature.matrix, jacobian, m * m * sizeof *jacobian);
    NCE_TRY(nce_curvature_factor(context, &solution->curvature));
    if (problem->density->component.family->scaling == NCE_SPINS && problem->ridge == 0)
        nce_curvature_ignore(&solution->curvature, FEW_FLIPS);
    return NCE_OK;
}

nce_status nce_diverge_from_data(nce_context *context, const nce_problem *problem,
                                 nce_solution *solution)
{
    nce_divergence cd = {solution->objective};
    NCE_TRY(set_up_chains(context, problem, &solution->density, &cd));
    nce_bounds_clamp(cd.objective.bounds, solution->minimum.theta, cd.objective.model->size);
    NCE_TRY(nce_diverge(context, &cd, solution->minimum.theta));
    solution->minimum.loss = NAN;
    solution->starts = solution->agreeing = 1;
    solution->converged = cd.converged;
    solution->updates = cd.updates;
    solution->step_size =
        cd.sampler.leapfrogs ? cd.sampler.sizes[cd.rows.cols + NCE_LEAPFROG] : NAN;
    solution->acceptance = cd.acceptance;
    return find_curvature(context, problem, cd.jacobian, solution);
}
