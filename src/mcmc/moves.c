/* Metropolis moves that need no derivative. */
#include "core/linalg.h"
#include "mcmc/chains.h"

#include <string.h>

/* The shares of a column's steps that have its tuned size, and that span two of its quantiles,
 * which takes it across a valley. The rest have any size up to a few times its spread. */
static const double TUNED = 0.6, SPANNING = 0.25;

/* Two ways to go, and steps of about one size in each, are half as good again as normal steps (Yang
 * and Rodríguez 2013). Returns whether the size was the tuned one. */
static bool propose(nce_chains *self, size_t column, const double *uniforms, double *z)
{
    const nce_reference *reference = &self->sampler->reference;
    const double tuned = self->sampler->sizes[column], kind = nce_random_uniform(&self->random),
                 place = nce_random_uniform(&self->random);
    double least = 0.7 * tuned, width = 0.6 * tuned;
    if (kind > TUNED + SPANNING) {
        least = width = tuned / 4 * pow(12 * reference->scale[column] / tuned, place);
    } else if (kind > TUNED) {
        const double *quantiles = reference->quantiles + column * NCE_QUANTILES;
        const size_t pair = (size_t)(place * NCE_QUANTILES * NCE_QUANTILES);
        width = tuned / 4;
        least = fabs(fabs(quantiles[pair / NCE_QUANTILES] - quantiles[pair % NCE_QUANTILES]) -
                     width / 2);
    }
    if (self->sampler->space.domains[column].kind == NCE_COUNT)
        least = fmax(least, 0.6);
    self->block->kernels->step_aside(z, z, uniforms, least, width, self->block->padded);
    return kind <= TUNED;
}

/* A Gibbs step, since columns that always flipped would keep their products. */
static void draw_binary(nce_chains *self, size_t column, double *z)
{
    const nce_domain *domain = &self->sampler->space.domains[column];
    const double low = domain->low, high = domain->high;
    const size_t n = self->block->padded;
    for (size_t i = 0; i < n; i++)
        z[i] = z[i] == low ? high : low;
    nce_weigh_change(self, column);
    nce_block_map(self->block, NCE_SIGMOID, self->gains, self->gains);
    self->block->kernels->apply(NCE_LESS, self->gains, nce_vector(nce_next_uniforms(self)),
                                nce_vector(self->gains), n);
}

static void step_column(nce_chains *self, size_t column, double *z)
{
    const nce_kernels *kernels = self->block->kernels;
    const size_t n = self->block->padded;
    const double *uniforms = nce_next_uniforms(self);
    const bool is_count = self->sampler->space.domains[column].kind == NCE_COUNT,
               tuned = propose(self, column, uniforms, z);
    double *valid = self->spare + (NCE_CHAIN_SPARE - 1) * n;
    for (size_t i = 0; is_count && i < n; i++)
        valid[i] = 1;
    nce_confine(self, column, self->before, valid);
    nce_weigh_change(self, column);
    if (is_count)
        kernels->apply(NCE_WHERE, self->gains, nce_vector(self->gains), nce_vector(valid), n);
    self->tallies[2 * column] += tuned * (double)n;
    self->tallies[2 * column + 1] += tuned * kernels->accept(self->gains, self->trial, uniforms, n);
}

void nce_sweep_columns(nce_chains *self)
{
    const nce_domain *domains = self->sampler->space.domains;
    for (size_t j = 0, moved = 0; j < self->responses; j++) {
        if ((self->sampler->is_plain && !nce_is_discrete(&domains[j])) || nce_is_held(self, j))
            continue;
        if (!moved++)
            nce_chains_refresh(self);
        (nce_is_binary(&domains[j]) ? draw_binary : step_column)(self, j,
                                                                 nce_begin_change(self, j));
        if (self->gaps)
            self->block->kernels->multiply(self->gains, self->gains, nce_gaps_of(self, j),
                                           self->block->padded);
        nce_end_change(self, j, self->gains);
    }
}

/* All real columns move to or from their centre by one factor. Where they share a heavy tail, as a
 * Student's do, steps of single columns would take very long to do that. */
void nce_stretch(nce_chains *self)
{
    const nce_sampler *sampler = self->sampler;
    const size_t n = self->block->padded;
    const double size = sampler->sizes[self->responses + NCE_STRETCH];
    double *factor = self->before, count = 0;
    for (size_t j = 0; j < self->responses; j++)
        count += nce_is_linear(&sampler->space.domains[j]);
    if (count == 0) {
        nce_jump_between_modes(self);
        return;
    }
    nce_begin_move(self);
    self->block->kernels->step_aside(self->gains, self->gains, nce_next_uniforms(self), size / 2,
                                     size, n);
    nce_block_map(self->block, NCE_EXP, factor, self->gains);
    nce_block_map_with(self->block, NCE_MULTIPLY, self->gains, self->gains, count);
    for (size_t j = 0; j < self->responses; j++)
        if (nce_is_linear(&sampler->space.domains[j])) {
            self->block->kernels->shift(self->z + j * n, -sampler->reference.centre[j], n);
            self->block->kernels->multiply(self->z + j * n, self->z + j * n, factor, n);
            self->block->kernels->shift(self->z + j * n, sampler->reference.centre[j], n);
        }
    nce_end_move(self, NCE_STRETCH);
}

/* A jump is tried the more often, the farther it has taken the chains. */
void nce_jump_between_modes(nce_chains *self)
{
    const nce_sampler *sampler = self->sampler;
    const nce_block *block = self->block;
    const size_t n = block->padded;
    double weights[NCE_MOST_JUMPS], *back = self->before, *valid = back + n;
    if (!sampler->jump_count)
        return;
    for (size_t l = 0; l < sampler->jump_count; l++)
        weights[l] =
            sampler->jumps[l].length * sqrt(sampler->sizes[self->responses + NCE_FIRST_JUMP + l]);
    const size_t chosen = nce_random_index(&self->random, weights, sampler->jump_count);
    const nce_jump *jump = &sampler->jumps[chosen];
    nce_begin_move(self);
    nce_block_map_with(block, NCE_LESS, back, nce_next_uniforms(self), 0.5);
    for (size_t i = 0; i < n; i++) {
        self->gains[i] = (1 - 2 * back[i]) * jump->log_determinant;
        valid[i] = 1;
    }
    for (size_t j = 0; j < self->responses; j++) {
        const nce_domain *domain = &sampler->space.domains[j];
        const double shift = jump->shift[j], factor = jump->factor[j], low = domain->low,
                     high = domain->high;
        double *z = self->z + j * n;
        for (size_t i = 0; nce_is_binary(domain) && factor < 0 && i < n; i++)
            z[i] = z[i] == low ? high : low;
        if (nce_is_binary(domain))
            continue;
        nce_block_map_with(block, NCE_SUBTRACT, self->spare, z, shift);
        nce_block_map_with(block, NCE_MULTIPLY, self->spare, self->spare, 1 / factor);
        nce_block_map_with(block, NCE_MULTIPLY, z, z, factor);
        block->kernels->shift(z, shift, n);
        block->kernels->copy_where(z, back, self->spare, n);
        nce_confine(self, j, self->saved + j * n, valid);
    }
    block->kernels->apply(NCE_WHERE, self->gains, nce_vector(self->gains), nce_vector(valid), n);
    nce_end_move(self, NCE_FIRST_JUMP + chosen);
}
