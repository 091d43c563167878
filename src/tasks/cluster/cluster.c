/* A clustering from start to end: the options, the number of clusters, the ranks, the warnings. */
#include "core/linalg.h"
#include "tasks/cluster/clustering.h"

#include <math.h>

enum {
    MOST_CLUSTERS = 1000,
    MOST_FEATURES = 1000000,
    MOST_RESTARTS = 1000,
    CHOICE_RANK = 8,
    ROWS_PER_PARAMETER = 8,
    MANY_CLASSES = 8
};
static const double NEAR_TIE = 10; /* nats */

nce_status nce_cluster_check(nce_context *context, const nce_cluster_options *options)
{
    nce_cluster_form form;
    NCE_TRY(nce_cluster_form_of(context, options->method, &form));
    if (options->least_k < 1 || options->least_k > options->most_k ||
        options->most_k > MOST_CLUSTERS)
        return NCE_FAIL(context, NCE_ERROR_USAGE,
                        "the number of clusters must be from 1 to %d, and a range must rise",
                        MOST_CLUSTERS);
    if (options->restarts < 1 || options->restarts > MOST_RESTARTS)
        return NCE_FAIL(context, NCE_ERROR_USAGE, "restarts must be from 1 to %d", MOST_RESTARTS);
    if (options->ridge < 0 || isinf(options->ridge))
        return NCE_FAIL(context, NCE_ERROR_USAGE, "the ridge must be finite, and 0 or more");
    if (form == NCE_NEAREST && options->least_k < options->most_k)
        return NCE_FAIL(context, NCE_ERROR_USAGE, "k-means cannot choose the number of clusters");
    return NCE_OK;
}

static nce_status check_inputs(nce_context *context, const nce_cluster_options *options,
                               const nce_table *features, nce_cluster_form form)
{
    if (options->labels && !options->reference)
        return NCE_FAIL(context, NCE_ERROR_USAGE, "reference labels need a reference");
    if (form == NCE_SOFTMAXES && !options->weight && !options->labels)
        return NCE_FAIL(context, NCE_ERROR_USAGE,
                        "clustering by NCE needs the network's head, or a reference with labels. "
                        "With neither, use the method gmm-diag, gmm-iso or kmeans");
    if (features->cols > MOST_FEATURES)
        return NCE_FAIL(context, NCE_ERROR_INPUT, "%s has %zu columns; the limit is %d",
                        features->name, features->cols, MOST_FEATURES);
    if (features->rows && features->rows < options->most_k)
        return NCE_FAIL(context, NCE_ERROR_INPUT, "%s has %zu rows, too few for %zu clusters",
                        features->name, features->rows, options->most_k);
    return NCE_OK;
}

/* Saves the table of k and criterion, where there was a choice, and returns the best k. */
static nce_status choose(nce_context *context, const nce_cluster_options *options,
                         const double *criteria, size_t *k)
{
    const size_t count = options->most_k - options->least_k + 1;
    double *table;
    NCE_NEW(context, table, 2 * count);
    *k = options->least_k;
    for (size_t c = options->least_k, i = 0; c <= options->most_k; c++) {
        table[i++] = (double)c;
        table[i++] = criteria[c];
        *k = criteria[c] < criteria[*k] ? c : *k;
    }
    if (count == 1)
        return NCE_OK;
    if (*k == options->most_k)
        NCE_TRY(nce_warn(context, "the best number of clusters, %zu, is the largest that was tried",
                         *k));
    for (size_t c = options->least_k; c <= options->most_k; c++)
        if (c != *k && criteria[c] < criteria[*k] + NEAR_TIE)
            NCE_TRY(
                nce_warn(context, "%zu clusters fit about as well as %zu: look at both", c, *k));
    return nce_result_set_matrix(context, context->result, "choices", table, count, 2);
}

static nce_status cluster_by_baseline(nce_context *context, const nce_clustering *self)
{
    const nce_cluster_options *options = self->options;
    nce_clusters *fits;
    double *criteria;
    NCE_NEW(context, fits, options->most_k + 1);
    NCE_NEW(context, criteria, options->most_k + 1);
    for (size_t k = options->least_k; k <= options->most_k; k++)
        NCE_TRY(nce_fit_baseline(context, self, k, &fits[k], &criteria[k]));
    size_t k;
    NCE_TRY(choose(context, options, criteria, &k));
    return nce_clustering_summarize(context, self, &fits[k]);
}

/* Compares each number of clusters, and always 1, by the loss at one low rank plus a BIC's penalty.
 * Novel classes would count in favour of the k that made them, so they come afterwards. */
static nce_status choose_k(nce_context *context, const nce_clustering *self, nce_kmeans *best)
{
    const nce_cluster_options *options = self->options;
    const size_t rank = nce_min(CHOICE_RANK, self->axes.count);
    const double penalty = (CHOICE_RANK + 1) * log((double)self->sources->rows) / 2;
    nce_kmeans *kmeans;
    double *criteria;
    NCE_NEW(context, kmeans, options->most_k + 1);
    NCE_NEW(context, criteria, options->most_k + 1);
    for (size_t k = 1; k <= options->most_k; k = nce_max(k + 1, options->least_k)) {
        NCE_TRY(nce_context_progress(context, "comparing numbers of clusters",
                                     (double)(k - 1) / (double)options->most_k));
        nce_clusters clusters;
        NCE_TRY(nce_kmeans_checked(context, self, &self->sample, k, &kmeans[k]));
        NCE_TRY(nce_fit_at_ranks(context, self, &kmeans[k], &rank, 1, false, &clusters));
        criteria[k] = clusters.objective + penalty * (double)k;
    }
    size_t k;
    NCE_TRY(choose(context, options, criteria, &k));
    *best = kmeans[k];
    if (k > 1 && criteria[1] <= criteria[k])
        return nce_warn(context,
                        "one cluster describes these rows as well as several: there may be "
                        "no clusters, whatever the estimated errors say");
    return NCE_OK;
}

/* The highest rank that the rows can support. */
static size_t supported_rank(const nce_clustering *self, size_t k)
{
    size_t noise = 0;
    for (size_t s = NCE_REFERENCE; s < self->count; s++)
        noise += self->sources[s].rows;
    return nce_min(self->sources->rows, noise) / (ROWS_PER_PARAMETER * k);
}

static size_t list_ranks(const nce_clustering *self, size_t k, size_t *ranks)
{
    static const size_t ladder[] = {4, 6, 8, 12, 16, 24, 32, 48, 64, 96, 128};
    if (self->options->rank != NCE_RANK_AUTO) {
        ranks[0] = nce_min(self->options->rank, self->axes.count);
        return 1;
    }
    const size_t most = nce_max(CHOICE_RANK, supported_rank(self, k));
    size_t count = 0;
    for (; count < NCE_LENGTH(ladder) && ladder[count] <= most; count++) {
        if (count > 0 && ranks[count - 1] == self->axes.count)
            break;
        ranks[count] = nce_min(ladder[count], self->axes.count);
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
    return self->options->labels && exp(entropy) > (double)(MANY_CLASSES * k);
}

static nce_status fit_clusters(nce_context *context, nce_clustering *self, const nce_kmeans *kmeans,
                               nce_clusters *clusters)
{
    const nce_cluster_options *options = self->options;
    if (options->rank == NCE_RANK_FULL)
        return nce_fit_at_full_rank(context, self, kmeans, clusters);
    if (options->reference && options->novel_classes)
        NCE_TRY(nce_add_novel_classes(context, self, kmeans));
    size_t ranks[16];
    double reported[16];
    const size_t count = list_ranks(self, kmeans->k, ranks);
    for (size_t m = 0; m < count; m++)
        reported[m] = (double)ranks[m];
    NCE_TRY(nce_result_set_vector(context, context->result, "ranks", reported, count));
    return nce_fit_at_ranks(context, self, kmeans, ranks, count,
                            spans_many_classes(self, kmeans->k), clusters);
}

static nce_status diagnose(nce_context *context, const nce_clustering *self,
                           const nce_clusters *clusters)
{
    const size_t rank = nce_min(self->options->rank, self->cols);
    const double data = (double)self->sources->rows,
                 all = nce_source_mass(self->sources, self->count);
    if (!clusters->converged)
        NCE_TRY(nce_warn(context, "the fit did not converge: try a lower rank or a larger ridge"));
    if (clusters->least_objective < 0.05 * nce_chance_loss(data, all - data))
        return nce_warn(context,
                        "the data and the reference are separable, so the clusters and their "
                        "estimated errors may mean nothing. Try %s",
                        rank ? "--rank auto" : "a reference that is more like the data");
    if (rank > nce_max(CHOICE_RANK, supported_rank(self, clusters->k)))
        return nce_warn(context,
                        "there are too few rows for a rank of %zu, so the clusters may follow "
                        "chance: try --rank auto",
                        rank);
    return NCE_OK;
}

static nce_status cluster_by_nce(nce_context *context, nce_clustering *self)
{
    nce_kmeans kmeans;
    nce_clusters clusters;
    NCE_TRY(nce_result_set_number(context, context->result, "novel_classes", 0));
    NCE_TRY(nce_head_prepare(context, self));
    NCE_TRY(choose_k(context, self, &kmeans));
    nce_clustering enlarged = *self; /* the summary speaks of the user's own classes */
    NCE_TRY(fit_clusters(context, &enlarged, &kmeans, &clusters));
    NCE_TRY(diagnose(context, &enlarged, &clusters));
    return nce_clustering_summarize(context, self, &clusters);
}

nce_status nce_cluster_rows(nce_context *context, const nce_cluster_options *options,
                            const nce_table *features)
{
    nce_cluster_form form;
    NCE_TRY(nce_cluster_form_of(context, options->method, &form));
    NCE_TRY(nce_cluster_check(context, options));
    NCE_TRY(check_inputs(context, options, features, form));
    NCE_TRY(nce_result_set_text(context, context->result, "task", "cluster"));
    NCE_TRY(nce_result_set_text(context, context->result, "method", options->method));
    nce_cluster_options used = *options;
    if (form != NCE_SOFTMAXES) {
        used.reference = NULL;
        used.rank = NCE_RANK_FULL;
    }
    nce_table data = *features, reference = used.reference ? *used.reference : data;
    NCE_TRY(nce_features_take(context, &used, &data, used.reference ? &reference : NULL));
    NCE_TRY(check_inputs(context, options, &data, form));
    used.reference = used.reference ? &reference : NULL;
    nce_clustering self;
    NCE_TRY(nce_clustering_open(context, &used, &data, &self));
    return form == NCE_SOFTMAXES ? cluster_by_nce(context, &self)
                                 : cluster_by_baseline(context, &self);
}

nce_status nce_cluster(nce_context *context, const nce_cluster_options *options,
                       const nce_table *features, nce_result **fit)
{
    NCE_TRY(nce_call_begin(context));
    return nce_call_end(context, nce_cluster_rows(context, options, features), fit);
}
