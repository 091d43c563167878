/* nce predict */
#include "report.h"

#include <math.h>
#include <string.h>

static const struct poptOption options[] = {
    VALUE_OPTION("output", 'o', OPTION_OUTPUT, "FILE", "the CSV file to write (standard output)"),
    VALUE_OPTION("truth", 0, OPTION_TRUTH, "FILE", "true labels, to count the errors"),
    VALUE_OPTION("letter-case", 0, OPTION_LETTER_CASE, "RULE",
                 "ignore or keep, for labels that differ only in case"),
    VALUE_OPTION("clusters", 'k', OPTION_CLUSTERS, "K", "join a clustering's clusters into K"),
    VALUE_OPTION("plot", 0, OPTION_PLOT, "FILE", "draw a clustering's rows as .png, .svg or .html"),
    VALUE_OPTION("mutants", 0, OPTION_MUTANTS, "FILE|all",
                 "in place of DATA, mutants of an alignment's first sequence"),
    FLAG_OPTION("impute", 0, OPTION_IMPUTE, "write the rows with their missing cells filled"),
    MORE_OPTIONS(naming_options),
    MORE_OPTIONS(recording_options),
    POPT_TABLEEND,
};

static size_t count_rows(const run *self)
{
    if (self->options[OPTION_MUTANTS])
        return nce_result_rows(self->prediction, nce_key_mutants);
    return self->data ? nce_table_rows(self->data) : nce_result_rows(self->pictures, nce_key_files);
}

/* They are listed if they are not just the model's numbered ones. */
static size_t count_listed(const run *self)
{
    return self->options[OPTION_CLUSTERS] ||
                   nce_result_rows(self->prediction, nce_key_cluster_names)
               ? nce_result_columns(self->prediction, nce_key_posterior)
               : 0;
}

static double cluster_size(const run *self, size_t cluster)
{
    const double *clusters = nce_result_values(self->prediction, nce_key_cluster);
    double size = 0;
    for (size_t i = 0, rows = nce_result_rows(self->prediction, nce_key_cluster); i < rows; i++)
        size += clusters[i] == (double)cluster;
    return size;
}

static void add_clusters(const run *self, json_t *report)
{
    if (!count_listed(self))
        return;
    json_t *clusters = json_array();
    for (size_t c = 0; c < count_listed(self); c++) {
        json_array_append_new(clusters,
                              json_pack("{s:o, s:o}", "name", json_text(cluster_name(self, c)),
                                        "size", json_whole(cluster_size(self, c))));
        add_texts(self, c, json_array_get(clusters, c));
    }
    json_object_set_new(report, "clusters", clusters);
}

static void print_clusters(const run *self)
{
    if (count_listed(self))
        printf("\ncluster      rows%s\n",
               nce_result_rows(self->prediction, nce_key_cluster_names) ? "  name" : "");
    for (size_t c = 0; c < count_listed(self); c++) {
        const char *name = cluster_name(self, c);
        printf("%7zu %9.0f%s", c, cluster_size(self, c), name ? "  " : "");
        print_padded(stdout, name ? name : "", 0);
        putchar('\n');
    }
}

static json_t *report(const run *self)
{
    json_t *object = json_object();
    if (self->recordings) {
        add_dynamics(self, object);
        return object;
    }
    json_object_set_new(object, "rows", json_whole((double)count_rows(self)));
    ADD_ENTRIES(object, self->prediction, nce_key_mean_log_density, nce_key_estimated_errors);
    if (self->options[OPTION_IMPUTE])
        ADD_ENTRIES(object, self->prediction, nce_key_missing_cells);
    add_confusion(self, object);
    add_clusters(self, object);
    add_sheet(self, object);
    return object;
}

static void print(const run *self)
{
    const double density = nce_result_number(self->prediction, nce_key_mean_log_density);
    const double errors = nce_result_number(self->prediction, nce_key_estimated_errors);
    if (self->recordings) {
        print_dynamics(self);
        return;
    }
    printf("Rows: %zu\n", count_rows(self));
    if (self->options[OPTION_IMPUTE])
        printf("Filled cells: %.0f\n", nce_result_number(self->prediction, nce_key_missing_cells));
    if (!isnan(density))
        printf("Mean log density: %.6g\n", density);
    if (!isnan(errors))
        printf("Estimated errors: %.1f\n", errors);
    print_clusters(self);
    print_texts(self);
    print_confusion(self);
    print_sheet(self);
}

static nce_status predict_pictures(run *self)
{
    if (self->options[OPTION_TRUTH] || self->options[OPTION_PLOT])
        return NCE_FAIL(self->context, NCE_ERROR_USAGE,
                        "--truth and --plot need a model with clusters");
    NCE_TRY(list_pictures(self, self->arguments[1], &self->pictures));
    /* A first call with no pictures can fail only through the model. */
    NCE_TRY(blame_model(
        self, self->arguments[0],
        nce_predict_pictures(self->context, self->fit, NULL, NULL, 0, &self->prediction)));
    nce_result_free(self->prediction);
    return nce_predict_pictures(self->context, self->fit, nce_read_listed_picture, self->pictures,
                                nce_result_rows(self->pictures, nce_key_files), &self->prediction);
}

static nce_status predict_table(run *self)
{
    NCE_TRY(read_table(self, self->arguments[1], &self->data));
    NCE_TRY(read_truth(self, nce_table_rows(self->data), nce_table_name(self->data)));
    NCE_TRY(blame_model(self, self->arguments[0], predict_rows(self)));
    NCE_TRY(
        read_names(self, OPTION_OUTPUT, nce_result_rows(self->prediction, nce_key_cluster) > 0));
    NCE_TRY(name_rows(self));
    NCE_TRY(read_texts(self));
    NCE_TRY(describe_texts(self));
    if (self->options[OPTION_PLOT] && !nce_result_rows(self->prediction, nce_key_view_x))
        return NCE_FAIL(self->context, NCE_ERROR_USAGE,
                        "--plot needs a model from nce cluster or nce states");
    return write_pictures(self, self->prediction);
}

static nce_status impute(run *self)
{
    char *const *given = self->options;
    if (given[OPTION_MUTANTS] || given[OPTION_TRUTH] || given[OPTION_PLOT] || given[OPTION_NAMES] ||
        given[OPTION_TEXTS] || given[OPTION_SHEET] || given[OPTION_CLUSTERS])
        return NCE_FAIL(self->context, NCE_ERROR_USAGE,
                        "--impute writes the filled rows, and nothing else");
    if (self->argument_count != 2)
        return NCE_FAIL(self->context, NCE_ERROR_USAGE, "--impute takes one table");
    NCE_TRY(read_table(self, self->arguments[1], &self->data));
    return blame_model(self, self->arguments[0],
                       nce_impute(self->context, self->fit, self->data, &self->prediction));
}

static nce_status predict(run *self)
{
    char *const *given = self->options;
    const char *task = nce_result_text(self->fit, nce_key_task, 0);
    const bool states = task && strcmp(task, "states") == 0,
               images = task && strcmp(task, "images") == 0;
    if ((states || images) && (given[OPTION_NAMES] || given[OPTION_TEXTS] || given[OPTION_SHEET]))
        return NCE_FAIL(self->context, NCE_ERROR_USAGE,
                        "--names, --texts and --sheet need a model from nce cluster or nce fit");
    if (given[OPTION_CLUSTERS] && (!task || strcmp(task, "cluster") != 0))
        return NCE_FAIL(self->context, NCE_ERROR_USAGE, "-k needs a model from nce cluster");
    if (states) {
        NCE_TRY(read_recordings(self, 1));
        return blame_model(self, self->arguments[0], predict_states(self));
    }
    if (self->argument_count > 2 || given[OPTION_RATE] || given[OPTION_FEATURES] ||
        given[OPTION_ANNOTATIONS] || given[OPTION_OCCUPANCY])
        return NCE_FAIL(self->context, NCE_ERROR_USAGE,
                        "several files, --rate, --features, --annotations and --occupancy need a "
                        "model from nce states");
    return images ? predict_pictures(self) : predict_table(self);
}

static nce_status execute(run *self)
{
    char *const *given = self->options;
    if (self->argument_count < 2 && !given[OPTION_MUTANTS])
        return NCE_FAIL(self->context, NCE_ERROR_USAGE,
                        "the form is: nce predict MODEL DATA [OPTION...]");
    NCE_TRY(nce_read_model(self->context, self->arguments[0], &self->fit));
    NCE_TRY(given[OPTION_IMPUTE]    ? impute(self)
            : given[OPTION_MUTANTS] ? predict_mutants(self)
                                    : predict(self));

    FILE *stream;
    NCE_TRY(open_output(self, OPTION_OUTPUT, &stream));
    if (!stream && !given[OPTION_JSON] && !given[OPTION_TRUTH] && !given[OPTION_PLOT] &&
        !given[OPTION_TEXTS] && !given[OPTION_SHEET] && !given[OPTION_FEATURES] &&
        !given[OPTION_ANNOTATIONS] && !given[OPTION_OCCUPANCY]) {
        stream = stdout;
        self->takes_stdout = true;
    }
    if (stream)
        NCE_TRY(given[OPTION_IMPUTE]
                    ? nce_write_sample(self->context, self->prediction, stream)
                    : nce_write_prediction(self->context, self->prediction, true, stream));
    return finish(self, self->prediction, report(self), print);
}

const command predict_command = {
    "predict", "MODEL DATA", "apply a saved model to rows", 1, SIZE_MAX, options, execute};
