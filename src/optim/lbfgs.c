/* The line search brackets a step that meets the weak Wolfe conditions, which a kink allows. Where
 * rounding hides the change in value, the slope alone decides (Hager and Zhang 2005). */
#include "optim/lbfgs.h"

#include "core/linalg.h"

#include <math.h>
#include <string.h>

enum { MEMORY = NCE_LBFGS_MEMORY, MOST_TRIES = 25 };
static const double SUFFICIENT = 1e-4, FLATTENED = 0.9, ROUNDING = 1e-7;

nce_status nce_lbfgs_new(nce_context *context, size_t size, const double *start,
                         const double *scales, nce_bounds bounds, nce_lbfgs *self)
{
    *self = (nce_lbfgs){.size = size,
                        .scales = scales,
                        .bounds = bounds,
                        .value = INFINITY,
                        .decrement = INFINITY,
                        .recent = {INFINITY, INFINITY, INFINITY}};
    NCE_NEW(context, self->trial, size);
    NCE_NEW(context, self->x, size);
    NCE_NEW(context, self->gradient, size);
    NCE_NEW(context, self->direction, size);
    NCE_NEW(context, self->steps, MEMORY * size);
    NCE_NEW(context, self->changes, MEMORY * size);
    memcpy(self->trial, start, size * sizeof *start);
    memcpy(self->x, start, size * sizeof *start);
    return NCE_OK;
}

static double scaled_square(const nce_lbfgs *self, const double *v)
{
    double total = 0;
    for (size_t j = 0; j < self->size; j++)
        total += self->scales[j] * v[j] * v[j];
    return total;
}

/* The two-loop recursion: direction = −H⁻¹ gradient. */
static void find_direction(nce_lbfgs *self)
{
    const size_t n = self->size;
    double *d = self->direction, shares[MEMORY];
    for (size_t j = 0; j < n; j++)
        d[j] = nce_bounds_block(self->bounds, j, self->x[j], -self->gradient[j])
                   ? 0
                   : self->gradient[j];
    for (size_t age = 0; age < self->pairs; age++) {
        const size_t i = (self->newest + MEMORY - age) % MEMORY;
        shares[age] = nce_dot(self->steps + i * n, d, n) / self->curvatures[i];
        nce_add_scaled(d, -shares[age], self->changes + i * n, n);
    }
    double factor = 1;
    if (self->pairs)
        factor =
            self->curvatures[self->newest] / scaled_square(self, self->changes + self->newest * n);
    for (size_t j = 0; j < n; j++)
        d[j] *= factor * self->scales[j];
    for (size_t age = self->pairs; age-- > 0;) {
        const size_t i = (self->newest + MEMORY - age) % MEMORY;
        const double back = nce_dot(self->changes + i * n, d, n) / self->curvatures[i];
        nce_add_scaled(d, shares[age] - back, self->steps + i * n, n);
    }
    for (size_t j = 0; j < n; j++) {
        const bool held = nce_bounds_block(self->bounds, j, self->x[j], -self->gradient[j]) ||
                          nce_bounds_block(self->bounds, j, self->x[j], -d[j]);
        d[j] = held ? 0 : -d[j];
    }
}

static void begin_search(nce_lbfgs *self)
{
    find_direction(self);
    self->slope = nce_dot(self->direction, self->gradient, self->size);
    self->length =
        self->pairs ? 1 : fmin(1, 1 / sqrt(nce_dot(self->direction, self->direction, self->size)));
    self->farthest = nce_bounds_reach(self->bounds, self->x, self->direction, self->size);
    self->length = fmin(self->length, self->farthest);
    self->shortest = 0;
    self->longest = INFINITY;
    self->tries = 0;
    self->stalled = !(self->slope < 0);

    /* One small estimate can be an accident of the memory: take the largest of the last three. */
    memmove(self->recent + 1, self->recent, 2 * sizeof *self->recent);
    self->recent[0] = fabs(self->slope);
    self->decrement = self->slope == 0 ? 0 : self->recent[nce_argmax(self->recent, 3)];
}

static void remember(nce_lbfgs *self, const double *gradient)
{
    const size_t n = self->size, slot = (self->newest + 1) % MEMORY;
    const double curvature = self->length * (nce_dot(self->direction, gradient, n) - self->slope);
    if (!(curvature > 0))
        return;
    for (size_t j = 0; j < n; j++) {
        self->steps[slot * n + j] = self->length * self->direction[j];
        const bool held = self->direction[j] == 0 && self->bounds.lower;
        self->changes[slot * n + j] = held ? 0 : gradient[j] - self->gradient[j];
    }
    self->curvatures[slot] = curvature;
    self->newest = slot;
    self->pairs = nce_min(self->pairs + 1, MEMORY);
}

static void accept(nce_lbfgs *self, double value, const double *gradient)
{
    self->value = value;
    memcpy(self->x, self->trial, self->size * sizeof *self->x);
    memcpy(self->gradient, gradient, self->size * sizeof *gradient);
    begin_search(self);
}

/* The minimum of the parabola through what is known, kept well inside the bracket. */
static double shorter(const nce_lbfgs *self, double value)
{
    if (self->shortest > 0)
        return (self->shortest + self->longest) / 2;
    const double drop = -self->slope * self->length;
    const double share = isfinite(value) ? drop / (2 * (value - self->value + drop)) : 0;
    return self->length * fmin(0.5, fmax(0.1, share));
}

static void search(nce_lbfgs *self, double value, const double *gradient)
{
    const double slope = nce_dot(self->direction, gradient, self->size);
    const double rise = isfinite(value + slope) ? value - self->value : INFINITY;
    const bool lower = rise <= SUFFICIENT * self->length * self->slope;
    const bool level = rise <= ROUNDING * fabs(self->value) && slope <= -FLATTENED * self->slope;
    const bool last = ++self->tries == MOST_TRIES;
    if (((lower || level) && slope >= FLATTENED * self->slope) || (lower && last) ||
        ((lower || level) && self->length == self->farthest)) {
        remember(self, gradient);
        accept(self, value, gradient);
    } else if (last && self->pairs == 0) {
        self->stalled = true;
    } else if (last) {
        self->pairs = 0; /* forget them, and search down the gradient */
        begin_search(self);
    } else if (lower || level) {
        self->shortest = self->length;
        self->length = isinf(self->longest) ? fmin(4 * self->length, self->farthest)
                                            : (self->length + self->longest) / 2;
    } else {
        self->longest = self->length;
        self->length = shorter(self, value);
    }
}

void nce_lbfgs_step(nce_lbfgs *self, double value, const double *gradient)
{
    if (self->evaluations++ > 0)
        search(self, value, gradient);
    else if (isfinite(value + scaled_square(self, gradient)))
        accept(self, value, gradient);
    else
        self->stalled = true;
    memcpy(self->trial, self->x, self->size * sizeof *self->x);
    if (!self->stalled)
        nce_add_scaled(self->trial, self->length, self->direction, self->size);
    nce_bounds_clamp(self->bounds, self->trial, self->size);
}
