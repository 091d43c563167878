/* Why a user's model has no likelihood at any of the values that were tried. */
#include "quadrature/normalized.h"
#include "solve/steps.h"

#include <math.h>
#include <string.h>

enum { MOST_LISTED = 8, EFFORT = 30 };

/* The first row with no density, or else the number of rows. */
static nce_status find_empty_row(nce_context *context, const nce_problem *problem, double *theta,
                                 size_t *row, double *value)
{
    nce_allocation *mark = nce_memory_mark(context);
    nce_density density = *problem->density;
    double *values;
    density.k = 1;
    density.theta = theta;
    theta[density.component.size] = 0;
    NCE_NEW(context, values, problem->data->rows);
    NCE_TRY(nce_density_apply(context, &density, problem->data, values, NULL));
    for (*row = 0; *row < problem->data->rows && isfinite(*value = values[*row]);)
        ++*row;
    nce_memory_release(context, mark);
    return NCE_OK;
}

nce_status nce_check_on_data(nce_context *context, const nce_problem *problem, double *theta)
{
    const nce_source *data = problem->data;
    const char *place = "";
    size_t row;
    double value;
    NCE_TRY(find_empty_row(context, problem, theta, &row, &value));
    if (row == data->rows)
        return NCE_OK;
    for (size_t j = 0; j < nce_min(data->cols, MOST_LISTED); j++)
        NCE_FORMAT(context, &place, "%s%s%s = %g", place, j ? ", " : "",
                   problem->density->columns[j], nce_source_column(data, j)[row]);
    return NCE_FAIL(
        context, NCE_ERROR_INPUT,
        "at the start values, the log density is %s at %s%s, a row of the data, and no other "
        "values that were tried suit every row. Check the formula and that row, or give other "
        "start values",
        value > 0 ? "infinite" : "not a number or minus infinity", place,
        data->cols > MOST_LISTED ? ", ..." : "");
}

nce_status nce_refuse_infinite_mass(nce_context *context, const nce_density *density,
                                    const char *which, size_t column, double end)
{
    const bool several = nce_responses(&density->space) > 1;
    return NCE_FAIL(context, NCE_ERROR_INPUT,
                    "the density cannot be normalized %s: it does not fall off as '%s' goes to %g. "
                    "Try a narrower "
                    "--domain, bounds, or a term that holds it down there%s",
                    which, density->columns[column], end + 0.0,
                    several && !nce_is_built_in(&density->component)
                        ? ". For a regression, name the covariates with --given"
                        : "");
}

static nce_status zero_if_on_data(nce_context *context, const void *arguments, double *theta,
                                  double *loss)
{
    const nce_problem *problem = arguments;
    size_t row;
    NCE_TRY(find_empty_row(context, problem, theta, &row, loss));
    *loss = row < problem->data->rows ? INFINITY : 0;
    return NCE_OK;
}

nce_status nce_explain_no_likelihood(nce_context *context, const nce_problem *problem,
                                     const nce_objective *objective)
{
    const nce_model *part = &problem->density->component;
    double *theta;
    nce_ends ends;
    NCE_NEW(context, theta, part->size + 1);
    memcpy(theta, part->definition.parameters.start, part->size * sizeof *theta);
    NCE_TRY(
        nce_screen(context, &(nce_screening){problem, zero_if_on_data, problem, EFFORT}, theta));
    NCE_TRY(nce_check_on_data(context, problem, theta));
    nce_model_load(objective->model, theta, 1, objective->model->size);
    NCE_TRY(
        nce_inspect_ends(context, nce_mixture_component(objective->model), problem->data, &ends));
    if (!isnan(ends.end))
        return nce_refuse_infinite_mass(context, problem->density, "at any values that were tried",
                                        ends.column, ends.end);
    return NCE_FAIL(context, NCE_ERROR_INPUT,
                    "the search found no values at which the likelihood can be computed. The model "
                    "may be sound: "
                    "give start values nearer the answer, or centre and scale its columns");
}

/* A fit on the edge still has a slope, and a small part of an error takes it over. */
nce_status nce_check_matrices(nce_context *context, const nce_solution *solution, nce_status status)
{
    const nce_definition *definition = &solution->density.component.definition;
    const nce_parameters *given = &definition->parameters;
    const size_t width = given->count + 1, m = solution->problem.k * width,
                 needed = nce_room_for_matrices(given);
    double *room, *theta, *inverse = NULL;
    if (!needed || (status != NCE_OK && status != NCE_ERROR_INPUT) || !solution->minimum.theta ||
        solution->problem.settings.rough)
        return status;
    NCE_NEW(context, room, needed);
    NCE_NEW(context, theta, m);
    if (status == NCE_OK && solution->curvature.size == m) {
        if (solution->minimum.decrement < NCE_CONVERGED)
            return NCE_OK;
        NCE_NEW(context, inverse, m * m);
        NCE_TRY(nce_curvature_inverse(context, &solution->curvature, inverse));
    }
    for (size_t t = 0; t < m; t++) {
        const size_t j = t % width;
        const bool lowers = inverse && j < given->count && given->arrays[j] &&
                            nce_is_on_diagonal(given->arrays[j], given->places[j]);
        theta[t] = solution->minimum.theta[t] - (lowers ? 0.05 * sqrt(inverse[t * (m + 1)]) : 0);
    }
    for (const double *own = theta; own < theta + m; own += width) {
        const nce_array *flat = nce_find_indefinite(given, own, 1e-7, room);
        if (flat)
            return NCE_FAIL(
                context, NCE_ERROR_INPUT,
                "the likelihood rises until '%s' is no longer positive definite. If the "
                "domain gives the density a Z even so, start that at 0 and sum over i<=j",
                flat->name);
    }
    return status;
}
