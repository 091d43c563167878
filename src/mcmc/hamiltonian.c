/* Hamiltonian Monte Carlo (Duane et al. 1987). A column with ends moves in its logarithm or logit,
 * and a unit vector along great circles. A model with no gradient gets forces by differences: their
 * error can only lower the share accepted, since the test uses the density itself. */
#include "mcmc/chains.h"

#include <math.h>
#include <string.h>

static const double NUDGE = 1e-6;

typedef struct trajectory {
    const nce_chains *chains;
    const nce_dynamics *dynamics;
    const nce_block *block;
    bool sphere;
    double *places, *forces, *probe, *momenta; /* `cols` vectors each */
    double *values, *spare;                    /* one, and two */
} trajectory;

/* Moves one column by `time` times the speeds, or without those, by `time`. */
static void slide(const trajectory *self, size_t column, double *x, const double *speeds,
                  double time)
{
    const nce_domain *domain = &self->dynamics->domains[column];
    const double low = domain->low, high = domain->high;
    const size_t n = self->block->padded;
    time *= self->dynamics->scales[column];
    if (nce_has_ends(domain)) {
        for (size_t i = 0; i < n; i++)
            self->spare[i] = speeds ? time * speeds[i] : time;
        nce_block_map(self->block, NCE_EXP, self->spare, self->spare);
        for (size_t i = 0; i < n; i++)
            x[i] = isinf(high) ? low + (x[i] - low) * self->spare[i]
                   : isinf(low)
                       ? high - (high - x[i]) / self->spare[i]
                       : low + (high - low) / (1 + (high - x[i]) / ((x[i] - low) * self->spare[i]));
    } else if (speeds) {
        nce_block_add(self->block, x, time, speeds);
    } else {
        self->block->kernels->shift(x, time, n);
    }
    for (size_t i = 0; domain->kind == NCE_CIRCLE && i < n; i++)
        x[i] -= 2 * M_PI * floor((x[i] - low) / (2 * M_PI));
}

/* Adds the log Jacobian of a column's logarithm or logit. */
static void add_jacobian(const trajectory *self, size_t column, const double *x, double sign,
                         double *out)
{
    const nce_domain *domain = &self->dynamics->domains[column];
    if (!nce_has_ends(domain))
        return;
    for (size_t i = 0; i < self->block->padded; i++)
        self->spare[i] = (isinf(domain->low) ? 1 : x[i] - domain->low) *
                         (isinf(domain->high) ? 1 : domain->high - x[i]);
    nce_block_map(self->block, NCE_LOG, self->spare, self->spare);
    nce_block_add(self->block, out, sign, self->spare);
}

static void find_forces(const trajectory *self, const double *values)
{
    const size_t n = self->block->padded, cols = self->chains->cols;
    if (self->dynamics->gradient_in_x) {
        const nce_block rows = nce_block_of_vectors(self->block, self->places, cols);
        self->dynamics->gradient_in_x(self->chains->target, &rows, self->chains->work,
                                      self->forces);
        return;
    }
    for (size_t j = 0; j < cols; j++) {
        double *force = self->forces + j * n;
        if (nce_is_discrete(&self->dynamics->domains[j])) {
            memset(force, 0, n * sizeof *force);
            continue;
        }
        memcpy(self->probe, self->places, cols * n * sizeof *force);
        slide(self, j, self->probe + j * n, NULL, NUDGE);
        if (self->sphere)
            nce_block_normalize(self->block, self->probe, cols, self->spare);
        nce_chains_evaluate(self->chains, self->probe, force);
        nce_block_add(self->block, force, -1, values);
        add_jacobian(self, j, self->probe + j * n, 1, force);
        add_jacobian(self, j, self->places + j * n, -1, force);
        nce_block_map_with(self->block, NCE_MULTIPLY, force, force, 1 / NUDGE);
        nce_block_map(self->block, NCE_FINITE, force, force);
    }
}

/* On a sphere, the momentum stays tangent. */
static void kick(const trajectory *self, double time)
{
    const size_t n = self->block->padded, length = self->chains->cols * n;
    self->block->kernels->add_scaled(self->momenta, time, self->forces, length);
    if (!self->sphere)
        return;
    memset(self->spare, 0, n * sizeof *self->spare);
    for (size_t at = 0; at < length; at += n)
        self->block->kernels->multiply_add(self->spare, self->momenta + at, self->places + at, n);
    nce_block_map_with(self->block, NCE_MULTIPLY, self->spare, self->spare, -1);
    for (size_t at = 0; at < length; at += n)
        self->block->kernels->multiply_add(self->momenta + at, self->spare, self->places + at, n);
}

static void drift_on_sphere(const trajectory *self, double time)
{
    const size_t n = self->block->padded, length = self->chains->cols * n;
    for (size_t i = 0; i < n; i++) {
        double square = 1e-200;
        for (size_t at = i; at < length; at += n)
            square += self->momenta[at] * self->momenta[at];
        const double speed = sqrt(square), angle = speed * time * self->dynamics->scales[0];
        const double along = cos(angle), across = sin(angle);
        for (size_t at = i; at < length; at += n) {
            const double x = self->places[at];
            self->places[at] = x * along + self->momenta[at] * across / speed;
            self->momenta[at] = self->momenta[at] * along - x * across * speed;
        }
    }
    nce_block_normalize(self->block, self->places, self->chains->cols, self->spare);
}

static void drift(const trajectory *self, double time)
{
    const size_t n = self->block->padded;
    if (self->sphere)
        drift_on_sphere(self, time);
    for (size_t j = 0; !self->sphere && j < self->chains->cols; j++)
        if (!nce_is_discrete(&self->dynamics->domains[j]))
            slide(self, j, self->places + j * n, self->momenta + j * n, time);
}

static void add_energy(const trajectory *self, const double *values, double sign, double *out)
{
    const size_t n = self->block->padded;
    nce_block_add(self->block, out, -sign, values);
    for (size_t j = 0; j < self->chains->cols; j++) {
        add_jacobian(self, j, self->places + j * n, -sign, out);
        self->block->kernels->multiply(self->spare, self->momenta + j * n, self->momenta + j * n,
                                       n);
        nce_block_add(self->block, out, sign / 2, self->spare);
    }
}

static void integrate(const trajectory *self, double step, double *rise)
{
    const size_t leapfrogs = self->dynamics->leapfrogs;
    find_forces(self, self->chains->values);
    kick(self, 0);
    add_energy(self, self->chains->values, -1, rise);
    for (size_t leap = 0; leap < leapfrogs; leap++) {
        kick(self, leap ? step : step / 2);
        drift(self, step);
        if (!self->dynamics->gradient_in_x || leap + 1 == leapfrogs)
            nce_chains_evaluate(self->chains, self->places, self->values);
        find_forces(self, self->values);
    }
    kick(self, step / 2);
    add_energy(self, self->values, 1, rise);
}

/* The step varies from block to block, since a fixed one can bring a row back to its start. */
size_t nce_hamiltonian_step(nce_chains *self, const nce_dynamics *dynamics, nce_draws *draws,
                            double *spare)
{
    const size_t n = self->block->padded, length = self->cols * n;
    double *uniforms = spare, *rise = uniforms + NCE_DRAWN_TOGETHER * n, *places = rise + 4 * n;
    const trajectory path = {
        self,     dynamics,        self->block,         dynamics->domains->kind == NCE_SPHERE,
        places,   places + length, places + 2 * length, places + 3 * length,
        rise + n, rise + 2 * n};
    nce_draw_uniforms(draws, self->block, uniforms);
    nce_draw_normals(draws, self->block, self->cols, path.momenta);
    memcpy(places, self->places, length * sizeof *places);
    nce_block_map(self->block, NCE_LOG, rise, uniforms);
    integrate(&path, dynamics->step * (0.7 + 0.6 * uniforms[n]), rise);

    size_t accepted = 0;
    for (size_t i = 0; i < self->block->rows; i++) {
        if (!(rise[i] < 0 && isfinite(rise[i])))
            continue;
        accepted++;
        self->values[i] = path.values[i];
        for (size_t at = i; at < length; at += n)
            self->places[at] = places[at];
    }
    return accepted;
}
