/* The density of a row's observed cells, as the total weight of its completions: all of them, or
 * the ends of chains that were annealed over its gaps. */
#include "core/linalg.h"
#include "gaps/gaps.h"
#include "mcmc/sampler.h"

#include <string.h>

enum { MOST_LISTED = 256, BATCH = 1 << 16, FIRST_STEPS = 16, MOST_STEPS = 4096 };
/* Of the variance of a row's weights, over their squared mean: what is aimed for on average, and
 * what leaves a row with no estimate, as a share of the most that so many can show. */
static const double EVEN = 0.15, UNEVEN = 0.5;

typedef struct scoring {
    const nce_density *density;
    const nce_source *rows, *gaps;
    nce_gap_scores *out;
    nce_sampler sampler;
    size_t chains, steps;
} scoring;

/* Completions, in which those of a row lie together. */
typedef struct batch {
    nce_source rows;
    size_t *owners;
    double *weights, *posterior;
} batch;

static bool is_listed(const nce_density *density, const nce_source *gaps, size_t row)
{
    return nce_count_completions(&density->space, gaps, row) <= MOST_LISTED;
}

bool nce_gaps_need_annealing(const nce_density *density, const nce_source *gaps)
{
    bool needed = false;
    for (size_t i = 0; gaps && i < gaps->rows && !needed; i++)
        needed = !is_listed(density, gaps, i);
    return needed && !nce_is_normal(density);
}

static double typical_value(const nce_domain *domain, const double *x, const double *shares,
                            size_t count)
{
    double totals[NCE_MOST_LEVELS] = {0};
    const bool is_binary = nce_is_binary(domain);
    if (domain->kind == NCE_CIRCLE) {
        for (size_t i = 0; i < count; i++)
            nce_add_scaled(totals, shares[i], (double[]){sin(x[i]), cos(x[i])}, 2);
        return nce_wrap_angle(domain, atan2(totals[0], totals[1]));
    }
    if (!is_binary && !domain->is_category)
        return nce_dot(x, shares, count);
    for (size_t i = 0; i < count; i++)
        totals[is_binary ? x[i] == domain->high : nce_min((size_t)x[i], NCE_MOST_LEVELS - 1)] +=
            shares[i];
    const double likeliest = (double)nce_argmax(totals, NCE_MOST_LEVELS);
    return !is_binary ? likeliest : likeliest > 0 ? domain->high : domain->low;
}

static void fill(const scoring *self, const batch *all, size_t first, size_t count, uint64_t seed)
{
    const size_t row = all->owners[first];
    const double *shares = all->weights + first;
    nce_random random = nce_random_stream(seed, NCE_RANDOM_GAP, row);
    const size_t drawn = nce_random_index(&random, shares, count);
    for (size_t j = 0; j < all->rows.cols; j++) {
        const double *x = nce_source_column(&all->rows, j) + first;
        if (nce_is_gap(self->gaps, row, j))
            nce_source_column(self->out->filled, j)[row] =
                self->out->draws
                    ? x[drawn]
                    : typical_value(&self->density->space.domains[j], x, shares, count);
    }
}

/* The log of a mean of random weights is too low by half its variance. */
static void sum_up(const scoring *self, const batch *all, bool is_random, uint64_t seed)
{
    const size_t k = self->density->k;
    nce_gap_scores *out = self->out;
    for (size_t first = 0, end = 0; first < all->rows.rows; first = end) {
        const size_t row = all->owners[first];
        while (end < all->rows.rows && all->owners[end] == row)
            end++;
        const size_t count = end - first;
        double *shares = all->weights + first;
        if (!(shares[nce_argmax(shares, count)] > -1e299))
            continue;
        out->log_density[row] = nce_softmax(shares, count);
        if (is_random) {
            const double variance =
                (nce_dot(shares, shares, count) * (double)count - 1) / (double)(count - 1);
            const bool is_lost = variance > UNEVEN && self->steps >= MOST_STEPS;
            out->log_density[row] += is_lost ? NAN : variance / 2 - log((double)count);
            out->error = hypot(out->error, sqrt(fmax(0, variance)) *
                                               (self->rows->counts ? self->rows->counts[row] : 1));
        }
        for (size_t c = 0; out->posterior && c < k; c++) {
            out->posterior[row * k + c] = 0;
            for (size_t i = first; i < end; i++)
                out->posterior[row * k + c] +=
                    all->weights[i] > 0 ? all->weights[i] * all->posterior[i * k + c] : 0;
        }
        if (out->filled)
            fill(self, all, first, count, seed);
    }
}

static nce_status find_unevenness(nce_context *context, const scoring *self, const batch *all,
                                  double *mean)
{
    const size_t n = self->chains;
    double *shares;
    NCE_NEW(context, shares, n);
    *mean = 0;
    for (size_t first = 0; first < all->rows.rows; first += n)
        if (nce_softmax(memcpy(shares, all->weights + first, n * sizeof *shares), n) > -1e299)
            *mean +=
                (nce_dot(shares, shares, n) * (double)n - 1) * (double)n / (double)all->rows.rows;
    return NCE_OK;
}

/* Where a region cuts off some starts, more steps leave the weights as uneven as they were. */
static nce_status anneal(nce_context *context, scoring *self, const size_t *chosen, size_t count,
                         batch *all)
{
    const size_t total = count * self->chains;
    nce_source gaps;
    NCE_NEW(context, all->owners, total);
    NCE_NEW(context, all->weights, total);
    for (size_t i = 0; i < total; i++)
        all->owners[i] = chosen[i / self->chains];
    NCE_TRY(nce_source_gather(context, self->rows, all->owners, total, &all->rows));
    NCE_TRY(nce_source_gather(context, self->gaps, all->owners, total, &gaps));
    NCE_TRY(nce_sampler_enter(context, &self->sampler, &all->rows));
    for (double before = INFINITY, uneven;; before = uneven, self->steps *= 4) {
        const nce_walk walk = {0, self->steps, NCE_TO_MODEL, all->weights, .in_place = true, &gaps};
        NCE_TRY(nce_run_chains(context, &self->sampler, walk, &all->rows));
        for (size_t i = 0; i < total; i++)
            all->weights[i] = all->weights[i] > -1e300 ? all->weights[i] : -1e300;
        NCE_TRY(find_unevenness(context, self, all, &uneven));
        if (uneven < EVEN || self->steps >= MOST_STEPS ||
            (self->density->space.inside && uneven > 0.7 * before))
            break;
    }
    const nce_model *part = &self->density->component;
    for (size_t i = 0; self->sampler.gibbs && i < total; i++)
        all->weights[i] += self->density->theta[part->size];
    nce_sampler_leave(&self->sampler, &all->rows);
    return NCE_OK;
}

static nce_status score_batch(nce_context *context, scoring *self, const size_t *chosen,
                              size_t count, bool is_random)
{
    nce_allocation *mark = nce_memory_mark(context);
    batch all = {0};
    double *values;
    NCE_TRY(is_random ? anneal(context, self, chosen, count, &all)
                      : nce_list_completions(context, &self->density->space, self->rows, self->gaps,
                                             chosen, count, &all.rows, &all.owners));
    NCE_NEW(context, values, all.rows.rows);
    if (self->out->posterior)
        NCE_NEW(context, all.posterior, all.rows.rows * self->density->k);
    if (all.rows.rows)
        NCE_TRY(nce_density_apply(context, self->density, &all.rows, values, all.posterior));
    for (size_t i = 0; is_random && i < all.rows.rows; i++)
        all.weights[i] = values[i] > -INFINITY ? all.weights[i] : -INFINITY;
    all.weights = is_random ? all.weights : values;
    sum_up(self, &all, is_random, context->seed);
    nce_memory_release(context, mark);
    return NCE_OK;
}

static nce_status score_all(nce_context *context, scoring *self, bool is_random)
{
    const size_t rows = self->rows->rows;
    size_t *chosen, count = 0;
    double size = 0;
    NCE_NEW(context, chosen, rows);
    for (size_t i = 0; i < rows; i++) {
        if (is_listed(self->density, self->gaps, i) != is_random) {
            chosen[count++] = i;
            size += is_random ? (double)self->chains
                              : nce_count_completions(&self->density->space, self->gaps, i);
        }
        if (!count || (size < BATCH && i + 1 < rows))
            continue;
        NCE_TRY(nce_context_progress(context, "summing over the gaps", (double)i / (double)rows));
        NCE_TRY(score_batch(context, self, chosen, count, is_random));
        size = 0;
        count = 0;
    }
    return NCE_OK;
}

nce_status nce_score_gaps(nce_context *context, const nce_density *density, const nce_source *rows,
                          const nce_source *gaps, nce_gap_annealing annealing, nce_gap_scores *out)
{
    if (!gaps)
        return nce_density_apply(context, density, rows, out->log_density, out->posterior);
    if (nce_is_normal(density)) {
        nce_normals normals;
        NCE_TRY(nce_normals_of(context, density, &normals));
        return nce_score_normals(context, &normals, rows, gaps, out);
    }
    scoring self = {density, rows, gaps, out, .chains = annealing.chains, FIRST_STEPS};
    for (size_t i = 0; i < rows->rows; i++)
        out->log_density[i] = -INFINITY;
    if (out->posterior)
        nce_scale(out->posterior, NAN, rows->rows * density->k);
    NCE_TRY(score_all(context, &self, false));
    if (!nce_gaps_need_annealing(density, gaps))
        return NCE_OK;
    NCE_TRY(annealing.base
                ? nce_sampler_of_pairs(context, density, annealing.base, &self.sampler)
                : nce_sampler_of_gaps(context, density, annealing.typical, &self.sampler));
    return score_all(context, &self, true);
}
