/* A lattice's graph, its chains' starts, and its formulas over cells and pairs. */
#include "fields/lattice.h"

#include "core/linalg.h"

#include <string.h>

enum { MOST_IN_TABLES = 1 << 25, STEPS_TO_BASE = 40 };

static void put_side(const nce_lattice *self, const nce_term_rows *rows, size_t at, size_t side,
                     size_t cell, double value)
{
    if (rows->model == &self->field.terms.own || self->pair_stride)
        nce_term_put(rows, at, side, &self->rows, cell,
                     rows->model == &self->field.terms.own ? NULL : self->field.terms.in_pair);
    rows->columns[side * self->rows.cols * NCE_TERM_ROWS + at] = value;
}

static void add_cells(const nce_lattice *self, const nce_field_chain *chain, bool with_gradient,
                      double *scratch, double *sums)
{
    nce_term_rows rows = nce_term_rows_in(&self->field.terms, &self->field.terms.own, scratch);
    for (size_t first = 0; first < self->rows.rows; first += NCE_TERM_ROWS) {
        const size_t count = nce_min(NCE_TERM_ROWS, self->rows.rows - first);
        for (size_t j = 1; j < self->rows.cols; j++)
            memcpy(rows.columns + j * NCE_TERM_ROWS, nce_source_column(&self->rows, j) + first,
                   count * sizeof(double));
        for (size_t t = 0; t < count; t++) {
            rows.columns[t] = nce_cell_value(self, chain, first + t);
            rows.weights[t] = 1;
        }
        nce_term_add(&rows, count, with_gradient, sums);
    }
}

/* Where all pairs share a table, each of its entries is one row, which weighs as its count. */
void nce_add_lattice(const nce_lattice *self, const nce_field_chain *chain, bool with_gradient,
                     double *scratch, double *sums)
{
    const size_t k = self->pair_stride ? 0 : self->levels, total = k ? k * k : self->pairs.count;
    const uint8_t *codes = (const uint8_t *)(chain + 1);
    uint32_t *counts = (uint32_t *)(scratch + self->field.terms.scratch);
    nce_term_rows rows = nce_term_rows_in(&self->field.terms, &self->field.terms.pair, scratch);
    add_cells(self, chain, with_gradient, scratch, sums);
    memset(counts, 0, 4 * k * k * sizeof *counts); /* four tallies, so that none waits for itself */
    for (size_t p = 0; k && p < self->pairs.count; p++)
        counts[4 * (codes[self->pairs.ends[p][0]] * k + codes[self->pairs.ends[p][1]]) + p % 4]++;
    for (size_t first = 0; first < total; first += NCE_TERM_ROWS) {
        const size_t count = nce_min(NCE_TERM_ROWS, total - first);
        for (size_t t = 0, p = first; t < count; t++, p++) {
            for (size_t side = 0; side < 2; side++) {
                const size_t cell = k ? 0 : self->pairs.ends[p][side];
                put_side(self, &rows, t, side, cell,
                         k ? nce_level_value(self, side ? p % k : p / k)
                           : nce_cell_value(self, chain, cell));
            }
            rows.weights[t] =
                k ? counts[4 * p] + counts[4 * p + 1] + counts[4 * p + 2] + counts[4 * p + 3] : 1;
        }
        nce_term_add(&rows, count, with_gradient, sums);
    }
}

/* Each even row is a cell as it is, and the next as it would be. */
static void add_differences(nce_term_rows *rows, const uint8_t *owners, size_t count,
                            bool with_scores, double *changes)
{
    nce_term_evaluate(rows, 2 * count, with_scores);
    for (size_t j = 0; j <= with_scores * rows->model->size; j++)
        for (size_t t = 0; t < count; t++)
            changes[j * NCE_TERM_ROWS + owners[t]] +=
                rows->values[j * rows->stride + 2 * t + 1] - rows->values[j * rows->stride + 2 * t];
}

void nce_weigh_cells(const nce_lattice *self, const nce_field_chain *chain, const uint32_t *cells,
                     const double *values, size_t count, bool with_scores, double *scratch,
                     double *changes)
{
    const nce_field_terms *terms = &self->field.terms;
    nce_term_rows rows = nce_term_rows_in(terms, &terms->own, scratch);
    uint8_t owners[NCE_TERM_ROWS / 2] = {0};
    size_t filled = 0;
    memset(changes, 0, (1 + with_scores * terms->own.size) * NCE_TERM_ROWS * sizeof *changes);
    for (size_t t = 0; t < count; t++) {
        put_side(self, &rows, 2 * t, 0, cells[t], nce_cell_value(self, chain, cells[t]));
        put_side(self, &rows, 2 * t + 1, 0, cells[t], values[t]);
        owners[t] = (uint8_t)t;
    }
    add_differences(&rows, owners, count, with_scores, changes);
    rows = nce_term_rows_in(terms, &terms->pair, scratch);
    for (size_t t = 0; t < count; t++)
        for (size_t e = self->starts[cells[t]]; e < self->starts[cells[t] + 1]; e++) {
            const double own = nce_cell_value(self, chain, cells[t]),
                         other = nce_cell_value(self, chain, self->others[e]);
            for (size_t moved = 0; moved < 2; moved++) {
                put_side(self, &rows, 2 * filled + moved, 0, cells[t], moved ? values[t] : own);
                put_side(self, &rows, 2 * filled + moved, 1, self->others[e], other);
            }
            owners[filled++] = (uint8_t)t;
            if (filled == NCE_TERM_ROWS / 2) {
                add_differences(&rows, owners, filled, with_scores, changes);
                filled = 0;
            }
        }
    if (filled)
        add_differences(&rows, owners, filled, with_scores, changes);
}

static void score(const nce_field *field, const nce_field_chain *chain, double *scratch,
                  double *sums)
{
    nce_add_lattice((const nce_lattice *)field, chain, true, scratch, sums);
}

/* That many spreads from the response's centre, but within its domain. */
static double value_near(const nce_domain *domain, double spreads)
{
    const double value = domain->centre + spreads * domain->spread;
    if (nce_is_discrete(domain))
        return fmax(domain->low, fmin(round(value), domain->high));
    const double inset = fmin(domain->spread, domain->high - domain->low) / 16;
    return domain->kind == NCE_CIRCLE
               ? nce_wrap_angle(domain, value)
               : fmax(domain->low + inset, fmin(value, domain->high - inset));
}

/* Of four chains, one starts with every cell low and one with every cell high. */
static void begin(const nce_field *field, nce_field_chain *chain, size_t number)
{
    const nce_lattice *self = (const nce_lattice *)field;
    const double *seen = nce_source_column(&self->rows, 0);
    const double side = number % 4 == 1 ? -1 : number % 4 == 2;
    const double even = self->levels && side != 0
                            ? nce_level_value(self, side < 0 ? 0 : self->levels - 1)
                            : value_near(&self->domain, side);
    for (size_t i = 0, cells = self->rows.rows; i < cells; i++) {
        const double value = isnan(seen[i]) || (side != 0 && !chain->holds_data) ? even : seen[i];
        if (self->levels) {
            ((uint8_t *)(chain + 1))[i] = (uint8_t)nce_level_of(self, value);
        } else {
            ((double *)(chain + 1))[i] = value;
            ((double *)(chain + 1))[cells + i] = self->free_spread;
        }
    }
}

static const nce_field_kind tabled = {nce_load_cell_tables,
                                      nce_contrast_cells,
                                      begin,
                                      nce_sweep_by_tables,
                                      score,
                                      nce_choose_tabled_base,
                                      nce_tabled_gain,
                                      nce_summarize_cells,
                                      nce_describe_cells};
static const nce_field_kind stepped = {nce_follow_cell_rays,
                                       nce_contrast_cells,
                                       begin,
                                       nce_sweep_by_steps,
                                       score,
                                       nce_choose_stepped_base,
                                       nce_stepped_gain,
                                       nce_summarize_cells,
                                       nce_describe_cells};

static nce_status list_neighbours(nce_context *context, nce_lattice *self)
{
    const size_t cells = self->rows.rows, count = 2 * self->pairs.count;
    const uint32_t *ends = *self->pairs.ends;
    NCE_NEW(context, self->starts, cells + 2);
    NCE_NEW(context, self->others, count);
    NCE_NEW(context, self->links, count);
    for (size_t e = 0; e < count; e++)
        self->starts[ends[e] + 2]++;
    for (size_t i = 2; i < cells + 2; i++)
        self->starts[i] += self->starts[i - 1];
    for (size_t e = 0; e < count; e++) {
        const uint32_t at = self->starts[ends[e] + 1]++;
        self->others[at] = ends[e ^ 1];
        self->links[at] = (uint32_t)(e / 2);
    }
    return NCE_OK;
}

/* Each cell takes the first colour that its neighbours have left, in the order of a breadth-first
 * search, which gives a grid the two of a chessboard. */
static nce_status colour_cells(nce_context *context, nce_lattice *self)
{
    const size_t cells = self->rows.rows;
    uint32_t *queue, *taken_for, count = 0, *colours;
    NCE_NEW(context, self->colours, cells);
    NCE_NEW(context, self->moving[0], cells);
    NCE_NEW(context, self->moving[1], cells);
    nce_allocation *mark = nce_memory_mark(context);
    NCE_NEW(context, queue, cells);
    NCE_NEW(context, taken_for, cells + 2);
    colours = self->colours;
    const uint32_t waiting = (uint32_t)cells + 1;
    for (size_t root = 0, head = 0, tail = 0; root < cells; root++) {
        if (!colours[root])
            queue[tail++] = (uint32_t)root;
        for (; head < tail; head++) {
            const uint32_t cell = queue[head];
            for (size_t e = self->starts[cell]; e < self->starts[cell + 1]; e++) {
                if (!colours[self->others[e]])
                    colours[queue[tail++] = self->others[e]] = waiting;
                taken_for[colours[self->others[e]]] = cell + 1;
            }
            for (colours[cell] = 1; taken_for[colours[cell]] == cell + 1;)
                colours[cell]++;
            count = colours[cell] > count ? colours[cell] : count;
        }
    }
    for (uint32_t colour = 1; colour <= count; colour++)
        for (uint32_t i = 0; i < cells; i++)
            for (size_t list = 0; colours[i] == colour && list <= nce_cell_is_gap(self, i); list++)
                self->moving[list][self->moving_count[list]++] = i;
    nce_memory_release(context, mark);
    return NCE_OK;
}

static void choose_tables(nce_lattice *self)
{
    const nce_domain *domain = &self->domain;
    const double k = nce_is_binary(domain)     ? 2
                     : nce_is_discrete(domain) ? domain->high - domain->low + 1
                                               : INFINITY;
    bool varies = false;
    for (size_t j = 1; j < self->rows.cols; j++)
        varies |= self->field.terms.in_pair[j];
    if (k == 2 ||
        (k <= NCE_MOST_TABLED &&
         k * ((double)self->rows.rows + varies * k * (double)self->pairs.count) <= MOST_IN_TABLES))
        self->levels = (size_t)k;
    self->pair_stride = varies * nce_max(1, self->levels * self->levels);
    self->free_centre = nce_free_value(domain, value_near(domain, 0));
    self->free_spread = (nce_free_value(domain, value_near(domain, 0.5)) -
                         nce_free_value(domain, value_near(domain, -0.5)));
    self->free_spread = domain->kind == NCE_CIRCLE ? 1
                        : nce_is_discrete(domain)  ? fmax(1, self->free_spread)
                        : self->free_spread > 0    ? self->free_spread
                                                   : 1;
}

nce_status nce_lattice_complete(nce_context *context, nce_lattice *self)
{
    nce_field *field = &self->field;
    const size_t cells = field->units = self->rows.rows, m = field->terms.own.size;
    NCE_TRY(list_neighbours(context, self));
    NCE_TRY(colour_cells(context, self));
    choose_tables(self);
    const size_t k = self->levels;
    NCE_NEW(context, field->theta, m);
    NCE_NEW(context, self->own, cells * k);
    NCE_NEW(context, self->base, cells * (k ? k : 2));
    NCE_NEW(context, self->pair, k * k * (self->pair_stride ? self->pairs.count : 1));
    field->kind = k ? &tabled : &stepped;
    field->advice = "its density does not fall as all cells grow together. Bound the response, as "
                    "in --domain=count:0..20, or write a pair's term that cannot grow without end, "
                    "such as '-J*(y - other(y))^2' with J above 0";
    field->has_gaps = self->moving_count[1] > 0;
    field->summaries = NCE_CELL_SUMMARIES;
    field->base_sweeps = k ? 1 : STEPS_TO_BASE;
    field->chain_bytes = nce_whole_lines(sizeof(nce_field_chain) + cells * (k ? 1 : 16));
    field->scratch =
        field->terms.scratch + nce_max(2 * nce_padded(cells), 2 * k * k) + NCE_TERM_ROWS * (1 + k);
    const double pairs = (double)self->pairs.count;
    field->cost =
        500 + (k ? (double)k * (3 * (double)cells + 2 * pairs) + 8 * pairs * (self->pair_stride > 0)
                 : 30 * (double)cells + 20 * pairs);
    field->slow_cost =
        k ? 10 * ((double)cells + pairs) : 5 * field->cost * !nce_is_discrete(&self->domain);
    field->slow_relaxation = k ? 5 : 20;
    return NCE_OK;
}
