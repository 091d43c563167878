#include "inference/information.h"

#include "core/linalg.h"
#include "engine/large_product.h"
#include "inference/factored.h"
#include "inference/leverages.h"

#include <math.h>
#include <string.h>

/* Over this many parameters, rows' vectors are stored a batch at a time for one large product. */
enum { MOST_IN_BLOCKS = 500, BATCH = 1024, GRAIN = 64 };
/* The share by which a sample's weight may change. H then moves by a thirtieth of its own noise. */
static const double SLACK = 0.1;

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

/* The scores come first in the scratch. */
static derivatives differentiate(const nce_objective *objective, const nce_block *block)
{
    const nce_model *model = objective->model;
    const size_t n = block->padded;
    double *own = block->scratch + (model->size + nce_mixture_count(model)) * n;
    const derivatives self = {own,         own + n,        own + 2 * n,
                              own + 3 * n, block->scratch, own + (3 + model->work) * n};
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
    const derivatives rows = differentiate(objective, block);
    objective->estimator->second_derivatives(block, rows.weights, rows.first, rows.second);
    nce_mixture_add_hessian(objective->model, block, rows.work, rows.scores, rows.first,
                            rows.second, rows.spare, hessian);
}

static bool takes_batches(const nce_objective *objective, const nce_source *source)
{
    return objective->model->size > MOST_IN_BLOCKS && !source->only_for_jobs;
}

static nce_status add_gram(nce_context *context, const nce_objective *objective,
                           const nce_source *vectors, double *square)
{
    const size_t m = vectors->cols;
    return nce_large_product(context,
                             (nce_product){m, m, vectors->rows, vectors->values, vectors->values,
                                           square, vectors->stride, vectors->stride, m, true},
                             NCE_ONLY_LOWER | (objective->in_floats ? NCE_IN_FLOATS : 0));
}

/* Moves the vector of each row that has a group into that group's row. Returns whether any is left.
 */
static bool pool(const nce_source *batch, const size_t *groups, const nce_source *pooled)
{
    bool left = false;
    for (size_t j = 0; j < batch->cols; j++)
        for (size_t i = 0; i < batch->rows; i++) {
            left |= groups[i] == SIZE_MAX;
            if (groups[i] == SIZE_MAX)
                continue;
            nce_source_column(pooled, j)[groups[i]] += nce_source_column(batch, j)[i];
            nce_source_column(batch, j)[i] = 0;
        }
    return left;
}

/* The job leaves a vector for each row. This adds their outer products to a lower triangle, but for
 * those that go to their groups' rows of `pooled`. */
static nce_status run_in_batches(nce_context *context, const nce_objective *objective, nce_job job,
                                 const nce_source *source, size_t side, const size_t *groups,
                                 const nce_source *pooled, double *square)
{
    const size_t most =
        source->only_for_jobs ? source->rows : nce_max(BATCH, (1 << 20) / side / BATCH * BATCH);
    nce_allocation *mark = nce_memory_mark(context);
    nce_source batch;
    double *sums;
    NCE_TRY(nce_source_new(context, NCE_COLUMNS, nce_min(most, source->rows), side, &batch));
    NCE_NEW(context, sums, job.sums);
    job.target = &batch;
    job.grain = side > MOST_IN_BLOCKS && !source->only_for_jobs ? GRAIN : 0;
    for (size_t first = 0; first < source->rows; first += most) {
        nce_source part = *source;
        part.rows = batch.rows = nce_min(most, source->rows - first);
        part.values = nce_source_column(source, 0) + first;
        part.counts = source->counts ? source->counts + first : NULL;
        part.censored = source->censored ? source->censored + first : NULL;
        part.offset = source->offset ? source->offset + first : NULL;
        NCE_TRY(nce_begin_part(context, context->at.stage, first / most,
                               (source->rows + most - 1) / most));
        NCE_TRY(nce_run(context, &job, &part, 1, sums));
        if (!groups || pool(&batch, groups + first, pooled))
            NCE_TRY(add_gram(context, objective, &batch, square));
    }
    nce_memory_release(context, mark);
    return NCE_OK;
}

/* Where log p is linear in θ, a row's term in H is the outer product of this vector. */
static void root_block(const void *arguments, const nce_block *block, double *sums)
{
    (void)sums;
    const nce_objective *objective = arguments;
    const derivatives rows = differentiate(objective, block);
    objective->estimator->second_derivatives(block, rows.weights, rows.first, rows.second);
    nce_block_map(block, NCE_SQRT, rows.second, rows.second);
    for (size_t j = 0, n = block->padded; j < objective->model->size; j++)
        block->kernels->multiply(rows.scores + j * n, rows.scores + j * n, rows.second, n);
}

/* Each of the likelihood's data has its weight times minus its scores as its gradient. */
static bool is_factored(const nce_objective *objective, const nce_source *source)
{
    return objective->estimator == &nce_likelihood && source->is_data && !objective->basis &&
           nce_has_factored_scores(objective->model);
}

/* A posterior sums to 1, so a component's own square of H is minus those between it and the rest.
 */
static nce_status find_factored_curvature(nce_context *context, const nce_objective *objective,
                                          double *hessian)
{
    const size_t m = objective->model->size, width = m / nce_mixture_count(objective->model);
    NCE_TRY(nce_factored_gram(context, objective->model, objective->sources, true, hessian));
    for (size_t i = 0; i < m; i++)
        for (size_t at = 0, own = i / width * width; at < m; at += width)
            if (at != own)
                nce_add_scaled(hessian + i * m + own, -1, hessian + i * m + at, width);
    return NCE_OK;
}

/* The likelihood's first derivative in log p is also its second on the noise, and minus the row's
 * weight on the data. */
static void weight_block(const void *arguments, const nce_block *block, double *sums)
{
    (void)sums;
    const nce_objective *objective = arguments;
    double *slopes = block->scratch, *work = slopes + block->padded;
    objective->model->family->forward(objective->model, block, work, slopes);
    objective->estimator->loss(block, slopes, 1, work);
    nce_block_map(block, NCE_ABS, slopes, slopes);
}

/* Adds the outer products of the scores with those weights, if the model has a quicker way. */
static nce_status add_own_products(nce_context *context, const nce_objective *objective,
                                   const nce_source *source, double *square, bool *done)
{
    const nce_model *part = nce_mixture_component(objective->model);
    *done = false;
    if (!part->family->add_products || objective->estimator != &nce_likelihood ||
        objective->basis || !takes_batches(objective, source))
        return NCE_OK;
    nce_allocation *mark = nce_memory_mark(context);
    nce_source weights;
    NCE_TRY(nce_source_new(context, NCE_COLUMNS, source->rows, 1, &weights));
    const nce_job job = {weight_block, objective, 0, 5 + objective->model->work,
                         .target = &weights};
    NCE_TRY(nce_run(context, &job, source, 1, NULL));
    NCE_TRY(part->family->add_products(context, part, source, weights.values,
                                       source->is_data ? 0 : SLACK, square, done));
    nce_memory_release(context, mark);
    return NCE_OK;
}

/* The likelihood's data add no curvature to one component that is linear in θ. */
static nce_status sum_curvatures(nce_context *context, const nce_objective *objective,
                                 double *hessian)
{
    const nce_model *model = objective->model, *part = nce_mixture_component(model);
    const size_t m = model->size, k = nce_mixture_count(model);
    const bool is_linear = k == 1 && part->convex,
               skips = k == 1 && (objective->normalizer.kind == NCE_EXACT_Z ||
                                  (is_linear && objective->estimator == &nce_likelihood));
    const nce_source *sources = objective->sources + skips;
    const size_t count = objective->count - skips;
    if (k > 1 && count == 1 && is_factored(objective, sources))
        return find_factored_curvature(context, objective, hessian);
    nce_job job = {hessian_block, objective, m * m, scratch_for(model)};
    if (!part->family->information &&
        !(is_linear && count && takes_batches(objective, sources + count - 1)))
        return nce_run(context, &job, sources, count, hessian);
    NCE_TRY(nce_large_clear(context, hessian, m));
    if (part->family->information)
        return part->family->information(context, part, sources, hessian, m);
    job = (nce_job){root_block, objective, 0, job.scratch};
    for (size_t s = 0; s < count; s++) {
        bool done;
        NCE_TRY(add_own_products(context, objective, sources + s, hessian, &done));
        if (!done)
            NCE_TRY(run_in_batches(context, objective, job, sources + s, m, NULL, NULL, hessian));
    }
    return NCE_OK;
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
    nce_allocation *mark = nce_memory_mark(context);
    double *missing = NULL;
    if (objective->completions)
        NCE_TRY(nce_missing_information(context, objective, theta, &missing));
    NCE_TRY(sum_curvatures(context, objective, hessian));
    objective->model->order = 1;
    if (objective->normalizer.kind == NCE_EXACT_Z)
        NCE_TRY(add_exact_normalizer(context, objective, theta, hessian));
    for (size_t j = 0; missing && j < m; j++)
        nce_add_scaled(hessian + j * m, -1, missing + j * nce_variance_side(objective->model),
                       j + 1);
    nce_memory_release(context, mark);
    NCE_TRY(nce_large_mirror(context, hessian, m, 1));
    for (size_t j = 0; objective->ridge && j < m; j++)
        hessian[j * m + j] += 2 * objective->ridge[j];
    return NCE_OK;
}

/* The sums are the total of the rows' vectors, and with several components, each one's total of the
 * scores. Unless the vectors are `stored`, their outer products follow. */
typedef struct spreading {
    const nce_objective *objective;
    size_t side;
    enum { ONLY_TOTALS, WITH_PRODUCTS, AS_ROOTS, AS_SHARES } output;
    const double *mean; /* for those two, which leave the vectors centred */
} spreading;

static size_t count_totals(const spreading *self)
{
    return (1 + self->side - self->objective->model->size) * self->side;
}

static void variance_block(const void *arguments, const nce_block *block, double *sums)
{
    const spreading *self = arguments;
    const size_t n = block->padded, m = self->objective->model->size, side = self->side,
                 k = side - m;
    const derivatives rows = differentiate(self->objective, block);
    double *posterior = rows.scores + m * n;
    for (size_t i = 0; i < k * n; i++)
        posterior[i] = block->source->is_data ? rows.work[i] : 0;
    const nce_block scores = nce_block_of_vectors(block, rows.scores, side);
    for (size_t c = 0; c < k; c++)
        block->kernels->multiply(rows.spare + c * n, posterior + c * n, rows.weights, n);
    if (k && block->source->is_data)
        nce_block_accumulate(&scores, rows.spare, k, sums + side, side);
    for (size_t i = 0; i < n; i++)
        rows.first[i] = rows.weights[i] > 0 ? rows.first[i] / rows.weights[i] : 0;
    for (size_t j = 0; j < m; j++)
        block->kernels->multiply(rows.scores + j * n, rows.scores + j * n, rows.first, n);
    nce_block_accumulate(&scores, rows.weights, 1, sums, 0);
    if (self->output == WITH_PRODUCTS)
        nce_block_add_gram(block, rows.scores, side, rows.weights, rows.spare,
                           sums + count_totals(self), side);
    if (self->output == AS_ROOTS)
        nce_block_map(block, NCE_SQRT, rows.weights, rows.weights);
    for (size_t j = 0; self->output >= AS_ROOTS && j < side; j++) {
        block->kernels->shift(rows.scores + j * n, -self->mean[j], n);
        block->kernels->multiply(rows.scores + j * n, rows.scores + j * n, rows.weights, n);
    }
}

/* What that job gives WITH_PRODUCTS. A component's posterior is the score of its c. */
static nce_status sum_factored(nce_context *context, const spreading *self,
                               const nce_source *source, double *sums)
{
    const nce_model *model = self->objective->model;
    const size_t m = model->size, side = self->side, width = m / nce_mixture_count(model);
    double *gram, *products = sums + count_totals(self);
    if (side == m)
        gram = products;
    else
        NCE_NEW(context, gram, m * m);
    NCE_TRY(nce_factored_gram(context, model, source, false, gram));
    for (size_t c = 0; c < m / width; c++) {
        const double *own = gram + ((c + 1) * width - 1) * m;
        nce_add_scaled(sums, -1, own, m);
        if (side == m)
            return NCE_OK;
        double *totals = memcpy(sums + (1 + c) * side, own, m * sizeof *own);
        for (size_t other = 0; other < side - m; other++)
            sums[m + c] += totals[m + other] = products[(m + c) * side + m + other] =
                own[(other + 1) * width - 1];
        nce_add_scaled(products + (m + c) * side, -1, own, m);
    }
    for (size_t j = 0; j < m; j++)
        memcpy(products + j * side, gram + j * m, m * sizeof *gram);
    return NCE_OK;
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

/* A group's rows are summed before they are squared. A row with a sampling weight is a group of its
 * own. */
static nce_status add_centred(nce_context *context, nce_job job, spreading *pass,
                              const nce_source *source, nce_grouping grouping, double *variance)
{
    const nce_leverages *leverages = grouping.leverages;
    const size_t count = leverages ? leverages->unit_count : grouping.count;
    nce_source pooled;
    double *shares;
    NCE_TRY(nce_source_new(context, NCE_COLUMNS, count, pass->side, &pooled));
    pass->output = grouping.groups || grouping.is_weighted_sample ? AS_SHARES : AS_ROOTS;
    NCE_TRY(run_in_batches(context, pass->objective, job, source, pass->side,
                           leverages ? leverages->units : grouping.groups, &pooled, variance));
    for (size_t j = 0; source->outside > 0 && j < pass->side; j++)
        nce_add_scaled(variance + j * pass->side, source->outside * source->weight * pass->mean[j],
                       pass->mean, j + 1);
    if (!count)
        return NCE_OK;
    NCE_TRY(leverages ? nce_restore_gradients(context, leverages, &pooled)
                      : nce_group_shares(context, source, grouping, &shares));
    for (size_t g = 0; !leverages && g < count; g++)
        shares[g] = 1 / sqrt((grouping.frequencies ? grouping.frequencies[g] : 1) - shares[g]);
    for (size_t j = 0; !leverages && j < pass->side; j++)
        for (size_t g = 0; g < count; g++)
            nce_source_column(&pooled, j)[g] *= shares[g];
    return add_gram(context, pass->objective, &pooled, variance);
}

static nce_status add_variance(nce_context *context, spreading pass, const nce_source *source,
                               nce_grouping grouping, double *variance, double *weight_jacobian)
{
    const size_t side = pass.side, m = pass.objective->model->size, totals = count_totals(&pass);
    const double mass = nce_total_weight(source, 1);
    const bool pools = grouping.groups || grouping.is_weighted_sample ||
                       (grouping.leverages && grouping.leverages->unit_count),
               factored = is_factored(pass.objective, source),
               stored = pools || (!factored && takes_batches(pass.objective, source));
    bool done = false;
    if (!pools && source->is_data && source == pass.objective->sources)
        NCE_TRY(add_own_products(context, pass.objective, source, variance, &done));
    if (done) { /* c's score is 1, so its row has the totals */
        const double *last = variance + (m - 1) * m;
        for (size_t j = 0; j < m; j++)
            nce_add_scaled(variance + j * m, -last[j] / last[m - 1], last, j + 1);
        return NCE_OK;
    }
    const nce_job job = {variance_block, &pass, totals + (stored ? 0 : side * side),
                         scratch_for(pass.objective->model)};
    double *sums;
    NCE_NEW(context, sums, job.sums);
    pass.output = stored ? ONLY_TOTALS : WITH_PRODUCTS;
    NCE_TRY(factored && !stored ? sum_factored(context, &pass, source, sums)
                                : nce_run(context, &job, source, 1, sums));
    find_slopes(sums + side, m, side - m, mass, weight_jacobian);
    nce_scale(sums, 1 / mass, side);
    pass.mean = sums;
    if (stored)
        return add_centred(context, job, &pass, source, grouping, variance);
    for (size_t j = 0; j < side; j++) {
        nce_add_scaled(variance + j * side, 1, sums + totals + j * side, j + 1);
        nce_add_scaled(variance + j * side, -sums[j] * mass, sums, j + 1);
    }
    return NCE_OK;
}

nce_status nce_lower_row_variance(nce_context *context, const nce_objective *objective,
                                  nce_grouping grouping, const double *theta, double *variance,
                                  double *weight_jacobian)
{
    const size_t m = objective->model->size, side = nce_variance_side(objective->model);
    nce_model_load(objective->model, theta, 1, m);
    if (objective->completions)
        return nce_variance_of_owners(context, objective, grouping, theta, variance,
                                      weight_jacobian);
    memset(weight_jacobian, 0, (side - m) * m * sizeof *weight_jacobian);
    for (const nce_source *source = objective->sources;
         source < objective->sources + objective->count; source++) {
        nce_allocation *mark = nce_memory_mark(context);
        if (!source->is_grid)
            NCE_TRY(add_variance(context, (spreading){objective, side}, source,
                                 source->is_data ? grouping : (nce_grouping){0}, variance,
                                 weight_jacobian));
        if (source == objective->sources && !grouping.groups && !grouping.leverages)
            for (size_t j = 0; j < side; j++)
                nce_scale(variance + j * side, 1 + 1 / fmax(1, nce_count_units(source) - 1), j + 1);
        nce_memory_release(context, mark);
    }
    return NCE_OK;
}

nce_status nce_row_variance(nce_context *context, const nce_objective *objective,
                            nce_grouping grouping, const double *theta, double *variance,
                            double *weight_jacobian)
{
    const size_t side = nce_variance_side(objective->model);
    NCE_TRY(nce_large_clear(context, variance, side));
    NCE_TRY(nce_lower_row_variance(context, objective, grouping, theta, variance, weight_jacobian));
    return nce_large_mirror(context, variance, side, 1);
}
