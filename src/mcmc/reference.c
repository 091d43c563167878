/* The simple density from which chains are annealed, and which gives their moves a scale. */
#include "core/linalg.h"
#include "mcmc/chains.h"
#include "stats/distributions.h"
#include "stats/moments.h"

#include <stdlib.h>
#include <string.h>

enum { SORTED_ROWS = 512, MOST_BAND = 12 };
/* A row counts as no farther out than this many times the median row, in squared length. */
static const double FARTHEST = 9;
static const double FAINT = 0.5; /* nats that correlations must be worth, beyond chance */

/* Σ exp(rate · k) for k from 1 to `count`, which may be infinite. */
static double geometric_sum(double rate, double count)
{
    return exp(rate) * expm1(rate * count) / expm1(rate);
}

/* The total weight of the values under a discrete column's centre, or over it. */
static double side_weight(const nce_reference *self, const nce_domain *domain, size_t j, bool over)
{
    const double room = over ? domain->high - self->centre[j] : self->centre[j] - domain->low;
    return geometric_sum(self->shape[j], round(room / nce_unit_of(domain)));
}

/* Its ratio is the one that gives the rows' mean distance from their median, but for the ends. */
static void fit_discrete(nce_reference *self, const nce_domain *domain, size_t j, const double *z,
                         size_t rows)
{
    const double centre = self->centre[j];
    double distance = 0.5 / (double)rows;
    for (size_t i = 0; i < rows; i++)
        distance += fabs(z[i] - centre) / nce_unit_of(domain) / (double)rows;
    const double ratio = nce_is_binary(domain) ? distance / (1 - distance)
                         : centre == domain->low || centre == domain->high
                             ? distance / (1 + distance)
                             : distance / (1 + sqrt(1 + distance * distance));
    self->shape[j] = fmin(log(ratio), -1e-15);
    self->scale[j] = nce_unit_of(domain) * fmax(0.4, 1.3 * distance);
    self->log_zs[j] =
        log1p(side_weight(self, domain, j, false) + side_weight(self, domain, j, true));
}

static void fit_angle(nce_reference *self, size_t j, const double *z, size_t rows)
{
    double sums[2] = {0};
    for (size_t i = 0; i < rows; i++)
        nce_add_scaled(sums, 1 / (double)rows, (double[]){sin(z[i]), cos(z[i])}, 2);
    const double length = fmax(1e-6, fmin(hypot(sums[0], sums[1]), 1 - 1e-12));
    self->centre[j] = atan2(sums[0], sums[1]);
    self->scale[j] = fmin(1.2, sqrt(-2 * log(length)));
    self->shape[j] = nce_direction_kappa(2, length);
    self->log_zs[j] = nce_direction_log_z(2, self->shape[j]);
}

static nce_status fit_column(nce_context *context, const nce_domain *domain, const nce_source *z,
                             size_t j, nce_reference *self)
{
    double *sorted, *quantiles = self->quantiles + j * NCE_QUANTILES;
    size_t count = SORTED_ROWS;
    NCE_TRY(nce_sort_column(context, z, j, &sorted, &count));
    for (size_t q = 0; q < NCE_QUANTILES; q++)
        quantiles[q] = sorted[(2 * q + 1) * count / NCE_QUANTILES / 2];
    const double width = sorted[count - 1 - count / 10] - sorted[count / 10];
    self->centre[j] = sorted[count / 2];
    self->scale[j] = fmax((width > 0 ? width : sorted[count - 1] - *sorted) / 2.56,
                          1e-12 * fabs(self->centre[j]) + 1e-100);
    if (nce_is_discrete(domain))
        fit_discrete(self, domain, j, nce_source_column(z, j), z->rows);
    else if (domain->kind == NCE_CIRCLE)
        fit_angle(self, j, nce_source_column(z, j), z->rows);
    return NCE_OK;
}

/* The moments of the real columns, with far rows drawn in, since tails may be too heavy for any. */
static nce_status find_moments(nce_context *context, const nce_space *space, const nce_source *z,
                               nce_reference *self)
{
    const size_t d = z->cols, n = nce_padded(z->rows);
    nce_source near;
    double *lengths, *sorted, *means;
    NCE_TRY(nce_source_new(context, NCE_COLUMNS, z->rows, d, &near));
    NCE_NEW(context, lengths, n);
    NCE_NEW(context, sorted, n);
    NCE_NEW(context, means, d);
    for (size_t j = 0; j < d; j++)
        for (size_t i = 0; nce_is_real(&space->domains[j]) && i < n; i++) {
            const double gap = nce_source_column(&near, j)[i] =
                nce_source_column(z, j)[i] - self->centre[j];
            lengths[i] += gap * gap / (self->scale[j] * self->scale[j]);
        }
    qsort(memcpy(sorted, lengths, n * sizeof *sorted), n, sizeof *sorted, nce_compare_doubles);
    for (size_t i = 0; i < n; i++)
        lengths[i] = sqrt(fmin(1, FARTHEST * (sorted[n / 2] + 1) / lengths[i]));
    for (size_t j = 0; j < d; j++)
        context->kernels->multiply(nce_source_column(&near, j), nce_source_column(&near, j),
                                   lengths, n);
    NCE_TRY(nce_covariance(context, &near, means, self->precision));
    for (size_t j = 0; j < d; j++) {
        double *variance = self->precision + j * (d + 1);
        self->centre[j] += means[j];
        if (*variance > 0 && *variance < INFINITY)
            self->scale[j] = sqrt(*variance);
        else
            nce_clear_cross(self->precision, d, j);
        *variance = self->scale[j] * self->scale[j];
    }
    return NCE_OK;
}

/* Gives the lower triangle that makes each column independent of the `band` before it. Returns its
 * log determinant, less what as many coefficients would gain by chance; or −∞ if there is none. */
static double whiten(const double *covariance, size_t d, size_t band, size_t rows, double *block,
                     double *out)
{
    double gain = 0;
    memset(out, 0, d * d * sizeof *out);
    for (size_t j = band, side = band + 1; j < d; j++) {
        const size_t first = j - band;
        for (size_t i = 0; i < side; i++)
            memcpy(block + i * side, covariance + (first + i) * d + first, side * sizeof *block);
        if (nce_cholesky(block, side, 1e-12) < side)
            return -INFINITY;
        nce_invert_lower(block, side);
        for (size_t i = first ? band : 0; i < side; i++) {
            memcpy(out + (first + i) * d + first, block + i * side, (i + 1) * sizeof *out);
            gain += log(block[i * (side + 1)]) - (double)i / (double)rows;
        }
    }
    return gain;
}

/* Turns the covariance, which `precision` holds, into its root and its inverse. A step of one
 * column costs as much as the band is wide, so a wider one must earn its place. */
static nce_status factor(nce_context *context, const nce_space *space, size_t rows,
                         nce_reference *self)
{
    const size_t d = nce_responses(space), bands[] = {0, 1, 2, 4, MOST_BAND, d - 1};
    double *block, *trial, best = -INFINITY;
    NCE_NEW(context, block, d * d);
    NCE_NEW(context, trial, d * d);
    for (const size_t *band = bands; band < bands + (self->is_independent ? 1 : NCE_LENGTH(bands));
         band++) {
        const double gain =
            *band < d ? whiten(self->precision, d, *band, rows, block, trial) : -INFINITY;
        if (gain > best + FAINT) {
            best = gain;
            self->band = *band;
            memcpy(self->root, trial, d * d * sizeof *trial);
        }
    }
    nce_multiply_at(self->precision, self->root, self->root, d, d, d);
    nce_invert_lower(self->root, d);
    for (size_t j = 0; j < d; j++) {
        const nce_domain *domain = &space->domains[j];
        if (nce_is_real(domain))
            self->log_zs[j] = log(self->root[j * (d + 1)] * sqrt(2 * M_PI));
        else
            self->precision[j * (d + 1)] = 0;
        self->root[j * (d + 1)] *= !nce_is_discrete(domain);
        self->log_z += self->log_zs[j];
    }
    return NCE_OK;
}

nce_status nce_reference_fit(nce_context *context, const nce_space *space, const nce_source *z,
                             nce_reference *self)
{
    self->log_z = 0;
    for (size_t j = 0; j < z->cols; j++)
        NCE_TRY(fit_column(context, &space->domains[j], z, j, self));
    NCE_TRY(find_moments(context, space, z, self));
    return factor(context, space, z->rows, self);
}

void nce_reference_widen(nce_reference *self, size_t responses, double factor)
{
    nce_scale(self->root, factor, responses * responses);
    nce_scale(self->precision, 1 / (factor * factor), responses * responses);
    nce_scale(self->shape, 1 / (factor * factor), responses);
}

static double draw_discrete(const nce_reference *self, const nce_domain *domain, size_t j,
                            double uniform)
{
    const double rate = self->shape[j], under = side_weight(self, domain, j, false),
                 over = side_weight(self, domain, j, true),
                 place = uniform * (under + over + 1) - under;
    const double within = place < 0 ? -place : fmax(0, place - 1),
                 steps = ceil(log1p(within * expm1(rate) / exp(rate)) / rate);
    const double value = self->centre[j] + copysign(steps, place) * nce_unit_of(domain);
    return nce_is_binary(domain) && steps > 0 ? (place < 0 ? domain->low : domain->high)
                                              : fmin(fmax(value, domain->low), domain->high);
}

void nce_reference_draw(nce_chains *self)
{
    const nce_reference *reference = &self->sampler->reference;
    const size_t n = self->block->padded, d = self->responses;
    double *noise = self->saved + (self->gaps ? d * n : 0);
    memcpy(self->saved, self->z, (size_t)(noise - self->saved) * sizeof *noise);
    nce_draw_normals(&self->draws, self->block, d, noise);
    const nce_block normals = nce_block_of_vectors(self->block, noise, d);
    nce_block_project(&normals, &(nce_directions){d, d, d, reference->root}, reference->centre,
                      self->z);
    for (size_t j = 0; j < d; j++) {
        const nce_domain *domain = &self->sampler->space.domains[j];
        double *z = self->z + j * n, direction[2];
        for (size_t i = 0; nce_is_discrete(domain) && i < n; i++)
            z[i] = draw_discrete(reference, domain, j, nce_random_uniform(&self->random));
        for (size_t i = 0; domain->kind == NCE_CIRCLE && i < n; i++) {
            nce_direction_draw(2, (double[]){reference->shape[j], 0}, &self->random, direction);
            z[i] = reference->centre[j] + atan2(direction[1], direction[0]);
        }
        if (domain->kind == NCE_CIRCLE)
            nce_confine(self, j, NULL, NULL);
        nce_restore_held(self, j, z, self->saved + j * n);
    }
}

/* Adds sign times a column's own term at those values. */
static void add_term(const nce_chains *self, size_t j, const double *z, double sign, double *out)
{
    const nce_reference *reference = &self->sampler->reference;
    const nce_domain *domain = &self->sampler->space.domains[j];
    double *gap = self->spare, weight = reference->shape[j] / nce_unit_of(domain);
    nce_block_map_with(self->block, NCE_SUBTRACT, gap, z, reference->centre[j]);
    if (nce_is_real(domain)) {
        self->block->kernels->multiply(gap, gap, gap, self->block->padded);
        weight = -reference->precision[j * (self->responses + 1)] / 2;
    } else {
        nce_block_map(self->block, domain->kind == NCE_CIRCLE ? NCE_COS : NCE_ABS, gap, gap);
    }
    nce_add_where_free(self, j, out, sign * weight, gap);
}

/* Gives the precision's row j, up to `end`, times those columns' gaps to the centre. */
static void find_pull(const nce_chains *self, size_t j, size_t end, double *pull)
{
    const nce_reference *reference = &self->sampler->reference;
    const size_t first = j - nce_min(j, reference->band),
                 count = nce_min(end, j + reference->band + 1) - first;
    const double *row = reference->precision + j * self->responses + first,
                 bias = -nce_dot(row, reference->centre + first, count);
    const nce_block columns =
        nce_block_of_vectors(self->block, self->z + first * self->block->padded, count);
    nce_block_project(&columns, &(nce_directions){1, count, count, row}, &bias, pull);
}

void nce_reference_density(const nce_chains *self, double *out)
{
    const nce_reference *reference = &self->sampler->reference;
    const size_t n = self->block->padded;
    double *pull = self->spare + n, *gap = pull + n;
    for (size_t i = 0; i < n; i++)
        out[i] = self->gaps ? 0 : -reference->log_z;
    for (size_t j = 0; j < self->responses; j++) {
        add_term(self, j, self->z + j * n, 1, out);
        if (self->gaps)
            nce_block_add(self->block, out, -reference->log_zs[j], nce_gaps_of(self, j));
        if (!j || !reference->band || !nce_is_real(&self->sampler->space.domains[j]))
            continue;
        find_pull(self, j, j, pull);
        nce_block_map_with(self->block, NCE_SUBTRACT, gap, self->z + j * n, reference->centre[j]);
        self->block->kernels->multiply(pull, pull, gap, n);
        nce_block_add(self->block, out, -1, pull);
    }
}

/* For a step δ to a place where the pull is p, the normal's change is −δ (p − δ P_jj / 2). */
void nce_reference_change(const nce_chains *self, size_t column, double *out)
{
    const nce_reference *reference = &self->sampler->reference;
    const size_t n = self->block->padded;
    double *pull = self->spare + n, *step = pull + n;
    if (!reference->band || !nce_is_real(&self->sampler->space.domains[column])) {
        add_term(self, column, self->before, -1, out);
        add_term(self, column, self->z + column * n, 1, out);
        return;
    }
    find_pull(self, column, self->responses, pull);
    self->block->kernels->apply(NCE_SUBTRACT, step, nce_vector(self->before),
                                nce_vector(self->z + column * n), n);
    nce_block_add(self->block, pull, reference->precision[column * (self->responses + 1)] / 2,
                  step);
    self->block->kernels->multiply_add(out, step, pull, n);
}
