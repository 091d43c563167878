/* What the steps of a fit share. */
#ifndef NCE_TASKS_FITTING_H
#define NCE_TASKS_FITTING_H

#include "inference/polish.h"

#include <nce/fit.h>

struct nce_fit_options {
    const char *model, *columns, *noise;
    double noise_ratio, ridge;
    const nce_table *noise_rows;
    const char *noise_log_density;
    size_t restarts;
};

typedef struct nce_fitting {
    const nce_fit_options *options;
    const nce_table *table;
    const nce_family *family;
    size_t cols;
    const char **columns;
    nce_source *sources; /* the data, then each noise */
    size_t count;
    nce_frame frame;
} nce_fitting;

typedef struct nce_estimate {
    size_t k;
    nce_model component, mixture;
    nce_problem problem;
    nce_minimum minimum;
    nce_newton curvature;
    bool converged;
} nce_estimate;

/* rows.c */
nce_status nce_choose_columns(nce_context *context, nce_fitting *self);
/* Stores the chosen columns of the data or of the user's noise, without incomplete rows. With the
 * user's noise, the offsets are its log density. */
nce_status nce_store_rows(nce_context *context, const nce_fitting *self, const nce_table *table,
                          nce_source *source);
/* Stores the rows that have all of `columns`. Row i of the source is row kept[i] of the table. */
nce_status nce_store_complete_rows(nce_context *context, const nce_table *table,
                                   const size_t *columns, size_t cols, nce_source *source,
                                   size_t **kept);

/* contrast.c: adds the noise to the data, for a model with that many parameters. */
nce_status nce_add_noise(nce_context *context, nce_fitting *self, const nce_source *data,
                         size_t parameters);

/* solve.c */
nce_status nce_solve(nce_context *context, const nce_fitting *self, size_t k,
                     nce_estimate *estimate);

/* report.c: fills the result. */
nce_status nce_report_fit(nce_context *context, const nce_fitting *self,
                          const nce_estimate *estimate);

#endif
