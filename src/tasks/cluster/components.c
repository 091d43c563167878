/* The mixture of Matsuda and Hyvärinen (2019):
 * G = logsumexp_k(θ_k · f + c_k) − logsumexp_l a_l(f). */
#include "core/linalg.h"
#include "models/mixture.h"
#include "stats/labels.h"
#include "tasks/cluster/clustering.h"

#include <math.h>
#include <string.h>

/* The starts at a low rank. The last has the anchors of the first, less their part in the axes.
 * Blends have only the first: they fit any grouping of the classes, so the loss could not choose.
 */
enum { BY_FEATURES, BY_CLASSES, LESS_AXES, STARTS };

static const nce_stopping STOPPING = {.rough = 0.1, .fine = 1e-5, .evaluations = 1000};

static void set_starts(const nce_clustering *self, const nce_design *columns, size_t rank,
                       size_t starts, double *theta)
{
    const size_t k = columns->k, size = columns->anchors + rank + 1;
    for (size_t start = 0; start < starts; start++)
        for (size_t c = 0; c < k; c++, theta += size) {
            const size_t anchor = start == BY_CLASSES ? k + c : c;
            theta[anchor] = 1;
            for (size_t r = 0; start == LESS_AXES && r < rank; r++)
                theta[columns->anchors + r] =
                    -nce_dot(self->sample.axes.directions + r * self->cols,
                             columns->lines + anchor * (self->cols + 1), self->cols);
        }
}

/* The ridge acts on projections that are divided by the root of their mean variance. */
static void set_penalties(const nce_clustering *self, const nce_design *columns, size_t rank,
                          double *ridge, double *scales)
{
    double strength = 0;
    for (size_t r = 0; r < rank; r++)
        strength += self->sample.axes.variances[r] / (double)rank;
    strength *= isnan(self->options->ridge) ? 0.5 : self->options->ridge;
    const double information = 0.1 * (double)self->sources->rows / (double)columns->k;
    for (size_t c = 0, j = 0; c < columns->k; c++) {
        j += columns->anchors;
        for (size_t r = 0; r < rank; r++, j++) {
            ridge[j] = strength;
            scales[j] = 1 / (information * self->sample.axes.variances[r] + 2 * strength);
        }
        scales[j++] = 1 / information;
    }
}

static void add_member(nce_clusters *self, const nce_minimum *minimum)
{
    self->members++;
    self->objective += (minimum->loss - self->objective) / (double)self->members;
    self->least_objective = fmin(self->least_objective, minimum->loss);
    self->converged &= minimum->decrement < NCE_CONVERGED;
}

static nce_status fit_member(nce_context *context, const nce_clustering *self, nce_design *columns,
                             size_t rank, nce_clusters *clusters)
{
    const size_t k = columns->k, cols = columns->anchors + rank, width = self->cols + 1;
    const size_t starts = columns->blends ? 1 : STARTS;
    nce_model linear;
    NCE_TRY(nce_model_new(context, &(nce_definition){&nce_linear, cols}, starts * k, &linear));
    nce_model mixture = nce_mixture_of(&linear, k);
    double *theta, *ridge, *scales;
    NCE_NEW(context, theta, starts * mixture.size);
    NCE_NEW(context, ridge, mixture.size);
    NCE_NEW(context, scales, mixture.size);
    set_starts(self, columns, rank, starts, theta);
    set_penalties(self, columns, rank, ridge, scales);
    for (size_t s = 0; s < self->count; s++)
        columns->sources[s].cols = cols;
    const nce_objective objective = {
        &mixture, &nce_contrastive, columns->sources, self->count, ridge, scales};
    nce_minimum minimum;
    NCE_TRY(nce_objective_minimize(context, &objective, theta, starts, STOPPING, &minimum));

    for (size_t c = 0; c < k; c++) {
        const double *component = minimum.theta + c * (cols + 1);
        double *line = clusters->lines + (clusters->members * k + c) * width;
        nce_multiply(line, component, columns->lines, 1, cols, width);
        line[self->cols] += component[cols];
    }
    if (columns->blends)
        memcpy(clusters->blends + clusters->members * k * clusters->classes, columns->blends,
               k * clusters->classes * sizeof(double));
    add_member(clusters, &minimum);
    return NCE_OK;
}

/* Orders the newest member's components to agree best with `total`, the sum of the others'
 * posteriors on the sample, and adds its own. */
static nce_status align_member(nce_context *context, const nce_clustering *self,
                               nce_clusters *clusters, double *total)
{
    const size_t k = clusters->k, rows = self->sample.rows.rows, member = clusters->members - 1;
    nce_clusters newest = *clusters;
    newest.members = 1;
    newest.lines += member * k * (self->cols + 1);
    newest.blends += member * k * clusters->classes;
    double *posterior, *agreement;
    size_t *order;
    NCE_NEW(context, posterior, rows * k);
    NCE_NEW(context, agreement, k * k);
    NCE_NEW(context, order, k);
    NCE_TRY(nce_clusters_posterior(context, &newest, &self->sample.rows, posterior, NULL));
    nce_multiply_at(agreement, total, posterior, k, rows, k);
    NCE_TRY(nce_match(context, agreement, k, order));
    for (size_t i = 0; i < rows; i++)
        for (size_t c = 0; c < k; c++)
            total[i * k + c] += posterior[i * k + order[c]];
    return nce_clusters_reorder(context, clusters, self->cols, member, order);
}

static nce_status new_clusters(nce_context *context, size_t k, size_t members, size_t cols,
                               nce_clusters *self)
{
    *self = (nce_clusters){.k = k, .least_objective = INFINITY, .converged = true};
    NCE_NEW(context, self->lines, members * k * (cols + 1));
    return NCE_OK;
}

nce_status nce_fit_at_ranks(nce_context *context, const nce_clustering *self,
                            const nce_kmeans *kmeans, const size_t *ranks, size_t count,
                            bool blended, nce_clusters *clusters)
{
    NCE_TRY(new_clusters(context, kmeans->k, count, self->cols, clusters));
    clusters->classes = blended ? self->head.classes : 0;
    clusters->head = self->head.lines;
    NCE_NEW(context, clusters->blends, count * kmeans->k * clusters->classes);
    nce_allocation *mark = nce_memory_mark(context);
    nce_design columns;
    double *total;
    NCE_NEW(context, total, self->sample.rows.rows * kmeans->k);
    NCE_TRY(nce_make_design(context, self, kmeans, ranks[count - 1], blended, &columns));
    for (size_t m = 0; m < count; m++) {
        if (count > 1)
            NCE_TRY(nce_begin_part(context, "fitting the clusters", m, count));
        NCE_TRY(fit_member(context, self, &columns, ranks[m], clusters));
        NCE_TRY(align_member(context, self, clusters, total));
    }
    nce_memory_release(context, mark);
    return NCE_OK;
}

nce_status nce_fit_at_full_rank(nce_context *context, const nce_clustering *self,
                                const nce_kmeans *kmeans, nce_clusters *clusters)
{
    const size_t k = kmeans->k, starts = kmeans->starts;
    NCE_TRY(new_clusters(context, k, 1, self->cols, clusters));
    nce_model linear;
    NCE_TRY(
        nce_model_new(context, &(nce_definition){&nce_linear, self->cols}, starts * k, &linear));
    nce_model mixture = nce_mixture_of(&linear, k);
    double *theta, *ridge, *scales;
    NCE_NEW(context, theta, starts * mixture.size);
    NCE_NEW(context, ridge, mixture.size);
    NCE_NEW(context, scales, mixture.size);
    for (size_t j = 0; j < mixture.size; j++) {
        const bool is_weight = (j + 1) % (self->cols + 1) != 0;
        ridge[j] = is_weight && !isnan(self->options->ridge) ? self->options->ridge : 0;
        scales[j] = 1;
    }
    nce_kmeans by_classes;
    NCE_TRY(nce_group_by_classes(context, self, kmeans, &by_classes));
    for (size_t s = 0; s < starts; s++)
        NCE_TRY(nce_find_anchors(context, self, s % 2 ? &by_classes : kmeans, s,
                                 theta + s * mixture.size, NULL));

    NCE_TRY(nce_context_progress(context, "fitting the clusters", 0));
    const nce_objective objective = {&mixture, &nce_contrastive, self->sources, self->count, ridge,
                                     scales};
    const nce_stopping stopping = {STOPPING.rough, STOPPING.fine, 5000};
    nce_minimum minimum;
    NCE_TRY(nce_objective_minimize(context, &objective, theta, starts, stopping, &minimum));
    memcpy(clusters->lines, minimum.theta, mixture.size * sizeof *theta);
    add_member(clusters, &minimum);
    return NCE_OK;
}
