/* The inside of a recording. */
#ifndef NCE_CORE_RECORDING_H
#define NCE_CORE_RECORDING_H

#include "core/context.h"

#include <nce/recording.h>

typedef struct nce_channel {
    char *name, *unit;
    double rate;
    size_t samples;
    nce_answer of_brain; /* as its owner says */
} nce_channel;

typedef struct nce_annotation {
    double onset, duration;
    char *text;
} nce_annotation;

typedef struct nce_pause {
    double held, onset;
} nce_pause;

struct nce_recording {
    char *name;
    nce_samples_fn read;
    void (*release)(void *user);
    void *user;
    nce_channel *channels;
    nce_annotation *annotations;
    nce_pause *pauses;
    size_t channel_count, annotation_count, pause_count;
    nce_result *remarks; /* its reader's `warnings`, or NULL */
    bool unnamed;        /* the channels have only their default names */
};

/* The inverse of nce_recording_time. A time within a pause gives the pause's place. */
double nce_recording_held(const nce_recording *self, double time);

#endif
