/* A fit by contrastive divergence: its start, and the rows and scales of its chains. */
#include "estimators/divergence.h"

#include "core/linalg.h"
#include "stats/moments.h"
#include "tasks/fit/fitting.h"

#include <math.h>

enum { LEAST_CHAINS = 500, MOST_COPIES = 50000 };
/* A squared distance in the Jacobian's metric; and its least curvature, where one row gives
 * about 2. */
static const double HOVERING = 1e-3, FEW_FLIPS = 0.2;

static nce_status check(nce_context *context, const nce_fitting *self)
{
    if (self->size >= NCE_MOST_FOR_HESSIAN)
        return NCE_FAIL(
            context, NCE_ERROR_USAGE,
            "the method cd finds its steps from a matrix of all pairs of parameters, and "
            "takes under %d of them; this model has %zu. Use nce",
            NCE_MOST_FOR_HESSIAN, self->size);
    return NCE_OK;
}

/* A row with a large frequency, or one of few rows, is shared among several chains. */
static nce_status spread_rows(nce_context *context, const nce_source *data, nce_source *chains)
{
    const double mass = nce_source_mass(data, 1);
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

static double straightened(const nce_domain *domain, double x)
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
static nce_status measure_scales(nce_context *context, const nce_fitting *self, double *scales)
{
    const size_t d = self->data.cols;
    const nce_domain *domains = self->density.space.domains;
    double *covariance, quartiles[3], total = 0;
    NCE_NEW(context, covariance, d * (d + 1));
    NCE_TRY(nce_covariance(context, &self->data, covariance + d * d, covariance));
    for (size_t j = 0; j < d; j++) {
        NCE_TRY(nce_quartiles(context, &self->data, j, quartiles));
        const double width =
            straightened(&domains[j], quartiles[2]) - straightened(&domains[j], quartiles[0]);
        scales[j] = domains[j].kind == NCE_CIRCLE  ? circular_scale(&self->data, j)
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
static nce_status set_up_chains(nce_context *context, const nce_fitting *self, nce_divergence *cd)
{
    const nce_coordinates coordinates = self->component.family->coordinates;
    const bool framed = coordinates != NCE_RAW && nce_density_is_whole(&self->density);
    nce_source *rows;
    nce_domain *domains;
    double *scales;
    NCE_NEW(context, rows, 1);
    NCE_NEW(context, domains, self->data.cols);
    NCE_NEW(context, scales, self->data.cols);
    for (size_t j = 0; j < self->data.cols; j++) {
        domains[j] = framed && coordinates == NCE_SPINS ? (nce_domain){NCE_BINARY, -1, 1}
                                                        : self->density.space.domains[j];
        scales[j] = 1;
    }
    if (!framed)
        NCE_TRY(measure_scales(context, self, scales));
    if (!framed && (coordinates != NCE_RAW || self->density.space.inside))
        cd->density = &self->density;
    cd->dynamics = (nce_dynamics){
        domains, scales, .leapfrogs = self->options->leapfrogs ? self->options->leapfrogs : 3};
    cd->steps = self->options->chain_steps ? self->options->chain_steps : 1;
    cd->problem.sources = rows;
    return spread_rows(context, framed ? self->sources : &self->data, rows);
}

/* The start values of a user's model may be in other units than the data, and nothing but an
 * objective can tell how far off they are. */
static nce_status start(nce_context *context, const nce_fitting *self, nce_estimate *estimate)
{
    *estimate = (nce_estimate){.k = 1};
    if (!self->options->model)
        return nce_solve_pilot(context, self, 1, estimate);
    nce_random random = nce_random_stream(context->seed, NCE_RANDOM_START, 0);
    NCE_NEW(context, estimate->minimum.theta, self->size + 1);
    if (self->component.family->start)
        NCE_TRY(self->component.family->start(context, &self->component, 0, &random,
                                              estimate->minimum.theta));
    return nce_set_up_problem(context, self, 1, 1, &estimate->problem);
}

/* Makes flat, for the diagnosis, a parameter that hovers at its bound, and a direction of a spin
 * model in which the chains have stopped flipping: it runs to infinity. */
static nce_status judge_parameters(nce_context *context, const nce_fitting *self, double *jacobian,
                                   nce_estimate *estimate)
{
    const size_t m = self->size + 1;
    const nce_bounds bounds = estimate->problem.bounds;
    double *theta = estimate->minimum.theta;
    nce_newton *curvature = &estimate->curvature;
    for (size_t j = 0; j < self->size; j++) {
        const double nearer = theta[j] - bounds.lower[j] < bounds.upper[j] - theta[j]
                                  ? bounds.lower[j]
                                  : bounds.upper[j];
        if (jacobian[j * (m + 1)] > 0 &&
            pow(theta[j] - nearer, 2) * jacobian[j * (m + 1)] < HOVERING) {
            theta[j] = nearer;
            nce_clear_cross(jacobian, m, j);
        }
    }
    NCE_TRY(nce_newton_new(context, jacobian, m, curvature));
    for (; self->component.family->coordinates == NCE_SPINS && self->ridge == 0 && curvature->rank;
         curvature->rank--) {
        double square = 0;
        for (size_t j = 0; j < m; j++)
            square +=
                pow(curvature->vectors[(curvature->rank - 1) * m + j] * curvature->scales[j], 2);
        if (curvature->values[curvature->rank - 1] > FEW_FLIPS * square)
            break;
    }
    return NCE_OK;
}

static nce_status solve(nce_context *context, const nce_fitting *self, size_t k,
                        nce_estimate *estimate)
{
    NCE_TRY(start(context, self, estimate));
    double *theta = estimate->minimum.theta;
    if (!theta)
        return NCE_OK;
    nce_divergence cd = {estimate->problem};
    theta[self->size] = 0;
    NCE_TRY(set_up_chains(context, self, &cd));
    NCE_TRY(nce_diverge(context, &cd, theta));
    *estimate = (nce_estimate){k, 1, 1, cd.problem, {theta, NAN}, .converged = cd.converged};
    NCE_TRY(judge_parameters(context, self, cd.jacobian, estimate));
    NCE_TRY(nce_result_set_number(context, context->result, "updates", (double)cd.updates));
    NCE_TRY(nce_result_set_number(context, context->result, "step_size", cd.dynamics.step));
    return nce_result_set_number(context, context->result, "acceptance", cd.acceptance);
}

const nce_method nce_by_divergence = {"cd", NULL, false, false, check, solve};
