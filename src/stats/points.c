#include "stats/points.h"

#include "engine/feed.h"

#include <math.h>
#include <string.h>

/* The targets that a block meets at a time, so that their scores stay in cache. */
enum { PANEL = 96 };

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

nce_status nce_search_new(nce_context *context, const nce_source *targets, size_t k,
                          nce_point_search *self)
{
    *self = (nce_point_search){*targets, k, 1 + (PANEL + 1) / 2};
    NCE_NEW(context, self->bias, targets->rows);
    for (size_t t = 0; t < targets->rows; t++)
        self->bias[t] =
            (float)context->kernels->squared_norm(nce_point(targets, t), NULL, 1, targets->cols) /
            -2;
    return NCE_OK;
}

/* While the search runs, the lists hold scores. Returns the least. */
static double insert(nce_neighbour *list, size_t k, nce_neighbour found)
{
    size_t place = k - 1;
    for (; place > 0 && list[place - 1].distance < found.distance; place--)
        list[place] = list[place - 1];
    list[place] = found;
    return list[k - 1].distance;
}

static void transpose(const nce_block *block, float *out)
{
    const float scale = block->centre ? block->source->scale : 1;
    for (size_t i = 0; i < block->padded; i++) {
        const float *row = (const float *)block->values + i * block->stride;
        for (size_t j = 0; j < block->cols; j++)
            out[j * block->padded + i] = (row[j] - (block->centre ? block->centre[j] : 0)) * scale;
    }
}

/* Puts a panel's scores into the lists of the block's rows. `least` is the last of each list. */
static void offer(const nce_point_search *self, const nce_block *block, size_t first, size_t count,
                  const float *scores, float *least, nce_neighbour *lists)
{
    const size_t n = block->padded;
    for (size_t t = first; t < first + count; t++, scores += n)
        for (size_t i = 0;
             (i = block->kernels->float_loops->first_above(scores, self->bias[t], least, i, n)) < n;
             i++)
            least[i] = (float)insert(lists + i * self->k, self->k,
                                     (nce_neighbour){t, scores[i] + self->bias[t]});
}

void nce_search_block(const nce_point_search *self, const nce_block *block, const float *columns,
                      double *work, nce_neighbour *lists)
{
    const size_t n = block->padded, cols = self->targets.cols;
    float *least = (float *)work, *scores = least + n;
    for (size_t i = 0; i < block->rows * self->k; i++)
        lists[i] = (nce_neighbour){0, -INFINITY};
    for (size_t i = 0; i < n; i++)
        least[i] = i < block->rows ? -INFINITY : INFINITY;
    for (size_t first = 0; first < self->targets.rows; first += PANEL) {
        const size_t count = nce_min(PANEL, self->targets.rows - first);
        block->kernels->floats->combine(
            &(nce_product){count, n, cols, nce_point(&self->targets, first), columns, NULL,
                           nce_float_stride(cols), n, n, .out = scores});
        offer(self, block, first, count, scores, least, lists);
    }
    memset(work, 0, n * sizeof *work);
    for (size_t j = 0; j < cols; j++)
#pragma omp simd
        for (size_t i = 0; i < n; i++)
            work[i] += (double)columns[j * n + i] * columns[j * n + i];
    for (size_t i = 0; i < block->rows * self->k; i++)
        lists[i].distance = fmax(0, work[i / self->k] - 2 * lists[i].distance);
}

typedef struct search {
    nce_point_search among;
    nce_neighbour *nearest;
} search;

static void nearest_block(const void *arguments, const nce_block *block, double *sums)
{
    (void)sums;
    const search *self = arguments;
    float *columns = (float *)(block->scratch + self->among.work * block->padded);
    transpose(block, columns);
    nce_search_block(&self->among, block, columns, block->scratch,
                     self->nearest + block->first * self->among.k);
}

static nce_status search_on_device(nce_context *context, const nce_source *queries,
                                   const search *self)
{
    const nce_source *targets = &self->among.targets;
    nce_feed feed;
    NCE_TRY(nce_feed_new(context, queries, 1, false, &feed));
    const nce_device_problem rows = {.model.cols = queries->cols,
                                     .rows = queries->rows,
                                     .most_bytes = context->device_bytes,
                                     .read = nce_feed_read,
                                     .reader = &feed};
    const nce_device_search wanted = {nce_point(targets, 0), targets->rows,
                                      nce_float_stride(targets->cols), self->among.k,
                                      self->nearest};
    return context->backend->search(context->device, &rows, &wanted, context->message);
}

nce_status nce_find_nearest(nce_context *context, const nce_source *queries,
                            const nce_source *targets, size_t k, nce_neighbour **nearest)
{
    search self;
    NCE_NEW(context, *nearest, queries->rows * k);
    NCE_TRY(nce_search_new(context, targets, k, &self.among));
    self.nearest = *nearest;
    if (context->device && context->ranks == 1)
        return search_on_device(context, queries, &self);
    const nce_job job = {nearest_block, &self, .scratch = self.among.work + (queries->cols + 1) / 2,
                         .outputs = {nce_into_array(*nearest, k * sizeof **nearest)}};
    return nce_run(context, &job, queries, 1, NULL);
}
