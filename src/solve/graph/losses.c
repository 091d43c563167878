/* What the losses of a graph share: their statistics, penalties and scales. */
#include "estimators/sitewise.h"
#include "solve/graph/graph.h"

/* The first keeps the field of a value that was never seen finite. The second bounds the field of
 * x² where x has no end. */
static const double UNSEEN_RIDGE = 0.1, FLATTEST = -1e-4;
static const double ROUGH = 0.3, FINE = 0.005, FINE_FOR_EACH = 1e-6;
enum { EVALUATIONS = 3000 };

static nce_status bound_squares(nce_context *context, nce_graph_fit *self)
{
    const nce_pairwise *graph = &self->graph;
    double *lower, *upper;
    NCE_NEW(context, lower, graph->size + 1);
    NCE_NEW(context, upper, graph->size + 1);
    for (size_t j = 0; j <= graph->size; j++)
        lower[j] = -(upper[j] = INFINITY);
    for (const nce_site *site = graph->sites; site < graph->sites + graph->cols; site++)
        if (site->kind->has_square && isinf(site->high - site->low))
            upper[site->first + 1] = FLATTEST;
    self->bounds = (nce_bounds){lower, upper};
    return NCE_OK;
}

void nce_reset_edges(const nce_graph_fit *self)
{
    const size_t cols = self->graph.cols;
    for (size_t a = 0; self->absent && a < cols; a++)
        for (size_t b = 0; b < a; b++)
            self->absent[a * cols + b] = self->together && self->together[a * cols + b] == 0;
}

nce_status nce_graph_begin(nce_context *context, const nce_problem *problem, nce_graph_fit *self)
{
    const nce_density *density = problem->density;
    const nce_source *rows = problem->contrast->sources;
    const nce_pairwise *graph = &self->graph;
    *self = (nce_graph_fit){density, .rows = *rows, nce_total_weight(rows, 1)};
    NCE_TRY(nce_pairwise_of(context, density, &self->graph));
    NCE_TRY(nce_measure_statistics(context, graph, rows, &self->means, &self->variances));
    NCE_NEW(context, self->base, graph->width);
    for (const nce_site *site = graph->sites; site < graph->sites + graph->cols; site++)
        site->kind->match(site, self->means + site->first, self->total, self->base + site->first);
    if (problem->gaps)
        NCE_TRY(nce_share_together(context, rows, problem->gaps, &self->together));
    if (problem->gaps || problem->settings.lasso != 0 || problem->settings.absent)
        NCE_NEW(context, self->absent, graph->cols * graph->cols);
    if (problem->settings.lasso != 0)
        NCE_TRY(nce_find_design_effect(context, self, problem->grouping));
    nce_reset_edges(self);
    for (size_t t = 0; problem->settings.absent && t < graph->cols * graph->cols; t++)
        self->absent[t] |= problem->settings.absent[t];
    return graph->has_squares ? bound_squares(context, self) : NCE_OK;
}

static size_t count_varying(const nce_graph_fit *self, const nce_site *site, size_t among)
{
    size_t count = 0;
    for (size_t i = site->first; i < site->first + among; i++)
        count += self->variances[i] > 0;
    return count;
}

size_t nce_site_freedom(const nce_graph_fit *self, size_t site)
{
    const nce_site *own = self->graph.sites + site;
    const size_t count = count_varying(self, own, own->coupled);
    return count - (count && nce_has_categories(&self->graph));
}

size_t nce_graph_freedom(const nce_graph_fit *self)
{
    const size_t cols = self->graph.cols;
    size_t count = 0;
    for (size_t a = 0; a < cols; a++) {
        const size_t own = nce_site_freedom(self, a);
        const nce_site *site = self->graph.sites + a;
        count +=
            own + count_varying(self, site, site->count) - count_varying(self, site, site->coupled);
        for (size_t b = 0; b < a; b++)
            if (!self->absent || !self->absent[a * cols + b])
                count += own * nce_site_freedom(self, b);
    }
    return count;
}

static bool has_unseen_value(const nce_graph_fit *self, const nce_site *site)
{
    return site->levels && count_varying(self, site, site->count) < site->count;
}

size_t nce_count_redundant(const nce_graph_fit *self)
{
    const nce_pairwise *graph = &self->graph;
    size_t count = 0;
    for (size_t a = 0; a < graph->cols; a++) {
        const nce_site *site = graph->sites + a;
        const size_t varying = count_varying(self, site, site->coupled),
                     own = nce_site_freedom(self, a);
        if (has_unseen_value(self, site))
            count += site->count - count_varying(self, site, site->count) + varying - own;
        for (size_t b = 0; self->ridge > 0 && b < a; b++)
            if (!self->absent || !self->absent[a * graph->cols + b])
                count += varying * count_varying(self, graph->sites + b, graph->sites[b].coupled) -
                         own * nce_site_freedom(self, b);
    }
    return count;
}

double nce_crowding(const nce_graph_fit *self)
{
    size_t own = 0;
    for (size_t a = 0; a < self->graph.cols; a++)
        own += nce_site_freedom(self, a);
    return 2 * (double)nce_graph_freedom(self) / ((double)nce_max(1, own) * self->total);
}

nce_status nce_sitewise_loss(nce_context *context, const nce_graph_fit *self,
                             const nce_source *rows, nce_objective *loss)
{
    const bool sparse = nce_has_categories(&self->graph) && !context->device;
    return (sparse ? nce_sitewise_of_categories : nce_sitewise_new)(context, &self->graph, rows,
                                                                    self->means, loss);
}

static double coupled_variance(const nce_graph_fit *self, size_t statistic)
{
    return self->graph.is_coupled[statistic] * self->variances[statistic];
}

static void scale_row(const nce_graph_fit *self, size_t a, size_t i, double times, double *scales)
{
    const nce_pairwise *graph = &self->graph;
    for (size_t b = 0; b < a; b++) {
        const bool absent = self->absent && self->absent[a * graph->cols + b];
        const double own = absent ? 0 : self->total * coupled_variance(self, i);
        for (size_t j = graph->sites[b].first; j < graph->sites[b + 1].first; j++) {
            const double both = own * coupled_variance(self, j);
            scales[j] = both > 0 ? 1 / (times * (both + self->ridge)) : 0;
        }
    }
}

/* The site-wise loss meets each coupling twice, and has no c. Others have half its ridge. */
nce_status nce_constrain_loss(nce_context *context, const nce_graph_fit *self, nce_objective *loss)
{
    const nce_pairwise *graph = &self->graph;
    const double times = loss->count > 1 ? 1 : 2;
    double *ridge;
    NCE_NEW(context, ridge, graph->width + 1);
    if (!loss->scales)
        NCE_NEW(context, loss->scales, graph->size + 1);
    for (size_t a = 0; a < graph->cols; a++) {
        const nce_site *site = graph->sites + a;
        const bool unseen = has_unseen_value(self, site);
        for (size_t i = site->first; i < site->first + site->count; i++) {
            ridge[i] = unseen ? UNSEEN_RIDGE : 0;
            loss->scales[i] = 1 / (self->total * self->variances[i] + 1);
            if (graph->is_coupled[i])
                scale_row(self, a, i, times, loss->scales + graph->begins[i]);
        }
    }
    ridge[graph->width] = graph->size > graph->width ? self->ridge * times / 2 : 0;
    loss->scales[graph->size] = loss->count > 1 ? 1 / self->total : 0;
    loss->ridge = ridge;
    loss->ridges = graph->size > graph->width ? graph->width + 1 : 0;
    loss->tails = self->tails * times / 2;
    loss->bounds = self->bounds;
    return NCE_OK;
}

nce_status nce_minimize_loss(nce_context *context, const nce_graph_fit *self, nce_objective *loss,
                             bool rough, double *theta, nce_minimum *minimum)
{
    const double enough = fmax(rough ? ROUGH : FINE, FINE_FOR_EACH * (double)self->graph.size);
    NCE_TRY(nce_constrain_loss(context, self, loss));
    NCE_TRY(nce_objective_minimize(context, loss, theta, 1,
                                   (nce_stopping){enough, enough, EVALUATIONS}, minimum));
    minimum->decrement *= FINE / enough;
    return NCE_OK;
}
