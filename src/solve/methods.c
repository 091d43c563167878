/* The table of methods. */
#include "estimators/score_matching.h"
#include "quadrature/normalized.h"
#include "solve/steps.h"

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

static nce_status check_regression(nce_context *context, const nce_density *density,
                                   const nce_source *data)
{
    return nce_is_regression(density) ? check_conditionals(context, density, data) : NCE_OK;
}

/* A user's start values may be in other units than the data. Only a loss with a floor can tell how
 * far off they are: chains have no loss, and a spike on one row lowers score matching's without
 * end. */
static nce_status start_score_matching(nce_context *context, const nce_problem *problem,
                                       nce_solution *solution)
{
    if (nce_is_built_in(&problem->density->component))
        return nce_search(context, problem, solution);
    NCE_TRY(nce_start_consistently(context, problem, solution));
    return solution->minimum.theta ? nce_refine(context, problem, solution) : NCE_OK;
}

static nce_status start_divergence(nce_context *context, const nce_problem *problem,
                                   nce_solution *solution)
{
    const nce_model *part = &problem->density->component;
    nce_random random = nce_random_stream(context->seed, NCE_RANDOM_START, 0);
    if (!nce_is_built_in(part))
        return nce_start_consistently(context, problem, solution);
    NCE_TRY(nce_objective_of(context, problem, 1, 1, &solution->objective));
    NCE_NEW(context, solution->minimum.theta, part->size + 1);
    return part->family->start
               ? part->family->start(context, part, 0, &random, solution->minimum.theta)
               : NCE_OK;
}

const nce_method nce_methods[] = {
    [NCE_BY_NOISE] = {"nce", &nce_contrastive, NCE_ESTIMATED_Z, nce_search, .takes_noise = true,
                      .has_theorem_3 = true},
    [NCE_BY_NOISE_AND_ANNEALING] = {"nce", &nce_contrastive, NCE_ESTIMATED_Z, nce_search, NULL,
                                    nce_normalize_by_annealing, .takes_noise = true,
                                    .has_theorem_3 = true},
    [NCE_BY_CLOSED_FORM] = {"mle", &nce_likelihood, NCE_EXACT_Z, nce_search, .has_theorem_3 = true},
    [NCE_BY_GRID] = {"mle", &nce_likelihood, NCE_ESTIMATED_Z, nce_start_from_noise,
                     nce_refine_on_grids, .has_theorem_3 = true, .check = nce_likelihood_check},
    [NCE_BY_INTEGRATION] = {"mle", &nce_log_loss, NCE_INTEGRATED_Z, nce_integrated_search,
                            .has_theorem_3 = true, .is_conditional = true, .integrates = true,
                            .wrap = nce_normalized_new},
    [NCE_BY_OWN_SAMPLES] = {"mcmle", &nce_likelihood, NCE_ESTIMATED_Z, nce_start_consistently,
                            nce_follow_own_samples, nce_normalize_by_annealing,
                            .has_theorem_3 = true, .is_conditional = true,
                            .check = check_regression},
    [NCE_BY_EM] = {"mle", &nce_likelihood, NCE_EXACT_Z, nce_search, nce_expect_and_maximize,
                   .has_theorem_3 = true},
    [NCE_BY_NORMAL_GRAPH] = {"graph", &nce_likelihood, NCE_ESTIMATED_Z, nce_fit_normal_graph, NULL,
                             nce_normalize_graph, .is_sitewise = true},
    [NCE_BY_NORMAL_WITH_GAPS] = {"mle", &nce_likelihood, NCE_ESTIMATED_Z, nce_fit_normal_graph,
                                 NULL, nce_normalize_graph, .has_theorem_3 = true,
                                 .is_sitewise = true},
    [NCE_BY_GRAPH] = {"graph", &nce_likelihood, NCE_ESTIMATED_Z, nce_start_graph, nce_improve_graph,
                      nce_normalize_graph, .is_sitewise = true, .check = nce_graph_check},
    [NCE_BY_CONDITIONALS] = {"pl", &nce_log_loss, NCE_NO_Z, nce_integrated_search,
                             .is_conditional = true, .integrates = true,
                             .check = check_conditionals, .wrap = nce_conditionals_new},
    [NCE_BY_SITES] = {"pl", &nce_log_loss, NCE_NO_Z, nce_start_graph, NULL, nce_normalize_graph,
                      .is_sitewise = true, .check = nce_graph_check},
    [NCE_BY_IMPORTANCE] = {"is", &nce_likelihood, NCE_ESTIMATED_Z, nce_search, .takes_noise = true},
    [NCE_BY_DIVERGENCE] = {"cd", NULL, NCE_NO_Z, start_divergence, nce_diverge_from_data,
                           .check = nce_divergence_check},
    [NCE_BY_SCORES] = {"sm", &nce_direct, NCE_NO_Z, start_score_matching, nce_check_seams,
                       .check = nce_score_matching_check, .wrap = nce_score_matching_new},
    [NCE_BY_ALTERNATIVES] = {"alternatives", &nce_paired, NCE_NO_Z, nce_search},
};
