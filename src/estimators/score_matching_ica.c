/* Equations 23 to 25 of Gutmann and Hyvärinen (2010). With u = B x, g(u) = −√2 tanh(10u) and
 * Ψ = Bᵀ g, a row's loss is ½ |Ψ|² + Σ_i g′(u_i) |b_i|². */
#include "estimators/score_matching.h"

#include "core/linalg.h"

#include <math.h>
#include <string.h>

static const double SHARPNESS = 10;

/* A set's work. `pull` is the loss's derivative in u, and `back` is B Ψ. */
typedef struct parts {
    size_t count;
    const double *unmixing;
    double *g, *first, *second, *back, *pull, *psi, *spare;
} parts;

static nce_status create(nce_context *context, nce_model *self)
{
    NCE_TRY(nce_ica.create(context, self));
    self->work = 6 * self->size / self->cols + self->cols + 2 * self->size + 2;
    return NCE_OK;
}

static size_t kept_vectors(const nce_model *self)
{
    return 5 * self->size / self->cols + self->cols;
}

static parts parts_of(const nce_model *self, const nce_block *block, double *work, size_t set)
{
    const size_t count = self->size / self->cols, length = count * block->padded;
    double *g = work + set * kept_vectors(self) * block->padded;
    return (parts){count,
                   self->theta + set * self->stride,
                   g,
                   g + length,
                   g + 2 * length,
                   g + 3 * length,
                   g + 4 * length,
                   g + 5 * length,
                   work + self->sets * kept_vectors(self) * block->padded};
}

static double squared_length(const nce_model *self, const parts *p, size_t i)
{
    return nce_dot(p->unmixing + i * self->cols, p->unmixing + i * self->cols, self->cols);
}

/* g′ = 10 (g²/√2 − √2), and g″ = 10 √2 g g′. */
static void activate(const nce_block *block, const parts *p)
{
    const nce_kernels *kernels = block->kernels;
    const size_t length = p->count * block->padded;
    double room[NCE_LANES];
    kernels->apply(NCE_MULTIPLY, p->g, nce_vector(p->g), nce_repeated(SHARPNESS, room), length);
    kernels->apply(NCE_TANH, p->g, nce_vector(p->g), nce_vector(p->g), length);
    kernels->apply(NCE_MULTIPLY, p->g, nce_vector(p->g), nce_repeated(-M_SQRT2, room), length);
    kernels->apply(NCE_MULTIPLY, p->second, nce_vector(p->g),
                   nce_repeated(SHARPNESS / M_SQRT2, room), length);
    kernels->multiply(p->first, p->second, p->g, length);
    kernels->shift(p->first, -SHARPNESS * M_SQRT2, length);
    kernels->multiply(p->second, p->second, p->first, length);
    kernels->add_scaled(p->second, 1, p->second, length);
}

static void forward(const nce_model *self, const nce_block *block, double *work, double *out)
{
    const size_t n = block->padded, d = self->cols;
    for (size_t s = 0; s < self->sets; s++, out += n) {
        const parts p = parts_of(self, block, work, s);
        const nce_directions rows = {p.count, d, d, p.unmixing};
        nce_block_project(block, &rows, NULL, p.g);
        activate(block, &p);
        memset(p.psi, 0, d * n * sizeof *p.psi);
        for (size_t q = 0; q < self->size; q++)
            nce_block_add(block, p.psi + q % d * n, p.unmixing[q], p.g + q / d * n);
        const nce_block psi = nce_block_of_vectors(block, p.psi, d);
        nce_block_project(&psi, &rows, NULL, p.back);
        nce_block_squared_norms(&psi, out);
        nce_block_map_with(block, NCE_MULTIPLY, out, out, 0.5);
        block->kernels->multiply(p.pull, p.back, p.first, p.count * n);
        for (size_t i = 0; i < p.count; i++) {
            nce_block_add(block, out, squared_length(self, &p, i), p.first + i * n);
            nce_block_add(block, p.pull + i * n, squared_length(self, &p, i), p.second + i * n);
        }
    }
}

/* The derivative in B_ij is pull_i x_j + g_i Ψ_j + 2 g′_i B_ij. */
static void gradient(const nce_model *self, const nce_block *block, double *work,
                     const double *weights, double *gradient)
{
    const size_t n = block->padded, d = self->cols;
    for (size_t s = 0; s < self->sets; s++, weights += n, gradient += self->stride) {
        const parts p = parts_of(self, block, work, s);
        const nce_block psi = nce_block_of_vectors(block, p.psi, d);
        for (size_t term = 0; term < 2; term++) {
            for (size_t i = 0; i < p.count; i++)
                block->kernels->multiply(p.spare + i * n, (term ? p.g : p.pull) + i * n, weights,
                                         n);
            nce_block_accumulate(term ? &psi : block, p.spare, p.count, gradient, d);
        }
        for (size_t i = 0; i < p.count; i++)
            nce_add_scaled(gradient + i * d, 2 * block->kernels->dot(p.first + i * n, weights, n),
                           p.unmixing + i * d, d);
    }
}

/* The rest take one set. */
static void scores(const nce_model *self, const nce_block *block, double *work, double *scores)
{
    const size_t n = block->padded, d = self->cols;
    const parts p = parts_of(self, block, work, 0);
    for (size_t q = 0; q < self->size; q++, scores += n) {
        block->kernels->multiply(scores, p.pull + q / d * n, nce_block_column(block, q % d), n);
        block->kernels->multiply_add(scores, p.g + q / d * n, p.psi + q % d * n, n);
        nce_block_add(block, scores, 2 * p.unmixing[q], p.first + q / d * n);
    }
}

/* What B_ij and B_il share beyond Ψ's first derivatives: x_j y_l + x_l y_j + 2 g′ δ_jl, where
 * y = ½ (back g″ + |b|² g‴) x + g′ Ψ + 2 g″ b. */
static void add_within_row(const nce_model *self, const nce_block *block, const parts *p, size_t i,
                           const double *weights, double *square)
{
    const size_t n = block->padded, d = self->cols, at = i * n, side = self->stride;
    const double norm = squared_length(self, p, i);
    double *half = p->spare, *y = half + n;
    for (size_t r = at; r < at + n; r++) {
        const double third =
            SHARPNESS * M_SQRT2 * (p->first[r] * p->first[r] + p->g[r] * p->second[r]);
        half[r - at] = (p->back[r] * p->second[r] + norm * third) / 2;
    }
    for (size_t l = 0; l < d; l++) {
        block->kernels->multiply(y, half, nce_block_column(block, l), n);
        block->kernels->multiply_add(y, p->first + at, p->psi + l * n, n);
        nce_block_add(block, y, 2 * p->unmixing[i * d + l], p->second + at);
        block->kernels->multiply(y, y, weights, n);
        for (size_t j = 0; j < d; j++)
            square[nce_max(j, l) * side + nce_min(j, l)] +=
                (j == l ? 2 : 1) * block->kernels->dot(y, nce_block_column(block, j), n);
        square[l * side + l] += 2 * block->kernels->dot(p->first + at, weights, n);
    }
}

static void curvature(const nce_model *self, const nce_block *block, double *work,
                      const double *weights, double *hessian)
{
    const size_t n = block->padded, d = self->cols, m = self->size;
    const parts p = parts_of(self, block, work, 0);
    for (size_t column = 0; column < d; column++) {
        for (size_t q = 0; q < m; q++) { /* the derivative of Ψ's value in B_ij */
            double *slope = p.spare + q * n;
            nce_block_map_with(block, NCE_MULTIPLY, slope, p.first + q / d * n,
                               p.unmixing[q / d * d + column]);
            block->kernels->multiply(slope, slope, nce_block_column(block, q % d), n);
            if (q % d == column)
                nce_block_add(block, slope, 1, p.g + q / d * n);
        }
        nce_block_add_gram(block, p.spare, m, weights, p.spare + m * n, hessian, self->stride);
    }
    for (size_t i = 0; i < p.count; i++)
        add_within_row(self, block, &p, i, weights, hessian + i * d * (self->stride + 1));
}

const nce_family nce_ica_score_matching = {
    .name = "score matching of ICA",
    .create = create,
    .forward = forward,
    .gradient = gradient,
    .scores = scores,
    .curvature = curvature,
};
