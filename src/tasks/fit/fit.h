/* The steps from a table to a fit. */
#ifndef NCE_TASKS_FIT_FIT_H
#define NCE_TASKS_FIT_FIT_H

#include "tasks/fit/options.h"

/* What the user gave, read and checked. Nothing changes it after that. */
typedef struct nce_fit_input {
    const nce_fit_options *options;
    const nce_table *table;
    const nce_method *method;
    const char *domain;
    nce_density density;
    nce_source data; /* in the user's units */
    size_t *kept;    /* the table's row for each of those */
} nce_fit_input;

/* input.c. `order`, if not NULL, orders the columns. */
nce_status nce_read_fit_input(nce_context *context, const nce_fit_options *options,
                              const nce_table *table, const nce_density *order,
                              nce_fit_input *self);
nce_status nce_plan_noise(nce_context *context, const nce_fit_input *self, nce_noise_scope scope,
                          nce_noise_plan *plan);
/* rows.c: reads the data, without incomplete rows, and checks them against the space. */
nce_status nce_read_data(nce_context *context, nce_fit_input *self);
/* The user's noise, with its log density as the offsets. */
nce_status nce_read_noise(nce_context *context, const nce_fit_input *self, nce_source *source);

/* fit.c */
nce_status nce_run_fit(nce_context *context, const nce_fit_input *input, nce_noise_scope scope);
/* ridge.c */
nce_status nce_choose_ridge(nce_context *context, const nce_fit_input *input,
                            const nce_noise_plan *plan, double *ridge);

/* diagnose.c: why no start led to an estimate. */
nce_status nce_explain_failure(nce_context *context, const nce_fit_input *input);
/* These warn of the noise; and of all else, which may find that the density has no Z. */
nce_status nce_diagnose_noise(nce_context *context, const nce_fit_input *input,
                              const nce_contrast *contrast, const nce_solution *solution,
                              nce_importance importance);
nce_status nce_diagnose(nce_context *context, const nce_fit_input *input,
                        const nce_solution *solution, const nce_estimates *estimates,
                        const char *const *names, bool *proper);

/* report.c */
nce_status nce_report_fit(nce_context *context, const nce_fit_input *input,
                          const nce_contrast *contrast, const nce_solution *solution);
/* saved.c. `automatic` is that of the contrast, or NULL if the fit will never be sampled. */
nce_status nce_save_density(nce_context *context, const nce_fit_input *self,
                            const nce_density *density, const nce_noise *automatic);

#endif
