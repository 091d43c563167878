/* The base of a network's density: mixtures of normals of several sizes and smoothings, each fitted
 * to all folds of the rows but one. They are weighted by how well they predict the fold that they
 * did not see, which is stacking (Smyth and Wolpert 1999). */
#include "core/linalg.h"
#include "models/quadratic.h"
#include "stats/em.h"
#include "stats/kmeans.h"
#include "tasks/network/network.h"

#include <string.h>

enum { FOLDS = 3, MOST_ROWS = 15000, ROWS_A_COMPONENT = 16, STACKING_STEPS = 200, WIDE = 2 };
static const size_t SIZES[] = {1, 3, 8, 20, 50};
/* Added to every variance. The WIDE first ones are for one normal, and keep the least weight. */
static const double FLOORS[] = {16, 1, 0.1, 1e-2, 1e-4, 1e-6};
static const double LEAST_WEIGHT = 1e-3, BULK_FLOOR = 0.5, MOST_WORK = 3e7;
enum { MEMBERS = NCE_LENGTH(SIZES) * NCE_LENGTH(FLOORS) };

typedef struct smoothed {
    nce_model normal;
    double floor, *means, *spare;
} smoothed;

static void statistics(const void *family, const nce_block *block, double *out)
{
    const nce_model *normal = &((const smoothed *)family)->normal;
    normal->family->scores(normal, block, NULL, out);
}

static double maximize(const void *family, const double *means, double *theta)
{
    const smoothed *self = family;
    memcpy(self->means, means, self->normal.size * sizeof *means);
    for (size_t j = 0; j < self->normal.cols; j++)
        self->means[nce_quadratic_index(&self->normal, j, j)] += self->floor;
    return nce_gaussian.match(&self->normal, self->means, theta, self->spare);
}

/* It has no components if one collapsed. */
static nce_status fit_mixture(nce_context *context, const nce_source *rows, const size_t *labels,
                              size_t k, double floor, nce_normals_mixed *self)
{
    smoothed family = {.floor = floor};
    nce_em_fits fits;
    NCE_TRY(
        nce_model_new(context, &(nce_definition){&nce_gaussian, rows->cols}, 1, &family.normal));
    family.normal.sets = 1;
    NCE_NEW(context, family.means, family.normal.size);
    NCE_NEW(context, family.spare, nce_sampler_size(&family.normal));
    const nce_em em = {k, family.normal.size + 1, &family, statistics, maximize, 1e-3, 40};
    NCE_TRY(nce_em_fit(context, &em, rows, labels, 1, &fits));
    *self = (nce_normals_mixed){isfinite(*fits.log_likelihood) ? k : 0, rows->cols, fits.natural};
    for (size_t last = em.width - 1; last < k * em.width; last += em.width)
        self->theta[last] = fits.means[last];
    return NCE_OK;
}

nce_status nce_learn_bulk(nce_context *context, const nce_source *rows, nce_normals_mixed *self)
{
    size_t *labels;
    NCE_NEW(context, labels, rows->rows);
    return fit_mixture(context, rows, labels, 1, BULK_FLOOR, self);
}

nce_status nce_open_normals(nce_context *context, nce_normals_mixed normals, nce_noise *self)
{
    const size_t d = normals.cols, width = nce_normal_width(d);
    nce_density density = {.coordinates = {d}, .k = normals.k, normals.theta};
    NCE_TRY(nce_model_new(context, &(nce_definition){&nce_gaussian, d}, 1, &density.component));
    NCE_TRY(nce_space_parse(context, NULL, NULL, NULL, NULL, d, &density.space));
    NCE_NEW(context, density.coordinates.centre, d);
    NCE_NEW(context, density.coordinates.matrix, d * d);
    NCE_NEW(context, density.weights, normals.k);
    density.coordinates.inverse = density.coordinates.matrix;
    for (size_t j = 0; j < d; j++)
        density.coordinates.matrix[j * (d + 1)] = 1;
    for (size_t c = 0; c < normals.k; c++)
        if (!((density.weights[c] = normals.theta[(c + 1) * width - 1]) > 0))
            return nce_saved_damaged(context, nce_key_base_normals);
    return nce_noise_of_density(context, &density, self);
}

typedef struct scoring {
    const nce_noise *noise;
    double *values;
} scoring;

static void score_block(const void *arguments, const nce_block *block, double *sums)
{
    (void)sums;
    const scoring *self = arguments;
    self->noise->family->log_density(self->noise, block, block->scratch + block->padded,
                                     block->scratch);
    nce_add_scaled(self->values + block->first, 1, block->scratch, block->rows);
}

nce_status nce_add_log_density(nce_context *context, const nce_noise *self, const nce_source *rows,
                               double *values)
{
    const nce_job job = {score_block, &(scoring){self, values}, .scratch = 1 + self->work,
                         .outputs = {nce_into_array(values, sizeof *values)}, .grain = 128};
    return nce_run(context, &job, rows, 1, NULL);
}

typedef struct ensemble {
    nce_source rows; /* in a random order */
    nce_normals_mixed fits[MEMBERS][FOLDS];
    double *scores; /* for each member, each row's log density by the fit that did not see it */
    double weights[MEMBERS];
} ensemble;

static nce_status fit_fold(nce_context *context, ensemble *self, size_t fold)
{
    const size_t n = self->rows.rows, first = fold * n / FOLDS,
                 count = (fold + 1) * n / FOLDS - first, width = nce_normal_width(self->rows.cols);
    nce_source seen, unseen;
    nce_kmeans groups = {0};
    size_t *order;
    NCE_NEW(context, order, n);
    for (size_t i = 0; i < n; i++)
        order[i] = (first + i) % n;
    NCE_TRY(nce_source_gather(context, &self->rows, order, count, &unseen));
    NCE_TRY(nce_source_gather(context, &self->rows, order + count, n - count, &seen));
    for (size_t m = 0; m < MEMBERS; m++) {
        const size_t k = SIZES[m / NCE_LENGTH(FLOORS)], floor = m % NCE_LENGTH(FLOORS);
        nce_normals_mixed *own = &self->fits[m][fold];
        nce_noise opened = {0};
        if (k > 1 && (floor < WIDE || k * ROWS_A_COMPONENT > n - n / FOLDS ||
                      (double)(k * width * n) > MOST_WORK))
            continue;
        NCE_TRY(nce_context_progress(context, "learning the noise",
                                     (double)(fold * MEMBERS + m) / (FOLDS * MEMBERS)));
        if (groups.k != k)
            NCE_TRY(nce_kmeans_fit(context, &seen, k, 1, true, &groups));
        NCE_TRY(fit_mixture(context, &seen, groups.labels, k, FLOORS[floor], own));
        nce_allocation *mark = nce_memory_mark(context);
        NCE_TRY(own->k ? nce_open_normals(context, *own, &opened) : NCE_OK);
        NCE_TRY(own->k
                    ? nce_add_log_density(context, &opened, &unseen, self->scores + m * n + first)
                    : NCE_OK);
        nce_memory_release(context, mark);
    }
    return NCE_OK;
}

/* EM for the members' weights. The scores become densities, over each row's greatest. */
static void stack(ensemble *self)
{
    const size_t n = self->rows.rows;
    double row[MEMBERS], next[MEMBERS];
    for (size_t m = 0; m < MEMBERS; m++) {
        self->weights[m] = 1;
        for (size_t fold = 0; fold < FOLDS; fold++)
            self->weights[m] *= self->fits[m][fold].k > 0;
    }
    for (size_t i = 0; i < n; i++) {
        for (size_t m = 0; m < MEMBERS; m++)
            row[m] = self->weights[m] > 0 ? self->scores[m * n + i] : -INFINITY;
        nce_softmax(row, MEMBERS);
        for (size_t m = 0; m < MEMBERS; m++)
            self->scores[m * n + i] = row[m];
    }
    for (size_t step = 0; step < STACKING_STEPS; step++) {
        memset(next, 0, sizeof next);
        for (size_t i = 0; i < n; i++) {
            double total = 1e-300;
            for (size_t m = 0; m < MEMBERS; m++)
                total += row[m] = self->weights[m] * self->scores[m * n + i];
            for (size_t m = 0; m < MEMBERS; m++)
                next[m] += row[m] / total / (double)n;
        }
        for (size_t m = 0; m < MEMBERS; m++)
            self->weights[m] = m < WIDE ? fmax(next[m], LEAST_WEIGHT) : next[m] * (next[m] > 1e-30);
    }
}

nce_status nce_learn_base(nce_context *context, const nce_source *rows, nce_normals_mixed *self)
{
    const size_t width = nce_normal_width(rows->cols);
    ensemble all = {*rows};
    double total = 0;
    size_t room = 0;
    all.rows.rows = nce_min(rows->rows, MOST_ROWS);
    NCE_NEW(context, all.scores, MEMBERS * all.rows.rows);
    for (size_t fold = 0; fold < FOLDS; fold++)
        NCE_TRY(fit_fold(context, &all, fold));
    stack(&all);
    for (size_t t = 0; t < (size_t)MEMBERS * FOLDS; t++)
        room += all.fits[t / FOLDS][t % FOLDS].k;
    *self = (nce_normals_mixed){0, rows->cols};
    NCE_NEW(context, self->theta, room * width);
    for (size_t t = 0; t < (size_t)MEMBERS * FOLDS; t++) {
        const nce_normals_mixed *own = &all.fits[t / FOLDS][t % FOLDS];
        for (size_t c = 0; c < own->k && all.weights[t / FOLDS] >= LEAST_WEIGHT; c++) {
            double *kept =
                memcpy(self->theta + self->k * width, own->theta + c * width, width * sizeof *kept);
            kept[width - 1] *= all.weights[t / FOLDS];
            total += kept[width - 1];
            self->k += kept[width - 1] > 1e-12;
        }
    }
    for (size_t c = 0; c < self->k; c++)
        self->theta[(c + 1) * width - 1] /= total;
    return NCE_OK;
}
