/* Start values for one component. */
#include "core/linalg.h"
#include "solve/steps.h"
#include "stats/moments.h"

#include <math.h>
#include <string.h>

enum { GUESSES = 600, HALVINGS = 50, GUESS_ROWS = 500, MOST_LISTED = 8 };

/* The sums are the data's totals of the offset, of log p, and of each score and its square. */
static void level_block(const void *arguments, const nce_block *block, double *sums)
{
    const nce_model *model = arguments;
    const size_t n = block->padded;
    double *weights = block->scratch, *out = weights + n, *scores = out + n,
           *work = scores + model->size * n;
    nce_block_weights(block, weights);
    model->family->forward(model, block, work, out);
    model->family->scores(model, block, work, scores);
    if (block->source->offset)
        sums[0] += block->kernels->dot(weights, block->source->offset + block->first, n);
    sums[1] += block->kernels->dot(weights, out, n);
    for (size_t j = 0; j < model->size; j++) {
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
    nce_model_load(model, theta, 1, model->size);
    NCE_TRY(nce_run(context, &job, single->sources, 1, sums));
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

/* Each parameter keeps its value, or takes a location, scale or rate of one of the columns. */
static void guess(const nce_problem *problem, const double *means, const double *covariance,
                  const double *quartiles, nce_random *random, double *theta)
{
    const nce_parameters *given = &problem->density->component.definition.parameters;
    const size_t cols = problem->data->cols;
    for (size_t j = 0; j < given->count; j++) {
        const size_t column = (size_t)(nce_random_uniform(random) * (double)cols);
        const double *q = quartiles + 3 * column;
        const bool robust = nce_random_uniform(random) < 0.5 && q[2] > q[0];
        const double mean = robust ? q[1] : means[column];
        const double variance =
            robust ? pow((q[2] - q[0]) / 1.35, 2) : covariance[column * (cols + 1)];
        const double kept = given->start[j];
        const double values[] = {kept,        kept,           kept,     mean,
                                 mean,        sqrt(variance), variance, 1 / sqrt(variance),
                                 1 / variance};
        const size_t count = NCE_LENGTH(values);
        const double value = values[(size_t)(nce_random_uniform(random) * (double)count)];
        theta[j] = value >= given->lower[j] && value <= given->upper[j] ? value : kept;
    }
}

/* Where log p̃ is linear in θ, a start can only be too steep. */
static void flatten(const nce_problem *problem, size_t halvings, double *theta)
{
    const nce_parameters *given = &problem->density->component.definition.parameters;
    for (size_t j = 0; j < given->count; j++)
        theta[j] = ldexp(given->start[j], -(int)halvings);
    nce_bounds_clamp((nce_bounds){given->lower, given->upper}, theta, given->count);
}

/* Start values such as m=0 and s=1 may be far from data in their own units. This tries many guesses
 * on a few rows, and keeps the best. */
static nce_status screen(nce_context *context, const nce_problem *problem, nce_objective single,
                         double *best)
{
    const nce_model *part = &problem->density->component;
    const size_t cols = problem->data->cols, width = part->size + 1;
    double *means, *covariance, *quartiles, *theta, *sums, lowest = INFINITY;
    nce_source few[2];
    NCE_NEW(context, means, cols);
    NCE_NEW(context, covariance, cols * cols);
    NCE_NEW(context, theta, width);
    NCE_NEW(context, sums, 1 + width);
    NCE_TRY(nce_covariance(context, problem->data, means, covariance));
    NCE_NEW(context, quartiles, 3 * cols);
    for (size_t j = 0; j < cols; j++)
        NCE_TRY(nce_quartiles(context, problem->data, j, quartiles + 3 * j));
    NCE_TRY(nce_source_thin(context, problem->contrast->sources, GUESS_ROWS, few));
    NCE_TRY(nce_source_fetch(context, single.sources + 1,
                             nce_min(single.sources[1].rows, GUESS_ROWS), few + 1));
    few[1].weight = nce_total_weight(few, 1) / (double)few[1].rows;
    single.sources = few;
    single.count = 2;
    for (size_t g = 0; g < (part->convex ? HALVINGS : GUESSES); g++) {
        nce_random random =
            nce_random_stream(context->seed, NCE_RANDOM_START, (uint64_t)1 << 32 | g);
        part->convex ? flatten(problem, g, theta)
                     : guess(problem, means, covariance, quartiles, &random, theta);
        NCE_TRY(set_level(context, problem, &single, 1, theta, NULL));
        NCE_TRY(nce_objective_evaluate(context, &single, theta, 1, sums));
        if (sums[0] < lowest) {
            lowest = sums[0];
            memcpy(best, theta, width * sizeof *theta);
        }
    }
    return NCE_OK;
}

static nce_status refuse_start(nce_context *context, const nce_density *density,
                               const nce_source *source, size_t row, double value)
{
    const char *place = "";
    nce_source head;
    NCE_TRY(nce_source_fetch(context, source, row + 1, &head));
    for (size_t j = 0; j < nce_min(head.cols, MOST_LISTED); j++)
        NCE_FORMAT(context, &place, "%s%s%s = %g", place, j ? ", " : "", density->columns[j],
                   nce_source_column(&head, j)[row]);
    return NCE_FAIL(context, NCE_ERROR_INPUT,
                    "at the start values, the log density is %s at %s%s, %s. Try other start "
                    "values, or say where the density lives with --domain or --inside",
                    isnan(value) ? "not a number" : "infinite", place,
                    head.cols > MOST_LISTED ? ", ..." : "",
                    source->is_data ? "a row of the data" : "which is within the domain");
}

/* A user's model must be finite on the data, and a number on the noise. */
static nce_status check_start(nce_context *context, const nce_problem *problem, double *theta)
{
    nce_density start = *problem->density;
    start.k = 1;
    start.theta = theta;
    for (size_t s = 0; s < problem->contrast->count; s++) {
        const nce_source *source = &problem->contrast->sources[s];
        double *values;
        NCE_NEW(context, values, source->rows);
        NCE_TRY(nce_density_apply(context, &start, source, values, NULL));
        for (size_t i = 0; i < source->rows; i++)
            if (!isfinite(values[i]) && (source->is_data || !(values[i] < 0)))
                return refuse_start(context, &start, source, i, values[i]);
    }
    return NCE_OK;
}

nce_status nce_guess_starts(nce_context *context, const nce_problem *problem,
                            const nce_objective *single, size_t starts, double ratio, double *theta)
{
    const size_t width = problem->density->component.size + 1;
    nce_model component = problem->density->component;
    const bool users = !nce_is_built_in(&component), screened = users && starts > 1;
    for (size_t s = 0; s < starts; s++) {
        nce_random random = nce_random_stream(context->seed, NCE_RANDOM_START, s);
        double *start = theta + s * width;
        if (screened &&
            s > 1) /* odd starts lie near the best guess, and even ones near the user's */
            component.definition.parameters.start = theta + s % 2 * width;
        if (component.family->start)
            NCE_TRY(component.family->start(context, &component, s, &random, start));
        if (s == 0 && users)
            NCE_TRY(check_start(context, problem, start));
        if (screened ? s == 1 : users && component.convex)
            NCE_TRY(screen(context, problem, *single, start));
        NCE_TRY(set_level(context, problem, single, ratio, start,
                          s == screened ? single->scales : NULL));
    }
    return NCE_OK;
}
