/* Cuts each recording into equal segments. One block in the middle of each is held out: scattered
 * points would be named by their neighbours. */
#include "tasks/states/learning.h"

#include <math.h>

enum { ENOUGH_ROWS = 4000 };
enum {
    FEWEST_SEGMENTS = 4,
    USUAL_MOST_SEGMENTS = 500,
    MOST_SEGMENTS = 5000,
    FEWEST_ROWS = 2,
    HELD_PART = 8
};
static const double USUAL_SECONDS = 2;

static size_t segments_in(const nce_track *track, double length)
{
    return (size_t)fmax(1, round((double)track->rows / length));
}

static nce_status count_segments(nce_context *context, const nce_signals *signals, double seconds,
                                 size_t *count)
{
    const double total = (double)signals->rows / signals->rate;
    const char *name = signals->tracks->recording->name;
    if (!(seconds * signals->rate >= FEWEST_ROWS))
        return NCE_FAIL(context, NCE_ERROR_USAGE,
                        "a segment must have %d time points, which at %g Hz is %.3g s or more",
                        FEWEST_ROWS, signals->rate, FEWEST_ROWS / signals->rate);
    for (size_t t = 0; t < signals->count; t++)
        *count += segments_in(&signals->tracks[t], seconds * signals->rate);
    if (*count < FEWEST_SEGMENTS || *count > MOST_SEGMENTS)
        return NCE_FAIL(context, NCE_ERROR_INPUT,
                        "%s%s %.4g s of usable signal, which is too %s for segments of %g s: "
                        "learning takes %d to %d of them",
                        name, signals->count > 1 ? " and the others have" : " has", total,
                        *count < FEWEST_SEGMENTS ? "short" : "long", seconds, FEWEST_SEGMENTS,
                        MOST_SEGMENTS);
    if (signals->rows < ENOUGH_ROWS)
        return nce_warn(context,
                        "there are only %zu time points, so the network may learn them by heart, "
                        "and the states may not hold for other recordings",
                        signals->rows);
    return NCE_OK;
}

nce_status nce_cut_segments(nce_context *context, const nce_signals *signals, double seconds,
                            nce_segments *self)
{
    if (seconds == 0)
        seconds = fmax(USUAL_SECONDS, fmax(HELD_PART, (double)signals->rows / USUAL_MOST_SEGMENTS) /
                                          signals->rate);
    *self = (nce_segments){.length = seconds * signals->rate};
    NCE_TRY(count_segments(context, signals, seconds, &self->count));
    NCE_NEW(context, self->labels, signals->rows);
    NCE_NEW(context, self->rows, signals->rows);
    NCE_NEW(context, self->tracks, self->count);
    size_t label = 0, held = signals->rows;
    for (const nce_track *track = signals->tracks; track < signals->tracks + signals->count;
         track++)
        for (size_t s = 0, count = segments_in(track, seconds * signals->rate); s < count;
             s++, label++) {
            const size_t first = track->row + track->rows * s / count,
                         length = track->row + track->rows * (s + 1) / count - first;
            const size_t block = length / HELD_PART, before = (length - block) / 2;
            self->tracks[label] = (size_t)(track - signals->tracks);
            for (size_t i = 0; i < length; i++) {
                self->labels[first + i] = label;
                self->rows[i >= before && i < before + block ? --held : self->training++] =
                    first + i;
            }
        }
    NCE_TRY(nce_put_number(context, nce_key_segments, (double)self->count));
    return nce_put_number(context, nce_key_segment_seconds, seconds);
}
