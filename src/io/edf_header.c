/* EDF's header: 256 bytes on the file, then each field in turn for all of the signals. */
#include "edf.h"
#include "text.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { BLOCK = 256, MOST = 99999999 };

typedef struct field {
    const char *name;
    size_t offset, size; /* a signal's offset counts once for each signal */
    double least, most;
    bool whole;
} field;

static const field header_size = {"header size", 184, 8, 0, MOST, true},
                   record_count = {"number of records", 236, 8, -1, MOST, true},
                   duration = {"record duration", 244, 8, 0, MOST},
                   signal_count = {"number of signals", 252, 4, 1, 9999, true};
static const field label = {"label", 0, 16}, unit = {"unit", 96, 8},
                   physical_min = {"physical minimum", 104, 8, -1e99, 1e99},
                   physical_max = {"physical maximum", 112, 8, -1e99, 1e99},
                   digital_min = {"digital minimum", 120, 8, -MOST, MOST, true},
                   digital_max = {"digital maximum", 128, 8, -MOST, MOST, true},
                   sample_count = {"number of samples in a record", 216, 8, 1, MOST, true};

/* The fields of the file, or of one signal. */
typedef struct part {
    const nce_edf *edf;
    size_t begin, count, index;
    char place[96]; /* for messages */
} part;

static const char *trimmed(const part *self, const field *which, size_t *size)
{
    const char *bytes = self->edf->file->bytes + self->begin + self->count * which->offset +
                        self->index * which->size;
    *size = strnlen(bytes, which->size);
    while (*size && bytes[*size - 1] == ' ')
        --*size;
    for (; *size && *bytes == ' '; bytes++)
        --*size;
    return bytes;
}

double nce_edf_number(const char *bytes, size_t size)
{
    char cell[NCE_EDF_NUMBER_ROOM] = "";
    if (size < sizeof cell)
        memcpy(cell, bytes, size);
    char *comma = strchr(cell, ',');
    if (comma)
        *comma = '.';
    return nce_cell_number(cell);
}

static nce_status read_number(nce_context *context, const part *self, const field *which,
                              double *value)
{
    size_t size;
    const char *bytes = trimmed(self, which, &size);
    *value = nce_edf_number(bytes, size);
    if (*value >= which->least && *value <= which->most &&
        (!which->whole || *value == floor(*value)))
        return NCE_OK;
    char shown[NCE_EDF_NUMBER_ROOM] = "";
    for (size_t i = 0; i < size; i++)
        shown[i] = (char)(bytes[i] >= ' ' && bytes[i] <= '~' ? bytes[i] : '?');
    return NCE_FAIL(context, NCE_ERROR_INPUT,
                    "%s: %sthe %s is '%s', not a %snumber from %.8g to %.8g", self->edf->file->path,
                    self->place, which->name, shown, which->whole ? "whole " : "", which->least,
                    which->most);
}

static nce_status read_text(nce_context *context, const part *self, const field *which, char **text)
{
    const char *path = self->edf->file->path, *encoding = self->edf->encoding;
    size_t size;
    bool whole;
    const char *bytes = trimmed(self, which, &size);
    NCE_TRY(nce_decode_text(context, path, bytes, size, encoding ? encoding : "ISO-8859-1", text,
                            &whole));
    return whole ? NCE_OK
                 : NCE_FAIL(context, NCE_ERROR_INPUT, "%s: %sthe %s is not %s text", path,
                            self->place, which->name, encoding);
}

/* The standard spells micro as u. Recorders also write µ or μ, in Latin-1, UTF-8 or Shift JIS. */
static nce_status read_unit(nce_context *context, const part *self, char **text)
{
    static const char *const micro[] = {"\xb5V", "\xc2\xb5V", "\xce\xbcV", "\x83\xcaV"};
    size_t size;
    const char *bytes = trimmed(self, &unit, &size);
    for (size_t m = 0; m < sizeof micro / sizeof *micro; m++)
        if (size == strlen(micro[m]) && memcmp(bytes, micro[m], size) == 0)
            return (*text = strdup("µV")) ? NCE_OK
                                          : nce_out_of_memory(context, self->edf->file->path);
    return read_text(context, self, &unit, text);
}

static nce_status read_scale(nce_context *context, const part *fields, nce_edf_signal *signal)
{
    double physical, digital;
    NCE_TRY(read_number(context, fields, &physical_min, &signal->physical_min));
    NCE_TRY(read_number(context, fields, &physical_max, &physical));
    NCE_TRY(read_number(context, fields, &digital_min, &signal->digital_min));
    NCE_TRY(read_number(context, fields, &digital_max, &digital));
    const double steps = digital - signal->digital_min;
    signal->gain = steps == 0 ? 0 : (physical - signal->physical_min) / steps;
    return NCE_OK;
}

typedef struct names {
    char *label, *unit;
} names;

static nce_status read_signal(nce_context *context, nce_edf *self, size_t index, names *channels)
{
    part fields = {self, BLOCK, self->signal_count, index};
    names *name = &channels[self->channel_count];
    double samples;
    snprintf(fields.place, sizeof fields.place, "in signal %zu, ", index + 1);
    free(name->label); /* an annotation signal leaves its own here */
    NCE_TRY(read_text(context, &fields, &label, &name->label));
    snprintf(fields.place, sizeof fields.place, "in signal %zu (%s), ", index + 1, name->label);
    NCE_TRY(read_number(context, &fields, &sample_count, &samples));
    const bool note =
        strcmp(name->label, "EDF Annotations") == 0 || strcmp(name->label, "BDF Annotations") == 0;
    nce_edf_signal *signal =
        note ? &self->notes[self->note_count++] : &self->channels[self->channel_count++];
    *signal = (nce_edf_signal){self->record_size, (size_t)samples};
    self->record_size += signal->samples * self->width;
    if (note)
        return NCE_OK;
    NCE_TRY(read_unit(context, &fields, &name->unit));
    return read_scale(context, &fields, signal);
}

static nce_status require_header(nce_context *context, const nce_file *file, size_t size)
{
    return file->size >= size
               ? NCE_OK
               : NCE_FAIL(context, NCE_ERROR_INPUT,
                          "%s is truncated: its header takes %zu bytes, but it has %zu", file->path,
                          size, file->size);
}

static nce_status count_signals(nce_context *context, nce_edf *self)
{
    const part fields = {self, .count = 1};
    double signals, size;
    NCE_TRY(require_header(context, self->file, BLOCK));
    NCE_TRY(read_number(context, &fields, &signal_count, &signals));
    NCE_TRY(read_number(context, &fields, &header_size, &size));
    self->signal_count = (size_t)signals;
    self->header_size = BLOCK * (self->signal_count + 1);
    if ((size_t)size != self->header_size)
        return NCE_FAIL(context, NCE_ERROR_INPUT,
                        "%s: the header size is %.0f, but that of %zu signals is %zu",
                        self->file->path, size, self->signal_count, self->header_size);
    return require_header(context, self->file, self->header_size);
}

/* A recorder writes −1 or an old count until it stops, and may have been cut off within a record.
 * Like MNE, we go by the file's size. */
static nce_status count_records(nce_context *context, nce_edf *self, nce_recording *recording)
{
    const part fields = {self, .count = 1};
    double stated;
    NCE_AUTO_FREE char *text = NULL;
    NCE_TRY(read_number(context, &fields, &record_count, &stated));
    self->records = (self->file->size - self->header_size) / self->record_size;
    if (!self->records)
        return NCE_FAIL(context, NCE_ERROR_INPUT,
                        "%s is truncated: it has a header but no whole record of %zu bytes",
                        self->file->path, self->record_size);
    if (stated < 0 || (size_t)stated == self->records)
        return NCE_OK;
    if (asprintf(&text,
                 "%s was not closed cleanly: its header gives %.0f records, and the %zu whole ones "
                 "that it holds are read",
                 self->file->path, stated, self->records) >= 0)
        return nce_recording_add_warning(context, recording, text);
    text = NULL;
    return nce_out_of_memory(context, self->file->path);
}

/* Only a file without channels may have records of no duration. */
static nce_status read_duration(nce_context *context, nce_edf *self)
{
    const part fields = {self, .count = 1};
    field allowed = duration;
    allowed.least = self->channel_count ? 1e-7 : 0;
    self->discontinuous = nce_file_has(self->file, 193, "DF+D");
    return read_number(context, &fields, &allowed, &self->duration);
}

/* A name that comes again is numbered as MNE does: T8-0, T8-1. */
static void name_channel(const nce_edf *self, const names *channels, size_t index, char *name,
                         size_t room)
{
    size_t before = 0, all = 0;
    for (size_t j = 0; j < self->channel_count; j++) {
        const bool same = strcmp(channels[j].label, channels[index].label) == 0;
        before += same && j < index;
        all += same;
    }
    all > 1 ? snprintf(name, room, "%s-%zu", channels[index].label, before)
            : snprintf(name, room, "%s", channels[index].label);
}

static nce_status add_channels(nce_context *context, nce_edf *self, names *channels,
                               nce_recording *recording)
{
    for (size_t s = 0; s < self->signal_count; s++)
        NCE_TRY(read_signal(context, self, s, channels));
    NCE_TRY(count_records(context, self, recording));
    NCE_TRY(read_duration(context, self));
    for (size_t j = 0; j < self->channel_count; j++) {
        const size_t samples = self->channels[j].samples;
        const double rate = (double)samples / self->duration;
        char name[BLOCK];
        name_channel(self, channels, j, name, sizeof name);
        self->top_rate = fmax(self->top_rate, rate);
        NCE_TRY(nce_recording_add_channel(context, recording, name, channels[j].unit, rate,
                                          samples * self->records));
    }
    return NCE_OK;
}

nce_status nce_edf_read_header(nce_context *context, nce_edf *self, nce_recording *recording)
{
    NCE_TRY(count_signals(context, self));
    self->channels = calloc(self->signal_count, sizeof *self->channels);
    self->notes = calloc(self->signal_count, sizeof *self->notes);
    names *channels = calloc(self->signal_count, sizeof *channels);
    const nce_status status = self->channels && self->notes && channels
                                  ? add_channels(context, self, channels, recording)
                                  : nce_out_of_memory(context, self->file->path);
    for (size_t s = 0; channels && s < self->signal_count; s++) {
        free(channels[s].label);
        free(channels[s].unit);
    }
    free(channels);
    return status;
}
