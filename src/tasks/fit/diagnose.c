/* What can be wrong with a fit, in plain words, and what to try. */
#include "inference/tails.h"
#include "models/function.h"
#include "stats/moments.h"
#include "tasks/fit/fitting.h"

#include <math.h>
#include <string.h>

enum { MOST_LISTED = 8, MOST_LABELS = 10, SORTED_ROWS = 1000 };
static const double FAR = 10, VERY_FAR = 1000, LONE = 20; /* times the span of the usual values */
static const double NEARLY_FLAT = 1e-11;                  /* an eigenvalue of the scaled Hessian */

static nce_status describe_row(nce_context *context, const nce_fitting *self,
                               const nce_source *source, size_t row, const char **text)
{
    *text = "";
    for (size_t j = 0; j < source->cols && j <= MOST_LISTED; j++)
        if (j < MOST_LISTED)
            NCE_FORMAT(context, text, "%s%s%s = %g", *text, j ? ", " : "", self->density.columns[j],
                       nce_source_column(source, j)[row]);
        else
            NCE_FORMAT(context, text, "%s, ...", *text);
    return NCE_OK;
}

nce_status nce_check_start(nce_context *context, const nce_fitting *self, const double *theta)
{
    nce_density start = self->density;
    start.k = 1;
    start.theta = (double *)theta;
    for (const nce_source *source = self->sources; source < self->sources + self->count; source++) {
        double *values;
        const char *place;
        size_t row = 0;
        NCE_NEW(context, values, source->rows);
        NCE_TRY(nce_density_apply(context, &start, source, values, NULL));
        while (row < source->rows &&
               (isfinite(values[row]) || (values[row] < 0 && !source->is_data)))
            row++;
        if (row == source->rows)
            continue;
        nce_source head;
        NCE_TRY(nce_source_head(context, source, row + 1, false, &head));
        NCE_TRY(describe_row(context, self, &head, row, &place));
        return NCE_FAIL(context, NCE_ERROR_INPUT,
                        "%s: at the start values, the log density is %s at %s, %s. Try other start "
                        "values, or say where the density lives with --domain or --inside",
                        self->table->name, isnan(values[row]) ? "not a number" : "infinite", place,
                        source->is_data ? "a row of the data" : "which is within the domain");
    }
    return NCE_OK;
}

static bool looks_like_labels(const nce_fitting *self, size_t column)
{
    double low, high;
    nce_source_range(&self->data, column, &low, &high);
    const double *x = nce_source_column(&self->data, column);
    bool whole = nce_is_linear(&self->density.space.domains[column]) && high - low < MOST_LABELS;
    for (size_t i = 0; whole && i < self->data.rows; i++)
        whole = x[i] == floor(x[i]);
    return whole;
}

nce_status nce_explain_failure(nce_context *context, const nce_fitting *self)
{
    if (self->options->most_k == 1 && self->options->model)
        return NCE_FAIL(
            context, NCE_ERROR_INPUT,
            "%s: the loss has no finite minimum, as when the best density cannot be normalized. "
            "Try a ridge, or the method nce for a diagnosis",
            self->table->name);
    if (self->options->most_k == 1)
        return NCE_FAIL(
            context, NCE_ERROR_INPUT,
            "%s: at the best parameters, the log density is not a number somewhere in the "
            "domain. Keep them from there with --bounds, or narrow --domain",
            self->table->name);
    const char *advice = "Try fewer components, more restarts or a ridge";
    for (size_t j = 0; self->data.cols > 1 && j < self->data.cols; j++)
        if (looks_like_labels(self, j))
            NCE_FORMAT(context, &advice,
                       "Column '%s' has only a few values: if they are labels, name the other "
                       "columns with --columns",
                       self->density.columns[j]);
    return NCE_FAIL(context, NCE_ERROR_INPUT,
                    "%s: from every start, a component collapsed onto too few distinct rows. %s",
                    self->table->name, advice);
}

static nce_status check_importance(nce_context *context, const nce_fitting *self,
                                   const nce_estimate *estimate)
{
    const double rows = estimate->importance.rows;
    if (!(rows >
          fmax(nce_source_mass(&self->data, 1) / 20, 10 * (double)estimate->problem.model->size)))
        NCE_TRY(nce_warn(context,
                         "the importance weights are so uneven that %.0f noise rows count as %.0f. "
                         "The estimates, log Z and their errors may be wrong: try "
                         "--noise auto, more noise, or the method nce",
                         nce_noise_rows(self), rows));
    return nce_result_set_number(context, context->result, "effective_sample_size", rows);
}

static nce_status check_contrast(nce_context *context, const nce_fitting *self,
                                 const nce_estimate *estimate)
{
    const double data = nce_source_mass(&self->data, 1), noise = nce_noise_rows(self);
    const nce_fit_options *options = self->options;
    const bool chosen = options->noise || options->noise_rows || options->noise_fit_count;
    const char *advice = chosen ? "--noise auto, or more noise"
                                : "a larger --nu, a ridge, or a model that is closer to the data";
    if (estimate->minimum.loss < 0.05 * nce_chance_loss(data, noise))
        return nce_warn(
            context, "the data and the noise are separable, so the estimates mean little: try %s",
            advice);
    if (estimate->survey.unseen > 0.02 * data ||
        estimate->survey.seen < 0.3 * data * noise / (data + noise))
        return nce_warn(
            context,
            "the noise misses the data: it is so thin around them that only %.0f%% of their "
            "information is used, and log Z may be wrong. Try %s",
            100 * estimate->survey.seen / data, advice);
    return NCE_OK;
}

static nce_status check_noise(nce_context *context, const nce_fitting *self,
                              const nce_estimate *estimate)
{
    const nce_fit_options *options = self->options;
    if (options->noise && strcmp(options->noise, "uniform") == 0 && !options->noise_fit_count &&
        !nce_space_is_all(&self->density.space, nce_is_bounded))
        NCE_TRY(nce_warn(
            context, "uniform noise ends at the data's extremes, so the model is fitted as if it "
                     "ended there too. Give --domain its ends, or use --noise auto"));
    return (self->method == &nce_by_contrast ? check_contrast : check_importance)(context, self,
                                                                                  estimate);
}

static bool is_at_bound(const nce_fitting *self, size_t parameter, double value)
{
    const nce_parameters *given = &self->density.definition.parameters;
    return parameter < given->count &&
           (value <= given->lower[parameter] || value >= given->upper[parameter]);
}

static nce_status check_parameters(nce_context *context, const nce_fitting *self,
                                   const nce_quantities *quantities, const char *const *names,
                                   bool bounded)
{
    const size_t width = quantities->width, k = self->density.k;
    const char *list = "";
    size_t count = 0;
    for (size_t q = 0; q < k * width; q++) {
        if (q % width >= width - 2 || !quantities->loose[q] ||
            is_at_bound(self, q % width, quantities->values[q]) != bounded ||
            count++ >= MOST_LISTED)
            continue;
        NCE_FORMAT(context, &list, "%s%s%s", list, count > 1 ? ", " : "", names[q % width]);
        if (k > 1)
            NCE_FORMAT(context, &list, "%s of component %zu", list, q / width);
    }
    if (count > MOST_LISTED)
        NCE_FORMAT(context, &list, "%s and %zu more", list, count - MOST_LISTED);
    if (count && bounded)
        return nce_warn(context,
                        "these parameters ended at a bound, and have no standard error: %s. "
                        "Try the model without them, or wider bounds",
                        list);
    if (count)
        return nce_warn(context,
                        "these parameters are not identified, and have no standard error: %s. They "
                        "repeat each other, change only Z, or run to infinity. Try removing some, "
                        "a ridge, or centring a column that lies far from 0",
                        list);
    return NCE_OK;
}

/* With the user's noise, a linear model's columns are features of rows that we never see. */
static nce_status check_tails(nce_context *context, const nce_fitting *self, bool *proper)
{
    size_t column = self->data.cols;
    double end = 0;
    if (self->density.definition.family != &nce_linear || !self->options->noise_rows)
        NCE_TRY(nce_find_heavy_tail(context, &self->density, &self->data, &column, &end));
    if (column < self->data.cols) {
        *proper = false;
        return nce_warn(
            context,
            "the fitted density cannot be normalized, so there is no log Z: it does not fall off "
            "as "
            "'%s' goes to %g. Try a narrower --domain, bounds, or a term that holds it down there",
            self->density.columns[column], end);
    }
    if (!*proper)
        return nce_warn(
            context, "the fitted density cannot be normalized in this form, so there is no log Z: "
                     "try it as a formula");
    return NCE_OK;
}

/* Names the value farthest beyond the middle nine tenths of its column. A formula may have heavy
 * tails, and a mixture a small cluster, so there it must be very far out, or far beyond the next.
 */
static nce_status check_outliers(nce_context *context, const nce_fitting *self)
{
    const bool light = self->options->model && self->density.k == 1;
    for (size_t j = 0; j < self->data.cols; j++) {
        const double *x = nce_source_column(&self->data, j);
        double *sorted, farthest = 0, next = 0;
        size_t count = SORTED_ROWS, row = 0;
        NCE_TRY(nce_sort_column(context, &self->data, j, &sorted, &count));
        const double low = sorted[count / 20], high = sorted[count - 1 - count / 20];
        for (size_t i = 0; high > low && i < self->data.rows; i++) {
            const double spans = fmax(low - x[i], x[i] - high) / (high - low);
            row = spans > farthest ? i : row;
            next = fmax(next, fmin(spans, farthest));
            farthest = fmax(farthest, spans);
        }
        if (farthest > VERY_FAR || (farthest > FAR && (light || farthest > LONE * next)))
            return nce_warn_of_input(
                context,
                "row %zu, column '%s', is %g, while most rows lie from %.3g to %.3g. Unless "
                "the model has heavy tails, such a value spoils the fit and its standard errors",
                self->kept[row] + 1, self->density.columns[j], x[row], low, high);
    }
    return NCE_OK;
}

static nce_status check_scores(nce_context *context, const nce_fitting *self,
                               const char *const *names)
{
    size_t wrong = self->size;
    if (self->options->function && !self->options->differences && self->size)
        NCE_TRY(nce_find_wrong_score(context, self->component, self->density.theta, self->sources,
                                     &wrong));
    if (wrong == self->size)
        return NCE_OK;
    return nce_warn(
        context, "the score of '%s' is not the derivative of the log density, so the fit is wrong",
        names[wrong]);
}

nce_status nce_diagnose(nce_context *context, const nce_fitting *self, const nce_estimate *estimate,
                        const nce_quantities *quantities, const char *const *names, bool *proper)
{
    *proper = true;
    for (size_t c = 0; c < estimate->k; c++)
        *proper &= isfinite(quantities->values[(c + 1) * quantities->width - 2]) != 0;
    NCE_TRY(check_scores(context, self, names));
    if (!estimate->converged)
        NCE_TRY(nce_warn(
            context, "the fit did not converge: try other start values, more restarts or a ridge"));
    if (estimate->starts > 2 && estimate->agreeing < 2)
        NCE_TRY(
            nce_warn(context,
                     "the restarts disagree: only one of %zu reached the best fit, so there may be "
                     "a better one. Try more --restarts",
                     estimate->starts));
    if (estimate->problem.model->size > NCE_MOST_FOR_HESSIAN)
        NCE_TRY(nce_warn(context,
                         "with over %d parameters there are no standard errors, and log Z is rough",
                         NCE_MOST_FOR_HESSIAN));
    if (estimate->curvature.rank &&
        estimate->curvature.values[estimate->curvature.rank - 1] < NEARLY_FLAT)
        NCE_TRY(nce_warn(context,
                         "the parameters so nearly repeat each other that rounding may spoil "
                         "the standard errors. Try centring the columns in a formula"));
    if (self->kept)
        NCE_TRY(check_outliers(context, self));
    if (self->method->takes_noise)
        NCE_TRY(check_noise(context, self, estimate));
    NCE_TRY(check_parameters(context, self, quantities, names, true));
    NCE_TRY(check_parameters(context, self, quantities, names, false));
    return check_tails(context, self, proper);
}
