/* Each cell against other values of its own, given its neighbours, so that Z cancels (Ceylan and
 * Gutmann 2018). For two values that is Besag's pseudo-likelihood. */
#include "fields/lattice.h"

#include <string.h>

enum { MOST_OTHERS = 8, STEPS = 4, CELLS_FOR_START = 250000, CELLS_FOR_EACH = 30 };
enum { AT_ONCE = NCE_TERM_ROWS / 2 };

/* A cell serves if it and its neighbours were seen. A start that lacks those takes any seen cell.
 */
static size_t choose_cells(const nce_lattice *self, bool is_strict, uint32_t *cells)
{
    size_t count = 0;
    for (uint32_t i = 0; i < self->rows.rows; i++) {
        bool serves = !nce_cell_is_gap(self, i);
        for (size_t e = self->starts[i]; is_strict && e < self->starts[i + 1]; e++)
            serves &= !nce_cell_is_gap(self, self->others[e]);
        cells[count] = i;
        count += serves;
    }
    return count;
}

/* The chance of going from one value to another is that of going back. NaN is no alternative. */
static double alternative(const nce_lattice *self, double value, size_t which, nce_random *random,
                          double *log_ratio)
{
    const size_t k = self->levels;
    *log_ratio = 0;
    if (k && (k <= MOST_OTHERS + 1 || self->domain.is_category))
        return nce_level_value(self,
                               (nce_level_of(self, value) + 1 +
                                (k <= MOST_OTHERS + 1 ? which : nce_random_below(random, k - 1))) %
                                   k);
    return nce_step_value(&self->domain, value,
                          (which % 2 ? 1 : -1) * self->free_spread * nce_random_uniform(random) *
                              (which < 2 ? 0.5 : 2),
                          log_ratio);
}

typedef struct batch {
    const nce_lattice *lattice;
    const nce_field_chain *data;
    double *scratch, *changes;
    nce_source *rows;
    size_t count;
    uint32_t cells[AT_ONCE];
    double values[AT_ONCE], log_ratios[AT_ONCE];
} batch;

/* An impossible alternative costs nothing. */
static void flush(batch *self)
{
    nce_source *rows = self->rows;
    nce_weigh_cells(self->lattice, self->data, self->cells, self->values, self->count, true,
                    self->scratch, self->changes);
    for (size_t t = 0; t < self->count; t++) {
        if (self->changes[t] == -INFINITY)
            continue;
        for (size_t j = 0; j < rows->cols; j++)
            nce_source_column(rows, j)[rows->rows] = self->changes[(1 + j) * NCE_TERM_ROWS + t];
        rows->offset[rows->rows++] = -self->changes[t] - self->log_ratios[t];
    }
    self->count = 0;
}

nce_status nce_contrast_cells(nce_context *context, const nce_field *field, bool is_final,
                              nce_field_contrast *contrast)
{
    const nce_lattice *self = (const nce_lattice *)field;
    const size_t m = field->terms.own.size, k = self->levels,
                 each = k && (k <= MOST_OTHERS + 1 || self->domain.is_category)
                            ? nce_min(k - 1, MOST_OTHERS)
                            : STEPS;
    nce_random random = nce_random_stream(context->seed, NCE_RANDOM_NOISE, 0);
    nce_field_chain *data;
    uint32_t *cells;
    NCE_NEW(context, cells, self->rows.rows);
    size_t count = choose_cells(self, true, cells);
    if (!is_final && count < CELLS_FOR_EACH * m)
        count = choose_cells(self, false, cells);
    if (count <= m)
        return NCE_FAIL(context, NCE_ERROR_INPUT,
                        "%s: %zu cells were observed%s, too few for %zu parameters", field->name,
                        count, is_final ? " with all their neighbours" : "", m);
    const size_t used = is_final ? count : nce_min(count, CELLS_FOR_START / each);
    *contrast = (nce_field_contrast){&nce_contrastive, .count = 1};
    NCE_TRY(nce_source_new(context, NCE_COLUMNS, used * each, m, contrast->sources));
    NCE_NEW(context, contrast->sources->offset, nce_padded(used * each));
    NCE_NEW(context, data, field->chain_bytes / sizeof *data + 1);
    batch next = {self, data, .rows = contrast->sources};
    NCE_NEW(context, next.scratch, field->terms.scratch);
    NCE_NEW(context, next.changes, (1 + m) * NCE_TERM_ROWS);
    field->kind->begin(field, data, 0);
    next.rows->rows = 0;
    for (size_t t = 0; t < used * each; t++) {
        const uint32_t cell = next.cells[next.count] = cells[t / each * count / used];
        next.values[next.count] = alternative(self, nce_cell_value(self, data, cell), t % each,
                                              &random, &next.log_ratios[next.count]);
        next.count += isnan(next.values[next.count]) ? 0 : 1;
        if (next.count == AT_ONCE || (next.count && t + 1 == used * each)) {
            flush(&next);
            NCE_TRY(nce_poll(context, 0));
        }
    }
    return NCE_OK;
}
