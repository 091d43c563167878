/* Which density each source has. FastICA (Hyvärinen 1999) separates peaked and flat sources alike,
 * so it finds them first. */
#include "core/linalg.h"
#include "models/ica.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_ROWS = 20000, USUAL_RESTARTS = 3, MOST_STEPS = 150, SCALINGS = 12 };
static const double SETTLED = 1e-7, NORMAL_LOG_COSH = 0.374567207; /* the mean of log cosh */

typedef struct rotation {
    size_t cols;
    double *matrix;
} rotation;

/* For each source: the sums of tanh s times the row, of its derivative, and of log cosh s. */
static void step_block(const void *arguments, const nce_block *block, double *sums)
{
    static const nce_source_density log_cosh = {.c = 1, 1};
    const rotation *self = arguments;
    const size_t n = block->padded, d = self->cols;
    double *sources = block->scratch, *slopes = sources + d * n, *weights = slopes + d * n;
    double *value = weights + n, *bend = value + n;
    nce_block_weights(block, weights);
    nce_block_project(block, &(nce_directions){d, d, d, self->matrix}, NULL, sources);
    for (size_t i = 0; i < d; i++) {
        memset(value, 0, n * sizeof *value);
        nce_source_terms(&log_cosh, block, sources + i * n, value, slopes + i * n, bend, bend + n);
        block->kernels->multiply(slopes + i * n, slopes + i * n, weights, n);
        sums[d * d + i] -= block->kernels->dot(bend, weights, n);
        sums[d * d + d + i] += block->kernels->dot(value, weights, n);
    }
    nce_block_accumulate(block, slopes, d, sums, d);
}

/* (W Wᵀ)^(−1/2) W. `room` holds two squares and a row. */
static nce_status orthogonalize(nce_context *context, const double *w, size_t d, double *room,
                                double *out)
{
    double *axes = room, *turned = axes + d * d, *values = turned + d * d;
    nce_multiply_bt(axes, w, w, d, d, d);
    NCE_TRY(nce_eigen(context, axes, d, values));
    nce_multiply(turned, axes, w, d, d, d);
    for (size_t i = 0; i < d; i++)
        nce_scale(turned + i * d, 1 / sqrt(fmax(values[i], 1e-300)), d);
    nce_multiply_at(out, axes, turned, d, d, d);
    return NCE_OK;
}

/* Gives how far from normal the sources are. */
static nce_status rotate(nce_context *context, const nce_source *rows, rotation self,
                         double *contrast)
{
    const size_t d = self.cols;
    const nce_job job = {step_block, &self, d * (d + 2), 2 * d + 6};
    const double total = nce_total_weight(rows, 1);
    double *sums, *next, change = 1;
    NCE_NEW(context, sums, job.sums);
    NCE_NEW(context, next, d * (3 * d + 1));
    for (size_t step = 0; step < MOST_STEPS && change > SETTLED; step++) {
        NCE_TRY(nce_run(context, &job, rows, 1, sums));
        for (size_t i = 0; i < d; i++)
            nce_add_scaled(sums + i * d, -sums[d * d + i], self.matrix + i * d, d);
        NCE_TRY(orthogonalize(context, sums, d, next + d * d, next));
        change = 0;
        for (size_t i = 0; i < d; i++)
            change = fmax(change, 1 - fabs(nce_dot(next + i * d, self.matrix + i * d, d)));
        memcpy(self.matrix, next, d * d * sizeof *next);
    }
    *contrast = 0;
    for (size_t i = 0; i < d; i++)
        *contrast += pow(sums[d * d + d + i] / total - NORMAL_LOG_COSH, 2);
    return NCE_OK;
}

/* One source's values on the rows, as one long block. The weights sum to 1. */
typedef struct sample {
    nce_block block;
    double *weights, *values, *s, *log_p, *slope, *bend, *spare;
} sample;

typedef struct placing {
    nce_ica_source source;
    double centre, gain, log_likelihood;
} placing;

static double mean_of(const sample *self, const double *a, const double *b)
{
    self->block.kernels->multiply(self->spare, self->weights, a, self->block.padded);
    return b ? self->block.kernels->dot(self->spare, b, self->block.padded)
             : self->block.kernels->sum(self->spare, self->block.padded);
}

/* It is a² under Laplace's own density, and in proportion to the rows that lie near 0. */
static double bend_of_kink(const sample *self, double a)
{
    const double near = pow((double)self->block.rows, -0.2);
    double share = 1 / (double)self->block.rows;
    for (size_t i = 0; i < self->block.rows; i++)
        share += fabs(self->s[i]) < near ? self->weights[i] : 0;
    return a * a * share / -expm1(-a * near);
}

/* The likeliest gain has a mean of −1 for s times the slope. */
static placing place(const sample *self, const nce_source_density *density, double centre)
{
    const nce_block *block = &self->block;
    placing own = {{density}, centre, 1};
    for (size_t step = 0; step <= SCALINGS; step++) {
        nce_block_map_with(block, NCE_SUBTRACT, self->s, self->values, centre);
        nce_block_map_with(block, NCE_MULTIPLY, self->s, self->s, own.gain);
        memset(self->log_p, 0, block->padded * sizeof *self->log_p);
        nce_source_terms(density, block, self->s, self->log_p, self->slope, self->bend,
                         self->spare);
        own.source =
            (nce_ica_source){density,
                             {mean_of(self, self->bend, NULL), mean_of(self, self->bend, self->s)},
                             mean_of(self, self->s, NULL),
                             mean_of(self, self->s, self->s)};
        block->kernels->multiply(self->bend, self->bend, self->s, block->padded);
        own.source.bend[2] = mean_of(self, self->bend, self->s);
        own.log_likelihood = mean_of(self, self->log_p, NULL) + log(own.gain) - density->log_z;
        const double pull = -mean_of(self, self->slope, self->s),
                     move = (1 - pull) / fmax(0.5, pull + own.source.bend[2]);
        if (fabs(move) < 1e-3)
            break;
        own.gain *= exp(fmax(-1, fmin(move, 1)));
    }
    if (density->a != 0)
        own.source.bend[0] += bend_of_kink(self, density->a);
    return own;
}

static placing choose(const sample *self)
{
    const size_t rows = self->block.rows;
    qsort(memcpy(self->s, self->values, rows * sizeof *self->s), rows, sizeof *self->s,
          nce_compare_doubles);
    const double median = self->s[rows / 2];
    placing best = place(self, nce_source_densities, median);
    for (const nce_source_density *density = nce_source_densities + 1; density->name; density++) {
        const placing own = place(self, density, density->b == 0 ? median / 2 : 0);
        best = own.log_likelihood > best.log_likelihood ? own : best;
    }
    return best;
}

/* Scales the rotation's rows, and sets μ after them. */
static nce_status choose_all(nce_context *context, const nce_source *rows, nce_ica_sources *sources)
{
    const size_t d = rows->cols, n = nce_padded(rows->rows);
    sample self = {
        {rows, context->kernels, 0, rows->rows, n, d, .values = rows->values, rows->stride}};
    NCE_NEW(context, self.weights, 9 * n);
    self.values = self.weights + n;
    self.s = self.values + n;
    self.log_p = self.s + n;
    self.slope = self.log_p + n;
    self.bend = self.slope + n;
    self.spare = self.bend + n;
    nce_block_weights(&self.block, self.weights);
    nce_scale(self.weights, 1 / nce_total_weight(rows, 1), n);
    for (size_t i = 0; i < d; i++) {
        double *row = sources->start + i * d;
        nce_block_project(&self.block, &(nce_directions){1, d, d, row}, NULL, self.values);
        const placing best = choose(&self);
        sources->each[i] = best.source;
        nce_add_scaled(sources->start + d * d, best.centre, row, d);
        nce_scale(row, best.gain, d);
    }
    return NCE_OK;
}

/* A mixture, and more sources than columns, keep Laplace's density. */
nce_status nce_choose_source_densities(nce_context *context, nce_model *self,
                                       const nce_coordinates *coordinates, const nce_source *data,
                                       size_t k, size_t restarts)
{
    const size_t d = self->cols;
    nce_ica_sources *sources = self->definition.sources;
    if (k > 1 || self->definition.units > d)
        return NCE_OK;
    NCE_NEW(context, sources->start, self->size);
    nce_allocation *mark = nce_memory_mark(context);
    nce_source thinned, rows;
    rotation own = {d};
    double contrast, highest = -1;
    NCE_TRY(nce_source_thin(context, data, MOST_ROWS, &thinned));
    NCE_TRY(nce_source_copy(context, &thinned, 0, &rows));
    NCE_TRY(nce_coordinates_apply(context, coordinates, &rows));
    NCE_NEW(context, own.matrix, d * d);
    for (size_t r = 0, count = restarts ? restarts : USUAL_RESTARTS; r < count; r++) {
        nce_random random = nce_random_stream(context->seed, NCE_RANDOM_START, r);
        NCE_TRY(nce_context_progress(context, "finding the sources", (double)r / (double)count));
        NCE_TRY(nce_draw_rotations(context, &random, own.matrix, d, d));
        NCE_TRY(rotate(context, &rows, own, &contrast));
        if (contrast > highest)
            memcpy(sources->start, own.matrix, d * d * sizeof *own.matrix);
        highest = fmax(highest, contrast);
    }
    NCE_TRY(choose_all(context, &rows, sources));
    self->has_one_start = true;
    nce_memory_release(context, mark);
    return NCE_OK;
}
