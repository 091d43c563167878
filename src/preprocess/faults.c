/* Finds dead channels, and the samples that cannot be used. What is left makes the spans. */
#include "preprocess/signals.h"

#include <math.h>
#include <string.h>
#include <strings.h>

/* Shares of a channel's blocks, where others live: at which a fit drops it, and a model refuses. */
static const double UNFIT_SHARE = 0.02, DEAD_SHARE = 0.1;
static const double SLOW_SHARE = 0.25;   /* of the changes that the liveliest channel makes */
static const double FLAT_SECONDS = 0.1;  /* that most channels stand still */
enum { FLAT_SAMPLES = 4, FEW_GAPS = 8 }; /* the second cost no channel, even in a tiny file */
enum { STILL = NCE_FAULTS };             /* a fault that is not settled yet */

typedef struct scan {
    const nce_signals *signals;
    const nce_track *track;
} scan;

/* Gives the block's samples of a channel. Before them stands the previous one, or else the second.
 */
static double *read_samples(const nce_track *track, size_t channel, const nce_block *block)
{
    const size_t earlier = block->first > 0;
    double *x = block->scratch + NCE_LANES;
    nce_recording_read(track->recording, track->channels[channel], block->first - earlier,
                       block->rows + earlier, x - earlier);
    x[-1] = earlier ? x[-1] : x[block->rows > 1];
    for (size_t i = block->rows; i < block->padded; i++)
        x[i] = x[i - 1];
    return x;
}

/* The sum of the steps between samples: NaN or infinite if one is missing. */
static double total_steps(const nce_block *block, const double *x)
{
    double *steps = block->scratch + 2 * block->padded;
    block->kernels->apply(NCE_SUBTRACT, steps, nce_vector(x), nce_vector(x - 1), block->padded);
    nce_block_map(block, NCE_ABS, steps, steps);
    return block->kernels->sum(steps, block->padded);
}

/* Moves the samples that are there together, and returns how many they are. */
static size_t close_gaps(const nce_block *block, double *x)
{
    size_t present = 0;
    for (size_t i = 0; i < block->rows; i++)
        if (isfinite(x[i]))
            x[present++] = x[i];
    x[-1] = x[0];
    for (size_t i = present; i < block->padded; i++)
        x[i] = x[i - 1];
    return present;
}

enum { LEVEL, STEPS, LIVE, CHANGES, TALLIES };

/* The last sum counts the samples at which any channel lives. */
static void measure_block(const void *arguments, const nce_block *block, double *sums)
{
    const scan *self = arguments;
    size_t most = 0;
    for (size_t j = 0; j < self->signals->cols; j++, sums += TALLIES) {
        double *x = read_samples(self->track, j, block), steps = total_steps(block, x);
        const size_t present = isfinite(steps) ? block->rows : close_gaps(block, x);
        steps = isfinite(steps) ? steps : total_steps(block, x);
        if ((steps > 0 || self->track->samples == 1) && isfinite(steps)) {
            sums[LEVEL] += x[0] * (double)present;
            sums[STEPS] += steps;
            sums[LIVE] += (double)present;
            most = nce_max(most, present);
            size_t changes = 0;
            for (size_t i = 0; i < present; i++)
                changes += x[i] != (x - 1)[i];
            sums[CHANGES] += (double)changes;
        }
    }
    *sums += (double)most;
}

static nce_status measure_track(nce_context *context, const nce_signals *self,
                                const nce_track *track, double share, double **sums, bool **dead)
{
    const nce_job job = {measure_block, &(scan){self, track}, TALLIES * self->cols + 1, 3,
                         .has_side_effects = true};
    NCE_NEW(context, *sums, job.sums);
    NCE_NEW(context, *dead, self->cols);
    NCE_TRY(nce_run(context, &job, &(nce_source){track->samples}, 1, *sums));
    const double live = (*sums)[job.sums - 1];
    double changes = 0;
    for (size_t j = 0; j < self->cols; j++)
        changes = fmax(changes, (*sums)[j * TALLIES + CHANGES]);
    for (size_t j = 0; j < self->cols; j++)
        (*dead)[j] = (*sums)[j * TALLIES + LIVE] <
                         (1 - share) * live - FEW_GAPS * ((*sums)[j * TALLIES + LIVE] > 0) ||
                     (*sums)[j * TALLIES + CHANGES] < SLOW_SHARE * changes;
    if (live == 0)
        return NCE_FAIL(context, NCE_ERROR_INPUT, "%s is flat or missing throughout",
                        track->recording->name);
    return NCE_OK;
}

/* A first guess, from the steps between samples, so that no recording rules the whitening. */
static void guess_size(const nce_signals *self, nce_track *track, const double *sums,
                       const bool *dead)
{
    double total = 0, count = 0;
    for (size_t j = 0; j < self->cols; j++, sums += TALLIES)
        if (!dead[j]) {
            total +=
                log(sums[STEPS] / sums[LIVE] * nce_unit_factor(self, track, j) * self->gains[j]);
            count += 1;
        }
    track->log_size = self->is_scaled && isfinite(total / count) ? total / count : 0;
}

nce_status nce_measure_channels(nce_context *context, nce_signals *self)
{
    NCE_TRY(nce_context_progress(context, "checking the channels", 0));
    for (nce_track *track = self->tracks; track < self->tracks + self->count; track++) {
        double *sums;
        bool *dead;
        const char *reason;
        NCE_TRY(measure_track(context, self, track, UNFIT_SHARE, &sums, &dead));
        for (size_t j = 0; track == self->tracks && j < self->cols; j++) {
            const double *own = sums + j * TALLIES;
            self->centre[j] = own[LEVEL] / own[LIVE];
            self->gains[j] = own[LIVE] / own[STEPS];
        }
        guess_size(self, track, sums, dead);
        NCE_FORMAT(context, &reason, "flat, slow or missing in %s", track->recording->name);
        NCE_TRY(nce_drop_channels(context, self, dead, reason));
    }
    return NCE_OK;
}

/* Marks the samples that a channel lacks, and those at which most stand still. */
static void mark_block(const void *arguments, const nce_block *block, double *sums)
{
    (void)sums;
    const scan *self = arguments;
    const size_t cols = self->signals->cols;
    unsigned char *faults = self->track->faults + block->first;
    double *still = memset(block->scratch + 3 * block->padded, 0, block->padded * sizeof *still);
    for (size_t j = 0; j < cols; j++) {
        const double *x = read_samples(self->track, j, block), steps = total_steps(block, x);
        for (size_t i = 0; i < block->rows; i++)
            still[i] += x[i] == (x - 1)[i];
        for (size_t i = 0; !isfinite(steps) && i < block->rows; i++)
            faults[i] = isfinite(x[i]) ? faults[i] : NCE_MISSING;
    }
    for (size_t i = 0; i < block->rows; i++)
        if (!faults[i])
            faults[i] = 2 * still[i] > (double)cols ? STILL : NCE_USABLE;
}

/* A long run of still samples is flat, with the one before it. */
static void settle_faults(const nce_track *track)
{
    unsigned char *faults = track->faults;
    for (size_t first = 0, end; first < track->samples; first = end) {
        const unsigned char fault = faults[first];
        for (end = first; end < track->samples && faults[end] == fault;)
            end++;
        if (fault != STILL)
            continue;
        const bool flat = (double)(end - first) >= fmax(FLAT_SAMPLES, FLAT_SECONDS * track->rate);
        memset(faults + first, flat ? NCE_FLAT : NCE_USABLE, end - first);
        if (flat && first && !faults[first - 1])
            faults[first - 1] = NCE_FLAT;
    }
}

static size_t sample_at(const nce_track *track, double held)
{
    return (size_t)fmin((double)track->samples, fmax(0, round(held * track->rate)));
}

/* One with no duration, as MNE puts between joined recordings, takes one sample. */
static void mark_annotations(const nce_track *track)
{
    const nce_recording *recording = track->recording;
    for (size_t a = 0; a < recording->annotation_count; a++) {
        const nce_annotation *note = &recording->annotations[a];
        const size_t first = sample_at(track, nce_recording_held(recording, note->onset));
        const size_t end =
            sample_at(track, nce_recording_held(recording, note->onset + note->duration));
        if (strncasecmp(note->text, "bad", 3) == 0 && first < track->samples &&
            note->onset + note->duration >= 0)
            memset(track->faults + first, NCE_BAD, nce_max(end - first, 1));
    }
}

static nce_status mark_faults(nce_context *context, const nce_signals *self, nce_track *track)
{
    NCE_NEW(context, track->faults, track->samples);
    const nce_job job = {mark_block, &(scan){self, track}, .scratch = 4, .has_side_effects = true};
    const nce_source samples = {track->samples};
    NCE_TRY(nce_run(context, &job, &samples, 1, NULL));
    settle_faults(track);
    mark_annotations(track);
    return NCE_OK;
}

/* Counts the track's spans and rows, and stores the spans if there is room. */
static void add_spans(nce_signals *self, nce_track *track)
{
    const nce_recording *recording = track->recording;
    const bool filtered = self->low > 0 || isfinite(self->high) || track->rate != self->rate;
    const double too_brief = filtered ? nce_filter_reach(self) * track->rate : 0;
    track->row = self->rows;
    for (size_t first = 0, pause = 0, limit = 0, end; first < track->samples;
         first = nce_max(end, first + 1)) {
        for (; limit <= first; pause++)
            limit = pause < recording->pause_count ? sample_at(track, recording->pauses[pause].held)
                                                   : track->samples;
        for (end = first; end < limit && !track->faults[end];)
            end++;
        if ((double)(end - first) <= too_brief) {
            memset(track->faults + first, NCE_BRIEF, end - first);
            continue;
        }
        const size_t rows = (size_t)((double)(end - first - 1) * self->rate / track->rate) + 1;
        if (self->spans)
            self->spans[self->span_count] = (nce_span){track, first, end - first, self->rows, rows};
        self->span_count++;
        self->rows += rows;
    }
    track->rows = self->rows - track->row;
}

static nce_status refuse_dead(nce_context *context, const nce_signals *self, nce_track *track)
{
    double *sums;
    bool *dead;
    NCE_TRY(measure_track(context, self, track, DEAD_SHARE, &sums, &dead));
    for (size_t j = 0; j < self->cols; j++)
        if (dead[j])
            return NCE_FAIL(context, NCE_ERROR_INPUT,
                            "%s: the channel '%s' is flat or missing, and the model needs it: fit "
                            "again with --drop",
                            track->recording->name, self->names[j]);
    guess_size(self, track, sums, dead);
    return NCE_OK;
}

nce_status nce_refuse_dead_channels(nce_context *context, const nce_signals *self)
{
    for (size_t t = 0; t < self->count; t++)
        NCE_TRY(refuse_dead(context, self, self->tracks + t));
    return NCE_OK;
}

static nce_status report_faults(nce_context *context, const nce_track *track)
{
    static const char *const reasons[] = {[NCE_BAD] = "annotated as bad",
                                          [NCE_MISSING] = "with missing values",
                                          [NCE_FLAT] = "flat",
                                          [NCE_BRIEF] = "in pieces too short to filter"};
    double counts[NCE_FAULTS] = {0};
    const char *list = "", *name = track->recording->name;
    for (size_t i = 0; i < track->samples; i++)
        counts[track->faults[i]] += 1;
    for (size_t f = NCE_BAD; f < NCE_FAULTS; f++)
        if (counts[f] > 0)
            NCE_FORMAT(context, &list, "%s%s%.4g s %s", list, *list ? ", " : "",
                       counts[f] / track->rate, reasons[f]);
    if (track->rows == 0)
        return NCE_FAIL(context, NCE_ERROR_INPUT, "%s has no usable samples: it has %s", name,
                        list);
    return *list ? nce_warn_of_input(context, "left out of %s: %s", name, list) : NCE_OK;
}

nce_status nce_find_spans(nce_context *context, nce_signals *self)
{
    NCE_TRY(nce_context_progress(context, "looking for flat spans", 0));
    for (nce_track *track = self->tracks; track < self->tracks + self->count; track++) {
        NCE_TRY(mark_faults(context, self, track));
        add_spans(self, track);
        NCE_TRY(report_faults(context, track));
    }
    NCE_NEW(context, self->spans, self->span_count);
    self->span_count = self->rows = 0;
    for (nce_track *track = self->tracks; track < self->tracks + self->count; track++)
        add_spans(self, track);
    return NCE_OK;
}
