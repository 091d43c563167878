/* Assigns rows by a saved clustering. */
#include "tasks/predict.h"

#include "tasks/cluster/clustering.h"

#include <math.h>
#include <string.h>

nce_status nce_load_clusters(nce_context *context, const nce_result *fit, size_t cols,
                             nce_clusters *clusters)
{
    const char *name;
    const nce_cluster_method *method;
    const size_t count = nce_result_rows(fit, nce_key_lines);
    NCE_TRY(nce_saved_text(context, fit, nce_key_method, 0, &name));
    if (nce_cluster_method_named(context, name, &method) != NCE_OK)
        return NCE_ERROR_INPUT;
    clusters->form = method->form;
    NCE_TRY(nce_saved_count(context, fit, nce_key_k, count, &clusters->k));
    clusters->members = clusters->form == NCE_SOFTMAXES ? count / clusters->k : 1;
    NCE_TRY(nce_saved_values(context, fit, nce_key_lines, clusters->members * clusters->k,
                             nce_clusters_width(clusters, cols), &clusters->lines));
    if (clusters->form != NCE_SOFTMAXES || nce_result_kind(fit, nce_key_blends) == NCE_ABSENT)
        return NCE_OK;
    clusters->classes = nce_result_rows(fit, nce_key_head);
    NCE_TRY(
        nce_saved_values(context, fit, nce_key_head, clusters->classes, cols + 1, &clusters->head));
    NCE_TRY(nce_saved_values(context, fit, nce_key_blends, count, clusters->classes,
                             &clusters->blends));
    for (size_t i = 0; i < count * clusters->classes; i++)
        if (!(clusters->blends[i] > 0))
            return nce_saved_damaged(context, nce_key_blends);
    return NCE_OK;
}

/* Leaves `features` as the data if its columns are the model's, and else makes it a copy. */
static nce_status arrange(nce_context *context, const nce_result *fit, size_t cols,
                          nce_table *features)
{
    size_t *columns;
    NCE_TRY(nce_saved_columns(context, fit, features, cols, &columns));
    bool same = features->cols == cols;
    for (size_t j = 0; j < cols; j++)
        same &= columns[j] == j;
    return same
               ? NCE_OK
               : nce_table_gather(context, features, NULL, features->rows, columns, cols, features);
}

nce_status nce_open_saved_rows(nce_context *context, const nce_result *fit,
                               const nce_table *features, nce_source *source)
{
    float *centre;
    double *saved, *scale;
    NCE_NEW(context, centre, features->cols);
    NCE_TRY(nce_saved_values(context, fit, nce_key_centre, features->cols, 1, &saved));
    NCE_TRY(nce_saved_values(context, fit, nce_key_scale, 1, 1, &scale));
    for (size_t j = 0; j < features->cols; j++)
        centre[j] = (float)saved[j];
    *source = nce_source_of_table(features, NCE_FEATURES, centre, (float)*scale);
    return NCE_OK;
}

static nce_status place_rows(nce_context *context, const nce_result *fit, const nce_source *source,
                             const size_t *kept, size_t rows)
{
    double *view, *values;
    nce_source places;
    NCE_TRY(nce_saved_values(context, fit, nce_key_view, 2, source->cols + 1, &view));
    NCE_TRY(nce_source_new(context, NCE_COLUMNS, source->rows, 2, &places));
    NCE_TRY(nce_transform(context, source, view, &places));
    NCE_NEW(context, values, rows);
    for (size_t j = 0; j < 2; j++) {
        memcpy(values, nce_source_column(&places, j), source->rows * sizeof *values);
        nce_spread_rows(values, 1, kept, source->rows, rows);
        NCE_TRY(nce_put_vector(context, j ? nce_key_view_y : nce_key_view_x, values, rows));
    }
    return NCE_OK;
}

nce_status nce_predict_clusters(nce_context *context, const nce_result *fit, const nce_table *data,
                                bool only_posterior)
{
    const size_t cols = nce_result_rows(fit, nce_key_centre), rows = data->rows;
    nce_clusters clusters = {0};
    nce_table features = *data;
    nce_source source;
    NCE_TRY(nce_load_clusters(context, fit, cols, &clusters));
    NCE_TRY(arrange(context, fit, cols, &features));
    size_t *kept = NULL;
    NCE_TRY(nce_features_check(context, &features, &kept));
    NCE_TRY(nce_open_saved_rows(context, fit, &features, &source));

    double *posterior, *log_density;
    NCE_TRY(nce_put_matrix(context, nce_key_posterior, NULL, rows, clusters.k));
    posterior = (double *)nce_result_values(context->result, nce_key_posterior);
    NCE_NEW(context, log_density, rows);
    NCE_TRY(nce_clusters_posterior(context, &clusters, &source, posterior, log_density));
    nce_spread_rows(posterior, clusters.k, kept, source.rows, rows);
    nce_spread_rows(log_density, 1, kept, source.rows, rows);
    if (clusters.form == NCE_GAUSSIANS && !only_posterior) {
        for (size_t i = 0; i < rows; i++)
            log_density[i] += (double)cols * log((double)source.scale);
        NCE_TRY(nce_set_log_density(context, log_density, rows));
    }
    NCE_TRY(nce_set_posterior(context, posterior, rows, clusters.k));
    if (nce_result_kind(fit, nce_key_centres) != NCE_ABSENT) {
        double *scores = log_density;
        NCE_TRY(nce_score_outliers(context, fit, &source, clusters.k, scores));
        nce_spread_rows(scores, 1, kept, source.rows, rows);
        NCE_TRY(nce_put_vector(context, nce_key_outlier, scores, rows));
    }
    if (clusters.form != NCE_SOFTMAXES) /* their posteriors are far too sure */
        NCE_TRY(nce_put_number(context, nce_key_estimated_errors, NAN));
    return only_posterior ? NCE_OK : place_rows(context, fit, &source, kept, rows);
}
