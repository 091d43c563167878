/* Cells of few values: Gibbs sweeps, and Swendsen and Wang's flips of clusters, from tables. */
#include "core/linalg.h"
#include "fields/lattice.h"

#include <string.h>

/* What stands for a log density of −∞, so that annealing can come to it by degrees. */
static const double IMPOSSIBLE = -200, AS_GOOD_AS_IMPOSSIBLE = -1e6;
enum { BONDS = 256 };

static void fill_table(const nce_lattice *self, const nce_model *term, size_t total,
                       double *scratch, double *table)
{
    nce_term_rows rows = nce_term_rows_in(&self->field.terms, term, scratch);
    const bool is_pair = term == &self->field.terms.pair;
    const size_t k = self->levels;
    for (size_t first = 0; first < total; first += NCE_TERM_ROWS) {
        const size_t count = nce_min(NCE_TERM_ROWS, total - first);
        for (size_t t = 0, at = first; t < count; t++, at++)
            for (size_t side = 0; side <= is_pair; side++) {
                nce_term_put(&rows, t, side, &self->rows,
                             is_pair ? self->pairs.ends[at / k / k][side] : at / k, NULL);
                rows.columns[side * self->rows.cols * NCE_TERM_ROWS + t] =
                    nce_level_value(self, (is_pair && !side ? at / k : at) % k);
            }
        nce_term_evaluate(&rows, count, false);
        for (size_t t = 0; t < count; t++)
            table[first + t] = rows.values[t] > AS_GOOD_AS_IMPOSSIBLE ? rows.values[t] : IMPOSSIBLE;
    }
}

nce_status nce_load_cell_tables(nce_context *context, nce_field *field, bool *has_z)
{
    const nce_lattice *self = (const nce_lattice *)field;
    const size_t k = self->levels;
    double *scratch;
    NCE_NEW(context, scratch, field->terms.scratch);
    fill_table(self, &field->terms.own, self->rows.rows * k, scratch, self->own);
    fill_table(self, &field->terms.pair, k * k * (self->pair_stride ? self->pairs.count : 1),
               scratch, self->pair);
    *has_z = true;
    return NCE_OK;
}

/* The term of a cell's pair number `e`, if it has one level and its neighbour another. */
static inline double pair_term(const nce_lattice *self, size_t k, size_t cell, size_t e, size_t own,
                               size_t other)
{
    if (!self->pair_stride)
        return self->pair[other * k + own];
    return self->pair[self->links[e] * self->pair_stride +
                      (cell < self->others[e] ? own * k + other : other * k + own)];
}

static inline double own_term(const nce_lattice *self, size_t at, double share)
{
    return share == 1 ? self->own[at] : self->base[at] + share * (self->own[at] - self->base[at]);
}

/* A draw is the level whose log odds are highest, less the logarithm of an exponential variable.
 * For two levels, only the difference of those counts, which is logistic. */
static void draw_handicaps(const nce_lattice *self, nce_field_chain *chain, size_t count,
                           double *out)
{
    const nce_kernels *kernels = self->field.terms.kernels;
    const size_t k = self->levels, n = nce_padded(k == 2 ? count : count * k);
    nce_field_chain own = *chain;
    for (size_t t = 0; t < n; t++)
        out[t] = nce_chain_uniform(&own);
    chain->random = own.random;
    if (k > 2)
        kernels->apply(NCE_LOG, out, nce_vector(out), nce_vector(out), n);
    for (size_t t = 0; t < n; t++)
        out[t] = k == 2 ? out[t] / (1 - out[t]) : -out[t];
    kernels->apply(NCE_LOG, out, nce_vector(out), nce_vector(out), n);
}

static inline __attribute__((always_inline)) void draw_cells(const nce_lattice *self, size_t k,
                                                             const uint32_t *cells, size_t count,
                                                             double share, const double *handicaps,
                                                             uint8_t *restrict codes)
{
    for (size_t t = 0; t < count; t++) {
        const size_t cell = cells[t];
        double odds[NCE_MOST_TABLED];
        size_t best = 0;
        for (size_t v = 0; v < nce_max(k, 2); v++)
            odds[v] = 0;
        for (size_t e = self->starts[cell]; e < self->starts[cell + 1]; e++)
            for (size_t v = 0; v < k; v++)
                odds[v] += pair_term(self, k, cell, e, v, codes[self->others[e]]);
        for (size_t v = 0; v < k; v++) {
            odds[v] = share * odds[v] + own_term(self, cell * k + v, share) -
                      (k > 2 ? handicaps[t * k + v]
                       : v   ? handicaps[t]
                             : 0);
            best = k > 2 && odds[v] > odds[best] ? v : best;
        }
        codes[cell] = (uint8_t)(k > 2 ? best : odds[1] > odds[0]);
    }
}

static uint32_t find_root(uint32_t *parents, uint32_t cell)
{
    cell = parents[cell] = parents[parents[cell]];
    while (parents[cell] != cell)
        cell = parents[cell] = parents[parents[cell]];
    return cell;
}

/* Among the cells that have one of two levels, the model is an Ising model with fields (Wolff
 * 1989). A pair whose coupling is satisfied by w is bonded with the chance 1 − exp(−w), and each
 * cluster then trades the two levels by the odds of its fields. */
typedef struct flipping {
    const nce_lattice *lattice;
    nce_field_chain *chain;
    double share, *gains;
    uint32_t *parents;       /* UINT32_MAX for a cell that takes no part */
    size_t both;             /* the sum of the two levels */
    double coupling, chance; /* of the last bond */
    size_t bonded;
    uint32_t bonds[BONDS][2]; /* that wait to be joined */
} flipping;

/* A parent never comes after its cell. */
static void join_bonded(flipping *self)
{
    for (size_t b = 0; b < self->bonded; b++) {
        const uint32_t first = find_root(self->parents, self->bonds[b][0]),
                       second = find_root(self->parents, self->bonds[b][1]);
        self->parents[first > second ? first : second] = first > second ? second : first;
    }
    self->bonded = 0;
}

static inline __attribute__((always_inline)) void bond_cell(flipping *self, size_t k, uint32_t cell)
{
    const nce_lattice *lattice = self->lattice;
    const uint8_t *codes = (const uint8_t *)(self->chain + 1);
    const size_t now = codes[cell], then = self->both - now;
    double gain = 0;
    for (size_t e = lattice->starts[cell]; e < lattice->starts[cell + 1]; e++) {
        const uint32_t other = lattice->others[e];
        const size_t its = codes[other];
        const double alone =
            pair_term(lattice, k, cell, e, then, its) - pair_term(lattice, k, cell, e, now, its);
        if (self->parents[other] == UINT32_MAX) {
            gain += alone;
            continue;
        }
        const double after = pair_term(lattice, k, cell, e, then, self->both - its) -
                             pair_term(lattice, k, cell, e, now, self->both - its),
                     coupling = self->share * (after - alone) / 2;
        gain += (alone + after) / 2;
        if (other > cell)
            continue;
        if (fabs(coupling) != self->coupling)
            self->chance = -expm1(-(self->coupling = fabs(coupling)));
        self->bonds[self->bonded][0] = cell;
        self->bonds[self->bonded][1] = other;
        self->bonded += (coupling > 0) & (nce_chain_uniform(self->chain) < self->chance);
        if (self->bonded == BONDS)
            join_bonded(self);
    }
    self->gains[cell] = self->share * gain + own_term(lattice, cell * k + then, self->share) -
                        own_term(lattice, cell * k + now, self->share);
}

static void flip_clusters(const nce_lattice *self, nce_field_chain *chain, double share,
                          double *scratch)
{
    const size_t k = self->levels, first = (size_t)(nce_chain_uniform(chain) * (double)k),
                 beyond = first + 1 + (size_t)(nce_chain_uniform(chain) * (double)(k - 1)),
                 second = beyond < k ? beyond : beyond - k;
    const uint32_t cells = (uint32_t)self->rows.rows;
    uint8_t *codes = (uint8_t *)(chain + 1);
    uint32_t *parents = (uint32_t *)(scratch + cells);
    flipping flip = {self, chain, share, scratch, parents, first + second};
    for (uint32_t i = 0; i < cells; i++)
        parents[i] = (codes[i] == first || codes[i] == second) &&
                             (!chain->holds_data || nce_cell_is_gap(self, i))
                         ? i
                         : UINT32_MAX;
    for (uint32_t i = 0; i < cells; i++)
        if (parents[i] != UINT32_MAX)
            k == 2 ? bond_cell(&flip, 2, i) : bond_cell(&flip, k, i);
    join_bonded(&flip);
    for (uint32_t i = 0; i < cells; i++)
        if (parents[i] != UINT32_MAX) {
            const double own = flip.gains[i];
            flip.gains[i] = 0;
            flip.gains[parents[i] = parents[parents[i]]] += own;
        }
    for (uint32_t i = 0; i < cells; i++) {
        if (parents[i] == i)
            flip.gains[i] = nce_chain_uniform(chain) * (1 + exp(-flip.gains[i])) < 1;
        if (parents[i] != UINT32_MAX)
            codes[i] = (uint8_t)(flip.gains[parents[i]] > 0 ? flip.both - codes[i] : codes[i]);
    }
}

void nce_sweep_by_tables(const nce_field *field, nce_field_chain *chain, double share, bool tunes,
                         double *scratch)
{
    (void)tunes;
    const nce_lattice *self = (const nce_lattice *)field;
    const uint32_t *cells = self->moving[chain->holds_data];
    const size_t total = self->moving_count[chain->holds_data];
    for (size_t first = 0; first < total; first += NCE_TERM_ROWS) {
        const size_t count = nce_min(NCE_TERM_ROWS, total - first);
        draw_handicaps(self, chain, count, scratch);
        if (self->levels == 2)
            draw_cells(self, 2, cells + first, count, share, scratch, (uint8_t *)(chain + 1));
        else
            draw_cells(self, self->levels, cells + first, count, share, scratch,
                       (uint8_t *)(chain + 1));
    }
    if (field->is_slow && total)
        flip_clusters(self, chain, share, scratch);
}

/* Each cell meets neighbours whose levels are as frequent as in the chains. */
nce_status nce_choose_tabled_base(nce_context *context, nce_field *field,
                                  const nce_field_chains *chains, double *log_z)
{
    (void)context;
    const nce_lattice *self = (const nce_lattice *)field;
    const size_t k = self->levels, cells = self->rows.rows,
                 list = nce_chain_of(chains, 0)->holds_data;
    double shares[NCE_MOST_TABLED] = {0}, odds[NCE_MOST_LEVELS];
    for (size_t t = 0; t < chains->count * cells; t++)
        shares[((const uint8_t *)(nce_chain_of(chains, t / cells) + 1))[t % cells]] +=
            1 / (double)(chains->count * cells);
    memset(self->base, 0, cells * k * sizeof *self->base);
    *log_z = 0;
    for (size_t t = 0; t < self->moving_count[list]; t++) {
        const size_t cell = self->moving[list][t];
        memcpy(odds, self->own + cell * k, k * sizeof *odds);
        for (size_t e = self->starts[cell]; e < self->starts[cell + 1]; e++)
            for (size_t v = 0; v < k * k; v++) {
                const double term = pair_term(self, k, cell, e, v / k, v % k);
                odds[v / k] += term == IMPOSSIBLE ? 0 : shares[v % k] * term;
            }
        memcpy(self->base + cell * k, odds, k * sizeof *odds);
        *log_z += nce_softmax(odds, k);
    }
    return NCE_OK;
}

double nce_tabled_gain(const nce_field *field, const nce_field_chain *chain, double from, double to,
                       double *scratch)
{
    (void)scratch;
    const nce_lattice *self = (const nce_lattice *)field;
    const uint8_t *codes = (const uint8_t *)(chain + 1);
    const size_t k = self->levels;
    double gap = 0, pairs[2] = {0};
    for (size_t i = 0; i < self->rows.rows; i++)
        gap += self->own[i * k + codes[i]] - self->base[i * k + codes[i]];
    for (size_t p = 0; p < self->pairs.count; p++)
        pairs[p % 2] += self->pair[p * self->pair_stride + codes[self->pairs.ends[p][0]] * k +
                                   codes[self->pairs.ends[p][1]]];
    return (to - from) * (gap + pairs[0] + pairs[1]);
}
