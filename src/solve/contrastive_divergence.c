/* A fit by contrastive divergence: the rows and scales of its chains. */
#include "estimators/contrastive_divergence.h"

#include "core/linalg.h"
#include "solve/steps.h"
#include "stats/moments.h"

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
    *chains = *data;
    if (count > data->rows) {
        NCE_TRY(nce_source_gather(context, data, rows, count, chains));
        chains->counts = shares;
    }
    return NCE_OK;
}

static double unbounded(const nce_domain *domain, double x)
{
    if (!nce_has_ends(domain))
        return x;
    return (isfinite(domain->low) ? log(x - domain->low) : 0) -
           (isfinite(domain->high) ? log(domain->high - x) : 0);
}

/* The deviation of the angle's point on the circle. */
static double circular_scale(const nce_source *data, size_t column)
{
    double sums[2] = {0};
    for (size_t i = 0; i < data->rows; i++) {
        sums[0] += cos(nce_source_column(data, column)[i]);
        sums[1] += sin(nce_source_column(data, column)[i]);
    }
    return sqrt(fmax(1e-14, 1 - pow(hypot(sums[0], sums[1]) / (double)data->rows, 2)));
}

/* Deviations, in the coordinates in which the chains move; by the quartiles, where those differ. */
static nce_status measure_scales(nce_context *context, const nce_problem *problem, double *scales)
{
    const size_t d = problem->data->cols;
    const nce_domain *domains = problem->density->space.domains;
    double *covariance, quartiles[3], total = 0;
    NCE_NEW(context, covariance, d * (d + 1));
    NCE_TRY(nce_covariance(context, problem->data, covariance + d * d, covariance));
    for (size_t j = 0; j < d; j++) {
        NCE_TRY(nce_quartiles(context, problem->data, j, quartiles));
        const double width =
            unbounded(&domains[j], quartiles[2]) - unbounded(&domains[j], quartiles[0]);
        scales[j] = domains[j].kind == NCE_CIRCLE  ? circular_scale(problem->data, j)
                    : width > 0 && isfinite(width) ? width / 1.35
                    : nce_has_ends(&domains[j])    ? 1
                                                   : sqrt(covariance[j * (d + 1)]);
        total += covariance[j * (d + 1)];
    }
    for (size_t j = 0; domains->kind == NCE_SPHERE && j < d; j++)
        scales[j] = sqrt(total / (double)(d - 1));
    return NCE_OK;
}

/* Chains run in whitened columns or in spins where they can, and else in the user's units. */
static nce_status set_up_chains(nce_context *context, const nce_problem *problem,
                                nce_divergence *cd)
{
    const nce_scaling scaling = problem->density->component.family->scaling;
    const bool scaled = scaling != NCE_RAW && nce_density_is_whole(problem->density);
    nce_source *rows;
    nce_domain *domains;
    double *scales;
    NCE_NEW(context, rows, 1);
    NCE_NEW(context, domains, problem->data->cols);
    NCE_NEW(context, scales, problem->data->cols);
    for (size_t j = 0; j < problem->data->cols; j++) {
        domains[j] = scaled && scaling == NCE_SPINS ? (nce_domain){NCE_BINARY, -1, 1}
                                                    : problem->density->space.domains[j];
        scales[j] = 1;
    }
    if (!scaled)
        NCE_TRY(measure_scales(context, problem, scales));
    if (!scaled && (scaling != NCE_RAW || problem->density->space.inside))
        cd->density = problem->density;
    cd->dynamics =
        (nce_dynamics){domains, scales,
                       .leapfrogs = problem->settings.leapfrogs ? problem->settings.leapfrogs : 3};
    cd->steps = problem->settings.chain_steps ? problem->settings.chain_steps : 1;
    cd->objective.sources = rows;
    return spread_rows(context, scaled ? problem->contrast->sources : problem->data, rows);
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

nce_status nce_divergence_finish(nce_context *context, const nce_problem *problem,
                                 nce_solution *solution)
{
    nce_divergence cd = {solution->objective};
    NCE_TRY(set_up_chains(context, problem, &cd));
    NCE_TRY(nce_diverge(context, &cd, solution->minimum.theta));
    solution->minimum.loss = NAN;
    solution->starts = solution->agreeing = 1;
    solution->converged = cd.converged;
    solution->updates = cd.updates;
    solution->step_size = cd.dynamics.step;
    solution->acceptance = cd.acceptance;
    return find_curvature(context, problem, cd.jacobian, solution);
}
