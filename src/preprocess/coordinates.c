#include "preprocess/coordinates.h"

#include "core/linalg.h"
#include "stats/moments.h"

#include <math.h>
#include <string.h>

static void scale_each_column(nce_coordinates *self, const double *covariance, nce_scaling scaling)
{
    const size_t d = self->cols;
    memset(self->inverse, 0, d * d * sizeof *self->inverse);
    for (size_t j = 0; j < d; j++)
        self->inverse[j * d + j] = scaling == NCE_STANDARDIZED ? sqrt(covariance[j * d + j]) : 1;
}

void nce_coordinates_invert(nce_coordinates *self, const double *from, double *to)
{
    const size_t d = self->cols;
    memcpy(to, from, d * d * sizeof *to);
    nce_invert_lower(to, d);
    self->log_determinant = 0;
    for (size_t j = 0; j < d; j++)
        self->log_determinant += log(self->matrix[j * d + j]);
}

void nce_coordinates_leave(const nce_coordinates *self, const double *z, double *x)
{
    for (size_t j = self->cols; j-- > 0;)
        x[j] = self->centre[j] + nce_dot(self->inverse + j * self->cols, z, j + 1);
}

nce_status nce_coordinates_fit(nce_context *context, const nce_source *source, nce_scaling scaling,
                               nce_coordinates *self)
{
    const size_t d = self->cols = source->cols;
    NCE_NEW(context, self->centre, d);
    NCE_NEW(context, self->matrix, d * d);
    NCE_NEW(context, self->inverse, d * d);
    double *covariance = self->matrix;
    NCE_TRY(nce_covariance(context, source, self->centre, covariance));
    if (scaling == NCE_WHITENED_ABOUT_ZERO)
        for (size_t i = 0; i < d; i++)
            nce_add_scaled(covariance + i * d, self->centre[i], self->centre, d);
    if (scaling == NCE_WHITENED_ABOUT_ZERO || scaling == NCE_RAW)
        memset(self->centre, 0, d * sizeof *self->centre);

    memcpy(self->inverse, covariance, d * d * sizeof *covariance);
    self->dependent = nce_cholesky(self->inverse, d, 1e-12);
    if (scaling < NCE_WHITENED)
        scale_each_column(self, covariance, scaling);
    else if (self->dependent < d)
        return NCE_OK;
    nce_coordinates_invert(self, self->inverse, self->matrix);
    return NCE_OK;
}

nce_status nce_coordinates_save(nce_context *context, const nce_coordinates *self)
{
    NCE_TRY(nce_put_vector(context, nce_key_centre, self->centre, self->cols));
    return nce_put_matrix(context, nce_key_transform, self->matrix, self->cols, self->cols);
}

nce_status nce_coordinates_load(nce_context *context, const nce_result *fit, size_t cols,
                                nce_coordinates *self)
{
    *self = (nce_coordinates){cols, .dependent = cols};
    NCE_TRY(nce_saved_values(context, fit, nce_key_centre, cols, 1, &self->centre));
    NCE_TRY(nce_saved_values(context, fit, nce_key_transform, cols, cols, &self->matrix));
    NCE_NEW(context, self->inverse, cols * cols);
    nce_coordinates_invert(self, self->matrix, self->inverse);
    return isfinite(self->log_determinant) ? NCE_OK : nce_saved_damaged(context, nce_key_transform);
}

nce_block nce_coordinates_block(const nce_coordinates *self, const nce_block *block, double *out)
{
    const size_t d = self->cols, n = block->padded;
    const nce_directions rows = {d, d, d, self->matrix, NULL};
    nce_block_project(block, &rows, NULL, out);
    for (size_t j = 0; j < d; j++)
        block->kernels->shift(out + j * n, -nce_dot(self->matrix + j * d, self->centre, d), n);
    return nce_block_of_vectors(block, out, d);
}

static void apply_block(const void *coordinates, const nce_block *block, double *sums)
{
    (void)sums;
    nce_coordinates_block(coordinates, block, block->scratch);
}

nce_status nce_coordinates_apply(nce_context *context, const nce_coordinates *self,
                                 const nce_source *source)
{
    const nce_job job = {apply_block, self, .scratch = self->cols, .target = source};
    return nce_run(context, &job, source, 1, NULL);
}
