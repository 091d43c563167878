#include "stats/discriminants.h"

#include "core/linalg.h"

#include <math.h>
#include <string.h>

typedef struct mixture {
    size_t k, cols;
    const double *scatter; /* the sum of x xᵀ */
    double *totals;        /* for each component, the sum of its rows, and then their number */
    double *within, *values;
    nce_directions slopes;
    double *bias;
    size_t *labels;
} mixture;

static void expect_block(const void *arguments, const nce_block *block, double *totals)
{
    const mixture *self = arguments;
    const size_t n = block->padded;
    double *shares = block->scratch + n;
    nce_block_project(block, &self->slopes, self->bias, shares);
    block->kernels->softmax(shares, block->scratch, self->k, n);
    for (size_t i = 0; i < block->rows; i++)
        self->labels[block->first + i] = nce_block_argmax(block, shares + i, self->k);
    nce_block_pad(block, shares, self->k, 0);
    nce_block_accumulate(block, shares, self->k, totals, self->cols + 1);
    for (size_t c = 0; c < self->k; c++)
        totals[(c + 1) * (self->cols + 1) - 1] += block->kernels->sum(shares + c * n, n);
}

/* False if the covariance is singular, even with a floor under its variances. */
static bool maximize(mixture *self, size_t rows)
{
    const size_t d = self->cols;
    double trace = 0;
    memcpy(self->within, self->scatter, d * d * sizeof *self->within);
    for (const double *total = self->totals; total < self->totals + self->k * (d + 1);
         total += d + 1)
        for (size_t j = 0; j < d; j++)
            nce_add_scaled(self->within + j * d, -total[j] / (total[d] + 1e-9), total, d);
    nce_scale(self->within, 1 / (double)rows, d * d);
    for (size_t j = 0; j < d; j++)
        trace += self->within[j * (d + 1)];
    for (size_t j = 0; j < d; j++)
        self->within[j * (d + 1)] += 1e-4 * trace / (double)d + 1e-6;
    if (nce_cholesky(self->within, d, 1e-12) < d)
        return false;
    for (size_t c = 0; c < self->k; c++) {
        const double *total = self->totals + c * (d + 1), size = total[d] + 1e-9;
        double *slope = memcpy(self->values + c * d, total, d * sizeof *slope);
        nce_scale(slope, 1 / size, d);
        nce_cholesky_solve(self->within, d, slope);
        self->bias[c] = log(size) - nce_dot(slope, total, d) / size / 2;
    }
    nce_directions_set(&self->slopes, self->values, self->k, d);
    return true;
}

nce_status nce_fit_tied_gaussians(nce_context *context, const nce_source *points, size_t most,
                                  size_t k, size_t rounds, size_t *labels)
{
    const size_t rows = points->rows, d = nce_min(most, points->cols);
    nce_allocation *mark = nce_memory_mark(context);
    mixture self = {k, d, .labels = labels};
    nce_source first;
    double *x, *scatter;
    NCE_NEW(context, x, rows * d);
    NCE_NEW(context, scatter, d * d);
    NCE_NEW(context, self.totals, k * (d + 1));
    NCE_NEW(context, self.within, d * d);
    NCE_NEW(context, self.values, k * d);
    NCE_NEW(context, self.bias, k);
    NCE_TRY(nce_directions_new(context, k, d, &self.slopes));
    NCE_TRY(nce_points_new(context, rows, d, &first));
    for (size_t i = 0; i < rows; i++) {
        for (size_t j = 0; j < d; j++)
            x[i * d + j] = nce_point(&first, i)[j] = nce_point(points, i)[j];
        nce_add_scaled(self.totals + labels[i] * (d + 1), 1, x + i * d, d);
        self.totals[labels[i] * (d + 1) + d] += 1;
    }
    nce_multiply_at(scatter, x, x, d, rows, d);
    self.scatter = scatter;
    const nce_job job = {expect_block, &self, .sums = k * (d + 1), .scratch = k + 1,
                         .outputs = {nce_into_array(labels, sizeof *labels)}};
    for (size_t round = 0; round < rounds && maximize(&self, rows); round++)
        NCE_TRY(nce_run(context, &job, &first, 1, self.totals));
    nce_memory_release(context, mark);
    return NCE_OK;
}
