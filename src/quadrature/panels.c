/* Adding the mass up. A panel has 17 nodes, and its every other node tells the error. On a line
 * they are those of Clenshaw and Curtis. On counts they are evenly spaced, and the trapezoid sums
 * at four strides are extrapolated to the stride 1, as Romberg's are to 0. */
#include "quadrature/quadrature.h"

#include <string.h>

enum { LAST = NCE_NODES - 1, ROUND_NODES = 2 * LAST, COARSE_PANELS = 40 };
static const double FINE_SHARE = 0.03, PEAK = 4;

/* The first half of each rule, on 0..1. */
static const double PLACES[] = {0,
                                0.009607359798384776,
                                0.03806023374435662,
                                0.08426519384872735,
                                0.14644660940672624,
                                0.22221488349019888,
                                0.3086582838174551,
                                0.40245483899193585,
                                0.5};
static const double WEIGHTS[] = {0.0019607843137254936, 0.018684351418602807, 0.03774116577157592,
                                 0.054452776290945464,  0.06947823418411654,  0.08158633214085165,
                                 0.09073689211824668,   0.09625693230646282,  0.09820506291094527};
static const double HALF_WEIGHTS[] = {0.007936507936507936, 0.07310932460800908,
                                      0.13968253968253969, 0.1808589293602449, 0.19682539682539682};

static void place_panel(const nce_quadrature *self, nce_panel *panel, double from, double to)
{
    panel->from = from;
    panel->to = to;
    panel->is_new = true;
    panel->live = 0;
    if (nce_is_summed(self)) {
        for (size_t i = 0; i <= LAST; i++) {
            const double t = from + (to - from) / LAST * (double)i;
            panel->y[i] = self->anchor + panel->side->direction * t;
            panel->live += t <= panel->side->span;
        }
        return;
    }
    double growth[NCE_NODES];
    for (size_t i = 0; i < LAST; i++)
        growth[i] = from + (to - from) * (i <= LAST / 2 ? PLACES[i] : 1 - PLACES[LAST - i]);
    self->rule->kernels->exponentiate(growth, LAST);
    growth[LAST] = exp(to);
    for (; panel->live <= LAST; panel->live++)
        panel->y[panel->live] =
            nce_place_at(self, panel->side, growth[panel->live], &panel->jacobian[panel->live]);
}

void nce_add_panel(nce_quadrature *self, const nce_side *side, double from, double to)
{
    self->panels[self->panel_count].side = side;
    place_panel(self, &self->panels[self->panel_count++], from, to);
}

/* The weights that extrapolate `levels` trapezoid sums, at strides that double from this one. */
static void extrapolate(double stride, int levels, double *weights)
{
    memset(weights, 0, NCE_NODES * sizeof *weights);
    for (int l = 0; l < levels; l++) {
        double share = ldexp(stride, l);
        for (int other = 0; other < levels; other++)
            if (other != l)
                share *= (1 / (stride * stride) - ldexp(1, 2 * other)) /
                         (ldexp(1, 2 * l) - ldexp(1, 2 * other));
        for (int i = 0; i <= LAST; i += 1 << l)
            weights[i] += i % LAST ? share : share / 2;
    }
}

static void sum_counts(const nce_quadrature *self, nce_panel *panel, double *masses)
{
    const double stride = (panel->to - panel->from) / LAST;
    double weights[NCE_NODES] = {0}, rougher[NCE_NODES], first = masses[0];
    panel->error = 0;
    if (stride > 1) {
        extrapolate(stride, 4, weights);
        extrapolate(stride, self->rule->fine ? 1 : 2, rougher);
        for (size_t i = 0; i <= LAST; i++)
            panel->error += (weights[i] - rougher[i]) * masses[i];
        if (self->rule->fine) /* uneven weights would ripple the quantiles */
            memcpy(weights, rougher, sizeof weights);
    }
    for (size_t i = 0; i <= LAST; i++)
        masses[i] *= stride > 1 ? weights[i] : i % LAST ? 1 : 0.5;
    for (size_t i = 0; i <= LAST && stride > 1 && self->rule->is_periodic; i++)
        panel->error += copysign(masses[i], panel->error);
    if (panel->from == 0 && (self->sides[0].span == 0 || self->sides[1].span == 0))
        masses[0] += first / 2;
}

static void integrate_line(nce_panel *panel, double *masses)
{
    panel->error = 0;
    for (size_t i = 0; i <= LAST; i++) {
        const size_t place = nce_min(i, LAST - i);
        const double mass = masses[i] * panel->jacobian[i] * (panel->to - panel->from);
        masses[i] = mass * WEIGHTS[place];
        panel->error += masses[i] - (i % 2 ? 0 : mass * HALF_WEIGHTS[place / 2]);
    }
}

/* A panel may hide a mode, however little its nodes weigh: one that they do not resolve, the row's
 * own count, or a special case at the domain's end. */
static bool may_hide_a_mode(const nce_quadrature *self, const nce_panel *panel,
                            const double *values)
{
    const nce_domain *domain = &self->rule->domain;
    const double own = panel->side->direction * (self->own - self->anchor);
    if (nce_is_summed(self) &&
        (panel->live < NCE_NODES ||
         (own >= panel->from && own <= panel->to && panel->log_scale < self->own_value - 1)))
        return true;
    const double summit = panel->side->summit;
    if (panel->live == NCE_NODES &&
        ((panel->from == summit && values[0] > values[1] + PEAK) ||
         (panel->to == summit && values[LAST] > values[LAST - 1] + PEAK)))
        return true;
    for (size_t i = 1; i + 1 < panel->live; i++)
        if (values[i] > values[i - 1] && values[i] > values[i + 1] &&
            values[i] > fmin(values[i - 1], values[i + 1]) + PEAK &&
            (!isnan(summit) || fabs(panel->y[i] - domain->centre) < 2 * nce_reach_of_modes(self)))
            return true;
    return false;
}

static void absorb_panel(const nce_quadrature *self, nce_panel *panel, const double *values)
{
    double top = -1e300, *masses = panel->masses;
    for (size_t i = 0; i < panel->live; i++)
        top = values[i] > top && values[i] < INFINITY ? values[i] : top;
    for (size_t i = 0; i <= LAST; i++)
        masses[i] = i < panel->live && values[i] <= top && values[i] > top - 700 ? values[i] - top
                                                                                 : -INFINITY;
    self->rule->kernels->exponentiate(masses, NCE_LANES);
    masses[LAST] = exp(masses[LAST]);
    panel->log_scale = top;
    panel->is_new = false;
    nce_is_summed(self) ? sum_counts(self, panel, masses) : integrate_line(panel, masses);
    panel->is_coarse = !self->rule->coarse && may_hide_a_mode(self, panel, values);
    panel->mass = 0;
    for (size_t i = 0; i <= LAST; i++)
        panel->mass += masses[i];
}

/* Sets log Z and the error, and gives each panel's units as a share of Z. */
static void add_up(nce_quadrature *self, double *shares)
{
    double top = fmax(-1e300, fmax(self->sides[0].log_tail, self->sides[1].log_tail)), total = 0;
    for (size_t p = 0; p < self->panel_count; p++)
        top = self->panels[p].log_scale > top ? self->panels[p].log_scale : top;
    for (const nce_side *side = self->sides; side < self->sides + 2; side++)
        total += isinf(side->log_tail) ? 0 : exp(side->log_tail - top);
    for (size_t p = 0; p < self->panel_count; p++)
        total += self->panels[p].mass * (shares[p] = exp(self->panels[p].log_scale - top));
    self->log_z = top + log(total);
    self->error = 0;
    for (size_t p = 0; p < self->panel_count; p++)
        self->error += fabs(self->panels[p].error) * (shares[p] /= total);
}

static void halve_panels(nce_quadrature *self)
{
    const nce_rule *rule = self->rule;
    const size_t count = self->panel_count, most = rule->coarse ? COARSE_PANELS : NCE_MOST_PANELS;
    double shares[NCE_MOST_PANELS];
    add_up(self, shares);
    for (size_t p = 0; p < count && self->panel_count < most; p++) {
        nce_panel *panel = &self->panels[p];
        const double from = panel->from, to = panel->to;
        const double middle =
            nce_is_summed(self) ? from + LAST * floor((to - from) / LAST / 2) : (from + to) / 2;
        if (middle - from > 1e-13 * (1 + to) &&
            (panel->is_coarse || fabs(panel->error) * shares[p] > rule->tolerance ||
             (rule->fine && panel->mass * shares[p] > FINE_SHARE))) {
            nce_add_panel(self, panel->side, middle, to);
            place_panel(self, panel, from, middle);
        }
    }
}

static void ask_for_new_panels(nce_quadrature *self)
{
    self->count = 0;
    for (const nce_panel *panel = self->panels;
         panel < self->panels + self->panel_count && self->count + NCE_NODES <= NCE_MOST_POINTS;
         panel++)
        for (size_t i = 0; panel->is_new && i < panel->live; i++)
            self->points[self->count++] = panel->y[i];
}

static void absorb_panels(nce_quadrature *self, const double *values)
{
    size_t used = 0;
    bool waiting = false;
    for (nce_panel *panel = self->panels; panel < self->panels + self->panel_count; panel++) {
        if (panel->is_new && used + panel->live <= self->count && !waiting) {
            absorb_panel(self, panel, values + used);
            used += panel->live;
        }
        waiting |= panel->is_new;
    }
    if (!waiting)
        halve_panels(self);
    ask_for_new_panels(self);
}

void nce_sum_panels(nce_quadrature *self)
{
    self->absorb = absorb_panels;
    ask_for_new_panels(self);
}

/* On a smooth periodic function, twice the nodes square the trapezoid rule's error. */
static void absorb_round(nce_quadrature *self, const double *values)
{
    double top = -1e300, halves[2] = {0};
    for (size_t i = 0; i < ROUND_NODES; i++)
        top = values[i] > top ? values[i] : top;
    for (size_t p = 0; p < 2; p++) {
        nce_panel *panel = &self->panels[p];
        for (size_t i = 0; i < LAST; i++)
            panel->masses[i] = values[p * LAST + i] - top;
        self->rule->kernels->exponentiate(panel->masses, LAST);
        memcpy(panel->y, self->points + p * LAST, LAST * sizeof *panel->y);
        panel->log_scale = top + log(M_PI / LAST);
        panel->live = LAST;
        for (size_t i = 0; i < LAST; i++)
            halves[i % 2] += panel->masses[i];
    }
    const double total = halves[0] + halves[1];
    if (!(fabs(halves[0] - halves[1]) < 0.1 * sqrt(self->rule->tolerance) * total))
        return nce_probe(self);
    self->log_z = self->panels->log_scale + log(total);
    self->panel_count = 2;
    self->count = 0;
}

void nce_go_round(nce_quadrature *self)
{
    for (self->count = 0; self->count < ROUND_NODES; self->count++)
        self->points[self->count] = self->anchor + M_PI * (double)self->count / LAST;
    self->absorb = absorb_round;
}

/* A score is linear in t along a tail, so weights on the last three marks give its first two
 * moments there. */
static size_t list_tail(const nce_quadrature *self, const nce_side *side, double *places,
                        double *weights)
{
    const double *t = side->t + side->marks - 1, mass = exp(side->log_tail - self->log_z);
    const double mean = 1 / (side->decay * (nce_is_summed(self) ? log(*t / t[-1]) : *t - t[-1])),
                 square = 2 * mean * mean;
    weights[0] = mass * (square + 3 * mean + 2) / 2;
    weights[1] = -mass * (square + 2 * mean);
    weights[2] = mass * (square + mean) / 2;
    for (size_t i = 0; i < 3; i++)
        places[i] = side->y[side->marks - 1 - i];
    return 3;
}

size_t nce_quadrature_nodes(const nce_quadrature *self, double *places, double *weights)
{
    const bool edged = self->sides[0].is_edge || self->sides[1].is_edge;
    const double least = edged ? 1e-30 : 1e-5 * self->rule->tolerance;
    size_t count = 1;
    double heaviest = weights[0] = 0;
    if (!isfinite(self->log_z))
        return 0;
    for (const nce_panel *panel = self->panels; panel < self->panels + self->panel_count; panel++) {
        const double share = exp(panel->log_scale - self->log_z);
        for (size_t i = 0; i < panel->live; i++) {
            const double weight = weights[count] = panel->masses[i] * share;
            places[0] = weight > heaviest ? panel->y[i] : places[0];
            heaviest = weight > heaviest ? weight : heaviest;
            places[count] = panel->y[i];
            count += weight > least;
        }
    }
    for (const nce_side *side = self->sides; side < self->sides + 2; side++)
        if (side->log_tail > -INFINITY && side->log_tail - self->log_z > log(least))
            count += list_tail(self, side, places + count, weights + count);
    const nce_domain *domain = &self->rule->domain;
    nce_avoid_atoms(domain, places, count);
    for (size_t a = 0; a < domain->atom_count; a++) {
        places[count] = domain->atoms[a];
        weights[count] = exp(self->log_atoms[a] - self->log_z);
        places[0] = weights[count] > heaviest ? places[count] : places[0];
        heaviest = fmax(heaviest, weights[count]);
        count += weights[count] > 0;
    }
    return count;
}
