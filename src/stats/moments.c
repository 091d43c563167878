#include "stats/moments.h"

#include "core/linalg.h"

#include <stdlib.h>
#include <string.h>

static void sum_block(const void *arguments, const nce_block *block, double *sums)
{
    (void)arguments;
    double *weights = block->scratch, *norms = weights + block->padded;
    nce_block_weights(block, weights);
    nce_block_accumulate(block, weights, 1, sums + 1, 0);
    nce_block_squared_norms(block, norms);
    sums[0] += nce_dot(weights, norms, block->rows);
}

nce_status nce_mean(nce_context *context, const nce_source *sources, size_t count, double *mean,
                    double *mean_square)
{
    const nce_job job = {sum_block, .sums = 1 + sources->cols, .scratch = 2};
    double *sums;
    NCE_NEW(context, sums, job.sums);
    NCE_TRY(nce_run(context, &job, sources, count, sums));
    nce_scale(sums, 1 / nce_total_weight(sources, count), job.sums);
    memcpy(mean, sums + 1, sources->cols * sizeof *mean);
    *mean_square = sums[0];
    return NCE_OK;
}

static void covariance_block(const void *mean, const nce_block *block, double *sums)
{
    const size_t cols = block->cols, n = block->padded;
    double *centred = block->scratch, *spare = centred + cols * n, *weights = spare + cols * n;
    nce_block_weights(block, weights);
    for (size_t j = 0; j < cols; j++)
        nce_block_map_with(block, NCE_SUBTRACT, centred + j * n, nce_block_column(block, j),
                           ((const double *)mean)[j]);
    nce_block_add_gram(block, centred, cols, weights, spare, sums, cols);
}

nce_status nce_covariance(nce_context *context, const nce_source *source, double *mean,
                          double *covariance)
{
    double mean_square;
    NCE_TRY(nce_mean(context, source, 1, mean, &mean_square));
    const size_t cols = source->cols;
    const nce_job job = {covariance_block, mean, .sums = cols * cols, .scratch = 2 * cols + 1};
    NCE_TRY(nce_run(context, &job, source, 1, covariance));
    nce_mirror_lower(covariance, cols);
    nce_scale(covariance, 1 / nce_total_weight(source, 1), job.sums);
    return NCE_OK;
}

nce_status nce_sort_column(nce_context *context, const nce_source *source, size_t column,
                           double **sorted, size_t *count)
{
    *count = nce_min(*count, source->rows);
    NCE_NEW(context, *sorted, *count);
    for (size_t i = 0; i < *count; i++)
        (*sorted)[i] = nce_source_column(source, column)[i * source->rows / *count];
    qsort(*sorted, *count, sizeof **sorted, nce_compare_doubles);
    return NCE_OK;
}

nce_status nce_quartiles(nce_context *context, const nce_source *source, size_t column,
                         double quartiles[3])
{
    double *sorted;
    size_t count = 1001;
    NCE_TRY(nce_sort_column(context, source, column, &sorted, &count));
    for (size_t q = 0; q < 3; q++)
        quartiles[q] = sorted[(q + 1) * count / 4];
    return NCE_OK;
}

/* Multiplies each direction by the scatter matrix, without forming that. */
static void scatter_block(const void *arguments, const nce_block *block, double *sums)
{
    const nce_directions *basis = arguments;
    nce_block_project(block, basis, NULL, block->scratch);
    nce_block_pad(block, block->scratch, basis->count, 0);
    nce_scale(block->scratch, block->source->weight, basis->count * block->padded);
    nce_block_accumulate(block, block->scratch, basis->count, sums, basis->cols);
}

/* Subspace iteration from random directions (Halko, Martinsson and Tropp 2011). Leaves an
 * orthonormal `basis`, and the covariance times it in `image`. */
static nce_status iterate(nce_context *context, const nce_source *sources, size_t count,
                          size_t size, double *basis, double *image)
{
    const size_t cols = sources->cols, passes = size == cols ? 1 : 5;
    nce_random random = nce_random_stream(context->seed, NCE_RANDOM_AXES, 0);
    for (size_t i = 0; i < size * cols; i++)
        image[i] = nce_random_uniform(&random) - 0.5;
    nce_directions directions;
    NCE_TRY(nce_directions_new(context, size, cols, &directions));
    const nce_job job = {scatter_block, &directions, .sums = size * cols, .scratch = size};
    for (size_t pass = 0; pass < passes; pass++) {
        memcpy(basis, image, job.sums * sizeof *basis);
        NCE_TRY(nce_orthonormalize(context, basis, size, cols));
        nce_directions_set(&directions, basis, size, cols);
        NCE_TRY(nce_run(context, &job, sources, count, image));
    }
    nce_scale(image, 1 / nce_total_weight(sources, count), job.sums);
    return NCE_OK;
}

nce_status nce_principal_axes(nce_context *context, const nce_source *sources, size_t count,
                              size_t wanted, nce_axes *axes)
{
    const size_t cols = sources->cols, spare = 32, few = 256;
    const size_t size = cols <= few ? cols : nce_min(cols, wanted + spare);
    NCE_NEW(context, axes->directions, size * cols);
    NCE_NEW(context, axes->variances, size);

    nce_allocation *mark = nce_memory_mark(context);
    double *basis, *image, *rotation;
    NCE_NEW(context, basis, size * cols);
    NCE_NEW(context, image, size * cols);
    NCE_NEW(context, rotation, size * size);
    NCE_TRY(iterate(context, sources, count, size, basis, image));
    nce_multiply_bt(rotation, image, basis, size, cols, size);
    NCE_TRY(nce_eigen(context, rotation, size, axes->variances));
    nce_multiply(axes->directions, rotation, basis, size, size, cols);
    nce_memory_release(context, mark);

    const double rounding = 1e-6 * axes->variances[0]; /* of products in float */
    axes->count = 0;
    while (axes->count < nce_min(wanted, size) && axes->variances[axes->count] > rounding)
        axes->count++;
    return NCE_OK;
}
