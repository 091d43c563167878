#include "stats/hierarchy.h"

#include "core/linalg.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

static int by_height(const void *first, const void *second)
{
    const nce_merge *a = first, *b = second;
    return a->height != b->height ? nce_compare_doubles(&a->height, &b->height)
                                  : (a->first > b->first) - (a->first < b->first);
}

static size_t root_of(size_t *parents, size_t item)
{
    while (parents[item] != item)
        item = parents[item] = parents[parents[item]];
    return item;
}

/* Gives each item the number of its set. */
static void number_sets(size_t *parents, size_t count, size_t *numbers)
{
    for (size_t i = 0, next = 0; i < count; i++)
        numbers[i] = parents[i] == i ? next++ : 0;
    for (size_t i = 0; i < count; i++)
        numbers[i] = numbers[root_of(parents, i)];
}

static double ward_cost(const nce_groups *self, size_t a, size_t b)
{
    const double *x = self->means + a * self->cols, *y = self->means + b * self->cols;
    double square = 0;
#pragma omp simd reduction(+ : square)
    for (size_t j = 0; j < self->cols; j++)
        square += (x[j] - y[j]) * (x[j] - y[j]);
    return square * self->sizes[a] * self->sizes[b] / (self->sizes[a] + self->sizes[b]);
}

static void update_means(nce_groups *self, const nce_source *points)
{
    memset(self->sizes, 0, self->count * sizeof *self->sizes);
    memset(self->means, 0, self->count * self->cols * sizeof *self->means);
    for (size_t i = 0; i < self->rows; i++) {
        const float *point = nce_point(points, i);
        double *mean = self->means + self->of_row[i] * self->cols;
        const double share = 1 / ++self->sizes[self->of_row[i]];
        for (size_t j = 0; j < self->cols; j++)
            mean[j] += share * (point[j] - mean[j]);
    }
}

nce_status nce_group_by_labels(nce_context *context, const nce_source *points, size_t *labels,
                               size_t count, nce_groups *self)
{
    *self = (nce_groups){count, points->rows, points->cols};
    self->of_row = labels;
    NCE_NEW(context, self->sizes, count);
    NCE_NEW(context, self->means, count * self->cols);
    update_means(self, points);
    return NCE_OK;
}

/* Each group offers to join its nearest neighbour. Those come first that are nearest. */
static void make_offers(const nce_groups *self, const nce_neighbours *graph, const size_t *labels,
                        nce_merge *offers, size_t *last_met)
{
    for (size_t g = 0; g < self->count; g++) {
        offers[g] = (nce_merge){INFINITY, g, g};
        last_met[g] = g;
    }
    for (size_t i = 0; i < self->rows; i++)
        for (size_t e = graph->first[i], own = self->of_row[i]; e < graph->first[i + 1]; e++) {
            const size_t row = graph->edges[e].row, other = self->of_row[row];
            if (other <= own || last_met[other] == own || (labels && labels[row] != labels[i]))
                continue;
            last_met[other] = own;
            const double cost = ward_cost(self, own, other);
            offers[own] = cost < offers[own].height ? (nce_merge){cost, own, other} : offers[own];
            offers[other] =
                cost < offers[other].height ? (nce_merge){cost, other, own} : offers[other];
        }
    qsort(offers, self->count, sizeof *offers, by_height);
}

/* Takes the better half of the offers; or once the groups are few enough, those of small groups.
 * Returns how many it took. */
static size_t join_round(nce_groups *self, nce_grouping_rule rule, const nce_merge *offers,
                         size_t *parents, size_t *spare)
{
    const bool few = self->count <= rule.wanted;
    size_t joined = 0;
    for (size_t g = 0; g < self->count; g++) {
        parents[g] = g;
        spare[g] = false;
    }
    for (size_t g = 0; g < self->count; g++) {
        const nce_merge one = offers[g];
        if (!spare[one.first] && one.first != one.second &&
            (few ? self->sizes[one.first] < (double)rule.least
                 : g <= self->count / 2 && self->count - joined > rule.wanted)) {
            parents[one.first] = one.second;
            spare[one.first] = spare[one.second] = true;
            joined++;
        }
    }
    number_sets(parents, self->count, spare);
    for (size_t i = 0; i < self->rows; i++)
        self->of_row[i] = spare[self->of_row[i]];
    self->count -= joined;
    return joined;
}

nce_status nce_group_neighbours(nce_context *context, const nce_source *points,
                                const nce_neighbours *graph, nce_grouping_rule rule,
                                nce_groups *self)
{
    const size_t rows = points->rows;
    nce_merge *offers;
    size_t *parents, *own;
    NCE_NEW(context, own, rows);
    NCE_NEW(context, offers, rows);
    NCE_NEW(context, parents, 2 * rows);
    for (size_t i = 0; i < rows; i++)
        own[i] = i;
    NCE_TRY(nce_group_by_labels(context, points, own, rows, self));
    while (self->count > rule.wanted || rule.least) {
        NCE_TRY(nce_poll(context, 0));
        make_offers(self, graph, rule.labels, offers, parents);
        if (!join_round(self, rule, offers, parents, parents + rows))
            break;
        update_means(self, points);
    }
    return NCE_OK;
}

static void set_distances(const nce_groups *groups, nce_linkage linkage, double *squares, double *d)
{
    const size_t n = groups->count;
    const double *sizes = groups->sizes;
    nce_multiply_bt(d, groups->means, groups->means, n, groups->cols, n);
    for (size_t a = 0; a < n; a++)
        squares[a] = d[a * n + a];
    for (size_t a = 0; a < n; a++) {
        for (size_t b = 0; b < a; b++) {
            const double square = fmax(0, squares[a] + squares[b] - 2 * d[a * n + b]);
            d[a * n + b] = linkage == NCE_WARD
                               ? square * sizes[a] * sizes[b] / (sizes[a] + sizes[b])
                               : sqrt(square);
        }
        d[a * n + a] = INFINITY;
    }
    nce_mirror_lower(d, n);
}

/* Cluster b joins a, by the formula of Lance and Williams. */
static void merge(double *d, double *sizes, size_t n, nce_linkage linkage, size_t a, size_t b)
{
    const double between = d[a * n + b];
    d[a * n + b] = d[b * n + a] = INFINITY;
    for (size_t c = 0; c < n; c++) {
        if (c == a || c == b || sizes[c] == 0)
            continue;
        const double own = linkage == NCE_WARD ? sizes[c] : 0;
        const double total =
            (sizes[a] + own) * d[a * n + c] + (sizes[b] + own) * d[b * n + c] - own * between;
        d[a * n + c] = d[c * n + a] = fmax(between, total / (sizes[a] + sizes[b] + own));
        d[c * n + b] = INFINITY;
    }
    sizes[a] += sizes[b];
    sizes[b] = 0;
}

/* Follows a chain of nearest clusters until two are each other's nearest (Benzécri 1982). It spoils
 * the n × n dissimilarities and the sizes. */
static nce_status agglomerate(nce_context *context, double *d, double *sizes, size_t n,
                              nce_linkage linkage, nce_merge *merges)
{
    size_t *chain;
    NCE_NEW(context, chain, n + 1);
    for (size_t done = 0, length = 1; done + 1 < n;) {
        const size_t last = chain[length - 1], before = chain[length - 1 - (length > 1)];
        size_t nearest = before;
        double least = d[last * n + before];
        for (size_t c = 0; c < n; c++)
            if (d[last * n + c] < least)
                least = d[last * n + (nearest = c)];
        if (nearest != before) {
            chain[length++] = nearest;
            continue;
        }
        merges[done++] = (nce_merge){least, before, last};
        merge(d, sizes, n, linkage, before, last);
        length = length > 2 ? length - 2 : 1;
    }
    qsort(merges, n - 1, sizeof *merges, by_height);
    return NCE_OK;
}

nce_status nce_agglomerate(nce_context *context, const nce_groups *groups, nce_linkage linkage,
                           nce_merge **merges)
{
    const size_t n = groups->count;
    double *d, *sizes;
    NCE_NEW(context, *merges, n);
    nce_allocation *mark = nce_memory_mark(context);
    NCE_NEW(context, d, n * n);
    NCE_NEW(context, sizes, n);
    set_distances(groups, linkage, sizes, d);
    memcpy(sizes, groups->sizes, n * sizeof *sizes);
    NCE_TRY(agglomerate(context, d, sizes, n, linkage, *merges));
    nce_memory_release(context, mark);
    return NCE_OK;
}

nce_status nce_agglomerate_links(nce_context *context, const nce_groups *groups,
                                 const nce_neighbours *graph, nce_merge **merges)
{
    const size_t n = groups->count;
    double *d, *degrees;
    NCE_NEW(context, *merges, n);
    nce_allocation *mark = nce_memory_mark(context);
    NCE_NEW(context, d, n * n);
    NCE_NEW(context, degrees, n);
    set_distances(groups, NCE_AVERAGE, degrees, d);
    nce_scale(d, 1e-9, n * n);
    for (size_t g = 0; g < n; g++)
        degrees[g] = 1e-12;
    for (size_t i = 0; i < graph->rows; i++)
        degrees[groups->of_row[i]] += graph->degrees[i];
    for (size_t i = 0; i < graph->rows; i++)
        for (size_t e = graph->first[i]; e < graph->first[i + 1]; e++) {
            const size_t a = groups->of_row[i], b = groups->of_row[graph->edges[e].row];
            d[a * n + b] -= graph->degrees[i] * graph->edges[e].share / (degrees[a] * degrees[b]);
        }
    nce_mirror_lower(d, n);
    NCE_TRY(agglomerate(context, d, degrees, n, NCE_AVERAGE, *merges));
    nce_memory_release(context, mark);
    return NCE_OK;
}

nce_status nce_cut_tree(nce_context *context, const nce_groups *groups, const nce_merge *merges,
                        size_t k, size_t *labels)
{
    const size_t n = groups->count;
    nce_allocation *mark = nce_memory_mark(context);
    size_t *parents;
    NCE_NEW(context, parents, 2 * n);
    for (size_t g = 0; g < n; g++)
        parents[g] = g;
    for (size_t m = 0; m + k < n; m++)
        parents[root_of(parents, merges[m].second)] = root_of(parents, merges[m].first);
    number_sets(parents, n, parents + n);
    for (size_t i = 0; i < groups->rows; i++)
        labels[i] = parents[n + groups->of_row[i]];
    nce_memory_release(context, mark);
    return NCE_OK;
}
