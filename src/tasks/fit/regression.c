/* A saved regression on rows of its given columns: predictions, and draws. */
#include "quadrature/normalized.h"
#include "stats/distributions.h"
#include "tasks/field/field.h"
#include "tasks/predict.h"

#include <string.h>

typedef nce_given_rows regression;

static nce_status read_rows(nce_context *context, const nce_result *fit, const nce_table *table,
                            regression *self)
{
    *self = (regression){fit, table};
    NCE_TRY(nce_load_model(context, fit, &self->density, &self->columns));
    if (!nce_is_regression(&self->density))
        return NCE_FAIL(
            context, NCE_ERROR_INPUT,
            "the model is a joint density, with no given columns; ask for a number of rows");
    NCE_TRY(nce_read_given_rows(context, self));
    return nce_tidy_given_rows(context, self);
}

static nce_status warn_of_empty_rows(nce_context *context, const regression *self,
                                     const double *values, size_t stride)
{
    size_t empty = 0;
    for (size_t i = 0; i < self->rows.rows; i++)
        empty += isnan(values[i * stride]) != 0;
    return empty ? nce_warn(context,
                            "%s: at %zu rows the model is no density that can be normalized, so "
                            "they get no values",
                            self->table->name, empty)
                 : NCE_OK;
}

/* Gives room for the table's rows, with the values of those that are kept first. */
static nce_status find_log_density(nce_context *context, const regression *self, double **values)
{
    nce_model model;
    nce_source stored;
    NCE_TRY(nce_normalized_new(context, &self->density, NULL, 1, &model));
    NCE_TRY(nce_source_new(context, NCE_COLUMNS, self->table->rows, 1, &stored));
    stored.rows = self->rows.rows;
    model.order = 0;
    nce_model_load(&model, self->density.theta, 1, model.size);
    *values = stored.values;
    return nce_store_outputs(context, &model, &self->rows, &stored);
}

static nce_status set_log_density(nce_context *context, const regression *self)
{
    size_t outside = 0;
    double *values;
    NCE_TRY(find_log_density(context, self, &values));
    for (size_t i = 0; i < self->rows.rows; outside += isinf(values[i++]) != 0)
        for (size_t j = 0; j < self->responses; j++) {
            const double y = nce_source_column(&self->rows, j)[i];
            values[i] = isnan(y + values[i])                                   ? NAN
                        : nce_domain_holds(&self->density.space.domains[j], y) ? values[i]
                                                                               : -INFINITY;
        }
    if (outside)
        NCE_TRY(nce_warn(context,
                         "%s: %zu rows are outside the model's domain, where its density is zero",
                         self->table->name, outside));
    nce_spread_rows(values, 1, self->kept, self->rows.rows, self->table->rows);
    return nce_set_log_density(context, values, self->table->rows);
}

static nce_status save_response_categories(nce_context *context, const regression *self)
{
    nce_columns responses = self->columns;
    responses.count = self->responses;
    responses.given = 0;
    return nce_save_categories(context, responses);
}

/* Categories have no mean, but a probability for each. */
static nce_status predict_categories(nce_context *context, const regression *self)
{
    const size_t count = self->columns.categories->count, rows = self->rows.rows;
    double *all, *own;
    if (self->responses > 1 || !nce_is_jointly_integrable(&self->density))
        return NCE_FAIL(
            context, NCE_ERROR_USAGE,
            "categories are predicted for one response alone; draw several with nce sample");
    NCE_NEW(context, all, self->table->rows * count);
    NCE_TRY(self->has_responses ? set_log_density(context, self) : NCE_OK);
    for (size_t c = 0; c < count && rows; c++) {
        for (size_t i = 0; i < nce_padded(rows); i++)
            nce_source_column(&self->rows, 0)[i] = (double)c;
        NCE_TRY(find_log_density(context, self, &own));
        for (size_t i = 0; i < rows; i++)
            all[i * count + c] = exp(own[i]);
    }
    nce_spread_rows(all, count, self->kept, rows, self->table->rows);
    NCE_TRY(nce_append_text(context, nce_key_columns, *self->columns.names));
    NCE_TRY(save_response_categories(context, self));
    return nce_put_matrix(context, nce_key_probabilities, all, self->table->rows, count);
}

nce_status nce_predict_responses(nce_context *context, const nce_result *fit, const nce_table *data)
{
    static const char *const names[] = {nce_key_mean, nce_key_lower, nce_key_upper,
                                        nce_key_variance, nce_key_residuals};
    regression self;
    nce_response_summary *found = NULL;
    double *level, *values, *reaches;
    NCE_TRY(read_rows(context, fit, data, &self));
    for (size_t j = 0; j < self.responses; j++)
        if (self.columns.categories[j].count)
            return predict_categories(context, &self);
    NCE_TRY(nce_saved_values(context, fit, nce_key_level, 1, 1, &level));
    if (self.rows.rows && self.has_responses)
        NCE_TRY(nce_censor_as_fitted(context, fit, &self.density, data, self.kept, &self.rows));
    if (self.rows.rows) {
        NCE_TRY(nce_find_reaches(context, fit, &self.density, &self.rows, fmin(fmax(*level, 0), 1),
                                 &reaches));
        NCE_TRY(nce_summarize_given(context, &self.density, &self.rows, reaches, &found));
    }
    NCE_NEW(context, values, data->rows * self.responses);
    for (size_t e = 0; e < NCE_LENGTH(names) - !self.has_responses; e++) {
        for (size_t i = 0; found && i < self.rows.rows * self.responses; i++) {
            const double unit =
                self.density.space.domains[i % self.responses].unit == NCE_DEGREES ? 180 / M_PI : 1;
            values[i] = e >= 4 ? found[i].score
                               : unit * (double[]){found[i].mean, found[i].lower, found[i].upper,
                                                   found[i].variance}[e];
        }
        if (e == 1)
            NCE_TRY(warn_of_empty_rows(context, &self, values, self.responses));
        nce_spread_rows(values, self.responses, self.kept, self.rows.rows, data->rows);
        NCE_TRY(nce_put_matrix(context, names[e], values, data->rows, self.responses));
    }
    for (size_t j = 0; j < self.responses; j++)
        NCE_TRY(nce_append_text(context, nce_key_columns, self.columns.names[j]));
    return self.has_responses && nce_is_jointly_integrable(&self.density)
               ? set_log_density(context, &self)
               : NCE_OK;
}

static nce_status examine(nce_context *context, const nce_result *fit, const nce_table *data)
{
    regression self;
    nce_row_effects found;
    NCE_TRY(read_rows(context, fit, data, &self));
    if (!self.has_responses || self.rows.rows < data->rows ||
        !nce_is_jointly_integrable(&self.density))
        return NCE_FAIL(
            context, NCE_ERROR_INPUT,
            "%s: rows are examined only if all are complete, and their responses can be integrated",
            data->name);
    NCE_TRY(nce_censor_as_fitted(context, fit, &self.density, data, self.kept, &self.rows));
    const char *weights = nce_result_text(fit, nce_key_weights_column, 0);
    weights = weights ? weights : nce_result_text(fit, nce_key_sampling_weights_column, 0);
    size_t column, m = self.density.component.size;
    if (weights) {
        NCE_TRY(nce_table_find(context, data, weights, &column));
        NCE_NEW(context, self.rows.counts, self.rows.stride);
    }
    for (size_t i = 0; weights && i < data->rows; i++)
        self.rows.counts[i] = nce_table_value(data, i, column);
    NCE_TRY(nce_find_row_effects(context, &self.density, &self.rows, &found));
    NCE_TRY(nce_put_matrix(context, nce_key_scores, found.scores, data->rows, m));
    NCE_TRY(nce_put_matrix(context, nce_key_information, found.information, m, m));
    return found.deviance ? nce_put_vector(context, nce_key_deviance, found.deviance, data->rows)
                          : NCE_OK;
}

nce_status nce_examine_rows(nce_context *context, const nce_result *fit, const nce_table *data,
                            nce_result **result)
{
    NCE_TRY(nce_call_begin(context));
    return nce_call_end(context, examine(context, fit, data), result);
}

static nce_status sample(nce_context *context, const nce_result *fit, const nce_table *given)
{
    regression self;
    double *drawn, *values;
    NCE_TRY(read_rows(context, fit, given, &self));
    NCE_TRY(nce_context_progress(context, "sampling", 0));
    NCE_NEW(context, values, given->rows * self.responses);
    drawn = values;
    if (self.rows.rows)
        NCE_TRY(nce_draw_given(context, &self.density, &self.rows, 1, 2, &drawn));
    NCE_TRY(warn_of_empty_rows(context, &self, drawn, self.responses));
    memmove(values, drawn, self.rows.rows * self.responses * sizeof *values);
    nce_spread_rows(values, self.responses, self.kept, self.rows.rows, given->rows);
    NCE_TRY(nce_put_text(context, nce_key_sampler,
                         nce_is_jointly_integrable(&self.density) ? "exact" : "chains"));
    NCE_TRY(save_response_categories(context, &self));
    return nce_put_sample(context, &self.density, values, given->rows);
}

nce_status nce_sample_given(nce_context *context, const nce_result *fit, const nce_table *given,
                            nce_result **result)
{
    NCE_TRY(nce_call_begin(context));
    return nce_call_end(
        context, (nce_is_field(fit) ? nce_sample_field : sample)(context, fit, given), result);
}
