/* The models that score matching suits. */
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

const nce_method nce_by_matching = {"sm", &nce_direct, false, false, check, nce_solve};
