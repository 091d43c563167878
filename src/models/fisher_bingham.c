/* log p̃ = b · x + xᵀ A x on the sphere. Adding to all of A's diagonal changes only Z, so the last
 * square is left out of the fit, and the reported A is symmetric with trace zero. */
#include "models/quadratic.h"

static size_t all_but_the_last_square(size_t i, size_t width)
{
    return i + 1 < width ? i + 1 : i;
}

static nce_status create(nce_context *context, nce_model *self)
{
    return nce_quadratic_create(context, self, self->cols, all_but_the_last_square);
}

static nce_status to_user(nce_context *context, const nce_model *self,
                          const nce_coordinates *coordinates, const double *theta, double *reported)
{
    (void)context, (void)coordinates;
    const size_t d = self->cols;
    double mean = 0;
    for (size_t i = 0; i + 1 < d; i++)
        mean += theta[nce_quadratic_index(self, i, i)] / (double)d;
    reported += d;
    for (size_t i = 0; i < d; i++) {
        *reported++ = (i + 1 < d ? theta[nce_quadratic_index(self, i, i)] : 0) - mean;
        for (size_t j = i + 1; j < d; j++)
            *reported++ = theta[nce_quadratic_index(self, j, i)] / 2;
    }
    *reported = -mean;
    return NCE_OK;
}

const nce_family nce_fisher_bingham = {
    .name = "fisher-bingham",
    .blocks = {{NCE_BY_COLUMN, {"b"}}, {NCE_SYMMETRIC, {"A"}}},
    .domain = "sphere",
    .convex = true,
    .hides_modes = true,
    .create = create,
    .prepare = nce_quadratic_prepare,
    .forward = nce_quadratic_forward,
    .gradient = nce_quadratic_gradient,
    .scores = nce_quadratic_scores,
    .to_user = to_user,
};
