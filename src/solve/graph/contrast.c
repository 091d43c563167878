/* A graph's free parameters as a model like any other: for the contrast with all its states or with
 * its own samples, which recovers what the site-wise fit loses, and for the errors. */
#include "estimators/free_terms.h"
#include "noise/grid.h"
#include "solve/graph/graph.h"
#include "solve/own_samples.h"

#include <string.h>

enum { COSTLY = 300, TRIAL_CHAINS = 4096, TRIAL_SWEEPS = 24 };
static const double NEAR_ENOUGH = 0.3; /* in standard errors, as a root mean square */
static const nce_stopping FINE = {0.005, 0.005, 3000};

/* `whole` is a loss of all the graph's parameters, with its constraints. */
static nce_status restrict_loss(nce_context *context, const nce_graph_fit *self,
                                nce_objective whole, nce_objective *loss, double **theta)
{
    nce_model *models;
    double *values;
    NCE_NEW(context, models, 2);
    NCE_TRY(nce_free_terms_new(context,
                               (nce_graph_terms){self->density, &self->graph, self->means,
                                                 self->minimum, whole.scales, whole.model,
                                                 self->normal, self->covariance},
                               models + 1));
    *models = nce_mixture_of(models + 1, 1);
    const size_t m = models->size;
    NCE_NEW(context, values, 5 * m);
    *theta = values;
    *loss = (nce_objective){models,      whole.estimator, whole.sources,
                            whole.count, values + m,      values + 2 * m};
    if (whole.bounds.lower)
        loss->bounds = (nce_bounds){values + 3 * m, values + 4 * m};
    for (size_t t = 0; t < m; t++) {
        const size_t j = t + 1 < m ? nce_free_term(models + 1, t) : self->graph.size;
        values[t] = t + 1 < m ? self->minimum[j] : 0;
        values[m + t] = t + 1 == m ? 0
                        : j < self->graph.width
                            ? whole.ridge[j]
                            : nce_ridge_at(whole.ridge[self->graph.width], whole.tails, values[t]);
        values[2 * m + t] = whole.scales[j];
        values[3 * m + t] = whole.bounds.lower ? whole.bounds.lower[j] : 0;
        values[4 * m + t] = whole.bounds.lower ? whole.bounds.upper[j] : 0;
    }
    return NCE_OK;
}

/* The errors of a contrast cost far more than the site-wise fit's, and that is often as good. */
static nce_status is_near_maximum(nce_context *context, const nce_problem *problem,
                                  nce_solution trial, bool *near)
{
    const size_t m = trial.objective.model->size;
    nce_allocation *mark = nce_memory_mark(context);
    nce_own_samples samples;
    double *sums, error, square = 0;
    NCE_NEW(context, sums, 1 + m);
    NCE_TRY(nce_own_samples_new(context, problem, TRIAL_CHAINS, &trial, &samples));
    NCE_TRY(nce_draw_own_samples(context, &samples, trial.minimum.theta,
                                 (nce_walk){TRIAL_SWEEPS, TRIAL_SWEEPS, .observer.every = 2},
                                 &trial.objective, near));
    NCE_TRY(nce_objective_evaluate(context, &trial.objective, trial.minimum.theta, 1, sums));
    NCE_TRY(nce_measure_error(context, &samples, &trial, &error));
    for (size_t j = 0; j < m; j++)
        square += sums[1 + j] * sums[1 + j] * trial.objective.scales[j] / (double)m;
    *near = square - error * error < NEAR_ENOUGH * NEAR_ENOUGH;
    nce_memory_release(context, mark);
    return NCE_OK;
}

static nce_status contrast_with_samples(nce_context *context, const nce_problem *problem,
                                        nce_solution *trial, bool *improved)
{
    bool near = false;
    NCE_NEW(context, trial->simulation, 1);
    NCE_TRY(
        nce_sampler_of_pairs(context, problem->density, trial->base, &trial->simulation->sampler));
    if (trial->objective.model->size > COSTLY && !problem->gaps)
        NCE_TRY(is_near_maximum(context, problem, *trial, &near));
    *improved = false;
    const nce_model *terms = nce_mixture_component(trial->objective.model);
    double *independent;
    NCE_NEW(context, independent, terms->size + 1);
    for (size_t t = 0; t < terms->size && nce_free_term(terms, t) < trial->graph->graph.width; t++)
        independent[t] = trial->base[nce_free_term(terms, t)];
    return near ? NCE_OK : nce_run_rounds(context, problem, trial, independent, improved);
}

static bool is_summed(const nce_problem *problem)
{
    return nce_count_states(&problem->density->space) <= NCE_FEW_STATES &&
           (!problem->gaps || problem->settings.lists_gaps);
}

/* With fewer rows than parameters, the ridge settles more of the estimate than a contrast could;
 * but with gaps only a contrast gives errors. */
bool nce_takes_contrast(const nce_solution *solution)
{
    const nce_graph_fit *self = solution->graph;
    const double most = fmax(self->total, solution->problem.gaps ? NCE_MOST_FOR_HESSIAN : 0);
    return is_summed(&solution->problem) ||
           ((double)solution->free_parameters <= most && self->graph.width <= NCE_MOST_DENSE_WIDTH);
}

nce_status nce_improve_graph(nce_context *context, const nce_problem *problem,
                             nce_solution *solution)
{
    nce_graph_fit *self = solution->graph;
    if (!nce_takes_contrast(solution))
        return NCE_OK;
    nce_allocation *mark = nce_memory_mark(context);
    nce_solution trial = *solution;
    nce_objective whole = {.estimator = &nce_likelihood, .count = 2};
    bool improved = true;
    NCE_TRY(nce_constrain_loss(context, self, &whole));
    NCE_TRY(restrict_loss(context, self, whole, &trial.objective, &trial.minimum.theta));
    trial.objective.model->stays_on_cpu = true;
    if (is_summed(problem)) {
        NCE_TRY(nce_contrast_states(context, problem, &trial));
        NCE_TRY(nce_objective_minimize(context, &trial.objective, trial.minimum.theta, 1, FINE,
                                       &trial.minimum));
    } else {
        NCE_TRY(contrast_with_samples(context, problem, &trial, &improved));
    }
    if (!improved && problem->gaps)
        return NCE_FAIL(context, NCE_ERROR_INPUT,
                        "the fit did not settle against its own samples. Try a --ridge, or leave "
                        "out the columns with most gaps");
    if (!improved) {
        memcpy(self->minimum, solution->minimum.theta, self->graph.size * sizeof(double));
        nce_memory_release(context, mark);
        return NCE_OK;
    }
    nce_model_load(trial.objective.model, trial.minimum.theta, 1, trial.objective.model->size);
    memcpy(solution->minimum.theta, self->minimum, self->graph.size * sizeof(double));
    self->contrast = trial.objective;
    self->rows = problem->gaps ? *trial.objective.sources : self->rows;
    solution->simulation = trial.simulation;
    solution->converged = !is_summed(problem) || trial.minimum.decrement < NCE_CONVERGED;
    return NCE_OK;
}

bool nce_lacks_errors_for_gaps(const nce_solution *solution)
{
    const nce_graph_fit *self = solution->graph;
    return self && solution->problem.gaps && !self->contrast.model && !self->normal;
}

/* As a prior, the ridge adds to V too. The errors then allow for how far it draws the estimates. */
nce_status nce_graph_optimum(nce_context *context, const nce_solution *solution, nce_optimum *at)
{
    const nce_graph_fit *self = solution->graph;
    nce_objective *loss, whole = {0};
    double *theta;
    size_t count = 0;
    at->objective = NULL;
    at->is_sparse = true;
    at->is_aliased = nce_has_categories(&self->graph);
    at->only_variances =
        self->graph.kind == &nce_spin_site && self->graph.size > NCE_MOST_IN_COVARIANCE &&
        !solution->problem.settings.keeps_covariance && !solution->problem.settings.by_theorem_3;
    at->prior = self->contrast.model || self->normal ? 1 : 2;
    at->first_coupling = self->graph.is_discrete ? self->graph.width : 0;
    at->is_typed = solution->density.component.definition.typed_names != NULL;
    at->crowding = nce_crowding(self);
    if (!self->minimum)
        return NCE_OK;
    NCE_TRY(nce_constrain_loss(context, self, &whole));
    for (size_t j = 0; j < self->graph.size; j++)
        count += whole.scales[j] > 0;
    if (count > NCE_MOST_FOR_ERRORS)
        return NCE_OK;
    if (self->contrast.model) {
        at->objective = &self->contrast;
        at->theta = self->contrast.model->theta;
        return NCE_OK;
    }
    NCE_NEW(context, loss, 1);
    if (self->normal)
        whole = (nce_objective){NULL, &nce_log_loss, &self->rows, 1};
    else
        NCE_TRY(nce_sitewise_new(context, &self->graph, &self->rows, self->means, &whole));
    NCE_TRY(nce_constrain_loss(context, self, &whole));
    NCE_TRY(restrict_loss(context, self, whole, loss, &theta));
    at->objective = loss;
    at->theta = theta;
    if (!self->normal || !solution->problem.gaps)
        return NCE_OK;
    nce_source *completed;
    NCE_NEW(context, completed, 1);
    loss->sources = completed;
    return nce_draw_normal_gaps(context, &solution->problem, self->normal, &self->rows, completed,
                                loss);
}
