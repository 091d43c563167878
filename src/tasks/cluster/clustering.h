/* What the steps of a clustering share. docs/clustering-method.md describes the steps.
 *
 * All of them see features that are centred, and scaled to a mean squared length of 16. */
#ifndef NCE_TASKS_CLUSTERING_H
#define NCE_TASKS_CLUSTERING_H

#include "estimators/problem.h"
#include "stats/hierarchy.h"
#include "stats/kmeans.h"
#include "stats/moments.h"

#include <nce/cluster.h>

struct nce_cluster_options {
    size_t least_k, most_k, rank, restarts;
    const char *method;
    const nce_table *reference, *labels, *weight, *bias;
    bool novel_classes;
    double ridge; /* NaN for the default */
    size_t
        fitted_rows; /* if not 0, the fit sees no more of the data, which are their own reference */
};

/* Whether the user has asked for the poster's fit of every cluster, with no neighbours. */
static inline bool nce_is_all_by_head(const nce_cluster_options *self)
{
    return self->rank != NCE_RANK_AUTO || (!self->novel_classes && (self->weight || self->labels));
}

/* options.c */
nce_cluster_options nce_cluster_defaults(void);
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

typedef struct nce_clustering {
    const nce_cluster_options *options;
    size_t cols;
    nce_source sources[NCE_MOST_SOURCES]; /* the data, then the noise */
    size_t count;
    nce_source all;    /* of the data */
    nce_source sample; /* of the data, for start values and summaries */
    nce_axes axes;
    nce_head head;
    nce_source classes; /* the head's posterior on the sample */
} nce_clustering;

typedef enum nce_cluster_form {
    NCE_SOFTMAXES, /* the mean of several softmaxes of linear functions */
    NCE_NEAREST,   /* the largest of k linear functions */
    NCE_GAUSSIANS  /* an nce_gmm */
} nce_cluster_form;

/* A fitted rule for assigning rows: `members` groups of k lines. */
typedef struct nce_clusters {
    nce_cluster_form form;
    size_t k, members;
    double *lines;
    /* If there are `classes`, each line gains log Σ_l blend_l p_l, with p the posterior of `head`.
     */
    size_t classes;
    const double *head;
    double *blends;
    double objective; /* the members' mean */
    double least_objective;
    bool converged;
} nce_clusters;

/* features.c. Empty rows are an error without `kept`. With it, if there are any, the table becomes
 * a copy of the others, which it lists. */
nce_status nce_features_check(nce_context *context, nce_table *features, size_t **kept);
/* Checks the tables, and makes them copies if columns or rows are left out. */
nce_status nce_features_take(nce_context *context, const nce_cluster_options *options,
                             nce_table *features, nce_table *reference);
nce_status nce_clustering_open(nce_context *context, const nce_cluster_options *options,
                               const nce_table *features, nce_clustering *self);

/* head.c: makes the head, and with it the sources' offsets and `classes`. */
nce_status nce_head_prepare(nce_context *context, nce_clustering *self);
nce_status nce_head_apply(nce_context *context, nce_clustering *self);

/* familiar.c: marks the clusters of the sample that the head knows, and counts them. */
nce_status nce_find_known(nce_context *context, const nce_clustering *self, const size_t *labels,
                          size_t k, bool *known, size_t *count);

/* pairs.c: the sample as the points among which neighbours are found. They are centred, in their
 * principal axes, and have a mean squared length of 1. `by_angle` divides each row by its length.
 */
nce_status nce_make_points(nce_context *context, const nce_clustering *self, bool by_angle,
                           nce_source *points);

/* What the pairs of neighbours say of a partition. */
typedef struct nce_partition_stats {
    double cut;       /* the share of pairs that it parts */
    double explained; /* the share of the variance that lies between its clusters */
    double imbalance; /* log k less the entropy of its clusters' shares; infinite if one is empty */
} nce_partition_stats;

nce_status nce_measure_partition(nce_context *context, const nce_source *points,
                                 const nce_neighbours *graph, const size_t *labels, size_t k,
                                 nce_partition_stats *stats);

/* Points that are averaged over their neighbours again and again. */
typedef struct nce_smoothing {
    size_t rounds;
    bool flat; /* they lie in a few dimensions, where length matters as much as direction */
    nce_source now, spare, unit; /* `unit` is `now`, with rows of length 1 */
} nce_smoothing;

nce_status nce_smoothing_new(nce_context *context, const nce_source *points, size_t k,
                             nce_smoothing *self);
/* Goes on until it has made that many rounds. */
nce_status nce_smooth(nce_context *context, const nce_source *points, const nce_neighbours *graph,
                      size_t rounds, nce_smoothing *self);
/* The small groups that a hierarchy of up to k clusters starts from. */
nce_status nce_smoothed_groups(nce_context *context, const nce_smoothing *self,
                               const nce_neighbours *graph, size_t k, nce_groups *groups);

/* number.c: makes the points, by their angles if that suits them, and tests whether they have any
 * clusters. */
nce_status nce_survey_points(nce_context *context, const nce_clustering *self, nce_source *points,
                             bool *found);
/* How well each of `count` numbers of clusters suits. The lowest is best. */
nce_status nce_compare_numbers(nce_context *context, const nce_source *points, const size_t *ks,
                               size_t count, double *criteria);

/* partition.c: the sample's labels, and as k stored columns, each row's share in each cluster. */
nce_status nce_partition_by_pairs(nce_context *context, const nce_clustering *self,
                                  const nce_source *points, size_t k, size_t **labels,
                                  nce_source *targets);

/* rule.c: the softmax of the features that gives the sample those shares. */
nce_status nce_fit_rule(nce_context *context, const nce_clustering *self, const nce_source *targets,
                        nce_clusters *clusters);
/* Raises the constants of clusters that no row of the sample falls in, until one does. */
nce_status nce_fill_empty_clusters(nce_context *context, const nce_clustering *self,
                                   nce_clusters *clusters);

/* by_head.c: the poster's fit, from a partition of the sample; and from k-means, for the best k. */
nce_status nce_fit_by_head(nce_context *context, const nce_clustering *self,
                           const nce_kmeans *start, nce_clusters *clusters);
nce_status nce_compare_by_head(nce_context *context, const nce_clustering *self, const size_t *ks,
                               size_t count, nce_kmeans *starts, double *criteria);

/* The head sorts the rows of the clusters that it knows anew, as if they were all the data. */
nce_status nce_refit_known(nce_context *context, const nce_clustering *self, const size_t *labels,
                           const bool *known, const nce_source *targets);

/* outliers.c: saves k centres, and how far the sample's rows are from them. */
nce_status nce_save_centres(nce_context *context, const nce_source *sample, const double *centres,
                            size_t k);
/* Gives each row the share of the fitted ones that are nearer to a centre. */
nce_status nce_score_outliers(nce_context *context, const nce_result *fit, const nce_source *source,
                              size_t k, double *scores);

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

/* baselines.c. The criterion is the BIC over two, and NaN for k-means. */
nce_status nce_fit_baseline(nce_context *context, const nce_clustering *self, size_t k,
                            nce_clusters *clusters, double *criterion);
nce_status nce_refuse_crowded(nce_context *context, const nce_clustering *self, size_t k);
nce_status nce_kmeans_checked(nce_context *context, const nce_clustering *self,
                              const nce_source *source, size_t k, nce_kmeans *kmeans);

/* clusters.c */
nce_status nce_cluster_form_of(nce_context *context, const char *method, nce_cluster_form *form);
size_t nce_clusters_width(const nce_clusters *self, size_t cols);
/* Gives rows × k probabilities, and if `log_density` is not NULL, that of NCE_GAUSSIANS. */
nce_status nce_clusters_posterior(nce_context *context, const nce_clusters *self,
                                  const nce_source *source, double *posterior, double *log_density);
/* For each cluster: the total of its rows, and then their number, and their likely errors. */
nce_status nce_clusters_tally(nce_context *context, const nce_clusters *self,
                              const nce_source *source, double **tallies);
/* Adds that gain to `count` vectors. `posterior` is room for the classes' vectors, and `count`
 * more. */
void nce_add_blends(const nce_block *block, const nce_lines *head, const double *blends,
                    size_t count, double *posterior, double *terms);
/* Line order[c] of the member becomes its line c. */
nce_status nce_clusters_reorder(nce_context *context, nce_clusters *self, size_t cols,
                                size_t member, const size_t *order);

/* view.c: saves the plane of the plot, given the posterior on the sample. */
nce_status nce_find_view(nce_context *context, const nce_clustering *self,
                         const nce_clusters *clusters, const double *posterior);

/* summary.c: sorts the clusters by size, and fills the result. */
nce_status nce_clustering_summarize(nce_context *context, const nce_clustering *self,
                                    nce_clusters *clusters);

#endif
