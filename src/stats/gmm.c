/* Gaussians with diagonal covariances, as a family for EM. */
#include "stats/em.h"

#include <math.h>
#include <string.h>

static void statistics(const void *family, const nce_block *block, double *out)
{
    const size_t n = block->padded, cols = ((const nce_gmm *)family)->cols;
    for (size_t j = 0; j < cols; j++) {
        const double *column = nce_block_column(block, j);
        memcpy(out + j * n, column, n * sizeof *out);
        block->kernels->multiply(out + (cols + j) * n, column, column, n);
    }
}

static double maximize(const void *family, const double *means, double *natural)
{
    const nce_gmm *self = family;
    const size_t cols = self->cols;
    double *variance = natural + cols, pooled = 0, log_z = 0;
    for (size_t j = 0; j < cols; j++) {
        variance[j] = fmax(0, means[cols + j] - means[j] * means[j]) + self->least_variance;
        pooled += variance[j] / (double)cols;
    }
    for (size_t j = 0; j < cols; j++) {
        const double precision = 1 / (self->isotropic ? pooled : variance[j]);
        log_z += (precision * means[j] * means[j] - log(precision / (2 * M_PI))) / 2;
        natural[j] = precision * means[j];
        natural[cols + j] = -precision / 2;
    }
    return log_z;
}

nce_em nce_gmm_em(const nce_gmm *self)
{
    return (nce_em){self->k, 2 * self->cols + 1, self, statistics, maximize, 1e-4, 200};
}
