/* The training loop for rows that come in minibatches: Adam, at a rate that warms up and fades. */
#ifndef NCE_ESTIMATORS_DESCENT_H
#define NCE_ESTIMATORS_DESCENT_H

#include "estimators/objective.h"
#include "optim/adam.h"

typedef struct nce_descent {
    nce_objective objective;
    nce_adam adam;
    double *sums; /* what the newest batch gave */
    size_t steps, step;
    size_t began; /* the step at which Adam last started afresh */
    const char *stage;
    /* If not 0, the last parameter is c. Where its gradient is beyond this, the others' are mostly
     * of c's error, and are shrunk until c has caught up. */
    double most_imbalance;

    /* The first points the sources at the step's rows. The second, which may be NULL, follows the
     * step. A step that is cancelled changes nothing, and can be taken again. */
    nce_status (*before)(nce_context *context, void *user);
    nce_status (*after)(nce_context *context, void *user);
    void *user;
} nce_descent;

/* The caller then sets Adam's start and scales, and the functions. */
nce_status nce_descent_new(nce_context *context, nce_objective objective, size_t steps,
                           nce_descent *self);
nce_status nce_descend(nce_context *context, nce_descent *self);

#endif
