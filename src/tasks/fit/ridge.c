/* The ridge of a binary model with many parameters for its rows. It is weakened step by step on
 * four fifths of the rows, while that helps to predict each spin of the rest from the others. */
#include "tasks/fit/fitting.h"

#include <math.h>

enum { FOLDS = 5, MOST_STEPS = 14, LEAST_ROWS = 10 };

static void conditional_block(const void *arguments, const nce_block *block, double *sums)
{
    const nce_model *model = arguments;
    const size_t n = block->padded, cols = model->cols;
    double *weights = block->scratch, *own = weights + n, *flipped = own + n;
    double *spins = flipped + n, *work = spins + cols * n;
    nce_block_weights(block, weights);
    nce_block_copy(block, spins);
    nce_source room;
    const nce_block rows = nce_block_of_vectors(block, spins, cols, &room);
    model->family->forward(model, &rows, work, own);
    for (double *spin = spins; spin < spins + cols * n; spin += n) {
        nce_block_map_with(block, NCE_MULTIPLY, spin, spin, -1);
        model->family->forward(model, &rows, work, flipped);
        nce_block_map_with(block, NCE_MULTIPLY, spin, spin, -1);
        sums[0] -= block->kernels->logistic(flipped, own, weights, 1, 1, n);
    }
}

static nce_status split(nce_context *context, nce_source *data, nce_source *held)
{
    size_t *parts[2], counts[2] = {0}, *chosen;
    const size_t wanted = data->rows / FOLDS;
    NCE_NEW(context, parts[0], data->rows);
    NCE_NEW(context, parts[1], data->rows);
    NCE_NEW(context, chosen, wanted);
    nce_random random = nce_random_stream(context->seed, NCE_RANDOM_SUBSET, 1);
    nce_random_subset(&random, data->rows, wanted, chosen);
    for (size_t i = 0; i < data->rows; i++) {
        const bool out = counts[1] < wanted && chosen[counts[1]] == i;
        parts[out][counts[out]++] = i;
    }
    NCE_TRY(nce_source_gather(context, data, parts[1], counts[1], held));
    return nce_source_gather(context, data, parts[0], counts[0], data);
}

static nce_status descend(nce_context *context, nce_fitting *fold, const nce_source *held,
                          double *best)
{
    nce_estimate estimate = {.k = 1, .starts = 1};
    nce_problem *problem = &estimate.problem;
    double *theta, value, highest = -INFINITY;
    NCE_NEW(context, theta, fold->size + 1);
    for (size_t step = 0; step < MOST_STEPS; step++) {
        NCE_TRY(nce_context_progress(context, "choosing a ridge", (double)step / MOST_STEPS));
        fold->ridge = round(nce_source_mass(&fold->data, 1)) / pow(2, (double)step);
        NCE_TRY(nce_set_up_problem(context, fold, 1, 1, problem));
        if (step == 0)
            NCE_TRY(nce_explore(context, fold, &estimate, theta, &value));
        NCE_TRY(nce_problem_minimize(context, problem, theta, 1, (nce_stopping){0.1, 0.1, 300},
                                     &estimate.minimum));
        nce_model_load(problem->model, theta, 1, problem->model->size);
        const nce_job job = {conditional_block, problem->model, 1,
                             3 + held->cols + problem->model->work};
        NCE_TRY(nce_run(context, &job, held, 1, &value));
        if (value < highest && nce_mixture_component(problem->model)->convex)
            break;
        *best = value > highest ? fold->ridge : *best;
        highest = fmax(highest, value);
    }
    return NCE_OK;
}

nce_status nce_choose_ridge(nce_context *context, nce_fitting *self)
{
    self->ridge = 0;
    if (!self->density.definition.family->shrunk || self->data.rows < LEAST_ROWS ||
        self->options->noise_rows || 2 * (double)self->size < nce_source_mass(&self->data, 1))
        return NCE_OK;
    nce_allocation *mark = nce_memory_mark(context);
    nce_fit_options options = *self->options;
    nce_fitting fold = *self;
    options.monitor = NULL;
    fold.options = &options;
    fold.method = &nce_by_contrast;
    nce_source held;
    NCE_TRY(split(context, &fold.data, &held));
    NCE_TRY(nce_frame_apply(context, &self->density.frame, &held));
    NCE_TRY(nce_add_noise(context, &fold));
    NCE_TRY(descend(context, &fold, &held, &self->ridge));
    nce_memory_release(context, mark);
    return nce_warn(
        context,
        "there are %zu parameters for %g rows, so a ridge of %.3g was chosen on held-out "
        "rows. It draws the estimates towards zero; --ridge sets another",
        self->size, nce_source_mass(&self->data, 1), self->ridge);
}
