/* log p̃ = −½ (x − μ)ᵀ Λ (x − μ), fitted in its natural parameters, where the loss is convex. */
#include "core/linalg.h"
#include "models/quadratic.h"
#include "stats/distributions.h"

#include <math.h>
#include <string.h>

static size_t with_diagonal(size_t column, size_t cols)
{
    (void)cols;
    return column + 1;
}

static nce_status create(nce_context *context, nce_model *self)
{
    return nce_quadratic_create(context, self, self->cols, with_diagonal);
}

static double match(const nce_model *self, const double *means, double *theta, double *spare)
{
    const size_t d = self->cols;
    return nce_normal_of_moments(d, means, 0, spare)
               ? nce_normal_natural(d, spare, theta, spare + d * (d + 1))
               : NAN;
}

static void unpack_precision(const nce_model *self, const double *theta, double *precision)
{
    const size_t d = self->cols;
    for (size_t i = 0; i < d; i++)
        for (size_t j = 0; j <= i; j++)
            precision[i * d + j] = precision[j * d + i] =
                -(i == j ? 2 : 1) * theta[nce_quadratic_index(self, i, j)];
}

/* With Λ = L Lᵀ, the covariance has the root L⁻ᵀ. */
static double exact(const nce_model *self, const double *theta, double *normal)
{
    const size_t d = self->cols;
    double *lower = normal + d * (d + 1);
    unpack_precision(self, theta, lower);
    if (nce_cholesky(lower, d, 0) < d)
        return NAN;
    memcpy(normal, theta, d * sizeof *normal);
    nce_cholesky_solve(lower, d, normal);
    nce_invert_lower(lower, d);
    double log_z = (nce_dot(theta, normal, d) + (double)d * log(2 * M_PI)) / 2;
    for (size_t i = 0; i < d; i++) {
        log_z += log(lower[i * d + i]);
        for (size_t j = 0; j < d; j++)
            normal[d + i * d + j] = lower[j * d + i];
    }
    return log_z;
}

static void draw(const nce_model *self, const double *normal, nce_random *random, double *row)
{
    nce_normal_draw(self->cols, normal, random, row);
}

/* The scores are products of two of x_0, x_1, ... and a 1, which has the index d. */
typedef struct product {
    size_t a, b;
} product;

static product next_product(product p, size_t d)
{
    if (p.b == d)
        return p.a + 1 < d ? (product){p.a + 1, d} : (product){0, 0};
    return p.b < p.a ? (product){p.a, p.b + 1} : (product){p.a + 1, 0};
}

static void list_columns(const nce_model *self, size_t *columns)
{
    product p = {0, self->cols};
    for (size_t i = 0; i < self->size; i++, p = next_product(p, self->cols)) {
        *columns++ = p.a;
        *columns++ = p.b;
    }
}

static double centre_of(const double *normal, size_t d, size_t a)
{
    return a < d ? normal[a] : 1;
}

static double spread_of(const double *normal, size_t d, size_t a, size_t b)
{
    return a < d && b < d ? normal[d * (d + 1) + a * d + b] : 0;
}

/* Half of Isserlis' formula: the terms that pair p.a with q.a, or p.b with q.b. */
static double pairing(const double *normal, size_t d, product p, product q)
{
    const double first = spread_of(normal, d, p.a, q.a), second = spread_of(normal, d, p.b, q.b);
    return first * (second + centre_of(normal, d, p.b) * centre_of(normal, d, q.b)) +
           second * centre_of(normal, d, p.a) * centre_of(normal, d, q.a);
}

static void moments(const nce_model *self, double *normal, double *mean, double *covariance)
{
    const size_t d = self->cols;
    nce_multiply_bt(normal + d * (d + 1), normal + d, normal + d, d, d, d);
    product p = {0, d};
    for (size_t i = 0; i < self->size; i++, p = next_product(p, d)) {
        mean[i] = spread_of(normal, d, p.a, p.b) + normal[p.a] * centre_of(normal, d, p.b);
        product q = {0, d};
        for (size_t j = 0; covariance && j <= i; j++, q = next_product(q, d))
            covariance[i * self->size + j] =
                pairing(normal, d, p, q) + pairing(normal, d, p, (product){q.b, q.a});
    }
}

/* Λ⁻¹ b, which is a saddle if Λ is not positive definite. Λ is spoilt. */
static nce_status find_saddle(nce_context *context, double *precision, const double *b, size_t d,
                              double *centre)
{
    double *values;
    NCE_NEW(context, values, d);
    NCE_TRY(nce_eigen(context, precision, d, values));
    memset(centre, 0, d * sizeof *centre);
    for (size_t e = 0; e < d; e++)
        nce_add_scaled(centre, nce_dot(precision + e * d, b, d) / values[e], precision + e * d, d);
    return NCE_OK;
}

/* Where Λ is not positive definite there is no mean, and no Z unless it is confined. */
static nce_status to_user(nce_context *context, const nce_model *self,
                          const nce_coordinates *coordinates, const double *theta, double *reported)
{
    const size_t d = self->cols;
    double *precision, *half, *whole, *mean;
    NCE_NEW(context, precision, d * d);
    NCE_NEW(context, half, d * d);
    NCE_NEW(context, whole, d * d);
    NCE_NEW(context, mean, nce_sampler_size(self));
    unpack_precision(self, theta, precision);
    nce_multiply(half, precision, coordinates->matrix, d, d, d);
    nce_multiply_at(whole, coordinates->matrix, half, d, d, d);
    for (size_t i = 0, next = d; i < d; next += d - i, i++)
        memcpy(reported + next, whole + i * d + i, (d - i) * sizeof *whole);

    const bool indefinite = isnan(exact(self, theta, mean));
    if (indefinite && self->definition.is_confined)
        NCE_TRY(find_saddle(context, precision, theta, d, mean));
    else if (indefinite)
        nce_scale(mean, NAN, d);
    nce_coordinates_leave(coordinates, mean, reported);
    reported[self->reported] = -nce_dot(theta, mean, d) / 2;
    return NCE_OK;
}

const nce_family nce_gaussian = {
    .name = "gaussian",
    .blocks = {{NCE_BY_COLUMN, {"mu"}}, {NCE_SYMMETRIC, {"Lambda"}}},
    .scaling = NCE_WHITENED,
    .convex = true,
    .sites = &nce_interval_site,
    .create = create,
    .prepare = nce_quadratic_prepare,
    .forward = nce_quadratic_forward,
    .gradient = nce_quadratic_gradient,
    .scores = nce_quadratic_scores,
    .list_columns = list_columns,
    .exact = exact,
    .draw = draw,
    .moments = moments,
    .match = match,
    .to_user = to_user,
};
