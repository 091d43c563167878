/* Checks the features, and finds their centre, scale and principal axes. */
#include "core/linalg.h"
#include "tasks/cluster/clustering.h"

#include <math.h>
#include <string.h>

enum {
    SAMPLE_ROWS = 5000,
    ROWS_A_CLUSTER = 100,
    MOST_SAMPLE_ROWS = 20000,
    REFERENCE_ROWS = 25000,
    MOST_AXES = 128
};

static void flag_block(const void *arguments, const nce_block *block, double *sums)
{
    (void)sums;
    bool *flags = *(bool *const *)arguments + block->first;
    nce_block_squared_norms(block, block->scratch);
    for (size_t i = 0; i < block->rows; i++)
        flags[i] = !isfinite(block->scratch[i]);
}

static nce_status refuse_row(nce_context *context, const nce_table *features, size_t row)
{
    for (size_t j = 0; j < features->cols; j++)
        NCE_TRY(nce_table_require_finite(context, features, row, j));
    return NCE_FAIL(context, NCE_ERROR_INPUT,
                    "%s: row %zu has values too large for single precision; rescale the features",
                    features->name, row + 1);
}

static bool is_empty_row(const nce_table *features, size_t row)
{
    size_t column = 0;
    while (column < features->cols && isnan(nce_table_value(features, row, column)))
        column++;
    return column == features->cols;
}

nce_status nce_features_check(nce_context *context, nce_table *features, size_t **kept)
{
    NCE_TRY(nce_table_require_rows(context, features));
    for (size_t j = 0; j < features->cols; j++)
        NCE_TRY(nce_table_require_numbers(context, features, j));
    float *zeros;
    bool *flags;
    NCE_NEW(context, zeros, features->cols);
    NCE_NEW(context, flags, features->rows);
    const nce_source source = nce_source_of_table(features, NCE_FEATURES, zeros, 1);
    const nce_job job = {flag_block, &flags, .scratch = 1,
                         .outputs = {nce_into_array(flags, sizeof *flags)}};
    NCE_TRY(nce_run(context, &job, &source, 1, NULL));
    if (!memchr(flags, true, features->rows))
        return NCE_OK;
    size_t *rows, count = 0;
    NCE_NEW(context, rows, features->rows);
    for (size_t i = 0; i < features->rows; i++) {
        if (flags[i] && !(kept && is_empty_row(features, i)))
            return refuse_row(context, features, i);
        rows[count] = i;
        count += !flags[i];
    }
    if (count == 0 || !kept)
        return refuse_row(context, features, 0);
    NCE_TRY(nce_warn_of_input(context, "%s: %zu of %zu rows are empty, and are left out",
                              features->name, features->rows - count, features->rows));
    return nce_table_gather(context, features, *kept = rows, count, NULL, features->cols, features);
}

/* Leaves out what is no feature, unless every column is one to the head. What stays keeps its name.
 */
static nce_status sift_columns(nce_context *context, const nce_cluster_options *options,
                               nce_table *table)
{
    const char **reasons;
    size_t *columns, cols = 0;
    char room[NCE_LABEL_ROOM];
    if (options->fitted_rows || (options->weight && options->weight->cols == table->cols))
        return NCE_OK;
    NCE_NEW(context, reasons, table->cols);
    NCE_NEW(context, columns, table->cols);
    NCE_TRY(nce_table_sift(context, table, (nce_sieve){0}, reasons));
    for (size_t j = 0; j < table->cols; j++)
        if (!reasons[j])
            columns[cols++] = j;
    if (cols == table->cols || cols == 0)
        return NCE_OK;
    for (size_t j = 0; j < table->cols; j++)
        if (reasons[j])
            NCE_TRY(nce_warn_of_input(context, "%s: column '%s' %s, and is left out", table->name,
                                      nce_table_label(table, j, room), reasons[j]));
    const nce_table whole = *table;
    NCE_TRY(nce_table_gather(context, &whole, NULL, whole.rows, columns, cols, table));
    if (!table->columns)
        NCE_NEW(context, table->columns, cols);
    for (size_t j = 0; j < cols; j++)
        NCE_FORMAT(context, &table->columns[j].name, "%s",
                   nce_table_label(&whole, columns[j], room));
    return NCE_OK;
}

static nce_status check_reference(nce_context *context, const nce_table *features,
                                  const nce_table *reference)
{
    if (reference->cols != features->cols)
        return NCE_FAIL(context, NCE_ERROR_INPUT,
                        "%s is %zu x %zu and %s is %zu x %zu: the data and the reference must have "
                        "the same features, one to a column",
                        features->name, features->rows, features->cols, reference->name,
                        reference->rows, reference->cols);
    const bool named = nce_table_column_name(features, 0) && nce_table_column_name(reference, 0);
    for (size_t j = 0; named && j < features->cols; j++)
        if (nce_compare_words(nce_table_column_name(features, j),
                              nce_table_column_name(reference, j)) != 0)
            return NCE_FAIL(context, NCE_ERROR_INPUT,
                            "column %zu is '%s' in %s, and '%s' in %s: the data and the reference "
                            "must have the same features, in one order",
                            j + 1, nce_table_column_name(features, j), features->name,
                            nce_table_column_name(reference, j), reference->name);
    return NCE_OK;
}

nce_status nce_features_prepare(nce_context *context, const nce_cluster_options *options,
                                nce_table *features, nce_table *reference, size_t **kept)
{
    NCE_TRY(nce_context_progress(context, "reading the features", 0));
    NCE_TRY(nce_table_require_rows(context, features));
    NCE_TRY(nce_put_number(context, nce_key_table_columns, (double)features->cols));
    NCE_TRY(sift_columns(context, options, features));
    NCE_TRY(nce_features_check(context, features, kept));
    if (!reference)
        return NCE_OK;
    if (reference->cols > features->cols && reference->rows)
        NCE_TRY(sift_columns(context, options, reference));
    NCE_TRY(check_reference(context, features, reference));
    return nce_features_check(context, reference, NULL);
}

/* Sets the centre that the samples share, and their scale. */
static nce_status standardize(nce_context *context, nce_source *samples, size_t count,
                              float *centre)
{
    double *mean, mean_square;
    NCE_NEW(context, mean, samples->cols);
    NCE_TRY(nce_mean(context, samples, count, mean, &mean_square));
    for (size_t j = 0; j < samples->cols; j++)
        centre[j] = (float)mean[j];
    const double before = mean_square;
    NCE_TRY(nce_mean(context, samples, count, mean, &mean_square));
    if (!(mean_square > fmax(1e-11 * before, 1e-30)))
        return NCE_FAIL(context, NCE_ERROR_INPUT,
                        "%s: the rows are all the same, to single precision", samples->table->name);
    for (size_t s = 0; s < count; s++)
        samples[s].scale = (float)sqrt(16 / mean_square);
    return NCE_OK;
}

nce_status nce_clustering_open(nce_context *context, const nce_table *features,
                               nce_clustering *self)
{
    const nce_cluster_options *options = self->options;
    self->cols = features->cols;
    self->count = 2;
    const nce_table *tables[] = {features, options->reference ? options->reference : features};
    const size_t distinct = options->reference ? 2 : 1;
    const size_t most_k = options->k.most == NCE_K_AUTO ? ROWS_A_CLUSTER : options->k.most;
    const size_t sampled = nce_max(SAMPLE_ROWS, nce_min(MOST_SAMPLE_ROWS, ROWS_A_CLUSTER * most_k));
    nce_source samples[2];
    float *centre;
    NCE_NEW(context, centre, self->cols);
    for (size_t s = 0; s < distinct; s++) {
        samples[s] = nce_source_of_table(tables[s], NCE_FEATURES, centre, 1);
        NCE_TRY(nce_source_sample(context, &samples[s], s == NCE_DATA ? sampled : SAMPLE_ROWS, s));
    }
    NCE_TRY(standardize(context, samples, distinct, centre));
    self->typical = self->sample.rows = samples[NCE_DATA];
    for (size_t s = 0; s < 2; s++) {
        self->sources[s] = nce_source_of_table(tables[s], NCE_FEATURES, centre, samples->scale);
        self->sources[s].only_for_jobs = true;
    }
    self->sources[NCE_DATA].is_data = true;

    self->all = self->sources[NCE_DATA];
    for (size_t s = 0; options->fitted_rows && s < 2; s++) {
        NCE_TRY(nce_source_sample(context, &self->sources[s], options->fitted_rows, 2));
        self->sources[s].weight = 1;
    }

    const bool low_rank = options->rank != NCE_RANK_FULL;
    if (low_rank)
        NCE_TRY(nce_source_sample(context, &self->sources[NCE_REFERENCE],
                                  nce_max(REFERENCE_ROWS, features->rows), 2));
    NCE_TRY(nce_context_progress(context, "finding principal axes", 0));
    const size_t wanted = options->rank == NCE_RANK_AUTO ? MOST_AXES : low_rank ? options->rank : 0;
    return nce_principal_axes(context, samples, distinct, nce_max(wanted, 8), &self->sample.axes);
}
