#include "stats/points.h"

#include <math.h>

/* The targets that a block meets at a time, so that their scores stay in cache. */
enum { PANEL = 192 };

nce_status nce_points_new(nce_context *context, size_t rows, size_t cols, nce_source *self)
{
    nce_table *table;
    float *zeros;
    NCE_NEW(context, table, 1);
    NCE_NEW(context, zeros, nce_padded(cols));
    NCE_TRY(nce_table_of_floats(context, "the points", rows, nce_float_stride(cols), table));
    table->cols = nce_padded(cols);
    *self = nce_source_of_table(table, NCE_FEATURES, zeros, 1);
    return NCE_OK;
}

static void unit_block(const void *unit, const nce_block *block, double *sums)
{
    (void)sums;
    const nce_source *source = block->source;
    nce_block_squared_norms(block, block->scratch);
    for (size_t i = 0; i < block->rows; i++) {
        const float *row = (const float *)block->values + i * block->stride;
        const double gain = block->scratch[i] > 0 ? 1 / sqrt(block->scratch[i]) : 0;
        block->kernels->centre_floats(
            nce_point(unit, block->first + i), row,
            block->centre ? block->centre : ((const nce_source *)unit)->centre,
            (float)(block->centre ? gain * source->scale : gain), source->cols);
    }
}

nce_status nce_unit_points(nce_context *context, const nce_source *source, const nce_source *unit)
{
    const nce_job job = {
        unit_block, unit, .scratch = 1,
        .outputs = {nce_into_array(nce_point(unit, 0), (size_t)unit->table->row_stride)}};
    return nce_run(context, &job, source, 1, NULL);
}

typedef struct search {
    const nce_source *targets;
    double *bias; /* x·t + bias = (|x|² − |x − t|²) / 2 */
    size_t k;
    nce_neighbour *nearest;
} search;

/* While the search runs, the lists hold scores. Returns the least. */
static double insert(nce_neighbour *list, size_t k, nce_neighbour found)
{
    size_t place = k - 1;
    for (; place > 0 && list[place - 1].distance < found.distance; place--)
        list[place] = list[place - 1];
    list[place] = found;
    return list[k - 1].distance;
}

static void search_block(const void *arguments, const nce_block *block, double *sums)
{
    (void)sums;
    const search *self = arguments;
    const size_t k = self->k, n = block->padded, rows = block->rows;
    double *least = block->scratch, *scores = least + n;
    nce_neighbour *lists = self->nearest + block->first * k;
    for (size_t i = 0; i < rows * k; i++)
        lists[i].distance = least[i / k] = -INFINITY;
    for (size_t first = 0; first < self->targets->rows; first += PANEL) {
        const nce_directions panel = {nce_min(PANEL, self->targets->rows - first),
                                      self->targets->cols,
                                      .floats = nce_point(self->targets, first)};
        nce_block_project(block, &panel, self->bias + first, scores);
        for (size_t t = 0; t < panel.count; t++)
            for (size_t i = 0; i < rows; i++)
                if (__builtin_expect(scores[t * n + i] > least[i], 0))
                    least[i] =
                        insert(lists + i * k, k, (nce_neighbour){first + t, scores[t * n + i]});
    }
    nce_block_squared_norms(block, scores);
    for (size_t i = 0; i < rows * k; i++)
        lists[i].distance = fmax(0, scores[i / k] - 2 * lists[i].distance);
}

nce_status nce_find_nearest(nce_context *context, const nce_source *queries,
                            const nce_source *targets, size_t k, nce_neighbour **nearest)
{
    search self = {targets, .k = k};
    NCE_NEW(context, *nearest, queries->rows * k);
    NCE_NEW(context, self.bias, targets->rows);
    self.nearest = *nearest;
    for (size_t t = 0; t < targets->rows; t++)
        self.bias[t] =
            -context->kernels->squared_norm(nce_point(targets, t), NULL, 1, targets->cols) / 2;
    const nce_job job = {search_block, &self, .scratch = 1 + PANEL,
                         .outputs = {nce_into_array(*nearest, k * sizeof **nearest)}};
    return nce_run(context, &job, queries, 1, NULL);
}
