/* How far a call has come, and whether it can end at all. */
#include "core/context.h"

#include <math.h>

/* In operations a second. The first is the order of what a core does on these jobs. */
static const double CORE_RATE = 2e10, DEVICE_RATE = 1e13, DAY = 86400, MOST_DAYS = 2;

nce_status nce_poll(nce_context *self, double share)
{
    const nce_moment *at = &self->at;
    const double done = at->done + at->span * (at->within > 0 ? at->within : share);
    if (self->cancelled ||
        (self->progress && !self->progress(self->progress_user, at->stage, done)))
        return NCE_FAIL(self, NCE_ERROR_CANCELLED, "cancelled");
    return NCE_OK;
}

nce_status nce_context_progress(nce_context *self, const char *stage, double done)
{
    self->at = (nce_moment){stage, done, done == 0};
    return nce_poll(self, 0);
}

nce_status nce_begin_part(nce_context *self, const char *stage, size_t part, size_t parts)
{
    self->at = (nce_moment){stage, (double)part / (double)parts, 1 / (double)parts};
    return nce_poll(self, 0);
}

nce_status nce_check_cost(nce_context *self, double operations, const char *advice)
{
    const double rate =
        self->device ? DEVICE_RATE : CORE_RATE * (double)(self->threads * self->ranks);
    if (operations < MOST_DAYS * DAY * rate)
        return NCE_OK;
    return NCE_FAIL(self, NCE_ERROR_USAGE, "that would take some %.0f days here; %s",
                    operations / rate / DAY, advice);
}
