/* An interval for the errors, from labelled rows that were held out one at a time. */
#include "core/linalg.h"
#include "tasks/cluster/clustering.h"

#include <math.h>
#include <string.h>

enum { DRAWS = 399 };
enum { SPREAD, SURENESS, CENTRALITY, STATISTICS };
static const double Z = 1.959963984540054;

/* How unevenly the rows fall in the clusters, as Pearson's χ² but for a constant; how sure the vote
 * is of them; and how near they are to their neighbours, as typical rows and asked ones are. */
static void describe(const nce_vote *vote, const size_t *labels, const double *sizes,
                     const size_t *rows, size_t count, double *counts, double out[STATISTICS])
{
    memset(counts, 0, vote->k * sizeof *counts);
    memset(out, 0, STATISTICS * sizeof *out);
    for (const size_t *row = rows; row < rows + count; row++) {
        counts[labels[*row]] += 1;
        out[SURENESS] += vote->posterior[*row * vote->k + labels[*row]];
        for (size_t v = 0; v < vote->views->count; v++)
            out[CENTRALITY] += vote->views->each[v].graph.degrees[*row];
    }
    for (size_t c = 0; c < vote->k; c++)
        out[SPREAD] += counts[c] * counts[c] / fmax(1, sizes[c]);
}

/* They do not if a statistic of theirs lies beyond those of all of many random draws. */
static nce_status look_random(nce_context *context, const nce_clustering *self, const size_t *rows,
                              size_t count, bool *random_like)
{
    const nce_vote *vote = &self->vote;
    size_t *labels, *drawn, below[STATISTICS] = {0}, above[STATISTICS] = {0};
    double *sizes, *counts, own[STATISTICS], other[STATISTICS];
    NCE_TRY(nce_vote_labels(context, vote, &labels));
    NCE_NEW(context, drawn, count);
    NCE_NEW(context, sizes, vote->k);
    NCE_NEW(context, counts, vote->k);
    for (size_t i = 0; i < self->drawn_rows; i++)
        sizes[labels[self->stand_ins ? self->stand_ins[i] : i]] += 1;
    describe(vote, labels, sizes, rows, count, counts, own);
    nce_random random = nce_random_stream(context->seed, NCE_RANDOM_CHECK, 0);
    *random_like = true;
    for (size_t draw = 0; draw < DRAWS; draw++) {
        nce_random_subset(&random, self->drawn_rows, count, drawn);
        for (size_t i = 0; self->stand_ins && i < count; i++)
            drawn[i] = self->stand_ins[drawn[i]];
        describe(vote, labels, sizes, drawn, count, counts, other);
        for (size_t s = 0; s < STATISTICS; s++)
            *random_like &= (below[s] += other[s] < own[s] * (1 - 1e-6)) < DRAWS &&
                            (above[s] += other[s] > own[s] * (1 + 1e-6)) < DRAWS;
    }
    return NCE_OK;
}

/* An end of Wilson's interval for a share, with a correction for continuity (Newcombe 1998). `side`
 * is −1 or 1. */
static double wilson(double share, double trials, double side)
{
    const double p = fmin(1, fmax(0, share + side / (2 * trials))), spread = Z * Z / trials;
    return (p + spread / 2 + side * sqrt(spread * (p * (1 - p) + spread / 4))) / (1 + spread);
}

/* The rows without labels are a sample too, so their share varies as well. */
nce_status nce_save_label_check(nce_context *context, const nce_clustering *self,
                                const size_t *rows, nce_label_check check)
{
    const double count = (double)check.count, others = (double)(self->all.rows - self->given.rows);
    const double trials = count * fmax(1, others) / (count + others);
    const double ends[] = {
        floor(others * wilson((double)check.wrong / count, trials, -1) + 1e-9),
        ceil(others * wilson((double)(check.wrong + check.unsure) / count, trials, 1) *
             (1 - 1e-12))};
    bool random_like;
    NCE_TRY(nce_put_number(context, nce_key_labels_checked, count));
    NCE_TRY(nce_put_number(context, nce_key_label_errors, (double)check.wrong));
    NCE_TRY(look_random(context, self, rows, check.count, &random_like));
    return random_like ? nce_put_vector(context, nce_key_errors_interval, ends, 2) : NCE_OK;
}

nce_status nce_allow_for_rule(nce_context *context, const nce_clustering *self,
                              const nce_clusters *rule)
{
    const double *before = nce_result_values(context->result, nce_key_errors_interval);
    const size_t k = rule->k, rows = self->views.rows;
    double *posterior, lost = 0, count = 1e-9;
    if (!before)
        return NCE_OK;
    NCE_NEW(context, posterior, rows * k);
    NCE_TRY(nce_clusters_posterior(context, rule, &self->sample.rows, posterior, NULL));
    for (size_t i = 0; i < rows; i++)
        if (!nce_is_labelled(self, i)) {
            const double *own = self->vote.posterior + i * k;
            lost += own[nce_argmax(own, k)] - own[nce_argmax(posterior + i * k, k)];
            count += 1;
        }
    const double others = (double)(self->all.rows - self->given.rows),
                 margin = round(others * lost / count);
    const double ends[] = {fmax(0, before[0] - margin), fmin(others, before[1] + margin)};
    return nce_put_vector(context, nce_key_errors_interval, ends, 2);
}
