/* Starts for a chain, from sources that take turns. */
#include "core/linalg.h"
#include "tasks/states/lasting.h"

#include <math.h>
#include <string.h>

/* Grows a set from its first source, each time by the one that is quietest when the others are
 * loud. Returns by how much their sizes vary against each other. */
static double grow(const double *covariance, size_t count, size_t k, size_t *set, uint64_t *members)
{
    double against[NCE_MOST_BURSTS] = {0}, total = 0;
    for (size_t c = 0; c < k; c++) {
        set[c] = c ? nce_argmax(against, count) : *set;
        total += against[set[c]];
        nce_add_scaled(against, -1, covariance + set[c] * count, count);
        against[set[c]] = -INFINITY;
        *members |= (uint64_t)1 << set[c];
    }
    return total;
}

nce_status nce_find_turns(nce_context *context, const nce_bursts *self, size_t k, size_t most,
                          size_t *sets, size_t *count)
{
    const size_t sources = k <= self->count ? self->count : 0;
    double *covariance, merits[NCE_MOST_BURSTS];
    size_t *all, order[NCE_MOST_BURSTS];
    uint64_t members[NCE_MOST_BURSTS] = {0};
    NCE_NEW(context, covariance, self->count * self->count);
    NCE_NEW(context, all, sources * k);
    nce_multiply_at(covariance, self->sizes, self->sizes, self->count, self->windows, self->count);
    for (size_t j = 0; j < sources; j++) {
        all[j * k] = j;
        merits[j] = grow(covariance, sources, k, all + j * k, members + j);
    }
    nce_order_descending(merits, sources, order);
    for (size_t j = *count = 0; j < sources && *count < most; j++) {
        bool is_new = true;
        for (size_t before = 0; before < j; before++)
            is_new &= members[order[before]] != members[order[j]];
        if (is_new)
            memcpy(sets + (*count)++ * k, all + order[j] * k, k * sizeof *sets);
    }
    return NCE_OK;
}

void nce_assign_by_turns(const nce_bursts *self, const size_t *set, size_t k, size_t rows,
                         double *posterior)
{
    memset(posterior, 0, rows * k * sizeof *posterior);
    for (size_t i = 0; i < rows; i++) {
        const double *sizes = self->sizes + i / self->window * self->count;
        size_t loudest = 0;
        for (size_t c = 1; c < k; c++)
            loudest = sizes[set[c]] > sizes[set[loudest]] ? c : loudest;
        posterior[i * k + loudest] = 1;
    }
}

/* The two states whose posteriors overlap most, as those of one state's halves do. */
static nce_status find_twins(nce_context *context, const double *posterior, size_t rows, size_t k,
                             size_t twins[2])
{
    double *overlaps, most = -1;
    NCE_NEW(context, overlaps, k * k);
    nce_multiply_at(overlaps, posterior, posterior, k, rows, k);
    twins[0] = twins[1] = 0;
    for (size_t a = 0; a < k; a++)
        for (size_t b = a + 1; b < k; b++) {
            const double ratio = (overlaps[a * k + b] + 1) /
                                 sqrt((overlaps[a * (k + 1)] + 1) * (overlaps[b * (k + 1)] + 1));
            if (ratio > most) {
                most = ratio;
                twins[0] = a;
                twins[1] = b;
            }
        }
    return NCE_OK;
}

/* Two sources that take turns within a state, as they would in two states that were joined. */
typedef struct turn {
    size_t state, sources[2];
    double strength, gap; /* the second is between their mean sizes */
} turn;

static nce_status find_turn(nce_context *context, const nce_bursts *self, const double *posterior,
                            size_t k, size_t state, turn *best)
{
    const size_t count = self->count;
    nce_allocation *mark = nce_memory_mark(context);
    double *own, *means, *products;
    size_t windows = 0;
    NCE_NEW(context, own, self->windows * count);
    NCE_NEW(context, means, count);
    NCE_NEW(context, products, count * count);
    for (size_t w = 0; w + 1 < self->windows; w++)
        if (fmin(posterior[w * self->window * k + state],
                 posterior[(w + 1) * self->window * k + state]) > 0.5)
            memcpy(own + windows++ * count, self->sizes + w * count, count * sizeof *own);
    for (size_t w = 0; w < windows; w++)
        nce_add_scaled(means, 1 / (double)windows, own + w * count, count);
    if (windows) {
        nce_centre_rows(own, windows, count);
        nce_multiply_at(products, own, own, count, windows, count);
    }
    for (size_t a = 0; a < count; a++)
        for (size_t b = 0; b < a; b++)
            if (-products[a * count + b] > best->strength)
                *best = (turn){state, {a, b}, -products[a * count + b], means[a] - means[b]};
    nce_memory_release(context, mark);
    return NCE_OK;
}

nce_status nce_join_and_split(nce_context *context, const nce_bursts *self, size_t k, size_t rows,
                              double *posterior)
{
    size_t twins[2];
    turn best = {0};
    NCE_TRY(find_twins(context, posterior, rows, k, twins));
    for (double *row = posterior; row < posterior + rows * k; row += k) {
        row[twins[0]] += row[twins[1]];
        row[twins[1]] = 0;
    }
    for (size_t c = 0; c < k; c++)
        NCE_TRY(find_turn(context, self, posterior, k, c, &best));
    for (size_t i = 0; i < rows; i++, posterior += k) {
        const double *sizes = self->sizes + i / self->window * self->count;
        if (sizes[best.sources[0]] - sizes[best.sources[1]] > best.gap) {
            posterior[twins[1]] = posterior[best.state];
            posterior[best.state] = 0;
        }
    }
    return NCE_OK;
}
