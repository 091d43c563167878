/* A clustering from start to end: the options, the number of clusters, and which of them the head
 * decides and which the vote. */
#include "tasks/cluster/clustering.h"

#include <math.h>
#include <string.h>

enum { MOST_CLUSTERS = 1000, MOST_FEATURES = 1000000, MOST_RESTARTS = 1000 };
enum { MOST_AUTO_K = 300 };
static const double NEAR_TIE = 10; /* nats */

nce_status nce_cluster_check(nce_context *context, const nce_cluster_options *options)
{
    const nce_cluster_method *method;
    NCE_TRY(nce_cluster_method_named(context, options->method, &method));
    const nce_cluster_form form = method->form;
    const bool automatic = options->k.most == NCE_K_AUTO;
    if (automatic && (form != NCE_SOFTMAXES || nce_is_all_by_head(options)))
        return NCE_FAIL(
            context, NCE_ERROR_USAGE,
            "--k=auto needs nce cluster's default method and rank: give a range, such as 1..6");
    if ((options->labels || options->ask) && (form != NCE_SOFTMAXES || nce_is_all_by_head(options)))
        return NCE_FAIL(context, NCE_ERROR_USAGE,
                        "--labels and --ask need nce cluster's default method and rank");
    if (options->ask > NCE_MOST_ASKED)
        return NCE_FAIL(context, NCE_ERROR_USAGE, "--ask takes at most %d rows", NCE_MOST_ASKED);
    const bool by_labels = options->labels && options->k.most == NCE_K_LABELS;
    if (!automatic && !by_labels &&
        (options->k.least < 1 || options->k.least > options->k.most ||
         options->k.most > MOST_CLUSTERS))
        return NCE_FAIL(context, NCE_ERROR_USAGE,
                        "the number of clusters must be from 1 to %d, and a range must rise",
                        MOST_CLUSTERS);
    if (options->restarts < 1 || options->restarts > MOST_RESTARTS)
        return NCE_FAIL(context, NCE_ERROR_USAGE, "restarts must be from 1 to %d", MOST_RESTARTS);
    if (options->ridge < 0 || isinf(options->ridge))
        return NCE_FAIL(context, NCE_ERROR_USAGE, "the ridge must be finite, and 0 or more");
    if (form == NCE_NEAREST && options->k.least < options->k.most)
        return NCE_FAIL(context, NCE_ERROR_USAGE, "k-means cannot choose the number of clusters");
    return NCE_OK;
}

static nce_status check_inputs(nce_context *context, const nce_cluster_options *options,
                               const nce_table *features, nce_cluster_form form)
{
    if (options->reference_labels && !options->reference)
        return NCE_FAIL(context, NCE_ERROR_USAGE, "reference labels need a reference");
    if (form == NCE_SOFTMAXES && !options->weight && !options->reference_labels &&
        (options->rank != NCE_RANK_AUTO || !isnan(options->ridge)))
        return NCE_FAIL(context, NCE_ERROR_USAGE,
                        "a rank and a ridge need the network's head, or a reference with labels");
    if (features->cols > MOST_FEATURES)
        return NCE_FAIL(context, NCE_ERROR_INPUT, "%s has %zu columns; the limit is %d",
                        features->name, features->cols, MOST_FEATURES);
    if (features->rows && features->rows < options->k.most && options->k.most != NCE_K_AUTO)
        return NCE_FAIL(context, NCE_ERROR_INPUT, "%s has %zu rows, too few for %zu clusters",
                        features->name, features->rows, options->k.most);
    return NCE_OK;
}

/* The numbers of clusters to choose from. */
typedef struct choices {
    size_t count, best;
    size_t *ks;
    double *criteria;
} choices;

static nce_status list_choices(nce_context *context, nce_range range, choices *out)
{
    *out = (choices){range.most - range.least + 1};
    NCE_NEW(context, out->ks, out->count);
    NCE_NEW(context, out->criteria, out->count);
    for (size_t i = 0; i < out->count; i++)
        out->ks[i] = range.least + i;
    return NCE_OK;
}

static nce_status warn_of_largest(nce_context *context, size_t k)
{
    return nce_warn(context, "the best number of clusters, %zu, is the largest that was tried", k);
}

/* Takes the lowest criterion, and saves the table if there was a choice. */
static nce_status choose(nce_context *context, choices *self)
{
    double *table;
    NCE_NEW(context, table, 2 * self->count);
    for (size_t i = 0; i < self->count; i++)
        self->best = self->criteria[i] < self->criteria[self->best] ? i : self->best;
    if (self->count == 1)
        return NCE_OK;
    const size_t k = self->ks[self->best];
    if (self->best + 1 == self->count)
        NCE_TRY(warn_of_largest(context, k));
    for (size_t i = 0; i < self->count; i++) {
        table[2 * i] = (double)self->ks[i];
        table[2 * i + 1] = self->criteria[i];
        if (i != self->best && self->criteria[i] < self->criteria[self->best] + NEAR_TIE)
            NCE_TRY(nce_warn(context, "%zu clusters fit about as well as %zu: look at both",
                             self->ks[i], k));
    }
    return nce_put_matrix(context, nce_key_choices, table, self->count, 2);
}

static nce_status cluster_by_baseline(nce_context *context, const nce_clustering *self,
                                      const nce_cluster_method *method, nce_clusters *clusters)
{
    nce_clusters *fits;
    choices numbers;
    NCE_TRY(list_choices(context, self->options->k, &numbers));
    NCE_NEW(context, fits, numbers.count);
    for (size_t i = 0; i < numbers.count; i++)
        NCE_TRY(nce_fit_baseline(context, method, &self->sources[NCE_DATA], numbers.ks[i],
                                 self->options->restarts, &fits[i], &numbers.criteria[i]));
    NCE_TRY(choose(context, &numbers));
    *clusters = fits[numbers.best];
    return NCE_OK;
}

static nce_status cluster_by_head(nce_context *context, nce_clustering *self,
                                  nce_clusters *clusters)
{
    nce_kmeans *starts;
    choices numbers;
    NCE_TRY(nce_head_prepare(context, self));
    NCE_TRY(list_choices(context, self->options->k, &numbers));
    NCE_NEW(context, starts, numbers.count);
    NCE_TRY(
        nce_compare_by_head(context, self, numbers.ks, numbers.count, starts, numbers.criteria));
    NCE_TRY(choose(context, &numbers));
    return nce_fit_by_head(context, self, &starts[numbers.best], clusters);
}

/* The fewest clusters are chosen if the points are like one blob, and else one is never chosen. */
static nce_status hold_vote(nce_context *context, nce_clustering *self, bool *found)
{
    const nce_range range = self->options->k;
    const size_t room = nce_min(MOST_AUTO_K, nce_most_clusters(self->sample.rows.rows));
    const size_t most = range.most == NCE_K_AUTO ? nce_max(room, range.least) : range.most;
    size_t k = range.least;
    nce_source points;
    bool by_angle;
    NCE_TRY(nce_make_points(context, &self->sample, SIZE_MAX, false, &points));
    NCE_TRY(nce_test_for_clusters(context, &self->sample, &points, found, &by_angle));
    NCE_TRY(nce_make_views(context, &self->sample, &points, by_angle, &self->views));
    if (*found && k < most)
        NCE_TRY(nce_choose_by_stability(context, &self->views, k, most, &k));
    if (k == most && range.least < most)
        NCE_TRY(warn_of_largest(context, k));
    NCE_TRY(nce_link_views(context, &self->views, points.rows / k));
    return nce_hold_vote(context, &self->sample.rows, &self->views, k, self->options->restarts,
                         &self->vote);
}

/* The head revises the clusters that it knows. If that is all of them, it makes `clusters`. The
 * vote stands if the revision is no better, as with a small reference. */
static nce_status consult_head(nce_context *context, nce_clustering *self, nce_clusters *clusters)
{
    const size_t k = self->vote.k, size = self->views.rows * k;
    size_t *labels, *revised, count;
    double *voted;
    bool *known, is_better;
    NCE_NEW(context, known, k);
    NCE_NEW(context, voted, size);
    memcpy(voted, self->vote.posterior, size * sizeof *voted);
    NCE_TRY(nce_vote_labels(context, &self->vote, &labels));
    NCE_TRY(nce_find_known(context, self, labels, k, known, &count));
    NCE_TRY(nce_put_number(context, nce_key_novel_classes, (double)(k - count)));
    if (count == k) {
        const nce_kmeans start = {k, self->options->restarts, self->views.rows, .labels = labels};
        NCE_TRY(nce_fit_by_head(context, self, &start, clusters));
        NCE_TRY(nce_clusters_posterior(context, clusters, &self->sample.rows, self->vote.posterior,
                                       NULL));
    } else if (count > 1) {
        NCE_TRY(nce_refit_known(context, self, labels, known));
    } else {
        return NCE_OK;
    }
    NCE_TRY(nce_vote_labels(context, &self->vote, &revised));
    NCE_TRY(nce_judge_revision(context, self, labels, revised, &is_better));
    self->vote.is_revised = is_better;
    if (is_better)
        return NCE_OK;
    *clusters = (nce_clusters){0};
    self->vote.posterior = voted;
    return nce_put_vector(context, nce_key_ranks, NULL, 0);
}

static nce_status cluster_by_vote(nce_context *context, nce_clustering *self,
                                  nce_clusters *clusters)
{
    const nce_cluster_options *options = self->options;
    bool found;
    NCE_TRY(nce_sample_labelled_rows(context, self));
    NCE_TRY(nce_drop_copies(context, self));
    if (options->weight || options->reference_labels)
        NCE_TRY(nce_head_prepare(context, self));
    NCE_TRY(hold_vote(context, self, &found));
    if (self->head.classes)
        NCE_TRY(consult_head(context, self, clusters));
    if (self->given.rows)
        NCE_TRY(nce_use_labels(context, self));
    self->has_estimate = found || self->given.read.count > 1;
    if (!self->has_estimate && options->k.most > 1)
        NCE_TRY(nce_warn(context,
                         "one Gaussian blob has clusters as clear as these rows', so there "
                         "may be no clusters, and the errors are not estimated"));
    if (clusters->k && !self->given.rows)
        return NCE_OK;
    NCE_TRY(nce_fit_prototypes(context, &self->sample, &self->vote, clusters));
    return nce_allow_for_rule(context, self, clusters);
}

static nce_status cluster_by_nce(nce_context *context, nce_clustering *self, nce_clusters *clusters)
{
    self->has_estimate = true;
    NCE_TRY(nce_put_number(context, nce_key_novel_classes, 0));
    NCE_TRY(nce_is_all_by_head(self->options) ? cluster_by_head(context, self, clusters)
                                              : cluster_by_vote(context, self, clusters));
    /* Labels may show that the clusters beyond their classes are not needed. */
    return nce_fill_empty_clusters(
        context, &self->sample, self->given.rows ? self->given.read.count : clusters->k, clusters);
}

/* Each class of the labels needs a cluster. */
static nce_status narrow_range(nce_context *context, const nce_given_labels *given, nce_range *k)
{
    const size_t classes = given->read.count;
    k->most = k->most == NCE_K_LABELS ? classes : k->most;
    k->least = nce_max(k->least, classes);
    if (classes > nce_min(k->most, MOST_CLUSTERS))
        return NCE_FAIL(context, NCE_ERROR_INPUT,
                        "%s has %zu classes, which need more than %zu clusters%s",
                        given->table.name, classes, nce_min(k->most, MOST_CLUSTERS),
                        classes > MOST_CLUSTERS ? ", the limit" : ": try --k=labels");
    return NCE_OK;
}

nce_status nce_cluster_rows(nce_context *context, const nce_cluster_options *options,
                            const nce_table *features)
{
    const nce_cluster_method *method;
    NCE_TRY(nce_cluster_method_named(context, options->method, &method));
    const nce_cluster_form form = method->form;
    NCE_TRY(nce_cluster_check(context, options));
    NCE_TRY(check_inputs(context, options, features, form));
    NCE_TRY(nce_put_text(context, nce_key_task, "cluster"));
    NCE_TRY(nce_put_text(context, nce_key_method, options->method));
    nce_cluster_options used = *options;
    if (form == NCE_SOFTMAXES && used.reference && !used.weight && !used.reference_labels)
        NCE_TRY(nce_warn(context, "the reference has neither labels nor a head, and is not used"));
    if (form != NCE_SOFTMAXES || (!used.weight && !used.reference_labels))
        used.reference = NULL;
    used.rank = form == NCE_SOFTMAXES ? used.rank : NCE_RANK_FULL;
    nce_table data = *features, reference = used.reference ? *used.reference : data, labels;
    if (used.reference_labels)
        NCE_TRY(nce_labels_by_row(context, used.reference_labels, used.reference, used.letter_case,
                                  &labels));
    used.reference_labels = used.reference_labels ? &labels : NULL;
    size_t *kept = NULL;
    NCE_TRY(nce_features_prepare(context, &used, &data, used.reference ? &reference : NULL, &kept));
    NCE_TRY(check_inputs(context, options, &data, form));
    used.reference = used.reference ? &reference : NULL;

    nce_clustering self = {&used, kept};
    nce_clusters clusters = {0};
    if (used.labels)
        NCE_TRY(nce_read_given_labels(context, features, data.rows, &self));
    NCE_TRY(narrow_range(context, &self.given, &used.k));
    NCE_TRY(nce_clustering_open(context, &data, &self));
    NCE_TRY(form == NCE_SOFTMAXES ? cluster_by_nce(context, &self, &clusters)
                                  : cluster_by_baseline(context, &self, method, &clusters));
    return nce_clustering_summarize(context, &self, &clusters);
}

nce_status nce_cluster(nce_context *context, const nce_cluster_options *options,
                       const nce_table *features, nce_result **fit)
{
    NCE_TRY(nce_call_begin(context));
    return nce_call_end(context, nce_cluster_rows(context, options, features), fit);
}
