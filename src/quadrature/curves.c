#include "quadrature/curves.h"

#include "quadrature/distribution.h"
#include "stats/distributions.h"

enum { MEAN, VARIANCE, FIRST, KNOTS = 29, MIDDLE = KNOTS / 2, FEWEST_ROWS = 256 };
static const double STEP = 0.25; /* between the knots' scores */
/* Tolerances: of the moments and the quantiles, in the least spread; and of a share. The second is
 * the ripple of a quadrature's own quantiles, which grows towards the tails. */
static const double OF_MOMENTS = 1e-6, OF_QUANTILES = 3e-3, OF_SHARES = 1e-4;

static double knot(nce_curves self, size_t k)
{
    return self.values[(FIRST + k) * NCE_AT_ONCE];
}

static double lowest_of(const nce_domain *domain)
{
    return nce_is_binary(domain) ? 0 : domain->low;
}

typedef struct visit {
    size_t count, stride;
    double *out;
} visit;

/* Quantiles are taken in the logarithm or logit of a domain with ends. Curves that bend between
 * their knots, as they do across a gap between modes, are of no use. */
static void measure_node(void *state, size_t row, const nce_quadrature *integral)
{
    const visit *self = state;
    const nce_domain *domain = &integral->rule->domain;
    double *out = self->out + row, *knots = out + FIRST * self->stride;
    nce_distribution found;
    nce_distribution_of(integral, &found);
    out[MEAN * self->stride] = found.mean;
    out[VARIANCE * self->stride] = found.variance;
    for (size_t k = 0; k < self->count; k++)
        knots[k * self->stride] =
            nce_is_discrete(domain)
                ? nce_share_up_to(&found, nce_value_of_point(domain, lowest_of(domain) + (double)k),
                                  1)
                : nce_free_value(domain,
                                 nce_quantile_at_score(&found, ((double)k - MIDDLE) * STEP));
    for (size_t k = 1; !nce_is_discrete(domain) && k + 1 < KNOTS; k++) {
        const double below = knots[k * self->stride] - knots[(k - 1) * self->stride],
                     above = knots[(k + 1) * self->stride] - knots[k * self->stride];
        if (!(fabs(above - below) <
              (0.08 + 0.02 * pow(((double)k - MIDDLE) * STEP, 2)) * (above + below)))
            *out = NAN;
    }
}

static void measure_nodes(const nce_nodes *self, nce_rows rows, double *out, size_t stride)
{
    visit own = {self->count, stride};
    own.out = out;
    nce_visit_quadratures(self->integrator, self->thread, (nce_path){0, 1}, rows,
                          (nce_visitor){measure_node, &own, true});
}

const nce_interpolant *nce_find_curves(const nce_integrator *integrator, nce_interpolant *each,
                                       const nce_block *rows)
{
    const nce_domain *domain = integrator->space.domains;
    nce_interpolant *series = each ? each + rows->thread : NULL;
    if (!series || domain->kind == NCE_CIRCLE || domain->atom_count ||
        rows->source->rows < FEWEST_ROWS || rows->source->censored ||
        !isfinite(nce_is_discrete(domain) ? lowest_of(domain) : 0))
        return NULL;
    if (!nce_interpolant_renew(series, rows, 0))
        return series->is_usable ? series : NULL;
    const double most =
        nce_is_binary(domain)
            ? 2
            : fmin(domain->high, 2 * (domain->centre + domain->extent)) - domain->low + 1;
    const nce_nodes pass = {
        measure_nodes, integrator, rows->thread,
        nce_is_discrete(domain) ? (size_t)fmax(2, fmin(most, NCE_MOST_CURVES - FIRST)) : KNOTS, 10};
    const nce_rows corners = nce_interpolant_corners(series);
    double variance = INFINITY, spread = INFINITY;
    measure_nodes(&pass, corners, series->spare, NCE_AT_ONCE);
    for (size_t c = 0; c < corners.count; c++) {
        const nce_curves own = {domain, series->spare + c};
        variance = fmin(variance, own.values[VARIANCE * (size_t)NCE_AT_ONCE]);
        spread = nce_is_discrete(domain)
                     ? 1
                     : fmin(spread, (knot(own, MIDDLE + 4) - knot(own, MIDDLE - 4)) / (8 * STEP));
    }
    series->vectors = FIRST + pass.count;
    series->tolerances[MEAN] =
        OF_MOMENTS * fmin(sqrt(variance), nce_is_discrete(domain) ? variance : INFINITY);
    series->tolerances[VARIANCE] = 100 * OF_MOMENTS * variance;
    for (size_t k = 0; k < pass.count; k++)
        series->tolerances[FIRST + k] =
            nce_is_discrete(domain)
                ? OF_SHARES
                : OF_QUANTILES * spread * (1 + pow(((double)k - MIDDLE) * STEP, 4) / 8);
    if (isfinite(variance + spread))
        nce_interpolant_fit(series, &pass);
    return series->is_usable ? series : NULL;
}

/* The first knot that is above a value; their number if none is. */
static size_t first_above(nce_curves self, double value)
{
    size_t at = 0;
    for (size_t left = self.count + 1; left > 1; left -= left / 2)
        at += knot(self, at + left / 2 - 1) <= value ? left / 2 : 0;
    return at;
}

double nce_curve_quantile(nce_curves self, double score)
{
    if (nce_is_discrete(self.domain)) {
        const size_t k = first_above(self, erfc(-score / M_SQRT2) / 2);
        return k < self.count && fabs(score) < MIDDLE * STEP
                   ? nce_value_of_point(self.domain, lowest_of(self.domain) + (double)k)
                   : NAN;
    }
    const double at = score / STEP + MIDDLE;
    if (!(at >= 0 && at < KNOTS - 1))
        return NAN;
    const size_t k = (size_t)at;
    return nce_bound_value(self.domain,
                           knot(self, k) + (at - (double)k) * (knot(self, k + 1) - knot(self, k)));
}

double nce_curve_score(nce_curves self, double value, double chance)
{
    if (nce_is_discrete(self.domain)) {
        const double at =
            nce_is_binary(self.domain) ? value == self.domain->high : value - self.domain->low;
        if (!(at >= 0 && at < (double)self.count && at == floor(at)))
            return NAN;
        const double below = at > 0 ? knot(self, (size_t)at - 1) : 0,
                     score = nce_normal_score(below + chance * (knot(self, (size_t)at) - below));
        return fabs(score) < MIDDLE * STEP ? score : NAN;
    }
    const double z = nce_free_value(self.domain, value);
    const size_t k = first_above(self, z);
    if (k == 0 || k == KNOTS)
        return NAN;
    return ((double)k - MIDDLE - (knot(self, k) - z) / (knot(self, k) - knot(self, k - 1))) * STEP;
}
