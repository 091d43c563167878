/* The paper's J: minus the mean loss of a row, with as many rows of noise as patches. */
#include "tasks/images/imaging.h"
#include "tasks/predict.h"

#include <math.h>
#include <string.h>

enum { HALVINGS = 60 };

nce_status nce_patch_values(nce_context *context, const nce_imaging *self,
                            const nce_picture_set *set, uint64_t first, size_t rows, double *values)
{
    nce_patches patches;
    nce_patches_open(&self->patching, set, first, rows, &patches);
    const nce_source target = {rows, 1, NCE_COLUMNS, values};
    return nce_store_outputs(context, &self->model, &patches.source, &target);
}

/* The patches' log odds, then the noise's, then room for a copy and for zeros. `rows` is padded. */
static nce_status find_odds(nce_context *context, nce_imaging *self, const nce_picture_set *set,
                            const double *theta, size_t rows, double **odds)
{
    NCE_NEW(context, *odds, 4 * rows);
    nce_model_load(&self->model, theta, 1, self->model.size);
    NCE_TRY(nce_patch_values(context, self, set, NCE_CHECKING_ROWS, rows, *odds));
    return nce_patch_values(context, self, NULL, NCE_CHECKING_ROWS, rows, *odds + rows);
}

static double objective_at(const nce_kernels *kernels, double *odds, size_t rows, double shift,
                           double *slope)
{
    double *copy = odds + 2 * rows, loss = *slope = 0;
    for (size_t side = 0; side < 2; side++) {
        kernels->shift(memcpy(copy, odds + side * rows, rows * sizeof *copy), shift, rows);
        loss += kernels->logistic(copy, copy + rows, NULL, side ? 1 : -1, 1, rows, NULL);
        *slope -= kernels->sum(copy, rows);
    }
    return -loss / (double)(2 * rows);
}

nce_status nce_measure_objective(nce_context *context, nce_imaging *self,
                                 const nce_picture_set *set, const double *theta, size_t rows,
                                 double *objective)
{
    nce_allocation *mark = nce_memory_mark(context);
    double *odds, slope;
    *objective = NAN;
    if (set->count == 0)
        return NCE_OK;
    NCE_TRY(find_odds(context, self, set, theta, rows, &odds));
    *objective = objective_at(context->kernels, odds, rows, 0, &slope);
    nce_memory_release(context, mark);
    return NCE_OK;
}

nce_status nce_calibrate(nce_context *context, nce_imaging *self, double *theta, size_t rows,
                         double *objective)
{
    double *odds, slope, shift = 0, step = 1e3;
    NCE_TRY(find_odds(context, self, &self->training, theta, rows, &odds));
    for (size_t halving = 0; halving < HALVINGS; halving++) {
        *objective = objective_at(context->kernels, odds, rows, shift, &slope);
        shift += copysign(step /= 2, slope);
    }
    theta[self->component.size] += shift;
    return NCE_OK;
}
