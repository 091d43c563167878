/* nce fit */
#include "report.h"

#include <string.h>

const struct poptOption fitting_options[] = {
    VALUE_OPTION("noise-file", 0, OPTION_NOISE_FILE, "FILE", "your own noise rows"),
    POPT_TABLEEND,
};

static const struct poptOption options[] = {
    VALUE_OPTION("truth", 0, OPTION_TRUTH, "FILE", "true labels, to count a mixture's errors"),
    VALUE_OPTION("output", 'o', OPTION_OUTPUT, "FILE", "save the model"),
    VALUE_OPTION("assignments", 0, OPTION_ASSIGNMENTS, "FILE", "save each row's component as CSV"),
    VALUE_OPTION("edges", 0, OPTION_EDGES, "FILE", "save a pairwise model's edges as CSV"),
    VALUE_OPTION("plot", 0, OPTION_PLOT, "FILE", "draw the fit as .png or .svg"),
    MORE_OPTIONS(fitting_options),
    POPT_TABLEEND,
};

/* An entry of --noise with a dot or a slash in it is a saved fit. The names stay in the option. */
nce_status configure_noise(run *self, nce_fit_options *settings)
{
    char *names = task_option(self, "noise"), *end = names;
    size_t count = 0;
    for (char *rest = names, *name; (name = strsep(&rest, ",")) != NULL;) {
        if (!strpbrk(name, "./")) {
            const size_t length = strlen(name);
            end += end > names ? (*end = ',') != 0 : 0;
            end = (char *)memmove(end, name, length + 1) + length;
        } else if (count == MOST_MODELS) {
            return NCE_FAIL(self->context, NCE_ERROR_USAGE, "--noise takes at most %d saved fits",
                            MOST_MODELS);
        } else {
            NCE_TRY(refuse_as_output(self, name));
            NCE_TRY(nce_read_model(self->context, name, &self->noise_fits[count++]));
        }
    }
    nce_fit_set_noise(settings, count && end == names ? NULL : names);
    nce_fit_set_noise_fits(settings, (const nce_result *const *)self->noise_fits, count);
    NCE_TRY(read_table(self, self->options[OPTION_NOISE_FILE], &self->noise));
    nce_fit_set_noise_rows(settings, self->noise, task_option(self, "noise_log_density"));
    return NCE_OK;
}

static nce_status execute(run *self)
{
    nce_fit_options *settings = self->settings[0] = nce_fit_options_new();
    const char *k = task_option(self, "k");
    NCE_TRY(set_task_options(self, settings));
    if ((!k || strcmp(k, "1") == 0) &&
        (self->options[OPTION_ASSIGNMENTS] || self->options[OPTION_TRUTH]))
        return NCE_FAIL(self->context, NCE_ERROR_USAGE,
                        "--assignments and --truth need a mixture, such as -k 2");
    if (self->options[OPTION_EDGES] && !nce_fit_has_edges(settings))
        return NCE_FAIL(self->context, NCE_ERROR_USAGE,
                        "--edges needs --model mixed, ising, potts, torus or gaussian");
    NCE_TRY(configure_noise(self, settings));
    NCE_TRY(read_if_file(self, "neighbours", &self->places));
    nce_fit_set_neighbours(settings, self->places);
    NCE_TRY(read_table(self, self->arguments[0], &self->data));
    NCE_TRY(read_truth(self, nce_table_rows(self->data), nce_table_name(self->data)));
    NCE_TRY(nce_fit(self->context, settings, self->data, &self->fit));
    if (self->truth || self->options[OPTION_ASSIGNMENTS] ||
        nce_result_number(self->fit, nce_key_k) > 1)
        NCE_TRY(predict_rows(self));
    NCE_TRY(write_fit(self));
    NCE_TRY(write_plot(self));
    return finish(self, self->fit, summary_as_json(self), print_summary);
}

const command fit_command = {"fit",   "DATA", "fit a density whose Z is unknown", 1, 1,
                             options, execute};
