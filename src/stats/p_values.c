#include "stats/distributions.h"

#include <math.h>

enum { MOST_TERMS = 5000, HALVINGS = 80 };

/* For a whole number of degrees of freedom, it is a finite sum. */
static double chi_square_tail(double x, double df)
{
    const double first = fmod(df, 2) / 2;
    double tail = first > 0 ? erfc(sqrt(x / 2)) : 0;
    for (size_t k = 0; k < (size_t)df / 2; k++)
        tail +=
            exp((first + (double)k) * log(x / 2) - x / 2 - nce_log_gamma(first + (double)k + 1));
    return fmin(tail, 1);
}

/* The regularized incomplete beta function, by its continued fraction (DLMF 8.17.22). */
static double beta_share(double x, double rest, double a, double b)
{
    if (x > (a + 1) / (a + b + 2))
        return 1 - beta_share(rest, x, b, a);
    double fraction = 1, above = 1, below = 0, change = 0;
    for (size_t n = 1; fabs(change - 1) > 1e-15 && n < MOST_TERMS; n++) {
        const double m = floor((double)n / 2), place = a + (double)n,
                     term =
                         (n % 2 ? -(a + m) * (a + b + m) : m * (b - m)) * x / place / (place - 1);
        above = 1 + term / above;
        below = 1 / (1 + term * below);
        fraction *= change = above * below;
    }
    return exp(a * log(x) + b * log(rest) + nce_log_gamma(a + b) - nce_log_gamma(a) -
               nce_log_gamma(b)) /
           (a * fraction);
}

double nce_wald_tail(double statistic, double df, double error_df)
{
    if (isnan(statistic) || !(df > 0) || error_df < df - 1e-6)
        return NAN;
    if (!(statistic > 0 && statistic < INFINITY))
        return statistic <= 0;
    if (!(error_df < 1e6))
        return chi_square_tail(statistic, df);
    return beta_share(error_df / (error_df + statistic), statistic / (error_df + statistic),
                      (error_df - df + 1) / 2, df / 2);
}

double nce_ratio_tail(double ratio, double df, double residual_df, double rows)
{
    return residual_df < 1e6 ? nce_wald_tail((residual_df + df - 1) * expm1(ratio / rows), df,
                                             residual_df + df - 1)
                             : nce_wald_tail(ratio, df, NAN);
}

double nce_two_sided_width(double tail, double error_df)
{
    double low = 0, high = 1;
    while (high < 1e18 && nce_wald_tail(high * high, 1, error_df) > tail)
        high *= 2;
    for (int step = 0; step < HALVINGS && high - low > 1e-15 * high; step++) {
        const double middle = (low + high) / 2;
        *(nce_wald_tail(middle * middle, 1, error_df) > tail ? &low : &high) = middle;
    }
    return isnan(tail) ? NAN : high;
}

/* Abramowitz and Stegun's 26.2.22, and then two of Halley's steps. */
double nce_normal_score(double share)
{
    const double tail = fmax(1e-15, fmin(share, 1 - share)), t = sqrt(-2 * log(tail));
    double z = t - (2.30753 + 0.27061 * t) / (1 + t * (0.99229 + 0.04481 * t));
    for (int step = 0; step < 2; step++) {
        const double move = (erfc(z / M_SQRT2) / 2 - tail) * sqrt(2 * M_PI) * exp(z * z / 2);
        z += move / (1 - z * move / 2);
    }
    return copysign(z, share - 0.5) + 0 * share;
}
