/* The map that takes a linear column to the whole real line, with light tails:
 * z = log(x − low) − log(high − x), with only the ends that exist; or asinh((x − centre) / width).
 */
#ifndef NCE_NOISE_UNBOUNDED_H
#define NCE_NOISE_UNBOUNDED_H

#include "models/space.h"

#define NCE_NO_END 1e300

/* All are finite, so that they can be saved. A width of 0 means no asinh. */
typedef struct nce_unbounding {
    double low, high, centre, width;
} nce_unbounding;

/* Its ends may lie beyond the domain's. */
nce_status nce_unbounding_fit(nce_context *context, const nce_domain *domain,
                              const nce_source *data, size_t column, nce_unbounding *self);
/* Also adds log dz/dx to `log_factor`. `spare` is one vector. */
void nce_unbound(const nce_unbounding *self, const nce_block *block, const double *x, double *z,
                 double *log_factor, double *spare);
/* The inverse. NaN where x cannot be told from an end. */
double nce_unbound_inverse(const nce_unbounding *self, double z);

#endif
