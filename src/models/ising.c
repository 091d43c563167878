/* log p̃ = Σ_a h_a s_a + Σ_{a<b} J_ab s_a s_b, for spins of ±1. */
#include "models/quadratic.h"

static size_t earlier(size_t i, size_t width)
{
    (void)width;
    return i;
}

static nce_status create(nce_context *context, nce_model *self)
{
    return nce_quadratic_create(context, self, self->cols, earlier);
}

static nce_status to_user(nce_context *context, const nce_model *self,
                          const nce_coordinates *coordinates, const double *theta, double *reported)
{
    (void)context, (void)coordinates;
    reported += self->cols;
    for (size_t a = 0; a < self->cols; a++)
        for (size_t b = a + 1; b < self->cols; b++)
            *reported++ = theta[nce_quadratic_index(self, b, a)];
    return NCE_OK;
}

const nce_family nce_ising = {
    .name = "ising",
    .blocks = {{NCE_BY_COLUMN, {"h"}}, {NCE_BY_PAIR, {"J"}}},
    .domain = "binary",
    .scaling = NCE_SPINS,
    .convex = true,
    .shrunk = true,
    .sites = &nce_spin_site,
    .create = create,
    .prepare = nce_quadratic_prepare,
    .forward = nce_quadratic_forward,
    .gradient = nce_quadratic_gradient,
    .scores = nce_quadratic_scores,
    .to_user = to_user,
};
