/* nce cluster */
#include "report.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

const struct poptOption clustering_options[] = {
    VALUE_OPTION("truth", 0, OPTION_TRUTH, "FILE", "true labels, to count the errors"),
    VALUE_OPTION("output", 'o', OPTION_OUTPUT, "FILE", "save the model"),
    VALUE_OPTION("assignments", 0, OPTION_ASSIGNMENTS, "FILE", "save each row's cluster as CSV"),
    VALUE_OPTION("plot", 0, OPTION_PLOT, "FILE", "draw it as .png or .svg; clusters also as .html"),
    POPT_TABLEEND,
};

static const struct poptOption options[] = {
    VALUE_OPTION("labels", 0, OPTION_LABELS, "FILE", "the classes of some rows, to enter the fit"),
    VALUE_OPTION("head", 0, OPTION_HEAD, "FILE", "the network's last layer"),
    VALUE_OPTION("reference", 0, OPTION_REFERENCE, "FILE",
                 "features of rows like its training set"),
    VALUE_OPTION("reference-labels", 0, OPTION_REFERENCE_LABELS, "FILE", "their classes"),
    VALUE_OPTION("class-names", 0, OPTION_CLASS_NAMES, "FILE", "a name for each row of the head"),
    MORE_OPTIONS(clustering_options),
    MORE_OPTIONS(naming_options),
    POPT_TABLEEND,
};

nce_status configure_clustering(const run *self, void *settings)
{
    if (self->options[OPTION_LABELS] && settings)
        NCE_TRY(nce_set_option(self->context, settings, "k", "labels"));
    if (task_option(self, "k") || self->options[OPTION_LABELS])
        return set_task_options(self, settings);
    return NCE_FAIL(self->context, NCE_ERROR_USAGE,
                    "give the number of clusters, as -k 2, -k 1..6 or -k auto");
}

static nce_status read_class_names(run *self)
{
    if (!self->options[OPTION_CLASS_NAMES])
        return NCE_OK;
    if (!self->weight)
        return NCE_FAIL(self->context, NCE_ERROR_USAGE, "--class-names needs --head");
    NCE_TRY(
        read_labels(self, OPTION_CLASS_NAMES, nce_table_rows(self->weight), &self->class_names));
    if (nce_table_rows(self->class_names) != nce_table_rows(self->weight))
        return NCE_FAIL(self->context, NCE_ERROR_INPUT,
                        "%s has %zu names, but the head has %zu classes",
                        nce_table_name(self->class_names), nce_table_rows(self->class_names),
                        nce_table_rows(self->weight));
    return NCE_OK;
}

static nce_status fit(run *self, nce_cluster_options *settings)
{
    NCE_TRY(configure_clustering(self, settings));
    NCE_TRY(read_table(self, self->arguments[0], &self->data));
    NCE_TRY(read_table(self, self->options[OPTION_REFERENCE], &self->reference));
    NCE_TRY(read_labels(self, OPTION_REFERENCE_LABELS,
                        self->reference ? nce_table_rows(self->reference) : 0,
                        &self->reference_labels));
    NCE_TRY(read_given_labels(self));
    NCE_TRY(read_truth(self, nce_table_rows(self->data), nce_table_name(self->data)));
    if (self->options[OPTION_HEAD])
        NCE_TRY(
            nce_read_head(self->context, self->options[OPTION_HEAD], &self->weight, &self->bias));
    NCE_TRY(read_class_names(self));
    NCE_TRY(read_names(self, OPTION_ASSIGNMENTS, true));
    NCE_TRY(read_texts(self));
    nce_cluster_set_reference(settings, self->reference, self->reference_labels);
    nce_cluster_set_labels(settings, self->labels);
    nce_cluster_set_head(settings, self->weight, self->bias);
    NCE_TRY(nce_cluster(self->context, settings, self->data, &self->fit));
    if (!self->class_names || nce_table_columns(self->class_names) > 1 ||
        !nce_table_column_name(self->class_names, 0) ||
        strcmp(nce_table_column_name(self->class_names, 0), "name") == 0)
        return NCE_OK;
    char warning[1024];
    snprintf(warning, sizeof warning,
             "%s has a line too many, so its first, '%.60s', is taken as a header",
             nce_table_name(self->class_names), nce_table_column_name(self->class_names, 0));
    NCE_TRY(nce_result_add_text(self->context, self->fit, nce_key_unsaved, warning));
    return nce_result_add_text(self->context, self->fit, nce_key_warnings, warning);
}

/* The label of one of "nearest_classes", or its name in the last column of words in --class-names.
 */
static const char *class_name(const run *self, size_t index)
{
    const char *label = nce_result_text(self->fit, nce_key_nearest_classes, index), *name = NULL;
    for (size_t j = self->class_names ? nce_table_columns(self->class_names) : 0; !name && j-- > 0;)
        name = nce_table_text(self->class_names, strtoul(label, NULL, 10), j);
    return name ? name : label;
}

static json_t *cluster_report(const run *self, size_t cluster)
{
    const size_t top = nce_result_columns(self->fit, nce_key_nearest_shares);
    json_t *classes = json_array();
    for (size_t i = cluster * top; i < (cluster + 1) * top; i++)
        json_array_append_new(
            classes,
            json_pack("{s:s, s:s, s:o}", "class",
                      nce_result_text(self->fit, nce_key_nearest_classes, i), "name",
                      class_name(self, i), "share",
                      json_number(nce_result_values(self->fit, nce_key_nearest_shares)[i])));
    return json_pack("{s:o, s:o, s:o, s:o}", "name", json_text(cluster_name(self, cluster)), "size",
                     json_whole(nce_result_values(self->fit, nce_key_sizes)[cluster]),
                     "estimated_errors",
                     json_number(nce_result_values(self->fit, nce_key_cluster_errors)[cluster]),
                     "nearest_classes", classes);
}

static json_t *report(const run *self)
{
    const nce_result *result = self->fit;
    const size_t k = nce_result_rows(result, nce_key_sizes);
    json_t *object = json_object(), *clusters = json_array();
    ADD_ENTRIES(object, result, nce_key_method, nce_key_k, nce_key_rows, nce_key_sizes,
                nce_key_estimated_errors);
    add_labels(self, object);
    add_confusion(self, object);
    for (size_t c = 0; c < k; c++) {
        json_array_append_new(clusters, cluster_report(self, c));
        add_texts(self, c, json_array_get(clusters, c));
    }
    json_object_set_new(object, "clusters", clusters);
    ADD_ENTRIES(object, result, nce_key_objective, nce_key_ranks, nce_key_novel_classes,
                nce_key_tree);
    add_choices(self, object);
    add_sheet(self, object);
    return object;
}

/* The last column is not padded. */
static int label_width(const run *self)
{
    return nce_result_rows(self->fit, nce_key_nearest_shares)
               ? widest_text(self->fit, nce_key_cluster_names, 5)
               : 0;
}

static void print_cluster(const run *self, size_t cluster)
{
    const size_t top = nce_result_columns(self->fit, nce_key_nearest_shares);
    const double errors = nce_result_values(self->fit, nce_key_cluster_errors)[cluster];
    printf("%7zu %9.0f", cluster, nce_result_values(self->fit, nce_key_sizes)[cluster]);
    if (!isnan(errors))
        printf(" %14.1f", errors);
    if (self->labels) {
        fputs("  ", stdout);
        print_padded(stdout, nce_result_text(self->fit, nce_key_cluster_names, cluster),
                     label_width(self));
    }
    for (size_t i = cluster * top; i < (cluster + 1) * top; i++) {
        const double share = nce_result_values(self->fit, nce_key_nearest_shares)[i];
        if (i > cluster * top && share < 0.005)
            break;
        fputs(i > cluster * top ? ", " : "  ", stdout);
        print_padded(stdout, class_name(self, i), 0);
        printf(" (%.0f%%)", 100 * share);
    }
    putchar('\n');
}

/* Clusters that have joined go by the lowest of their numbers. */
static void print_tree(const nce_result *fit)
{
    enum { MOST_JOINS = 10 };
    const double *tree = nce_result_values(fit, nce_key_tree);
    const size_t k = nce_result_rows(fit, nce_key_tree) + 1;
    size_t lowest[MOST_JOINS];
    if (k < 3)
        return;
    fputs("\nThe closest clusters, as nce predict -k joins them:", stdout);
    for (size_t step = 0; step + 2 < k && step < MOST_JOINS; step++) {
        size_t a = (size_t)tree[2 * step], b = (size_t)tree[2 * step + 1];
        a = a < k ? a : lowest[a - k];
        b = b < k ? b : lowest[b - k];
        lowest[step] = a < b ? a : b;
        printf("%s %zu+%zu", step ? "," : "", lowest[step], a + b - lowest[step]);
    }
    puts(k - 2 > MOST_JOINS ? ", ..." : "");
}

static void print(const run *self)
{
    const nce_result *result = self->fit;
    const size_t k = nce_result_rows(result, nce_key_sizes);
    const double rows = nce_result_number(result, nce_key_rows),
                 errors = nce_result_number(result, nce_key_estimated_errors);
    printf("%.0f rows of %zu features in %zu cluster%s, by %s\n", rows,
           nce_result_rows(result, nce_key_centre), k, k == 1 ? "" : "s",
           nce_result_text(result, nce_key_method, 0));
    print_choices(stdout, self->fit);
    printf("\ncluster      rows%s", isnan(errors) ? "" : "  likely errors");
    if (self->labels)
        printf("  %-*s", label_width(self), "label");
    puts(nce_result_rows(result, nce_key_nearest_shares) ? "  nearest classes" : "");
    for (size_t c = 0; c < k; c++)
        print_cluster(self, c);
    print_tree(result);
    if (!isnan(errors))
        printf("\nEstimated errors: %.1f (%.1f%% of the rows)\n", errors, 100 * errors / rows);
    print_label_check(self);
    print_texts(self);
    print_asked(self);
    print_confusion(self);
    print_sheet(self);
}

static nce_status execute(run *self)
{
    nce_cluster_options *settings = nce_cluster_options_new();
    const nce_status status = fit(self, settings);
    nce_cluster_options_free(settings);
    NCE_TRY(status);
    if (self->truth || self->texts || self->options[OPTION_ASSIGNMENTS] ||
        self->options[OPTION_PLOT] || self->options[OPTION_SHEET])
        NCE_TRY(predict_rows(self));
    NCE_TRY(name_rows(self));
    NCE_TRY(describe_texts(self));
    NCE_TRY(write_fit(self));
    NCE_TRY(write_pictures(self, self->fit));
    return finish(self, self->fit, report(self), print);
}

const command cluster_command = {
    "cluster", "FEATURES -k K|auto", "cluster embeddings", 1, 1, options, execute};
