/* When a graph needs a ridge, and when a stronger one than its conditionals ask for. */
#include "core/linalg.h"
#include "models/quadratic.h"
#include "solve/graph/graph.h"

#include <string.h>

enum { ROWS_A_STATISTIC = 10, ROWS_A_RARE_PARAMETER = 10, RUNGS = 12 };
static const double WEAK = 1e-3, RUNG = 8; /* of the rows; a factor between ridges */
static const double TAILS = 4;             /* Student's prior of 3 degrees of freedom, met twice */
static const double TROUBLED = 0.06, WORSE = 0.1; /* nats */

static size_t level_of(const nce_graph_fit *self, size_t site, size_t row)
{
    return (size_t)fmax(0, nce_source_column(&self->rows, site)[row]);
}

/* Two values that never meet would have an infinite coupling. */
static bool has_empty_cell(const nce_graph_fit *self, size_t a, size_t b, bool *seen)
{
    const size_t width = self->graph.sites[b].levels;
    size_t left = (nce_site_freedom(self, a) + 1) * (nce_site_freedom(self, b) + 1);
    memset(seen, 0, self->graph.sites[a].levels * width);
    for (size_t i = 0; left && i < self->rows.rows; i++) {
        bool *cell = seen + level_of(self, a, i) * width + level_of(self, b, i);
        left -= !*cell;
        *cell = true;
    }
    return left > 0;
}

bool nce_has_few_rows(const nce_graph_fit *self)
{
    return self->total <= (double)(self->graph.is_discrete || self->graph.kind == &nce_mixed_sites
                                       ? NCE_ROWS_A_PARAMETER * nce_graph_freedom(self)
                                       : ROWS_A_STATISTIC * self->graph.width);
}

static nce_status find_empty_cell(nce_context *context, const nce_graph_fit *self, bool *found)
{
    const size_t most = nce_max(2, self->graph.widest);
    bool *seen;
    NCE_NEW(context, seen, most * most);
    *found = false;
    for (size_t a = 0; self->graph.is_discrete && a < self->graph.cols; a++)
        for (size_t b = 0; b < a && !*found; b++)
            *found = has_empty_cell(self, a, b, seen);
    return NCE_OK;
}

/* Empty cells in a large graph mean many rare ones, which need more rows than others do. */
nce_status nce_choose_graph_ridge(nce_context *context, const nce_problem *problem,
                                  nce_solution *solution, double *theta)
{
    nce_graph_fit *self = solution->graph;
    const double free = (double)nce_graph_freedom(self);
    const bool is_mixed = self->graph.kind == &nce_mixed_sites;
    bool has_empty = false;
    NCE_TRY(is_mixed || problem->gaps ? NCE_OK : find_empty_cell(context, self, &has_empty));
    const bool is_short = nce_has_few_rows(self) || (has_empty && free > NCE_MOST_FOR_HESSIAN &&
                                                     self->total < ROWS_A_RARE_PARAMETER * free);
    if (problem->settings.best_ridge || (solution->lasso == 0 && is_short)) {
        self->tails = TAILS;
        solution->ridge = self->total;
        return nce_find_best_ridge(context, solution, theta);
    }
    const bool needed =
        has_empty || is_mixed || problem->gaps || (self->graph.is_discrete && solution->lasso != 0);
    solution->ridge = needed ? NCE_WEAK_RIDGE : 0;
    return NCE_OK;
}

/* Fits θ site by site, and gives a cautious mean log-likelihood by a short annealing. */
static nce_status try_ridge(nce_context *context, const nce_graph_fit *self, nce_objective *loss,
                            double *theta, double *likelihood, double *error)
{
    const nce_pairwise *graph = &self->graph;
    nce_minimum minimum;
    NCE_TRY(nce_minimize_loss(context, self, loss, true, theta, &minimum));
    nce_allocation *mark = nce_memory_mark(context);
    nce_sampler sampler;
    nce_log_z log_z;
    nce_model energy;
    nce_source statistics;
    double *plain;
    NCE_NEW(context, plain, graph->size);
    nce_shift_fields(graph, self->means, -1, memcpy(plain, theta, graph->size * sizeof *theta));
    NCE_TRY(nce_sampler_of_pairs(context, self->density, self->base, &sampler));
    nce_sampler_load(&sampler, plain);
    NCE_TRY(nce_anneal_log_z(context, &sampler, &self->rows,
                             (nce_effort){NCE_GRAPH_SETTLING, INFINITY}, &log_z));
    NCE_TRY(nce_quadratic_new(context, graph->width, graph->begins, &energy));
    NCE_TRY(nce_expand_rows(context, graph, &self->rows, NULL, &statistics));
    NCE_TRY(nce_objective_value(context, &(nce_objective){&energy, &nce_log_loss, &statistics, 1},
                                plain, likelihood));
    *likelihood = -*likelihood / self->total - fmax(log_z.lower, log_z.upper) - log_z.error;
    *error = log_z.error;
    nce_memory_release(context, mark);
    return NCE_OK;
}

nce_status nce_guard_ridge(nce_context *context, nce_graph_fit *self, double *theta)
{
    const size_t size = self->graph.size + 1;
    if (self->ridge > WEAK * self->total || self->graph.has_squares ||
        self->graph.width > NCE_MOST_DENSE_WIDTH)
        return NCE_OK;
    nce_allocation *mark = nce_memory_mark(context);
    nce_graph_fit trial = *self;
    nce_objective loss;
    double *own, highest, value, error, least = self->ridge, top = -INFINITY;
    NCE_TRY(nce_sitewise_loss(context, self, &self->rows, &loss));
    NCE_TRY(try_ridge(context, self, &loss, theta, &highest, &error));
    NCE_NEW(context, own, size);
    memcpy(own, self->base, self->graph.width * sizeof *own);
    trial.ridge = self->total;
    for (size_t rung = 0; !(error < TROUBLED) && rung < RUNGS && trial.ridge > least; rung++) {
        NCE_TRY(try_ridge(context, &trial, &loss, own, &value, &(double){0}));
        if (!(value > top - WORSE))
            break;
        top = fmax(top, value);
        if (!(value < highest)) {
            highest = value;
            self->ridge = trial.ridge;
            memcpy(theta, own, size * sizeof *theta);
        }
        trial.ridge /= RUNG;
    }
    nce_memory_release(context, mark);
    return NCE_OK;
}
