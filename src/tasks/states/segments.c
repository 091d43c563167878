/* Cuts each recording into equal segments. One block in the middle of each is held out: scattered
 * points would be named by their neighbours. Of too many segments, an evenly spread sample is
 * taken. A fifth of the time may be kept from the whole fit, to judge its states. */
#include "tasks/states/learning.h"

#include <math.h>
#include <string.h>

enum { ENOUGH_ROWS = 4000 };
enum { FEWEST_SEGMENTS = 4, MOST_SEGMENTS = 500, FEWEST_ROWS = 2, HELD_PART = 8 };
static const double USUAL_SECONDS = 2, UNSEEN_SHARE = 0.2;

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
    if (*count < FEWEST_SEGMENTS)
        return NCE_FAIL(context, NCE_ERROR_INPUT,
                        "%s%s %.4g s of usable signal, which is too short for segments of %g s: "
                        "learning takes %d or more of them",
                        name, signals->count > 1 ? " and the others have" : " has", total, seconds,
                        FEWEST_SEGMENTS);
    if (signals->rows < ENOUGH_ROWS)
        return nce_warn(context,
                        "there are only %zu time points, so the network may learn them by heart, "
                        "and the states may not hold for other recordings",
                        signals->rows);
    return NCE_OK;
}

/* The rows that are held out fill the list from its end. */
static void add_segment(nce_segments *self, size_t rows, size_t track, size_t first, size_t length)
{
    const size_t block = length / HELD_PART, before = (length - block) / 2;
    self->longest = nce_max(self->longest, length);
    for (size_t i = 0; i < length; i++) {
        self->labels[first + i] = self->count;
        self->rows[i >= before && i < before + block ? rows - ++self->held : self->training++] =
            first + i;
    }
    self->tracks[self->count++] = track;
}

/* Steps of the golden ratio spread them evenly, and in no period that an experiment could share. */
static bool is_unseen(size_t stretch)
{
    return fmod(((double)stretch + 0.5) * (sqrt(5) - 1) / 2, 1) < UNSEEN_SHARE;
}

nce_status nce_cut_segments(nce_context *context, const nce_signals *signals, double seconds,
                            bool keeps_some, nce_segments *self)
{
    size_t all = 0, seen = 0;
    if (seconds == 0)
        seconds = fmax(USUAL_SECONDS, HELD_PART / signals->rate);
    *self = (nce_segments){.length = seconds * signals->rate};
    NCE_TRY(count_segments(context, signals, seconds, &all));
    const size_t together =
        nce_max(1, nce_min((size_t)ceil(USUAL_SECONDS / seconds), all / FEWEST_SEGMENTS));
    for (size_t number = 0; number < all; number++)
        seen += !(keeps_some && is_unseen(number / together));
    const size_t wanted = nce_min(seen, MOST_SEGMENTS);
    NCE_NEW(context, self->labels, signals->rows);
    NCE_NEW(context, self->rows, signals->rows);
    NCE_NEW(context, self->unseen, signals->rows);
    NCE_NEW(context, self->tracks, wanted);
    memset(self->labels, 0xff, signals->rows * sizeof *self->labels);
    for (size_t t = 0, number = 0, met = 0; t < signals->count; t++) {
        const nce_track *track = signals->tracks + t;
        for (size_t s = 0, count = segments_in(track, self->length); s < count; s++, number++) {
            const size_t first = track->rows * s / count, end = track->rows * (s + 1) / count;
            if (keeps_some && is_unseen(number / together))
                memset(self->unseen + track->row + first, true, end - first);
            else if (++met * wanted >= (self->count + 1) * seen)
                add_segment(self, signals->rows, t, track->row + first, end - first);
        }
    }
    NCE_TRY(nce_put_number(context, nce_key_segments, (double)self->count));
    return nce_put_number(context, nce_key_segment_seconds, seconds);
}
