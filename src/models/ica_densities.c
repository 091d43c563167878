#include "models/ica.h"
#include "stats/distributions.h"

#include <math.h>
#include <string.h>

static double draw_laplace(const nce_source_density *self, nce_random *random)
{
    const double u = 2 * nce_random_uniform(random) - 1;
    return copysign(log(fabs(u)), u) / self->a;
}

/* With four degrees of freedom. */
static double draw_student(const nce_source_density *self, nce_random *random)
{
    (void)self;
    const double gamma = nce_gamma_draw(2, random);
    return nce_random_normal(random) / sqrt(gamma);
}

/* Twice k s + h is the log odds of a beta variable. */
static double draw_log_odds(const nce_source_density *self, nce_random *random)
{
    const double above = nce_gamma_draw((self->tilt / self->k - self->c) / 2, random),
                 below = nce_gamma_draw((-self->tilt / self->k - self->c) / 2, random);
    return (log(above / below) / 2 - self->h) / self->k;
}

static double draw_flat(const nce_source_density *self, nce_random *random)
{
    const double size = pow(nce_gamma_draw(1 / self->power, random) / self->b, 1 / self->power);
    return copysign(size, nce_random_uniform(random) - 0.5);
}

static double draw_bimodal(const nce_source_density *self, nce_random *random)
{
    const double odds = exp(2 * self->h + self->k * self->tilt / self->b);
    const double side = copysign(self->k, odds / (1 + odds) - nce_random_uniform(random));
    const double centre = (self->tilt + side) / (2 * self->b);
    return centre + nce_random_normal(random) / sqrt(2 * self->b);
}

/* A flat one has b = (Γ(3 / power) / Γ(1 / power))^(power / 2). The bimodal one is two normals at
 * ±0.9. The next two are the log odds of Beta(20, 3.5) and Beta(8, 0.75). The last is two normals
 * of variance 0.25, with a quarter in the upper. */
const nce_source_density nce_source_densities[] = {
    {"laplace", M_SQRT2, .log_z = M_LN2 / 2, draw_laplace},
    {"student", .log_z = 0.6342556627317537, draw_student, 2.5},
    {"sech", .c = -1, M_PI_2, M_LN2, draw_log_odds},
    {"logistic", .c = -2, 0.9068996821171089, 0.7908706196045454, draw_log_odds},
    {"flat", 0, 0.11423664526111593, 4, .log_z = 1.1372461307715234, draw_flat},
    {"box", 0, 0.009799954843399591, 8, .log_z = 1.2112961840754801, draw_flat},
    {"bimodal", 0, 0.5 / 0.19, 2, 1, 0.9 / 0.19, 2.2201518771622686, draw_bimodal},
    {"skewed", 0, 0, 0, -23.5, 0.3088804700185162, -8.127804498207443, draw_log_odds, 0,
     0.9336836757984529, 5.096527755305518},
    {"lopsided", 0, 0, 0, -8.75, 0.8177739086027442, -7.014594948725208, draw_log_odds, 0,
     1.550751178871041, 5.928860837369895},
    {"on-off", 0, 2.0, 2, 1, 4.0, 2.8696323888706177, draw_bimodal, 0, -2.549306144334055, 2.0},
    {NULL},
};

static void add_power(const nce_source_density *self, const nce_block *block, const double *s,
                      double *out, double *slope, double *bend, double *term)
{
    const size_t n = block->padded;
    memset(term, 0, n * sizeof *term);
    block->kernels->shift(term, self->b, n);
    for (int power = 1; power <= self->power; power++) {
        if (bend && power == self->power - 1)
            nce_block_add(block, bend, self->power * power, term);
        if (power == self->power)
            nce_block_add(block, slope, -self->power, term);
        block->kernels->multiply(term, term, s, n);
    }
    nce_block_add(block, out, -1, term);
}

static void add_log_cosh(const nce_source_density *self, const nce_block *block, const double *s,
                         double *out, double *slope, double *bend, double *spare)
{
    const size_t n = block->padded;
    nce_block_map_with(block, NCE_MULTIPLY, spare, s, self->k);
    block->kernels->shift(spare, self->h, n);
    block->kernels->log_cosh(spare, spare + n, n);
    nce_block_add(block, out, self->c, spare + n);
    block->kernels->shift(out, -self->c * M_LN2, n);
    nce_block_add(block, slope, self->c * self->k, spare);
    for (size_t i = 0; bend && i < n; i++)
        bend[i] -= self->c * self->k * self->k * (1 - spare[i] * spare[i]);
}

static void add_student(const nce_source_density *self, const nce_block *block, const double *s,
                        double *out, double *slope, double *bend, double *spare)
{
    for (size_t i = 0; i < block->padded; i++) {
        spare[i] = 1 + s[i] * s[i] / 2;
        slope[i] -= self->t * s[i] / spare[i];
    }
    for (size_t i = 0; bend && i < block->padded; i++)
        bend[i] += self->t * (2 - spare[i]) / (spare[i] * spare[i]);
    nce_block_map(block, NCE_LOG, spare, spare);
    nce_block_add(block, out, -self->t, spare);
}

void nce_source_terms(const nce_source_density *self, const nce_block *block, const double *s,
                      double *out, double *slope, double *bend, double *spare)
{
    const size_t n = block->padded;
    memset(slope, 0, n * sizeof *slope);
    if (bend)
        memset(bend, 0, n * sizeof *bend);
    if (self->a != 0) {
        block->kernels->shift(slope, 1, n);
        block->kernels->weighted_signs(slope, s, slope, -self->a, n);
        block->kernels->multiply_add(out, slope, s, n);
    }
    if (self->tilt != 0) {
        nce_block_add(block, out, self->tilt, s);
        block->kernels->shift(slope, self->tilt, n);
    }
    if (self->b != 0)
        add_power(self, block, s, out, slope, bend, spare);
    if (self->t != 0)
        add_student(self, block, s, out, slope, bend, spare);
    if (self->c != 0)
        add_log_cosh(self, block, s, out, slope, bend, spare);
}
