#include "estimators/sitewise.h"

#include <string.h>

enum { PANEL = NCE_LANES }; /* rows of the square, which then fit into `width` vectors */

typedef struct sitewise {
    const nce_pairwise *graph;
    const double *means;
    double *square;
} sitewise;

static void prepare(nce_model *self)
{
    const sitewise *state = self->state;
    nce_unfold_couplings(state->graph, self->theta, state->square);
}

void nce_sitewise_fields(const nce_model *self, const nce_block *block, nce_site site, double *out)
{
    const double *rows = ((const sitewise *)self->state)->square + site.first * self->cols;
    nce_block_project(block, &(nce_directions){site.count, self->cols, self->cols, rows},
                      self->theta + site.first, out);
}

static void forward(const nce_model *self, const nce_block *block, double *work, double *out)
{
    const sitewise *state = self->state;
    const nce_pairwise *graph = state->graph;
    const size_t n = block->padded;
    double *log_z = work + graph->width * n, *spare = log_z + n;
    nce_sitewise_fields(self, block, (nce_site){0, graph->width}, work);
    memset(out, 0, n * sizeof *out);
    for (const nce_site *site = graph->sites; site < graph->sites + graph->cols; site++) {
        const size_t end = site->first + site->count;
        for (size_t i = site->first; i < end; i++) {
            block->kernels->multiply_add(out, work + i * n, nce_block_column(block, i), n);
            nce_block_add(block, out, state->means[i], work + i * n);
        }
        site->kind->normalize(site, block, work + site->first * n, log_z, NULL, spare);
        nce_block_add(block, out, -1, log_z);
        for (size_t i = site->first; i < end; i++) {
            block->kernels->apply(NCE_SUBTRACT, work + i * n,
                                  nce_vector(nce_block_column(block, i)), nce_vector(work + i * n),
                                  n);
            block->kernels->shift(work + i * n, state->means[i], n);
        }
    }
}

static void gradient(const nce_model *self, const nce_block *block, double *work,
                     const double *weights, double *gradient)
{
    const nce_pairwise *graph = ((const sitewise *)self->state)->graph;
    const size_t n = block->padded, d = graph->width;
    double *sums = work + d * n;
    for (size_t i = 0; i < d; i++) {
        block->kernels->multiply(work + i * n, work + i * n, weights, n);
        gradient[i] += block->kernels->sum(work + i * n, n);
    }
    for (size_t first = 0; first < d; first += PANEL) {
        const size_t count = nce_min(PANEL, d - first);
        memset(sums, 0, count * d * sizeof *sums);
        nce_block_accumulate(block, work + first * n, count, sums, d);
        for (size_t i = first; i < first + count; i++)
            for (size_t j = 0; j < nce_row_length(graph, i); j++)
                gradient[graph->begins[i] + j] += sums[(i - first) * d + j];
        for (size_t j = first; j < d; j++)
            for (size_t i = first; i < nce_min(first + count, nce_row_length(graph, j)); i++)
                gradient[graph->begins[j] + i] += sums[(i - first) * d + j];
    }
}

static const nce_family family = {
    .name = "sitewise",
    .prepare = prepare,
    .forward = forward,
    .gradient = gradient,
};

nce_status nce_sitewise_new(nce_context *context, const nce_pairwise *graph, const nce_source *rows,
                            const double *means, nce_objective *objective)
{
    sitewise *state;
    nce_model *model;
    nce_source *statistics;
    NCE_NEW(context, state, 1);
    NCE_NEW(context, model, 1);
    NCE_NEW(context, statistics, 1);
    *state = (sitewise){graph, means};
    NCE_NEW(context, state->square, graph->width * graph->width);
    *model = (nce_model){&family,
                         .cols = graph->width,
                         .size = graph->size + 1,
                         .outputs = 1,
                         .work = 2 * graph->width + 1 + NCE_SITE_SPARE,
                         .order = 1,
                         .state = state};
    if (graph->kind == &nce_spin_site || nce_has_categories(graph))
        model->device = (nce_device_model){nce_has_categories(graph) ? "categories" : "spins",
                                           .begins = graph->begins, .means = means};
    *objective = (nce_objective){model, &nce_log_loss, statistics, 1};
    return nce_expand_rows(context, graph, rows, means, statistics);
}
