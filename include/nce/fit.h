/* Fitting an unnormalized density by noise-contrastive estimation (Gutmann and Hyvärinen 2010). */
#ifndef NCE_FIT_H
#define NCE_FIT_H

#include <nce/result.h>
#include <nce/table.h>

/* Options keep the tables and strings that they are given, without copying them. */
typedef struct nce_fit_options nce_fit_options;

/* NULL if memory is short. */
NCE_API nce_fit_options *nce_fit_options_new(void);
NCE_API void nce_fit_options_free(nce_fit_options *self);

/* "gaussian", "ica" or "linear". */
NCE_API void nce_fit_set_model(nce_fit_options *self, const char *name);
/* The columns to model, with commas between. The default is all that hold numbers. */
NCE_API void nce_fit_set_columns(nce_fit_options *self, const char *names);
/* "gaussian" (the default), "uniform", or several with commas between. */
NCE_API void nce_fit_set_noise(nce_fit_options *self, const char *names);
/* Noise rows for each data row. 0, the default, draws as many as are useful and affordable. */
NCE_API void nce_fit_set_noise_ratio(nce_fit_options *self, double ratio);
/* The caller's own noise. The column `log_density`, in these rows and in the data, holds the
 * noise's log density at each row. */
NCE_API void nce_fit_set_noise_rows(nce_fit_options *self, const nce_table *rows,
                                    const char *log_density);
/* 0, the default, takes 1 where the loss is convex and 5 elsewhere. */
NCE_API void nce_fit_set_restarts(nce_fit_options *self, size_t restarts);
/* Adds ridge · |θ|² in standardized coordinates. The default is 0. */
NCE_API void nce_fit_set_ridge(nce_fit_options *self, double ridge);

NCE_API nce_status nce_fit(nce_context *context, const nce_fit_options *options,
                           const nce_table *data, nce_result **fit);

#endif
