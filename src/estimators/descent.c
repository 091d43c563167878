#include "estimators/descent.h"

#include "core/linalg.h"
#include "estimators/offload.h"

#include <math.h>

static const double WARM_UP = 100; /* steps */
static const double FADING = 0.55; /* of all the steps */

nce_status nce_descent_new(nce_context *context, nce_objective objective, size_t steps,
                           nce_descent *self)
{
    *self = (nce_descent){objective, .steps = steps, .stage = "training"};
    NCE_TRY(nce_adam_new(context, objective.model->size, &self->adam));
    NCE_NEW(context, self->sums, self->adam.size + 2);
    return NCE_OK;
}

static nce_status take_steps(nce_context *context, nce_descent *self)
{
    while (self->step < self->steps) {
        const double done = (double)self->step / (double)self->steps;
        const size_t age = self->step - self->began;
        NCE_TRY(nce_context_progress(context, self->stage, done));
        NCE_TRY(self->before(context, self->user));
        NCE_TRY(nce_objective_evaluate(context, &self->objective, self->adam.x, 1, self->sums));
        if (!isfinite(self->sums[0]))
            return NCE_FAIL(context, NCE_ERROR_NUMERIC, "the loss is not finite, after %zu steps",
                            self->step);
        const size_t last = self->objective.model->size - 1;
        if (self->most_imbalance > 0 && fabs(self->sums[1 + last]) > self->most_imbalance)
            nce_scale(self->sums + 1, pow(self->most_imbalance / self->sums[1 + last], 2), last);
        const double rate = fmin(1, ((double)age + 1) / WARM_UP) * fmin(1, (1 - done) / FADING);
        nce_adam_advance(context, &self->adam, self->sums + 1, rate, age);
        self->step++;
        if (self->after)
            NCE_TRY(self->after(context, self->user));
    }
    return NCE_OK;
}

nce_status nce_descend(nce_context *context, nce_descent *self)
{
    NCE_TRY(nce_offload_hold(context, &self->objective, 1, false));
    return nce_offload_release(context, &self->objective, take_steps(context, self));
}
