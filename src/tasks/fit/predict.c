/* The log density and posterior of rows under a saved fit. */
#include "tasks/predict.h"

#include "core/linalg.h"
#include "preprocess/complete_rows.h"
#include "tasks/fit/fit.h"

#include <math.h>
#include <string.h>

/* Spins may be 0 and 1 in one file, and −1 and 1 in another. */
static void recode_spins(const nce_density *density, const nce_source *rows)
{
    for (size_t j = 0; density->component.family->scaling == NCE_SPINS && j < rows->cols; j++) {
        const nce_domain *domain = &density->space.domains[j];
        double *x = nce_source_column(rows, j), low, high;
        nce_source_range(rows, j, &low, &high);
        if (domain->high == 1 && (domain->low == 0 || domain->low == -1) && low == -1 - domain->low)
            for (size_t i = 0; i < rows->rows; i++)
                x[i] = x[i] == low ? domain->low : x[i] == domain->low ? NAN : x[i];
    }
}

/* Radians may have wound round once or twice. */
nce_status nce_refuse_degrees(nce_context *context, const nce_density *density,
                              const nce_source *rows, const char *file)
{
    for (size_t j = 0; j < rows->cols; j++) {
        const nce_domain *domain = &density->space.domains[j];
        double low = 0, high = 0;
        if (domain->kind == NCE_CIRCLE && domain->unit == NCE_UNSTATED)
            nce_source_range(rows, j, &low, &high);
        if (fmax(-low, high) > 6 * M_PI)
            return NCE_FAIL(
                context, NCE_ERROR_INPUT,
                "%s: column '%s' runs from %g to %g, like degrees, but the model takes radians",
                file, density->columns[j], low, high);
    }
    return NCE_OK;
}

nce_status nce_warn_of_density(nce_context *context, const nce_result *fit, const nce_table *data,
                               const double *log_density, size_t rows)
{
    size_t outside = 0;
    for (size_t i = 0; i < rows; i++)
        outside += isfinite(log_density[i]) ? 0 : 1;
    if (outside == rows)
        return NCE_FAIL(context, NCE_ERROR_INPUT, "%s: no row is within the model's domain",
                        data->name);
    if (outside)
        NCE_TRY(nce_warn(context,
                         "%s: %zu rows are outside the model's domain, where its density is zero",
                         data->name, outside));
    if (isnan(nce_result_number(fit, nce_key_log_z)))
        NCE_TRY(nce_warn(context, "the model has no log Z, so its log density is not normalized"));
    return NCE_OK;
}

/* B (x − μ), for a model whose parameters begin with such a B. */
static nce_status put_sources(nce_context *context, const nce_density *density,
                              const nce_source *rows, const size_t *kept, size_t count)
{
    const nce_model *part = &density->component;
    const size_t d = part->cols, units = part->definition.units;
    nce_source sources;
    double *reported, *lines, *values;
    NCE_NEW(context, reported, (units + 1) * d + 1);
    NCE_NEW(context, lines, units * (d + 1));
    NCE_NEW(context, values, count * units);
    NCE_TRY(nce_density_report(context, density, density->theta, reported));
    for (size_t i = 0; i < units; i++) {
        memcpy(lines + i * (d + 1), reported + i * d, d * sizeof *lines);
        lines[i * (d + 1) + d] = -nce_dot(reported + i * d, reported + units * d, d);
    }
    NCE_TRY(nce_source_new(context, NCE_COLUMNS, rows->rows, units, &sources));
    NCE_TRY(nce_transform(context, rows, lines, &sources));
    for (size_t i = 0; i < rows->rows; i++)
        nce_source_row(&sources, i, values + i * units);
    nce_spread_rows(values, units, kept, rows->rows, count);
    return nce_put_matrix(context, nce_key_sources, values, count, units);
}

nce_status nce_predict_density(nce_context *context, const nce_result *fit, const nce_table *given)
{
    if (nce_result_rows(fit, nce_key_given) || nce_result_rows(fit, nce_key_linear))
        return nce_predict_responses(context, fit, given);
    if (nce_result_rows(fit, nce_key_categories))
        return nce_predict_categories(context, fit, given);
    nce_table own = *given, *data = &own;
    nce_density density;
    size_t *columns, *kept;
    nce_source rows;
    double *log_density, *posterior;
    NCE_TRY(nce_load_density(context, fit, &density));
    NCE_TRY(nce_saved_columns(context, fit, data, density.space.cols, &columns));
    NCE_TRY(nce_store_complete_rows(context, data, columns, density.space.cols, &rows, &kept));
    NCE_TRY(nce_refuse_degrees(context, &density, &rows, data->name));
    nce_space_tidy(&density.space, &rows);
    recode_spins(&density, &rows);
    NCE_NEW(context, log_density, data->rows);
    NCE_NEW(context, posterior, data->rows * density.k);
    NCE_TRY(nce_density_apply(context, &density, &rows, log_density, posterior));
    NCE_TRY(nce_warn_of_density(context, fit, data, log_density, rows.rows));
    nce_spread_rows(log_density, 1, kept, rows.rows, data->rows);
    nce_spread_rows(posterior, density.k, kept, rows.rows, data->rows);
    if (density.k == 1 && density.component.family->blocks->shape == NCE_UNIT_ROWS)
        NCE_TRY(put_sources(context, &density, &rows, kept, data->rows));
    if (density.k > 1 || nce_result_rows(fit, nce_key_choices))
        NCE_TRY(nce_set_posterior(context, posterior, data->rows, density.k));
    return nce_set_log_density(context, log_density, data->rows);
}
