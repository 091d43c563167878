#include "quadrature/distribution.h"

#include <stdlib.h>
#include <string.h>

static const double FARTHEST_SCORE = 4;

static int by_place(const void *first, const void *second)
{
    const nce_panel *a = *(const nce_panel *const *)first, *b = *(const nce_panel *const *)second;
    const double gap =
        a->side->direction * (a->from + a->to) - b->side->direction * (b->from + b->to);
    return (gap > 0) - (gap < 0);
}

static void add_cell(nce_distribution *self, double low, double high, double mass)
{
    if (!self->count || low > self->edges[self->count - 1]) {
        self->shares[self->count] = self->count ? self->shares[self->count - 1] : 0;
        self->edges[self->count++] = low;
    }
    self->shares[self->count] = self->shares[self->count - 1] + mass;
    self->edges[self->count++] = high;
}

/* A node's cell reaches halfway to its neighbours. */
static void add_panel(nce_distribution *self, const nce_quadrature *integral,
                      const nce_panel *panel)
{
    const double share = exp(panel->log_scale - integral->log_z),
                 direction = panel->side->direction;
    const bool from_end = nce_is_discrete(&self->domain) && panel->from == 0 &&
                          (integral->sides[0].span == 0 || integral->sides[1].span == 0);
    for (size_t step = 0; step < panel->live; step++) {
        const size_t i = direction > 0 ? step : panel->live - 1 - step;
        const double *y = panel->y + i;
        const double inner = i ? (*y + y[-1]) / 2 : *y - (from_end ? direction / 2 : 0);
        const double outer = i + 1 < NCE_NODES ? (*y + y[1]) / 2 : *y;
        add_cell(self, fmin(inner, outer), fmax(inner, outer), panel->masses[i] * share);
    }
}

/* Each cell of a tail is e times nearer its end. A tail with no end is beyond all use, and joins
 * the last cell. */
static void add_tail(nce_distribution *self, const nce_quadrature *integral, const nce_side *side)
{
    if (side->log_tail < integral->log_z - 30)
        return;
    const double last = side->y[side->marks - 1], end = isfinite(side->end) ? side->end : last;
    for (int step = 0; step < NCE_TAIL_CELLS; step++) {
        const int cell = side->direction > 0 ? step : NCE_TAIL_CELLS - 1 - step;
        const bool final = cell + 1 == NCE_TAIL_CELLS;
        const double from = end + (last - end) * exp(-cell),
                     to = final ? end : end + (last - end) * exp(-cell - 1);
        add_cell(self, fmin(from, to), fmax(from, to),
                 exp(side->log_tail - integral->log_z - side->decay * cell) *
                     (final ? 1 : -expm1(-side->decay)));
    }
}

/* Beyond the last mark, a tail's mass falls as a power of the distance. */
static double mean_of_tail(const nce_quadrature *integral, const nce_side *side)
{
    const double last = side->y[side->marks - 1];
    return isfinite(side->span) ? last
           : side->decay < 1.05 ? NAN
                                : last + (last - integral->anchor) / (side->decay - 1);
}

/* The squares are about the last of the sums. */
static void add_to_mean(const nce_domain *domain, double y, double mass, double sums[4])
{
    sums[0] += mass * (domain->kind == NCE_CIRCLE ? sin(y) : nce_value_of_point(domain, y));
    sums[1] += mass * (domain->kind == NCE_CIRCLE ? cos(y) : 1);
    sums[2] += mass * pow(nce_value_of_point(domain, y) - sums[3], 2);
}

static void find_moments(const nce_quadrature *integral, nce_distribution *self)
{
    const nce_domain *domain = &integral->rule->domain;
    double sums[4] = {0, 0, 0, integral->anchor};
    self->mean = self->variance = NAN;
    if (!isfinite(integral->log_z))
        return;
    for (const nce_panel *panel = integral->panels;
         panel < integral->panels + integral->panel_count; panel++) {
        const double share = exp(panel->log_scale - integral->log_z);
        for (size_t i = 0; i < panel->live; i++)
            add_to_mean(domain, panel->y[i], panel->masses[i] * share, sums);
    }
    for (const nce_side *side = integral->sides; side < integral->sides + 2; side++)
        if (side->log_tail > -INFINITY)
            add_to_mean(domain, mean_of_tail(integral, side), exp(side->log_tail - integral->log_z),
                        sums);
    for (size_t a = 0; a < domain->atom_count; a++)
        add_to_mean(domain, domain->atoms[a], exp(integral->log_atoms[a] - integral->log_z), sums);
    self->mean = domain->kind == NCE_CIRCLE ? nce_value_of_point(domain, atan2(sums[0], sums[1]))
                                            : sums[0] / sums[1];
    bool exists = domain->kind != NCE_CIRCLE;
    for (const nce_side *side = integral->sides; side < integral->sides + 2; side++)
        exists &= isfinite(side->span) || side->decay > 2.2;
    self->variance = exists ? fmax(0, sums[2] / sums[1] - pow(self->mean - sums[3], 2)) : NAN;
}

/* The value of `to` where the rising `from` reaches x. */
static double interpolate(const double *from, const double *to, size_t count, double x)
{
    size_t low = 0, high = count - 1;
    if (x < from[low] || x >= from[high])
        return to[x < from[low] ? low : high];
    while (high - low > 1) {
        const size_t middle = (low + high) / 2;
        *(from[middle] <= x ? &low : &high) = middle;
    }
    return to[low] + (to[high] - to[low]) * (x - from[low]) / (from[high] - from[low]);
}

/* The share below a value, of which an angle's is taken round the anchor. */
static double share_at(const nce_distribution *self, double y)
{
    const double middle = (self->edges[0] + self->edges[self->count - 1]) / 2;
    y = self->domain.kind == NCE_CIRCLE ? middle + remainder(y - middle, 2 * M_PI) : y;
    return interpolate(self->edges, self->shares, self->count, y) / self->shares[self->count - 1];
}

/* A cell of no width. */
static void add_atom(nce_distribution *self, double y, double mass)
{
    const double below = self->count ? interpolate(self->edges, self->shares, self->count, y) : 0;
    size_t place = 0;
    while (place < self->count && self->edges[place] <= y)
        place++;
    memmove(self->edges + place + 2, self->edges + place, (self->count - place) * sizeof y);
    memmove(self->shares + place + 2, self->shares + place, (self->count - place) * sizeof y);
    self->count += 2;
    self->edges[place] = self->edges[place + 1] = y;
    self->shares[place] = self->shares[place + 1] = below;
    while (++place < self->count)
        self->shares[place] += mass;
}

void nce_distribution_of(const nce_quadrature *integral, nce_distribution *self)
{
    const nce_panel *sorted[NCE_MOST_PANELS];
    self->domain = integral->rule->domain;
    find_moments(integral, self);
    self->count = 0;
    if (!isfinite(integral->log_z))
        return;
    for (size_t p = 0; p < integral->panel_count; p++)
        sorted[p] = &integral->panels[p];
    qsort(sorted, integral->panel_count, sizeof(nce_panel *), by_place);
    add_tail(self, integral, &integral->sides[0]);
    for (size_t p = 0; p < integral->panel_count; p++)
        add_panel(self, integral, sorted[p]);
    add_tail(self, integral, &integral->sides[1]);
    for (size_t a = 0; a < self->domain.atom_count; a++)
        add_atom(self, self->domain.atoms[a], exp(integral->log_atoms[a] - integral->log_z));
    self->opposite = self->domain.kind == NCE_CIRCLE ? share_at(self, self->mean + M_PI) : 0;
}

double nce_quantile(const nce_distribution *self, double share)
{
    if (!self->count)
        return NAN;
    share += self->opposite - (share + self->opposite > 1);
    const double y =
        interpolate(self->shares, self->edges, self->count, share * self->shares[self->count - 1]);
    if (self->domain.kind == NCE_CIRCLE)
        return self->mean + remainder(y - self->mean, 2 * M_PI);
    if (self->domain.kind == NCE_COUNT)
        return fmin(fmax(floor(y + 0.5), self->domain.low), self->domain.high);
    return self->domain.kind == NCE_BINARY ? nce_value_of_point(&self->domain, y) : y;
}

/* Beyond the tails that the cells resolve, it goes on in a straight line. */
double nce_quantile_at_score(const nce_distribution *self, double score)
{
    const double near = copysign(fmin(fabs(score), FARTHEST_SCORE), score),
                 y = nce_quantile(self, erfc(-near / M_SQRT2) / 2);
    if (near == score || isnan(y) || self->domain.kind == NCE_CIRCLE ||
        self->domain.kind == NCE_BINARY)
        return y;
    const double far = y + (y - nce_quantile_at_score(self, near / 4)) * (score / near - 1) * 4 / 3;
    return fmin(fmax(self->domain.kind == NCE_COUNT ? round(far) : far, self->domain.low),
                self->domain.high);
}

double nce_share_up_to(const nce_distribution *self, double value, double chance)
{
    if (!self->count || isnan(value))
        return NAN;
    double y = self->domain.kind == NCE_BINARY ? value == self->domain.high : value;
    if (nce_is_discrete(&self->domain))
        y += chance - 0.5;
    double share = share_at(self, y) - self->opposite;
    if (nce_is_atom(&self->domain, y))
        share += (1 - chance) * (share_at(self, nextafter(y, -INFINITY)) - share);
    return share + (share < 0);
}
