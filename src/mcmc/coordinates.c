/* The map from the chains' free coordinates z to the rows x. On a sphere x = z / |z|, and the
 * length is one more variable, whose logarithm is normal. On a simplex, exp z and its total are
 * the like. */
#include "mcmc/chains.h"

#include <string.h>

static const double NEAREST = 1e-290; /* to an end */

static bool is_surface(const nce_chains *self)
{
    return nce_is_surface(self->sampler->space.domains);
}

void nce_free_rows(nce_chains *self)
{
    const size_t n = self->block->padded;
    if (is_surface(self)) {
        nce_draw_normals(&self->draws, self->block, 1, self->saved);
        nce_block_map_with(self->block, NCE_MULTIPLY, self->saved, self->saved,
                           self->sampler->radial_spread);
        nce_block_map(self->block, NCE_EXP, self->saved, self->saved);
    }
    for (size_t j = 0; self->sampler->is_mapped && j < self->responses; j++) {
        const nce_domain *domain = &self->sampler->space.domains[j];
        const double *x = self->x + j * n;
        double *z = memcpy(self->z + j * n, x, n * sizeof *x);
        if (is_surface(self))
            self->block->kernels->multiply(z, z, self->saved, n);
        if (domain->kind == NCE_SIMPLEX)
            nce_block_map(self->block, NCE_LOG, z, z);
        if (!nce_has_ends(domain))
            continue;
        for (size_t i = 0; i < n; i++)
            z[i] = (isinf(domain->low) ? 1 : x[i] - domain->low + NEAREST) /
                   (isinf(domain->high) ? 1 : domain->high - x[i] + NEAREST);
        nce_block_map(self->block, NCE_LOG, z, z);
    }
}

static void map_column(const nce_chains *self, size_t column)
{
    const nce_domain *domain = &self->sampler->space.domains[column];
    const nce_block *block = self->block;
    const double *z = self->z + column * block->padded;
    double *x = self->x + column * block->padded;
    if (!nce_has_ends(domain)) {
        memcpy(x, z, block->padded * sizeof *x);
    } else if (nce_is_bounded(domain)) {
        nce_block_map(block, NCE_SIGMOID, x, z);
        nce_block_map_with(block, NCE_MULTIPLY, x, x, domain->high - domain->low);
        block->kernels->shift(x, domain->low, block->padded);
    } else {
        const double sign = isinf(domain->high) ? 1 : -1;
        nce_block_map_with(block, NCE_MULTIPLY, x, z, sign);
        nce_block_map(block, NCE_EXP, x, x);
        nce_block_map_with(block, NCE_MULTIPLY, x, x, sign);
        block->kernels->shift(x, sign > 0 ? domain->low : domain->high, block->padded);
    }
}

/* Adds sign · log dx/dz. Between two ends it is −∞ where x has been rounded onto one. */
static void add_slope(const nce_chains *self, size_t column, const double *z, const double *x,
                      double sign, double *out)
{
    const nce_domain *domain = &self->sampler->space.domains[column];
    const double low = domain->low, high = domain->high, scale = 1 / (high - low);
    if (!nce_has_ends(domain))
        return;
    if (!nce_is_bounded(domain)) {
        nce_add_where_free(self, column, out, isinf(high) ? sign : -sign, z);
        return;
    }
    for (size_t i = 0; i < self->block->padded; i++)
        self->spare[i] = (x[i] - low) * scale * (high - x[i]);
    nce_block_map(self->block, NCE_LOG, self->spare, self->spare);
    nce_add_where_free(self, column, out, sign, self->spare);
}

static void project(const nce_chains *self, double *log_jacobian)
{
    const size_t n = self->block->padded, d = self->responses;
    const double spread = self->sampler->radial_spread, constant = log(spread * sqrt(2 * M_PI)),
                 bend = 0.5 / (spread * spread);
    double *length = self->spare;
    const bool is_simplex = self->sampler->space.domains->kind == NCE_SIMPLEX;
    memcpy(self->x, self->z, d * n * sizeof *self->x);
    if (is_simplex) {
        self->block->kernels->softmax(self->x, length, d, n);
    } else {
        nce_block_normalize(self->block, self->x, d, length);
        nce_block_map(self->block, NCE_LOG, length, length);
    }
    for (size_t i = 0; i < n; i++)
        log_jacobian[i] = -length[i] * (bend * length[i] + (double)d) - constant;
    for (size_t j = 0; is_simplex && j < d; j++)
        nce_block_add(self->block, log_jacobian, 1, self->z + j * n);
}

void nce_map_rows(const nce_chains *self, double *log_jacobian)
{
    const size_t n = self->block->padded;
    memset(log_jacobian, 0, n * sizeof *log_jacobian);
    if (is_surface(self))
        project(self, log_jacobian);
    for (size_t j = 0; self->sampler->is_mapped && !is_surface(self) && j < self->responses; j++) {
        map_column(self, j);
        add_slope(self, j, self->z + j * n, self->x + j * n, 1, log_jacobian);
    }
}

void nce_map_change(const nce_chains *self, size_t column, double *log_jacobian)
{
    const size_t n = self->block->padded;
    if (is_surface(self)) {
        project(self, log_jacobian);
    } else if (self->sampler->is_mapped) {
        map_column(self, column);
        add_slope(self, column, self->before, self->before + n, -1, log_jacobian);
        add_slope(self, column, self->z + column * n, self->x + column * n, 1, log_jacobian);
    }
}

void nce_confine(const nce_chains *self, size_t column, const double *before, double *valid)
{
    const nce_domain *domain = &self->sampler->space.domains[column];
    const size_t n = self->block->padded;
    const double low = domain->low, high = fmin(domain->high, 0x1p50), rounder = 0x1.8p52;
    double *z = self->z + column * n;
    for (size_t i = 0; domain->kind == NCE_CIRCLE && i < n; i++)
        z[i] -= 2 * M_PI * (((z[i] - low - M_PI) * (M_1_PI / 2) + rounder) - rounder);
    for (size_t i = 0; domain->kind == NCE_COUNT && i < n; i++) {
        const double whole = (z[i] + rounder) - rounder;
        const bool within = (whole >= low) & (whole <= high);
        z[i] = within ? whole : before[i];
        valid[i] = within ? valid[i] : 0;
    }
}
