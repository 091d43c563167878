/* Which rows' responses were only seen to be above or below their values. */
#include "tasks/fit/fit.h"

static const char *const OPTIONS[] = {"--right-censored", "--left-censored"};

/* Those of the table's columns that a condition names. */
static nce_status mark_columns(nce_context *context, const nce_table *table, const char *text,
                               bool *marks)
{
    nce_scope scope;
    nce_comparison *conditions;
    NCE_TRY(nce_scope_of_table(context, table, &scope));
    NCE_TRY(nce_parse_conditions(context, &scope, "the condition of censoring", text, &conditions,
                                 &(size_t){0}));
    nce_expression_mark_columns(scope.expression, table->cols, marks);
    return NCE_OK;
}

nce_status nce_mark_censoring_columns(nce_context *context, const nce_fit_options *options,
                                      const nce_table *table, bool *marks)
{
    const char *texts[] = {options->right_censored, options->left_censored};
    for (size_t side = 0; side < 2; side++)
        if (texts[side])
            NCE_TRY(mark_columns(context, table, texts[side], marks));
    return NCE_OK;
}

/* Words for no and yes are 0 and 1. The order of any others would be a guess. */
static nce_status store_column(nce_context *context, const nce_table *table, size_t column,
                               const size_t *kept, size_t count, double *x)
{
    char room[NCE_LABEL_ROOM];
    for (size_t i = 0; i < count; i++) {
        const char *word = nce_table_text(table, kept[i], column);
        x[i] = word ? nce_word_truth(word) : nce_table_value(table, kept[i], column);
        if (word && x[i] < 0)
            return NCE_FAIL(context, NCE_ERROR_INPUT,
                            "%s: row %zu, column '%s', is '%.60s', but a condition of censoring "
                            "needs numbers, or words for no and yes",
                            table->name, kept[i] + 1, nce_table_label(table, column, room), word);
    }
    return NCE_OK;
}

/* Lists the rows in which the condition holds, unless all do. */
static nce_status find_rows(nce_context *context, const nce_table *table, const char *text,
                            const bool *marks, const size_t *kept, size_t **rows, size_t *count)
{
    char room[NCE_LABEL_ROOM];
    const char **names;
    nce_source values;
    nce_space space;
    size_t cols = 0;
    NCE_NEW(context, names, table->cols);
    for (size_t j = 0; j < table->cols; j++)
        cols += marks[j];
    if (!cols)
        return NCE_FAIL(context, NCE_ERROR_USAGE, "the condition '%.60s' names no column", text);
    NCE_TRY(nce_source_new(context, NCE_COLUMNS, *count, cols, &values));
    for (size_t j = 0, next = 0; j < table->cols; next += marks[j++])
        if (marks[j]) {
            NCE_FORMAT(context, &names[next], "%s", nce_table_label(table, j, room));
            NCE_TRY(
                store_column(context, table, j, kept, *count, nce_source_column(&values, next)));
        }
    NCE_TRY(nce_space_parse(context, NULL, text, NULL, names, cols, &space));
    return nce_space_find(context, &space, &values, rows, count);
}

/* A condition on the response itself, as y>=10 is, includes the value. */
static nce_status add_side(nce_context *context, const nce_table *table, const char *text, int sign,
                           size_t response, const size_t *kept, const nce_source *source)
{
    bool *marks;
    size_t *rows, count = source->rows;
    NCE_NEW(context, marks, table->cols);
    NCE_TRY(mark_columns(context, table, text, marks));
    NCE_TRY(find_rows(context, table, text, marks, kept, &rows, &count));
    for (size_t t = 0; t < count; t++) {
        const size_t i = count < source->rows ? rows[t] : t;
        if (source->censored[i] != NCE_SEEN)
            return NCE_FAIL(context, NCE_ERROR_INPUT, "%s: row %zu is censored on both sides",
                            table->name, kept[i] + 1);
        source->censored[i] = sign * (marks[response] ? NCE_AT_OR_ABOVE : NCE_ABOVE);
    }
    return NCE_OK;
}

static nce_status read_sides(nce_context *context, const char *const texts[2],
                             const nce_density *density, const nce_table *table, const size_t *kept,
                             nce_source *rows)
{
    const nce_domain *domain = density->space.domains;
    size_t response;
    if (nce_responses(&density->space) != 1 ||
        !(nce_is_linear(domain) || domain->kind == NCE_COUNT))
        return NCE_FAIL(context, NCE_ERROR_USAGE,
                        "%s needs one response, which is a measurement or a count",
                        OPTIONS[!texts[0]]);
    NCE_TRY(nce_table_find(context, table, *density->columns, &response));
    NCE_NEW(context, rows->censored, rows->stride);
    for (int side = 0; side < 2; side++)
        if (texts[side])
            NCE_TRY(add_side(context, table, texts[side], 1 - 2 * side, response, kept, rows));
    return NCE_OK;
}

nce_status nce_read_censoring(nce_context *context, nce_fit_input *input)
{
    const char *const texts[] = {input->options->right_censored, input->options->left_censored};
    const nce_domain *domain = input->density.space.domains;
    if (!texts[0] && !texts[1])
        return NCE_OK;
    NCE_TRY(read_sides(context, texts, &input->density, input->table, input->kept, &input->data));
    size_t count = 0;
    for (size_t i = 0; i < input->data.rows; i++) {
        const nce_censoring own = (nce_censoring)input->data.censored[i];
        const double y = nce_source_column(&input->data, 0)[i];
        const nce_domain part = nce_domain_beyond(*domain, y, own);
        count += own != NCE_SEEN;
        if (own != NCE_SEEN && !(part.low < part.high) &&
            !(part.low == part.high && (part.kind == NCE_COUNT || nce_is_atom(&part, y))))
            return NCE_FAIL(
                context, NCE_ERROR_INPUT,
                "%s: row %zu is censored at %g, and the domain has nothing beyond that. "
                "Give the --domain that the response would have if none were censored",
                input->table->name, input->kept[i] + 1, y);
    }
    return nce_put_number(context, nce_key_censored_rows, (double)count);
}

nce_status nce_censor_as_fitted(nce_context *context, const nce_result *fit,
                                const nce_density *density, const nce_table *table,
                                const size_t *kept, nce_source *rows)
{
    const char *const texts[] = {nce_result_text(fit, nce_key_right_censored, 0),
                                 nce_result_text(fit, nce_key_left_censored, 0)};
    bool *marks;
    NCE_NEW(context, marks, table->cols);
    const nce_fit_options options = {.right_censored = texts[0], .left_censored = texts[1]};
    if ((!texts[0] && !texts[1]) ||
        nce_mark_censoring_columns(context, &options, table, marks) != NCE_OK)
        return NCE_OK;
    return read_sides(context, texts, density, table, kept, rows);
}
