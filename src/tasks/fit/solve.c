/* Finds the estimate. The starts compete on a little of the noise, and the best goes on to all. */
#include "core/linalg.h"
#include "models/mixture.h"
#include "tasks/fit/fitting.h"

#include <math.h>
#include <string.h>

static nce_status set_up(nce_context *context, const nce_fitting *self, size_t starts,
                         nce_estimate *estimate)
{
    NCE_TRY(nce_model_new(context, self->family, self->cols, starts * estimate->k,
                          &estimate->component));
    estimate->mixture = nce_mixture_of(&estimate->component, estimate->k);
    double *ridge, *scales;
    NCE_NEW(context, ridge, estimate->mixture.size);
    NCE_NEW(context, scales, estimate->mixture.size);
    for (size_t j = 0; j < estimate->mixture.size; j++) {
        ridge[j] = (j + 1) % (estimate->component.size + 1) ? self->options->ridge : 0;
        scales[j] = 1;
    }
    estimate->problem = (nce_problem){
        &estimate->mixture, &nce_contrastive, self->sources, self->count, ridge, scales};
    return NCE_OK;
}

/* Sums G over the data, for each set. */
static void level_block(const void *arguments, const nce_block *block, double *sums)
{
    const nce_model *model = arguments;
    const size_t n = block->padded;
    model->family->forward(model, block, block->scratch + model->sets * n, block->scratch);
    for (size_t s = 0; s < model->sets; s++)
        for (size_t i = 0; i < block->rows; i++)
            sums[s] += block->scratch[s * n + i] - block->source->offset[block->first + i];
}

static void raise_normalizers(const nce_estimate *estimate, double *theta, double amount)
{
    const size_t size = estimate->component.size;
    for (size_t c = 0; c < estimate->k; c++)
        theta[c * (size + 1) + size] += amount;
}

/* Each start's c gives the model the noise's mean log density on the data. */
static nce_status set_starts(nce_context *context, const nce_fitting *self, nce_estimate *estimate,
                             size_t starts, double *theta)
{
    nce_model *model = &estimate->mixture;
    for (size_t c = 0; self->family->start && c < starts * estimate->k; c++) {
        nce_random random = nce_random_stream(context->seed, NCE_RANDOM_START, c);
        NCE_TRY(self->family->start(context, &estimate->component, &random,
                                    theta + c * (estimate->component.size + 1)));
    }
    double *levels;
    NCE_NEW(context, levels, starts);
    nce_model_load(model, theta, starts, model->size);
    const nce_job job = {level_block, model, .sums = starts, .scratch = starts * (1 + model->work)};
    NCE_TRY(nce_run(context, &job, self->sources, 1, levels));
    const double data = (double)self->sources->rows;
    const double log_ratio = log(nce_source_mass(self->sources + 1, self->count - 1) / data);
    for (size_t s = 0; s < starts; s++)
        raise_normalizers(estimate, theta + s * model->size, -levels[s] / data - log_ratio);
    return NCE_OK;
}

/* Keeping a share of each noise changes ν, which comes to the same as a change in every c. */
static nce_status compete(nce_context *context, const nce_fitting *self, nce_estimate *estimate,
                          size_t starts, double *theta)
{
    const double noise = nce_source_mass(self->sources + 1, self->count - 1);
    const double enough =
        fmax(5000, fmax(2 * (double)self->sources->rows, 50 * (double)estimate->mixture.size));
    const double share = self->options->noise_rows ? 1 : fmin(1, enough / noise);
    nce_source *sources;
    NCE_NEW(context, sources, self->count);
    memcpy(sources, self->sources, self->count * sizeof *sources);
    for (size_t s = 1; s < self->count; s++)
        sources[s].rows = (size_t)ceil(share * (double)sources[s].rows);
    nce_problem problem = estimate->problem;
    problem.sources = sources;

    for (size_t s = 0; s < starts; s++)
        raise_normalizers(estimate, theta + s * estimate->mixture.size, -log(share));
    NCE_TRY(nce_problem_minimize(context, &problem, theta, starts, (nce_stopping){1e-2, 1e-4, 500},
                                 &estimate->minimum));
    raise_normalizers(estimate, estimate->minimum.theta, log(share));
    return NCE_OK;
}

/* At a kinked minimum, about one row for each parameter sits on a kink and leaves a gradient. */
static double tolerance(const nce_fitting *self, const nce_estimate *estimate)
{
    if (!self->family->kinked)
        return NCE_CONVERGED;
    const double data = nce_source_mass(self->sources, 1);
    const double noise = nce_source_mass(self->sources + 1, self->count - 1);
    return fmax(0.1, 10 * (double)(estimate->mixture.size * self->cols) / fmin(data, noise));
}

nce_status nce_solve(nce_context *context, const nce_fitting *self, size_t k,
                     nce_estimate *estimate)
{
    const size_t usual = self->family->convex && k == 1 ? 1 : 5;
    const size_t starts = self->options->restarts ? self->options->restarts : usual;
    *estimate = (nce_estimate){.k = k};
    NCE_TRY(set_up(context, self, starts, estimate));
    double *theta;
    NCE_NEW(context, theta, starts * estimate->mixture.size);
    NCE_TRY(nce_context_progress(context, "fitting", 0));
    NCE_TRY(set_starts(context, self, estimate, starts, theta));
    NCE_TRY(compete(context, self, estimate, starts, theta));
    NCE_TRY(nce_context_progress(context, "fitting", 0.5));
    NCE_TRY(nce_polish(context, &estimate->problem, &estimate->minimum, &estimate->curvature));
    estimate->converged = estimate->minimum.decrement < tolerance(self, estimate);
    return NCE_OK;
}
