/* Rows that a saved joint density is asked about. */
#ifndef NCE_TASKS_FIT_NEW_ROWS_H
#define NCE_TASKS_FIT_NEW_ROWS_H

#include "tasks/fit/fit.h"

typedef struct nce_new_rows {
    nce_density density;
    nce_columns columns;
    nce_table table; /* with words as the fit coded them */
    size_t *places;  /* of the model's columns in it */
    nce_source rows;
    const nce_source *gaps; /* among which are categories that the fit never saw; may be NULL */
    size_t *kept;
    double *unseen; /* the number of those in each row */
} nce_new_rows;

nce_status nce_read_new_rows(nce_context *context, const nce_result *fit, const nce_table *data,
                             nce_new_rows *self);
nce_status nce_score_new_rows(nce_context *context, const nce_result *fit, const nce_new_rows *self,
                              nce_gap_scores *scores);

#endif
