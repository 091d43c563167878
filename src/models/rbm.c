/* The restricted Boltzmann machine, summed over its hidden spins:
 * log p̃ = a · s + Σ_k log 2cosh(W_k · s + b_k). θ holds a, then W_k and b_k for each k. */
#include "core/linalg.h"
#include "models/model.h"

#include <math.h>
#include <string.h>

/* The work holds each unit's tanh. After all sets' come spare vectors: the spins and a 1, and as
 * many again, and one for each unit. Last come each set's a · s and its units' inputs. */
static nce_status create(nce_context *context, nce_model *self)
{
    (void)context;
    const size_t units = self->definition.units =
        self->definition.units ? self->definition.units : nce_max(1, self->cols / 3);
    self->size = self->cols + units * (self->cols + 1);
    self->work = 3 * units + 2 * (self->cols + 1) + 1;
    return NCE_OK;
}

static double *spare_of(const nce_model *self, const nce_block *block, double *work)
{
    return work + self->sets * self->definition.units * block->padded;
}

static double *inputs_of(const nce_model *self, const nce_block *block, double *work, size_t set)
{
    return work + (self->sets * self->work - (self->sets - set) * (self->definition.units + 1)) *
                      block->padded;
}

/* Gives log p̃, and the units' tanh. `spare` is one vector. */
static void activate(const nce_model *self, const nce_block *block, const double *inputs,
                     double *units, double *spare, double *out)
{
    const size_t n = block->padded;
    memcpy(out, inputs, n * sizeof *out);
    memcpy(units, inputs + n, self->definition.units * n * sizeof *units);
    for (size_t k = 0; k < self->definition.units; k++) {
        block->kernels->log_cosh(units + k * n, spare, n);
        nce_block_add(block, out, 1, spare);
    }
}

static void forward(const nce_model *self, const nce_block *block, double *work, double *out)
{
    const size_t n = block->padded, d = self->cols, units = self->definition.units;
    double *spins = spare_of(self, block, work);
    nce_block_copy(block, spins);
    for (size_t i = 0; i < n; i++)
        spins[d * n + i] = 1;
    const nce_block extended = nce_block_of_vectors(block, spins, d + 1);
    for (size_t s = 0; s < self->sets; s++) {
        const double *theta = self->theta + s * self->stride;
        double *inputs = inputs_of(self, block, work, s);
        nce_block_project(block, &(nce_directions){1, d, d, theta}, NULL, inputs);
        nce_block_project(&extended, &(nce_directions){units, d + 1, d + 1, theta + d}, NULL,
                          inputs + n);
        activate(self, block, inputs, work + s * units * n, spins + (d + 1) * n, out + s * n);
    }
}

static nce_status allow_changes(nce_context *context, nce_model *self)
{
    (void)context;
    self->change_work = self->definition.units + 1;
    self->change_cost = 12 * (double)self->size;
    return NCE_OK;
}

static void change(const nce_model *self, const nce_block *block, nce_change which, double *work,
                   double *out)
{
    const size_t n = block->padded, d = self->cols;
    double *step = spare_of(self, block, work);
    block->kernels->apply(NCE_SUBTRACT, step, nce_vector(nce_block_column(block, which.column)),
                          nce_vector(which.before), n);
    for (size_t s = 0; s < self->sets; s++) {
        const double *theta = self->theta + s * self->stride + which.column;
        double *inputs = which.spare + s * self->change_work * n;
        memcpy(inputs, inputs_of(self, block, work, s), self->change_work * n * sizeof *inputs);
        for (size_t k = 0; k < self->change_work; k++)
            nce_block_add(block, inputs + k * n, theta[k ? k * (d + 1) - 1 : 0], step);
        activate(self, block, inputs, work, step + n, out + s * n);
    }
}

static void keep(const nce_model *self, const nce_block *block, nce_change which, double *work,
                 const double *accepted)
{
    const size_t n = block->padded;
    for (size_t v = 0; v < self->sets * self->change_work; v++)
        block->kernels->copy_where(inputs_of(self, block, work, 0) + v * n, accepted,
                                   which.spare + v * n, n);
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
    .allow_changes = allow_changes,
    .change = change,
    .keep = keep,
    .start = start,
};
