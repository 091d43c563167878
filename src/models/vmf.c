/* The von Mises-Fisher density: log p̃ = κ μ · x on the sphere, fitted as η = κ μ. */
#include "core/linalg.h"
#include "models/quadratic.h"
#include "stats/distributions.h"

#include <math.h>
#include <string.h>

static size_t none(size_t i, size_t width)
{
    (void)i, (void)width;
    return 0;
}

static nce_status create(nce_context *context, nce_model *self)
{
    return nce_quadratic_create(context, self, self->cols, none);
}

static double length(const nce_model *self, const double *vector)
{
    return sqrt(nce_dot(vector, vector, self->cols));
}

static double exact(const nce_model *self, const double *theta, double *eta)
{
    memcpy(eta, theta, self->cols * sizeof *eta);
    return nce_direction_log_z(self->cols, length(self, theta));
}

static void draw(const nce_model *self, const double *eta, nce_random *random, double *row)
{
    nce_direction_draw(self->cols, eta, random, row);
}

static void moments(const nce_model *self, double *eta, double *mean, double *covariance)
{
    const size_t d = self->cols;
    const double kappa = fmax(length(self, eta), 1e-100);
    double along;
    const double across = nce_direction_length(d, kappa, &along) / kappa;
    for (size_t i = 0; i < d; i++) {
        mean[i] = across * eta[i];
        for (size_t j = 0; covariance && j <= i; j++)
            covariance[i * d + j] =
                (i == j ? across : 0) + (along - across) * eta[i] * eta[j] / (kappa * kappa);
    }
}

static double match(const nce_model *self, const double *means, double *theta, double *spare)
{
    const double resultant = length(self, means),
                 kappa = nce_direction_kappa(self->cols, resultant);
    for (size_t j = 0; j < self->cols; j++)
        theta[j] = resultant > 0 ? means[j] * kappa / resultant : 0;
    return resultant < 1 - 1e-10 ? exact(self, theta, spare) : NAN;
}

static nce_status to_user(nce_context *context, const nce_model *self,
                          const nce_coordinates *coordinates, const double *theta, double *reported)
{
    (void)context, (void)coordinates;
    reported[0] = length(self, theta);
    for (size_t j = 0; j < self->cols; j++)
        reported[1 + j] = theta[j] / reported[0];
    return NCE_OK;
}

const nce_family nce_vmf = {
    .name = "vmf",
    .blocks = {{NCE_SCALAR, {"kappa"}}, {NCE_BY_COLUMN, {"mu"}}},
    .domain = "sphere",
    .convex = true,
    .create = create,
    .forward = nce_quadratic_forward,
    .gradient = nce_quadratic_gradient,
    .scores = nce_quadratic_scores,
    .exact = exact,
    .draw = draw,
    .moments = moments,
    .match = match,
    .to_user = to_user,
};
