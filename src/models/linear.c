/* log p̃ = θ · x, on any layout. It is also the component of a clustering. */
#include "core/linalg.h"
#include "models/model.h"

#include <string.h>

static nce_status create(nce_context *context, nce_model *self)
{
    nce_directions *directions;
    NCE_NEW(context, directions, 1);
    self->state = directions;
    self->size = self->cols;
    self->device.kernels = "linear";
    return nce_directions_new(context, self->capacity, self->cols, directions);
}

static void prepare(nce_model *self)
{
    nce_directions_set(self->state, self->theta, self->sets, self->stride);
}

static void forward(const nce_model *self, const nce_block *block, double *work, double *out)
{
    (void)work;
    nce_block_project(block, self->state, NULL, out);
}

static void gradient(const nce_model *self, const nce_block *block, double *work,
                     const double *weights, double *gradient)
{
    (void)work;
    nce_block_accumulate(block, weights, self->sets, gradient, self->stride);
}

static void scores(const nce_model *self, const nce_block *block, double *work, double *scores)
{
    (void)work;
    const size_t n = block->padded;
    for (size_t s = 0; s < self->sets; s++)
        for (size_t j = 0; j < self->cols; j++)
            memcpy(scores + (s * self->stride + j) * n, nce_block_column(block, j),
                   n * sizeof *scores);
}

static nce_status to_user(nce_context *context, const nce_model *self,
                          const nce_coordinates *coordinates, const double *theta, double *reported)
{
    (void)context;
    nce_multiply(reported, theta, coordinates->matrix, 1, self->cols, self->cols);
    reported[self->cols] = nce_dot(reported, coordinates->centre, self->cols);
    return NCE_OK;
}

const nce_family nce_linear = {
    .name = "linear",
    .blocks = {{NCE_BY_COLUMN, {""}}},
    .scaling = NCE_STANDARDIZED,
    .convex = true,
    .takes_statistics = true,
    .create = create,
    .prepare = prepare,
    .forward = forward,
    .gradient = gradient,
    .scores = scores,
    .to_user = to_user,
};
