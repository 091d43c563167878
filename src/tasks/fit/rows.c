/* From a table to the rows that a fit uses. */
#include "tasks/fit/fitting.h"

#include <math.h>
#include <string.h>

static nce_status add_column(nce_context *context, nce_fitting *self, size_t column)
{
    char room[NCE_LABEL_ROOM];
    const char *name = nce_table_label(self->table, column, room);
    for (size_t j = 0; j < self->cols; j++)
        if (strcmp(self->columns[j], name) == 0)
            return NCE_FAIL(context, NCE_ERROR_INPUT, "%s: column '%s' comes twice",
                            self->table->name, name);
    NCE_FORMAT(context, &self->columns[self->cols++], "%s", name);
    return NCE_OK;
}

/* Columns of pure text are labels. One that mixes text with numbers is a mistake, found later. */
static nce_status add_numeric_columns(nce_context *context, nce_fitting *self, size_t skipped)
{
    const nce_table *table = self->table;
    char room[NCE_LABEL_ROOM];
    for (size_t j = 0; j < table->cols; j++) {
        if (nce_table_is_text(table, j) && !table->columns[j].problem)
            NCE_TRY(nce_warn(context, "column '%s' holds text, and is left out",
                             nce_table_label(table, j, room)));
        else if (j != skipped)
            NCE_TRY(add_column(context, self, j));
    }
    if (self->cols == 0)
        return NCE_FAIL(context, NCE_ERROR_INPUT, "%s has no column of numbers to model",
                        table->name);
    return NCE_OK;
}

nce_status nce_choose_columns(nce_context *context, nce_fitting *self)
{
    const nce_fit_options *options = self->options;
    size_t density = SIZE_MAX, count, column;
    NCE_TRY(nce_table_require_rows(context, self->table));
    NCE_NEW(context, self->columns, self->table->cols);
    if (options->noise_rows)
        NCE_TRY(nce_table_find(context, self->table, options->noise_log_density, &density));
    if (!options->columns)
        return add_numeric_columns(context, self, density);

    const char **names;
    NCE_TRY(nce_split(context, options->columns, &names, &count));
    for (size_t j = 0; j < count; j++) {
        NCE_TRY(nce_table_find(context, self->table, names[j], &column));
        if (column == density)
            return NCE_FAIL(context, NCE_ERROR_USAGE,
                            "column '%s' is the noise's log density, and cannot be modelled",
                            names[j]);
        NCE_TRY(add_column(context, self, column));
    }
    return NCE_OK;
}

static nce_status list_complete_rows(nce_context *context, const nce_table *table,
                                     const size_t *columns, size_t cols, size_t *kept,
                                     size_t *count)
{
    for (size_t i = 0; i < table->rows; i++) {
        bool complete = true;
        for (size_t j = 0; j < cols; j++) {
            const double value = nce_table_value(table, i, columns[j]);
            complete &= !isnan(value);
            if (isinf(value))
                return nce_table_require_finite(context, table, i, columns[j]);
        }
        if (complete)
            kept[(*count)++] = i;
    }
    return NCE_OK;
}

nce_status nce_store_complete_rows(nce_context *context, const nce_table *table,
                                   const size_t *columns, size_t cols, nce_source *source,
                                   size_t **kept)
{
    size_t count = 0;
    NCE_NEW(context, *kept, table->rows);
    NCE_TRY(list_complete_rows(context, table, columns, cols, *kept, &count));
    if (count == 0)
        return NCE_FAIL(context, NCE_ERROR_INPUT, "%s: every row has a missing value", table->name);
    if (count < table->rows)
        NCE_TRY(nce_warn(context, "%s: %zu of %zu rows have missing values, and are left out",
                         table->name, table->rows - count, table->rows));
    NCE_TRY(nce_source_new(context, NCE_COLUMNS, count, cols, source));
    for (size_t i = 0; i < nce_padded(count); i++)
        for (size_t j = 0; j < cols; j++)
            nce_source_column(source, j)[i] =
                nce_table_value(table, (*kept)[nce_min(i, count - 1)], columns[j]);
    return NCE_OK;
}

nce_status nce_store_rows(nce_context *context, const nce_fitting *self, const nce_table *table,
                          nce_source *source)
{
    const char *density = self->options->noise_rows ? self->options->noise_log_density : NULL;
    const size_t cols = self->cols + (density != NULL);
    size_t *columns, *kept;
    NCE_TRY(nce_table_require_rows(context, table));
    NCE_NEW(context, columns, cols);
    for (size_t j = 0; j < cols; j++) {
        NCE_TRY(nce_table_find(context, table, j < self->cols ? self->columns[j] : density,
                               &columns[j]));
        NCE_TRY(nce_table_require_numbers(context, table, columns[j]));
    }
    NCE_TRY(nce_store_complete_rows(context, table, columns, cols, source, &kept));
    source->cols = self->cols;
    if (density)
        source->offset = nce_source_column(source, self->cols);
    return NCE_OK;
}
