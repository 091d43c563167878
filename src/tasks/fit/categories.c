/* The categories of a column: its words, its numbers, or the letters of an alignment. */
#include "core/linalg.h"
#include "tasks/fit/options.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* A number's word has a decimal point, whatever the locale. */
static const char *word_of(double number, char room[32])
{
    snprintf(room, 32, "%.15g", number + 0.0);
    char *comma = strchr(room, ',');
    if (comma)
        *comma = '.';
    return room;
}

nce_status nce_find_categories(nce_context *context, const nce_table *table, size_t column,
                               const bool *complete, nce_categories *self)
{
    size_t count = 0;
    char room[32];
    NCE_NEW(context, self->values, table->rows);
    for (size_t i = 0; i < table->rows; i++)
        if (complete[i])
            self->values[count++] = nce_table_value(table, i, column);
    qsort(self->values, count, sizeof *self->values, nce_compare_doubles);
    for (size_t i = 0; i < count; i++)
        if (!self->count || self->values[i] > self->values[self->count - 1])
            self->values[self->count++] = self->values[i];
    NCE_NEW(context, self->words, self->count);
    for (size_t c = 0; c < self->count; c++)
        NCE_FORMAT(context, &self->words[c], "%s",
                   nce_table_is_text(table, column)
                       ? table->columns[column].levels[(size_t)self->values[c]]
                       : word_of(self->values[c], room));
    return NCE_OK;
}

/* Nucleotides are all but a tenth of the letters, if it is of those. */
nce_status nce_find_alphabet(nce_context *context, const nce_table *table, nce_columns *columns)
{
    size_t counts[UINT8_MAX + 1] = {0}, letters = 0, nucleotides = 0;
    for (size_t i = 0; i < table->rows; i++)
        for (size_t j = 0; j < table->cols; j++)
            counts[(uint8_t)*nce_table_text(table, i, j)]++;
    for (int letter = 'A'; letter <= 'Z'; letter++) {
        letters += counts[letter];
        nucleotides += strchr("ACGTUN", letter) ? counts[letter] : 0;
    }
    columns->alphabet = 10 * nucleotides < 9 * letters ? "-ACDEFGHIKLMNPQRSTVWY"
                        : counts['U'] > counts['T']    ? "-ACGU"
                                                       : "-ACGT";
    nce_categories all = {strlen(columns->alphabet)};
    NCE_NEW(context, all.words, all.count);
    for (size_t c = 0; c < all.count; c++)
        NCE_FORMAT(context, &all.words[c], "%c", columns->alphabet[c]);
    for (size_t j = 0; j < columns->count; j++)
        columns->categories[j] = all;
    return NCE_OK;
}

/* Their count, if it is none of them. We write an apostrophe before a word that is like a formula.
 */
static size_t find_word(const nce_categories *self, const char *word)
{
    for (int loosely = 0; loosely < 2; loosely++)
        for (size_t c = 0; c < self->count; c++)
            if ((loosely ? nce_compare_words : strcmp)(self->words[c],
                                                       word + (loosely && *word == '\'')) == 0)
                return c;
    /* A reader makes 1 of a column that holds only yes. */
    const int truth = strcmp(word, "1") == 0 ? 1 : strcmp(word, "0") == 0 ? 0 : -2;
    for (size_t c = 0; c < self->count; c++)
        if (nce_word_truth(self->words[c]) == truth && self->words[c][1])
            return c;
    return self->count;
}

static const char *word_at(const nce_table *table, size_t column, double value, char room[32])
{
    return nce_table_is_text(table, column) ? table->columns[column].levels[(size_t)value]
                                            : word_of(value, room);
}

static size_t find_letter(const char *alphabet, const char *word)
{
    const bool thymine = !strchr(alphabet, 'D') && (*word == 'T' || *word == 'U');
    const char *found = thymine ? strpbrk(alphabet, "TU") : strchr(alphabet, *word);
    return found && *word && !word[1] ? (size_t)(found - alphabet) : 0;
}

void nce_number_categories(const nce_columns *columns, size_t own, const nce_table *table,
                           size_t column, const nce_source *rows)
{
    enum { KNOWN = 64 };
    double values[KNOWN], numbers[KNOWN], *x = nce_source_column(rows, own);
    char room[32];
    for (size_t i = 0, count = 0; i < nce_padded(rows->rows); i++) {
        size_t k = 0;
        while (k < count && values[k] != x[i])
            k++;
        if (k == count) {
            const char *word = word_at(table, column, x[i], room);
            k = count < KNOWN ? count++ : KNOWN - 1;
            values[k] = x[i];
            numbers[k] = (double)(columns->alphabet ? find_letter(columns->alphabet, word)
                                                    : find_word(columns->categories + own, word));
        }
        x[i] = numbers[k];
    }
}

nce_status nce_save_categories(nce_context *context, nce_columns columns)
{
    double *counts;
    NCE_NEW(context, counts, columns.count);
    if (columns.alphabet)
        NCE_TRY(nce_put_text(context, nce_key_alphabet, columns.alphabet));
    for (size_t j = 0; j < columns.count; j++) {
        counts[j] = (double)columns.categories[j].count;
        for (size_t c = 0; c < columns.categories[j].count; c++)
            NCE_TRY(nce_append_text(context, nce_key_categories, columns.categories[j].words[c]));
    }
    return nce_result_rows(context->result, nce_key_categories)
               ? nce_put_vector(context, nce_key_category_counts, counts, columns.count)
               : NCE_OK;
}

/* Categories stand for their own numbers if all are numbers, and else for 0, 1 and so on. A
 * pair of numerals that the fit took for words is 0 and 1 too. */
static nce_status load_column(nce_context *context, const nce_result *fit, size_t first,
                              size_t column, nce_categories *self)
{
    const char *zero = nce_result_text(fit, nce_key_levels, 2 * column);
    bool numbers = !zero || !*zero;
    NCE_NEW(context, self->words, self->count);
    NCE_NEW(context, self->values, self->count);
    for (size_t c = 0; c < self->count; c++) {
        const char *end;
        NCE_TRY(nce_saved_text(context, fit, nce_key_categories, first + c, &self->words[c]));
        self->values[c] = nce_read_number(self->words[c], &end);
        numbers &= !*end && isfinite(self->values[c]);
    }
    for (size_t c = 0; c < self->count && !numbers; c++)
        self->values[c] = (double)c;
    return NCE_OK;
}

nce_status nce_load_categories(nce_context *context, const nce_result *fit, nce_columns *columns)
{
    const size_t total = nce_result_rows(fit, nce_key_categories);
    double *counts;
    NCE_NEW(context, columns->categories, columns->count);
    columns->alphabet = nce_result_text(fit, nce_key_alphabet, 0);
    if (!total)
        return NCE_OK;
    NCE_TRY(nce_saved_values(context, fit, nce_key_category_counts, columns->count, 1, &counts));
    for (size_t j = 0, first = 0; j < columns->count; first += columns->categories[j++].count) {
        if (counts[j] < 0 || (counts[j] == 1 && columns->given) || counts[j] != floor(counts[j]) ||
            (columns->alphabet && counts[j] != (double)strlen(columns->alphabet)) ||
            counts[j] > (double)(total - first))
            return nce_saved_damaged(context, nce_key_category_counts);
        columns->categories[j].count = (size_t)counts[j];
        NCE_TRY(load_column(context, fit, first, j, &columns->categories[j]));
    }
    return NCE_OK;
}

nce_status nce_code_category(nce_context *context, const nce_categories *self,
                             const nce_table *table, size_t row, size_t column, double *value)
{
    char room[32], label[NCE_LABEL_ROOM];
    if (isnan(*value = nce_table_value(table, row, column)))
        return NCE_OK;
    const char *word = word_at(table, column, *value, room);
    const size_t found = find_word(self, word);
    if (found < self->count) {
        *value = self->values[found];
        return NCE_OK;
    }
    return NCE_FAIL(context, NCE_ERROR_INPUT,
                    "%s: row %zu, column '%s', is '%.60s', a category that the fit never saw; it "
                    "has %zu, from '%.60s' to '%.60s'",
                    table->name, row + 1, nce_table_label(table, column, label), word, self->count,
                    self->words[0], self->words[self->count - 1]);
}
