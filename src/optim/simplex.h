/* The simplex method of Nelder and Mead, for a loss with kinks, jumps or walls. */
#ifndef NCE_OPTIM_SIMPLEX_H
#define NCE_OPTIM_SIMPLEX_H

#include "core/context.h"

typedef struct nce_simplex {
    size_t size, count; /* the numbers in a point, and the corners */
    double *corners;    /* the caller sets them; at the end the first is the lowest */
    nce_status (*loss)(nce_context *context, const void *arguments, const double *x, double *value);
    const void *arguments;
} nce_simplex;

/* Goes on until the corners' values are within `tolerance`, for at most that many steps. */
nce_status nce_simplex_minimize(nce_context *context, const nce_simplex *self, double tolerance,
                                size_t steps, double *lowest);

#endif
