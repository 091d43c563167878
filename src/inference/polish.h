/* Newton's method, which takes a rough minimum to full precision and leaves its Hessian. */
#ifndef NCE_INFERENCE_POLISH_H
#define NCE_INFERENCE_POLISH_H

#include "estimators/problem.h"
#include "optim/newton.h"

/* Moves minimum->theta, and sets its loss and its true decrement. */
nce_status nce_polish(nce_context *context, const nce_problem *problem, nce_minimum *minimum,
                      nce_newton *curvature);

#endif
