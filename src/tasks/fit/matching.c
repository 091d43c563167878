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

/* The ends of a circle drop out only if the log density and its slope agree across them. */
static nce_status check_seam(nce_context *context, const nce_fitting *self, size_t column,
                             double *theta)
{
    enum { PLACES = 4, ROWS = 4 * PLACES };
    const nce_domain *domain = &self->density.space.domains[column];
    const double step = 1e-6, places[PLACES] = {domain->low, domain->low + step,
                                                domain->high - step, domain->high};
    nce_density density = self->density;
    nce_source rows;
    size_t origins[ROWS];
    double values[ROWS];
    density.k = 1;
    density.theta = theta;
    for (size_t i = 0; i < ROWS; i++)
        origins[i] = i / PLACES * PLACES * self->data.rows / ROWS;
    NCE_TRY(nce_source_gather(context, &self->data, origins, ROWS, &rows));
    for (size_t i = 0; i < ROWS; i++)
        nce_source_column(&rows, column)[i] = places[i % PLACES];
    NCE_TRY(nce_density_apply(context, &density, &rows, values, NULL));
    for (const double *f = values; f < values + ROWS; f += PLACES)
        if (fabs(f[0] - f[3]) + fabs(f[1] - f[0] - f[3] + f[2]) / step > 1e-3 * (1 + fabs(f[0])))
            return NCE_FAIL(
                context, NCE_ERROR_USAGE,
                "the method sm needs a density that is smooth around the circle, and this "
                "one is not periodic in '%s'. Give --domain LOW..HIGH, or use nce",
                density.columns[column]);
    return NCE_OK;
}

/* Where a model has a location and a scale, the loss has no floor: a spike on one row lowers it
 * without end. So a user's model takes the minimum that lies near a fit by NCE. */
static nce_status solve(nce_context *context, const nce_fitting *self, size_t k,
                        nce_estimate *estimate)
{
    NCE_TRY((self->options->model ? nce_solve : nce_solve_pilot)(context, self, k, estimate));
    if (estimate->minimum.theta && !self->options->model) {
        estimate->minimum.theta[self->size] = 0;
        NCE_TRY(nce_refine(context, self, estimate));
    }
    for (size_t j = 0; estimate->minimum.theta && j < self->data.cols; j++)
        if (self->density.space.domains[j].kind == NCE_CIRCLE)
            NCE_TRY(check_seam(context, self, j, estimate->minimum.theta));
    return NCE_OK;
}

const nce_method nce_by_matching = {"sm", &nce_direct, false, false, check, solve};
