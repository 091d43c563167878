/* The options of a fit, and the steps that read them. */
#ifndef NCE_TASKS_FIT_OPTIONS_H
#define NCE_TASKS_FIT_OPTIONS_H

#include "solve/solve.h"

struct nce_fit_options {
    const char *model, *formula, *parameters, *bounds;
    nce_density_fn function;
    bool differences;
    void *user;
    size_t units, least_k, most_k;
    const char *columns, *weights, *domain, *inside;
    const nce_result *like; /* whose columns serve, if none are named */

    const char *noise, *noise_log_density;
    const nce_result *const *noise_fits;
    size_t noise_fit_count;
    const nce_table *noise_rows;
    double noise_ratio;

    const char *method;
    size_t chain_steps, leapfrogs;
    nce_monitor_fn monitor;
    void *monitor_user;

    size_t restarts;
    double ridge, level;
    const char *errors;
    bool covariance;
};

/* checks.c: fails for options that do not go together. It finds their method. */
nce_status nce_check_fit_options(nce_context *context, const nce_fit_options *options,
                                 const nce_method **method);

typedef struct nce_columns {
    const char **names;
    size_t count;
    const char *domain; /* the user's, with the columns of two words declared binary */
} nce_columns;

/* columns.c */
nce_status nce_choose_columns(nce_context *context, const nce_fit_options *options,
                              const nce_table *table, nce_columns *columns);
/* define.c: the model and its space. The data settle the rest. */
nce_status nce_define(nce_context *context, const nce_fit_options *options, nce_columns columns,
                      nce_density *density);
/* saved.c. */
nce_status nce_load_density(nce_context *context, const nce_result *fit, nce_density *density);

#endif
