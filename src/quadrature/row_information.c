#include "quadrature/row_information.h"

#include <string.h>

static const double ROUNDING = 1e-8; /* the share of a variance that is left of a repeated score */

static size_t room_for_factors(const nce_row_information *self)
{
    return nce_min(self->integrator.model.inner->size, NCE_MOST_FACTORS);
}

/* Cholesky's method for one row, whose numbers lie n apart. It passes over a score that repeats the
 * earlier ones, and returns how many did not. */
static size_t factor_row(const double *triangle, size_t q, size_t n, size_t most, double *factors)
{
    size_t count = 0;
    for (size_t a = 0; a < q && count < most; a++) {
        double *own = factors + count * q * n, pivot = 0;
        for (size_t b = a; b < q; b++) {
            double left = triangle[(b * (b + 1) / 2 + a) * n];
            for (size_t k = 0; k < count; k++)
                left -= factors[(k * q + a) * n] * factors[(k * q + b) * n];
            if (b == a && !(left > ROUNDING * fabs(triangle[(a * (a + 3) / 2) * n])))
                break;
            pivot = b == a ? sqrt(left) : pivot;
            own[b * n] = isfinite(left / pivot) ? left / pivot : 0;
        }
        count += pivot > 0;
    }
    return count;
}

/* The sums count the rows that have each factor. */
static void factor_block(const void *arguments, const nce_block *block, double *sums)
{
    const nce_row_information *self = arguments;
    const nce_integrator *integrator = &self->integrator;
    const size_t n = block->padded, q = integrator->model.inner->size,
                 vectors = nce_result_vectors(q, 2), most = room_for_factors(self);
    double *factors = block->scratch, *total = factors + most * q * n, *part = total + vectors * n;
    const nce_block rows = nce_predictors_apply(&integrator->model, block, part + vectors * n);
    memset(factors, 0, (most * q + 2 * vectors) * n * sizeof *factors);
    for (size_t j = 0; j < nce_responses(&integrator->space); j++) {
        nce_integrate_rows(integrator, &rows, (nce_path){j, 1}, 2, NULL, part);
        block->kernels->add_scaled(total, 1, part, vectors * n);
    }
    for (size_t i = 0; i < block->rows; i++)
        for (size_t k = factor_row(total + (1 + q) * n + i, q, n, most, factors + i); k-- > 0;)
            sums[k]++;
}

nce_status nce_find_row_information(nce_context *context, const nce_density *density,
                                    const nce_source *rows, nce_row_information *self)
{
    *self = (nce_row_information){.rows = *rows};
    NCE_TRY(nce_integrator_new(context, density, 1, &self->integrator));
    nce_predictors_load(&self->integrator.model, density->theta);
    self->integrator.expected = true;
    const size_t q = self->integrator.model.inner->size, most = room_for_factors(self);
    double counts[NCE_MOST_FACTORS];
    NCE_TRY(nce_source_new(context, NCE_COLUMNS, rows->rows, most * q, &self->factors));
    const nce_job job = {factor_block, self, most,
                         most * q + 2 * nce_result_vectors(q, 2) + self->integrator.model.work,
                         .target = &self->factors};
    NCE_TRY(nce_run(context, &job, rows, 1, counts));
    while (self->width < most && counts[self->width] > 0)
        self->width++;
    self->factors.cols = self->width * q;
    return NCE_OK;
}

void nce_row_factors(const nce_row_information *self, const nce_block *block,
                     const nce_directions *directions, double *work, double *out)
{
    const nce_predictors *model = &self->integrator.model;
    const size_t n = block->padded, q = model->inner->size;
    double *plain = work + model->work * n;
    nce_predictors_apply(model, block, work);
    const double *design = nce_predictors_design(model, block, work);
    for (size_t k = 0; k < self->width; k++) {
        double *factor = directions ? plain : out + k * model->size * n;
        for (size_t j = 0; j < model->size; j++)
            block->kernels->multiply(
                factor + j * n, design + j * n,
                nce_source_column(&self->factors, k * q + model->owners[j]) + block->first, n);
        const nce_block factors = nce_block_of_vectors(block, plain, model->size);
        if (directions)
            nce_block_project(&factors, directions, NULL, out + k * directions->count * n);
    }
}
