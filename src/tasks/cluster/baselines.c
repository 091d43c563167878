/* The baselines: k-means, and Gaussian mixtures started from it. */
#include "core/linalg.h"
#include "stats/gmm.h"
#include "tasks/cluster/clusters.h"

#include <math.h>
#include <string.h>

nce_status nce_refuse_crowded(nce_context *context, const nce_source *rows, size_t k)
{
    return NCE_FAIL(context, NCE_ERROR_INPUT, "%s has too few distinct rows for %zu clusters",
                    rows->table->name, k);
}

nce_status nce_kmeans_checked(nce_context *context, const nce_source *source, size_t k,
                              size_t restarts, nce_kmeans *kmeans)
{
    NCE_TRY(nce_kmeans_greedy(context, source, k, restarts, kmeans));
    return kmeans->crowded ? nce_refuse_crowded(context, source, k) : NCE_OK;
}

static nce_status nearest_centres(nce_context *context, const nce_kmeans *kmeans, double scale,
                                  nce_clusters *clusters)
{
    const size_t cols = kmeans->cols;
    NCE_NEW(context, clusters->lines, kmeans->k * (cols + 1));
    for (size_t c = 0; c < kmeans->k; c++) {
        double *line = clusters->lines + c * (cols + 1);
        memcpy(line, kmeans->centres + (kmeans->best * kmeans->k + c) * cols, cols * sizeof *line);
        line[cols] = -nce_dot(line, line, cols) / 2;
    }
    clusters->objective = kmeans->inertia[kmeans->best] / (scale * scale);
    clusters->converged = kmeans->converged;
    return NCE_OK;
}

/* EM runs in double: the variance of a unit that is off in one cluster would drown in float. */
static nce_status gaussians(nce_context *context, nce_source data, bool isotropic,
                            const nce_kmeans *kmeans, nce_clusters *clusters, double *criterion)
{
    nce_source stored;
    data.layout = NCE_COLUMNS;
    const size_t size = kmeans->k * nce_clusters_width(clusters, data.cols);
    NCE_NEW(context, clusters->lines, size);
    nce_allocation *mark = nce_memory_mark(context);
    NCE_TRY(nce_source_new_like(context, &data, NCE_COLUMNS, data.cols, &stored));
    NCE_TRY(nce_transform(context, &data, NULL, &stored));

    const nce_gmm gmm = {kmeans->k, data.cols, isotropic,
                         .least_variance = 1e-6 * 16 / (double)data.cols};
    const nce_em em = nce_gmm_em(&gmm);
    nce_em_fits fits;
    NCE_TRY(nce_em_fit(context, &em, &stored, kmeans->labels, kmeans->starts, &fits));
    memcpy(clusters->lines, fits.natural + fits.best * size, size * sizeof *fits.natural);
    const double rows = (double)data.rows;
    clusters->objective =
        -fits.log_likelihood[fits.best] - rows * (double)data.cols * log((double)data.scale);
    clusters->converged = fits.converged[fits.best];
    nce_memory_release(context, mark);
    *criterion = clusters->objective + (double)nce_gmm_parameters(&gmm) * log(rows) / 2;
    return NCE_OK;
}

nce_status nce_fit_baseline(nce_context *context, const nce_cluster_method *method,
                            const nce_source *data, size_t k, size_t restarts,
                            nce_clusters *clusters, double *criterion)
{
    *clusters = (nce_clusters){method->form, k, 1};
    *criterion = NAN;
    NCE_TRY(nce_context_progress(context, "k-means", 0));
    nce_kmeans kmeans;
    NCE_TRY(nce_kmeans_checked(context, data, k, restarts, &kmeans));
    if (clusters->form == NCE_NEAREST)
        return nearest_centres(context, &kmeans, data->scale, clusters);
    NCE_TRY(nce_context_progress(context, "fitting Gaussians", 0));
    return gaussians(context, *data, method->isotropic, &kmeans, clusters, criterion);
}
