/* Sites with a few values: spins of ±1, and categories numbered from 0. */
#include "models/sites.h"

#include <math.h>
#include <string.h>

static void expand_spin(const nce_site *self, const nce_block *block, const double *x, double *out)
{
    (void)self;
    memcpy(out, x, block->padded * sizeof *out);
}

static void normalize_spin(const nce_site *self, const nce_block *block, double *fields,
                           double *log_z, double *covariance, double *spare)
{
    (void)self, (void)spare;
    block->kernels->log_cosh(fields, log_z, block->padded);
    for (size_t i = 0; covariance && i < block->padded; i++)
        covariance[i] = 1 - fields[i] * fields[i];
}

/* The spin is 1 if u < 1 / (1 + exp(−2 · field)). */
static void draw_spin(const nce_site *self, const nce_block *block, double *fields,
                      const double *uniforms, double *x, double *spare)
{
    (void)self, (void)spare;
    nce_block_map_with(block, NCE_MULTIPLY, fields, fields, -2);
    nce_block_map_with(block, NCE_MIN, fields, fields, 600);
    block->kernels->exponentiate(fields, block->padded);
    for (size_t i = 0; i < block->padded; i++)
        x[i] = copysign(1, 1 - uniforms[i] * (1 + fields[i]));
}

static void match_spin(const nce_site *self, const double *means, double rows, double *fields)
{
    (void)self;
    *fields = atanh(*means * rows / (rows + 1));
}

const nce_site_kind nce_spin_site = {1,         2,         false, 60, expand_spin, normalize_spin,
                                     draw_spin, match_spin};

static void expand_category(const nce_site *self, const nce_block *block, const double *x,
                            double *out)
{
    memset(out, 0, self->count * block->padded * sizeof *out);
    for (size_t i = 0; i < block->padded; i++)
        out[(size_t)x[i] * block->padded + i] = 1;
}

static void normalize_category(const nce_site *self, const nce_block *block, double *fields,
                               double *log_z, double *covariance, double *spare)
{
    (void)spare;
    const size_t n = block->padded;
    block->kernels->softmax(fields, log_z, self->count, n);
    for (size_t t = 0; covariance && t < self->count; t++)
        for (size_t u = 0; u < self->count; u++, covariance += n)
            for (size_t i = 0; i < n; i++)
                covariance[i] = fields[t * n + i] * ((t == u) - fields[u * n + i]);
}

void nce_draw_level(const nce_block *block, size_t levels, double *shares, const double *uniforms,
                    double *x, double *spare)
{
    const size_t n = block->padded;
    memset(x, 0, n * sizeof *x);
    for (size_t t = 0; t + 1 < levels; t++, shares += n) {
        block->kernels->apply(NCE_LESS, spare, nce_vector(shares), nce_vector(uniforms), n);
        nce_block_add(block, x, 1, spare);
        nce_block_add(block, shares + n, 1, shares);
    }
}

static void draw_category(const nce_site *self, const nce_block *block, double *fields,
                          const double *uniforms, double *x, double *spare)
{
    block->kernels->softmax(fields, spare, self->count, block->padded);
    nce_draw_level(block, self->count, fields, uniforms, x, spare);
}

static void match_category(const nce_site *self, const double *means, double rows, double *fields)
{
    double mean = 0;
    for (size_t t = 0; t < self->count; t++)
        mean += (fields[t] = log(means[t] + 0.5 / rows)) / (double)self->count;
    for (size_t t = 0; t < self->count; t++)
        fields[t] -= mean;
}

const nce_site_kind nce_category_site = {
    0, 0, false, 40, expand_category, normalize_category, draw_category, match_category};
