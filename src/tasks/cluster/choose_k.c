/* How many clusters there are, if any. The points are set against one Gaussian blob of their shape,
 * which is cut up in the same way. */
#include "tasks/cluster/pairs.h"

#include <math.h>
#include <string.h>

enum { NEIGHBOURS = 10, ROUNDS = 4, TESTED_ROWS = 1500, TESTED_NUMBERS = 10, BLOBS = 3 };
enum { FEWEST_TESTED = 40, EMBEDDING_AXES = 32 };
static const double EVIDENCE = 5.5, MOST_LOSS = 5;

/* Cuts one tree of the points into each of the rising numbers of clusters. */
static nce_status profile(nce_context *context, const nce_source *points, const size_t *ks,
                          size_t count, nce_partition_stats *stats)
{
    nce_allocation *mark = nce_memory_mark(context);
    nce_neighbours graph;
    nce_smoothing smoothed;
    nce_groups groups;
    nce_merge *merges;
    size_t *labels;
    NCE_NEW(context, labels, points->rows);
    NCE_TRY(nce_neighbours_new(context, points,
                               nce_min(NEIGHBOURS, nce_max(NEIGHBOURS / 2, points->rows / 20)), 1,
                               &graph));
    NCE_TRY(nce_smoothing_new(context, points, ks[count - 1], &smoothed));
    NCE_TRY(nce_smooth(context, points, &graph, ROUNDS, &smoothed));
    NCE_TRY(nce_smoothed_groups(context, &smoothed, &graph, ks[count - 1], &groups));
    NCE_TRY(nce_agglomerate(context, &groups, NCE_WARD, &merges));
    for (size_t i = 0; i < count; i++) {
        NCE_TRY(nce_cut_tree(context, &groups, merges, ks[i], labels));
        NCE_TRY(nce_neighbours_vote(context, &graph, ks[i], labels));
        NCE_TRY(nce_measure_partition(context, points, &graph, labels, ks[i], &stats[i]));
    }
    nce_memory_release(context, mark);
    return NCE_OK;
}

/* The mean over several blobs, or over one if it is large. */
static nce_status profile_blobs(nce_context *context, const nce_source *points,
                                const double *variances, const size_t *ks, size_t count,
                                nce_partition_stats **means)
{
    const size_t blobs = points->rows < TESTED_ROWS ? BLOBS : 1;
    nce_source blob;
    nce_partition_stats *stats;
    NCE_NEW(context, *means, count);
    NCE_NEW(context, stats, count);
    NCE_TRY(nce_points_new(context, points->rows, points->cols, &blob));
    for (size_t b = 0; b < blobs; b++) {
        nce_random random = nce_random_stream(context->seed, NCE_RANDOM_NOISE, b);
        for (size_t i = 0; i < blob.rows; i++)
            for (size_t j = 0; j < blob.cols; j++)
                nce_point(&blob, i)[j] = (float)(sqrt(variances[j]) * nce_random_normal(&random));
        NCE_TRY(profile(context, &blob, ks, count, stats));
        for (size_t i = 0; i < count; i++) {
            (*means)[i].imbalance += stats[i].imbalance / (double)blobs;
            (*means)[i].cut += stats[i].cut / (double)blobs;
            (*means)[i].explained += stats[i].explained / (double)blobs;
        }
    }
    return NCE_OK;
}

/* At most `most` evenly spaced points, less their copies, which would be each other's neighbours.
 */
static nce_status pick_distinct(nce_context *context, const nce_source *points, size_t most,
                                nce_source *some)
{
    const size_t rows = nce_min(points->rows, most);
    nce_neighbour *nearest;
    size_t count = 0;
    NCE_TRY(nce_points_new(context, rows, points->cols, some));
    for (size_t i = 0; i < rows; i++)
        memcpy(nce_point(some, i), nce_point(points, i * points->rows / rows),
               some->cols * sizeof(float));
    NCE_TRY(nce_find_nearest(context, some, some, 1, &nearest));
    for (size_t i = 0; i < rows; i++)
        if (nearest[i].row >= i || i + 2 >= rows + count)
            memmove(nce_point(some, count++), nce_point(some, i), some->cols * sizeof(float));
    some->rows = count;
    return NCE_OK;
}

static nce_status compare(nce_context *context, const nce_source *points, const size_t *ks,
                          size_t count, nce_partition_stats **own, nce_partition_stats **blob)
{
    double *variances;
    NCE_NEW(context, variances, points->cols);
    NCE_NEW(context, *own, count);
    for (size_t i = 0; i < points->rows; i++)
        for (size_t j = 0; j < points->cols; j++)
            variances[j] +=
                (double)nce_point(points, i)[j] * nce_point(points, i)[j] / (double)points->rows;
    NCE_TRY(profile(context, points, ks, count, *own));
    return profile_blobs(context, points, variances, ks, count, blob);
}

/* Splitting off a few rows parts few pairs, so the cut is set against what chance would part. */
static double relative_cut(nce_partition_stats stats, size_t k)
{
    return stats.cut / fmax(1 - exp(stats.imbalance) / (double)k, 1e-9) + 0.015;
}

static double clarity(nce_partition_stats stats, size_t k)
{
    return (stats.explained + 0.01) / (1.05 - stats.explained) / relative_cut(stats, k);
}

/* Embeddings are compared by their angles, unless their lengths part them far more clearly. */
static nce_status try_angles(nce_context *context, const nce_subsample *self, const size_t *ks,
                             size_t count, const nce_partition_stats *plain, nce_source *points)
{
    nce_source angles, some;
    nce_partition_stats stats[TESTED_NUMBERS];
    double loss = 0;
    NCE_TRY(nce_make_points(context, self, true, &angles));
    if (count) {
        NCE_TRY(pick_distinct(context, &angles, TESTED_ROWS, &some));
        NCE_TRY(profile(context, &some, ks, count, stats));
    }
    for (size_t i = 0; i < count; i++)
        loss = fmax(loss, relative_cut(stats[i], ks[i]) / relative_cut(plain[i], ks[i]));
    *points = loss < MOST_LOSS ? angles : *points;
    return NCE_OK;
}

/* Real clusters part fewer pairs than the blob's, and explain more. Too few rows show nothing. The
 * test does not use angles, which can part a blob in two. */
nce_status nce_test_for_clusters(nce_context *context, const nce_subsample *self,
                                 nce_source *points, bool *found)
{
    nce_source some;
    size_t ks[TESTED_NUMBERS];
    nce_partition_stats *own = NULL, *blob;
    NCE_TRY(nce_context_progress(context, "looking for clusters", 0));
    NCE_TRY(nce_make_points(context, self, false, points));
    NCE_TRY(pick_distinct(context, points, TESTED_ROWS, &some));
    const size_t count = some.rows < FEWEST_TESTED ? 0 : nce_min(TESTED_NUMBERS, some.rows / 10);
    double gap = 0;
    *found = count == 0;
    for (size_t i = 0; i < count; i++)
        ks[i] = i + 2;
    if (count)
        NCE_TRY(compare(context, &some, ks, count, &own, &blob));
    for (size_t i = 0; i < count; i++) {
        gap += log(clarity(own[i], ks[i]) / clarity(blob[i], ks[i]));
        *found |= gap / sqrt((double)i + 1) * pow((double)some.rows, 0.25) > EVIDENCE;
    }
    return self->rows.cols < EMBEDDING_AXES ||
                   self->axes.count < nce_min(EMBEDDING_AXES, some.rows - 1)
               ? NCE_OK
               : try_angles(context, self, ks, count, own, points);
}

nce_status nce_compare_numbers(nce_context *context, const nce_source *points, const size_t *ks,
                               size_t count, double *criteria)
{
    nce_allocation *mark = nce_memory_mark(context);
    nce_source some;
    nce_partition_stats *own, *blob;
    NCE_TRY(nce_context_progress(context, "comparing numbers of clusters", 0));
    NCE_TRY(pick_distinct(context, points, points->rows, &some));
    NCE_TRY(compare(context, &some, ks, count, &own, &blob));
    for (size_t i = 0; i < count; i++)
        criteria[i] = ks[i] == 1 ? 0 : (blob[i].explained - own[i].explained) / (own[i].cut + 0.03);
    nce_memory_release(context, mark);
    return NCE_OK;
}
