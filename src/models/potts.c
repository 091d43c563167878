/* log p̃ = Σ_a h_a(x_a) + Σ_{a<b} J_ab(x_a, x_b), for categories that are numbered from 0. Only
 * site-wise methods fit it, so it needs no gradient. */
#include "core/linalg.h"
#include "models/pairwise.h"

#include <string.h>

static nce_status create(nce_context *context, nce_model *self)
{
    nce_pairwise *graph;
    NCE_NEW(context, graph, 1);
    NCE_TRY(nce_pairwise_new(context, &nce_category_site, &self->definition, graph));
    self->state = graph;
    self->size = graph->size;
    return NCE_OK;
}

static size_t indicator(const nce_pairwise *graph, const nce_block *block, size_t row, size_t site)
{
    return graph->sites[site].first + (size_t)nce_block_column(block, site)[row];
}

static void forward(const nce_model *self, const nce_block *block, double *work, double *out)
{
    (void)work;
    const nce_pairwise *graph = self->state;
    memset(out, 0, block->padded * sizeof *out);
    for (size_t a = 0; a < self->cols; a++)
        for (size_t b = 0; b <= a; b++)
            for (size_t i = 0; i < block->padded; i++) {
                const size_t own = indicator(graph, block, i, a);
                out[i] +=
                    self->theta[b < a ? graph->begins[own] + indicator(graph, block, i, b) : own];
            }
}

static void scores(const nce_model *self, const nce_block *block, double *work, double *scores)
{
    (void)work;
    const nce_pairwise *graph = self->state;
    const size_t n = block->padded;
    for (size_t a = 0; a < self->cols; a++)
        graph->kind->expand(graph->sites + a, block, nce_block_column(block, a),
                            scores + graph->sites[a].first * n);
    for (size_t i = 0; i < graph->width; i++)
        for (size_t j = 0; j < nce_row_length(graph, i); j++)
            block->kernels->multiply(scores + (graph->begins[i] + j) * n, scores + i * n,
                                     scores + j * n, n);
}

/* Takes the mean out of `count` values that are `stride` apart, and returns it. */
static double take_mean(double *values, size_t count, size_t stride)
{
    double mean = 0;
    for (size_t t = 0; t < count; t++)
        mean += values[t * stride] / (double)count;
    for (size_t t = 0; t < count; t++)
        values[t * stride] -= mean;
    return mean;
}

/* Each field, and each row and column of a block of couplings, is reported with a sum of zero. */
static nce_status to_user(nce_context *context, const nce_model *self,
                          const nce_coordinates *coordinates, const double *theta, double *reported)
{
    (void)context, (void)coordinates;
    const nce_pairwise *graph = self->state;
    const nce_site *end = graph->sites + self->cols;
    double *block = reported + graph->width;
    for (const nce_site *a = graph->sites; a < end; a++)
        for (const nce_site *b = a + 1; b < end; block += a->count * b->count, b++) {
            for (size_t t = 0; t < a->count; t++) {
                for (size_t u = 0; u < b->count; u++)
                    block[t * b->count + u] = theta[graph->begins[b->first + u] + a->first + t];
                reported[a->first + t] += take_mean(block + t * b->count, b->count, 1);
            }
            for (size_t u = 0; u < b->count; u++)
                reported[b->first + u] += take_mean(block + u, a->count, b->count);
        }
    for (const nce_site *a = graph->sites; a < end; a++)
        reported[self->reported] -= take_mean(reported + a->first, a->count, 1);
    return NCE_OK;
}

const nce_family nce_potts = {
    .name = "potts",
    .blocks = {{NCE_BY_CATEGORY, {"h"}}, {NCE_BY_CATEGORY_PAIR, {"J"}}},
    .domain = "category",
    .convex = true,
    .shrunk = true,
    .sites = &nce_category_site,
    .create = create,
    .forward = forward,
    .scores = scores,
    .to_user = to_user,
};
