/* A response's distribution from series in the predictors: its mean, its variance, and its
 * quantiles at even normal scores; or for whole numbers, the share up to each. */
#ifndef NCE_QUADRATURE_CURVES_H
#define NCE_QUADRATURE_CURVES_H

#include "quadrature/interpolant.h"

enum { NCE_MOST_CURVES = 130 };

/* One row's values of those. */
typedef struct nce_curves {
    const nce_domain *domain;
    const double *values; /* NCE_AT_ONCE apart */
    size_t count;         /* after the mean and the variance */
} nce_curves;

/* The thread's series for a block's source, or NULL if it has none. */
const nce_interpolant *nce_find_curves(const nce_integrator *integrator, nce_interpolant *each,
                                       const nce_block *rows);
/* As for an nce_distribution, but NaN where the curves do not reach. */
double nce_curve_quantile(nce_curves self, double score);
/* The share below a value, as a normal score. */
double nce_curve_score(nce_curves self, double value, double chance);

#endif
