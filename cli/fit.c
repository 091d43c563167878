/* nce fit */
#include "report.h"

#include <math.h>
#include <string.h>

static const struct poptOption options[] = {
    VALUE_OPTION("model", 0, OPTION_MODEL, "NAME", "gaussian, ica or linear"),
    VALUE_OPTION("columns", 0, OPTION_COLUMNS, "A,B", "the columns to model (all with numbers)"),
    VALUE_OPTION("method", 0, OPTION_METHOD, "nce", "the estimator"),
    VALUE_OPTION("noise", 0, OPTION_NOISE, "NAMES", "gaussian, uniform, or both (gaussian)"),
    VALUE_OPTION("nu", 0, OPTION_NU, "RATIO", "noise rows for each data row (automatic)"),
    VALUE_OPTION("noise-file", 0, OPTION_NOISE_FILE, "FILE", "your own noise rows"),
    VALUE_OPTION("noise-log-density", 0, OPTION_NOISE_LOG_DENSITY, "COLUMN",
                 "their log density, in both files"),
    VALUE_OPTION("restarts", 0, OPTION_RESTARTS, "R", "the number of starts (automatic)"),
    VALUE_OPTION("ridge", 0, OPTION_RIDGE, "L", "the penalty on squared parameters (0)"),
    VALUE_OPTION("output", 'o', OPTION_OUTPUT, "FILE", "save the model"),
    POPT_TABLEEND,
};

static nce_status check(const run *self)
{
    char *const *given = self->options;
    if (!given[OPTION_MODEL])
        return NCE_FAIL(self->context, NCE_ERROR_USAGE, "give a model, such as --model gaussian");
    if (given[OPTION_METHOD] && strcmp(given[OPTION_METHOD], "nce") != 0)
        return NCE_FAIL(self->context, NCE_ERROR_USAGE,
                        "there is no method '%s'; the method is nce", given[OPTION_METHOD]);
    if (!given[OPTION_NOISE_FILE] != !given[OPTION_NOISE_LOG_DENSITY])
        return NCE_FAIL(self->context, NCE_ERROR_USAGE,
                        "--noise-file and --noise-log-density go together");
    return NCE_OK;
}

static nce_status fit(run *self, nce_fit_options *settings)
{
    uint64_t restarts = 0;
    double ratio = 0, ridge = 0;
    NCE_TRY(check(self));
    NCE_TRY(parse_count(self, OPTION_RESTARTS, "--restarts", 1, &restarts));
    NCE_TRY(parse_number(self, OPTION_NU, "--nu", &ratio));
    NCE_TRY(parse_number(self, OPTION_RIDGE, "--ridge", &ridge));
    if (self->options[OPTION_NU] && ratio == 0)
        return NCE_FAIL(self->context, NCE_ERROR_USAGE, "--nu must be above 0");
    NCE_TRY(read_table(self, self->arguments[0], &self->data));
    NCE_TRY(read_table(self, self->options[OPTION_NOISE_FILE], &self->noise));
    nce_fit_set_model(settings, self->options[OPTION_MODEL]);
    nce_fit_set_columns(settings, self->options[OPTION_COLUMNS]);
    nce_fit_set_noise(settings, self->options[OPTION_NOISE]);
    nce_fit_set_noise_ratio(settings, ratio);
    nce_fit_set_noise_rows(settings, self->noise, self->options[OPTION_NOISE_LOG_DENSITY]);
    nce_fit_set_restarts(settings, restarts);
    nce_fit_set_ridge(settings, ridge);
    return nce_fit(self->context, settings, self->data, &self->fit);
}

static json_t *parameters(const nce_result *result)
{
    const double *estimates = nce_result_values(result, "estimates");
    const double *errors = nce_result_values(result, "standard_errors");
    json_t *list = json_array();
    for (size_t q = 0; q < nce_result_rows(result, "parameters"); q++)
        json_array_append_new(
            list, json_pack("{s:s, s:o, s:o}", "name", nce_result_text(result, "parameters", q),
                            "estimate", json_number(estimates[q]), "se", json_number(errors[q])));
    return list;
}

static json_t *report(const run *self)
{
    const nce_result *result = self->fit;
    json_t *object = json_object();
    add_text(object, result, "model");
    add_whole(object, result, "k");
    add_whole(object, result, "rows");
    json_object_set_new(object, "noise", json_texts(result, "noise"));
    add_whole(object, result, "noise_rows");
    add_number(object, result, "objective");
    add_number(object, result, "log_z");
    add_number(object, result, "log_z_se");
    json_object_set_new(object, "parameters", parameters(result));
    return object;
}

static void print_estimate(const char *name, int width, double estimate, double error)
{
    print_padded(name, width);
    isnan(estimate) ? printf(" %12s", "NA") : printf(" %12.6g", estimate);
    isnan(error) ? printf(" %12s\n", "NA") : printf(" %12.4g\n", error);
}

static void print(const run *self)
{
    const nce_result *result = self->fit;
    const int width = widest_text(result, "parameters", 5);
    printf("Model: %s, on %.0f rows\nNoise: ", nce_result_text(result, "model", 0),
           nce_result_number(result, "rows"));
    for (size_t l = 0; nce_result_text(result, "noise", l); l++)
        printf("%s, ", nce_result_text(result, "noise", l));
    printf("%.0f rows\n\n%*s %12s %12s\n", nce_result_number(result, "noise_rows"), width, "",
           "Estimate", "Std. Error");
    for (size_t q = 0; q < nce_result_rows(result, "parameters"); q++)
        print_estimate(nce_result_text(result, "parameters", q), width,
                       nce_result_values(result, "estimates")[q],
                       nce_result_values(result, "standard_errors")[q]);
    putchar('\n');
    print_estimate("log Z", width, nce_result_number(result, "log_z"),
                   nce_result_number(result, "log_z_se"));
    printf("\nObjective: %.4f\n", nce_result_number(result, "objective"));
}

static nce_status execute(run *self)
{
    nce_fit_options *settings = nce_fit_options_new();
    if (!settings)
        return NCE_FAIL(self->context, NCE_ERROR_MEMORY, "out of memory");
    const nce_status status = fit(self, settings);
    nce_fit_options_free(settings);
    NCE_TRY(status);
    NCE_TRY(write_fit(self));
    return finish(self, self->fit, report(self), print);
}

const command fit_command = {"fit",   "DATA", "fit a density whose Z is unknown", 1, 1,
                             options, execute};
