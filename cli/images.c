/* nce images */
#include "report.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static const struct poptOption options[] = {
    VALUE_OPTION("holdout", 0, OPTION_HOLDOUT, "FOLDER",
                 "pictures that only measure the fit (a tenth)"),
    VALUE_OPTION("output", 'o', OPTION_OUTPUT, "FILE", "save the model"),
    VALUE_OPTION("filters", 0, OPTION_FILTERS, "FILE", "save the filters as .npz"),
    VALUE_OPTION("plot", 0, OPTION_PLOT, "FILE", "draw the filters as .png or .svg"),
    VALUE_OPTION("checkpoint", 0, OPTION_CHECKPOINT, "FILE",
                 "where Ctrl-C saves (the output's name + .checkpoint)"),
    FLAG_OPTION("resume", 0, OPTION_RESUME, "go on from the checkpoint"),
    POPT_TABLEEND,
};

static nce_status configure(run *self, nce_images_options *settings)
{
    NCE_TRY(set_task_options(self, settings));
    NCE_TRY(list_pictures(self, self->arguments[0], &self->pictures));
    NCE_TRY(list_pictures(self, self->options[OPTION_HOLDOUT], &self->holdout));
    if (self->holdout)
        nce_images_set_holdout(settings, nce_read_listed_picture, self->holdout,
                               nce_result_rows(self->holdout, nce_key_files));
    return NCE_OK;
}

/* By default it lies beside the first output that is a file. */
static nce_status find_checkpoint(run *self)
{
    static const option named[] = {OPTION_PLOT, OPTION_FILTERS, OPTION_OUTPUT};
    const char *stem = "nce-images";
    char **path = &self->options[OPTION_CHECKPOINT];
    for (size_t i = 0; i < sizeof named / sizeof *named; i++) {
        const char *output = self->options[named[i]];
        stem =
            output && strcmp(output, "-") != 0 && strncmp(output, "/dev/", 5) != 0 ? output : stem;
    }
    if (!*path && asprintf(path, "%s.checkpoint", stem) < 0) {
        *path = NULL;
        return NCE_FAIL(self->context, NCE_ERROR_MEMORY, "out of memory");
    }
    if (self->options[OPTION_RESUME] && access(*path, F_OK) == 0)
        return nce_read_model(self->context, *path, &self->checkpoint);
    if (self->options[OPTION_RESUME] && is_first_rank())
        print_message("nce: this run starts from the beginning, as there is no such file", *path);
    return NCE_OK;
}

static nce_status keep_checkpoint(run *self)
{
    FILE *stream;
    NCE_TRY(open_output(self, OPTION_CHECKPOINT, &stream));
    NCE_TRY(nce_write_model(self->context, self->fit, stream));
    return nce_output_commit(self->context, self->outputs[OPTION_CHECKPOINT]);
}

static nce_status learn(run *self, nce_images_options *settings)
{
    NCE_TRY(configure(self, settings));
    NCE_TRY(find_checkpoint(self));
    nce_images_set_checkpoint(settings, self->checkpoint);
    const nce_status status =
        nce_images(self->context, settings, nce_read_listed_picture, self->pictures,
                   nce_result_rows(self->pictures, nce_key_files), &self->fit);
    if (status == NCE_ERROR_CANCELLED && self->fit && is_first_rank()) {
        clear_progress();
        if (keep_checkpoint(self) == NCE_OK)
            print_message("nce: stopped. The same command with --resume goes on from",
                          self->options[OPTION_CHECKPOINT]);
        else
            print_message("nce", nce_context_message(self->context));
    }
    return status;
}

static double skipped(const run *self)
{
    return nce_result_number(self->pictures, nce_key_skipped) +
           (self->holdout ? nce_result_number(self->holdout, nce_key_skipped) : 0);
}

static json_t *report(const run *self)
{
    json_t *object = json_object();
    ADD_ENTRIES(object, self->fit, nce_key_model, nce_key_units, nce_key_layers, nce_key_patch_size,
                nce_key_dimensions, nce_key_filter_size, nce_key_whitening_size, nce_key_pictures,
                nce_key_holdout_pictures, nce_key_patches);
    json_object_set_new(object, "files_skipped", json_whole(skipped(self)));
    ADD_ENTRIES(object, self->fit, nce_key_variance_kept, nce_key_correlation_left,
                nce_key_training_objective, nce_key_holdout_objective, nce_key_norms);
    return object;
}

static void print(const run *self)
{
    const nce_result *fit = self->fit;
    const double side = nce_result_number(fit, nce_key_patch_size),
                 *norms = nce_result_values(fit, nce_key_norms);
    double least = INFINITY, most = 0;
    for (size_t i = 0; i < nce_result_rows(fit, nce_key_norms); i++) {
        least = fmin(least, norms[i]);
        most = fmax(most, norms[i]);
    }
    printf("Model: %s%s\nFilters: %.0f, with norms from %.2g to %.2g\n",
           nce_result_text(fit, nce_key_model, 0),
           nce_result_number(fit, nce_key_layers) == 3 ? " and a third layer" : "",
           nce_result_number(fit, nce_key_units), least, most);
    printf("Pictures: %.0f, and %.0f held out; other files skipped: %.0f\n",
           nce_result_number(fit, nce_key_pictures),
           nce_result_number(fit, nce_key_holdout_pictures), skipped(self));
    printf("Patches: %.0f of %.0f x %.0f\n", nce_result_number(fit, nce_key_patches), side, side);
    if (nce_result_rows(fit, nce_key_variance_kept))
        printf("Whitening: %.0f dimensions keep %.1f%% of the variance\n",
               nce_result_number(fit, nce_key_dimensions),
               100 * nce_result_number(fit, nce_key_variance_kept));
    else
        printf("Whitening: leaves correlations of about %.2g\n",
               nce_result_number(fit, nce_key_correlation_left));
    printf("J: %.4f; held out:", nce_result_number(fit, nce_key_training_objective));
    print_number(stdout, nce_result_number(fit, nce_key_holdout_objective), 0, 3);
    printf(" (chance is %.4f, and the best 0)\n", -M_LN2);
}

static nce_status execute(run *self)
{
    nce_images_options *settings = nce_images_options_new();
    FILE *stream;
    const nce_status status = learn(self, settings);
    nce_images_options_free(settings);
    NCE_TRY(status);
    NCE_TRY(write_fit(self));
    NCE_TRY(open_output(self, OPTION_FILTERS, &stream));
    if (stream)
        NCE_TRY(nce_write_filters(self->context, self->fit, stream));
    NCE_TRY(write_plot(self));
    NCE_TRY(finish(self, self->fit, report(self), print));
    if (self->checkpoint && is_first_rank())
        unlink(self->options[OPTION_CHECKPOINT]);
    return NCE_OK;
}

const command images_command = {"images", "FOLDER", "learn a model of natural images", 1, 1,
                                options,  execute};
