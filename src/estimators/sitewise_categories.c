/* The work is shared out by sites, and not by rows. A site's strip of couplings then stays in cache
 * while all the rows pass, and no thread needs a whole gradient of its own. */
#include "estimators/sitewise.h"

#include <string.h>

enum { WAVE = 32, BATCH = 2048 }; /* sites whose strips of the gradient are held; rows */

typedef struct sitewise {
    const nce_pairwise *graph;
    const double *means;
    nce_codes codes;
    float *weights;
    float *strips; /* each is followed by a row for the site's fields */
} sitewise;

typedef struct wave {
    const sitewise *state;
    const double *theta;
    size_t first, count;
    double *gradient;
} wave;

static size_t strip_size(const nce_pairwise *graph)
{
    return (graph->width + 1) * nce_strip_width(graph);
}

/* The fields of a row that has no indicator set. The padding is never likely. */
static void find_biases(const wave *self, const nce_site *site, const float *strip, float *biases)
{
    const nce_pairwise *graph = self->state->graph;
    const size_t width = nce_strip_width(graph);
    for (size_t t = 0; t < width; t++)
        biases[t] = 0;
    for (size_t j = 0; j < graph->width; j++)
        for (size_t t = 0; t < width; t++)
            biases[t] -= (float)self->state->means[j] * strip[j * width + t];
    for (size_t t = 0; t < width; t++)
        biases[t] += t < site->count ? (float)self->theta[site->first + t] : -1e9F;
}

static void sum_site(const void *arguments, const nce_block *block, double *sums)
{
    const wave *self = arguments;
    const sitewise *state = self->state;
    const nce_pairwise *graph = state->graph;
    const nce_indicator_loops *loops = block->kernels->indicator_loops;
    const size_t a = self->first + block->first, width = nce_strip_width(graph);
    const nce_site *site = graph->sites + a;
    float *strip = (float *)block->scratch, *biases = strip + graph->width * width,
          *logits = biases + width;
    float *slopes = state->strips + block->first * strip_size(graph),
          *totals = slopes + graph->width * width;
    nce_fill_strip(graph, self->theta, a, strip);
    find_biases(self, site, strip, biases);
    memset(slopes, 0, strip_size(graph) * sizeof *slopes);
    for (size_t first = 0; first < state->codes.rows; first += BATCH) {
        nce_codes batch = state->codes;
        batch.values += first;
        batch.rows = nce_min(BATCH, batch.rows - first);
        for (size_t i = 0; i < batch.rows; i++)
            memcpy(logits + i * width, biases, width * sizeof *biases);
        loops->gather(logits, batch, strip, width);
        *sums += loops->cross_entropy(logits, batch.values + a * batch.stride, site->first,
                                      state->weights + first, batch.rows, width);
        loops->scatter(slopes, batch, logits, width);
    }
    for (size_t j = site->first; j < site->first + site->count; j++) /* each row is in one */
        for (size_t t = 0; t < width; t++)
            totals[t] += slopes[j * width + t];
    for (size_t j = 0; j < graph->width; j++)
        for (size_t t = 0; t < width; t++)
            slopes[j * width + t] -= (float)state->means[j] * totals[t];
}

/* Adds the wave's strips to one site's rows of J. A coupling's first term sets it. */
static void fold_site(const void *arguments, const nce_block *block, double *sums)
{
    (void)sums;
    const wave *self = arguments;
    const nce_pairwise *graph = self->state->graph;
    const size_t b = self->first + block->first, width = nce_strip_width(graph);
    const nce_site *own = graph->sites + b;
    for (size_t i = own->first; i < own->first + own->count; i++) {
        double *row = self->gradient + graph->begins[i];
        const float *strip = self->state->strips;
        for (size_t a = self->first; a < nce_min(b, self->first + self->count); a++) {
            for (size_t t = 0; t < graph->sites[a].count; t++)
                row[graph->sites[a].first + t] = strip[i * width + t];
            strip += strip_size(graph);
        }
        if (b >= self->first + self->count)
            continue;
        for (size_t j = 0; j < own->first; j++)
            row[j] += strip[j * width + i - own->first];
        self->gradient[i] = strip[graph->width * width + i - own->first];
    }
}

static nce_status sum_losses(nce_context *context, const nce_model *model, double *sums)
{
    const sitewise *state = model->state;
    const nce_pairwise *graph = state->graph;
    const size_t floats = strip_size(graph) + BATCH * nce_strip_width(graph);
    sums[0] = sums[model->size] = 0;
    for (size_t first = 0; first < graph->cols; first += WAVE) {
        const wave self = {state, model->theta, first, nce_min(WAVE, graph->cols - first),
                           sums + 1};
        const nce_job summing = {
            sum_site,
            &self,
            1,
            floats / 2 / NCE_LANES + 1,
            .outputs = {nce_into_array(state->strips, strip_size(graph) * sizeof(float))},
            .grain = 1};
        const nce_job folding = {fold_site, &self, .has_side_effects = true, .grain = 1};
        double loss;
        NCE_TRY(nce_run(context, &summing, &(nce_source){self.count}, 1, &loss));
        NCE_TRY(nce_run(context, &folding, &(nce_source){graph->cols - first}, 1, NULL));
        sums[0] += loss;
    }
    return NCE_OK;
}

static const nce_family family = {.name = "sitewise", .sum_losses = sum_losses};

nce_status nce_sitewise_of_categories(nce_context *context, const nce_pairwise *graph,
                                      const nce_source *rows, const double *means,
                                      nce_objective *objective)
{
    const size_t stride = nce_float_stride(rows->rows);
    sitewise *state;
    nce_model *model;
    uint16_t *codes;
    NCE_NEW(context, state, 1);
    NCE_NEW(context, model, 1);
    NCE_NEW(context, codes, graph->cols * stride);
    *state = (sitewise){graph, means, {codes, rows->rows, graph->cols, stride}};
    NCE_NEW(context, state->weights, rows->rows);
    NCE_NEW(context, state->strips, nce_min(WAVE, graph->cols) * strip_size(graph));
    for (size_t i = 0; i < rows->rows; i++)
        state->weights[i] = (float)(rows->weight * (rows->counts ? rows->counts[i] : 1));
    for (size_t a = 0; a < graph->cols; a++)
        for (size_t i = 0; i < rows->rows; i++)
            codes[a * stride + i] =
                (uint16_t)(graph->sites[a].first + (size_t)nce_source_column(rows, a)[i]);
    *model = (nce_model){&family, .size = graph->size + 1, .order = 1, .state = state};
    *objective = (nce_objective){model, &nce_log_loss};
    return NCE_OK;
}
