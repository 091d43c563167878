/* log p̃ = Σ_i (a_i cos x_i + b_i sin x_i), plus for each pair of angles the four products of a
 * cosine or sine of each. It is quadratic in (cos x_0, sin x_0, cos x_1, ...), which the work
 * holds. */
#include "models/quadratic.h"

static size_t earlier_angles(size_t i, size_t width)
{
    (void)width;
    return i / 2 * 2;
}

static nce_status create(nce_context *context, nce_model *self)
{
    NCE_TRY(nce_quadratic_create(context, self, 2 * self->cols, earlier_angles));
    self->work += 2 * self->cols;
    return NCE_OK;
}

static void forward(const nce_model *self, const nce_block *block, double *work, double *out)
{
    for (size_t i = 0; i < 2 * self->cols; i++)
        nce_block_map(block, i % 2 ? NCE_SIN : NCE_COS, work + i * block->padded,
                      nce_block_column(block, i / 2));
    const nce_block waves = nce_block_of_vectors(block, work, 2 * self->cols);
    nce_quadratic_forward(self, &waves, work + waves.cols * block->padded, out);
}

static void gradient(const nce_model *self, const nce_block *block, double *work,
                     const double *weights, double *gradient)
{
    const nce_block waves = nce_block_of_vectors(block, work, 2 * self->cols);
    nce_quadratic_gradient(self, &waves, work + waves.cols * block->padded, weights, gradient);
}

static void scores(const nce_model *self, const nce_block *block, double *work, double *scores)
{
    const nce_block waves = nce_block_of_vectors(block, work, 2 * self->cols);
    nce_quadratic_scores(self, &waves, work + waves.cols * block->padded, scores);
}

static nce_status to_user(nce_context *context, const nce_model *self,
                          const nce_coordinates *coordinates, const double *theta, double *reported)
{
    (void)context, (void)coordinates;
    reported += 2 * self->cols;
    for (size_t i = 0; i < self->cols; i++)
        for (size_t j = i + 1; j < self->cols; j++)
            for (size_t t = 0; t < 4; t++)
                *reported++ = theta[nce_quadratic_index(self, 2 * j + t % 2, 2 * i + t / 2)];
    return NCE_OK;
}

const nce_family nce_torus = {
    .name = "torus",
    .blocks = {{NCE_BY_COLUMN, {"a", "b"}}, {NCE_BY_PAIR, {"cc", "cs", "sc", "ss"}}},
    .domain = "circle",
    .convex = true,
    .sites = &nce_angle_site,
    .create = create,
    .prepare = nce_quadratic_prepare,
    .forward = forward,
    .gradient = gradient,
    .scores = scores,
    .to_user = to_user,
};
