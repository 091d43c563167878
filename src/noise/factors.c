#include "noise/factors.h"

#include "core/linalg.h"
#include "stats/distributions.h"

#include <math.h>
#include <string.h>

/* With more linear columns than this, each gets a normal of its own. */
enum { MOST_CORRELATED = 30 };

static double derive_normal(const nce_factor *self, const double *means, double spread,
                            double *natural, double *normal)
{
    const size_t d = self->cols;
    if (!nce_normal_of_moments(d, means, 1e-9 * (1 + nce_dot(means, means, d)), normal))
        return NAN;
    nce_scale(normal + d, spread, d * d);
    return nce_normal_natural(d, normal, natural, normal + d * (d + 1));
}

static void draw_normal(const nce_factor *self, const double *normal, nce_random *random,
                        double *coded)
{
    nce_normal_draw(self->cols, normal, random, coded);
}

static double derive_direction(const nce_factor *self, const double *means, double spread,
                               double *natural, double *eta)
{
    const double length = fmax(1e-100, sqrt(nce_dot(means, means, self->cols)));
    const double kappa = nce_direction_kappa(self->cols, length) / (spread * spread);
    for (size_t j = 0; j < self->cols; j++)
        natural[j] = eta[j] = means[j] * kappa / length;
    return nce_direction_log_z(self->cols, kappa);
}

static void draw_direction(const nce_factor *self, const double *eta, nce_random *random,
                           double *coded)
{
    nce_direction_draw(self->cols, eta, random, coded);
}

static double derive_coin(const nce_factor *self, const double *means, double spread,
                          double *natural, double *chance)
{
    (void)self;
    const double mean = fmin(0.99, fmax(0.01, *means));
    *natural = log(mean / (1 - mean)) / spread;
    *chance = 1 / (1 + exp(-*natural));
    return -log(1 - *chance);
}

static void draw_coin(const nce_factor *self, const double *chance, nce_random *random,
                      double *coded)
{
    (void)self;
    *coded = nce_random_uniform(random) < *chance;
}

/* A negative binomial of a fixed shape can only be widened by raising its mean. */
static double derive_count(const nce_factor *self, const double *means, double spread,
                           double *natural, double *mean)
{
    *mean = fmax(0.01, (*means + (spread - 1) / 2) * self->scale);
    *natural = -log1p(self->shape / *mean) * self->scale;
    return self->shape * log1p(*mean / self->shape);
}

static void draw_count(const nce_factor *self, const double *mean, nce_random *random,
                       double *coded)
{
    const double rate = nce_gamma_draw(self->shape, random) * *mean / self->shape;
    *coded = nce_poisson_draw(rate, random) / self->scale;
}

static const nce_factor_kind normal = {derive_normal, draw_normal},
                             direction = {derive_direction, draw_direction},
                             coin = {derive_coin, draw_coin}, count = {derive_count, draw_count};

static nce_factor *add(nce_factors *self, const nce_factor_kind *kind, size_t cols)
{
    nce_factor *factor = &self->list[self->count];
    *factor = (nce_factor){
        kind,        self->count ? factor[-1].column + factor[-1].cols : 0, cols,
        self->width, kind == &normal ? nce_normal_width(cols) : cols,       self->sampler_size};
    self->count++;
    self->width += factor->width;
    self->sampler_size += kind == &normal ? cols * (2 * cols + 1) : cols;
    return factor;
}

nce_status nce_factors_new(nce_context *context, const nce_coding *coding, nce_factors *self)
{
    const nce_space *space = coding->space;
    const size_t linear = coding->coordinates.cols,
                 together = linear > MOST_CORRELATED ? 1 : linear;
    *self = (nce_factors){0};
    NCE_NEW(context, self->list, space->cols);
    for (size_t j = 0; j < linear; j += together)
        add(self, &normal, together);
    if (space->domains->kind == NCE_SPHERE)
        add(self, &direction, space->cols);
    for (size_t j = 0; j < space->cols; j++) {
        const nce_domain_kind kind = space->domains[j].kind;
        if (kind == NCE_CIRCLE) {
            add(self, &direction, 2);
        } else if (kind == NCE_BINARY || kind == NCE_COUNT) {
            nce_factor *factor = add(self, kind == NCE_COUNT ? &count : &coin, 1);
            factor->scale = coding->scales[j];
            factor->shape = coding->shapes[j];
        }
    }
    return NCE_OK;
}

void nce_factors_statistics(const nce_factors *self, const nce_block *coded, double *out)
{
    const size_t n = coded->padded;
    for (const nce_factor *f = self->list; f < self->list + self->count; f++) {
        for (size_t i = 0; i < f->cols; i++, out += n)
            memcpy(out, nce_block_column(coded, f->column + i), n * sizeof *out);
        for (size_t i = 0; f->kind == &normal && i < f->cols; i++)
            for (size_t j = 0; j <= i; j++, out += n)
                coded->kernels->multiply(out, nce_block_column(coded, f->column + i),
                                         nce_block_column(coded, f->column + j), n);
    }
}

double nce_factors_derive(const nce_factors *self, const double *means, double spread,
                          double *natural, double *sampler)
{
    double log_z = 0;
    for (const nce_factor *f = self->list; f < self->list + self->count; f++)
        log_z += f->kind->derive(f, means + f->at, spread, natural + f->at, sampler + f->sampler);
    return log_z;
}

void nce_factors_draw(const nce_factors *self, const double *sampler, nce_random *random,
                      double *coded)
{
    for (const nce_factor *f = self->list; f < self->list + self->count; f++)
        f->kind->draw(f, sampler + f->sampler, random, coded + f->column);
}

void nce_factors_flatten(const nce_factors *self, double *means)
{
    for (const nce_factor *f = self->list; f < self->list + self->count; f++)
        if (f->kind == &direction)
            memset(means + f->at, 0, f->width * sizeof *means);
}
