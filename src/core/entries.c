#include "core/entries.h"

#include <math.h>
#include <string.h>

nce_status nce_saved_damaged(nce_context *context, const char *name)
{
    return NCE_FAIL(context, NCE_ERROR_INPUT,
                    "the model is damaged: its entry '%s' is missing or does not fit the others",
                    name);
}

nce_status nce_saved_values(nce_context *context, const nce_result *fit, const char *name,
                            size_t rows, size_t cols, double **values)
{
    const double *saved = nce_result_values(fit, name);
    if (!saved || rows == 0 || nce_result_rows(fit, name) != rows ||
        nce_result_columns(fit, name) != cols)
        return nce_saved_damaged(context, name);
    for (size_t i = 0; i < rows * cols; i++)
        if (!isfinite(saved[i]))
            return nce_saved_damaged(context, name);
    NCE_NEW(context, *values, rows * cols);
    memcpy(*values, saved, rows * cols * sizeof *saved);
    return NCE_OK;
}

nce_status nce_saved_text(nce_context *context, const nce_result *fit, const char *name,
                          size_t index, const char **text)
{
    *text = nce_result_text(fit, name, index);
    return *text ? NCE_OK : nce_saved_damaged(context, name);
}

nce_status nce_saved_count(nce_context *context, const nce_result *fit, const char *name,
                           size_t most, size_t *count)
{
    const double value = nce_result_number(fit, name);
    if (!(value >= 1 && value <= (double)most && value == floor(value)))
        return nce_saved_damaged(context, name);
    *count = (size_t)value;
    return NCE_OK;
}

nce_status nce_blame_saved(nce_context *context, nce_status status)
{
    if (status != NCE_ERROR_USAGE)
        return status;
    return NCE_FAIL(context, NCE_ERROR_INPUT, "the model is damaged: %s",
                    nce_context_message(context));
}

#define DECLARE(name, type, saved, meaning) {#name, NCE_TYPE_##type, saved, meaning},
static const nce_entry entries[] = {NCE_ENTRIES(DECLARE)};

const nce_entry *nce_entry_at(size_t index)
{
    return index < NCE_LENGTH(entries) ? &entries[index] : NULL;
}

const nce_entry *nce_entry_named(const char *name)
{
    for (size_t i = 0; i < NCE_LENGTH(entries); i++)
        if (strcmp(entries[i].name, name) == 0)
            return &entries[i];
    return NULL;
}
