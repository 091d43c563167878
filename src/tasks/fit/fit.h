/* The steps from a table to a fit. */
#ifndef NCE_TASKS_FIT_FIT_H
#define NCE_TASKS_FIT_FIT_H

#include "quadrature/responses.h"
#include "tasks/fit/options.h"

enum { NCE_FEWEST_GROUPS = 3 }; /* for standard errors */

/* What the user gave, read and checked. Nothing changes it after that. */
typedef struct nce_fit_input {
    const nce_fit_options *options;
    const nce_table *table;
    const nce_method *method;
    nce_columns columns;
    nce_density density;
    nce_source data; /* in the user's units */
    size_t *kept;    /* the table's row for each of those */
    bool uses_gaps;
    const nce_source *gaps; /* of the data; NULL if they have none */
    double *together;       /* for a pairwise model with gaps, as nce_share_together gives it */
    nce_grouping grouping;
    nce_grouping by; /* the groups whose graphs are compared */
    const char **by_names;
    nce_settings settings;
    double ridge; /* NaN if it is to be chosen */
} nce_fit_input;

/* input.c. `order`, if not NULL, orders the columns. */
nce_status nce_read_fit_input(nce_context *context, const nce_fit_options *options,
                              const nce_table *table, const nce_density *order,
                              nce_fit_input *self);
/* Puts the table's name before the message of bad input, and returns the status. */
nce_status nce_blame_table(nce_context *context, const nce_fit_input *self, nce_status status);
nce_status nce_plan_noise(nce_context *context, const nce_fit_input *self, nce_noise_scope scope,
                          nce_noise_plan *plan);
/* gaps.c. The first settles whether incomplete rows will count. The second marks the data's gaps,
 * and gives them values to start from. The third sets `together`. It fails for two columns that are
 * never seen together, if the fit cannot do without their coupling. */
nce_status nce_decide_on_gaps(nce_context *context, nce_fit_input *self);
nce_status nce_read_gaps(nce_context *context, nce_fit_input *self);
nce_status nce_check_pairs(nce_context *context, nce_fit_input *self);
/* input.c: defines the model again, if it has curves whose knots the data settle. */
nce_status nce_settle_knots(nce_context *context, nce_fit_input *self);
/* rows.c. The first reads the data. It ends with the second, which settles the space by them, and
 * checks them against it. */
nce_status nce_read_data(nce_context *context, nce_fit_input *self);
nce_status nce_settle_data(nce_context *context, nce_fit_input *self);
/* The user's noise, with its log density as the offsets. */
nce_status nce_read_noise(nce_context *context, const nce_fit_input *self, nce_source *source);

/* censoring.c: gives the data's rows their censoring. The second does so for other rows, if their
 * table has the columns of the fit's conditions. */
nce_status nce_read_censoring(nce_context *context, nce_fit_input *input);
nce_status nce_censor_as_fitted(nce_context *context, const nce_result *fit,
                                const nce_density *density, const nce_table *table,
                                const size_t *kept, nce_source *rows);
/* censored_by_hand.c: fails if, for one value of a column, the formula is a tail's probability. */
nce_status nce_refuse_censoring_by_hand(nce_context *context, const nce_fit_input *input);

/* sequences.c: weighs each row by how few are like it, if that is wanted; and sets an alignment's
 * ridge. */
nce_status nce_weigh_sequences(nce_context *context, nce_fit_input *self);

/* intent.c: fails if a formula looks like a regression that lacks its given columns; and if whole
 * numbers were taken as real ones, where counting would give another answer. */
nce_status nce_refuse_hidden_regression(nce_context *context, const nce_fit_input *input);
nce_status nce_refuse_hidden_counts(nce_context *context, const nce_fit_input *input,
                                    const nce_density *fitted);
/* Fails for a row with no exposure whose response is not the least that it can be; and for rows on
 * a point mass, unless the method integrates. */
nce_status nce_refuse_impossible_rows(nce_context *context, const nce_fit_input *input);
/* The first response of a user's model that may be a count, or else the number of columns. */
size_t nce_find_whole_numbers(const nce_fit_input *input);

/* fit.c. The second leaves its solution, whose memory the caller may keep for a neighbour. */
nce_status nce_solve_input(nce_context *context, const nce_fit_input *input,
                           const nce_problem *problem, nce_solution *solution);
nce_status nce_run_fit(nce_context *context, const nce_fit_input *input, nce_noise_scope scope,
                       const nce_solution *neighbour, nce_solution *solution);

/* diagnose.c: why no start led to an estimate. */
nce_status nce_explain_failure(nce_context *context, const nce_fit_input *input);
/* It warns of all else, takes away the estimates that do not exist, and may find that the density
 * has no Z. */
nce_status nce_diagnose(nce_context *context, const nce_fit_input *input,
                        const nce_solution *solution, const nce_inference *inference,
                        const char *const *names, bool *proper);

/* report.c. The degrees of freedom of an estimate's error; or for SIZE_MAX, the most of any. */
double nce_error_df(const nce_result *fit, size_t estimate);
/* Of Wald's statistic. A fit that did not converge has none. */
double nce_p_value(const nce_result *fit, double statistic, size_t df, double error_df);
/* Sets the estimates, their errors, intervals and p-values, and perhaps their covariance. */
nce_status nce_put_estimates(nce_context *context, const nce_fit_options *options,
                             const nce_density *density, const nce_estimates *all);
nce_status nce_report_fit(nce_context *context, const nce_fit_input *input,
                          const nce_solution *solution);

/* saved.c. The first is for whatever uses a fit. */
nce_status nce_warn_if_unfinished(nce_context *context, const nce_result *fit);
/* The first sets what the options and the columns say, and the second what the fit has found. The
 * third does both, with what sampling needs. */
nce_status nce_save_definition(nce_context *context, const nce_fit_input *self);
nce_status nce_save_estimate(nce_context *context, const nce_fit_input *self,
                             const nce_density *density, bool with_scales);
nce_status nce_save_density(nce_context *context, const nce_fit_input *self,
                            const nce_solution *solution, bool will_be_sampled);

/* origins.c: a summary of the data in a few clusters, and rows from it at which chains can start.
 */
nce_status nce_save_origins(nce_context *context, const nce_space *space, const nce_source *data);
bool nce_has_origins(const nce_result *fit);
nce_status nce_draw_origins(nce_context *context, const nce_result *fit, const nce_density *density,
                            size_t rows, nce_source *drawn);
/* A value of the domain that is about that far from that centre. */
double nce_draw_near(const nce_domain *domain, double centre, double spread, nce_random *random);

/* draws.c: as nce_draw_responses and nce_summarize_responses, by chains where they are too many to
 * be integrated. */
nce_status nce_draw_given(nce_context *context, const nce_density *density, const nce_source *rows,
                          size_t copies, uint64_t stream, double **values);
nce_status nce_summarize_given(nce_context *context, const nce_density *density,
                               const nce_source *rows, const double *reaches,
                               nce_response_summary **summaries);
/* reach.c: for each row, the normal score at which its prediction interval ends. */
nce_status nce_find_reaches(nce_context *context, const nce_result *fit, const nce_density *density,
                            const nce_source *rows, double level, double **reaches);

/* questions.c: reads the options' derived quantities and tests, before any work. The second answers
 * them from the result so far. */
nce_status nce_check_questions(nce_context *context, const nce_fit_input *input);
/* Gives twice the log-likelihood that a fit loses as that density, which holds more parameters. It
 * leaves `statistic` alone if that is not known well enough. */
typedef struct nce_refitter {
    nce_status (*refit)(nce_context *context, const void *fitted, nce_density *held,
                        double *statistic);
    const void *fitted;
    bool is_separated; /* so a ratio is of use where Wald's test is not */
} nce_refitter;

nce_status nce_answer_questions(nce_context *context, const nce_fit_input *input,
                                nce_refitter refitter);

/* compare.c: fits each model into a result of its own, and sets their criteria side by side.
 * `error` is that of a log-likelihood, as far as it does not cancel between fits. */
typedef nce_status nce_fit_one(nce_context *context, void *models, size_t model, double *error);
nce_status nce_rank_fits(nce_context *context, nce_fit_one *fit_one, void *models, size_t count);
/* impute.c: sets the categories, among which a binary column of words gets those back. */
nce_status nce_put_words(nce_context *context, const nce_result *fit, nce_columns columns);

/* goodness.c: the check of fit, once the density is saved. */
nce_status nce_check_fit(nce_context *context, const nce_fit_input *input,
                         const nce_solution *solution);

/* sample.c: rows from a joint density, which `fit` holds. Chains take at most `steps`. */
typedef enum nce_sample_quality { NCE_SOUND, NCE_UNEVEN, NCE_UNMIXED, NCE_LOST } nce_sample_quality;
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
/* regression.c */
nce_status nce_predict_responses(nce_context *context, const nce_result *fit,
                                 const nce_table *data);

#endif
