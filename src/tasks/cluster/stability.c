/* The number of clusters. Communities are found at a range of resolutions, several times at each,
 * on graphs that differ by their view and by chance. Real clusters come back every time. */
#include "core/linalg.h"
#include "stats/communities.h"
#include "stats/labels.h"
#include "tasks/cluster/vote.h"

#include <math.h>
#include <stdlib.h>

enum { RUNS = 12, NEIGHBOURS = 12, MOST_STEPS = 60, FEWEST_ROWS_A_CLUSTER = 5 };
static const double KEPT = 0.6, FINEST_STEP = 1.35, FIRST_RESOLUTION = 0.001;

typedef struct step {
    double k; /* the median over the runs */
    double agreement, modularity;
} step;

/* In each graph, only a random share of the points can be a neighbour. */
static nce_status make_graphs(nce_context *context, const nce_views *views, nce_neighbours *graphs)
{
    bool *kept;
    NCE_NEW(context, kept, views->rows);
    for (size_t r = 0; r < RUNS; r++) {
        const nce_nearest *all = &views->each[r % views->count].nearest;
        nce_random random = nce_random_stream(context->seed, NCE_RANDOM_PROBE, r);
        nce_nearest some;
        for (size_t i = 0; i < views->rows; i++)
            kept[i] = nce_random_uniform(&random) < KEPT;
        NCE_TRY(nce_nearest_among(context, all, kept, nce_min(NEIGHBOURS, nce_max(1, all->k / 2)),
                                  &some));
        NCE_TRY(nce_neighbours_new(context, &some, some.k, 0.5, graphs + r));
    }
    return NCE_OK;
}

static nce_status measure(nce_context *context, const nce_views *views,
                          const nce_neighbours *graphs, double resolution, step *self)
{
    nce_allocation *mark = nce_memory_mark(context);
    nce_communities runs[RUNS];
    const size_t *labellings[RUNS];
    double indices[RUNS * RUNS], counts[RUNS], cut, modularity;
    *self = (step){0};
    for (size_t r = 0; r < RUNS; r++)
        runs[r] = (nce_communities){graphs + r, resolution};
    NCE_TRY(nce_find_communities(context, runs, RUNS));
    for (size_t r = 0; r < RUNS; r++) {
        labellings[r] = runs[r].labels;
        counts[r] = (double)runs[r].count;
        NCE_TRY(nce_judge_labels(context, views, runs[r].labels, runs[r].count, &cut, &modularity));
        self->modularity += modularity / RUNS;
    }
    NCE_TRY(nce_rand_indices(context, labellings, RUNS, views->rows, indices));
    for (size_t i = 0; i < NCE_LENGTH(indices); i++)
        self->agreement += i % (RUNS + 1) ? indices[i] / (RUNS * (RUNS - 1)) : 0;
    qsort(counts, RUNS, sizeof *counts, nce_compare_doubles);
    self->k = ceil((counts[RUNS / 2 - 1] + counts[RUNS / 2]) / 2);
    nce_memory_release(context, mark);
    return NCE_OK;
}

size_t nce_most_clusters(size_t rows)
{
    return nce_max(2, rows / FEWEST_ROWS_A_CLUSTER);
}

/* Raises the resolution by that factor, until the communities are too many or too small. */
static nce_status climb(nce_context *context, const nce_views *views, size_t most, double factor,
                        step *steps, size_t *count)
{
    nce_neighbours graphs[RUNS];
    double resolution = FIRST_RESOLUTION;
    most = nce_min(most, nce_most_clusters(views->rows));
    NCE_TRY(make_graphs(context, views, graphs));
    for (*count = 0; *count < MOST_STEPS && resolution < (double)views->rows;) {
        step *next = steps + *count;
        NCE_TRY(measure(context, views, graphs, resolution, next));
        *count += next->k > 1;
        if (next->k > (double)most)
            break;
        resolution *= next->k > 1 && resolution > 0.03 ? factor : 2;
    }
    return NCE_OK;
}

/* Runs agree somewhat even on one Gaussian blob, and the more so the fewer its dimensions. */
static nce_status agreement_by_chance(nce_context *context, const nce_views *views, size_t most,
                                      double *agreement)
{
    nce_views blob = {1, views->rows};
    nce_source points;
    step steps[MOST_STEPS];
    size_t count;
    double total = 1e-9;
    NCE_TRY(nce_draw_blob(context, &views->each->points, 0, &points));
    NCE_TRY(nce_view_of(context, &points, blob.each));
    NCE_TRY(nce_link_views(context, &blob, blob.rows));
    NCE_TRY(climb(context, &blob, most, 3, steps, &count));
    *agreement = 0;
    for (const step *one = steps; one < steps + count; one++) {
        *agreement += one->agreement * one->modularity;
        total += one->modularity;
    }
    *agreement = *agreement / total;
    return NCE_OK;
}

/* Agreement counts as far as it clearly exceeds chance, and far more where it is almost perfect. */
static double weight_of(const step *self, double chance)
{
    return pow(fmax(self->modularity, 1e-3), 3) *
           pow(fmax(self->agreement - chance - 0.1, 1e-3), 2) / (1.02 - self->agreement);
}

/* The best of many weights that are nearly equal would vary by chance. So a k's criterion is its
 * mean distance from the others, in logarithms, which is least at their weighted median. */
static double criterion_of(double k, const step *steps, size_t count, double chance)
{
    double sum = 0, total = 0;
    for (const step *one = steps; one < steps + count; one++) {
        sum += weight_of(one, chance) * fabs(log(k / one->k));
        total += weight_of(one, chance);
    }
    return sum / total;
}

nce_status nce_choose_by_stability(nce_context *context, const nce_views *views, size_t least,
                                   size_t most, size_t *k)
{
    nce_allocation *mark = nce_memory_mark(context);
    step steps[MOST_STEPS];
    double chance, ks[MOST_STEPS], table[2 * MOST_STEPS], lowest = INFINITY;
    size_t found, count = 0, listed = 0;
    NCE_TRY(nce_begin_part(context, "comparing numbers of clusters", 0, 2));
    NCE_TRY(agreement_by_chance(context, views, most, &chance));
    NCE_TRY(nce_begin_part(context, "comparing numbers of clusters", 1, 2));
    NCE_TRY(climb(context, views, most, FINEST_STEP, steps, &found));
    nce_memory_release(context, mark);
    *k = found && steps[found - 1].k > (double)most ? most : nce_max(2, least);
    for (const step *one = steps; one < steps + found; one++)
        if (one->k >= (double)least && one->k <= (double)most) {
            ks[count] = one->k;
            steps[count++] = *one;
        }
    qsort(ks, count, sizeof *ks, nce_compare_doubles);
    const bool lists_all = count && most - least < MOST_STEPS;
    for (size_t s = 0; s < (lists_all ? most - least + 1 : count); s++) {
        ks[s] = lists_all ? (double)(least + s) : ks[s];
        if (s > 0 && ks[s] == ks[s - 1])
            continue;
        const double criterion = criterion_of(ks[s], steps, count, chance);
        *k = criterion < lowest ? (size_t)ks[s] : *k;
        lowest = fmin(lowest, criterion);
        table[2 * listed] = ks[s];
        table[2 * listed++ + 1] = criterion;
    }
    return listed ? nce_put_matrix(context, nce_key_choices, table, listed, 2) : NCE_OK;
}
