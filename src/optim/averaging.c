/* Each step is a share of Newton's. The iterates are compared window by window: a mean that moves
 * by more than the noise explains starts the average again, and lengthens the window. */
#include "optim/averaging.h"

#include "core/linalg.h"

#include <math.h>
#include <string.h>

enum { FIRST_WINDOW = 10 };

nce_status nce_averaging_new(nce_context *context, size_t size, const double *start,
                             nce_bounds bounds, double reach, double noise, double memory,
                             nce_averaging *self)
{
    *self = (nce_averaging){.size = size,
                            .window = FIRST_WINDOW,
                            .bounds = bounds,
                            .reach = reach,
                            .noise = noise,
                            .memory = memory,
                            .rate = 1};
    NCE_NEW(context, self->x, size);
    NCE_NEW(context, self->mean, size);
    NCE_NEW(context, self->jacobian, size * size);
    NCE_NEW(context, self->factor, size * size);
    NCE_NEW(context, self->step, size);
    NCE_NEW(context, self->last_step, size);
    NCE_NEW(context, self->windows, 2 * size);
    memcpy(self->x, start, size * sizeof *start);
    memcpy(self->mean, start, size * sizeof *start);
    return NCE_OK;
}

static double metric(const nce_averaging *self, const double *a, const double *b)
{
    double total = 0;
    for (size_t i = 0; i < self->size; i++)
        total += a[i] * nce_dot(self->jacobian + i * self->size, b, self->size);
    return total;
}

/* A parameter that presses on its bound, or that no row sees, stays where it is. */
static void find_step(nce_averaging *self, const double *gradient)
{
    const size_t m = self->size;
    memcpy(self->factor, self->jacobian, m * m * sizeof *self->factor);
    for (size_t j = 0; j < m; j++) {
        double *diagonal = self->factor + j * (m + 1);
        const bool held =
            !(*diagonal > 0) || nce_bounds_block(self->bounds, j, self->x[j], -gradient[j]);
        if (held)
            nce_clear_cross(self->factor, m, j);
        *diagonal = held ? 1 : *diagonal * (1 + 1e-11);
        self->step[j] = held ? 0 : -gradient[j];
    }
    if (nce_cholesky(self->factor, m, 0) == m)
        nce_cholesky_solve(self->factor, m, self->step);
    else
        memset(self->step, 0, m * sizeof *self->step);
}

/* Successive steps have the correlation −½ if each lands on the root, and less if they overshoot.
 */
static void adapt_rate(nce_averaging *self)
{
    const double correlation = self->agreement / self->spread;
    if (correlation < -0.6 || (self->settled && self->rate > 0.5))
        self->rate /= 2;
    else if (correlation > 0.3)
        self->rate = fmin(1, 2 * self->rate);
    self->agreement = self->spread = 0;
}

static void close_window(nce_averaging *self)
{
    const size_t m = self->size;
    double *current = self->windows, *change = current + m;
    nce_scale(current, 1 / (double)self->filled, m);
    nce_add_scaled(change, -1, current, m);
    const double explained = 4 * self->noise * (3 * (double)m + 12) / (double)self->filled;
    if (self->steps > self->filled && metric(self, change, change) < explained) {
        self->settled += self->filled;
    } else {
        self->settled = 0;
        self->window += self->window / 8;
    }
    const double share = self->settled ? (double)self->filled / (double)self->settled : 1;
    nce_scale(self->mean, 1 - share, m);
    nce_add_scaled(self->mean, share, current, m);
    memcpy(change, current, m * sizeof *current);
    memset(current, 0, m * sizeof *current);
    self->filled = 0;
    adapt_rate(self);
}

static void learn_jacobian(nce_averaging *self, const double *jacobian)
{
    const size_t m = self->size;
    const double kept =
        fmin(fmax(self->memory, self->settled ? 0.95 : 0.5), 1 - 1 / (double)(self->steps + 1));
    for (size_t i = 0; i < m; i++) {
        nce_scale(self->jacobian + i * m, kept, i + 1);
        nce_add_scaled(self->jacobian + i * m, 1 - kept, jacobian + i * m, i + 1);
    }
    nce_mirror_lower(self->jacobian, m);
}

void nce_averaging_step(nce_averaging *self, const double *gradient, const double *jacobian)
{
    const size_t m = self->size;
    if (!isfinite(nce_dot(gradient, gradient, m))) {
        nce_scale(self->last_step, 0.5, m);
        nce_add_scaled(self->x, -1, self->last_step, m);
        self->steps++;
        return;
    }
    learn_jacobian(self, jacobian);
    find_step(self, gradient);
    const double share =
        fmin(self->rate, sqrt(self->reach / fabs(nce_dot(self->step, gradient, m))));
    for (size_t j = 0; j < m; j++)
        self->step[j] = self->x[j] + share * self->step[j];
    nce_bounds_clamp(self->bounds, self->step, m);
    nce_add_scaled(self->step, -1, self->x, m);
    nce_add_scaled(self->x, 1, self->step, m);
    nce_bounds_clamp(self->bounds, self->x, m);

    self->agreement += metric(self, self->step, self->last_step);
    self->spread += metric(self, self->step, self->step);
    memcpy(self->last_step, self->step, m * sizeof *self->step);
    nce_add_scaled(self->windows, 1, self->x, m);
    self->steps++;
    if (++self->filled == self->window)
        close_window(self);
    else if (!self->settled)
        memcpy(self->mean, self->x, m * sizeof *self->x);
}
