/* Each row's scores and deviance, for the methods that a statistician expects of a regression. */
#include "core/linalg.h"
#include "quadrature/normalized.h"

enum { MOST_STEPS = 200 };
static const double SETTLED = 1e-10; /* in nats */

typedef struct pass {
    nce_model model;
    nce_row_effects *found;
} pass;

static void score_block(const void *arguments, const nce_block *block, double *information)
{
    const pass *self = arguments;
    const nce_model *model = &self->model;
    const size_t n = block->padded, m = model->size;
    double *weights = block->scratch, *scores = weights + n, *work = scores + (m + 1) * n;
    nce_block_weights(block, weights);
    model->family->forward(model, block, work, scores);
    model->family->scores(model, block, work, scores);
    for (size_t t = 0; t < block->rows * m; t++)
        self->found->scores[block->first * m + t] = weights[t / m] * scores[t % m * n + t / m];
    nce_scale(weights, -1, n);
    model->family->curvature(model, block, work, weights, information);
}

/* Every row moves its own first predictor by Fisher's scoring, and halves a step that loses. */
static void deviance_block(const void *arguments, const nce_block *block, double *sums)
{
    (void)sums;
    const pass *self = arguments;
    const nce_predictors *predictors = &nce_integrator_of(&self->model)->model;
    const size_t n = block->padded, q = predictors->inner->size;
    double *best = block->scratch, *steps = best + n, *weights = steps + n, *results = weights + n,
           *deviance = self->found->deviance + block->first, gain = INFINITY;
    const nce_block rows =
        nce_predictors_apply(predictors, block, results + 2 * nce_result_vectors(q, 2) * n);
    double *eta = (double *)nce_block_column(&rows, block->cols);
    nce_block_weights(block, weights);
    for (size_t step = 0; step < MOST_STEPS && gain > SETTLED; step++) {
        nce_normalized_results(&self->model, &rows, 2, results);
        gain = 0;
        for (size_t i = 0; i < block->rows; i++) {
            if (step && !(results[i] >= best[i] - SETTLED)) {
                eta[i] -= steps[i] /= 2;
                gain = INFINITY;
                continue;
            }
            deviance[i] += step ? 2 * weights[i] * (results[i] - best[i]) : 0;
            best[i] = results[i];
            const double slope = results[n + i], move = slope / fabs(results[(1 + q) * n + i]);
            eta[i] += steps[i] = slope * move > SETTLED && isfinite(move) ? move : 0;
            gain = fmax(gain, slope * steps[i]);
        }
    }
}

nce_status nce_find_row_effects(nce_context *context, const nce_density *density,
                                const nce_source *rows, nce_row_effects *self)
{
    const size_t m = density->component.size;
    pass state = {.found = self};
    *self = (nce_row_effects){0};
    NCE_NEW(context, self->scores, rows->rows * m);
    NCE_NEW(context, self->information, m * m);
    NCE_TRY(nce_normalized_new(context, density, NULL, 1, &state.model));
    state.model.order = 2;
    nce_integrator_of(&state.model)->expected = density->component.kinked;
    nce_model_load(&state.model, density->theta, 1, m);
    nce_job job = {score_block, &state, m * m, m + 3 + state.model.work, .has_side_effects = true};
    NCE_TRY(nce_run(context, &job, rows, 1, self->information));
    nce_mirror_lower(self->information, m);
    if (!density->component.definition.predictors)
        return NCE_OK;
    NCE_NEW(context, self->deviance, rows->rows);
    nce_integrator_of(&state.model)->expected = !rows->censored;
    job.run = deviance_block;
    job.sums = 0;
    return nce_run(context, &job, rows, 1, NULL);
}
