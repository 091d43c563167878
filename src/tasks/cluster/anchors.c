/* A component starts from its anchor, Σ_l u_l a_l(f), where u is the mean of the head's posterior
 * over a start cluster. At a low rank it may leave the anchor only along the first principal axes.
 * The model's columns are then the anchors, with fixed coefficients, and the projections.
 *
 * A mean logit is a poor density for a cluster of many classes. There the anchor is their blend,
 * log Σ_l (u_l / the noise's share of l) exp a_l(f). */
#include "core/linalg.h"
#include "tasks/cluster/clustering.h"

#include <math.h>
#include <string.h>

/* k-means on the square roots of the head's posterior, where distance is Hellinger's. */
nce_status nce_group_by_classes(nce_context *context, const nce_clustering *self,
                                const nce_kmeans *like, nce_kmeans *kmeans)
{
    nce_source roots;
    NCE_TRY(nce_source_new(context, NCE_FLOAT_COLUMNS, like->rows, self->head.classes, &roots));
    float *values = roots.values;
    for (size_t l = 0; l < roots.cols; l++)
        for (size_t i = 0; i < roots.rows; i++) {
            const double share = nce_source_column(&self->classes, l)[i];
            values[l * roots.stride + i] = share > 1e-16 ? (float)sqrt(share) : 0;
        }
    return nce_kmeans_fit(context, &roots, like->k, like->starts, false, kmeans);
}

/* Gives the k anchors of a grouping of the sample: as lines, or if there is room for them, as
 * blends. */
nce_status nce_find_anchors(nce_context *context, const nce_clustering *self,
                            const nce_kmeans *kmeans, size_t start, double *anchors, double *blends)
{
    const size_t classes = self->head.classes, *labels = nce_kmeans_labels(kmeans, start);
    double *means, *sizes;
    NCE_NEW(context, means, kmeans->k * classes);
    NCE_NEW(context, sizes, kmeans->k);
    for (size_t i = 0; i < kmeans->rows; i++)
        sizes[labels[i]] += 1;
    for (size_t l = 0; l < classes; l++) {
        const double *shares = nce_source_column(&self->classes, l);
        for (size_t i = 0; i < kmeans->rows; i++)
            means[labels[i] * classes + l] += shares[i] / sizes[labels[i]];
    }
    if (!blends)
        nce_multiply(anchors, means, self->head.lines, kmeans->k, classes, self->cols + 1);
    for (size_t j = 0; blends && j < kmeans->k * classes; j++)
        blends[j] = (means[j] + 1e-20) / (self->head.shares[j % classes] +
                                          1 / (double)self->sources[NCE_REFERENCE].rows);
    return NCE_OK;
}

typedef struct blending {
    const nce_design *columns;
    nce_lines head;
} blending;

static void blend_block(const void *arguments, const nce_block *block, double *sums)
{
    (void)sums;
    const blending *self = arguments;
    const size_t count = self->columns->anchors, n = block->padded;
    for (size_t c = 0; c < count; c++)
        memcpy(block->scratch + c * n, block->source->offset + block->first, n * sizeof(double));
    nce_add_blends(block, &self->head, self->columns->blends, count, block->scratch + count * n,
                   block->scratch);
}

static nce_status store_columns(nce_context *context, const nce_clustering *self, size_t s,
                                size_t count, nce_design *out)
{
    const nce_source *from = &self->sources[s];
    nce_source *to = &out->sources[s];
    NCE_TRY(nce_source_new_like(context, from, NCE_FLOAT_COLUMNS, count, to));
    NCE_TRY(nce_transform(context, from, out->lines, to));
    if (!out->blends)
        return NCE_OK;
    blending pass = {out};
    nce_source anchors = *to;
    anchors.cols = out->anchors;
    NCE_TRY(nce_lines_new(context, self->head.lines, self->head.classes, self->cols, &pass.head));
    const nce_job job = {blend_block, &pass, .scratch = 2 * out->anchors + self->head.classes,
                         .target = &anchors};
    return nce_run(context, &job, from, 1, NULL);
}

nce_status nce_make_design(nce_context *context, const nce_clustering *self,
                           const nce_kmeans *kmeans, size_t rank, bool blended, nce_design *out)
{
    const size_t width = self->cols + 1, k = kmeans->k, classes = self->head.classes;
    *out = (nce_design){k, blended ? k : NCE_ANCHOR_SETS * k};
    NCE_NEW(context, out->lines, (out->anchors + rank) * width);
    if (blended)
        NCE_NEW(context, out->blends, out->anchors * classes);
    NCE_TRY(nce_find_anchors(context, self, kmeans, kmeans->best, out->lines, out->blends));
    if (!blended) {
        nce_kmeans by_classes;
        NCE_TRY(nce_group_by_classes(context, self, kmeans, &by_classes));
        NCE_TRY(nce_find_anchors(context, self, &by_classes, by_classes.best,
                                 out->lines + k * width, NULL));
    }
    for (size_t r = 0; r < rank; r++)
        memcpy(out->lines + (out->anchors + r) * width,
               self->sample.axes.directions + r * self->cols, self->cols * sizeof(double));
    for (size_t s = 0; s < self->count; s++)
        NCE_TRY(store_columns(context, self, s, out->anchors + rank, out));
    return NCE_OK;
}
