/* The plane in which a clustering is plotted. */
#include "core/linalg.h"
#include "tasks/cluster/clusters.h"

#include <math.h>
#include <string.h>

enum { AXES = 2, TRIALS = 3000, MOST_SEARCHED = 30 };

/* A direction for each cluster, less their mean: its mean logit's, or else that of its centre. */
static nce_status contrast(nce_context *context, const nce_subsample *self,
                           const nce_clusters *clusters, const double *posterior, double *lines)
{
    const size_t k = clusters->k, width = self->rows.cols + 1;
    const bool by_centres = clusters->form == NCE_GAUSSIANS || clusters->classes;
    double *row, *sizes;
    NCE_NEW(context, row, width);
    NCE_NEW(context, sizes, k);
    for (size_t l = 0; !by_centres && l < clusters->members * k; l++)
        nce_add_scaled(lines + l % k * width, 1, clusters->lines + l * width, self->rows.cols);
    for (size_t i = 0; by_centres && i < self->rows.rows; i++) {
        nce_source_row(&self->rows, i, row);
        const size_t c = nce_argmax(posterior + i * k, k);
        sizes[c] += 1;
        nce_scale(lines + c * width, 1 - 1 / sizes[c], width);
        nce_add_scaled(lines + c * width, 1 / sizes[c], row, self->rows.cols);
    }
    nce_centre_rows(lines, k, width);
    return NCE_OK;
}

/* The clusters' means in the scores, and the pooled covariance about them. */
typedef struct scatter {
    size_t k;
    double *means, *within;
} scatter;

static nce_status find_scatter(nce_context *context, const nce_source *scores,
                               const double *posterior, scatter *self)
{
    const size_t k = self->k = scores->cols;
    double *sizes, *row;
    NCE_NEW(context, self->means, k * k);
    NCE_NEW(context, self->within, k * k);
    NCE_NEW(context, sizes, k);
    NCE_NEW(context, row, k);
    for (size_t i = 0; i < scores->rows; i++) {
        const size_t c = nce_argmax(posterior + i * k, k);
        nce_source_row(scores, i, row);
        nce_add_scaled(row, -1, self->means + c * k, k);
        sizes[c] += 1;
        nce_add_scaled(self->means + c * k, 1 / sizes[c], row, k);
        for (size_t j = 0; j < k; j++)
            nce_add_scaled(self->within + j * k, row[j] * (1 - 1 / sizes[c]) / (double)scores->rows,
                           row, k);
    }
    return NCE_OK;
}

/* How much the clusters would overlap in a plane, if they were Gaussian. */
static double overlap(const scatter *self, const double *plane)
{
    const size_t k = self->k;
    double image[AXES * MOST_SEARCHED], spread[AXES * AXES], total = 0;
    nce_multiply(image, plane, self->within, AXES, k, k);
    nce_multiply_bt(spread, image, plane, AXES, k, AXES);
    if (nce_cholesky(spread, AXES, 0.7) < AXES)
        return INFINITY;
    nce_multiply_bt(image, self->means, plane, k, k, AXES);
    for (size_t a = 0; a < k; a++)
        for (size_t b = 0; b < a; b++) {
            const double x = (image[2 * a] - image[2 * b]) / spread[0];
            const double y = (image[2 * a + 1] - image[2 * b + 1] - spread[2] * x) / spread[3];
            total += exp(-(x * x + y * y) / 8);
        }
    return total;
}

/* More than three clusters do not fit a plane: try random changes for one that hides the least. */
static void improve(const nce_context *context, const scatter *self, double *plane)
{
    nce_random random = nce_random_stream(context->seed, NCE_RANDOM_AXES, 1);
    double least = overlap(self, plane), trial[AXES * MOST_SEARCHED];
    for (size_t t = 0; t < TRIALS; t++) {
        const double step = t % 2 ? 0.05 : 0.5;
        for (size_t j = 0; j < AXES * self->k; j++)
            trial[j] = plane[j] + step * nce_random_normal(&random);
        for (double *axis = trial; axis < trial + AXES * self->k; axis += self->k)
            nce_scale(axis, 1 / sqrt(nce_dot(axis, axis, self->k)), self->k);
        if (overlap(self, trial) < least) {
            least = overlap(self, trial);
            memcpy(plane, trial, AXES * self->k * sizeof *plane);
        }
    }
}

/* Gives the plane as two combinations of the k lines, starting from where they vary most. */
static nce_status combine(nce_context *context, const nce_subsample *self, const double *lines,
                          size_t k, const double *posterior, double *plane)
{
    double *variances;
    nce_source scores;
    NCE_NEW(context, variances, k);
    NCE_TRY(nce_source_new(context, NCE_COLUMNS, self->rows.rows, k, &scores));
    NCE_TRY(nce_transform(context, &self->rows, lines, &scores));
    NCE_TRY(nce_covariance(context, &scores, variances, plane));
    NCE_TRY(nce_eigen(context, plane, k, variances));
    if (k > AXES + 1 && k <= MOST_SEARCHED) {
        scatter clusters;
        NCE_TRY(find_scatter(context, &scores, posterior, &clusters));
        improve(context, &clusters, plane);
    }
    return NCE_OK;
}

/* Two clusters have one contrast, so a principal axis that is not much like it stands beside it. */
nce_status nce_find_view(nce_context *context, const nce_subsample *self,
                         const nce_clusters *clusters, const double *posterior)
{
    const size_t k = clusters->k, width = self->rows.cols + 1, contrasts = nce_min(AXES, k - 1);
    double *lines, *plane, *view;
    NCE_NEW(context, lines, k * width);
    NCE_NEW(context, plane, k * k);
    NCE_NEW(context, view, AXES * width);
    NCE_TRY(contrast(context, self, clusters, posterior, lines));
    NCE_TRY(combine(context, self, lines, k, posterior, plane));
    nce_multiply(view, plane, lines, contrasts, k, width);
    for (size_t v = contrasts; v < nce_min(AXES, self->axes.count); v++) {
        const double *axis = self->axes.directions + (k == 1 ? v : 0) * self->rows.cols;
        const double *next = axis + self->rows.cols;
        if (k == 2 &&
            fabs(nce_dot(axis, view, self->rows.cols)) > fabs(nce_dot(next, view, self->rows.cols)))
            axis = next;
        memcpy(view + v * width, axis, self->rows.cols * sizeof *view);
    }
    return nce_put_matrix(context, nce_key_view, view, AXES, width);
}
