/* The loss is the sum of the model's outputs, or minus that. */
#include "estimators/estimator.h"

#include <string.h>

static double loss(const nce_block *block, double *values, size_t outputs, double *work)
{
    (void)outputs;
    nce_block_pad(block, values, 1, 0);
    nce_block_weights(block, work);
    const double loss = block->kernels->dot(values, work, block->padded);
    memcpy(values, work, block->padded * sizeof *values);
    return loss;
}

static void second_derivatives(const nce_block *block, const double *weights, const double *first,
                               double *second)
{
    (void)weights, (void)first;
    memset(second, 0, block->padded * sizeof *second);
}

const nce_estimator nce_direct = {"direct", loss, second_derivatives};

static double negated_loss(const nce_block *block, double *values, size_t outputs, double *work)
{
    const double total = loss(block, values, outputs, work);
    nce_block_map_with(block, NCE_MULTIPLY, values, values, -1);
    return -total;
}

const nce_estimator nce_log_loss = {"log loss", negated_loss, second_derivatives};
