/* NumPy's .npy: a magic string, a version, a length, a Python dictionary, then the values. */
#include "file.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

static const struct {
    const char *code;
    nce_type type;
} types[] = {
    {"f8", NCE_FLOAT64}, {"f4", NCE_FLOAT32}, {"f2", NCE_FLOAT16}, {"f16", NCE_LONG_DOUBLE},
    {"i1", NCE_INT8},    {"i2", NCE_INT16},   {"i4", NCE_INT32},   {"i8", NCE_INT64},
    {"u1", NCE_UINT8},   {"u2", NCE_UINT16},  {"u4", NCE_UINT32},  {"u8", NCE_UINT64},
    {"b1", NCE_UINT8},
};

static nce_status damaged(nce_context *context, const nce_file *file)
{
    return NCE_FAIL(context, NCE_ERROR_INPUT, "%s: its .npy header is truncated or damaged",
                    file->path);
}

static const char *value_of(const char *header, const char *key)
{
    const char *found = strstr(header, key);
    return found ? found + strlen(key) + 1 + strspn(found + strlen(key) + 1, " :") : "";
}

static nce_status parse_type(nce_context *context, const nce_file *file, const char *text,
                             nce_array *array)
{
    const bool quoted = (text[0] == '\'' || text[0] == '"') && text[1];
    const size_t length = quoted ? strcspn(text + 2, "'\"") : 0;
    for (size_t t = 0; quoted && t < sizeof types / sizeof *types; t++)
        if (strlen(types[t].code) == length && strncmp(text + 2, types[t].code, length) == 0) {
            array->type = types[t].type;
            array->swapped = text[1] == (__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__ ? '>' : '<');
            return NCE_OK;
        }
    if (!quoted && text[0] != '[')
        return damaged(context, file);
    const char *kind = "values of another type";
    if (!quoted || text[2] == 'V')
        kind = "records";
    else if (text[2] == 'c')
        kind = "complex numbers";
    else if (text[2] == 'O')
        kind = "Python objects";
    else if (text[2] == 'U' || text[2] == 'S')
        kind = "strings";
    return NCE_FAIL(context, NCE_ERROR_INPUT,
                    "%s holds %s, not real numbers: save it as floats or integers, or as text",
                    file->path, kind);
}

static bool parse_shape(const char *text, nce_array *array)
{
    if (*text++ != '(')
        return false;
    while (array->axes < NCE_MOST_AXES) {
        text += strspn(text, " ,L"); /* Python 2 wrote 3L */
        if (!isdigit((unsigned char)*text))
            break;
        char *end;
        array->shape[array->axes++] = strtoull(text, &end, 10);
        text = end;
    }
    return *text == ')';
}

nce_status nce_npy_read(nce_context *context, nce_file *file, nce_table **table)
{
    const unsigned char *bytes = (const unsigned char *)file->bytes;
    if (!nce_file_has(file, 0, "\x93NUMPY") || file->size < 12 || bytes[6] < 1 || bytes[6] > 3)
        return damaged(context, file);
    const size_t start = bytes[6] == 1 ? 10 : 12;
    size_t length = 0;
    for (size_t i = start; i-- > 8;)
        length = length << 8 | bytes[i];
    if (length > file->size - start)
        return damaged(context, file);

    NCE_AUTO_FREE char *header = calloc(length + 2, 1); /* value_of looks one byte past a key */
    if (!header)
        return nce_out_of_memory(context, file->path);
    memcpy(header, bytes + start, length);
    nce_array array = {.begin = start + length, .end = file->size};
    NCE_TRY(parse_type(context, file, value_of(header, "descr"), &array));
    const char *order = value_of(header, "fortran_order");
    array.by_column = strncmp(order, "True", 4) == 0;
    if ((!array.by_column && strncmp(order, "False", 5) != 0) ||
        !parse_shape(value_of(header, "shape"), &array))
        return damaged(context, file);
    return nce_array_table(context, file, file->path, &array, table);
}
