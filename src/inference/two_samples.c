#include "inference/two_samples.h"

#include "core/linalg.h"
#include "inference/curvature.h"

#include <math.h>
#include <string.h>

/* The variance that a count needs to be about normal, and the share of it that the scores must
 * leave. */
static const double LEAST_VARIANCE = 2, LEAST_LEFT = 0.03;

/* Centres a vector within each cell, and returns its total over the data. */
static double centre(nce_cells cells, double *x)
{
    double total = 0;
    for (size_t c = 0; c < cells.count; c++, x += cells.size) {
        const double first = *x;
        double mean = 0;
        for (size_t i = 0; i < cells.size; i++)
            mean += x[i] -= first;
        for (size_t i = 0; i < cells.size; i++) {
            x[i] -= mean / (double)cells.size;
            total += i < cells.observed ? x[i] : 0;
        }
    }
    return total;
}

/* Takes the scores' part out of the features' totals, and out of their covariance, which becomes
 * `left`. As in least squares, that allows for what the scores take of the rows' `freedom`. */
static nce_status project(nce_context *context, const double *covariance, size_t features,
                          size_t scores, double freedom, double *totals, double *left)
{
    const size_t side = features + scores;
    nce_curvature information;
    double *slopes;
    NCE_NEW(context, slopes, scores);
    NCE_TRY(nce_curvature_new(context, scores, &information));
    for (size_t s = 0; s < scores; s++)
        memcpy(information.matrix + s * scores, covariance + (features + s) * side + features,
               scores * sizeof *left);
    if (scores)
        NCE_TRY(nce_curvature_factor(context, &information));
    const double inflation =
        (freedom - nce_curvature_step(&information, totals + features, 1e-12, slopes)) /
        (freedom - (double)information.rank);
    for (size_t f = 0; f < features; f++) {
        nce_curvature_step(&information, covariance + f * side + features, 1e-12, slopes);
        totals[f] += nce_dot(slopes, totals + features, scores);
        for (size_t g = 0; g < features; g++)
            left[f * features + g] = covariance[f * side + g] +
                                     nce_dot(slopes, covariance + g * side + features, scores);
    }
    nce_scale(left, inflation, features * features);
    return NCE_OK;
}

nce_status nce_tell_apart(nce_context *context, nce_cells cells, double *vectors, size_t features,
                          size_t scores, nce_verdict *self)
{
    const size_t rows = cells.count * cells.size, side = features + scores;
    const double size = (double)cells.size, observed = (double)cells.observed;
    double *totals, *covariance, *scales, *left, *values, worst = 0;
    NCE_NEW(context, totals, side);
    NCE_NEW(context, covariance, side * side);
    NCE_NEW(context, scales, features);
    NCE_NEW(context, left, features * features);
    NCE_NEW(context, values, features);
    *self = (nce_verdict){0};
    for (size_t v = 0; v < side; v++)
        totals[v] = centre(cells, vectors + v * rows);
    nce_multiply_bt(covariance, vectors, vectors, side, rows, side);
    nce_scale(covariance, observed * (size - observed) / (size * (size - 1)), side * side);
    for (size_t f = 0; f < features; f++) {
        scales[f] =
            covariance[f * (side + 1)] > LEAST_VARIANCE ? 1 / sqrt(covariance[f * (side + 1)]) : 0;
        self->worst = fabs(totals[f]) * scales[f] > worst ? f : self->worst;
        worst = fmax(worst, fabs(totals[f]) * scales[f]);
    }
    NCE_TRY(project(context, covariance, features, scores, (double)cells.count * (size - 1), totals,
                    left));
    for (size_t f = 0; f < features; f++) {
        totals[f] *= scales[f];
        for (size_t g = 0; g < features; g++)
            left[f * features + g] *= scales[f] * scales[g];
    }
    NCE_TRY(nce_eigen(context, left, features, values));
    for (size_t e = 0; e < features && values[e] > LEAST_LEFT; e++, self->df++)
        self->statistic += pow(nce_dot(left + e * features, totals, features), 2) / values[e];
    return NCE_OK;
}
