/* Models that could be fitted as they are written, but most likely do not say what was meant. */
#include "core/linalg.h"
#include "inference/information.h"
#include "quadrature/normalized.h"
#include "tasks/fit/fit.h"

#include <string.h>

enum { COMPARED_ROWS = 500 };
static const double SAME_ANSWER = 0.2; /* in standard errors */

nce_status nce_refuse_hidden_regression(nce_context *context, const nce_fit_input *input)
{
    const nce_fit_options *options = input->options;
    const size_t responses = nce_responses(&input->density.space);
    const nce_definition *inner = nce_inner_of(&input->density.component.definition);
    if (!inner->expression || options->given || options->like || options->noise_rows ||
        responses < 2)
        return NCE_OK;
    const char *list = "";
    bool *marks;
    size_t count = 0;
    NCE_NEW(context, marks, responses);
    NCE_TRY(nce_find_covariates(context, inner->expression, inner->root, responses, marks));
    for (size_t j = 0; j < responses; j++)
        if (marks[j])
            NCE_FORMAT(context, &list, "%s%s%s", list, count++ ? "," : "",
                       input->density.columns[j]);
    if (count == 0 || count == responses)
        return NCE_OK;
    return NCE_FAIL(context, NCE_ERROR_INPUT,
                    "the formula looks like a regression, since it says nothing of the "
                    "distribution of %s itself. "
                    "Give --given=%s for the density of the other columns given that%s",
                    list, list, options->linear ? "" : ", or --given=none for their joint density");
}

size_t nce_find_whole_numbers(const nce_fit_input *input)
{
    const nce_space *space = &input->density.space;
    for (size_t j = 0; j < nce_responses(space) && !input->options->model; j++) {
        const double *x = nce_source_column(&input->data, j);
        bool whole = nce_is_linear(&space->domains[j]) && !space->domains[j].is_declared_real &&
                     space->domains[j].spread < 1e9;
        for (size_t i = 0; whole && i < input->data.rows; i++)
            whole = x[i] == floor(x[i]);
        if (whole)
            return j;
    }
    return space->cols;
}

static nce_domain as_counts(nce_domain domain)
{
    domain.low = domain.kind == NCE_POSITIVE ? 1 : ceil(domain.low);
    domain.high = floor(domain.high);
    domain.kind = NCE_COUNT;
    domain.atom_count = 0;
    return domain;
}

/* The pseudo-likelihood of some rows, as if they were all. */
static nce_status make_objective(nce_context *context, const nce_density *density,
                                 const nce_source *rows, nce_objective *objective)
{
    nce_model *models;
    NCE_NEW(context, models, 2);
    NCE_TRY(nce_conditionals_new(context, density, rows, 1, models + 1));
    nce_integrator_of(models + 1)->expected = true;
    *models = nce_mixture_of(models + 1, 1);
    *objective = (nce_objective){models, &nce_log_loss, rows, 1};
    return NCE_OK;
}

/* How far counting would move a component's estimates, in standard errors. */
static nce_status measure_shift(nce_context *context, const nce_objective objectives[2],
                                const nce_parameters *given, const double *theta, double *shift)
{
    const size_t m = objectives->model->size;
    nce_curvature curvature;
    double *sums;
    NCE_NEW(context, sums, 2 * (m + 1));
    NCE_TRY(nce_curvature_new(context, m, &curvature));
    for (size_t o = 0; o < 2; o++)
        NCE_TRY(nce_objective_evaluate(context, &objectives[o], theta, 1, sums + o * (m + 1)));
    NCE_TRY(nce_hessian(context, objectives, theta, curvature.matrix));
    for (size_t j = 0; j < m; j++) {
        sums[1 + j] -= sums[m + 2 + j];
        if (nce_is_fixed(given, j))
            nce_clear_cross(curvature.matrix, m, j);
    }
    NCE_TRY(nce_curvature_factor(context, &curvature));
    const bool compared = isfinite(sums[0] + sums[m + 1]);
    *shift = compared ? sqrt(nce_curvature_step(&curvature, sums + 1, 0, sums + m + 1)) : 0;
    return NCE_OK;
}

static nce_status refuse_counts(nce_context *context, const nce_fit_input *input, size_t column)
{
    const nce_domain *own = &input->density.space.domains[column];
    const nce_domain counts = as_counts(*own);
    const char *name = "";
    double least, most;
    nce_source_range(&input->data, column, &least, &most);
    if (nce_responses(&input->density.space) > 1)
        NCE_FORMAT(context, &name, "%s=", input->density.columns[column]);
    return NCE_FAIL(context, NCE_ERROR_INPUT,
                    "%s: column '%s' holds whole numbers, and a sum over them gives other "
                    "estimates than an integral. "
                    "Give --domain=%scount:%.15g..%.15g if they are counts, or --domain="
                    "%sreal:%.15g..%.15g if they are rounded measurements",
                    input->table->name, input->density.columns[column], name,
                    isinf(own->low) && least >= 0 ? 0 : counts.low, counts.high, name, own->low,
                    own->high);
}

nce_status nce_refuse_hidden_counts(nce_context *context, const nce_fit_input *input,
                                    const nce_density *fitted)
{
    const size_t column = nce_find_whole_numbers(input), cols = fitted->space.cols;
    if (column == cols || !nce_is_integrable(fitted) || input->options->noise_rows)
        return NCE_OK;
    nce_density counted = *fitted;
    nce_objective objectives[2];
    nce_source rows;
    NCE_NEW(context, counted.space.domains, cols);
    memcpy(counted.space.domains, fitted->space.domains, cols * sizeof(nce_domain));
    counted.space.domains[column] = as_counts(fitted->space.domains[column]);
    NCE_TRY(nce_source_thin(context, &input->data, COMPARED_ROWS, &rows));
    rows.weight *= nce_total_weight(&input->data, 1) / nce_total_weight(&rows, 1);
    NCE_TRY(make_objective(context, fitted, &rows, &objectives[0]));
    NCE_TRY(make_objective(context, &counted, &rows, &objectives[1]));
    for (size_t c = 0; c < fitted->k; c++) {
        double shift;
        NCE_TRY(measure_shift(context, objectives, &fitted->component.definition.parameters,
                              fitted->theta + c * (fitted->component.size + 1), &shift));
        if (shift * sqrt(fitted->weights[c]) > SAME_ANSWER)
            return refuse_counts(context, input, column);
    }
    return NCE_OK;
}

static nce_status check_exposure(nce_context *context, const nce_fit_input *input,
                                 const nce_definition *predictor)
{
    const nce_source *data = &input->data;
    nce_model model;
    nce_source values;
    NCE_TRY(nce_model_new(context, predictor, 1, &model));
    nce_model_load(&model, predictor->parameters.start, 1, model.size);
    NCE_TRY(nce_source_new(context, NCE_COLUMNS, data->rows, 1, &values));
    NCE_TRY(nce_store_outputs(context, &model, data, &values));
    for (size_t i = 0; i < data->rows; i++) {
        const double offset = nce_source_column(&values, 0)[i], y = nce_source_column(data, 0)[i];
        if (isfinite(offset) && offset < 0.9 * log(NCE_NO_EXPOSURE) &&
            y != input->density.space.domains->low)
            return NCE_FAIL(context, NCE_ERROR_INPUT,
                            "%s: row %zu has the exposure 0 in its offset, so '%s' cannot be %g",
                            input->table->name, input->kept[i] + 1, *input->density.columns, y);
    }
    return NCE_OK;
}

nce_status nce_refuse_impossible_rows(nce_context *context, const nce_fit_input *input)
{
    const nce_space *space = &input->density.space;
    const nce_definition *definition = &input->density.component.definition;
    for (size_t l = 0; l < definition->predictors; l++)
        if (definition->parts[l].has_exposure)
            NCE_TRY(check_exposure(context, input, &definition->parts[l]));
    for (size_t j = 0; j < nce_responses(space) && !nce_method_integrates(input->method); j++)
        for (size_t i = 0; space->domains[j].atom_count && i < input->data.rows; i++)
            if (nce_is_atom(&space->domains[j], nce_source_column(&input->data, j)[i]))
                return NCE_FAIL(
                    context, NCE_ERROR_USAGE,
                    "the formula gives '%s' a point mass at %g. That needs one component, "
                    "and --method=mle with one or two responses, or else pl",
                    input->density.columns[j], nce_source_column(&input->data, j)[i]);
    return NCE_OK;
}
