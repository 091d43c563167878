/* How far a prediction interval must reach, in normal scores of the fitted distribution, for the
 * estimates' error to be allowed for. For a linear model it gives the textbook's interval.
 *
 * The estimates' covariance is measured by a row's own information. The largest eigenvalue is then
 * the variance of the row's centre, in units of its spread, and the rest is that of its shape. */
#include "core/linalg.h"
#include "quadrature/row_information.h"
#include "stats/distributions.h"
#include "tasks/fit/fit.h"

#include <string.h>

enum { POWER_STEPS = 20, MANY_DF = 200 };

typedef struct pass {
    nce_row_information information;
    nce_directions root;
} pass;

/* By the power method, unless there are just one or two. */
static double largest_eigenvalue(const double *square, size_t w, double trace)
{
    double largest = 0, axis[2][NCE_MOST_FACTORS];
    if (w <= 2)
        return w < 2 ? trace
                     : trace / 2 + sqrt(pow(square[0] - square[3], 2) / 4 + square[1] * square[1]);
    for (size_t a = 0; a < w; a++)
        axis[0][a] = square[a * (w + 1)];
    for (size_t step = 0; step < POWER_STEPS && trace > 0; step++) {
        double *from = axis[step % 2], *to = axis[(step + 1) % 2];
        nce_scale(from, 1 / sqrt(nce_dot(from, from, w)), w);
        for (size_t a = 0; a < w; a++)
            to[a] = nce_dot(square + a * w, from, w);
        largest = nce_dot(from, to, w);
    }
    return largest;
}

/* Leaves the largest eigenvalue and the sum of the others in the first two vectors. */
static void variance_block(const void *arguments, const nce_block *block, double *sums)
{
    (void)sums;
    const pass *self = arguments;
    const size_t n = block->padded, w = self->information.width, rank = self->root.count;
    double *squares = block->scratch + 2 * n, *factors = squares + w * w * n,
           square[NCE_MOST_FACTORS * NCE_MOST_FACTORS];
    nce_row_factors(&self->information, block, &self->root, factors + w * rank * n, factors);
    memset(squares, 0, w * w * n * sizeof *squares);
    for (size_t t = 0; t < w * w; t++)
        for (size_t k = 0; k < rank; k++)
            block->kernels->multiply_add(squares + t * n, factors + (t / w * rank + k) * n,
                                         factors + (t % w * rank + k) * n, n);
    for (size_t i = 0; i < block->rows; i++) {
        double trace = 0;
        for (size_t t = 0; t < w * w; t++)
            square[t] = squares[t * n + i];
        for (size_t a = 0; a < w; a++)
            trace += square[a * (w + 1)];
        block->scratch[i] = largest_eigenvalue(square, w, trace);
        block->scratch[n + i] = trace - block->scratch[i];
    }
}

static nce_status find_variances(nce_context *context, const nce_result *fit,
                                 const nce_density *density, const nce_source *rows,
                                 nce_source *variances)
{
    const size_t m = density->component.size,
                 rank = nce_result_columns(fit, nce_key_covariance_root);
    double *root, *turned;
    pass self;
    NCE_TRY(nce_saved_values(context, fit, nce_key_covariance_root, m, rank, &root));
    NCE_NEW(context, turned, m * rank);
    for (size_t t = 0; t < m * rank; t++)
        turned[t] = root[t % m * rank + t / m];
    self.root = (nce_directions){rank, m, m, turned};
    NCE_TRY(nce_find_row_information(context, density, rows, &self.information));
    const nce_job job = {variance_block, &self,
                         .scratch = 2 + self.information.width * (self.information.width + rank) +
                                    nce_row_factor_work(&self.information),
                         .target = variances};
    return nce_run(context, &job, &self.information.rows, 1, NULL);
}

nce_status nce_find_reaches(nce_context *context, const nce_result *fit, const nce_density *density,
                            const nce_source *rows, double level, double **reaches)
{
    const double residual_df = nce_result_number(fit, nce_key_residual_df),
                 understatement = fmax(1, nce_result_number(fit, nce_key_rows) / residual_df),
                 z = nce_two_sided_width(1 - level, NAN);
    nce_source variances;
    NCE_TRY(nce_source_new(context, NCE_COLUMNS, rows->rows, 2, &variances));
    if (nce_result_rows(fit, nce_key_covariance_root))
        NCE_TRY(find_variances(context, fit, density, rows, &variances));
    *reaches = variances.values;
    const bool is_alone = nce_responses(&density->space) == 1; /* else the rest has other centres */
    double known_df = NAN, t = z;
    for (size_t i = 0; i < rows->rows; i++) {
        const double shape = fmax(is_alone * nce_source_column(&variances, 1)[i], 1e-12),
                     df = isnan(residual_df)
                              ? INFINITY
                              : fmax(1, fmin(residual_df, 1 / (shape * understatement)));
        if (!(fabs(df - known_df) < 1e-4 * df))
            t = df > MANY_DF ? z + (z * z + 1) * z / (4 * df) : nce_two_sided_width(1 - level, df);
        known_df = fabs(df - known_df) < 1e-4 * df ? known_df : df;
        (*reaches)[i] = t * sqrt(understatement * (1 + fmax(0, (*reaches)[i])));
    }
    return NCE_OK;
}
