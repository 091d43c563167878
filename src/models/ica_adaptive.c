/* Independent sources with densities of their own: log p̃ = Σ_i log p̃_i(Σ_j B[i,j] (x_j − μ_j)). θ
 * holds B, and then μ. The paper's model, in ica.c, gives the determinant and the mixing matrix. */
#include "core/linalg.h"
#include "models/ica.h"

#include <math.h>
#include <string.h>

/* A set's work is its sources' slopes and the centred rows. After all sets' come spare vectors. */
static size_t kept_of(const nce_model *self)
{
    return self->definition.units + self->cols;
}

static nce_status create(nce_context *context, nce_model *self)
{
    NCE_TRY(nce_ica.create(context, self));
    nce_definition *own = &self->definition;
    self->device = (nce_device_model){0};
    self->size += self->cols;
    self->work = kept_of(self) + own->units + 3;
    if (own->sources)
        return NCE_OK;
    NCE_NEW(context, own->sources, 1);
    NCE_NEW(context, own->sources->each, own->units);
    for (size_t i = 0; i < own->units; i++)
        own->sources->each[i] = (nce_ica_source){nce_source_densities, {2}, 0, 1};
    return NCE_OK;
}

static void forward(const nce_model *self, const nce_block *block, double *work, double *out)
{
    const size_t n = block->padded, d = self->cols, count = self->definition.units;
    double *sources = work + self->sets * kept_of(self) * n;
    memset(out, 0, self->sets * n * sizeof *out);
    for (size_t s = 0; s < self->sets; s++, work += kept_of(self) * n) {
        const double *theta = self->theta + s * self->stride;
        const nce_block centred = nce_block_of_vectors(block, work + count * n, d);
        for (size_t j = 0; j < d; j++)
            nce_block_map_with(block, NCE_SUBTRACT, work + (count + j) * n,
                               nce_block_column(block, j), theta[count * d + j]);
        nce_block_project(&centred, &(nce_directions){count, d, d, theta}, NULL, sources);
        for (size_t i = 0; i < count; i++)
            nce_source_terms(self->definition.sources->each[i].density, block, sources + i * n,
                             out + s * n, work + i * n, NULL, sources + count * n);
    }
}

static void gradient(const nce_model *self, const nce_block *block, double *work,
                     const double *weights, double *gradient)
{
    const size_t n = block->padded, d = self->cols, count = self->definition.units;
    double *weighted = work + self->sets * kept_of(self) * n;
    for (size_t s = 0; s < self->sets; s++, work += kept_of(self) * n, gradient += self->stride) {
        const nce_block centred = nce_block_of_vectors(block, work + count * n, d);
        for (size_t i = 0; i < count; i++) {
            block->kernels->multiply(weighted + i * n, work + i * n, weights + s * n, n);
            nce_add_scaled(gradient + count * d, -block->kernels->sum(weighted + i * n, n),
                           self->theta + s * self->stride + i * d, d);
        }
        nce_block_accumulate(&centred, weighted, count, gradient, d);
    }
}

/* Sets `cols` vectors to scale · Bᵀ · slopes. */
static void pull_back(const nce_model *self, const nce_block *block, const double *theta,
                      const double *slopes, double scale, double *out)
{
    const size_t n = block->padded, d = self->cols;
    memset(out, 0, d * n * sizeof *out);
    for (size_t t = 0; t < self->definition.units * d; t++)
        nce_block_add(block, out + t % d * n, scale * theta[t], slopes + t / d * n);
}

static void scores(const nce_model *self, const nce_block *block, double *work, double *scores)
{
    const size_t n = block->padded, d = self->cols, count = self->definition.units;
    for (size_t s = 0; s < self->sets; s++, work += kept_of(self) * n, scores += self->stride * n) {
        for (size_t t = 0; t < count * d; t++)
            block->kernels->multiply(scores + t * n, work + t / d * n, work + (count + t % d) * n,
                                     n);
        pull_back(self, block, self->theta + s * self->stride, work, -1, scores + count * d * n);
    }
}

/* They are the slopes and the centred rows. */
static void factors(const nce_model *self, const nce_block *block, double *work, double *out)
{
    const size_t n = block->padded, slopes = self->definition.units * n;
    forward(self, block, work, out);
    memcpy(out, work, slopes * sizeof *out);
    for (size_t i = 0; i < n; i++)
        out[slopes + i] = 1;
    memcpy(out + slopes + n, work + slopes, self->cols * n * sizeof *out);
}

static void combine_factors(const nce_model *self, const double *products, double *scores)
{
    const size_t d = self->cols, count = self->definition.units;
    memset(scores + count * d, 0, d * sizeof *scores);
    for (size_t i = 0; i < count; i++, products += d + 1) {
        memcpy(scores + i * d, products, d * sizeof *scores);
        nce_add_scaled(scores + count * d, -products[d], self->theta + i * d, d);
    }
}

static void gradient_in_x(const nce_model *self, const nce_block *block, double *work, double *out)
{
    forward(self, block, work, out);
    pull_back(self, block, self->theta, work, 1, out);
}

/* The sampler is the mixing matrix by columns, room for a square, and μ. */
static double exact(const nce_model *self, const double *theta, double *sampler)
{
    const size_t d = self->cols;
    double log_z = nce_ica.exact(self, theta, sampler);
    for (size_t i = 0; i < d && !isnan(log_z); i++) {
        log_z += self->definition.sources->each[i].density->log_z - nce_source_densities->log_z;
        sampler[2 * d * d + i] = theta[d * d + i];
    }
    memcpy(sampler + d * d, theta, d * d * sizeof *theta);
    return log_z;
}

static void draw(const nce_model *self, const double *sampler, nce_random *random, double *row)
{
    const size_t d = self->cols;
    memcpy(row, sampler + 2 * d * d, d * sizeof *row);
    for (size_t i = 0; i < d; i++) {
        const nce_source_density *density = self->definition.sources->each[i].density;
        nce_add_scaled(row, density->draw(density, random), sampler + i * d, d);
    }
}

/* Adds source i's part of the curvature, which is its bend times the square of its change. */
static void add_bend(const nce_model *self, const double *mixing, size_t i, double *covariance)
{
    const size_t d = self->cols, m = self->size;
    const nce_ica_source *each = self->definition.sources->each;
    const double *bend = each[i].bend, *own = mixing + i * d, *row = mixing + d * d + i * d;
    for (size_t j = 0; j < d; j++) {
        double centre = 0; /* the mean of x_j − μ_j, without this source's part */
        for (size_t u = 0; u < d; u++)
            centre += u == i ? 0 : mixing[u * d + j] * each[u].mean;
        for (size_t l = 0; l < d; l++) {
            double spread = 0;
            for (size_t u = 0; u < d && l <= j; u++)
                spread += u == i ? 0 : mixing[u * d + j] * mixing[u * d + l] * each[u].square;
            if (l <= j)
                covariance[(i * d + j) * m + i * d + l] +=
                    bend[0] * spread + bend[2] * own[j] * own[l];
            covariance[(d * d + l) * m + i * d + j] -=
                row[l] * (bend[0] * centre + bend[1] * own[j]);
            covariance[(d * d + j) * m + d * d + l] += bend[0] * row[j] * row[l];
        }
    }
}

/* In place of the scores' covariance stands the curvature that the data have if their sources are
 * independent. The two are equal if the densities are true, and this one keeps the sandwich right
 * if they are not. */
static void moments(const nce_model *self, double *sampler, double *mean, double *covariance)
{
    const size_t d = self->cols, m = self->size;
    for (size_t p = 0; p < m; p++)
        mean[p] = p < d * d ? -sampler[p] : 0;
    if (!covariance)
        return;
    memset(covariance, 0, m * m * sizeof *covariance);
    for (size_t p = 0; p < d * d; p++)
        for (size_t u = 0; u <= p / d; u++)
            nce_add_scaled(covariance + p * m + u * d, sampler[u * d + p % d], sampler + p / d * d,
                           u < p / d ? d : p % d + 1);
    for (size_t i = 0; i < d; i++)
        add_bend(self, sampler, i, covariance);
}

static nce_status start(nce_context *context, const nce_model *self, size_t attempt,
                        nce_random *random, double *theta)
{
    if (!self->definition.sources->start)
        return nce_ica.start(context, self, attempt, random, theta);
    memcpy(theta, self->definition.sources->start, self->size * sizeof *theta);
    return NCE_OK;
}

static nce_status to_user(nce_context *context, const nce_model *self,
                          const nce_coordinates *coordinates, const double *theta, double *reported)
{
    const size_t count = self->size - self->cols;
    nce_coordinates_leave(coordinates, theta + count, reported + count);
    return nce_ica.to_user(context, self, coordinates, theta, reported);
}

const nce_family nce_adaptive_ica = {
    .name = "ica",
    .blocks = {{NCE_UNIT_ROWS, {"B"}}, {NCE_BY_COLUMN, {"mu"}}},
    .scaling = NCE_WHITENED,
    .kinked = true,
    .create = create,
    .adapt = nce_choose_source_densities,
    .forward = forward,
    .gradient = gradient,
    .scores = scores,
    .factors = factors,
    .combine_factors = combine_factors,
    .gradient_in_x = gradient_in_x,
    .exact = exact,
    .draw = draw,
    .moments = moments,
    .start = start,
    .to_user = to_user,
};
