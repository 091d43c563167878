/* A user's C function as a model. Its second derivatives are differences of its scores. */
#include "models/model.h"

#include <math.h>
#include <string.h>

/* The work of a set is its scores. After all sets' comes room for one more call, and its θ. */
static nce_status create(nce_context *context, nce_model *self)
{
    (void)context;
    self->size = self->reported = self->definition.parameters.count;
    self->work = 3 * self->size + 1;
    return NCE_OK;
}

static void call(const nce_model *self, const nce_block *block, const double *theta, double *out,
                 double *scores)
{
    const size_t n = block->padded;
    self->definition.function(self->definition.user, theta, block->values, block->stride, n, out,
                              scores);
    for (size_t j = 0; j < self->size; j++)
        nce_block_map(block, NCE_FINITE, scores + j * n, scores + j * n);
}

static void forward(const nce_model *self, const nce_block *block, double *work, double *out)
{
    for (size_t s = 0; s < self->sets; s++)
        call(self, block, self->theta + s * self->stride, out + s * block->padded,
             work + s * self->size * block->padded);
}

static void add_weighted(const nce_model *self, const nce_block *block, const double *scores,
                         const double *weights, double factor, double *sums)
{
    for (size_t j = 0; j < self->size; j++)
        sums[j] += factor * block->kernels->dot(scores + j * block->padded, weights, block->padded);
}

static void gradient(const nce_model *self, const nce_block *block, double *work,
                     const double *weights, double *gradient)
{
    for (size_t s = 0; s < self->sets; s++)
        add_weighted(self, block, work + s * self->size * block->padded,
                     weights + s * block->padded, 1, gradient + s * self->stride);
}

static void scores(const nce_model *self, const nce_block *block, double *work, double *scores)
{
    const size_t length = self->size * block->padded;
    for (size_t s = 0; s < self->sets; s++)
        memcpy(scores + s * self->stride * block->padded, work + s * length, length * sizeof *work);
}

static void curvature(const nce_model *self, const nce_block *block, double *work,
                      const double *weights, double *hessian)
{
    const size_t n = block->padded, m = self->size, side = self->sets * self->stride;
    const nce_parameters *given = &self->definition.parameters;
    double *moved = work + self->sets * m * n, *out = moved + m * n, *theta = out + n;
    for (size_t s = 0; s < self->sets; s++, hessian += self->stride * (side + 1))
        for (size_t j = 0; j < m; j++) {
            memcpy(theta, self->theta + s * self->stride, m * sizeof *theta);
            const double step = 1e-5 * fmax(fabs(theta[j]), 1e-3);
            const double ends[] = {fmax(theta[j] - step, given->lower[j]),
                                   fmin(theta[j] + step, given->upper[j])};
            for (size_t end = 0; end < 2 && ends[0] < ends[1]; end++) {
                theta[j] = ends[end];
                call(self, block, theta, out, moved);
                add_weighted(self, block, moved, weights + s * n, 1 / (ends[end] - ends[1 - end]),
                             hessian + j * side);
            }
        }
}

const nce_family nce_function = {
    .name = "function",
    .create = create,
    .forward = forward,
    .gradient = gradient,
    .scores = scores,
    .curvature = curvature,
    .start = nce_start_near_given,
    .name_parameters = nce_name_as_given,
};
