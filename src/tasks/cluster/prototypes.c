#include "tasks/cluster/prototypes.h"

#include "core/linalg.h"

#include <math.h>
#include <string.h>

enum { NEAREST = 6 };
static const double BANDWIDTH = 0.1;

/* By angle, the lines are of rows from their own origin, and the last is along the centre. */
static nce_status make_lines(nce_context *context, const nce_projection *self,
                             const nce_source *rows, nce_lines *out)
{
    const size_t cols = rows->cols, count = self->count;
    double *lines;
    NCE_NEW(context, lines, (count + 1) * (cols + 1));
    memcpy(lines, self->axes, count * (cols + 1) * sizeof *lines);
    double *centre = lines + count * (cols + 1);
    for (size_t j = 0; j < cols && self->by_angle; j++)
        centre[j] = (double)rows->centre[j] * rows->scale;
    for (size_t r = 0; r <= count; r++)
        lines[r * (cols + 1) + cols] = nce_dot(lines + r * (cols + 1), centre, cols);
    return nce_lines_new(context, lines, count + self->by_angle, cols, out);
}

/* `out` holds two vectors more than the coordinates. */
static void project(const nce_projection *self, const nce_lines *lines, const nce_block *block,
                    double *out)
{
    const size_t count = self->count, n = block->padded, cols = block->source->cols;
    double *gains = out + (count + 1) * n;
    nce_block_project(block, &lines->directions, lines->bias, out);
    if (self->by_angle)
        nce_block_squared_norms(block, gains);
    for (size_t i = 0; i < n; i++) {
        const double square =
            self->by_angle ? gains[i] + 2 * out[count * n + i] - lines->bias[count] : 1;
        gains[i] = !self->by_angle ? 1 : square > 1e-5 * gains[i] ? 1 / sqrt(square) : 0;
    }
    for (size_t j = 0; j < count; j++) {
        const double origin = self->axes[j * (cols + 1) + cols];
#pragma omp simd
        for (size_t i = 0; i < n; i++)
            out[j * n + i] = gains[i] * out[j * n + i] - origin;
    }
}

typedef struct projecting {
    const nce_projection *projection;
    nce_lines lines;
    double *coordinates;
} projecting;

static void project_block(const void *arguments, const nce_block *block, double *sums)
{
    (void)sums;
    const projecting *self = arguments;
    const size_t count = self->projection->count;
    project(self->projection, &self->lines, block, block->scratch);
    for (size_t i = 0; i < block->rows; i++)
        for (size_t j = 0; j < count; j++)
            self->coordinates[(block->first + i) * count + j] =
                block->scratch[j * block->padded + i];
}

nce_status nce_project_rows(nce_context *context, const nce_projection *self,
                            const nce_source *rows, double *coordinates)
{
    projecting pass = {self, .coordinates = coordinates};
    NCE_TRY(make_lines(context, self, rows, &pass.lines));
    const nce_job job = {project_block, &pass, .scratch = self->count + 2,
                         .outputs = {nce_into_array(coordinates, self->count * sizeof(double))}};
    return nce_run(context, &job, rows, 1, NULL);
}

nce_status nce_interpolation_new(nce_context *context, const nce_prototypes *prototypes,
                                 const nce_source *rows, nce_interpolation *self)
{
    const size_t axes = prototypes->projection.count;
    nce_source places;
    self->prototypes = prototypes;
    NCE_TRY(make_lines(context, &prototypes->projection, rows, &self->lines));
    NCE_TRY(nce_points_new(context, prototypes->count, axes, &places));
    for (size_t i = 0; i < prototypes->count * axes; i++)
        nce_point(&places, i / axes)[i % axes] = (float)prototypes->places[i];
    NCE_TRY(nce_search_new(context, &places, nce_min(NEAREST, places.rows), &self->search));
    self->search.targets.cols = axes; /* without the padding */
    self->work = NEAREST * sizeof(nce_neighbour) / sizeof(double) + (axes + 1) / 2 +
                 nce_max(axes + 2, self->search.work);
    return NCE_OK;
}

/* A weight falls with the squared distance. Its scale is set by the last of the nearest, or if a
 * gap lies before that, by the first. */
void nce_interpolate(const nce_interpolation *self, const nce_block *block, double *work,
                     double *out)
{
    const nce_prototypes *all = self->prototypes;
    const size_t n = block->padded, axes = all->projection.count, k = self->search.k;
    nce_neighbour *lists = (nce_neighbour *)work;
    float *columns = (float *)(lists + NEAREST * n);
    work = (double *)columns + (axes + 1) / 2 * n;
    project(&all->projection, &self->lines, block, work);
    for (size_t i = 0; i < axes * n; i++)
        columns[i] = (float)work[i];
    nce_search_block(&self->search, block, columns, work, lists);
    memset(out, 0, all->width * n * sizeof *out);
    for (size_t i = 0; i < block->rows; i++, lists += k) {
        const double least = lists->distance,
                     scale = BANDWIDTH * fmin(lists[k - 1].distance - least, 2 * least) + 1e-300;
        double weights[NEAREST];
        for (size_t j = 0; j < k; j++)
            weights[j] = fmax(-700, (least - lists[j].distance) / scale);
        nce_softmax(weights, k);
        for (size_t c = 0; c < all->width; c++) {
            double mean = 0;
            for (size_t j = 0; j < k; j++)
                mean += weights[j] * all->values[lists[j].row * all->width + c];
            out[c * n + i] = mean;
        }
    }
}
