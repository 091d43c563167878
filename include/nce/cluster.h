/* Clustering of embeddings: by their neighbours, and by the network's head where it knows them
 * (Matsuda and Hyvärinen 2019). */
#ifndef NCE_CLUSTER_H
#define NCE_CLUSTER_H

#include <nce/result.h>
#include <nce/table.h>

/* Options keep the tables and strings that they are given, without copying them. */
typedef struct nce_cluster_options nce_cluster_options;

#define NCE_K_AUTO SIZE_MAX
#define NCE_RANK_AUTO ((size_t)0)
#define NCE_RANK_FULL SIZE_MAX

/* NULL if memory is short. */
NCE_API nce_cluster_options *nce_cluster_options_new(void);
NCE_API void nce_cluster_options_free(nce_cluster_options *self);

/* The number of clusters is chosen from least..most, or freely if `most` is NCE_K_AUTO. The default
 * is 2..2. */
NCE_API void nce_cluster_set_k(nce_cluster_options *self, size_t least, size_t most);
/* "nce" (the default), or a baseline: "gmm-diag", "gmm-iso" or "kmeans". */
NCE_API void nce_cluster_set_method(nce_cluster_options *self, const char *method);
/* The principal axes that a component may use: a count, NCE_RANK_AUTO or NCE_RANK_FULL. */
NCE_API void nce_cluster_set_rank(nce_cluster_options *self, size_t rank);
/* Features of rows like those that the network was trained on, and their classes (or NULL). */
NCE_API void nce_cluster_set_reference(nce_cluster_options *self, const nce_table *features,
                                       const nce_table *labels);
/* The network's last layer: classes × features, and one bias a class (or NULL). */
NCE_API void nce_cluster_set_head(nce_cluster_options *self, const nce_table *weight,
                                  const nce_table *bias);
/* Whether clusters that the head does not know are left to the neighbours. The default is true. */
NCE_API void nce_cluster_set_novel_classes(nce_cluster_options *self, bool enabled);
/* Starts of k-means, of the Gaussian mixtures and of a full-rank fit. The default is 10. */
NCE_API void nce_cluster_set_restarts(nce_cluster_options *self, size_t restarts);
/* The penalty on the squared coefficients. The default is 0.5, and 0 at full rank. */
NCE_API void nce_cluster_set_ridge(nce_cluster_options *self, double ridge);

/* Fits the clusters. nce_predict then gives each row's cluster, posterior and outlier score. */
NCE_API nce_status nce_cluster(nce_context *context, const nce_cluster_options *options,
                               const nce_table *features, nce_result **fit);

/* Adds to a prediction each cluster's `keywords`, its surest texts (`examples`) and its most
 * `doubtful`. Each list has as many for every cluster, the last of which may be empty. The entry
 * `texts` of `texts` has one for each row. */
NCE_API nce_status nce_describe_texts(nce_context *context, const nce_result *texts,
                                      nce_result *prediction);

/* Scores a prediction's clusters against true labels, under the best one-to-one matching. */
NCE_API nce_status nce_confusion(nce_context *context, const nce_result *prediction,
                                 const nce_table *truth, nce_result **confusion);

#endif
