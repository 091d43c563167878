#include "estimators/free_terms.h"

#include "core/linalg.h"
#include "estimators/spin_moments.h"
#include "models/quadratic.h"

#include <math.h>
#include <string.h>

enum { PANEL = 12 };

typedef struct state {
    nce_graph_terms of;
    nce_pair_term *terms;
    nce_model inner;
    double *plain; /* room for two θ of the graph */
} state;

size_t nce_free_term(const nce_model *self, size_t parameter)
{
    return ((const state *)self->state)->terms[parameter].index;
}

static void scatter(const nce_model *self, const double *theta, double *all)
{
    for (size_t t = 0; t < self->size; t++)
        all[nce_free_term(self, t)] = theta[t];
}

void nce_unpack_terms(const nce_model *self, const double *theta, double *plain)
{
    const nce_graph_terms *of = &((const state *)self->state)->of;
    scatter(self, theta, memcpy(plain, of->theta, of->graph->size * sizeof *plain));
    nce_shift_fields(of->graph, of->means, -1, plain);
}

static void prepare(nce_model *self)
{
    state *own = self->state;
    NCE_ASSERT(self->sets == 1);
    scatter(self, self->theta, own->of.theta);
    nce_model_load(&own->inner, own->of.theta, 1, own->inner.size);
}

/* The work holds the statistics, unless the rows are those; and then the inner model's work. */
static nce_block statistics_of(const nce_model *self, const nce_block *block, const double *work)
{
    const nce_graph_terms *of = &((const state *)self->state)->of;
    return of->sitewise ? *block : nce_block_of_vectors(block, work, of->graph->width);
}

static void forward(const nce_model *self, const nce_block *block, double *work, double *out)
{
    const state *own = self->state;
    if (!own->of.sitewise)
        nce_expand_block(own->of.graph, block, own->of.means, work);
    const nce_block statistics = statistics_of(self, block, work);
    own->inner.family->forward(&own->inner, &statistics, work + statistics.cols * block->padded,
                               out);
}

static void gradient(const nce_model *self, const nce_block *block, double *work,
                     const double *weights, double *gradient)
{
    const state *own = self->state;
    const nce_block statistics = statistics_of(self, block, work);
    const bool is_whole = self->size == own->inner.size;
    double *inner = work + statistics.cols * block->padded,
           *all = is_whole ? gradient : inner + own->inner.work * block->padded;
    if (!is_whole)
        memset(all, 0, own->inner.size * sizeof *all);
    own->inner.family->gradient(&own->inner, &statistics, inner, weights, all);
    for (size_t t = 0; !is_whole && t < self->size; t++)
        gradient[t] += all[own->terms[t].index];
}

/* Site by site, a coupling meets each of its statistics less that one's conditional mean. */
static void scores(const nce_model *self, const nce_block *block, double *work, double *scores)
{
    const state *own = self->state;
    const nce_block statistics = statistics_of(self, block, work);
    const size_t n = block->padded, d = statistics.cols;
    const nce_block left =
        own->of.sitewise ? nce_block_of_vectors(block, work + d * n, d) : statistics;
    for (const nce_pair_term *one = own->terms; one < own->terms + self->size; one++, scores += n) {
        if (one->j == d)
            memcpy(scores, nce_block_column(&left, one->i), n * sizeof *scores);
        else
            block->kernels->multiply(scores, nce_block_column(&left, one->i),
                                     nce_block_column(&statistics, one->j), n);
        if (one->j < d && own->of.sitewise)
            block->kernels->multiply_add(scores, nce_block_column(&left, one->j),
                                         nce_block_column(&statistics, one->i), n);
    }
}

static nce_status add_products(nce_context *context, const nce_model *self, const nce_source *rows,
                               const double *weights, double slack, double *square, bool *done)
{
    const state *own = self->state;
    *done = false;
    if (own->of.graph->kind != &nce_spin_site)
        return NCE_OK;
    return nce_add_spin_products(context, (nce_spin_scores){own->terms, self->size, own->of.means},
                                 rows, weights, slack, square, done);
}

static const double *statistic(const nce_block *block, size_t i, const double *ones)
{
    return i < block->cols ? nce_block_column(block, i) : ones;
}

/* One site's regression. Its terms have their own statistic as `i`, counted from the site's first,
 * and their number among all as `index`. They are sorted by `i`. */
typedef struct regression {
    const state *model;
    const nce_site *site;
    nce_pair_term *terms;
    size_t count;
} regression;

static void curvature_block(const void *arguments, const nce_block *block, double *sums)
{
    const regression *self = arguments;
    const size_t n = block->padded, q = self->site->count, m = self->count;
    double *ones = block->scratch, *weights = ones + n, *log_z = weights + n, *fields = log_z + n;
    double *covariance = fields + q * n, *left = covariance + q * q * n, *right = left + m * n;
    nce_block_weights(block, weights);
    for (size_t i = 0; i < n; i++)
        ones[i] = 1;
    nce_sitewise_fields(&self->model->inner, block, *self->site, fields);
    self->site->kind->normalize(self->site, block, fields, log_z, covariance, left);
    for (size_t t = 0; t < m; t++)
        block->kernels->multiply(left + t * n, weights, statistic(block, self->terms[t].j, ones),
                                 n);
    for (size_t first = 0, end; first < m; first = end) {
        const size_t own = self->terms[first].i;
        for (end = first; end < m && self->terms[end].i == own;)
            end++;
        for (size_t t = 0; t < end; t++)
            block->kernels->multiply(right + t * n, covariance + (own * q + self->terms[t].i) * n,
                                     statistic(block, self->terms[t].j, ones), n);
        for (size_t t = first; t < end; t += PANEL) { /* as far as the lower triangle reaches */
            const nce_block factors = nce_block_of_vectors(block, right, nce_min(t + PANEL, end));
            nce_block_accumulate(&factors, left + t * n, factors.cols - t, sums + t * m, m);
        }
    }
}

static nce_status add_regression(nce_context *context, size_t count, regression self,
                                 const nce_source *rows, double *square, size_t side)
{
    const size_t q = self.site->count;
    for (size_t t = 0; t < q; t++)
        for (size_t k = 0, own = self.site->first + t; k < count; k++)
            if (self.model->terms[k].i == own || self.model->terms[k].j == own)
                self.terms[self.count++] =
                    (nce_pair_term){k, t, self.model->terms[k].i + self.model->terms[k].j - own};
    const size_t m = self.count;
    nce_allocation *mark = nce_memory_mark(context);
    double *sums;
    NCE_NEW(context, sums, m * m);
    const nce_job job = {curvature_block, &self, m * m, 3 + q + q * q + 2 * m + NCE_SITE_SPARE};
    NCE_TRY(nce_run(context, &job, rows, 1, sums));
    for (size_t t = 0; t < m; t++)
        for (size_t u = 0; u <= t; u++) {
            const size_t k = self.terms[t].index, l = self.terms[u].index;
            square[nce_max(k, l) * side + nce_min(k, l)] += sums[t * m + u];
        }
    nce_memory_release(context, mark);
    return NCE_OK;
}

static nce_status information(nce_context *context, const nce_model *self, const nce_source *rows,
                              double *square, size_t side)
{
    const state *own = self->state;
    const nce_pairwise *graph = own->of.graph;
    nce_pair_term *room;
    NCE_NEW(context, room, self->size);
    for (size_t a = 0; a < graph->cols; a++) {
        NCE_TRY(nce_begin_part(context, context->at.stage, a, graph->cols));
        NCE_TRY(add_regression(context, self->size, (regression){own, graph->sites + a, room}, rows,
                               square, side));
    }
    return NCE_OK;
}

/* A term of a normal is a product of two factors, each a column less a number, or else 1. */
typedef struct factor {
    size_t column;
    double mean;
} factor;

static factor factor_of(const nce_graph_terms *of, nce_pair_term one, size_t which)
{
    const size_t statistic = which && one.i % 2 == 0 ? one.j : one.i, column = statistic / 2;
    if (statistic == of->graph->width)
        return (factor){column, 1};
    return (factor){column, of->normal->means[column] - (statistic % 2 ? 0 : of->means[statistic])};
}

static double covariance_of(const nce_graph_terms *of, factor a, factor b)
{
    const size_t d = of->graph->cols;
    return a.column < d && b.column < d ? of->covariance[a.column * d + b.column] : 0;
}

/* By Isserlis' formula. */
static nce_status normal_information(nce_context *context, const nce_model *self,
                                     const nce_source *rows, double *square, size_t side)
{
    const state *own = self->state;
    const nce_graph_terms *of = &own->of;
    const double total = nce_total_weight(rows, 1);
    for (size_t t = 0; t < self->size; t++) {
        const factor a = factor_of(of, own->terms[t], 0), b = factor_of(of, own->terms[t], 1);
        NCE_TRY(nce_poll(context, pow((double)t / (double)self->size, 2)));
        for (size_t u = 0; u <= t; u++)
            for (size_t which = 0; which < 2; which++) {
                const factor c = factor_of(of, own->terms[u], which),
                             e = factor_of(of, own->terms[u], !which);
                const double first = covariance_of(of, a, c), second = covariance_of(of, b, e);
                square[t * side + u] +=
                    total * (first * (second + b.mean * e.mean) + second * a.mean * c.mean);
            }
    }
    return NCE_OK;
}

static nce_status to_user(nce_context *context, const nce_model *self,
                          const nce_coordinates *coordinates, const double *theta, double *reported)
{
    (void)coordinates;
    const state *own = self->state;
    double *family = own->plain + own->of.graph->kind->has_square * own->of.graph->size;
    nce_unpack_terms(self, theta, own->plain);
    nce_pairwise_to_family(own->of.graph, own->plain, family);
    return nce_density_report(context, own->of.density, family, reported);
}

nce_status nce_free_terms_new(nce_context *context, nce_graph_terms terms, nce_model *self)
{
    static const nce_family families[] = {
        {"pairwise", .prepare = prepare, .forward = forward, .gradient = gradient, .scores = scores,
         .add_products = add_products, .to_user = to_user},
        {"site-wise", .prepare = prepare, .forward = forward, .scores = scores,
         .information = information, .to_user = to_user},
        {"normal", .prepare = prepare, .forward = forward, .scores = scores,
         .information = normal_information, .to_user = to_user}};
    const nce_pairwise *graph = terms.graph;
    state *own;
    size_t count = 0;
    NCE_NEW(context, own, 1);
    own->of = terms;
    for (size_t index = 0; index < graph->size; index++)
        count += terms.scales[index] > 0;
    NCE_NEW(context, own->terms, count);
    NCE_NEW(context, own->plain, 2 * graph->size);
    for (size_t index = 0, row = 0, t = 0; index < graph->size; index++) {
        while (row < graph->width && index >= graph->begins[row + 1])
            row++;
        if (terms.scales[index] > 0)
            own->terms[t++] = index < graph->width
                                  ? (nce_pair_term){index, index, graph->width}
                                  : (nce_pair_term){index, row, index - graph->begins[row]};
    }
    if (terms.sitewise)
        own->inner = *terms.sitewise;
    else
        NCE_TRY(nce_quadratic_new(context, graph->width, graph->begins, &own->inner));
    const bool gathers = !terms.sitewise && count < graph->size;
    *self = (nce_model){&families[terms.normal ? 2 : terms.sitewise != NULL],
                        .cols = graph->cols,
                        .size = count,
                        .reported = terms.density->component.reported,
                        .outputs = 1,
                        .work = graph->width + own->inner.work +
                                gathers * (graph->size / NCE_LANES + 1),
                        .capacity = 1,
                        .convex = true,
                        .state = own};
    return NCE_OK;
}
