#include "stats/glasso.h"

#include "core/linalg.h"

#include <math.h>
#include <string.h>

enum { MOST_SWEEPS = 2000, MOST_PASSES = 200 };
static const double DEPENDENT = 1e-5; /* the share of a column's variance that is its own */

nce_status nce_glasso_new(nce_context *context, const double *sample, size_t cols, nce_glasso *self)
{
    *self = (nce_glasso){cols, sample, .kernels = context->kernels};
    NCE_NEW(context, self->covariance, cols * cols + NCE_LANES);
    NCE_NEW(context, self->fitted, nce_padded(cols));
    NCE_NEW(context, self->slopes, cols * cols);
    NCE_NEW(context, self->spare, cols * (cols + 2));
    NCE_NEW(context, self->neighbours, cols);
    return NCE_OK;
}

static bool is_marked(const bool *marks, size_t cols, size_t a, size_t b)
{
    return a == b || (marks && marks[nce_max(a, b) * cols + nce_min(a, b)]);
}

/* Its padding takes whatever follows the row. */
static void add_column(const nce_glasso *self, size_t column, double slope)
{
    self->kernels->add_scaled(self->fitted, slope, self->covariance + column * self->cols,
                              nce_padded(self->cols));
}

/* The covariances of a column with the others, by its slopes. */
static void predict(const nce_glasso *self, size_t column)
{
    const size_t d = self->cols;
    memset(self->fitted, 0, nce_padded(d) * sizeof *self->fitted);
    for (size_t b = 0; b < d; b++)
        if (self->slopes[column * d + b] != 0)
            add_column(self, b, self->slopes[column * d + b]);
}

/* Stores those, and returns their largest change. */
static double replace(const nce_glasso *self, size_t column)
{
    const size_t d = self->cols;
    const double *fitted = self->fitted;
    double change = 0;
    for (size_t b = 0; b < d; b++)
        if (b != column) {
            const double step = fabs(fitted[b] - self->covariance[column * d + b]);
            change = step > change ? step : change;
            self->covariance[column * d + b] = self->covariance[b * d + column] = fitted[b];
        }
    return change;
}

static double descend(const nce_glasso *self, size_t a, double tolerance, const bool *barred)
{
    const size_t d = self->cols;
    double *slopes = self->slopes + a * d, *fitted = self->fitted, moved = INFINITY;
    predict(self, a);
    for (size_t pass = 0; pass < MOST_PASSES && moved > tolerance; pass++) {
        moved = 0;
        for (size_t b = 0; b < d; b++) {
            const double own = self->covariance[b * (d + 1)],
                         pull = self->sample[a * d + b] - fitted[b] + own * slopes[b],
                         excess = fabs(pull) - self->penalty,
                         step = (excess > 0 ? copysign(excess, pull) / own : 0) - slopes[b];
            if (step == 0 || is_marked(barred, d, a, b))
                continue;
            slopes[b] += step;
            add_column(self, b, step);
            moved = fabs(step) > moved ? fabs(step) : moved;
        }
    }
    return replace(self, a);
}

/* It starts between S and the last fit, or S's diagonal: that is positive definite, and within the
 * penalty of S. */
nce_status nce_glasso_select(nce_context *context, nce_glasso *self, double penalty,
                             double tolerance, const bool *barred, bool *absent)
{
    const size_t d = self->cols;
    double farthest = 0, change = INFINITY;
    for (size_t a = 0; a < d; a++)
        self->covariance[a * (d + 1)] = self->sample[a * (d + 1)];
    for (size_t t = 0; t < d * d; t++)
        farthest = fmax(farthest, fabs(self->covariance[t] - self->sample[t]));
    const double share = fmin(1, penalty / farthest);
    for (size_t t = 0; t < d * d; t++)
        self->covariance[t] = self->sample[t] + share * (self->covariance[t] - self->sample[t]);
    self->penalty = penalty;
    for (size_t sweep = 0; sweep < MOST_SWEEPS && change > tolerance; sweep++) {
        change = 0;
        for (size_t a = 0; a < d; a++) {
            NCE_TRY(nce_poll(context, 0));
            change = fmax(change, descend(self, a, tolerance, barred));
        }
    }
    for (size_t a = 0; a < d; a++)
        for (size_t b = 0; b < a; b++)
            absent[a * d + b] = self->slopes[a * d + b] == 0 && self->slopes[b * d + a] == 0;
    return NCE_OK;
}

/* Regresses a column on its neighbours, whose covariances are `among`. It leaves their slopes in
 * the spare, and then the Cholesky factor. Returns the residual variance, or 0 if it has next to
 * none.
 */
static double regress(const nce_glasso *self, size_t a, const bool *absent, const double *among,
                      size_t *count)
{
    const size_t d = self->cols, *near = self->neighbours;
    double *slopes = self->spare, *lower = slopes + d, left = self->sample[a * (d + 1)];
    *count = 0;
    for (size_t b = 0; b < d; b++)
        if (!is_marked(absent, d, a, b))
            self->neighbours[(*count)++] = b;
    const size_t n = *count;
    for (size_t t = 0; t < n; t++) {
        slopes[t] = self->sample[a * d + near[t]];
        for (size_t u = 0; u < n; u++)
            lower[t * n + u] = among[near[t] * d + near[u]];
    }
    if (n && nce_cholesky(lower, n, 1e-12) < n)
        return 0;
    if (n)
        nce_cholesky_solve(lower, n, slopes);
    for (size_t t = 0; t < n; t++)
        left -= slopes[t] * self->sample[a * d + near[t]];
    return left > DEPENDENT * self->sample[a * (d + 1)] ? left : 0;
}

/* With every edge, the precision is the inverse of S. */
static size_t invert(const nce_glasso *self, double *precision)
{
    const size_t d = self->cols,
                 rank = nce_cholesky(memcpy(precision, self->sample, d * d * sizeof *precision), d,
                                     DEPENDENT);
    if (rank == d)
        nce_cholesky_invert(precision, d);
    return rank;
}

nce_status nce_glasso_refit(nce_context *context, nce_glasso *self, const bool *absent,
                            double tolerance, double *precision, size_t *dependent)
{
    const size_t d = self->cols;
    double change = INFINITY;
    memcpy(self->covariance, self->sample, d * d * sizeof *self->sample);
    *dependent = d;
    if (!absent || !memchr(absent, true, d * d)) {
        *dependent = invert(self, precision);
        return NCE_OK;
    }
    for (size_t sweep = 0; sweep < MOST_SWEEPS && change > tolerance; sweep++) {
        change = 0;
        for (size_t a = 0, count; a < d; a++) {
            NCE_TRY(nce_poll(context, 0));
            const double left = regress(self, a, absent, self->covariance, &count);
            double *slopes = memset(self->slopes + a * d, 0, d * sizeof *slopes);
            if (left == 0) {
                *dependent = a;
                return NCE_OK;
            }
            for (size_t t = 0; t < count; t++)
                slopes[self->neighbours[t]] = self->spare[t];
            for (size_t b = 0; b < d; b++)
                precision[a * d + b] = ((a == b) - slopes[b]) / left;
            predict(self, a);
            change = fmax(change, replace(self, a) / left);
        }
    }
    for (size_t a = 0; a < d; a++)
        for (size_t b = 0; b < a; b++)
            precision[a * d + b] = precision[b * d + a] =
                (precision[a * d + b] + precision[b * d + a]) / 2;
    return NCE_OK;
}

bool nce_glasso_weigh_edges(nce_glasso *self, const bool *absent, const bool *stale, double *gains)
{
    const size_t d = self->cols;
    double *inverse = self->spare + d;
    for (size_t a = 0, n; a < d; a++) {
        if (!stale[a])
            continue;
        const double left = regress(self, a, absent, self->sample, &n);
        if (left == 0)
            return false;
        if (n)
            nce_invert_lower(inverse, n);
        for (size_t t = 0; t < n; t++) {
            double variance = 0;
            for (size_t u = t; u < n; u++)
                variance += inverse[u * n + t] * inverse[u * n + t];
            gains[a * d + self->neighbours[t]] = pow(self->spare[t], 2) / (left * variance);
        }
    }
    return true;
}
