/* A fit from start to end. */
#include "estimators/offload.h"
#include "tasks/fit/fitting.h"

#include <math.h>
#include <string.h>

enum { MOST_PARAMETERS = 50000 };

static nce_status count_parameters(nce_context *context, nce_fitting *self)
{
    const nce_definition *definition = &self->density.definition;
    NCE_TRY(nce_model_new(context, definition, 1, &self->component));
    const size_t k = self->options->most_k;
    self->size = self->component.size;
    self->plan = (nce_noise_plan){&self->density.space, k * (self->size + 1), k > 1 ? k + 2 : 1};
    if (self->plan.parameters > MOST_PARAMETERS)
        return NCE_FAIL(
            context, NCE_ERROR_INPUT,
            "%s: this model of %zu columns is too large, with %zu parameters; the limit is %d",
            self->table->name, definition->cols, self->plan.parameters, MOST_PARAMETERS);
    return NCE_OK;
}

static nce_status choose_frame(nce_context *context, nce_fitting *self)
{
    nce_density *density = &self->density;
    const nce_coordinates coordinates = density->space.domains->kind == NCE_SPHERE
                                            ? NCE_RAW
                                            : density->definition.family->coordinates;
    NCE_TRY(nce_frame_fit(context, &self->data, coordinates, &density->frame));
    const bool needs_volume =
        coordinates >= NCE_WHITENED ||
        (!self->options->noise_rows && nce_space_is_all(&density->space, nce_is_linear));
    if (density->frame.dependent == self->data.cols || !needs_volume)
        return NCE_OK;
    if (self->data.rows <= self->data.cols)
        return NCE_FAIL(context, NCE_ERROR_INPUT, "%s has %zu rows, too few for %zu columns",
                        self->table->name, self->data.rows, self->data.cols);
    return NCE_FAIL(context, NCE_ERROR_INPUT,
                    "%s: column '%s' is a linear function of the columns before it, so the rows "
                    "have no density; leave it out",
                    self->table->name, density->columns[density->frame.dependent]);
}

static nce_status take_order(nce_context *context, const nce_density *order, nce_fitting *self)
{
    const size_t cols = self->density.definition.cols;
    size_t matches = 0;
    for (size_t i = 0; i < cols; i++)
        for (size_t j = 0; j < order->space.cols; j++)
            matches += strcmp(self->density.columns[i], order->columns[j]) == 0;
    if (matches != cols || cols != order->space.cols)
        return NCE_FAIL(context, NCE_ERROR_INPUT,
                        "it does not model the same columns as the first");
    self->density.columns = order->columns;
    return NCE_OK;
}

nce_status nce_fitting_open(nce_context *context, const nce_fit_options *options,
                            const nce_table *table, const nce_density *order, nce_fitting *self)
{
    *self = (nce_fitting){options, table, .ridge = options->ridge};
    NCE_TRY(nce_check_fit_options(context, options));
    NCE_TRY(nce_choose_method(context, self));
    NCE_TRY(nce_choose_columns(context, self));
    if (order)
        NCE_TRY(take_order(context, order, self));
    NCE_TRY(nce_define(context, self->options, &self->density));
    NCE_TRY(nce_offload_check(context, self->density.definition.family, self->method->estimator,
                              self->method->name));
    NCE_TRY(count_parameters(context, self));
    NCE_TRY(nce_read_data(context, self));
    NCE_TRY(choose_frame(context, self));
    return self->method->check ? self->method->check(context, self) : NCE_OK;
}

static nce_status mark_distinct(nce_context *context, nce_fitting *self)
{
    NCE_TRY(nce_mark_distinct(context, &self->data, &self->distinct));
    double distinct = 0;
    for (size_t i = 0; i < self->data.rows; i++)
        distinct += self->distinct[i] > 0;
    if (distinct < (double)self->options->least_k)
        return NCE_FAIL(context, NCE_ERROR_INPUT,
                        "%s has %.0f distinct rows, too few for %zu components", self->table->name,
                        distinct, self->options->least_k);
    return NCE_OK;
}

/* Every k meets the same noise, and pays (m / 2) log N. */
static nce_status choose_k(nce_context *context, const nce_fitting *self, nce_estimate *best)
{
    const size_t least = self->options->least_k, count = self->options->most_k - least + 1;
    double *table, lowest = INFINITY;
    NCE_NEW(context, table, 2 * count);
    for (size_t i = 0; i < count; i++) {
        nce_estimate estimate;
        NCE_TRY(nce_context_progress(context, "fitting", (double)i / (double)count));
        NCE_TRY(self->method->solve(context, self, least + i, &estimate));
        const double penalty = (double)estimate.problem.model->size *
                               fmax(1, log(nce_source_mass(&self->data, 1))) / 2;
        table[2 * i] = (double)estimate.k;
        table[2 * i + 1] = estimate.minimum.theta ? estimate.minimum.loss + penalty : NAN;
        if (table[2 * i + 1] < lowest || (count == 1 && estimate.minimum.theta)) {
            lowest = table[2 * i + 1];
            *best = estimate;
        }
    }
    if (!best->minimum.theta)
        return nce_explain_failure(context, self);
    if (count > 1 && best->k == self->options->most_k)
        NCE_TRY(nce_warn(
            context, "the best number of components, %zu, is the largest that was tried", best->k));
    return count > 1 ? nce_result_set_matrix(context, context->result, "choices", table, count, 2)
                     : NCE_OK;
}

nce_status nce_fitting_run(nce_context *context, nce_fitting *self)
{
    nce_density *density = &self->density;
    NCE_TRY(nce_result_set_text(context, context->result, "task", "fit"));
    if (self->options->most_k > 1)
        NCE_TRY(mark_distinct(context, self));
    if (isnan(self->ridge))
        NCE_TRY(nce_choose_ridge(context, self));
    NCE_TRY(nce_add_noise(context, self));
    nce_estimate estimate = {0};
    NCE_TRY(choose_k(context, self, &estimate));

    density->k = estimate.k;
    density->theta = estimate.minimum.theta;
    NCE_NEW(context, density->weights, density->k);
    for (size_t c = 0; c < density->k; c++)
        density->weights[c] =
            density->k > 1 ? estimate.survey.rows[c] / nce_source_mass(&self->data, 1) : 1;
    if (self->method->takes_noise)
        NCE_TRY(nce_survey_noise(context, estimate.problem.model, density->theta, self->sources + 1,
                                 self->count - 1, &estimate.importance));
    NCE_TRY(nce_report_fit(context, self, &estimate));
    return nce_save_density(context, self);
}

nce_status nce_fitting_run_apart(nce_context *context, nce_fitting *self, nce_result **fit)
{
    nce_result *outer = context->result;
    NCE_TRY(nce_result_new(context, fit));
    context->result = *fit;
    const nce_status status = nce_fitting_run(context, self);
    context->result = outer;
    return status;
}

nce_status nce_fit(nce_context *context, const nce_fit_options *options, const nce_table *data,
                   nce_result **fit)
{
    nce_fitting self;
    NCE_TRY(nce_call_begin(context));
    const nce_status status = nce_fitting_open(context, options, data, NULL, &self);
    return nce_call_end(context, status == NCE_OK ? nce_fitting_run(context, &self) : status, fit);
}
