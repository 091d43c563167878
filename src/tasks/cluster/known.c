/* The head says nothing of classes that the network never saw. It knows a cluster whose rows are
 * about as near to the reference as the reference's rows are to each other. */
#include "core/linalg.h"
#include "tasks/cluster/clustering.h"

#include <stdlib.h>

/* The distance is to the fourth nearest target, and the targets are few, so that near-duplicates do
 * not make the reference look tighter than it is. */
enum { TARGETS = 4000, REFERENCE_QUERIES = 600, QUERIES_A_CLUSTER = 200, NEAREST = 4 };
/* A known cluster's rows have a mean rank of about a half among the reference's own distances. */
static const double FAMILIAR = 0.82;
/* Among known rows, a cluster of this share of the mean size is a scrap that the head may use
 * better. */
static const double SCRAP = 0.05;
/* With no reference, the head's k likeliest classes must hold this share of the rows. */
static const double COVERED = 0.75;
/* A near tie goes to the head, whose posterior is the more exact. */
static const double AS_GOOD = 0.97;

static nce_status unit_rows(nce_context *context, nce_source source, nce_source *unit)
{
    float *zeros;
    NCE_NEW(context, zeros, source.cols);
    source.centre = zeros;
    NCE_TRY(nce_points_new(context, source.rows, source.cols, unit));
    return nce_unit_points(context, &source, unit);
}

/* The distance from each query to the k-th nearest target. */
static nce_status find_distances(nce_context *context, const nce_source *queries,
                                 const nce_source *targets, size_t k, double **distances)
{
    nce_neighbour *nearest;
    k = nce_min(k, targets->rows);
    NCE_TRY(nce_find_nearest(context, queries, targets, k, &nearest));
    NCE_NEW(context, *distances, queries->rows);
    for (size_t i = 0; i < queries->rows; i++)
        (*distances)[i] = nearest[(i + 1) * k - 1].distance;
    return NCE_OK;
}

static nce_status compare_with_reference(nce_context *context, const nce_clustering *self,
                                         const size_t *labels, size_t k, bool *known)
{
    nce_source reference = self->sources[NCE_REFERENCE], some = self->sample.rows, targets, queries;
    double *usual, *distances, *sizes, *ranks;
    bool *wanted;
    NCE_NEW(context, sizes, k);
    NCE_NEW(context, ranks, k);
    NCE_NEW(context, wanted, some.rows);
    for (size_t i = 0; i < some.rows; i++)
        sizes[labels[i]] += 1;
    nce_random random = nce_random_stream(context->seed, NCE_RANDOM_SUBSET, 5);
    for (size_t i = 0; i < some.rows; i++)
        wanted[i] = nce_random_uniform(&random) * sizes[labels[i]] < QUERIES_A_CLUSTER;
    NCE_TRY(nce_source_select(context, &some, wanted));
    NCE_TRY(nce_source_sample(context, &reference, TARGETS, 3));
    NCE_TRY(unit_rows(context, reference, &targets));
    NCE_TRY(unit_rows(context, some, &queries));
    NCE_TRY(find_distances(context, &queries, &targets, NEAREST, &distances));
    queries = targets;
    NCE_TRY(nce_source_sample(context, &queries, REFERENCE_QUERIES, 4));
    NCE_TRY(find_distances(context, &queries, &targets, NEAREST + 1, &usual));
    qsort(usual, queries.rows, sizeof *usual, nce_compare_doubles);
    for (size_t i = 0; i < self->sample.rows.rows; i++)
        if (wanted[i])
            ranks[labels[i]] += nce_share_below(usual, queries.rows, *distances++) - FAMILIAR;
    double familiar = 0;
    for (size_t c = 0; c < k; c++)
        familiar += ranks[c] < 0 ? sizes[c] / (double)self->sample.rows.rows : 0;
    for (size_t c = 0; c < k; c++)
        known[c] = ranks[c] < 0 || (familiar > 0.5 &&
                                    sizes[c] * (double)k < SCRAP * (double)self->sample.rows.rows);
    return NCE_OK;
}

static nce_status check_cover(nce_context *context, const nce_source *classes, size_t k,
                              bool *known)
{
    double *shares, covered = 0;
    NCE_NEW(context, shares, classes->cols);
    for (size_t l = 0; l < classes->cols; l++)
        for (size_t i = 0; i < classes->rows; i++)
            shares[l] -= nce_source_column(classes, l)[i] / (double)classes->rows;
    qsort(shares, classes->cols, sizeof *shares, nce_compare_doubles);
    for (size_t l = 0; l < k && k <= classes->cols; l++)
        covered -= shares[l];
    for (size_t c = 0; c < k; c++)
        known[c] = covered > COVERED;
    return NCE_OK;
}

nce_status nce_find_known(nce_context *context, const nce_clustering *self, const size_t *labels,
                          size_t k, bool *known, size_t *count)
{
    NCE_TRY(nce_context_progress(context, "looking for novel classes", 0));
    nce_allocation *mark = nce_memory_mark(context);
    NCE_TRY(self->options->reference ? compare_with_reference(context, self, labels, k, known)
                                     : check_cover(context, &self->head.unadapted, k, known));
    nce_memory_release(context, mark);
    for (size_t c = *count = 0; c < k; c++)
        *count += known[c];
    return NCE_OK;
}

nce_status nce_judge_revision(nce_context *context, const nce_clustering *self, const size_t *voted,
                              const size_t *revised, bool *is_better)
{
    const nce_source *posterior = &self->classes;
    size_t *classes, *numbers, seen = 0;
    double *row, indices[3 * 3];
    NCE_NEW(context, classes, posterior->rows);
    NCE_NEW(context, numbers, posterior->cols);
    NCE_NEW(context, row, posterior->cols);
    for (size_t i = 0; i < posterior->rows; i++) {
        for (size_t l = 0; l < posterior->cols; l++)
            row[l] = nce_source_column(posterior, l)[i];
        size_t *number = numbers + nce_argmax(row, posterior->cols);
        *number = *number ? *number : ++seen;
        classes[i] = *number - 1;
    }
    NCE_TRY(nce_rand_indices(context, (const size_t *[]){classes, voted, revised}, 3,
                             posterior->rows, indices));
    *is_better = indices[2] >= AS_GOOD * indices[1];
    return NCE_OK;
}
