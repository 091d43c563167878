/* The mixture of Matsuda and Hyvärinen (2019): its ranks, anchors, choice of k and warnings. */
#include "core/linalg.h"
#include "tasks/cluster/clustering.h"

#include <math.h>

enum { CHOICE_RANK = 8, ROWS_PER_PARAMETER = 8, MANY_CLASSES = 8 };

/* By the loss at one low rank, plus a BIC's penalty. */
nce_status nce_compare_by_head(nce_context *context, const nce_clustering *self, const size_t *ks,
                               size_t count, nce_kmeans *starts, double *criteria)
{
    const size_t rank = nce_min(CHOICE_RANK, self->sample.axes.count);
    const double penalty = (CHOICE_RANK + 1) * log((double)self->sources->rows) / 2;
    for (size_t i = 0; i < count; i++) {
        nce_clusters clusters = {0};
        NCE_TRY(nce_begin_part(context, count > 1 ? "comparing numbers of clusters" : "k-means", i,
                               count));
        NCE_TRY(nce_kmeans_checked(context, &self->sample.rows, ks[i], self->options->restarts,
                                   &starts[i]));
        if (count > 1)
            NCE_TRY(nce_fit_at_ranks(context, self, &starts[i], &rank, 1, false, &clusters));
        criteria[i] = clusters.objective + penalty * (double)ks[i];
    }
    return NCE_OK;
}

/* The highest rank that the rows can support. */
static size_t supported_rank(const nce_clustering *self, size_t k)
{
    const size_t noise = self->sources[NCE_REFERENCE].rows;
    return nce_min(self->sources->rows, noise) / (ROWS_PER_PARAMETER * nce_max(1, k));
}

static size_t list_ranks(const nce_clustering *self, size_t k, size_t *ranks)
{
    static const size_t ladder[] = {4, 6, 8, 12, 16, 24, 32, 48, 64, 96, 128};
    if (self->options->rank != NCE_RANK_AUTO) {
        ranks[0] = nce_min(self->options->rank, self->sample.axes.count);
        return 1;
    }
    const size_t most = nce_max(CHOICE_RANK, supported_rank(self, k));
    size_t count = 0;
    for (; count < NCE_LENGTH(ladder) && ladder[count] <= most; count++) {
        if (count > 0 && ranks[count - 1] == self->sample.axes.count)
            break;
        ranks[count] = nce_min(ladder[count], self->sample.axes.count);
    }
    return count;
}

/* By the perplexity of the head's mean posterior. With few classes to a cluster, a mean logit
 * serves, and corrects k-means better than a blend. Without labels the noise's shares of the
 * classes are too unsure. */
static bool spans_many_classes(const nce_clustering *self, size_t k)
{
    double entropy = 0;
    for (size_t l = 0; l < self->classes.cols; l++) {
        double share = 0;
        for (size_t i = 0; i < self->classes.rows; i++)
            share += nce_source_column(&self->classes, l)[i] / (double)self->classes.rows;
        entropy -= share > 0 ? share * log(share) : 0;
    }
    return self->options->reference_labels && exp(entropy) > (double)(MANY_CLASSES * k);
}

static nce_status diagnose(nce_context *context, const nce_clustering *self,
                           const nce_clusters *clusters)
{
    const size_t rank = nce_min(self->options->rank, self->cols);
    const double data = (double)self->sources->rows,
                 all = nce_total_weight(self->sources, self->count);
    if (!clusters->converged)
        NCE_TRY(nce_warn(context, "the fit did not converge: try a lower rank or a larger ridge"));
    if (clusters->least_objective < 0.05 * nce_chance_loss(data, all - data))
        return nce_warn(context,
                        "the data and the reference are separable, so the clusters and their "
                        "estimated errors may mean nothing. Try %s",
                        rank ? "--rank=auto" : "a reference that is more like the data");
    if (rank > nce_max(CHOICE_RANK, supported_rank(self, clusters->k)))
        return nce_warn(context,
                        "there are too few rows for a rank of %zu, so the clusters may follow "
                        "chance: try --rank=auto",
                        rank);
    return NCE_OK;
}

nce_status nce_fit_by_head(nce_context *context, const nce_clustering *self,
                           const nce_kmeans *start, nce_clusters *clusters)
{
    if (self->options->rank == NCE_RANK_FULL) {
        NCE_TRY(nce_fit_at_full_rank(context, self, start, clusters));
        return diagnose(context, self, clusters);
    }
    size_t ranks[16];
    double reported[16];
    const size_t count = list_ranks(self, start->k, ranks);
    for (size_t m = 0; m < count; m++)
        reported[m] = (double)ranks[m];
    NCE_TRY(nce_put_vector(context, nce_key_ranks, reported, count));
    NCE_TRY(nce_fit_at_ranks(context, self, start, ranks, count, spans_many_classes(self, start->k),
                             clusters));
    return diagnose(context, self, clusters);
}

/* Shares out what the `wanted` rows have in the known `clusters` by the head's posterior, whose
 * columns are first matched with those. Nothing changes if the head leaves one empty. */
static nce_status replace_targets(nce_context *context, const double *posterior,
                                  const nce_kmeans *start, const bool *wanted,
                                  const size_t *clusters, const nce_vote *vote)
{
    const size_t k = start->k;
    double *agreement, *sizes;
    size_t *order;
    NCE_NEW(context, agreement, k * k);
    NCE_NEW(context, sizes, k);
    NCE_NEW(context, order, k);
    for (size_t i = 0; i < start->rows; i++) {
        nce_add_scaled(agreement + start->labels[i] * k, 1, posterior + i * k, k);
        sizes[nce_argmax(posterior + i * k, k)] -= 1;
    }
    if (sizes[nce_argmax(sizes, k)] == 0)
        return NCE_OK;
    NCE_TRY(nce_match(context, agreement, k, order));
    for (size_t i = 0; i < vote->views->rows; posterior += wanted[i++] ? k : 0) {
        double share = 0, *targets = vote->posterior + i * vote->k;
        for (size_t c = 0; c < k && wanted[i]; c++)
            share += targets[clusters[c]];
        for (size_t c = 0; c < k && wanted[i]; c++)
            targets[clusters[c]] = share * posterior[order[c]];
    }
    return NCE_OK;
}

nce_status nce_refit_known(nce_context *context, const nce_clustering *self, const size_t *labels,
                           const bool *known)
{
    nce_clustering part = *self;
    nce_kmeans start = {.starts = self->options->restarts};
    size_t *places, *clusters;
    bool *wanted;
    NCE_NEW(context, places, self->vote.k);
    NCE_NEW(context, clusters, self->vote.k);
    NCE_NEW(context, wanted, self->views.rows);
    NCE_NEW(context, start.labels, self->views.rows);
    for (size_t c = 0; c < self->vote.k; start.k += known[c++])
        clusters[places[c] = start.k] = c;
    for (size_t i = 0; i < self->views.rows; start.rows += wanted[i++]) {
        wanted[i] = known[labels[i]];
        start.labels[start.rows] = places[labels[i]];
    }
    NCE_TRY(nce_source_select(context, &part.sample.rows, wanted));
    part.sources[NCE_DATA] = part.sample.rows;
    part.sources[NCE_DATA].is_data = true;
    NCE_TRY(nce_head_apply(context, &part));
    nce_clusters fit;
    double *posterior;
    NCE_TRY(nce_fit_by_head(context, &part, &start, &fit));
    NCE_NEW(context, posterior, start.rows * start.k);
    NCE_TRY(nce_clusters_posterior(context, &fit, &part.sample.rows, posterior, NULL));
    return replace_targets(context, posterior, &start, wanted, clusters, &self->vote);
}
