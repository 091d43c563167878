/* The last stage, whitening; and all that a fit keeps of the stages. */
#include "preprocess/signals.h"

#include "core/linalg.h"

#include <math.h>
#include <stdlib.h>

static const double STRANGE = 5; /* a factor between the sizes of two recordings */
static const double MEAN_LOG_OF_A_NORMAL = -0.6351814227307391;
static const double QUIET = 0.05; /* the share of the windows */
enum { WINDOW_ROWS = 32, WINDOW_VALUES = 500, MOST_WINDOWS = 2000 };

/* Whether the channels' steps sum to nothing, at the start of every span. */
static bool has_average_reference(const nce_signals *self)
{
    double totals = 0, sizes = 0;
    for (const nce_span *span = self->spans; span < self->spans + self->span_count; span++) {
        double values[WINDOW_ROWS], sums[WINDOW_ROWS] = {0};
        const size_t count = nce_min(WINDOW_ROWS, span->samples);
        for (size_t j = 0; j < self->cols; j++) {
            nce_recording_read(span->track->recording, span->track->channels[j], span->first, count,
                               values);
            for (size_t i = 1; i < count; i++) {
                const double step =
                    (values[i] - values[i - 1]) * nce_unit_factor(self, span->track, j);
                sums[i] += step;
                sizes += fabs(step);
            }
        }
        for (size_t i = 1; i < count; i++)
            totals += fabs(sums[i]);
    }
    return totals < 1e-3 * sizes;
}

/* The whitening then subtracts the average itself, so that new recordings may have any reference.
 */
static void subtract_average(const nce_signals *self)
{
    const size_t cols = self->cols;
    for (size_t d = 0; d < self->whitening.outputs; d++) {
        double *line = self->whitening.matrix + d * (cols + 1);
        const double common = nce_dot(line, self->gains, cols) / (double)cols;
        for (size_t j = 0; j < cols; j++)
            line[j] -= common / self->gains[j];
    }
}

nce_status nce_learn_signal_axes(nce_context *context, nce_signals *self, size_t most)
{
    nce_source filtered;
    size_t rank, constant;
    self->whitening = (nce_whitening){self->cols, most, true};
    NCE_TRY(nce_context_progress(context, "filtering", 0));
    NCE_TRY(nce_filtered_source(context, self, &filtered));
    NCE_TRY(nce_whitening_fit(context, &filtered, &self->whitening, &rank, &constant));
    if (constant < self->cols)
        return NCE_FAIL(
            context, NCE_ERROR_INPUT,
            "%s: the channel '%s' has no usable signal in the band: leave it out with --drop",
            self->tracks->recording->name, self->names[constant]);
    if (rank < self->cols && has_average_reference(self))
        subtract_average(self);
    return nce_put_number(context, nce_key_signal_rank, (double)rank);
}

/* The mean log of the sizes of values, which is 0 for white Gaussian ones. Neither an artefact nor
 * a strong rhythm in a few dimensions moves it much. */
static double log_size_of(const nce_table *rows, size_t first, size_t count)
{
    double total = 0;
    for (size_t i = first; i < first + count; i++)
        for (size_t j = 0; j < rows->cols; j++)
            total += logf(1e-15F + fabsf(nce_row_of_floats(rows, i)[j]));
    return total / (double)(count * rows->cols) - MEAN_LOG_OF_A_NORMAL;
}

/* That of a recording's quiet windows, so that it does not depend on how often a loud state comes.
 */
static nce_status measure_size(nce_context *context, const nce_table *rows, const nce_track *track,
                               double *log_size)
{
    const size_t window = nce_min(track->rows, nce_max(WINDOW_ROWS, WINDOW_VALUES / rows->cols)),
                 count = nce_min(track->rows / window, MOST_WINDOWS);
    double *sizes;
    NCE_NEW(context, sizes, count);
    for (size_t w = 0; w < count; w++)
        sizes[w] = log_size_of(rows, track->row + w * track->rows / count, window);
    qsort(sizes, count, sizeof *sizes, nce_compare_doubles);
    *log_size = sizes[(size_t)(QUIET * (double)count)];
    return NCE_OK;
}

static nce_status settle_size(nce_context *context, const nce_signals *self, nce_track *track,
                              const nce_table *rows)
{
    double log_size;
    NCE_TRY(measure_size(context, rows, track, &log_size));
    const double size = exp(log_size);
    if (self->is_scaled) {
        float *values = nce_row_of_floats(rows, track->row);
        for (size_t i = 0; i < track->rows * nce_padded(rows->cols); i++)
            values[i] *= (float)(1 / size);
        track->log_size += log_size;
    }
    if (self->is_scaled || (size < STRANGE && size > 1 / STRANGE))
        return NCE_OK;
    return nce_warn_of_input(
        context,
        "%s is typically %.2g times the size of the fitted signal, so its states may "
        "mean little: check its unit and its reference, and look for large artefacts",
        track->recording->name, size);
}

nce_status nce_whiten_signals(nce_context *context, const nce_signals *self, nce_table *rows)
{
    nce_source filtered;
    NCE_TRY(nce_context_progress(context, "whitening", 0));
    NCE_TRY(nce_table_of_floats(context, self->tracks->recording->name, self->rows,
                                self->whitening.outputs, rows));
    NCE_TRY(nce_filtered_source(context, self, &filtered));
    const nce_source target = nce_source_of_table(rows, NCE_FEATURES, NULL, 1);
    NCE_TRY(nce_transform(context, &filtered, self->whitening.matrix, &target));
    for (size_t t = 0; t < self->count; t++)
        NCE_TRY(settle_size(context, self, self->tracks + t, rows));
    return NCE_OK;
}

nce_status nce_save_signals(nce_context *context, const nce_signals *self)
{
    const size_t cols = self->cols;
    for (size_t j = 0; j < cols; j++) {
        NCE_TRY(nce_append_text(context, nce_key_channels, self->names[j]));
        NCE_TRY(nce_append_text(context, nce_key_channel_units, self->units[j]));
    }
    NCE_TRY(nce_put_vector(context, nce_key_channel_centres, self->centre, cols));
    NCE_TRY(nce_put_vector(context, nce_key_channel_gains, self->gains, cols));
    NCE_TRY(nce_put_number(context, nce_key_band_low, self->low));
    NCE_TRY(nce_put_number(context, nce_key_band_high, isinf(self->high) ? NAN : self->high));
    NCE_TRY(nce_put_number(context, nce_key_rate, self->rate));
    NCE_TRY(nce_put_number(context, nce_key_smooth_seconds, self->smoothing));
    NCE_TRY(nce_put_number(context, nce_key_dimensions, (double)self->whitening.outputs));
    NCE_TRY(nce_put_number(context, nce_key_scaled, self->is_scaled));
    NCE_TRY(nce_save_delays(context, self));
    return nce_whitening_save(context, &self->whitening);
}

nce_status nce_load_signals(nce_context *context, const nce_result *fit, nce_signals *self)
{
    const size_t cols = nce_result_rows(fit, nce_key_channels);
    *self = (nce_signals){.cols = cols, .whitening = {cols, .standardizes = true}};
    const double high = nce_result_number(fit, nce_key_band_high);
    self->low = nce_result_number(fit, nce_key_band_low);
    self->high = isnan(high) ? INFINITY : high;
    self->rate = nce_result_number(fit, nce_key_rate);
    self->smoothing = nce_result_number(fit, nce_key_smooth_seconds);
    if (!(self->smoothing >= 0))
        return nce_saved_damaged(context, nce_key_smooth_seconds);
    if (cols > NCE_MOST_CHANNELS)
        return nce_saved_damaged(context, nce_key_channels);
    if (!(self->rate > 2 * self->low && self->rate < 1e9) ||
        nce_check_band(context, self) != NCE_OK)
        return nce_saved_damaged(context, nce_key_rate);
    NCE_NEW(context, self->names, cols);
    NCE_NEW(context, self->units, cols);
    for (size_t j = 0; j < cols; j++) {
        NCE_TRY(nce_saved_text(context, fit, nce_key_channels, j, &self->names[j]));
        NCE_TRY(nce_saved_text(context, fit, nce_key_channel_units, j, &self->units[j]));
    }
    NCE_TRY(nce_saved_values(context, fit, nce_key_channel_centres, cols, 1, &self->centre));
    NCE_TRY(nce_saved_values(context, fit, nce_key_channel_gains, cols, 1, &self->gains));
    NCE_TRY(nce_saved_count(context, fit, nce_key_dimensions, cols, &self->whitening.outputs));
    self->is_scaled = nce_result_number(fit, nce_key_scaled) == 1;
    NCE_TRY(nce_load_delays(context, fit, self));
    return nce_whitening_load(context, fit, &self->whitening);
}
