/* Clusters by a vote of many partitions of the sample. It needs no head. */
#ifndef NCE_TASKS_CLUSTER_VOTE_H
#define NCE_TASKS_CLUSTER_VOTE_H

#include "stats/hierarchy.h"
#include "tasks/cluster/clusters.h"

/* The rows of a small cluster have neighbours outside it, but are seldom theirs in turn. So a pair
 * of which only one row is near the other counts this much. */
#define NCE_ONE_WAY 0.15

enum { NCE_MOST_VIEWS = 3, NCE_VIEW_AXES = 64 };

/* One way to measure distance. The points are centred, in their principal axes, and have a mean
 * squared length of 1. */
typedef struct nce_view {
    nce_source points;
    nce_nearest nearest;
    nce_neighbours graph; /* on which partitions are judged */
} nce_view;

typedef struct nce_views {
    size_t count, rows;
    bool by_angle; /* all but the first are of rows that are divided by their lengths */
    nce_view each[NCE_MOST_VIEWS];
} nce_views;

/* views.c. The first gives the sample's first `most` principal components, about their medians. */
nce_status nce_project_sample(nce_context *context, const nce_subsample *sample, size_t most,
                              bool by_angle, nce_projection *projection, double **coordinates);
nce_status nce_make_points(nce_context *context, const nce_subsample *sample, size_t most,
                           bool by_angle, nce_source *points);
nce_status nce_view_of(nce_context *context, const nce_source *points, nce_view *self);
/* The first view is of the `plain` points. */
nce_status nce_make_views(nce_context *context, const nce_subsample *sample,
                          const nce_source *plain, bool by_angle, nce_views *self);
/* Gives the graphs of the views as many neighbours as clusters of that size allow. */
nce_status nce_link_views(nce_context *context, nce_views *self, size_t cluster_rows);
/* Means over the views: geometric of the share of pairs that the labels part, which is never 0, and
 * plain of their modularity. */
nce_status nce_judge_labels(nce_context *context, const nce_views *self, const size_t *labels,
                            size_t k, double *cut, double *modularity);

/* smoothing.c: points that are averaged over their neighbours again and again. */
typedef struct nce_smoothing {
    const nce_source *points;
    nce_neighbours graph;
    size_t rounds;
    bool flat; /* they lie in a few dimensions, where length matters as much as direction */
    nce_source now, spare, unit; /* `unit` is `now`, with rows of length 1 */
} nce_smoothing;

nce_status nce_smoothing_new(nce_context *context, const nce_source *points,
                             const nce_neighbours *graph, size_t k, nce_smoothing *self);
/* Goes on until it has made that many rounds. */
nce_status nce_smooth(nce_context *context, size_t rounds, nce_smoothing *self);
/* The small groups that a hierarchy of up to k clusters starts from. */
nce_status nce_smoothed_groups(nce_context *context, const nce_smoothing *self, size_t k,
                               nce_groups *groups);

/* blob.c: whether the points have any clusters, and whether the rows' angles show them too. */
nce_status nce_test_for_clusters(nce_context *context, const nce_subsample *sample,
                                 const nce_source *points, bool *found, bool *by_angle);
/* Gaussian points with the variances of those. Each `stream` gives others. */
nce_status nce_draw_blob(nce_context *context, const nce_source *points, size_t stream,
                         nce_source *blob);

/* stability.c: the number of clusters, from `least` to `most`, on which independent runs agree
 * best. It saves the table of choices. */
size_t nce_most_clusters(size_t rows);
nce_status nce_choose_by_stability(nce_context *context, const nce_views *views, size_t least,
                                   size_t most, size_t *k);

typedef struct nce_vote {
    const nce_views *views;
    size_t k, voters;
    size_t *ballots;   /* voters × rows */
    double *posterior; /* rows × k */
    bool is_revised;   /* by a head, or by labels */
} nce_vote;

/* voters.c: fills in the ballots. */
nce_status nce_gather_ballots(nce_context *context, const nce_source *sample, size_t restarts,
                              nce_vote *self);
/* vote.c: all of it. */
nce_status nce_hold_vote(nce_context *context, const nce_source *sample, const nce_views *views,
                         size_t k, size_t restarts, nce_vote *self);
/* Each row's likeliest cluster. */
nce_status nce_vote_labels(nce_context *context, const nce_vote *self, size_t **labels);
/* How alike the rows are, from 0 to 1, as a positive definite kernel: `out` is count × others. */
nce_status nce_vote_kernel(nce_context *context, const nce_vote *self, const size_t *rows,
                           size_t count, const size_t *other_rows, size_t others, double *out);

/* rule.c: prototypes that give the sample about that posterior. */
nce_status nce_fit_prototypes(nce_context *context, const nce_subsample *sample,
                              const nce_vote *vote, nce_clusters *clusters);

#endif
