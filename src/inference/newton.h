/* Newton's method, which takes a rough minimum to full precision and leaves its Hessian. */
#ifndef NCE_INFERENCE_NEWTON_H
#define NCE_INFERENCE_NEWTON_H

#include "estimators/objective.h"
#include "inference/curvature.h"

/* Moves minimum->theta, and sets its loss and its true decrement. It has not `settled` if more
 * than that many Hessians would still gain. A curvature of size 0 is made, and any other is used
 * again. */
nce_status nce_newton(nce_context *context, const nce_objective *objective, size_t hessians,
                      nce_minimum *minimum, nce_curvature *curvature, bool *settled);

#endif
