/* The options of a fit that do not go together. */
#include "tasks/fit/options.h"

#include <string.h>

enum { MOST_RESTARTS = 1000, MOST_COMPONENTS = 100, MOST_UNITS = 10000, MOST_STEPS = 1000 };

bool nce_wants_theorem_3(const nce_fit_options *self)
{
    return self->errors &&
           (strcmp(self->errors, "theorem3") == 0 || strcmp(self->errors, "hessian") == 0);
}

bool nce_sets_noise(const nce_fit_options *self)
{
    return self->noise || self->noise_fit_count || self->noise_rows || self->noise_ratio != 0;
}

static const char *model_problem(const nce_fit_options *self)
{
    if (!!self->model + !!self->formula + !!self->function != 1)
        return "give either a model, such as --model gaussian, or a formula with --logp";
    if (self->model && (self->parameters || self->bounds))
        return "parameters and bounds are for formulas; a built-in model has its own";
    if (self->model && self->fixed)
        return "only the parameters of a formula or a function can be fixed";
    if (self->model && self->given && strcmp(self->given, "none") != 0)
        return "a built-in model takes no given columns; write the regression as a formula";
    if (self->linear && (!self->formula || (self->given && strcmp(self->given, "none") == 0)))
        return "a linear predictor needs a formula, and makes its columns given";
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
    if (self->lasso < 0 || isinf(self->lasso) || self->identity < 0 || self->identity > 1)
        return "the lasso must be finite and not negative, and the identity a share such as 0.8";
    if (self->identity > 0 && nce_weights_column(self))
        return "the rows are either reweighted, or have weights of their own";
    if (self->errors && strcmp(self->errors, "sandwich") != 0 && !nce_wants_theorem_3(self))
        return "the standard errors are 'sandwich' or 'theorem3', which is also called 'hessian'";
    if (self->weights && self->sampling_weights)
        return "the weights are either frequencies or sampling weights";
    if ((self->groups || self->sampling_weights) && nce_wants_theorem_3(self))
        return "groups and sampling weights need the sandwich's standard errors";
    if (!(self->level > 0 && self->level < 1))
        return "the level of the intervals must lie between 0 and 1, as 0.95 does";
    return model_problem(self);
}

static const char *method_problem(const nce_fit_options *self, const nce_density *density,
                                  const nce_method *method)
{
    if (nce_is_regression(density) && !method->integrates)
        return method->normalizer == NCE_EXACT_Z
                   ? "cannot integrate over so many responses at once; pl takes one at a time"
                   : "has one Z for all rows, so it cannot fit a regression. Leave out the method "
                     "and the noise";
    for (size_t j = 0; j < density->space.cols && !method->integrates; j++)
        if (density->space.domains[j].kind == NCE_COUNT && density->space.domains[j].low < 0)
            return "needs counts that begin at 0 or above";
    if (!method->takes_noise && nce_sets_noise(self))
        return "takes no noise or noise ratio; nce and is do";
    if (!method->is_sitewise && (self->lasso != 0 || density->space.domains->is_category))
        return "takes neither a lasso nor categories; graph and pl do, for a pairwise model";
    if (method->is_sitewise && self->most_k > 1)
        return "cannot fit a mixture";
    if (method->normalizer == NCE_NO_Z && self->most_k > 1)
        return "cannot fit a mixture: it has no Z, and so cannot weigh components that lie apart. "
               "Use nce, mle or is";
    if (method->estimator && (self->chain_steps || self->leapfrogs))
        return "runs no chains; steps and leapfrogs are for cd";
    if (self->chain_steps > MOST_STEPS || self->leapfrogs > MOST_STEPS)
        return "takes at most 1000 steps, and as many leapfrogs";
    if (!method->estimator && self->restarts > 1)
        return "has no objective by which to choose among restarts";
    if (!method->has_theorem_3 && nce_wants_theorem_3(self))
        return "has no standard errors by Theorem 3; nce and mle do";
    return NULL;
}

nce_status nce_check_fit_options(nce_context *context, const nce_fit_options *options)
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
    return NCE_OK;
}

/* Options of the noise ask for NCE, and so does a GPU, which runs nothing else. A lasso asks for
 * a graph, which also suits a constant column. */
nce_status nce_choose_method(nce_context *context, const nce_fit_options *options,
                             const nce_density *density, bool has_constant,
                             const nce_method **method)
{
    if (nce_is_regression(density) && options->most_k > 1)
        return NCE_FAIL(
            context, NCE_ERROR_USAGE,
            "-k is for joint densities; write a mixture of regressions into the formula");
    NCE_TRY(nce_method_named(context, options->method, method));
    const bool automatic = !*method;
    if (!*method &&
        (nce_sets_noise(options) || (context->device && !nce_has_discrete_sites(density))))
        *method = nce_by_noise_contrast;
    const bool pairwise =
        density->component.family->sites && !density->space.inside && options->most_k == 1;
    if (!*method && (options->lasso != 0 || ((has_constant || context->device) && pairwise)))
        *method = nce_by_graph;
    if (options->identity > 0 && !density->space.domains->is_category)
        return NCE_FAIL(context, NCE_ERROR_USAGE, "only the rows of --model potts are reweighted");
    *method = nce_method_for(*method, density, options->most_k);
    if (automatic && (*method)->is_sitewise && nce_wants_theorem_3(options) &&
        !density->space.domains->is_category && options->lasso == 0)
        *method = nce_by_noise_contrast;
    const char *problem = method_problem(options, density, *method);
    return problem
               ? NCE_FAIL(context, NCE_ERROR_USAGE, "the method %s %s", (*method)->name, problem)
               : NCE_OK;
}
