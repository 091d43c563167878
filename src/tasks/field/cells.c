/* From a table of cells to a lattice. */
#include "tasks/field/field.h"

#include <string.h>

static nce_status check_options(nce_context *context, const nce_fit_options *options)
{
    const char *other = nce_first_option_set(
        options, "logp params vector bounds fix neighbours id pair domain given linear letter_case "
                 "method reweight derive test level covariance check likelihood columns");
    if (!options->logp || !options->pair ||
        !(options->neighbours || options->neighbour_pairs || options->like))
        return NCE_FAIL(
            context, NCE_ERROR_USAGE,
            "a lattice needs its neighbours, and formulas for each cell and each pair, as in "
            "--neighbours=row,col --logp='h*y' --pair='J*y*other(y)' --params=h=0,J=0");
    if (other || options->noise_rows || options->noise_fit_count)
        return NCE_FAIL(context, NCE_ERROR_USAGE,
                        "--%s is for independent rows, and not for a lattice",
                        other ? other : "noise");
    return NCE_OK;
}

/* It is the one column that the formulas name, and that is neither given nor a coordinate. All
 * others that they name become given. */
static nce_status find_response(nce_context *context, const nce_fit_options *options,
                                const nce_table *table, nce_mentions *named, size_t *response)
{
    const char **axes = NULL,
               *name = options->like ? nce_result_text(options->like, nce_key_columns, 0) : NULL;
    size_t count = 0, found = 0;
    char rooms[2][NCE_LABEL_ROOM];
    NCE_TRY(nce_find_mentions(context, options, table, named));
    NCE_TRY(options->neighbours ? nce_split(context, options->neighbours, &axes, &count) : NCE_OK);
    for (size_t a = 0, column; a < count; a++) {
        NCE_TRY(nce_table_find(context, table, axes[a], &column));
        named->is_given[column] |= named->is_named[column];
    }
    if (options->columns) {
        NCE_TRY(nce_split(context, options->columns, &axes, &count));
        name = count == 1 ? *axes : NULL;
    }
    NCE_TRY(name ? nce_table_find(context, table, name, response) : NCE_OK);
    for (size_t j = 0; j < table->cols; j++) {
        if (!named->is_named[j] || named->is_given[j] || (name && j != *response)) {
            named->is_given[j] |= named->is_named[j];
            continue;
        }
        if (found++)
            return NCE_FAIL(
                context, NCE_ERROR_USAGE,
                "a lattice has one response, but the formulas name both '%s' and '%s'. List "
                "the covariates with --given",
                nce_table_label(table, *response, rooms[0]), nce_table_label(table, j, rooms[1]));
        *response = j;
    }
    return found ? NCE_OK
                 : NCE_FAIL(context, NCE_ERROR_USAGE,
                            "the formulas name no response: a column that is neither given nor a "
                            "coordinate");
}

/* Two values are binary. More whole numbers may be counts or measurements, and the user must say.
 */
static nce_status choose_domain(nce_context *context, nce_fit_options *options,
                                const nce_table *table, size_t column)
{
    double values[2] = {NAN, NAN};
    bool is_whole = true, is_binary = true;
    char room[NCE_LABEL_ROOM];
    for (size_t i = 0; i < table->rows; i++) {
        const double value = nce_table_value(table, i, column);
        double *slot = values + (!isnan(*values) && value != *values);
        *slot = isnan(*slot) ? value : *slot;
        is_binary &= isnan(value) || value == *slot;
        is_whole &= isnan(value) || value == floor(value);
    }
    if (is_binary)
        options->domain = "binary";
    return is_binary || !is_whole
               ? NCE_OK
               : NCE_FAIL(context, NCE_ERROR_USAGE,
                          "column '%s' holds whole numbers, so say what they are: --domain=count, "
                          "count:LOW..HIGH or real",
                          nce_table_label(table, column, room));
}

/* Keeps the pairs of those rows that became cells. */
static nce_status lay_out(nce_context *context, nce_field_task *self, nce_pair_list pairs)
{
    const nce_given_rows *rows = &self->rows;
    nce_lattice *lattice = &self->lattice;
    uint32_t *cells;
    *lattice = (nce_lattice){
        {.name = rows->table->name}, rows->rows, *rows->density.space.domains, {0, pairs.ends}};
    NCE_NEW(context, cells, rows->table->rows);
    for (size_t c = 0; c < rows->rows.rows; c++)
        cells[rows->kept[c]] = (uint32_t)c + 1;
    for (size_t p = 0; p < pairs.count; p++) {
        const uint32_t ends[] = {cells[pairs.ends[p][0]], cells[pairs.ends[p][1]]};
        if (ends[0] && ends[1])
            memcpy(pairs.ends[lattice->pairs.count++], (uint32_t[]){ends[0] - 1, ends[1] - 1},
                   sizeof ends);
        lattice->pairs.along_first =
            p < pairs.along_first ? lattice->pairs.count : lattice->pairs.along_first;
    }
    if (nce_is_surface(&lattice->domain) || lattice->domain.atom_count)
        return NCE_FAIL(
            context, NCE_ERROR_USAGE,
            "a lattice's response has no point masses, and lies on no sphere or simplex");
    return lattice->pairs.count ? NCE_OK
                                : NCE_FAIL(context, NCE_ERROR_INPUT,
                                           "%s: no two rows are neighbours", rows->table->name);
}

/* The observed cells settle the domain, as the rows of any fit do. */
static nce_status settle(nce_context *context, nce_field_task *self)
{
    nce_fit_input *input = &self->input;
    const nce_source *cells = &self->rows.rows;
    size_t *seen, count = 0;
    NCE_NEW(context, seen, cells->rows);
    NCE_NEW(context, input->kept, cells->rows);
    for (size_t c = 0; c < cells->rows; c++) {
        const double value = nce_source_column(cells, 0)[c];
        if (isnan(value))
            continue;
        input->kept[count] = self->rows.kept[c];
        seen[count++] = c;
        self->subject = nce_mix_in(nce_mix_in(self->subject, value), (double)self->rows.kept[c]);
    }
    if (!count)
        return NCE_FAIL(context, NCE_ERROR_INPUT, "%s: every row has a missing value",
                        input->table->name);
    NCE_TRY(nce_source_gather(context, cells, seen, count, &input->data));
    NCE_TRY(nce_settle_data(context, input));
    self->rows.density = input->density;
    self->subject += nce_is_discrete(input->density.space.domains);
    nce_space_tidy(&input->density.space, cells);
    NCE_TRY(nce_put_number(context, nce_key_rows, (double)count));
    NCE_TRY(
        nce_put_number(context, nce_key_rows_left_out, (double)(input->table->rows - cells->rows)));
    return count < cells->rows
               ? nce_put_number(context, nce_key_missing_cells, (double)(cells->rows - count))
               : NCE_OK;
}

/* A value that steps in its logarithm cannot lie on an end. */
static nce_status check_cells(nce_context *context, const nce_field_task *self)
{
    const nce_domain *domain = &self->lattice.domain;
    for (size_t c = 0; c < self->rows.rows.rows; c++) {
        const double value = nce_source_column(&self->rows.rows, 0)[c];
        if (!isnan(value) &&
            (!nce_domain_holds(domain, value) || isinf(nce_free_value(domain, value))))
            return NCE_FAIL(context, NCE_ERROR_INPUT,
                            "%s: row %zu, column '%s', is %g, which is not within its domain, %s",
                            self->rows.table->name, self->rows.kept[c] + 1,
                            *self->rows.columns.names, value, nce_domain_text(context, domain));
    }
    return NCE_OK;
}

nce_status nce_read_cells(nce_context *context, nce_field_task *self, const nce_table *table)
{
    nce_fit_options *options = &self->options;
    nce_mentions named;
    nce_pair_list pairs;
    size_t response = 0;
    NCE_TRY(check_options(context, options));
    NCE_TRY(nce_table_require_rows(context, table));
    NCE_TRY(nce_find_neighbours(context, options, table, &pairs));
    NCE_TRY(nce_save_neighbours(context, options, table, pairs));
    NCE_TRY(find_response(context, options, table, &named, &response));
    if (!options->domain && !named.is_factor[response] && !nce_table_is_text(table, response))
        NCE_TRY(choose_domain(context, options, table, response));
    NCE_TRY(nce_define_field(context, self, table, response, named.is_given));
    NCE_TRY(settle(context, self));
    NCE_TRY(nce_blame_table(context, &self->input, nce_settle_knots(context, &self->input)));
    NCE_TRY(lay_out(context, self, pairs));
    NCE_TRY(check_cells(context, self));
    return nce_put_number(context, nce_key_pairs, (double)self->lattice.pairs.count);
}

nce_status nce_load_cells(nce_context *context, nce_field_task *self, const nce_table *table)
{
    nce_pair_list pairs;
    self->rows.table = table;
    NCE_TRY(nce_read_given_rows(context, &self->rows));
    NCE_TRY(nce_tidy_given_rows(context, &self->rows));
    NCE_TRY(nce_find_neighbours(context, &self->options, table, &pairs));
    NCE_TRY(lay_out(context, self, pairs));
    return check_cells(context, self);
}
