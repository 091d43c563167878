/* Writing the entries of the running call's result, and reading those of a saved fit. */
#ifndef NCE_CORE_ENTRIES_H
#define NCE_CORE_ENTRIES_H

#include "core/context.h"

#define NCE_PUT(kind, context, ...) nce_result_set_##kind(context, (context)->result, __VA_ARGS__)
#define nce_put_number(...) NCE_PUT(number, __VA_ARGS__)
#define nce_put_vector(...) NCE_PUT(vector, __VA_ARGS__)
#define nce_put_matrix(...) NCE_PUT(matrix, __VA_ARGS__)
#define nce_put_text(...) NCE_PUT(text, __VA_ARGS__)
#define nce_append_text(context, ...) nce_result_add_text(context, (context)->result, __VA_ARGS__)

/* A fit may come from a file, so each of these fails unless the entry is there, finite, and of that
 * shape. The values are copied. A count is a whole number from 1 to `most`. */
nce_status nce_saved_values(nce_context *context, const nce_result *fit, const char *name,
                            size_t rows, size_t cols, double **values);
nce_status nce_saved_text(nce_context *context, const nce_result *fit, const char *name,
                          size_t index, const char **text);
nce_status nce_saved_count(nce_context *context, const nce_result *fit, const char *name,
                           size_t most, size_t *count);
nce_status nce_saved_damaged(nce_context *context, const char *name);
/* Turns a refusal of options into that of the saved fit that held them. */
nce_status nce_blame_saved(nce_context *context, nce_status status);

#endif
