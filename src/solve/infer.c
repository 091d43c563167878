/* A solution's estimates, their errors, and its criteria. */
#include "solve/steps.h"

#include <math.h>

/* Beyond this, a graph's estimates are too large by more than their errors allow for. */
static const double MOST_CROWDING = 0.2;

size_t nce_count_free(const nce_solution *solution)
{
    const nce_density *density = &solution->density;
    if (solution->graph)
        return solution->free_parameters;
    if (density->limits.count)
        return nce_max(1, solution->curvature.rank) - 1;
    size_t count = density->component.size + 1;
    for (size_t j = 0; j < density->component.size; j++)
        count -= nce_is_fixed(&density->component.definition.parameters, j);
    return density->k * count - 1;
}

/* The errors belong to the minimum, whose c annealing may have replaced since. */
static nce_status find_errors(nce_context *context, const nce_solution *solution,
                              nce_inference *self)
{
    const nce_problem *problem = &solution->problem;
    const nce_simulation *run = solution->simulation;
    nce_density density = solution->density;
    nce_optimum at = {
        &solution->objective,
        solution->minimum.theta,
        &solution->curvature,
        problem->grouping,
        .simulation_error = run ? run->error : 0,
    };
    if (solution->graph)
        NCE_TRY(nce_graph_optimum(context, solution, &at));
    if (solution->graph ? !at.objective : !at.curvature->size) {
        self->most_for_errors = solution->graph ? NCE_MOST_FOR_ERRORS : NCE_MOST_FOR_HESSIAN;
        return NCE_OK;
    }
    density.theta = (double *)at.theta;
    at.draws = run ? (double)at.objective->sources[1].rows : 0;
    if (solution->graph)
        density.component = *nce_mixture_component(at.objective->model);
    if (self->estimates.centres != self->estimates.values)
        NCE_TRY(nce_density_report(context, &density, at.theta, self->estimates.centres));
    NCE_TRY(nce_context_progress(context, "finding standard errors", 0));
    const nce_error_kind kind = !at.objective->estimator         ? NCE_NO_ERRORS
                                : problem->settings.by_theorem_3 ? NCE_THEOREM_3
                                                                 : NCE_SANDWICH;
    if (nce_is_regression(&density))
        NCE_TRY(nce_weigh_units(context, solution, self));
    at.grouping.leverages = self->leverages;
    NCE_TRY(nce_find_errors(context, &density, at, kind, &self->estimates));
    if (kind == NCE_SANDWICH)
        NCE_TRY(self->leverages ? nce_find_df(context, solution, self)
                                : nce_equal_rows_df(context, problem->data, problem->grouping,
                                                    &self->error_df));
    if (solution->graph && !self->estimates.covariance.side) {
        self->has_too_many_gaps = problem->gaps;
        self->most_for_errors = problem->gaps ? 0 : NCE_MOST_FOR_ERRORS;
    }
    return NCE_OK;
}

static nce_status find_any_errors(nce_context *context, const nce_solution *solution,
                                  nce_inference *self)
{
    nce_estimates *all = &self->estimates;
    const bool is_shrunk = nce_graph_is_shrunk(solution);
    nce_solution plain;
    double shrunk = NAN;
    if (solution->problem.settings.without_errors) {
        all->shrunk = is_shrunk ? NAN : 0;
        return NCE_OK;
    }
    if (solution->is_unsteady)
        return nce_warn(context,
                        "there are no standard errors: the model's samples do not settle its "
                        "curvature. Its tails may be too heavy, or a parameter hardly matter");
    self->is_crowded = solution->graph && nce_crowding(solution->graph) > MOST_CROWDING;
    self->has_too_many_gaps = nce_lacks_errors_for_gaps(solution);
    if (!is_shrunk)
        return self->is_crowded || self->has_too_many_gaps ? NCE_OK
                                                           : find_errors(context, solution, self);
    NCE_TRY(nce_count_shrunk(context, solution, &shrunk));
    self->most_for_errors = isnan(shrunk) ? NCE_MOST_FOR_ERRORS : 0;
    if (!self->most_for_errors && !self->is_crowded && !self->has_too_many_gaps) {
        NCE_TRY(nce_fit_unshrunk(context, solution, &plain));
        NCE_NEW(context, all->centres, all->width);
        NCE_TRY(find_errors(context, &plain, self));
    }
    all->shrunk = shrunk;
    return NCE_OK;
}

/* A parameter that repeats others is not counted. One on its bound, or at infinity, is. */
static double count_settled(const nce_solution *solution, const nce_inference *self)
{
    const nce_density *density = &solution->density;
    const nce_parameters *given = &density->component.definition.parameters;
    size_t count = nce_count_free(solution), held = 0;
    for (size_t j = 0; j < given->count; j++)
        held += !nce_is_fixed(given, j) &&
                (density->theta[j] <= given->lower[j] || density->theta[j] >= given->upper[j] ||
                 (solution->irregular && solution->irregular[j]));
    const bool has_c = solution->objective.normalizer.kind < NCE_INTEGRATED_Z;
    if (given->count && density->k == 1 && solution->curvature.size && !solution->certain_rows)
        count = nce_min(count, held + nce_max(solution->curvature.rank, has_c) - has_c);
    const double shrunk = self->estimates.shrunk;
    return (double)count - (solution->graph && shrunk > 0
                                ? fmax(0, shrunk - (double)nce_count_redundant(solution->graph))
                                : shrunk);
}

/* The noise-contrastive information criteria of Matsuda, Uehara and Hyvärinen (2021). With a
 * likelihood, they are half of Takeuchi's criterion and of Akaike's. */
static nce_status find_criteria(nce_context *context, const nce_solution *solution,
                                nce_inference *self)
{
    const nce_method *method = solution->problem.method;
    const nce_objective *objective = &solution->objective;
    const nce_estimates *estimates = &self->estimates;
    const double rows = nce_total_weight(solution->problem.data, 1),
                 noise_error = sqrt(estimates->level),
                 rank = (double)solution->curvature.rank - estimates->shrunk;
    if (method->takes_noise) {
        self->likelihood_error = noise_error;
        NCE_TRY(nce_total_importance(context, objective->model, solution->minimum.theta,
                                     objective->sources + 1, objective->count - 1,
                                     &self->importance));
    }
    if (!solution->curvature.size)
        return NCE_OK;
    if (method->estimator == &nce_contrastive) {
        /* A wrong model biases c by a term in 1/ν, which importance sampling does not share. */
        self->likelihood_error = rows * hypot(noise_error / solution->totals.information,
                                              log(self->importance.total / rows));
        self->ncic1 = solution->minimum.loss + estimates->trace;
        self->ncic2 = solution->minimum.loss + rank -
                      estimates->shrinkage * solution->minimum.level_curvature;
    } else if (solution->normalizer && nce_log_z_is_known(&solution->annealed)) {
        self->ncic1 = estimates->trace - solution->totals.log_likelihood;
        self->ncic2 = rank - !solution->is_integrated - solution->totals.log_likelihood;
    }
    return NCE_OK;
}

nce_status nce_infer(nce_context *context, const nce_solution *solution, nce_inference *self)
{
    nce_estimates *all = &self->estimates;
    *self = (nce_inference){.error_df = NAN, .ncic1 = NAN, NAN, NAN};
    NCE_TRY(nce_find_estimates(context, &solution->density, all));
    NCE_TRY(find_any_errors(context, solution, self));
    self->free_parameters = count_settled(solution, self);
    NCE_TRY(find_criteria(context, solution, self));
    if (!solution->log_z_errors)
        return NCE_OK;
    self->likelihood_error =
        hypot(solution->gap_error,
              nce_total_weight(solution->problem.data, 1) * solution->annealed.error);
    for (size_t c = 0; c < solution->density.k; c++) {
        double *error = all->errors + (c + 1) * all->width - 2;
        *error = hypot(solution->graph || !solution->curvature.size ? 0 : *error,
                       solution->log_z_errors[c]);
    }
    return NCE_OK;
}
