/* Rules that assign rows to clusters, and the steps that need only rows and such a rule. */
#ifndef NCE_TASKS_CLUSTER_CLUSTERS_H
#define NCE_TASKS_CLUSTER_CLUSTERS_H

#include "estimators/objective.h"
#include "stats/kmeans.h"
#include "stats/moments.h"
#include "tasks/cluster/prototypes.h"

/* Some of the data, for start values and summaries; and their principal axes. */
typedef struct nce_subsample {
    nce_source rows;
    nce_axes axes;
} nce_subsample;

typedef enum nce_cluster_form {
    NCE_SOFTMAXES, /* the mean of several softmaxes of linear functions */
    NCE_NEAREST,   /* the largest of k linear functions */
    NCE_GAUSSIANS, /* an nce_gmm */
    NCE_PROTOTYPES /* shares that are interpolated, and have no lines */
} nce_cluster_form;

/* A fitted rule for assigning rows: `members` groups of k lines. */
typedef struct nce_clusters {
    nce_cluster_form form;
    size_t k, members;
    double *lines;
    /* If there are `classes`, each line gains log Σ_l blend_l p_l, with p the posterior of `head`.
     */
    size_t classes;
    double *head;
    double *blends;
    nce_prototypes prototypes;
    double objective; /* the members' mean */
    double least_objective;
    bool converged;
} nce_clusters;

typedef struct nce_cluster_method {
    const char *name;
    nce_cluster_form form;
    bool isotropic;
} nce_cluster_method;

/* clusters.c */
nce_status nce_cluster_method_named(nce_context *context, const char *name,
                                    const nce_cluster_method **method);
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

/* predict.c: a fit's rule, and features as that takes them. */
nce_status nce_load_clusters(nce_context *context, const nce_result *fit, size_t cols,
                             nce_clusters *clusters);
/* With `kept`, the features are checked and may become a copy, and it lists the rows that are not
 * empty, if any is. */
nce_status nce_open_saved_rows(nce_context *context, const nce_result *fit, nce_table *features,
                               size_t **kept, nce_source *source);
/* Sets a prediction's clusters and its estimate of errors, if the fit has one. */
nce_status nce_set_clusters(nce_context *context, const nce_result *fit, const double *posterior,
                            size_t rows, size_t k);
/* A public call that adds to a prediction runs between these, and has it as its result. */
nce_status nce_amend_begin(nce_context *context, nce_result *prediction);
nce_status nce_amend_end(nce_context *context, nce_status status);

/* rule.c: raises those of the first `count` clusters that no row of the sample falls in, until one
 * does. */
nce_status nce_fill_empty_clusters(nce_context *context, const nce_subsample *self, size_t count,
                                   nce_clusters *clusters);

/* outliers.c: saves k centres, and how far the sample's rows are from them. */
nce_status nce_save_centres(nce_context *context, const nce_source *sample, const double *centres,
                            size_t k);
/* Gives each row the share of the fitted ones that are nearer to a centre. */
nce_status nce_score_outliers(nce_context *context, const nce_result *fit, const nce_source *source,
                              size_t k, double *scores);

/* baselines.c. The criterion is the BIC over two, and NaN for k-means. */
nce_status nce_fit_baseline(nce_context *context, const nce_cluster_method *method,
                            const nce_source *data, size_t k, size_t restarts,
                            nce_clusters *clusters, double *criterion);
/* The k lines of which the largest at a row is that of the nearest centre. */
nce_status nce_centre_lines(nce_context *context, const double *centres, size_t k, size_t cols,
                            double **lines);
nce_status nce_refuse_crowded(nce_context *context, const nce_source *rows, size_t k);
nce_status nce_kmeans_checked(nce_context *context, const nce_source *source, size_t k,
                              size_t restarts, nce_kmeans *kmeans);

#endif
