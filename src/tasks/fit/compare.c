/* Several models against one noise sample. The same rows, scope and seed draw the same noise.
 * Regressions need none, and none would do for many columns: those are ranked by likelihood. */
#include "tasks/field/field.h"

#include <math.h>
#include <string.h>

static const char *const measures[] = {nce_key_k,
                                       nce_key_free_parameters,
                                       nce_key_objective,
                                       nce_key_ncic1,
                                       nce_key_ncic2,
                                       nce_key_log_likelihood,
                                       nce_key_log_likelihood_se,
                                       nce_key_log_z,
                                       nce_key_aic,
                                       nce_key_bic};

/* Says which model a failure belongs to. */
static nce_status blame(nce_context *context, size_t model, nce_status status)
{
    if (status == NCE_OK || status == NCE_ERROR_CANCELLED)
        return status;
    return NCE_FAIL(context, status, "model %zu: %s", model + 1, nce_context_message(context));
}

/* The noise must cover every model's space. */
static nce_status widen(nce_context *context, const nce_fit_input *first,
                        const nce_fit_input *other, nce_domain *hull, nce_noise_scope *scope)
{
    if (other->data.rows != first->data.rows ||
        memcmp(other->kept, first->kept, first->data.rows * sizeof *first->kept) != 0)
        return NCE_FAIL(context, NCE_ERROR_INPUT,
                        "it does not fit the same rows as the first; leave out those in which any "
                        "of the models' columns is missing");
    if (nce_total_weight(&other->data, 1) != nce_total_weight(&first->data, 1))
        return NCE_FAIL(context, NCE_ERROR_INPUT, "it does not weigh the rows as the first does");
    if (!other->data.censored != !first->data.censored ||
        (first->data.censored && memcmp(other->data.censored, first->data.censored,
                                        first->data.rows * sizeof(double)) != 0))
        return NCE_FAIL(context, NCE_ERROR_INPUT, "it does not censor the rows as the first does");
    if (!other->options->groups != !first->options->groups)
        return NCE_FAIL(context, NCE_ERROR_INPUT, "it does not group the rows as the first does");
    for (size_t j = 0; j < nce_responses(&first->density.space); j++) {
        const nce_domain *domain = &other->density.space.domains[j];
        if (other == first)
            hull[j] = *domain;
        if (domain->atom_count != first->density.space.domains[j].atom_count)
            return NCE_FAIL(context, NCE_ERROR_INPUT,
                            "column '%s' has other point masses than in the first, so their "
                            "densities do not compare",
                            first->density.columns[j]);
        if (domain->kind != hull[j].kind && !(nce_is_linear(domain) && nce_is_linear(&hull[j])))
            return NCE_FAIL(context, NCE_ERROR_INPUT,
                            "column '%s' has another kind of domain than in the first, so their "
                            "densities do not compare",
                            first->density.columns[j]);
        hull[j] = (nce_domain){domain->kind == hull[j].kind ? domain->kind : NCE_INTERVAL,
                               fmin(domain->low, hull[j].low), fmax(domain->high, hull[j].high)};
    }
    const nce_noise_scope own = nce_noise_scope_of(&other->density, other->options->k.most);
    scope->parameters = nce_max(scope->parameters, own.parameters);
    scope->modes = nce_max(scope->modes, own.modes);
    return NCE_OK;
}

static nce_status collect(nce_context *context, const nce_result *fit, size_t model, size_t count,
                          double *table)
{
    for (size_t i = 0; i < NCE_LENGTH(measures); i++)
        table[i * count + model] = nce_result_number(fit, measures[i]);
    for (size_t i = 0; nce_result_text(fit, nce_key_warnings, i); i++)
        NCE_TRY(nce_warn(context, "model %zu: %s", model + 1,
                         nce_result_text(fit, nce_key_warnings, i)));
    if (nce_result_number(fit, nce_key_converged) == 0)
        NCE_TRY(nce_put_number(context, nce_key_converged, 0));
    return nce_put_number(context, nce_key_rows, nce_result_number(fit, nce_key_rows));
}

/* `errors` are those of the log-likelihoods that do not cancel between fits. */
static nce_status check_ranking(nce_context *context, const double *errors, size_t count)
{
    const char *criterion = nce_result_text(context->result, nce_key_criterion, 0);
    const double *values = nce_result_values(context->result, criterion),
                 unit = strcmp(criterion, nce_key_aic) == 0 ? 2 : 1;
    size_t best = 0;
    for (size_t m = 0; m < count; m++)
        best = values[m] < values[best] || isnan(values[best]) ? m : best;
    for (size_t m = 0; m < count; m++) {
        const double error = unit * hypot(errors[m], errors[best]);
        if (m != best && values[m] - values[best] < 4 * error)
            NCE_TRY(nce_warn(context,
                             "models %zu and %zu cannot be ranked: their criteria differ by %.3g, "
                             "and simulation leaves an error of %.2g in that",
                             best + 1, m + 1, values[m] - values[best], error));
    }
    return NCE_OK;
}

nce_status nce_rank_fits(nce_context *context, nce_fit_one *fit_one, void *models, size_t count)
{
    double *table, *errors;
    NCE_NEW(context, errors, count);
    NCE_NEW(context, table, NCE_LENGTH(measures) * count);
    NCE_TRY(nce_put_number(context, nce_key_converged, 1));
    for (size_t m = 0; m < count; m++) {
        nce_result *outer = context->result, *fit;
        NCE_TRY(nce_result_new(context, &fit));
        context->result = fit;
        nce_status status = blame(context, m, fit_one(context, models, m, errors + m));
        context->result = outer;
        status = status == NCE_OK ? collect(context, fit, m, count, table) : status;
        nce_result_free(fit);
        NCE_TRY(status);
    }
    for (size_t i = 0; i < NCE_LENGTH(measures); i++)
        NCE_TRY(nce_put_vector(context, measures[i], table + i * count, count));
    return check_ranking(context, errors, count);
}

typedef struct rivals {
    const nce_fit_input *fits;
    nce_noise_scope scope;
    nce_solution first; /* that ran chains, which is the others' neighbour */
} rivals;

static nce_status fit_rival(nce_context *context, void *models, size_t model, double *error)
{
    rivals *self = models;
    const nce_fit_input *input = self->fits + model;
    nce_allocation *mark = nce_memory_mark(context);
    nce_solution own;
    NCE_TRY(nce_run_fit(context, input, self->scope, self->first.simulation ? &self->first : NULL,
                        &own));
    *error = hypot(own.gap_error,
                   own.graph ? nce_total_weight(&input->data, 1) * own.annealed.error : 0);
    if (own.simulation && !own.graph && !self->first.simulation)
        self->first = own;
    else
        nce_memory_release(context, mark);
    return NCE_OK;
}

static nce_status needs_likelihood(nce_context *context, const nce_fit_options *model,
                                   const nce_table *data, bool *found)
{
    nce_columns columns;
    nce_density density;
    NCE_TRY(nce_choose_columns(context, model, data, &columns));
    NCE_TRY(nce_define(context, model, &columns, &density));
    for (size_t j = 0, column; j < columns.count && !nce_drops_gaps(model); j++) {
        NCE_TRY(nce_table_find(context, data, columns.names[j], &column));
        for (size_t i = 0; i < data->rows && columns.count > 1; i++)
            *found |= isnan(nce_table_value(data, i, column)) != 0;
    }
    *found |= model->lasso != 0 || model->right_censored || model->left_censored ||
              density.space.domains->atom_count || !nce_suits_one_noise(&density);
    return NCE_OK;
}

static nce_status compare(nce_context *context, const nce_fit_options *const *models, size_t count,
                          const nce_table *data)
{
    if (count == 0)
        return NCE_FAIL(context, NCE_ERROR_USAGE, "a comparison needs a model");
    for (size_t m = 0; m < count; m++)
        if (nce_wants_field(models[m]))
            return nce_compare_fields(context, models, count, data);
    bool by_likelihood = false, weighted = false;
    for (size_t m = 0; m < count; m++) {
        weighted |= models[m]->groups || models[m]->sampling_weights;
        if (!nce_sets_noise(*models))
            NCE_TRY(blame(context, m, needs_likelihood(context, models[m], data, &by_likelihood)));
    }
    nce_fit_options *options;
    nce_fit_input *fits;
    nce_space hull = {0};
    nce_noise_scope scope = {&hull, .shared = true};
    NCE_NEW(context, options, count);
    NCE_NEW(context, fits, count);
    NCE_NEW(context, hull.domains, data->cols);
    for (size_t m = 0; m < count; m++) {
        options[m] = *models[m];
        options[m].method = by_likelihood ? "auto" : "nce";
        options[m].derive = options[m].test = NULL;
        options[m].noise = models[0]->noise;
        options[m].nu = models[0]->nu;
        nce_fit_set_noise_fits(&options[m], models[0]->noise_fits, models[0]->noise_fit_count);
        nce_fit_set_noise_rows(&options[m], models[0]->noise_rows, models[0]->noise_log_density);
        NCE_TRY(blame(
            context, m,
            nce_read_fit_input(context, &options[m], data, m ? &fits->density : NULL, &fits[m])));
        NCE_TRY(blame(context, m, widen(context, fits, &fits[m], hull.domains, &scope)));
    }
    hull.cols = nce_responses(&fits->density.space);
    const bool regressions = nce_is_regression(&fits->density);
    NCE_TRY(nce_put_text(context, nce_key_method, regressions ? "mle" : options->method));
    /* With groups or sampling weights, only NCIC1 counts the parameters rightly. Graphs have none.
     */
    const bool by_aic = by_likelihood && !(weighted && (regressions || !models[0]->model));
    NCE_TRY(nce_put_text(context, nce_key_criterion, by_aic ? nce_key_aic : nce_key_ncic1));
    return nce_rank_fits(context, fit_rival, &(rivals){fits, scope}, count);
}

nce_status nce_compare(nce_context *context, const nce_fit_options *const *models, size_t count,
                       const nce_table *data, nce_result **comparison)
{
    NCE_TRY(nce_call_begin(context));
    return nce_call_end(context, compare(context, models, count, data), comparison);
}
