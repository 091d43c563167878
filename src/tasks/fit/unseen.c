/* The log density of rows of categories. One that the fit never saw has the chance of half a row,
 * whatever the other columns hold. */
#include "core/linalg.h"
#include "preprocess/complete_rows.h"
#include "tasks/fit/aligned.h"
#include "tasks/predict.h"

#include <math.h>

/* Its row has the first category in its place. This turns that density into the sum over all the
 * column's categories, times the chance. */
static nce_status allow_for_column(nce_context *context, const nce_density *density,
                                   const nce_source *rows, size_t column, const bool *unseen,
                                   double log_chance, double *log_density)
{
    const size_t q = (size_t)density->space.domains[column].high + 1;
    size_t *picked, count = 0;
    nce_source variants;
    double *values;
    NCE_NEW(context, picked, rows->rows * q);
    for (size_t i = 0; i < rows->rows * q; i++)
        if (unseen[i / q])
            picked[count++] = i / q;
    NCE_TRY(nce_source_gather(context, rows, picked, count, &variants));
    NCE_NEW(context, values, count);
    for (size_t i = 0; i < count; i++)
        nce_source_column(&variants, column)[i] = (double)(i % q);
    NCE_TRY(nce_density_apply(context, density, &variants, values, NULL));
    for (size_t i = 0; i < count; i += q) {
        const double first = values[i];
        log_density[picked[i]] += nce_softmax(values + i, q) - first + log_chance;
    }
    return NCE_OK;
}

/* Returns the first row that has none of the column's categories, or else the number of rows. */
static size_t mark_unseen(const nce_source *rows, size_t column, size_t count, bool *unseen)
{
    double *x = nce_source_column(rows, column);
    size_t first = rows->rows;
    for (size_t i = nce_padded(rows->rows); i-- > 0;)
        if ((unseen[i] = x[i] >= (double)count)) {
            x[i] = 0;
            first = nce_min(i, first);
        }
    return first;
}

static double count_gaps(const nce_source *rows, size_t column)
{
    double count = 0;
    for (size_t i = 0; i < rows->rows; i++)
        count += nce_source_column(rows, column)[i] == 0;
    return count;
}

nce_status nce_predict_categories(nce_context *context, const nce_result *fit,
                                  const nce_table *data)
{
    nce_density density;
    nce_columns own;
    nce_source rows;
    size_t *columns, *kept, *firsts;
    bool *unseen;
    double *log_density, foreign = 0;
    NCE_TRY(nce_load_model(context, fit, &density, &own));
    if (!density.space.domains->is_category || density.k > 1)
        return nce_saved_damaged(context, nce_key_categories);
    NCE_TRY(nce_align_to_model(context, fit, &own, &data));
    NCE_TRY(nce_match_columns(context, fit, data, own.count, &columns));
    NCE_TRY(nce_store_complete_rows(context, data, columns, own.count, &rows, &kept));
    NCE_NEW(context, unseen, own.count * rows.stride);
    NCE_NEW(context, firsts, own.count);
    NCE_NEW(context, log_density, data->rows);
    for (size_t j = 0; j < own.count; j++) {
        foreign -= count_gaps(&rows, j);
        NCE_TRY(nce_store_categories(
            context, &own, j, (nce_cell_list){data, columns[j], kept, rows.rows}, false, &rows));
        foreign += count_gaps(&rows, j);
        firsts[j] = mark_unseen(&rows, j, own.categories[j].count, unseen + j * rows.stride);
    }
    if (own.alphabet && data->is_alignment && foreign > 0)
        NCE_TRY(nce_warn(context,
                         "%s: %.0f letters are not among the model's %s, and count as gaps",
                         data->name, foreign, own.alphabet));
    NCE_TRY(nce_density_apply(context, &density, &rows, log_density, NULL));
    for (size_t j = 0; j < own.count; j++) {
        if (firsts[j] == rows.rows)
            continue;
        NCE_TRY(allow_for_column(context, &density, &rows, j, unseen + j * rows.stride,
                                 -log(2 * (nce_result_number(fit, nce_key_rows) + 1)),
                                 log_density));
        NCE_TRY(nce_warn(context,
                         "%s: column '%s' has a category that the fit never saw, first in row %zu. "
                         "It gets the probability of half a row",
                         data->name, own.names[j], kept[firsts[j]] + 1));
    }
    NCE_TRY(nce_warn_of_density(context, fit, data, log_density, rows.rows));
    nce_spread_rows(log_density, 1, kept, rows.rows, data->rows);
    return nce_set_log_density(context, log_density, data->rows);
}
