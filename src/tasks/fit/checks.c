/* The options of a fit that do not go together. */
#include "tasks/fit/options.h"

#include <string.h>

enum { MOST_RESTARTS = 1000, MOST_COMPONENTS = 100, MOST_UNITS = 10000, MOST_STEPS = 1000 };

static const char *model_problem(const nce_fit_options *self)
{
    if (!!self->model + !!self->formula + !!self->function != 1)
        return "give either a model, such as --model gaussian, or a formula with --logp";
    if (self->model && (self->parameters || self->bounds))
        return "parameters and bounds are for formulas; a built-in model has its own";
    return NULL;
}

static const char *option_problem(const nce_fit_options *self)
{
    if (self->noise_rows && (self->noise || self->noise_fit_count || self->noise_ratio != 0))
        return "your own noise rows cannot be joined with another noise or a noise ratio";
    if (!self->noise_rows != !self->noise_log_density)
        return "your own noise rows and the column of their log density go together";
    if (!(self->noise_ratio >= 0) || self->ridge < 0 || isinf(self->ridge))
        return "the noise ratio and the ridge must be finite, and not negative";
    if (self->errors && strcmp(self->errors, "sandwich") != 0 &&
        strcmp(self->errors, "theorem3") != 0)
        return "the standard errors are 'sandwich' or 'theorem3'";
    if (!(self->level > 0 && self->level < 1))
        return "the level of the intervals must lie between 0 and 1, as 0.95 does";
    return model_problem(self);
}

static const char *method_problem(const nce_fit_options *self, const nce_method *method)
{
    if (!method->takes_noise &&
        (self->noise || self->noise_fit_count || self->noise_rows || self->noise_ratio != 0))
        return "takes no noise or noise ratio; nce and is do";
    if (method->normalizer == NCE_NO_Z && self->most_k > 1)
        return "cannot fit a mixture: it has no Z, and so cannot weigh components that lie apart. "
               "Use nce, mle or is";
    if (method->estimator && (self->chain_steps || self->leapfrogs))
        return "runs no chains; steps and leapfrogs are for cd";
    if (self->chain_steps > MOST_STEPS || self->leapfrogs > MOST_STEPS)
        return "takes at most 1000 steps, and as many leapfrogs";
    if (!method->estimator && self->restarts > 1)
        return "has no objective by which to choose among restarts";
    if (!method->has_theorem_3 && self->errors && strcmp(self->errors, "theorem3") == 0)
        return "has no standard errors by Theorem 3; nce and mle do";
    return NULL;
}

nce_status nce_check_fit_options(nce_context *context, const nce_fit_options *options,
                                 const nce_method **method)
{
    const char *problem = option_problem(options);
    if (problem)
        return NCE_FAIL(context, NCE_ERROR_USAGE, "%s", problem);
    if (options->least_k < 1 || options->least_k > options->most_k ||
        options->most_k > MOST_COMPONENTS || options->restarts > MOST_RESTARTS ||
        options->units > MOST_UNITS)
        return NCE_FAIL(context, NCE_ERROR_USAGE,
                        "a fit takes 1 to %d components, and at most %d restarts and %d units",
                        MOST_COMPONENTS, MOST_RESTARTS, MOST_UNITS);
    NCE_TRY(nce_method_named(context, options->method, method));
    problem = method_problem(options, *method);
    return problem
               ? NCE_FAIL(context, NCE_ERROR_USAGE, "the method %s %s", (*method)->name, problem)
               : NCE_OK;
}
