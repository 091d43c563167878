#include "core/recording.h"

#include "core/entries.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

nce_status nce_recording_new(nce_context *context, const char *name, nce_samples_fn read,
                             void (*release)(void *user), void *user, nce_recording **recording)
{
    nce_recording *self = *recording = malloc(sizeof *self);
    if (self)
        *self = (nce_recording){strdup(name), read, release, user};
    if (self && self->name)
        return NCE_OK;
    free(self);
    *recording = NULL;
    return nce_no_memory(context, name);
}

void nce_recording_free(nce_recording *self)
{
    if (!self)
        return;
    for (size_t j = 0; j < self->channel_count; j++) {
        free(self->channels[j].name);
        free(self->channels[j].unit);
    }
    for (size_t a = 0; a < self->annotation_count; a++)
        free(self->annotations[a].text);
    if (self->release)
        self->release(self->user);
    free(self->channels);
    free(self->annotations);
    nce_result_free(self->remarks);
    free(self->pauses);
    free(self->name);
    free(self);
}

/* A list has room up to the next power of two. */
static nce_status make_room(nce_context *context, const nce_recording *self, void *list,
                            size_t count, size_t size)
{
    if (count & (count - 1))
        return NCE_OK;
    void *larger = reallocarray(*(void **)list, nce_max(1, 2 * count), size);
    *(void **)list = larger ? larger : *(void **)list;
    return larger ? NCE_OK : nce_no_memory(context, self->name);
}

nce_status nce_recording_add_channel(nce_context *context, nce_recording *self, const char *name,
                                     const char *unit, double rate, size_t samples)
{
    if (!(rate > 0 && isfinite(rate)))
        return NCE_FAIL(context, NCE_ERROR_USAGE, "%s: the sampling rate must be above 0, not %g",
                        self->name, rate);
    NCE_TRY(make_room(context, self, &self->channels, self->channel_count, sizeof(nce_channel)));
    const nce_channel channel = {strdup(name), strdup(unit), rate, samples};
    self->channels[self->channel_count++] = channel;
    return channel.name && channel.unit ? NCE_OK : nce_no_memory(context, self->name);
}

nce_status nce_recording_describe_channel(nce_context *context, nce_recording *self, size_t index,
                                          const char *unit, nce_answer of_brain)
{
    if (index >= self->channel_count)
        return NCE_FAIL(context, NCE_ERROR_USAGE, "%s has no channel %zu", self->name, index);
    char *copy = strdup(unit);
    if (!copy)
        return nce_no_memory(context, self->name);
    free(self->channels[index].unit);
    self->channels[index].unit = copy;
    self->channels[index].of_brain = of_brain;
    return NCE_OK;
}

nce_status nce_recording_add_warning(nce_context *context, nce_recording *self, const char *text)
{
    if (!self->remarks)
        NCE_TRY(nce_result_new(context, &self->remarks));
    return nce_result_add_text(context, self->remarks, nce_key_warnings, text);
}

nce_status nce_recording_add_annotation(nce_context *context, nce_recording *self, double onset,
                                        double duration, const char *text)
{
    if (!(isfinite(onset) && duration >= 0))
        return NCE_FAIL(context, NCE_ERROR_INPUT, "%s: the annotation '%s' has no valid time",
                        self->name, text);
    NCE_TRY(make_room(context, self, &self->annotations, self->annotation_count,
                      sizeof(nce_annotation)));
    char *copy = strdup(text);
    self->annotations[self->annotation_count++] = (nce_annotation){onset, duration, copy};
    return copy ? NCE_OK : nce_no_memory(context, self->name);
}

nce_status nce_recording_add_pause(nce_context *context, nce_recording *self, double held,
                                   double onset)
{
    const nce_pause last = self->pause_count ? self->pauses[self->pause_count - 1] : (nce_pause){0};
    if (!(held > last.held && onset - held > last.onset - last.held && isfinite(onset)))
        return NCE_FAIL(context, NCE_ERROR_INPUT,
                        "%s: after %g s of samples its time goes back, to %g s", self->name, held,
                        onset);
    NCE_TRY(make_room(context, self, &self->pauses, self->pause_count, sizeof(nce_pause)));
    self->pauses[self->pause_count++] = (nce_pause){held, onset};
    return NCE_OK;
}

const char *nce_recording_name(const nce_recording *self)
{
    return self->name;
}

const char *nce_recording_channel(const nce_recording *self, size_t index, const char **unit,
                                  double *rate, size_t *samples)
{
    if (index >= self->channel_count)
        return NULL;
    if (unit)
        *unit = self->channels[index].unit;
    if (rate)
        *rate = self->channels[index].rate;
    if (samples)
        *samples = self->channels[index].samples;
    return self->channels[index].name;
}

const char *nce_recording_annotation(const nce_recording *self, size_t index, double *onset,
                                     double *duration)
{
    if (index >= self->annotation_count)
        return NULL;
    if (onset)
        *onset = self->annotations[index].onset;
    if (duration)
        *duration = self->annotations[index].duration;
    return self->annotations[index].text;
}

double nce_recording_time(const nce_recording *self, double held)
{
    const double rounding = 1e-9;
    size_t before = 0;
    for (size_t after = self->pause_count; before < after;) {
        const size_t middle = (before + after) / 2;
        if (self->pauses[middle].held <= held + rounding)
            before = middle + 1;
        else
            after = middle;
    }
    return before ? held - self->pauses[before - 1].held + self->pauses[before - 1].onset : held;
}

double nce_recording_held(const nce_recording *self, double time)
{
    double held = time;
    for (const nce_pause *p = self->pauses; p && p < self->pauses + self->pause_count; p++)
        if (held > p->held)
            held = p->held + fmax(0, time - p->onset);
    return held;
}

void nce_recording_read(const nce_recording *self, size_t channel, size_t first, size_t count,
                        double *values)
{
    self->read(self->user, channel, first, count, values);
}
