/* One number for each pair of columns: how strongly they are coupled. */
#include "tasks/fit/edges.h"

#include "core/linalg.h"

#include <math.h>

typedef struct reader {
    const nce_density *density;
    const nce_estimates *all;
    nce_pairwise graph;
    double *units; /* of each statistic: its standard deviation in a mixed model, and else 1 */
} reader;

static double spread_along(const nce_estimates *all, const size_t *places, const double *slopes,
                           size_t count)
{
    double variance = 0;
    for (size_t t = 0; t < count * count; t++)
        variance += slopes[t / count] * slopes[t % count] *
                    nce_covariance_of(&all->covariance, places[t / count], places[t % count]);
    return sqrt(variance);
}

/* The length of a pair's couplings, or the one that it has. */
static nce_status measure_block(nce_context *context, const reader *self, size_t first,
                                nce_edge *out)
{
    const nce_site *own = self->graph.sites + (size_t)out->a,
                   *other = self->graph.sites + (size_t)out->b;
    const size_t count = own->coupled * other->coupled;
    const double *values = self->all->centres + first;
    nce_allocation *mark = nce_memory_mark(context);
    size_t *places;
    double *slopes;
    NCE_NEW(context, places, count);
    NCE_NEW(context, slopes, count);
    for (size_t t = 0; t < count; t++) {
        const double unit = self->units[own->first + t / other->coupled] *
                            self->units[other->first + t % other->coupled];
        places[t] = first + t;
        slopes[t] = values[t] * unit * unit;
    }
    const double length = sqrt(nce_dot(values, slopes, count));
    out->strength = count == 1 ? copysign(length, *values) : length;
    if (length > 0 && !isnan(self->all->errors[first]))
        out->error = spread_along(self->all, places, slopes, count) / length;
    nce_memory_release(context, mark);
    return NCE_OK;
}

/* Of a Potts model's couplings, the last row and column follow from the others. */
static nce_status find_tested(nce_context *context, const reader *self, size_t first,
                              const nce_edge *edge, nce_edge_values *out)
{
    const size_t implied = nce_has_categories(&self->graph),
                 width = self->graph.sites[(size_t)edge->b].coupled, cols = width - implied,
                 count = (self->graph.sites[(size_t)edge->a].coupled - implied) * cols;
    const bool is_signed = count == 1 && !implied;
    *out = (nce_edge_values){0};
    if (!(edge->error > 0))
        return NCE_OK;
    NCE_NEW(context, out->values, count * (count + 1));
    out->precision = out->values + count;
    for (size_t t = 0; t < count; t++) {
        const size_t place = first + t / cols * width + t % cols;
        out->values[t] = is_signed ? edge->strength : self->all->centres[place];
        for (size_t u = 0; u <= t; u++)
            out->precision[t * count + u] =
                is_signed ? edge->error * edge->error
                          : nce_covariance_of(&self->all->covariance, place,
                                              first + u / cols * width + u % cols);
    }
    if (nce_cholesky(out->precision, count, 1e-10) < count)
        return NCE_OK;
    nce_cholesky_invert(out->precision, count);
    out->count = count;
    return NCE_OK;
}

static double spread_of(const nce_coordinates *self, size_t column)
{
    const double *row = self->inverse + column * self->cols;
    return sqrt(nce_dot(row, row, column + 1));
}

/* Λ's upper triangle follows the means. */
static size_t place_in_precision(size_t cols, size_t a, size_t b)
{
    return cols + a * (2 * cols - a + 1) / 2 + b - a;
}

/* The partial correlation, −Λ_ab / √(Λ_aa Λ_bb). A truncated normal has none, and its diagonal may
 * be 0, so it takes −Λ_ab in the columns' standard deviations. */
static void measure_precision(const reader *self, nce_edge *out)
{
    const nce_coordinates *units = &self->density->coordinates;
    const size_t cols = self->graph.cols, a = (size_t)out->a, b = (size_t)out->b;
    const size_t places[] = {place_in_precision(cols, a, b), place_in_precision(cols, a, a),
                             place_in_precision(cols, b, b)};
    const bool whole = nce_density_is_whole(self->density);
    const double *values = self->all->centres, own = values[places[1]], other = values[places[2]];
    const double scale = whole ? 1 / sqrt(own * other) : spread_of(units, a) * spread_of(units, b);
    const double r = out->strength = -values[places[0]] * scale;
    out->error = spread_along(self->all, places,
                              (double[]){-scale, -r / (2 * own), -r / (2 * other)}, whole ? 3 : 1);
}

static nce_status begin(nce_context *context, const nce_solution *whole,
                        const nce_estimates *estimates, reader *self)
{
    const nce_density *density = &whole->density;
    const bool is_mixed = density->component.family == &nce_mixed;
    double *means;
    *self = (reader){density, estimates};
    NCE_TRY(nce_pairwise_of(context, density, &self->graph));
    NCE_NEW(context, self->units, self->graph.width);
    if (is_mixed)
        NCE_TRY(
            nce_measure_statistics(context, &self->graph, &whole->completed, &means, &self->units));
    for (size_t i = 0; i < self->graph.width; i++)
        self->units[i] = is_mixed ? sqrt(self->units[i]) : 1;
    return NCE_OK;
}

nce_status nce_measure_edges(nce_context *context, const nce_solution *whole,
                             const nce_estimates *estimates, double error_df, nce_edge **edges,
                             nce_edge_values *tested)
{
    reader self;
    NCE_TRY(begin(context, whole, estimates, &self));
    const nce_pairwise *graph = &self.graph;
    NCE_NEW(context, *edges, graph->cols * graph->cols / 2);
    for (size_t a = 0, e = 0, first = graph->width; a < graph->cols; a++)
        for (size_t b = a + 1; b < graph->cols; b++, e++) {
            nce_edge *edge = *edges + e;
            nce_edge_values own;
            double statistic = 0;
            *edge = (nce_edge){(double)a, (double)b, .error = NAN, .p = NAN};
            if (graph->kind->has_square)
                measure_precision(&self, edge);
            else
                NCE_TRY(measure_block(context, &self, first, edge));
            NCE_TRY(find_tested(context, &self, first, edge, &own));
            for (size_t t = 0; t < own.count; t++)
                statistic +=
                    own.values[t] * nce_dot(own.precision + t * own.count, own.values, own.count);
            if (own.count)
                edge->p = nce_p_value(context->result, statistic, own.count, error_df);
            if (tested)
                tested[e] = own;
            first += graph->sites[a].coupled * graph->sites[b].coupled;
        }
    return NCE_OK;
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
static nce_status remove_background(nce_context *context, size_t cols, nce_edge *edges,
                                    size_t count)
{
    double *means, overall = 0;
    NCE_NEW(context, means, cols);
    for (const nce_edge *own = edges; own < edges + count; own++) {
        means[(size_t)own->a] += own->strength / (double)(cols - 1);
        means[(size_t)own->b] += own->strength / (double)(cols - 1);
        overall += 2 * own->strength / (double)(cols * (cols - 1));
    }
    for (nce_edge *own = edges; own < edges + count; own++)
        own->strength -= means[(size_t)own->a] * means[(size_t)own->b] / overall;
    return NCE_OK;
}

static nce_status put_in_order(nce_context *context, const nce_edge *edges, size_t count,
                               bool by_size)
{
    double *keys;
    size_t *order;
    nce_edge *sorted;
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
                         const nce_solution *solution, const nce_estimates *estimates)
{
    const bool aligned = input->columns.alphabet != NULL;
    nce_pairwise graph;
    nce_edge *edges;
    size_t count = 0;
    NCE_TRY(nce_pairwise_of(context, &input->density, &graph));
    NCE_TRY(nce_measure_edges(context, solution, estimates, nce_error_df(context->result, SIZE_MAX),
                              &edges, NULL));
    for (size_t a = 0, e = 0, first = graph.width; a < graph.cols; a++)
        for (size_t b = a + 1; b < graph.cols; b++, e++) {
            const size_t size = graph.sites[a].coupled * graph.sites[b].coupled,
                         place =
                             graph.kind->has_square ? place_in_precision(graph.cols, a, b) : first;
            if (aligned)
                edges[e].strength = contact_norm(estimates->values + first, graph.sites[a].count);
            for (size_t t = 0;
                 input->together && input->together[a * graph.cols + b] == 0 && t < size; t++)
                estimates->values[place + t] = estimates->centres[place + t] = NAN;
            edges[count] = edges[e];
            count += fabs(edges[e].strength) > 0;
            first += size;
        }
    if (aligned)
        NCE_TRY(remove_background(context, graph.cols, edges, count));
    return put_in_order(context, edges, count, !aligned);
}
