/* The points among which neighbours are found, and what their pairs say of a partition. */
#include "tasks/cluster/pairs.h"
#include "core/linalg.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { MEDIAN_ROWS = 500, SMOOTHED_AXES = 64, FEWEST_GROUPS = 600, GROUPS_A_CLUSTER = 10 };

typedef struct placing {
    nce_lines axes; /* of rows from their own origin, and last the direction of the centre */
    bool by_angle;
    double *values;
} placing;

static void place_block(const void *arguments, const nce_block *block, double *sums)
{
    (void)sums;
    const placing *self = arguments;
    const size_t count = self->axes.directions.count - 1, n = block->padded;
    double *squares = block->scratch, *projections = squares + n;
    nce_block_squared_norms(block, squares);
    nce_block_project(block, &self->axes.directions, self->axes.bias, projections);
    for (size_t i = 0; i < block->rows; i++) {
        const double square = squares[i] + 2 * projections[count * n + i] - self->axes.bias[count];
        const double gain = !self->by_angle ? 1 : square > 1e-5 * squares[i] ? 1 / sqrt(square) : 0;
        for (size_t j = 0; j < count; j++)
            self->values[(block->first + i) * count + j] = gain * projections[j * n + i];
    }
}

static nce_status project(nce_context *context, const nce_subsample *self, bool by_angle,
                          double *values)
{
    const size_t cols = self->rows.cols, count = self->axes.count;
    double *lines;
    NCE_NEW(context, lines, (count + 1) * (cols + 1));
    double *centre = lines + count * (cols + 1);
    for (size_t j = 0; j < cols; j++)
        centre[j] = (double)self->rows.centre[j] * self->rows.scale;
    for (size_t r = 0; r < count; r++)
        memcpy(lines + r * (cols + 1), self->axes.directions + r * cols, cols * sizeof *lines);
    for (size_t r = 0; r <= count; r++)
        lines[r * (cols + 1) + cols] = nce_dot(lines + r * (cols + 1), centre, cols);
    placing pass = {.by_angle = by_angle, values};
    NCE_TRY(nce_lines_new(context, lines, count + 1, cols, &pass.axes));
    const nce_job job = {place_block, &pass, .scratch = count + 2,
                         .outputs = {nce_into_array(values, count * sizeof *values)}};
    return nce_run(context, &job, &self->rows, 1, NULL);
}

/* Draws far rows in, to three times the distance from the median within which nine tenths lie. One
 * such row would otherwise hold most of the variance. */
static void shrink_far_rows(double *values, size_t rows, size_t cols, double *sorted)
{
    for (size_t j = 0; j < cols; j++) {
        const size_t count = nce_min(rows, MEDIAN_ROWS);
        for (size_t i = 0; i < count; i++)
            sorted[i] = values[i * rows / count * cols + j];
        qsort(sorted, count, sizeof *sorted, nce_compare_doubles);
        for (size_t i = 0; i < rows; i++)
            values[i * cols + j] -= sorted[count / 2];
    }
    for (size_t i = 0; i < rows; i++)
        sorted[i] = sqrt(nce_dot(values + i * cols, values + i * cols, cols));
    qsort(sorted, rows, sizeof *sorted, nce_compare_doubles);
    const double reach = 3 * sorted[rows * 9 / 10];
    for (double *row = values; row < values + rows * cols && reach > 1e-4 * sorted[rows - 1];
         row += cols) {
        const double excess = sqrt(nce_dot(row, row, cols)) / reach;
        nce_scale(row, excess > 1 ? (1 + 0.1 * log(excess)) / excess : 1, cols);
    }
}

nce_status nce_make_points(nce_context *context, const nce_subsample *self, bool by_angle,
                           nce_source *points)
{
    const size_t rows = self->rows.rows, count = self->axes.count;
    NCE_TRY(nce_points_new(context, rows, count, points));
    nce_allocation *mark = nce_memory_mark(context);
    double *values, *turned, *rotation, *variances, total = 0;
    NCE_NEW(context, values, rows * count);
    NCE_NEW(context, turned, rows * count);
    NCE_NEW(context, rotation, count * count);
    NCE_NEW(context, variances, count);
    NCE_TRY(project(context, self, by_angle, values));
    shrink_far_rows(values, rows, count, turned);
    nce_centre_rows(values, rows, count);
    nce_multiply_at(rotation, values, values, count, rows, count);
    NCE_TRY(nce_eigen(context, rotation, count, variances));
    nce_multiply_bt(turned, values, rotation, rows, count, count);
    for (size_t j = 0; j < count; j++)
        total += variances[j] / (double)rows;
    for (size_t i = 0; i < rows * count && total > 0; i++)
        nce_point(points, i / count)[i % count] = (float)(turned[i] / sqrt(total));
    nce_memory_release(context, mark);
    return NCE_OK;
}

nce_status nce_measure_partition(nce_context *context, const nce_source *points,
                                 const nce_neighbours *graph, const size_t *labels, size_t k,
                                 nce_partition_stats *stats)
{
    const size_t cols = points->cols;
    nce_allocation *mark = nce_memory_mark(context);
    double *totals, *sizes, *shares;
    NCE_NEW(context, totals, k * cols);
    NCE_NEW(context, sizes, k);
    NCE_NEW(context, shares, k);
    *stats = (nce_partition_stats){.imbalance = log((double)k)};
    for (size_t i = 0; i < points->rows; i++) {
        const float *point = nce_point(points, i);
        for (size_t j = 0; j < cols; j++)
            totals[labels[i] * cols + j] += point[j];
        sizes[labels[i]] += 1;
        shares[labels[i]] += graph->degrees[i];
        for (size_t e = graph->first[i]; e < graph->first[i + 1]; e++)
            if (labels[graph->edges[e].row] != labels[i])
                stats->cut += graph->degrees[i] * graph->edges[e].share;
    }
    for (size_t c = 0; c < k; c++) {
        stats->explained += nce_dot(totals + c * cols, totals + c * cols, cols) /
                            fmax(1, sizes[c]) / (double)points->rows;
        stats->imbalance += sizes[c] > 0 ? shares[c] * log(shares[c]) : INFINITY;
    }
    nce_memory_release(context, mark);
    return NCE_OK;
}

nce_status nce_smoothing_new(nce_context *context, const nce_source *points, size_t k,
                             nce_smoothing *self)
{
    const size_t cols = nce_min(points->cols, nce_max(SMOOTHED_AXES, k));
    double first = 0; /* the variance along the first axis */
    for (size_t i = 0; i < points->rows; i++)
        first += (double)nce_point(points, i)[0] * nce_point(points, i)[0] / (double)points->rows;
    *self = (nce_smoothing){.flat = cols <= NCE_LANES || first > 0.7};
    NCE_TRY(nce_points_new(context, points->rows, cols, &self->now));
    NCE_TRY(nce_points_new(context, points->rows, cols, &self->spare));
    return nce_points_new(context, points->rows, cols, &self->unit);
}

/* In the first two rounds a point keeps half of itself. */
nce_status nce_smooth(nce_context *context, const nce_source *points, const nce_neighbours *graph,
                      size_t rounds, nce_smoothing *self)
{
    for (; self->rounds < rounds; self->rounds++) {
        const nce_source next = self->spare;
        NCE_TRY(nce_neighbours_average(context, graph, self->rounds ? &self->now : points,
                                       self->rounds < 2 ? 0.5F : 0, &next));
        self->spare = self->now;
        self->now = next;
    }
    return nce_unit_points(context, &self->now, &self->unit);
}

nce_status nce_smoothed_groups(nce_context *context, const nce_smoothing *self,
                               const nce_neighbours *graph, size_t k, nce_groups *groups)
{
    const size_t wanted = nce_max(FEWEST_GROUPS, nce_min(GROUPS_A_CLUSTER * k, 1000 + 2 * k));
    return nce_group_neighbours(context, self->flat ? &self->now : &self->unit, graph, wanted,
                                groups);
}
