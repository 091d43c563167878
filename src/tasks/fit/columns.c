/* Which of a table's columns a fit models. */
#include "tasks/fit/options.h"

#include <string.h>

enum { MOST_COLUMNS = 2000 };

typedef struct choosing {
    const nce_fit_options *options;
    const nce_table *table;
    nce_columns columns;
} choosing;

/* Whether the column holds the frequencies or the noise's log density. */
static nce_status is_reserved(nce_context *context, const choosing *self, size_t column,
                              bool *reserved)
{
    const char *names[] = {self->options->weights, self->options->noise_log_density};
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
    NCE_FORMAT(context, &self->columns.names[(*cols)++], "%s", name);
    return NCE_OK;
}

static nce_status add_named(nce_context *context, choosing *self, const char *name)
{
    size_t column;
    NCE_TRY(nce_table_find(context, self->table, name, &column));
    return add_column(context, self, column);
}

/* With frequencies the rows may be a grid, whose columns move in equal steps. */
static nce_status add_measurements(nce_context *context, choosing *self)
{
    const nce_table *table = self->table;
    const nce_family *family = &nce_function;
    const char **reasons, *domain = self->options->domain;
    char room[NCE_LABEL_ROOM];
    if (self->options->model)
        NCE_TRY(nce_family_named(context, self->options->model, false, &family));
    domain = family->domain ? family->domain : domain;
    NCE_NEW(context, reasons, table->cols);
    const nce_sieve sieve = {domain && strstr(domain, "binary"), self->options->weights != NULL};
    NCE_TRY(nce_table_sift(context, table, sieve, reasons));
    for (size_t j = 0; j < table->cols; j++) {
        bool reserved;
        NCE_TRY(is_reserved(context, self, j, &reserved));
        if (!reserved)
            NCE_TRY(reasons[j] ? nce_warn(context, "column '%s' %s, and is left out",
                                          nce_table_label(table, j, room), reasons[j])
                               : add_column(context, self, j));
    }
    return NCE_OK;
}

/* To a formula or a function, a column of two words is binary unless its domain is named. */
static nce_status declare_pairs(nce_context *context, choosing *self)
{
    for (size_t j = 0, column; j < self->columns.count && !self->options->model; j++) {
        const char *name = self->columns.names[j], *rest = self->columns.domain;
        NCE_TRY(nce_table_find(context, self->table, name, &column));
        if (nce_table_is_pair(self->table, column) && !strchr(name, '`'))
            NCE_FORMAT(context, &self->columns.domain, "`%s`=binary%s%s", name, rest ? "," : "",
                       rest ? rest : "");
    }
    return NCE_OK;
}

/* Those in the formula or the region, in the table's order. */
static nce_status add_mentioned_columns(nce_context *context, choosing *self)
{
    const nce_fit_options *options = self->options;
    const char **labels;
    char room[NCE_LABEL_ROOM];
    NCE_NEW(context, labels, self->table->cols);
    for (size_t j = 0; j < self->table->cols; j++)
        NCE_FORMAT(context, &labels[j], "%s", nce_table_label(self->table, j, room));
    nce_parameters parameters;
    nce_scope scope = {NULL, &parameters, labels, self->table->cols};
    nce_comparison *conditions;
    size_t unused;
    NCE_TRY(nce_graph_new(context, &scope.graph));
    NCE_TRY(nce_parse_parameters(context, options->parameters ? options->parameters : "", NULL,
                                 &parameters));
    NCE_TRY(nce_parse_formula(context, &scope, "the formula", options->formula, &unused));
    scope.parameters = NULL;
    if (options->inside)
        NCE_TRY(nce_parse_conditions(context, &scope, "the region", options->inside, &conditions,
                                     &unused));
    bool *mentioned;
    NCE_NEW(context, mentioned, self->table->cols);
    for (size_t n = 0; n < scope.graph->count; n++)
        if (scope.graph->nodes[n].kind == NCE_COLUMN)
            mentioned[scope.graph->nodes[n].a] = true;
    for (size_t j = 0; j < self->table->cols; j++)
        if (mentioned[j])
            NCE_TRY(add_column(context, self, j));
    return NCE_OK;
}

static nce_status choose(nce_context *context, choosing *self)
{
    const nce_fit_options *options = self->options;
    NCE_TRY(nce_table_require_rows(context, self->table));
    NCE_NEW(context, self->columns.names, self->table->cols);
    if (options->columns) {
        const char **names;
        size_t count;
        NCE_TRY(nce_split(context, options->columns, &names, &count));
        for (size_t j = 0; j < count; j++)
            NCE_TRY(add_named(context, self, names[j]));
    } else if (options->like) {
        for (size_t j = 0; nce_result_text(options->like, nce_key_columns, j); j++)
            NCE_TRY(add_named(context, self, nce_result_text(options->like, nce_key_columns, j)));
    } else {
        NCE_TRY(options->formula ? add_mentioned_columns(context, self)
                                 : add_measurements(context, self));
    }
    if (self->columns.count == 0)
        return NCE_FAIL(context, NCE_ERROR_INPUT, "%s has no column %s", self->table->name,
                        options->formula ? "that the formula names" : "of numbers to model");
    return declare_pairs(context, self);
}

nce_status nce_choose_columns(nce_context *context, const nce_fit_options *options,
                              const nce_table *table, nce_columns *columns)
{
    choosing self = {options, table, {.domain = options->domain}};
    const nce_status status = choose(context, &self);
    *columns = self.columns;
    return status;
}

nce_status nce_fit_columns(nce_context *context, const nce_fit_options *options,
                           const nce_table *data, nce_result **list)
{
    nce_columns columns;
    NCE_TRY(nce_call_begin(context));
    nce_status status = nce_choose_columns(context, options, data, &columns);
    for (size_t j = 0; status == NCE_OK && j < columns.count; j++)
        status = nce_append_text(context, nce_key_columns, columns.names[j]);
    return nce_call_end(context, status, list);
}
