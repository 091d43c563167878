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

/* The data's own source only keeps the density above zero there. */
static double paired_loss(const nce_block *block, double *values, size_t outputs, double *work)
{
    (void)outputs;
    const nce_source *source = block->source;
    const size_t n = block->padded;
    double loss = 0;
    for (size_t i = 0; i < n; i++) {
        const bool counts = i < block->rows;
        loss += counts && (source->is_data || i % 2 == 0) && !isfinite(values[i]) ? INFINITY : 0;
        work[i] = counts && i % 2 && !source->is_data ? values[i] - values[i - 1] : -INFINITY;
    }
    if (!source->is_data)
        loss += block->kernels->logistic(work, source->offset + block->first, NULL, 1,
                                         source->weight, n, NULL);
    for (size_t i = 0; i < n; i++)
        values[i] = source->is_data ? 0 : i % 2 ? work[i] : -work[i + 1];
    return loss;
}

const nce_estimator nce_paired = {"pairs", paired_loss};
