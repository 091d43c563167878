/* Applying a saved fit. */
#ifndef NCE_TASKS_PREDICT_H
#define NCE_TASKS_PREDICT_H

#include "models/model.h"

/* With `only_posterior` it gives no log density and no view. */
nce_status nce_predict_clusters(nce_context *context, const nce_result *fit, const nce_table *data,
                                bool only_posterior);
nce_status nce_predict_density(nce_context *context, const nce_result *fit, const nce_table *given);

/* Finds the fit's `cols` columns in the data: by name where both have names, else by position.
 * If any holds words, `data` becomes a copy with the numbers that they stand for. */
nce_status nce_saved_columns(nce_context *context, const nce_result *fit, nce_table *data,
                             size_t cols, size_t **columns);
/* The number that a cell stands for, in the fit's column `own_column`. */
nce_status nce_code_word(nce_context *context, const nce_result *fit, size_t own_column,
                         const nce_table *data, size_t row, size_t column, double *value);
/* Moves each kept row's `width` values to its place among all the rows; the others get NaN. */
void nce_spread_rows(double *values, size_t width, const size_t *kept, size_t count, size_t rows);
/* These set the result's entries, and their summaries. A row that was left out is NaN. */
nce_status nce_set_posterior(nce_context *context, const double *posterior, size_t rows, size_t k);
nce_status nce_set_log_density(nce_context *context, const double *log_density, size_t rows);
/* Finds the fit's columns in a table, and leaves their words as they are. */
nce_status nce_match_columns(nce_context *context, const nce_result *fit, const nce_table *data,
                             size_t cols, size_t **columns);

#endif
