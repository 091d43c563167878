/* The restricted Boltzmann machine, summed over its hidden spins:
 * log p̃ = a · s + Σ_k log 2cosh(W_k · s + b_k). θ holds a, then W_k and b_k for each k. */
#include "core/linalg.h"
#include "models/model.h"

#include <math.h>
#include <string.h>

/* The work holds each unit's tanh. After all sets' come spare vectors: the spins and a 1, and as
 * many again, and one for each unit. */
static nce_status create(nce_context *context, nce_model *self)
{
    (void)context;
    const size_t units = self->definition.units =
        self->definition.units ? self->definition.units : nce_max(1, self->cols / 3);
    self->size = self->cols + units * (self->cols + 1);
    self->work = 2 * units + 2 * (self->cols + 1);
    return NCE_OK;
}

static double *spare_of(const nce_model *self, const nce_block *block, double *work)
{
    return work + self->sets * self->definition.units * block->padded;
}

static void forward(const nce_model *self, const nce_block *block, double *work, double *out)
{
    const size_t n = block->padded, d = self->cols, units = self->definition.units;
    double *spins = spare_of(self, block, work), *spare = spins + (d + 1) * n;
    nce_block_copy(block, spins);
    for (size_t i = 0; i < n; i++)
        spins[d * n + i] = 1;
    const nce_block inputs = nce_block_of_vectors(block, spins, d + 1);
    nce_block_project(block, &(nce_directions){self->sets, d, self->stride, self->theta}, NULL,
                      out);
    for (size_t s = 0; s < self->sets; s++) {
        const nce_directions lines = {units, d + 1, d + 1, self->theta + s * self->stride + d};
        double *unit = work + s * units * n;
        nce_block_project(&inputs, &lines, NULL, unit);
        for (size_t k = 0; k < units; k++, unit += n) { /* the softmax of u and −u gives both */
            for (size_t i = 0; i < n; i++)
                spare[n + i] = -(spare[i] = unit[i]);
            block->kernels->softmax(spare, unit, 2, n);
            for (size_t i = 0; i < n; i++) {
                out[s * n + i] += unit[i];
                unit[i] = spare[i] - spare[n + i];
            }
        }
    }
}

static void gradient(const nce_model *self, const nce_block *block, double *work,
                     const double *weights, double *gradient)
{
    const size_t n = block->padded, d = self->cols, units = self->definition.units;
    double *spare = spare_of(self, block, work) + (d + 1) * n;
    const nce_block inputs = nce_block_of_vectors(block, spare_of(self, block, work), d + 1);
    nce_block_accumulate(block, weights, self->sets, gradient, self->stride);
    for (size_t s = 0; s < self->sets; s++) {
        for (size_t k = 0; k < units; k++)
            block->kernels->multiply(spare + k * n, work + (s * units + k) * n, weights + s * n, n);
        nce_block_accumulate(&inputs, spare, units, gradient + s * self->stride + d, d + 1);
    }
}

static void scores(const nce_model *self, const nce_block *block, double *work, double *scores)
{
    const size_t n = block->padded, d = self->cols, units = self->definition.units;
    const double *spins = spare_of(self, block, work);
    for (size_t s = 0; s < self->sets; s++, scores += self->stride * n) {
        memcpy(scores, spins, d * n * sizeof *scores);
        for (size_t k = 0; k < units; k++)
            for (size_t j = 0; j <= d; j++)
                block->kernels->multiply(scores + (d + k * (d + 1) + j) * n,
                                         work + (s * units + k) * n, spins + j * n, n);
    }
}

static void curvature(const nce_model *self, const nce_block *block, double *work,
                      const double *weights, double *hessian)
{
    const size_t n = block->padded, d = self->cols, units = self->definition.units;
    const size_t side = self->sets * self->stride;
    double *spins = spare_of(self, block, work), *bend = spins + (d + 1) * n;
    for (size_t s = 0; s < self->sets; s++)
        for (size_t k = 0; k < units; k++) {
            const double *slope = work + (s * units + k) * n;
            for (size_t i = 0; i < n; i++)
                bend[i] = weights[s * n + i] * (1 - slope[i] * slope[i]);
            nce_block_add_gram(block, spins, d + 1, bend, bend + n,
                               hessian + (s * self->stride + d + k * (d + 1)) * (side + 1), side);
        }
}

static nce_status start(nce_context *context, const nce_model *self, size_t attempt,
                        nce_random *random, double *theta)
{
    (void)context, (void)attempt;
    for (size_t j = self->cols; j < self->size; j++)
        theta[j] = 0.5 * nce_random_normal(random) / sqrt((double)self->cols);
    return NCE_OK;
}

static void unhide(const nce_model *self, const double *theta, double *joint)
{
    const size_t d = self->cols, units = self->definition.units;
    memcpy(joint + units, theta, d * sizeof *joint);
    for (size_t k = 0; k < units; k++) {
        const double *line = theta + d + k * (d + 1);
        joint[k] = line[d];
        for (size_t a = units; a < units + d; a++)
            joint[units + d + a * (a - 1) / 2 + k] = line[a - units];
    }
}

const nce_family nce_rbm = {
    .name = "rbm",
    .blocks = {{NCE_BY_COLUMN, {"a"}}, {NCE_UNIT_LINES, {"W", "b"}}},
    .domain = "binary",
    .scaling = NCE_SPINS,
    .shrunk = true,
    .create = create,
    .forward = forward,
    .gradient = gradient,
    .scores = scores,
    .curvature = curvature,
    .unhide = unhide,
    .start = start,
};
