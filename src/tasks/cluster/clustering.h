/* What the steps of a clustering share. docs/clustering-method.md describes the steps.
 *
 * All of them see features that are centred, and scaled to a mean squared length of 16. */
#ifndef NCE_TASKS_CLUSTERING_H
#define NCE_TASKS_CLUSTERING_H

#include "estimators/problem.h"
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
    double *labels; /* as the user knows the classes */
    double *shares; /* the mean posterior of the noise */
} nce_head;

enum { NCE_DATA, NCE_REFERENCE, NCE_NOVEL, NCE_MOST_SOURCES };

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
/* Fits `classes` lines by multinomial logistic regression. */
nce_status nce_head_fit(nce_context *context, const nce_source *sources, size_t count,
                        size_t classes, double *lines);

/* novel.c: adds clusters unlike the reference to it and to the head. */
nce_status nce_add_novel_classes(nce_context *context, nce_clustering *self,
                                 const nce_kmeans *kmeans);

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
nce_status nce_kmeans_checked(nce_context *context, const nce_clustering *self,
                              const nce_source *source, size_t k, nce_kmeans *kmeans);

/* clusters.c */
nce_status nce_cluster_form_of(nce_context *context, const char *method, nce_cluster_form *form);
size_t nce_clusters_width(const nce_clusters *self, size_t cols);
/* Gives rows × k probabilities, and if `log_density` is not NULL, that of NCE_GAUSSIANS. */
nce_status nce_clusters_posterior(nce_context *context, const nce_clusters *self,
                                  const nce_source *source, double *posterior, double *log_density);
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
