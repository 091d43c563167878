/* The ridge of a binary model with many parameters for its rows. It is weakened step by step on
 * four fifths of the rows, while that helps to predict each spin of the rest from the others. */
#include "preprocess/hold_out.h"
#include "tasks/fit/fit.h"

#include <math.h>

enum { MOST_STEPS = 14 };

static void conditional_block(const void *arguments, const nce_block *block, double *sums)
{
    const nce_model *model = arguments;
    const size_t n = block->padded, cols = model->cols;
    double *weights = block->scratch, *own = weights + n, *flipped = own + n;
    double *spins = flipped + n, *work = spins + cols * n;
    nce_block_weights(block, weights);
    nce_block_copy(block, spins);
    const nce_block rows = nce_block_of_vectors(block, spins, cols);
    model->family->forward(model, &rows, work, own);
    for (double *spin = spins; spin < spins + cols * n; spin += n) {
        nce_block_map_with(block, NCE_MULTIPLY, spin, spin, -1);
        model->family->forward(model, &rows, work, flipped);
        nce_block_map_with(block, NCE_MULTIPLY, spin, spin, -1);
        sums[0] -= block->kernels->logistic(flipped, own, weights, 1, 1, n, NULL);
    }
}

/* Each solution is the start of the next. */
static nce_status follow_path(nce_context *context, const nce_density *density,
                              const nce_source *training, const nce_contrast *contrast,
                              const nce_source *held, double *best)
{
    nce_solution solution = {0};
    double value, highest = -INFINITY;
    for (size_t step = 0; step < MOST_STEPS; step++) {
        NCE_TRY(nce_context_progress(context, "choosing a ridge", (double)step / MOST_STEPS));
        const double ridge = round(nce_total_weight(training, 1)) / pow(2, (double)step);
        const nce_problem problem = {nce_by_noise_contrast, density, training, contrast, 1, ridge,
                                     {1, .rough = true}};
        NCE_TRY(nce_solve(context, &problem, solution.density.theta, &solution));
        nce_model *model = solution.objective.model;
        if (!solution.density.theta)
            break;
        nce_model_load(model, solution.density.theta, 1, model->size);
        const nce_job job = {conditional_block, model, 1, 3 + held->cols + model->work};
        NCE_TRY(nce_run(context, &job, held, 1, &value));
        if (value < highest && density->component.convex)
            break;
        *best = value > highest ? ridge : *best;
        highest = fmax(highest, value);
    }
    return NCE_OK;
}

nce_status nce_choose_ridge(nce_context *context, const nce_fit_input *input,
                            const nce_noise_plan *plan, double *ridge)
{
    const nce_density *density = &input->density;
    const double rows = nce_total_weight(&input->data, 1);
    *ridge = input->has_constant ? 1 : 0; /* where no rows can be held out */
    if (!density->component.family->shrunk || rows < NCE_FEWEST_TO_HOLD_OUT || plan->rows ||
        (2 * (double)density->component.size < rows && !input->has_constant))
        return NCE_OK;
    nce_allocation *mark = nce_memory_mark(context);
    const nce_noise_plan automatic = {plan->scope, (const char *[]){"auto"}, 1};
    nce_source training, held;
    nce_contrast contrast;
    NCE_TRY(nce_hold_out(context, &input->data, &training, &held));
    NCE_TRY(nce_coordinates_apply(context, &density->coordinates, &held));
    NCE_TRY(nce_contrast_new(context, density, &training,
                             input->method->takes_noise ? plan : &automatic, &contrast));
    NCE_TRY(follow_path(context, density, &training, &contrast, &held, ridge));
    nce_memory_release(context, mark);
    return NCE_OK;
}
