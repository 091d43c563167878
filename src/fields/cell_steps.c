/* Cells of many values. Each takes Metropolis steps of its own size, and keeps its direction until
 * one is refused (Gustafson 1998). Cells of one colour are weighed together. */
#include "fields/lattice.h"

#include <string.h>

enum { AT_ONCE = NCE_TERM_ROWS / 2, PRIOR_CHAINS = 4 };
static const double ACCEPTED = 0.62, TUNING = 0.25, RELAXED = -0.9;
static const double RAN_OFF = 1e6; /* spreads */
static const double FAR = 1e12;    /* times the data's extent */

static double log_jacobian(const nce_domain *domain, double value)
{
    if (!nce_has_ends(domain))
        return 0;
    return log((isfinite(domain->low) ? value - domain->low : 1) *
               (isfinite(domain->high) ? domain->high - value : 1) /
               (nce_is_bounded(domain) ? domain->high - domain->low : 1));
}

double nce_step_value(const nce_domain *domain, double value, double step, double *log_ratio)
{
    const double next = nce_is_discrete(domain) ? value + copysign(floor(fabs(step)) + 1, step)
                        : domain->kind == NCE_CIRCLE
                            ? nce_wrap_angle(domain, value + step)
                            : nce_bound_value(domain, nce_free_value(domain, value) + step);
    *log_ratio = log_jacobian(domain, next) - log_jacobian(domain, value);
    return next >= domain->low && next <= domain->high && isfinite(next + *log_ratio) ? next : NAN;
}

/* The base is uniform in an angle, two-sided geometric in a count, and else normal where it steps.
 */
static double base_density(const nce_lattice *self, size_t cell, double value)
{
    const nce_domain *domain = &self->domain;
    const double z =
        (nce_free_value(domain, value) - self->base[2 * cell]) / self->base[2 * cell + 1];
    return domain->kind == NCE_CIRCLE ? 0
           : nce_is_discrete(domain)  ? -fabs(z)
                                      : -z * z / 2 - log_jacobian(domain, value);
}

static double base_log_z(const nce_domain *domain, double centre, double spread)
{
    if (!nce_is_discrete(domain))
        return domain->kind == NCE_CIRCLE ? log(2 * M_PI) : log(2 * M_PI * spread * spread) / 2;
    return log(1 -
               (expm1((domain->low - centre) / spread) + expm1((centre - domain->high) / spread)) /
                   expm1(1 / spread));
}

/* The change in the target's log density of where cells step, if each takes its value. */
static void weigh_values(const nce_lattice *self, const nce_field_chain *chain,
                         const uint32_t *cells, const double *values, size_t count, double share,
                         double *scratch, double *gains)
{
    double *changes = scratch + self->field.terms.scratch;
    nce_weigh_cells(self, chain, cells, values, count, false, scratch, changes);
    for (size_t t = 0; t < count; t++) {
        const double now = nce_cell_value(self, chain, cells[t]);
        gains[t] = log_jacobian(&self->domain, values[t]) - log_jacobian(&self->domain, now) +
                   (share > 0 ? share * changes[t] : 0);
        if (share < 1)
            gains[t] += (1 - share) * (base_density(self, cells[t], values[t]) -
                                       base_density(self, cells[t], now));
    }
}

static void step_cells(const nce_lattice *self, nce_field_chain *chain, const uint32_t *cells,
                       size_t count, double share, bool tunes, double *scratch)
{
    const nce_domain *domain = &self->domain;
    const double least = nce_is_discrete(domain) ? 0.7 : 0,
                 most = domain->kind == NCE_CIRCLE ? 2 : INFINITY;
    double *state = (double *)(chain + 1), *steps = state + self->rows.rows, values[AT_ONCE] = {0},
           gains[AT_ONCE];
    for (size_t t = 0; t < count; t++)
        values[t] = nce_step_value(domain, state[cells[t]],
                                   steps[cells[t]] * (0.4 + 1.2 * nce_chain_uniform(chain)), gains);
    weigh_values(self, chain, cells, values, count, share, scratch, gains);
    for (size_t t = 0; t < count; t++) {
        const size_t cell = cells[t];
        const bool accepted =
            !isnan(values[t]) && (gains[t] >= 0 || nce_chain_uniform(chain) < exp(gains[t]));
        state[cell] = accepted ? values[t] : state[cell];
        steps[cell] *= accepted ? 1 : -1;
        if (tunes)
            steps[cell] = copysign(
                fmax(least, fmin(most, fabs(steps[cell]) * (1 + TUNING * (accepted - ACCEPTED)))),
                steps[cell]);
        chain->ran_off |= fabs(nce_free_value(domain, state[cell]) - self->free_centre) >
                          RAN_OFF * self->free_spread;
    }
}

/* Adler's (1981) overrelaxation, about the normal that meets a cell's density at three fixed
 * values. Metropolis's test corrects for the rest. It crosses a smooth field in the square root of
 * the sweeps.
 */
static void overrelax_cells(const nce_lattice *self, nce_field_chain *chain, const uint32_t *cells,
                            size_t count, double share, double *scratch)
{
    const nce_domain *domain = &self->domain;
    const double middle = self->free_centre, width = self->free_spread;
    double *state = (double *)(chain + 1), values[AT_ONCE] = {0}, gains[3][AT_ONCE],
           expected[AT_ONCE];
    for (size_t node = 0; node < 3; node++) {
        for (size_t t = 0; t < count; t++)
            values[t] = nce_bound_value(domain, middle + ((double)node - 1) * width);
        weigh_values(self, chain, cells, values, count, share, scratch, gains[node]);
    }
    for (size_t t = 0; t < count; t++) {
        const double bend = 2 * gains[1][t] - gains[0][t] - gains[2][t],
                     spread = width / sqrt(bend),
                     mean = middle + width * (gains[2][t] - gains[0][t]) / (2 * bend),
                     now = (nce_free_value(domain, state[cells[t]]) - mean) / spread,
                     radius = sqrt(-2 * (1 - RELAXED * RELAXED) * log(nce_chain_uniform(chain))),
                     next = RELAXED * now + radius * cos(2 * M_PI * nce_chain_uniform(chain));
        values[t] = nce_bound_value(domain, mean + spread * next);
        expected[t] = (now * now - next * next) / 2;
    }
    weigh_values(self, chain, cells, values, count, share, scratch, *gains);
    for (size_t t = 0; t < count; t++)
        if (log(nce_chain_uniform(chain)) < gains[0][t] - expected[t])
            state[cells[t]] = values[t];
}

/* Under a strong coupling the cells can only move together. This offers them all one step, of any
 * size from that of their mean's error up; or in half of the tries, their mirror image. */
static void move_together(const nce_lattice *self, nce_field_chain *chain, double share,
                          double *scratch)
{
    const size_t cells = self->rows.rows;
    const nce_domain *domain = &self->domain;
    double *state = (double *)(chain + 1), *before = scratch + self->field.terms.scratch + 16,
           totals[2] = {0}, gain = 0;
    const bool mirrors = nce_chain_uniform(chain) < 0.25 && nce_is_real_line(domain);
    const double step = self->free_spread * pow((double)cells, -nce_chain_uniform(chain) / 2) *
                        (nce_chain_uniform(chain) < 0.5 ? -2 : 2);
    memcpy(before, state, cells * sizeof *state);
    nce_add_lattice(self, chain, false, scratch, totals);
    for (size_t i = 0; i < cells; i++) {
        double log_ratio = 0;
        state[i] = mirrors ? -state[i] : nce_step_value(domain, state[i], step, &log_ratio);
        gain += log_ratio + (share < 1 ? (1 - share) * (base_density(self, i, state[i]) -
                                                        base_density(self, i, before[i]))
                                       : 0);
    }
    nce_add_lattice(self, chain, false, scratch, totals + 1);
    if (!(log(nce_chain_uniform(chain)) < gain + share * (totals[1] - totals[0])))
        memcpy(state, before, cells * sizeof *state);
}

void nce_sweep_by_steps(const nce_field *field, nce_field_chain *chain, double share, bool tunes,
                        double *scratch)
{
    const nce_lattice *self = (const nce_lattice *)field;
    const uint32_t *cells = self->moving[chain->holds_data];
    const size_t total = self->moving_count[chain->holds_data];
    for (size_t first = 0, end = 0; first < total; first = end) {
        while (end < nce_min(total, first + AT_ONCE) &&
               self->colours[cells[end]] == self->colours[cells[first]])
            end++;
        step_cells(self, chain, cells + first, end - first, share, tunes, scratch);
        if (field->is_slow && nce_is_linear(&self->domain))
            overrelax_cells(self, chain, cells + first, end - first, share, scratch);
    }
    if (field->is_slow && !chain->holds_data && !nce_is_discrete(&self->domain))
        move_together(self, chain, share, scratch);
}

/* Chains would stay for ever in the well that holds the data, as those of an auto-Poisson model do.
 * So this looks far out: with all cells at one end, and with every other one there. */
nce_status nce_follow_cell_rays(nce_context *context, nce_field *field, bool *has_z)
{
    const nce_lattice *self = (const nce_lattice *)field;
    const nce_domain *domain = &self->domain;
    nce_field_chain *chain;
    double *scratch;
    NCE_NEW(context, chain, field->chain_bytes / sizeof *chain + 1);
    NCE_NEW(context, scratch, field->scratch);
    *has_z = true;
    for (size_t ray = 0; ray < 4 && domain->kind != NCE_CIRCLE; ray++) {
        const double sign = ray % 2 ? -1 : 1;
        double totals[2] = {0};
        for (size_t step = 0; step < 2 && isinf(sign > 0 ? domain->high : domain->low); step++) {
            const double reach = sign * ceil(domain->extent * FAR * (step ? 1 : 0.125));
            field->kind->begin(field, chain, 0);
            for (size_t i = 0; i < self->rows.rows; i++) {
                const double value = ray < 2 || self->colours[i] % 2 ? reach : -reach;
                if (value > domain->low && value < domain->high)
                    ((double *)(chain + 1))[i] = value;
            }
            nce_add_lattice(self, chain, false, scratch, totals + step);
            *has_z &= !step || totals[1] < totals[0] || !(totals[1] > -INFINITY);
        }
    }
    return NCE_OK;
}

/* Each cell's mean over the chains, with a spread that leans on the other cells'. */
nce_status nce_choose_stepped_base(nce_context *context, nce_field *field,
                                   const nce_field_chains *chains, double *log_z)
{
    (void)context;
    const nce_lattice *self = (const nce_lattice *)field;
    const nce_domain *domain = &self->domain;
    const size_t list = nce_chain_of(chains, 0)->holds_data, total = self->moving_count[list];
    const double count = (double)chains->count;
    double pooled = 0;
    for (size_t t = 0; t < total; t++) {
        const size_t cell = self->moving[list][t];
        double *own = memset(self->base + 2 * cell, 0, 2 * sizeof *own);
        for (size_t c = 0; c < chains->count; c++) {
            const double gap =
                nce_free_value(domain, nce_cell_value(self, nce_chain_of(chains, c), cell)) -
                own[0];
            own[0] += gap / (double)(c + 1);
            own[1] += gap * gap * (double)c / (double)(c + 1);
        }
        pooled += own[1] / (count - 1) / (double)total;
    }
    *log_z = 0;
    for (size_t t = 0; t < total; t++) {
        double *own = self->base + 2 * (size_t)self->moving[list][t];
        own[1] = sqrt((own[1] + PRIOR_CHAINS * pooled) / (count - 1 + PRIOR_CHAINS));
        if (nce_is_discrete(domain)) {
            own[0] = round(own[0]);
            own[1] = 0.2 + own[1] * M_SQRT1_2;
        }
        *log_z += base_log_z(domain, own[0], own[1]);
    }
    return NCE_OK;
}

double nce_stepped_gain(const nce_field *field, const nce_field_chain *chain, double from,
                        double to, double *scratch)
{
    const nce_lattice *self = (const nce_lattice *)field;
    double gap = 0;
    nce_add_lattice(self, chain, false, scratch, &gap);
    for (size_t t = 0; t < self->moving_count[chain->holds_data]; t++) {
        const size_t cell = self->moving[chain->holds_data][t];
        gap -= base_density(self, cell, nce_cell_value(self, chain, cell));
    }
    return (to - from) * gap;
}
