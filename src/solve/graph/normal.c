/* A normal on the whole line, whose loss depends on the rows only through their covariance. With
 * gaps, that is the one that EM expects. */
#include "core/linalg.h"
#include "solve/graph/graph.h"
#include "stats/glasso.h"

#include <string.h>

static const double ROUGH = 1e-4, FINE = 1e-9;

typedef struct search {
    nce_graph_fit *fit;
    const nce_source *gaps;
    double *sample, *gains, *prices;
    nce_glasso path, refit;
    bool *barred, *trial, *stale; /* the last marks columns whose neighbours have changed */
    size_t dependent;
    bool converged;
} search;

static nce_status maximize(nce_context *context, search *self, const bool *absent, double tolerance)
{
    const nce_normals *normal = self->fit->normal;
    NCE_TRY(nce_glasso_refit(context, &self->refit, absent, tolerance, normal->precisions,
                             &self->dependent));
    return self->dependent < normal->cols ? NCE_OK : nce_weigh_normal(context, normal, 0, 1);
}

/* `lift` is added to each variance, as if from a few more rows with independent columns. */
static nce_status follow_em(nce_context *context, search *self, double lift)
{
    const nce_graph_fit *fit = self->fit;
    const size_t d = fit->graph.cols;
    double last = -INFINITY, gain = INFINITY, now;
    self->converged = false;
    for (size_t step = 0; step < NCE_MOST_EM_STEPS && !self->converged; step++) {
        NCE_TRY(nce_expect_moments(context, fit->normal, &fit->rows, self->gaps, &now, &(double){0},
                                   self->sample));
        for (size_t a = 0; a < d; a++)
            self->sample[a * (d + 1)] += lift;
        NCE_TRY(maximize(context, self, fit->absent, FINE));
        self->converged =
            !self->gaps || self->dependent < d ||
            nce_em_has_converged(fabs(now - last) * (lift > 0 ? ROUGH * ROUGH : 1), gain);
        gain = fabs(now - last);
        last = now;
    }
    return NCE_OK;
}

/* The place of a column's edge that falls farthest short of its price, or SIZE_MAX. */
static size_t find_weakest(const search *self, size_t a)
{
    const size_t d = self->path.cols;
    size_t weakest = SIZE_MAX;
    double least = 1;
    for (size_t b = 0; b < d; b++) {
        const size_t place = nce_max(a, b) * d + nce_min(a, b);
        if (a == b || self->trial[place])
            continue;
        const double gain =
                         self->fit->total * (self->gains[a * d + b] + self->gains[b * d + a]) / 2,
                     share = gain / self->prices[place];
        weakest = share < least ? place : weakest;
        least = fmin(least, share);
    }
    return weakest;
}

/* The lasso's edges include many that only stand in for others, above all where columns are close.
 * So each column's weakest edge goes, for as long as it does not gain its price. */
static nce_status prune(nce_context *context, search *self, bool *solved)
{
    const size_t d = self->path.cols;
    size_t *weakest = self->path.neighbours;
    memset(self->stale, true, d);
    while (memchr(self->stale, true, d)) {
        NCE_TRY(nce_poll(context, 0));
        if (!(*solved =
                  nce_glasso_weigh_edges(&self->refit, self->trial, self->stale, self->gains)))
            break;
        memset(self->stale, false, d);
        for (size_t a = 0; a < d; a++)
            weakest[a] = find_weakest(self, a);
        for (size_t a = 0; a < d; a++)
            if (weakest[a] != SIZE_MAX)
                self->trial[weakest[a]] = self->stale[weakest[a] / d] =
                    self->stale[weakest[a] % d] = true;
    }
    return NCE_OK;
}

/* Near 0, the site-wise loss is twice N times that of the graphical lasso. */
static nce_status try_penalty(nce_context *context, void *state, double lasso, double *criterion)
{
    search *self = state;
    const nce_graph_fit *fit = self->fit;
    const size_t d = fit->graph.cols;
    double edges = 0, prices = 0;
    *criterion = INFINITY;
    NCE_TRY(nce_glasso_select(context, &self->path, lasso / (2 * fit->total), ROUGH, self->barred,
                              self->trial));
    bool solved = false;
    NCE_TRY(prune(context, self, &solved));
    if (!solved)
        return NCE_OK;
    NCE_TRY(maximize(context, self, self->trial, ROUGH));
    for (size_t a = 0; a < d; a++)
        for (size_t b = 0; b < a; b++) {
            edges += !self->trial[a * d + b];
            prices += self->trial[a * d + b] ? 0 : self->prices[a * d + b];
        }
    const double crowding = 4 * (edges + 2 * (double)d) / ((double)d * fit->total);
    if (self->dependent == d)
        *criterion = fit->total * (nce_dot(self->sample, fit->normal->precisions, d * d) -
                                   2 * *fit->normal->levels) +
                     prices / fmax(1 - crowding, 1e-3);
    return NCE_OK;
}

static void keep(void *state)
{
    const search *self = state;
    memcpy(self->fit->absent, self->trial, self->path.cols * self->path.cols);
}

static nce_status choose_edges(nce_context *context, search *self, double *lasso)
{
    const nce_graph_fit *fit = self->fit;
    const size_t d = fit->graph.cols;
    double first = 0;
    NCE_NEW(context, self->barred, d * d);
    NCE_NEW(context, self->trial, d * d);
    NCE_NEW(context, self->gains, d * d);
    NCE_NEW(context, self->prices, d * d);
    NCE_NEW(context, self->stale, d);
    NCE_TRY(nce_glasso_new(context, self->sample, d, &self->path));
    memcpy(self->barred, fit->absent, d * d);
    if (!isnan(*lasso))
        return nce_glasso_select(context, &self->path, *lasso / (2 * fit->total), FINE,
                                 self->barred, fit->absent);
    for (size_t a = 0; a < d; a++)
        for (size_t b = 0; b < a; b++) {
            first = fmax(first, 2 * fit->total * fabs(self->sample[a * d + b]));
            self->prices[a * d + b] = nce_edge_price(fit, a, b);
        }
    return nce_follow_penalties(context, fit, (nce_edge_search){try_penalty, keep, self}, first,
                                lasso);
}

static nce_status start_independent(nce_context *context, const nce_normals *normal)
{
    for (size_t t = 0; t < normal->cols * normal->cols; t++)
        normal->precisions[t] = t % (normal->cols + 1) == 0;
    return nce_weigh_normal(context, normal, 0, 1);
}

/* For centred statistics, the field of x is Λ μ less the others' couplings times their means. */
static void store(const nce_graph_fit *self, double *theta)
{
    const nce_pairwise *graph = &self->graph;
    const size_t d = graph->cols;
    for (size_t a = 0; a < d; a++) {
        const double *row = self->normal->precisions + a * d;
        theta[2 * a] = nce_dot(row, self->normal->means, d);
        theta[2 * a + 1] = -row[a] / 2;
        for (size_t b = 0; b < a; b++)
            theta[graph->begins[2 * a] + 2 * b] = -row[b];
    }
    nce_shift_fields(graph, self->means, 1, theta);
}

static nce_status refuse_dependent(nce_context *context, const search *self)
{
    const nce_graph_fit *fit = self->fit;
    return NCE_FAIL(context, NCE_ERROR_INPUT,
                    "column '%s' is almost a linear function of others%s; leave it out%s",
                    fit->density->columns[self->dependent],
                    self->gaps ? " in the rows that have them all" : "",
                    self->gaps || self->barred ? ", or keep fewer edges with --lasso" : "");
}

static nce_status fit_edges(nce_context *context, search *self, double *lasso)
{
    const nce_graph_fit *fit = self->fit;
    const size_t d = fit->graph.cols;
    NCE_TRY(start_independent(context, fit->normal));
    if (*lasso != 0) {
        const bool is_short = self->gaps || fit->total < 2 * (double)d;
        NCE_TRY(follow_em(context, self, is_short ? 1 / fit->total : 0));
        if (self->dependent < d)
            return refuse_dependent(context, self);
        NCE_TRY(choose_edges(context, self, lasso));
        NCE_TRY(start_independent(context, fit->normal));
    }
    NCE_TRY(follow_em(context, self, 0));
    return self->dependent < d ? refuse_dependent(context, self) : NCE_OK;
}

nce_status nce_fit_normal_graph(nce_context *context, const nce_problem *problem,
                                nce_solution *solution)
{
    const size_t d = problem->data->cols;
    NCE_NEW(context, solution->graph, 1);
    nce_graph_fit *fit = solution->graph;
    search self = {fit, problem->gaps};
    NCE_TRY(nce_graph_begin(context, problem, fit));
    NCE_NEW(context, fit->normal, 1);
    NCE_NEW(context, self.sample, d * d);
    NCE_TRY(nce_normals_new(context, d, 1, fit->normal));
    NCE_TRY(nce_glasso_new(context, self.sample, d, &self.refit));
    solution->lasso = problem->settings.lasso;
    NCE_TRY(fit_edges(context, &self, &solution->lasso));
    fit->covariance = self.refit.covariance;
    NCE_NEW(context, fit->minimum, fit->graph.size + 1);
    NCE_NEW(context, solution->minimum.theta, fit->graph.size + 1);
    store(fit, fit->minimum);
    store(fit, solution->minimum.theta);
    solution->base = fit->base;
    solution->ridge = 0;
    solution->converged = self.converged;
    solution->free_parameters = nce_graph_freedom(fit);
    return NCE_OK;
}
