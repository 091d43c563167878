/* What chains from the data would miss: modes that hold no rows, and ridges that have no end. */
#include "core/linalg.h"
#include "mcmc/chains.h"

#include <stdlib.h>
#include <string.h>

enum { LONGEST_TRIAL = 1024, SEEKERS = 256, COOLING = 48, SHARE = 4 };
static const double GROWING = 1.15, DIFFUSING = 1.5; /* ratios of the chains' reach */
static const double WIDER = 5;

static bool is_open(const nce_domain *domain)
{
    return (nce_is_linear(domain) || domain->kind == NCE_COUNT) &&
           isinf(domain->high - domain->low);
}

/* A diffusion doubles its
 * reach in four times the steps. */
nce_status nce_find_endless_spread(nce_context *context, nce_sampler *self, const nce_source *rows,
                                   size_t *column)
{
    const size_t d = nce_responses(&self->space);
    nce_source chains, z;
    double *reach, moved = 0, most = INFINITY;
    size_t widest = 0, open = 0;
    for (size_t j = 0; j < d; j++)
        open += is_open(&self->space.domains[j]);
    if (!open)
        return NCE_OK;
    NCE_NEW(context, reach, d);
    NCE_TRY(nce_start_chains(context, self, rows, NCE_TRIAL_CHAINS, &chains));
    for (size_t steps = 4; steps <= LONGEST_TRIAL && (most > GROWING || moved < NCE_BRISK);
         steps *= 4) {
        NCE_TRY(nce_try_walk(context, self, &chains, steps, &moved));
        NCE_TRY(nce_store_free_rows(context, self, &chains, &z));
        most = 0;
        for (size_t j = 0; j < d; j++) {
            double *gaps = nce_source_column(&z, j);
            for (size_t i = 0; i < z.rows; i++)
                gaps[i] = fabs(gaps[i] - self->reference.centre[j]);
            qsort(gaps, z.rows, sizeof *gaps, nce_compare_doubles);
            const double now =
                             gaps[z.rows * 3 / 4] + (self->space.domains[j].kind == NCE_COUNT) * 4,
                         growth = is_open(&self->space.domains[j]) ? now / reach[j] : 0;
            widest = growth > most ? j : widest;
            most = fmax(most, growth);
            reach[j] = now;
        }
    }
    *column = most > DIFFUSING ? widest : *column;
    return NCE_OK;
}

/* About 0, a half turn, or the middle of two ends. An angle is also mirrored about 0. */
static double mirror(const nce_domain *domain, double x, bool turns)
{
    if (domain->kind == NCE_CIRCLE)
        return nce_wrap_angle(domain, turns ? x + M_PI : -x);
    if (domain->kind == NCE_SIMPLEX)
        return x;
    if (nce_is_binary(domain))
        return x == domain->low ? domain->high : domain->low;
    if (isfinite(domain->high - domain->low))
        return domain->kind == NCE_SPHERE ? -x : domain->low + domain->high - x;
    return isinf(domain->low) && isinf(domain->high) ? -x : x;
}

nce_status nce_seek_other_modes(nce_context *context, nce_sampler *self, const nce_source *chains)
{
    const size_t d = nce_responses(&self->space), half = 2 * (size_t)SEEKERS;
    nce_source found, wide;
    size_t *kept, count = 0;
    double *logs, least = INFINITY;
    NCE_NEW(context, logs, 2 * half);
    NCE_NEW(context, kept, half);
    NCE_TRY(nce_start_chains(context, self, chains, half, &found));
    NCE_TRY(nce_run_chains(context, self, (nce_walk){.log_weights = logs + half}, &found));
    wide = found;
    wide.rows = SEEKERS;
    nce_reference_widen(&self->reference, d, WIDER);
    NCE_TRY(nce_run_chains(context, self,
                           (nce_walk){0, COOLING, NCE_TO_MODEL, logs, .in_place = true}, &wide));
    nce_reference_widen(&self->reference, d, 1 / WIDER);
    for (size_t j = 0; j < d; j++)
        for (size_t i = SEEKERS; i < half; i++)
            nce_source_column(&found, j)[i] =
                mirror(&self->space.domains[j], nce_source_column(&found, j)[i], i % 2);
    NCE_TRY(nce_run_chains(context, self,
                           (nce_walk){COOLING / 4, .log_weights = logs, .in_place = true}, &found));
    for (size_t i = 0; i < half; i++)
        least = fmin(least, logs[half + i]);
    for (size_t i = 0; i < half; i++) {
        kept[count] = i;
        count += logs[i] > least - log((double)chains->rows);
    }
    const size_t wanted = chains->rows / SHARE * nce_min(4 * count, half) / half;
    for (size_t j = 0; j < d && count; j++)
        for (size_t i = 0; i < wanted; i++)
            nce_source_column(chains, j)[chains->rows - 1 - i] =
                nce_source_column(&found, j)[kept[i % count]];
    return NCE_OK;
}
