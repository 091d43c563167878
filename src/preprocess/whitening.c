#include "preprocess/whitening.h"

#include "core/linalg.h"
#include "engine/dense.h"

#include <math.h>
#include <string.h>

/* A direction with less than this share of the largest variance is empty but for the rounding of
 * floats, as after a common reference or a Maxwell filter. Correlations are rounded more. */
static const double EMPTY[] = {1e-7, 1e-6};

static void moments_block(const void *arguments, const nce_block *block, double *sums)
{
    (void)arguments;
    const nce_dense rows = nce_dense_rows(block);
    nce_dense_add_totals(block, sums, rows);
    nce_dense_accumulate(block, sums + rows.cols, rows, rows);
}

nce_status nce_measure_products(nce_context *context, const nce_source *rows, double *means)
{
    const size_t size = rows->cols * (rows->cols + 1);
    NCE_TRY(nce_run(context, &(nce_job){moments_block, .sums = size}, rows, 1, means));
    nce_scale(means, 1 / (double)rows->rows, size);
    return NCE_OK;
}

/* Turns the second moments into correlations. Returns the first constant column, or `cols`. */
static size_t correlate(const double *means, size_t cols, double *square, double *deviations)
{
    for (size_t j = 0; j < cols; j++) {
        nce_add_scaled(square + j * cols, -means[j], means, cols);
        deviations[j] = sqrt(square[j * cols + j]);
        if (!(deviations[j] > 0 && isfinite(deviations[j])))
            return j;
    }
    for (size_t i = 0; i < cols; i++)
        for (size_t j = 0; j < cols; j++)
            square[i * cols + j] /= deviations[i] * deviations[j];
    return cols;
}

nce_status nce_whitening_fit(nce_context *context, const nce_source *rows, nce_whitening *self,
                             size_t *rank, size_t *constant)
{
    const size_t cols = self->inputs, width = cols + self->standardizes;
    NCE_NEW(context, self->matrix, nce_min(self->outputs, cols) * width);
    NCE_NEW(context, self->variances, cols);
    nce_allocation *mark = nce_memory_mark(context);
    double *means, *deviations, *variances = self->variances, kept = 0, total = 0;
    NCE_NEW(context, means, cols * (cols + 1));
    NCE_NEW(context, deviations, cols);
    double *axes = means + cols;
    NCE_TRY(nce_measure_products(context, rows, means));
    *constant = self->standardizes ? correlate(means, cols, axes, deviations) : cols;
    if (*constant < cols)
        return NCE_OK;
    NCE_TRY(nce_eigen(context, axes, cols, variances));
    for (size_t d = *rank = 0; d < cols; total += variances[d++])
        *rank += variances[d] > EMPTY[self->standardizes] * variances[0];
    self->outputs = nce_min(self->outputs, *rank);
    for (size_t d = 0; d < self->outputs; kept += variances[d++]) {
        double *line = self->matrix + d * width;
        for (size_t j = 0; j < cols; j++)
            line[j] = axes[d * cols + j] /
                      ((self->standardizes ? deviations[j] : 1) * sqrt(variances[d]));
        if (self->standardizes)
            line[cols] = -nce_dot(line, means, cols);
    }
    nce_memory_release(context, mark);
    return nce_put_number(context, nce_key_variance_kept, kept / total);
}

nce_status nce_whitening_remove(nce_context *context, nce_whitening *self, const double *directions,
                                size_t count)
{
    const size_t n = self->outputs, width = self->inputs + self->standardizes;
    double *kept, *axes, *matrix;
    NCE_NEW(context, kept, n * n);
    NCE_NEW(context, axes, n * n);
    NCE_NEW(context, matrix, n * width);
    nce_multiply_at(kept, directions, directions, n, count, n);
    for (size_t j = 0; j < n; j++) {
        kept[j * (n + 1)] -= 1;
        nce_scale(kept + j * n, sqrt(self->variances[j]), n);
    }
    nce_multiply_at(axes, kept, kept, n, n, n);
    NCE_TRY(nce_eigen(context, axes, n, self->variances));
    self->outputs -= count;
    memcpy(matrix, self->matrix, n * width * sizeof *matrix);
    nce_multiply(self->matrix, axes, matrix, self->outputs, n, width);
    return NCE_OK;
}

/* With no biases, a model file holds the matrix as one vector. */
nce_status nce_whitening_save(nce_context *context, const nce_whitening *self)
{
    return self->standardizes ? nce_put_matrix(context, nce_key_whitening, self->matrix,
                                               self->outputs, self->inputs + 1)
                              : nce_put_vector(context, nce_key_whitening, self->matrix,
                                               self->outputs * self->inputs);
}

nce_status nce_whitening_load(nce_context *context, const nce_result *fit, nce_whitening *self)
{
    return nce_saved_values(context, fit, nce_key_whitening,
                            self->outputs * (self->standardizes ? 1 : self->inputs),
                            self->standardizes ? self->inputs + 1 : 1, &self->matrix);
}
