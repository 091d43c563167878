/* log Z of a field, by annealing from the model to independent units and back. A field's log
 * weights spread too widely for Bennett's ratio, so this takes their means. To first order in the
 * pace those lie equally far on either side of log Z, and their gap is the weights' variance. */
#include "fields/field.h"

#include <math.h>
#include <string.h>

enum { FIRST_SWEEPS = 16, LEAST_GROWTH = 3, MOST_GROWTH = 40 };
static const double AIM = 0.06;                           /* nats */
static const double USUAL_WORK = 1.5e9, MOST_WORK = 1e10; /* nanoseconds */
static const double FAIR = 0.5; /* an error that is worth the second of those */

static nce_status walk_way(nce_context *context, const nce_field_chains *chains, nce_course course,
                           size_t sweeps, double *mean, double *variance)
{
    const size_t settling = course == NCE_TO_MODEL ? chains->field->base_sweeps : 0;
    for (size_t c = 0; c < chains->count; c++)
        nce_chain_of(chains, c)->log_weight = 0;
    NCE_TRY(nce_begin_part(context, "finding log Z", course == NCE_TO_MODEL, 2));
    NCE_TRY(
        nce_walk_field(context, chains, (nce_field_walk){settling, 1, sweeps, .course = course}));
    *mean = 0;
    for (size_t c = 0; c < chains->count; c++)
        *mean += nce_chain_of(chains, c)->ran_off
                     ? NAN
                     : nce_chain_of(chains, c)->log_weight / (double)chains->count;
    for (size_t c = 0; c < chains->count; c++)
        *variance +=
            pow(nce_chain_of(chains, c)->log_weight - *mean, 2) / (double)(2 * chains->count - 2);
    return NCE_OK;
}

static nce_status walk_both_ways(nce_context *context, const nce_field_chains *settled,
                                 size_t sweeps, nce_log_z *self)
{
    nce_allocation *mark = nce_memory_mark(context);
    nce_field_chains chains;
    const double walks = 2 * (double)settled->count;
    double back, variance = 0;
    NCE_TRY(nce_field_chains_new(context, settled->field, settled->count,
                                 nce_chain_of(settled, 0)->holds_data, &chains));
    for (size_t c = 0; c < chains.count; c++)
        memcpy(nce_chain_of(&chains, c) + 1, nce_chain_of(settled, c) + 1,
               chains.field->chain_bytes - sizeof(nce_field_chain));
    NCE_TRY(walk_way(context, &chains, NCE_TO_REFERENCE, sweeps, &back, &variance));
    NCE_TRY(walk_way(context, &chains, NCE_TO_MODEL, sweeps, &self->lower, &variance));
    self->upper = -back;
    self->value = (self->lower + self->upper) / 2;
    self->error =
        sqrt(fmax(variance, self->upper - self->lower - 4 * sqrt(variance / walks)) / walks);
    nce_memory_release(context, mark);
    return NCE_OK;
}

/* What a faster walk shows of the higher orders. A gap that does not close in proportion to the
 * pace, as at a phase transition, leaves log Z anywhere within it. */
static double find_bias(nce_log_z slow, nce_log_z fast, double ratio)
{
    const double gap = slow.upper - slow.lower,
                 left = gap - (fast.upper - fast.lower - gap) / (ratio - 1),
                 chance = 2 * hypot(slow.error * ratio, fast.error) / (ratio - 1);
    return hypot(sqrt(fmax(0, left * left - 4 * chance * chance)) / 2,
                 (slow.value - fast.value) / (ratio * ratio - 1));
}

nce_status nce_anneal_field(nce_context *context, const nce_field_chains *settled,
                            size_t relaxation, nce_log_z *self)
{
    nce_field *field = settled->field;
    const double cost = 2 * nce_sweep_cost(field) * (double)settled->count;
    double base, sweeps = fmax(FIRST_SWEEPS, 4 * (double)relaxation), ratio = 0;
    NCE_TRY(field->kind->choose_base(context, field, settled, &base));
    *self = (nce_log_z){0};
    for (nce_log_z fast = {0}, slow; !field->is_exact; fast = slow) {
        NCE_TRY(walk_both_ways(context, settled, (size_t)sweeps, &slow));
        *self = slow;
        self->error = hypot(slow.error, ratio > 0 ? find_bias(slow, fast, ratio) : 0);
        const double work = cost * sweeps,
                     fair = pow(self->error / FAIR, 2), /* times the work, for that error */
            wanted =
                fmin(pow(self->error / AIM, 2),
                     (fair * work < MOST_WORK ? fmax(USUAL_WORK, fair * work) : USUAL_WORK) / work);
        if (!isfinite(self->value) || (ratio > 0 && wanted < 2))
            break;
        ratio = floor(
            fmax(LEAST_GROWTH, wanted > MOST_GROWTH ? fmin(MOST_GROWTH, sqrt(wanted)) : wanted));
        sweeps *= ratio;
    }
    *self = (nce_log_z){self->value + base, self->error, self->lower + base, self->upper + base};
    return NCE_OK;
}
