#include "models/model.h"

#include "engine/engine.h"

#include <math.h>
#include <string.h>

#define ADDRESS(family) &(family),
const nce_family *const nce_families[] = {NCE_CATALOGUE(ADDRESS) NULL};

nce_status nce_family_named(nce_context *context, const char *name, bool for_images,
                            const nce_family **family)
{
    const char *known = "";
    for (size_t i = 0; (*family = nce_families[i]) != NULL; i++) {
        const bool named = strcmp((*family)->name, name) == 0;
        if (named && (*family)->for_images != for_images)
            return NCE_FAIL(context, NCE_ERROR_USAGE, "'%s' is a model for nce %s", name,
                            for_images ? "fit" : "images");
        if (named)
            return NCE_OK;
        if ((*family)->for_images == for_images)
            NCE_FORMAT(context, &known, "%s%s%s", known, *known ? ", " : "", (*family)->name);
    }
    return NCE_FAIL(context, NCE_ERROR_USAGE, "there is no model '%s'; the models are %s", name,
                    known);
}

nce_status nce_model_new(nce_context *context, const nce_definition *definition, size_t capacity,
                         nce_model *self)
{
    const nce_family *family = definition->family;
    *self = (nce_model){.family = family,
                        .definition = *definition,
                        .cols = definition->cols,
                        .capacity = capacity,
                        .outputs = 1,
                        .order = 1,
                        .convex = family->convex,
                        .kinked = family->kinked,
                        .kinked_in_rows = family->kinked};
    NCE_TRY(family->create(context, self));
    return nce_list_parameters(context, self, NULL, NULL, 0, &self->reported);
}

void nce_model_load(nce_model *self, const double *theta, size_t sets, size_t stride)
{
    self->theta = theta;
    self->sets = sets;
    self->stride = stride;
    if (self->family->prepare)
        self->family->prepare(self);
}

/* Later attempts scale each value, which keeps its sign, and move a zero to either side: in an
 * array, by less. A matrix that is positive definite is scaled as a whole. */
nce_status nce_start_near_given(nce_context *context, const nce_model *self, size_t attempt,
                                nce_random *random, double *theta)
{
    (void)context;
    const nce_parameters *given = &self->definition.parameters;
    double z = 0;
    for (size_t j = 0; j < given->count; j++) {
        const nce_array *array = given->arrays[j];
        const bool is_spd = array && array->is_spd;
        if (attempt && !(is_spd && j && given->arrays[j - 1] == array))
            z = nce_random_normal(random);
        const double value = given->start[j] != 0 || is_spd
                                 ? given->start[j] * exp(z / 2)
                                 : z / (array ? sqrt((double)self->cols) : 1);
        theta[j] = value >= given->lower[j] && value <= given->upper[j] ? value : given->start[j];
    }
    return NCE_OK;
}

static void output_block(const void *arguments, const nce_block *block, double *sums)
{
    (void)sums;
    const nce_model *model = arguments;
    double *work = block->scratch + model->outputs * block->padded;
    model->family->forward(model, block, work, block->scratch);
}

nce_status nce_store_outputs(nce_context *context, const nce_model *model, const nce_source *rows,
                             const nce_source *target)
{
    const nce_job job = {output_block, model, .scratch = model->outputs + model->work,
                         .has_side_effects = target->table != NULL, .target = target};
    return nce_run(context, &job, rows, 1, NULL);
}
