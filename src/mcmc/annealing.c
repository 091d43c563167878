#include "mcmc/annealing.h"

#include "core/linalg.h"
#include "mcmc/gibbs.h"

#include <string.h>

enum { GIBBS_CHAINS = 256, CHAINS = 1024, FEWEST_STEPS = 40, GIBBS_STEPS = 400, STEPS = 64 };
enum { HASTY_STEPS = 24 };
enum { MOST_CHAINS = 8192, MOST_LENGTHENING = 16, MOST_STEPS = 1 << 17, HALVINGS = 1100 };
static const double GOOD_ERROR = 0.03, FAIR_ERROR = 0.08, MOST_ERROR = 0.25; /* nats */
static const double CHEAP_ERROR = 0.006;
/* In multiplications: little work, that of one way at first, and the most to even out weights. */
static const double LITTLE_WORK = 4e9, USUAL_WORK = 3e10, MORE_WORK = 6e10;

static bool is_hasty(const nce_sampler *sampler)
{
    return sampler->gibbs && sampler->gibbs->is_hasty;
}

static size_t first_steps(const nce_sampler *sampler, size_t chains)
{
    if (is_hasty(sampler))
        return HASTY_STEPS;
    const double affordable =
        USUAL_WORK / (nce_sampler_cost(sampler) * (double)nce_min(chains, CHAINS));
    return (size_t)fmax(FEWEST_STEPS, fmin(sampler->gibbs ? GIBBS_STEPS : STEPS, affordable));
}

size_t nce_many_chains(const nce_sampler *sampler)
{
    return (size_t)fmin(MOST_CHAINS, USUAL_WORK / (nce_sampler_cost(sampler) * GIBBS_STEPS));
}

/* Turns log weights into shares, and returns the log of their mean. A chain that began where the
 * model has no density has no weight. */
static double normalize(double *weights, size_t count, double *effective)
{
    for (size_t i = 0; i < count; i++)
        weights[i] = weights[i] > -1e300 ? weights[i] : -1e300;
    const double log_mean = nce_softmax(weights, count) - log((double)count);
    *effective = log_mean > -1e299 ? 1 / nce_dot(weights, weights, count) : 0;
    return log_mean;
}

nce_status nce_anneal(nce_context *context, nce_sampler *sampler, size_t rows, nce_population *self)
{
    const size_t chains = nce_max(CHAINS, rows), first = first_steps(sampler, chains);
    NCE_TRY(nce_source_new(context, NCE_COLUMNS, chains, sampler->space.cols, &self->rows));
    NCE_NEW(context, self->rows.counts, nce_padded(chains));
    for (size_t steps = first;; steps *= 4) {
        const nce_walk walk = {0, steps, NCE_TO_MODEL, self->rows.counts, .in_place = true};
        NCE_TRY(nce_run_chains(context, sampler, walk, &self->rows));
        self->log_mean = normalize(self->rows.counts, chains, &self->effective);
        self->is_even = self->effective > (double)chains / 16;
        if (is_hasty(sampler) || self->effective > (double)chains / (sampler->gibbs ? 3 : 6) ||
            steps >= (sampler->gibbs ? 1 : 4) * (size_t)MOST_LENGTHENING * first ||
            nce_sampler_cost(sampler) * (double)(CHAINS * steps * 4) > MORE_WORK)
            return NCE_OK;
    }
}

nce_status nce_resample_chains(nce_context *context, const nce_population *self, size_t rows,
                               nce_source *drawn)
{
    nce_source sorted;
    size_t *order;
    NCE_TRY(nce_source_resample(context, &self->rows, rows, &sorted));
    NCE_NEW(context, order, rows);
    nce_random random = nce_random_stream(context->seed, NCE_RANDOM_SAMPLE, context->walks);
    nce_random_permutation(&random, rows, order);
    return nce_source_gather(context, &sorted, order, rows, drawn);
}

bool nce_log_z_is_known(const nce_log_z *self)
{
    return self->error < MOST_ERROR;
}

/* The mean of σ(weight − level), and the variance of its logarithm. */
static double mean_share(const double *weights, size_t count, double level, double *variance)
{
    double total = 0, squares = 0;
    for (size_t i = 0; i < count; i++) {
        const double share = isnan(weights[i]) ? 0 : 1 / (1 + exp(level - weights[i]));
        total += share;
        squares += share * share;
    }
    *variance = total > 0 ? squares / (total * total) - 1 / (double)count : INFINITY;
    return total / (double)count;
}

/* Bennett's (1976) acceptance ratio solves Σ σ(there − log Z) = Σ σ(back + log Z), by bisection.
 * Each way also gives an estimate of its own. A gap between those that chance does not explain, as
 * when one misses a mode, adds to the error. */
static nce_log_z balance_ways(double *there, double *back, size_t count)
{
    double variances[2] = {0}, effective[2], found = 0, low = INFINITY, high = -INFINITY;
    for (size_t i = 0; i < count; i++) {
        found += there[i] > -INFINITY;
        low = fmin(low, fmin(isfinite(there[i]) ? there[i] : INFINITY, -back[i]) - 30);
        high = fmax(high, fmax(there[i], -back[i]) + 30);
    }
    for (size_t step = 0; step < HALVINGS && high - low > 1e-6; step++) {
        const double middle = (low + high) / 2;
        const bool under = mean_share(there, count, middle, variances) >
                           mean_share(back, count, -middle, variances + 1);
        *(under ? &low : &high) = middle;
    }
    nce_log_z self = {(low + high) / 2, .lower = normalize(there, count, effective),
                      -normalize(back, count, effective + 1) + log(found / (double)count)};
    const double chance = 1 / effective[0] + 1 / effective[1] - 2 / (double)count,
                 excess = fmax(0, pow(self.upper - self.lower, 2) - 4 * chance);
    self.error = high - low < 1e-5 ? sqrt(variances[0] + variances[1] + excess / 4) : INFINITY;
    return self;
}

/* Each row has a Z of its own, and one chain each way. Their log weights lie equally far on either
 * side of it, up to a term in the square of their gap. */
static nce_log_z average_ways(const double *there, const double *back, const nce_source *rows)
{
    const double total = nce_total_weight(rows, 1) / rows->weight;
    nce_log_z self = {0};
    for (size_t i = 0; i < rows->rows; i++) {
        self.lower += (rows->counts ? rows->counts[i] : 1) * there[i] / total;
        self.upper -= (rows->counts ? rows->counts[i] : 1) * back[i] / total;
    }
    const double gap = self.upper - self.lower;
    for (size_t i = 0; i < rows->rows; i++)
        self.error += pow((rows->counts ? rows->counts[i] : 1) * (there[i] + back[i] + gap), 2);
    self.value = self.lower + gap / 2;
    self.error = isfinite(gap) ? hypot(sqrt(self.error) / total, gap * gap) / 2 : INFINITY;
    return self;
}

nce_log_z nce_join_ways(const nce_sampler *sampler, const nce_source *chains, double *there,
                        double *back)
{
    return sampler->is_conditional ? average_ways(there, back, chains)
                                   : balance_ways(there, back, chains->rows);
}

double nce_error_to_aim_for(double product, double cheap)
{
    return pow(product / LITTLE_WORK, 0.2) * pow(cheap, 0.6);
}

/* By how much the steps should be multiplied: 1 if they are enough, or more cannot be afforded.
 * A regression's error is mostly a bias, which falls faster. */
static double lengthening(const nce_sampler *sampler, double error, double work, nce_effort effort)
{
    const double worth = fmin(GOOD_ERROR, nce_error_to_aim_for(error * error * work, CHEAP_ERROR)),
                 affordable = fmin(FAIR_ERROR * 0.8, error * sqrt(8 * work / effort.most_work)),
                 aim = fmax(effort.finest, fmax(worth, affordable)),
                 factor = fmin(fmin(error > 0.1 ? 4 : 16,
                                    fmax(2, pow(error / aim, sampler->is_conditional ? 0.7 : 2))),
                               effort.most_work / work);
    return error > 1.15 * aim && factor >= 2 ? factor : 1;
}

nce_status nce_anneal_log_z(nce_context *context, nce_sampler *sampler, const nce_source *starts,
                            nce_effort effort, nce_log_z *self)
{
    nce_allocation *mark = nce_memory_mark(context);
    nce_source chains = *starts;
    double *there, *back, base = 0;
    if (!sampler->is_conditional)
        NCE_TRY(nce_start_chains(context, sampler, starts, sampler->gibbs ? GIBBS_CHAINS : CHAINS,
                                 &chains));
    if (sampler->gibbs)
        NCE_TRY(
            nce_independent_log_z(context, &sampler->gibbs->graph, sampler->gibbs->base, &base));
    NCE_NEW(context, there, chains.rows);
    NCE_NEW(context, back, chains.rows);
    double steps = (double)first_steps(sampler, chains.rows), factor = 0;
    while (factor != 1) {
        const size_t count = (size_t)steps;
        NCE_TRY(nce_begin_part(context, "finding log Z", 0, 2));
        NCE_TRY(
            nce_run_chains(context, sampler, (nce_walk){0, count, NCE_TO_MODEL, there}, &chains));
        NCE_TRY(nce_begin_part(context, "finding log Z", 1, 2));
        const size_t settling = effort.settling ? nce_max(effort.settling, count / 4) : 0;
        NCE_TRY(nce_run_chains(context, sampler,
                               (nce_walk){settling, count, NCE_TO_REFERENCE, back}, &chains));
        *self = nce_join_ways(sampler, &chains, there, back);
        const double work = 2 * nce_sampler_cost(sampler) * steps * (double)chains.rows;
        factor = isfinite(self->lower) && isfinite(self->upper) && self->lower > -1e299
                     ? fmin(lengthening(sampler, self->error, work, effort),
                            fmax(1, floor(MOST_STEPS / steps)))
                     : 1;
        steps *= factor;
    }
    base += sampler->log_volume;
    *self = (nce_log_z){self->value + base, self->error, self->lower + base, self->upper + base};
    nce_memory_release(context, mark);
    return NCE_OK;
}
