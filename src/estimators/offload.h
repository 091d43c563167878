/* The central job on the context's device. With none, holding and releasing do nothing. */
#ifndef NCE_ESTIMATORS_OFFLOAD_H
#define NCE_ESTIMATORS_OFFLOAD_H

#include "estimators/objective.h"

/* A device takes labels, but no targets. */
static inline bool nce_is_offloaded(const nce_context *self, const nce_objective *objective)
{
    return self->device && !objective->model->stays_on_cpu && !objective->sources->targets;
}

/* Fails if there is a device, and it lacks the model or the estimator of that method. */
nce_status nce_offload_check(nce_context *context, const nce_model *model,
                             const nce_estimator *estimator, const char *method);

/* Makes room for evaluating up to `sets` sets, until the release. The sources must keep their
 * sizes. If `fixed`, they must also keep their rows, offsets and labels, which then stay on the
 * device; otherwise each evaluation reads them afresh. */
nce_status nce_offload_hold(nce_context *context, nce_objective *objective, size_t sets,
                            bool fixed);
/* Returns `status`, so that it can wrap the work. */
nce_status nce_offload_release(nce_context *context, nce_objective *objective, nce_status status);

/* The sums over the rows, for the loaded sets. An objective that is not held is held for this call.
 */
nce_status nce_offload_run(nce_context *context, const nce_objective *objective, double *sums);

#endif
