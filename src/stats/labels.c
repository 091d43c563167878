#include "stats/labels.h"

#include "core/linalg.h"

#include <math.h>
#include <stdlib.h>

nce_status nce_labels_read(nce_context *context, const nce_table *table, size_t rows,
                           const char *owner, bool complete, nce_labels *self)
{
    if (table->rows != rows || table->cols != 1)
        return NCE_FAIL(context, NCE_ERROR_INPUT,
                        "%s is %zu x %zu, but should be one column with a label for each of the "
                        "%zu rows of %s",
                        table->name, table->rows, table->cols, rows, owner);
    *self = (nce_labels){0};
    NCE_NEW(context, self->values, rows);
    NCE_NEW(context, self->classes, rows);
    size_t known = 0;
    for (size_t i = 0; i < rows; i++) {
        self->values[known] = nce_table_value(table, i, 0);
        if (complete || !isnan(self->values[known]))
            NCE_TRY(nce_table_require_finite(context, table, i, 0));
        known += isnan(self->values[known]) ? 0 : 1;
    }
    qsort(self->values, known, sizeof *self->values, nce_compare_doubles);
    for (size_t i = 0; i < known; i++)
        if (i == 0 || self->values[i] != self->values[self->count - 1])
            self->values[self->count++] = self->values[i];

    NCE_NEW(context, self->sizes, self->count + 1);
    for (size_t i = 0; i < rows; i++) {
        const double value = nce_table_value(table, i, 0);
        const double *found =
            bsearch(&value, self->values, self->count, sizeof value, nce_compare_doubles);
        self->classes[i] = isnan(value) ? self->count : (size_t)(found - self->values);
        self->sizes[self->classes[i]] += 1;
    }
    return NCE_OK;
}

nce_status nce_append_label(nce_context *context, const char *name, const nce_table *table,
                            double value)
{
    const char *text;
    if (table && nce_table_is_text(table, 0) && value >= 0 &&
        value < (double)table->columns->level_count)
        text = table->columns->levels[(size_t)value];
    else
        NCE_FORMAT(context, &text, "%.15g", value);
    return nce_append_text(context, name, text);
}
