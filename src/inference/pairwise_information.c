/* H and V. The rows' scores are stored a batch at a time, for one large product. */
#include "core/linalg.h"
#include "engine/large_product.h"
#include "estimators/sitewise.h"
#include "inference/pairwise_errors.h"

#include <string.h>

enum { BATCH = 1024, GRAIN = 64, OWN_VECTORS = 7 };

static bool is_sitewise(const nce_monomials *self)
{
    return self->estimate->loss->count == 1;
}

static const double *statistic(const nce_block *block, size_t i, const double *ones)
{
    return i < block->cols ? nce_block_column(block, i) : ones;
}

/* A job that gives each row a vector: the sum of its gradients in several sources, less its share
 * of their `totals`; or with no totals, a root of its term in H. */
typedef struct scoring {
    const nce_monomials *terms;
    const nce_source *sources;
    size_t count;
    const double *totals; /* for a weight of 1 */
    size_t first;         /* of the batch */
    bool as_frequencies;
} scoring;

/* `own` has OWN_VECTORS and then the model's work. The first two are the weights and ones. */
static void add_scores(const scoring *self, const nce_block *block, double *own, double *out)
{
    const nce_objective *loss = self->terms->estimate->loss;
    const nce_kernels *kernels = block->kernels;
    const size_t n = block->padded, d = block->cols;
    double *ones = own + n, *factors = ones + n, *spare = factors + n,
           *work = own + OWN_VECTORS * n;
    double *left = work + loss->model->work * n;
    loss->model->family->forward(loss->model, block, work, factors);
    loss->estimator->loss(block, factors, 1, spare);
    if (!self->totals) {
        loss->estimator->second_derivatives(block, own, factors, spare);
        nce_block_map(block, NCE_SQRT, factors, spare);
    }
    const bool sitewise = is_sitewise(self->terms);
    for (size_t i = 0; i < d + !sitewise; i++)
        kernels->multiply(left + i * n, factors,
                          sitewise ? work + i * n : statistic(block, i, ones), n);
    for (size_t t = 0; t < self->terms->count; t++, out += n) {
        const nce_monomial term = self->terms->terms[t];
        kernels->multiply_add(out, left + term.i * n, statistic(block, term.j, ones), n);
        if (sitewise && term.j < d)
            kernels->multiply_add(out, left + term.j * n, nce_block_column(block, term.i), n);
    }
}

static void score_block(const void *arguments, const nce_block *batch, double *sums)
{
    (void)sums;
    const scoring *self = arguments;
    const size_t n = batch->padded, count = self->terms->count;
    double *out = batch->scratch, *weights = out + count * n;
    memset(out, 0, (count + 2) * n * sizeof *out);
    batch->kernels->shift(weights + n, 1, n);
    nce_block block = *batch;
    block.first += self->first;
    for (block.source = self->sources; block.source < self->sources + self->count; block.source++) {
        block.values = (const double *)block.source->values + block.first;
        block.stride = block.source->stride;
        block.cols = block.source->cols;
        nce_block_weights(&block, weights);
        add_scores(self, &block, weights, out);
    }
    for (size_t t = 0; self->totals && t < count; t++)
        nce_block_add(batch, out + t * n, -self->totals[self->terms->terms[t].index], weights);
    if (!self->as_frequencies)
        return;
    for (size_t i = 0; i < n; i++)
        weights[i] = weights[i] > 0 ? 1 / sqrt(weights[i]) : 0;
    for (size_t t = 0; t < count; t++)
        batch->kernels->multiply(out + t * n, out + t * n, weights, n);
}

static nce_status add_gram(nce_context *context, const nce_source *vectors, size_t rows,
                           double *square)
{
    const size_t m = vectors->cols;
    const nce_product product = {
        m, m,   rows, vectors->values, vectors->values, square, vectors->stride, vectors->stride,
        m, true};
    return nce_large_product(context, product, true);
}

/* The rows of a group are summed first. */
static nce_status add_rows(nce_context *context, scoring self, nce_grouping grouping,
                           double *square)
{
    const size_t m = self.terms->count, rows = self.sources->rows;
    nce_allocation *mark = nce_memory_mark(context);
    nce_source batch, groups;
    NCE_TRY(nce_source_new(context, NCE_COLUMNS, BATCH, m, &batch));
    NCE_TRY(nce_source_new(context, NCE_COLUMNS, grouping.count, m, &groups));
    const nce_job job = {score_block,
                         &self,
                         .scratch = m + OWN_VECTORS + self.terms->estimate->loss->model->work +
                                    self.sources->cols + 1,
                         .has_side_effects = true,
                         .target = &batch,
                         .grain = GRAIN};
    for (; self.first < rows; self.first += BATCH) {
        const size_t count = nce_min(BATCH, rows - self.first);
        NCE_TRY(nce_run(context, &job, &(nce_source){count}, 1, NULL));
        if (!grouping.groups)
            NCE_TRY(add_gram(context, &batch, count, square));
        for (size_t t = 0; grouping.groups && t < m; t++)
            for (size_t i = 0; i < count; i++)
                nce_source_column(&groups, t)[grouping.groups[self.first + i]] +=
                    nce_source_column(&batch, t)[i];
    }
    if (grouping.groups) {
        nce_scale(groups.values, sqrt((double)grouping.count / ((double)grouping.count - 1)),
                  m * groups.stride);
        NCE_TRY(add_gram(context, &groups, grouping.count, square));
    }
    nce_memory_release(context, mark);
    return NCE_OK;
}

static nce_status add_variance_of(nce_context *context, const nce_monomials *self,
                                  const nce_source *sources, size_t count, nce_grouping grouping,
                                  double *square)
{
    const nce_objective *loss = self->estimate->loss;
    double *sums;
    NCE_NEW(context, sums, 1 + loss->model->size);
    NCE_TRY(nce_objective_evaluate(context,
                                   &(nce_objective){loss->model, loss->estimator, sources, count},
                                   self->estimate->theta, 1, sums));
    nce_scale(sums + 1, 1 / nce_total_weight(sources, 1), loss->model->size);
    const bool frequencies = sources->counts && !grouping.groups && !grouping.is_weighted_sample;
    return add_rows(context, (scoring){self, sources, count, sums + 1, 0, frequencies}, grouping,
                    square);
}

nce_status nce_add_pairwise_variance(nce_context *context, const nce_monomials *self,
                                     double *square)
{
    const nce_objective *loss = self->estimate->loss;
    NCE_TRY(add_variance_of(context, self, loss->sources, 1, self->estimate->grouping, square));
    if (is_sitewise(self) || loss->sources[1].is_grid)
        return NCE_OK;
    return add_variance_of(context, self, loss->sources + 1, loss->count - 1, (nce_grouping){0},
                           square);
}

/* One site's regression. Its terms have their own statistic as `i`, counted from the site's first,
 * and their number among all as `index`. They are sorted by `i`. */
typedef struct regression {
    const nce_pairwise_estimate *estimate;
    const nce_site *site;
    nce_monomial *terms;
    size_t count;
} regression;

static void curvature_block(const void *arguments, const nce_block *block, double *sums)
{
    const regression *self = arguments;
    const size_t n = block->padded, q = self->site->count, m = self->count;
    double *ones = block->scratch, *weights = ones + n, *log_z = weights + n, *fields = log_z + n;
    double *covariance = fields + q * n, *left = covariance + q * q * n, *right = left + m * n;
    nce_block_weights(block, weights);
    for (size_t i = 0; i < n; i++)
        ones[i] = 1;
    nce_sitewise_fields(self->estimate->loss->model, block, *self->site, fields);
    self->estimate->graph->kind->normalize(self->site, block, fields, log_z, covariance, left);
    for (size_t t = 0; t < m; t++)
        block->kernels->multiply(left + t * n, weights, statistic(block, self->terms[t].j, ones),
                                 n);
    for (size_t first = 0, end; first < m; first = end) {
        const size_t own = self->terms[first].i;
        for (end = first; end < m && self->terms[end].i == own;)
            end++;
        for (size_t t = 0; t < end; t++)
            block->kernels->multiply(right + t * n, covariance + (own * q + self->terms[t].i) * n,
                                     statistic(block, self->terms[t].j, ones), n);
        const nce_block factors = nce_block_of_vectors(block, right, end);
        nce_block_accumulate(&factors, left + first * n, end - first, sums + first * m, m);
    }
}

static nce_status add_regression(nce_context *context, const nce_monomials *all, regression self,
                                 double *square)
{
    const size_t q = self.site->count;
    for (size_t t = 0; t < q; t++)
        for (size_t k = 0, own = self.site->first + t; k < all->count; k++)
            if (all->terms[k].i == own || all->terms[k].j == own)
                self.terms[self.count++] =
                    (nce_monomial){k, t, all->terms[k].i + all->terms[k].j - own};
    const size_t m = self.count;
    nce_allocation *mark = nce_memory_mark(context);
    double *sums;
    NCE_NEW(context, sums, m * m);
    const nce_job job = {curvature_block, &self, m * m, 3 + q + q * q + 2 * m + NCE_SITE_SPARE};
    NCE_TRY(nce_run(context, &job, all->estimate->loss->sources, 1, sums));
    for (size_t t = 0; t < m; t++)
        for (size_t u = 0; u <= t; u++) {
            const size_t k = self.terms[t].index, l = self.terms[u].index;
            square[nce_max(k, l) * all->count + nce_min(k, l)] += sums[t * m + u];
        }
    nce_memory_release(context, mark);
    return NCE_OK;
}

nce_status nce_add_pairwise_hessian(nce_context *context, const nce_monomials *self, double *square)
{
    const nce_objective *loss = self->estimate->loss;
    const nce_pairwise *graph = self->estimate->graph;
    const size_t parts = is_sitewise(self) ? graph->cols : loss->count;
    nce_monomial *room;
    NCE_NEW(context, room, self->count);
    nce_model_load(loss->model, self->estimate->theta, 1, loss->model->size);
    for (size_t p = 0; p < parts; p++) {
        NCE_TRY(nce_context_progress(context, "finding standard errors",
                                     (double)p / (double)(parts + 2)));
        NCE_TRY(is_sitewise(self)
                    ? add_regression(context, self,
                                     (regression){self->estimate, graph->sites + p, room}, square)
                    : add_rows(context, (scoring){self, loss->sources + p, 1}, (nce_grouping){0},
                               square));
    }
    return NCE_OK;
}
