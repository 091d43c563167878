#include "inference/covariance.h"

#include "core/linalg.h"
#include "models/mixture.h"

#include <math.h>
#include <string.h>

static const double EXACT_FIT = 1e-4; /* V's share of H */

/* With one component. The variance is then along the curvature's directions, and `pushes` says how
 * far a gradient along each moves θ. */
static nce_status measure_along_directions(nce_context *context, nce_objective objective,
                                           nce_grouping grouping, const double *theta,
                                           const nce_curvature *curvature, double *variance,
                                           const double **pushes)
{
    const size_t m = curvature->size;
    double *moves;
    NCE_NEW(context, moves, m * (m + 1));
    for (size_t i = 0; i < curvature->rank; i++)
        for (size_t j = 0; j < m; j++)
            moves[j * m + i] = curvature->matrix[i * m + j] / curvature->values[i];
    *pushes = moves;
    objective.basis = curvature->matrix;
    return nce_row_variance(context, &objective, grouping, theta, variance, moves + m * m);
}

/* With one component, so that `variance` and `unseen` have a side of m + 1. */
static nce_status find_unseen(nce_context *context, const nce_curvature *curvature,
                              const double *variance, double *unseen)
{
    const size_t m = curvature->size, side = m + 1, rank = curvature->rank;
    double *basis, *half, *shares, *values;
    NCE_NEW(context, basis, rank * side);
    NCE_NEW(context, half, rank * side);
    NCE_NEW(context, shares, rank * rank);
    NCE_NEW(context, values, rank);
    for (size_t i = 0; i < rank; i++)
        for (size_t j = 0; j < m; j++)
            basis[i * side + j] =
                curvature->matrix[i * m + j] * curvature->scales[j] / sqrt(curvature->values[i]);
    nce_multiply(half, basis, variance, rank, side, side);
    nce_multiply_bt(shares, half, basis, rank, side, rank);
    for (size_t i = 0; curvature->is_sharpened && i < rank; i++)
        for (size_t j = 0; j < rank; j++)
            shares[i * rank + j] =
                variance[i * side + j] / sqrt(curvature->values[i] * curvature->values[j]);
    NCE_TRY(nce_eigen(context, shares, rank, values));
    nce_multiply(half, shares, basis, rank, rank, side);
    for (size_t i = rank; i-- > 0 && values[i] < EXACT_FIT;)
        for (size_t j = 0; j < m; j++)
            nce_add_scaled(unseen + j * side, half[i * side + j], half + i * side, m);
    return NCE_OK;
}

/* A row with gradient g and posterior r moves θ by −H⁻¹ g, and the weights by r / N + slopes ·
 * that. */
nce_status nce_find_covariances(nce_context *context, const nce_objective *objective,
                                nce_grouping grouping, const double *theta,
                                const nce_curvature *curvature, nce_covariances *self)
{
    const size_t m = objective->model->size, k = nce_mixture_count(objective->model), side = m + k;
    *self = (nce_covariances){0};
    NCE_NEW(context, self->sandwich, side * side);
    NCE_NEW(context, self->inverse, side * side);
    if (objective->normalizer.kind == NCE_INTEGRATED_Z && !grouping.groups &&
        *objective->ridge == 0 && curvature->rank)
        NCE_NEW(context, self->unseen, side * side);
    nce_allocation *mark = nce_memory_mark(context);
    double *moves, *weight_jacobian, *influence, *half, *variance = self->sandwich;
    NCE_NEW(context, moves, side * m);
    NCE_NEW(context, weight_jacobian, k * m);
    NCE_NEW(context, influence, side * side);
    NCE_NEW(context, half, side * side);
    NCE_TRY(nce_curvature_inverse(context, curvature, moves));
    NCE_TRY(nce_row_variance(context, objective, grouping, theta, variance, weight_jacobian));
    for (size_t i = 1; i <= k; i++)
        for (size_t j = 1; j <= k; j++)
            self->level += variance[(i * m / k - 1) * side + j * m / k - 1];
    const double *pushes = moves;
    if (curvature->is_sharpened)
        NCE_TRY(measure_along_directions(context, *objective, grouping, theta, curvature, variance,
                                         &pushes));
    if (self->unseen)
        NCE_TRY(find_unseen(context, curvature, variance, self->unseen));
    nce_multiply(moves + m * m, weight_jacobian, moves, k, m, m);
    for (size_t i = 0; i < side; i++) {
        nce_add_scaled(influence + i * side, -1, (i < m ? pushes : moves) + i * m, m);
        if (i < m) {
            memcpy(self->inverse + i * side, moves + i * m, m * sizeof *moves);
            self->trace += !curvature->is_sharpened ? nce_dot(moves + i * m, variance + i * side, m)
                           : i < curvature->rank ? variance[i * (side + 1)] / curvature->values[i]
                                                 : 0;
        } else {
            influence[i * side + i] = 1 / nce_total_weight(objective->sources, 1);
        }
    }
    nce_multiply(half, influence, variance, side, side, side);
    nce_multiply_bt(self->sandwich, half, influence, side, side, side);
    nce_memory_release(context, mark);
    return NCE_OK;
}
