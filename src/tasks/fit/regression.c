/* A saved regression on rows of its given columns: predictions, and draws. */
#include "quadrature/normalized.h"
#include "stats/distributions.h"
#include "tasks/fit/fit.h"
#include "tasks/predict.h"

#include <string.h>

typedef struct regression {
    const nce_result *fit;
    const nce_table *table;
    nce_density density;
    nce_columns columns;
    size_t responses;
    bool has_responses; /* the table has their columns */
    nce_source rows;    /* those that have all given values; a response may be NaN */
    size_t *kept;
} regression;

/* A table with no names holds the given columns in their order, after the responses if it is wide
 * enough; unless it is like the fit's own. A response that is absent has the place SIZE_MAX. */
static nce_status find_column(nce_context *context, const regression *self, size_t j, size_t *place)
{
    const nce_table *table = self->table;
    const char *name = self->columns.names[j];
    const bool numbered =
        nce_is_default_column_name(name) &&
        nce_result_number(self->fit, nce_key_table_columns) == (double)table->cols;
    if (nce_table_column_name(table, 0) || numbered) {
        const nce_status status = nce_table_find(context, table, name, place);
        *place = status == NCE_OK ? *place : SIZE_MAX;
        return j < self->responses && status == NCE_ERROR_INPUT ? NCE_OK : status;
    }
    if (table->cols != self->columns.count && table->cols != self->columns.given)
        return NCE_FAIL(context, NCE_ERROR_INPUT,
                        "%s has %zu columns and no names, and the model is given %zu", table->name,
                        table->cols, self->columns.given);
    *place = table->cols == self->columns.count ? j
             : j < self->responses              ? SIZE_MAX
                                                : j - self->responses;
    if (table->cols == 1 || j + 1 < self->columns.count)
        return NCE_OK;
    return nce_warn(
        context,
        "%s has no column names, so its columns are taken in the model's order, from '%s' on",
        table->name, self->columns.names[self->columns.count - table->cols]);
}

/* A column that held two words may hold 0 and 1 instead. */
static nce_status read_categories(nce_context *context, const regression *self, size_t j,
                                  size_t place, double *x)
{
    const nce_table *table = self->table;
    const nce_categories *known = &self->columns.categories[j];
    const char *level = nce_result_text(self->fit, nce_key_levels, 2 * j), *unknown;
    char room[NCE_LABEL_ROOM];
    NCE_TRY(nce_code_column(context, &self->columns, j,
                            (nce_cell_list){table, place, NULL, table->rows}, x, &unknown));
    for (size_t i = 0; i < table->rows; i++) {
        const double own = nce_table_value(table, i, place);
        if (x[i] != (double)known->count)
            x[i] = isnan(x[i]) || j < self->responses ? x[i] : known->values[(size_t)x[i]];
        else if (level && *level && !nce_table_is_text(table, place) && (own == 0 || own == 1) &&
                 !strchr("+-.0123456789", *level))
            x[i] = own;
        else
            return NCE_FAIL(
                context, NCE_ERROR_INPUT,
                "%s: row %zu, column '%s', is '%.60s', a category that the fit never saw; it "
                "has %zu, from '%.60s' to '%.60s'",
                table->name, i + 1, nce_table_label(table, place, room), unknown, known->count,
                known->words[0], known->words[known->count - 1]);
    }
    return NCE_OK;
}

static nce_status read_column(nce_context *context, regression *self, size_t j, double *x)
{
    const nce_table *table = self->table;
    size_t place;
    NCE_TRY(find_column(context, self, j, &place));
    self->has_responses &= place != SIZE_MAX;
    if (place != SIZE_MAX && self->columns.categories[j].count)
        return read_categories(context, self, j, place, x);
    if (place != SIZE_MAX && nce_table_is_text(table, place) && table->columns[place].problem)
        return nce_table_require_numbers(context, table, place);
    for (size_t i = 0; i < table->rows; i++) {
        x[i] = NAN;
        if (place != SIZE_MAX)
            NCE_TRY(nce_code_word(context, self->fit, j, table, i, place, x + i));
        if (isinf(x[i]))
            return nce_table_require_finite(context, table, i, place);
    }
    return NCE_OK;
}

/* Such as a row in a cell of the design that was empty. */
static nce_status drop_unlike_rows(nce_context *context, regression *self, size_t *count)
{
    const size_t aliased = nce_result_rows(self->fit, nce_key_aliases), before = *count;
    double *aliases;
    bool *unlike;
    if (!aliased)
        return NCE_OK;
    NCE_NEW(context, unlike, self->rows.rows);
    NCE_TRY(nce_saved_values(context, self->fit, nce_key_aliases, aliased,
                             self->density.component.size, &aliases));
    NCE_TRY(nce_mark_unlike_rows(context, &self->density.component.definition, aliases, aliased,
                                 &self->rows, unlike));
    *count = 0;
    for (size_t t = 0; t < before; t++)
        if (!unlike[self->kept[t]])
            self->kept[(*count)++] = self->kept[t];
    return *count == before
               ? NCE_OK
               : nce_warn_of_input(
                     context,
                     "%s: %zu rows need a coefficient that is aliased, so they get no values",
                     self->table->name, before - *count);
}

static nce_status read_rows(nce_context *context, const nce_result *fit, const nce_table *table,
                            regression *self)
{
    *self = (regression){fit, table, .has_responses = true};
    NCE_TRY(nce_load_model(context, fit, &self->density, &self->columns));
    if (!nce_is_regression(&self->density))
        return NCE_FAIL(
            context, NCE_ERROR_INPUT,
            "the model is a joint density, with no given columns; ask for a number of rows");
    self->responses = nce_responses(&self->density.space);
    size_t count = 0;
    NCE_TRY(nce_table_require_rows(context, table));
    NCE_TRY(nce_source_new(context, NCE_COLUMNS, table->rows, self->columns.count, &self->rows));
    NCE_NEW(context, self->kept, table->rows);
    for (size_t j = 0; j < self->columns.count; j++)
        NCE_TRY(read_column(context, self, j, nce_source_column(&self->rows, j)));
    for (size_t i = 0; i < table->rows; i++) {
        bool complete = true;
        for (size_t j = self->responses; j < self->columns.count; j++)
            complete &= !isnan(nce_source_column(&self->rows, j)[i]);
        self->kept[count] = i;
        count += complete;
    }
    if (count < table->rows)
        NCE_TRY(nce_warn_of_input(context,
                                  "%s: %zu of %zu rows have missing values, and are left out",
                                  table->name, table->rows - count, table->rows));
    NCE_TRY(drop_unlike_rows(context, self, &count));
    if (count == 0) {
        self->rows.rows = 0;
        return NCE_OK;
    }
    NCE_TRY(nce_source_gather(context, &self->rows, self->kept, count, &self->rows));
    NCE_TRY(nce_refuse_degrees(context, &self->density, &self->rows, table->name));
    nce_space_tidy(&self->density.space, &self->rows);
    return NCE_OK;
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

/* The standard normal's value with that share below it. */
static double normal_score(double share)
{
    return copysign(nce_two_sided_width(2 * fmax(1e-15, fmin(share, 1 - share)), NAN),
                    share - 0.5) +
           0 * share;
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
            values[i] = e >= 4 ? normal_score(found[i].share_below)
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
    return nce_call_end(context, sample(context, fit, given), result);
}
