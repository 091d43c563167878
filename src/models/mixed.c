/* A pairwise model whose columns are of any kinds, as pairwise.c gives them statistics. Only
 * site-wise methods fit it, so it needs no gradient. */
#include "models/pairwise.h"
#include "models/quadratic.h"

#include <string.h>

typedef struct mixed {
    nce_pairwise graph; /* first, since the names of the parameters follow from it */
    nce_model inner;
} mixed;

static nce_status create(nce_context *context, nce_model *self)
{
    mixed *state;
    NCE_NEW(context, state, 1);
    NCE_TRY(nce_pairwise_new(context, &nce_mixed_sites, &self->definition, &state->graph));
    NCE_TRY(nce_quadratic_new(context, state->graph.width, state->graph.begins, &state->inner));
    self->state = state;
    self->size = state->graph.size;
    self->work = state->graph.width + state->inner.work;
    return NCE_OK;
}

static void prepare(nce_model *self)
{
    NCE_ASSERT(self->sets == 1);
    nce_model_load(&((mixed *)self->state)->inner, self->theta, 1, self->stride);
}

static void forward(const nce_model *self, const nce_block *block, double *work, double *out)
{
    const mixed *state = self->state;
    nce_expand_block(&state->graph, block, NULL, work);
    const nce_block statistics = nce_block_of_vectors(block, work, state->graph.width);
    nce_quadratic_forward(&state->inner, &statistics, work + statistics.cols * block->padded, out);
}

static void scores(const nce_model *self, const nce_block *block, double *work, double *scores)
{
    const mixed *state = self->state;
    const nce_pairwise *graph = &state->graph;
    const size_t n = block->padded;
    const nce_block statistics = nce_block_of_vectors(block, work, graph->width);
    nce_quadratic_scores(&state->inner, &statistics, work + graph->width * n, scores);
    for (size_t i = 0; i < graph->width; i++)
        for (size_t j = 0; j < nce_row_length(graph, i); j++)
            if (!graph->is_coupled[j])
                memset(scores + (graph->begins[i] + j) * n, 0, n * sizeof *scores);
}

/* A real column is fitted as s · (x − m); the others have s = 1 and m = 0. */
static nce_status to_user(nce_context *context, const nce_model *self, const nce_coordinates *units,
                          const double *theta, double *reported)
{
    (void)context;
    const nce_pairwise *graph = self->state;
    double *coupling = reported + graph->width, *constant = reported + self->reported;
    for (size_t a = 0; a < self->cols; a++) {
        const size_t i = graph->sites[a].first;
        const double scale = units->matrix[a * (self->cols + 1)], centre = units->centre[a];
        if (!graph->sites[a].kind->has_square)
            continue;
        reported[i + 1] *= scale * scale;
        *constant += centre * (theta[i] * scale - reported[i + 1] * centre);
        reported[i] = theta[i] * scale - 2 * reported[i + 1] * centre;
    }
    for (size_t a = 0; a < self->cols; a++)
        for (size_t b = a + 1; b < self->cols; b++) {
            const nce_site *own = graph->sites + a, *other = graph->sites + b;
            for (size_t t = 0; t < own->coupled * other->coupled; t++, coupling++) {
                const size_t i = own->first + t / other->coupled,
                             j = other->first + t % other->coupled;
                *coupling = theta[graph->begins[j] + i] * units->matrix[a * (self->cols + 1)] *
                            units->matrix[b * (self->cols + 1)];
                reported[i] -= *coupling * units->centre[b];
                reported[j] -= *coupling * units->centre[a];
                *constant -= *coupling * units->centre[a] * units->centre[b];
            }
        }
    return NCE_OK;
}

const nce_family nce_mixed = {
    .name = "mixed",
    .blocks = {{NCE_BY_STATISTIC, {"h", "J"}}},
    .scaling = NCE_STANDARDIZED,
    .convex = true,
    .shrunk = true,
    .sites = &nce_mixed_sites,
    .create = create,
    .prepare = prepare,
    .forward = forward,
    .scores = scores,
    .to_user = to_user,
};
