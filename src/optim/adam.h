/* Adam (Kingma and Ba 2015), stepped by its caller. */
#ifndef NCE_OPTIM_ADAM_H
#define NCE_OPTIM_ADAM_H

#include "core/context.h"

/* The arrays are padded to `size`. */
typedef struct nce_adam {
    size_t size;
    double *x;
    double *scales; /* of each parameter's rate; 0 at the start, which holds it */
    double *lower;  /* bounds; none at the start */
    double *means;  /* of the gradient, and then of its square */
    double decay;   /* each step also takes this share of x, times the rate (Loshchilov and Hutter
                       2019) */
} nce_adam;

nce_status nce_adam_new(nce_context *context, size_t count, nce_adam *self);
/* `gradient` is padded too. `age` counts the steps from 0, and at 0 the means start again. */
void nce_adam_advance(nce_context *context, nce_adam *self, const double *gradient, double rate,
                      size_t age);

#endif
