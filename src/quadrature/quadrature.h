/* The integral or the sum of exp(l(y)) over one column's domain, where nothing is known of l: not
 * its mode, its width, its poles, or where it stops being a number.
 *
 * The caller drives it. While `count` is not 0, it finds l at that many `points`, and absorbs them.
 *
 * Each side of an anchor is mapped to t ≥ 0, so that a power of y, or of the distance to an end,
 * falls exponentially in t. A few marks along t find the mass, panels between them are halved until
 * they are exact, and what lies beyond the last mark is extrapolated. */
#ifndef NCE_QUADRATURE_QUADRATURE_H
#define NCE_QUADRATURE_QUADRATURE_H

#include "models/space.h"

enum { NCE_NODES = 17, NCE_MOST_PANELS = 200, NCE_MOST_HINTS = 32, NCE_MOST_MARKS = 64 };
enum {
    NCE_MOST_POINTS = 16 * NCE_NODES,
    NCE_TAIL_CELLS = 40,
    NCE_MOST_NODES_IN_RULE = 2 * (NCE_MOST_PANELS * NCE_NODES + 2 * NCE_TAIL_CELLS + NCE_MOST_ATOMS)
};

/* A tail that falls more slowly than this, in t, has an infinite mass. */
#define NCE_SLOWEST_DECAY 1e-3

typedef struct nce_rule {
    const nce_kernels *kernels;
    nce_domain domain;
    double tolerance;    /* of the relative error */
    bool coarse;         /* it takes a density that lies far from the anchor to have no Z */
    bool fine;           /* its panels are short enough to give quantiles */
    const double *hints; /* rising values near which there may be a narrow mode */
    size_t hint_count;
    bool is_periodic; /* l may have a period, so no count stands for its neighbours */
} nce_rule;

typedef struct nce_side {
    double direction, end;
    double span, unit; /* the distance from the anchor to the end, and dy/dt at the anchor */
    bool is_edge;      /* the end is where l stops being a number, and not the domain's */
    bool is_faded;     /* or else where the density had become negligible on the way there */
    double live, dead; /* the values between which an edge is being sought */
    size_t marks;
    double t[NCE_MOST_MARKS], y[NCE_MOST_MARKS], log_mass[NCE_MOST_MARKS];
    double decay; /* of the mass in t, at the last mark; infinite if none is left there */
    double log_tail;
    double summit; /* the t of a mark with no mass that lies above its neighbours, or NaN */
} nce_side;

typedef struct nce_panel {
    const nce_side *side;
    double from, to;
    size_t live; /* the nodes that are within the domain */
    bool is_new, is_coarse;
    double y[NCE_NODES], jacobian[NCE_NODES];
    double masses[NCE_NODES], mass, error, log_scale; /* those are in units of exp(log_scale) */
} nce_panel;

typedef struct nce_quadrature {
    double points[NCE_MOST_POINTS];
    size_t count;
    /* When it is done: −∞ if it found no mass, and ∞ if a side's `decay` is not positive. */
    double log_z;
    double error; /* relative */

    const nce_rule *rule;
    void (*absorb)(struct nce_quadrature *self, const double *values);
    double anchor, own, own_value, spread, floor;
    size_t moves, panel_count;
    nce_side sides[2];
    nce_panel panels[NCE_MOST_PANELS];
    bool has_atoms; /* they have been asked for */
    double
        log_atoms[NCE_MOST_ATOMS]; /* l at each of the domain's, or −∞ if it lies beyond an end */
} nce_quadrature;

/* `anchor` is a value at which the density is likely not to be small, or NaN. */
void nce_quadrature_begin(nce_quadrature *self, const nce_rule *rule, double anchor);
/* A value that is NaN counts as −∞. It may spoil `values`. */
void nce_quadrature_absorb(nce_quadrature *self, double *values);
/* Lists the nodes that give expectations, and their weights, which add up to 1. The first is the
 * likeliest, and has no weight. Returns their number. */
size_t nce_quadrature_nodes(const nce_quadrature *self, double *places, double *weights);

/* A quadrature sees a binary column as 0 and 1, and lets an angle wind. This gives the column's own
 * value for one of its points. */
static inline double nce_value_of_point(const nce_domain *domain, double y)
{
    if (domain->kind == NCE_BINARY)
        return y > 0.5 ? domain->high : domain->low;
    if (domain->kind == NCE_CIRCLE && !(y >= domain->low && y <= domain->high))
        return nce_wrap_angle(domain, y);
    return y;
}

/* For panels.c and marks.c. */

static inline bool nce_is_summed(const nce_quadrature *self)
{
    return nce_is_discrete(&self->rule->domain);
}

/* The y at which `growth` is exp(t), and dy/dt there. */
static inline double nce_place_at(const nce_quadrature *self, const nce_side *side, double growth,
                                  double *jacobian)
{
    const double u = (*jacobian = side->unit * growth) - side->unit;
    if (isinf(side->span) || (self->rule->domain.kind == NCE_CIRCLE && !side->is_edge))
        return self->anchor + side->direction * u;
    const double rest = side->span / (side->span + u);
    *jacobian *= rest * rest;
    return u < side->span ? self->anchor + side->direction * u * rest
                          : side->end - side->direction * side->span * rest;
}

/* How far from the data's centre a second mode is sought. A prediction may be far from the data. */
static inline double nce_reach_of_modes(const nce_quadrature *self)
{
    return self->rule->domain.extent * (self->rule->fine ? 1000 : 1);
}

void nce_add_panel(nce_quadrature *self, const nce_side *side, double from, double to);
void nce_sum_panels(nce_quadrature *self);
/* Tries the trapezoid rule around a circle. If that is not exact, it calls `nce_probe`. */
void nce_go_round(nce_quadrature *self);
void nce_probe(nce_quadrature *self);

/* atoms.c. The first moves points of the integral off the atoms; the second does that for each
 * step, and asks for the atoms after the last. */
void nce_avoid_atoms(const nce_domain *domain, double *points, size_t count);
void nce_mind_atoms(nce_quadrature *self);

#endif
