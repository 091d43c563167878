#include "preprocess/hold_out.h"

#include "stats/distributions.h"

#include <math.h>

enum { FOLDS = 5 };

/* Rows are dealt in a random order. A frequency is shared out at random, but a weight that is no
 * whole number stays with its row. */
nce_status nce_split_into_folds(nce_context *context, const nce_source *data, size_t folds,
                                nce_source *weights)
{
    nce_random random = nce_random_stream(context->seed, NCE_RANDOM_SUBSET, 1);
    size_t *order;
    NCE_TRY(nce_source_new(context, NCE_COLUMNS, data->rows, folds, weights));
    NCE_NEW(context, order, data->rows);
    nce_random_permutation(&random, data->rows, order);
    for (size_t i = 0; i < data->rows; i++) {
        double left = data->counts ? data->counts[i] : 1;
        const bool is_shared = left > 1 && left == floor(left);
        for (size_t f = 0; is_shared && f + 1 < folds; f++)
            left -= nce_source_column(weights, f)[i] =
                fmin(left, (double)nce_thin_units(left, 1 / (double)(folds - f), &random));
        nce_source_column(weights, is_shared ? folds - 1 : order[i] % folds)[i] = left;
    }
    return NCE_OK;
}

nce_status nce_take_fold(nce_context *context, const nce_source *data, const double *fold,
                         bool inside, nce_source *part)
{
    nce_source all = *data;
    size_t *rows, count = 0;
    NCE_NEW(context, rows, data->rows);
    NCE_NEW(context, all.counts, data->stride);
    for (size_t i = 0; i < data->rows; i++) {
        all.counts[i] = inside ? fold[i] : (data->counts ? data->counts[i] : 1) - fold[i];
        rows[count] = i;
        count += all.counts[i] > 0;
    }
    NCE_TRY(nce_source_gather(context, &all, rows, count, part));
    part->counts = data->counts ? part->counts : NULL;
    return NCE_OK;
}

nce_status nce_hold_out(nce_context *context, const nce_source *data, nce_source *training,
                        nce_source *held)
{
    nce_source weights;
    NCE_TRY(nce_split_into_folds(context, data, FOLDS, &weights));
    NCE_TRY(nce_take_fold(context, data, weights.values, true, held));
    return nce_take_fold(context, data, weights.values, false, training);
}
