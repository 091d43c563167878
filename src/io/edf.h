/* An EDF or BDF file: a header, then records that each hold a stretch of every signal in turn. */
#ifndef NCE_IO_EDF_H
#define NCE_IO_EDF_H

#include "file.h"

typedef struct nce_edf_signal {
    size_t place, samples; /* its first byte, and its length, within a record */
    double digital_min, physical_min, gain;
} nce_edf_signal;

typedef struct nce_edf {
    nce_file *file;
    const char *encoding; /* valid only while the file is being opened */
    size_t width;         /* of a sample, in bytes */
    size_t signal_count;  /* channels and annotation signals together */
    size_t header_size, record_size, records;
    double duration, top_rate; /* of a record, and of the fastest channel */
    bool discontinuous;
    nce_edf_signal *channels, *notes;
    size_t channel_count, note_count;
} nce_edf;

/* A field of at most NCE_EDF_NUMBER_ROOM − 1 bytes as a finite number, or else NaN. */
enum { NCE_EDF_NUMBER_ROOM = 64 };
double nce_edf_number(const char *bytes, size_t size);

/* Checks the header against the file, fills `self` from it, and adds the channels. */
nce_status nce_edf_read_header(nce_context *context, nce_edf *self, nce_recording *recording);
/* Adds the annotations and the pauses. */
nce_status nce_edf_read_notes(nce_context *context, const nce_edf *self, nce_recording *recording);

#endif
