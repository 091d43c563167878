/* The table of methods, and the criteria that each gives. */
#include "estimators/score_matching.h"
#include "solve/steps.h"

#include <string.h>

/* A grid's far nodes punish any step towards a density without a Z, which makes a poor start slow.
 */
static bool lacks_closed_form(const nce_density *density)
{
    return !nce_density_is_exact(density);
}

/* A user's start values may be in other units than the data. Only a loss with a floor can tell how
 * far off they are: chains have no loss, and a spike on one row lowers score matching's without
 * end. */
static bool is_users(const nce_density *density)
{
    return !nce_is_built_in(&density->component);
}

static const nce_method methods[] = {
    {"nce", &nce_contrastive, NCE_ESTIMATED_Z, .takes_noise = true, .classifies = true,
     .has_theorem_3 = true, nce_refine},
    {"mle", &nce_likelihood, NCE_EXACT_Z, .has_theorem_3 = true, nce_likelihood_finish,
     nce_likelihood_check, lacks_closed_form},
    {"is", &nce_likelihood, NCE_ESTIMATED_Z, .takes_noise = true, .finish = nce_refine},
    {"cd", NULL, NCE_NO_Z, .finish = nce_divergence_finish, nce_divergence_check, is_users},
    {"sm", &nce_direct, NCE_NO_Z, .finish = nce_score_matching_finish, nce_score_matching_check,
     is_users, nce_score_matching_new},
};

const nce_method *const nce_by_noise_contrast = methods;

nce_status nce_method_named(nce_context *context, const char *name, const nce_method **method)
{
    for (*method = methods; *method < methods + NCE_LENGTH(methods); ++*method)
        if (!name || strcmp((*method)->name, name) == 0)
            return NCE_OK;
    return NCE_FAIL(context, NCE_ERROR_USAGE,
                    "there is no method '%s'; the methods are nce, mle, is, cd and sm", name);
}

/* The noise-contrastive information criteria of Matsuda, Uehara and Hyvärinen (2021). */
nce_status nce_find_criteria(nce_context *context, const nce_method *method,
                             const nce_solution *solution, const nce_estimates *estimates,
                             nce_criteria *criteria)
{
    const nce_objective *objective = &solution->objective;
    const double rows = nce_total_weight(objective->sources, 1),
                 noise_error = sqrt(estimates->level);
    *criteria = (nce_criteria){NAN, NAN, method->takes_noise ? noise_error : NAN};
    if (method->takes_noise)
        NCE_TRY(nce_total_importance(context, objective->model, solution->density.theta,
                                     objective->sources + 1, objective->count - 1,
                                     &criteria->importance));
    if (!method->classifies || !solution->curvature.size)
        return NCE_OK;
    /* A wrong model biases c by a term in 1/ν, which importance sampling does not share. */
    criteria->likelihood_error = rows * hypot(noise_error / solution->totals.information,
                                              log(criteria->importance.total / rows));
    double *every_c; /* the curvature along it is Σ h (1 − h) */
    NCE_NEW(context, every_c, objective->model->size);
    nce_shift_normalizers(&solution->density.component, every_c, solution->density.k, 1);
    criteria->ncic1 = solution->minimum.loss + estimates->trace;
    criteria->ncic2 = solution->minimum.loss + (double)solution->curvature.rank -
                      estimates->shrinkage * nce_curvature_along(&solution->curvature, every_c);
    return NCE_OK;
}
