/* Arrays for NumPy: learned components as .npy, and an image model's as .npz, which libzip builds
 * in memory. */
#include "file.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <zip.h>

enum { HEADER_BYTES = 128, PREAMBLE_BYTES = 10 };

/* `bytes` needs one more. `shape` closes its tuple and the dictionary. */
static void put_header(char *bytes, size_t value_size, const char *shape)
{
    snprintf(bytes, HEADER_BYTES + 1,
             "\x93NUMPY\x01%c%c%c{'descr': '%cf%c', 'fortran_order': False, 'shape': (%-66s\n", 0,
             HEADER_BYTES - PREAMBLE_BYTES, 0,
             __BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__ ? '<' : '>', '0' + (int)value_size, shape);
}

nce_status nce_write_features(nce_context *context, const nce_result *prediction, FILE *stream)
{
    const double *values = nce_result_values(prediction, nce_key_features);
    const size_t rows = nce_result_rows(prediction, nce_key_features),
                 cols = nce_result_columns(prediction, nce_key_features);
    if (!values)
        return NCE_FAIL(context, NCE_ERROR_USAGE, "the prediction holds no features");
    char shape[64], header[HEADER_BYTES + 1];
    snprintf(shape, sizeof shape, "%zu, %zu), }", rows, cols);
    put_header(header, sizeof(float), shape);
    fwrite(header, 1, HEADER_BYTES, stream);
    for (size_t i = 0; i < rows * cols; i++)
        fwrite_unlocked(&(float){(float)values[i]}, sizeof(float), 1, stream);
    return NCE_OK;
}

/* A filter is a square. */
static bool add_array(zip_t *zip, const nce_result *fit, const char *name)
{
    const size_t rows = nce_result_rows(fit, name), cols = nce_result_columns(fit, name);
    const size_t side = (size_t)lround(sqrt((double)cols)), size = rows * cols * sizeof(double);
    char shape[64], member[32], *bytes = malloc(HEADER_BYTES + size);
    if (!bytes)
        return false;
    if (strcmp(name, nce_key_filters) == 0)
        snprintf(shape, sizeof shape, "%zu, %zu, %zu), }", rows, side, side);
    else if (nce_result_kind(fit, name) == NCE_MATRIX)
        snprintf(shape, sizeof shape, "%zu, %zu), }", rows, cols);
    else
        snprintf(shape, sizeof shape, "%zu,), }", rows);
    put_header(bytes, sizeof(double), shape);
    memcpy(bytes + HEADER_BYTES, nce_result_values(fit, name), size);
    snprintf(member, sizeof member, "%s.npy", name);
    zip_source_t *source = zip_source_buffer(zip, bytes, HEADER_BYTES + size, 1);
    const zip_int64_t index = source ? zip_file_add(zip, member, source, 0) : -1;
    if (index < 0)
        source ? zip_source_free(source) : free(bytes);
    /* A fixed date, the first that the format has, keeps equal models' files equal. */
    return index >= 0 && zip_file_set_dostime(zip, (zip_uint64_t)index, 0, 1 << 5 | 1, 0) == 0;
}

static bool copy_out(zip_source_t *memory, FILE *stream)
{
    char part[65536];
    zip_int64_t count = zip_source_open(memory);
    while (count >= 0 && (count = zip_source_read(memory, part, sizeof part)) > 0)
        fwrite(part, 1, (size_t)count, stream);
    zip_source_close(memory);
    return count == 0;
}

nce_status nce_write_filters(nce_context *context, const nce_result *fit, FILE *stream)
{
    static const char *const names[] = {nce_key_filters, nce_key_pooling, nce_key_thresholds,
                                        nce_key_norms, NULL};
    zip_source_t *memory = zip_source_buffer_create(NULL, 0, 0, NULL);
    zip_t *zip = memory ? zip_open_from_source(memory, ZIP_TRUNCATE, NULL) : NULL;
    bool whole = zip != NULL;
    if (zip)
        zip_source_keep(memory);
    for (const char *const *name = names; whole && *name; name++)
        whole = !nce_result_values(fit, *name) || add_array(zip, fit, *name);
    whole = whole && zip_close(zip) == 0;
    if (!whole)
        zip_discard(zip);
    whole = whole && copy_out(memory, stream);
    zip_source_free(memory);
    return whole ? NCE_OK : nce_out_of_memory(context, "the filters");
}
