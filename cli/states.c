/* nce states */
#include "report.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

const struct poptOption recording_options[] = {
    VALUE_OPTION("rate", 0, OPTION_RATE, "HZ", "the sampling rate of arrays and tables"),
    VALUE_OPTION("features", 0, OPTION_FEATURES, "FILE", "save the learned components as .npy"),
    VALUE_OPTION("annotations", 0, OPTION_ANNOTATIONS, "FILE", "save the states as .txt, for MNE"),
    VALUE_OPTION("occupancy", 0, OPTION_OCCUPANCY, "FILE",
                 "save each recording's occupancies, lifetimes and switching rates as CSV"),
    POPT_TABLEEND,
};

static const struct poptOption options[] = {
    MORE_OPTIONS(clustering_options),
    VALUE_OPTION("letter-case", 0, OPTION_LETTER_CASE, "RULE",
                 "ignore or keep, for labels that differ only in case"),
    MORE_OPTIONS(recording_options),
    POPT_TABLEEND,
};

nce_status read_recordings(run *self, size_t first)
{
    const char *annotations = self->options[OPTION_ANNOTATIONS],
               *dot = annotations ? strrchr(annotations, '.') : NULL;
    if (dot && strcasecmp(dot, ".txt") != 0)
        return NCE_FAIL(self->context, NCE_ERROR_USAGE,
                        "--annotations takes a .txt file: MNE goes by the ending, and reads a .csv "
                        "as milliseconds");
    char *end = self->options[OPTION_RATE];
    const double rate = end ? strtod(end, &end) : 0;
    if (end && (*end || !(rate > 0 && isfinite(rate))))
        return NCE_FAIL(self->context, NCE_ERROR_USAGE, "--rate takes a number above 0, not '%s'",
                        self->options[OPTION_RATE]);
    self->recordings = calloc(self->argument_count, sizeof(nce_recording *));
    if (!self->recordings)
        return NCE_FAIL(self->context, NCE_ERROR_MEMORY, "out of memory");
    for (size_t a = first; a < self->argument_count; a++)
        NCE_TRY(nce_read_recording(self->context, self->arguments[a],
                                   self->options[OPTION_ENCODING], rate,
                                   &self->recordings[self->recording_count++]));
    return NCE_OK;
}

static const nce_recording *const *recordings_of(const run *self)
{
    return (const nce_recording *const *)self->recordings;
}

nce_status predict_states(run *self)
{
    FILE *stream;
    NCE_TRY(nce_predict_states(self->context, self->fit, recordings_of(self), self->recording_count,
                               self->options[OPTION_FEATURES], &self->prediction));
    NCE_TRY(read_truth(self, nce_result_rows(self->prediction, nce_key_cluster),
                       "the recorded signal"));
    if (self->truth)
        NCE_TRY(nce_confusion(self->context, self->prediction, self->truth, &self->confusion));
    NCE_TRY(open_output(self, OPTION_FEATURES, &stream));
    if (stream)
        NCE_TRY(nce_write_features(self->context, self->prediction, stream));
    NCE_TRY(open_output(self, OPTION_ANNOTATIONS, &stream));
    if (stream)
        NCE_TRY(nce_write_annotations(self->context, self->prediction, stream));
    NCE_TRY(open_output(self, OPTION_OCCUPANCY, &stream));
    if (stream)
        NCE_TRY(nce_write_occupancy(self->context, self->prediction, stream));
    return write_plot(self);
}

static json_t *report(const run *self)
{
    json_t *object = json_object();
    ADD_ENTRIES(object, self->fit, nce_key_method, nce_key_k, nce_key_signal_rank,
                nce_key_dimensions, nce_key_layers, nce_key_components, nce_key_segments,
                nce_key_rate, nce_key_band_low, nce_key_band_high, nce_key_variance_kept,
                nce_key_segment_seconds, nce_key_smooth_seconds, nce_key_epochs,
                nce_key_segment_accuracy, nce_key_chance_accuracy, nce_key_objective,
                nce_key_channels, nce_key_dropped_channels, nce_key_alike_points, nce_key_scaled,
                nce_key_delays, nce_key_spiky_sources, nce_key_carry_over);
    add_choices(self, object);
    add_dynamics(self, object);
    return object;
}

static void print(const run *self)
{
    const nce_result *fit = self->fit;
    printf("%zu channels, whitened to %.0f dimensions (%.0f%% of the variance) at %.4g Hz\n",
           nce_result_rows(fit, nce_key_channels), nce_result_number(fit, nce_key_dimensions),
           100 * nce_result_number(fit, nce_key_variance_kept),
           nce_result_number(fit, nce_key_rate));
    if (nce_result_number(fit, nce_key_spiky_sources) > 0)
        printf("%.0f more held rare, brief spikes, as of heartbeats or blinks, and are left out\n",
               nce_result_number(fit, nce_key_spiky_sources));
    printf("%.0f segments of about %.3g s: held-out accuracy %.1f%%, chance %.1f%%\n",
           nce_result_number(fit, nce_key_segments),
           nce_result_number(fit, nce_key_segment_seconds),
           100 * nce_result_number(fit, nce_key_segment_accuracy),
           100 * nce_result_number(fit, nce_key_chance_accuracy));
    printf("%.0f components, clustered by %s\n", nce_result_number(fit, nce_key_components),
           nce_result_text(fit, nce_key_method, 0));
    print_choices(stdout, self->fit);
    if (!isnan(nce_result_number(fit, nce_key_carry_over)))
        printf("On unseen stretches the states beat surrogates by %.1f standard deviations%s\n",
               nce_result_number(fit, nce_key_carry_over),
               nce_result_number(fit, nce_key_k) > 1 ? ""
                                                     : ", which is too few: there are no states");
    print_dynamics(self);
}

static nce_status fit(run *self, nce_states_options *settings)
{
    NCE_TRY(configure_clustering(self, settings));
    NCE_TRY(read_recordings(self, 0));
    return nce_states(self->context, settings, recordings_of(self), self->recording_count,
                      &self->fit);
}

static nce_status execute(run *self)
{
    nce_states_options *settings = nce_states_options_new();
    const nce_status status = fit(self, settings);
    nce_states_options_free(settings);
    NCE_TRY(status);
    NCE_TRY(predict_states(self));
    NCE_TRY(write_fit(self));
    return finish(self, self->fit, report(self), print);
}

const command states_command = {
    "states", "RECORDING... -k K", "find brain states in recordings", 1, SIZE_MAX, options,
    execute};
