#include "inference/information.h"

#include "core/linalg.h"
#include "models/mixture.h"

#include <math.h>
#include <string.h>

/* What both jobs know of a block's rows. */
typedef struct derivatives {
    double *first, *second; /* of a row's loss in G, for the row's whole weight */
    double *work, *scores, *spare;
} derivatives;

static size_t scratch_for(const nce_model *model)
{
    return 2 + model->work + 2 * model->size + 1;
}

static derivatives differentiate(const nce_problem *problem, const nce_block *block)
{
    const nce_model *model = problem->model;
    const size_t n = block->padded;
    derivatives self = {block->scratch, block->scratch + n, .work = block->scratch + 2 * n};
    self.scores = self.work + model->work * n;
    self.spare = self.scores + model->size * n;
    model->family->forward(model, block, self.work, self.first);
    problem->estimator->weigh(block, self.first, 1, self.spare);
    model->family->scores(model, block, self.work, self.scores);
    return self;
}

static void hessian_block(const void *arguments, const nce_block *block, double *hessian)
{
    const nce_problem *problem = arguments;
    const derivatives rows = differentiate(problem, block);
    for (size_t i = 0; i < block->padded; i++) /* h (1 − h) */
        rows.second[i] = fabs(rows.first[i]) * (1 - fabs(rows.first[i]) / block->source->weight);
    nce_mixture_add_hessian(problem->model, block, rows.work, rows.scores, rows.first, rows.second,
                            rows.spare, hessian);
}

nce_status nce_hessian(nce_context *context, const nce_problem *problem, const double *theta,
                       double *hessian)
{
    const size_t m = problem->model->size;
    nce_model_load(problem->model, theta, 1, m);
    const nce_job job = {hessian_block, problem, m * m, scratch_for(problem->model)};
    NCE_TRY(nce_run(context, &job, problem->sources, problem->count, hessian));
    nce_mirror_lower(hessian, m);
    for (size_t j = 0; problem->ridge && j < m; j++)
        hessian[j * m + j] += 2 * problem->ridge[j];
    return NCE_OK;
}

/* The sums are the outer products, then the gradient. */
static void variance_block(const void *arguments, const nce_block *block, double *sums)
{
    const nce_problem *problem = arguments;
    const size_t m = problem->model->size;
    const derivatives rows = differentiate(problem, block);
    for (size_t i = 0; i < block->padded; i++)
        rows.second[i] = rows.first[i] * rows.first[i] / block->source->weight;
    nce_block_add_gram(block, rows.scores, m, rows.second, rows.spare, sums, m);
    nce_source room;
    const nce_block scores = nce_block_of_vectors(block, rows.scores, m, &room);
    nce_block_accumulate(&scores, rows.first, 1, sums + m * m, 0);
}

nce_status nce_gradient_variance(nce_context *context, const nce_problem *problem,
                                 const double *theta, double *variance)
{
    const size_t m = problem->model->size;
    nce_model_load(problem->model, theta, 1, m);
    const nce_job job = {variance_block, problem, m * m + m, scratch_for(problem->model)};
    nce_allocation *mark = nce_memory_mark(context);
    double *sums;
    NCE_NEW(context, sums, job.sums);
    memset(variance, 0, m * m * sizeof *variance);
    for (size_t s = 0; s < problem->count; s++) {
        NCE_TRY(nce_run(context, &job, problem->sources + s, 1, sums));
        const double *gradient = sums + m * m, mass = nce_source_mass(problem->sources + s, 1);
        nce_add_scaled(variance, 1, sums, m * m);
        for (size_t j = 0; j < m; j++)
            nce_add_scaled(variance + j * m, -gradient[j] / mass, gradient, m);
    }
    nce_mirror_lower(variance, m);
    nce_memory_release(context, mark);
    return NCE_OK;
}
