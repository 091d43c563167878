#include "inference/curvature.h"

#include "core/linalg.h"
#include "engine/large_product.h"

#include <math.h>
#include <string.h>

/* From this size on, eigenvectors cost more than the rows; but a damping needs them, unless the
 * eigenvalues' harmonic mean is over that. */
enum { LARGE = 200 };
static const double EVEN = 1e-2;

/* The eigenvalue below which rounding may be all there is. */
static double flat(const nce_curvature *self)
{
    return (self->is_rescaled ? 1e-11 : 1e-14) * (double)(self->size + 2);
}

nce_status nce_curvature_new(nce_context *context, size_t size, nce_curvature *self)
{
    *self = (nce_curvature){size};
    NCE_NEW(context, self->scales, size);
    NCE_NEW(context, self->values, size);
    NCE_NEW(context, self->matrix, size * size);
    return NCE_OK;
}

static void count_rank(nce_curvature *self)
{
    for (self->rank = 0; self->rank < self->size && self->values[self->rank] > flat(self);)
        self->rank++;
}

static void scale_to_unit_diagonal(nce_curvature *self)
{
    const size_t size = self->size;
    double *hessian = self->matrix;
    self->is_rescaled = false;
    for (size_t i = 0; i < size; i++) {
        const double diagonal = fabs(hessian[i * size + i]);
        self->scales[i] = diagonal > 1e-200 ? 1 / sqrt(diagonal) : 1;
    }
    for (size_t i = 0; i < size; i++)
        for (size_t j = 0; j < size; j++)
            hessian[i * size + j] *= self->scales[i] * self->scales[j];
}

nce_status nce_curvature_factor(nce_context *context, nce_curvature *self)
{
    scale_to_unit_diagonal(self);
    NCE_TRY(nce_eigen(context, self->matrix, self->size, self->values));
    count_rank(self);
    return NCE_OK;
}

/* With H = L Lᵀ, the rows of L⁻¹ are conjugate. Each gets the value 1 / trace(H⁻¹), which is under
 * the least eigenvalue, so that a damping shortens steps no later than it would with eigenvectors.
 */
nce_status nce_curvature_factor_quickly(nce_context *context, nce_curvature *self)
{
    const size_t n = self->size;
    if (n < LARGE)
        return nce_curvature_factor(context, self);
    nce_allocation *mark = nce_memory_mark(context);
    double *root, least = 0;
    NCE_NEW(context, root, n * n);
    scale_to_unit_diagonal(self);
    if (nce_cholesky(memcpy(root, self->matrix, n * n * sizeof *root), n, 0) == n) {
        nce_invert_lower(root, n);
        least = 1 / nce_dot(root, root, n * n);
    }
    const bool is_even = least * (double)n > EVEN;
    if (is_even) {
        nce_scale(memcpy(self->matrix, root, n * n * sizeof *root), sqrt(least), n * n);
        for (size_t i = 0; i < n; i++)
            self->values[i] = least;
    }
    nce_memory_release(context, mark);
    NCE_TRY(is_even ? NCE_OK : nce_eigen(context, self->matrix, n, self->values));
    count_rank(self);
    return NCE_OK;
}

bool nce_curvature_needs_rescaling(const nce_curvature *self)
{
    return self->values[self->size - 1] < 1e-10;
}

void nce_curvature_basis(const nce_curvature *self, double *basis)
{
    for (size_t i = 0; i < self->size; i++)
        for (size_t j = 0; j < self->size; j++)
            *basis++ = self->matrix[i * self->size + j] * self->scales[j] /
                       sqrt(fmax(self->values[i], 1e-14));
}

nce_status nce_curvature_rescale(nce_context *context, nce_curvature *self, const double *basis,
                                 double *hessian)
{
    NCE_TRY(nce_eigen(context, hessian, self->size, self->values));
    nce_multiply(self->matrix, hessian, basis, self->size, self->size, self->size);
    for (size_t j = 0; j < self->size; j++)
        self->scales[j] = 1;
    self->is_rescaled = true;
    count_rank(self);
    return NCE_OK;
}

void nce_curvature_ignore(nce_curvature *self, double least)
{
    for (; self->rank; self->rank--) {
        double square = 0;
        for (size_t j = 0; j < self->size; j++)
            square += pow(self->matrix[(self->rank - 1) * self->size + j] * self->scales[j], 2);
        if (self->values[self->rank - 1] > least * square)
            break;
    }
}

static double along(const nce_curvature *self, size_t direction, const double *v)
{
    double total = 0;
    for (size_t j = 0; j < self->size; j++)
        total += self->matrix[direction * self->size + j] * self->scales[j] * v[j];
    return total;
}

double nce_curvature_step(const nce_curvature *self, const double *gradient, double damping,
                          double *step)
{
    const size_t n = self->size;
    memset(step, 0, n * sizeof *step);
    for (size_t i = 0; i < n; i++)
        if (fabs(self->values[i]) > flat(self))
            nce_add_scaled(step, -along(self, i, gradient) / (fabs(self->values[i]) + damping),
                           self->matrix + i * n, n);
    for (size_t j = 0; j < n; j++)
        step[j] *= self->scales[j];
    return -nce_dot(gradient, step, n);
}

nce_status nce_curvature_inverse(nce_context *context, const nce_curvature *self, double *inverse)
{
    const size_t n = self->size;
    double *root;
    NCE_NEW(context, root, n * n);
    for (size_t i = 0; i < self->rank; i++)
        for (size_t j = 0; j < n; j++)
            root[j * n + i] = self->matrix[i * n + j] * self->scales[j] / sqrt(self->values[i]);
    NCE_TRY(nce_large_product(context, (nce_product){n, n, n, root, root, inverse, n, n, n}, true));
    nce_mirror_lower(inverse, n);
    return NCE_OK;
}

bool nce_curvature_is_unidentified(const nce_curvature *self, const double *weights)
{
    double flat_part = 0, total = 0;
    if (self->rank == self->size)
        return false;
    for (size_t j = 0; j < self->size; j++)
        total += pow(self->is_rescaled ? along(self, j, weights) : self->scales[j] * weights[j], 2);
    for (size_t i = self->rank; i < self->size; i++)
        flat_part += pow(along(self, i, weights), 2);
    return flat_part > 1e-6 * total;
}

bool nce_curvature_is_ill_conditioned(const nce_curvature *self)
{
    return self->rank && self->values[self->rank - 1] < 1e-11;
}
