/* What each state is: its power in each channel, and its spectrum. That is the cosine transform of
 * the lagged products whose middle lies in the state, so it needs no visit to last a whole cycle.
 */
#include "core/linalg.h"
#include "tasks/states/learning.h"

#include <math.h>

enum { FREQUENCIES = 53, MOST_LAGS = 100, LAGGED_ROWS = 100000 };
static const double LONGEST_LAG = 0.5; /* seconds, or two cycles of the band's lower edge */

typedef struct measuring {
    const double *posterior;
    size_t k, lags, every; /* one block in so many gives lagged products */
} measuring;

/* A state's sums are its weight, each channel's power, and for each lag the products and their
 * weight. */
static size_t width_of(const measuring *self, size_t cols)
{
    return 1 + cols + 2 * self->lags;
}

static void add_lags(const measuring *self, const nce_block *block, double *sums)
{
    const size_t k = self->k, n = block->padded, width = width_of(self, block->cols);
    double *products = block->scratch;
    block->kernels->floats->inner(&(nce_product){block->rows, block->rows, nce_padded(block->cols),
                                                 block->values, block->values, products,
                                                 block->stride, block->stride, n});
    for (size_t c = 0; c < k; c++, sums += width)
        for (size_t lag = 0; lag < self->lags; lag++)
            for (size_t i = lag; i < block->rows; i++) {
                const double weight = self->posterior[(block->first + i - lag / 2) * k + c];
                sums[2 * lag] += weight * products[i * n + i - lag];
                sums[2 * lag + 1] += weight;
            }
}

static void measure_block(const void *arguments, const nce_block *block, double *sums)
{
    const measuring *self = arguments;
    const size_t cols = block->cols, width = width_of(self, cols);
    for (size_t i = 0; i < block->rows; i++)
        for (size_t c = 0; c < self->k; c++) {
            const float *row = (const float *)block->values + i * block->stride;
            const double weight = self->posterior[(block->first + i) * self->k + c];
            sums[c * width] += weight;
            for (size_t j = 0; j < cols; j++)
                sums[c * width + 1 + j] += weight * row[j] * row[j];
        }
    if (block->number % self->every == 0)
        add_lags(self, block, sums + 1 + cols);
}

/* For each hertz, under a Hann window of lags. */
static double density_at(const double *products, size_t lags, double frequency, double rate)
{
    double total = 0;
    for (size_t lag = 0; lag < lags && products[2 * lag + 1] > 0; lag++)
        total += (lag ? 1 : 0.5) * (1 + cos(M_PI * (double)lag / (double)lags)) *
                 cos(2 * M_PI * frequency * (double)lag / rate) * products[2 * lag] /
                 products[2 * lag + 1];
    return fmax(0, 2 * total / rate);
}

nce_status nce_describe_spectra(nce_context *context, const nce_signals *signals,
                                const double *posterior, size_t k)
{
    const size_t cols = signals->cols;
    const double high = fmin(signals->high, signals->rate / 2),
                 longest = signals->low > 0 ? fmax(LONGEST_LAG, 2 / signals->low) : INFINITY;
    const measuring self = {posterior, k, (size_t)fmin(MOST_LAGS, ceil(longest * signals->rate)),
                            signals->rows / LAGGED_ROWS + 1};
    const size_t width = width_of(&self, cols);
    double *sums, *power, *spectra, frequencies[FREQUENCIES], overall = 0;
    nce_source filtered;
    NCE_NEW(context, sums, k * width);
    NCE_NEW(context, power, k * cols);
    NCE_NEW(context, spectra, k * FREQUENCIES);
    NCE_TRY(nce_context_progress(context, "describing the states", 0));
    NCE_TRY(nce_filtered_source(context, signals, &filtered));
    const nce_job job = {measure_block, &self, k * width, nce_source_block_rows(&filtered)};
    NCE_TRY(nce_run(context, &job, &filtered, 1, sums));
    for (size_t t = 0; t < k * cols; t++) {
        const double *own = sums + t / cols * width;
        power[t] = own[1 + t % cols] / *own / pow(signals->gains[t % cols], 2);
        overall += own[1 + t % cols] / (double)signals->rows;
    }
    for (size_t f = 0; f < FREQUENCIES; f++) {
        frequencies[f] = signals->low + (high - signals->low) * (double)f / (FREQUENCIES - 1);
        for (size_t c = 0; c < k; c++)
            spectra[c * FREQUENCIES + f] =
                density_at(sums + c * width + 1 + cols, self.lags, frequencies[f], signals->rate) /
                overall;
    }
    NCE_TRY(nce_put_vector(context, nce_key_frequencies, frequencies, FREQUENCIES));
    NCE_TRY(nce_put_matrix(context, nce_key_spectra, spectra, k, FREQUENCIES));
    return nce_put_matrix(context, nce_key_power, power, k, cols);
}
