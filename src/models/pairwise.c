#include "models/pairwise.h"

#include "core/linalg.h"
#include "stats/distributions.h"

#include <string.h>

static nce_site site_of(const nce_site_kind *kind, size_t categories)
{
    return kind->count
               ? (nce_site){0,
                            kind->count,
                            kind->levels,
                            -1,
                            1,
                            kind,
                            kind->count - kind->has_square}
               : (nce_site){0, categories, categories, 0, (double)categories - 1, kind, categories};
}

/* Two values are −1 and 1. An ordinal column has its level's number and then indicators, a category
 * has indicators, and a count has itself and the log of its factorial. The first level has none. */
static nce_status site_of_domain(nce_context *context, const nce_domain *domain, nce_site *self)
{
    if (domain->kind != NCE_COUNT) {
        *self = site_of(domain->kind == NCE_CIRCLE ? &nce_angle_site : &nce_interval_site, 0);
        return NCE_OK;
    }
    const size_t levels = (size_t)(domain->high - domain->low) + 1,
                 q = domain->is_category ? levels - 1 : nce_min(2, levels - 1);
    double *table;
    NCE_ASSERT(levels >= 2 && levels <= NCE_MOST_LEVELS);
    NCE_NEW(context, table, levels * q);
    *self = (nce_site){0,
                       q,
                       levels,
                       domain->low,
                       domain->high,
                       &nce_table_site,
                       domain->is_category && !domain->is_ordered ? q : 1,
                       table,
                       domain->is_category};
    for (size_t level = 0; level < levels; level++, table += q) {
        const double x = domain->low + (double)level;
        if (level && domain->is_category)
            table[level - 1] = 1;
        if (!domain->is_category && q > 1)
            table[1] = nce_log_gamma(x + 1);
        if (self->coupled == 1)
            *table = domain->is_category && levels == 2 ? 2 * x - 1 : x;
    }
    return NCE_OK;
}

nce_status nce_pairwise_new(nce_context *context, const nce_site_kind *kind,
                            const nce_definition *definition, nce_pairwise *self)
{
    const size_t cols = definition->cols;
    *self = (nce_pairwise){kind, cols, .is_discrete = true};
    NCE_NEW(context, self->sites, cols);
    for (size_t a = 0; a < cols; a++) {
        nce_site *site = self->sites + a;
        if (kind == &nce_mixed_sites)
            NCE_TRY(site_of_domain(context, definition->domains + a, site));
        else
            *site = site_of(kind, kind->count ? 0 : definition->categories[a].count);
        site->first = self->width;
        self->width += site->count;
        self->widest = nce_max(self->widest, site->count);
        self->is_discrete &= site->levels > 0;
        self->has_squares |= site->kind->has_square;
    }
    NCE_NEW(context, self->is_coupled, self->width);
    for (const nce_site *site = self->sites; site < self->sites + cols; site++)
        memset(self->is_coupled + site->first, true, site->coupled);
    NCE_NEW(context, self->begins, self->width + 1);
    *self->begins = self->width;
    for (const nce_site *site = self->sites; site < self->sites + cols; site++)
        for (size_t i = site->first; i < site->first + site->count; i++)
            self->begins[i + 1] = self->begins[i] + (self->is_coupled[i] ? site->first : 0);
    self->size = self->begins[self->width];
    return NCE_OK;
}

nce_status nce_pairwise_of(nce_context *context, const nce_density *density, nce_pairwise *self)
{
    const nce_model *model = &density->component;
    const nce_coordinates *units = &density->coordinates;
    NCE_TRY(nce_pairwise_new(context, model->family->sites, &model->definition, self));
    for (size_t a = 0; a < self->cols; a++) {
        if (self->sites[a].levels)
            continue;
        const double scale = units->matrix[a * (self->cols + 1)];
        self->sites[a].low = (density->space.domains[a].low - units->centre[a]) * scale;
        self->sites[a].high = (density->space.domains[a].high - units->centre[a]) * scale;
    }
    return NCE_OK;
}

/* The family has the fields of x, and then for each x its couplings and the field of its square. */
static void copy(const nce_pairwise *self, double *own, double *family, bool to_family)
{
    if (!self->kind->has_square) {
        if (own != family)
            memcpy(to_family ? family : own, to_family ? own : family, self->size * sizeof *own);
        return;
    }
    for (size_t a = 0, next = self->cols; a < self->cols; a++)
        for (size_t b = 0; b <= a + 1; b++) {
            double *here = own + (b < a ? self->begins[2 * a] + 2 * b : 2 * a + (b == a)),
                   *there = family + (b <= a ? next++ : a);
            *(to_family ? there : here) = *(to_family ? here : there);
        }
}

void nce_pairwise_to_family(const nce_pairwise *self, const double *theta, double *out)
{
    copy(self, (double *)theta, out, true);
}

void nce_pairwise_from_family(const nce_pairwise *self, const double *theta, double *out)
{
    copy(self, out, (double *)theta, false);
}

void nce_shift_fields(const nce_pairwise *self, const double *means, double sign, double *theta)
{
    for (size_t i = 0; i < self->width; i++) {
        const double *row = theta + self->begins[i];
        theta[i] += sign * nce_dot(row, means, nce_row_length(self, i));
        nce_add_scaled(theta, sign * means[i], row, nce_row_length(self, i));
    }
}

void nce_unfold_couplings(const nce_pairwise *self, const double *theta, double *square)
{
    for (size_t i = 0; i < self->width; i++)
        for (size_t j = 0; j < nce_row_length(self, i); j++)
            square[i * self->width + j] = square[j * self->width + i] = theta[self->begins[i] + j];
}

void nce_fill_strip(const nce_pairwise *self, const double *theta, size_t site, float *strip)
{
    const size_t first = self->sites[site].first, count = self->sites[site].count,
                 width = nce_strip_width(self);
    const double *own = theta + self->begins[first];
    memset(strip, 0, self->width * width * sizeof *strip);
    for (size_t j = 0; j < first; j++)
        for (size_t t = 0; t < count; t++)
            strip[j * width + t] = (float)own[t * first + j];
    for (size_t j = first + count; j < self->width; j++)
        for (size_t t = 0; t < count; t++)
            strip[j * width + t] = (float)theta[self->begins[j] + first + t];
}

void nce_set_codes(const nce_pairwise *self, size_t site, const double *x, size_t rows,
                   uint16_t *codes)
{
    const size_t lead = site / NCE_LONG_LIST * NCE_LONG_LIST, width = nce_strip_width(self),
                 first = self->sites[site].first - self->sites[lead].first;
    for (size_t i = 0; i < rows; i++)
        codes[lead * rows + i * NCE_LONG_LIST + site - lead] =
            nce_code(first + (size_t)x[i], width);
}

/* Few rows meet most of the strip only once, so it is fetched ahead of them. */
void nce_gather_strip(const nce_pairwise *self, const nce_kernels *kernels, const uint16_t *codes,
                      size_t rows, const float *strip, float *out)
{
    const size_t width = nce_strip_width(self);
    for (size_t lead = 0; lead < self->cols; lead += NCE_LONG_LIST) {
        const size_t count = nce_min(NCE_LONG_LIST, self->cols - lead),
                     first = self->sites[lead].first,
                     named =
                         lead + count < self->cols ? self->sites[lead + count].first - first : 0;
        kernels->indicator_loops->gather(
            out, (nce_codes){codes + lead * rows, rows, rows < named ? named * width : 0}, count,
            strip + first * width, width);
    }
}

void nce_expand_block(const nce_pairwise *self, const nce_block *block, const double *means,
                      double *out)
{
    for (size_t a = 0; a < self->cols; a++)
        self->sites[a].kind->expand(self->sites + a, block, nce_block_column(block, a),
                                    out + self->sites[a].first * block->padded);
    for (size_t i = 0; means && i < self->width; i++)
        block->kernels->shift(out + i * block->padded, -means[i], block->padded);
}

typedef struct expanding {
    const nce_pairwise *graph;
    const double *means;
} expanding;

static void expand_block(const void *arguments, const nce_block *block, double *sums)
{
    (void)sums;
    const expanding *self = arguments;
    nce_expand_block(self->graph, block, self->means, block->scratch);
}

nce_status nce_expand_rows(nce_context *context, const nce_pairwise *self, const nce_source *rows,
                           const double *means, nce_source *statistics)
{
    NCE_TRY(nce_source_new_like(context, rows, NCE_COLUMNS, self->width, statistics));
    statistics->counts = rows->counts;
    const nce_job job = {expand_block, &(expanding){self, means}, .scratch = self->width,
                         .target = statistics};
    return nce_run(context, &job, rows, 1, NULL);
}

static void measure_block(const void *arguments, const nce_block *block, double *sums)
{
    const nce_pairwise *self = arguments;
    const size_t n = block->padded;
    double *weights = block->scratch, *weighted = weights + n, *statistics = weighted + n;
    nce_block_weights(block, weights);
    for (size_t a = 0, i = 0; a < self->cols; a++) {
        self->sites[a].kind->expand(self->sites + a, block, nce_block_column(block, a), statistics);
        for (size_t t = 0; t < self->sites[a].count; t++, i++) {
            block->kernels->multiply(weighted, weights, statistics + t * n, n);
            sums[i] += block->kernels->sum(weighted, n);
            sums[self->width + i] += block->kernels->dot(weighted, statistics + t * n, n);
        }
    }
}

nce_status nce_measure_statistics(nce_context *context, const nce_pairwise *self,
                                  const nce_source *rows, double **means, double **variances)
{
    NCE_NEW(context, *means, 2 * self->width);
    *variances = *means + self->width;
    const nce_job job = {measure_block, self, 2 * self->width, 2 + self->widest};
    NCE_TRY(nce_run(context, &job, rows, 1, *means));
    nce_scale(*means, 1 / nce_total_weight(rows, 1), 2 * self->width);
    for (size_t i = 0; i < self->width; i++) {
        const double variance = (*variances)[i] - (*means)[i] * (*means)[i];
        (*variances)[i] = variance > 1e-12 * (*variances)[i] ? variance : 0;
    }
    return NCE_OK;
}

double nce_site_log_z(const nce_site *site, const nce_kernels *kernels, const double *fields,
                      double *spare)
{
    const nce_block block = {.kernels = kernels, .padded = NCE_LANES};
    double each[NCE_LANES];
    for (size_t t = 0; t < site->count; t++)
        nce_repeated(fields[t], spare + t * NCE_LANES);
    site->kind->normalize(site, &block, spare, each, NULL, spare + site->count * NCE_LANES);
    return *each;
}

nce_status nce_independent_log_z(nce_context *context, const nce_pairwise *self,
                                 const double *fields, double *log_z)
{
    double *spare;
    NCE_NEW(context, spare, (self->widest + NCE_SITE_SPARE) * NCE_LANES);
    *log_z = 0;
    for (const nce_site *site = self->sites; site < self->sites + self->cols; site++)
        *log_z += nce_site_log_z(site, context->kernels, fields + site->first, spare);
    return NCE_OK;
}
