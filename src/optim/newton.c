#include "optim/newton.h"

#include "core/linalg.h"

#include <math.h>
#include <string.h>

/* The eigenvalue below which rounding may be all there is. */
static double flat(const nce_newton *self)
{
    return 1e-14 * (double)(self->size + 2);
}

nce_status nce_newton_new(nce_context *context, double *hessian, size_t size, nce_newton *self)
{
    *self = (nce_newton){.size = size, .vectors = hessian};
    NCE_NEW(context, self->scales, size);
    NCE_NEW(context, self->values, size);
    for (size_t i = 0; i < size; i++) {
        const double diagonal = fabs(hessian[i * size + i]);
        self->scales[i] = diagonal > 1e-200 ? 1 / sqrt(diagonal) : 1;
    }
    for (size_t i = 0; i < size; i++)
        for (size_t j = 0; j < size; j++)
            hessian[i * size + j] *= self->scales[i] * self->scales[j];
    NCE_TRY(nce_eigen(context, hessian, size, self->values));
    while (self->rank < size && self->values[self->rank] > flat(self))
        self->rank++;
    return NCE_OK;
}

static double along(const nce_newton *self, size_t direction, const double *v)
{
    double total = 0;
    for (size_t j = 0; j < self->size; j++)
        total += self->vectors[direction * self->size + j] * self->scales[j] * v[j];
    return total;
}

double nce_newton_step(const nce_newton *self, const double *gradient, double damping, double *step)
{
    const size_t n = self->size;
    memset(step, 0, n * sizeof *step);
    for (size_t i = 0; i < n; i++)
        if (fabs(self->values[i]) > flat(self))
            nce_add_scaled(step, -along(self, i, gradient) / (fabs(self->values[i]) + damping),
                           self->vectors + i * n, n);
    for (size_t j = 0; j < n; j++)
        step[j] *= self->scales[j];
    return -nce_dot(gradient, step, n);
}

nce_status nce_newton_inverse(nce_context *context, const nce_newton *self, double *inverse)
{
    const size_t n = self->size;
    double *root;
    NCE_NEW(context, root, n * n);
    for (size_t i = 0; i < self->rank; i++)
        for (size_t j = 0; j < n; j++)
            root[i * n + j] = self->vectors[i * n + j] * self->scales[j] / sqrt(self->values[i]);
    nce_multiply_at(inverse, root, root, n, n, n);
    return NCE_OK;
}

bool nce_newton_is_loose(const nce_newton *self, const double *weights)
{
    double loose = 0, total = 0;
    for (size_t j = 0; j < self->size; j++)
        total += pow(self->scales[j] * weights[j], 2);
    for (size_t i = self->rank; i < self->size; i++)
        loose += pow(along(self, i, weights), 2);
    return loose > 1e-6 * total;
}
