/* Newton's method, which takes a rough minimum to full precision and leaves its Hessian. */
#ifndef NCE_INFERENCE_POLISH_H
#define NCE_INFERENCE_POLISH_H

#include "estimators/problem.h"
#include "optim/newton.h"

/* Moves minimum->theta, and sets its loss and its true decrement. It has not `settled` if more
 * than that many Hessians would still gain. */
nce_status nce_polish(nce_context *context, const nce_problem *problem, size_t hessians,
                      nce_minimum *minimum, nce_newton *curvature, bool *settled);

#endif
