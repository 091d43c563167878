/* Which density each source has. FastICA (Hyvärinen 1999) separates peaked, flat and skewed sources
 * alike, so it finds them first. */
#include "core/linalg.h"
#include "models/ica.h"

#include <float.h>
#include <math.h>
#include <string.h>

enum { MOST_ROWS = 20000, USUAL_RESTARTS = 3, MOST_STEPS = 150, SCALINGS = 12 };
enum { BIN_BITS = 6, LEAST_EXPONENT = -24, EXPONENTS = 40, BINS = 2 * EXPONENTS << BIN_BITS };
static const double SETTLED = 1e-7;
/* A source's negentropy is about Σ weight · (the mean of G − that for a normal)², where G is
 * log cosh s or s exp(−s² / 2) (Hyvärinen 1998). */
enum { CONTRASTS = 2 };
static const double WEIGHTS[] = {79.047, 7.4129}, NORMAL_MEANS[] = {0.374567207, 0};

typedef struct rotation {
    size_t cols;
    double *matrix;
} rotation;

static void skew_terms(const nce_block *block, const double *s, double *value, double *slope,
                       double *bend)
{
    nce_block_map_with(block, NCE_MULTIPLY, bend, s, -0.5);
    block->kernels->multiply(bend, bend, s, block->padded);
    block->kernels->exponentiate(bend, block->padded);
    for (size_t i = 0; i < block->padded; i++) {
        value[i] = s[i] * bend[i];
        slope[i] = bend[i] - s[i] * value[i];
        bend[i] = (3 - s[i] * s[i]) * value[i];
    }
}

/* For each G and each source, the sums of G′ times the row, of −G″, and of G. */
static void step_block(const void *arguments, const nce_block *block, double *sums)
{
    static const nce_source_density log_cosh = {.c = 1, 1};
    const rotation *self = arguments;
    const size_t n = block->padded, d = self->cols;
    double *sources = block->scratch, *slopes = sources + d * n, *weights = slopes + d * n;
    double *value = weights + n, *bend = value + n;
    nce_block_weights(block, weights);
    nce_block_project(block, &(nce_directions){d, d, d, self->matrix}, NULL, sources);
    for (size_t g = 0; g < CONTRASTS; g++, sums += d * (d + 2)) {
        for (size_t i = 0; i < d; i++) {
            double *slope = slopes + i * n;
            memset(value, 0, n * sizeof *value);
            if (g == 0)
                nce_source_terms(&log_cosh, block, sources + i * n, value, slope, bend, bend + n);
            else
                skew_terms(block, sources + i * n, value, slope, bend);
            block->kernels->multiply(slope, slope, weights, n);
            sums[i * (d + 2) + d] += block->kernels->dot(bend, weights, n);
            sums[i * (d + 2) + d + 1] += block->kernels->dot(value, weights, n);
        }
        nce_block_accumulate(block, slopes, d, sums, d + 2);
    }
}

/* Sets `next` to the new row, which is not yet orthogonal, and returns the negentropy. */
static double step_row(rotation self, size_t i, const double *sums, double total, double *next)
{
    const size_t d = self.cols;
    double negentropy = 0;
    memset(next, 0, d * sizeof *next);
    for (size_t g = 0; g < CONTRASTS; g++) {
        const double *own = sums + (g * d + i) * (d + 2),
                     excess = own[d + 1] / total - NORMAL_MEANS[g];
        nce_add_scaled(next, WEIGHTS[g] * excess, own, d);
        nce_add_scaled(next, WEIGHTS[g] * excess * own[d], self.matrix + i * d, d);
        negentropy += WEIGHTS[g] * excess * excess;
    }
    nce_scale(next, 1 / sqrt(negentropy + 1e-6), d);
    return negentropy;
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
    const nce_job job = {step_block, &self, CONTRASTS * d * (d + 2), 2 * d + 6};
    const double total = nce_total_weight(rows, 1);
    double *sums, *moved, *next, change = 1;
    NCE_NEW(context, sums, job.sums);
    NCE_NEW(context, moved, d * d);
    NCE_NEW(context, next, d * (3 * d + 1));
    for (size_t step = 0; step < MOST_STEPS && change > SETTLED; step++) {
        NCE_TRY(nce_run(context, &job, rows, 1, sums));
        *contrast = 0;
        for (size_t i = 0; i < d; i++)
            *contrast += step_row(self, i, sums, total, moved + i * d);
        NCE_TRY(orthogonalize(context, moved, d, next + d * d, next));
        change = 0;
        for (size_t i = 0; i < d; i++)
            change = fmax(change, 1 - fabs(nce_dot(next + i * d, self.matrix + i * d, d)));
        memcpy(self.matrix, next, d * d * sizeof *next);
    }
    return NCE_OK;
}

/* One source's values on the rows, as one long block. The weights sum to 1. */
typedef struct sample {
    nce_block block;
    double rows; /* that it stands for */
    double *weights, *values, *s, *log_p, *slope, *bend, *spare;
} sample;

static nce_status new_sample(nce_context *context, size_t rows, sample *self)
{
    const size_t n = nce_padded(rows);
    *self = (sample){{.kernels = context->kernels, .rows = rows, n}, (double)rows};
    NCE_NEW(context, self->weights, 9 * n);
    self->values = self->weights + n;
    self->s = self->values + n;
    self->log_p = self->s + n;
    self->slope = self->log_p + n;
    self->bend = self->slope + n;
    self->spare = self->bend + n;
    return NCE_OK;
}

/* By Hoare's selection, which reorders them. */
static double median_of(double *values, size_t count)
{
    const ptrdiff_t middle = (ptrdiff_t)count / 2;
    for (ptrdiff_t low = 0, high = (ptrdiff_t)count - 1; low < high;) {
        const double pivot = values[middle];
        ptrdiff_t i = low, j = high;
        while (i <= j) {
            while (values[i] < pivot)
                i++;
            while (pivot < values[j])
                j--;
            if (i > j)
                break;
            const double kept = values[i];
            values[i++] = values[j];
            values[j--] = kept;
        }
        low = j < middle ? i : low;
        high = middle < i ? j : high;
    }
    return values[middle];
}

/* Values whose distances from the median share a sign, an exponent and the first bits become one,
 * at their mean. That moves a mean log density by about 10⁻⁵, at any scale, and keeps the kink. */
static void condense(const sample *self, double median, sample *bins)
{
    const uint64_t lowest = (uint64_t)(DBL_MAX_EXP - 1 + LEAST_EXPONENT) << BIN_BITS;
    memset(bins->weights, 0, BINS * sizeof *bins->weights);
    memset(bins->values, 0, BINS * sizeof *bins->values);
    for (size_t i = 0; i < self->block.rows; i++) {
        const double gap = fabs(self->values[i] - median);
        uint64_t bits;
        memcpy(&bits, &gap, sizeof bits);
        const size_t step = nce_max(bits >> (DBL_MANT_DIG - 1 - BIN_BITS), lowest) - lowest,
                     bin = 2 * nce_min(step, BINS / 2 - 1) + (self->values[i] < median);
        bins->weights[bin] += self->weights[i];
        bins->values[bin] += self->weights[i] * self->values[i];
    }
    size_t count = 0;
    for (size_t bin = 0; bin < BINS; bin++)
        if (bins->weights[bin] > 0) {
            bins->values[count] = bins->values[bin] / bins->weights[bin];
            bins->weights[count++] = bins->weights[bin];
        }
    bins->block.rows = count;
    bins->block.padded = nce_padded(count);
    nce_block_pad(&bins->block, bins->weights, 1, 0);
    nce_block_pad(&bins->block, bins->values, 1, 0);
}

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
    const double near = pow(self->rows, -0.2);
    double share = 1 / self->rows;
    for (size_t i = 0; i < self->block.rows; i++)
        share += fabs(self->s[i]) < near ? self->weights[i] : 0;
    return a * a * share / -expm1(-a * near);
}

/* The likeliest gain has a mean of −1 for s times the slope. */
static placing place(const sample *self, const nce_source_density *density, double median,
                     double sign)
{
    const nce_block *block = &self->block;
    const double share = density->a != 0 ? 1 : density->b == 0 && density->tilt == 0 ? 0.5 : 0;
    placing own = {{density}, share * median, sign};
    for (size_t step = 0; step <= SCALINGS; step++) {
        nce_block_map_with(block, NCE_SUBTRACT, self->s, self->values, own.centre);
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
        own.log_likelihood =
            mean_of(self, self->log_p, NULL) + log(fabs(own.gain)) - density->log_z;
        const double pull = -mean_of(self, self->slope, self->s),
                     move = (1 - pull) / fmax(0.5, pull + own.source.bend[2]);
        const double push = density->tilt == 0 ? 0 : mean_of(self, self->slope, NULL);
        if (fabs(move) < 1e-3 && fabs(push) < 1e-2)
            break;
        own.centre -= push / fmax(1, own.source.bend[0]) / own.gain;
        own.gain *= exp(fmax(-1, fmin(move, 1)));
    }
    if (density->a != 0)
        own.source.bend[0] += bend_of_kink(self, density->a);
    return own;
}

/* With the wrong kind of density, the sources are no maximum of the likelihood, and the fit would
 * leave them (Amari, Chen and Cichocki 1997). */
static bool is_better(placing own, placing other)
{
    const bool stable = own.source.bend[0] * own.source.square > 1;
    return stable != (other.source.bend[0] * other.source.square > 1)
               ? stable
               : own.log_likelihood > other.log_likelihood;
}

/* `eighth` is the mean eighth power of all rows. If that shows a far row which the sample lacks,
 * thin tails are ruled out. */
static placing choose(const sample *self, sample *bins, double eighth)
{
    const size_t rows = self->block.rows;
    for (size_t times = 0; times < 3; times++) {
        const double *base = times ? self->s : self->values;
        self->block.kernels->multiply(self->s, base, base, self->block.padded);
    }
    const bool has_far_row = eighth > 2 * mean_of(self, self->s, NULL);
    const double median = median_of(memcpy(self->s, self->values, rows * sizeof *self->s), rows);
    condense(self, median, bins);
    placing best = place(bins, nce_source_densities, median, 1);
    for (const nce_source_density *density = nce_source_densities + 1; density->name; density++)
        for (int sign = 1; sign >= (density->tilt == 0 ? 1 : -1); sign -= 2) {
            const placing own = place(bins, density, median, sign);
            best = is_better(own, best) && !(has_far_row && density->power > 2) ? own : best;
        }
    return place(self, best.source.density, median, copysign(1, best.gain));
}

typedef struct unmixing {
    const nce_coordinates *coordinates;
    nce_directions rotation;
} unmixing;

static void eighth_powers_block(const void *arguments, const nce_block *block, double *sums)
{
    const unmixing *self = arguments;
    const size_t n = block->padded, d = block->cols;
    double *s = block->scratch + d * n, *weights = s + d * n;
    const nce_block white = nce_coordinates_block(self->coordinates, block, block->scratch);
    nce_block_project(&white, &self->rotation, NULL, s);
    nce_block_weights(block, weights);
    for (size_t times = 0; times < 3; times++)
        block->kernels->multiply(s, s, s, d * n);
    for (size_t i = 0; i < d; i++)
        sums[i] += block->kernels->dot(s + i * n, weights, n);
}

/* Scales the rotation's rows, and sets μ after them. */
static nce_status choose_all(nce_context *context, const nce_source *rows, const double *eighths,
                             nce_ica_sources *sources)
{
    const size_t d = rows->cols, n = nce_padded(rows->rows);
    sample self, bins;
    NCE_TRY(new_sample(context, rows->rows, &self));
    NCE_TRY(new_sample(context, BINS, &bins));
    self.block = (nce_block){rows, context->kernels,       0,           rows->rows, n,
                             d,    .values = rows->values, rows->stride};
    bins.rows = self.rows;
    nce_block_weights(&self.block, self.weights);
    nce_scale(self.weights, 1 / nce_total_weight(rows, 1), n);
    for (size_t i = 0; i < d; i++) {
        double *row = sources->start + i * d;
        nce_block_project(&self.block, &(nce_directions){1, d, d, row}, NULL, self.values);
        const placing best = choose(&self, &bins, eighths[i]);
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
    double *eighths, contrast = 0, highest = -1;
    NCE_TRY(nce_source_thin(context, data, MOST_ROWS, &thinned));
    NCE_TRY(nce_source_copy(context, &thinned, 0, &rows));
    NCE_TRY(nce_coordinates_apply(context, coordinates, &rows));
    NCE_NEW(context, own.matrix, d * d);
    for (size_t r = 0, count = restarts ? restarts : USUAL_RESTARTS; r < count; r++) {
        nce_random random = nce_random_stream(context->seed, NCE_RANDOM_START, r);
        NCE_TRY(nce_begin_part(context, "finding the sources", r, count));
        NCE_TRY(nce_draw_rotations(context, &random, own.matrix, d, d));
        NCE_TRY(rotate(context, &rows, own, &contrast));
        if (contrast > highest)
            memcpy(sources->start, own.matrix, d * d * sizeof *own.matrix);
        highest = fmax(highest, contrast);
    }
    const nce_job job = {eighth_powers_block, &(unmixing){coordinates, {d, d, d, sources->start}},
                         d, 2 * d + 1};
    NCE_NEW(context, eighths, d);
    NCE_TRY(nce_run(context, &job, data, 1, eighths));
    nce_scale(eighths, 1 / nce_total_weight(data, 1), d);
    NCE_TRY(choose_all(context, &rows, eighths, sources));
    self->has_one_start = true;
    nce_memory_release(context, mark);
    return NCE_OK;
}
