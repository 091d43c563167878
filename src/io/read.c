/* Picks a file's reader by its first bytes, and its array by name. */
#include "text.h"

#include <string.h>

enum { NAME_ROOM = 1024 };

static bool is_npy(const nce_file *file)
{
    return nce_file_has(file, 0, "\x93N");
}

static bool is_zip(const nce_file *file)
{
    return nce_file_has(file, 0, "PK\3\4") || nce_file_has(file, 0, "PK\5\6");
}

static bool is_archive(const nce_file *file)
{
    return is_zip(file) ||
           (nce_file_has(file, 8, "{") && memcmp(file->bytes + 4, "\0\0\0", 4) == 0);
}

static nce_status open_archive(nce_context *context, nce_archive *self)
{
    return is_zip(self->file) ? nce_npz_open(context, self) : nce_safetensors_open(context, self);
}

static void close_archive(nce_archive *self)
{
    if (self->close)
        self->close(self);
    nce_file_release(self->file);
}

#define AUTO_CLOSE __attribute__((cleanup(close_archive)))

static size_t find(const nce_archive *self, const char *name)
{
    size_t index = 0;
    while (index < self->count && strcmp(self->names[index], name) != 0)
        index++;
    return index;
}

static nce_status list_arrays(nce_context *context, const nce_archive *self)
{
    const size_t shown = 12;
    for (size_t i = 0; i < self->count && i <= shown; i++)
        nce_context_set_message(context, "%s%s%s", nce_context_message(context),
                                i ? ", " : "; it has ", i < shown ? self->names[i] : "...");
    return NCE_ERROR_INPUT;
}

static nce_status read_array(nce_context *context, const nce_archive *self, const char *member,
                             nce_table **table)
{
    const size_t index = find(self, member);
    if (index == self->count) {
        nce_context_set_message(context, "%s has no array '%s'", self->file->path, member);
        return list_arrays(context, self);
    }
    char name[NAME_ROOM];
    snprintf(name, sizeof name, "%s:%s", self->file->path, member);
    return self->read(context, self, index, name, table);
}

static nce_status refuse_member(nce_context *context, const nce_file *file)
{
    return NCE_FAIL(context, NCE_ERROR_INPUT, "%s has no named arrays, so leave out ':%s'",
                    file->path, file->member);
}

static nce_status read_any(nce_context *context, nce_archive *self, const char *encoding,
                           size_t labels, nce_table **table)
{
    nce_file *file = self->file;
    if (nce_is_edf(file))
        return NCE_FAIL(context, NCE_ERROR_INPUT,
                        "%s is an EDF or BDF recording, not a table: it is for `nce states`",
                        file->path);
    if (!is_archive(file) && file->member)
        return refuse_member(context, file);
    if (is_npy(file))
        return nce_npy_read(context, file, table);
    if (!is_archive(file))
        return nce_text_read(context, file, encoding, labels, table);
    NCE_TRY(open_archive(context, self));
    if (file->member || self->count == 1)
        return read_array(context, self, file->member ? file->member : self->names[0], table);
    nce_context_set_message(context, "%s holds %zu arrays, so pick one as %s:NAME", file->path,
                            self->count, file->path);
    return list_arrays(context, self);
}

static nce_status read_file(nce_context *context, const char *path, const char *encoding,
                            size_t rows, nce_table **table)
{
    *table = NULL;
    AUTO_CLOSE nce_archive self = {0};
    NCE_TRY(nce_file_open(context, path, &self.file));
    const nce_status status = read_any(context, &self, encoding, rows, table);
    if (status != NCE_OK) {
        nce_table_free(*table);
        *table = NULL;
    }
    return status;
}

nce_status nce_read_table(nce_context *context, const char *path, const char *encoding,
                          nce_table **table)
{
    return read_file(context, path, encoding, 0, table);
}

nce_status nce_read_labels_of(nce_context *context, const char *path, const char *encoding,
                              size_t rows, const nce_table *data, const char *letter_case,
                              nce_table **table)
{
    nce_table *matched = NULL;
    NCE_TRY(read_file(context, path, encoding, rows, table));
    const nce_status status =
        rows ? nce_match_labels(context, *table, data, letter_case, &matched) : NCE_OK;
    if (matched || status != NCE_OK) {
        nce_table_free(*table);
        *table = matched;
    }
    return status;
}

nce_status nce_read_labels(nce_context *context, const char *path, const char *encoding,
                           size_t rows, nce_table **table)
{
    return nce_read_labels_of(context, path, encoding, rows, NULL, "keep", table);
}

nce_status nce_read_words(nce_context *context, nce_table *table, size_t column,
                          const char *const *words, double *cells, bool labels)
{
    const char mark = nce_context_layout(context)->decimal == ',' ? ',' : '.';
    return nce_interpret_words(context, &(nce_words){cells, 1, labels, mark, .list = words}, table,
                               column);
}

/* MNE's files begin with a tag of kind 100 and type 31. */
static bool is_fif(const nce_file *file)
{
    return file->size >= 8 && memcmp(file->bytes, "\0\0\0\144\0\0\0\37", 8) == 0;
}

/* UTF-16 has NULs too, but it is either named or marked. */
static bool is_other_binary(const nce_file *file, const char *encoding)
{
    const size_t head = 4096;
    return !is_npy(file) && !is_archive(file) && !encoding && !nce_file_has(file, 0, "\xff\xfe") &&
           !nce_file_has(file, 0, "\xfe\xff") &&
           memchr(file->bytes, 0, file->size < head ? file->size : head);
}

nce_status nce_read_recording(nce_context *context, const char *path, const char *encoding,
                              double rate, nce_recording **recording)
{
    *recording = NULL;
    AUTO_CLOSE nce_archive self = {0};
    NCE_TRY(nce_file_open(context, path, &self.file));
    nce_file *file = self.file;
    if (nce_is_edf(file))
        return file->member ? refuse_member(context, file)
                            : nce_edf_read(context, file, encoding, recording);
    if (is_fif(file))
        return NCE_FAIL(context, NCE_ERROR_INPUT,
                        "%s is a FIF file, which Python reads through MNE: `import nce`, and "
                        "then `states = nce.TimeContrastive(4).fit_predict(\"%s\")`",
                        file->path, file->path);
    if (is_other_binary(file, encoding)) {
        NCE_TRY(nce_refuse_foreign(context, file));
        return NCE_FAIL(context, NCE_ERROR_INPUT,
                        "%s is a binary file of an unknown kind: a recording is EDF, BDF, .npy, "
                        ".npz, .safetensors or text",
                        file->path);
    }
    nce_table *table = NULL;
    nce_status status = read_any(context, &self, encoding, 0, &table);
    if (status == NCE_OK && rate != 0)
        return nce_recording_of_table(context, table, rate, recording);
    if (status == NCE_OK)
        status = NCE_FAIL(context, NCE_ERROR_USAGE,
                          "%s does not hold its sampling rate: give --rate, in hertz", file->path);
    nce_table_free(table);
    return status;
}

static nce_status read_layer(nce_context *context, nce_archive *self, nce_table **weight,
                             nce_table **bias)
{
    const char *layer = self->file->member;
    if (!is_archive(self->file))
        return NCE_FAIL(context, NCE_ERROR_INPUT,
                        "%s: a head is an .npz or .safetensors file with 'weight' and 'bias'",
                        self->file->path);
    NCE_TRY(open_archive(context, self));
    char name[NAME_ROOM];
    snprintf(name, sizeof name, "%s%sweight", layer ? layer : "", layer ? "." : "");
    if (find(self, name) == self->count) {
        nce_context_set_message(context, "%s has no array '%s' (for fc.weight, write %s:fc)",
                                self->file->path, name, self->file->path);
        return list_arrays(context, self);
    }
    NCE_TRY(read_array(context, self, name, weight));
    snprintf(name, sizeof name, "%s%sbias", layer ? layer : "", layer ? "." : "");

    /* Beside other arrays, a missing bias is more likely misnamed than absent. */
    const bool none = find(self, name) == self->count && (layer || self->count == 1);
    return none ? NCE_OK : read_array(context, self, name, bias);
}

nce_status nce_read_head(nce_context *context, const char *path, nce_table **weight,
                         nce_table **bias)
{
    *weight = *bias = NULL;
    AUTO_CLOSE nce_archive self = {0};
    NCE_TRY(nce_file_open(context, path, &self.file));
    const nce_status status = read_layer(context, &self, weight, bias);
    if (status != NCE_OK) {
        nce_table_free(*weight);
        *weight = NULL;
    }
    return status;
}
