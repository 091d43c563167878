/* Start values for one component. */
#include "core/linalg.h"
#include "quadrature/integral.h"
#include "solve/steps.h"

#include <math.h>
#include <string.h>

enum { GUESSES = 1500, GUESS_ROWS = 500, MOST_PILOTED = 150 };

/* The sums are the data's totals of the offset, of log p, and of each score and its square.
 * A model of order 0 leaves out the scores. */
static void level_block(const void *arguments, const nce_block *block, double *sums)
{
    const nce_model *model = arguments;
    const size_t n = block->padded;
    double *weights = block->scratch, *out = weights + n, *scores = out + n,
           *work = scores + model->size * n;
    nce_block_weights(block, weights);
    model->family->forward(model, block, work, out);
    if (model->order)
        model->family->scores(model, block, work, scores);
    if (block->source->offset)
        sums[0] += block->kernels->dot(weights, block->source->offset + block->first, n);
    sums[1] += block->kernels->dot(weights, out, n);
    for (size_t j = 0; model->order && j < model->size; j++) {
        block->kernels->multiply(out, weights, scores + j * n, n);
        sums[2 + 2 * j] += block->kernels->sum(out, n);
        sums[3 + 2 * j] += block->kernels->dot(out, scores + j * n, n);
    }
}

/* The likelihood's derivative in c is N times the mass, less N. */
static nce_status normalize(nce_context *context, const nce_objective *single, double *theta)
{
    const size_t m = single->model->size;
    double *sums;
    NCE_NEW(context, sums, 1 + m);
    NCE_TRY(nce_objective_evaluate(context, single, theta, 1, sums));
    const double excess = log1p(sums[m] / nce_total_weight(single->sources, 1));
    theta[m - 1] -= isfinite(excess) ? excess : 0;
    return NCE_OK;
}

/* Sets c so that the mean of G on the data is that of chance, −log ratio. A user's parameters may
 * have any units, so it can also set their scales, from the variance of their scores. */
static nce_status set_level(nce_context *context, const nce_problem *problem,
                            const nce_objective *single, double ratio, double *theta,
                            double *scales)
{
    const nce_model *part = &problem->density->component;
    nce_model *model = single->model;
    const nce_job job = {level_block, model, 2 + 2 * model->size, 2 + model->size + model->work};
    double *sums;
    NCE_NEW(context, sums, job.sums);
    theta[part->size] = 0;
    model->order = scales != NULL;
    nce_model_load(model, theta, 1, model->size);
    const nce_status status = nce_run(context, &job, single->sources, 1, sums);
    model->order = 1;
    NCE_TRY(status);
    nce_scale(sums, 1 / nce_total_weight(single->sources, 1), job.sums);
    if (single->normalizer.kind != NCE_NO_Z)
        theta[part->size] = single->normalizer.kind == NCE_EXACT_Z
                                ? problem->density->coordinates.log_determinant
                                : sums[0] - sums[1] - log(ratio);
    if (single->estimator == &nce_likelihood)
        NCE_TRY(normalize(context, single, theta));
    for (size_t j = 0; scales && j < part->definition.parameters.count; j++) {
        const double variance = sums[3 + 2 * j] - 0.999 * pow(sums[2 + 2 * j], 2);
        scales[j] = variance > 1e-200 ? 1 / variance : 1;
    }
    return NCE_OK;
}

typedef struct rough_loss {
    const nce_problem *problem;
    nce_objective objective;
} rough_loss;

static nce_status loss_at_level(nce_context *context, const void *arguments, double *theta,
                                double *loss)
{
    const rough_loss *self = arguments;
    NCE_TRY(set_level(context, self->problem, &self->objective, 1, theta, NULL));
    return nce_objective_value(context, &self->objective, theta, loss);
}

/* The best of many guesses, on a few rows and a little of the noise. */
static nce_status screen(nce_context *context, const nce_problem *problem, nce_objective single,
                         bool only_arrays, double *theta)
{
    nce_source few[2];
    NCE_TRY(nce_source_thin(context, problem->contrast->sources, GUESS_ROWS, few));
    NCE_TRY(nce_source_fetch(context, single.sources + 1,
                             nce_min(single.sources[1].rows, GUESS_ROWS), few + 1));
    few[1].weight = nce_total_weight(few, 1) / (double)few[1].rows;
    single.sources = few;
    single.count = 2;
    const nce_screening task = {problem, loss_at_level, &(rough_loss){problem, single},
                                problem->density->component.convex ? 0
                                : only_arrays                      ? GUESSES / 2
                                                                   : GUESSES,
                                .only_arrays = only_arrays};
    return nce_screen(context, &task, theta);
}

/* Pairs are consistent by themselves, and far cheaper than a quadrature of many columns. */
bool nce_starts_from_likelihood(const nce_problem *problem)
{
    const nce_density *density = problem->density;
    return nce_is_integrable(density) && !density->component.convex &&
           density->component.size * density->space.cols <= MOST_PILOTED &&
           (problem->method->estimator != &nce_paired || density->space.cols <= 2);
}

/* One component to all rows, of which a mixture's may be a poor fit, or none. */
static nce_status start_from_likelihood(nce_context *context, const nce_problem *problem,
                                        double *theta)
{
    nce_allocation *mark = nce_memory_mark(context);
    nce_problem pilot = *problem;
    nce_solution found = {0};
    pilot.method = &nce_methods[NCE_BY_CONDITIONALS];
    pilot.k = 1;
    pilot.settings =
        (nce_settings){.restarts = problem->k == 1 ? problem->settings.restarts : 0, .rough = true};
    const nce_status status = nce_integrated_search(context, &pilot, &found);
    if (status == NCE_OK)
        memcpy(theta, found.minimum.theta, problem->density->component.size * sizeof *theta);
    nce_memory_release(context, mark);
    return status == NCE_ERROR_INPUT && problem->k > 1 ? NCE_OK : status;
}

nce_status nce_guess_starts(nce_context *context, const nce_problem *problem,
                            const nce_objective *single, size_t starts, double ratio, double *theta)
{
    const size_t width = problem->density->component.size + 1;
    nce_model component = problem->density->component;
    /* A guess at a scalar, made before the arrays fit, may lead towards a limit of the family. */
    const bool twice = starts > 1 && nce_has_arrays(&component.definition.parameters);
    for (size_t s = 0; s < starts; s++) {
        nce_random random = nce_random_stream(context->seed, NCE_RANDOM_START, s);
        double *start = theta + s * width;
        if (component.family->start)
            NCE_TRY(component.family->start(context, &component, s, &random, start));
        if (s == 0 && !nce_is_built_in(&component)) {
            NCE_TRY(nce_starts_from_likelihood(problem)
                        ? start_from_likelihood(context, problem, start)
                        : screen(context, problem, *single, twice, start));
            NCE_TRY(nce_check_on_data(context, problem, start));
        }
        if (s == 1 && twice)
            NCE_TRY(screen(context, problem, *single, false,
                           memcpy(start, theta, width * sizeof *start)));
        /* Odd starts lie near the user's, and even ones near the best guess. */
        component.definition.parameters.start =
            s % 2 ? theta : problem->density->component.definition.parameters.start;
        NCE_TRY(set_level(context, problem, single, ratio, start, s == 0 ? single->scales : NULL));
    }
    return NCE_OK;
}
