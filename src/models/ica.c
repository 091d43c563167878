/* The 2010 paper's independent Laplace sources of unit variance: log p̃ = −√2 Σ_i |Σ_j B[i,j] x_j|.
 */
#include "core/linalg.h"
#include "models/model.h"

#include <math.h>
#include <string.h>

/* The work of a set is its sources, and as much again for their weighted signs. */
static nce_status create(nce_context *context, nce_model *self)
{
    const size_t units = self->definition.units;
    if (units && units < self->cols)
        return NCE_FAIL(context, NCE_ERROR_USAGE,
                        "ICA of %zu columns needs at least as many sources", self->cols);
    self->definition.units = nce_max(units, self->cols);
    self->size = self->definition.units * self->cols;
    self->device.kernels = "ica";
    self->work = 2 * self->definition.units;
    return NCE_OK;
}

static void forward(const nce_model *self, const nce_block *block, double *work, double *out)
{
    const size_t n = block->padded, count = self->definition.units;
    for (size_t s = 0; s < self->sets; s++, work += count * n) {
        const nce_directions unmixing = {count, self->cols, self->cols,
                                         self->theta + s * self->stride, NULL};
        nce_block_project(block, &unmixing, NULL, work);
        block->kernels->sum_magnitudes(out + s * n, work, -M_SQRT2, count, n);
    }
}

static void gradient(const nce_model *self, const nce_block *block, double *work,
                     const double *weights, double *gradient)
{
    const size_t n = block->padded, count = self->definition.units;
    double *signs = work + self->sets * count * n;
    for (size_t s = 0; s < self->sets; s++) {
        for (size_t i = 0; i < count; i++)
            block->kernels->weighted_signs(signs + i * n, work + (s * count + i) * n,
                                           weights + s * n, -M_SQRT2, n);
        nce_block_accumulate(block, signs, count, gradient + s * self->stride, self->cols);
    }
}

static void scores(const nce_model *self, const nce_block *block, double *work, double *scores)
{
    const size_t n = block->padded, count = self->definition.units;
    for (size_t s = 0; s < self->sets; s++)
        for (size_t i = 0; i < count; i++)
            for (size_t j = 0; j < self->cols; j++)
                block->kernels->weighted_signs(scores + (s * self->stride + i * self->cols + j) * n,
                                               work + (s * count + i) * n,
                                               nce_block_column(block, j), -M_SQRT2, n);
}

static void gradient_in_x(const nce_model *self, const nce_block *block, double *work, double *out)
{
    const size_t n = block->padded, count = self->definition.units, d = self->cols;
    double *ones = work + count * n;
    nce_block_project(block, &(nce_directions){count, d, d, self->theta}, NULL, work);
    for (size_t i = 0; i < n; i++)
        ones[i] = 1;
    memset(out, 0, d * n * sizeof *out);
    for (size_t i = 0; i < count; i++, work += n) {
        block->kernels->weighted_signs(work, work, ones, -M_SQRT2, n);
        for (size_t j = 0; j < d; j++)
            nce_block_add(block, out + j * n, self->theta[i * d + j], work);
    }
}

/* The sampler is the mixing matrix. With more sources than columns there is no closed form. */
static double exact(const nce_model *self, const double *theta, double *mixing)
{
    const size_t d = self->cols;
    if (self->definition.units > d)
        return NAN;
    double *gram = mixing + d * d, log_z = (double)d * M_LN2 / 2;
    nce_multiply_at(gram, theta, theta, d, d, d);
    if (nce_cholesky(gram, d, 0) < d)
        return NAN;
    memcpy(mixing, theta, d * d * sizeof *mixing);
    for (size_t i = 0; i < d; i++) { /* row i becomes column i of B⁻¹ = (BᵀB)⁻¹ Bᵀ */
        nce_cholesky_solve(gram, d, mixing + i * d);
        log_z -= log(gram[i * d + i]);
    }
    return log_z;
}

static void draw(const nce_model *self, const double *mixing, nce_random *random, double *row)
{
    memset(row, 0, self->cols * sizeof *row);
    for (size_t i = 0; i < self->cols; i++) {
        const double u = 2 * nce_random_uniform(random) - 1;
        nce_add_scaled(row, copysign(log(fabs(u)), u) / M_SQRT2, mixing + i * self->cols,
                       self->cols);
    }
}

/* This covariance is Fisher's information, so a Newton step with it follows the natural gradient.
 * Row i of `mixing` is column i of A = B⁻¹. */
static void moments(const nce_model *self, double *mixing, double *mean, double *covariance)
{
    const size_t d = self->cols, m = self->size;
    double *gram = mixing + m;
    nce_multiply_at(gram, mixing, mixing, d, d, d);
    for (size_t p = 0; p < m; p++) {
        mean[p] = -mixing[p];
        for (size_t q = 0; covariance && q <= p; q++)
            covariance[p * m + q] = p / d == q / d
                                        ? 2 * gram[p % d * d + q % d] - mixing[p] * mixing[q]
                                        : mixing[q / d * d + p % d] * mixing[p / d * d + q % d];
    }
}

/* On whitened rows the answer is near a rotation, or near a share of several. */
static nce_status start(nce_context *context, const nce_model *self, size_t attempt,
                        nce_random *random, double *theta)
{
    (void)attempt;
    const size_t d = self->cols, count = self->definition.units;
    NCE_TRY(nce_draw_rotations(context, random, theta, count, d));
    nce_scale(theta, (double)d / (double)count, self->size);
    return NCE_OK;
}

static nce_status to_user(nce_context *context, const nce_model *self,
                          const nce_coordinates *coordinates, const double *theta, double *reported)
{
    (void)context;
    nce_multiply(reported, theta, coordinates->matrix, self->definition.units, self->cols,
                 self->cols);
    return NCE_OK;
}

const nce_family nce_ica = {
    .name = "ica",
    .blocks = {{NCE_UNIT_ROWS, {"B"}}},
    .scaling = NCE_WHITENED_ABOUT_ZERO,
    .kinked = true,
    .adaptive = &nce_adaptive_ica,
    .create = create,
    .forward = forward,
    .gradient = gradient,
    .scores = scores,
    .gradient_in_x = gradient_in_x,
    .exact = exact,
    .draw = draw,
    .moments = moments,
    .start = start,
    .to_user = to_user,
};
