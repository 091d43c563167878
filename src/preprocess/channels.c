/* Which channels are used, and where each recording keeps them. */
#include "preprocess/signals.h"

#include <fnmatch.h>
#include <math.h>
#include <stdio.h>
#include <string.h>
#include <strings.h>

enum { MANY_CHANNELS = 1000, LISTED = 8, NAMED = 40, NAME_ROOM = 256 };
static const char NO_SIGNALS[] =
    "status,trig*,sti "
    "*,sti[0-9]*,stim*,event*,marker*,annotation*,time*,sample*,*index,counter,epoch,t";

/* Some writers pad names with dots. */
static size_t name_length(const char *name)
{
    size_t length = strlen(name);
    while (length > 0 && strchr(". ", name[length - 1]))
        length--;
    return length;
}

static bool is_same_name(const char *a, const char *b)
{
    return name_length(a) == name_length(b) && strncasecmp(a, b, name_length(a)) == 0;
}

static bool fits(const char *name, const char *pattern)
{
    char plain[NAME_ROOM];
    snprintf(plain, sizeof plain, "%.*s", (int)name_length(name), name);
    return is_same_name(name, pattern) || fnmatch(pattern, plain, FNM_CASEFOLD) == 0;
}

/* Returns how many channels have that name, and gives the last. */
static size_t find(const nce_recording *recording, const char *name, size_t *channel)
{
    size_t found = 0;
    for (size_t j = 0; j < recording->channel_count; j++)
        if (is_same_name(recording->channels[j].name, name)) {
            *channel = j;
            found++;
        }
    return found;
}

static nce_status refuse_name(nce_context *context, const nce_recording *recording,
                              const char *name)
{
    const char *list = "";
    for (size_t j = 0; j < nce_min(LISTED, recording->channel_count); j++)
        NCE_FORMAT(context, &list, "%s%s%s", list, j ? ", " : "", recording->channels[j].name);
    return NCE_FAIL(context, NCE_ERROR_INPUT, "%s has no channel '%s'; its channels are %s%s",
                    recording->name, name, list, recording->channel_count > LISTED ? ", ..." : "");
}

static nce_status locate(nce_context *context, const nce_recording *recording, const char *name,
                         size_t *channel)
{
    const size_t found = find(recording, name, channel);
    if (found > 1)
        return NCE_FAIL(context, NCE_ERROR_INPUT,
                        "%s has %zu channels called '%s': leave them out with --drop",
                        recording->name, found, name);
    return found ? NCE_OK : refuse_name(context, recording, name);
}

nce_status nce_open_tracks(nce_context *context, const nce_recording *const *recordings,
                           size_t count, nce_signals *self)
{
    if (count == 0)
        return NCE_FAIL(context, NCE_ERROR_USAGE, "there is no recording");
    NCE_NEW(context, self->tracks, self->count = count);
    for (size_t t = 0; t < count; t++) {
        const nce_recording *recording = self->tracks[t].recording = recordings[t];
        for (size_t i = 0;
             recording->remarks && i < nce_result_rows(recording->remarks, nce_key_warnings); i++)
            NCE_TRY(nce_warn_of_input(context, "%s",
                                      nce_result_text(recording->remarks, nce_key_warnings, i)));
        if (recording->channel_count == 0)
            return NCE_FAIL(context, NCE_ERROR_INPUT, "%s has no signals%s", recording->name,
                            recording->annotation_count ? ", only annotations" : "");
        if (recording->channel_count > nce_max(MANY_CHANNELS, recording->channels->samples))
            return NCE_FAIL(context, NCE_ERROR_INPUT,
                            "%s has %zu channels of only %zu samples: a table with names needs one "
                            "sample to a row, so transpose it",
                            recording->name, recording->channel_count,
                            recording->channels->samples);
        if (recording->channel_count > NCE_MOST_CHANNELS)
            return NCE_FAIL(context, NCE_ERROR_INPUT, "%s has %zu channels; the limit is %d",
                            recording->name, recording->channel_count, NCE_MOST_CHANNELS);
        NCE_NEW(context, self->tracks[t].channels, NCE_MOST_CHANNELS);
    }
    return NCE_OK;
}

static void keep_channels(nce_signals *self, const bool *unwanted)
{
    size_t kept = 0;
    for (size_t j = 0; j < self->cols; j++) {
        self->names[kept] = self->names[j];
        self->units[kept] = self->units[j];
        self->centre[kept] = self->centre[j];
        self->gains[kept] = self->gains[j];
        for (size_t t = 0; t < self->count; t++)
            self->tracks[t].channels[kept] = self->tracks[t].channels[j];
        kept += !unwanted[j];
    }
    self->cols = kept;
}

nce_status nce_drop_channels(nce_context *context, nce_signals *self, const bool *unwanted,
                             const char *reason)
{
    const char *list = "";
    size_t count = 0;
    for (size_t j = 0; j < self->cols; j++) {
        if (!unwanted[j])
            continue;
        NCE_TRY(nce_append_text(context, nce_key_dropped_channels, self->names[j]));
        if (count <= NAMED)
            NCE_FORMAT(context, &list, "%s%s%s", list, count ? ", " : "",
                       count < NAMED ? self->names[j] : "...");
        count++;
    }
    keep_channels(self, unwanted);
    if (self->cols < 2)
        return NCE_FAIL(context, NCE_ERROR_INPUT,
                        "%s has %zu usable channel%s, and states need two or more%s%s%s%s",
                        self->tracks->recording->name, self->cols, self->cols == 1 ? "" : "s",
                        count ? ". Left out, as " : "", count ? reason : "", count ? ": " : "",
                        list);
    return count ? nce_warn_of_input(context, "%zu channel%s left out, as %s: %s", count,
                                     count > 1 ? "s are" : " is", reason, list)
                 : NCE_OK;
}

/* Sets `marks` to `mark` where a pattern fits. With `strict`, each must fit in some recording. */
static nce_status mark_fitting(nce_context *context, const nce_signals *self, const char *list,
                               bool strict, bool mark, bool *marks)
{
    const char **patterns;
    size_t count;
    NCE_TRY(nce_split(context, list, &patterns, &count));
    for (size_t p = 0; p < count; p++) {
        bool found = !strict;
        for (const nce_track *track = self->tracks; track < self->tracks + self->count; track++)
            for (size_t j = 0; j < track->recording->channel_count; j++)
                found |= fits(track->recording->channels[j].name, patterns[p]);
        if (!found)
            return refuse_name(context, self->tracks->recording, patterns[p]);
        for (size_t j = 0; j < self->cols; j++)
            marks[j] = fits(self->names[j], patterns[p]) ? mark : marks[j];
    }
    return NCE_OK;
}

/* The candidates are the channels of any recording, each once. */
static nce_status list_channels(nce_context *context, nce_signals *self)
{
    const size_t room = (size_t)2 * NCE_MOST_CHANNELS;
    NCE_NEW(context, self->names, room);
    NCE_NEW(context, self->units, room);
    NCE_NEW(context, self->centre, room);
    NCE_NEW(context, self->gains, room);
    for (const nce_track *track = self->tracks; track < self->tracks + self->count; track++) {
        const nce_recording *recording = track->recording, *first = self->tracks->recording;
        if ((recording->unnamed || first->unnamed) &&
            (recording->unnamed != first->unnamed ||
             recording->channel_count != first->channel_count))
            return NCE_FAIL(
                context, NCE_ERROR_INPUT,
                "%s has %zu channels and %s has %zu, and %s has no names to match them by",
                first->name, first->channel_count, recording->name, recording->channel_count,
                recording->unnamed ? recording->name : first->name);
        for (size_t j = 0; j < recording->channel_count && self->cols < NCE_MOST_CHANNELS; j++) {
            size_t known = 0;
            while (known < self->cols &&
                   !is_same_name(self->names[known], recording->channels[j].name))
                known++;
            if (known < self->cols)
                continue;
            self->names[self->cols] = recording->channels[j].name;
            self->units[self->cols++] = recording->channels[j].unit;
        }
    }
    return NCE_OK;
}

static nce_status apply_lists(nce_context *context, nce_signals *self, const char *picked,
                              const char *dropped, bool *unwanted)
{
    memset(unwanted, picked != NULL, self->cols);
    if (picked)
        NCE_TRY(mark_fitting(context, self, picked, true, false, unwanted));
    if (dropped)
        NCE_TRY(mark_fitting(context, self, dropped, true, true, unwanted));
    keep_channels(self, unwanted);
    memset(unwanted, 0, self->cols);
    NCE_TRY(mark_fitting(context, self, NO_SIGNALS, false, true, unwanted));
    const char **names;
    size_t count;
    NCE_TRY(nce_split(context, picked ? picked : "", &names, &count));
    for (size_t j = 0; j < self->cols; j++)
        for (size_t p = 0; p < count; p++)
            unwanted[j] &= !is_same_name(self->names[j], names[p]);
    return nce_drop_channels(context, self, unwanted, "triggers or clocks by name");
}

/* Where none is of the brain, the recording is of something else, and all are taken. */
static nce_status keep_brain(nce_context *context, nce_signals *self, bool *unwanted)
{
    size_t kept = 0;
    bool *of_brain;
    NCE_NEW(context, of_brain, NCE_MOST_CHANNELS);
    memset(unwanted, 0, self->cols);
    for (const nce_track *track = self->tracks; track < self->tracks + self->count; track++) {
        nce_mark_brain(track->recording, of_brain);
        for (size_t j = 0, channel; j < self->cols; j++)
            if (find(track->recording, self->names[j], &channel))
                unwanted[j] |= !of_brain[channel];
    }
    for (size_t j = 0; j < self->cols; j++)
        kept += !unwanted[j];
    if (kept == 0)
        return nce_warn(context, "no channel seems to be of the brain, so all are used");
    return nce_drop_channels(context, self, unwanted, "not of the brain by label, unit or type");
}

static const nce_channel *channel_of(const nce_track *track, size_t j)
{
    return &track->recording->channels[track->channels[j]];
}

/* The rate of most channels, among those that are fast enough for the band if any are. */
static void choose_rate(const nce_signals *self, nce_track *track)
{
    size_t most = 0;
    for (size_t j = 0; j < self->cols; j++) {
        const nce_channel *channel = channel_of(track, j);
        size_t votes = channel->rate > 2 * self->high ? self->cols : 0;
        for (size_t i = 0; i < self->cols; i++)
            votes += channel_of(track, i)->rate == channel->rate;
        if (votes > most || (votes == most && channel->rate > track->rate)) {
            most = votes;
            track->rate = channel->rate;
        }
    }
}

static void count_samples(const nce_signals *self, nce_track *track)
{
    track->samples = SIZE_MAX;
    for (size_t j = 0; j < self->cols; j++)
        track->samples = nce_min(track->samples, channel_of(track, j)->samples);
}

nce_status nce_choose_channels(nce_context *context, nce_signals *self, const char *picked,
                               const char *dropped)
{
    bool *unwanted;
    const char *reason;
    NCE_TRY(list_channels(context, self));
    NCE_NEW(context, unwanted, self->cols);
    NCE_TRY(apply_lists(context, self, picked, dropped, unwanted));
    if (!picked)
        NCE_TRY(keep_brain(context, self, unwanted));
    for (nce_track *track = self->tracks; track < self->tracks + self->count; track++) {
        for (size_t j = 0; j < self->cols; j++)
            if (!(unwanted[j] = !find(track->recording, self->names[j], &track->channels[j])))
                NCE_TRY(locate(context, track->recording, self->names[j], &track->channels[j]));
        NCE_FORMAT(context, &reason, "absent from %s", track->recording->name);
        NCE_TRY(nce_drop_channels(context, self, unwanted, reason));
    }
    for (nce_track *track = self->tracks; track < self->tracks + self->count; track++) {
        choose_rate(self, track);
        for (size_t j = 0; j < self->cols; j++)
            unwanted[j] = channel_of(track, j)->rate != track->rate;
        NCE_FORMAT(context, &reason, "not at the %g Hz of the others in %s", track->rate,
                   track->recording->name);
        NCE_TRY(nce_drop_channels(context, self, unwanted, reason));
        count_samples(self, track);
    }
    return NCE_OK;
}

nce_status nce_find_channels(nce_context *context, nce_signals *self)
{
    for (nce_track *track = self->tracks; track < self->tracks + self->count; track++) {
        const nce_recording *recording = track->recording;
        const bool by_place = recording->unnamed && recording->channel_count == self->cols;
        if (by_place && !nce_is_default_column_name(self->names[0]))
            NCE_TRY(
                nce_warn_of_input(context,
                                  "%s has no names, so its channels are taken to be in the model's "
                                  "order, from %s to %s",
                                  recording->name, self->names[0], self->names[self->cols - 1]));
        for (size_t j = 0; j < self->cols; j++) {
            track->channels[j] = j;
            if (!by_place)
                NCE_TRY(locate(context, recording, self->names[j], &track->channels[j]));
            track->rate = channel_of(track, 0)->rate;
            if (channel_of(track, j)->rate != track->rate)
                return NCE_FAIL(context, NCE_ERROR_INPUT,
                                "%s has '%s' at %g Hz and '%s' at %g Hz, but the model's channels "
                                "need one rate",
                                recording->name, self->names[0], track->rate, self->names[j],
                                channel_of(track, j)->rate);
        }
        count_samples(self, track);
    }
    return NCE_OK;
}
