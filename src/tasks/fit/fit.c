/* A fit from start to end. */
#include "tasks/fit/fitting.h"

#include <math.h>

enum { MOST_RESTARTS = 1000, MOST_COLUMNS = 2000, MOST_PARAMETERS = 6000 };

static nce_status check_options(nce_context *context, const nce_fit_options *options)
{
    if (!options->model)
        return NCE_FAIL(context, NCE_ERROR_USAGE, "a fit needs a model");
    if (options->noise_rows && (options->noise || options->noise_ratio != 0))
        return NCE_FAIL(context, NCE_ERROR_USAGE,
                        "your own noise rows cannot be joined with a named noise or a noise ratio");
    if (options->noise_rows && !options->noise_log_density)
        return NCE_FAIL(context, NCE_ERROR_USAGE,
                        "your own noise rows need the name of their log density's column");
    if (!(options->noise_ratio >= 0) || !(options->ridge >= 0) || isinf(options->ridge))
        return NCE_FAIL(context, NCE_ERROR_USAGE,
                        "the noise ratio and the ridge must be finite, and not negative");
    if (options->restarts > MOST_RESTARTS)
        return NCE_FAIL(context, NCE_ERROR_USAGE, "restarts must be from 1 to %d", MOST_RESTARTS);
    return NCE_OK;
}

static nce_status count_parameters(nce_context *context, const nce_fitting *self, size_t *count)
{
    nce_model model;
    if (self->cols > MOST_COLUMNS)
        return NCE_FAIL(context, NCE_ERROR_INPUT, "%s has %zu columns to model; the limit is %d",
                        self->table->name, self->cols, MOST_COLUMNS);
    NCE_TRY(nce_model_new(context, self->family, self->cols, 1, &model));
    *count = model.size + 1;
    if (*count > MOST_PARAMETERS)
        return NCE_FAIL(context, NCE_ERROR_INPUT,
                        "%s: this model of %zu columns is too large, with %zu parameters; the "
                        "limit is %d",
                        self->table->name, self->cols, *count, MOST_PARAMETERS);
    return NCE_OK;
}

static nce_status choose_frame(nce_context *context, nce_fitting *self, const nce_source *data)
{
    for (size_t j = 0; j < self->cols; j++) {
        double low, high;
        nce_source_range(data, j, &low, &high);
        if (low == high)
            return NCE_FAIL(context, NCE_ERROR_INPUT,
                            "%s: column '%s' is constant, at %g; leave it out", self->table->name,
                            self->columns[j], low);
        if (fmax(-low, high) > 1e100 || high - low < 1e-100)
            return NCE_FAIL(context, NCE_ERROR_INPUT,
                            "%s: column '%s' runs from %g to %g; rescale it", self->table->name,
                            self->columns[j], low, high);
    }
    NCE_TRY(nce_frame_fit(context, data, self->family->coordinates, &self->frame));
    const bool whitened = self->family->coordinates >= NCE_WHITENED;
    if (self->frame.dependent == self->cols || (!whitened && self->options->noise_rows))
        return NCE_OK;
    if (data->rows <= self->cols)
        return NCE_FAIL(context, NCE_ERROR_INPUT, "%s has %zu rows, too few for %zu columns",
                        self->table->name, data->rows, self->cols);
    return NCE_FAIL(context, NCE_ERROR_INPUT,
                    "%s: column '%s' is a linear function of the columns before it, so the rows "
                    "have no density; leave it out",
                    self->table->name, self->columns[self->frame.dependent]);
}

static nce_status fit(nce_context *context, const nce_fit_options *options, const nce_table *table)
{
    nce_fitting self = {.options = options, .table = table};
    nce_source data;
    size_t parameters;
    NCE_TRY(check_options(context, options));
    NCE_TRY(nce_family_named(context, options->model, &self.family));
    NCE_TRY(nce_result_set_text(context, context->result, "task", "fit"));
    NCE_TRY(nce_result_set_text(context, context->result, "model", options->model));
    NCE_TRY(nce_choose_columns(context, &self));
    NCE_TRY(count_parameters(context, &self, &parameters));
    NCE_TRY(nce_store_rows(context, &self, table, &data));
    NCE_TRY(choose_frame(context, &self, &data));
    NCE_TRY(nce_add_noise(context, &self, &data, parameters));
    for (size_t s = 0; s < self.count; s++)
        NCE_TRY(nce_frame_apply(context, &self.frame, &self.sources[s]));

    nce_estimate estimate;
    NCE_TRY(nce_solve(context, &self, 1, &estimate));
    return nce_report_fit(context, &self, &estimate);
}

nce_status nce_fit(nce_context *context, const nce_fit_options *options, const nce_table *data,
                   nce_result **result)
{
    NCE_TRY(nce_call_begin(context));
    return nce_call_end(context, fit(context, options, data), result);
}
