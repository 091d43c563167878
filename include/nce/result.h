/* A result: named numbers, arrays and texts. Every task returns one, and a fitted model is nothing
 * more, so saving or copying its entries keeps all of it. <nce/entries.h> declares the entries. */
#ifndef NCE_RESULT_H
#define NCE_RESULT_H

#include <nce/context.h>
#include <nce/entries.h>

typedef struct nce_result nce_result;

/** How a result holds an entry. */
typedef enum nce_entry_kind {
    NCE_ABSENT,
    NCE_NUMBER,
    NCE_VECTOR,
    NCE_MATRIX,
    NCE_TEXT,
    NCE_TEXTS
} nce_entry_kind;

/** What an entry's values are. A flag is 0 or 1, and a count is whole unless rows have fractional
 * frequencies. NUMBERS and COUNTS are vectors or matrices. */
typedef enum nce_entry_type {
    NCE_TYPE_NUMBER,
    NCE_TYPE_COUNT,
    NCE_TYPE_FLAG,
    NCE_TYPE_NUMBERS,
    NCE_TYPE_COUNTS,
    NCE_TYPE_TEXT,
    NCE_TYPE_TEXTS
} nce_entry_type;

/** The declaration of an entry. */
typedef struct nce_entry {
    const char *name;
    nce_entry_type type;
    bool saved; /* whether nce_write_model keeps it */
    const char *meaning;
} nce_entry;

/** Returns declaration number `index`, from 0, or NULL past the last. It is never freed. */
NCE_API const nce_entry *nce_entry_at(size_t index);

/** Returns the declaration of the entry `name`, or NULL if there is none. It is never freed. */
NCE_API const nce_entry *nce_entry_named(const char *name);

/** Frees a result, and with it every name, value and text that it gave out. `self` may be NULL. */
NCE_API void nce_result_free(nce_result *self);

/** Returns the name of the result's entry number `index`, from 0, or NULL past the last. The result
 * owns the name. */
NCE_API const char *nce_result_name(const nce_result *self, size_t index);

/** Returns how the result holds the entry `name`, or NCE_ABSENT if it has none. */
NCE_API nce_entry_kind nce_result_kind(const nce_result *self, const char *name);

/** Returns the length of the vector or list `name`, or the rows of that matrix. It is 1 for a
 * number or a text, and 0 if the entry is absent. */
NCE_API size_t nce_result_rows(const nce_result *self, const char *name);

/** Returns the columns of the matrix `name`. It is 1 for other entries, and 0 if it is absent. */
NCE_API size_t nce_result_columns(const nce_result *self, const char *name);

/** Returns the number `name`. It is NaN if the entry is absent or is no single number, and for a
 * value that does not exist. */
NCE_API double nce_result_number(const nce_result *self, const char *name);

/** Returns the values of the number, vector or matrix `name`, row by row, or NULL for any other
 * entry. The result owns them, and they last until it is freed or the entry is replaced. */
NCE_API const double *nce_result_values(const nce_result *self, const char *name);

/** Returns text number `index`, from 0, of the text or list `name`. It is NULL past the last, and
 * for any other entry. The result owns it. */
NCE_API const char *nce_result_text(const nce_result *self, const char *name, size_t index);

/** Sets `*result` to an empty result, as a reader of saved models needs. The caller frees it with
 * nce_result_free. Returns NCE_OK, or NCE_ERROR_MEMORY with `*result` NULL. */
NCE_API nce_status nce_result_new(nce_context *context, nce_result **result);

/** Sets the entry `name` to one number, in place of any entry of that name. The name is copied.
 * Returns NCE_OK or NCE_ERROR_MEMORY. */
NCE_API nce_status nce_result_set_number(nce_context *context, nce_result *self, const char *name,
                                         double value);

/** Sets the entry `name` to a copy of `count` values, or to zeros if `values` is NULL. Returns
 * NCE_OK or NCE_ERROR_MEMORY. */
NCE_API nce_status nce_result_set_vector(nce_context *context, nce_result *self, const char *name,
                                         const double *values, size_t count);

/** Sets the entry `name` to a copy of `rows` × `columns` values, which lie row by row, or to zeros
 * if `values` is NULL. Returns NCE_OK or NCE_ERROR_MEMORY. */
NCE_API nce_status nce_result_set_matrix(nce_context *context, nce_result *self, const char *name,
                                         const double *values, size_t rows, size_t columns);

/** Sets the entry `name` to a copy of `text`. Returns NCE_OK or NCE_ERROR_MEMORY. */
NCE_API nce_status nce_result_set_text(nce_context *context, nce_result *self, const char *name,
                                       const char *text);

/** Appends a copy of `text` to the list `name`, which it makes if there is none. Returns NCE_OK or
 * NCE_ERROR_MEMORY. */
NCE_API nce_status nce_result_add_text(nce_context *context, nce_result *self, const char *name,
                                       const char *text);

#endif
