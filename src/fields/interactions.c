/* What one point adds to a pattern. */
#include "fields/pattern.h"

#include <math.h>
#include <string.h>

/* Areas are counted on one fixed lattice, so that their changes add up exactly. A disc spans so
 * many of its lines, and the bits of one word along each. */
enum { LINES_A_RADIUS = 10, BITS_A_RADIUS = 31 };

size_t nce_pair_row(const nce_pattern *self, const nce_point *a, const nce_point *b, double square)
{
    const size_t bin =
        nce_min(self->bins - 1, (size_t)(sqrt(square) / self->range * (double)self->bins));
    return (self->types > 1 ? a->mark * self->types + b->mark : 0) * self->bins + bin;
}

/* The nodes of one line that a disc covers, as bits. Its centre is `up` radii from the line, and at
 * that bit. */
static inline uint64_t covered(double up, double middle)
{
    const double square = 1 - up * up, half = sqrt(square > 0 ? square : 0) * BITS_A_RADIUS;
    const int low = (int)(middle - half + 256) - 255, end = (int)(middle + half + 256) - 255;
    return ((uint64_t)1 << (end < 0    ? 0
                            : end < 63 ? end
                                       : 63)) -
           ((uint64_t)1 << (low < 0    ? 0
                            : low < 63 ? low
                                       : 63));
}

/* The share of a point's disc that the others' cover. */
static double covered_share(const nce_pattern *self, const nce_point *points,
                            const nce_point *point, const nce_nearby *nearby)
{
    const double scale = 1 / self->range, *origin = self->box.low,
                 lowest =
                     ceil(((point->y - origin[1]) * scale - 1) * LINES_A_RADIUS) / LINES_A_RADIUS,
                 first = floor(((point->x - origin[0]) * scale - 1) * BITS_A_RADIUS);
    uint64_t bare[2 * LINES_A_RADIUS], left = 1;
    int nodes = 0;
    for (size_t t = 0; nearby->count && t <= nearby->count && left; t++) {
        const nce_point *disc = t ? points + nearby->found[t - 1] : point;
        const double up = (disc->y - origin[1]) * scale - lowest,
                     middle = (disc->x - origin[0]) * scale * BITS_A_RADIUS - first;
        left = 0;
        for (int line = 0; line < 2 * LINES_A_RADIUS; line++) {
            if (t && !bare[line])
                continue;
            const uint64_t own = covered(up - line * (1.0 / LINES_A_RADIUS), middle);
            left |= bare[line] = t ? bare[line] & ~own : own;
            nodes += t ? 0 : __builtin_popcountll(own);
        }
    }
    for (int line = 0; nearby->count && line < 2 * LINES_A_RADIUS; line++)
        nodes -= bare[line] ? __builtin_popcountll(bare[line]) : 0;
    return nodes / (M_PI * LINES_A_RADIUS * BITS_A_RADIUS);
}

static double at_most(double value, double limit)
{
    return value < limit ? value : limit;
}

nce_effect nce_weigh_point(const nce_pattern *self, const nce_point_chain *chain,
                           const nce_point *point, bool is_own, nce_nearby *nearby)
{
    const nce_point *points = nce_points_of(self, chain);
    const double most = self->saturation;
    nce_effect effect = {0};
    if (self->interaction == NCE_POISSON)
        return effect;
    nce_find_nearby(self, chain, point, nce_reach_of(self), nearby);
    for (size_t t = 0; self->pair_rows > 1 && t < nearby->count; t++) {
        const double *potential = self->potentials[nce_pair_row(
            self, point, points + nearby->found[t], nearby->squares[t])];
        effect.value += potential[0];
        effect.barred += potential[1];
    }
    if (self->pair_rows > 1)
        return effect;
    double amount = self->interaction == NCE_AREA    ? covered_share(self, points, point, nearby)
                    : self->interaction == NCE_GEYER ? at_most((double)nearby->count, most)
                                                     : (double)nearby->count;
    for (size_t t = 0; self->interaction == NCE_GEYER && t < nearby->count; t++) {
        const double without = points[nearby->found[t]].near - is_own;
        amount += at_most(without + 1, most) - at_most(without, most);
    }
    return (nce_effect){amount * (*self->potentials)[0], amount * (*self->potentials)[1], amount};
}

static void tally(const nce_pattern *self, nce_point_chain *chain, const nce_point *point, int sign,
                  nce_effect effect, const nce_nearby *nearby)
{
    nce_point *points = nce_points_of(self, chain);
    *nce_tallies_of(chain) += sign * effect.statistic;
    for (size_t t = 0; self->interaction == NCE_GEYER && t < nearby->count; t++)
        points[nearby->found[t]].near += (uint32_t)sign;
    for (size_t t = 0; self->pair_rows > 1 && t < nearby->count; t++) {
        const nce_point *other = points + nearby->found[t];
        nce_tallies_of(chain)[point->mark < other->mark
                                  ? nce_pair_row(self, point, other, nearby->squares[t])
                                  : nce_pair_row(self, other, point, nearby->squares[t])] += sign;
    }
}

void nce_add_point(const nce_pattern *self, nce_point_chain *chain, nce_point point,
                   nce_effect effect, const nce_nearby *nearby)
{
    if (chain->count + 1 == self->capacity) {
        chain->head.ran_off = true;
        return;
    }
    tally(self, chain, &point, 1, effect, nearby);
    point.near = (uint32_t)nearby->count;
    nce_file_point(self, chain, point);
}

void nce_remove_point(const nce_pattern *self, nce_point_chain *chain, size_t which,
                      nce_effect effect, const nce_nearby *nearby)
{
    tally(self, chain, nce_points_of(self, chain) + which, -1, effect, nearby);
    nce_unfile_point(self, chain, which);
}

/* What the margin's points add among themselves is a constant, and is left out. */
void nce_place_data(const nce_pattern *self, nce_point_chain *chain, size_t count, double *scratch)
{
    nce_nearby nearby = nce_nearby_in(self, scratch);
    nce_clear_buckets(self, chain);
    for (size_t i = 0; i <= count; i++) {
        if (i == self->fixed)
            memset(nce_tallies_of(chain), 0, self->pair_rows * sizeof(double));
        if (i < count)
            nce_add_point(self, chain, self->data[i],
                          nce_weigh_point(self, chain, self->data + i, false, &nearby), &nearby);
    }
}
