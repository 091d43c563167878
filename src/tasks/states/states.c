/* From recordings to states, from start to end. */
#include "tasks/states/learning.h"

#include <math.h>
#include <string.h>

enum { DIMENSIONS = 64, LAYERS = 2, COMPONENTS = 20, MOST_EPOCHS = 100000 };
static const double LOW = 4, HIGH = 30, TOP_SHARE = 0.45; /* hertz; of a rate too low for that */
static const double LEAST_GAIN = 0.1;                     /* nats */
static const double SUSPICIOUS = 0.8;                     /* of the way from chance to certainty */

static nce_status check_options(nce_context *context, const nce_states_options *options,
                                bool *lasting)
{
    const nce_cluster_method *method;
    if (options->layers > NCE_MOST_MAXOUT_LAYERS || options->components > NCE_MOST_COMPONENTS ||
        options->epochs > MOST_EPOCHS)
        return NCE_FAIL(context, NCE_ERROR_USAGE,
                        "the limits are %d layers, %d components and %d epochs",
                        NCE_MOST_MAXOUT_LAYERS, NCE_MOST_COMPONENTS, MOST_EPOCHS);
    if (options->delays > NCE_MOST_DELAYS)
        return NCE_FAIL(context, NCE_ERROR_USAGE, "the limit is %d delays", NCE_MOST_DELAYS);
    if (strcmp(options->scale, "recording") != 0 && strcmp(options->scale, "none") != 0)
        return NCE_FAIL(context, NCE_ERROR_USAGE, "--scale takes recording or none, not '%s'",
                        options->scale);
    if (!(options->smooth >= 0 && isfinite(options->smooth)))
        return NCE_FAIL(context, NCE_ERROR_USAGE, "the smoothing must be finite, and 0 or more");
    if (options->dwell < 0 || options->dwell > 1e9)
        return NCE_FAIL(context, NCE_ERROR_USAGE, "the dwell must be from 0 to 1e9");
    if (!isnan(options->band.high))
        NCE_TRY(nce_check_band(
            context, &(nce_signals){.low = options->band.low, .high = options->band.high}));
    NCE_TRY(nce_cluster_check(context, &options->clustering));
    NCE_TRY(nce_cluster_method_named(context, options->clustering.method, &method));
    *lasting = method->form == NCE_SOFTMAXES && options->dwell != 0;
    if (options->dwell > 0 && !*lasting)
        return NCE_FAIL(context, NCE_ERROR_USAGE,
                        "a baseline judges each time point alone, so it takes no dwell");
    *lasting &= options->clustering.k.most > 1;
    return NCE_OK;
}

static void shrink_band(nce_signals *signals)
{
    for (size_t t = 0; t < signals->count; t++)
        if (2 * signals->high > signals->tracks[t].rate)
            signals->high = TOP_SHARE * signals->tracks[t].rate;
    signals->low = signals->high / 4 < 0.05 ? 0 : fmin(LOW, signals->high / 4);
}

static nce_status prepare(nce_context *context, const nce_states_options *options, bool lasting,
                          nce_signals *signals, nce_segments *segments, nce_table *rows)
{
    NCE_TRY(nce_choose_channels(context, signals, options->channels, options->drop));
    if (isnan(options->band.high))
        shrink_band(signals);
    NCE_TRY(nce_check_band(context, signals));
    signals->rate = nce_working_rate(signals);
    NCE_TRY(nce_measure_channels(context, signals));
    NCE_TRY(nce_find_spans(context, signals));
    NCE_TRY(nce_cut_segments(context, signals, options->segment, lasting, segments));
    NCE_TRY(nce_learn_signal_axes(context, signals,
                                  options->dimensions ? options->dimensions : DIMENSIONS));
    NCE_TRY(nce_whiten_signals(context, signals, rows));
    if (lasting)
        NCE_TRY(nce_remove_spikes(context, segments, options->clustering.k.most, signals, rows));
    NCE_TRY(nce_learn_delays(context, signals, rows));
    return nce_add_delays(context, signals, rows);
}

/* Chance is the share of the longest segment. Neighbouring points are alike, so the margin counts
 * two for each cycle of the band's width. A few states among many segments hardly raise the
 * accuracy, but they lower the loss. States that are judged on unseen stretches need no such check.
 */
static nce_status check_accuracy(nce_context *context, const nce_signals *signals,
                                 const nce_segments *segments, bool is_judged, double accuracy,
                                 double loss)
{
    const double chance = (double)segments->longest / (double)(segments->training + segments->held);
    const double points =
        (double)segments->held * fmin(1, 2 * (signals->high - signals->low) / signals->rate);
    if (!is_judged && !(accuracy > chance + 3 * sqrt(chance * (1 - chance) / points)) &&
        !(loss < -log(chance) - LEAST_GAIN))
        NCE_TRY(nce_warn(context,
                         "held-out segment accuracy is %.1f%%, near the %.1f%% of chance: the "
                         "signal hardly changes from segment to segment, so the states may mean "
                         "nothing, unless they are far shorter than a segment. Try another band or "
                         "segment length",
                         100 * accuracy, 100 * chance));
    if (accuracy > chance + SUSPICIOUS * (1 - chance))
        NCE_TRY(nce_warn(
            context,
            "held-out segment accuracy is %.1f%%, which is suspiciously high: the network may name "
            "segments by slow drift, and the states then follow that. Raise the band's lower edge",
            100 * accuracy));
    NCE_TRY(nce_put_number(context, nce_key_segment_accuracy, accuracy));
    return nce_put_number(context, nce_key_chance_accuracy, chance);
}

static nce_status learn(nce_context *context, const nce_states_options *options,
                        const nce_recording *const *recordings, size_t count)
{
    nce_signals signals = {.low = options->band.low,
                           .high = isnan(options->band.high) ? HIGH : options->band.high,
                           .smoothing = options->smooth,
                           .is_scaled = strcmp(options->scale, "none") != 0,
                           .delays = options->delays};
    nce_segments segments;
    nce_table rows, components;
    bool lasting;
    NCE_TRY(check_options(context, options, &lasting));
    NCE_TRY(nce_open_tracks(context, recordings, count, &signals));
    NCE_TRY(prepare(context, options, lasting, &signals, &segments, &rows));

    nce_definition definition = {&nce_maxout, rows.cols,
                                 options->components ? options->components : COMPONENTS,
                                 options->layers ? options->layers : LAYERS};
    nce_model body, network;
    double accuracy, loss;
    NCE_TRY(nce_model_new(context, &definition, 1, &body));
    definition.classes = segments.count;
    NCE_TRY(nce_model_new(context, &definition, 1, &network));
    NCE_TRY(nce_learn_segments(context, &rows, &segments, options->epochs, &network));
    NCE_TRY(nce_test_network(context, &rows, &segments, &network, &accuracy, &loss));
    NCE_TRY(check_accuracy(context, &signals, &segments, lasting, accuracy, loss));

    nce_model_load(&body, network.theta, 1, body.size);
    NCE_TRY(nce_find_components(context, &rows, &body, &components));
    NCE_TRY(nce_smooth_components(context, &signals, &components));
    const nce_table head = nce_table_view("the head", network.theta + body.size, NCE_FLOAT64,
                                          segments.count, body.outputs, body.outputs + 1);
    NCE_TRY(nce_find_states(context, options, lasting,
                            &(nce_learned){&signals, &segments, &body, rows, components}, head));
    NCE_TRY(nce_put_text(context, nce_key_task, "states"));
    NCE_TRY(nce_save_signals(context, &signals));
    NCE_TRY(nce_put_number(context, nce_key_layers, (double)definition.layers));
    NCE_TRY(nce_put_number(context, nce_key_components, (double)body.outputs));
    return nce_put_vector(context, nce_key_network, body.theta, body.size);
}

nce_status nce_states(nce_context *context, const nce_states_options *options,
                      const nce_recording *const *recordings, size_t count, nce_result **fit)
{
    NCE_TRY(nce_call_begin(context));
    return nce_call_end(context, learn(context, options, recordings, count), fit);
}
