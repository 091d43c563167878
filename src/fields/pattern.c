/* A pattern's tables, and its kind. */
#include "fields/pattern.h"

#include "core/linalg.h"

#include <string.h>

/* Every small whole number divides the first, so that a step at such a share of the range is exact.
 */
enum { BINS = 2520, FEWEST_BINS = 120, MOST_PAIR_ROWS = 1 << 16, SPARE_POINTS = 1000, ROOM = 4 };
static const double HEAPS_AROUND = 4; /* of another type, that are out of each other's range */
static const double IMPOSSIBLE = -30; /* a pair's term under this */

static void store_rows(const nce_term_rows *rows, size_t count, double *table)
{
    const size_t width = 1 + rows->model->size;
    for (size_t t = 0; t < count; t++)
        for (size_t j = 0; j < width; j++)
            table[t * width + j] = rows->values[j * rows->stride + t];
}

/* The first sites have each mark in turn. */
static void fill_table(const nce_pattern *self, bool is_pair, double *scratch)
{
    const nce_field_terms *terms = &self->field.terms;
    const size_t total = is_pair ? self->pair_rows : self->rows.rows;
    nce_term_rows rows = nce_term_rows_in(terms, is_pair ? &terms->pair : &terms->own, scratch);
    for (size_t first = 0; first < total; first += NCE_TERM_ROWS) {
        const size_t count = nce_min(NCE_TERM_ROWS, total - first);
        for (size_t t = 0, at = first; t < count; t++, at++)
            for (size_t side = 0; side <= is_pair; side++) {
                const size_t marks = at / self->bins;
                nce_term_put(&rows, t, side, &self->rows,
                             !is_pair ? at
                             : side   ? marks % self->types
                                      : marks / self->types,
                             NULL);
                if (is_pair && self->distance != SIZE_MAX)
                    rows.columns[(side * self->rows.cols + self->distance) * NCE_TERM_ROWS + t] =
                        ((double)(at % self->bins) + 0.5) / (double)self->bins * self->range;
            }
        nce_term_evaluate(&rows, count, true);
        store_rows(&rows, count,
                   (is_pair ? self->pair : self->own) + first * (1 + terms->own.size));
    }
}

/* A heap of points has as many pairs as its square, so Z is infinite if they gain by it (Kelly and
 * Ripley 1976): in one heap, in two, or in an even cloud. Chains would take ages to find that. */
static bool is_stable(const nce_pattern *self)
{
    const size_t types = self->types, bins = self->bins, width = 1 + self->field.terms.own.size;
    bool holds = true;
    for (size_t t = 0; self->interaction == NCE_PAIRS && t < types * types; t++) {
        const double *own = self->pair + t * bins * width,
                     first = self->pair[t / types * (types + 1) * bins * width],
                     second = self->pair[t % types * (types + 1) * bins * width];
        double cloud = 0;
        for (size_t bin = 0; bin < bins; bin++) {
            holds &=
                first <= 0 && second <= 0 &&
                !(own[bin * width] > sqrt(first * second) / (t % (types + 1) ? HEAPS_AROUND : 1));
            cloud += own[bin * width] * ((double)bin + 0.5);
        }
        holds &= t % (types + 1) || cloud <= 0 || first < IMPOSSIBLE;
    }
    return holds;
}

static nce_status load(nce_context *context, nce_field *field, bool *has_z)
{
    nce_pattern *self = (nce_pattern *)field;
    const size_t width = 1 + field->terms.own.size;
    double *scratch;
    NCE_NEW(context, scratch, field->terms.scratch);
    fill_table(self, false, scratch);
    fill_table(self, true, scratch);
    for (size_t row = 0; row < self->pair_rows; row++) {
        const bool is_barred =
            self->interaction == NCE_PAIRS && !(self->pair[row * width] > IMPOSSIBLE);
        self->potentials[row][0] = is_barred ? 0 : self->pair[row * width];
        self->potentials[row][1] = is_barred;
    }
    memset(self->of_data, 0, width * sizeof *self->of_data);
    for (size_t row = self->sites; row < self->rows.rows; row++)
        nce_add_scaled(self->of_data, 1, self->own + row * width, width);
    *has_z = is_stable(self);
    NCE_TRY(nce_add_data_pairs(context, self, self->of_data, NULL));
    return nce_prepare_births(context, self);
}

/* Of four chains, one starts with the margin alone. */
static void begin(const nce_field *field, nce_field_chain *chain, size_t number)
{
    const nce_pattern *self = (const nce_pattern *)field;
    const nce_point_chain *start =
        (const nce_point_chain *)((const char *)self->seen +
                                  (number % 4 == 1) * field->chain_bytes);
    memcpy(chain + 1, &start->head + 1, field->chain_bytes - sizeof *chain);
}

static void score(const nce_field *field, const nce_field_chain *chain, double *scratch,
                  double *sums)
{
    (void)scratch;
    const nce_pattern *self = (const nce_pattern *)field;
    const nce_point_chain *state = (const nce_point_chain *)chain;
    const nce_point *points = nce_points_of(self, state);
    const size_t width = 1 + field->terms.own.size;
    if (chain->holds_data) {
        nce_add_scaled(sums, 1, self->of_data, width);
        return;
    }
    for (size_t j = 0; j < width; j++) {
        double total = 0;
        for (size_t i = self->fixed; i < state->count; i++)
            total += self->own[points[i].site * width + j];
        sums[j] += total;
    }
    for (size_t row = 0; row < self->pair_rows; row++)
        if (fabs(nce_tallies_of(state)[row]) > 1e-6 && self->potentials[row][1] == 0)
            nce_add_scaled(sums, nce_tallies_of(state)[row], self->pair + row * width, width);
}

/* A Poisson process with as many points as the data. */
static nce_status choose_base(nce_context *context, nce_field *field,
                              const nce_field_chains *chains, double *log_z)
{
    (void)context, (void)chains;
    nce_pattern *self = (nce_pattern *)field;
    self->base_shift = field->is_exact ? 0 : log((double)self->observed / self->mass);
    *log_z = self->mass * exp(self->base_shift);
    return NCE_OK;
}

static const nce_field_kind kind = {load,
                                    nce_contrast_points,
                                    begin,
                                    nce_sweep_points,
                                    score,
                                    choose_base,
                                    nce_points_gain,
                                    nce_summarize_points,
                                    nce_describe_points};

nce_status nce_pattern_complete(nce_context *context, nce_pattern *self)
{
    nce_field *field = &self->field;
    const size_t m = field->terms.own.size;
    double *scratch;
    self->types = 1;
    for (size_t j = 0; j < self->rows.cols; j++)
        self->types = field->terms.in_pair[j] && j != self->distance ? self->marks : self->types;
    self->bins =
        self->distance != SIZE_MAX && field->terms.in_pair[self->distance]
            ? nce_max(FEWEST_BINS, nce_min(BINS, MOST_PAIR_ROWS / self->types / self->types))
            : 1;
    self->pair_rows = self->types * self->types * self->bins;
    self->capacity = self->fixed + ROOM * self->expected + SPARE_POINTS;
    nce_choose_buckets(self);
    field->kind = &kind;
    field->advice =
        "its points attract each other so much that they would heap up without end. "
        "For clusters use --interaction=geyer:R,S or area:R, or a formula with a hard core";
    field->units = self->expected;
    field->summaries = NCE_POINT_SUMMARIES;
    field->base_sweeps = 1;
    field->is_exact = self->interaction == NCE_POISSON;
    field->scratch = 2 * self->capacity;
    field->chain_bytes = nce_whole_lines(
        sizeof(nce_point_chain) + self->pair_rows * sizeof(double) +
        self->capacity * sizeof(nce_point) + self->cells[0] * self->cells[1] * sizeof(nce_bucket));
    NCE_NEW(context, field->theta, m);
    NCE_NEW(context, self->own, self->rows.rows * (1 + m));
    NCE_NEW(context, self->pair, self->pair_rows * (1 + m));
    NCE_NEW(context, self->of_data, 1 + m);
    NCE_NEW(context, self->potentials, self->pair_rows);
    NCE_NEW(context, self->thresholds, self->sites);
    NCE_NEW(context, self->aliases, self->sites);
    NCE_NEW(context, self->seen, 2 * field->chain_bytes / sizeof *self->seen + 1);
    NCE_NEW(context, scratch, field->scratch);
    nce_place_data(self, self->seen, self->fixed + self->observed, scratch);
    nce_place_data(self, (nce_point_chain *)((char *)self->seen + field->chain_bytes), self->fixed,
                   scratch);
    return NCE_OK;
}
