/* From a table and a user's network to a saved density. */
#include "core/linalg.h"
#include "preprocess/complete_rows.h"
#include "stats/moments.h"
#include "tasks/fit/options.h"
#include "tasks/network/network.h"

#include <stdlib.h>

enum { FEWEST_ROWS = 100, MOST_COLUMNS = 200, MOST_HELD = 20000, LEVELS = 256, SORTED_ROWS = 2000 };
static const double HELD_SHARE = 0.15, TIED_SHARE = 0.1;

static nce_status check_options(nce_context *context, const nce_fit_options *options)
{
    const char *given = nce_first_option_set(options, "columns");
    if (given || options->noise_fit_count || options->noise_rows)
        return NCE_FAIL(context, NCE_ERROR_USAGE,
                        "a network is the joint density of real columns, and takes no --%s",
                        given ? given : "noise");
    return options->function && options->gradient && options->start_count
               ? NCE_OK
               : NCE_FAIL(context, NCE_ERROR_USAGE,
                          "a network needs a function, its gradient and some weights");
}

static nce_status check_column(nce_context *context, const nce_table *table, const nce_source *rows,
                               size_t column, const char *name, bool *has_ties)
{
    double low, high, *sorted;
    size_t count = SORTED_ROWS;
    nce_source_range(rows, column, &low, &high);
    if ((high > low && high - low < 1e-100) || fmax(-low, high) > 1e100)
        return NCE_FAIL(context, NCE_ERROR_INPUT, "%s: column '%s' runs from %g to %g; rescale it",
                        table->name, name, low, high);
    NCE_TRY(nce_sort_column(context, rows, column, &sorted, &count));
    const size_t run = (size_t)(TIED_SHARE * (double)count);
    for (size_t i = run; i < count && !*has_ties; i++)
        if ((*has_ties = sorted[i] == sorted[i - run]))
            return nce_warn(context,
                            "%s: many rows share the value %g in column '%s'. No density has such "
                            "ties, so the fit puts spikes on them, which raise its log density",
                            table->name, sorted[i], name);
    return NCE_OK;
}

/* A constant column keeps its unit, since a new row that differs there is an anomaly. */
static nce_status standardize(nce_context *context, const nce_source *rows, nce_coordinates *units)
{
    NCE_TRY(nce_coordinates_fit(context, rows, NCE_STANDARDIZED, units));
    for (size_t j = 0; j < rows->cols; j++) {
        double low, high;
        nce_source_range(rows, j, &low, &high);
        if (low == high)
            units->inverse[j * (rows->cols + 1)] = 1;
    }
    nce_coordinates_invert(units, units->inverse, units->matrix);
    return NCE_OK;
}

/* The rows come standardized, and in a random order. */
static nce_status read_rows(nce_context *context, const nce_fit_options *options,
                            const nce_table *table, nce_coordinates *units, nce_source *rows)
{
    nce_columns columns;
    size_t *places, *kept;
    bool has_ties = false;
    NCE_TRY(nce_choose_columns(context, options, table, &columns));
    NCE_NEW(context, places, columns.count);
    for (size_t j = 0; j < columns.count; j++) {
        NCE_TRY(nce_table_find(context, table, columns.names[j], places + j));
        NCE_TRY(nce_table_require_numbers(context, table, places[j]));
    }
    NCE_TRY(nce_store_complete_rows(context, table, places, columns.count, rows, &kept));
    if (rows->rows < FEWEST_ROWS || rows->cols > MOST_COLUMNS)
        return NCE_FAIL(
            context, NCE_ERROR_INPUT,
            "%s has %zu complete rows of %zu columns. A network needs at least %d rows, "
            "and takes at most %d columns",
            table->name, rows->rows, rows->cols, FEWEST_ROWS, MOST_COLUMNS);
    for (size_t j = 0; j < columns.count; j++)
        NCE_TRY(check_column(context, table, rows, j, columns.names[j], &has_ties));
    NCE_TRY(standardize(context, rows, units));
    if (units->dependent < rows->cols)
        NCE_TRY(nce_warn(context,
                         "%s: column '%s' is a linear function of those before it, so the density "
                         "is a thin sheet, which raises it",
                         table->name, columns.names[units->dependent]));
    nce_random random = nce_random_stream(context->seed, NCE_RANDOM_SUBSET, 0);
    nce_random_permutation(&random, rows->rows, kept);
    NCE_TRY(nce_source_gather(context, rows, kept, rows->rows, rows));
    NCE_TRY(nce_put_columns(context, columns));
    NCE_TRY(nce_put_number(context, nce_key_table_columns, (double)table->cols));
    NCE_TRY(nce_coordinates_save(context, units));
    return nce_coordinates_apply(context, units, rows);
}

/* Sorts the values. The levels are closest among the lowest, where anomalies lie. */
static nce_status put_levels(nce_context *context, const char *key, double *values, size_t count)
{
    const size_t kept = nce_min(count, LEVELS);
    double levels[LEVELS][2];
    qsort(values, count, sizeof *values, nce_compare_doubles);
    for (size_t l = 0; l < kept; l++) {
        const size_t rank =
            l + (size_t)((double)(count - kept) * pow((double)l / (double)(kept - 1), 3));
        levels[l][0] = values[rank];
        levels[l][1] = (double)(rank + 1) / (double)(count + 1);
    }
    return nce_put_matrix(context, key, *levels, kept, 2);
}

static nce_status judge_on_held(nce_context *context, nce_network *network, const nce_source *rows,
                                const nce_source *held, double log_volume)
{
    double *values, *of_base, *of_bulk, mean = 0, gain = 0;
    nce_normals_mixed bulk;
    nce_noise opened;
    NCE_NEW(context, of_base, held->rows);
    NCE_NEW(context, of_bulk, held->rows);
    NCE_TRY(nce_network_density(context, network, held, &values));
    NCE_TRY(nce_add_log_density(context, &network->base, held, of_base));
    for (size_t i = 0; i < held->rows; i++) {
        mean += values[i] / (double)held->rows;
        gain += (values[i] - of_base[i]) / (double)held->rows;
    }
    NCE_TRY(nce_put_number(context, nce_key_held_out_rows, (double)held->rows));
    NCE_TRY(nce_put_number(context, nce_key_held_out_log_density, mean - log_volume));
    NCE_TRY(nce_put_number(context, nce_key_network_gain, gain));
    NCE_TRY(nce_learn_bulk(context, rows, &bulk));
    NCE_TRY(
        nce_put_matrix(context, nce_key_bulk_normal, bulk.theta, 1, nce_normal_width(bulk.cols)));
    NCE_TRY(nce_open_normals(context, bulk, &opened));
    NCE_TRY(nce_add_log_density(context, &opened, held, of_bulk));
    NCE_TRY(put_levels(context, nce_key_bulk_levels, of_bulk, held->rows));
    return put_levels(context, nce_key_density_levels, values, held->rows);
}

static nce_status save(nce_context *context, nce_network *network, nce_normals_mixed base,
                       double error)
{
    double *outputs;
    NCE_TRY(nce_probe_network(context, network, &outputs));
    NCE_TRY(nce_put_vector(context, nce_key_network_probes, outputs, NCE_PROBES));
    NCE_TRY(nce_put_text(context, nce_key_task, "network"));
    NCE_TRY(nce_put_number(context, nce_key_converged, true));
    NCE_TRY(nce_put_vector(context, nce_key_theta, network->theta, network->model.size - 1));
    NCE_TRY(nce_put_matrix(context, nce_key_base_normals, base.theta, base.k,
                           nce_normal_width(base.cols)));
    NCE_TRY(nce_put_number(context, nce_key_network_share, network->share));
    NCE_TRY(nce_put_number(context, nce_key_network_cap, network->cap));
    NCE_TRY(nce_put_number(context, nce_key_log_z, network->log_z));
    return nce_put_number(context, nce_key_log_z_se, error);
}

nce_status nce_fit_network(nce_context *context, const nce_fit_options *options,
                           const nce_table *table)
{
    nce_coordinates units;
    nce_source rows, held;
    nce_normals_mixed base;
    nce_network network;
    size_t steps, *last;
    double error;
    NCE_TRY(check_options(context, options));
    NCE_TRY(read_rows(context, options, table, &units, &rows));
    NCE_TRY(nce_put_number(context, nce_key_rows, (double)rows.rows));
    const size_t count = nce_min(MOST_HELD, (size_t)(HELD_SHARE * (double)rows.rows));
    NCE_NEW(context, last, count);
    for (size_t i = 0; i < count; i++)
        last[i] = rows.rows - 1 - i;
    NCE_TRY(nce_source_gather(context, &rows, last, count, &held));
    rows.rows -= count;
    NCE_TRY(nce_network_new(context,
                            (nce_definition){.cols = rows.cols,
                                             .parameters = {options->start_count},
                                             .function = options->function,
                                             options->gradient,
                                             options->user},
                            &network));
    memcpy(network.theta, options->start, options->start_count * sizeof *network.theta);
    NCE_TRY(nce_learn_base(context, &rows, &base));
    NCE_TRY(nce_open_normals(context, base, &network.base));
    NCE_TRY(nce_train_density(context, &rows, &held, &network, &steps));
    NCE_TRY(nce_normalize_network(context, &network, &error));
    NCE_TRY(nce_put_number(context, nce_key_updates, (double)steps));
    NCE_TRY(judge_on_held(context, &network, &rows, &held, -units.log_determinant));
    return save(context, &network, base, error);
}
