#include "estimators/offload.h"

#include "engine/feed.h"
#include "models/maxout.h"
#include "models/mixture.h"

#include <math.h>

static const nce_family *const families[] = {[NCE_DEVICE_LINEAR] = &nce_linear,
                                             [NCE_DEVICE_ICA] = &nce_ica,
                                             [NCE_DEVICE_TWO_LAYER] = &nce_two_layer,
                                             [NCE_DEVICE_MRF] = &nce_mrf,
                                             [NCE_DEVICE_MAXOUT] = &nce_maxout};

static size_t number_of(const nce_family *family)
{
    size_t number = 0;
    while (number < NCE_LENGTH(families) && families[number] != family)
        number++;
    return number;
}

nce_status nce_offload_check(nce_context *context, const nce_family *family,
                             const nce_estimator *estimator, const char *method)
{
    if (!context->device)
        return NCE_OK;
    if (estimator != &nce_contrastive && estimator != &nce_multinomial)
        return NCE_FAIL(context, NCE_ERROR_USAGE,
                        "the method %s has no CUDA version; use nce, or the device cpu", method);
    if (number_of(family) == NCE_LENGTH(families))
        return NCE_FAIL(context, NCE_ERROR_USAGE,
                        "the model '%s' has no CUDA version; use ica or linear, or the device cpu",
                        family->name);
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
    return (nce_device_model){.family = (nce_device_family)number_of(part->family),
                              .cols = part->cols,
                              .size = part->size,
                              .units = sizes->units,
                              .layers = sizes->layers,
                              .filter_side = sizes->filter_side,
                              .classes = sizes->classes,
                              .hidden = nce_maxout_hidden(sizes->units),
                              .threshold_constant = NCE_THRESHOLD_CONSTANT,
                              .k = part == model ? 0 : nce_mixture_count(model),
                              .logits = part != model && model->outputs > 1};
}

nce_status nce_offload_hold(nce_context *context, nce_problem *problem, size_t sets, bool fixed)
{
    if (!nce_is_offloaded(context, problem))
        return NCE_OK;
    if (context->ranks > 1)
        return NCE_FAIL(
            context, NCE_ERROR_USAGE,
            "a GPU serves one process: use nce with --device cuda, or nce-mpi without it");
    NCE_TRY(nce_offload_check(context, part_of(problem->model)->family, problem->estimator,
                              problem->estimator->name));
    nce_device_problem described = {.model = describe(problem->model),
                                    .multinomial = problem->estimator == &nce_multinomial,
                                    .sums_noise = problem->sums_noise,
                                    .sets = sets,
                                    .doubles = problem->sources->layout == NCE_COLUMNS,
                                    .fixed = fixed,
                                    .most_bytes = context->device_bytes,
                                    .read = nce_feed_read};
    for (size_t s = 0; s < problem->count; s++) {
        described.rows += problem->sources[s].rows;
        if ((problem->sources[s].layout == NCE_COLUMNS) != described.doubles)
            return NCE_FAIL(context, NCE_ERROR_USAGE, "a device takes rows of one precision");
    }
    nce_feed *feed;
    NCE_NEW(context, feed, 1);
    NCE_TRY(nce_feed_new(context, problem->sources, problem->count, described.multinomial, feed));
    described.reader = feed;
    return context->backend->hold(context->device, &described, &problem->held, context->message);
}

nce_status nce_offload_release(nce_context *context, nce_problem *problem, nce_status status)
{
    if (problem->held)
        context->backend->release(problem->held);
    problem->held = NULL;
    return status;
}

static nce_status run_held(nce_context *context, const nce_problem *problem, double *sums)
{
    const nce_model *model = problem->model;
    NCE_TRY(nce_context_progress(context, context->stage, context->done));
    return context->backend->evaluate(problem->held, model->theta, model->sets,
                                      part_of(model)->moving, sums, context->message);
}

nce_status nce_offload_run(nce_context *context, const nce_problem *problem, double *sums)
{
    if (problem->held)
        return run_held(context, problem, sums);
    nce_allocation *mark = nce_memory_mark(context);
    nce_problem once = *problem;
    NCE_TRY(nce_offload_hold(context, &once, problem->model->sets, false));
    NCE_TRY(nce_offload_release(context, &once, run_held(context, &once, sums)));
    nce_memory_release(context, mark);
    return NCE_OK;
}
