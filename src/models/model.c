#include "models/model.h"

#include <string.h>

const nce_family *const nce_families[] = {&nce_gaussian, &nce_ica, &nce_linear, NULL};

nce_status nce_family_named(nce_context *context, const char *name, const nce_family **family)
{
    const char *known = "";
    for (size_t i = 0; nce_families[i]; i++) {
        *family = nce_families[i];
        if (strcmp(nce_families[i]->name, name) == 0)
            return NCE_OK;
        NCE_FORMAT(context, &known, "%s%s%s", known, i ? ", " : "", nce_families[i]->name);
    }
    return NCE_FAIL(context, NCE_ERROR_USAGE, "there is no model '%s'; the models are %s", name,
                    known);
}

nce_status nce_model_new(nce_context *context, const nce_family *family, size_t cols,
                         size_t capacity, nce_model *self)
{
    *self = (nce_model){.family = family, .cols = cols, .capacity = capacity, .outputs = 1};
    return family->create(context, self);
}

void nce_model_load(nce_model *self, const double *theta, size_t sets, size_t stride)
{
    self->theta = theta;
    self->sets = sets;
    self->stride = stride;
    if (self->family->prepare)
        self->family->prepare(self);
}
