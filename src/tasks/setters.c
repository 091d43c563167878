/* The options as C programs make and set them. */
#include "tasks/cluster/clustering.h"
#include "tasks/fit/options.h"
#include "tasks/images/imaging.h"
#include "tasks/states/learning.h"

#include <nce/fields.h>
#include <stdlib.h>

/* NOLINTBEGIN(bugprone-macro-parentheses): the arguments are types and names of fields. */
#define LIFE_OF(task)                                                                              \
    nce_##task##_options *nce_##task##_options_new(void)                                           \
    {                                                                                              \
        return nce_begin_options(calloc(1, sizeof(nce_##task##_options)), #task);                  \
    }                                                                                              \
    void nce_##task##_options_free(nce_##task##_options *self)                                     \
    {                                                                                              \
        free(self);                                                                                \
    }
/* Each defines nce_TASK_set_NAME, which takes a value of each type for the field after it. */
#define SET(task, name, A, a)                                                                      \
    void nce_##task##_set_##name(nce_##task##_options *self, A first)                              \
    {                                                                                              \
        self->a = first;                                                                           \
    }
#define SET_2(task, name, A, a, B, b)                                                              \
    void nce_##task##_set_##name(nce_##task##_options *self, A first, B second)                    \
    {                                                                                              \
        self->a = first, self->b = second;                                                         \
    }
#define SET_3(task, name, A, a, B, b, C, c)                                                        \
    void nce_##task##_set_##name(nce_##task##_options *self, A first, B second, C third)           \
    {                                                                                              \
        self->a = first, self->b = second, self->c = third;                                        \
    }
/* NOLINTEND(bugprone-macro-parentheses) */

typedef const char *text;
typedef const nce_table *table;

LIFE_OF(fit)
SET(fit, model, text, model)
SET_2(fit, formula, text, logp, text, params)
SET_3(fit, function, nce_density_fn, function, void *, user, text, params)
SET(fit, differences, bool, differences)
SET(fit, gradient, nce_gradient_fn, gradient)
SET_2(fit, network, const double *, start, size_t, start_count)
SET(fit, bounds, text, bounds)
SET(fit, units, size_t, units)
SET_2(fit, k, size_t, k.least, size_t, k.most)
SET(fit, columns, text, columns)
SET(fit, weights, text, weights)
SET_2(fit, domain, text, domain, text, inside)
SET_2(fit, given, text, given, text, linear)
SET(fit, fixed, text, fix)
SET_2(fit, sampling, text, groups, text, sampling_weights)
SET_2(fit, questions, text, derive, text, test)
SET(fit, method, text, method)
SET_2(fit, chains, size_t, steps, size_t, leapfrogs)
SET_2(fit, monitor, nce_monitor_fn, monitor, void *, monitor_user)
SET(fit, noise, text, noise)
SET_2(fit, noise_fits, const nce_result *const *, noise_fits, size_t, noise_fit_count)
SET(fit, noise_ratio, double, nu)
SET_2(fit, noise_rows, table, noise_rows, text, noise_log_density)
SET(fit, restarts, size_t, restarts)
SET(fit, ridge, double, ridge)
SET(fit, sources, text, sources)
SET(fit, lasso, double, lasso)
SET(fit, reweighting, double, reweight)
SET(fit, check, bool, check)
SET_3(fit, errors, text, se, double, level, bool, covariance)
SET(fit, neighbours, table, neighbour_pairs)

nce_fit_options *nce_points_options_new(void)
{
    return nce_begin_options(nce_fit_options_new(), "points");
}

void nce_points_set_places(nce_fit_options *self, table window, table covariates)
{
    self->corners = window;
    self->covariates = covariates;
}

LIFE_OF(cluster)
SET_2(cluster, k, size_t, k.least, size_t, k.most)
SET(cluster, method, text, method)
SET(cluster, rank, size_t, rank)
SET_2(cluster, reference, table, reference, table, reference_labels)
SET(cluster, labels, table, labels)
SET_2(cluster, head, table, weight, table, bias)
SET(cluster, novel_classes, bool, novel_classes)
SET(cluster, restarts, size_t, restarts)
SET(cluster, ridge, double, ridge)

LIFE_OF(states)
SET_2(states, channels, text, channels, text, drop)
SET_2(states, band, double, band.low, double, band.high)
SET(states, segment, double, segment)
SET_3(states, network, size_t, dimensions, size_t, layers, size_t, components)
SET(states, epochs, size_t, epochs)
SET(states, smoothing, double, smooth)
SET(states, dwell, double, dwell)

nce_cluster_options *nce_states_clustering(nce_states_options *self)
{
    self->clustering.table = nce_options_of("cluster");
    return &self->clustering;
}

LIFE_OF(images)
SET_3(images, model, text, model, size_t, units, size_t, patch_size)
SET_2(images, network, size_t, dimensions, size_t, layers)
SET_2(images, field, size_t, filter_size, size_t, whitening_size)
SET(images, intensity, text, intensity)
SET(images, patches, size_t, patches)
SET_3(images, holdout, nce_picture_fn, holdout.read, void *, holdout.user, size_t, holdout.count)
SET(images, checkpoint, const nce_result *, checkpoint)
