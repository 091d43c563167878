/* The steps from a table to a fit. */
#ifndef NCE_TASKS_FIT_FIT_H
#define NCE_TASKS_FIT_FIT_H

#include "tasks/fit/options.h"

/* What the user gave, read and checked. Nothing changes it after that. */
typedef struct nce_fit_input {
    const nce_fit_options *options;
    const nce_table *table;
    const nce_method *method;
    nce_columns columns;
    nce_density density;
    nce_source data; /* in the user's units */
    size_t *kept;    /* the table's row for each of those */
    nce_grouping grouping;
    bool has_constant; /* binary column */
    double ridge;      /* NaN if it is to be chosen */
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

/* sequences.c: weighs each row by how few are like it, if that is wanted; and sets an alignment's
 * ridge. */
nce_status nce_weigh_sequences(nce_context *context, nce_fit_input *self);

/* intent.c: fails if a formula looks like a regression that lacks its given columns; and if whole
 * numbers were taken as real ones, where counting would give another answer. */
nce_status nce_refuse_hidden_regression(nce_context *context, const nce_fit_input *input);
nce_status nce_refuse_hidden_counts(nce_context *context, const nce_fit_input *input,
                                    const nce_density *fitted);
/* The first response of a user's model that may be a count, or else the number of columns. */
size_t nce_find_whole_numbers(const nce_fit_input *input);

/* fit.c. `density` is the input's own, or that with other bounds. */
nce_status nce_solve_input(nce_context *context, const nce_fit_input *input,
                           const nce_density *density, const nce_contrast *contrast, size_t k,
                           double ridge, nce_solution *solution);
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
/* edges.c: of the first component of a pairwise model. */
nce_status nce_put_edges(nce_context *context, const nce_fit_input *input,
                         const nce_estimates *estimates);
/* saved.c. `automatic` is that of the contrast, or NULL if the fit will never be sampled. */
nce_status nce_save_density(nce_context *context, const nce_fit_input *self,
                            const nce_solution *solution, const nce_noise *automatic);

/* questions.c: reads the options' derived quantities and tests, before any work. The second answers
 * them from the result so far. */
nce_status nce_check_questions(nce_context *context, const nce_fit_input *input);
nce_status nce_answer_questions(nce_context *context, const nce_fit_input *input,
                                const nce_contrast *contrast, const nce_solution *solution);
/* goodness.c: the check of fit, once the density is saved. */
nce_status nce_check_fit(nce_context *context, const nce_fit_input *input,
                         const nce_density *density);

/* sample.c: rows from a joint density, which `fit` holds. Chains take at most `steps`. */
typedef enum nce_sample_quality { NCE_SOUND, NCE_SELDOM_MOVED, NCE_LOST } nce_sample_quality;
nce_status nce_draw_rows(nce_context *context, const nce_result *fit, const nce_density *density,
                         size_t rows, size_t steps, nce_source *drawn, nce_sample_quality *quality);
bool nce_draws_by_chains(const nce_result *fit, const nce_density *density);
bool nce_can_draw_rows(const nce_result *fit, const nce_density *density);
/* Sets the entries of a sample, from rows × responses values. */
nce_status nce_put_sample(nce_context *context, const nce_density *density, double *values,
                          size_t rows);

/* predict.c: fails for angles that cannot be radians. */
nce_status nce_refuse_degrees(nce_context *context, const nce_density *density,
                              const nce_source *rows, const char *file);
/* Of rows outside the domain, and of a fit with no Z. */
nce_status nce_warn_of_density(nce_context *context, const nce_result *fit, const nce_table *data,
                               const double *log_density, size_t rows);
/* unseen.c: the log density of a table's rows under a model of categories. */
nce_status nce_predict_categories(nce_context *context, const nce_result *fit,
                                  const nce_table *data);
/* regression.c */
nce_status nce_predict_responses(nce_context *context, const nce_result *fit,
                                 const nce_table *data);

#endif
