#include "estimators/offload.h"

#include "engine/feed.h"
#include "models/mixture.h"

#include <math.h>

nce_status nce_offload_check(nce_context *context, const nce_model *model,
                             const nce_estimator *estimator, const char *method)
{
    if (!context->device)
        return NCE_OK;
    if (estimator != &nce_contrastive && estimator != &nce_multinomial && !model->device.begins)
        return NCE_FAIL(context, NCE_ERROR_USAGE,
                        "the method %s has no CUDA version; use nce, or the device cpu", method);
    if (!model->device.kernels)
        return NCE_FAIL(context, NCE_ERROR_USAGE,
                        "the model '%s' has no CUDA version; use ica, linear, ising or potts, or "
                        "the device cpu",
                        model->family->name);
    return NCE_OK;
}

static const nce_model *part_of(const nce_model *model)
{
    return nce_is_mixture(model) ? nce_mixture_component(model) : model;
}

static nce_device_model describe(const nce_model *model)
{
    const nce_model *part = part_of(model);
    const nce_definition *sizes = &part->definition;
    nce_device_model self = part->device;
    self.cols = part->cols;
    self.size = part->size;
    self.outputs = model->outputs;
    self.units = sizes->units;
    self.layers = sizes->layers;
    self.filter_side = sizes->filter_side;
    self.classes = sizes->classes;
    self.k = part == model ? 0 : nce_mixture_count(model);
    self.logits = part != model && model->outputs > 1;
    return self;
}

nce_status nce_offload_hold(nce_context *context, nce_objective *objective, size_t sets, bool fixed)
{
    if (!nce_is_offloaded(context, objective))
        return NCE_OK;
    if (context->ranks > 1)
        return NCE_FAIL(
            context, NCE_ERROR_USAGE,
            "a GPU serves one process: use nce with --device=cuda, or nce-mpi without it");
    NCE_TRY(nce_offload_check(context, part_of(objective->model), objective->estimator,
                              objective->estimator->name));
    nce_device_problem described = {
        .model = describe(objective->model),
        .loss = objective->estimator == &nce_multinomial ? NCE_MULTINOMIAL_LOSS
                : objective->estimator == &nce_log_loss  ? NCE_LOG_LOSS
                                                         : NCE_CONTRASTIVE_LOSS,
        .sums_noise = objective->sums_noise,
        .sets = sets,
        .doubles = objective->sources->layout == NCE_COLUMNS,
        .fixed = fixed,
        .most_bytes = context->device_bytes,
        .read = nce_feed_read};
    for (size_t s = 0; s < objective->count; s++) {
        described.rows += objective->sources[s].rows;
        if ((objective->sources[s].layout == NCE_COLUMNS) != described.doubles)
            return NCE_FAIL(context, NCE_ERROR_USAGE, "a device takes rows of one precision");
    }
    nce_feed *feed;
    NCE_NEW(context, feed, 1);
    NCE_TRY(nce_feed_new(context, objective->sources, objective->count,
                         described.loss == NCE_MULTINOMIAL_LOSS, feed));
    described.reader = feed;
    return context->backend->hold(context->device, &described, &objective->held, context->message);
}

nce_status nce_offload_release(nce_context *context, nce_objective *objective, nce_status status)
{
    if (objective->held)
        context->backend->release(objective->held);
    objective->held = NULL;
    return status;
}

static nce_status run_held(nce_context *context, const nce_objective *objective, double *sums)
{
    const nce_model *model = objective->model;
    NCE_TRY(nce_poll(context, 0));
    return context->backend->evaluate(objective->held, model->theta, model->sets,
                                      part_of(model)->moving, sums, context->message);
}

nce_status nce_offload_run(nce_context *context, const nce_objective *objective, double *sums)
{
    if (objective->held)
        return run_held(context, objective, sums);
    nce_allocation *mark = nce_memory_mark(context);
    nce_objective once = *objective;
    NCE_TRY(nce_offload_hold(context, &once, objective->model->sets, false));
    NCE_TRY(nce_offload_release(context, &once, run_held(context, &once, sums)));
    nce_memory_release(context, mark);
    return NCE_OK;
}
