#include "inference/covariance.h"

#include "core/linalg.h"
#include "inference/information.h"
#include "models/mixture.h"

#include <string.h>

/* A row with gradient g and posterior r moves θ by −H⁻¹ g, and the weights by r / N + slopes ·
 * that. */
nce_status nce_find_covariances(nce_context *context, const nce_objective *objective,
                                const double *theta, const nce_curvature *curvature,
                                nce_covariances *self)
{
    const size_t m = objective->model->size, k = nce_mixture_count(objective->model), side = m + k;
    *self = (nce_covariances){0};
    NCE_NEW(context, self->sandwich, side * side);
    NCE_NEW(context, self->inverse, side * side);
    nce_allocation *mark = nce_memory_mark(context);
    double *moves, *weight_jacobian, *influence, *half, *variance = self->sandwich;
    NCE_NEW(context, moves, side * m);
    NCE_NEW(context, weight_jacobian, k * m);
    NCE_NEW(context, influence, side * side);
    NCE_NEW(context, half, side * side);
    NCE_TRY(nce_curvature_inverse(context, curvature, moves));
    NCE_TRY(nce_row_variance(context, objective, theta, variance, weight_jacobian));
    for (size_t i = 1; i <= k; i++)
        for (size_t j = 1; j <= k; j++)
            self->level += variance[(i * m / k - 1) * side + j * m / k - 1];
    nce_multiply(moves + m * m, weight_jacobian, moves, k, m, m);
    for (size_t i = 0; i < side; i++) {
        nce_add_scaled(influence + i * side, -1, moves + i * m, m);
        if (i < m) {
            memcpy(self->inverse + i * side, moves + i * m, m * sizeof *moves);
            self->trace += nce_dot(moves + i * m, variance + i * side, m);
        } else {
            influence[i * side + i] = 1 / nce_total_weight(objective->sources, 1);
        }
    }
    nce_multiply(half, influence, variance, side, side, side);
    nce_multiply_bt(self->sandwich, half, influence, side, side, side);
    nce_memory_release(context, mark);
    return NCE_OK;
}
