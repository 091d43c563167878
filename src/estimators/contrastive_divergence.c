/* An update runs a short chain from each row x to x′. With Δ the change in the scores, Σ Δ stands
 * in for the gradient of minus the log-likelihood. For a right model and a reversible chain its
 * Jacobian is ½ Σ Δ Δᵀ, so the same chains tell how far to step. */
#include "estimators/contrastive_divergence.h"

#include "core/linalg.h"
#include "optim/averaging.h"

#include <math.h>
#include <string.h>

enum { AVERAGED = 200, MOST_UPDATES = 4000, JACOBIAN_ROWS = 1024 };
/* A flight of half a period would mirror a Gaussian row, and show nothing of its variance. */
static const double LONGEST_FLIGHT = 1.5, WANTED_ACCEPTANCE = 0.7;

/* A score that the chains change by less than this share of its variance tells nothing. */
static const double UNMOVED = 1e-6;

/* The sums. After the gradient, and for some of the rows, come the lower triangle of Σ Δ Δᵀ and the
 * totals of each score and its square. */
enum { ACCEPTED, COVERED, SQUARES, GRADIENT };

typedef struct update {
    nce_divergence *settings;
    uint64_t seed, round;
    size_t period; /* one block in this many adds to the Jacobian */
    bool continuous, discrete;
} update;

static void target(const void *arguments, const nce_block *block, double *work, double *out)
{
    const nce_divergence *self = arguments;
    if (self->density)
        nce_density_forward(self->density, self->objective.model, block, work, out);
    else
        self->objective.model->family->forward(self->objective.model, block, work, out);
}

static void gradient_in_x(const void *arguments, const nce_block *block, double *work, double *out)
{
    const nce_model *part =
        nce_mixture_component(((const nce_divergence *)arguments)->objective.model);
    part->family->gradient_in_x(part, block, work, out);
}

/* Sets the chains' values. Adds the weighted scores at their places to the gradient, and keeps them
 * if there is room. */
static void tally(const nce_divergence *self, const nce_chains *chains, const double *weights,
                  double *scores, double *spare, double *gradient)
{
    const nce_model *model = self->objective.model;
    nce_block rows = nce_block_of_vectors(chains->block, chains->places, chains->cols);
    if (self->density)
        rows = nce_coordinates_block(&self->density->coordinates, &rows, spare);
    model->family->forward(model, &rows, chains->work, chains->values);
    model->family->gradient(model, &rows, chains->work, weights, gradient);
    if (scores)
        model->family->scores(model, &rows, chains->work, scores);
    *gradient += 0 * rows.kernels->sum(chains->values, rows.padded); /* NaN unless all are finite */
}

static size_t spare_vectors(const nce_model *model)
{
    return nce_max(nce_hamiltonian_spare(model->cols), model->size);
}

static void update_block(const void *arguments, const nce_block *block, double *sums)
{
    const update *self = arguments;
    const nce_divergence *cd = self->settings;
    const size_t n = block->padded, cols = block->cols, m = cd->objective.model->size;
    const bool covered = (block->number + self->round) % self->period == 0;
    double *weights = block->scratch, *scores = weights + (cols + 2) * n,
           *spare = scores + 2 * m * n;
    double *streams = spare + spare_vectors(cd->objective.model) * n;
    nce_chains chains = {block,
                         cols,
                         weights + 2 * n,
                         weights + n,
                         NULL,
                         target,
                         cd,
                         streams + NCE_RANDOM_VECTORS * n};
    nce_draws draws = {self->seed, NCE_RANDOM_MOMENTUM, self->round};
    if (self->discrete)
        nce_chains_seed(&chains, streams, self->seed, self->round);
    nce_block_copy(block, chains.places);
    nce_block_weights(block, weights);
    nce_block_map_with(block, NCE_MULTIPLY, weights, weights, -1);
    tally(cd, &chains, weights, covered ? scores : NULL, spare, sums + GRADIENT);
    for (size_t step = 0; step < cd->steps; step++) {
        if (self->continuous)
            sums[ACCEPTED] += (double)nce_hamiltonian_step(&chains, &cd->dynamics, &draws, spare);
        nce_gibbs_sweep(&chains, cd->dynamics.domains, spare);
        nce_count_sweep(&chains, cd->dynamics.domains, cd->dynamics.scales, spare);
    }
    nce_block_weights(block, weights);
    tally(cd, &chains, weights, covered ? scores + m * n : NULL, spare, sums + GRADIENT);
    sums[SQUARES] += block->kernels->dot(weights, weights, n);
    if (covered) {
        sums[COVERED] += block->kernels->sum(weights, n);
        for (size_t j = 0; j < m; j++) {
            double *totals = sums + GRADIENT + m * (m + 1) + 2 * j;
            block->kernels->multiply(spare, scores + j * n, weights, n);
            totals[0] += block->kernels->sum(spare, n);
            totals[1] += block->kernels->dot(spare, scores + j * n, n);
        }
        block->kernels->add_scaled(scores, -1, scores + m * n, m * n);
        nce_block_add_gram(block, scores, m, weights, spare, sums + GRADIENT + m, m);
    }
}

/* Leaves the penalized gradient and its Jacobian in the sums, and adapts the leapfrog's step. */
static nce_status run_chains(nce_context *context, const update *self, const double *theta,
                             bool adapting, double *sums)
{
    nce_divergence *cd = self->settings;
    nce_model *model = cd->objective.model;
    const nce_source *rows = cd->objective.sources;
    const size_t m = model->size;
    const size_t work = cd->density ? nce_density_work(cd->density, model) : model->work;
    const nce_job job = {update_block, self, GRADIENT + m * (m + 3),
                         2 + model->cols + 2 * m + spare_vectors(model) + NCE_RANDOM_VECTORS + work,
                         .has_side_effects = true};
    nce_model_load(model, theta, 1, m);
    NCE_TRY(nce_run(context, &job, rows, 1, sums));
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
    cd->acceptance = self->continuous ? sums[ACCEPTED] / (double)(rows->rows * cd->steps) : NAN;
    if (adapting && self->continuous)
        cd->dynamics.step = fmin(cd->dynamics.step * exp(cd->acceptance - WANTED_ACCEPTANCE),
                                 LONGEST_FLIGHT / (double)cd->dynamics.leapfrogs);
    return NCE_OK;
}

static update plan(const nce_context *context, nce_divergence *self)
{
    const nce_model *model = self->objective.model;
    const size_t rows = self->objective.sources->rows;
    update pass = {self, context->seed, 0,
                   nce_max(1, rows / nce_max(JACOBIAN_ROWS, 8 * model->size))};
    bool plain = !self->density;
    for (size_t j = 0; j < model->cols; j++) {
        pass.discrete |= nce_is_discrete(&self->dynamics.domains[j]);
        pass.continuous |= !nce_is_discrete(&self->dynamics.domains[j]);
        plain &= nce_is_real_line(&self->dynamics.domains[j]) && self->dynamics.scales[j] == 1;
    }
    self->dynamics.gradient_in_x =
        plain && nce_mixture_component(model)->family->gradient_in_x ? gradient_in_x : NULL;
    self->dynamics.step = pass.continuous ? 1 / (double)self->dynamics.leapfrogs : NAN;
    return pass;
}

nce_status nce_diverge(nce_context *context, nce_divergence *self, double *theta)
{
    const size_t m = self->objective.model->size;
    const double mass = nce_total_weight(self->objective.sources, 1);
    const double memory = 1 - (double)self->objective.sources->rows / (8 * (double)m);
    update pass = plan(context, self);
    nce_averaging run;
    double *sums;
    NCE_NEW(context, sums, GRADIENT + m * (m + 3));
    NCE_TRY(run_chains(context, &pass, theta, true, sums));
    NCE_TRY(nce_averaging_new(context, m, theta, self->objective.bounds, mass / 4,
                              sums[SQUARES] / mass, memory, &run));
    for (pass.round = 1; run.settled < AVERAGED && pass.round <= MOST_UPDATES; pass.round++) {
        NCE_TRY(nce_context_progress(context, "fitting", (double)run.settled / AVERAGED));
        nce_averaging_step(&run, sums + GRADIENT, sums + GRADIENT + m);
        NCE_TRY(nce_objective_show(context, &self->objective, run.mean));
        NCE_TRY(run_chains(context, &pass, run.x, !run.settled, sums));
    }
    memcpy(theta, run.mean, m * sizeof *theta);
    self->updates = run.steps;
    self->converged = run.settled >= AVERAGED;
    self->jacobian = run.jacobian;
    return NCE_OK;
}
