#include "inference/totals.h"

#include "core/linalg.h"
#include "estimators/estimator.h"
#include "stats/moments.h"

#include <math.h>
#include <stdlib.h>

enum { LIKELIHOOD, INFORMATION, UNINFORMATIVE, TOTALS };

typedef struct pass {
    const nce_model *mixture;
    const double *distinct;
} pass;

static void totals_block(const void *arguments, const nce_block *block, double *sums)
{
    const pass *self = arguments;
    const nce_kernels *kernels = block->kernels;
    const size_t n = block->padded, k = nce_mixture_count(self->mixture);
    double *weights = block->scratch, *information = weights + n, *posterior = information + n;
    self->mixture->family->forward(self->mixture, block, posterior, information);
    nce_block_weights(block, weights);
    sums[LIKELIHOOD] += kernels->dot(weights, information, n);
    for (size_t i = 0; i < n; i++) {
        information[i] = block->source->offset
                             ? block->source->offset[block->first + i] - information[i]
                             : INFINITY;
        posterior[i] = k == 1 ? 1 : posterior[i];
    }
    nce_block_map(block, NCE_SIGMOID, information, information);
    for (size_t i = 0; i < n; i++) {
        sums[UNINFORMATIVE] += information[i] < 0.01 ? weights[i] : 0;
        sums[INFORMATION] += information[i] *= weights[i];
    }
    for (size_t c = 0; c < k; c++, posterior += n) {
        sums[TOTALS + c] += kernels->dot(posterior, weights, n);
        for (size_t i = 0; self->distinct && i < block->rows; i++) {
            const double copies = self->distinct[block->first + i];
            sums[TOTALS + k + c] += copies > 0 ? posterior[i] : 0;
            sums[TOTALS + 3 * k + c] += copies * copies * posterior[i] * posterior[i];
        }
        sums[TOTALS + 2 * k + c] += kernels->dot(posterior, information, n);
    }
}

nce_status nce_total_data(nce_context *context, nce_model *mixture, const double *theta,
                          const nce_source *data, const double *distinct, nce_totals *self)
{
    const size_t k = nce_mixture_count(mixture);
    double *sums;
    NCE_NEW(context, sums, TOTALS + 4 * k);
    nce_model_load(mixture, theta, 1, mixture->size);
    const nce_job job = {totals_block, &(pass){mixture, distinct}, TOTALS + 4 * k,
                         2 + mixture->work};
    NCE_TRY(nce_run(context, &job, data, 1, sums));
    double *each = sums + TOTALS;
    *self = (nce_totals){sums[LIKELIHOOD], sums[INFORMATION], sums[UNINFORMATIVE], each,
                         each + k,         each + 2 * k,      each + 3 * k};
    return NCE_OK;
}

static void importance_block(const void *arguments, const nce_block *block, double *sums)
{
    const nce_model *mixture = arguments;
    double *weights = block->scratch, *work = weights + block->padded;
    mixture->family->forward(mixture, block, work, weights);
    sums[0] += nce_likelihood.loss(block, weights, 1, work);
    sums[1] += block->kernels->dot(weights, weights, block->padded);
}

nce_status nce_total_importance(nce_context *context, nce_model *mixture, const double *theta,
                                const nce_source *noises, size_t count, nce_importance *self)
{
    double sums[2];
    nce_model_load(mixture, theta, 1, mixture->size);
    const nce_job job = {importance_block, mixture, 2, 1 + mixture->work};
    NCE_TRY(nce_run(context, &job, noises, count, sums));
    *self = (nce_importance){sums[0], sums[0] * sums[0] / sums[1]};
    return NCE_OK;
}

static void density_block(const void *arguments, const nce_block *block, double *sums)
{
    (void)sums;
    const nce_model *mixture = arguments;
    mixture->family->forward(mixture, block, block->scratch + block->padded, block->scratch);
}

nce_status nce_log_total(nce_context *context, nce_model *mixture, const double *theta,
                         const nce_source *rows, double *log_total)
{
    nce_source values;
    NCE_TRY(nce_source_new(context, NCE_COLUMNS, rows->rows, 1, &values));
    nce_model_load(mixture, theta, 1, mixture->size);
    const nce_job job = {density_block, mixture, .scratch = 1 + mixture->work, .target = &values};
    NCE_TRY(nce_run(context, &job, rows, 1, NULL));
    *log_total = nce_softmax(values.values, rows->rows);
    return NCE_OK;
}

/* Leaves each component's share of each row. */
static void share_block(const void *arguments, const nce_block *block, double *sums)
{
    (void)sums;
    const nce_model *mixture = arguments;
    const size_t n = block->padded;
    double *posterior = block->scratch, *weights = posterior + mixture->work * n;
    mixture->family->forward(mixture, block, posterior, weights);
    nce_block_weights(block, weights);
    for (size_t c = 0; c < nce_mixture_count(mixture); c++)
        block->kernels->multiply(posterior + c * n, posterior + c * n, weights, n);
}

nce_status nce_find_flat_component(nce_context *context, nce_model *mixture, const double *theta,
                                   const nce_source *data, const nce_source *rows, bool *flat)
{
    const size_t d = rows->cols;
    nce_allocation *mark = nce_memory_mark(context);
    nce_source part = *rows, shares;
    double *mean, *covariance;
    NCE_NEW(context, mean, d);
    NCE_NEW(context, covariance, d * d);
    NCE_TRY(nce_source_new(context, NCE_COLUMNS, data->rows, nce_mixture_count(mixture), &shares));
    nce_model_load(mixture, theta, 1, mixture->size);
    const nce_job division = {share_block, mixture, .scratch = 1 + mixture->work,
                              .target = &shares};
    NCE_TRY(nce_run(context, &division, data, 1, NULL));
    *flat = false;
    for (size_t c = 0; c < shares.cols; c++) {
        part.counts = nce_source_column(&shares, c);
        NCE_TRY(nce_covariance(context, &part, mean, covariance));
        for (size_t j = 0; j < d; j++)
            *flat |= covariance[j * (d + 1)] <= 1e-24 * mean[j] * mean[j] + 1e-100;
        *flat |= nce_cholesky(covariance, d, 1e-12) < d;
    }
    nce_memory_release(context, mark);
    return NCE_OK;
}

static int compare_rows(const void *first, const void *second, void *source)
{
    for (size_t j = 0; j < ((const nce_source *)source)->cols; j++) {
        const double *x = nce_source_column(source, j);
        const double a = x[*(const size_t *)first], b = x[*(const size_t *)second];
        if (a != b)
            return a < b ? -1 : 1;
    }
    return 0;
}

nce_status nce_mark_distinct(nce_context *context, const nce_source *data, double **distinct)
{
    size_t *order;
    NCE_NEW(context, *distinct, nce_padded(data->rows));
    NCE_NEW(context, order, data->rows);
    for (size_t i = 0; i < data->rows; i++)
        order[i] = i;
    qsort_r(order, data->rows, sizeof *order, compare_rows, (void *)data);
    for (size_t i = 0, first = order[0]; i < data->rows; i++) {
        first = compare_rows(order + i, &first, (void *)data) ? order[i] : first;
        (*distinct)[first] += data->counts ? data->counts[order[i]] : 1;
    }
    return NCE_OK;
}
