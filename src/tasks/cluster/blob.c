/* Whether there are any clusters. The points are set against one Gaussian blob of their shape,
 * which is cut up in the same way. */
#include "core/linalg.h"
#include "tasks/cluster/vote.h"

#include <math.h>
#include <string.h>

enum {
    NEIGHBOURS = 10,
    ROUNDS = 4,
    TESTED_ROWS = 1500,
    TESTED_NUMBERS = 10,
    BLOB_ROWS = 4500,
    MOST_BLOBS = 16
};
enum { FEWEST_TESTED = 40, EMBEDDING_AXES = 32 };
static const double EVIDENCE = 4.5, MOST_LOSS = 5;

/* Of a partition. */
typedef struct measures {
    double cut;       /* the share of pairs that it parts */
    double chance;    /* the share that random labels would part */
    double explained; /* the share of the variance that lies between its clusters */
} measures;

/* Cuts one tree of the points into 2, 3 and so on clusters, and adds a share of their measures. */
static nce_status profile(nce_context *context, const nce_source *points, size_t count,
                          double share, measures *sums)
{
    nce_allocation *mark = nce_memory_mark(context);
    const size_t rows = points->rows;
    nce_nearest nearest;
    nce_neighbours graph;
    nce_smoothing smoothed;
    nce_groups groups, clusters;
    nce_merge *merges;
    size_t *labels;
    NCE_NEW(context, labels, rows);
    NCE_TRY(nce_nearest_new(context, points,
                            nce_min(NEIGHBOURS, nce_max(NEIGHBOURS / 2, rows / 20)), &nearest));
    NCE_TRY(nce_neighbours_new(context, &nearest, nearest.k, 1, &graph));
    NCE_TRY(nce_smoothing_new(context, points, &graph, count + 1, &smoothed));
    NCE_TRY(nce_smooth(context, ROUNDS, &smoothed));
    NCE_TRY(nce_smoothed_groups(context, &smoothed, count + 1, &groups));
    NCE_TRY(nce_agglomerate(context, &groups, NCE_WARD, &merges));
    for (size_t k = 2; k < count + 2; k++, sums++) {
        double cut, modularity;
        NCE_TRY(nce_cut_tree(context, &groups, merges, k, labels));
        NCE_TRY(nce_neighbours_vote(context, &graph, k, labels));
        NCE_TRY(nce_neighbours_cut(context, &graph, labels, k, &cut, &modularity));
        NCE_TRY(nce_group_by_labels(context, points, labels, k, &clusters));
        sums->cut += share * cut;
        sums->chance += share * (cut + modularity);
        for (size_t c = 0; c < k; c++) {
            const double *mean = clusters.means + c * clusters.cols;
            sums->explained +=
                share * nce_dot(mean, mean, clusters.cols) * clusters.sizes[c] / (double)rows;
        }
    }
    nce_memory_release(context, mark);
    return NCE_OK;
}

nce_status nce_draw_blob(nce_context *context, const nce_source *points, size_t stream,
                         nce_source *blob)
{
    double *variances;
    nce_random random = nce_random_stream(context->seed, NCE_RANDOM_NOISE, stream);
    NCE_NEW(context, variances, points->cols);
    NCE_TRY(nce_points_new(context, points->rows, points->cols, blob));
    for (size_t i = 0; i < points->rows; i++)
        for (size_t j = 0; j < points->cols; j++)
            variances[j] +=
                (double)nce_point(points, i)[j] * nce_point(points, i)[j] / (double)points->rows;
    for (size_t i = 0; i < blob->rows; i++)
        for (size_t j = 0; j < blob->cols; j++)
            nce_point(blob, i)[j] = (float)(sqrt(variances[j]) * nce_random_normal(&random));
    return NCE_OK;
}

/* As many evenly spaced points as are tested. */
static nce_status pick(nce_context *context, const nce_source *points, nce_source *some)
{
    NCE_TRY(nce_points_new(context, nce_min(points->rows, TESTED_ROWS), points->cols, some));
    for (size_t i = 0; i < some->rows; i++)
        memcpy(nce_point(some, i), nce_point(points, i * points->rows / some->rows),
               some->cols * sizeof(float));
    return NCE_OK;
}

/* Splitting off a few rows parts few pairs, so the cut is set against what chance would part. */
static double relative_cut(measures one)
{
    return one.cut / fmax(one.chance, 1e-9) + 0.015;
}

static double clarity(measures one)
{
    return (one.explained + 0.01) / (1.05 - one.explained) / relative_cut(one);
}

/* Embeddings are compared by their angles too, unless their lengths part them far more clearly. */
static nce_status try_angles(nce_context *context, const nce_subsample *sample, size_t count,
                             const measures *plain, bool *by_angle)
{
    nce_source angles, some;
    measures own[TESTED_NUMBERS] = {0};
    NCE_TRY(nce_make_points(context, sample, SIZE_MAX, true, &angles));
    NCE_TRY(pick(context, &angles, &some));
    NCE_TRY(profile(context, &some, count, 1, own));
    for (size_t i = 0; i < count; i++)
        *by_angle &= relative_cut(own[i]) < MOST_LOSS * relative_cut(plain[i]);
    return NCE_OK;
}

/* Real clusters part fewer pairs than the blob's, and explain more. Too few rows show nothing. The
 * test does not use angles, which can part a blob in two. */
nce_status nce_test_for_clusters(nce_context *context, const nce_subsample *sample,
                                 const nce_source *points, bool *found, bool *by_angle)
{
    const size_t rows = nce_min(points->rows, TESTED_ROWS),
                 blobs = nce_min(MOST_BLOBS, BLOB_ROWS / rows);
    const size_t count = nce_min(TESTED_NUMBERS, rows / 10);
    *found = rows < FEWEST_TESTED;
    *by_angle = sample->rows.cols >= EMBEDDING_AXES &&
                sample->axes.count >= nce_min(EMBEDDING_AXES, rows - 1);
    if (*found)
        return NCE_OK;
    nce_allocation *mark = nce_memory_mark(context);
    nce_source some, blob;
    measures own[TESTED_NUMBERS] = {0}, usual[TESTED_NUMBERS] = {0};
    double gap = 0;
    NCE_TRY(nce_context_progress(context, "looking for clusters", 0));
    NCE_TRY(pick(context, points, &some));
    NCE_TRY(profile(context, &some, count, 1, own));
    for (size_t b = 0; b < blobs; b++) {
        NCE_TRY(nce_draw_blob(context, &some, b, &blob));
        NCE_TRY(profile(context, &blob, count, 1 / (double)blobs, usual));
    }
    for (size_t i = 0; i < count; i++) {
        gap += log(clarity(own[i]) / clarity(usual[i]));
        *found |= gap / sqrt((double)i + 1) * pow((double)rows, 0.25) > EVIDENCE;
    }
    if (*by_angle)
        NCE_TRY(try_angles(context, sample, count, own, by_angle));
    nce_memory_release(context, mark);
    return NCE_OK;
}
