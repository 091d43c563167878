/* The checks that tasks make of a table, with their messages. Rows count from 1 in those. */
#include "core/table.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

const char *nce_table_label(const nce_table *self, size_t column, char room[NCE_LABEL_ROOM])
{
    const char *name = nce_table_column_name(self, column);
    if (!name)
        snprintf(room, NCE_LABEL_ROOM, "x%zu", column);
    return name ? name : room;
}

bool nce_is_default_column_name(const char *name)
{
    return name[0] == 'x' && name[1] && name[1 + strspn(name + 1, "0123456789")] == '\0';
}

static size_t count_matches(const nce_table *self, const char *name,
                            int (*compare)(const char *, const char *), size_t *column)
{
    char room[NCE_LABEL_ROOM];
    size_t matches = 0;
    for (size_t j = 0; j < self->cols; j++)
        if (compare(nce_table_label(self, j, room), name) == 0) {
            *column = j;
            matches++;
        }
    return matches;
}

/* CSV that we write has an apostrophe before a name that a spreadsheet would run. */
static int compare_unguarded(const char *a, const char *b)
{
    return nce_compare_words(a + (*a == '\''), b + (*b == '\''));
}

nce_status nce_table_find(nce_context *context, const nce_table *self, const char *name,
                          size_t *column)
{
    size_t matches = count_matches(self, name, strcmp, column);
    if (matches == 0)
        matches = count_matches(self, name, nce_compare_words, column);
    if (matches == 0)
        matches = count_matches(self, name, compare_unguarded, column);
    if (matches == 1)
        return NCE_OK;
    if (matches > 1)
        return NCE_FAIL(context, NCE_ERROR_INPUT, "%s has %zu columns called '%s'", self->name,
                        matches, name);
    const size_t shown = nce_min(self->cols, 12);
    const char *list = "";
    char room[NCE_LABEL_ROOM];
    for (size_t j = 0; j < shown; j++)
        NCE_FORMAT(context, &list, "%s%s%s", list, j ? ", " : "", nce_table_label(self, j, room));
    return NCE_FAIL(context, NCE_ERROR_INPUT, "%s has no column '%s'; its columns are %s%s",
                    self->name, name, list, shown < self->cols ? ", ..." : "");
}

nce_status nce_table_require_rows(nce_context *context, const nce_table *self)
{
    if (self->rows == 0 || self->cols == 0)
        return NCE_FAIL(context, NCE_ERROR_INPUT, "%s is empty: it has %zu rows and %zu columns",
                        self->name, self->rows, self->cols);
    return NCE_OK;
}

nce_status nce_table_require_numbers(nce_context *context, const nce_table *self, size_t column)
{
    if (!nce_table_is_text(self, column) || nce_table_is_pair(self, column))
        return NCE_OK;
    char room[NCE_LABEL_ROOM];
    const char *problem = self->columns[column].problem;
    return NCE_FAIL(context, NCE_ERROR_INPUT, "%s: column '%s' must hold numbers, but %s",
                    self->name, nce_table_label(self, column, room),
                    problem ? problem : "holds text");
}

nce_status nce_table_require_finite(nce_context *context, const nce_table *self, size_t row,
                                    size_t column)
{
    const double value = nce_table_value(self, row, column);
    if (isfinite(value))
        return NCE_OK;
    char room[NCE_LABEL_ROOM];
    self = nce_table_piece(self, &row);
    return NCE_FAIL(context, NCE_ERROR_INPUT, "%s: row %zu of %zu, column '%s', is %s", self->name,
                    row + 1, self->rows, nce_table_label(self, column, room),
                    isnan(value) ? "NaN or missing" : "infinite");
}
