/* What the steps of a clustering share. docs/methods/clustering.md describes the steps.
 *
 * All of them see features that are centred, and scaled to a mean squared length of 16. */
#ifndef NCE_TASKS_CLUSTERING_H
#define NCE_TASKS_CLUSTERING_H

#include "stats/labels.h"
#include "tasks/cluster/vote.h"

#include "tasks/options.h"
#include <nce/cluster.h>

struct nce_cluster_options {
    const nce_option *table;
    NCE_CLUSTER_OPTIONS(NCE_OPTION_FIELD)
    const nce_table *labels, *reference, *reference_labels, *weight, *bias;
    /* If not 0, the fit sees no more of the data, which are their own reference. */
    size_t fitted_rows;
    bool is_start; /* its caller improves it, and judges the result */
};

/* Whether the user has asked for the head's mixture to fit every cluster, with no neighbours. */
static inline bool nce_is_all_by_head(const nce_cluster_options *self)
{
    return self->rank != NCE_RANK_AUTO ||
           (!self->novel_classes && (self->weight || self->reference_labels));
}

/* cluster.c: the checks that need no rows; and nce_cluster as a step of another task. */
nce_status nce_cluster_check(nce_context *context, const nce_cluster_options *options);
nce_status nce_cluster_rows(nce_context *context, const nce_cluster_options *options,
                            const nce_table *features);

/* Each class has a line of cols + 1 numbers: its weights, then its bias. */
typedef struct nce_head {
    size_t classes;
    double *lines;
    double *labels;       /* as the user knows the classes */
    double *shares;       /* the mean posterior of the noise */
    nce_source unadapted; /* with no reference: its posterior on the sample, as it was given */
} nce_head;

enum { NCE_DATA, NCE_REFERENCE, NCE_MOST_SOURCES };

/* The user's labels on some of the rows. */
typedef struct nce_given_labels {
    nce_table table;
    nce_labels read; /* of no classes if there are none; a row without one has the class `count` */
    size_t rows;     /* that have one */
} nce_given_labels;

typedef struct nce_clustering {
    const nce_cluster_options *options;
    const size_t *kept; /* the user's number for each row, if empty ones were left out */
    nce_given_labels given;
    size_t cols;
    nce_source sources[NCE_MOST_SOURCES]; /* the data, then the noise */
    size_t count;
    nce_source all; /* of the data */
    nce_subsample sample;
    nce_source typical; /* the sample, before it gained the labelled rows or lost copies */
    /* NULL, or the row of the sample that stands for each that it had before it lost copies. */
    size_t *stand_ins, drawn_rows;
    nce_views views; /* of the sample; none for a baseline, or if the head decides all */
    nce_vote vote;
    bool has_estimate; /* of errors */
    nce_head head;
    nce_source classes; /* the head's posterior on the sample */
} nce_clustering;

/* features.c. Empty rows are an error without `kept`. With it, if there are any, the table becomes
 * a copy of the others, which it lists. */
nce_status nce_features_check(nce_context *context, nce_table *features, size_t **kept);
/* Checks the tables, and makes them copies if columns or rows are left out. */
nce_status nce_features_prepare(nce_context *context, const nce_cluster_options *options,
                                nce_table *features, nce_table *reference, size_t **kept);
/* Fills in what follows the labels, up to the sample. */
nce_status nce_clustering_open(nce_context *context, const nce_table *features,
                               nce_clustering *self);

/* copies.c. Copies would be each other's neighbours, so the sample keeps one, and those with
 * labels. A pile that would fill half a cluster keeps a cluster's worth. It stays as it is if few
 * rows would remain. */
nce_status nce_drop_copies(nce_context *context, nce_clustering *self);
/* Gives a labelled row's class to its copies. */
nce_status nce_label_copies(nce_context *context, nce_clustering *self);

static inline size_t nce_users_row(const nce_clustering *self, size_t row)
{
    return self->kept ? self->kept[row] : row;
}

/* labelled.c. The first reads them for the `rows` that are kept of the user's `features`. */
nce_status nce_read_given_labels(nce_context *context, const nce_table *features, size_t rows,
                                 nce_clustering *self);
nce_status nce_sample_labelled_rows(nce_context *context, nce_clustering *self);
/* Of a row of the sample. */
bool nce_is_labelled(const nce_clustering *self, size_t row);
/* Lists those that are used, and inverts their kernel, with its noise. */
nce_status nce_invert_labelled(nce_context *context, const nce_clustering *self, size_t **rows,
                               size_t *count, double **inverse);
/* Revises the vote's posterior. Class c becomes cluster c. */
nce_status nce_use_labels(nce_context *context, nce_clustering *self);

/* The variance of a label about its class's score. */
#define NCE_LABEL_NOISE 0.1

/* Labels, as the others predict each. */
typedef struct nce_label_check {
    size_t count, wrong;
    size_t unsure; /* the only ones of their classes, which fell in a cluster with no name */
} nce_label_check;

/* interval.c: saves the check, and the interval for the errors if the labelled `rows` of the sample
 * look like a random draw, given the vote. */
nce_status nce_save_label_check(nce_context *context, const nce_clustering *self,
                                const size_t *rows, nce_label_check check);
/* The check is of the labels' own posterior, which the rule follows only roughly, for worse or for
 * better. This widens the interval, if there is one, by the errors that the posterior expects from
 * that. */
nce_status nce_allow_for_rule(nce_context *context, const nce_clustering *self,
                              const nce_clusters *rule);

enum { NCE_MOST_ASKED = 1000 };

/* ask.c: saves the rows whose labels would tell most, given the posterior on the sample. */
nce_status nce_ask_for_labels(nce_context *context, const nce_clustering *self,
                              const double *posterior);

/* tree.c: saves the order in which the clusters join. The groups' rows are the sample's. */
nce_status nce_save_tree(nce_context *context, const nce_clustering *self,
                         const nce_groups *clusters);

/* head.c: makes the head, and with it the sources' offsets and `classes`. */
nce_status nce_head_prepare(nce_context *context, nce_clustering *self);
nce_status nce_head_apply(nce_context *context, nce_clustering *self);

/* known.c: marks the clusters of the sample that the head knows, and counts them. */
nce_status nce_find_known(nce_context *context, const nce_clustering *self, const size_t *labels,
                          size_t k, bool *known, size_t *count);
/* Whether the head's revision of the vote's labels agrees as well with the head's own classes. */
nce_status nce_judge_revision(nce_context *context, const nce_clustering *self, const size_t *voted,
                              const size_t *revised, bool *is_better);

/* by_head.c: that mixture, from a partition of the sample; and from k-means, for the best k. */
nce_status nce_fit_by_head(nce_context *context, const nce_clustering *self,
                           const nce_kmeans *start, nce_clusters *clusters);
nce_status nce_compare_by_head(nce_context *context, const nce_clustering *self, const size_t *ks,
                               size_t count, nce_kmeans *starts, double *criteria);

/* The head sorts the rows of the clusters that it knows anew, as if they were all the data. */
nce_status nce_refit_known(nce_context *context, const nce_clustering *self, const size_t *labels,
                           const bool *known);

enum { NCE_ANCHOR_SETS = 2 };

/* The columns of the low-rank fits, as lines in the features and as stored rows. */
typedef struct nce_design {
    size_t k, anchors;
    double *lines;
    double *blends; /* NULL unless the anchors are blends, whose lines are zero */
    nce_source sources[NCE_MOST_SOURCES];
} nce_design;

/* anchors.c */
nce_status nce_group_by_classes(nce_context *context, const nce_clustering *self,
                                const nce_kmeans *like, nce_kmeans *kmeans);
nce_status nce_find_anchors(nce_context *context, const nce_clustering *self,
                            const nce_kmeans *kmeans, size_t start, double *anchors,
                            double *blends);
nce_status nce_make_design(nce_context *context, const nce_clustering *self,
                           const nce_kmeans *kmeans, size_t rank, bool blended, nce_design *out);

/* components.c: the fits by NCE. `kmeans` is that of the sample. */
nce_status nce_fit_at_ranks(nce_context *context, const nce_clustering *self,
                            const nce_kmeans *kmeans, const size_t *ranks, size_t count,
                            bool blended, nce_clusters *clusters);
nce_status nce_fit_at_full_rank(nce_context *context, const nce_clustering *self,
                                const nce_kmeans *kmeans, nce_clusters *clusters);

/* summary.c: sorts the clusters by size, and fills the result. */
nce_status nce_clustering_summarize(nce_context *context, const nce_clustering *self,
                                    nce_clusters *clusters);

#endif
