#include "estimators/completions.h"

#include "core/linalg.h"

#include <math.h>

static double weight_of(const nce_completions *self, size_t completion)
{
    return self->rows->counts ? self->rows->counts[self->owners[completion]] : 1;
}

nce_status nce_reweigh_completions(nce_context *context, const nce_completions *self,
                                   const nce_model *model, const nce_source *completed,
                                   double *loss)
{
    if (!self || self->is_frozen)
        return NCE_OK;
    NCE_ASSERT(model->sets == 1 && completed->counts);
    const size_t count = completed->rows, *owners = self->owners;
    nce_allocation *mark = nce_memory_mark(context);
    nce_source outputs;
    double *tops, *totals, *logs, *shares = completed->counts;
    NCE_NEW(context, tops, self->rows->rows);
    NCE_NEW(context, totals, self->rows->rows);
    NCE_NEW(context, logs, nce_padded(count));
    NCE_TRY(nce_source_new(context, NCE_COLUMNS, count, 1, &outputs));
    NCE_TRY(nce_store_outputs(context, model, completed, &outputs));
    const double *densities = outputs.values;
    for (size_t r = 0; r < self->rows->rows; r++)
        tops[r] = -1e300;
    for (size_t i = 0; i < count; i++) {
        logs[i] = densities[i] - (completed->offset ? completed->offset[i] : 0);
        logs[i] = logs[i] > -1e300 ? logs[i] : -1e300;
        tops[owners[i]] = logs[i] > tops[owners[i]] ? logs[i] : tops[owners[i]];
    }
    for (size_t i = 0; i < count; i++)
        logs[i] -= tops[owners[i]];
    context->kernels->apply(NCE_EXP, logs, nce_vector(logs), nce_vector(logs), nce_padded(count));
    for (size_t i = 0; i < count; i++)
        totals[owners[i]] += logs[i];
    for (size_t i = 0; i < count; i++) {
        shares[i] = weight_of(self, i) * logs[i] / totals[owners[i]];
        *loss += shares[i] > 0 ? shares[i] * densities[i] : 0;
    }
    for (size_t r = 0; r < self->rows->rows; r++)
        *loss -= (self->rows->counts ? self->rows->counts[r] : 1) * (tops[r] + log(totals[r]));
    nce_memory_release(context, mark);
    return NCE_OK;
}

nce_status nce_share_equally(nce_context *context, const nce_completions *self,
                             nce_source *completed)
{
    double *copies;
    NCE_NEW(context, completed->counts, completed->stride);
    NCE_NEW(context, copies, self->rows->rows);
    for (size_t i = 0; i < completed->rows; i++)
        copies[self->owners[i]]++;
    for (size_t i = 0; i < completed->rows; i++)
        completed->counts[i] = weight_of(self, i) / copies[self->owners[i]];
    return NCE_OK;
}
