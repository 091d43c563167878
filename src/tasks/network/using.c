/* A saved network's log density, its scores of anomalies, and its draws. */
#include "preprocess/complete_rows.h"
#include "tasks/network/network.h"
#include "tasks/predict.h"

#include <string.h>

enum { DRAWS = 1 << 15, FIRST_STREAM = 1 << 13, MOST_STREAMS = 1 << 15 };
static const double MOST_VALUES = 5e8, LEAST_ACCEPTED = 1e-4;

bool nce_is_network(const nce_result *fit)
{
    const char *task = nce_result_text(fit, nce_key_task, 0);
    return task && strcmp(task, "network") == 0;
}

static nce_status load_normals(nce_context *context, const nce_result *fit, const char *key,
                               size_t cols, nce_noise *self)
{
    nce_normals_mixed normals = {nce_max(1, nce_result_rows(fit, key)), cols};
    NCE_TRY(nce_saved_values(context, fit, key, normals.k, nce_normal_width(cols), &normals.theta));
    return nce_open_normals(context, normals, self);
}

static nce_status check_network(nce_context *context, const nce_result *fit, nce_network *self)
{
    double *saved, *outputs;
    NCE_TRY(nce_saved_values(context, fit, nce_key_network_probes, NCE_PROBES, 1, &saved));
    NCE_TRY(nce_probe_network(context, self, &outputs));
    for (size_t i = 0; i < NCE_PROBES; i++)
        if (fabs(outputs[i] - saved[i]) > 0.005 + 1e-4 * fabs(saved[i]))
            return NCE_FAIL(
                context, NCE_ERROR_INPUT,
                "this is not the network that was fitted. A fit holds only the weights "
                "that were trained, so the layers and any frozen weights must be the same");
    return NCE_OK;
}

static nce_status load(nce_context *context, const nce_result *fit, nce_coordinates *units,
                       nce_network *self)
{
    const size_t cols = nce_result_rows(fit, nce_key_columns),
                 count = nce_result_rows(fit, nce_key_theta);
    if (!context->function)
        return NCE_FAIL(context, NCE_ERROR_INPUT,
                        "the model is a program's own network, which a fit does not hold");
    if (!cols || nce_result_rows(fit, nce_key_centre) != cols)
        return nce_saved_damaged(context, nce_key_columns);
    NCE_TRY(nce_coordinates_load(context, fit, cols, units));
    NCE_TRY(nce_network_new(context,
                            (nce_definition){.cols = cols,
                                             .parameters = {count},
                                             .function = context->function,
                                             .user = context->function_user},
                            self));
    NCE_TRY(nce_saved_values(context, fit, nce_key_theta, count, 1, &self->theta));
    self->share = nce_result_number(fit, nce_key_network_share);
    self->cap = nce_result_number(fit, nce_key_network_cap);
    self->log_z = nce_result_number(fit, nce_key_log_z);
    if (!(self->share >= 0 && self->share <= 1 && isfinite(self->cap) &&
          self->log_z > log(LEAST_ACCEPTED) && self->log_z < 1e-9))
        return nce_saved_damaged(context, nce_key_log_z);
    NCE_TRY(check_network(context, fit, self));
    return load_normals(context, fit, nce_key_base_normals, cols, &self->base);
}

/* Raises each score to minus the log of the share of held-out rows that lay as low. Below all of
 * them it goes on rising, slowly. */
static nce_status raise_scores(nce_context *context, const nce_result *fit, const char *key,
                               const double *values, size_t rows, double *scores)
{
    const size_t count = nce_max(2, nce_result_rows(fit, key));
    double *saved;
    NCE_TRY(nce_saved_values(context, fit, key, count, 2, &saved));
    const double(*levels)[2] = (const double(*)[2])saved;
    for (size_t i = 0; i < rows; i++) {
        size_t above = 0;
        while (above + 1 < count && levels[above][0] <= values[i])
            above++;
        const double *high = levels[above], *low = levels[above - (above > 0)],
                     part = fmin(1, (values[i] - low[0]) / (high[0] - low[0]));
        scores[i] = fmax(scores[i], above ? -log(low[1] + part * (high[1] - low[1]))
                                          : log1p(low[0] - values[i]) - log(low[1]));
    }
    return NCE_OK;
}

nce_status nce_predict_network(nce_context *context, const nce_result *fit, const nce_table *data)
{
    nce_coordinates units = {0};
    nce_network network = {0};
    nce_noise bulk;
    nce_table table = *data;
    nce_source rows;
    size_t *places, *kept;
    double *own, *values, *scores;
    NCE_TRY(load(context, fit, &units, &network));
    NCE_TRY(load_normals(context, fit, nce_key_bulk_normal, units.cols, &bulk));
    NCE_TRY(nce_saved_columns(context, fit, &table, units.cols, &places));
    NCE_TRY(nce_store_complete_rows(context, &table, places, units.cols, &rows, &kept));
    NCE_TRY(nce_coordinates_apply(context, &units, &rows));
    NCE_NEW(context, values, table.rows);
    NCE_NEW(context, scores, table.rows);
    NCE_TRY(nce_add_log_density(context, &bulk, &rows, values));
    NCE_TRY(raise_scores(context, fit, nce_key_bulk_levels, values, rows.rows, scores));
    NCE_TRY(nce_network_density(context, &network, &rows, &own));
    NCE_TRY(raise_scores(context, fit, nce_key_density_levels, own, rows.rows, scores));
    for (size_t i = 0; i < rows.rows; i++)
        values[i] = own[i] + units.log_determinant;
    nce_spread_rows(values, 1, kept, rows.rows, table.rows);
    nce_spread_rows(scores, 1, kept, rows.rows, table.rows);
    NCE_TRY(nce_put_vector(context, nce_key_anomaly, scores, table.rows));
    return nce_set_log_density(context, values, table.rows);
}

nce_status nce_sample_network(nce_context *context, const nce_result *fit, size_t rows)
{
    nce_coordinates units = {0};
    nce_network network = {0};
    double *values;
    size_t count = 0;
    NCE_TRY(load(context, fit, &units, &network));
    const double most =
        fmin(MOST_VALUES / (double)units.cols, exp(network.log_z) * DRAWS * MOST_STREAMS / 2);
    if (rows == 0 || (double)rows > most)
        return NCE_FAIL(context, NCE_ERROR_USAGE, "a sample of this model has 1 to %.0f rows",
                        most);
    NCE_NEW(context, values, rows * units.cols);
    nce_random random = nce_random_stream(context->seed, NCE_RANDOM_SAMPLE, 0);
    for (size_t batch = 0; count < rows; batch++) {
        nce_allocation *mark = nce_memory_mark(context);
        nce_source drawn;
        if ((double)(batch * DRAWS) * exp(network.log_z) > 2 * (double)(count + DRAWS))
            return nce_saved_damaged(context, nce_key_log_z);
        NCE_TRY(nce_context_progress(context, "sampling", (double)count / (double)rows));
        NCE_TRY(nce_propose(context, &network, DRAWS, FIRST_STREAM + batch, &drawn));
        for (size_t i = 0; i < DRAWS && count < rows; i++)
            if (log(nce_random_uniform(&random)) < nce_tilt_of(&network, drawn.offset[i])) {
                double *row = values + count++ * units.cols;
                nce_source_row(&drawn, i, row);
                nce_coordinates_leave(&units, row, row);
            }
        nce_memory_release(context, mark);
    }
    for (size_t j = 0; j < units.cols; j++)
        NCE_TRY(
            nce_append_text(context, nce_key_columns, nce_result_text(fit, nce_key_columns, j)));
    NCE_TRY(nce_put_text(context, nce_key_sampler, "exact"));
    return nce_put_matrix(context, nce_key_values, values, rows, units.cols);
}
