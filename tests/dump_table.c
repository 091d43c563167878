/* Prints what the readers make of a file, as JSON, for test_files.py. Numbers go as strings, since
 * JSON has no NaN. */
#include <jansson.h>
#include <nce/io.h>
#include <stdlib.h>

static json_t *cell(const nce_table *table, size_t row, size_t column)
{
    const char *text = nce_table_text(table, row, column);
    return text ? json_string(text) : json_sprintf("%.17g", nce_table_value(table, row, column));
}

static void dump(const nce_table *table)
{
    json_t *names = json_array(), *rows = json_array();
    for (size_t j = 0; j < nce_table_columns(table) && nce_table_column_name(table, j); j++)
        json_array_append_new(names, json_string(nce_table_column_name(table, j)));
    for (size_t i = 0; i < nce_table_rows(table); i++) {
        json_t *row = json_array();
        for (size_t j = 0; j < nce_table_columns(table); j++)
            json_array_append_new(row, cell(table, i, j));
        json_array_append_new(rows, row);
    }
    json_t *all = json_pack("{s:o, s:o}", "names", names, "rows", rows);
    json_dumpf(all, stdout, 0);
    json_decref(all);
}

int main(int count, char **words)
{
    nce_context *context = nce_context_new();
    nce_table *table = NULL;
    const char *given[5] = {NULL}; /* the encoding, the layout's three, and the number of labels */
    for (int w = 2; w < count && w < 7; w++)
        given[w - 2] = *words[w] ? words[w] : NULL;
    nce_status status = nce_context_set_layout(context, given[1], given[2], given[3]);
    if (status == NCE_OK)
        status = nce_read_labels(context, words[1], given[0],
                                 given[4] ? strtoul(given[4], NULL, 10) : 0, &table);
    if (status == NCE_OK)
        dump(table);
    else
        fputs(nce_context_message(context), stderr);
    nce_table_free(table);
    nce_context_free(context);
    return status != NCE_OK;
}
