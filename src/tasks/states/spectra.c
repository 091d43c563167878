/* What each state is: its power in each channel, and its spectrum. That is the cosine transform of
 * the lagged products whose middle lies in the state, so it needs no visit to last a whole cycle.
 */
#include "engine/dense.h"
#include "tasks/states/learning.h"

#include <math.h>
#include <string.h>

enum { FREQUENCIES = 53, MOST_LAGS = 100, LAGGED_ROWS = 100000 };
static const double LONGEST_LAG = 0.5; /* seconds, or two cycles of the band's lower edge */

typedef struct measuring {
    const double *posterior;
    size_t k, cols, lags, every; /* one block in so many gives the products past lag 0 */
    double *sums;
} measuring;

/* The sums of the values, and then of each lag's products. A state has a row in each: a number for
 * each channel, and last their weight. */
static size_t place_of(const measuring *self, size_t moment, size_t state)
{
    return (moment * self->k + state) * (self->cols + 1);
}

static void measure_block(const void *arguments, const nce_block *block, double *sums)
{
    const measuring *self = arguments;
    const size_t k = self->k, cols = self->cols, width = nce_padded(cols + 1),
                 moments = 1 + (block->number % self->every ? 1 : self->lags);
    const float *rows = block->values;
    float *terms = (float *)block->scratch, *weights = terms + block->padded * width;
    memset(terms, 0, block->padded * width * sizeof *terms);
    nce_dense_pack(weights, k, self->posterior + block->first * k, block->rows, k);
    for (size_t moment = 0; moment < nce_min(moments, 1 + block->rows); moment++) {
        const size_t lag = moment ? moment - 1 : 0;
        nce_block pairs = *block;
        pairs.rows -= lag;
        for (size_t i = 0; i < pairs.rows; i++) {
            const float *row = rows + i * block->stride;
            if (moment)
                block->kernels->float_loops->multiply(
                    terms + i * width, row, row + lag * block->stride, 1, nce_padded(cols));
            else
                memcpy(terms + i * width, row, cols * sizeof *row);
            terms[i * width + cols] = 1;
        }
        nce_dense_accumulate(&pairs, sums + place_of(self, moment, 0),
                             (nce_dense){weights + lag / 2 * k, k, k},
                             (nce_dense){terms, cols + 1, width});
    }
}

static double weight_of(const measuring *self, size_t moment, size_t state)
{
    return self->sums[place_of(self, moment, state) + self->cols];
}

/* It is 0 if the state has no such pair. */
static double covariance_of(const measuring *self, size_t lag, size_t state, size_t channel)
{
    const double weight = weight_of(self, 1 + lag, state);
    if (!(weight > 0))
        return 0;
    return self->sums[place_of(self, 1 + lag, state) + channel] / weight -
           pow(self->sums[place_of(self, 0, state) + channel] / weight_of(self, 0, state), 2);
}

/* For each hertz, under a Hann window of lags. Each channel counts against its own variance. */
static void find_spectrum(const measuring *self, size_t state, const double *variances,
                          const double *frequencies, double rate, double *spectrum)
{
    for (size_t lag = 0; lag < self->lags; lag++) {
        double term = 0;
        for (size_t j = 0; j < self->cols; j++)
            term += covariance_of(self, lag, state, j) / variances[j] / (double)self->cols;
        term *= (lag ? 2 : 1) * (1 + cos(M_PI * (double)lag / (double)self->lags)) / rate;
        for (size_t f = 0; f < FREQUENCIES; f++)
            spectrum[f] += term * cos(2 * M_PI * frequencies[f] * (double)lag / rate);
    }
    for (size_t f = 0; f < FREQUENCIES; f++)
        spectrum[f] = fmax(0, spectrum[f]);
}

nce_status nce_describe_spectra(nce_context *context, const nce_signals *signals,
                                const double *posterior, size_t k)
{
    const size_t cols = signals->cols;
    const double high = fmin(signals->high, signals->rate / 2),
                 longest = signals->low > 0 ? fmax(LONGEST_LAG, 2 / signals->low) : INFINITY;
    measuring self = {posterior, k, cols, (size_t)fmin(MOST_LAGS, ceil(longest * signals->rate)),
                      signals->rows / LAGGED_ROWS + 1};
    const nce_job job = {measure_block, &self, place_of(&self, 1 + self.lags, 0),
                         (nce_padded(cols + 1) + nce_padded(k)) / 2};
    double *variances, *power, *spectra, frequencies[FREQUENCIES];
    nce_source filtered;
    NCE_NEW(context, self.sums, job.sums);
    NCE_NEW(context, variances, cols);
    NCE_NEW(context, power, k * cols);
    NCE_NEW(context, spectra, k * FREQUENCIES);
    NCE_TRY(nce_context_progress(context, "describing the states", 0));
    NCE_TRY(nce_filtered_source(context, signals, &filtered));
    NCE_TRY(nce_run(context, &job, &filtered, 1, self.sums));
    double log_size = 0; /* all recordings count at their mean size */
    for (size_t t = 0; t < signals->count; t++)
        log_size += signals->tracks[t].log_size / (double)signals->count;
    for (size_t t = 0; t < k * cols; t++) {
        const double variance = fmax(0, covariance_of(&self, 0, t / cols, t % cols));
        power[t] = variance * pow(exp(log_size) / signals->gains[t % cols], 2);
        variances[t % cols] += variance * weight_of(&self, 0, t / cols) / (double)signals->rows;
    }
    for (size_t f = 0; f < FREQUENCIES; f++)
        frequencies[f] = signals->low + (high - signals->low) * (double)f / (FREQUENCIES - 1);
    for (size_t c = 0; c < k; c++)
        find_spectrum(&self, c, variances, frequencies, signals->rate, spectra + c * FREQUENCIES);
    NCE_TRY(nce_put_vector(context, nce_key_frequencies, frequencies, FREQUENCIES));
    NCE_TRY(nce_put_matrix(context, nce_key_spectra, spectra, k, FREQUENCIES));
    return nce_put_matrix(context, nce_key_power, power, k, cols);
}
