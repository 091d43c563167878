/* A clustering from start to end: the options, the number of clusters, and which of them the head
 * decides and which the neighbours. */
#include "stats/labels.h"
#include "tasks/cluster/clustering.h"

#include <math.h>

enum { MOST_CLUSTERS = 1000, MOST_FEATURES = 1000000, MOST_RESTARTS = 1000 };
enum { EVERY_K = 20, MOST_AUTO_K = 300, FEWEST_ROWS_A_CLUSTER = 8 };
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
    if (!automatic && (options->k.least < 1 || options->k.least > options->k.most ||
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
    if (options->labels && !options->reference)
        return NCE_FAIL(context, NCE_ERROR_USAGE, "reference labels need a reference");
    if (form == NCE_SOFTMAXES && !options->weight && !options->labels &&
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

/* With no range, they rise by a fifth each after the first few. */
static nce_status list_choices(nce_context *context, const nce_clustering *self, choices *out)
{
    const bool automatic = self->options->k.most == NCE_K_AUTO;
    const size_t most =
        automatic ? nce_min(MOST_AUTO_K, nce_max(2, self->sample.rows.rows / FEWEST_ROWS_A_CLUSTER))
                  : self->options->k.most;
    *out = (choices){0};
    NCE_NEW(context, out->ks, most);
    NCE_NEW(context, out->criteria, most);
    for (size_t k = automatic ? 1 : self->options->k.least; k <= most;
         k += automatic && k >= EVERY_K ? k / 5 : 1)
        out->ks[out->count++] = k;
    return NCE_OK;
}

/* Takes the lowest criterion in [first, end), and saves the table if there was a choice. */
static nce_status choose(nce_context *context, choices *self, size_t first, size_t end, double tie)
{
    double *table;
    NCE_NEW(context, table, 2 * self->count);
    self->best = first;
    for (size_t i = first; i < end; i++)
        self->best = self->criteria[i] < self->criteria[self->best] ? i : self->best;
    if (self->count == 1)
        return NCE_OK;
    const size_t k = self->ks[self->best];
    if (self->best + 1 == self->count)
        NCE_TRY(nce_warn(context, "the best number of clusters, %zu, is the largest that was tried",
                         k));
    for (size_t i = 0; i < self->count; i++) {
        table[2 * i] = (double)self->ks[i];
        table[2 * i + 1] = self->criteria[i];
        if (i != self->best && tie > 0 && self->criteria[i] < self->criteria[self->best] + tie)
            NCE_TRY(nce_warn(context, "%zu clusters fit about as well as %zu: look at both",
                             self->ks[i], k));
    }
    return nce_put_matrix(context, nce_key_choices, table, self->count, 2);
}

static nce_status cluster_by_baseline(nce_context *context, const nce_clustering *self,
                                      const nce_cluster_method *method, choices *numbers,
                                      nce_clusters *clusters)
{
    nce_clusters *fits;
    NCE_NEW(context, fits, numbers->count);
    for (size_t i = 0; i < numbers->count; i++)
        NCE_TRY(nce_fit_baseline(context, method, &self->sources[NCE_DATA], numbers->ks[i],
                                 self->options->restarts, &fits[i], &numbers->criteria[i]));
    NCE_TRY(choose(context, numbers, 0, numbers->count, NEAR_TIE));
    *clusters = fits[numbers->best];
    return NCE_OK;
}

static nce_status cluster_by_head(nce_context *context, const nce_clustering *self,
                                  choices *numbers, nce_clusters *clusters)
{
    nce_kmeans *starts;
    NCE_NEW(context, starts, numbers->count);
    NCE_TRY(
        nce_compare_by_head(context, self, numbers->ks, numbers->count, starts, numbers->criteria));
    NCE_TRY(choose(context, numbers, 0, numbers->count, NEAR_TIE));
    return nce_fit_by_head(context, self, &starts[numbers->best], clusters);
}

/* One cluster is chosen if, and only if, the points are like one blob. */
static nce_status choose_by_pairs(nce_context *context, const nce_clustering *self,
                                  nce_source *points, choices *numbers)
{
    const bool from_one = numbers->ks[0] == 1;
    bool found;
    NCE_TRY(nce_test_for_clusters(context, &self->sample, points, &found));
    if (!found && numbers->ks[numbers->count - 1] > 1)
        NCE_TRY(nce_warn(
            context,
            "one Gaussian blob has clusters as clear as these rows': there may be no clusters, "
            "whatever the estimated errors say"));
    if (numbers->count == 1)
        return NCE_OK;
    NCE_TRY(nce_compare_numbers(context, points, numbers->ks, numbers->count, numbers->criteria));
    return choose(context, numbers, from_one && found, found ? numbers->count : 1, 0);
}

static nce_status cluster_by_pairs(nce_context *context, const nce_clustering *self,
                                   choices *numbers, nce_clusters *clusters)
{
    nce_source points, targets;
    size_t *labels, count = 0;
    bool *known;
    NCE_TRY(choose_by_pairs(context, self, &points, numbers));
    const size_t k = numbers->ks[numbers->best];
    NCE_TRY(nce_partition_by_pairs(context, &self->sample.rows, self->options->restarts, &points, k,
                                   &labels, &targets));
    NCE_NEW(context, known, k);
    if (self->head.classes) {
        NCE_TRY(nce_find_known(context, self, labels, k, known, &count));
        NCE_TRY(nce_put_number(context, nce_key_novel_classes, (double)(k - count)));
    }
    if (count == k) {
        const nce_kmeans start = {k, self->options->restarts, points.rows, .labels = labels};
        return nce_fit_by_head(context, self, &start, clusters);
    }
    if (count > 1)
        NCE_TRY(nce_refit_known(context, self, labels, known, &targets));
    return nce_fit_rule(context, &self->sample, &targets, clusters);
}

static nce_status cluster_by_nce(nce_context *context, nce_clustering *self, choices *numbers,
                                 nce_clusters *clusters)
{
    const nce_cluster_options *options = self->options;
    NCE_TRY(nce_put_number(context, nce_key_novel_classes, 0));
    if (options->weight || options->labels)
        NCE_TRY(nce_head_prepare(context, self));
    NCE_TRY(nce_is_all_by_head(options) ? cluster_by_head(context, self, numbers, clusters)
                                        : cluster_by_pairs(context, self, numbers, clusters));
    return nce_fill_empty_clusters(context, &self->sample, clusters);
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
    if (form == NCE_SOFTMAXES && used.reference && !used.weight && !used.labels)
        NCE_TRY(nce_warn(context, "the reference has neither labels nor a head, and is not used"));
    if (form != NCE_SOFTMAXES || (!used.weight && !used.labels))
        used.reference = NULL;
    used.rank = form == NCE_SOFTMAXES ? used.rank : NCE_RANK_FULL;
    nce_table data = *features, reference = used.reference ? *used.reference : data, labels;
    if (used.labels)
        NCE_TRY(nce_labels_by_row(context, used.labels, used.reference, used.letter_case, &labels));
    used.labels = used.labels ? &labels : NULL;
    NCE_TRY(nce_features_prepare(context, &used, &data, used.reference ? &reference : NULL));
    NCE_TRY(check_inputs(context, options, &data, form));
    used.reference = used.reference ? &reference : NULL;

    nce_clustering self;
    nce_clusters clusters;
    choices numbers;
    NCE_TRY(nce_clustering_open(context, &used, &data, &self));
    NCE_TRY(list_choices(context, &self, &numbers));
    NCE_TRY(form == NCE_SOFTMAXES
                ? cluster_by_nce(context, &self, &numbers, &clusters)
                : cluster_by_baseline(context, &self, method, &numbers, &clusters));
    return nce_clustering_summarize(context, &self, &clusters);
}

nce_status nce_cluster(nce_context *context, const nce_cluster_options *options,
                       const nce_table *features, nce_result **fit)
{
    NCE_TRY(nce_call_begin(context));
    return nce_call_end(context, nce_cluster_rows(context, options, features), fit);
}
