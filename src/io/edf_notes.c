/* The annotation signals of EDF+. They hold lists, "+onset[\25duration]\24text\24text\24", between
 * NULs. A record's first list begins with an empty text, and its onset is the record's own. */
#include "edf.h"

#include <math.h>
#include <string.h>

enum { TEXT_END = '\24', ONSET_END = '\25' };

typedef struct reader {
    const nce_edf *edf;
    nce_recording *recording;
    size_t record;
    double origin; /* the time of the first sample */
} reader;

static const char *find(const char *at, const char *end, char mark)
{
    const char *found = memchr(at, mark, (size_t)(end - at));
    return found ? found : end;
}

static nce_status damaged(nce_context *context, const reader *self, const char *at,
                          const char *cause)
{
    const nce_file *file = self->edf->file;
    return NCE_FAIL(context, NCE_ERROR_INPUT, "%s: in record %zu, the annotation at byte %td %s",
                    file->path, self->record + 1, at - file->bytes, cause);
}

/* The standard asks for UTF-8. Other bytes are kept as escapes. */
static nce_status add_text(nce_context *context, const reader *self, const char *at,
                           const char *end, double onset, double duration)
{
    NCE_AUTO_FREE char *bytes = strndup(at, (size_t)(end - at));
    NCE_AUTO_FREE char *text = bytes ? nce_utf8_copy(bytes) : NULL;
    return text ? nce_recording_add_annotation(context, self->recording, onset, duration, text)
                : nce_out_of_memory(context, self->edf->file->path);
}

/* Stamps are compared with the time since the last pause, so that rounding cannot add up. */
static nce_status keep_time(nce_context *context, reader *self, double stamp)
{
    const nce_edf *edf = self->edf;
    if (self->record == 0)
        self->origin = stamp;
    if (!edf->discontinuous || !edf->channel_count)
        return NCE_OK;
    const double held = (double)self->record * edf->duration, onset = stamp - self->origin;
    const double due = nce_recording_time(self->recording, held);
    if (fabs(onset - due) < 0.5 / edf->top_rate)
        return NCE_OK;
    if (onset > due)
        return nce_recording_add_pause(context, self->recording, held, onset);
    return NCE_FAIL(context, NCE_ERROR_INPUT,
                    "%s: time goes back: record %zu begins at %.10g s, but the one before it ends "
                    "at %.10g s",
                    edf->file->path, self->record + 1, onset, due);
}

static nce_status read_list(nce_context *context, reader *self, const char *at, const char *end,
                            bool first)
{
    const char *texts = find(at, end, TEXT_END), *mark = find(at, texts, ONSET_END);
    const double onset = nce_edf_number(at, (size_t)(mark - at));
    const double duration =
        mark + 1 < texts ? nce_edf_number(mark + 1, (size_t)(texts - mark - 1)) : 0;
    if (isnan(onset) || (*at != '+' && *at != '-'))
        return damaged(context, self, at, "has an onset that is not a number with a sign");
    if (!(duration >= 0))
        return damaged(context, self, at, "has a duration that is not a number from 0 up");
    if (end[-1] != TEXT_END)
        return damaged(context, self, at, "is cut short");
    if (first && (texts + 1 == end || texts[1] == TEXT_END))
        NCE_TRY(keep_time(context, self, onset));
    else if (first && self->edf->discontinuous)
        return damaged(context, self, at, "should be the record's time stamp");
    for (const char *text = texts + 1, *stop; text < end; text = stop + 1) {
        stop = find(text, end, TEXT_END);
        if (stop > text)
            NCE_TRY(add_text(context, self, text, stop, onset - self->origin, duration));
    }
    return NCE_OK;
}

static nce_status read_signal(nce_context *context, reader *self, size_t index)
{
    const nce_edf *edf = self->edf;
    const char *begin = edf->file->bytes + edf->header_size + self->record * edf->record_size +
                        edf->notes[index].place;
    const char *end = begin + edf->notes[index].samples * edf->width;
    if (index == 0 && edf->discontinuous && !*begin)
        return damaged(context, self, begin, "should be the record's time stamp");
    for (const char *at = begin, *stop; at < end; at = stop + (stop < end)) {
        stop = *at ? find(at, end, '\0') : at;
        if (stop > at)
            NCE_TRY(read_list(context, self, at, stop, index == 0 && at == begin));
    }
    return NCE_OK;
}

nce_status nce_edf_read_notes(nce_context *context, const nce_edf *self, nce_recording *recording)
{
    if (self->discontinuous && !self->note_count)
        return NCE_FAIL(context, NCE_ERROR_INPUT,
                        "%s is discontinuous, but has no annotation signal to time its records",
                        self->file->path);
    for (reader r = {self, recording}; self->note_count && r.record < self->records; r.record++) {
        if (r.record % 1024 == 0)
            NCE_TRY(
                nce_context_progress(context, "reading", (double)r.record / (double)self->records));
        for (size_t n = 0; n < self->note_count; n++)
            NCE_TRY(read_signal(context, &r, n));
    }
    return NCE_OK;
}
