/* safetensors: a length, a JSON object that describes each tensor, then little-endian values. */
#include "file.h"

#include <endian.h>
#include <jansson.h>
#include <stdlib.h>
#include <string.h>

static const struct {
    const char *code;
    nce_type type;
} types[] = {
    {"F64", NCE_FLOAT64}, {"F32", NCE_FLOAT32}, {"F16", NCE_FLOAT16}, {"BF16", NCE_BFLOAT16},
    {"I8", NCE_INT8},     {"I16", NCE_INT16},   {"I32", NCE_INT32},   {"I64", NCE_INT64},
    {"U8", NCE_UINT8},    {"U16", NCE_UINT16},  {"U32", NCE_UINT32},  {"U64", NCE_UINT64},
    {"BOOL", NCE_UINT8},
};

static size_t header_length(const nce_file *file)
{
    uint64_t length;
    memcpy(&length, file->bytes, sizeof length);
    return le64toh(length);
}

static bool parse_shape(const json_t *shape, nce_array *array)
{
    array->axes = json_array_size(shape);
    for (size_t a = 0; a < array->axes; a++) {
        const json_t *length = json_array_get(shape, a);
        if (a == NCE_MOST_AXES || !json_is_integer(length) || json_integer_value(length) < 0)
            return false;
        array->shape[a] = (size_t)json_integer_value(length);
    }
    return json_is_array(shape);
}

static nce_status read_tensor(nce_context *context, const nce_archive *self, size_t index,
                              const char *name, nce_table **table)
{
    const char *code;
    json_t *shape;
    json_int_t begin, end;
    nce_array array = {.swapped = __BYTE_ORDER__ != __ORDER_LITTLE_ENDIAN__};
    if (json_unpack(json_object_get(self->handle, self->names[index]), "{s:s, s:o, s:[II]}",
                    "dtype", &code, "shape", &shape, "data_offsets", &begin, &end) != 0 ||
        begin < 0 || end < begin || !parse_shape(shape, &array))
        return NCE_FAIL(context, NCE_ERROR_INPUT, "%s: its entry in the header is damaged", name);
    array.begin = 8 + header_length(self->file) + (size_t)begin;
    array.end = 8 + header_length(self->file) + (size_t)end;
    for (size_t t = 0; t < sizeof types / sizeof *types; t++)
        if (strcmp(code, types[t].code) == 0) {
            array.type = types[t].type;
            return nce_array_table(context, self->file, name, &array, table);
        }
    return NCE_FAIL(context, NCE_ERROR_INPUT, "%s has the type %s: save it as F32, F16 or BF16",
                    name, code);
}

static void close_header(nce_archive *self)
{
    free(self->names);
    json_decref(self->handle);
}

nce_status nce_safetensors_open(nce_context *context, nce_archive *self)
{
    const nce_file *file = self->file;
    if (header_length(file) > file->size - 8)
        return NCE_FAIL(context, NCE_ERROR_INPUT, "%s is truncated, within its safetensors header",
                        file->path);
    json_error_t error;
    self->handle = json_loadb(file->bytes + 8, header_length(file), 0, &error);
    if (!self->handle)
        return NCE_FAIL(context, NCE_ERROR_INPUT, "%s: its safetensors header is damaged: %s",
                        file->path, error.text);
    self->read = read_tensor;
    self->close = close_header;
    json_object_del(self->handle, "__metadata__");
    self->names = calloc(json_object_size(self->handle) + 1, sizeof *self->names);
    if (!self->names)
        return nce_out_of_memory(context, file->path);
    for (void *at = json_object_iter(self->handle); at;
         at = json_object_iter_next(self->handle, at))
        self->names[self->count++] = json_object_iter_key(at);
    return NCE_OK;
}
