/* The standard distributions that models and noises are made of. */
#ifndef NCE_STATS_DISTRIBUTIONS_H
#define NCE_STATS_DISTRIBUTIONS_H

#include "core/random.h"

/* normal.c. A normal is its mean, and then a square root of its covariance, row by row. Its
 * statistics are x, and then x_i x_j for j ≤ i; their coefficients are its natural parameters. */

static inline size_t nce_normal_width(size_t d)
{
    return d + d * (d + 1) / 2;
}

/* From the means of the statistics, with `floor` added to each variance. False if it is flat. */
bool nce_normal_of_moments(size_t d, const double *moments, double floor, double *normal);
/* The root must be lower triangular. Returns log Z. `spare` holds d × d numbers. */
double nce_normal_natural(size_t d, const double *normal, double *natural, double *spare);
void nce_normal_draw(size_t d, const double *normal, nce_random *random, double *row);

/* directions.c: the von Mises-Fisher density exp(η · x) on unit vectors of d numbers, with κ = |η|.
 */

double nce_direction_log_z(size_t d, double kappa);
/* The length of the mean vector, and the variance along it. */
double nce_direction_length(size_t d, double kappa, double *variance);
/* The κ at which the mean vector has that length. */
double nce_direction_kappa(size_t d, double length);
/* `eta` may be NULL, for the uniform distribution. */
void nce_direction_draw(size_t d, const double *eta, nce_random *random, double *row);

/* gamma.c: the gamma function and distribution, and the Poisson draws that they give. */
double nce_gamma_draw(double shape, nce_random *random);
double nce_poisson_draw(double mean, nce_random *random);
/* How many of the units are kept, if each is with that chance. Of many, it is approximate. */
size_t nce_thin_units(double units, double chance, nce_random *random);
/* Of positive x. Unlike lgamma, it writes to no global. */
double nce_log_gamma(double x);

/* p_values.c. `error_df` is that of the variance's estimate, or NaN if that is taken as known. */

/* The chance of more than a statistic, as χ² with `df`; or else as Hotelling's T², which needs at
 * least as many `error_df`. */
double nce_wald_tail(double statistic, double df, double error_df);
/* The same for a likelihood ratio. With a spread to estimate, it is exact for a linear model. */
double nce_ratio_tail(double ratio, double df, double residual_df, double rows);
/* The value that a normal or a t exceeds in magnitude, with that chance. */
double nce_two_sided_width(double tail, double error_df);
/* The standard normal's value with that share below it, which is kept 10⁻¹⁵ from 0 and from 1. */
double nce_normal_score(double share);

#endif
