/* A result: named numbers, arrays and texts. Every task returns one, and a fitted model is nothing
 * more, so saving or copying its entries keeps all of it. docs/library.md lists the names. */
#ifndef NCE_RESULT_H
#define NCE_RESULT_H

#include <nce/context.h>

typedef struct nce_result nce_result;

typedef enum nce_entry_kind {
    NCE_ABSENT,
    NCE_NUMBER,
    NCE_VECTOR,
    NCE_MATRIX,
    NCE_TEXT,
    NCE_TEXTS
} nce_entry_kind;

NCE_API void nce_result_free(nce_result *self);

/* The name of each entry in turn; NULL past the last. */
NCE_API const char *nce_result_name(const nce_result *self, size_t index);
NCE_API nce_entry_kind nce_result_kind(const nce_result *self, const char *name);
/* A vector's or a list's length, or a matrix's rows; 1 for a number or text, 0 if absent. */
NCE_API size_t nce_result_rows(const nce_result *self, const char *name);
/* A matrix's columns; 1 for other entries, 0 if absent. */
NCE_API size_t nce_result_columns(const nce_result *self, const char *name);
/* NaN if absent, and for a value that does not exist. */
NCE_API double nce_result_number(const nce_result *self, const char *name);
/* The values, row by row; NULL if absent. They live as long as the entry. */
NCE_API const double *nce_result_values(const nce_result *self, const char *name);
/* NULL if absent, or past the last. */
NCE_API const char *nce_result_text(const nce_result *self, const char *name, size_t index);

/* Building a result, as a reader of saved models does. Values are copied, or are zeros if NULL, and
 * replace any entry of the same name. */
NCE_API nce_status nce_result_new(nce_context *context, nce_result **result);
NCE_API nce_status nce_result_set_number(nce_context *context, nce_result *self, const char *name,
                                         double value);
NCE_API nce_status nce_result_set_vector(nce_context *context, nce_result *self, const char *name,
                                         const double *values, size_t count);
NCE_API nce_status nce_result_set_matrix(nce_context *context, nce_result *self, const char *name,
                                         const double *values, size_t rows, size_t columns);
NCE_API nce_status nce_result_set_text(nce_context *context, nce_result *self, const char *name,
                                       const char *text);
/* Appends to the list of texts `name`, and makes it if it is absent. */
NCE_API nce_status nce_result_add_text(nce_context *context, nce_result *self, const char *name,
                                       const char *text);

#endif
