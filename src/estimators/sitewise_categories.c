/* The work is shared out by sites, and not by rows. A site's strip of couplings then stays in cache
 * while all the rows pass, and no thread needs a whole gradient of its own. */
#include "estimators/sitewise.h"

#include "core/linalg.h"

#include <string.h>

enum { WAVE = 32, BATCH = 2048 }; /* sites whose strips of the gradient are held; rows */
enum { CACHED = 6144 };           /* floats that stay in the first cache */

typedef struct sitewise {
    const nce_pairwise *graph;
    const double *means;
    size_t rows;
    uint16_t *labels, *codes; /* site by site; and for the strips, batch by batch */
    /* A statistic's slopes are a sum of the rows that have it, which needs no store for each row.
     * So each `run` of rows has short lists of them, and of the statistic that they
     * share. A site's `commonest` has none, but for the first site: it has the rows that are left.
     */
    nce_codes *lists;
    size_t run, *commonest;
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

static void add_statistics(const nce_site *site, const float *slopes, size_t width, float *total)
{
    for (size_t j = site->first; j < site->first + site->count; j++)
        for (size_t t = 0; t < width; t++)
            total[t] += slopes[j * width + t];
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
    memset(logits + BATCH * width, 0, width * sizeof *logits); /* it fills up short lists */
    for (size_t first = 0; first < state->rows; first += BATCH) {
        const size_t rows = nce_min(BATCH, state->rows - first);
        for (size_t filled = 0; filled < rows; filled = nce_max(1, 2 * filled))
            memcpy(logits + filled * width, filled ? logits : biases,
                   nce_min(nce_max(1, filled), rows - filled) * width * sizeof *biases);
        nce_gather_strip(graph, block->kernels, state->codes + nce_count_codes(graph, first), rows,
                         strip, logits);
        for (size_t i = 0; i < rows; i += state->run) {
            *sums += loops->cross_entropy(
                logits + i * width, state->labels + a * state->rows + first + i,
                state->weights + first + i, nce_min(state->run, rows - i), width);
            loops->gather_into(slopes, state->lists[(first + i) / state->run], logits, width);
        }
    }
    add_statistics(graph->sites, slopes, width, totals);
    for (size_t b = 1; b < graph->cols; b++) {
        float *rest = slopes + state->commonest[b] * width, *others = logits;
        add_statistics(graph->sites + b, slopes, width, memset(others, 0, width * sizeof *others));
        for (size_t t = 0; t < width; t++)
            rest[t] = totals[t] - others[t];
    }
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
    const size_t floats = strip_size(graph) + (BATCH + 1) * nce_strip_width(graph);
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

/* Returns how many lists a run has, and fills them unless `values` is NULL. `ends` has room for
 * each statistic's next place, which counts NCE_SHORT_LIST for a list. */
static size_t fill_lists(const sitewise *self, size_t first, size_t *ends, uint16_t *values)
{
    const nce_pairwise *graph = self->graph;
    const size_t end = nce_min(first + self->run, self->rows), width = nce_strip_width(graph);
    size_t count = 0;
    memset(ends, 0, graph->width * sizeof *ends);
    for (size_t a = 0; a < graph->cols; a++)
        for (size_t i = first; i < end; i++) {
            const size_t j = graph->sites[a].first + self->labels[a * self->rows + i];
            if (a && j == self->commonest[a])
                continue;
            if (ends[j] % NCE_SHORT_LIST == 0) {
                for (size_t t = 0; values && t <= NCE_SHORT_LIST; t++)
                    values[count * (NCE_SHORT_LIST + 1) + t] =
                        t < NCE_SHORT_LIST ? nce_code(BATCH, width) : (uint16_t)j;
                ends[j] = NCE_SHORT_LIST * count++;
            }
            const size_t place = ends[j]++;
            if (values)
                values[place + place / NCE_SHORT_LIST] = nce_code(i % BATCH, width);
        }
    return count;
}

static nce_status make_lists(nce_context *context, sitewise *self)
{
    const nce_pairwise *graph = self->graph;
    size_t *ends;
    NCE_ASSERT(BATCH * nce_strip_width(graph) / 2 <= UINT16_MAX);
    for (self->run = BATCH; self->run * nce_strip_width(graph) > CACHED;)
        self->run /= 2;
    NCE_NEW(context, ends, graph->width);
    NCE_NEW(context, self->commonest, graph->cols);
    NCE_NEW(context, self->lists, self->rows / self->run + 1);
    for (size_t a = 0; a < graph->cols; a++)
        self->commonest[a] = graph->sites[a].first +
                             nce_argmax(self->means + graph->sites[a].first, graph->sites[a].count);
    for (size_t first = 0; first < self->rows; first += self->run) {
        const size_t count = fill_lists(self, first, ends, NULL);
        uint16_t *values;
        NCE_TRY(nce_poll(context, 0));
        NCE_NEW(context, values, (NCE_SHORT_LIST + 1) * count);
        fill_lists(self, first, ends, values);
        self->lists[first / self->run] = (nce_codes){values, count};
    }
    return NCE_OK;
}

nce_status nce_sitewise_of_categories(nce_context *context, const nce_pairwise *graph,
                                      const nce_source *rows, const double *means,
                                      nce_objective *objective)
{
    sitewise *state;
    nce_model *model;
    NCE_NEW(context, state, 1);
    NCE_NEW(context, model, 1);
    *state = (sitewise){graph, means, rows->rows};
    NCE_NEW(context, state->labels, graph->cols * rows->rows);
    NCE_NEW(context, state->codes, nce_count_codes(graph, rows->rows));
    NCE_NEW(context, state->weights, rows->rows);
    NCE_NEW(context, state->strips, nce_min(WAVE, graph->cols) * strip_size(graph));
    for (size_t i = 0; i < rows->rows; i++)
        state->weights[i] = (float)(rows->weight * (rows->counts ? rows->counts[i] : 1));
    for (size_t a = 0; a < graph->cols; a++) {
        const double *x = nce_source_column(rows, a);
        for (size_t i = 0; i < rows->rows; i++)
            state->labels[a * rows->rows + i] = (uint16_t)x[i];
        for (size_t first = 0; first < rows->rows; first += BATCH)
            nce_set_codes(graph, a, x + first, nce_min(BATCH, rows->rows - first),
                          state->codes + nce_count_codes(graph, first));
    }
    *model = (nce_model){&family, .size = graph->size + 1, .order = 1, .state = state};
    *objective = (nce_objective){model, &nce_log_loss};
    return make_lists(context, state);
}
