/* EDF and BDF as a recording whose samples stay in the file. */
#include "edf.h"

#include <stdlib.h>
#include <string.h>

static bool is_bdf(const nce_file *file)
{
    return nce_file_has(file, 0, "\377BIOSEMI");
}

/* EDF's magic could also begin a table, but not one with so long a line and a date or a NUL. */
bool nce_is_edf(const nce_file *file)
{
    const size_t head = 256;
    if (!nce_file_has(file, 0, "0       "))
        return is_bdf(file);
    if (file->size < head)
        return !memchr(file->bytes, '\n', file->size) && !memchr(file->bytes, '\r', file->size);
    const bool dated = nce_file_has(file, 170, ".") && nce_file_has(file, 173, ".");
    return (dated && !memchr(file->bytes, '\n', head) && !memchr(file->bytes, '\r', head)) ||
           memchr(file->bytes, 0, file->size);
}

/* Samples are little-endian, in two's complement. */
static void convert(const nce_edf_signal *signal, size_t width, const uint8_t *restrict bytes,
                    size_t count, double *restrict values)
{
    const double low = signal->digital_min, gain = signal->gain, base = signal->physical_min;
    if (width == 2)
        for (size_t i = 0; i < count; i++, bytes += 2)
            values[i] = base + gain * ((int16_t)(bytes[0] | bytes[1] << 8) - low);
    else
        for (size_t i = 0; i < count; i++, bytes += 3)
            values[i] = base + gain * ((bytes[0] | bytes[1] << 8) + (int8_t)bytes[2] * 65536 - low);
}

static void read_samples(void *user, size_t channel, size_t first, size_t count, double *values)
{
    const nce_edf *self = user;
    const nce_edf_signal *signal = &self->channels[channel];
    const uint8_t *start = (const uint8_t *)self->file->bytes + self->header_size + signal->place;
    size_t record = first / signal->samples, skipped = first % signal->samples;
    for (; count > 0; record++, skipped = 0) {
        const size_t left = signal->samples - skipped, taken = count < left ? count : left;
        convert(signal, self->width, start + record * self->record_size + skipped * self->width,
                taken, values);
        values += taken;
        count -= taken;
    }
}

static void release(void *user)
{
    nce_edf *self = user;
    nce_file_release(self->file);
    free(self->channels);
    free(self->notes);
    free(self);
}

nce_status nce_edf_read(nce_context *context, nce_file *file, const char *encoding,
                        nce_recording **recording)
{
    nce_edf *self = malloc(sizeof *self);
    if (!self)
        return nce_out_of_memory(context, file->path);
    *self = (nce_edf){.file = file, .encoding = encoding, .width = is_bdf(file) ? 3 : 2};
    file->users++;
    nce_status status =
        nce_recording_new(context, file->path, read_samples, release, self, recording);
    if (status != NCE_OK) {
        release(self);
        return status;
    }
    status = nce_edf_read_header(context, self, *recording);
    status = status == NCE_OK ? nce_edf_read_notes(context, self, *recording) : status;
    if (status != NCE_OK) {
        nce_recording_free(*recording);
        *recording = NULL;
    }
    return status;
}
