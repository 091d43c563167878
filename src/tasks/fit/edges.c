/* One number for each pair of columns: how strongly they are coupled. */
#include "core/linalg.h"
#include "tasks/fit/fit.h"

#include <math.h>

typedef struct edge {
    double a, b, strength, error, p;
} edge;

/* A pair's reported couplings. Of categories, the last row and column follow from the others. */
typedef struct block {
    size_t first, rows, cols;
    bool sums_to_zero;
} block;

static double spread_along(const nce_estimates *all, const size_t *places, const double *slopes,
                           size_t count)
{
    double variance = 0;
    for (size_t t = 0; t < count * count; t++)
        variance += slopes[t / count] * slopes[t % count] *
                    nce_covariance_of(&all->covariance, places[t / count], places[t % count]);
    return sqrt(variance);
}

static double tail_of(const nce_context *context, double statistic, size_t df)
{
    return nce_p_value(context->result, statistic, df, nce_error_df(context->result, SIZE_MAX));
}

/* The length of the couplings, and Wald's test that all are 0. */
static nce_status measure_block(nce_context *context, const nce_estimates *all, block own,
                                edge *out)
{
    const double *values = all->centres + own.first;
    const size_t count = own.rows * own.cols, cols = own.cols - own.sums_to_zero,
                 df = (own.rows - own.sums_to_zero) * cols;
    out->strength = count == 1 ? *values : sqrt(nce_dot(values, values, count));
    if (out->strength == 0 || isnan(all->errors[own.first]))
        return NCE_OK;
    nce_allocation *mark = nce_memory_mark(context);
    size_t *places;
    double *square, *solved, statistic = 0;
    NCE_NEW(context, places, count);
    NCE_NEW(context, square, df * (df + 1));
    for (size_t t = 0; t < count; t++)
        places[t] = own.first + t;
    out->error = spread_along(all, places, values, count) / fabs(out->strength);
    solved = square + df * df;
    for (size_t t = 0; t < df; t++) {
        solved[t] = all->centres[places[t] = own.first + t / cols * own.cols + t % cols];
        for (size_t u = 0; u <= t; u++)
            square[t * df + u] = nce_covariance_of(&all->covariance, places[t], places[u]);
    }
    if (!isnan(out->error) && nce_cholesky(square, df, 1e-10) == df) {
        nce_cholesky_solve(square, df, solved);
        for (size_t t = 0; t < df; t++)
            statistic += solved[t] * all->centres[places[t]];
        out->p = tail_of(context, statistic, df);
    }
    nce_memory_release(context, mark);
    return NCE_OK;
}

static double spread_of(const nce_coordinates *self, size_t column)
{
    const double *row = self->inverse + column * self->cols;
    return sqrt(nce_dot(row, row, column + 1));
}

/* The partial correlation, −Λ_ab / √(Λ_aa Λ_bb). A truncated normal has none, and its diagonal may
 * be 0, so it takes −Λ_ab in the columns' standard deviations. Λ's upper triangle follows the
 * means. */
static void measure_precision(const nce_context *context, const nce_density *density,
                              const nce_estimates *all, size_t a, size_t b, edge *out)
{
    const size_t cols = density->space.cols;
    const size_t first = cols + a * (2 * cols - a + 1) / 2;
    const size_t places[] = {first + b - a, first, cols + b * (2 * cols - b + 1) / 2};
    const bool whole = nce_density_is_whole(density);
    const double both = all->centres[places[0]], own = all->centres[places[1]],
                 other = all->centres[places[2]];
    const double scale =
        whole ? 1 / sqrt(own * other)
              : spread_of(&density->coordinates, a) * spread_of(&density->coordinates, b);
    const double r = out->strength = -both * scale;
    out->error = spread_along(all, places, (double[]){-scale, -r / (2 * own), -r / (2 * other)},
                              whole ? 3 : 1);
    out->p = tail_of(context, pow(r / out->error, 2), 1);
}

/* The length of the doubly centred couplings without the gap, which is the first letter. As their
 * sums with it are zero, centring adds back its row and its column. */
static double contact_norm(const double *values, size_t letters)
{
    const double rest = (double)letters - 1;
    double square = 0;
    for (size_t t = 1; t < letters; t++)
        for (size_t u = 1; u < letters; u++) {
            const double centred =
                values[t * letters + u] + (values[t * letters] + values[u] + *values / rest) / rest;
            square += centred * centred;
        }
    return sqrt(square);
}

/* The average product correction (Dunn, Wahl and Gloor 2008). Absent edges stay so. */
static nce_status remove_background(nce_context *context, size_t cols, edge *edges, size_t count)
{
    double *means, overall = 0;
    NCE_NEW(context, means, cols);
    for (const edge *own = edges; own < edges + count; own++) {
        means[(size_t)own->a] += own->strength / (double)(cols - 1);
        means[(size_t)own->b] += own->strength / (double)(cols - 1);
        overall += 2 * own->strength / (double)(cols * (cols - 1));
    }
    for (edge *own = edges; own < edges + count; own++)
        own->strength -= means[(size_t)own->a] * means[(size_t)own->b] / overall;
    return NCE_OK;
}

static nce_status put_in_order(nce_context *context, const edge *edges, size_t count, bool by_size)
{
    double *keys;
    size_t *order;
    edge *sorted;
    NCE_NEW(context, keys, count);
    NCE_NEW(context, order, count);
    NCE_NEW(context, sorted, count);
    for (size_t e = 0; e < count; e++)
        keys[e] = by_size ? fabs(edges[e].strength) : edges[e].strength;
    nce_order_descending(keys, count, order);
    for (size_t e = 0; e < count; e++)
        sorted[e] = edges[order[e]];
    return nce_put_matrix(context, nce_key_edges, (const double *)sorted, count,
                          sizeof *sorted / sizeof(double));
}

nce_status nce_put_edges(nce_context *context, const nce_fit_input *input,
                         const nce_estimates *estimates)
{
    const bool aligned = input->columns.alphabet != NULL;
    nce_pairwise graph;
    edge *edges;
    size_t count = 0;
    NCE_TRY(nce_pairwise_of(context, &input->density, &graph));
    NCE_NEW(context, edges, graph.cols * graph.cols / 2);
    for (size_t a = 0, first = graph.width; a < graph.cols; a++)
        for (size_t b = a + 1; b < graph.cols; b++) {
            const block own = {first, graph.sites[a].count, graph.sites[b].count,
                               nce_has_categories(&graph)};
            edges[count] = (edge){(double)a, (double)b, .error = NAN, .p = NAN};
            if (aligned)
                edges[count].strength = contact_norm(estimates->values + first, own.rows);
            else if (graph.kind->has_square)
                measure_precision(context, &input->density, estimates, a, b, edges + count);
            else
                NCE_TRY(measure_block(context, estimates, own, edges + count));
            count += fabs(edges[count].strength) > 0;
            first += own.rows * own.cols;
        }
    if (aligned)
        NCE_TRY(remove_background(context, graph.cols, edges, count));
    return put_in_order(context, edges, count, !aligned);
}
