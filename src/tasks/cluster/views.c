/* The views of the sample: as it is, by its rows' angles, and whitened. */
#include "core/linalg.h"
#include "tasks/cluster/vote.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { MEDIAN_ROWS = 500, LISTED = 30, LINKED = 10 };
/* Of the mean variance between neighbours. It keeps whitening from raising mere noise. */
static const double LEAST_VARIANCE = 0.05;
/* Cuts that are smaller are as good as none. */
static const double LEAST_CUT = 3e-4;

nce_status nce_project_sample(nce_context *context, const nce_subsample *sample, size_t most,
                              bool by_angle, nce_projection *projection, double **coordinates)
{
    const size_t rows = sample->rows.rows, cols = sample->rows.cols;
    const size_t count = nce_min(most, sample->axes.count), some = nce_min(rows, MEDIAN_ROWS);
    *projection = (nce_projection){count, by_angle};
    NCE_NEW(context, projection->axes, count * (cols + 1));
    NCE_NEW(context, *coordinates, rows * count);
    for (size_t r = 0; r < count; r++)
        memcpy(projection->axes + r * (cols + 1), sample->axes.directions + r * cols,
               cols * sizeof(double));
    NCE_TRY(nce_project_rows(context, projection, &sample->rows, *coordinates));
    for (size_t r = 0; r < count; r++) {
        double sorted[MEDIAN_ROWS];
        for (size_t i = 0; i < some; i++)
            sorted[i] = (*coordinates)[i * rows / some * count + r];
        qsort(sorted, some, sizeof *sorted, nce_compare_doubles);
        projection->axes[r * (cols + 1) + cols] = sorted[some / 2];
        for (size_t i = 0; i < rows; i++)
            (*coordinates)[i * count + r] -= sorted[some / 2];
    }
    return NCE_OK;
}

/* Draws far rows in, to three times the length within which nine tenths lie. One such row would
 * otherwise hold most of the variance. */
static void shrink_far_rows(double *values, size_t rows, size_t cols, double *sorted)
{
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

/* Fills the points from as many `values`, which it spoils. */
static nce_status standardize(nce_context *context, double *values, size_t count,
                              const nce_source *points)
{
    const size_t rows = points->rows;
    double *turned, *rotation, *variances, total = 0;
    NCE_NEW(context, turned, rows * count);
    NCE_NEW(context, rotation, count * count);
    NCE_NEW(context, variances, count);
    shrink_far_rows(values, rows, count, turned);
    nce_centre_rows(values, rows, count);
    nce_multiply_at(rotation, values, values, count, rows, count);
    NCE_TRY(nce_eigen(context, rotation, count, variances));
    nce_multiply_bt(turned, values, rotation, rows, count, count);
    for (size_t j = 0; j < count; j++)
        total += variances[j] / (double)rows;
    for (size_t i = 0; i < rows && total > 0; i++)
        for (size_t j = 0; j < count; j++)
            nce_point(points, i)[j] = (float)(turned[i * count + j] / sqrt(total));
    return NCE_OK;
}

nce_status nce_make_points(nce_context *context, const nce_subsample *sample, size_t most,
                           bool by_angle, nce_source *points)
{
    NCE_TRY(nce_points_new(context, sample->rows.rows, nce_min(most, sample->axes.count), points));
    nce_allocation *mark = nce_memory_mark(context);
    nce_projection projection;
    double *values;
    NCE_TRY(nce_project_sample(context, sample, most, by_angle, &projection, &values));
    NCE_TRY(standardize(context, values, projection.count, points));
    nce_memory_release(context, mark);
    return NCE_OK;
}

nce_status nce_view_of(nce_context *context, const nce_source *points, nce_view *self)
{
    self->points = *points;
    return nce_nearest_new(context, points, LISTED, &self->nearest);
}

/* Divides each direction by how much neighbours differ along it. */
static nce_status whiten(nce_context *context, const nce_nearest *nearest, size_t count,
                         double **values)
{
    const size_t rows = nearest->rows, k = nce_min(LINKED, nearest->k);
    double *steps, *scatter, *part, *variances, mean = 0;
    NCE_NEW(context, steps, rows * count);
    NCE_NEW(context, scatter, count * count);
    NCE_NEW(context, part, count * count);
    NCE_NEW(context, variances, count);
    for (size_t j = 0; j < k; j++) {
        memcpy(steps, *values, rows * count * sizeof *steps);
        for (size_t i = 0; i < rows; i++)
            nce_add_scaled(steps + i * count, -1,
                           *values + nearest->lists[i * nearest->k + j].row * count, count);
        nce_multiply_at(part, steps, steps, count, rows, count);
        nce_add_scaled(scatter, 1, part, count * count);
    }
    NCE_TRY(nce_eigen(context, scatter, count, variances));
    for (size_t j = 0; j < count; j++)
        mean += variances[j] / (double)count;
    for (size_t j = 0; j < count && mean > 0; j++)
        nce_scale(scatter + j * count, 1 / sqrt(variances[j] / mean + LEAST_VARIANCE), count);
    nce_multiply_bt(steps, *values, scatter, rows, count, count);
    *values = steps;
    return NCE_OK;
}

/* The next view is of the first axes of the points `from`, perhaps whitened for those neighbours.
 * By angle, its rows then get one length. */
static nce_status add_view(nce_context *context, const nce_source *from, const nce_nearest *nearest,
                           nce_views *self)
{
    const size_t count = nce_min(from->cols, NCE_VIEW_AXES);
    nce_source points;
    double *values;
    NCE_TRY(nce_points_new(context, self->rows, count, &points));
    nce_allocation *mark = nce_memory_mark(context);
    NCE_NEW(context, values, self->rows * count);
    for (size_t i = 0; i < self->rows * count; i++)
        values[i] = nce_point(from, i / count)[i % count];
    if (nearest)
        NCE_TRY(whiten(context, nearest, count, &values));
    for (double *row = values; self->by_angle && row < values + self->rows * count; row += count)
        nce_scale(row, 1 / sqrt(nce_dot(row, row, count) + 1e-30), count);
    NCE_TRY(standardize(context, values, count, &points));
    nce_memory_release(context, mark);
    return nce_view_of(context, &points, &self->each[self->count++]);
}

nce_status nce_make_views(nce_context *context, const nce_subsample *sample,
                          const nce_source *plain, bool by_angle, nce_views *self)
{
    nce_source base = *plain;
    *self = (nce_views){1, plain->rows, by_angle};
    NCE_TRY(nce_context_progress(context, "finding neighbours", 0));
    NCE_TRY(nce_view_of(context, plain, self->each));
    if (by_angle) {
        NCE_TRY(nce_make_points(context, sample, NCE_VIEW_AXES, true, &base));
        NCE_TRY(add_view(context, &base, NULL, self));
    }
    NCE_TRY(add_view(context, &base, &self->each[self->count - 1].nearest, self));
    return nce_link_views(context, self, self->rows);
}

nce_status nce_link_views(nce_context *context, nce_views *self, size_t cluster_rows)
{
    for (nce_view *view = self->each; view < self->each + self->count; view++)
        NCE_TRY(nce_neighbours_new(context, &view->nearest,
                                   nce_min(LINKED, nce_max(2, cluster_rows) - 1), NCE_ONE_WAY,
                                   &view->graph));
    return NCE_OK;
}

nce_status nce_judge_labels(nce_context *context, const nce_views *self, const size_t *labels,
                            size_t k, double *cut, double *modularity)
{
    *cut = 1;
    *modularity = 0;
    for (const nce_view *view = self->each; view < self->each + self->count; view++) {
        double own_cut, own_modularity;
        NCE_TRY(nce_neighbours_cut(context, &view->graph, labels, k, &own_cut, &own_modularity));
        *cut *= pow(own_cut + LEAST_CUT, 1 / (double)self->count);
        *modularity += own_modularity / (double)self->count;
    }
    return NCE_OK;
}
