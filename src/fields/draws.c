/* The moments of a field's scores, and their Monte Carlo error by batch means. Chains start far
 * apart, so that batches which lie in different modes show as a long relaxation. */
#include "core/linalg.h"
#include "fields/field.h"

#include <math.h>
#include <string.h>

enum { BATCHES = 32, MOST_DRAWS = 8192, FIRST_SWEEPS = 32, MANY_SWEEPS = 4096, GROWTH = 4 };
static const double BATCH = 3;                          /* relaxations */
static const double MUCH_WORK = 1e10, MOST_WORK = 1e11; /* nanoseconds */

/* Of all but the first column. A variance that is only rounding is 0. */
static nce_status find_moments(nce_context *context, const double *values, const double *weights,
                               size_t count, size_t size, double *mean, double *covariance)
{
    double *gaps;
    NCE_NEW(context, gaps, count * size);
    memset(mean, 0, size * sizeof *mean);
    for (size_t i = 0; i < count; i++)
        nce_add_scaled(mean, weights ? weights[i] : 1 / (double)count, values + i * (1 + size) + 1,
                       size);
    for (size_t i = 0; i < count; i++)
        for (size_t j = 0; j < size; j++)
            gaps[i * size + j] = (values[i * (1 + size) + 1 + j] - mean[j]) *
                                 sqrt(weights ? weights[i] : 1 / (double)count);
    nce_multiply_at(covariance, gaps, gaps, size, count, size);
    for (size_t j = 0; j < size; j++)
        if (covariance[j * (size + 1)] < 1e-20 * mean[j] * mean[j])
            nce_clear_cross(covariance, size, j);
    return NCE_OK;
}

static nce_status measure_noise(nce_context *context, nce_field_draws *self, double sweeps)
{
    const size_t m = self->size, each = self->count / BATCHES;
    double *batches, *mean;
    NCE_NEW(context, batches, BATCHES * (1 + m));
    NCE_NEW(context, mean, m);
    for (size_t b = 0; b < BATCHES; b++)
        for (size_t i = b * each; i < (b + 1) * each; i++)
            nce_add_scaled(batches + b * (1 + m), 1 / (double)each, self->values + i * (1 + m),
                           1 + m);
    NCE_TRY(find_moments(context, batches, NULL, BATCHES, m, mean, self->noise));
    nce_scale(self->noise, 1.0 / (BATCHES - 1), m * m);
    self->relaxation = 1;
    for (size_t j = 0; j < m; j++)
        self->relaxation = fmax(self->relaxation,
                                sweeps * self->noise[j * (m + 1)] / self->covariance[j * (m + 1)]);
    self->is_mixed = sweeps >= BATCHES * BATCH * self->relaxation;
    return NCE_OK;
}

/* One chain stands for data that have no gaps. */
nce_status nce_draw_field(nce_context *context, const nce_field_chains *chains, size_t settling,
                          size_t sweeps, nce_field_draws *self)
{
    const nce_field *field = chains->field;
    const size_t m = field->terms.own.size, unit = BATCHES / chains->count,
                 every = 1 + sweeps * chains->count / MOST_DRAWS,
                 draws = chains->count == 1 ? 1 : (sweeps / every + unit - 1) / unit * unit;
    *self = (nce_field_draws){chains->count * draws, m, .relaxation = 1, .is_mixed = true};
    NCE_NEW(context, self->values, self->count * (1 + m));
    NCE_NEW(context, self->mean, m);
    NCE_NEW(context, self->covariance, m * m);
    NCE_NEW(context, self->noise, m * m);
    NCE_TRY(nce_walk_field(
        context, chains,
        chains->count == 1
            ? (nce_field_walk){0, 1, 1, field->kind->score, self->values, 1 + m}
            : (nce_field_walk){settling, draws, every, field->kind->score, self->values, 1 + m}));
    for (size_t i = 0; i < self->count; i++)
        self->value += self->values[i * (1 + m)] / (double)self->count;
    NCE_TRY(
        find_moments(context, self->values, NULL, self->count, m, self->mean, self->covariance));
    self->is_sound = isfinite(self->value + nce_dot(self->covariance, self->covariance, m * m));
    for (size_t c = 0; c < chains->count; c++)
        self->is_sound &= !nce_chain_of(chains, c)->ran_off;
    return chains->count > 1 ? measure_noise(context, self, (double)(self->count * every)) : NCE_OK;
}

nce_status nce_reweigh_draws(nce_context *context, nce_field_draws *self, const double *step)
{
    double *weights;
    NCE_NEW(context, weights, self->count);
    for (size_t i = 0; i < self->count; i++)
        weights[i] = nce_dot(step, self->values + i * (1 + self->size) + 1, self->size);
    nce_softmax(weights, self->count);
    return find_moments(context, self->values, weights, self->count, self->size, self->mean,
                        self->covariance);
}

size_t nce_sweeps_to_mix(const nce_field_chains *chains, double relaxation)
{
    return (size_t)ceil(1.3 * BATCHES * BATCH * relaxation / (double)chains->count);
}

/* Chains whose relaxation is nearly a whole batch show no sign that they will ever mix. */
bool nce_can_sweep_longer(const nce_field_chains *chains, size_t sweeps, double relaxation)
{
    const double total = (double)(chains->count * sweeps);
    if (sweeps >= MANY_SWEEPS && 1.3 * BATCHES * relaxation > total)
        return false;
    return nce_sweep_cost(chains->field) * total < (sweeps < MANY_SWEEPS ? MOST_WORK : MUCH_WORK);
}

nce_status nce_refuse_unmixed(nce_context *context, const nce_field *field, size_t sweeps)
{
    return NCE_FAIL(context, NCE_ERROR_INPUT,
                    "%s: the model's Markov chains did not mix: from different starts they still "
                    "disagree after %zu sweeps, as they do near a phase transition. A covariate "
                    "may account for the widest patches. The method pl needs no chains",
                    field->name, sweeps);
}

nce_status nce_settle_field(nce_context *context, const nce_field_chains *chains,
                            size_t *relaxation)
{
    NCE_TRY(nce_context_progress(context, "drawing samples", 0));
    for (size_t sweeps = FIRST_SWEEPS;; sweeps *= GROWTH) {
        nce_allocation *mark = nce_memory_mark(context);
        nce_field_draws draws;
        NCE_TRY(nce_draw_field(context, chains, sweeps / 2, sweeps, &draws));
        nce_memory_release(context, mark);
        *relaxation = draws.is_sound ? (size_t)ceil(draws.relaxation) : 0;
        if (!draws.is_sound || draws.is_mixed)
            return NCE_OK;
        if (!nce_can_sweep_longer(chains, sweeps, draws.relaxation))
            return nce_refuse_unmixed(context, chains->field, sweeps);
        chains->field->is_slow |= draws.relaxation > chains->field->slow_relaxation;
    }
}
