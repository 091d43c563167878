#include "preprocess/hold_out.h"

#include "stats/distributions.h"

#include <math.h>

enum { FOLDS = 5 };

/* A weight that is no whole number stays with its row. */
static nce_status split_weights(nce_context *context, const nce_source *data, nce_random *random,
                                nce_source *training, nce_source *held)
{
    NCE_TRY(nce_source_copy(context, data, 0, training));
    NCE_TRY(nce_source_copy(context, data, 0, held));
    NCE_NEW(context, training->counts, nce_padded(data->rows));
    NCE_NEW(context, held->counts, nce_padded(data->rows));
    for (size_t i = 0; i < data->rows; i++) {
        const double weight = data->counts[i], units = weight == floor(weight) ? weight : 1;
        held->counts[i] =
            weight * fmin(1, (double)nce_thin_units(units, 1.0 / FOLDS, random) / units);
        training->counts[i] = weight - held->counts[i];
    }
    return NCE_OK;
}

nce_status nce_hold_out(nce_context *context, const nce_source *data, nce_source *training,
                        nce_source *held)
{
    nce_random random = nce_random_stream(context->seed, NCE_RANDOM_SUBSET, 1);
    if (data->counts)
        return split_weights(context, data, &random, training, held);
    size_t *parts[2], counts[2] = {0}, *chosen;
    const size_t wanted = data->rows / FOLDS;
    NCE_NEW(context, parts[0], data->rows);
    NCE_NEW(context, parts[1], data->rows);
    NCE_NEW(context, chosen, wanted);
    nce_random_subset(&random, data->rows, wanted, chosen);
    for (size_t i = 0; i < data->rows; i++) {
        const bool out = counts[1] < wanted && chosen[counts[1]] == i;
        parts[out][counts[out]++] = i;
    }
    NCE_TRY(nce_source_gather(context, data, parts[1], counts[1], held));
    return nce_source_gather(context, data, parts[0], counts[0], training);
}
