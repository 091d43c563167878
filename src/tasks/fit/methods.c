/* The table of methods, and the options that each can take. */
#include "tasks/fit/fitting.h"

#include <math.h>
#include <string.h>

enum { MOST_STEPS = 1000 };

const nce_method nce_by_contrast = {"nce", &nce_contrastive, true, true, NULL, nce_solve};
const nce_method nce_by_importance = {"is", &nce_likelihood, true, true, NULL, nce_solve};

static const nce_method *const methods[] = {
    &nce_by_contrast, &nce_by_likelihood, &nce_by_importance, &nce_by_divergence, &nce_by_matching};

static const char *problem_with(const nce_method *method, const nce_fit_options *options)
{
    if (!method->takes_noise && (options->noise || options->noise_fit_count ||
                                 options->noise_rows || options->noise_ratio != 0))
        return "takes no noise or noise ratio; nce and is do";
    if (!method->finds_z && options->most_k > 1)
        return "cannot fit a mixture: it has no Z, and so cannot weigh components that lie apart. "
               "Use nce, mle or is";
    if (method != &nce_by_divergence && (options->chain_steps || options->leapfrogs))
        return "runs no chains; steps and leapfrogs are for cd";
    if (options->chain_steps > MOST_STEPS || options->leapfrogs > MOST_STEPS)
        return "takes at most 1000 steps, and as many leapfrogs";
    if (method == &nce_by_divergence && options->restarts > 1)
        return "has no objective by which to choose among restarts";
    if (method != &nce_by_contrast && method != &nce_by_likelihood && options->errors &&
        strcmp(options->errors, "theorem3") == 0)
        return "has no standard errors by Theorem 3; nce and mle do";
    return NULL;
}

nce_status nce_choose_method(nce_context *context, nce_fitting *self)
{
    const char *name = self->options->method ? self->options->method : "nce";
    for (size_t i = 0; i < NCE_LENGTH(methods); i++)
        self->method = strcmp(methods[i]->name, name) ? self->method : methods[i];
    if (!self->method)
        return NCE_FAIL(context, NCE_ERROR_USAGE,
                        "there is no method '%s'; the methods are nce, mle, is, cd and sm", name);
    const char *problem = problem_with(self->method, self->options);
    return problem ? NCE_FAIL(context, NCE_ERROR_USAGE, "the method %s %s", name, problem) : NCE_OK;
}

nce_status nce_solve_pilot(nce_context *context, const nce_fitting *self, size_t k,
                           nce_estimate *estimate)
{
    const double rows = (double)self->data.rows;
    nce_fit_options options = *self->options;
    options.monitor = NULL;
    options.noise_ratio =
        fmax(3e4, fmin(100 * rows, fmax(2e5, rows))) / nce_source_mass(&self->data, 1);
    nce_fitting pilot = *self;
    pilot.options = &options;
    pilot.method = &nce_by_contrast;
    NCE_TRY(nce_add_noise(context, &pilot));
    NCE_TRY(nce_solve(context, &pilot, k, estimate));
    return nce_set_up_problem(context, self, k, 1, &estimate->problem);
}
