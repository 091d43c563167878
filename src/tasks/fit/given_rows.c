#include "tasks/fit/given_rows.h"

#include "core/linalg.h"
#include "models/predictors.h"
#include "tasks/predict.h"

#include <string.h>

/* A table with no names holds the given columns in their order, after the responses if it is wide
 * enough; unless it is like the fit's own. A response that is absent has the place SIZE_MAX. */
static nce_status find_column(nce_context *context, const nce_given_rows *self, size_t j,
                              size_t *place)
{
    const nce_table *table = self->table;
    const char *name = self->columns.names[j];
    const bool numbered =
        nce_is_default_column_name(name) &&
        nce_result_number(self->fit, nce_key_table_columns) == (double)table->cols;
    if (nce_table_column_name(table, 0) || numbered) {
        const nce_status status = nce_table_find(context, table, name, place);
        *place = status == NCE_OK ? *place : SIZE_MAX;
        return j < self->responses && status == NCE_ERROR_INPUT ? NCE_OK : status;
    }
    if (table->cols != self->columns.count && table->cols != self->columns.given)
        return NCE_FAIL(context, NCE_ERROR_INPUT,
                        "%s has %zu columns and no names, and the model is given %zu", table->name,
                        table->cols, self->columns.given);
    *place = table->cols == self->columns.count ? j
             : j < self->responses              ? SIZE_MAX
                                                : j - self->responses;
    if (table->cols == 1 || j + 1 < self->columns.count)
        return NCE_OK;
    return nce_warn(
        context,
        "%s has no column names, so its columns are taken in the model's order, from '%s' on",
        table->name, self->columns.names[self->columns.count - table->cols]);
}

/* A column that held two words may hold 0 and 1 instead. */
static nce_status read_categories(nce_context *context, const nce_given_rows *self, size_t j,
                                  size_t place, double *x)
{
    const nce_table *table = self->table;
    const nce_categories *known = &self->columns.categories[j];
    const char *level = nce_result_text(self->fit, nce_key_levels, 2 * j), *unknown;
    char room[NCE_LABEL_ROOM];
    NCE_TRY(nce_code_column(context, &self->columns, j,
                            (nce_cell_list){table, place, NULL, table->rows}, x, &unknown));
    for (size_t i = 0; i < table->rows; i++) {
        const double own = nce_table_value(table, i, place);
        if (x[i] != (double)known->count)
            x[i] = isnan(x[i]) || j < self->responses ? x[i] : known->values[(size_t)x[i]];
        else if (level && *level && !nce_table_is_text(table, place) && (own == 0 || own == 1) &&
                 !strchr("+-.0123456789", *level))
            x[i] = own;
        else
            return NCE_FAIL(
                context, NCE_ERROR_INPUT,
                "%s: row %zu, column '%s', is '%.60s', a category that the fit never saw; it "
                "has %zu, from '%.60s' to '%.60s'",
                table->name, i + 1, nce_table_label(table, place, room), unknown, known->count,
                known->words[0], known->words[known->count - 1]);
    }
    return NCE_OK;
}

static nce_status read_column(nce_context *context, nce_given_rows *self, size_t j, double *x)
{
    const nce_table *table = self->table;
    size_t place;
    NCE_TRY(find_column(context, self, j, &place));
    self->has_responses &= place != SIZE_MAX;
    if (place != SIZE_MAX && self->columns.categories[j].count)
        return read_categories(context, self, j, place, x);
    if (place != SIZE_MAX && nce_table_is_text(table, place) && table->columns[place].problem)
        return nce_table_require_numbers(context, table, place);
    const char *zero = nce_result_text(self->fit, nce_key_levels, 2 * j);
    const bool has_words =
        place != SIZE_MAX && (nce_table_is_text(table, place) || (zero && *zero));
    place == SIZE_MAX ? nce_scale(x, NAN, table->rows)
                      : nce_table_read(table, place, NULL, 0, table->rows, x);
    for (size_t i = 0; i < table->rows; i++) {
        if (has_words)
            NCE_TRY(nce_code_word(context, self->fit, j, table, i, place, x + i));
        if (isinf(x[i]))
            return nce_table_require_finite(context, table, i, place);
    }
    return NCE_OK;
}

/* Such as a row in a cell of the design that was empty. */
static nce_status drop_unlike_rows(nce_context *context, nce_given_rows *self, size_t *count)
{
    const size_t aliased = nce_result_rows(self->fit, nce_key_aliases), before = *count;
    double *aliases;
    bool *unlike;
    if (!aliased)
        return NCE_OK;
    NCE_NEW(context, unlike, self->rows.rows);
    NCE_TRY(nce_saved_values(context, self->fit, nce_key_aliases, aliased,
                             self->density.component.size, &aliases));
    NCE_TRY(nce_mark_unlike_rows(context, &self->density.component.definition, aliases, aliased,
                                 &self->rows, unlike));
    *count = 0;
    for (size_t t = 0; t < before; t++)
        if (!unlike[self->kept[t]])
            self->kept[(*count)++] = self->kept[t];
    return *count == before
               ? NCE_OK
               : nce_warn_of_input(
                     context,
                     "%s: %zu rows need a coefficient that is aliased, so they get no values",
                     self->table->name, before - *count);
}

nce_status nce_read_given_rows(nce_context *context, nce_given_rows *self)
{
    const nce_table *table = self->table;
    self->has_responses = true;
    self->responses = nce_responses(&self->density.space);
    size_t count = 0;
    NCE_TRY(nce_table_require_rows(context, table));
    NCE_TRY(nce_source_new(context, NCE_COLUMNS, table->rows, self->columns.count, &self->rows));
    NCE_NEW(context, self->kept, table->rows);
    for (size_t j = 0; j < self->columns.count; j++)
        NCE_TRY(read_column(context, self, j, nce_source_column(&self->rows, j)));
    for (size_t i = 0; i < table->rows; i++) {
        bool complete = true;
        for (size_t j = self->responses; j < self->columns.count; j++)
            complete &= !isnan(nce_source_column(&self->rows, j)[i]);
        self->kept[count] = i;
        count += complete;
    }
    if (count < table->rows)
        NCE_TRY(nce_warn_of_input(context,
                                  "%s: %zu of %zu rows have missing values, and are left out",
                                  table->name, table->rows - count, table->rows));
    NCE_TRY(drop_unlike_rows(context, self, &count));
    if (count == 0) {
        self->rows.rows = 0;
        return NCE_OK;
    }
    for (size_t j = 0; j < self->rows.cols; j++)
        for (double *x = nce_source_column(&self->rows, j), *pad = x + table->rows;
             pad < x + nce_padded(table->rows); pad++)
            *pad = pad[-1];
    return count < table->rows
               ? nce_source_gather(context, &self->rows, self->kept, count, &self->rows)
               : NCE_OK;
}

nce_status nce_tidy_given_rows(nce_context *context, const nce_given_rows *self)
{
    if (!self->rows.rows)
        return NCE_OK;
    NCE_TRY(nce_refuse_degrees(context, &self->density, &self->rows, self->table->name));
    nce_space_tidy(&self->density.space, &self->rows);
    return NCE_OK;
}
