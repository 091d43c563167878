#include "stats/neighbours.h"

#include "core/linalg.h"

#include <math.h>
#include <string.h>

enum { GRAIN = 256, VOTES = 4 };

nce_status nce_nearest_new(nce_context *context, const nce_source *points, size_t k,
                           nce_nearest *self)
{
    *self = (nce_nearest){points->rows, nce_min(k, points->rows - 1)};
    NCE_TRY(nce_find_nearest(context, points, points, self->k + 1, &self->lists));
    for (size_t i = 0; i < self->rows; i++)
        for (size_t j = i * (self->k + 1), kept = 0; kept < self->k; j++)
            if (self->lists[j].row != i)
                self->lists[i * self->k + kept++] = self->lists[j];
    return NCE_OK;
}

nce_status nce_nearest_among(nce_context *context, const nce_nearest *all, const bool *preferred,
                             size_t k, nce_nearest *self)
{
    *self = (nce_nearest){all->rows, nce_min(k, all->k)};
    NCE_NEW(context, self->lists, self->rows * self->k);
    for (size_t i = 0; i < self->rows; i++)
        for (size_t j = 0, kept = 0; kept < self->k; j++) {
            const nce_neighbour next = all->lists[i * all->k + j];
            if (!preferred || preferred[next.row] || all->k - j == self->k - kept)
                self->lists[i * self->k + kept++] = next;
        }
    return NCE_OK;
}

/* Turns the distances d into the weights exp(−(d − the least) / σ), which sum to log₂(k + 1). */
static void edge_weights_block(const void *arguments, const nce_block *block, double *sums)
{
    (void)sums;
    const nce_nearest *self = arguments;
    const size_t k = self->k;
    for (size_t i = block->first; i < block->first + block->rows; i++) {
        nce_neighbour *list = self->lists + i * k;
        const double least = list->distance;
        double low = 0, high = 10 * (list[k - 1].distance - least) + 1e-12;
        for (int step = 0; step < 14; step++) {
            double total = 0;
            for (size_t j = 0; j < k; j++)
                total += expf((float)((least - list[j].distance) * 2 / (low + high)));
            *(total > log2((double)k + 1) ? &high : &low) = (low + high) / 2;
        }
        for (size_t j = 0; j < k; j++)
            list[j].distance = exp((least - list[j].distance) / high);
    }
}

/* −1 if `to` is not among the nearest of `from`. */
static double weight_of(const nce_nearest *self, size_t from, size_t to)
{
    for (size_t j = 0; j < self->k; j++)
        if (self->lists[from * self->k + j].row == to)
            return self->lists[from * self->k + j].distance;
    return -1;
}

/* The weights a and b of the two directions join as a + b − ab. `next` is where each row's next
 * edge goes; with no `edges`, they are only counted. */
static void join(const nce_nearest *lists, double one_way, size_t *next, nce_link *edges)
{
    for (size_t i = 0; i < lists->rows; i++)
        for (size_t j = 0; j < lists->k; j++) {
            const nce_neighbour other = lists->lists[i * lists->k + j];
            const double back = weight_of(lists, other.row, i);
            const float weight = (float)(back < 0 ? one_way * other.distance
                                                  : other.distance + back * (1 - other.distance));
            if (edges)
                edges[next[i]] = (nce_link){(uint32_t)other.row, weight};
            if (edges && back < 0)
                edges[next[other.row]] = (nce_link){(uint32_t)i, weight};
            next[i]++;
            next[other.row] += back < 0;
        }
}

nce_status nce_neighbours_new(nce_context *context, const nce_nearest *nearest, size_t k,
                              double one_way, nce_neighbours *self)
{
    const size_t rows = self->rows = nearest->rows;
    nce_nearest lists;
    NCE_NEW(context, self->first, rows + 2);
    NCE_NEW(context, self->edges, 2 * rows * nce_min(k, nearest->k));
    NCE_NEW(context, self->degrees, rows);
    nce_allocation *mark = nce_memory_mark(context);
    NCE_TRY(nce_nearest_among(context, nearest, NULL, k, &lists));
    NCE_TRY(nce_run(context, &(nce_job){edge_weights_block, &lists, .has_side_effects = true},
                    &(nce_source){rows}, 1, NULL));
    join(&lists, one_way, self->first + 2, NULL);
    for (size_t i = 2; i < rows + 2; i++)
        self->first[i] += self->first[i - 1];
    join(&lists, one_way, self->first + 1, self->edges);
    nce_memory_release(context, mark);

    double total = 0;
    for (size_t i = 0; i < rows; total += self->degrees[i++]) {
        for (size_t e = self->first[i]; e < self->first[i + 1]; e++)
            self->degrees[i] += self->edges[e].share;
        for (size_t e = self->first[i]; e < self->first[i + 1]; e++)
            self->edges[e].share /= (float)self->degrees[i];
    }
    nce_scale(self->degrees, 1 / total, rows);
    return NCE_OK;
}

nce_status nce_neighbours_cut(nce_context *context, const nce_neighbours *self,
                              const size_t *labels, size_t k, double *cut, double *modularity)
{
    nce_allocation *mark = nce_memory_mark(context);
    double *shares;
    NCE_NEW(context, shares, k);
    *cut = 0;
    for (size_t i = 0; i < self->rows; i++) {
        float parted = 0;
        for (size_t e = self->first[i]; e < self->first[i + 1]; e++)
            parted += labels[self->edges[e].row] != labels[i] ? self->edges[e].share : 0;
        *cut += self->degrees[i] * parted;
        shares[labels[i]] += self->degrees[i];
    }
    *modularity = 1 - *cut - nce_dot(shares, shares, k);
    nce_memory_release(context, mark);
    return NCE_OK;
}

typedef struct averaging {
    const nce_neighbours *graph;
    const nce_source *from, *to;
    float own;
} averaging;

static void mix(const nce_block *block, const nce_neighbours *graph, size_t row,
                const nce_source *from, size_t cols, float *out)
{
    block->kernels->mix_rows(out, nce_point(from, 0), nce_float_stride(from->cols),
                             graph->edges + graph->first[row],
                             graph->first[row + 1] - graph->first[row], nce_padded(cols));
}

static void average_block(const void *arguments, const nce_block *block, double *sums)
{
    (void)sums;
    const averaging *self = arguments;
    for (size_t i = block->first; i < block->first + block->rows; i++) {
        const float *own = nce_point(self->from, i);
        float *out = nce_point(self->to, i);
        mix(block, self->graph, i, self->from, self->to->cols, out);
        for (size_t j = 0; self->own > 0 && j < nce_padded(self->to->cols); j++)
            out[j] += self->own * (own[j] - out[j]);
    }
}

nce_status nce_neighbours_average(nce_context *context, const nce_neighbours *self,
                                  const nce_source *from, float own, const nce_source *to)
{
    const nce_job job = {average_block, &(averaging){self, from, to, own}, .has_side_effects = true,
                         .grain = GRAIN};
    return nce_run(context, &job, &(nce_source){self->rows}, 1, NULL);
}

typedef struct voting {
    const nce_neighbours *graph;
    size_t *labels, *chosen;
    nce_source tallies; /* each label's share of a row's neighbours */
} voting;

static void tally_block(const void *arguments, const nce_block *block, double *sums)
{
    (void)sums;
    const voting *self = arguments;
    const nce_neighbours *graph = self->graph;
    for (size_t i = block->first; i < block->first + block->rows; i++) {
        float *tally = memset(nce_point(&self->tallies, i), 0, self->tallies.cols * sizeof *tally);
        for (size_t e = graph->first[i]; e < graph->first[i + 1]; e++)
            tally[self->labels[graph->edges[e].row]] += graph->edges[e].share;
    }
}

/* The sums are each label's rows, and then the rows that moved. */
static void vote_block(const void *arguments, const nce_block *block, double *sums)
{
    const voting *self = arguments;
    const size_t k = self->tallies.cols;
    float *votes = (float *)block->scratch;
    for (size_t i = block->first; i < block->first + block->rows; i++) {
        size_t best = self->labels[i];
        if (nce_point(&self->tallies, i)[best] < 0.9F) {
            mix(block, self->graph, i, &self->tallies, k, votes);
            for (size_t c = 0; c < k; c++)
                best = votes[c] > votes[best] ? c : best;
        }
        sums[self->chosen[i] = best] += 1;
        sums[k] += best != self->labels[i];
    }
}

nce_status nce_neighbours_vote(nce_context *context, const nce_neighbours *self, size_t k,
                               size_t *labels)
{
    nce_allocation *mark = nce_memory_mark(context);
    voting pass = {self, labels};
    double *sums;
    NCE_NEW(context, pass.chosen, self->rows);
    NCE_NEW(context, sums, k + 1);
    NCE_TRY(nce_points_new(context, self->rows, k, &pass.tallies));
    const nce_job tally = {tally_block, &pass, .has_side_effects = true, .grain = GRAIN},
                  vote = {vote_block,
                          &pass,
                          .sums = k + 1,
                          .scratch = k / NCE_LANES + 1,
                          .has_side_effects = true,
                          .grain = GRAIN};
    for (size_t round = 0, zero = k + 1; round < VOTES && zero > k; round++) {
        NCE_TRY(nce_run(context, &tally, &(nce_source){self->rows}, 1, NULL));
        NCE_TRY(nce_run(context, &vote, &(nce_source){self->rows}, 1, sums));
        for (zero = 0; zero <= k && sums[zero] > 0;)
            zero++;
        if (zero > k)
            memcpy(labels, pass.chosen, self->rows * sizeof *labels);
    }
    nce_memory_release(context, mark);
    return NCE_OK;
}
