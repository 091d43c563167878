/* The loss is −Σ log softmax(logits)[label], or its mean under the targets. */
#include "estimators/estimator.h"

#include <string.h>

static double loss(const nce_block *block, double *values, size_t outputs, double *work)
{
    const nce_source *source = block->source;
    const size_t n = block->padded, *labels = source->labels;
    double *log_sum = work, *weights = work + n, *terms = weights + n;
    nce_block_weights(block, weights);
    memcpy(terms, values, outputs * n * sizeof *terms);
    block->kernels->softmax(terms, log_sum, outputs, n);
    for (size_t i = 0; labels && i < block->rows; i++) {
        log_sum[i] -= values[labels[block->first + i] * n + i];
        terms[labels[block->first + i] * n + i] -= 1;
    }
    for (size_t c = 0; !labels && c < outputs; c++) {
        const double *target = nce_source_column(source->targets, c) + block->first;
        block->kernels->multiply(values + c * n, values + c * n, target, n);
        nce_block_add(block, log_sum, -1, values + c * n);
        nce_block_add(block, terms + c * n, -1, target);
    }
    for (size_t c = 0; c < outputs; c++)
        block->kernels->multiply(values + c * n, terms + c * n, weights, n);
    return block->kernels->dot(weights, log_sum, n);
}

const nce_estimator nce_multinomial = {"multinomial", loss};
