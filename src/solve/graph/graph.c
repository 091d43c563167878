/* The start of a pairwise model, which is a site-wise fit with its penalties; and its log Z. */
#include "solve/graph/graph.h"

#include "core/linalg.h"
#include "mcmc/gibbs.h"
#include "noise/grid.h"

#include <string.h>

enum { FEW_EM_STEPS = 4, EM_STEPS = 16 };
enum { MOST_KEPT_WIDTH = 2000 }; /* statistics, for which there may be errors */
/* Of log Z, and in multiplications. */
static const double GOOD_ERROR = 0.03, HASTY_ERROR = 0.06, MOST_WORK = 8e11;
static const double MOST_SHORTFALL = 0.5; /* in nats a row */

nce_status nce_graph_check(nce_context *context, const nce_density *density, const nce_source *data)
{
    (void)data;
    if (density->component.family->sites && !density->space.inside)
        return NCE_OK;
    return NCE_FAIL(
        context, NCE_ERROR_USAGE,
        "a graph is fitted with --model=mixed, ising, potts, torus or gaussian, and no region");
}

/* The gaps are first filled under all edges, so that any may show; and then under the chosen ones,
 * which adds less noise. */
static nce_status choose_edges(nce_context *context, const nce_problem *problem, double *theta,
                               nce_solution *solution)
{
    nce_graph_fit *self = solution->graph;
    for (size_t pass = 0; pass < (problem->gaps ? 2 : 1); pass++) {
        if (problem->gaps) {
            self->ridge = pass || !nce_has_few_rows(self)
                              ? solution->ridge
                              : fmax(solution->ridge, (double)self->graph.cols);
            NCE_TRY(nce_complete_graph(context, problem, self, EM_STEPS, theta));
            self->ridge = solution->ridge;
            memset(theta, 0, self->graph.size * sizeof *theta);
            memcpy(theta, self->base, self->graph.width * sizeof *theta);
        }
        solution->lasso = problem->settings.lasso;
        NCE_TRY(nce_choose_edges(context, self, &solution->lasso, theta));
    }
    return NCE_OK;
}

static nce_status choose_penalties(nce_context *context, const nce_problem *problem, double *theta,
                                   nce_solution *solution)
{
    nce_graph_fit *self = solution->graph;
    solution->lasso = problem->settings.lasso;
    if (isnan(problem->ridge))
        NCE_TRY(nce_choose_graph_ridge(context, problem, solution, theta));
    self->ridge = solution->ridge;
    if (solution->lasso != 0)
        NCE_TRY(choose_edges(context, problem, theta, solution));
    solution->free_parameters = nce_graph_freedom(self);
    if (problem->gaps && !problem->settings.lists_gaps)
        NCE_TRY(nce_complete_graph(context, problem, self,
                                   nce_takes_contrast(solution) ? FEW_EM_STEPS : EM_STEPS, theta));
    if (solution->has_z && isnan(problem->ridge) && !nce_takes_contrast(solution))
        NCE_TRY(nce_guard_ridge(context, self, theta));
    solution->ridge = self->ridge;
    solution->tails = self->tails;
    return NCE_OK;
}

nce_status nce_fit_sites(nce_context *context, double *theta, nce_solution *solution)
{
    nce_graph_fit *self = solution->graph;
    nce_objective loss;
    nce_allocation *mark = nce_memory_mark(context);
    NCE_TRY(nce_context_progress(context, "fitting", 0));
    NCE_TRY(nce_sitewise_loss(context, self, &self->rows, &loss));
    loss.stage = "fitting";
    NCE_TRY(nce_minimize_loss(context, self, &loss, false, theta, &solution->minimum));
    nce_memory_release(context, mark);
    solution->converged = solution->minimum.decrement < NCE_CONVERGED;
    solution->minimum.values = NULL;
    if (self->graph.width <= MOST_KEPT_WIDTH) {
        NCE_NEW(context, self->minimum, self->graph.size + 1);
        memcpy(self->minimum, theta, self->graph.size * sizeof *theta);
    }
    return NCE_OK;
}

nce_status nce_start_graph(nce_context *context, const nce_problem *problem, nce_solution *solution)
{
    NCE_NEW(context, solution->graph, 1);
    nce_graph_fit *self = solution->graph;
    double *theta;
    NCE_TRY(nce_graph_begin(context, problem, self));
    NCE_NEW(context, theta, self->graph.size + 1);
    memcpy(theta, solution->base = self->base, self->graph.width * sizeof *theta);
    NCE_TRY(choose_penalties(context, problem, theta, solution));
    return nce_fit_sites(context, theta, solution);
}

static nce_status anneal(nce_context *context, const nce_graph_fit *self, double *theta,
                         nce_solution *solution)
{
    double *flat = NULL;
    if (!self->graph.has_squares)
        NCE_NEW(context, flat, self->graph.width);
    nce_allocation *mark = nce_memory_mark(context);
    nce_sampler sampler;
    NCE_TRY(nce_sampler_of_pairs(context, self->density, self->base, &sampler));
    nce_sampler_load(&sampler, theta);
    sampler.gibbs->is_hasty = solution->problem.settings.is_hasty;
    const double error = sampler.gibbs->is_hasty ? HASTY_ERROR : GOOD_ERROR;
    NCE_TRY(nce_balance_modes(context, self, &sampler, flat, theta));
    solution->base = sampler.gibbs->base;
    NCE_TRY(nce_anneal_log_z(context, &sampler, &self->rows,
                             (nce_effort){NCE_GRAPH_SETTLING, error, MOST_WORK},
                             &solution->annealed));
    nce_memory_release(context, mark);
    solution->normalizer = "annealing";
    if (isfinite(solution->annealed.value))
        return NCE_OK;
    return NCE_FAIL(context, NCE_ERROR_INPUT,
                    "the best fit has no Z: its samples run off to infinity, as the columns' tails "
                    "are too long for it. Try their logarithms, or a domain with two ends");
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
        (graph->is_discrete ? 0 : solution->density.coordinates.log_determinant);
    if (!nce_log_z_is_known(&solution->annealed) ||
        solution->totals.log_likelihood >
            self->total * (independent - MOST_SHORTFALL) - (double)graph->width)
        return NCE_OK;
    return NCE_FAIL(context, NCE_ERROR_INPUT,
                    "the best fit puts most of its mass far from the rows, and so does worse than "
                    "independent columns. Try a larger --ridge");
}

/* This also turns θ into that of the family. */
nce_status nce_normalize_graph(nce_context *context, const nce_problem *problem,
                               nce_solution *solution)
{
    nce_graph_fit completed = *solution->graph;
    const nce_graph_fit *self = &completed;
    const nce_pairwise *graph = &self->graph;
    const size_t size = problem->density->component.size;
    const bool is_summed = self->contrast.model && !solution->simulation;
    double *theta = solution->minimum.theta, *own = theta;
    nce_shift_fields(graph, self->means, -1, theta);
    if (problem->gaps)
        NCE_TRY(nce_measure_statistics(context, graph, &self->rows, &completed.means,
                                       &completed.variances));
    if (solution->has_z && !is_summed && !self->normal)
        NCE_TRY(anneal(context, self, theta, solution));
    if (graph->kind->has_square)
        NCE_NEW(context, own, size + 1);
    nce_pairwise_to_family(graph, theta, own);
    own[size] = 0;
    solution->objective = (nce_objective){.sources = &solution->graph->rows, .count = 1};
    solution->density.theta = solution->minimum.theta = own;
    NCE_TRY(nce_density_model(context, &solution->density, 1, &solution->objective.model));
    if (!solution->has_z)
        return NCE_OK;
    if (is_summed) {
        solution->normalizer = "enumeration";
        NCE_TRY(nce_log_total(context, solution->objective.model, own, self->contrast.sources + 1,
                              &solution->annealed.value));
    }
    if (self->normal) {
        const nce_model *part = &problem->density->component;
        double *sampler;
        NCE_NEW(context, sampler, nce_sampler_size(part));
        solution->normalizer = "closed form";
        solution->annealed.value =
            part->family->exact(part, own, sampler) - problem->density->coordinates.log_determinant;
    }
    NCE_NEW(context, solution->log_z_errors, 1);
    *solution->log_z_errors = solution->annealed.error;
    own[size] = -solution->annealed.value;
    NCE_TRY(nce_total_data(context, solution->objective.model, own, &self->rows, NULL,
                           &solution->totals));
    solution->minimum.loss = -solution->totals.log_likelihood;
    return self->normal ? NCE_OK : check_modes(context, self, solution);
}
