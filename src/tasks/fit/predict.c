/* The log density and posterior of rows under a saved fit. */
#include "tasks/predict.h"

#include "core/linalg.h"
#include "tasks/fit/new_rows.h"

#include <math.h>
#include <string.h>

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

static nce_status warn_of_density(nce_context *context, const nce_result *fit,
                                  const nce_table *data, const double *log_density, size_t rows)
{
    size_t outside = 0;
    for (size_t i = 0; i < rows; i++)
        outside += isinf(log_density[i]) != 0;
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
static nce_status put_sources(nce_context *context, const nce_new_rows *self, size_t count)
{
    const nce_density *density = &self->density;
    const nce_source *rows = &self->rows;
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
    for (size_t i = 0; i < rows->rows; i++) {
        nce_source_row(&sources, i, values + i * units);
        nce_scale(values + i * units, nce_count_gaps(self->gaps, i) ? NAN : 1, units);
    }
    nce_spread_rows(values, units, self->kept, rows->rows, count);
    return nce_put_matrix(context, nce_key_sources, values, count, units);
}

nce_status nce_predict_density(nce_context *context, const nce_result *fit, const nce_table *given)
{
    if (nce_result_rows(fit, nce_key_given) || nce_result_rows(fit, nce_key_linear))
        return nce_predict_responses(context, fit, given);
    nce_new_rows self;
    nce_gap_scores scores = {0};
    NCE_TRY(nce_read_new_rows(context, fit, given, &self));
    const size_t k = self.density.k, rows = self.table.rows;
    NCE_NEW(context, scores.log_density, rows);
    NCE_NEW(context, scores.posterior, rows * k);
    NCE_TRY(nce_score_new_rows(context, fit, &self, &scores));
    NCE_TRY(warn_of_density(context, fit, given, scores.log_density, self.rows.rows));
    nce_spread_rows(scores.log_density, 1, self.kept, self.rows.rows, rows);
    nce_spread_rows(scores.posterior, k, self.kept, self.rows.rows, rows);
    if (k == 1 && self.density.component.family->blocks->shape == NCE_UNIT_ROWS)
        NCE_TRY(put_sources(context, &self, rows));
    if (k > 1 || nce_result_rows(fit, nce_key_choices))
        NCE_TRY(nce_set_posterior(context, scores.posterior, rows, k));
    return nce_set_log_density(context, scores.log_density, rows);
}
