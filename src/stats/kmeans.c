#include "stats/kmeans.h"

#include "core/linalg.h"

#include <math.h>
#include <string.h>

enum { MOST_ITERATIONS = 300 };

/* One pass for the starts that are still active, each with `count` centres. */
typedef struct pass {
    nce_kmeans *kmeans;
    size_t active, count, trials;
    size_t *starts;
    double *centres, *bias; /* x·c + bias = (|x|² − |x − c|²) / 2 */
    nce_directions directions;
    double *distances; /* starts × rows, to the nearest seed */
} pass;

static void set_directions(pass *self, size_t count)
{
    const size_t cols = self->kmeans->cols;
    for (size_t c = 0; c < count; c++)
        self->bias[c] = -nce_dot(self->centres + c * cols, self->centres + c * cols, cols) / 2;
    nce_directions_set(&self->directions, self->centres, count, cols);
}

/* Takes centres from `first` on from each active start. */
static void load(pass *self, size_t first, size_t count)
{
    const size_t cols = self->kmeans->cols, k = self->kmeans->k;
    self->count = count;
    for (size_t a = 0; a < self->active; a++)
        memcpy(self->centres + a * count * cols,
               self->kmeans->centres + (self->starts[a] * k + first) * cols,
               count * cols * sizeof(double));
    set_directions(self, self->active * count);
}

static void seed_block(const void *arguments, const nce_block *block, double *totals)
{
    const pass *self = arguments;
    double *norms = block->scratch, *scores = norms + block->padded;
    nce_block_squared_norms(block, norms);
    nce_block_project(block, &self->directions, self->bias, scores);
    for (size_t s = 0; s < self->active; s++, scores += block->padded) {
        double *nearest = self->distances + s * self->kmeans->rows + block->first;
        for (size_t i = 0; i < block->rows; i++) {
            const double distance = norms[i] - 2 * scores[i];
            nearest[i] = distance > 1e-5 * norms[i] ? fmin(nearest[i], distance) : 0;
            totals[s] += nearest[i];
        }
    }
}

/* The sums are the inertias that each trial would leave. */
static void trial_block(const void *arguments, const nce_block *block, double *sums)
{
    const pass *self = arguments;
    double *norms = block->scratch, *scores = norms + block->padded;
    nce_block_squared_norms(block, norms);
    nce_block_project(block, &self->directions, self->bias, scores);
    for (size_t t = 0; t < self->directions.count; t++, scores += block->padded) {
        const double *nearest =
            self->distances + t / self->trials * self->kmeans->rows + block->first;
        for (size_t i = 0; i < block->rows; i++) {
            const double distance = norms[i] - 2 * scores[i];
            sums[t] += distance < nearest[i] ? distance : nearest[i];
        }
    }
}

/* Draws rows in proportion to their squared distance from the seeds so far, and keeps the best. */
static nce_status draw_seeds(nce_context *context, const nce_source *source, pass *self, size_t c,
                             double *inertias)
{
    const nce_kmeans *kmeans = self->kmeans;
    const size_t rows = kmeans->rows, cols = kmeans->cols, trials = c ? self->trials : 1;
    for (size_t s = 0; s < kmeans->starts; s++) {
        nce_random random = nce_random_stream(context->seed, NCE_RANDOM_KMEANS, s << 32 | c);
        for (size_t t = s * trials; t < (s + 1) * trials; t++) {
            const size_t row = c == 0 ? (size_t)(nce_random_uniform(&random) * (double)rows)
                                      : nce_random_index(&random, self->distances + s * rows, rows);
            nce_source_row(source, row, self->centres + t * cols);
        }
    }
    const size_t count = kmeans->starts * trials;
    set_directions(self, count);
    const nce_job job = {trial_block, self, .sums = count, .scratch = count + 1};
    if (trials > 1)
        NCE_TRY(nce_run(context, &job, source, 1, inertias));
    for (size_t s = 0; s < kmeans->starts; s++) {
        size_t best = s * trials;
        for (size_t t = best; t < (s + 1) * trials; t++)
            best = inertias[t] < inertias[best] ? t : best;
        memcpy(kmeans->centres + (s * kmeans->k + c) * cols, self->centres + best * cols,
               cols * sizeof(double));
    }
    return NCE_OK;
}

static nce_status seed(nce_context *context, const nce_source *source, pass *self)
{
    nce_kmeans *kmeans = self->kmeans;
    const size_t rows = kmeans->rows;
    double *totals = kmeans->inertia, *inertias;
    NCE_NEW(context, inertias, kmeans->starts * self->trials);
    NCE_NEW(context, self->distances, kmeans->starts * rows);
    for (size_t i = 0; i < kmeans->starts * rows; i++)
        self->distances[i] = INFINITY;
    const nce_job job = {
        seed_block, self, .sums = kmeans->starts, .scratch = kmeans->starts + 1,
        .outputs = {{self->distances, sizeof(double), kmeans->starts, rows * sizeof(double)}}};
    for (size_t c = 0; c < kmeans->k; c++) {
        NCE_TRY(draw_seeds(context, source, self, c, inertias));
        for (size_t s = 0; s < kmeans->starts; s++)
            kmeans->crowded |= c > 0 && totals[s] == 0;
        load(self, c, 1);
        NCE_TRY(nce_run(context, &job, source, 1, totals));
    }
    return NCE_OK;
}

/* The sums hold a line for each centre: its rows' total, then these. */
enum { SIZE, MOVED, INERTIA, TALLIES };

static void assign_block(const void *arguments, const nce_block *block, double *sums)
{
    const pass *self = arguments;
    const size_t k = self->count, n = block->padded, cols = self->kmeans->cols;
    double *norms = block->scratch, *members = norms + n;
    nce_block_squared_norms(block, norms);
    nce_block_project(block, &self->directions, self->bias, members);
    for (size_t a = 0; a < self->active; a++) {
        size_t *labels = self->kmeans->labels + self->starts[a] * self->kmeans->rows + block->first;
        for (size_t i = 0; i < block->rows; i++) {
            double *scores = members + a * k * n + i;
            const size_t best = nce_block_argmax(block, scores, k);
            double *tallies = sums + (a * k + best) * (cols + TALLIES) + cols;
            tallies[SIZE] += 1;
            tallies[MOVED] += labels[i] != best;
            tallies[INERTIA] += norms[i] - 2 * scores[best * n];
            labels[i] = best;
            for (size_t c = 0; c < k; c++)
                scores[c * n] = c == best;
        }
    }
    nce_block_pad(block, members, self->active * k, 0);
    nce_block_accumulate(block, members, self->active * k, sums, cols + TALLIES);
}

/* Moves a start's centres to their rows' means. Returns the number of rows that changed sides. */
static double update(nce_kmeans *self, size_t start, const double *sums)
{
    double moved = 0;
    self->inertia[start] = 0;
    for (size_t c = 0; c < self->k; c++, sums += self->cols + TALLIES) {
        const double *tallies = sums + self->cols;
        moved += tallies[MOVED];
        self->inertia[start] += tallies[INERTIA];
        for (size_t j = 0; tallies[SIZE] > 0 && j < self->cols; j++)
            self->centres[(start * self->k + c) * self->cols + j] = sums[j] / tallies[SIZE];
    }
    return moved;
}

static nce_status iterate(nce_context *context, const nce_source *source, pass *self)
{
    nce_kmeans *kmeans = self->kmeans;
    const size_t per_start = kmeans->k * (kmeans->cols + TALLIES);
    double *sums;
    NCE_NEW(context, sums, kmeans->starts * per_start);
    for (size_t iteration = 0; self->active && iteration < MOST_ITERATIONS; iteration++) {
        load(self, 0, kmeans->k);
        const nce_job job = {assign_block, self, .sums = self->active * per_start,
                             .scratch = self->active * kmeans->k + 1,
                             .outputs = {{kmeans->labels, sizeof(size_t), kmeans->starts,
                                          kmeans->rows * sizeof(size_t)}}};
        NCE_TRY(nce_run(context, &job, source, 1, sums));
        size_t active = 0;
        for (size_t a = 0; a < self->active; a++) {
            const double moved = update(kmeans, self->starts[a], sums + a * per_start);
            if (iteration == 0 || moved > 1e-4 * (double)kmeans->rows)
                self->starts[active++] = self->starts[a];
        }
        self->active = active;
    }
    return NCE_OK;
}

nce_status nce_kmeans_fit(nce_context *context, const nce_source *source, size_t k, size_t starts,
                          bool greedy, nce_kmeans *self)
{
    *self = (nce_kmeans){
        .k = k, .starts = starts, .rows = source->rows, .cols = source->cols, .converged = true};
    NCE_NEW(context, self->centres, starts * k * self->cols);
    NCE_NEW(context, self->labels, starts * self->rows);
    NCE_NEW(context, self->inertia, starts);

    nce_allocation *mark = nce_memory_mark(context);
    const size_t trials = greedy ? 2 + (size_t)(2 * log((double)k)) : 1;
    pass run = {.kmeans = self, .active = starts, .trials = nce_min(trials, k)};
    NCE_NEW(context, run.starts, starts);
    NCE_NEW(context, run.centres, starts * k * self->cols);
    NCE_NEW(context, run.bias, starts * k);
    NCE_TRY(nce_directions_new(context, starts * k, self->cols, &run.directions));
    for (size_t s = 0; s < starts; s++)
        run.starts[s] = s;
    NCE_TRY(seed(context, source, &run));
    NCE_TRY(iterate(context, source, &run));

    for (size_t s = 1; s < starts; s++)
        if (self->inertia[s] < self->inertia[self->best])
            self->best = s;
    for (size_t a = 0; a < run.active; a++)
        self->converged &= run.starts[a] != self->best;
    nce_memory_release(context, mark);
    return NCE_OK;
}
