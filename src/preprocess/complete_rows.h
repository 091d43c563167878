/* A table's complete rows, as stored columns. */
#ifndef NCE_PREPROCESS_COMPLETE_ROWS_H
#define NCE_PREPROCESS_COMPLETE_ROWS_H

#include "engine/engine.h"

/* Stores the rows that have all of `columns`. Row i of the source is row kept[i] of the table. */
nce_status nce_store_complete_rows(nce_context *context, const nce_table *table,
                                   const size_t *columns, size_t cols, nce_source *source,
                                   size_t **kept);

#endif
