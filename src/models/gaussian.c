/* log p̃ = −½ (x − μ)ᵀ Λ (x − μ), fitted in its natural parameters, where the loss is convex. */
#include "core/linalg.h"
#include "models/quadratic.h"

#include <math.h>
#include <string.h>

static size_t with_diagonal(size_t column, size_t cols)
{
    (void)cols;
    return column + 1;
}

static nce_status create(nce_context *context, nce_model *self)
{
    return nce_quadratic_create(context, self, with_diagonal);
}

static nce_status start(nce_context *context, const nce_model *self, nce_random *random,
                        double *theta)
{
    (void)context, (void)random;
    for (size_t i = 0; i < self->cols; i++)
        theta[nce_quadratic_index(self, i, i)] = -0.5;
    return NCE_OK;
}

static nce_status name_parameters(nce_context *context, const nce_model *self,
                                  const char *const *columns, const char **names)
{
    for (size_t i = 0; i < self->cols; i++)
        NCE_FORMAT(context, names++, "mu[%s]", columns[i]);
    for (size_t i = 0; i < self->cols; i++)
        for (size_t j = i; j < self->cols; j++)
            NCE_FORMAT(context, names++, "Lambda[%s,%s]", columns[i], columns[j]);
    return NCE_OK;
}

static void unpack_precision(const nce_model *self, const double *theta, double *precision)
{
    const size_t d = self->cols;
    for (size_t i = 0; i < d; i++)
        for (size_t j = 0; j <= i; j++)
            precision[i * d + j] = precision[j * d + i] =
                -(i == j ? 2 : 1) * theta[nce_quadratic_index(self, i, j)];
}

/* Where Λ is not positive definite, there is no mean and no Z. */
static nce_status to_user(nce_context *context, const nce_model *self, const nce_frame *frame,
                          const double *theta, double *reported)
{
    const size_t d = self->cols;
    double *precision, *half, *whole, *mean;
    NCE_NEW(context, precision, d * d);
    NCE_NEW(context, half, d * d);
    NCE_NEW(context, whole, d * d);
    NCE_NEW(context, mean, d);
    unpack_precision(self, theta, precision);
    nce_multiply(half, precision, frame->matrix, d, d, d);
    nce_multiply_at(whole, frame->matrix, half, d, d, d);
    for (size_t i = 0, next = d; i < d; next += d - i, i++)
        memcpy(reported + next, whole + i * d + i, (d - i) * sizeof *whole);

    const bool proper = nce_cholesky(precision, d, 0) == d;
    for (size_t i = 0; i < d; i++)
        mean[i] = proper ? theta[i] : NAN;
    if (proper)
        nce_cholesky_solve(precision, d, mean);
    for (size_t i = 0; i < d; i++)
        reported[i] = frame->centre[i] + nce_dot(frame->inverse + i * d, mean, d);
    reported[self->reported] = -nce_dot(theta, mean, d) / 2;
    return NCE_OK;
}

const nce_family nce_gaussian = {
    .name = "gaussian",
    .coordinates = NCE_WHITENED,
    .convex = true,
    .create = create,
    .forward = nce_quadratic_forward,
    .gradient = nce_quadratic_gradient,
    .scores = nce_quadratic_scores,
    .start = start,
    .name_parameters = name_parameters,
    .to_user = to_user,
};
