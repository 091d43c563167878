/* Markov random fields, which come as one dependent observation: a lattice, or a pattern of points.
 * Their options are set by nce_set_option. A fit has the entries of nce_fit, and its `task` is
 * "lattice" or "points". */
#ifndef NCE_FIELDS_H
#define NCE_FIELDS_H

#include <nce/fit.h>

/**
 * Makes nce_fit take the rows as areas, of which a table lists the neighbours. For a grid, set the
 * option "neighbours" to the columns of its coordinates instead.
 *
 * @param pairs Two columns, of row numbers or of the values of the data's column "id". A pair may
 *     be listed once or both ways. The options keep this pointer, which may be NULL.
 */
NCE_API void nce_fit_set_neighbours(nce_fit_options *self, const nce_table *pairs);

/**
 * Makes the options of nce_fit_points, whose table is that of the task "points".
 *
 * @return NULL if memory is short. Free them with nce_fit_options_free.
 */
NCE_API nce_fit_options *nce_points_options_new(void);

/**
 * Gives a pattern's surroundings. The options keep both pointers, and either may be NULL.
 *
 * @param window The corners of a polygon, in the columns x and y, in place of the option "window".
 *     A third column tells its rings apart, and a ring within another is a hole.
 * @param covariates The columns x and y of a regular grid, and the values there.
 */
NCE_API void nce_points_set_places(nce_fit_options *self, const nce_table *window,
                                   const nce_table *covariates);

/**
 * Fits a Poisson or Gibbs process to one pattern. To rank such fits, give nce_compare options from
 * nce_fit_set_like, with the covariates of nce_points_set_places.
 *
 * @param options From nce_points_options_new.
 * @param points The columns x and y, and perhaps one of marks.
 * @param fit Receives the estimates and the model. Free it with nce_result_free.
 * @return The errors of nce_fit.
 */
NCE_API nce_status nce_fit_points(nce_context *context, const nce_fit_options *options,
                                  const nce_table *points, nce_result **fit);

/**
 * Draws patterns in a fit's window. For a lattice, use nce_sample_given.
 *
 * @param fit A result of nce_fit_points.
 * @param covariates As for nce_points_set_places; NULL if the model has none.
 * @param patterns How many to draw. If that is over 1, a last column numbers them from 1.
 * @param sample Receives the entries that nce_sample gives. Free it with nce_result_free.
 * @return NCE_ERROR_USAGE if the model's covariates are not given; NCE_ERROR_INPUT if the fit is
 *     damaged, or its chains do not mix.
 */
NCE_API nce_status nce_sample_points(nce_context *context, const nce_result *fit,
                                     const nce_table *covariates, size_t patterns,
                                     nce_result **sample);

#endif
