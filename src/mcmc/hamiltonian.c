/* Hamiltonian Monte Carlo (Duane et al. 1987), with the reference's precision as the mass. A model
 * with no gradient gets forces by differences: their error can only lower the share accepted, since
 * the test uses the density itself. */
#include "mcmc/chains.h"

#include <string.h>

static const double NUDGE = 1e-6; /* of a column's usual step */

typedef struct flight {
    nce_chains *chains;
    double *forces, *turned, *momenta; /* a vector for each response */
} flight;

/* Leaves in `turned` the reference's root, or its transpose, times the vectors. */
static void turn(const flight *self, const double *vectors, bool transposed)
{
    const nce_reference *reference = &self->chains->sampler->reference;
    const nce_block *block = self->chains->block;
    const size_t n = block->padded, d = self->chains->responses;
    if (reference->band)
        block->kernels->doubles->combine(&(nce_product){
            d, n, d, reference->root, vectors, self->turned, d, n, n, .transposed = transposed});
    for (size_t j = 0; !reference->band && j < d; j++)
        nce_block_map_with(block, NCE_MULTIPLY, self->turned + j * n, vectors + j * n,
                           reference->root[j * (d + 1)]);
}

static void find_forces(const flight *self)
{
    nce_chains *chains = self->chains;
    const nce_sampler *sampler = chains->sampler;
    const nce_model *part = nce_mixture_component(sampler->model);
    const size_t n = chains->block->padded;
    if (part->family->gradient_in_x && part->sets == 1 && sampler->is_scaled &&
        chains->terms == 1) {
        const nce_block rows = nce_block_of_vectors(chains->block, chains->x, part->cols);
        part->family->gradient_in_x(part, &rows, chains->work, self->forces);
        return;
    }
    nce_chains_evaluate(chains, chains->now);
    for (size_t j = 0; j < chains->responses; j++) {
        const double nudge = NUDGE * sampler->sizes[j];
        double *force = memset(self->forces + j * n, 0, n * sizeof *force);
        if (nce_is_discrete(&sampler->space.domains[j]))
            continue;
        chains->block->kernels->shift(nce_begin_change(chains, j), nudge, n);
        nce_weigh_change(chains, j);
        nce_end_change(chains, j, NULL);
        nce_block_map_with(chains->block, NCE_MULTIPLY, force, chains->gains, 1 / nudge);
        nce_block_map(chains->block, NCE_FINITE, force, force);
    }
}

static void kick(const flight *self, double time)
{
    const nce_block *block = self->chains->block;
    find_forces(self);
    turn(self, self->forces, true);
    block->kernels->add_scaled(self->momenta, time, self->turned,
                               self->chains->responses * block->padded);
}

static void drift(const flight *self, double time)
{
    const nce_chains *chains = self->chains;
    const size_t n = chains->block->padded;
    turn(self, self->momenta, false);
    chains->block->kernels->add_scaled(chains->z, time, self->turned, chains->responses * n);
    for (size_t j = 0; j < chains->responses; j++)
        if (chains->sampler->space.domains[j].kind == NCE_CIRCLE)
            nce_confine(chains, j, NULL, NULL);
}

/* The step varies from block to block, since a fixed one can bring a row back to its start. */
void nce_fly(nce_chains *self)
{
    const nce_sampler *sampler = self->sampler;
    const size_t n = self->block->padded, length = self->responses * n;
    const flight path = {self, self->saved + length, self->saved + 2 * length,
                         self->saved + 3 * length};
    const nce_block momenta = nce_block_of_vectors(self->block, path.momenta, self->responses);
    const double step = sampler->sizes[self->responses + NCE_LEAPFROG] *
                        (0.7 + 0.6 * nce_random_uniform(&self->random));
    double *start = path.momenta + length + NCE_DRAWN_TOGETHER * n, *energy = start + NCE_TERMS * n;
    nce_begin_move(self);
    nce_draw_normals(&self->draws, self->block, self->responses, path.momenta);
    memcpy(start, self->now, NCE_TERMS * n * sizeof *start);
    nce_block_squared_norms(&momenta, energy);
    for (size_t leap = 0; leap < sampler->leapfrogs; leap++) {
        kick(&path, leap ? step : step / 2);
        drift(&path, step);
    }
    kick(&path, step / 2);
    memcpy(self->now, start, NCE_TERMS * n * sizeof *start);
    nce_block_squared_norms(&momenta, self->gains);
    nce_block_add(self->block, self->gains, -1, energy);
    nce_block_map_with(self->block, NCE_MULTIPLY, self->gains, self->gains, -0.5);
    nce_end_move(self, NCE_LEAPFROG);
}
