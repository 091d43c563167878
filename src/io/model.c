/* The model file: a result's entries as one JSON object. Numbers keep 17 digits, so all their bits.
 */
#include "file.h"

#include <jansson.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { FORMAT = 1 };

static json_t *number(double value)
{
    return isfinite(value) ? json_real(value) : json_null();
}

static json_t *text(const char *bytes)
{
    NCE_AUTO_FREE char *valid = nce_utf8_copy(bytes);
    return json_string(valid);
}

/* Steals `item`. After a failure the list is NULL. */
static json_t *append(json_t *list, json_t *item)
{
    if (json_array_append_new(list, item) == 0)
        return list;
    json_decref(list);
    return NULL;
}

static json_t *numbers(const double *values, size_t count)
{
    json_t *list = json_array();
    for (size_t i = 0; i < count; i++)
        list = append(list, number(values[i]));
    return list;
}

/* The entry `unsaved` lists the warnings and the entries that tell of the input. */
static bool is_saved(const nce_result *fit, const char *text)
{
    for (size_t i = 0; nce_result_text(fit, nce_key_unsaved, i); i++)
        if (strcmp(nce_result_text(fit, nce_key_unsaved, i), text) == 0)
            return false;
    return true;
}

static json_t *export_entry(const nce_result *fit, const char *name)
{
    const nce_entry_kind kind = nce_result_kind(fit, name);
    const size_t rows = nce_result_rows(fit, name), cols = nce_result_columns(fit, name);
    const double *values = nce_result_values(fit, name);
    if (kind == NCE_NUMBER)
        return number(*values);
    if (kind == NCE_VECTOR)
        return numbers(values, rows);
    if (kind == NCE_TEXT)
        return text(nce_result_text(fit, name, 0));
    json_t *list = json_array();
    for (size_t i = 0; i < rows; i++)
        if (kind == NCE_MATRIX || strcmp(name, nce_key_warnings) != 0 ||
            is_saved(fit, nce_result_text(fit, name, i)))
            list = append(list, kind == NCE_MATRIX ? numbers(values + i * cols, cols)
                                                   : text(nce_result_text(fit, name, i)));
    return list;
}

nce_status nce_write_model(nce_context *context, const nce_result *fit, FILE *stream)
{
    json_auto_t *model = json_pack("{s:i}", "format", FORMAT);
    const char *name;
    for (size_t i = 0; (name = nce_result_name(fit, i)) != NULL; i++)
        if ((!nce_entry_named(name) || nce_entry_named(name)->saved) && is_saved(fit, name) &&
            json_object_set_new(model, name, export_entry(fit, name)) != 0)
            break;
    if (json_array_size(json_object_get(model, nce_key_warnings)) == 0)
        json_object_del(model, nce_key_warnings);
    if (!name && json_dumpf(model, stream, JSON_COMPACT) == 0)
        fputc('\n', stream);
    if (name)
        return NCE_FAIL(context, NCE_ERROR_MEMORY, "out of memory, in saving the model's '%s'",
                        name);
    return NCE_OK;
}

static bool read_numbers(const json_t *list, size_t count, double *values)
{
    for (size_t i = 0; i < count; i++) {
        const json_t *item = json_array_get(list, i);
        if (!json_is_number(item) && !json_is_null(item))
            return false;
        values[i] = json_is_null(item) ? NAN : json_number_value(item);
    }
    return json_is_array(list) && json_array_size(list) == count;
}

/* The importers return NCE_ERROR_INPUT, with no message, for a value of the wrong form. */
static nce_status import_array(nce_context *context, nce_result *fit, const char *name,
                               const json_t *list)
{
    const bool matrix = json_is_array(json_array_get(list, 0));
    const size_t rows = json_array_size(list),
                 cols = matrix ? json_array_size(json_array_get(list, 0)) : 1;
    for (size_t i = 0; matrix && i < rows; i++)
        if (json_array_size(json_array_get(list, i)) != cols)
            return NCE_ERROR_INPUT;
    NCE_AUTO_FREE double *values = calloc(rows * cols + 1, sizeof *values);
    if (!values)
        return nce_out_of_memory(context, name);
    bool whole = matrix || read_numbers(list, rows, values);
    for (size_t i = 0; matrix && whole && i < rows; i++)
        whole = read_numbers(json_array_get(list, i), cols, values + i * cols);
    if (!whole)
        return NCE_ERROR_INPUT;
    return matrix ? nce_result_set_matrix(context, fit, name, values, rows, cols)
                  : nce_result_set_vector(context, fit, name, values, rows);
}

static nce_status import_entry(nce_context *context, nce_result *fit, const char *name,
                               const json_t *value)
{
    if (json_is_number(value) || json_is_null(value))
        return nce_result_set_number(context, fit, name,
                                     json_is_null(value) ? NAN : json_number_value(value));
    if (json_is_string(value))
        return nce_result_set_text(context, fit, name, json_string_value(value));
    if (!json_is_string(json_array_get(value, 0)))
        return import_array(context, fit, name, value);
    for (size_t i = 0; i < json_array_size(value); i++) {
        const char *text = json_string_value(json_array_get(value, i));
        NCE_TRY(text ? nce_result_add_text(context, fit, name, text) : NCE_ERROR_INPUT);
    }
    return NCE_OK;
}

static nce_status import(nce_context *context, const char *path, json_t *model, nce_result **fit)
{
    const double format = json_number_value(json_object_get(model, "format"));
    if (format > FORMAT)
        return NCE_FAIL(context, NCE_ERROR_INPUT,
                        "%s has format %g, which needs a later release of nce", path, format);
    if (format != FORMAT)
        return NCE_FAIL(context, NCE_ERROR_INPUT, "%s is not a model file: those are written by -o",
                        path);
    json_object_del(model, "format");
    NCE_TRY(nce_result_new(context, fit));
    for (void *at = json_object_iter(model); at; at = json_object_iter_next(model, at)) {
        const char *name = json_object_iter_key(at);
        const nce_status status = import_entry(context, *fit, name, json_object_iter_value(at));
        if (status == NCE_ERROR_INPUT)
            return NCE_FAIL(context, status, "%s is damaged, in its entry '%s'", path, name);
        NCE_TRY(status);
    }
    return NCE_OK;
}

static nce_status parse(nce_context *context, const char *path, nce_result **fit)
{
    NCE_AUTO_RELEASE nce_file *file = NULL;
    NCE_TRY(nce_file_open(context, path, &file));
    const size_t mark = nce_file_has(file, 0, "\xef\xbb\xbf") ? 3 : 0;
    json_error_t error;
    json_auto_t *model = json_loadb(file->bytes + mark, file->size - mark,
                                    JSON_DECODE_INT_AS_REAL | JSON_REJECT_DUPLICATES, &error);
    if (!model)
        return NCE_FAIL(context, NCE_ERROR_INPUT,
                        "%s is truncated, or not a model file: line %d, column %d: %s", file->path,
                        error.line, error.column, error.text);
    return import(context, file->path, model, fit);
}

nce_status nce_read_model(nce_context *context, const char *path, nce_result **fit)
{
    *fit = NULL;
    return nce_drop_if_failed(parse(context, path, fit), fit);
}
