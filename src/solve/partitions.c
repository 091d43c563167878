/* Start groups for mixtures. k-means alone finds round groups of like size, and misses the best fit
 * of many real tables, so other kinds take turns with it. */
#include "core/linalg.h"
#include "noise/coding.h"
#include "solve/steps.h"
#include "stats/kmeans.h"

#include <math.h>
#include <string.h>

enum { BY_KMEANS, BY_NEAREST_ROW, BY_DIRECTION, BY_DISTANCE, KINDS };

typedef struct labelling {
    nce_source points;
    size_t k;
    double *places, *scores, *gaps; /* k points, and two numbers for each row */
    size_t *order;
} labelling;

static void find_distances(const labelling *self, const double *place, double *restrict squares)
{
    memset(squares, 0, self->points.rows * sizeof *squares);
    for (size_t j = 0; j < self->points.cols; j++) {
        const double *column = nce_source_column(&self->points, j), own = place[j];
        for (size_t i = 0; i < self->points.rows; i++)
            squares[i] += (column[i] - own) * (column[i] - own);
    }
}

static void label_by_nearest(const labelling *self, size_t *labels)
{
    for (size_t c = 0; c < self->k; c++) {
        find_distances(self, self->places + c * self->points.cols, self->gaps);
        for (size_t i = 0; i < self->points.rows; i++)
            if (c == 0 || self->gaps[i] < self->scores[i]) {
                self->scores[i] = self->gaps[i];
                labels[i] = c;
            }
    }
}

/* Cuts the rows, in order of their distance from the first place, into groups of random sizes. */
static void label_by_rank(const labelling *self, nce_random *random, size_t *labels)
{
    const size_t rows = self->points.rows;
    find_distances(self, self->places, self->scores);
    nce_order_descending(self->scores, rows, self->order);
    for (size_t c = 0, i = 0; c < self->k; c++) {
        const double cut = ((double)c + 0.6 + 0.8 * nce_random_uniform(random)) / (double)self->k;
        for (; i < rows && (c + 1 == self->k || (double)i < cut * (double)rows); i++)
            labels[self->order[i]] = c;
    }
}

static void label(const labelling *self, size_t kind, nce_random *random, size_t *labels)
{
    const size_t cols = self->points.cols;
    for (size_t c = 0; c < self->k; c++)
        nce_source_row(&self->points,
                       (size_t)(nce_random_uniform(random) * (double)self->points.rows),
                       self->places + c * cols);
    for (size_t j = 0; kind == BY_DIRECTION && j < cols; j++)
        self->places[j] = 1e3 * nce_random_normal(random); /* from afar, distance is a projection */
    if (kind == BY_NEAREST_ROW)
        label_by_nearest(self, labels);
    else
        label_by_rank(self, random, labels);
}

nce_status nce_partition(nce_context *context, const nce_space *space, const nce_source *data,
                         size_t k, size_t starts, size_t **labels)
{
    labelling state = {.k = k};
    nce_coding coding;
    nce_kmeans kmeans;
    double *values;
    const size_t rows = nce_min(data->rows, NCE_START_ROWS);
    NCE_NEW(context, *labels, starts * rows);
    nce_allocation *mark = nce_memory_mark(context);
    NCE_NEW(context, values, nce_coding_size(space));
    NCE_TRY(nce_coding_fit(context, space, data, NCE_STANDARDIZED, values, &coding, &state.points));
    NCE_TRY(nce_source_thin(context, &state.points, NCE_START_ROWS, &state.points));

    NCE_NEW(context, state.places, k * coding.width);
    NCE_NEW(context, state.scores, rows);
    NCE_NEW(context, state.gaps, rows);
    NCE_NEW(context, state.order, rows);
    NCE_TRY(
        nce_kmeans_fit(context, &state.points, k, (starts + KINDS - 1) / KINDS, false, &kmeans));
    for (size_t s = 0; s < starts; s++) {
        nce_random random = nce_random_stream(context->seed, NCE_RANDOM_PARTITION, s);
        for (size_t i = 0; s % KINDS == BY_KMEANS && i < rows; i++)
            (*labels)[s * rows + i] = nce_kmeans_labels(&kmeans, s / KINDS)[i];
        if (s % KINDS != BY_KMEANS)
            label(&state, s % KINDS, &random, *labels + s * rows);
    }
    nce_memory_release(context, mark);
    return NCE_OK;
}
