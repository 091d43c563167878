/* A table: a typed, strided view of a matrix that someone else holds. Nothing is copied. */
#ifndef NCE_TABLE_H
#define NCE_TABLE_H

#include <nce/context.h>

typedef enum nce_type {
    NCE_FLOAT64,
    NCE_FLOAT32,
    NCE_FLOAT16,
    NCE_BFLOAT16,
    NCE_LONG_DOUBLE,
    NCE_INT8,
    NCE_INT16,
    NCE_INT32,
    NCE_INT64,
    NCE_UINT8,
    NCE_UINT16,
    NCE_UINT32,
    NCE_UINT64
} nce_type;

typedef struct nce_table nce_table;

/* Bytes in one value. */
NCE_API size_t nce_type_size(nce_type type);

/* Views `values` as rows × columns, row by row, in the host's byte order. Messages call the table
 * by `name`. The values must outlive the table. */
NCE_API nce_status nce_table_new(nce_context *context, const char *name, const void *values,
                                 nce_type type, size_t rows, size_t columns, nce_table **table);
/* The rows of several tables of numbers, one after another. It frees them, and so does a failure.
 */
NCE_API nce_status nce_table_join(nce_context *context, const char *name, nce_table *const *tables,
                                  size_t count, nce_table **table);
NCE_API void nce_table_free(nce_table *self);

/* Another layout: the bytes from one row to the next, and from one column to the next. */
NCE_API void nce_table_set_strides(nce_table *self, ptrdiff_t row, ptrdiff_t column);
/* The values are in the other byte order. */
NCE_API void nce_table_set_swapped(nce_table *self, bool swapped);
/* Has nce_table_free call release(owner). */
NCE_API void nce_table_set_owner(nce_table *self, void (*release)(void *owner), void *owner);
/* Names all columns. Without this they are x0, x1 and so on. An empty name becomes unnamed0 or the
 * like. */
NCE_API nce_status nce_table_set_column_names(nce_context *context, nce_table *self,
                                              const char *const *names);
/* Marks a column as text: its values are indices into `levels`. If it mixes text and numbers,
 * `problem` says where, and is the message when the column is used as numbers; else it is NULL.
 * Two levels and no problem make a binary column. */
NCE_API nce_status nce_table_set_levels(nce_context *context, nce_table *self, size_t column,
                                        const char *const *levels, size_t count,
                                        const char *problem);

NCE_API const char *nce_table_name(const nce_table *self);
NCE_API size_t nce_table_rows(const nce_table *self);
NCE_API size_t nce_table_columns(const nce_table *self);
/* NULL if the columns have no names. */
NCE_API const char *nce_table_column_name(const nce_table *self, size_t column);
/* NaN marks a missing value. */
NCE_API double nce_table_value(const nce_table *self, size_t row, size_t column);
/* NULL unless the column is text and the cell has a value. */
NCE_API const char *nce_table_text(const nce_table *self, size_t row, size_t column);

#endif
