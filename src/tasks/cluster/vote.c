/* Counts the vote. A row's posterior is the weighted share of the voters that put it in each
 * cluster, so where good partitions disagree, it is in doubt. */
#include "tasks/cluster/vote.h"

#include "core/linalg.h"
#include "stats/labels.h"

#include <math.h>
#include <string.h>

/* Of the kernel, the part that comes from the voters. The rest is from the distances. */
static const double FROM_VOTERS = 0.3;

/* The voters share a graph, and so some of their mistakes. The shares are raised to this power. */
static const float DISCOUNT = 0.8F;
/* Of a row's posterior, the part that is its own. The rest is its neighbours'. */
static const float OWN = 0.6F;

/* Under this modularity a voter has only split off a few rows, such as a family of near copies.
 * That counts little unless they are remote, or the modularity is so many times the cut. */
static const double FEW_ROWS = 0.1, CLEAN = 50;

/* By what share the other rows' squared distance from the centre exceeds that in the cluster. */
static double remoteness(const nce_context *context, const nce_vote *self, const size_t *labels,
                         size_t cluster)
{
    const nce_source *points = &self->views->each->points;
    double squares[2] = {0, 1e-30}, counts[2] = {1e-30, 0};
    for (size_t i = 0; i < points->rows; i++) {
        squares[labels[i] == cluster] +=
            context->kernels->squared_norm(nce_point(points, i), NULL, 1, points->cols);
        counts[labels[i] == cluster] += 1;
    }
    return squares[0] / counts[0] / (squares[1] / counts[1]) - 1;
}

/* A voter's merit is the inverse of its cut. Its modularity keeps it from splitting off a few
 * rows, but would also halve a large cluster, and so enters by a root. Sizes that are very nearly
 * equal are seldom chance, and add to it; how unequal others are hardly counts. */
static nce_status judge(nce_context *context, const nce_vote *self, const size_t *labels,
                        double *merit)
{
    const size_t rows = self->views->rows;
    double *shares, cut, modularity, imbalance = log((double)self->k);
    NCE_NEW(context, shares, self->k);
    NCE_TRY(nce_judge_labels(context, self->views, labels, self->k, &cut, &modularity));
    for (size_t i = 0; i < rows; i++)
        shares[labels[i]] += 1 / (double)rows;
    for (size_t c = 0; c < self->k; c++)
        imbalance += shares[c] > 0 ? shares[c] * log(shares[c]) : 0;
    *merit = cbrt(fmax(modularity, 1e-3)) * (1 + 0.12 / (imbalance + 0.007)) / cut;
    const double standing = fmax(fmax(modularity, 1e-3) / fmin(FEW_ROWS, CLEAN * cut),
                                 remoteness(context, self, labels, nce_argmax(shares, self->k)));
    *merit *= pow(fmin(1, standing), 3);
    return NCE_OK;
}

/* The voter that agrees best with the others, under those weights. */
static nce_status find_central(nce_context *context, const nce_vote *self, const double *weights,
                               const size_t **central)
{
    const size_t **ballots;
    double *indices, *agreement;
    NCE_NEW(context, ballots, self->voters);
    NCE_NEW(context, indices, self->voters * self->voters);
    NCE_NEW(context, agreement, self->voters);
    for (size_t v = 0; v < self->voters; v++)
        ballots[v] = self->ballots + v * self->views->rows;
    NCE_TRY(nce_rand_indices(context, ballots, self->voters, self->views->rows, indices));
    nce_multiply(agreement, indices, weights, self->voters, self->voters, 1);
    *central = ballots[nce_argmax(agreement, self->voters)];
    return NCE_OK;
}

/* Matches a voter's clusters one to one with the central ones, and adds its weight to them. */
static nce_status count_ballot(nce_context *context, const nce_vote *self, const size_t *ballot,
                               double weight, const size_t *central, const nce_source *shares)
{
    nce_allocation *mark = nce_memory_mark(context);
    double *overlaps;
    size_t *match;
    NCE_NEW(context, overlaps, self->k * self->k);
    NCE_NEW(context, match, self->k);
    for (size_t i = 0; i < shares->rows; i++)
        overlaps[ballot[i] * self->k + central[i]] += 1;
    NCE_TRY(nce_match(context, overlaps, self->k, match));
    for (size_t i = 0; i < shares->rows; i++)
        nce_point(shares, i)[match[ballot[i]]] += (float)weight;
    nce_memory_release(context, mark);
    return nce_poll(context, 1);
}

static void discount(const nce_source *shares, size_t k)
{
    for (size_t i = 0; i < shares->rows; i++) {
        float *row = nce_point(shares, i), total = 0;
        for (size_t c = 0; c < k; c++)
            total += row[c] = row[c] > 0 ? powf(row[c], DISCOUNT) : 0;
        for (size_t c = 0; c < k; c++)
            row[c] /= total;
    }
}

/* A cluster that wins no row gets back, by a bare majority, those that the central voter gave it.
 */
static nce_status restore_outvoted(nce_context *context, const nce_vote *self,
                                   const size_t *central)
{
    const size_t rows = self->views->rows, k = self->k;
    bool *wins;
    NCE_NEW(context, wins, k);
    for (bool changed = true; changed;) {
        changed = false;
        memset(wins, 0, k * sizeof *wins);
        for (size_t i = 0; i < rows; i++)
            wins[nce_argmax(self->posterior + i * k, k)] = true;
        for (size_t i = 0; i < rows; i++)
            if (!wins[central[i]]) {
                nce_scale(self->posterior + i * k, 0.49, k);
                self->posterior[i * k + central[i]] += 0.51;
                changed = true;
            }
    }
    return NCE_OK;
}

/* The best voters have more say in what the clusters are, by the cubes of their merits, than in
 * which rows are doubtful, by the squares. */
static nce_status count_ballots(nce_context *context, nce_vote *self)
{
    const nce_views *views = self->views;
    const size_t rows = views->rows, k = self->k, *central;
    double *merits, *cubes;
    nce_source shares, averaged;
    NCE_NEW(context, merits, self->voters);
    NCE_NEW(context, cubes, self->voters);
    NCE_TRY(nce_points_new(context, rows, k, &shares));
    NCE_TRY(nce_points_new(context, rows, k, &averaged));
    for (size_t v = 0; v < self->voters; v++) {
        NCE_TRY(judge(context, self, self->ballots + v * rows, merits + v));
        cubes[v] = pow(merits[v], 3);
    }
    NCE_TRY(find_central(context, self, cubes, &central));
    for (size_t v = 0; v < self->voters; v++)
        NCE_TRY(count_ballot(context, self, self->ballots + v * rows, pow(merits[v], 2), central,
                             &shares));
    discount(&shares, k);
    for (size_t v = 0; v < views->count; v++) {
        NCE_TRY(nce_neighbours_average(context, &views->each[v].graph, &shares, OWN, &averaged));
        for (size_t i = 0; i < rows; i++)
            for (size_t c = 0; c < k; c++)
                self->posterior[i * k + c] += nce_point(&averaged, i)[c] / (double)views->count;
    }
    return restore_outvoted(context, self, central);
}

nce_status nce_hold_vote(nce_context *context, const nce_source *sample, const nce_views *views,
                         size_t k, size_t restarts, nce_vote *self)
{
    *self = (nce_vote){views, k};
    NCE_NEW(context, self->posterior, views->rows * k);
    for (size_t i = 0; i < views->rows && k == 1; i++)
        self->posterior[i] = 1;
    if (k == 1)
        return NCE_OK;
    NCE_TRY(nce_gather_ballots(context, sample, restarts, self));
    nce_allocation *mark = nce_memory_mark(context);
    NCE_TRY(count_ballots(context, self));
    nce_memory_release(context, mark);
    return NCE_OK;
}

nce_status nce_vote_labels(nce_context *context, const nce_vote *self, size_t **labels)
{
    NCE_NEW(context, *labels, self->views->rows);
    for (size_t i = 0; i < self->views->rows; i++)
        (*labels)[i] = nce_argmax(self->posterior + i * self->k, self->k);
    return NCE_OK;
}

typedef struct comparing {
    const nce_vote *vote;
    const size_t *rows, *other_rows;
    size_t others;
    uint16_t *theirs; /* the others' ballots, as voters × others */
    double *out;
} comparing;

static void kernel_block(const void *arguments, const nce_block *block, double *sums)
{
    (void)sums;
    const comparing *self = arguments;
    const nce_views *views = self->vote->views;
    for (size_t i = block->first; i < block->first + block->rows; i++) {
        double *out = memset(self->out + i * self->others, 0, self->others * sizeof *out);
        for (size_t v = 0; v < self->vote->voters; v++) {
            const size_t own = self->vote->ballots[v * views->rows + self->rows[i]];
            const double share = FROM_VOTERS / (double)self->vote->voters;
            for (size_t j = 0; j < self->others; j++)
                out[j] += self->theirs[v * self->others + j] == own ? share : 0;
        }
        for (const nce_view *view = views->each; view < views->each + views->count; view++)
            for (size_t j = 0; j < self->others; j++) {
                const double square = block->kernels->squared_norm(
                    nce_point(&view->points, self->rows[i]),
                    nce_point(&view->points, self->other_rows[j]), 1, view->points.cols);
                out[j] += (1 - FROM_VOTERS) / (double)views->count * exp(-square / 2);
            }
    }
}

nce_status nce_vote_kernel(nce_context *context, const nce_vote *self, const size_t *rows,
                           size_t count, const size_t *other_rows, size_t others, double *out)
{
    nce_allocation *mark = nce_memory_mark(context);
    comparing pass = {self, rows, other_rows, others, .out = out};
    NCE_NEW(context, pass.theirs, self->voters * others);
    for (size_t v = 0; v < self->voters; v++)
        for (size_t j = 0; j < others; j++)
            pass.theirs[v * others + j] =
                (uint16_t)self->ballots[v * self->views->rows + other_rows[j]];
    const nce_job job = {kernel_block, &pass, .has_side_effects = true, .grain = NCE_LANES};
    NCE_TRY(nce_run(context, &job, &(nce_source){count}, 1, NULL));
    nce_memory_release(context, mark);
    return NCE_OK;
}
