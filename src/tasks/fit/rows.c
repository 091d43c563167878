/* From a table to the rows that a fit uses. */
#include "core/linalg.h"
#include "preprocess/complete_rows.h"
#include "stats/moments.h"
#include "tasks/fit/fit.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { SORTED_ROWS = 1000, MOST_COMPARED = 20 };

/* The model's columns; then the noise's log density, and for the data their weights and groups,
 * where they are named. A row also needs what tells whether it was censored. */
static nce_status store_rows(nce_context *context, const nce_fit_input *self,
                             const nce_table *table, bool is_data, nce_source *source,
                             size_t **kept)
{
    const char *density = self->options->noise_log_density,
               *weights = is_data ? nce_weights_column(self->options) : NULL;
    const char *others[] = {density, weights, is_data ? self->options->groups : NULL,
                            is_data ? self->options->by : NULL};
    const size_t own = self->density.space.cols;
    size_t *columns, cols = 0;
    NCE_TRY(nce_table_require_rows(context, table));
    bool *censors;
    NCE_NEW(context, columns, own + NCE_LENGTH(others) + table->cols);
    NCE_NEW(context, censors, table->cols);
    for (size_t j = 0; j < own + NCE_LENGTH(others); j++) {
        const char *name = j < own ? self->density.columns[j] : others[j - own];
        if (!name)
            continue;
        NCE_TRY(nce_table_find(context, table, name, &columns[cols++]));
        if (j < own ? !self->columns.categories[j].count : j < own + 2)
            NCE_TRY(nce_table_require_numbers(context, table, columns[cols - 1]));
    }
    NCE_TRY(nce_mark_censoring_columns(context, self->options, table, censors));
    for (size_t j = 0; j < table->cols; j++)
        if (censors[j])
            columns[cols++] = j;
    NCE_TRY(nce_store_rows(context, table, columns, cols, is_data && self->uses_gaps ? own : 0,
                           source, kept));
    source->cols = own;
    for (size_t j = 0; j < own; j++)
        if (self->columns.categories[j].count)
            NCE_TRY(nce_store_categories(context, &self->columns, j,
                                         (nce_cell_list){table, columns[j], *kept, source->rows},
                                         !self->density.space.domains[j].is_category, source));
    source->offset = density ? nce_source_column(source, own) : NULL;
    source->counts = weights ? nce_source_column(source, own + !!density) : NULL;
    return NCE_OK;
}

nce_status nce_read_noise(nce_context *context, const nce_fit_input *self, nce_source *source)
{
    size_t *kept;
    NCE_TRY(store_rows(context, self, self->options->noise_rows, false, source, &kept));
    nce_space_tidy(&self->density.space, source);
    for (size_t j = 0; j < source->cols; j++)
        for (size_t i = 0;
             self->density.space.domains[j].unit == NCE_DEGREES && i < nce_padded(source->rows);
             i++)
            source->offset[i] += log(180 / M_PI);
    return NCE_OK;
}

/* Rows with a weight of zero are dropped. Sampling weights come to average 1. */
static nce_status check_frequencies(nce_context *context, nce_fit_input *self)
{
    size_t *rows, count = 0;
    NCE_NEW(context, rows, self->data.rows);
    for (size_t i = 0; i < self->data.rows; i++) {
        const double frequency = self->data.counts[i];
        if (frequency < 0 || frequency > 1e15)
            return NCE_FAIL(context, NCE_ERROR_INPUT,
                            "%s: row %zu has the weight %g, which is no %s", self->table->name,
                            self->kept[i] + 1, frequency,
                            self->options->weights ? "frequency" : "sampling weight");
        self->kept[count] = self->kept[i];
        rows[count] = i;
        count += frequency > 0;
    }
    if (count == 0)
        return NCE_FAIL(context, NCE_ERROR_INPUT, "%s: every weight is zero", self->table->name);
    if (count < self->data.rows)
        NCE_TRY(nce_source_gather(context, &self->data, rows, count, &self->data));
    if ((self->grouping.is_weighted_sample = self->options->sampling_weights != NULL))
        nce_scale(self->data.counts, (double)count / nce_total_weight(&self->data, 1),
                  nce_padded(count));
    if (nce_total_weight(&self->data, 1) < 0.999 * (double)count)
        return nce_warn(context,
                        "the weights are frequencies, but average under 1: the standard "
                        "errors are those of %g rows. For a survey, use --sampling-weights",
                        nce_total_weight(&self->data, 1));
    return NCE_OK;
}

/* A constant spin takes the two values of the first other column that has its own, or else 0 and 1.
 */
static void widen_constant_spin(const nce_source *data, double *low, double *high)
{
    double ends[2] = {0, 1}, other[2];
    for (size_t j = data->cols; j-- > 0;) {
        nce_source_range(data, j, other, other + 1);
        if (other[0] < other[1] && (*low == other[0] || *low == other[1]))
            memcpy(ends, other, sizeof ends);
    }
    if (*low == ends[0] || *low == ends[1]) {
        *low = ends[0];
        *high = ends[1];
    }
}

/* The data fix a binary column's two values, and whether angles run from 0 or from −π. */
static nce_status settle_domain(nce_context *context, nce_fit_input *self, size_t column)
{
    const char *name = self->density.columns[column];
    nce_domain *domain = &self->density.space.domains[column];
    double low, high;
    nce_source_range(&self->data, column, &low, &high);
    if (domain->is_category)
        return low < high || self->columns.alphabet
                   ? NCE_OK
                   : nce_warn(context, "column '%s' is constant, so it has no couplings", name);
    if (low == high && self->density.component.family->scaling == NCE_SPINS) {
        self->settings.has_constant = true;
        NCE_TRY(nce_warn(
            context, "column '%s' is constant, so its other value gets a small probability", name));
        widen_constant_spin(&self->data, &low, &high);
    }
    if (low == high && column >= nce_responses(&self->density.space) && domain->kind != NCE_BINARY)
        return NCE_OK;
    if (low == high && domain->kind != NCE_SPHERE)
        return NCE_FAIL(context, NCE_ERROR_INPUT,
                        "%s: column '%s' is constant, at %g; leave it out", self->table->name, name,
                        low);
    if (domain->kind != NCE_SPHERE && (fmax(-low, high) > 1e100 || high - low < 1e-100))
        return NCE_FAIL(context, NCE_ERROR_INPUT, "%s: column '%s' runs from %g to %g; rescale it",
                        self->table->name, name, low, high);
    if (domain->kind == NCE_BINARY)
        *domain = (nce_domain){NCE_BINARY, low, high};
    if (domain->kind == NCE_CIRCLE && low < 0)
        *domain = (nce_domain){NCE_CIRCLE, -M_PI, M_PI, domain->unit};
    if (domain->kind == NCE_CIRCLE && !domain->unit && fmax(-low, high) > 2 * M_PI + 0.01)
        return NCE_FAIL(context, NCE_ERROR_INPUT,
                        "%s: column '%s' runs from %g to %g, which is more than a turn in radians. "
                        "Give --domain=degrees, or --domain=radians to take it modulo 2π",
                        self->table->name, name, low, high);
    return NCE_OK;
}

/* An angle is measured round its mean direction. */
static nce_status measure_domain(nce_context *context, const nce_source *data, size_t column,
                                 nce_domain *domain)
{
    double *x, low, high, sums[2] = {0};
    size_t count = SORTED_ROWS;
    NCE_TRY(nce_sort_column(context, data, column, &x, &count));
    nce_source_range(data, column, &low, &high);
    if (domain->kind == NCE_CIRCLE) {
        for (size_t i = 0; i < count; i++)
            nce_add_scaled(sums, 1, (double[]){sin(x[i]), cos(x[i])}, 2);
        const double mean = atan2(sums[0], sums[1]);
        for (size_t i = 0; i < count; i++)
            x[i] = mean + remainder(x[i] - mean, 2 * M_PI);
        qsort(x, count, sizeof *x, nce_compare_doubles);
        low = x[0];
        high = x[count - 1];
    }
    domain->centre = x[count / 2];
    domain->extent = fmax(1e-300, fmax(high - domain->centre, domain->centre - low));
    domain->spread = x[3 * count / 4] > x[count / 4] ? (x[3 * count / 4] - x[count / 4]) / 1.35
                                                     : domain->extent / 2;
    return NCE_OK;
}

static nce_status number_groups(nce_context *context, const nce_fit_input *self, const char *column,
                                nce_grouping *grouping, const char ***words)
{
    const size_t rows = self->data.rows;
    nce_cell_list cells = {self->table, .rows = self->kept, rows};
    nce_categories names;
    double *codes;
    NCE_TRY(nce_table_find(context, self->table, column, &cells.column));
    NCE_NEW(context, codes, rows);
    NCE_NEW(context, grouping->groups, rows);
    NCE_TRY(nce_list_categories(context, cells, self->options->letter_case, &names, codes));
    for (size_t i = 0; i < rows; i++)
        grouping->groups[i] = (size_t)codes[i];
    grouping->count = names.count;
    *words = names.words;
    return names.count > 1
               ? NCE_OK
               : NCE_FAIL(context, NCE_ERROR_INPUT,
                          "%s: column '%s' makes one group, and %s several", self->table->name,
                          column,
                          grouping == &self->by ? "a comparison needs" : "standard errors need");
}

static nce_status read_groups(nce_context *context, nce_fit_input *self)
{
    const nce_fit_options *options = self->options;
    if (options->by)
        NCE_TRY(number_groups(context, self, options->by, &self->by, &self->by_names));
    if (self->by.count > MOST_COMPARED)
        return NCE_FAIL(context, NCE_ERROR_INPUT,
                        "%s: column '%s' makes %zu groups, and --by compares at most %d",
                        self->table->name, options->by, self->by.count, MOST_COMPARED);
    if (!options->groups)
        return NCE_OK;
    NCE_TRY(number_groups(context, self, options->groups, &self->grouping, &(const char **){0}));
    if (self->grouping.count < NCE_FEWEST_GROUPS) {
        self->settings.without_errors = true;
        NCE_TRY(nce_warn(context,
                         "column '%s' makes only two groups, too few for standard errors. --groups "
                         "is for many sets of rows that are alike; %s",
                         options->groups,
                         self->density.component.family->sites
                             ? "--by compares the graphs of two"
                             : "a covariate compares two, or for a graph --by does"));
    }
    return nce_put_number(context, nce_key_groups, (double)self->grouping.count);
}

static nce_status refuse_row(nce_context *context, const nce_fit_input *self, size_t row)
{
    const nce_space *space = &self->density.space;
    const char *file = self->table->name;
    const size_t number = self->kept[row] + 1;
    const double size = nce_size_of_row(space, &self->data, row);
    for (size_t j = 0; j < space->cols; j++) {
        const nce_domain *domain = &space->domains[j];
        const double value = nce_source_column(&self->data, j)[row];
        if (nce_domain_holds(domain, value) || nce_is_gap(self->gaps, row, j))
            continue;
        if (domain->kind == NCE_BINARY)
            return NCE_FAIL(context, NCE_ERROR_INPUT,
                            "%s: row %zu, column '%s', is %g, outside its domain: a binary column "
                            "has only two values, and this one also has %g and %g",
                            file, number, self->density.columns[j], value, domain->low,
                            domain->high);
        const char *text = nce_domain_text(context, domain);
        return NCE_FAIL(context, NCE_ERROR_INPUT,
                        "%s: row %zu, column '%s', is %.15g, outside its domain, %s%s", file,
                        number, self->density.columns[j], value, text ? text : "",
                        value == 0 && domain->kind == NCE_POSITIVE ? " (0..inf allows zero)"
                        : domain->kind == NCE_SIMPLEX ? ", whose shares are all above 0"
                                                      : "");
    }
    if (space->domains->kind == NCE_SPHERE && fabs(size - 1) > 5e-10)
        return NCE_FAIL(context, NCE_ERROR_INPUT,
                        "%s: row %zu has length %g in the model's %zu columns, outside the domain: "
                        "a sphere needs unit vectors. "
                        "Name its columns with --columns, or divide each row by its length",
                        file, number, size, space->cols);
    if (space->domains->kind == NCE_SIMPLEX && fabs(size - 1) > 1e-9)
        return NCE_FAIL(
            context, NCE_ERROR_INPUT,
            "%s: row %zu adds to %g in the model's %zu columns, and shares on a simplex "
            "add to 1. Name its columns with --columns, or divide each row by its total",
            file, number, size, space->cols);
    return NCE_FAIL(context, NCE_ERROR_INPUT, "%s: row %zu is outside the region '%s'", file,
                    number, self->options->inside);
}

nce_status nce_read_data(nce_context *context, nce_fit_input *self)
{
    NCE_TRY(store_rows(context, self, self->table, true, &self->data, &self->kept));
    self->data.is_data = true;
    NCE_TRY(nce_put_number(context, nce_key_rows_left_out,
                           (double)(self->table->rows - self->data.rows)));
    if (self->data.counts)
        NCE_TRY(check_frequencies(context, self));
    NCE_TRY(nce_read_gaps(context, self));
    return nce_settle_data(context, self);
}

nce_status nce_settle_data(nce_context *context, nce_fit_input *self)
{
    for (size_t j = 0; j < self->data.cols; j++)
        NCE_TRY(settle_domain(context, self, j));
    nce_space_tidy(&self->density.space, &self->data);
    if (self->gaps)
        NCE_TRY(nce_refill_outside(context, &self->density.space, &self->data, self->gaps));
    for (size_t j = 0; j < nce_responses(&self->density.space) && !self->options->model; j++)
        NCE_TRY(measure_domain(context, &self->data, j, &self->density.space.domains[j]));
    NCE_TRY(read_groups(context, self));
    size_t *within, count, row = 0;
    NCE_TRY(nce_space_find(context, &self->density.space, &self->data, &within, &count));
    if (count == self->data.rows)
        return nce_read_censoring(context, self);
    while (row < count && within[row] == row)
        row++;
    return refuse_row(context, self, row);
}
