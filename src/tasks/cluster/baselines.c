/* The baselines: k-means, and Gaussian mixtures started from it. */
#include "core/linalg.h"
#include "stats/em.h"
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
    NCE_TRY(nce_kmeans_fit(context, source, k, restarts, true, kmeans));
    return kmeans->crowded ? nce_refuse_crowded(context, source, k) : NCE_OK;
}

nce_status nce_centre_lines(nce_context *context, const double *centres, size_t k, size_t cols,
                            double **lines)
{
    NCE_NEW(context, *lines, k * (cols + 1));
    for (size_t c = 0; c < k; c++) {
        double *line = memcpy(*lines + c * (cols + 1), centres + c * cols, cols * sizeof *line);
        line[cols] = -nce_dot(line, line, cols) / 2;
    }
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
    const size_t parameters = gmm.k * (gmm.cols + (isotropic ? 1 : gmm.cols) + 1) - 1;
    *criterion = clusters->objective + (double)parameters * log(rows) / 2;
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
    if (clusters->form == NCE_NEAREST) {
        clusters->objective = kmeans.inertia[kmeans.best] / ((double)data->scale * data->scale);
        clusters->converged = kmeans.converged;
        return nce_centre_lines(context, kmeans.centres + kmeans.best * k * data->cols, k,
                                data->cols, &clusters->lines);
    }
    NCE_TRY(nce_context_progress(context, "fitting Gaussians", 0));
    return gaussians(context, *data, method->isotropic, &kmeans, clusters, criterion);
}
