/* The information of rows with gaps (Louis 1982). A row's completions are one group of the
 * variance.
 */
#include "core/linalg.h"
#include "inference/information.h"

static nce_status pool(nce_context *context, const nce_objective *objective, nce_grouping grouping,
                       const double *theta, double *variance, double *weight_jacobian)
{
    const nce_completions *completions = objective->completions;
    const nce_source *rows = completions->rows;
    nce_objective plain = *objective;
    nce_grouping pooled = {.count = grouping.groups ? grouping.count : rows->rows};
    if (!grouping.groups && !grouping.is_weighted_sample)
        pooled.frequencies = rows->counts;
    NCE_NEW(context, pooled.groups, objective->sources->rows);
    for (size_t i = 0; i < objective->sources->rows; i++)
        pooled.groups[i] =
            grouping.groups ? grouping.groups[completions->owners[i]] : completions->owners[i];
    plain.completions = NULL;
    return nce_row_variance(context, &plain, pooled, theta, variance, weight_jacobian);
}

/* Both variances were freed of the shrinking by their mean, which this takes back. */
nce_status nce_missing_information(nce_context *context, const nce_objective *objective,
                                   const double *theta, double **information)
{
    const size_t side = nce_variance_side(objective->model);
    const double draws = objective->completions->draws;
    nce_objective plain = *objective;
    double *between, *slopes;
    NCE_NEW(context, *information, side * side);
    nce_allocation *mark = nce_memory_mark(context);
    NCE_NEW(context, between, side * side);
    NCE_NEW(context, slopes, side * nce_mixture_count(objective->model));
    nce_model_load(objective->model, theta, 1, objective->model->size);
    NCE_TRY(nce_reweigh_completions(context, objective->completions, objective->model,
                                    objective->sources, &(double){0}));
    NCE_TRY(pool(context, objective, (nce_grouping){0}, theta, between, slopes));
    plain.completions = NULL;
    NCE_TRY(nce_row_variance(context, &plain, (nce_grouping){0}, theta, *information, slopes));
    nce_scale(*information, 1 - 1 / fmax(2, nce_count_units(objective->sources)), side * side);
    nce_add_scaled(*information, 1 / nce_total_weight(objective->sources, 1) - 1, between,
                   side * side);
    nce_scale(*information, draws > 1 ? draws / (draws - 1) : 1, side * side);
    nce_memory_release(context, mark);
    return NCE_OK;
}

/* A row's posterior also moves with θ through its completions' weights. */
nce_status nce_variance_of_owners(nce_context *context, const nce_objective *objective,
                                  nce_grouping grouping, const double *theta, double *variance,
                                  double *weight_jacobian)
{
    const size_t m = objective->model->size, side = nce_variance_side(objective->model);
    double *missing;
    NCE_TRY(nce_reweigh_completions(context, objective->completions, objective->model,
                                    objective->sources, &(double){0}));
    NCE_TRY(pool(context, objective, grouping, theta, variance, weight_jacobian));
    if (side > m)
        NCE_TRY(nce_missing_information(context, objective, theta, &missing));
    for (size_t c = m; c < side; c++)
        nce_add_scaled(weight_jacobian + (c - m) * m, -1 / nce_total_weight(objective->sources, 1),
                       missing + c * side, m);
    return NCE_OK;
}
