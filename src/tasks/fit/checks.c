/* The options of a fit that do not go together. */
#include "tasks/field/field.h"

#include <string.h>

enum { MOST_RESTARTS = 1000, MOST_COMPONENTS = 100, MOST_UNITS = 10000 };

bool nce_wants_covariance(const nce_fit_options *self)
{
    return self->covariance || self->derive || self->test;
}

bool nce_wants_theorem_3(const nce_fit_options *self)
{
    return self->se && (strcmp(self->se, "theorem3") == 0 || strcmp(self->se, "hessian") == 0);
}

bool nce_drops_gaps(const nce_fit_options *self)
{
    return self->missing && strcmp(self->missing, "drop") == 0;
}

bool nce_sets_noise(const nce_fit_options *self)
{
    return self->noise || self->noise_fit_count || self->noise_rows || self->nu != 0;
}

static const char *model_problem(const nce_fit_options *self)
{
    if (!!self->model + !!self->logp + !!self->function != 1)
        return "give either a model, such as --model=gaussian, or a formula with --logp";
    if (isinf(self->ridge) && ((!self->model && !(self->like && self->vector)) || self->k.most > 1))
        return "--ridge=auto is for a built-in model of one component; give a number";
    if ((self->id || !self->likelihood) && !nce_wants_field(self))
        return "--id and --no-likelihood are for a lattice, which needs --neighbours and --pair";
    if (self->model && self->params)
        return "parameters are for formulas; a built-in model has its own";
    if (self->vector && !self->logp)
        return "vectors are for formulas; choose the columns of another model with --columns";
    if (self->model && self->given && strcmp(self->given, "none") != 0)
        return "a built-in model takes no given columns; write the regression as a formula";
    if ((self->right_censored || self->left_censored) &&
        (self->model || self->k.most > 1 || nce_sets_noise(self) ||
         (self->method && strcmp(self->method, "auto") != 0 && strcmp(self->method, "mle") != 0)))
        return "censored rows need a formula or a function, with one component and the method mle";
    if (self->letter_case && strcmp(self->letter_case, "ignore") != 0 &&
        strcmp(self->letter_case, "keep") != 0)
        return "--letter-case is ignore or keep";
    if (self->linear && (!self->logp || (self->given && strcmp(self->given, "none") == 0)))
        return "a linear predictor needs a formula, and makes its columns given";
    return NULL;
}

static const char *option_problem(const nce_fit_options *self)
{
    if (self->noise_rows && (self->noise || self->noise_fit_count || self->nu != 0))
        return "your own noise rows cannot be joined with another noise or a noise ratio";
    if (!self->noise_rows != !self->noise_log_density)
        return "your own noise rows and the column of their log density go together";
    if (!(self->nu >= 0) || self->ridge < 0)
        return "the noise ratio and the ridge must be finite, and not negative";
    if (self->lasso < 0 || isinf(self->lasso) || self->reweight < 0 || self->reweight > 1)
        return "the lasso must be finite and not negative, and the identity a share such as 0.8";
    if (self->reweight > 0 && nce_weights_column(self))
        return "the rows are either reweighted, or have weights of their own";
    if (self->se && strcmp(self->se, "sandwich") != 0 && !nce_wants_theorem_3(self))
        return "the standard errors are 'sandwich' or 'theorem3', which is also called 'hessian'";
    if (self->missing && strcmp(self->missing, "use") != 0 && !nce_drops_gaps(self))
        return "--missing is use or drop";
    if (self->weights && self->sampling_weights)
        return "the weights are either frequencies or sampling weights";
    if ((self->groups || self->sampling_weights) && nce_wants_theorem_3(self))
        return "groups and sampling weights need the sandwich's standard errors";
    if (!(self->level > 0 && self->level < 1))
        return "the level of the intervals must lie between 0 and 1, as 0.95 does";
    return model_problem(self);
}

nce_status nce_check_fit_options(nce_context *context, const nce_fit_options *options)
{
    const char *problem = option_problem(options);
    if (problem)
        return NCE_FAIL(context, NCE_ERROR_USAGE, "%s", problem);
    if (options->k.least < 1 || options->k.least > options->k.most ||
        options->k.most > MOST_COMPONENTS || options->restarts > MOST_RESTARTS ||
        options->units > MOST_UNITS)
        return NCE_FAIL(context, NCE_ERROR_USAGE,
                        "a fit takes 1 to %d components, and at most %d restarts and %d units",
                        MOST_COMPONENTS, MOST_RESTARTS, MOST_UNITS);
    return NCE_OK;
}

bool nce_fit_has_edges(const nce_fit_options *self)
{
    for (const nce_family *const *family = nce_families; self->model && *family; family++)
        if (strcmp((*family)->name, self->model) == 0)
            return (*family)->sites != NULL;
    return false;
}
