#include "inference/covariance.h"

#include "core/linalg.h"
#include "engine/large_product.h"
#include "inference/leverages.h"

#include <math.h>
#include <string.h>

static const double EXACT_FIT = 1e-4; /* V's share of H */
/* A site's indicators sum to 1, so a large H needs this share of its diagonal. No reported
 * parameter moves in the directions that it lifts. */
static const double JITTER = 1e-8;
enum { MOST_IN_DOUBLES = 1000 }; /* parameters, for which floats would save little */

nce_status nce_invert_hessian(nce_context *context, const nce_optimum *at, nce_covariances *self)
{
    const size_t m = at->objective->model->size;
    double *inverse = self->inverse;
    self->exists = true;
    if (at->curvature->size)
        return nce_curvature_inverse(context, at->curvature, inverse);
    NCE_TRY(nce_context_progress(context, "finding the curvature", 0));
    NCE_TRY(nce_hessian(context, at->objective, at->theta, inverse));
    for (size_t j = 0; j < m; j++)
        inverse[j * (m + 1)] +=
            (at->is_aliased || j + 1 == m) * JITTER * (inverse[j * (m + 1)] + 1);
    self->in_floats = m > MOST_IN_DOUBLES && !at->is_aliased;
    NCE_TRY(nce_context_progress(context, "inverting the curvature", 0));
    return nce_large_inverse(context, inverse, m, &self->in_floats, &self->exists);
}

/* With one component. V is measured again along the curvature's directions, and the influence says
 * how far a gradient along each moves θ. */
static nce_status measure_along_directions(nce_context *context, const nce_optimum *at,
                                           double *variance, double **influence)
{
    const nce_curvature *curvature = at->curvature;
    const size_t m = curvature->size;
    nce_objective objective = *at->objective;
    NCE_NEW(context, *influence, m * m);
    for (size_t i = 0; i < curvature->rank; i++)
        for (size_t j = 0; j < m; j++)
            (*influence)[j * m + i] = curvature->matrix[i * m + j] / curvature->values[i];
    objective.basis = curvature->matrix;
    if (!at->grouping.leverages)
        return nce_row_variance(context, &objective, at->grouping, at->theta, variance, *influence);
    double *half;
    NCE_NEW(context, half, m * m);
    nce_multiply(half, curvature->matrix, variance, m, m, m);
    nce_multiply_bt(variance, half, curvature->matrix, m, m, m);
    return NCE_OK;
}

/* With one component. */
static nce_status find_unseen(nce_context *context, const nce_curvature *curvature,
                              const double *variance, const double *ridge, double *unseen)
{
    const size_t m = curvature->size, rank = curvature->rank;
    double *basis, *half, *shares, *values;
    NCE_NEW(context, basis, rank * m);
    NCE_NEW(context, half, rank * m);
    NCE_NEW(context, shares, rank * rank);
    NCE_NEW(context, values, rank);
    for (size_t t = 0; t < rank * m; t++)
        basis[t] = curvature->matrix[t] * curvature->scales[t % m] / sqrt(curvature->values[t / m]);
    nce_multiply(half, basis, variance, rank, m, m);
    nce_multiply_bt(shares, half, basis, rank, m, rank);
    for (size_t i = 0; curvature->is_rescaled && i < rank; i++)
        for (size_t j = 0; j < rank; j++)
            shares[i * rank + j] =
                variance[i * m + j] / sqrt(curvature->values[i] * curvature->values[j]);
    NCE_TRY(nce_eigen(context, shares, rank, values));
    nce_multiply(half, shares, basis, rank, rank, m);
    for (size_t i = rank; i-- > 0 && values[i] < EXACT_FIT;) {
        double of_rows = 1; /* the share of H that is not the ridge's */
        for (size_t j = 0; j < m; j++)
            of_rows -= 2 * ridge[j] * pow(half[i * m + j], 2);
        for (size_t j = 0; j < m; j++)
            nce_add_scaled(unseen + j * m, fmax(0, of_rows) * half[i * m + j], half + i * m, m);
    }
    return NCE_OK;
}

/* A row with gradient g and posterior r moves θ by −H⁻¹ g, and the weights by r / N + slopes ·
 * that. This also gives the inverse its longer side. */
static nce_status add_weights(nce_context *context, const nce_optimum *at, const double *slopes,
                              nce_covariances *self, double **influence)
{
    const size_t m = at->objective->model->size, side = nce_variance_side(at->objective->model);
    double *moves = memcpy(self->spare, self->inverse, m * m * sizeof *moves);
    NCE_NEW(context, *influence, side * side);
    nce_multiply(moves + m * m, slopes, moves, side - m, m, m);
    memset(self->inverse, 0, side * side * sizeof *moves);
    for (size_t i = 0; i < side; i++) {
        nce_add_scaled(*influence + i * side, -1, moves + i * m, m);
        if (i < m)
            memcpy(self->inverse + i * side, moves + i * m, m * sizeof *moves);
        else
            (*influence)[i * (side + 1)] = 1 / nce_total_weight(at->objective->sources, 1);
    }
    return NCE_OK;
}

nce_status nce_find_covariances(nce_context *context, const nce_optimum *at, nce_covariances *self)
{
    const nce_objective *objective = at->objective;
    const nce_curvature *curvature = at->curvature;
    const size_t m = objective->model->size, k = nce_mixture_count(objective->model),
                 side = nce_variance_side(objective->model);
    double *slopes, *variance = self->sandwich, *influence = self->inverse;
    NCE_NEW(context, slopes, k * m);
    NCE_TRY(nce_invert_hessian(context, at, self));
    if (!self->exists)
        return NCE_OK;
    nce_objective loss = *objective;
    loss.in_floats = self->in_floats;
    NCE_TRY(nce_context_progress(context, "summing the rows' scores", 0));
    NCE_TRY(nce_lower_row_variance(context, &loss, at->grouping, at->theta, variance, slopes));
    if (!at->only_variances)
        NCE_TRY(nce_large_mirror(context, variance, side, 1));
    NCE_TRY(nce_context_progress(context, "finding standard errors", 0));
    for (size_t t = 0; t < k * k; t++)
        self->level += variance[((t / k + 1) * m / k - 1) * side + (t % k + 1) * m / k - 1];
    for (size_t j = 0; at->prior > 0 && j < m; j++)
        variance[j * (side + 1)] += 2 * at->prior * objective->ridge[j];
    if (curvature->is_rescaled)
        NCE_TRY(measure_along_directions(context, at, variance, &influence));
    if (at->grouping.leverages && !at->grouping.groups && curvature->rank) {
        NCE_NEW(context, self->unseen, m * m);
        NCE_TRY(find_unseen(context, curvature, variance, objective->ridge, self->unseen));
        nce_scale(self->unseen, at->grouping.leverages->understatement, m * m);
    }
    for (size_t j = 0; j < m; j++)
        self->shrunk += 2 * objective->ridge[j] * self->inverse[j * (m + 1)];
    for (size_t i = 0; i < m; i++)
        self->trace += !curvature->is_rescaled
                           ? 2 * nce_dot(self->inverse + i * m, variance + i * side, i) +
                                 self->inverse[i * (m + 1)] * variance[i * (side + 1)]
                       : i < curvature->rank ? variance[i * (side + 1)] / curvature->values[i]
                                             : 0;
    if (at->only_variances)
        return NCE_OK;
    if (k > 1)
        NCE_TRY(add_weights(context, at, slopes, self, &influence));
    const nce_product half = {side, side, side, influence, variance, self->spare, side, side, side},
                      whole = {side,     side, side, self->spare, influence,
                               variance, side, side, side};
    const unsigned ways = self->in_floats ? NCE_IN_FLOATS : 0;
    NCE_TRY(nce_begin_part(context, context->at.stage, 0, 2));
    NCE_TRY(nce_large_product(context, half, ways));
    NCE_TRY(nce_begin_part(context, context->at.stage, 1, 2));
    NCE_TRY(nce_large_product(context, whole, ways | (at->is_aliased ? 0 : NCE_ONLY_LOWER)));
    return at->is_aliased ? NCE_OK : nce_large_mirror(context, self->sandwich, side, 1);
}
