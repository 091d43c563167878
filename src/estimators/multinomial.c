/* The loss is −Σ log softmax(logits)[label]. */
#include "estimators/estimator.h"

#include <string.h>

static double weigh(const nce_block *block, double *values, size_t outputs, double *work)
{
    const nce_source *source = block->source;
    const size_t n = block->padded, *labels = source->labels + block->first;
    double *log_sum = work, *terms = work + n, loss = 0;
    memcpy(terms, values, outputs * n * sizeof *terms);
    if (source->offset)
        memcpy(terms + outputs * n, source->offset + block->first, n * sizeof *terms);
    for (size_t i = 0; i < block->rows; i++)
        loss -= terms[labels[i] * n + i];
    block->kernels->softmax(terms, log_sum, outputs + (source->offset != NULL), n);
    for (size_t i = 0; i < block->rows; i++) {
        loss += log_sum[i];
        terms[labels[i] * n + i] -= 1;
    }
    for (size_t i = 0; i < outputs * n; i++)
        values[i] = source->weight * terms[i];
    nce_block_pad(block, values, outputs, 0);
    return source->weight * loss;
}

const nce_estimator nce_multinomial = {"multinomial", weigh};
