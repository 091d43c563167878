/* A fit by score matching: the models that it suits, and its start. */
#include "tasks/fit/fitting.h"

static const char *what_is_missing(const nce_fitting *self)
{
    const nce_density *density = &self->density;
    for (size_t j = 0; j < density->space.cols; j++)
        if (nce_is_discrete(&density->space.domains[j]))
            return "derivatives in x, which binary columns and counts do not have";
    if (density->space.inside)
        return "a term that vanishes at the boundary, and has none for a region (for a box, give "
               "--domain LOW..HIGH)";
    if (density->definition.family == &nce_ica)
        return nce_density_is_whole(density) ? NULL
                                             : "second derivatives in x, which it can smooth for "
                                               "ica only on the whole real line";
    return self->component.kinked_in_rows
               ? "second derivatives in x, which abs, min and max of a column do not have"
               : NULL;
}

static nce_status check(nce_context *context, const nce_fitting *self)
{
    const char *missing = what_is_missing(self);
    if (missing)
        return NCE_FAIL(context, NCE_ERROR_USAGE, "the method sm needs %s. Use nce or cd", missing);
    return NCE_OK;
}

/* Where a model has a location and a scale, the loss has no floor: a spike on one row lowers it
 * without end. So a user's model takes the minimum that lies near a fit by NCE. */
static nce_status solve(nce_context *context, const nce_fitting *self, size_t k,
                        nce_estimate *estimate)
{
    if (self->options->model)
        return nce_solve(context, self, k, estimate);
    NCE_TRY(nce_solve_pilot(context, self, k, estimate));
    if (!estimate->minimum.theta)
        return NCE_OK;
    estimate->minimum.theta[self->size] = 0;
    return nce_refine(context, self, estimate);
}

const nce_method nce_by_matching = {"sm", &nce_direct, false, false, check, solve};
