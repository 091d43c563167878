/* The loss is −Σ log softmax(logits)[label]. */
#include "estimators/estimator.h"

#include <string.h>

static double weigh(const nce_block *block, double *values, size_t outputs, double *work)
{
    const nce_source *source = block->source;
    const size_t n = block->padded, *labels = source->labels + block->first;
    double *log_sum = work, *weights = work + n, *terms = weights + n, loss = 0;
    nce_block_weights(block, weights);
    memcpy(terms, values, outputs * n * sizeof *terms);
    if (source->offset)
        memcpy(terms + outputs * n, source->offset + block->first, n * sizeof *terms);
    for (size_t i = 0; i < block->rows; i++)
        loss -= weights[i] * terms[labels[i] * n + i];
    block->kernels->softmax(terms, log_sum, outputs + (source->offset != NULL), n);
    for (size_t i = 0; i < block->rows; i++) {
        loss += weights[i] * log_sum[i];
        terms[labels[i] * n + i] -= 1;
    }
    for (size_t c = 0; c < outputs; c++)
        block->kernels->multiply(values + c * n, terms + c * n, weights, n);
    return loss;
}

const nce_estimator nce_multinomial = {"multinomial", weigh};
