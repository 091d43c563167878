#include "inference/kinks.h"

#include "core/linalg.h"

#include <math.h>
#include <string.h>

enum { RESIZINGS = 3, MOST_TRIES = 12 };

/* The basis is one in which the expected information is the identity. */
typedef struct differences {
    const nce_objective *objective;
    const double *theta;
    size_t size, rank;
    double *basis, *trial, *sums;
} differences;

/* Adds half the gradient's slopes over one step along direction i. `own` is the slope along it, or
 * NaN where the step leaves the model. */
static nce_status add_slopes(nce_context *context, const differences *self, size_t i, double step,
                             double *slopes, double *own)
{
    const size_t m = self->size;
    memcpy(self->trial, self->theta, m * sizeof *self->trial);
    nce_add_scaled(self->trial, step, self->basis + i * m, m);
    NCE_TRY(nce_objective_evaluate(context, self->objective, self->trial, 1, self->sums));
    for (size_t j = 0; j < self->rank; j++)
        slopes[j] += nce_dot(self->basis + j * m, self->sums + 1, m) / (2 * step);
    *own = isfinite(self->sums[0]) ? nce_dot(self->basis + i * m, self->sums + 1, m) / step : NAN;
    return NCE_OK;
}

/* The step shrinks as N^(-1/3), as Hall and Sheather's does. This mean of the two sides' slopes is
 * exact for a scale, whose loss is far from quadratic. */
static nce_status measure_direction(nce_context *context, const differences *self, size_t i,
                                    double *slopes)
{
    const double errors = 1.2 * pow(nce_total_weight(self->objective->sources, 1), 1.0 / 6);
    double step = errors, widest = INFINITY, up, down;
    for (size_t tries = 0, resized = 0; tries < MOST_TRIES && resized < RESIZINGS; tries++) {
        memset(slopes, 0, self->rank * sizeof *slopes);
        NCE_TRY(add_slopes(context, self, i, step, slopes, &up));
        NCE_TRY(add_slopes(context, self, i, -step, slopes, &down));
        if (isnan(up + down)) {
            step = widest = step / 3;
            slopes[i] = 0;
            continue;
        }
        if (up > 0 && down > 0)
            nce_scale(slopes, pow((1 / sqrt(up) + 1 / sqrt(down)) / 2, -2) / slopes[i], self->rank);
        step = fmin(widest, errors / fmin(fmax(slopes[i], 0.1), 3));
        resized++;
    }
    return NCE_OK;
}

nce_status nce_observe_curvature(nce_context *context, const nce_objective *objective,
                                 const double *theta, const nce_curvature *expected,
                                 nce_curvature *observed)
{
    const size_t m = expected->size;
    differences self = {objective, theta, m, expected->rank};
    double *hessian;
    NCE_NEW(context, self.basis, m * m);
    NCE_NEW(context, self.trial, m);
    NCE_NEW(context, self.sums, m + 1);
    NCE_NEW(context, hessian, m * m);
    nce_curvature_basis(expected, self.basis);
    for (size_t i = 0; i < self.rank; i++) {
        NCE_TRY(measure_direction(context, &self, i, hessian + i * m));
        if (!isfinite(nce_dot(hessian + i * m, hessian + i * m, m)))
            memset(hessian + i * m, 0, m * sizeof *hessian);
    }
    for (size_t i = 0; i < m; i++)
        for (size_t j = 0; j < i; j++)
            hessian[i * m + j] = hessian[j * m + i] = (hessian[i * m + j] + hessian[j * m + i]) / 2;
    NCE_TRY(nce_curvature_new(context, m, observed));
    NCE_TRY(nce_curvature_rescale(context, observed, self.basis, hessian));
    if (observed->rank < expected->rank)
        *observed = *expected;
    return NCE_OK;
}
