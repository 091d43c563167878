/* With G = log p − offset, the loss is Σ_noise exp(G) − Σ_data (log p + 1). The first sum estimates
 * N times the model's mass. The best c makes that mass 1, and the loss minus the log-likelihood. */
#include "estimators/estimator.h"

static double loss(const nce_block *block, double *values, size_t outputs, double *work)
{
    (void)outputs;
    const nce_kernels *kernels = block->kernels;
    const size_t n = block->padded;
    if (block->source->is_data) {
        const double total = nce_direct.loss(block, values, 1, work);
        nce_block_map_with(block, NCE_MULTIPLY, values, values, -1);
        return kernels->sum(values, n) - total;
    }
    nce_block_add(block, values, -1, block->source->offset + block->first);
    nce_block_map(block, NCE_EXP, values, values);
    nce_block_weights(block, work);
    kernels->apply(NCE_GUARD, values, nce_vector(work), nce_vector(values), n);
    return kernels->sum(values, n);
}

static void second_derivatives(const nce_block *block, const double *weights, const double *first,
                               double *second)
{
    (void)weights;
    nce_block_map_with(block, NCE_MULTIPLY, second, first, !block->source->is_data);
}

const nce_estimator nce_likelihood = {"likelihood", loss, second_derivatives};
