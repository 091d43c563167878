/* With G = log p − offset, the loss is Σ_data softplus(−G) + Σ_noise softplus(G). */
#include "estimators/estimator.h"

#include <math.h>

static double loss(const nce_block *block, double *values, size_t outputs, double *work)
{
    (void)outputs, (void)work;
    const nce_source *source = block->source;
    const double sign = source->is_data ? -1 : 1;
    nce_block_pad(block, values, 1, -sign * INFINITY);
    return block->kernels->logistic(values, source->offset + block->first,
                                    source->counts ? source->counts + block->first : NULL, sign,
                                    source->weight, block->padded, block->ahead);
}

/* h (1 − h) */
static void second_derivatives(const nce_block *block, const double *weights, const double *first,
                               double *second)
{
    for (size_t i = 0; i < block->padded; i++)
        second[i] = weights[i] > 0 ? fabs(first[i]) * (1 - fabs(first[i]) / weights[i]) : 0;
}

double nce_chance_loss(double data, double noise)
{
    return data * log1p(noise / data) + noise * log1p(data / noise);
}

const nce_estimator nce_contrastive = {"nce", loss, second_derivatives};
