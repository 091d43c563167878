/* Labels that come with ids belong to the rows that have those ids. */
#include "core/categories.h"
#include "stats/labels.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { TRIED_ROWS = 50 };

typedef struct listed {
    nce_categories categories;
    double *codes;
} listed;

static nce_status list(nce_context *context, const nce_table *table, size_t column,
                       const char *letter_case, listed *self)
{
    NCE_NEW(context, self->codes, table->rows);
    return nce_list_categories(context, (nce_cell_list){table, column, NULL, table->rows},
                               letter_case, &self->categories, self->codes);
}

typedef struct entry {
    const char *id;
    size_t row;
} entry;

static int by_id(const void *first, const void *second)
{
    return strcmp(((const entry *)first)->id, ((const entry *)second)->id);
}

static const char *word_of(const listed *self, size_t row)
{
    return isnan(self->codes[row]) ? "" : self->categories.words[(size_t)self->codes[row]];
}

/* Gives each of the data's rows that of the labels. */
static nce_status match(nce_context *context, const nce_table *labels, const listed *ids,
                        const nce_table *data, size_t column, size_t *rows)
{
    listed own;
    entry *sorted;
    NCE_TRY(list(context, data, column, "keep", &own));
    NCE_NEW(context, sorted, labels->rows);
    for (size_t i = 0; i < labels->rows; i++)
        sorted[i] = (entry){word_of(ids, i), i};
    qsort(sorted, labels->rows, sizeof *sorted, by_id);
    for (size_t i = 0; i < data->rows; i++) {
        const entry *found =
            bsearch(&(entry){word_of(&own, i)}, sorted, labels->rows, sizeof *sorted, by_id);
        if (!found)
            return NCE_FAIL(context, NCE_ERROR_INPUT,
                            "%s: row %zu has the id '%.60s', which is not in %s", data->name, i + 1,
                            word_of(&own, i), labels->name);
        rows[i] = found->row;
    }
    return NCE_OK;
}

/* As numbers, as a dictionary has them, or as img9 comes before img10. */
static bool are_in_order(const listed *ids, size_t rows)
{
    bool by_code = true, by_bytes = true, by_length = true;
    for (size_t i = 1; i < rows; i++) {
        const char *last = word_of(ids, i - 1), *own = word_of(ids, i);
        by_code &= ids->codes[i] > ids->codes[i - 1];
        by_bytes &= strcmp(last, own) < 0;
        by_length &=
            strlen(last) < strlen(own) || (strlen(last) == strlen(own) && strcmp(last, own) < 0);
    }
    return by_code || by_bytes || by_length;
}

/* Whether an index begins with numbers that do not rise, or with words. */
static bool is_shuffled(const char *index)
{
    for (double last = -INFINITY; *index; index++) {
        const double own = nce_read_number(index, &index);
        if (*index != '\n' || !(own > last))
            return true;
        last = own;
    }
    return false;
}

/* Whether the labels' ids, or else their own index, begin as the data's index does. */
static bool begin_alike(const char *index, const nce_table *labels, const listed *ids)
{
    if (!ids)
        return strncmp(index, labels->index, nce_min(strlen(index), strlen(labels->index))) == 0;
    for (size_t i = 0; *index && i < labels->rows; index += strlen(word_of(ids, i++)) + 1)
        if (strncmp(index, word_of(ids, i), strlen(word_of(ids, i))) != 0 ||
            index[strlen(word_of(ids, i))] != '\n')
            return false;
    return true;
}

static nce_status refuse_order(nce_context *context, const nce_table *labels)
{
    return NCE_FAIL(
        context, NCE_ERROR_INPUT,
        "%s: its ids or the data's are not in order, and the data have no named column "
        "of them to match. Sort the labels as the data's rows are, and leave the ids out",
        labels->name);
}

/* Its first rows are words or whole numbers, and all differ. */
static bool may_hold_ids(const nce_table *data, size_t column)
{
    for (size_t i = 0; i < nce_min(data->rows, TRIED_ROWS); i++) {
        const double own = nce_table_value(data, i, column);
        for (size_t other = 0; other <= i; other++)
            if (other < i ? own == nce_table_value(data, other, column) : own != floor(own))
                return false;
    }
    return true;
}

/* The data's column of ids has their name, or else is any column that holds just them. */
static nce_status find_rows(nce_context *context, const nce_table *labels, size_t column,
                            const listed *ids, const nce_table *data, size_t *rows)
{
    const char *name = nce_table_column_name(labels, column);
    for (size_t j = 0; data && j < data->cols; j++) {
        const char *own = nce_table_column_name(data, j);
        if (name && own && nce_compare_words(name, own) == 0)
            return match(context, labels, ids, data, j, rows);
    }
    for (size_t j = 0; data && j < data->cols; j++)
        if (may_hold_ids(data, j) && match(context, labels, ids, data, j, rows) == NCE_OK)
            return NCE_OK;
    for (size_t i = 0; i < labels->rows; i++)
        rows[i] = i;
    const char *index = data ? data->index : NULL;
    return (index && begin_alike(index, labels, ids)) ||
                   (are_in_order(ids, labels->rows) && !(index && is_shuffled(index)))
               ? NCE_OK
               : refuse_order(context, labels);
}

nce_status nce_labels_by_row(nce_context *context, const nce_table *labels, const nce_table *data,
                             const char *letter_case, nce_table *self)
{
    size_t column = 0, *rows = NULL;
    listed ids[2] = {0}, found;
    *self = *labels;
    for (size_t j = 0; labels->cols == 2 && j < 2; j++)
        NCE_TRY(list(context, labels, j, "keep", &ids[j]));
    const bool first = ids[0].categories.count == labels->rows,
               second = ids[1].categories.count == labels->rows;
    if ((labels->cols != 1 && first == second) || (data && data->rows != labels->rows))
        return NCE_OK; /* whoever reads them refuses their shape */
    if (labels->cols == 1 && labels->index && data && data->index &&
        !begin_alike(data->index, labels, NULL) &&
        (is_shuffled(labels->index) || is_shuffled(data->index)))
        return refuse_order(context, labels);
    if (labels->cols == 2) {
        column = first;
        NCE_NEW(context, rows, labels->rows);
        NCE_TRY(find_rows(context, labels, !column, &ids[!column], data, rows));
    }
    NCE_TRY(nce_table_gather(context, labels, rows, labels->rows, &column, 1, self));
    if (!nce_table_is_text(self, 0))
        return NCE_OK;
    NCE_TRY(list(context, self, 0, letter_case, &found));
    self->values = (const char *)found.codes;
    *self->columns =
        (nce_column){self->columns->name, (char **)found.categories.words, found.categories.count};
    return NCE_OK;
}

static nce_status copy(nce_context *context, const nce_table *found, nce_table **table)
{
    if (found->cols != 1)
        return NCE_OK;
    double *values = malloc((found->rows + 1) * sizeof *values);
    const nce_status status =
        values ? nce_table_new(context, found->name, values, NCE_FLOAT64, found->rows, 1, table)
               : nce_no_memory(context, found->name);
    if (status != NCE_OK) {
        free(values);
        return status;
    }
    nce_table_set_owner(*table, free, values);
    for (size_t i = 0; i < found->rows; i++)
        values[i] = nce_table_value(found, i, 0);
    const char *name = nce_table_column_name(found, 0);
    if (name)
        NCE_TRY(nce_table_set_column_names(context, *table, &name));
    return nce_table_is_text(found, 0)
               ? nce_table_set_levels(context, *table, 0,
                                      (const char *const *)found->columns->levels,
                                      found->columns->level_count, NULL)
               : NCE_OK;
}

nce_status nce_match_labels(nce_context *context, const nce_table *labels, const nce_table *data,
                            const char *letter_case, nce_table **table)
{
    nce_allocation *mark = nce_memory_mark(context);
    nce_table found;
    *table = NULL;
    nce_status status = nce_labels_by_row(context, labels, data, letter_case, &found);
    status = status == NCE_OK ? copy(context, &found, table) : status;
    nce_memory_release(context, mark);
    if (status != NCE_OK) {
        nce_table_free(*table);
        *table = NULL;
    }
    return status;
}
