/* The choice of a graph's edges by the extended BIC, along a path of penalties. */
#include "core/linalg.h"
#include "solve/graph/graph.h"

#include <string.h>

enum { MOST_PENALTIES = 60, PATIENCE = 4 };
static const double SHRINKING = 0.85, GAMMA = 0.25;

/* Kish's, for weights and groups. A product of two columns is as alike within groups as the square
 * of what one column is. */
nce_status nce_find_design_effect(nce_context *context, nce_graph_fit *self, nce_grouping grouping)
{
    const nce_source *rows = &self->rows;
    const double own = grouping.is_weighted_sample
                           ? nce_dot(rows->counts, rows->counts, rows->rows) / self->total
                           : 1;
    self->design_effect = own;
    if (!grouping.groups)
        return NCE_OK;
    nce_source statistics;
    double *sums, between = 0, within = 0, size = 0;
    NCE_TRY(nce_expand_rows(context, &self->graph, rows, self->means, &statistics));
    NCE_NEW(context, sums, grouping.count);
    for (size_t j = 0; j <= statistics.cols; j++) { /* the last is 1 */
        const bool last = j == statistics.cols;
        memset(sums, 0, grouping.count * sizeof *sums);
        for (size_t i = 0; i < rows->rows; i++)
            sums[grouping.groups[i]] += (rows->counts ? rows->counts[i] : 1) *
                                        (last ? 1 : nce_source_column(&statistics, j)[i]);
        *(last ? &size : &between) += nce_dot(sums, sums, grouping.count) / self->total;
        within += last ? 0 : self->variances[j];
    }
    if (size > own && between > own * within)
        self->design_effect += pow(between / within - own, 2) / (size - own);
    return NCE_OK;
}

/* The price in a sum of node-wise criteria (van Borkulo et al. 2014). */
static double single_price(const nce_graph_fit *self)
{
    return fmax(1, log(self->total) + 2 * GAMMA * log((double)self->graph.cols - 1));
}

/* With more degrees of freedom it is as seldom reached by chance, in the approximation of Wilson
 * and Hilferty. Completed rows show an edge as if all of them had both columns. */
double nce_edge_price(const nce_graph_fit *self, size_t a, size_t b)
{
    const double df = (double)(nce_site_freedom(self, a) * nce_site_freedom(self, b)),
                 share = self->together ? self->together[a * self->graph.cols + b] : 1;
    return self->design_effect / share * df *
           pow(1 - 2 / (9 * df) + (cbrt(single_price(self)) - 7.0 / 9) / sqrt(df), 3);
}

nce_status nce_follow_penalties(nce_context *context, const nce_graph_fit *self,
                                nce_edge_search search, double first, double *chosen)
{
    /* Above this penalty, an edge that is absent may well gain its price. */
    const double telling = 2 * sqrt(self->total * self->design_effect * single_price(self));
    double lasso = fmax(1e-9, 1.01 * first), lowest = INFINITY, criterion;
    for (size_t step = 0, worse = 0; step < MOST_PENALTIES && worse < PATIENCE; step++) {
        NCE_TRY(nce_context_progress(context, "choosing the edges", (double)step / MOST_PENALTIES));
        NCE_TRY(search.try_penalty(context, search.state, lasso, &criterion));
        worse = criterion < lowest - 1 ? 0 : worse + (lasso < telling);
        if (criterion < lowest - 1) {
            lowest = criterion;
            *chosen = lasso;
            search.keep(search.state);
        }
        lasso *= SHRINKING;
    }
    return NCE_OK;
}
