/* A table made of shards. */
#include "core/table.h"

#include <stdlib.h>
#include <string.h>

const nce_table *nce_table_piece(const nce_table *self, size_t *row)
{
    if (!self->pieces)
        return self;
    const nce_piece *piece = self->pieces;
    for (size_t count = self->piece_count; count > 1; count -= count / 2)
        piece += piece[count / 2].first <= *row ? count / 2 : 0;
    *row -= piece->first;
    return nce_table_piece(piece->table, row);
}

static nce_status check_piece(nce_context *context, const nce_table *first, const nce_table *piece)
{
    if (piece->cols != first->cols)
        return NCE_FAIL(context, NCE_ERROR_INPUT,
                        "%s has %zu columns and %s has %zu: shards must have the same", first->name,
                        first->cols, piece->name, piece->cols);
    char rooms[2][NCE_LABEL_ROOM];
    for (size_t j = 0; j < first->cols && (first->columns || piece->columns); j++) {
        const char *expected = nce_table_label(first, j, rooms[0]),
                   *own = nce_table_label(piece, j, rooms[1]);
        NCE_TRY(nce_table_require_numbers(context, piece, j));
        if (nce_table_is_pair(piece, j) && !nce_table_is_truth(piece, j))
            return NCE_FAIL(context, NCE_ERROR_INPUT,
                            "%s: column '%s' holds words, but shards must hold numbers",
                            piece->name, own);
        if (strcmp(expected, own) != 0)
            return NCE_FAIL(context, NCE_ERROR_INPUT,
                            "column %zu is '%s' in %s and '%s' in %s: shards must have the same",
                            j + 1, expected, first->name, own, piece->name);
    }
    return NCE_OK;
}

static nce_status describe(nce_context *context, nce_table *self)
{
    const nce_table *first = self->pieces->table;
    for (nce_piece *piece = self->pieces; piece < self->pieces + self->piece_count; piece++) {
        NCE_TRY(check_piece(context, first, piece->table));
        piece->first = self->rows;
        self->rows += piece->table->rows;
    }
    if (!nce_table_column_name(first, 0))
        return NCE_OK;
    const char **names = calloc(self->cols, sizeof *names);
    if (!names)
        return nce_no_memory(context, self->name);
    for (size_t j = 0; j < self->cols; j++)
        names[j] = nce_table_column_name(first, j);
    const nce_status status = nce_table_set_column_names(context, self, names);
    free(names);
    return status;
}

nce_status nce_table_join(nce_context *context, const char *name, nce_table *const *tables,
                          size_t count, nce_table **table)
{
    *table = NULL;
    if (count == 0)
        return NCE_FAIL(context, NCE_ERROR_INPUT, "%s names no shard", name);
    nce_piece *pieces = calloc(count, sizeof *pieces);
    if (!pieces ||
        nce_table_new(context, name, NULL, NCE_FLOAT64, 0, tables[0]->cols, table) != NCE_OK) {
        for (size_t t = 0; t < count; t++)
            nce_table_free(tables[t]);
        free(pieces);
        return nce_no_memory(context, name);
    }
    for (size_t t = 0; t < count; t++)
        pieces[t].table = tables[t];
    nce_table_set_strides(*table, 0, 0);
    (*table)->pieces = pieces;
    (*table)->piece_count = count;
    const nce_status status = describe(context, *table);
    if (status != NCE_OK) {
        nce_table_free(*table);
        *table = NULL;
    }
    return status;
}
