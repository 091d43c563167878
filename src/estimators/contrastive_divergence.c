/* An update runs a short chain from each row x to x′. With Δ the change in the scores, Σ Δ stands
 * in for the gradient of minus the log-likelihood. For a right model and a reversible chain its
 * Jacobian is ½ Σ Δ Δᵀ, so the same chains tell how far to step. */
#include "estimators/contrastive_divergence.h"

#include "core/linalg.h"
#include "optim/averaging.h"

#include <math.h>
#include <string.h>

enum { AVERAGED = 200, MOST_UPDATES = 4000, JACOBIAN_ROWS = 1024 };
/* A score that the chains change by less than this share of its variance tells nothing. */
static const double UNMOVED = 1e-6;

/* The sums. After the gradient, and for some of the rows, come the lower triangle of Σ Δ Δᵀ and the
 * totals of each score and its square. */
enum { COVERED, SQUARES, GRADIENT };

typedef struct update {
    const nce_model *model;
    size_t round, period; /* one block in that many adds to the Jacobian */
} update;

/* It sees the rows, and then the chains' ends. */
static void compare_scores(const void *arguments, const nce_block *rows, size_t seen,
                           double *scratch, double *sums)
{
    const update *self = arguments;
    const nce_model *model = self->model;
    const size_t n = rows->padded, m = model->size;
    double *weights = scratch, *values = weights + n, *scores = values + n,
           *spare = scores + 2 * m * n, *work = spare + m * n;
    const bool covered = (rows->number + self->round) % self->period == 0;
    nce_block_weights(rows, weights);
    nce_block_map_with(rows, NCE_MULTIPLY, weights, weights, seen ? 1 : -1);
    model->family->forward(model, rows, work, values);
    model->family->gradient(model, rows, work, weights, sums + GRADIENT);
    sums[GRADIENT] += 0 * rows->kernels->sum(values, n); /* NaN unless all are finite */
    sums[SQUARES] += seen ? rows->kernels->dot(weights, weights, n) : 0;
    if (covered)
        model->family->scores(model, rows, work, scores + seen * m * n);
    if (!covered || !seen)
        return;
    sums[COVERED] += rows->kernels->sum(weights, n);
    for (size_t j = 0; j < m; j++) {
        double *totals = sums + GRADIENT + m * (m + 1) + 2 * j;
        rows->kernels->multiply(spare, scores + j * n, weights, n);
        totals[0] += rows->kernels->sum(spare, n);
        totals[1] += rows->kernels->dot(spare, scores + j * n, n);
    }
    rows->kernels->add_scaled(scores, -1, scores + m * n, m * n);
    nce_block_add_gram(rows, scores, m, weights, spare, sums + GRADIENT + m, m);
}

/* Leaves the penalized gradient and its Jacobian in the sums. */
static nce_status run_chains(nce_context *context, nce_divergence *cd, size_t round,
                             const double *theta, double *sums)
{
    nce_model *model = cd->objective.model;
    const nce_source *rows = &cd->rows;
    const size_t m = model->size;
    const update pass = {model, round, nce_max(1, rows->rows / nce_max(JACOBIAN_ROWS, 8 * m))};
    const nce_observer observer = {
        compare_scores,         &pass,         cd->steps, 2 + 3 * m + model->work,
        GRADIENT + m * (m + 3), .totals = sums};
    nce_model_load(model, theta, 1, m);
    nce_sampler_load(&cd->sampler, theta);
    NCE_TRY(nce_run_chains(context, &cd->sampler, (nce_walk){0, cd->steps, .observer = observer},
                           rows));
    double *gradient = sums + GRADIENT, *jacobian = gradient + m;
    for (size_t j = 0; j < m; j++) {
        const double *totals = jacobian + m * m + 2 * j;
        if (jacobian[j * (m + 1)] < UNMOVED * (totals[1] - totals[0] * totals[0] / sums[COVERED])) {
            gradient[j] *= 0;
            nce_clear_cross(jacobian, m, j);
        }
    }
    nce_scale(jacobian, nce_total_weight(rows, 1) / (2 * sums[COVERED]), m * m);
    for (size_t j = 0; j < m; j++) {
        gradient[j] += 2 * cd->objective.ridge[j] * theta[j];
        jacobian[j * (m + 1)] += 2 * cd->objective.ridge[j];
    }
    const double *flights = cd->sampler.tallies + 2 * (rows->cols + NCE_LEAPFROG);
    cd->acceptance = flights[1] / flights[0];
    return NCE_OK;
}

nce_status nce_diverge(nce_context *context, nce_divergence *self, double *theta)
{
    const size_t m = self->objective.model->size;
    const double mass = nce_total_weight(&self->rows, 1);
    const double memory = 1 - (double)self->rows.rows / (8 * (double)m);
    nce_averaging run;
    double *sums;
    NCE_NEW(context, sums, GRADIENT + m * (m + 3));
    NCE_TRY(run_chains(context, self, 0, theta, sums));
    NCE_TRY(nce_averaging_new(context, m, theta, self->objective.bounds, mass / 4,
                              sums[SQUARES] / mass, memory, &run));
    for (size_t round = 1; run.settled < AVERAGED && round <= MOST_UPDATES; round++) {
        NCE_TRY(nce_context_progress(context, "fitting", (double)run.settled / AVERAGED));
        nce_averaging_step(&run, sums + GRADIENT, sums + GRADIENT + m);
        NCE_TRY(nce_objective_show(context, &self->objective, run.mean));
        NCE_TRY(run_chains(context, self, round, run.x, sums));
    }
    memcpy(theta, run.mean, m * sizeof *theta);
    self->updates = run.steps;
    self->converged = run.settled >= AVERAGED;
    self->jacobian = run.jacobian;
    return NCE_OK;
}
