/* A box around the parameters. */
#ifndef NCE_OPTIM_BOUNDS_H
#define NCE_OPTIM_BOUNDS_H

#include "core/context.h"

/* Both are NULL where there is none. */
typedef struct nce_bounds {
    const double *lower, *upper;
} nce_bounds;

/* Whether parameter j is fixed, or is at a bound that `push` would take it across. */
static inline bool nce_bounds_block(nce_bounds self, size_t j, double value, double push)
{
    return self.lower && (self.lower[j] == self.upper[j] || (value <= self.lower[j] && push < 0) ||
                          (value >= self.upper[j] && push > 0));
}

void nce_bounds_clamp(nce_bounds self, double *x, size_t size);
/* The multiple of `direction` that takes x to its first bound. */
double nce_bounds_reach(nce_bounds self, const double *x, const double *direction, size_t size);

#endif
