/* The table of methods, and the criteria that each gives. */
#include "estimators/score_matching.h"
#include "quadrature/normalized.h"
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

static nce_status check_conditionals(nce_context *context, const nce_density *density,
                                     const nce_source *data)
{
    (void)data;
    if (nce_is_integrable(density))
        return NCE_OK;
    return NCE_FAIL(context, NCE_ERROR_USAGE,
                    "regressions and the method pl need a pairwise model; or a formula or a "
                    "function that is not on a sphere, "
                    "with at most %d parameters beside the coefficients of --linear",
                    NCE_MOST_INTEGRATED);
}

/* With more columns, one noise loses precision, and a model that is not true gets a wrong log Z. */
enum { WIDE = 10 };

enum {
    BY_NOISE,
    BY_LIKELIHOOD,
    BY_PSEUDO_LIKELIHOOD,
    BY_INTEGRATION,
    BY_GRAPH,
    BY_SITES,
    BY_NOISE_AND_BRIDGE
};

/* A name's first row is its usual form. */
static const nce_method methods[] = {
    {"nce", &nce_contrastive, NCE_ESTIMATED_Z, .takes_noise = true, .classifies = true,
     .has_theorem_3 = true, .finish = nce_refine},
    {"mle", &nce_likelihood, NCE_EXACT_Z, .has_theorem_3 = true, .finish = nce_likelihood_finish,
     nce_likelihood_check, lacks_closed_form},
    {"pl", &nce_log_loss, NCE_NO_Z, .integrates = true, .check = check_conditionals,
     .wrap = nce_conditionals_new, nce_integrated_search},
    {"mle", &nce_log_loss, NCE_INTEGRATED_Z, .has_theorem_3 = true, .integrates = true,
     .wrap = nce_normalized_new, nce_integrated_search},
    {"graph", &nce_log_loss, NCE_ANNEALED_Z, .is_sitewise = true, .check = nce_graph_check,
     .search = nce_graph_search},
    {"pl", &nce_log_loss, NCE_NO_Z, .is_sitewise = true, .check = nce_graph_check,
     .search = nce_graph_search},
    {"nce", &nce_contrastive, NCE_ESTIMATED_Z, .takes_noise = true, .classifies = true,
     .has_theorem_3 = true, .finish = nce_refine, .anneal = nce_anneal_hidden_units},
    {"is", &nce_likelihood, NCE_ESTIMATED_Z, .takes_noise = true, .finish = nce_refine},
    {"cd", NULL, NCE_NO_Z, .finish = nce_divergence_finish, nce_divergence_check, is_users},
    {"sm", &nce_direct, NCE_NO_Z, .needs_papers_ica = true, .finish = nce_score_matching_finish,
     nce_score_matching_check, is_users, nce_score_matching_new},
};

const nce_method *const nce_by_noise_contrast = &methods[BY_NOISE],
                        *const nce_by_pseudo_likelihood = &methods[BY_PSEUDO_LIKELIHOOD],
                        *const nce_by_graph = &methods[BY_GRAPH];

nce_status nce_method_named(nce_context *context, const char *name, const nce_method **method)
{
    *method = NULL;
    for (size_t m = NCE_LENGTH(methods); name && m-- > 0;)
        *method = strcmp(methods[m].name, name) == 0 ? &methods[m] : *method;
    if (*method || !name || strcmp(name, "auto") == 0)
        return NCE_OK;
    return NCE_FAIL(
        context, NCE_ERROR_USAGE,
        "there is no method '%s'; the methods are auto, nce, mle, pl, graph, is, cd and sm", name);
}

const nce_method *nce_method_for(const nce_method *named, const nce_density *density, size_t k)
{
    const bool regression = nce_is_regression(density);
    const nce_family *family = density->component.family;
    const bool plain = k == 1 && !density->space.inside;
    if (named == &methods[BY_PSEUDO_LIKELIHOOD] && family->sites)
        return &methods[BY_SITES];
    if ((!named || named == &methods[BY_NOISE]) && plain && family->unhide &&
        density->space.cols > WIDE)
        return &methods[BY_NOISE_AND_BRIDGE];
    if (named && named != &methods[BY_LIKELIHOOD])
        return named;
    if (k == 1 && nce_is_jointly_integrable(density) && (regression || density->space.cols <= 2))
        return &methods[BY_INTEGRATION];
    if (named || nce_density_is_exact(density))
        return &methods[BY_LIKELIHOOD];
    if (nce_takes_categories(family) || (plain && family->sites && density->space.cols > WIDE))
        return &methods[BY_GRAPH];
    return &methods[regression ? BY_PSEUDO_LIKELIHOOD : BY_NOISE];
}

/* The noise-contrastive information criteria of Matsuda, Uehara and Hyvärinen (2021). With an exact
 * Z, they are half of Takeuchi's criterion and of Akaike's. */
nce_status nce_find_criteria(nce_context *context, const nce_method *method,
                             const nce_solution *solution, const nce_estimates *estimates,
                             nce_criteria *criteria)
{
    const nce_objective *objective = &solution->objective;
    const double rows = nce_total_weight(objective->sources, 1),
                 noise_error = sqrt(estimates->level);
    *criteria = (nce_criteria){NAN, NAN, method->takes_noise ? noise_error : NAN};
    if (method->takes_noise)
        NCE_TRY(nce_total_importance(context, objective->model, solution->minimum.theta,
                                     objective->sources + 1, objective->count - 1,
                                     &criteria->importance));
    if (solution->normalizer && solution->curvature.size && !method->anneal) {
        const double free = (double)solution->curvature.rank - (method->normalizer == NCE_EXACT_Z);
        criteria->ncic1 = estimates->trace - solution->totals.log_likelihood;
        criteria->ncic2 = free - solution->totals.log_likelihood;
    }
    if (!method->classifies || !solution->curvature.size)
        return NCE_OK;
    /* A wrong model biases c by a term in 1/ν, which importance sampling does not share. */
    criteria->likelihood_error = rows * hypot(noise_error / solution->totals.information,
                                              log(criteria->importance.total / rows));
    criteria->ncic1 = solution->minimum.loss + estimates->trace;
    criteria->ncic2 = solution->minimum.loss + (double)solution->curvature.rank -
                      estimates->shrinkage * solution->minimum.level_curvature;
    return NCE_OK;
}
