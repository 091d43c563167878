/* Which of a table's columns a fit models. */
#include "tasks/fit/options.h"

#include <math.h>
#include <string.h>

enum { MOST_COLUMNS = 2000, MOST_CATEGORIES = 50 };

typedef struct choosing {
    const nce_fit_options *options;
    const nce_table *table;
    nce_columns columns;
    nce_mentions mentions;
    const nce_family *family;
    size_t *places; /* of the chosen columns, in the table */
} choosing;

/* Whether the column holds the weights or the noise's log density. */
static nce_status is_reserved(nce_context *context, const choosing *self, size_t column,
                              bool *reserved)
{
    const char *names[] = {nce_weights_column(self->options), self->options->noise_log_density};
    *reserved = false;
    for (size_t i = 0, found; i < NCE_LENGTH(names); i++)
        if (names[i]) {
            NCE_TRY(nce_table_find(context, self->table, names[i], &found));
            *reserved |= found == column;
        }
    return NCE_OK;
}

static nce_status add_column(nce_context *context, choosing *self, size_t column)
{
    char room[NCE_LABEL_ROOM];
    const char *name = nce_table_label(self->table, column, room);
    size_t *cols = &self->columns.count;
    bool reserved;
    NCE_TRY(is_reserved(context, self, column, &reserved));
    if (reserved)
        return NCE_FAIL(
            context, NCE_ERROR_USAGE,
            "column '%s' holds the weights or the noise's log density, and cannot be modelled",
            name);
    if (*cols == MOST_COLUMNS)
        return NCE_FAIL(context, NCE_ERROR_INPUT,
                        "%s: a model of %zu columns is too large; the limit is %d",
                        self->table->name, self->table->cols, MOST_COLUMNS);
    for (size_t j = 0; j < *cols; j++)
        if (strcmp(self->columns.names[j], name) == 0)
            return NCE_FAIL(context, NCE_ERROR_INPUT, "%s: column '%s' comes twice",
                            self->table->name, name);
    self->places[*cols] = column;
    NCE_FORMAT(context, &self->columns.names[(*cols)++], "%s", name);
    return NCE_OK;
}

static nce_status add_named(nce_context *context, choosing *self, const char *name)
{
    size_t column;
    NCE_TRY(nce_table_find(context, self->table, name, &column));
    return self->mentions.is_given[column] ? NCE_OK : add_column(context, self, column);
}

/* With frequencies the rows may be a grid, whose columns move in equal steps. */
static nce_status add_measurements(nce_context *context, choosing *self)
{
    const nce_table *table = self->table;
    const nce_family *family = self->family;
    const char **reasons, *domain = self->options->domain;
    char room[NCE_LABEL_ROOM];
    domain = family->domain ? family->domain : domain;
    NCE_NEW(context, reasons, table->cols);
    const nce_sieve sieve = {domain && strstr(domain, "binary"), self->options->weights != NULL,
                             nce_takes_categories(family) ? MOST_CATEGORIES : 0};
    NCE_TRY(nce_table_sift(context, table, sieve, reasons));
    size_t groups = table->cols, by = table->cols;
    if (self->options->by)
        NCE_TRY(nce_table_find(context, table, self->options->by, &by));
    if (self->options->groups)
        NCE_TRY(nce_table_find(context, table, self->options->groups, &groups));
    /* A condition of censoring is on the response, if there is no other column. */
    for (size_t t = 0, j = 0; t < 2 * table->cols && (t != table->cols || !self->columns.count);
         j = ++t % table->cols) {
        bool reserved;
        NCE_TRY(is_reserved(context, self, j, &reserved));
        if (!reserved && j != groups && j != by && !self->mentions.is_given[j] &&
            self->mentions.censors[j] == (t != j))
            NCE_TRY(reasons[j] ? nce_warn(context, "column '%s' %s, and is left out",
                                          nce_table_label(table, j, room), reasons[j])
                               : add_column(context, self, j));
    }
    return NCE_OK;
}

/* To a formula or a function, a column of two words is binary, and a given column is real, unless
 * its domain is named. A response that gives an array its shape has categories. */
static nce_status declare_domains(nce_context *context, choosing *self)
{
    for (size_t j = 0; j < self->columns.count && !self->options->model; j++) {
        const char *name = self->columns.names[j], *rest = self->columns.domain;
        const bool pair = nce_table_is_pair(self->table, self->places[j]) &&
                          self->columns.categories[j].count <= 2;
        const char *own = self->options->domain;
        if (self->columns.categories[j].count && !self->mentions.is_given[self->places[j]]) {
            NCE_FORMAT(context, &self->columns.domain, "`%s`=category%s%s", name, rest ? "," : "",
                       rest ? rest : "");
            continue;
        }
        if (pair && j == 0 && self->columns.count - self->columns.given == 1 && own &&
            !self->options->like && !strchr(own, '=') && !strstr(own, "binary"))
            return NCE_FAIL(
                context, NCE_ERROR_INPUT,
                "%s: column '%s' holds two categories, so its domain is binary, and not '%s'",
                self->table->name, name, own);
        if ((pair || self->mentions.is_given[self->places[j]]) && !strchr(name, '`'))
            NCE_FORMAT(context, &self->columns.domain, "`%s`=%s%s%s", name,
                       pair ? "binary" : "real", rest ? "," : "", rest ? rest : "");
    }
    return NCE_OK;
}

static bool keeps_incomplete_rows(const nce_fit_options *options)
{
    return !nce_drops_gaps(options) && !(options->reweight > 0) &&
           !(options->method && strcmp(options->method, "pl") == 0);
}

static nce_status find_complete_rows(nce_context *context, const choosing *self,
                                     nce_cell_list *cells)
{
    const char *names[] = {nce_weights_column(self->options), self->options->groups,
                           self->options->by};
    const nce_table *table = self->table;
    size_t *rows, *needed,
        weights = SIZE_MAX,
        count = nce_takes_categories(self->family) && keeps_incomplete_rows(self->options)
                    ? 0
                    : self->columns.count;
    NCE_NEW(context, rows, table->rows);
    NCE_NEW(context, needed, 2 * table->cols + NCE_LENGTH(names));
    memcpy(needed, self->places, count * sizeof *needed);
    for (size_t j = 0; j < table->cols; j++)
        if (self->mentions.censors[j])
            needed[count++] = j;
    for (size_t n = 0; n < NCE_LENGTH(names); n++)
        if (names[n])
            NCE_TRY(nce_table_find(context, table, names[n], n ? &needed[count++] : &weights));
    *cells = (nce_cell_list){table, .rows = rows};
    for (size_t i = 0; i < table->rows; i++) {
        bool complete = weights == SIZE_MAX || nce_table_value(table, i, weights) > 0;
        for (size_t j = 0; j < count; j++)
            complete &= !isnan(nce_table_value(table, i, needed[j]));
        rows[cells->count] = i;
        cells->count += complete;
    }
    return NCE_OK;
}

static nce_status add_given_columns(nce_context *context, choosing *self)
{
    self->columns.given = self->mentions.given_count;
    for (size_t g = 0; g < self->mentions.given_count; g++)
        NCE_TRY(add_column(context, self, self->mentions.given[g]));
    return NCE_OK;
}

/* The words that stand for 0 and 1 must be two by the rule for letter case too. */
static nce_status check_pair(nce_context *context, const choosing *self, size_t own)
{
    const nce_table *table = self->table;
    const nce_column *column = &table->columns[self->places[own]];
    nce_categories found;
    if (!column->marks && nce_compare_words(column->levels[0], column->levels[1]) != 0)
        return NCE_OK;
    NCE_TRY(nce_list_categories(context,
                                (nce_cell_list){table, self->places[own], NULL, table->rows},
                                self->options->letter_case, &found, NULL));
    return found.count == 2 ? NCE_OK
                            : NCE_FAIL(context, NCE_ERROR_INPUT,
                                       "%s: with that --letter-case, column '%s' has %zu words, "
                                       "and not the two of a binary column",
                                       table->name, self->columns.names[own], found.count);
}

static nce_status find_categories(nce_context *context, choosing *self)
{
    bool *marks = NULL;
    nce_cell_list cells = {0};
    NCE_NEW(context, self->columns.categories, self->columns.count);
    if (self->table->is_alignment)
        return nce_find_alphabet(context, self->table, &self->columns);
    if (self->family == &nce_mixed)
        NCE_TRY(nce_settle_kinds(context, self->table, self->places, &self->columns, &marks));
    for (size_t j = 0; j < self->columns.count; j++) {
        const bool all = marks ? marks[j] : self->family == &nce_potts;
        nce_categories *own = &self->columns.categories[j];
        const bool is_pair = nce_table_is_pair(self->table, self->places[j]);
        if (!self->mentions.is_factor[self->places[j]] && !all) {
            NCE_TRY(is_pair ? check_pair(context, self, j) : NCE_OK);
            continue;
        }
        if (!cells.table)
            NCE_TRY(find_complete_rows(context, self, &cells));
        cells.column = self->places[j];
        NCE_TRY(nce_list_categories(context, cells, self->options->letter_case, own, NULL));
        if (own->count == 0 && (all || !nce_weights_column(self->options)))
            return NCE_FAIL(context, NCE_ERROR_INPUT,
                            "%s: every row has a missing value, as in column '%s'",
                            self->table->name, self->columns.names[j]);
        if (!self->mentions.is_given[self->places[j]] && own->count > MOST_CATEGORIES)
            return NCE_FAIL(context, NCE_ERROR_INPUT,
                            "%s: column '%s' has %zu values, and categories are at most %d; group "
                            "them, or leave it out with --columns",
                            self->table->name, self->columns.names[j], own->count, MOST_CATEGORIES);
        if (own->count == 1 && !all)
            return NCE_FAIL(context, NCE_ERROR_INPUT,
                            "%s: column '%s' is constant, at '%.60s'; leave it out",
                            self->table->name, self->columns.names[j], *own->words);
    }
    return NCE_OK;
}

static nce_status add_responses(nce_context *context, choosing *self)
{
    const nce_fit_options *options = self->options;
    if (options->columns) {
        const char **names;
        size_t count;
        NCE_TRY(nce_split(context, options->columns, &names, &count));
        for (size_t j = 0; j < count; j++)
            NCE_TRY(add_named(context, self, names[j]));
    } else if (options->like) {
        for (size_t j = 0; nce_result_text(options->like, nce_key_columns, j); j++)
            NCE_TRY(add_named(context, self, nce_result_text(options->like, nce_key_columns, j)));
    } else if (options->logp && !self->mentions.has_bare_vector) {
        for (size_t j = 0; j < self->table->cols; j++)
            if (self->mentions.is_named[j] && !self->mentions.is_given[j])
                NCE_TRY(add_column(context, self, j));
    } else {
        return add_measurements(context, self);
    }
    return NCE_OK;
}

static nce_status choose(nce_context *context, choosing *self)
{
    NCE_TRY(nce_table_require_rows(context, self->table));
    if (self->options->model)
        NCE_TRY(nce_family_named(context, self->options->model, false, &self->family));
    if (self->table->is_alignment && self->family != &nce_potts)
        return NCE_FAIL(context, NCE_ERROR_INPUT, "%s is an alignment, which needs --model=potts",
                        self->table->name);
    NCE_NEW(context, self->columns.names, self->table->cols);
    NCE_NEW(context, self->places, self->table->cols);
    NCE_TRY(nce_find_mentions(context, self->options, self->table, &self->mentions));
    NCE_TRY(add_responses(context, self));
    if (self->columns.count == 0)
        return NCE_FAIL(context, NCE_ERROR_INPUT, "%s has no column %s%s", self->table->name,
                        self->options->logp ? "that the formula names" : "of numbers to model",
                        self->mentions.given_count ? ", but those that are given" : "");
    NCE_TRY(add_given_columns(context, self));
    nce_columns *columns = &self->columns;
    nce_axis_list vectors;
    NCE_TRY(nce_parse_vectors(context, self->mentions.vectors, columns->names, columns->count,
                              columns->count - columns->given, &vectors));
    NCE_TRY(nce_write_vectors(context, vectors, &columns->vectors));
    NCE_TRY(find_categories(context, self));
    return declare_domains(context, self);
}

nce_status nce_choose_columns(nce_context *context, const nce_fit_options *options,
                              const nce_table *table, nce_columns *columns)
{
    choosing self = {options,
                     table,
                     {.domain = options->domain, .letter_case = options->letter_case},
                     .family = &nce_function};
    const nce_status status = choose(context, &self);
    *columns = self.columns;
    return status;
}

nce_status nce_put_columns(nce_context *context, nce_columns columns)
{
    for (size_t j = 0; j < columns.count; j++)
        NCE_TRY(nce_append_text(context, nce_key_columns, columns.names[j]));
    for (size_t j = columns.count - columns.given; j < columns.count; j++)
        NCE_TRY(nce_append_text(context, nce_key_given, columns.names[j]));
    return NCE_OK;
}

nce_status nce_fit_columns(nce_context *context, const nce_fit_options *options,
                           const nce_table *data, nce_result **list)
{
    nce_columns columns;
    NCE_TRY(nce_call_begin(context));
    nce_status status = nce_choose_columns(context, options, data, &columns);
    if (status == NCE_OK)
        status = nce_put_columns(context, columns);
    return nce_call_end(context, status, list);
}
