#include "optim/bounds.h"

#include <math.h>

void nce_bounds_clamp(nce_bounds self, double *x, size_t size)
{
    for (size_t j = 0; self.lower && j < size; j++)
        x[j] = x[j] < self.lower[j] ? self.lower[j] : x[j] > self.upper[j] ? self.upper[j] : x[j];
}

/* A little past it, so that rounding cannot leave x just short. */
double nce_bounds_reach(nce_bounds self, const double *x, const double *direction, size_t size)
{
    double reach = INFINITY;
    for (size_t j = 0; self.lower && j < size; j++)
        if (direction[j] != 0)
            reach = fmin(reach,
                         ((direction[j] < 0 ? self.lower : self.upper)[j] - x[j]) / direction[j]);
    return reach * (1 + 1e-9);
}
