/* Assigns rows by a saved clustering. */
#include "tasks/predict.h"

#include "tasks/cluster/clustering.h"

#include <math.h>
#include <string.h>

static nce_status load_prototypes(nce_context *context, const nce_result *fit, size_t cols,
                                  nce_clusters *clusters)
{
    const size_t count = nce_result_rows(fit, nce_key_prototypes),
                 axes = nce_result_rows(fit, nce_key_prototype_axes);
    *clusters = (nce_clusters){NCE_PROTOTYPES, .members = 1};
    NCE_TRY(nce_saved_count(context, fit, nce_key_k,
                            nce_result_columns(fit, nce_key_prototype_shares), &clusters->k));
    nce_prototypes *self = &clusters->prototypes;
    *self =
        (nce_prototypes){{axes, nce_result_number(fit, nce_key_by_angle) == 1}, count, clusters->k};
    if (!count || !axes)
        return nce_saved_damaged(context, nce_key_prototypes);
    NCE_TRY(nce_saved_values(context, fit, nce_key_prototype_axes, axes, cols + 1,
                             &self->projection.axes));
    NCE_TRY(nce_saved_values(context, fit, nce_key_prototypes, count, axes, &self->places));
    NCE_TRY(nce_saved_values(context, fit, nce_key_prototype_shares, count, self->width,
                             &self->values));
    for (size_t i = 0; i < count * self->width; i++)
        if (self->values[i] < 0)
            return nce_saved_damaged(context, nce_key_prototype_shares);
    return NCE_OK;
}

nce_status nce_load_clusters(nce_context *context, const nce_result *fit, size_t cols,
                             nce_clusters *clusters)
{
    const char *name;
    const nce_cluster_method *method;
    const size_t count = nce_result_rows(fit, nce_key_lines);
    NCE_TRY(nce_saved_text(context, fit, nce_key_method, 0, &name));
    if (nce_cluster_method_named(context, name, &method) != NCE_OK)
        return NCE_ERROR_INPUT;
    if (nce_result_kind(fit, nce_key_prototypes) != NCE_ABSENT)
        return load_prototypes(context, fit, cols, clusters);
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

nce_status nce_open_saved_rows(nce_context *context, const nce_result *fit, nce_table *features,
                               size_t **kept, nce_source *source)
{
    float *centre;
    double *saved, *scale;
    if (kept) {
        *kept = NULL;
        NCE_TRY(arrange(context, fit, nce_result_rows(fit, nce_key_centre), features));
        NCE_TRY(nce_features_check(context, features, kept));
    }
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

nce_status nce_set_clusters(nce_context *context, const nce_result *fit, const double *posterior,
                            size_t rows, size_t k)
{
    NCE_TRY(nce_set_posterior(context, posterior, rows, k));
    return isnan(nce_result_number(fit, nce_key_estimated_errors))
               ? nce_put_number(context, nce_key_estimated_errors, NAN)
               : NCE_OK;
}

nce_status nce_predict_clusters(nce_context *context, const nce_result *fit, const nce_table *data,
                                bool only_posterior)
{
    const size_t cols = nce_result_rows(fit, nce_key_centre), rows = data->rows;
    nce_clusters clusters = {0};
    nce_table features = *data;
    nce_source source;
    NCE_TRY(nce_load_clusters(context, fit, cols, &clusters));
    size_t *kept;
    NCE_TRY(nce_open_saved_rows(context, fit, &features, &kept, &source));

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
    NCE_TRY(nce_set_clusters(context, fit, posterior, rows, clusters.k));
    for (size_t c = 0;
         nce_result_text(fit, nce_key_cluster_names, clusters.k - 1) && c < clusters.k; c++)
        NCE_TRY(nce_append_text(context, nce_key_cluster_names,
                                nce_result_text(fit, nce_key_cluster_names, c)));
    if (nce_result_kind(fit, nce_key_centres) != NCE_ABSENT) {
        double *scores = log_density;
        NCE_TRY(nce_score_outliers(context, fit, &source, clusters.k, scores));
        nce_spread_rows(scores, 1, kept, source.rows, rows);
        NCE_TRY(nce_put_vector(context, nce_key_outlier, scores, rows));
    }
    return only_posterior ? NCE_OK : place_rows(context, fit, &source, kept, rows);
}

nce_status nce_amend_begin(nce_context *context, nce_result *prediction)
{
    NCE_TRY(nce_call_begin(context));
    nce_result_free(context->result);
    context->result = prediction;
    return NCE_OK;
}

nce_status nce_amend_end(nce_context *context, nce_status status)
{
    context->result = NULL;
    return nce_call_end(context, status, &(nce_result *){NULL});
}
