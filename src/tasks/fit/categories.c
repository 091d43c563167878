/* The categories of a model's columns: an alignment's alphabet, the rows' codes, and their entries.
 */
#include "tasks/fit/options.h"

#include <math.h>
#include <string.h>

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

size_t nce_find_letter(const char *alphabet, const char *word)
{
    const bool thymine = !strchr(alphabet, 'D') && (*word == 'T' || *word == 'U');
    const char *found = thymine ? strpbrk(alphabet, "TU") : strchr(alphabet, *word);
    return found && *word && !word[1] ? (size_t)(found - alphabet) : 0;
}

nce_status nce_code_column(nce_context *context, const nce_columns *columns, size_t own,
                           nce_cell_list cells, double *codes, const char **unknown)
{
    nce_categories letters;
    if (!columns->alphabet)
        return nce_code_categories(context, cells, columns->letter_case, &columns->categories[own],
                                   codes, unknown);
    *unknown = NULL;
    NCE_TRY(nce_list_categories(context, cells, "keep", &letters, codes));
    for (size_t c = 0; c < letters.count; c++)
        letters.values[c] = (double)nce_find_letter(columns->alphabet, letters.words[c]);
    for (size_t i = 0; i < cells.count; i++)
        codes[i] = letters.values[(size_t)codes[i]];
    return NCE_OK;
}

nce_status nce_store_categories(nce_context *context, const nce_columns *columns, size_t own,
                                nce_cell_list cells, bool as_values, const nce_source *rows)
{
    const nce_categories *known = &columns->categories[own];
    nce_allocation *mark = nce_memory_mark(context);
    double *x = nce_source_column(rows, own);
    const char *unknown;
    NCE_TRY(nce_code_column(context, columns, own, cells, x, &unknown));
    for (size_t i = 0; as_values && i < rows->rows; i++)
        x[i] = isnan(x[i]) ? NAN : known->values[nce_min((size_t)x[i], known->count - 1)];
    for (size_t i = rows->rows; i < nce_padded(rows->rows); i++)
        x[i] = x[i - 1];
    nce_memory_release(context, mark);
    return NCE_OK;
}

nce_status nce_save_categories(nce_context *context, nce_columns columns)
{
    double *counts, *values;
    size_t total = 0;
    for (size_t j = 0; j < columns.count; j++)
        total += columns.categories[j].count;
    NCE_NEW(context, counts, columns.count);
    NCE_NEW(context, values, total);
    for (size_t j = 0, first = 0; j < columns.count && columns.given;
         first += columns.categories[j++].count)
        for (size_t c = 0; c < columns.categories[j].count; c++)
            values[first + c] = columns.categories[j].values[c];
    if (total && columns.given)
        NCE_TRY(nce_put_vector(context, nce_key_category_values, values, total));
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

/* An older file has no values. There, categories stand for their own numbers if all are numbers,
 * and else for 0, 1 and so on; a pair of numerals that the fit took for words is 0 and 1 too. */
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
    const double *saved = nce_result_values(fit, nce_key_category_values);
    if (saved && nce_result_rows(fit, nce_key_category_values) >= first + self->count)
        memcpy(self->values, saved + first, self->count * sizeof *saved);
    return NCE_OK;
}

nce_status nce_load_categories(nce_context *context, const nce_result *fit, nce_columns *columns)
{
    const size_t total = nce_result_rows(fit, nce_key_categories);
    double *counts;
    NCE_NEW(context, columns->categories, columns->count);
    columns->alphabet = nce_result_text(fit, nce_key_alphabet, 0);
    columns->letter_case = nce_result_text(fit, nce_key_letter_case, 0);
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
