/* nce fit */
#include "report.h"

#include <math.h>
#include <string.h>

const struct poptOption fitting_options[] = {
    VALUE_OPTION("columns", 0, OPTION_COLUMNS, "A,B", "the columns to model"),
    VALUE_OPTION("weights", 0, OPTION_WEIGHTS, "COLUMN", "each row's frequency"),
    VALUE_OPTION("noise", 0, OPTION_NOISE, "NAMES",
                 "auto, gaussian, uniform, gmm, ica or saved fits (auto)"),
    VALUE_OPTION("nu", 0, OPTION_NU, "RATIO", "noise rows for each data row (automatic)"),
    VALUE_OPTION("noise-file", 0, OPTION_NOISE_FILE, "FILE", "your own noise rows"),
    VALUE_OPTION("noise-log-density", 0, OPTION_NOISE_LOG_DENSITY, "COLUMN",
                 "their log density, in both files"),
    VALUE_OPTION("restarts", 0, OPTION_RESTARTS, "R", "the number of starts (automatic)"),
    POPT_TABLEEND,
};

static const struct poptOption options[] = {
    VALUE_OPTION("model", 0, OPTION_MODEL, "NAME",
                 "gaussian, ica, ising, potts, rbm, vmf, fisher-bingham, torus or linear"),
    VALUE_OPTION("logp", 0, OPTION_LOGP, "FORMULA", "or a log density without its Z"),
    VALUE_OPTION("params", 0, OPTION_PARAMS, "a=1,b=0", "its parameters, with start values"),
    VALUE_OPTION("bounds", 0, OPTION_BOUNDS, "a>0", "bounds on them"),
    VALUE_OPTION("domain", 0, OPTION_DOMAIN, "D",
                 "real, positive, LOW..HIGH, circle, degrees, radians, binary, count, "
                 "count:LOW..HIGH, real:LOW..HIGH or sphere; also x=D,y=D"),
    VALUE_OPTION("inside", 0, OPTION_INSIDE, "CONDITION", "the region where the density lives"),
    VALUE_OPTION("given", 0, OPTION_GIVEN, "X,Z", "the covariates of a regression, or none"),
    VALUE_OPTION("linear", 0, OPTION_LINEAR, "'eta ~ x + z'",
                 "a linear predictor for the formula; may be repeated"),
    VALUE_OPTION("fix", 0, OPTION_FIX, "a=1", "parameters to hold at values"),
    VALUE_OPTION("units", 0, OPTION_UNITS, "N", "ICA's sources, or an RBM's hidden units"),
    VALUE_OPTION("sources", 0, OPTION_SOURCES, "KIND",
                 "ICA's densities: auto, or the paper's laplace (auto)"),
    VALUE_OPTION("components", 'k', OPTION_K, "K", "a mixture's size, or a range such as 1..6"),
    VALUE_OPTION("method", 0, OPTION_METHOD, "NAME",
                 "auto, nce, mle, pl, graph, is, cd or sm (auto)"),
    VALUE_OPTION("steps", 0, OPTION_STEPS, "N", "for cd: the steps of each chain (1)"),
    VALUE_OPTION("leapfrogs", 0, OPTION_LEAPFROGS, "N", "for cd: the leapfrogs in a step (3)"),
    VALUE_OPTION("ridge", 0, OPTION_RIDGE, "L", "the penalty on squared parameters"),
    VALUE_OPTION("lasso", 0, OPTION_LASSO, "L",
                 "the penalty that chooses a graph's edges, or auto"),
    VALUE_OPTION("reweight", 0, OPTION_REWEIGHT, "IDENTITY",
                 "for potts: rows so alike share a weight; or none (0.8 for an alignment)"),
    VALUE_OPTION("se", 0, OPTION_SE, "KIND", "sandwich, or theorem3 or hessian (sandwich)"),
    VALUE_OPTION("groups", 0, OPTION_GROUPS, "COLUMN", "groups within which rows may be alike"),
    VALUE_OPTION("sampling-weights", 0, OPTION_SAMPLING_WEIGHTS, "COLUMN",
                 "weights that are no frequencies"),
    VALUE_OPTION("derive", 0, OPTION_DERIVE, "mean=a/b", "functions of the parameters to estimate"),
    VALUE_OPTION("test", 0, OPTION_TEST, "b=0,c=0", "a hypothesis to test; may be repeated"),
    VALUE_OPTION("level", 0, OPTION_LEVEL, "P", "the intervals' level (0.95)"),
    FLAG_OPTION("covariance", 0, OPTION_COVARIANCE, "report the covariance matrix"),
    FLAG_OPTION("no-check", 0, OPTION_NO_CHECK, "skip the check of fit"),
    VALUE_OPTION("truth", 0, OPTION_TRUTH, "FILE", "true labels, to count a mixture's errors"),
    VALUE_OPTION("output", 'o', OPTION_OUTPUT, "FILE", "save the model"),
    VALUE_OPTION("assignments", 0, OPTION_ASSIGNMENTS, "FILE", "save each row's component as CSV"),
    VALUE_OPTION("edges", 0, OPTION_EDGES, "FILE", "save a pairwise model's edges as CSV"),
    VALUE_OPTION("plot", 0, OPTION_PLOT, "FILE", "draw the fit as .png or .svg"),
    MORE_OPTIONS(fitting_options),
    POPT_TABLEEND,
};

/* An entry of --noise with a dot or a slash in it is a saved fit. The names stay in the option. */
static nce_status read_noise_fits(run *self, nce_fit_options *settings)
{
    char *names = self->options[OPTION_NOISE], *end = names;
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
    return NCE_OK;
}

nce_status configure_noise(run *self, nce_fit_options *settings)
{
    double ratio = 0;
    NCE_TRY(parse_number(self, OPTION_NU, "--nu", &ratio));
    if (self->options[OPTION_NU] && ratio == 0)
        return NCE_FAIL(self->context, NCE_ERROR_USAGE, "--nu must be above 0");
    NCE_TRY(read_table(self, self->options[OPTION_NOISE_FILE], &self->noise));
    nce_fit_set_noise_ratio(settings, ratio);
    nce_fit_set_noise_rows(settings, self->noise, self->options[OPTION_NOISE_LOG_DENSITY]);
    return read_noise_fits(self, settings);
}

nce_status configure_rows(run *self, nce_fit_options *settings)
{
    uint64_t restarts = 0;
    NCE_TRY(parse_count(self, OPTION_RESTARTS, "--restarts", 1, &restarts));
    nce_fit_set_restarts(settings, restarts);
    nce_fit_set_columns(settings, self->options[OPTION_COLUMNS]);
    if (self->options[OPTION_WEIGHTS])
        nce_fit_set_weights(settings, self->options[OPTION_WEIGHTS]);
    return NCE_OK;
}

static nce_status configure_model(run *self, nce_fit_options *settings)
{
    char *const *given = self->options;
    size_t least = 1, most = 1;
    uint64_t units = 0;
    double ridge = NAN, level = 0.95;
    NCE_TRY(parse_range(self, OPTION_K, "-k", &least, &most));
    NCE_TRY(parse_count(self, OPTION_UNITS, "--units", 1, &units));
    NCE_TRY(parse_number(self, OPTION_RIDGE, "--ridge", &ridge));
    NCE_TRY(parse_number(self, OPTION_LEVEL, "--level", &level));
    if (most == 1 && (given[OPTION_ASSIGNMENTS] || given[OPTION_TRUTH]))
        return NCE_FAIL(self->context, NCE_ERROR_USAGE,
                        "--assignments and --truth need a mixture, such as -k 2");
    nce_fit_set_model(settings, given[OPTION_MODEL]);
    nce_fit_set_formula(settings, given[OPTION_LOGP], given[OPTION_PARAMS]);
    nce_fit_set_bounds(settings, given[OPTION_BOUNDS]);
    nce_fit_set_domain(settings, given[OPTION_DOMAIN], given[OPTION_INSIDE]);
    nce_fit_set_given(settings, given[OPTION_GIVEN], given[OPTION_LINEAR]);
    nce_fit_set_fixed(settings, given[OPTION_FIX]);
    nce_fit_set_sampling(settings, given[OPTION_GROUPS], given[OPTION_SAMPLING_WEIGHTS]);
    nce_fit_set_questions(settings, given[OPTION_DERIVE], given[OPTION_TEST]);
    nce_fit_set_units(settings, units);
    nce_fit_set_sources(settings, given[OPTION_SOURCES]);
    nce_fit_set_k(settings, least, most);
    nce_fit_set_ridge(settings, ridge);
    nce_fit_set_check(settings, !given[OPTION_NO_CHECK]);
    nce_fit_set_errors(settings, given[OPTION_SE], level, given[OPTION_COVARIANCE] != NULL);
    return NCE_OK;
}

static nce_status configure_method(run *self, nce_fit_options *settings)
{
    uint64_t steps = 0, leapfrogs = 0;
    NCE_TRY(parse_count(self, OPTION_STEPS, "--steps", 1, &steps));
    NCE_TRY(parse_count(self, OPTION_LEAPFROGS, "--leapfrogs", 1, &leapfrogs));
    nce_fit_set_method(settings, self->options[OPTION_METHOD]);
    nce_fit_set_chains(settings, steps, leapfrogs);
    return NCE_OK;
}

static nce_status configure_graph(run *self, nce_fit_options *settings)
{
    double lasso = 0, identity = NAN;
    NCE_TRY(parse_or_word(self, OPTION_LASSO, "--lasso", "auto", NAN, &lasso));
    NCE_TRY(parse_or_word(self, OPTION_REWEIGHT, "--reweight", "none", 0, &identity));
    nce_fit_set_lasso(settings, lasso);
    nce_fit_set_reweighting(settings, identity);
    if (self->options[OPTION_EDGES] && !nce_fit_has_edges(settings))
        return NCE_FAIL(self->context, NCE_ERROR_USAGE,
                        "--edges needs --model ising, potts, torus or gaussian");
    return NCE_OK;
}

static nce_status execute(run *self)
{
    nce_fit_options *settings = self->settings[0] = nce_fit_options_new();
    if (!settings)
        return NCE_FAIL(self->context, NCE_ERROR_MEMORY, "out of memory");
    NCE_TRY(configure_model(self, settings));
    NCE_TRY(configure_method(self, settings));
    NCE_TRY(configure_graph(self, settings));
    NCE_TRY(configure_rows(self, settings));
    NCE_TRY(configure_noise(self, settings));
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
