/* From a posterior on the sample to a rule for any row. Each prototype is the mean of several
 * neighbouring rows of one cluster, so clusters may have any shape, and a model holds no row. */
#include "core/linalg.h"
#include "tasks/cluster/vote.h"

#include <math.h>
#include <string.h>

enum { FEWEST_ROWS = 3, USUAL_ROWS = 4, MOST_PROTOTYPES = 1000, PROTOTYPES_A_CLUSTER = 5 };
enum { MOST_RAISES = 100 };
/* Smaller shares are dropped, so that most of a model's are 0. */
static const double LEAST_SHARE = 1e-4;

/* Where the prototypes lie. A head, or labels, may part the clusters along a few directions, which
 * among all the others would hardly count. */
typedef enum space { PLAIN, BY_ANGLE, DISCRIMINANT, SPACES } space;

/* Gives each row its prototype, or SIZE_MAX. A group that is too small has none, unless all in its
 * cluster are so; then they share one. */
static nce_status number_prototypes(nce_context *context, const nce_groups *groups,
                                    const size_t *labels, size_t k, size_t *of_row, size_t *count)
{
    size_t *numbers;
    bool *has_large;
    NCE_NEW(context, numbers, groups->count + k);
    NCE_NEW(context, has_large, k);
    for (size_t i = 0; i < groups->rows; i++)
        has_large[labels[i]] |= groups->sizes[groups->of_row[i]] >= FEWEST_ROWS;
    for (size_t i = *count = 0; i < groups->rows; i++) {
        const size_t group = groups->of_row[i];
        size_t *number = numbers + (has_large[labels[i]] ? group : groups->count + labels[i]);
        if (!*number && (groups->sizes[group] >= FEWEST_ROWS || !has_large[labels[i]]))
            *number = ++*count;
        of_row[i] = *number - 1;
    }
    return NCE_OK;
}

static nce_status average(nce_context *context, const double *values, size_t width,
                          const size_t *of_row, size_t rows, size_t count, double **means)
{
    double *sizes;
    NCE_NEW(context, *means, count * width);
    NCE_NEW(context, sizes, count);
    for (size_t i = 0; i < rows; i++)
        if (of_row[i] < count) {
            nce_add_scaled(*means + of_row[i] * width, 1, values + i * width, width);
            sizes[of_row[i]] += 1;
        }
    for (size_t p = 0; p < count; p++)
        nce_scale(*means + p * width, 1 / sizes[p], width);
    return NCE_OK;
}

/* Replaces the axes by the least-squares regression of each cluster's posterior on them. */
static nce_status discriminate(nce_context *context, const nce_subsample *sample,
                               const nce_vote *vote, nce_projection *self, double **coordinates)
{
    const size_t rows = sample->rows.rows, count = self->count, k = vote->k;
    double *inverse, *products, *slopes, *axes;
    NCE_NEW(context, inverse, count * count);
    NCE_NEW(context, products, k * count);
    NCE_NEW(context, slopes, k * count);
    NCE_NEW(context, axes, k * (sample->rows.cols + 1));
    nce_centre_rows(*coordinates, rows, count);
    nce_multiply_at(inverse, *coordinates, *coordinates, count, rows, count);
    for (size_t j = 0; j < count; j++)
        inverse[j * (count + 1)] += 1;
    nce_cholesky(inverse, count, 0);
    nce_cholesky_invert(inverse, count);
    nce_multiply_at(products, vote->posterior, *coordinates, k, rows, count);
    nce_multiply(slopes, products, inverse, k, count, count);
    nce_multiply(axes, slopes, self->axes, k, count, sample->rows.cols + 1);
    *self = (nce_projection){k, .axes = axes};
    NCE_NEW(context, *coordinates, rows * k);
    return nce_project_rows(context, self, &sample->rows, *coordinates);
}

static nce_status place_prototypes(nce_context *context, const nce_subsample *sample,
                                   const nce_vote *vote, const size_t *labels, space kind,
                                   nce_prototypes *self)
{
    const bool by_angle = kind == BY_ANGLE;
    const nce_view *view = &vote->views->each[by_angle];
    const size_t rows = vote->views->rows, k = self->width = vote->k;
    const size_t most = k == 1 ? 1 : nce_max(MOST_PROTOTYPES, PROTOTYPES_A_CLUSTER * k);
    nce_groups groups;
    double *coordinates;
    size_t *of_row;
    NCE_NEW(context, of_row, rows);
    NCE_TRY(nce_group_neighbours(
        context, &view->points, &view->graph,
        (nce_grouping_rule){nce_min(most, rows / USUAL_ROWS + 1), FEWEST_ROWS, labels}, &groups));
    NCE_TRY(number_prototypes(context, &groups, labels, k, of_row, &self->count));
    NCE_TRY(nce_project_sample(context, sample, NCE_VIEW_AXES, by_angle, &self->projection,
                               &coordinates));
    if (kind == DISCRIMINANT)
        NCE_TRY(discriminate(context, sample, vote, &self->projection, &coordinates));
    NCE_TRY(average(context, coordinates, self->projection.count, of_row, rows, self->count,
                    &self->places));
    NCE_TRY(average(context, vote->posterior, k, of_row, rows, self->count, &self->values));
    for (double *share = self->values; share < self->values + self->count * k; share++)
        *share = *share < LEAST_SHARE ? 0 : *share;
    return NCE_OK;
}

/* That space is kept in which the rule comes nearer to the vote. */
nce_status nce_fit_prototypes(nce_context *context, const nce_subsample *sample,
                              const nce_vote *vote, nce_clusters *clusters)
{
    const size_t size = vote->views->rows * vote->k;
    size_t *labels;
    double *misses;
    NCE_TRY(nce_context_progress(context, "placing prototypes", 0));
    NCE_TRY(nce_vote_labels(context, vote, &labels));
    NCE_NEW(context, misses, size);
    const bool is_tried[SPACES] = {true, vote->views->by_angle,
                                   vote->is_revised && vote->k <= sample->rows.cols};
    for (space kind = PLAIN; kind < SPACES; kind++) {
        if (!is_tried[kind])
            continue;
        nce_clusters trial = {NCE_PROTOTYPES, vote->k, 1, .converged = true};
        NCE_TRY(place_prototypes(context, sample, vote, labels, kind, &trial.prototypes));
        NCE_TRY(nce_clusters_posterior(context, &trial, &sample->rows, misses, NULL));
        nce_add_scaled(misses, -1, vote->posterior, size);
        trial.objective = nce_dot(misses, misses, size);
        *clusters = kind == PLAIN || trial.objective < clusters->objective ? trial : *clusters;
    }
    return NCE_OK;
}

/* By how much cluster c must rise to win a row whose own cluster can spare it. */
static double shortfall(const double *posterior, size_t rows, size_t k, size_t c,
                        const size_t *labels, double *sizes)
{
    double ratio = 1e-30;
    size_t row = 0;
    for (size_t i = 0; i < rows; i++)
        if (sizes[labels[i]] > 1 && posterior[i * k + c] > ratio * posterior[i * k + labels[i]]) {
            ratio = posterior[i * k + c] / posterior[i * k + labels[i]];
            row = i;
        }
    sizes[labels[row]] -= 1;
    return 0.01 - log(ratio);
}

static void raise_cluster(nce_clusters *self, size_t cols, size_t c, double rise)
{
    for (size_t m = 0; self->lines && m < self->members; m++)
        self->lines[(m * self->k + c + 1) * (cols + 1) - 1] += rise;
    for (size_t p = 0; p < self->prototypes.count; p++) {
        double *share = self->prototypes.values + p * self->k + c;
        *share =
            fmin(1 / LEAST_SHARE, fmax(*share, LEAST_SHARE * LEAST_SHARE) * exp(fmin(rise, 10)));
    }
}

nce_status nce_fill_empty_clusters(nce_context *context, const nce_subsample *self, size_t count,
                                   nce_clusters *clusters)
{
    const size_t k = clusters->k, rows = self->rows.rows;
    nce_allocation *mark = nce_memory_mark(context);
    double *posterior, *sizes;
    size_t *labels;
    NCE_NEW(context, posterior, rows * k);
    NCE_NEW(context, sizes, k);
    NCE_NEW(context, labels, rows);
    for (size_t round = 0, empty = 1; empty && round < MOST_RAISES; round++) {
        NCE_TRY(nce_clusters_posterior(context, clusters, &self->rows, posterior, NULL));
        memset(sizes, 0, k * sizeof *sizes);
        for (size_t i = 0; i < rows; i++)
            sizes[labels[i] = nce_argmax(posterior + i * k, k)] += 1;
        for (size_t c = empty = 0; c < count; c++) {
            const double rise = sizes[c] == 0 ? shortfall(posterior, rows, k, c, labels, sizes) : 0;
            if (rise > 0)
                raise_cluster(clusters, self->rows.cols, c, rise);
            empty += rise > 0;
        }
    }
    nce_memory_release(context, mark);
    return NCE_OK;
}
