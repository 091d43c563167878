/* At a kink, as in a quantile regression, the loss has no second derivatives, and the model's
 * expected information is right only if the model is. The sandwich needs the data's own. */
#ifndef NCE_INFERENCE_KINKS_H
#define NCE_INFERENCE_KINKS_H

#include "estimators/objective.h"
#include "inference/curvature.h"

/* Measures it by differences of the gradient over a few standard errors. Where those show no
 * minimum, `observed` is `expected`. */
nce_status nce_observe_curvature(nce_context *context, const nce_objective *objective,
                                 const double *theta, const nce_curvature *expected,
                                 nce_curvature *observed);

#endif
