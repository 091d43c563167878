/* How far a row is from every cluster, as a rank among the fitted rows. */
#include "core/linalg.h"
#include "tasks/cluster/clusters.h"

#include <math.h>
#include <stdlib.h>

enum { QUANTILES = 1000 };

static void distance_block(const void *arguments, const nce_block *block, double *sums)
{
    (void)sums;
    const nce_lines *centres = arguments;
    const size_t n = block->padded;
    double *squares = block->scratch, *scores = squares + n;
    nce_block_squared_norms(block, squares);
    nce_block_project(block, &centres->directions, centres->bias, scores);
    for (size_t c = 1; c < centres->directions.count; c++)
        block->kernels->apply(NCE_MAX, scores, nce_vector(scores), nce_vector(scores + c * n), n);
    for (size_t i = 0; i < block->rows; i++)
        squares[i] = fmax(0, squares[i] - 2 * scores[i]);
}

/* Each row's squared distance to the nearest centre. */
static nce_status measure(nce_context *context, const nce_source *source, const double *centres,
                          size_t k, double **distances)
{
    double *values;
    nce_lines lines;
    NCE_TRY(nce_centre_lines(context, centres, k, source->cols, &values));
    NCE_TRY(nce_lines_new(context, values, k, source->cols, &lines));
    NCE_NEW(context, *distances, nce_padded(source->rows));
    const nce_job job = {distance_block, &lines, .scratch = k + 1,
                         .target = &(nce_source){source->rows, 1, NCE_COLUMNS, *distances}};
    return nce_run(context, &job, source, 1, NULL);
}

/* A margin keeps a row from outranking itself by rounding. */
nce_status nce_save_centres(nce_context *context, const nce_source *sample, const double *centres,
                            size_t k)
{
    const size_t count = nce_min(QUANTILES, sample->rows);
    double *distances;
    NCE_TRY(measure(context, sample, centres, k, &distances));
    qsort(distances, sample->rows, sizeof *distances, nce_compare_doubles);
    for (size_t q = 0; q < count; q++)
        distances[q] = distances[(2 * q + 1) * sample->rows / (2 * count)] * (1 + 1e-5) + 1e-5;
    NCE_TRY(nce_put_matrix(context, nce_key_centres, centres, k, sample->cols));
    return nce_put_vector(context, nce_key_typical_distances, distances, count);
}

nce_status nce_score_outliers(nce_context *context, const nce_result *fit, const nce_source *source,
                              size_t k, double *scores)
{
    const size_t count = nce_result_rows(fit, nce_key_typical_distances);
    double *centres, *typical, *distances;
    NCE_TRY(nce_saved_values(context, fit, nce_key_centres, k, source->cols, &centres));
    NCE_TRY(nce_saved_values(context, fit, nce_key_typical_distances, count, 1, &typical));
    NCE_TRY(measure(context, source, centres, k, &distances));
    for (size_t i = 0; i < source->rows; i++)
        scores[i] = nce_share_below(typical, count, distances[i]);
    return NCE_OK;
}
