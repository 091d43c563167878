/* A regression's leverages, and the degrees of freedom of each of its estimates. */
#include "core/linalg.h"
#include "solve/steps.h"

#include <string.h>

/* A squared normal residual has the kurtosis 15, so a sum of its squares varies 7 times as much. */
static const double SPREAD_NOISE = 7;

/* The map from θ to the estimates is linear. */
static nce_status find_root(nce_context *context, const nce_density *density, nce_inference *self)
{
    const size_t m = self->leverages->size, rank = self->leverages->table.rank;
    double *reported;
    NCE_NEW(context, self->root, m * rank);
    NCE_NEW(context, reported, m + 1);
    for (size_t k = 0; k < rank; k++) {
        NCE_TRY(nce_density_report(context, density, self->leverages->basis + k * m, reported));
        for (size_t j = 0; j < m; j++)
            self->root[j * rank + k] = reported[j];
    }
    return NCE_OK;
}

nce_status nce_weigh_units(nce_context *context, const nce_solution *solution, nce_inference *self)
{
    const nce_density *density = &solution->density;
    const nce_parameters *given = &density->component.definition.parameters;
    bool *held;
    NCE_NEW(context, held, given->count);
    NCE_NEW(context, self->leverages, 1);
    for (size_t j = 0; j < given->count; j++)
        held[j] = density->theta[j] <= given->lower[j] || density->theta[j] >= given->upper[j] ||
                  (solution->irregular && solution->irregular[j]);
    NCE_TRY(nce_find_leverages(context, density, solution->problem.data, solution->problem.grouping,
                               held, solution->ridge, self->leverages));
    return find_root(context, density, self);
}

static void scale_error(nce_estimates *all, size_t q, double factor)
{
    const size_t side = all->covariance.side;
    all->errors[q] *= factor;
    for (size_t p = 0; p < side; p++) {
        all->covariance.values[p * side + q] *= factor;
        all->covariance.values[q * side + p] *= factor;
    }
}

/* The coefficients have used up some of the rows, which biases a spread or a shape. Its error takes
 * that in, as it would be for a normal response. */
static void allow_for_bias(const nce_solution *solution, nce_inference *self)
{
    const nce_definition *definition = &solution->density.component.definition;
    const nce_leverages *leverages = self->leverages;
    if (!definition->predictors || isnan(leverages->residual_df))
        return;
    const size_t own =
        definition->parts[definition->predictors].parameters.count - definition->predictors;
    const double bias = sqrt(2 * leverages->residual_df * leverages->understatement) *
                        (sqrt(leverages->understatement) - 1);
    for (size_t q = leverages->size - own; q < leverages->size; q++) {
        scale_error(&self->estimates, q, hypot(1, bias));
        self->df[q] = isnan(self->df[q])
                          ? NAN
                          : fmin(self->df[q], fmax(1, leverages->residual_df / SPREAD_NOISE));
    }
}

/* Where rows are alike or censored, the model's own information overstates what they tell. */
static void widen_root(const nce_solution *solution, nce_inference *self)
{
    const nce_grouping *grouping = &solution->problem.grouping;
    const size_t m = self->leverages->size, rank = self->leverages->table.rank;
    double total = 0, count = 0;
    for (size_t q = 0; q < m; q++) {
        const double *own = self->root + q * rank,
                     ratio = pow(self->estimates.errors[q], 2) / nce_dot(own, own, rank);
        total += isfinite(ratio) ? ratio : 0;
        count += isfinite(ratio) != 0;
    }
    if (grouping->groups || grouping->is_weighted_sample || solution->problem.data->censored)
        nce_scale(self->root, sqrt(fmax(1, total / count)), m * rank);
}

nce_status nce_find_df(nce_context *context, const nce_solution *solution, nce_inference *self)
{
    const nce_leverages *leverages = self->leverages;
    const size_t rank = leverages->table.rank, groups = solution->problem.grouping.count;
    const double units = groups ? (double)groups : nce_count_units(solution->problem.data);
    double *contrast;
    NCE_NEW(context, contrast, rank);
    NCE_NEW(context, self->df, self->estimates.width);
    self->error_df = fmin(groups ? units - 1 : NAN, leverages->residual_df);
    for (size_t q = 0; q < leverages->size; q++) {
        memcpy(contrast, self->root + q * rank, rank * sizeof *contrast);
        NCE_TRY(nce_satterthwaite(context, leverages->table, contrast, 1, &self->df[q]));
        if (isnan(self->df[q]) || isnan(self->estimates.errors[q]))
            scale_error(&self->estimates, q, self->df[q] = NAN);
        else
            self->df[q] = fmin(isinf(self->df[q]) ? NAN : self->df[q], self->error_df);
    }
    widen_root(solution, self);
    allow_for_bias(solution, self);
    return NCE_OK;
}
