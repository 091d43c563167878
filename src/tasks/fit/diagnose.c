/* What can be wrong with a fit, in plain words, and what to try. */
#include "inference/tails.h"
#include "models/function.h"
#include "stats/moments.h"
#include "tasks/fit/fit.h"

#include <math.h>

enum { MOST_LISTED = 8, MOST_LABELS = 10, SORTED_ROWS = 1000 };
static const double FAR = 10, VERY_FAR = 1000, LONE = 20; /* times the span of the usual values */
static const double MANY_TIES = 0.1;                      /* of the rows */
static const double DOUBTFUL_QUADRATURE = 0.05;           /* nats */

static bool looks_like_labels(const nce_fit_input *input, size_t column)
{
    double low, high;
    nce_source_range(&input->data, column, &low, &high);
    const double *x = nce_source_column(&input->data, column);
    bool whole = nce_is_linear(&input->density.space.domains[column]) && high - low < MOST_LABELS;
    for (size_t i = 0; whole && i < input->data.rows; i++)
        whole = x[i] == floor(x[i]);
    return whole;
}

/* The column in which one value has the largest share of the rows, and that share. */
static nce_status find_ties(nce_context *context, const nce_source *data, size_t *column,
                            double *share)
{
    *share = 0;
    for (size_t j = 0; j < data->cols; j++) {
        double *x;
        size_t count = SORTED_ROWS;
        NCE_TRY(nce_sort_column(context, data, j, &x, &count));
        for (size_t i = 1, first = 0; i < count; i++) {
            first = x[i] == x[first] ? first : i;
            *column = (double)(i - first) / (double)count > *share ? j : *column;
            *share = fmax(*share, (double)(i - first) / (double)count);
        }
    }
    return NCE_OK;
}

nce_status nce_explain_failure(nce_context *context, const nce_fit_input *input)
{
    if (input->options->k.most == 1 && input->options->model)
        return NCE_FAIL(
            context, NCE_ERROR_INPUT,
            "%s: the loss has no finite minimum, as when the best density cannot be normalized. "
            "Try a ridge, or the method nce for a diagnosis",
            input->table->name);
    if (input->options->k.most == 1)
        return NCE_FAIL(context, NCE_ERROR_INPUT,
                        "%s: the search found no parameters at which the loss is finite. Give "
                        "start values nearer the answer, bounds, or a narrower --domain",
                        input->table->name);
    const char *advice = "Try fewer components, or more restarts";
    size_t tied = 0;
    double share;
    NCE_TRY(find_ties(context, &input->data, &tied, &share));
    if (share > MANY_TIES && !(input->ridge > 0))
        NCE_FORMAT(context, &advice,
                   "Column '%s' has one value in about %.0f%% of the rows, and on such ties the "
                   "likelihood grows without end. A penalty such as --ridge=1 bounds it",
                   input->density.columns[tied], 100 * share);
    for (size_t j = 0; input->data.cols > 1 && j < input->data.cols; j++)
        if (looks_like_labels(input, j))
            NCE_FORMAT(context, &advice,
                       "Column '%s' has only a few values: if they are labels, name the other "
                       "columns with --columns",
                       input->density.columns[j]);
    return NCE_FAIL(context, NCE_ERROR_INPUT,
                    "%s: from every start, a component collapsed onto too few distinct rows. %s",
                    input->table->name, advice);
}

typedef enum no_error {
    AT_BOUND,
    IRREGULAR,
    LONE_GROUP,
    ALIASED,
    SEPARATED,
    UNIDENTIFIED,
    REASONS
} no_error;

/* Why an estimate has no standard error; or REASONS if it has one, or is fixed. */
static no_error reason_for(const nce_solution *solution, const nce_estimates *estimates, size_t q)
{
    const nce_density *density = &solution->density;
    const nce_parameters *given = nce_limits_of(density);
    const double *aliases = density->component.definition.aliases;
    const size_t j = q % estimates->width;
    if (aliases && aliases[j * (given->count + 1)] != 0)
        return ALIASED;
    if (!estimates->unidentified[q])
        return nce_is_regression(density) && solution->problem.grouping.groups &&
                       isnan(estimates->errors[q]) && estimates->covariance.side &&
                       !nce_is_fixed(given, j)
                   ? LONE_GROUP
                   : REASONS;
    if (j >= given->count)
        return UNIDENTIFIED;
    if (estimates->values[q] <= given->lower[j] || estimates->values[q] >= given->upper[j])
        return AT_BOUND;
    if (solution->irregular && solution->irregular[j])
        return IRREGULAR;
    return solution->certain_rows ? SEPARATED : UNIDENTIFIED;
}

static nce_status check_parameters(nce_context *context, const nce_solution *solution,
                                   const nce_estimates *estimates, const char *const *names,
                                   no_error reason)
{
    static const char *const texts[REASONS][2] = {
        {"ended at a bound", "Try the model without them, or wider bounds"},
        {"are not regular",
         "They place an edge or a jump of the density, or lie where it stops having a Z, so their "
         "estimates have no normal distribution. The other errors take them as known"},
        {"rest on one group alone", "The difference between groups cannot be judged from one"},
        {"are aliased", "Their columns of the design repeat earlier ones, so they are left out"},
        {"run to infinity by separation", "Their covariates predict some rows with certainty. Join "
                                          "such categories, or give a --ridge"},
        {"are not identified",
         "They repeat each other, change only Z, or run to infinity. Try removing some, a ridge, "
         "or centring a column that lies far from 0"}};
    const size_t width = estimates->width, k = solution->density.k,
                 listed = nce_result_rows(context->result, nce_key_parameters);
    const bool exists = reason < ALIASED || !nce_is_regression(&solution->density);
    const char *list = "";
    size_t count = 0;
    for (size_t q = 0; q < k * width; q++) {
        if (q % width >= listed || reason_for(solution, estimates, q) != reason)
            continue;
        estimates->values[q] = exists ? estimates->values[q] : NAN;
        if (count++ >= MOST_LISTED)
            continue;
        NCE_FORMAT(context, &list, "%s%s%s", list, count > 1 ? ", " : "", names[q % width]);
        if (k > 1)
            NCE_FORMAT(context, &list, "%s of component %zu", list, q / width);
    }
    if (count > MOST_LISTED)
        NCE_FORMAT(context, &list, "%s and %zu more", list, count - MOST_LISTED);
    return count
               ? nce_warn(context, "these parameters %s, and have no %s: %s. %s", texts[reason][0],
                          exists ? "standard error" : "estimate", list, texts[reason][1])
               : NCE_OK;
}

/* With the user's noise, a linear model's columns are features of rows that we never see. */
static nce_status check_tails(nce_context *context, const nce_fit_input *input,
                              const nce_solution *solution, const bool *proper)
{
    const nce_density *density = &solution->density;
    size_t column = input->data.cols;
    double end = 0;
    if (solution->is_integrated || nce_takes_categories(density->component.family))
        return NCE_OK;
    if (!density->component.family->takes_statistics || !input->options->noise_rows)
        NCE_TRY(nce_find_heavy_tail(context, density, &input->data, &column, &end));
    if (column < input->data.cols)
        return nce_blame_table(
            context, input,
            nce_refuse_infinite_mass(context, density, "at its best fit", column, end));
    if (!*proper)
        return nce_warn(
            context, "the fitted density cannot be normalized in this form, so there is no log Z: "
                     "try it as a formula");
    return NCE_OK;
}

/* Names the value farthest beyond the middle nine tenths of its column. A formula may have heavy
 * tails, and a mixture a small cluster, so there it must be very far out, or far beyond the next.
 */
static nce_status check_outliers(nce_context *context, const nce_fit_input *input,
                                 const nce_density *density)
{
    const bool light = input->options->model && density->k == 1;
    for (size_t j = 0; j < input->data.cols && !nce_is_regression(density); j++) {
        if (density->space.domains[j].is_category)
            continue;
        const double *x = nce_source_column(&input->data, j);
        double *sorted, farthest = 0, next = 0;
        size_t count = SORTED_ROWS, row = 0;
        NCE_TRY(nce_sort_column(context, &input->data, j, &sorted, &count));
        const double low = sorted[count / 20], high = sorted[count - 1 - count / 20];
        for (size_t i = 0; high > low && i < input->data.rows; i++) {
            const double spans =
                nce_is_gap(input->gaps, i, j) ? 0 : fmax(low - x[i], x[i] - high) / (high - low);
            row = spans > farthest ? i : row;
            next = fmax(next, fmin(spans, farthest));
            farthest = fmax(farthest, spans);
        }
        if (farthest > VERY_FAR || (farthest > FAR && (light || farthest > LONE * next)))
            return nce_warn_of_input(
                context,
                "row %zu, column '%s', is %g, while most rows lie from %.3g to %.3g. Unless "
                "the model has heavy tails, such a value spoils the fit and its standard errors",
                input->kept[row] + 1, input->density.columns[j], x[row], low, high);
    }
    return NCE_OK;
}

static nce_status check_scores(nce_context *context, const nce_fit_input *input,
                               const nce_density *density, const char *const *names)
{
    size_t wrong = density->component.size;
    if (input->options->function && !input->options->differences && density->component.size)
        NCE_TRY(nce_find_wrong_score(context, density->component, density->theta, &input->data,
                                     &wrong));
    if (wrong == density->component.size)
        return NCE_OK;
    return nce_warn(
        context, "the score of '%s' is not the derivative of the log density, so the fit is wrong",
        names[wrong]);
}

static nce_status check_size(nce_context *context, const nce_fit_input *input,
                             const nce_solution *solution, const nce_inference *inference)
{
    if (solution->has_z && input->gaps && isnan(solution->totals.log_likelihood))
        NCE_TRY(nce_warn(
            context, "the annealing over the gaps did not settle, so there is no log-likelihood"));
    if (isnan(input->options->ridge) && !input->columns.alphabet && solution->lasso == 0 &&
        (solution->graph ? nce_graph_is_shrunk(solution) : solution->ridge > 0))
        NCE_TRY(nce_warn(context,
                         "%g rows cannot settle all of the %zu parameters, so a ridge of %.3g was "
                         "chosen. It draws the estimates towards zero; --ridge sets another",
                         nce_total_weight(&input->data, 1),
                         solution->free_parameters ? solution->free_parameters
                                                   : solution->density.component.size,
                         solution->ridge));
    if (solution->lasso > 0 && inference->estimates.covariance.side)
        NCE_TRY(nce_warn(context, "the standard errors take the lasso's choice of edges as given"));
    if (!nce_log_z_is_known(&solution->annealed))
        NCE_TRY(nce_warn(context,
                         "the annealing did not settle, so log Z has only bounds, and there is no "
                         "log-likelihood%s",
                         input->options->model ? ". A larger --ridge makes it easier" : ""));
    if (inference->has_too_many_gaps && !inference->is_crowded)
        return nce_warn(context,
                        "there are no standard errors: the gaps leave too little to measure so "
                        "many parameters by. The edges that --lasso=auto keeps would have them");
    if (inference->is_crowded && !inference->most_for_errors)
        return nce_warn(context,
                        "there are no standard errors: they need five rows for each coupling of a "
                        "column. The edges that --lasso=auto keeps would have them");
    if (inference->most_for_errors && solution->graph)
        return nce_warn(
            context,
            "there are no standard errors: they need a Hessian that can be inverted, of "
            "at most %zu parameters. The edges that --lasso=auto keeps would have them",
            inference->most_for_errors);
    if (inference->most_for_errors)
        return nce_warn(context, "with over %zu parameters there are no standard errors%s",
                        inference->most_for_errors,
                        solution->normalizer ? "" : ", and log Z is rough");
    return NCE_OK;
}

nce_status nce_diagnose(nce_context *context, const nce_fit_input *input,
                        const nce_solution *solution, const nce_inference *inference,
                        const char *const *names, bool *proper)
{
    const nce_estimates *estimates = &inference->estimates;
    const nce_density *density = &solution->density;
    if (!(solution->quadrature_error < DOUBTFUL_QUADRATURE))
        NCE_TRY(nce_warn(
            context,
            "the quadrature is not exact: its finest grids suggest an error of %.2g in the "
            "log-likelihood. Compare with the method mcmle",
            solution->quadrature_error));
    *proper = true;
    for (size_t c = 0; c < density->k; c++)
        *proper &= isfinite(estimates->values[(c + 1) * estimates->width - 2]) != 0;
    NCE_TRY(check_scores(context, input, density, names));
    if (!solution->converged)
        NCE_TRY(nce_warn(context, "the fit did not converge, so it has no p-values: try other "
                                  "start values, more restarts or a ridge"));
    if (solution->starts > 2 && solution->agreeing < 2)
        NCE_TRY(
            nce_warn(context,
                     "the restarts disagree: only one of %zu reached the best fit, so there may be "
                     "a better one. Try more --restarts",
                     solution->starts));
    NCE_TRY(check_size(context, input, solution, inference));
    if (nce_curvature_is_ill_conditioned(&solution->curvature))
        NCE_TRY(nce_warn(context,
                         "the parameters so nearly repeat each other that rounding may spoil "
                         "the standard errors. Try centring the columns in a formula"));
    NCE_TRY(check_outliers(context, input, density));
    for (no_error reason = AT_BOUND; reason < REASONS; reason++)
        NCE_TRY(check_parameters(context, solution, estimates, names, reason));
    return check_tails(context, input, solution, proper);
}
