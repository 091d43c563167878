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

/* The regularized incomplete beta function, by its hypergeometric series (DLMF 8.17.8). */
static double beta_share(double x, double rest, double a, double b)
{
    if (x > (a + 1) / (a + b + 2))
        return 1 - beta_share(rest, x, b, a);
    double term = 1, total = 1;
    for (size_t n = 0; term > 1e-17 * total && n < MOST_TERMS * (size_t)(1 + a); n++)
        total += term *= x * (a + b + (double)n) / (a + 1 + (double)n);
    return total / a *
           exp(a * log(x) + b * log(rest) + nce_log_gamma(a + b) - nce_log_gamma(a) -
               nce_log_gamma(b));
}

double nce_wald_tail(double statistic, double df, double error_df)
{
    if (!(statistic > 0 && statistic < INFINITY && df > 0))
        return isnan(statistic) || !(df > 0) ? NAN : (double)(statistic <= 0);
    if (!(error_df < 1e5))
        return chi_square_tail(statistic, df);
    return beta_share(error_df / (error_df + statistic), statistic / (error_df + statistic),
                      error_df / 2, df / 2);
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
