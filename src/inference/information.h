/* The second-order quantities of NCE, for a mixture with one parameter set. */
#ifndef NCE_INFERENCE_INFORMATION_H
#define NCE_INFERENCE_INFORMATION_H

#include "estimators/problem.h"

/* The Hessian H of the penalized loss. Where the model has kinks, only its Gauss-Newton part. */
nce_status nce_hessian(nce_context *context, const nce_problem *problem, const double *theta,
                       double *hessian);
/* V: the sum of the outer products of the rows' gradients, centred within each source. */
nce_status nce_gradient_variance(nce_context *context, const nce_problem *problem,
                                 const double *theta, double *variance);

#endif
