/*
 * Clustering of embeddings: by their neighbours, and by the network's head where that knows them
 * (Matsuda and Hyvärinen 2019).
 *
 * docs/reference/cluster.md describes the options. The setters check nothing: nce_cluster reports a
 * bad value as NCE_ERROR_USAGE.
 */
#ifndef NCE_CLUSTER_H
#define NCE_CLUSTER_H

#include <nce/result.h>
#include <nce/table.h>

/**
 * The settings of a clustering. The options keep pointers to the strings and tables that they are
 * given, so those must live until the last call that uses the options.
 */
typedef struct nce_cluster_options nce_cluster_options;

/** As `most` in nce_cluster_set_k, it leaves the number of clusters to the method. */
#define NCE_K_AUTO SIZE_MAX

/** As both ends in nce_cluster_set_k, it makes one cluster for each class of the labels. */
#define NCE_K_LABELS ((size_t)0)

/** The rank that averages over several low ranks. */
#define NCE_RANK_AUTO ((size_t)0)

/** The rank that uses every feature, as the published estimator does. */
#define NCE_RANK_FULL SIZE_MAX

/**
 * Makes options with the defaults.
 *
 * @return The options, which the caller frees with nce_cluster_options_free; or NULL if memory is
 *     short.
 */
NCE_API nce_cluster_options *nce_cluster_options_new(void);

/** Frees the options, but nothing that they were given. `self` may be NULL. */
NCE_API void nce_cluster_options_free(nce_cluster_options *self);

/**
 * Sets the range from which the number of clusters is chosen. The default is 2 to 2. "kmeans"
 * cannot choose, and needs both ends equal.
 *
 * @param least The fewest clusters, from 1.
 * @param most The most, from `least` to 1,000; or NCE_K_AUTO, which needs the default method and
 *     rank.
 */
NCE_API void nce_cluster_set_k(nce_cluster_options *self, size_t least, size_t most);

/**
 * Picks the method.
 *
 * @param method "nce", the default; or a baseline, which ignores the head and the reference:
 *     "gmm-diag", "gmm-iso" or "kmeans".
 */
NCE_API void nce_cluster_set_method(nce_cluster_options *self, const char *method);

/**
 * Sets how many principal axes a cluster may use. Any rank but the default needs a head or a
 * labelled reference, and leaves every cluster to the head.
 *
 * @param rank A count, NCE_RANK_FULL, or the default, NCE_RANK_AUTO.
 */
NCE_API void nce_cluster_set_rank(nce_cluster_options *self, size_t rank);

/**
 * Gives a reference, which serves as the noise.
 *
 * @param features The features of rows like those that the network was trained on, or NULL for
 *     none.
 * @param labels The class of each of those rows, or NULL. With a head, they are its row numbers.
 */
NCE_API void nce_cluster_set_reference(nce_cluster_options *self, const nce_table *features,
                                       const nce_table *labels);

/**
 * Gives the classes of some rows. They enter the fit, and name their clusters. They need the
 * default method and rank, and at least as many clusters as they have classes.
 *
 * @param labels A number or a word for each row, which is missing where the class is not known; or
 *     NULL. If none is missing, then −1 stands for that.
 */
NCE_API void nce_cluster_set_labels(nce_cluster_options *self, const nce_table *labels);

/**
 * Gives the network's last layer.
 *
 * @param weight A table of classes × features, or NULL for no head.
 * @param bias One value for each class, or NULL for zeros.
 */
NCE_API void nce_cluster_set_head(nce_cluster_options *self, const nce_table *weight,
                                  const nce_table *bias);

/**
 * Says what becomes of clusters that the head does not know.
 *
 * @param enabled If true, the default, the neighbours decide them. If false, the head decides all.
 */
NCE_API void nce_cluster_set_novel_classes(nce_cluster_options *self, bool enabled);

/**
 * Sets the number of starts of k-means, of the Gaussian mixtures and of a full-rank fit.
 *
 * @param restarts From 1 to 1,000. The default is 10.
 */
NCE_API void nce_cluster_set_restarts(nce_cluster_options *self, size_t restarts);

/**
 * Sets the penalty on the squared coefficients, which needs a head or a labelled reference.
 *
 * @param ridge 0 or more. The default, NaN, means 0.5, and 0 at full rank.
 */
NCE_API void nce_cluster_set_ridge(nce_cluster_options *self, double ridge);

/**
 * Finds the clusters of a table. nce_predict then gives each row's cluster, posterior and outlier
 * score.
 *
 * @param options The settings.
 * @param features One row for each item. Empty rows are left out.
 * @param fit Receives the model and its summary, and refers to neither of the other arguments. Free
 *     it with nce_result_free.
 * @return NCE_ERROR_USAGE for options that are out of range or do not go together; NCE_ERROR_INPUT
 *     for too few rows, values that are not finite, or a head or reference that does not fit the
 *     features; NCE_ERROR_NUMERIC if the computation breaks down; NCE_ERROR_SYSTEM if a GPU fails.
 */
NCE_API nce_status nce_cluster(nce_context *context, const nce_cluster_options *options,
                               const nce_table *features, nce_result **fit);

/**
 * Puts the rows that had labels in their labels' clusters. A model does not know single rows, so
 * nce_predict alone may put a few of them elsewhere.
 *
 * @param fit A result of nce_cluster. Without labels, nothing changes.
 * @param prediction That of the very rows that were fitted. It is changed, and stays the caller's.
 * @return NCE_ERROR_USAGE if the prediction is of other rows or clusters.
 */
NCE_API nce_status nce_keep_labels(nce_context *context, const nce_result *fit,
                                   nce_result *prediction);

/**
 * Makes a prediction coarser, by joining clusters in the order of the fit's `tree`. They are then
 * numbered anew, from the largest in the fit down.
 *
 * @param fit A result of nce_cluster.
 * @param k The number of clusters that remain, from 1 to the fit's.
 * @param prediction One of that fit. It is changed, and stays the caller's.
 * @return NCE_ERROR_USAGE if k is out of range or the fit has no tree; NCE_ERROR_INPUT if that is
 *     damaged.
 */
NCE_API nce_status nce_join_clusters(nce_context *context, const nce_result *fit, size_t k,
                                     nce_result *prediction);

/**
 * Adds a `map` to a prediction, on which neighbouring rows lie near each other. nce_draw then shows
 * it in place of the principal plane. The clusters do not enter it.
 *
 * @param fit A result of nce_cluster.
 * @param features The rows of the prediction.
 * @param prediction It is changed, and stays the caller's.
 * @return NCE_ERROR_USAGE if it is not that of these rows; or an error of nce_predict.
 */
NCE_API nce_status nce_map(nce_context *context, const nce_result *fit, const nce_table *features,
                           nce_result *prediction);

/**
 * Adds to a prediction the `texts`, each cluster's `keywords`, its surest texts (`examples`) and
 * its most `doubtful` ones. Each of these lists has equally many texts for every cluster, one
 * cluster after another, and is padded with empty ones. Keywords fill the `cluster_names` that no
 * label has.
 *
 * @param texts A result whose entry `texts` has one text for each row, as nce_read_texts gives.
 * @param prediction A result of nce_predict that has clusters. It is changed, and stays the
 *     caller's.
 * @return NCE_ERROR_USAGE if there are no clusters, or the numbers of texts and rows differ.
 */
NCE_API nce_status nce_describe_texts(nce_context *context, const nce_result *texts,
                                      nce_result *prediction);

/**
 * Counts a prediction's errors against true labels, under the best one-to-one matching of labels
 * and clusters. A row with no label or no cluster is not counted.
 *
 * @param prediction A result of nce_predict or nce_predict_states that has clusters.
 * @param truth One label for each row, as numbers or words.
 * @param confusion Receives `labels`, `counts` (labels × clusters), each label's cluster in
 *     `matches`, and `errors`. Free it with nce_result_free.
 * @return NCE_ERROR_USAGE if there are no clusters; NCE_ERROR_INPUT if there is not one label for
 *     each row, or if over 2,000 labels differ.
 */
NCE_API nce_status nce_confusion(nce_context *context, const nce_result *prediction,
                                 const nce_table *truth, nce_result **confusion);

#endif
