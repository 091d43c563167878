/*
 * A table is a typed, strided view of a matrix that someone else holds. The values are never copied
 * or changed.
 */
#ifndef NCE_TABLE_H
#define NCE_TABLE_H

#include <nce/context.h>

/** The type of a table's values. */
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

/** Rows and columns of one type, with optional names for the columns. */
typedef struct nce_table nce_table;

/**
 * Gives the size of one value.
 *
 * @param type The value's type.
 * @return The size in bytes, or 0 if `type` is no nce_type.
 */
NCE_API size_t nce_type_size(nce_type type);

/**
 * Makes a view of a matrix that is stored row by row, in the host's byte order.
 *
 * @param name What messages call the table. It is copied.
 * @param values The first value. The values must outlive the table, which does not free them; but
 *     see nce_table_set_owner.
 * @param type The type of every value.
 * @param rows The number of rows.
 * @param columns The number of columns.
 * @param table Receives the table. Free it with nce_table_free.
 * @return NCE_ERROR_USAGE if `type` is no nce_type.
 */
NCE_API nce_status nce_table_new(nce_context *context, const char *name, const void *values,
                                 nce_type type, size_t rows, size_t columns, nce_table **table);

/**
 * Makes one table whose rows are those of several others, one after another.
 *
 * @param name What messages call the new table. It is copied.
 * @param tables The parts. The call takes them over even if it fails, so the caller must not free
 *     them. The array itself stays the caller's.
 * @param count The number of parts.
 * @param table Receives the table. Free it with nce_table_free, which frees the parts too.
 * @return NCE_ERROR_INPUT if there is no part, if the parts differ in their columns, or if one
 *     holds text.
 */
NCE_API nce_status nce_table_join(nce_context *context, const char *name, nce_table *const *tables,
                                  size_t count, nce_table **table);

/** Frees a table, and calls the function given to nce_table_set_owner. `self` may be NULL. */
NCE_API void nce_table_free(nce_table *self);

/**
 * Describes values that are not stored row by row. Either stride may be negative.
 *
 * @param row The bytes from one row to the next.
 * @param column The bytes from one column to the next.
 */
NCE_API void nce_table_set_strides(nce_table *self, ptrdiff_t row, ptrdiff_t column);

/**
 * Sets the byte order of the values.
 *
 * @param swapped true if it is the opposite of the host's.
 */
NCE_API void nce_table_set_swapped(nce_table *self, bool swapped);

/**
 * Ties the life of the values to that of the table. A second call replaces the first, whose
 * function is then never called.
 *
 * @param release nce_table_free calls it once. It may be NULL.
 * @param owner Is passed to `release`.
 */
NCE_API void nce_table_set_owner(nce_table *self, void (*release)(void *owner), void *owner);

/**
 * Names all columns. Without names they are called x0, x1 and so on.
 *
 * @param names One name for each column. They are copied. An empty one becomes "unnamed" and the
 *     column's number, as in unnamed0.
 * @return NCE_OK, unless memory is short.
 */
NCE_API nce_status nce_table_set_column_names(nce_context *context, nce_table *self,
                                              const char *const *names);

/**
 * Marks the table as aligned sequences. Every column must be text, and every word a capital letter,
 * or "-" for a gap.
 */
NCE_API void nce_table_set_alignment(nce_table *self);

/**
 * Gives an alignment its first sequence in full. A model keeps it, to score mutants and whole
 * sequences.
 *
 * @param letters A capital or "-" for each column, and between them a small letter for each residue
 *     that has no column. They are copied.
 * @param first The number of its first residue; or 0 if mutants count the columns from 1 instead.
 * @param doubt NULL, or the warning that a fit gives about those numbers. It is copied.
 * @return NCE_OK, unless memory is short.
 */
NCE_API nce_status nce_table_set_first_sequence(nce_context *context, nce_table *self,
                                                const char *letters, size_t first,
                                                const char *doubt);

/**
 * Gives a column of words another reading, as sequences. The model of an alignment scores that, and
 * "potts" fits it if the words are too many or too long for categories.
 *
 * @param alignment The sequences, which nce_table_free frees with the table; or NULL for none.
 */
NCE_API void nce_table_set_sequences(nce_table *self, nce_table *alignment);

/**
 * Marks a column as text, whose values are then indices into a list of words. Two words and no
 * `problem` make a binary column.
 *
 * @param column The column's number, from 0.
 * @param levels The words, in their order as categories. They are copied, as by nce_tidy_word.
 * @param count The number of words.
 * @param problem NULL; or for a column that mixes text and numbers, the message to give if it is
 *     used as numbers. It is copied.
 * @return NCE_ERROR_USAGE if there is no such column.
 */
NCE_API nce_status nce_table_set_levels(nce_context *context, nce_table *self, size_t column,
                                        const char *const *levels, size_t count,
                                        const char *problem);

/**
 * Declares that a column's levels are in order, which makes it ordinal in a mixed model.
 *
 * @param column One that nce_table_set_levels has marked.
 */
NCE_API void nce_table_set_ordered(nce_table *self, size_t column);

/**
 * Keeps how a column's cells were written, where their values do not show it. That matters if the
 * column serves as categories, among which 1.1 is not 1.10. Call it after nce_table_set_levels.
 *
 * @param column The column's number, from 0.
 * @param marks One for each row, which is 0 for the usual spelling. For a number it is 16 times the
 *     decimals, plus the leading zeros. For a word it is 1 + its place in `words`. They are copied.
 * @param words Other spellings of the column's levels. They are copied.
 * @param count The number of those, which may be 0.
 * @return NCE_ERROR_USAGE if there is no such column.
 */
NCE_API nce_status nce_table_set_spellings(nce_context *context, nce_table *self, size_t column,
                                           const uint8_t *marks, const char *const *words,
                                           size_t count);

/**
 * Tells how the index begins that was left out of a table, so that labels in another order are
 * refused.
 *
 * @param first_ids Those of the first rows, each followed by a line break. They are copied.
 * @return NCE_OK, unless memory is short.
 */
NCE_API nce_status nce_table_set_index(nce_context *context, nce_table *self,
                                       const char *first_ids);

/**
 * Makes one column of labels, with a row for each row of the data. Labels beside ids are matched to
 * the data's column of those ids. Without such a column, the ids must be in rising order.
 *
 * @param labels One column; or two, of which either holds the ids.
 * @param data The rows that the labels belong to, or NULL.
 * @param letter_case "ignore" or "keep"; or NULL, to refuse labels that differ only in case.
 * @param table Receives the column, which nce_table_free frees; or NULL if `labels` has another
 * shape.
 * @return NCE_ERROR_INPUT if the labels cannot be matched to the rows.
 */
NCE_API nce_status nce_match_labels(nce_context *context, const nce_table *labels,
                                    const nce_table *data, const char *letter_case,
                                    nce_table **table);

/**
 * Gives the name by which messages call the table.
 *
 * @return A text that lives as long as the table.
 */
NCE_API const char *nce_table_name(const nce_table *self);

/** Gives the number of rows. */
NCE_API size_t nce_table_rows(const nce_table *self);

/** Gives the number of columns. */
NCE_API size_t nce_table_columns(const nce_table *self);

/**
 * Gives a column's name.
 *
 * @param column The column's number, from 0.
 * @return A text that belongs to the table, or NULL if the columns have no names.
 */
NCE_API const char *nce_table_column_name(const nce_table *self, size_t column);

/**
 * Gives one cell as a double, whatever the table's type.
 *
 * @param row The row's number, from 0.
 * @param column The column's number, from 0.
 * @return The value, which is NaN if it is missing. In a column of text it is the word's index.
 */
NCE_API double nce_table_value(const nce_table *self, size_t row, size_t column);

/**
 * Gives one cell of a column of text.
 *
 * @param row The row's number, from 0.
 * @param column The column's number, from 0.
 * @return A word that belongs to the table; or NULL if the cell is missing, or the column is not
 *     text.
 */
NCE_API const char *nce_table_text(const nce_table *self, size_t row, size_t column);

#endif
