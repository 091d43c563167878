/* A site with a few levels, whose statistics are looked up in a table. */
#include "core/linalg.h"
#include "models/sites.h"

#include <math.h>
#include <string.h>

enum { NEWTON_STEPS = 100 };

static void expand(const nce_site *self, const nce_block *block, const double *x, double *out)
{
    const size_t n = block->padded, q = self->count;
    const double *table = self->table;
    for (size_t t = 0; t < q; t++, out += n)
        if (t == 0 && self->coupled == 1) {
            nce_block_map_with(block, NCE_MULTIPLY, out, x, table[q] - *table);
            block->kernels->shift(out, *table - self->low * (table[q] - *table), n);
        } else if (self->has_indicators) {
            nce_block_map_with(block, NCE_EQUAL, out, x, (double)(t + 1));
        } else {
            for (size_t i = 0; i < n; i++)
                out[i] = x[i] >= self->low && x[i] <= self->high
                             ? table[(size_t)(x[i] - self->low) * q + t]
                             : 0;
        }
}

static void find_shares(const nce_site *self, const nce_block *block, const double *fields,
                        double *shares, double *log_z)
{
    const size_t n = block->padded;
    memset(shares, 0, self->levels * n * sizeof *shares);
    for (size_t e = 0; e < self->levels * self->count; e++)
        if (self->table[e] != 0)
            nce_block_add(block, shares + e / self->count * n, self->table[e],
                          fields + e % self->count * n);
    block->kernels->softmax(shares, log_z, self->levels, n);
}

static void normalize(const nce_site *self, const nce_block *block, double *fields, double *log_z,
                      double *covariance, double *spare)
{
    const size_t n = block->padded, q = self->count;
    find_shares(self, block, fields, spare, log_z);
    memset(fields, 0, q * n * sizeof *fields);
    for (size_t e = 0; e < self->levels * q; e++)
        if (self->table[e] != 0)
            nce_block_add(block, fields + e % q * n, self->table[e], spare + e / q * n);
    for (size_t e = 0; covariance && e < q * q; e++, covariance += n) {
        for (size_t i = 0; i < n; i++)
            covariance[i] = -fields[e / q * n + i] * fields[e % q * n + i];
        for (size_t level = 0; level < self->levels; level++) {
            const double product = self->table[level * q + e / q] * self->table[level * q + e % q];
            if (product != 0)
                nce_block_add(block, covariance, product, spare + level * n);
        }
    }
}

static void draw(const nce_site *self, const nce_block *block, double *fields,
                 const double *uniforms, double *x, double *spare)
{
    find_shares(self, block, fields, spare, x);
    nce_draw_level(block, self->levels, spare, uniforms, x, fields);
    block->kernels->shift(x, self->low, block->padded);
}

/* Newton's method, with one more row that is spread over the levels. A step changes no level's log
 * odds by more than 1. */
static void match(const nce_site *self, const double *means, double rows, double *fields)
{
    const size_t q = self->count, levels = self->levels;
    double shares[NCE_MOST_LEVELS], mean[NCE_MOST_LEVELS], step[NCE_MOST_LEVELS],
        square[NCE_MOST_LEVELS * NCE_MOST_LEVELS], longest = INFINITY;
    memset(fields, 0, q * sizeof *fields);
    for (size_t round = 0; round < NEWTON_STEPS && longest > 1e-9; round++) {
        nce_multiply(shares, self->table, fields, levels, q, 1);
        nce_softmax(shares, levels);
        nce_multiply(mean, shares, self->table, 1, levels, q);
        for (size_t t = 0; t < q; t++) {
            step[t] = means[t] * rows / (rows + 1) - mean[t];
            memset(square + t * q, 0, q * sizeof *square);
            for (const double *row = self->table; row < self->table + levels * q; row += q)
                step[t] += row[t] / ((rows + 1) * (double)levels);
            for (size_t level = 0; level < levels; level++)
                nce_add_scaled(square + t * q,
                               shares[level] * (self->table[level * q + t] - mean[t]),
                               self->table + level * q, q);
        }
        if (nce_cholesky(square, q, 0) < q)
            return;
        nce_cholesky_solve(square, q, step);
        longest = 0;
        for (size_t level = 0; level < levels; level++)
            longest = fmax(longest, shares[level] < 1e-6
                                        ? 0
                                        : fabs(nce_dot(self->table + level * q, step, q) -
                                               nce_dot(mean, step, q)));
        nce_add_scaled(fields, 1 / fmax(1, longest), step, q);
    }
}

const nce_site_kind nce_table_site = {0, 0, false, 60, expand, normalize, draw, match};
const nce_site_kind nce_mixed_sites = {0};
