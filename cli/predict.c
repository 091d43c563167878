/* nce predict */
#include "plot/plots.h"
#include "report.h"

#include <math.h>
#include <string.h>

static const struct poptOption options[] = {
    VALUE_OPTION("output", 'o', OPTION_OUTPUT, "FILE", "the CSV file to write (standard output)"),
    VALUE_OPTION("truth", 0, OPTION_TRUTH, "FILE", "true labels, to count the errors"),
    VALUE_OPTION("plot", 0, OPTION_PLOT, "FILE", "draw a clustering's rows as .png or .svg"),
    POPT_TABLEEND,
};

static json_t *report(const run *self)
{
    json_t *object = json_object();
    json_object_set_new(object, "rows", json_whole((double)nce_table_rows(self->data)));
    add_number(object, self->prediction, "mean_log_density");
    add_number(object, self->prediction, "estimated_errors");
    add_confusion(self, object);
    return object;
}

static void print(const run *self)
{
    const double density = nce_result_number(self->prediction, "mean_log_density");
    const double errors = nce_result_number(self->prediction, "estimated_errors");
    printf("Rows: %zu\n", nce_table_rows(self->data));
    if (!isnan(density))
        printf("Mean log density: %.6g\n", density);
    if (!isnan(errors))
        printf("Estimated errors: %.1f\n", errors);
    print_confusion(self);
}

static nce_status execute(run *self)
{
    char *const *given = self->options;
    NCE_TRY(nce_read_model(self->context, self->arguments[0], &self->fit));
    NCE_TRY(read_table(self, self->arguments[1], &self->data));
    NCE_TRY(read_truth(self));
    NCE_TRY(blame_model(self, self->arguments[0], predict_rows(self)));
    NCE_TRY(plot_clusters(self));

    FILE *stream;
    NCE_TRY(open_output(self, OPTION_OUTPUT, &stream));
    if (!stream && !given[OPTION_JSON] && !given[OPTION_TRUTH] && !given[OPTION_PLOT]) {
        stream = stdout;
        self->takes_stdout = true;
    }
    if (stream)
        NCE_TRY(nce_write_prediction(self->context, self->prediction, true, stream));
    return finish(self, self->prediction, report(self), print);
}

const command predict_command = {"predict", "MODEL DATA", "apply a saved model to rows", 2, 2,
                                 options,   execute};
