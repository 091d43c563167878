/* A table's complete rows, as stored columns. */
#ifndef NCE_PREPROCESS_COMPLETE_ROWS_H
#define NCE_PREPROCESS_COMPLETE_ROWS_H

#include "engine/engine.h"

/* Stores the rows that have some of the first `optional` columns, if there are any, and all of the
 * others. Row i of the source is row kept[i] of the table. */
nce_status nce_store_rows(nce_context *context, const nce_table *table, const size_t *columns,
                          size_t cols, size_t optional, nce_source *source, size_t **kept);

static inline nce_status nce_store_complete_rows(nce_context *context, const nce_table *table,
                                                 const size_t *columns, size_t cols,
                                                 nce_source *source, size_t **kept)
{
    return nce_store_rows(context, table, columns, cols, 0, source, kept);
}

#endif
