/* NumPy's .npz: a zip file of .npy files. */
#include "file.h"

#include <stdlib.h>
#include <string.h>
#include <zip.h>

enum { STEP = 1 << 26 }; /* libzip 1.7 fails a read of 4 GiB */

static nce_status unpack(nce_context *context, zip_t *zip, size_t index, nce_file *member)
{
    zip_file_t *stream = zip_fopen_index(zip, index, 0);
    if (!stream)
        return NCE_FAIL(context, NCE_ERROR_INPUT, "%s: %s", member->path, zip_strerror(zip));
    nce_status status = NCE_OK;
    char extra; /* only a read past the end checks the sum */
    size_t done = 0;
    for (zip_int64_t count = 1; count > 0 && done < member->size && status == NCE_OK;) {
        const size_t left = member->size - done;
        count = zip_fread(stream, member->bytes + done, left < STEP ? left : STEP);
        done += count > 0 ? (size_t)count : 0;
        status = nce_context_progress(context, "reading", (double)done / (double)member->size);
    }
    if (status == NCE_OK && (done < member->size || zip_fread(stream, &extra, 1) != 0))
        status = NCE_FAIL(context, NCE_ERROR_INPUT, "%s is truncated or damaged (%s)", member->path,
                          zip_file_strerror(stream));
    zip_fclose(stream);
    return status;
}

static nce_status read_member(nce_context *context, const nce_archive *self, size_t index,
                              const char *name, nce_table **table)
{
    zip_stat_t about;
    const bool found = zip_stat_index(self->handle, index, 0, &about) == 0;
    if (found && about.size > (zip_uint64_t)NCE_MOST_GIBIBYTES << 30)
        return NCE_FAIL(
            context, NCE_ERROR_INPUT,
            "%s unpacks to more than the limit of %d GiB: save it as .npy, which is mapped", name,
            NCE_MOST_GIBIBYTES);
    if (!found || about.size == 0 || about.size / NCE_DEFLATE_BEST_RATIO > self->file->size)
        return NCE_FAIL(context, NCE_ERROR_INPUT, "%s is damaged: its size cannot be right", name);
    NCE_AUTO_RELEASE nce_file *member = NULL;
    NCE_TRY(nce_file_new(context, name, about.size, &member));
    NCE_TRY(unpack(context, self->handle, index, member));
    return nce_npy_read(context, member, table);
}

static void close_zip(nce_archive *self)
{
    for (size_t i = 0; i < self->count; i++)
        free((char *)self->names[i]);
    free(self->names);
    zip_discard(self->handle);
}

nce_status nce_npz_open(nce_context *context, nce_archive *self)
{
    const char *path = self->file->path;
    zip_source_t *bytes = zip_source_buffer_create(self->file->bytes, self->file->size, 0, NULL);
    self->handle = bytes ? zip_open_from_source(bytes, ZIP_RDONLY, NULL) : NULL;
    if (!self->handle) {
        zip_source_free(bytes);
        return NCE_FAIL(
            context, NCE_ERROR_INPUT,
            "%s is truncated or damaged: it begins as an .npz file, but does not end as one", path);
    }
    self->read = read_member;
    self->close = close_zip;
    const size_t count = (size_t)zip_get_num_entries(self->handle, 0);
    self->names = calloc(count + 1, sizeof *self->names);
    for (; self->names && self->count < count; self->count++) {
        const char *name = zip_get_name(self->handle, self->count, 0);
        const char *suffix = name ? strrchr(name, '.') : NULL;
        if (!suffix || strcmp(suffix, ".npy") != 0) {
            NCE_TRY(nce_refuse_foreign(context, self->file));
            return NCE_FAIL(context, NCE_ERROR_INPUT,
                            "%s is a zip file, but not an .npz file. Unpack a table, and save a "
                            "PyTorch checkpoint as .safetensors",
                            path);
        }
        self->names[self->count] = strndup(name, (size_t)(suffix - name));
        if (!self->names[self->count])
            break;
    }
    return self->names && self->count == count ? NCE_OK : nce_out_of_memory(context, path);
}
