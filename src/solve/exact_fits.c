/* Regressions whose likelihood has no maximum, because the covariates give the responses away. */
#include "solve/candidate.h"

/* A density's width, as a share of the responses' spread: one that only a perfect fit has, and one
 * that marks it where rounding has stopped the search. And rounding itself, as a share of their
 * size. */
static const double NARROWEST = 1e-9, NARROW = 1e-4, ROUNDING = 1e-14;
static const double CERTAIN = 1e-3; /* the loss of a row whose probability is near 1 */

static bool is_too_narrow(const nce_space *space, const nce_source *rows, double loss,
                          bool is_stopped)
{
    const nce_domain *domain = space->domains;
    const double width =
        (is_stopped ? NARROW : NARROWEST) * domain->spread + ROUNDING * fabs(domain->centre);
    return nce_responses(space) == 1 && !nce_is_discrete(domain) &&
           loss / nce_total_weight(rows, 1) < log(width);
}

nce_status nce_refuse_perfect_fit(nce_context *context, const nce_problem *problem,
                                  const nce_objective *objective, const nce_candidate *self,
                                  bool is_verified)
{
    const nce_space *space = &problem->density->space;
    nce_objective all = *objective;
    double loss;
    bool is_stopped = is_verified && self->is_pole;
    for (size_t j = 0; is_verified && j < all.model->size; j++)
        is_stopped |= self->irregular[j];
    if (!nce_is_regression(problem->density) ||
        !is_too_narrow(space, objective->sources, self->value, is_stopped))
        return NCE_OK;
    all.sources = problem->data;
    NCE_TRY(nce_objective_value(context, &all, self->minimum.theta, &loss));
    if (!is_too_narrow(space, problem->data, loss, is_stopped))
        return NCE_OK;
    return NCE_FAIL(context, NCE_ERROR_INPUT,
                    "the fit is perfect: the covariates give '%s' exactly in every row, so its "
                    "spread is 0, and there are no standard errors",
                    *problem->density->columns);
}

nce_status nce_count_certain_rows(nce_context *context, nce_solution *solution)
{
    const nce_problem *problem = &solution->problem;
    const nce_source *data = problem->data;
    const nce_domain *domain = problem->density->space.domains;
    nce_model *model = solution->objective.model;
    nce_source values;
    if (!nce_is_regression(problem->density) || problem->ridge > 0 ||
        !(nce_is_discrete(domain) || domain->atom_count || data->censored))
        return NCE_OK;
    NCE_TRY(nce_source_new(context, NCE_COLUMNS, data->rows, 1, &values));
    nce_model_load(model, solution->minimum.theta, 1, model->size);
    NCE_TRY(nce_store_outputs(context, nce_mixture_component(model), data, &values));
    for (size_t i = 0; i < data->rows; i++) {
        const double loss = fabs(nce_source_column(&values, 0)[i]);
        const bool is_probability = nce_is_discrete(domain) ||
                                    nce_is_atom(domain, nce_source_column(data, 0)[i]) ||
                                    (data->censored && data->censored[i] != NCE_SEEN);
        solution->certain_rows += is_probability && loss < CERTAIN;
    }
    if (solution->certain_rows < data->rows)
        return NCE_OK;
    return NCE_FAIL(context, NCE_ERROR_INPUT,
                    "there is complete separation: the covariates predict '%s' with certainty in "
                    "every row, so the estimates run to infinity. Leave out a covariate, or give a "
                    "--ridge",
                    *problem->density->columns);
}
