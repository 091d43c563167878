/* The pairs of a table's rows: from the coordinates of a grid, or from a list. */
#include "tasks/field/field.h"

#include <stdlib.h>
#include <string.h>

enum { MOST_AXES = 3 };

typedef struct cell {
    uint64_t key;
    uint32_t row;
} cell;

static int by_key(const void *first, const void *second)
{
    const uint64_t a = *(const uint64_t *)first, b = *(const uint64_t *)second;
    return (a > b) - (a < b);
}

/* Adds a coordinate to the keys, with room beyond its end. `stride` becomes that of the next. */
static nce_status add_axis(nce_context *context, const nce_table *table, const char *name,
                           cell *cells, uint64_t *stride)
{
    size_t column;
    double low = INFINITY, high = -INFINITY;
    NCE_TRY(nce_table_find(context, table, name, &column));
    if (nce_table_is_text(table, column) && !table->columns[column].problem)
        return NCE_FAIL(context, NCE_ERROR_INPUT,
                        "%s: column '%s' holds words, and so is no coordinate", table->name, name);
    NCE_TRY(nce_table_require_numbers(context, table, column));
    for (size_t i = 0; i < table->rows; i++) {
        NCE_TRY(nce_table_require_finite(context, table, i, column));
        low = fmin(low, nce_table_value(table, i, column));
        high = fmax(high, nce_table_value(table, i, column));
    }
    if ((double)*stride * (high - low + 2) > 1e18)
        return NCE_FAIL(context, NCE_ERROR_INPUT,
                        "%s: column '%s' runs from %g to %g, too far for a grid", table->name, name,
                        low, high);
    for (size_t i = 0; i < table->rows; i++) {
        const double steps = nce_table_value(table, i, column) - low;
        if (fabs(steps - round(steps)) > 1e-6)
            return NCE_FAIL(
                context, NCE_ERROR_INPUT,
                "%s: row %zu, column '%s', is %.10g, but a grid's cells lie whole steps "
                "from %.10g. Number them, or list the neighbours in a file",
                table->name, i + 1, name, steps + low, low);
        cells[i] = (cell){cells[i].key + *stride * (uint64_t)round(steps), (uint32_t)i};
    }
    *stride *= (uint64_t)round(high - low) + 2;
    return NCE_OK;
}

static void add_pair(nce_pair_list *pairs, uint32_t a, uint32_t b)
{
    pairs->ends[pairs->count][0] = a < b ? a : b;
    pairs->ends[pairs->count++][1] = a < b ? b : a;
}

static nce_status pair_cells(nce_context *context, const char *list, const nce_table *table,
                             nce_pair_list *pairs)
{
    const char **names;
    size_t axes;
    uint64_t strides[MOST_AXES + 1] = {1};
    cell *cells;
    NCE_TRY(nce_split(context, list, &names, &axes));
    if (!axes || axes > MOST_AXES)
        return NCE_FAIL(context, NCE_ERROR_USAGE,
                        "a grid has one to three coordinates, as in --neighbours=row,col");
    NCE_NEW(context, pairs->ends, axes * table->rows);
    nce_allocation *mark = nce_memory_mark(context);
    NCE_NEW(context, cells, table->rows);
    for (size_t a = 0; a < axes; a++) {
        strides[a + 1] = strides[a];
        NCE_TRY(add_axis(context, table, names[a], cells, strides + a + 1));
    }
    qsort(cells, table->rows, sizeof *cells, by_key);
    for (const cell *own = cells + 1; own < cells + table->rows; own++)
        if (own->key == own[-1].key)
            return NCE_FAIL(context, NCE_ERROR_INPUT,
                            "%s: rows %zu and %zu are the same cell of %s", table->name,
                            nce_min(own->row, own[-1].row) + 1, nce_max(own->row, own[-1].row) + 1,
                            list);
    for (size_t a = 0; a < axes; a++) {
        const size_t before = pairs->along_first = a ? pairs->along_first : 0, began = pairs->count;
        for (size_t i = 0, next = 0; i < table->rows; i++) {
            while (next + 1 < table->rows && cells[next].key < cells[i].key + strides[a])
                next++;
            if (cells[next].key == cells[i].key + strides[a])
                add_pair(pairs, cells[i].row, cells[next].row);
        }
        pairs->along_first = a == 0 && axes > 1 ? pairs->count : before;
        if (pairs->count == began && strides[a + 1] > 2 * strides[a])
            return NCE_FAIL(context, NCE_ERROR_INPUT,
                            "%s: no two cells are 1 apart in '%s'. Divide it by the grid's step",
                            table->name, names[a]);
    }
    nce_memory_release(context, mark);
    return NCE_OK;
}

/* Gives the row, from 0, of each entry of the list, column by column. SIZE_MAX numbers the rows. */
static nce_status look_up(nce_context *context, const nce_table *list, const nce_table *table,
                          size_t column, double *rows)
{
    nce_categories ids;
    double *codes, *owners;
    char room[NCE_LABEL_ROOM];
    const char *unknown, *name = column == SIZE_MAX ? "" : nce_table_label(table, column, room);
    for (size_t t = 0; column == SIZE_MAX && t < 2 * list->rows; t++) {
        const size_t i = t % list->rows;
        const double row = rows[t] = nce_table_value(list, i, t / list->rows) - 1;
        if (nce_table_is_text(list, t / list->rows))
            return NCE_FAIL(
                context, NCE_ERROR_INPUT,
                "%s holds words, and no column of %s has each of them once. Name it with --id",
                list->name, table->name);
        if (!(row >= 0 && row < (double)table->rows && row == floor(row)))
            return NCE_FAIL(
                context, NCE_ERROR_INPUT,
                "%s: row %zu lists %g, but the rows of %s count from 1 to %zu. If these are "
                "a column's values, name it with --id",
                list->name, i + 1, row + 1, table->name, table->rows);
    }
    if (column == SIZE_MAX)
        return NCE_OK;
    NCE_NEW(context, codes, table->rows);
    NCE_NEW(context, owners, table->rows);
    NCE_TRY(nce_list_categories(context, (nce_cell_list){table, column, NULL, table->rows}, "keep",
                                &ids, codes));
    for (size_t i = 0; i < table->rows; i++) {
        if (isnan(codes[i]) || owners[(size_t)codes[i]] > 0)
            return NCE_FAIL(context, NCE_ERROR_INPUT,
                            "%s: row %zu, column '%s', %s, and so is no id", table->name, i + 1,
                            name, isnan(codes[i]) ? "is missing" : "repeats an earlier one");
        owners[(size_t)codes[i]] = (double)i + 1;
    }
    for (size_t side = 0; side < 2; side++, rows += list->rows) {
        NCE_TRY(nce_code_categories(context, (nce_cell_list){list, side, NULL, list->rows}, "keep",
                                    &ids, rows, &unknown));
        for (size_t i = 0; i < list->rows; i++) {
            if (!(rows[i] < (double)ids.count))
                return NCE_FAIL(context, NCE_ERROR_INPUT,
                                "%s: row %zu lists '%.60s', which column '%s' of %s lacks",
                                list->name, i + 1, unknown, name, table->name);
            rows[i] = owners[(size_t)rows[i]] - 1;
        }
    }
    return NCE_OK;
}

/* The entries may be row numbers, or the values of a column. Two readings that differ are refused.
 */
static nce_status choose_id(nce_context *context, nce_fit_options *options, const nce_table *list,
                            const nce_table *table, double *rows)
{
    double *trial;
    char room[NCE_LABEL_ROOM];
    NCE_NEW(context, trial, 2 * list->rows);
    options->id = look_up(context, list, table, SIZE_MAX, rows) == NCE_OK ? "none" : NULL;
    for (size_t j = 0; j < table->cols; j++) {
        nce_allocation *mark = nce_memory_mark(context);
        const nce_status status = look_up(context, list, table, j, trial);
        nce_memory_release(context, mark);
        NCE_TRY(status == NCE_ERROR_INPUT ? NCE_OK : status);
        if (status != NCE_OK ||
            (options->id && memcmp(rows, trial, 2 * list->rows * sizeof *rows) == 0 &&
             strcmp(options->id, "none") != 0))
            continue;
        if (options->id && memcmp(rows, trial, 2 * list->rows * sizeof *rows) != 0)
            return NCE_FAIL(
                context, NCE_ERROR_INPUT,
                "%s may list the values of column '%s', or %s. Say which with --id=%s or --id=%s",
                list->name, nce_table_label(table, j, room),
                strcmp(options->id, "none") ? "of another" : "row numbers",
                nce_table_label(table, j, room), options->id);
        memcpy(rows, trial, 2 * list->rows * sizeof *rows);
        NCE_FORMAT(context, &options->id, "%s", nce_table_label(table, j, room));
    }
    return options->id ? NCE_OK : look_up(context, list, table, SIZE_MAX, rows);
}

static nce_status pair_listed(nce_context *context, nce_fit_options *options, const nce_table *list,
                              const nce_table *table, nce_pair_list *pairs)
{
    size_t column = SIZE_MAX;
    double *rows;
    uint64_t *keys;
    NCE_TRY(nce_table_require_rows(context, list));
    if (list->cols != 2)
        return NCE_FAIL(context, NCE_ERROR_INPUT,
                        "%s has %zu columns, and a list of neighbours has two: a pair in each row",
                        list->name, list->cols);
    for (size_t t = 0; t < 2 * list->rows; t++)
        NCE_TRY(nce_table_require_finite(context, list, t / 2, t % 2));
    NCE_NEW(context, rows, 2 * list->rows);
    NCE_NEW(context, keys, list->rows);
    NCE_NEW(context, pairs->ends, list->rows);
    if (options->id && strcmp(options->id, "none") != 0)
        NCE_TRY(nce_table_find(context, table, options->id, &column));
    NCE_TRY(options->id ? look_up(context, list, table, column, rows)
                        : choose_id(context, options, list, table, rows));
    for (size_t i = 0; i < list->rows; i++) {
        const double a = rows[i], b = rows[list->rows + i];
        if (a == b)
            return NCE_FAIL(context, NCE_ERROR_INPUT, "%s: row %zu makes an area its own neighbour",
                            list->name, i + 1);
        keys[i] = (uint64_t)fmin(a, b) << 32 | (uint64_t)fmax(a, b);
    }
    qsort(keys, list->rows, sizeof *keys, by_key);
    for (size_t i = 0; i < list->rows; i++)
        if (i == 0 || keys[i] != keys[i - 1])
            add_pair(pairs, (uint32_t)(keys[i] >> 32), (uint32_t)keys[i]);
    return NCE_OK;
}

/* A fit's own list, as the table that it could have come from. */
static nce_status recall_list(nce_context *context, const nce_result *fit, const nce_table *table,
                              nce_table *list)
{
    const size_t count = nce_result_rows(fit, nce_key_neighbour_rows),
                 ids = nce_result_rows(fit, nce_key_ids);
    const double rows = nce_result_number(fit, nce_key_table_rows);
    double *values;
    NCE_TRY(nce_saved_values(context, fit, nce_key_neighbour_rows, count, 2, &values));
    if (rows != (double)table->rows)
        return NCE_FAIL(context, NCE_ERROR_INPUT,
                        "%s has %zu rows, and the model's neighbours are of %.0f", table->name,
                        table->rows, rows);
    *list = nce_table_view("the model's list of neighbours", values, NCE_FLOAT64, count, 2, 2);
    for (size_t t = 0; t < 2 * count; t++) {
        if (!(values[t] >= 0 && values[t] < rows) || (ids && ids != table->rows))
            return nce_saved_damaged(context, nce_key_neighbour_rows);
        values[t] += !ids;
    }
    if (!ids)
        return NCE_OK;
    NCE_NEW(context, list->columns, 2);
    NCE_NEW(context, list->columns->levels, ids);
    for (size_t i = 0; i < ids; i++)
        NCE_TRY(
            nce_saved_text(context, fit, nce_key_ids, i, (const char **)list->columns->levels + i));
    list->columns->level_count = ids;
    list->columns[1] = *list->columns;
    return NCE_OK;
}

nce_status nce_find_neighbours(nce_context *context, nce_fit_options *options,
                               const nce_table *table, nce_pair_list *pairs)
{
    nce_table recalled;
    *pairs = (nce_pair_list){0};
    if (table->rows > UINT32_MAX / 8)
        return NCE_FAIL(context, NCE_ERROR_INPUT, "%s: a lattice has at most %u cells", table->name,
                        UINT32_MAX / 8);
    if (options->neighbour_pairs)
        options->neighbours = NULL;
    if (options->neighbours && options->id)
        return NCE_FAIL(context, NCE_ERROR_USAGE,
                        "--id is for a list of neighbours, and not for a grid");
    if (options->neighbours)
        return pair_cells(context, options->neighbours, table, pairs);
    NCE_TRY(options->neighbour_pairs ? NCE_OK
                                     : recall_list(context, options->like, table, &recalled));
    return pair_listed(context, options,
                       options->neighbour_pairs ? options->neighbour_pairs : &recalled, table,
                       pairs);
}

nce_status nce_save_neighbours(nce_context *context, const nce_fit_options *options,
                               const nce_table *table, nce_pair_list pairs)
{
    nce_cell_list cells = {table, .count = table->rows};
    nce_categories ids;
    double *values;
    if (options->neighbours)
        return NCE_OK;
    nce_allocation *mark = nce_memory_mark(context);
    NCE_NEW(context, values, nce_max(2 * pairs.count, table->rows));
    for (size_t t = 0; t < 2 * pairs.count; t++)
        values[t] = pairs.ends[t >> 1][t & 1];
    NCE_TRY(nce_put_matrix(context, nce_key_neighbour_rows, values, pairs.count, 2));
    if (strcmp(options->id, "none") != 0) {
        NCE_TRY(nce_table_find(context, table, options->id, &cells.column));
        NCE_TRY(nce_list_categories(context, cells, "keep", &ids, values));
        for (size_t i = 0; i < table->rows; i++)
            NCE_TRY(nce_append_text(context, nce_key_ids, ids.words[(size_t)values[i]]));
    }
    nce_memory_release(context, mark);
    return nce_put_number(context, nce_key_table_rows, (double)table->rows);
}
