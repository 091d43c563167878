/* The line search brackets a step that meets the weak Wolfe conditions, which a kink allows. Where
 * rounding hides the change in value, the slope alone decides (Hager and Zhang 2005). */
#include "optim/lbfgs.h"

#include "core/linalg.h"

#include <math.h>
#include <string.h>

enum { MOST_TRIES = 25, MANY_PARAMETERS = 600000, SHORT_MEMORY = 2 };
static const double SUFFICIENT = 1e-4, FLATTENED = 0.9, ROUNDING = 1e-7;

static bool is_narrow(const nce_lbfgs *self)
{
    return self->size > MANY_PARAMETERS;
}

nce_status nce_lbfgs_new(nce_context *context, size_t size, double *x, const double *scales,
                         nce_bounds bounds, nce_lbfgs *self)
{
    *self = (nce_lbfgs){.x = x,
                        .size = size,
                        .scales = scales,
                        .bounds = bounds,
                        .value = INFINITY,
                        .decrement = INFINITY,
                        .recent = {INFINITY, INFINITY, INFINITY}};
    self->memory = is_narrow(self) ? SHORT_MEMORY : NCE_LBFGS_MEMORY;
    const size_t bytes = self->memory * (is_narrow(self) ? sizeof(float) : sizeof(double));
    NCE_NEW(context, self->trial, size);
    NCE_NEW(context, self->gradient, size);
    NCE_NEW(context, self->direction, size);
    self->steps = nce_allocate(context, size, bytes);
    self->changes = nce_allocate(context, size, bytes);
    memcpy(self->trial, x, size * sizeof *x);
    return self->steps && self->changes ? NCE_OK : NCE_ERROR_MEMORY;
}

static double scaled_square(const nce_lbfgs *self, const double *v)
{
    double total = 0;
    for (size_t j = 0; j < self->size; j++)
        total += self->scales[j] * v[j] * v[j];
    return total;
}

/* The product of the direction with one of the remembered `vectors`. */
static double along(const nce_lbfgs *self, const void *vectors, size_t slot)
{
    const size_t n = self->size;
    if (!is_narrow(self))
        return nce_dot((const double *)vectors + slot * n, self->direction, n);
    const float *v = (const float *)vectors + slot * n;
    double total = 0;
#pragma omp simd reduction(+ : total) simdlen(8)
    for (size_t j = 0; j < n; j++)
        total += v[j] * self->direction[j];
    return total;
}

static void turn(nce_lbfgs *self, double scale, const void *vectors, size_t slot)
{
    const size_t n = self->size;
    if (!is_narrow(self))
        nce_add_scaled(self->direction, scale, (const double *)vectors + slot * n, n);
    else
        for (size_t j = 0; j < n; j++)
            self->direction[j] += scale * ((const float *)vectors)[slot * n + j];
}

/* The two-loop recursion: direction = −H⁻¹ gradient. */
static void find_direction(nce_lbfgs *self)
{
    const size_t n = self->size, memory = self->memory;
    double *d = self->direction, shares[NCE_LBFGS_MEMORY];
    for (size_t j = 0; j < n; j++)
        d[j] = nce_bounds_block(self->bounds, j, self->x[j], -self->gradient[j])
                   ? 0
                   : -self->gradient[j];
    for (size_t age = 0; age < self->pairs; age++) {
        const size_t i = (self->newest + memory - age) % memory;
        shares[age] = along(self, self->steps, i) / self->curvatures[i];
        turn(self, -shares[age], self->changes, i);
    }
    const double factor = self->pairs ? self->factor : 1;
    for (size_t j = 0; j < n; j++)
        d[j] *= factor * self->scales[j];
    for (size_t age = self->pairs; age-- > 0;) {
        const size_t i = (self->newest + memory - age) % memory;
        turn(self, shares[age] - along(self, self->changes, i) / self->curvatures[i], self->steps,
             i);
    }
    for (size_t j = 0; self->bounds.lower && j < n; j++)
        if (nce_bounds_block(self->bounds, j, self->x[j], -self->gradient[j]) ||
            nce_bounds_block(self->bounds, j, self->x[j], d[j]))
            d[j] = 0;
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

static void remember(nce_lbfgs *self, const double *gradient, double slope)
{
    const size_t n = self->size, slot = (self->newest + 1) % self->memory;
    const double length = self->length, curvature = length * (slope - self->slope);
    const bool narrow = is_narrow(self), bounded = self->bounds.lower != NULL;
    double square = 0;
    if (!(curvature > 0))
        return;
    for (size_t j = 0; j < n; j++) {
        const double step = length * self->direction[j],
                     change = bounded && step == 0 ? 0 : gradient[j] - self->gradient[j];
        square += self->scales[j] * change * change;
        if (narrow) {
            ((float *)self->steps)[slot * n + j] = (float)step;
            ((float *)self->changes)[slot * n + j] = (float)change;
        } else {
            ((double *)self->steps)[slot * n + j] = step;
            ((double *)self->changes)[slot * n + j] = change;
        }
    }
    self->factor = curvature / square;
    self->curvatures[slot] = curvature;
    self->newest = slot;
    self->pairs = nce_min(self->pairs + 1, self->memory);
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
        remember(self, gradient, slope);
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
    const double length = self->length;
    if (self->stalled)
        memcpy(self->trial, self->x, self->size * sizeof *self->x);
    else
        for (size_t j = 0; j < self->size; j++)
            self->trial[j] = self->x[j] + length * self->direction[j];
    nce_bounds_clamp(self->bounds, self->trial, self->size);
}
