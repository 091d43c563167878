/* The partitions that vote. None of these methods is good on all data, and each sees every view. */
#include "stats/communities.h"
#include "stats/discriminants.h"
#include "tasks/cluster/vote.h"

#include <string.h>

enum { VOTERS_A_VIEW = 16, SMOOTHING_NEIGHBOURS = 20, RESTARTS_A_START = 8, GAUSSIAN_ROUNDS = 12 };

/* After so many rounds of averaging, these methods vote. */
static const struct {
    size_t rounds;
    bool kmeans, ward, average;
} STAGES[] = {{1, .kmeans = true},
              {4, true, true},
              {12, false, true, true},
              {32, false, true, true},
              {100, .ward = true}};

/* Communities are looked for among so many neighbours, and so many for each cluster are joined. */
static const struct {
    size_t neighbours;
    double one_way;
    size_t pieces;
} GRAPHS[] = {{8, 1, 1}, {15, NCE_ONE_WAY, 1}, {30, NCE_ONE_WAY, 1}, {15, NCE_ONE_WAY, 3}};

typedef struct polling {
    nce_vote *vote;
    const nce_view *view;
    size_t starts;
    nce_neighbours graph;
} polling;

static size_t *next_ballot(const polling *self)
{
    NCE_ASSERT(self->vote->voters < VOTERS_A_VIEW * self->vote->views->count);
    return self->vote->ballots + self->vote->voters * self->graph.rows;
}

/* A partition that has lost a cluster has no vote. */
static nce_status cast(nce_context *context, const polling *self)
{
    const size_t *labels = next_ballot(self);
    size_t count = 0;
    bool *seen;
    NCE_NEW(context, seen, self->vote->k);
    for (size_t i = 0; i < self->graph.rows; seen[labels[i++]] = true)
        count += !seen[labels[i]];
    self->vote->voters += count == self->vote->k;
    const double most = VOTERS_A_VIEW * (double)self->vote->views->count;
    return nce_context_progress(context, "voting", (double)self->vote->voters / most);
}

/* For methods that know nothing of the neighbours, those first mend single labels. */
static nce_status mend_and_cast(nce_context *context, const polling *self)
{
    NCE_TRY(nce_neighbours_vote(context, &self->graph, self->vote->k, next_ballot(self)));
    return cast(context, self);
}

static nce_status by_kmeans(nce_context *context, const polling *self, const nce_source *points,
                            bool *crowded)
{
    nce_allocation *mark = nce_memory_mark(context);
    nce_kmeans kmeans;
    NCE_TRY(nce_kmeans_fit(context, points, self->vote->k, self->starts, true, &kmeans));
    memcpy(next_ballot(self), nce_kmeans_labels(&kmeans, kmeans.best),
           points->rows * sizeof(size_t));
    *crowded = kmeans.crowded;
    nce_memory_release(context, mark);
    return mend_and_cast(context, self);
}

static nce_status by_tree(nce_context *context, const polling *self, const nce_groups *groups,
                          nce_linkage linkage)
{
    nce_merge *merges;
    NCE_TRY(nce_agglomerate(context, groups, linkage, &merges));
    NCE_TRY(nce_cut_tree(context, groups, merges, self->vote->k, next_ballot(self)));
    return mend_and_cast(context, self);
}

static nce_status by_smoothing(nce_context *context, const polling *self)
{
    nce_smoothing smoothed;
    NCE_TRY(
        nce_smoothing_new(context, &self->view->points, &self->graph, self->vote->k, &smoothed));
    for (size_t s = 0; s < NCE_LENGTH(STAGES); s++) {
        nce_allocation *mark = nce_memory_mark(context);
        nce_groups groups;
        NCE_TRY(nce_smooth(context, STAGES[s].rounds, &smoothed));
        if (STAGES[s].kmeans)
            NCE_TRY(by_kmeans(context, self, s && !smoothed.flat ? &smoothed.unit : &smoothed.now,
                              &(bool){false}));
        if (STAGES[s].ward) {
            NCE_TRY(nce_smoothed_groups(context, &smoothed, self->vote->k, &groups));
            NCE_TRY(by_tree(context, self, &groups, NCE_WARD));
        }
        if (STAGES[s].average)
            NCE_TRY(by_tree(context, self, &groups, NCE_AVERAGE));
        nce_memory_release(context, mark);
    }
    return NCE_OK;
}

/* A run that finds too few communities has no vote. */
static nce_status by_communities(nce_context *context, const polling *self)
{
    const size_t k = self->vote->k, rows = self->graph.rows;
    nce_neighbours graphs[NCE_LENGTH(GRAPHS)];
    nce_communities runs[NCE_LENGTH(GRAPHS)];
    for (size_t g = 0; g < NCE_LENGTH(GRAPHS); g++) {
        NCE_TRY(nce_neighbours_new(context, &self->view->nearest, GRAPHS[g].neighbours,
                                   GRAPHS[g].one_way, graphs + g));
        runs[g] = (nce_communities){graphs + g, .wanted = nce_min(rows, GRAPHS[g].pieces * k)};
    }
    NCE_TRY(nce_find_communities(context, runs, NCE_LENGTH(runs)));
    for (const nce_communities *run = runs; run < runs + NCE_LENGTH(runs); run++) {
        nce_groups groups;
        nce_merge *merges;
        if (run->count < k)
            continue;
        NCE_TRY(
            nce_group_by_labels(context, &self->view->points, run->labels, run->count, &groups));
        NCE_TRY(nce_agglomerate_links(context, &groups, run->graph, &merges));
        NCE_TRY(nce_cut_tree(context, &groups, merges, k, next_ballot(self)));
        NCE_TRY(cast(context, self));
    }
    return NCE_OK;
}

/* Gaussians with one covariance, from the clusters of the voter so many `back`. */
static nce_status by_gaussians(nce_context *context, const polling *self, size_t back)
{
    const size_t voter = nce_max(self->vote->voters, back) - back;
    size_t *labels = next_ballot(self);
    memmove(labels, self->vote->ballots + voter * self->graph.rows,
            self->graph.rows * sizeof *labels);
    NCE_TRY(nce_fit_tied_gaussians(context, &self->view->points, NCE_VIEW_AXES, self->vote->k,
                                   GAUSSIAN_ROUNDS, labels));
    return cast(context, self);
}

nce_status nce_gather_ballots(nce_context *context, const nce_source *sample, size_t restarts,
                              nce_vote *self)
{
    const nce_views *views = self->views;
    NCE_NEW(context, self->ballots, VOTERS_A_VIEW * views->count * views->rows);
    for (const nce_view *view = views->each; view < views->each + views->count; view++) {
        nce_allocation *mark = nce_memory_mark(context);
        polling poll = {self, view, nce_max(1, restarts / RESTARTS_A_START)};
        bool crowded;
        NCE_TRY(
            nce_neighbours_new(context, &view->nearest,
                               nce_min(SMOOTHING_NEIGHBOURS, nce_max(2, views->rows / self->k) - 1),
                               NCE_ONE_WAY, &poll.graph));
        NCE_TRY(by_kmeans(context, &poll, &view->points, &crowded));
        if (crowded && view == views->each)
            return nce_refuse_crowded(context, sample, self->k);
        NCE_TRY(by_gaussians(context, &poll, 1));
        NCE_TRY(by_smoothing(context, &poll));
        NCE_TRY(by_communities(context, &poll));
        NCE_TRY(by_gaussians(context, &poll, 2));
        nce_memory_release(context, mark);
    }
    return NCE_OK;
}
