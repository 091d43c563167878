#include "tasks/fit/new_rows.h"

#include "preprocess/complete_rows.h"
#include "tasks/fit/aligned.h"
#include "tasks/predict.h"

enum { CHAINS_A_ROW = 256, TYPICAL_ROWS = 1024, MOST_STEPS = 256 };

/* Spins may be 0 and 1 in one file, and −1 and 1 in another. */
static void recode_spins(const nce_new_rows *self, size_t column)
{
    const nce_domain *domain = &self->density.space.domains[column];
    double *x = nce_source_column(&self->rows, column), low = INFINITY;
    for (size_t i = 0; i < self->rows.rows; i++)
        low = fmin(low, x[i]);
    if (domain->high == 1 && (domain->low == 0 || domain->low == -1) && low == -1 - domain->low)
        for (size_t i = 0; i < self->rows.rows; i++)
            x[i] = x[i] == low ? domain->low : x[i] == domain->low ? 0.5 : x[i];
}

static double count_first(const nce_source *rows, size_t column)
{
    double count = 0;
    for (size_t i = 0; i < rows->rows; i++)
        count += nce_source_column(rows, column)[i] == 0;
    return count;
}

/* A category that the fit never saw becomes a gap. In an alignment it is the letter for one. */
static nce_status code_categories(nce_context *context, nce_new_rows *self, size_t column,
                                  double *foreign)
{
    const nce_cell_list cells = {&self->table, self->places[column], self->kept, self->rows.rows};
    double *x = nce_source_column(&self->rows, column);
    size_t first = SIZE_MAX;
    *foreign -= count_first(&self->rows, column);
    NCE_TRY(nce_store_categories(context, &self->columns, column, cells, false, &self->rows));
    *foreign += count_first(&self->rows, column);
    for (size_t i = nce_padded(self->rows.rows); i-- > 0;)
        if (x[i] >= (double)self->columns.categories[column].count &&
            nce_is_built_in(&self->density.component)) {
            x[i] = NAN;
            self->unseen[first = i]++;
        }
    return first == SIZE_MAX
               ? NCE_OK
               : nce_warn(
                     context,
                     "%s: column '%s' has a category that the fit never saw, first in row %zu. "
                     "It gets the probability of half a row",
                     self->table.name, self->columns.names[column], self->kept[first] + 1);
}

static nce_status find_columns(nce_context *context, const nce_result *fit, const nce_table *data,
                               nce_new_rows *self)
{
    const size_t cols = self->columns.count;
    const bool has_categories = nce_takes_categories(self->density.component.family) ||
                                (self->density.component.family == &nce_formula &&
                                 nce_result_rows(fit, nce_key_categories));
    if (has_categories != (nce_result_rows(fit, nce_key_categories) > 0) &&
        self->density.component.family != &nce_mixed)
        return nce_saved_damaged(context, nce_key_categories);
    NCE_TRY(has_categories ? nce_align_to_model(context, fit, &self->columns, &data) : NCE_OK);
    self->table = *data;
    if (!has_categories)
        return nce_saved_columns(context, fit, &self->table, cols, &self->places);
    NCE_TRY(nce_match_columns(context, fit, data, cols, &self->places));
    for (size_t j = 0; j < cols; j++)
        if (!self->columns.categories[j].count)
            NCE_TRY(nce_table_require_numbers(context, data, self->places[j]));
    return NCE_OK;
}

static void hold_places(const nce_new_rows *self)
{
    for (size_t j = 0; j < self->rows.cols; j++) {
        const nce_domain *domain = &self->density.space.domains[j];
        const double centre = nce_is_discrete(domain) ? floor(self->density.coordinates.centre[j])
                                                      : self->density.coordinates.centre[j],
                     value = nce_is_binary(domain) ? domain->low
                                                   : fmin(fmax(centre, domain->low), domain->high);
        double *x = nce_source_column(&self->rows, j);
        for (size_t i = 0; i < nce_padded(self->rows.rows); i++)
            x[i] = isnan(x[i]) ? value : x[i];
    }
}

nce_status nce_read_new_rows(nce_context *context, const nce_result *fit, const nce_table *data,
                             nce_new_rows *self)
{
    const nce_density *density = &self->density;
    double foreign = 0;
    NCE_TRY(nce_load_model(context, fit, &self->density, &self->columns));
    NCE_TRY(find_columns(context, fit, data, self));
    const size_t cols = self->columns.count;
    const bool sums = nce_has_marginals(density) && nce_can_draw_rows(fit, density);
    NCE_TRY(nce_store_rows(context, &self->table, self->places, cols, sums ? cols : 0, &self->rows,
                           &self->kept));
    NCE_NEW(context, self->unseen, self->rows.stride);
    for (size_t j = 0; j < cols; j++)
        if (self->columns.categories[j].count)
            NCE_TRY(code_categories(context, self, j, &foreign));
        else if (density->component.family->scaling == NCE_SPINS)
            recode_spins(self, j);
    if (self->columns.alphabet && self->table.is_alignment && foreign > 0)
        NCE_TRY(nce_warn(context,
                         "%s: %.0f letters are not among the model's %s, and count as gaps",
                         data->name, foreign, self->columns.alphabet));
    NCE_TRY(nce_find_gaps(context, &self->rows, &self->gaps));
    hold_places(self);
    NCE_TRY(nce_refuse_degrees(context, density, &self->rows, data->name));
    nce_space_tidy(&density->space, &self->rows);
    return NCE_OK;
}

nce_status nce_score_new_rows(nce_context *context, const nce_result *fit, const nce_new_rows *self,
                              nce_gap_scores *scores)
{
    const nce_density *density = &self->density;
    nce_source typical;
    nce_pairwise graph;
    double *base = NULL;
    size_t lost = 0;
    const bool anneals = nce_gaps_need_annealing(density, self->gaps);
    if (anneals && nce_result_rows(fit, nce_key_base_fields) && density->component.family->sites &&
        density->k == 1) {
        NCE_TRY(nce_pairwise_of(context, density, &graph));
        NCE_TRY(nce_saved_values(context, fit, nce_key_base_fields, graph.width, 1, &base));
    } else if (anneals) {
        NCE_TRY(nce_draw_rows(context, fit, density, TYPICAL_ROWS, MOST_STEPS, &typical,
                              &(nce_sample_quality){0}));
    }
    NCE_TRY(nce_score_gaps(context, density, &self->rows, self->gaps,
                           (nce_gap_annealing){base, &typical, CHAINS_A_ROW}, scores));
    for (size_t i = 0; i < self->rows.rows; i++) {
        if (self->unseen[i] > 0)
            scores->log_density[i] -=
                self->unseen[i] * log(2 * (nce_result_number(fit, nce_key_rows) + 1));
        lost += isnan(scores->log_density[i]) && nce_count_gaps(self->gaps, i);
    }
    return lost ? nce_warn(context,
                           "%s: the annealing over the gaps of %zu rows did not settle, so they "
                           "get no value",
                           self->table.name, lost)
                : NCE_OK;
}
