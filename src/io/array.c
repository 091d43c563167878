/* From an array of any number of axes to a table. */
#include "file.h"

static nce_status refuse_shape(nce_context *context, const char *name, const nce_array *array)
{
    char shape[NCE_MOST_AXES * 24];
    for (size_t a = 0, length = 0; a < array->axes; a++)
        length += (size_t)snprintf(shape + length, sizeof shape - length, "%s%zu", a ? " x " : "",
                                   array->shape[a]);
    return NCE_FAIL(context, NCE_ERROR_INPUT,
                    "%s is %s, but should be rows x columns: reshape or pool it", name, shape);
}

/* Past the first, axes of length 1 do not count: pooled features often keep them. */
nce_status nce_array_table(nce_context *context, nce_file *file, const char *name,
                           const nce_array *array, nce_table **table)
{
    const size_t rows = array->axes ? array->shape[0] : 1, size = nce_type_size(array->type);
    size_t cols = 1, row_bytes, bytes;
    for (size_t a = 1; a < array->axes; a++) {
        if (cols != 1 && array->shape[a] != 1)
            return refuse_shape(context, name, array);
        cols *= array->shape[a];
    }
    if (__builtin_mul_overflow(cols, size, &row_bytes) ||
        __builtin_mul_overflow(rows, row_bytes, &bytes) || array->begin > array->end ||
        array->end > file->size || bytes > array->end - array->begin)
        return NCE_FAIL(
            context, NCE_ERROR_INPUT,
            "%s is truncated: %zu x %zu values of %zu bytes from byte %zu on do not fit "
            "in its %zu bytes",
            name, rows, cols, size, array->begin, file->size);
    NCE_TRY(
        nce_table_new(context, name, file->bytes + array->begin, array->type, rows, cols, table));
    if (array->by_column)
        nce_table_set_strides(*table, (ptrdiff_t)size, (ptrdiff_t)(rows * size));
    nce_table_set_swapped(*table, array->swapped);
    nce_table_set_owner(*table, nce_file_release, file);
    file->users++;
    return NCE_OK;
}
