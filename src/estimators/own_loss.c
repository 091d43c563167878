/* The loss is the sum of the model's outputs. */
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
