/* A fit by score matching: the models that it suits. */
#include "solve/steps.h"

static const char *what_is_missing(const nce_density *density)
{
    for (size_t j = 0; j < density->space.cols; j++)
        if (nce_is_discrete(&density->space.domains[j]))
            return "derivatives in x, which binary columns and counts do not have";
    if (density->space.inside)
        return "a term that vanishes at the boundary, and has none for a region (for a box, give "
               "--domain=LOW..HIGH)";
    if (density->component.family == &nce_ica)
        return nce_density_is_whole(density) ? NULL
                                             : "second derivatives in x, which it can smooth for "
                                               "ica only on the whole real line";
    return density->component.kinked_in_rows
               ? "second derivatives in x, which abs, min and max of a column do not have"
               : NULL;
}

nce_status nce_score_matching_check(nce_context *context, const nce_density *density,
                                    const nce_source *data)
{
    (void)data;
    const char *missing = what_is_missing(density);
    if (missing)
        return NCE_FAIL(context, NCE_ERROR_USAGE, "the method sm needs %s. Use nce or cd", missing);
    return NCE_OK;
}

/* The ends of a circle drop out only if the log density and its slope agree across them. */
static nce_status check_seam(nce_context *context, const nce_problem *problem, size_t column,
                             double *theta)
{
    enum { PLACES = 4, ROWS = 4 * PLACES };
    const nce_domain *domain = &problem->density->space.domains[column];
    const double step = 1e-6, places[PLACES] = {domain->low, domain->low + step,
                                                domain->high - step, domain->high};
    nce_density density = *problem->density;
    nce_source rows;
    size_t origins[ROWS];
    double values[ROWS];
    density.k = 1;
    density.theta = theta;
    for (size_t i = 0; i < ROWS; i++)
        origins[i] = i / PLACES * PLACES * problem->data->rows / ROWS;
    NCE_TRY(nce_source_gather(context, problem->data, origins, ROWS, &rows));
    for (size_t i = 0; i < ROWS; i++)
        nce_source_column(&rows, column)[i] = places[i % PLACES];
    NCE_TRY(nce_density_apply(context, &density, &rows, values, NULL));
    for (const double *f = values; f < values + ROWS; f += PLACES)
        if (fabs(f[0] - f[3]) + fabs(f[1] - f[0] - f[3] + f[2]) / step > 1e-3 * (1 + fabs(f[0])))
            return NCE_FAIL(
                context, NCE_ERROR_USAGE,
                "the method sm needs a density that is smooth around the circle, and this "
                "one is not periodic in '%s'. Give --domain=LOW..HIGH, or use nce",
                density.columns[column]);
    return NCE_OK;
}

nce_status nce_check_seams(nce_context *context, const nce_problem *problem, nce_solution *solution)
{
    for (size_t j = 0; j < problem->data->cols; j++)
        if (problem->density->space.domains[j].kind == NCE_CIRCLE)
            NCE_TRY(check_seam(context, problem, j, solution->minimum.theta));
    return NCE_OK;
}
