/* From recordings to whitened rows: one row for each time point at the working rate. */
#ifndef NCE_PREPROCESS_SIGNALS_H
#define NCE_PREPROCESS_SIGNALS_H

#include "core/recording.h"
#include "preprocess/whitening.h"

enum { NCE_MOST_CHANNELS = 4096, NCE_MOST_DELAYS = 16 };

/* Why a sample is left out. */
typedef enum nce_fault {
    NCE_USABLE,
    NCE_BAD,
    NCE_MISSING,
    NCE_FLAT,
    NCE_BRIEF,
    NCE_FAULTS
} nce_fault;

/* A recording, as far as it is used. */
typedef struct nce_track {
    const nce_recording *recording;
    size_t *channels; /* its number for each kept channel */
    double rate;
    double log_size; /* by which it is divided, to be like the others */
    size_t samples;
    unsigned char *faults; /* an nce_fault for each sample */
    size_t row, rows;
} nce_track;

/* Usable samples with no pause among them. No filter reaches beyond one. */
typedef struct nce_span {
    const nce_track *track;
    size_t first, samples;
    size_t row, rows;
} nce_span;

typedef struct nce_signals {
    nce_track *tracks;
    nce_span *spans;
    size_t count, span_count, rows;

    /* The rest is part of a fit. */
    size_t cols;
    const char **names, **units;
    double *centre, *gains; /* these bring each channel to a size that suits floats */
    double low, high, rate; /* hertz */
    double smoothing;       /* seconds */
    bool is_scaled;         /* each recording to one overall size */
    nce_whitening whitening;
    size_t delays, added; /* the time points on each side, and the dimensions that they add */
    double *delay_axes;
} nce_signals;

/* channels.c. The first makes the tracks, and one of the next two gives them their channels. */
nce_status nce_open_tracks(nce_context *context, const nce_recording *const *recordings,
                           size_t count, nce_signals *self);
nce_status nce_choose_channels(nce_context *context, nce_signals *self, const char *picked,
                               const char *dropped);
nce_status nce_find_channels(nce_context *context, nce_signals *self);
/* Leaves out, with a warning, the channels that are `unwanted` for that reason. */
nce_status nce_drop_channels(nce_context *context, nce_signals *self, const bool *unwanted,
                             const char *reason);

/* sensors.c */
void nce_mark_brain(const nce_recording *recording, bool *marks);
/* Takes a channel's values to the unit of the fit. */
double nce_unit_factor(const nce_signals *self, const nce_track *track, size_t channel);

/* faults.c. The first also drops dead channels, and sets `centre` and `gains`. */
nce_status nce_measure_channels(nce_context *context, nce_signals *self);
nce_status nce_refuse_dead_channels(nce_context *context, const nce_signals *self);
nce_status nce_find_spans(nce_context *context, nce_signals *self);

/* band_pass.c */
nce_status nce_check_band(nce_context *context, const nce_signals *self);
double nce_working_rate(const nce_signals *self);
/* In seconds, on each side. */
double nce_filter_reach(const nce_signals *self);
/* The band-passed rows, which are made as a job reads them. */
nce_status nce_filtered_source(nce_context *context, const nce_signals *signals,
                               nce_source *source);

/* How many neighbouring rows count as one, if the band is filled evenly. */
double nce_rows_a_sample(const nce_signals *self);

/* signals.c */
nce_status nce_learn_signal_axes(nce_context *context, nce_signals *self, size_t most);
nce_status nce_whiten_signals(nce_context *context, const nce_signals *self, nce_table *rows);
nce_status nce_save_signals(nce_context *context, const nce_signals *self);
nce_status nce_load_signals(nce_context *context, const nce_result *fit, nce_signals *self);

/* delays.c. The second replaces whitened rows by wider ones, which begin with them. */
nce_status nce_learn_delays(nce_context *context, nce_signals *self, const nce_table *rows);
nce_status nce_add_delays(nce_context *context, const nce_signals *self, nce_table *rows);
/* The rows between two delays. */
size_t nce_delay_step(const nce_signals *self);
nce_status nce_save_delays(nce_context *context, const nce_signals *self);
nce_status nce_load_delays(nce_context *context, const nce_result *fit, nce_signals *self);

/* smoothing.c: replaces a table of floats, with one row for each of the signals'. */
enum { NCE_MOST_COMPONENTS = 256 };
nce_status nce_smooth_components(nce_context *context, const nce_signals *signals,
                                 nce_table *components);

#endif
