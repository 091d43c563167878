/* A table whose gaps are filled from a saved joint density. */
#include "tasks/field/field.h"
#include "tasks/fit/new_rows.h"
#include "tasks/predict.h"

#include <string.h>

nce_status nce_put_words(nce_context *context, const nce_result *fit, nce_columns columns)
{
    for (size_t j = 0; j < columns.count; j++) {
        const char *zero = nce_result_text(fit, nce_key_levels, 2 * j),
                   *one = nce_result_text(fit, nce_key_levels, 2 * j + 1);
        if (!zero || !one || !*zero)
            continue;
        columns.categories[j].count = 2;
        NCE_NEW(context, columns.categories[j].words, 2);
        memcpy(columns.categories[j].words, (const char *[]){zero, one}, 2 * sizeof zero);
    }
    return nce_save_categories(context, columns);
}

/* An observed angle stays as it was written, outside its turn too. */
static nce_status read_row(nce_context *context, const nce_new_rows *self,
                           const nce_gap_scores *scores, size_t row, double *values)
{
    nce_source_row(scores->filled, row, values);
    if (self->unseen[row] > 0 || isinf(scores->log_density[row]))
        return NCE_FAIL(context, NCE_ERROR_INPUT, "%s: row %zu %s, so the model cannot fill it",
                        self->table.name, self->kept[row] + 1,
                        self->unseen[row] > 0 ? "has a category that the fit never saw"
                                              : "is outside the model's domain");
    for (size_t j = 0; j < self->rows.cols; j++) {
        const nce_domain *domain = &self->density.space.domains[j];
        if (nce_is_gap(self->gaps, row, j))
            values[j] = isnan(scores->log_density[row]) ? NAN : values[j];
        else if (domain->kind == NCE_CIRCLE)
            values[j] = nce_table_value(&self->table, self->kept[row], self->places[j]) *
                        (domain->unit == NCE_DEGREES ? M_PI / 180 : 1);
    }
    return NCE_OK;
}

static nce_status impute(nce_context *context, const nce_result *fit, const nce_table *data)
{
    nce_new_rows self;
    nce_source filled;
    nce_gap_scores scores = {.filled = &filled};
    double *values, cells = 0;
    NCE_TRY(nce_load_density(context, fit, &self.density));
    if (!nce_has_marginals(&self.density) || !nce_can_draw_rows(fit, &self.density) ||
        nce_result_rows(fit, nce_key_alphabet))
        return NCE_FAIL(context, NCE_ERROR_USAGE,
                        "only a joint density of several columns fills gaps, and not one of a "
                        "sphere, of an alignment or with point masses");
    NCE_TRY(nce_read_new_rows(context, fit, data, &self));
    const size_t cols = self.rows.cols;
    NCE_TRY(nce_source_copy(context, &self.rows, 0, &filled));
    NCE_NEW(context, scores.log_density, self.rows.rows);
    NCE_NEW(context, values, data->rows * cols);
    NCE_TRY(nce_score_new_rows(context, fit, &self, &scores));
    for (size_t i = 0; i < self.rows.rows; i++) {
        NCE_TRY(read_row(context, &self, &scores, i, values + i * cols));
        cells += (double)nce_count_gaps(self.gaps, i);
    }
    nce_spread_rows(values, cols, self.kept, self.rows.rows, data->rows);
    NCE_TRY(nce_put_number(context, nce_key_missing_cells, cells));
    NCE_TRY(nce_put_words(context, fit, self.columns));
    return nce_put_sample(context, &self.density, values, data->rows);
}

nce_status nce_impute(nce_context *context, const nce_result *fit, const nce_table *data,
                      nce_result **filled)
{
    NCE_TRY(nce_call_begin(context));
    return nce_call_end(
        context, (nce_is_field(fit) ? nce_impute_cells : impute)(context, fit, data), filled);
}
