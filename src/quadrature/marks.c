/* Finding the mass: its width at the anchor, the edges of its support, and its tails. */
#include "quadrature/quadrature.h"

#include "core/linalg.h"

enum { PROBES = 8, SOUGHT = 64, MOST_MOVES = 40, SHORT_SUM = 64 };
/* In nats: a change that sets the unit, one that moves the anchor, one that a guard may leave under
 * the peak, and one beyond which an edge does not matter. */
static const double BEND = 3, FAR_BELOW = 12, GUARDED = 15, FADED = 40;
static const double HOPELESS =
    50; /* nats from the anchor to the peak, at which a coarse rule gives up */
/* How near a side comes to its end, for the size of that end: any nearer, and y would be rounded.
 */
static const double NEAREST = 1e-9;
static const double TAIL_STEP = 2;

/* The inverse of nce_place_at, from a distance to the anchor and one to the end. */
static double t_of(const nce_side *side, double distance, double left)
{
    return log1p((isinf(side->span) ? distance : distance * side->span / left) / side->unit);
}

static double reach_of(const nce_quadrature *self, const nce_side *side)
{
    const nce_domain *domain = &self->rule->domain;
    if (isinf(side->span))
        return log1p((domain->extent + fabs(self->anchor - domain->centre)) / side->unit) + 24;
    if (domain->kind == NCE_CIRCLE && !side->is_edge)
        return log1p(side->span / side->unit);
    const double size = fmax(fabs(side->end), side->is_edge ? side->unit : 1e-31 * side->span);
    return t_of(side, side->span, fmin(NEAREST * size, 1e-4 * side->span));
}

static bool has_tail(const nce_quadrature *self, const nce_side *side)
{
    return side->marks > 3 &&
           (isinf(side->span) || side->is_edge || nce_is_linear(&self->rule->domain));
}

/* The last three marks are evenly spaced, for the tail. */
static void mark_line(nce_quadrature *self, nce_side *side)
{
    const nce_rule *rule = self->rule;
    const bool ends_plainly = rule->domain.kind == NCE_CIRCLE && !side->is_edge;
    const double reach = reach_of(self, side), last = ends_plainly ? reach : reach - 2 * TAIL_STEP;
    size_t hint = 0;
    for (double t = 0, next = 1; t < last && side->marks + 3 < NCE_MOST_MARKS;) {
        side->t[side->marks++] = t;
        double hinted = t;
        for (; hint < rule->hint_count && hinted <= t; hint += hinted <= t) {
            const double y = rule->hints[side->direction > 0 ? hint : rule->hint_count - 1 - hint];
            const double distance = side->direction * (y - self->anchor),
                         left = side->direction * (side->end - y);
            hinted = distance > 0 && left > 0 ? t_of(side, distance, left) : t;
        }
        t = hinted > t && hinted < next ? hinted : next;
        next = t < next ? next : ceil(1.45 * next);
    }
    for (int i = 0; i < (ends_plainly ? 1 : 3); i++)
        side->t[side->marks++] = last + i * TAIL_STEP;
}

/* Marks double as far as the data reach. The last three are evenly spaced in log t. */
static void mark_counts(nce_quadrature *self, nce_side *side)
{
    const double used = self->rule->domain.extent + fabs(self->rule->domain.centre - self->anchor);
    double t = NCE_NODES - 1;
    side->t[side->marks++] = 0;
    for (int sparse = 0; side->t[side->marks - 1] <= side->span && side->marks < NCE_MOST_MARKS &&
                         (sparse < 4 || isfinite(side->span));) {
        side->t[side->marks++] = t;
        sparse += t > fmax(used, SHORT_SUM - 1);
        t *= sparse ? 256 : 2;
    }
}

static void absorb_marks(nce_quadrature *self, const double *values);

static void scan(nce_quadrature *self)
{
    self->count = 0;
    for (nce_side *side = self->sides; side < self->sides + 2; side++) {
        side->marks = 0;
        side->span = side->direction * (side->end - self->anchor);
        side->unit = fmin(side->unit, side->span);
        if (side->span > (side->is_edge ? NEAREST * fabs(side->end) : 0))
            (nce_is_summed(self) ? mark_counts : mark_line)(self, side);
        for (size_t m = 0; m < side->marks; m++) {
            const double t = nce_is_summed(self) ? fmin(side->t[m], side->span) : side->t[m];
            double jacobian = fmax(1, t);
            self->points[self->count++] = side->y[m] =
                nce_is_summed(self) ? self->anchor + side->direction * t
                                    : nce_place_at(self, side, exp(t), &jacobian);
            side->log_mass[m] = log(jacobian);
        }
    }
    self->points[self->count++] = self->own;
    self->absorb = absorb_marks;
}

static bool is_live(const nce_quadrature *self, double value)
{
    return value > self->floor && value < INFINITY;
}

static void ask_between(nce_quadrature *self)
{
    self->count = 0;
    for (const nce_side *side = self->sides; side < self->sides + 2; side++)
        for (size_t i = 1; side->live != side->dead && i <= NCE_LANES; i++)
            self->points[self->count++] =
                side->live + (side->dead - side->live) * (double)i / (NCE_LANES + 1);
}

static void absorb_edges(nce_quadrature *self, const double *values)
{
    const double *y = self->points;
    for (nce_side *side = self->sides; side < self->sides + 2; side++) {
        if (side->live == side->dead)
            continue;
        size_t live = NCE_LANES;
        while (live && !is_live(self, values[live - 1]))
            live--;
        side->dead = live < NCE_LANES ? y[live] : side->dead;
        side->end = side->live = live ? y[live - 1] : side->live;
        side->is_faded = live && values[live - 1] < self->own_value - FADED;
        if (side->is_faded ||
            fabs(side->dead - side->live) < 1e-13 * fmax(fabs(side->live), side->unit))
            side->dead = side->live;
        values += NCE_LANES;
        y += NCE_LANES;
    }
    ask_between(self);
    if (!self->count)
        scan(self);
}

static double negligible(const nce_quadrature *self, double top)
{
    return top + log(1e-3 * self->rule->tolerance);
}

/* Whether the mass is cut short, before the side's end and where it still matters. */
static bool finds_edge(nce_quadrature *self, nce_side *side, double top)
{
    size_t live = side->marks;
    while (live && !isfinite(side->log_mass[live - 1]))
        live--;
    if (nce_is_summed(self) || side->is_edge || live == side->marks || !live ||
        side->log_mass[live - 1] < top - FADED)
        return false;
    side->live = side->y[live - 1];
    side->dead = side->y[live];
    return side->is_edge = true;
}

static double tail_step(const nce_quadrature *self)
{
    return nce_is_summed(self) ? log(256) : TAIL_STEP;
}

static void measure_tail(nce_quadrature *self, nce_side *side, double top)
{
    side->decay = INFINITY;
    side->log_tail = -INFINITY;
    if (!has_tail(self, side))
        return;
    const double *last = side->log_mass + side->marks - 1;
    const double *mass = side->log_mass + 1;
    while (mass <= last && *mass < INFINITY)
        mass++;
    if (isinf(side->span) && mass <= last &&
        mass[-1] > top - FADED) /* else the formula overflowed */
        side->decay = 0;
    if (isfinite(*last + last[-1]) && (isfinite(side->span) || *last > top - FADED - 20))
        side->decay = fmin(side->decay, (last[-1] - *last) / tail_step(self));
    if (side->decay < NCE_SLOWEST_DECAY &&
        (side->decay == 0 || isfinite(side->span) || *last > negligible(self, top)))
        self->log_z = INFINITY;
    else if (side->decay < NCE_SLOWEST_DECAY)
        side->decay = INFINITY;
    else if (isfinite(side->decay))
        side->log_tail = *last - log(side->decay);
}

/* It may be on the flank of a far mode, such as a zero-inflated row's counts. */
static void find_summit(const nce_quadrature *self, nce_side *side, double top)
{
    const double *mass = side->log_mass;
    side->summit = NAN;
    for (size_t m = 1; m + 1 < side->marks && !self->rule->coarse && isnan(side->summit); m++)
        if (mass[m] < negligible(self, top) && mass[m] > fmax(mass[m - 1], mass[m + 1]) + BEND)
            side->summit = side->t[m];
}

/* A second mode may hide between any two marks. Near an edge, the scores are large. A fine rule
 * gives the mean too, which reaches further into a tail. */
static bool is_needed(const nce_quadrature *self, const nce_side *side, size_t m, double top)
{
    const nce_domain *domain = &self->rule->domain;
    const double near = side->direction * (side->y[m] - self->own),
                 far = side->direction * (side->y[m + 1] - self->own);
    const bool among_data =
        fabs(side->y[m] - domain->centre) < nce_reach_of_modes(self) &&
        (nce_is_summed(self) ? side->t[m] >= SHORT_SUM
                             : fabs(side->y[m] - self->anchor) < side->span / 2);
    const double lever = !self->rule->fine || isfinite(side->span) ? 0
                         : nce_is_summed(self)                     ? log(side->t[m + 1])
                                                                   : side->t[m + 1];
    return fmax(side->log_mass[m], side->log_mass[m + 1]) + lever > negligible(self, top) ||
           side->t[m] == side->summit || side->t[m + 1] == side->summit ||
           (near <= 0 && far >= 0) || (side->is_edge && !side->is_faded) ||
           (among_data && !self->rule->coarse && side->log_mass[m] > -INFINITY);
}

/* A guard such as max(z, 1e-9) leaves a low plateau in place of zero. */
static void find_floor(nce_quadrature *self, const double *values)
{
    for (const nce_side *side = self->sides; side < self->sides + 2; side++) {
        values += side->marks;
        if (isinf(side->span) && side->marks > 3 && values[-1] == values[-3] &&
            values[-1] < self->own_value - GUARDED)
            self->floor = fmax(self->floor, values[-1]);
    }
}

static void absorb_marks(nce_quadrature *self, const double *values)
{
    double top = -INFINITY, best = self->anchor, at_anchor = -INFINITY;
    if (nce_is_summed(self))
        self->own_value = values[self->count - 1];
    find_floor(self, values);
    for (nce_side *side = self->sides; side < self->sides + 2; side++)
        for (size_t m = 0; m < side->marks; m++, values++) {
            const double mass = side->log_mass[m] += *values > self->floor ? *values : -INFINITY;
            best = mass > top && mass < INFINITY ? side->y[m] : best;
            top = mass < INFINITY ? fmax(top, mass) : top;
            at_anchor = m ? at_anchor : fmax(at_anchor, mass);
        }
    top = nce_is_summed(self) ? fmax(top, self->own_value) : top;
    self->count = 0;
    for (nce_side *side = self->sides; side < self->sides + 2; side++)
        measure_tail(self, side, top);
    if (self->rule->coarse && !nce_is_summed(self) && top > at_anchor + HOPELESS)
        self->log_z = INFINITY;
    if (self->log_z == INFINITY)
        return;
    if (!nce_is_summed(self) && !self->rule->coarse && top > at_anchor + FAR_BELOW &&
        self->moves++ < MOST_MOVES) {
        self->spread = fabs(best - self->anchor) / 4;
        self->anchor = best;
        return nce_probe(self);
    }
    if (finds_edge(self, self->sides, top) + finds_edge(self, self->sides + 1, top)) {
        self->absorb = absorb_edges;
        return ask_between(self);
    }
    for (nce_side *side = self->sides; side < self->sides + 2; side++) {
        find_summit(self, side, top);
        for (size_t m = 0; m + 1 < side->marks; m++)
            if (is_needed(self, side, m, top))
                nce_add_panel(self, side, side->t[m], side->t[m + 1]);
    }
    nce_sum_panels(self);
}

static double within(const nce_quadrature *self, double y)
{
    return fmin(fmax(y, self->sides[0].end), self->sides[1].end);
}

static void absorb_sought(nce_quadrature *self, const double *values)
{
    size_t best = SOUGHT;
    for (size_t i = 0; i < SOUGHT; i++)
        best = is_live(self, values[i]) && (best == SOUGHT || values[i] > values[best]) ? i : best;
    self->count = 0;
    if (best == SOUGHT)
        return;
    self->anchor = self->points[best];
    nce_probe(self);
}

/* The density is zero at the anchor, so it tries other places among and around the data. */
static void seek(nce_quadrature *self)
{
    const nce_domain *domain = &self->rule->domain;
    const double far = asinh(100 * domain->extent / domain->spread);
    for (size_t i = 0; i < SOUGHT; i++) {
        const double share = 2 * ((double)i + 0.5) / SOUGHT - 1;
        const double y =
            domain->centre + domain->spread * sinh(far * share * (0.3 + 0.7 * share * share));
        const double end = within(self, y);
        self->points[i] = y == end ? y
                                   : end + (domain->centre - end) *
                                               fmin(0.5, domain->spread / fabs(y - end) / 64);
    }
    self->count = self->moves++ < MOST_MOVES ? SOUGHT : 0;
    self->absorb = absorb_sought;
}

/* Each side's unit is the widest step over which l changes little. */
static void absorb_probes(nce_quadrature *self, const double *values)
{
    self->own_value = values[self->count - 1];
    if (!isfinite(self->own_value))
        return seek(self);
    for (nce_side *side = self->sides; side < self->sides + 2; side++, values += PROBES) {
        side->unit = ldexp(self->spread, -2 * PROBES + 2);
        for (size_t i = 0; i < PROBES && fabs(values[i] - self->own_value) < BEND; i++)
            side->unit *= 4;
        const double behind = fabs(self->sides[side == self->sides].end - self->anchor);
        if (!(fabs(*values - self->own_value) < BEND)) /* a pole may lie just behind */
            side->unit = fmin(side->unit, behind);
    }
    self->own = self->anchor;
    scan(self);
}

void nce_probe(nce_quadrature *self)
{
    const nce_domain *domain = &self->rule->domain;
    const bool round = domain->kind == NCE_CIRCLE;
    for (size_t s = 0; s < 2; s++) {
        nce_side *side = &self->sides[s];
        side->end = round ? self->anchor + side->direction * M_PI : s ? domain->high : domain->low;
        side->is_edge = side->is_faded = false;
        const double gap =
            fmin(0.1 * domain->spread,
                 1e-5 * (side->end == self->anchor ? fmax(fabs(side->end), domain->spread)
                                                   : fabs(side->end)));
        if (side->direction * (side->end - self->anchor) < gap)
            self->anchor = side->end - side->direction * gap;
    }
    self->count = 0;
    for (const nce_side *side = self->sides; side < self->sides + 2; side++)
        for (int i = 0; i < PROBES; i++)
            self->points[self->count++] = within(
                self, self->anchor + side->direction * ldexp(self->spread, 2 * (i - PROBES) + 4));
    self->points[self->count++] = self->anchor;
    self->absorb = absorb_probes;
}

/* A sum starts from an end, where a formula may have a special case. */
static void begin_sum(nce_quadrature *self)
{
    const nce_domain *domain = &self->rule->domain;
    const bool binary = domain->kind == NCE_BINARY;
    self->sides[0].end = binary ? 0 : domain->low;
    self->sides[1].end = binary ? 1 : domain->high;
    self->own = binary ? self->anchor == domain->high : within(self, round(self->anchor));
    self->anchor = isfinite(domain->low)    ? self->sides[0].end
                   : isfinite(domain->high) ? domain->high
                                            : self->own;
    nce_side *side = &self->sides[1];
    side->span = side->end - self->anchor;
    if (isinf(domain->low) || side->span >= SHORT_SUM)
        return scan(self);
    for (size_t t = 0; (double)t <= side->span; t += NCE_NODES - 1)
        nce_add_panel(self, side, (double)t, (double)t + NCE_NODES - 1);
    nce_sum_panels(self);
}

void nce_quadrature_begin(nce_quadrature *self, const nce_rule *rule, double anchor)
{
    self->rule = rule;
    self->anchor = isfinite(anchor) ? anchor : rule->domain.centre;
    self->spread = rule->domain.spread;
    if (nce_is_atom(&rule->domain, self->anchor))
        self->anchor += fmin(self->spread, rule->domain.high - self->anchor) / 4;
    self->has_atoms = false;
    self->count = 0;
    self->log_z = self->floor = self->own_value = -INFINITY;
    self->moves = self->panel_count = 0;
    self->error = 0;
    for (size_t s = 0; s < 2; s++) {
        nce_side *side = &self->sides[s];
        side->direction = s ? 1 : -1;
        side->is_edge = side->is_faded = false;
        side->marks = 0;
        side->span = side->live = side->dead = 0;
        side->unit = 1;
        side->summit = NAN;
        side->decay = INFINITY;
        side->log_tail = -INFINITY;
    }
    if (nce_is_summed(self) && rule->domain.low <= rule->domain.high)
        begin_sum(self);
    else if (rule->domain.kind == NCE_CIRCLE && !rule->fine && !rule->hint_count)
        nce_go_round(self);
    else if (rule->domain.low < rule->domain.high)
        nce_probe(self);
    nce_mind_atoms(self);
}

void nce_quadrature_absorb(nce_quadrature *self, double *values)
{
    for (size_t i = 0; i < self->count; i++)
        values[i] = values[i] > self->floor ? values[i] : -INFINITY;
    self->absorb(self, values);
    nce_mind_atoms(self);
}
