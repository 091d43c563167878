/* A table's rows as a fit codes them, where the given columns are needed and responses are not. */
#ifndef NCE_TASKS_FIT_GIVEN_ROWS_H
#define NCE_TASKS_FIT_GIVEN_ROWS_H

#include "tasks/fit/fit.h"

typedef struct nce_given_rows {
    const nce_result *fit;
    const nce_table *table;
    nce_density density;
    nce_columns columns;
    size_t responses;
    bool has_responses; /* the table has their columns */
    nce_source rows;    /* those that have all given values; a response may be NaN */
    size_t *kept;
} nce_given_rows;

/* `self` holds all down to the columns. The second then brings angles into radians. */
nce_status nce_read_given_rows(nce_context *context, nce_given_rows *self);
nce_status nce_tidy_given_rows(nce_context *context, const nce_given_rows *self);

#endif
