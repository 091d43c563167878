/* From a table to the rows that a fit uses. */
#include "preprocess/complete_rows.h"
#include "tasks/fit/fit.h"

#include <math.h>

/* The model's columns, then the noise's log density and the frequencies, where they are named. */
static nce_status store_rows(nce_context *context, const nce_fit_input *self,
                             const nce_table *table, const char *weights, nce_source *source,
                             size_t **kept)
{
    const char *density = self->options->noise_log_density;
    const size_t own = self->density.space.cols, cols = own + !!density + !!weights;
    size_t *columns;
    NCE_TRY(nce_table_require_rows(context, table));
    NCE_NEW(context, columns, cols);
    for (size_t j = 0; j < cols; j++) {
        const char *name = j < own               ? self->density.columns[j]
                           : j == own && density ? density
                                                 : weights;
        NCE_TRY(nce_table_find(context, table, name, &columns[j]));
        NCE_TRY(nce_table_require_numbers(context, table, columns[j]));
    }
    NCE_TRY(nce_store_complete_rows(context, table, columns, cols, source, kept));
    source->cols = own;
    source->offset = density ? nce_source_column(source, own) : NULL;
    source->counts = weights ? nce_source_column(source, cols - 1) : NULL;
    return NCE_OK;
}

nce_status nce_read_noise(nce_context *context, const nce_fit_input *self, nce_source *source)
{
    size_t *kept;
    NCE_TRY(store_rows(context, self, self->options->noise_rows, NULL, source, &kept));
    nce_space_tidy(&self->density.space, source);
    for (size_t j = 0; j < source->cols; j++)
        for (size_t i = 0;
             self->density.space.domains[j].unit == NCE_DEGREES && i < nce_padded(source->rows);
             i++)
            source->offset[i] += log(180 / M_PI);
    return NCE_OK;
}

/* Rows with a frequency of zero are dropped. */
static nce_status check_frequencies(nce_context *context, nce_fit_input *self)
{
    size_t *rows, count = 0;
    NCE_NEW(context, rows, self->data.rows);
    for (size_t i = 0; i < self->data.rows; i++) {
        const double frequency = self->data.counts[i];
        if (frequency < 0 || frequency > 1e15)
            return NCE_FAIL(context, NCE_ERROR_INPUT,
                            "%s: row %zu has the weight %g, which is no frequency",
                            self->table->name, self->kept[i] + 1, frequency);
        self->kept[count] = self->kept[i];
        rows[count] = i;
        count += frequency > 0;
    }
    if (count == 0)
        return NCE_FAIL(context, NCE_ERROR_INPUT, "%s: every weight is zero", self->table->name);
    if (count < self->data.rows)
        NCE_TRY(nce_source_gather(context, &self->data, rows, count, &self->data));
    if (nce_total_weight(&self->data, 1) < 0.999 * (double)count)
        return nce_warn(context,
                        "the weights are frequencies, but average under 1: the standard "
                        "errors are those of %g rows",
                        nce_total_weight(&self->data, 1));
    return NCE_OK;
}

/* The data fix a binary column's two values, and whether angles run from 0 or from −π. */
static nce_status settle_domain(nce_context *context, nce_fit_input *self, size_t column)
{
    const char *name = self->density.columns[column];
    nce_domain *domain = &self->density.space.domains[column];
    double low, high;
    nce_source_range(&self->data, column, &low, &high);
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
                        "Give --domain degrees, or --domain radians to take it modulo 2π",
                        self->table->name, name, low, high);
    return NCE_OK;
}

static nce_status refuse_row(nce_context *context, const nce_fit_input *self, size_t row)
{
    const nce_space *space = &self->density.space;
    const char *file = self->table->name;
    const size_t number = self->kept[row] + 1;
    double square = 0;
    for (size_t j = 0; j < space->cols; j++) {
        const nce_domain *domain = &space->domains[j];
        const double value = nce_source_column(&self->data, j)[row];
        square += value * value;
        if (nce_domain_holds(domain, value))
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
                        value == 0 && domain->kind == NCE_POSITIVE ? " (0..inf allows zero)" : "");
    }
    if (space->domains->kind == NCE_SPHERE && fabs(square - 1) > 1e-9)
        return NCE_FAIL(context, NCE_ERROR_INPUT,
                        "%s: row %zu has length %g in the model's %zu columns, outside the domain: "
                        "a sphere needs unit vectors. "
                        "Name its columns with --columns, or divide each row by its length",
                        file, number, sqrt(square), space->cols);
    return NCE_FAIL(context, NCE_ERROR_INPUT, "%s: row %zu is outside the region '%s'", file,
                    number, self->options->inside);
}

nce_status nce_read_data(nce_context *context, nce_fit_input *self)
{
    NCE_TRY(
        store_rows(context, self, self->table, self->options->weights, &self->data, &self->kept));
    self->data.is_data = true;
    NCE_TRY(nce_put_number(context, nce_key_rows_left_out,
                           (double)(self->table->rows - self->data.rows)));
    if (self->data.counts)
        NCE_TRY(check_frequencies(context, self));
    for (size_t j = 0; j < self->data.cols; j++)
        NCE_TRY(settle_domain(context, self, j));
    nce_space_tidy(&self->density.space, &self->data);
    size_t *within, count, row = 0;
    NCE_TRY(nce_space_find(context, &self->density.space, &self->data, &within, &count));
    if (count == self->data.rows)
        return NCE_OK;
    while (row < count && within[row] == row)
        row++;
    return refuse_row(context, self, row);
}
