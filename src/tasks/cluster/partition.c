/* Clusters with no head. Several methods each propose a partition, and the pairs of neighbours
 * choose among them. Where good proposals disagree, a row is in doubt. */
#include "core/linalg.h"
#include "tasks/cluster/pairs.h"

#include <math.h>
#include <string.h>

enum { MOST_NEIGHBOURS = 20, MOST_PROPOSALS = 15, RESTARTS_A_START = 3 };
enum { FEWEST_PIECES = 150, PIECES_A_CLUSTER = 4, MOST_SPECTRAL = 100 };
static const size_t ROUNDS[] = {4, 12, 32, 100};
/* The rows of a small cluster have neighbours outside it, but are seldom theirs in turn. */
static const double ONE_WAY = 0.15;
/* A proposal that scores this much less than the best has 1/e of its say in the targets. */
static const double TOLERANCE = 0.3;

typedef struct proposals {
    const nce_source *points;
    nce_neighbours graph;
    size_t k, starts, count;
    size_t *labels; /* a row of them for each */
    double scores[MOST_PROPOSALS];
} proposals;

static size_t *labels_of(const proposals *self, size_t proposal)
{
    return self->labels + proposal * self->points->rows;
}

/* Few parted pairs and much explained variance are good. Equal sizes earn more the more exactly
 * equal they are, since that is seldom chance; so they count for little among unequal clusters. */
static double score(nce_partition_stats stats, size_t rows)
{
    return log(stats.explained + 1e-12) - log(stats.cut + 0.003 + 1 / (double)rows) -
           0.45 * log(stats.imbalance + 0.01);
}

static nce_status add_proposal(nce_context *context, proposals *self)
{
    size_t *labels = labels_of(self, self->count);
    nce_partition_stats stats;
    NCE_TRY(nce_neighbours_vote(context, &self->graph, self->k, labels));
    NCE_TRY(nce_measure_partition(context, self->points, &self->graph, labels, self->k, &stats));
    self->scores[self->count++] = score(stats, self->points->rows);
    return nce_context_progress(context, "comparing partitions",
                                (double)self->count / MOST_PROPOSALS);
}

static nce_status propose_by_kmeans(nce_context *context, proposals *self, const nce_source *points,
                                    bool *crowded)
{
    nce_allocation *mark = nce_memory_mark(context);
    nce_kmeans kmeans;
    NCE_TRY(nce_kmeans_fit(context, points, self->k, self->starts, true, &kmeans));
    memcpy(labels_of(self, self->count), nce_kmeans_labels(&kmeans, kmeans.best),
           points->rows * sizeof(size_t));
    *crowded = kmeans.crowded;
    nce_memory_release(context, mark);
    return add_proposal(context, self);
}

/* Spectral clustering (Ng, Jordan and Weiss 2002), of the graph between pieces of a tree. */
static nce_status propose_by_spectrum(nce_context *context, proposals *self,
                                      const nce_groups *groups, const nce_merge *merges)
{
    const nce_neighbours *graph = &self->graph;
    const size_t count = nce_min(groups->count, nce_max(FEWEST_PIECES, PIECES_A_CLUSTER * self->k));
    size_t *pieces;
    double *links, *degrees;
    nce_source embedding;
    NCE_NEW(context, pieces, graph->rows);
    NCE_NEW(context, links, count * count);
    NCE_NEW(context, degrees, count);
    NCE_TRY(nce_cut_tree(context, groups, merges, count, pieces));
    for (size_t i = 0; i < graph->rows; i++)
        degrees[pieces[i]] += graph->degrees[i];
    for (size_t i = 0; i < graph->rows; i++)
        for (size_t e = graph->first[i]; e < graph->first[i + 1]; e++) {
            const size_t a = pieces[i], b = pieces[graph->edges[e].row];
            links[a * count + b] +=
                graph->degrees[i] * graph->edges[e].share / sqrt(degrees[a] * degrees[b]);
        }
    NCE_TRY(nce_eigen(context, links, count, degrees));
    NCE_TRY(nce_points_new(context, graph->rows, self->k, &embedding));
    for (size_t i = 0; i < graph->rows; i++)
        for (size_t c = 0; c < self->k; c++)
            nce_point(&embedding, i)[c] = (float)links[c * count + pieces[i]];
    NCE_TRY(nce_unit_points(context, &embedding, &embedding));
    return propose_by_kmeans(context, self, &embedding, &(bool){false});
}

static nce_status propose_by_trees(nce_context *context, proposals *self,
                                   const nce_smoothing *smoothed)
{
    nce_allocation *mark = nce_memory_mark(context);
    nce_groups groups;
    nce_merge *merges;
    NCE_TRY(nce_smoothed_groups(context, smoothed, &self->graph, self->k, &groups));
    for (nce_linkage linkage = NCE_WARD; linkage <= NCE_AVERAGE; linkage++) {
        NCE_TRY(nce_agglomerate(context, &groups, linkage, &merges));
        NCE_TRY(nce_cut_tree(context, &groups, merges, self->k, labels_of(self, self->count)));
        NCE_TRY(add_proposal(context, self));
        if (linkage == NCE_WARD && smoothed->rounds <= ROUNDS[1] && self->k <= MOST_SPECTRAL)
            NCE_TRY(propose_by_spectrum(context, self, &groups, merges));
    }
    nce_memory_release(context, mark);
    return NCE_OK;
}

static nce_status propose(nce_context *context, const nce_source *sample, proposals *self)
{
    nce_smoothing smoothed;
    bool crowded;
    NCE_TRY(propose_by_kmeans(context, self, self->points, &crowded));
    if (crowded)
        return nce_refuse_crowded(context, sample, self->k);
    NCE_TRY(nce_smoothing_new(context, self->points, self->k, &smoothed));
    NCE_TRY(nce_smooth(context, self->points, &self->graph, 1, &smoothed));
    NCE_TRY(propose_by_kmeans(context, self, &smoothed.now, &crowded));
    for (size_t r = 0; r < NCE_LENGTH(ROUNDS); r++) {
        NCE_TRY(nce_smooth(context, self->points, &self->graph, ROUNDS[r], &smoothed));
        NCE_TRY(propose_by_trees(context, self, &smoothed));
        if (r + 1 < NCE_LENGTH(ROUNDS))
            NCE_TRY(propose_by_kmeans(context, self, &smoothed.unit, &crowded));
    }
    return NCE_OK;
}

/* A row gets the shares that its cluster in a proposal has in the best one's clusters. Those make
 * up half of its target, so the best proposal's label still leads. */
static nce_status set_targets(nce_context *context, const proposals *self, size_t best,
                              const nce_source *targets)
{
    const size_t k = self->k, rows = targets->rows, *chosen = labels_of(self, best);
    double weights[MOST_PROPOSALS], *overlaps, *sizes;
    for (size_t p = 0; p < self->count; p++)
        weights[p] = fmax(self->scores[p], -1e9) / TOLERANCE;
    nce_softmax(weights, self->count);
    NCE_NEW(context, overlaps, k * k + k);
    sizes = overlaps + k * k;
    for (size_t i = 0; i < rows; i++)
        nce_source_column(targets, chosen[i])[i] = 0.5;
    for (size_t p = 0; p < self->count; p++) {
        const size_t *labels = labels_of(self, p);
        memset(overlaps, 0, (k * k + k) * sizeof *overlaps);
        for (size_t i = 0; i < rows; i++) {
            overlaps[chosen[i] * k + labels[i]] += weights[p] / 2;
            sizes[labels[i]] += 1;
        }
        for (size_t c = 0; c < k; c++)
            for (size_t i = 0; i < rows; i++)
                nce_source_column(targets, c)[i] += overlaps[c * k + labels[i]] / sizes[labels[i]];
    }
    return NCE_OK;
}

nce_status nce_partition_by_pairs(nce_context *context, const nce_source *sample, size_t restarts,
                                  const nce_source *points, size_t k, size_t **labels,
                                  nce_source *targets)
{
    const size_t rows = points->rows;
    proposals all = {points, .k = k, .starts = nce_max(1, restarts / RESTARTS_A_START)};
    NCE_NEW(context, *labels, rows);
    NCE_TRY(nce_source_new(context, NCE_COLUMNS, rows, k, targets));
    nce_allocation *mark = nce_memory_mark(context);
    NCE_NEW(context, all.labels, MOST_PROPOSALS * rows);
    all.count = k == 1;
    if (k > 1) {
        NCE_TRY(nce_context_progress(context, "finding neighbours", 0));
        NCE_TRY(nce_neighbours_new(context, points,
                                   nce_min(MOST_NEIGHBOURS, nce_max(1, rows / k - 1)), ONE_WAY,
                                   &all.graph));
        NCE_TRY(propose(context, sample, &all));
    }
    const size_t best = nce_argmax(all.scores, all.count);
    memcpy(*labels, labels_of(&all, best), rows * sizeof **labels);
    NCE_TRY(set_targets(context, &all, best, targets));
    nce_memory_release(context, mark);
    return NCE_OK;
}
