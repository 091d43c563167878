/* The last stage, whitening; and all that a fit keeps of the stages. */
#include "preprocess/signals.h"

#include <math.h>

static const double STRANGE = 5; /* a factor between the sizes of two recordings */
static const double MEAN_LOG_OF_A_NORMAL = -0.6351814227307391;
enum { MEASURED_VALUES = 1000000 };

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
    return nce_put_number(context, nce_key_signal_rank, (double)rank);
}

/* The log of the values' geometric mean size, which is 0 for white Gaussian rows. Neither an
 * artefact nor a strong rhythm in a few dimensions moves it much. */
static double log_size_of(const nce_table *rows, const nce_track *track)
{
    double total = 0, count = 0;
    for (size_t i = 0; i < track->rows; i += track->rows * rows->cols / MEASURED_VALUES + 1)
        for (size_t j = 0; j < rows->cols; j++, count++)
            total += logf(1e-15F + fabsf(nce_row_of_floats(rows, track->row + i)[j]));
    return total / count - MEAN_LOG_OF_A_NORMAL;
}

static nce_status settle_size(nce_context *context, const nce_signals *self, nce_track *track,
                              const nce_table *rows)
{
    const double log_size = log_size_of(rows, track), size = exp(log_size);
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
