/* Labels recordings by a fit. Each sample takes the nearest row of its span. */
#include "tasks/predict.h"
#include "tasks/states/lasting.h"

#include <math.h>
#include <string.h>

#define LEFT_OUT SIZE_MAX

typedef struct samples {
    size_t count;
    size_t *rows;
} samples;

static nce_status place_samples(nce_context *context, const nce_signals *signals, samples *self)
{
    double *times;
    for (size_t t = 0; t < signals->count; t++)
        self->count += signals->tracks[t].samples;
    NCE_NEW(context, self->rows, self->count);
    NCE_NEW(context, times, self->count);
    const nce_span *span = signals->spans, *end = span + signals->span_count;
    size_t at = 0;
    for (const nce_track *track = signals->tracks; track < signals->tracks + signals->count;
         at += track++->samples) {
        for (size_t i = 0; i < track->samples; i++) {
            times[at + i] = nce_recording_time(track->recording, (double)i / track->rate);
            self->rows[at + i] = LEFT_OUT;
        }
        for (; span < end && span->track == track; span++)
            for (size_t i = 0; i < span->samples; i++)
                self->rows[at + span->first + i] =
                    span->row + nce_min(span->rows - 1,
                                        (size_t)((double)i * signals->rate / track->rate + 0.5));
    }
    return nce_put_vector(context, nce_key_time, times, self->count);
}

static nce_status spread(nce_context *context, samples all, const nce_table *rows, double **values)
{
    NCE_NEW(context, *values, all.count * rows->cols);
    for (size_t i = 0, at = 0; i < all.count; i++)
        for (size_t j = 0; j < rows->cols; j++)
            (*values)[at++] = all.rows[i] == LEFT_OUT ? NAN : nce_table_value(rows, all.rows[i], j);
    return NCE_OK;
}

/* Replaces the rows' posterior, in the result, by that of the samples. */
static nce_status label_samples(nce_context *context, samples all)
{
    const bool certain = isnan(nce_result_number(context->result, nce_key_estimated_errors));
    const size_t k = nce_result_columns(context->result, nce_key_posterior);
    nce_allocation *mark = nce_memory_mark(context);
    const double *values = nce_result_values(context->result, nce_key_posterior);
    const nce_table rows = nce_table_view(NULL, values, NCE_FLOAT64, 0, k, k);
    double *posterior;
    NCE_TRY(spread(context, all, &rows, &posterior));
    NCE_TRY(nce_set_posterior(context, posterior, all.count, k));
    nce_memory_release(context, mark);
    return certain ? nce_put_number(context, nce_key_estimated_errors, NAN) : NCE_OK;
}

static nce_status load_network(nce_context *context, const nce_result *fit, size_t inputs,
                               nce_model *network)
{
    nce_definition definition = {&nce_maxout, inputs};
    double *theta;
    NCE_TRY(
        nce_saved_count(context, fit, nce_key_layers, NCE_MOST_MAXOUT_LAYERS, &definition.layers));
    NCE_TRY(
        nce_saved_count(context, fit, nce_key_components, NCE_MOST_COMPONENTS, &definition.units));
    NCE_TRY(nce_model_new(context, &definition, 1, network));
    NCE_TRY(nce_saved_values(context, fit, nce_key_network, network->size, 1, &theta));
    nce_model_load(network, theta, 1, network->size);
    return NCE_OK;
}

static nce_status assign_rows(nce_context *context, const nce_result *fit, const nce_excerpt *data)
{
    nce_allocation *mark = nce_memory_mark(context);
    nce_table features = data->components;
    nce_filters filters;
    double *spare, *scale;
    NCE_TRY(nce_load_filters(context, fit, data->rows.cols, &filters));
    if (filters.count) {
        NCE_TRY(nce_saved_values(context, fit, nce_key_scale, 1, 1, &scale));
        NCE_NEW(context, spare, data->rows.rows * filters.k);
        NCE_TRY(nce_make_features(context, &filters, *scale, data, spare, &features));
    }
    NCE_TRY(nce_predict_clusters(context, fit, &features, true));
    nce_memory_release(context, mark);
    return nce_result_kind(fit, nce_key_chain) == NCE_ABSENT
               ? NCE_OK
               : nce_apply_chain(context, fit, &data->signals);
}

static nce_status predict(nce_context *context, const nce_result *fit,
                          const nce_recording *const *recordings, size_t count, bool with_features)
{
    const char *task;
    nce_signals signals;
    nce_model network;
    nce_table rows, components;
    NCE_TRY(nce_saved_text(context, fit, nce_key_task, 0, &task));
    if (strcmp(task, "states") != 0)
        return NCE_FAIL(context, NCE_ERROR_INPUT, "recordings need a model from nce states");
    NCE_TRY(nce_load_signals(context, fit, &signals));
    NCE_TRY(load_network(context, fit, signals.whitening.outputs + signals.added, &network));
    NCE_TRY(nce_open_tracks(context, recordings, count, &signals));
    NCE_TRY(nce_find_channels(context, &signals));
    NCE_TRY(nce_check_band(context, &signals));
    NCE_TRY(nce_refuse_dead_channels(context, &signals));
    NCE_TRY(nce_find_spans(context, &signals));
    NCE_TRY(nce_whiten_signals(context, &signals, &rows));
    NCE_TRY(nce_add_delays(context, &signals, &rows));
    NCE_TRY(nce_find_components(context, &rows, &network, &components));
    NCE_TRY(nce_smooth_components(context, &signals, &components));
    NCE_TRY(assign_rows(context, fit, &(nce_excerpt){signals, rows, components}));

    const double *posterior = nce_result_values(context->result, nce_key_posterior);
    const size_t k = nce_result_columns(context->result, nce_key_posterior);
    samples all = {0};
    double *features;
    NCE_TRY(nce_describe_dynamics(context, &signals, posterior, k));
    NCE_TRY(nce_describe_spectra(context, &signals, posterior, k));
    NCE_TRY(place_samples(context, &signals, &all));
    NCE_TRY(label_samples(context, all));
    if (!with_features)
        return NCE_OK;
    NCE_TRY(spread(context, all, &components, &features));
    return nce_put_matrix(context, nce_key_features, features, all.count, components.cols);
}

nce_status nce_predict_states(nce_context *context, const nce_result *fit,
                              const nce_recording *const *recordings, size_t count,
                              bool with_features, nce_result **prediction)
{
    NCE_TRY(nce_call_begin(context));
    return nce_call_end(context, predict(context, fit, recordings, count, with_features),
                        prediction);
}
