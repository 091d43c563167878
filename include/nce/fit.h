/*
 * Fitting an unnormalized density by noise-contrastive estimation (Gutmann and Hyvärinen 2010).
 *
 * Texts are written as for the command's options, which docs/reference/fit.md describes. The
 * setters check nothing: nce_fit reports a bad value as NCE_ERROR_USAGE.
 */
#ifndef NCE_FIT_H
#define NCE_FIT_H

#include <nce/result.h>
#include <nce/table.h>

/**
 * The model and the settings of a fit. The options keep pointers to the strings, tables and fits
 * that they are given, so those must live until the last call that uses the options.
 */
typedef struct nce_fit_options nce_fit_options;

/**
 * A model of your own, on one block of rows. Several threads call it at once, unless the context
 * has one thread. It cannot fail, but it may call nce_context_cancel.
 *
 * @param user The pointer that was given with the function.
 * @param theta The parameters, in the order in which they were named.
 * @param columns The rows, column by column: value j of row i is `columns[j * stride + i]`.
 * @param stride The number of values from one column to the next.
 * @param rows The number of rows, of which the last few may only pad the block.
 * @param log_density Set `log_density[i]` to log p̃ of row i.
 * @param scores Set `scores[j * rows + i]` to the derivative of that in `theta[j]`. It is NULL
 *     after nce_fit_set_differences, for a network, and wherever an nce_gradient_fn serves instead.
 */
typedef void (*nce_density_fn)(void *user, const double *theta, const double *columns,
                               size_t stride, size_t rows, double *log_density, double *scores);

/**
 * The gradient of a weighted sum of log p̃ over a block: a vector-Jacobian product, as reverse-mode
 * differentiation gives it. It is called just after the nce_density_fn, on the same thread, and
 * unless there are several starts or components, with the same arguments.
 *
 * @param weights One for each row.
 * @param gradient Add to `gradient[j]` the sum over i of `weights[i]` times the derivative of row
 *     i's log p̃ in `theta[j]`.
 */
typedef void (*nce_gradient_fn)(void *user, const double *theta, const double *columns,
                                size_t stride, size_t rows, const double *weights,
                                double *gradient);

/**
 * Is shown the estimates after each step of a fit.
 *
 * @param user The pointer given to nce_fit_set_monitor.
 * @param estimates The reported parameters, in order. They are valid only during the call.
 * @param count The number of estimates.
 */
typedef void (*nce_monitor_fn)(void *user, const double *estimates, size_t count);

/**
 * Makes options with the defaults, and no model. Give them exactly one: by nce_fit_set_model,
 * nce_fit_set_formula or nce_fit_set_function.
 *
 * @return The options, which the caller frees with nce_fit_options_free; or NULL if memory is
 *     short.
 */
NCE_API nce_fit_options *nce_fit_options_new(void);

/** Frees the options, but nothing that they were given. `self` may be NULL. */
NCE_API void nce_fit_options_free(nce_fit_options *self);

/**
 * Picks a built-in model.
 *
 * @param name "gaussian", "ica", "ising", "potts", "rbm", "vmf", "fisher-bingham", "torus" or
 *     "linear"; or NULL for none.
 */
NCE_API void nce_fit_set_model(nce_fit_options *self, const char *name);

/**
 * Gives the model as a formula.
 *
 * @param formula log p̃ in the names of columns and parameters, such as `"(a-1)*log(x) - b*x"`; or
 *     NULL for none.
 * @param parameters Each parameter with its start value, as in "a=1,b=0".
 */
NCE_API void nce_fit_set_formula(nce_fit_options *self, const char *formula,
                                 const char *parameters);

/**
 * Gives the model as a function of your own.
 *
 * @param function Computes log p̃ and its derivatives.
 * @param user Is passed to the function.
 * @param parameters Each parameter with its start value, as in "a=1,b=0".
 */
NCE_API void nce_fit_set_function(nce_fit_options *self, nce_density_fn function, void *user,
                                  const char *parameters);

/**
 * Lets a function of your own do without derivatives.
 *
 * @param enabled If true, the function gets NULL for `scores`, and they are found by differences.
 *     The default is false.
 */
NCE_API void nce_fit_set_differences(nce_fit_options *self, bool enabled);

/**
 * Gives a function of your own a gradient, which spares most calls for its scores.
 *
 * @param gradient It gets the function's `user`. NULL, the default, for none.
 */
NCE_API void nce_fit_set_gradient(nce_fit_options *self, nce_gradient_fn gradient);

/**
 * Makes a function of your own a network, which has a gradient and no named parameters. It is
 * trained by minibatches on standardized columns, and multiplies a mixture of normals that is
 * learned first. The fit has no standard errors, and takes no option but the columns. nce_predict
 * and nce_sample serve it.
 *
 * @param start The weights to start from; or NULL for no network.
 * @param count Their number.
 */
NCE_API void nce_fit_set_network(nce_fit_options *self, const double *start, size_t count);

/**
 * Supplies the function of a fit that was made with nce_fit_set_function, since a result cannot
 * hold one. nce_predict, nce_sample and nce_fit_set_like need it for such a fit.
 *
 * @param function The fit's function, or NULL for none.
 * @param user Is passed to the function. The caller keeps it alive.
 */
NCE_API void nce_context_set_function(nce_context *self, nce_density_fn function, void *user);

/**
 * Takes the model, columns, domain, column of weights, number of components and ridge of an earlier
 * fit, so that the same model can be fitted again or compared.
 *
 * @param fit A result of nce_fit. The options point into it, so it must outlive their use.
 * @return NCE_ERROR_INPUT if the result is damaged or from another task, or if its model is a
 *     function and the context has none.
 */
NCE_API nce_status nce_fit_set_like(nce_context *context, nce_fit_options *self,
                                    const nce_result *fit);

/**
 * Lists the columns that a fit would model, in the order in which a function would get them. It
 * fits nothing.
 *
 * @param options The options of that fit.
 * @param data Its table.
 * @param list Receives the names, as the entries `columns` and `given`. Free it with
 * nce_result_free.
 * @return NCE_ERROR_USAGE or NCE_ERROR_INPUT if nce_fit would refuse the choice of columns.
 */
NCE_API nce_status nce_fit_columns(nce_context *context, const nce_fit_options *options,
                                   const nce_table *data, nce_result **list);

/**
 * Bounds parameters. For a built-in model, the name of a block stands for all of its own.
 *
 * @param bounds Comparisons with numbers, such as `"a>0, 0<p<=1"`; or NULL for none.
 */
NCE_API void nce_fit_set_bounds(nce_fit_options *self, const char *bounds);

/**
 * Sets the number of ICA's sources, or of an RBM's hidden units.
 *
 * @param units At most 10,000. The default, 0, gives as many sources as columns, or a third as many
 *     hidden units.
 */
NCE_API void nce_fit_set_units(nce_fit_options *self, size_t units);

/**
 * Fits a mixture, and chooses its number of components from a range. The default is 1 to 1.
 *
 * @param least The fewest components, from 1.
 * @param most The most, from `least` to 100.
 */
NCE_API void nce_fit_set_k(nce_fit_options *self, size_t least, size_t most);

/**
 * Picks the columns to model.
 *
 * @param names Their names, with commas between. The default, NULL, takes those that the formula
 *     names, or else all columns of measurements.
 */
NCE_API void nce_fit_set_columns(nce_fit_options *self, const char *names);

/**
 * Gives each row a frequency, so that a weight of 3 counts as three equal rows.
 *
 * @param column The name of the column of weights, or NULL for none.
 */
NCE_API void nce_fit_set_weights(nce_fit_options *self, const char *column);

/**
 * Says where the density lives.
 *
 * @param domain One domain for all columns, such as "positive", or one for each, as in
 *     "x=0..1,phi=circle". NULL gives the model's own, or the real line.
 * @param inside Conditions on the columns, such as `"x+y<1"`, outside which the density is zero; or
 *     NULL for none.
 */
NCE_API void nce_fit_set_domain(nce_fit_options *self, const char *domain, const char *inside);

/**
 * Makes the model a regression: a density of the other columns given these, with a Z for each row.
 * A function gets the responses first, and then the given columns in this order.
 *
 * @param given The given columns, with commas between; "none" to insist on a joint density; or
 * NULL.
 * @param linear Linear predictors that the formula may name, such as `"eta ~ age + sex"`, with
 *     semicolons between; or NULL for none. Their columns are given too.
 */
NCE_API void nce_fit_set_given(nce_fit_options *self, const char *given, const char *linear);

/**
 * Holds parameters at values. They are named as for nce_fit_set_bounds.
 *
 * @param values Such as "nu=1,b=0"; or NULL for none.
 */
NCE_API void nce_fit_set_fixed(nce_fit_options *self, const char *values);

/**
 * Says how the rows were sampled, which the standard errors then allow for.
 *
 * @param groups The name of a column whose equal values mark rows that may be alike; or NULL.
 * @param weights The name of a column of sampling weights, which are no frequencies; or NULL.
 */
NCE_API void nce_fit_set_sampling(nce_fit_options *self, const char *groups, const char *weights);

/**
 * Asks for more than the parameters. Either text may be NULL.
 *
 * @param derived Functions of the parameters to estimate, such as `"mean=a/b, sd=sqrt(a)/b"`.
 * @param tests Hypotheses with semicolons between, each of one or more equations: `"b=0,c=0; a=1"`.
 */
NCE_API void nce_fit_set_questions(nce_fit_options *self, const char *derived, const char *tests);

/**
 * Picks the estimator.
 *
 * @param name "auto", "mle", "mcmle", "nce", "pl", "graph", "is", "cd" or "sm". NULL gives the
 *     default, "auto": "mle" wherever Z can be found, and else "mcmle", unless the noise is set.
 */
NCE_API void nce_fit_set_method(nce_fit_options *self, const char *name);

/**
 * Sets the length of the Markov chains of the method "cd". Other methods refuse any value but 0.
 *
 * @param steps The steps of each chain, at most 1,000. 0 gives the default, 1.
 * @param leapfrogs The leapfrogs in one step, at most 1,000. 0 gives the default, 3.
 */
NCE_API void nce_fit_set_chains(nce_fit_options *self, size_t steps, size_t leapfrogs);

/**
 * Sets a function that is shown the estimates after each step. It runs on the thread that called
 * nce_fit. A mixture shows it nothing.
 *
 * @param monitor The function, or NULL for none.
 * @param user Is passed to the function.
 */
NCE_API void nce_fit_set_monitor(nce_fit_options *self, nce_monitor_fn monitor, void *user);

/**
 * Picks the noise, for the methods "nce" and "is".
 *
 * @param names "auto", "gaussian", "uniform", "gmm" or "ica"; or several, with commas between. NULL
 *     gives "auto", unless there are noise fits or noise rows.
 */
NCE_API void nce_fit_set_noise(nce_fit_options *self, const char *names);

/**
 * Uses earlier fits as noises, beside any that nce_fit_set_noise names.
 *
 * @param fits Fits of "gaussian", "vmf" or square "ica" on their whole domains, or mixtures of one.
 *     Neither the array nor the fits are copied.
 * @param count The number of fits.
 */
NCE_API void nce_fit_set_noise_fits(nce_fit_options *self, const nce_result *const *fits,
                                    size_t count);

/**
 * Sets how much noise is drawn.
 *
 * @param ratio ν, the noise rows for each data row. The default, 0, draws as many as are useful and
 *     affordable.
 */
NCE_API void nce_fit_set_noise_ratio(nce_fit_options *self, double ratio);

/**
 * Uses noise that the caller has drawn.
 *
 * @param rows The noise rows, with the data's columns; or NULL for none.
 * @param log_density The name of a column, in these rows and in the data, that holds the noise's
 *     log density at each row.
 */
NCE_API void nce_fit_set_noise_rows(nce_fit_options *self, const nce_table *rows,
                                    const char *log_density);

/**
 * Sets the number of starts, of which the best is kept.
 *
 * @param restarts At most 1,000. The default, 0, picks a number that suits the model.
 */
NCE_API void nce_fit_set_restarts(nce_fit_options *self, size_t restarts);

/**
 * Adds ridge · |θ|² to the loss. θ is standardized for a built-in model.
 *
 * @param ridge 0 or more. The default, NaN, means 0 unless a binary model has many parameters for
 *     its rows; then the ridge is chosen on held-out rows.
 */
NCE_API void nce_fit_set_ridge(nce_fit_options *self, double ridge);

/**
 * Says what densities ICA's sources have.
 *
 * @param name "auto", to choose each and fit a mean; or "laplace", for the model of Gutmann and
 *     Hyvärinen (2010), which has no mean. NULL means "auto"; but "laplace" for score matching and
 *     on a GPU, which take nothing else.
 */
NCE_API void nce_fit_set_sources(nce_fit_options *self, const char *name);

/**
 * Chooses the edges of a pairwise model by a penalty on each pair's couplings, and fits those that
 * are left without it.
 *
 * @param lasso The penalty, or NaN to choose it by the extended BIC. The default, 0, keeps all.
 */
NCE_API void nce_fit_set_lasso(nce_fit_options *self, double lasso);

/**
 * Tells whether the model is pairwise.
 *
 * @return Whether its fit will have the entry `edges`.
 */
NCE_API bool nce_fit_has_edges(const nce_fit_options *self);

/**
 * Weighs each row of a "potts" model by 1 over the number of rows that are like it.
 *
 * @param identity The share of the columns in which such rows agree, or 0 for no weights. The
 *     default, NaN, means 0.8 for an alignment, and else 0.
 */
NCE_API void nce_fit_set_reweighting(nce_fit_options *self, double identity);

/**
 * Says whether the data are tested against the fitted model's own samples.
 *
 * @param wanted The default is true. A simulation of many small fits is faster without.
 */
NCE_API void nce_fit_set_check(nce_fit_options *self, bool wanted);

/**
 * Says how the uncertainty of the estimates is reported.
 *
 * @param kind "sandwich"; or "theorem3", also called "hessian". NULL gives the default, "sandwich".
 * @param level That of the intervals, between 0 and 1. The default is 0.95.
 * @param covariance Whether the result holds the covariance matrix even of over 500 estimates. The
 *     default is false.
 */
NCE_API void nce_fit_set_errors(nce_fit_options *self, const char *kind, double level,
                                bool covariance);

/**
 * Fits a density to the rows of a table. Rows with a missing value are left out, with a warning.
 * Read the result's `converged` and `warnings` before its estimates.
 *
 * @param options The model and the settings.
 * @param data The rows.
 * @param fit Receives the estimates and the model, and refers to neither of the other arguments.
 *     Free it with nce_result_free.
 * @return NCE_ERROR_USAGE for options that are out of range or do not go together, or a formula
 *     that cannot be read; NCE_ERROR_INPUT for data that the model cannot take, such as a constant
 *     column or a value outside the domain, and for a density that cannot be normalized;
 * NCE_ERROR_NUMERIC if the computation breaks down; NCE_ERROR_SYSTEM if a GPU fails.
 */
NCE_API nce_status nce_fit(nce_context *context, const nce_fit_options *options,
                           const nce_table *data, nce_result **fit);

/**
 * Fits several models against one noise sample, so that their criteria compare. All are fitted by
 * "nce", with the noise of the first one's options. Regressions, which need the same responses and
 * rows, are fitted by their likelihood.
 *
 * @param models The options of each model. They need the same columns, weights and kinds of domain.
 * @param count The number of models, from 1.
 * @param data The rows.
 * @param comparison Receives vectors such as `ncic1`, with one value for each model in the order
 *     given. Free it with nce_result_free.
 * @return The errors of nce_fit; and NCE_ERROR_INPUT if the models do not compare.
 */
NCE_API nce_status nce_compare(nce_context *context, const nce_fit_options *const *models,
                               size_t count, const nce_table *data, nce_result **comparison);

/**
 * Draws independent rows from a fitted density, with the context's seed.
 *
 * @param fit A result of nce_fit.
 * @param rows How many to draw: from 1, and at most 500,000,000 values in all.
 * @param sample Receives the matrix `values`, its `columns`, and the `sampler` that was used. Free
 *     it with nce_result_free.
 * @return NCE_ERROR_USAGE if `rows` is out of range; NCE_ERROR_INPUT if the fit is damaged, is from
 *     another task, or cannot be normalized; NCE_ERROR_NUMERIC if the sampler cannot find the
 *     region of the model.
 */
NCE_API nce_status nce_sample(nce_context *context, const nce_result *fit, size_t rows,
                              nce_result **sample);

/**
 * Fills the missing cells of a table with their means, or their likeliest categories, given the
 * rest of their row. A row with no value stays empty.
 *
 * @param fit A result of nce_fit, with no given columns.
 * @param filled Receives the model's columns as nce_sample gives them, and `missing_cells`. Free it
 *     with nce_result_free.
 * @return NCE_ERROR_USAGE for a model that cannot fill gaps; NCE_ERROR_INPUT for a row that is
 * outside its domain.
 */
NCE_API nce_status nce_impute(nce_context *context, const nce_result *fit, const nce_table *data,
                              nce_result **filled);

/**
 * Draws the responses of a regression, once for each row of a table.
 *
 * @param fit A result of nce_fit with given columns.
 * @param given A table with those columns. A row in which one is missing gets NaN.
 * @param sample Receives the entries that nce_sample gives. Free it with nce_result_free.
 * @return NCE_ERROR_INPUT if the fit is damaged or is no regression, or the table does not suit it.
 */
NCE_API nce_status nce_sample_given(nce_context *context, const nce_result *fit,
                                    const nce_table *given, nce_result **sample);

/**
 * Answers the questions of nce_fit_set_questions from a fit's estimates and their covariance. It
 * fits nothing, so its tests are Wald's alone.
 *
 * @param fit A result of nce_fit that holds `covariance`.
 * @param derived As for nce_fit_set_questions.
 * @param tests Likewise.
 * @param answers Receives `derived`, `derived_values`, `tests` and `test_values`. Free it with
 *     nce_result_free.
 * @return NCE_ERROR_USAGE if a text cannot be read; NCE_ERROR_INPUT if the fit has no covariance.
 */
NCE_API nce_status nce_ask(nce_context *context, const nce_result *fit, const char *derived,
                           const char *tests, nce_result **answers);

/**
 * Gives how many standard errors a fit's intervals reach to each side. That is a normal's quantile,
 * or with groups, that of Student's t.
 *
 * @param fit A result of nce_fit.
 * @param level That of the intervals, between 0 and 1.
 */
NCE_API double nce_interval_width(const nce_result *fit, double level);

/**
 * Gives what each row adds to a regression's likelihood, times its weight if the fit had weights.
 *
 * @param fit A regression from nce_fit.
 * @param data Complete rows, with their responses.
 * @param result Receives `scores`, `information`, and with a linear predictor, `deviance`. Free it
 *     with nce_result_free.
 */
NCE_API nce_status nce_examine_rows(nce_context *context, const nce_result *fit,
                                    const nce_table *data, nce_result **result);

/**
 * Gives nce_interval_width for one estimate. In a regression each has degrees of freedom of its
 * own, and nce_interval_width gives the largest width.
 *
 * @param fit A result of nce_fit.
 * @param estimate Its number among the parameters, from 0.
 * @param level That of the interval, between 0 and 1.
 */
NCE_API double nce_estimate_width(const nce_result *fit, size_t estimate, double level);

#endif
