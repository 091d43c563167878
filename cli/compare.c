/* nce compare */
#include "report.h"

#include <math.h>
#include <string.h>
#include <unistd.h>

static const struct poptOption options[] = {
    MORE_OPTIONS(fitting_options),
    MORE_OPTIONS(covariate_options),
    POPT_TABLEEND,
};

static double measure(const run *self, const char *name, size_t model)
{
    return nce_result_values(self->fit, name)[model];
}

static bool by_likelihood(const run *self)
{
    return strcmp(nce_result_text(self->fit, nce_key_method, 0), "nce") != 0;
}

static const char *criterion(const run *self)
{
    return nce_result_text(self->fit, nce_key_criterion, 0);
}

/* Past the last if none has the criterion. */
static size_t best_model(const run *self)
{
    size_t best = self->argument_count;
    for (size_t m = 0; m + 1 < self->argument_count; m++)
        if (measure(self, criterion(self), m) <
            (best < m ? measure(self, criterion(self), best) : INFINITY))
            best = m;
    return best;
}

static json_t *report(const run *self)
{
    static const char *const numbers[] = {nce_key_objective,
                                          nce_key_ncic1,
                                          nce_key_ncic2,
                                          nce_key_log_likelihood,
                                          nce_key_log_likelihood_se,
                                          nce_key_log_z,
                                          nce_key_aic,
                                          nce_key_bic,
                                          NULL};
    json_t *object = json_object(), *models = json_array();
    for (size_t m = 0; m + 1 < self->argument_count; m++) {
        json_t *model = json_pack("{s:o, s:o, s:o}", "model", json_text(self->arguments[m + 1]),
                                  "k", json_whole(measure(self, nce_key_k, m)), "free_parameters",
                                  json_whole(measure(self, nce_key_free_parameters, m)));
        for (const char *const *name = numbers; *name; name++)
            json_object_set_new(model, *name, json_number(measure(self, *name, m)));
        json_array_append_new(models, model);
    }
    ADD_ENTRIES(object, self->fit, nce_key_rows, nce_key_method, nce_key_criterion);
    json_object_set_new(object, "models", models);
    json_object_set_new(object, "best",
                        best_model(self) < self->argument_count
                            ? json_whole((double)best_model(self))
                            : json_null());
    return object;
}

static void print(const run *self)
{
    static const char *const by_noise[] = {nce_key_log_likelihood, nce_key_log_likelihood_se,
                                           nce_key_ncic1, nce_key_ncic2, NULL};
    static const char *const exact[] = {nce_key_log_likelihood, nce_key_aic, nce_key_bic,
                                        nce_key_ncic1, NULL};
    const bool likelihood = by_likelihood(self);
    const char *const *numbers = likelihood ? exact : by_noise;
    const size_t best = best_model(self);
    int width = 5;
    for (size_t m = 1; m < self->argument_count; m++)
        width = text_width(self->arguments[m]) > width ? text_width(self->arguments[m]) : width;
    printf("%.15g rows, %s. The lowest %s is best.\n\n", nce_result_number(self->fit, nce_key_rows),
           likelihood ? "by maximum likelihood" : "and one noise sample",
           strcmp(criterion(self), nce_key_aic) == 0 ? "AIC" : "NCIC");
    printf("   %-*s %10s %14s %14s %14s %14s %14s\n", width, "model", "parameters",
           "log-likelihood", likelihood ? "AIC" : "its error", likelihood ? "BIC" : "NCIC1",
           likelihood ? "NCIC1" : "NCIC2", "over the best");
    for (size_t m = 0; m + 1 < self->argument_count; m++) {
        printf("%2zu ", m + 1);
        print_padded(stdout, self->arguments[m + 1], width);
        printf(" %10.0f", measure(self, nce_key_free_parameters, m));
        for (const char *const *name = numbers; *name; name++)
            print_decimals(stdout, measure(self, *name, m), 14);
        print_decimals(stdout,
                       best < self->argument_count ? measure(self, criterion(self), m) -
                                                         measure(self, criterion(self), best)
                                                   : NAN,
                       14);
        putchar('\n');
    }
}

/* A word that names no file, and has no dot or slash, is a built-in model. */
static nce_status configure_model(run *self, size_t index)
{
    const char *word = self->arguments[index + 1];
    nce_fit_options *settings = self->settings[index] = nce_fit_options_new();
    if (!settings)
        return NCE_FAIL(self->context, NCE_ERROR_MEMORY, "out of memory");
    nce_fit_set_model(settings, word);
    nce_points_set_places(settings, NULL, self->covariates);
    if (strpbrk(word, "./") || access(word, F_OK) == 0) {
        NCE_TRY(nce_read_model(self->context, word, &self->models[index]));
        NCE_TRY(blame_model(self, word,
                            nce_fit_set_like(self->context, settings, self->models[index])));
    }
    return set_task_options(self, settings);
}

static nce_status execute(run *self)
{
    if (self->argument_count > 1 + MOST_MODELS)
        return NCE_FAIL(self->context, NCE_ERROR_USAGE, "at most %d models can be compared",
                        MOST_MODELS);
    const size_t count = self->argument_count - 1;
    NCE_TRY(read_table(self, self->options[OPTION_COVARIATES], &self->covariates));
    for (size_t m = 0; m < count; m++)
        NCE_TRY(configure_model(self, m));
    for (size_t m = 1; m < count; m++)
        nce_fit_set_noise_rows(self->settings[m], NULL, NULL);
    NCE_TRY(configure_noise(self, self->settings[0]));
    NCE_TRY(read_table(self, self->arguments[0], &self->data));
    NCE_TRY(nce_compare(self->context, (const nce_fit_options *const *)self->settings, count,
                        self->data, &self->fit));
    return finish(self, self->fit, report(self), print);
}

const command compare_command = {
    "compare", "DATA MODEL...", "refit models alike, and rank them", 2, SIZE_MAX, options, execute};
