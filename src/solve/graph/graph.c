/* A pairwise model too wide for one noise: a site-wise fit, then NCE against that fit's own
 * samples, and a bridge for log Z. */
#include "solve/graph/graph.h"

#include "core/linalg.h"
#include "estimators/sitewise.h"

#include <string.h>

/* The first keeps a chosen edge finite where two values never meet. The second is in nats a row. */
static const double REFIT_RIDGE = 0.25, MOST_SHORTFALL = 0.5;

nce_status nce_graph_check(nce_context *context, const nce_density *density, const nce_source *data)
{
    (void)data;
    if (density->component.family->sites && !density->space.inside)
        return NCE_OK;
    return NCE_FAIL(
        context, NCE_ERROR_USAGE,
        "a graph is fitted with --model ising, potts, torus or gaussian, and no region");
}

static nce_status choose_penalties(nce_context *context, const nce_problem *problem,
                                   nce_graph_fit *self, bool anneals, double *theta,
                                   nce_solution *solution)
{
    self->ridge = problem->ridge;
    solution->lasso = problem->lasso;
    if (problem->lasso != 0) {
        if (isnan(self->ridge))
            self->ridge = self->graph.sites->levels ? REFIT_RIDGE : 0;
        NCE_TRY(nce_choose_edges(context, self, problem->grouping, &solution->lasso, theta));
    } else if (isnan(self->ridge)) {
        NCE_TRY(nce_choose_graph_ridge(context, self, theta));
    }
    if (anneals && isnan(problem->ridge))
        NCE_TRY(nce_guard_ridge(context, self, theta));
    solution->ridge = self->ridge;
    solution->free_parameters = nce_graph_freedom(self);
    return NCE_OK;
}

/* A loss with no source is the site-wise one of categories, which gives no rows' scores. */
static nce_status find_errors(nce_context *context, const nce_problem *problem,
                              const nce_graph_fit *self, nce_objective loss, nce_solution *solution)
{
    if (problem->settings.without_errors || !nce_pairwise_errors_fit(&self->graph, loss.scales))
        return NCE_OK;
    if (!loss.count) {
        NCE_TRY(nce_sitewise_new(context, &self->graph, &self->rows, self->means, &loss));
        NCE_TRY(nce_constrain_loss(context, self, &loss));
    }
    const nce_pairwise_estimate estimate = {
        problem->density,        &self->graph,     self->means, &loss,
        solution->minimum.theta, problem->grouping};
    return nce_find_pairwise_errors(context, &estimate, &solution->covariance);
}

static nce_status estimate(nce_context *context, const nce_problem *problem,
                           const nce_graph_fit *self, const nce_source *states, double *theta,
                           nce_solution *solution)
{
    nce_allocation *mark = nce_memory_mark(context);
    nce_objective loss;
    NCE_TRY(nce_context_progress(context, "fitting", 0));
    NCE_TRY(nce_sitewise_loss(context, self, &self->rows, &loss));
    loss.stage = "fitting";
    NCE_TRY(nce_minimize_loss(context, self, &loss, false, theta, &solution->minimum));
    if (problem->method->normalizer != NCE_NO_Z)
        NCE_TRY(nce_improve_graph(context, self, states, &loss, &solution->minimum));
    if (loss.count > 1 && !states->rows)
        solution->own_samples = nce_total_weight(loss.sources + 1, loss.count - 1);
    solution->converged = solution->minimum.decrement < NCE_CONVERGED;
    solution->minimum.values = NULL;
    NCE_TRY(find_errors(context, problem, self, loss, solution));
    if (!solution->covariance.side)
        nce_memory_release(context, mark);
    return NCE_OK;
}

static nce_status anneal(nce_context *context, const nce_graph_fit *self, double *theta,
                         nce_solution *solution)
{
    double *flat = NULL;
    if (!self->graph.kind->has_square)
        NCE_NEW(context, flat, self->graph.width);
    nce_allocation *mark = nce_memory_mark(context);
    nce_gibbs model;
    NCE_TRY(nce_gibbs_new(context, &self->graph, theta, self->base, &model));
    NCE_TRY(nce_balance_modes(context, self, &model, flat, theta));
    solution->base = model.base;
    NCE_TRY(nce_find_bridge(context, &model, &self->rows, false, &solution->bridge));
    nce_memory_release(context, mark);
    solution->normalizer = "annealing";
    if (isfinite(solution->bridge.log_z))
        return NCE_OK;
    return NCE_FAIL(context, NCE_ERROR_INPUT,
                    "the best fit has no Z: its samples run off to infinity, as the columns' tails "
                    "are too long for it. Try their logarithms, or a domain with two ends");
}

/* Sets c, and the log-likelihood. */
static nce_status normalize(nce_context *context, const nce_graph_fit *self, double log_z,
                            nce_solution *solution)
{
    const nce_density *density = &solution->density;
    solution->minimum.theta[density->component.size] =
        (self->graph.sites->levels ? 0 : density->coordinates.log_determinant) - log_z;
    return nce_total_data(context, solution->objective.model, density->theta, &self->rows, NULL,
                          &solution->totals);
}

/* A fit that has lost a mode of the data does worse than independent sites. */
static nce_status check_modes(nce_context *context, const nce_graph_fit *self,
                              const nce_solution *solution)
{
    const nce_pairwise *graph = &self->graph;
    double log_z;
    NCE_TRY(nce_independent_log_z(context, graph, self->base, &log_z));
    const double independent =
        nce_dot(self->base, self->means, graph->width) - log_z +
        (graph->sites->levels ? 0 : solution->density.coordinates.log_determinant);
    if (!nce_bridge_agrees(&solution->bridge) ||
        solution->totals.log_likelihood >
            self->total * (independent - MOST_SHORTFALL) - (double)graph->width)
        return NCE_OK;
    return NCE_FAIL(context, NCE_ERROR_INPUT,
                    "the best fit puts most of its mass far from the rows, and so does worse than "
                    "independent columns. Try a larger --ridge");
}

nce_status nce_graph_search(nce_context *context, const nce_problem *problem,
                            nce_solution *solution)
{
    const bool has_z = problem->method->normalizer != NCE_NO_Z;
    nce_pairwise graph;
    nce_graph_fit self;
    nce_source states;
    double *theta, *reported;
    NCE_TRY(nce_pairwise_of(context, problem->density, &graph));
    NCE_TRY(nce_graph_begin(context, &graph, problem->contrast->sources, &self));
    NCE_TRY(nce_list_states(context, &graph, &states));
    NCE_NEW(context, theta, graph.size + 1);
    memcpy(theta, solution->base = self.base, graph.width * sizeof *theta);
    NCE_TRY(choose_penalties(context, problem, &self, has_z && !states.rows, theta, solution));
    NCE_TRY(estimate(context, problem, &self, &states, theta, solution));
    nce_shift_fields(&graph, self.means, -1, theta);
    theta[graph.size] = 0;
    if (has_z && !states.rows)
        NCE_TRY(anneal(context, &self, theta, solution));

    reported = theta;
    if (graph.kind->has_square)
        NCE_NEW(context, reported, problem->density->component.size + 1);
    nce_pairwise_to_family(&graph, theta, reported);
    solution->objective = (nce_objective){.sources = problem->contrast->sources, .count = 1};
    solution->density.k = 1;
    solution->density.theta = solution->minimum.theta = reported;
    NCE_TRY(nce_density_model(context, &solution->density, 1, &solution->objective.model));
    if (!has_z)
        return NCE_OK;
    if (states.rows) {
        solution->normalizer = "enumeration";
        NCE_TRY(
            nce_log_total(context, solution->objective.model, &states, &solution->bridge.log_z));
    }
    NCE_TRY(normalize(context, &self, solution->bridge.log_z, solution));
    return check_modes(context, &self, solution);
}
