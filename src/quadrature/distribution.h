/* One column's distribution, from a fine quadrature: cells, within each of which it is uniform. A
 * whole number y covers y ± ½. */
#ifndef NCE_QUADRATURE_DISTRIBUTION_H
#define NCE_QUADRATURE_DISTRIBUTION_H

#include "quadrature/quadrature.h"

typedef struct nce_distribution {
    nce_domain domain;
    size_t count; /* 0 if there is no density */
    double edges[NCE_MOST_NODES_IN_RULE], shares[NCE_MOST_NODES_IN_RULE]; /* below each edge */
    double mean;     /* of an angle, its direction; NaN if the tails are too heavy for one */
    double variance; /* NaN likewise, and for an angle */
    double opposite; /* for an angle, the share below the direction opposite its mean; else 0 */
} nce_distribution;

void nce_distribution_of(const nce_quadrature *integral, nce_distribution *self);
/* An angle's quantiles run for a turn around its mean, and may leave the column's range. */
double nce_quantile(const nce_distribution *self, double share);
/* The value with as much below it as a standard normal has below `score`. */
double nce_quantile_at_score(const nce_distribution *self, double score);
/* The share below a value. `chance`, from 0 to 1, says how much of the value's own mass counts. */
double nce_share_up_to(const nce_distribution *self, double value, double chance);

#endif
