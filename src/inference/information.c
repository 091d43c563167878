#include "inference/information.h"

#include "core/linalg.h"

#include <math.h>
#include <string.h>

/* What both jobs know of a block's rows. */
typedef struct derivatives {
    double *weights, *first; /* the derivative of a row's loss in log p, for its whole weight */
    double *second, *work, *scores, *spare;
} derivatives;

/* The scores have room for a posterior after them. */
static size_t scratch_for(const nce_model *model)
{
    return 3 + model->work + 2 * (model->size + nce_mixture_count(model)) + 4;
}

static derivatives differentiate(const nce_objective *objective, const nce_block *block,
                                 double *scratch)
{
    const nce_model *model = objective->model;
    const size_t n = block->padded;
    derivatives self = {scratch, scratch + n, scratch + 2 * n, scratch + 3 * n};
    self.scores = self.work + model->work * n;
    self.spare = self.scores + (model->size + nce_mixture_count(model)) * n;
    nce_block_weights(block, self.weights);
    model->family->forward(model, block, self.work, self.first);
    objective->estimator->loss(block, self.first, 1, self.spare);
    model->family->scores(model, block, self.work, objective->basis ? self.spare : self.scores);
    if (objective->basis) {
        const nce_block plain = nce_block_of_vectors(block, self.spare, model->size);
        nce_block_project(
            &plain, &(nce_directions){model->size, model->size, model->size, objective->basis},
            NULL, self.scores);
    }
    return self;
}

static void hessian_block(const void *arguments, const nce_block *block, double *hessian)
{
    const nce_objective *objective = arguments;
    const derivatives rows = differentiate(objective, block, block->scratch);
    objective->estimator->second_derivatives(block, rows.weights, rows.first, rows.second);
    nce_mixture_add_hessian(objective->model, block, rows.work, rows.scores, rows.first,
                            rows.second, rows.spare, hessian);
}

static nce_status add_exact_normalizer(nce_context *context, const nce_objective *objective,
                                       const double *theta, double *hessian)
{
    const size_t m = objective->model->size, width = m / nce_mixture_count(objective->model);
    nce_allocation *mark = nce_memory_mark(context);
    double *gradient, *turned, *half;
    NCE_NEW(context, gradient, m);
    NCE_NEW(context, turned, m);
    NCE_TRY(nce_add_normalizer(context, objective->normalizer, objective->model, theta, NULL,
                               gradient, hessian));
    if (objective->basis) {
        NCE_NEW(context, half, m * m);
        nce_mirror_lower(hessian, m);
        nce_multiply(half, objective->basis, hessian, m, m, m);
        nce_multiply_bt(hessian, half, objective->basis, m, m, m);
        nce_multiply(turned, objective->basis, gradient, m, m, 1);
    }
    const double *along = objective->basis ? turned : gradient;
    for (size_t i = 0, at = 0; i < m; at = ++i / width * width)
        if (gradient[at + width - 1] > 0)
            nce_add_scaled(hessian + i * m + at, along[i] / gradient[at + width - 1], along + at,
                           i - at + 1);
    nce_memory_release(context, mark);
    return NCE_OK;
}

nce_status nce_hessian(nce_context *context, const nce_objective *objective, const double *theta,
                       double *hessian)
{
    const size_t m = objective->model->size;
    objective->model->order = 2;
    nce_model_load(objective->model, theta, 1, m);
    const nce_job job = {hessian_block, objective, m * m, scratch_for(objective->model)};
    /* With one component in closed form, the data add no curvature. */
    const bool flat =
        objective->normalizer.kind == NCE_EXACT_Z && nce_mixture_count(objective->model) == 1;
    NCE_TRY(nce_run(context, &job, objective->sources, flat ? 0 : objective->count, hessian));
    objective->model->order = 1;
    if (objective->normalizer.kind == NCE_EXACT_Z)
        NCE_TRY(add_exact_normalizer(context, objective, theta, hessian));
    nce_mirror_lower(hessian, m);
    for (size_t j = 0; objective->ridge && j < m; j++)
        hessian[j * m + j] += 2 * objective->ridge[j];
    return NCE_OK;
}

/* The sums are the outer products, the total, and each component's total of the scores. It
 * leaves each row's weighted share of that total. */
static void variance_block(const void *arguments, const nce_block *block, double *sums)
{
    const nce_objective *objective = arguments;
    const size_t n = block->padded, m = objective->model->size,
                 k = nce_mixture_count(objective->model);
    const size_t side = m + k;
    const derivatives rows = differentiate(objective, block, block->scratch + side * n);
    double *posterior = rows.scores + m * n;
    for (size_t i = 0; i < k * n; i++)
        posterior[i] = block->source->is_data && k > 1 ? rows.work[i] : 0;
    const nce_block scores = nce_block_of_vectors(block, rows.scores, side);
    if (block->source->is_data) {
        for (size_t c = 0; c < k; c++)
            block->kernels->multiply(rows.spare + c * n, posterior + c * n, rows.weights, n);
        nce_block_accumulate(&scores, rows.spare, k, sums + (side + 1) * side, side);
    }
    for (size_t i = 0; i < n; i++)
        rows.first[i] = rows.weights[i] > 0 ? rows.first[i] / rows.weights[i] : 0;
    for (size_t j = 0; j < m; j++)
        block->kernels->multiply(rows.scores + j * n, rows.scores + j * n, rows.first, n);
    nce_block_add_gram(block, rows.scores, side, rows.weights, rows.spare, sums, side);
    nce_block_accumulate(&scores, rows.weights, 1, sums + side * side, 0);
    for (size_t j = 0; j < side; j++)
        block->kernels->multiply(block->scratch + j * n, rows.scores + j * n, rows.weights, n);
}

/* With scores s, the posterior r_c has the derivative (s within component c) − r_c s. */
static void find_slopes(const double *totals, size_t m, size_t k, double mass,
                        double *weight_jacobian)
{
    for (size_t c = 0; c < k; c++)
        for (size_t j = 0; j < m; j++) {
            weight_jacobian[c * m + j] -= totals[c * (m + k) + j] / mass;
            weight_jacobian[j * k / m * m + j] += totals[c * (m + k) + j] / mass;
        }
}

/* Replaces the outer products of rows by those of groups, with the correction of Stata and
 * statsmodels. */
static nce_status pool_groups(nce_context *context, const nce_source *data,
                              const nce_source *shares, nce_grouping grouping, double *sums)
{
    const size_t side = shares->cols, count = grouping.groups ? grouping.count : data->rows;
    const double *total = sums + side * side, rows = nce_total_weight(data, 1),
                 groups = (double)count;
    double *pooled;
    NCE_NEW(context, pooled, count * side);
    for (size_t i = 0; i < data->rows; i++)
        for (size_t j = 0; j < side; j++)
            pooled[(grouping.groups ? grouping.groups[i] : i) * side + j] +=
                nce_source_column(shares, j)[i] -
                total[j] * (data->counts ? data->counts[i] : 1) / rows;
    nce_multiply_at(sums, pooled, pooled, side, count, side);
    if (grouping.groups)
        nce_scale(sums, groups / (groups - 1) * (rows - 1) / fmax(1, rows - grouping.parameters),
                  side * side);
    return NCE_OK;
}

nce_status nce_row_variance(nce_context *context, const nce_objective *objective,
                            nce_grouping grouping, const double *theta, double *variance,
                            double *weight_jacobian)
{
    const size_t m = objective->model->size, k = nce_mixture_count(objective->model), side = m + k;
    nce_model_load(objective->model, theta, 1, m);
    nce_job job = {variance_block, objective, (side + 1 + k) * side,
                   side + scratch_for(objective->model)};
    nce_source shares = {0};
    nce_allocation *mark = nce_memory_mark(context);
    double *sums;
    NCE_NEW(context, sums, job.sums);
    memset(variance, 0, side * side * sizeof *variance);
    memset(weight_jacobian, 0, k * m * sizeof *weight_jacobian);
    for (const nce_source *source = objective->sources;
         source < objective->sources + objective->count; source++) {
        if (source->is_grid)
            continue;
        job.target =
            source->is_data && (grouping.groups || grouping.is_weighted_sample) ? &shares : NULL;
        if (job.target)
            NCE_TRY(nce_source_new(context, NCE_COLUMNS, source->rows, side, &shares));
        NCE_TRY(nce_run(context, &job, source, 1, sums));
        const double *total = sums + side * side, mass = nce_total_weight(source, 1);
        for (size_t j = 0; j < side; j++)
            nce_add_scaled(sums + j * side, -total[j] / mass, total, side);
        if (job.target)
            NCE_TRY(pool_groups(context, source, &shares, grouping, sums));
        nce_add_scaled(variance, 1, sums, side * side);
        find_slopes(total + side, m, k, mass, weight_jacobian);
    }
    nce_mirror_lower(variance, side);
    nce_memory_release(context, mark);
    return NCE_OK;
}
