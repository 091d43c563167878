/* Which columns of a table are no measurements: text, identifiers, and those that are empty. */
#include "core/linalg.h"
#include "core/table.h"

#include <ctype.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { FEWEST_ROWS = 10, MOST_ROWS = 20000 };

typedef enum naming { PLAIN_NAME, LIKE_A_COUNTER, LIKE_AN_ID } naming;

static bool is_listed(const char *word, size_t length, const char *list)
{
    char key[80];
    snprintf(key, sizeof key, " %.*s ", (int)length, word);
    return strstr(list, key) != NULL;
}

/* The word id must stand apart, or follow a noun for what a row is, since acid ends with it too. */
static naming naming_of(const char *name)
{
    static const char nouns[] = " case customer item passenger participant patient person record "
                                "respondent row sample student subj subject trial unit user ";
    char letters[64];
    size_t length = 0, first = 0, last = 0; /* where the first word ends, and the last begins */
    for (const unsigned char *at = (const unsigned char *)name; *at && length < sizeof letters;
         at++) {
        const bool letter = isalpha(*at) || *at > 127;
        if (letter && length &&
            ((!isalpha(at[-1]) && at[-1] < 128) || (islower(at[-1]) && isupper(*at)))) {
            first = first ? first : length;
            last = length;
        }
        if (letter)
            letters[length++] = (char)tolower(*at);
    }
    const bool suffixed = length > 2 && memcmp(letters + length - 2, "id", 2) == 0;
    if (is_listed(letters + last, length - last, " id uid uuid guid ") ||
        is_listed(letters, first, " id ") || (suffixed && is_listed(letters, length - 2, nouns)))
        return LIKE_AN_ID;
    const bool numbered = is_listed(letters + last, length - last, " no nr num number ");
    return is_listed(letters, numbered ? last : length, nouns) ||
                   is_listed(letters, length, " index idx nr no seqn unnamed ")
               ? LIKE_A_COUNTER
               : PLAIN_NAME;
}

/* An index or a clock, which may have gaps or begin again. */
static bool moves_in_equal_steps(const double *x, size_t n)
{
    for (size_t quarter = 1; quarter < 4; quarter++) {
        const double step = x[n * quarter / 4] - x[n * quarter / 4 - 1];
        size_t equal = 0, back = 0;
        for (size_t i = 1; i < n && 50 * back <= n; i++) {
            equal += fabs(x[i] - x[i - 1] - step) < 1e-3 * fabs(step);
            back += !((x[i] - x[i - 1]) * step > 0);
        }
        if (50 * back <= n && 4 * equal >= 3 * (n - 1))
            return true;
    }
    return false;
}

/* Among n measurements in a range of R whole numbers, about n² / 2R pairs would be equal. */
static bool are_ids(double *x, size_t n, naming name)
{
    size_t falls = 0, distinct = 1;
    for (size_t i = 0; i < n; i++) {
        if (x[i] != floor(x[i]))
            return false;
        falls += i && x[i] < x[i - 1];
    }
    qsort(x, n, sizeof *x, nce_compare_doubles);
    for (size_t i = 1; i < n; i++)
        distinct += x[i] > x[i - 1];
    const double ties = (double)n * (double)n / (2 * (x[n - 1] - x[0] + 1));
    if (name != PLAIN_NAME)
        return distinct > 2 && (name == LIKE_AN_ID || distinct == n || !falls);
    return distinct == n && n >= FEWEST_ROWS && ties > (falls ? 12 : 5);
}

static bool is_identifier(const nce_table *self, size_t column, double *x)
{
    const char *name = nce_table_column_name(self, column);
    const naming kind = name ? naming_of(name) : PLAIN_NAME;
    size_t n = 0, turns = 0, repeats = 0;
    bool whole = true;
    for (size_t i = 0; i < self->rows && i < MOST_ROWS; i++) {
        x[n] = nce_table_value(self, i, column);
        if (isnan(x[n]))
            continue;
        whole &= x[n] == floor(x[n]);
        turns += n > 1 && !((x[n] - x[n - 1]) * (x[n - 1] - x[n - 2]) > 0);
        repeats += n && x[n] == x[0];
        if (++n == 100 && kind == PLAIN_NAME && turns > 10 && (!whole || repeats))
            return false; /* most columns are cleared by their first rows */
    }
    return n > 2 && ((n >= FEWEST_ROWS && moves_in_equal_steps(x, n)) || are_ids(x, n, kind));
}

static bool is_empty(const nce_table *self, size_t column)
{
    size_t row = 0;
    while (row < self->rows && isnan(nce_table_value(self, row, column)))
        row++;
    return row == self->rows;
}

bool nce_table_is_truth(const nce_table *self, size_t column)
{
    return nce_table_is_pair(self, column) &&
           nce_word_truth(self->columns[column].levels[0]) == 0 &&
           nce_word_truth(self->columns[column].levels[1]) == 1;
}

size_t nce_most_words(const nce_table *self, size_t limit)
{
    return nce_min(limit, nce_max(FEWEST_ROWS, self->rows / 2));
}

/* A column that is mostly numbers is taken, and its stray word is an error later. */
nce_status nce_table_sift(nce_context *context, const nce_table *self, nce_sieve sieve,
                          const char **reasons)
{
    static const char IDENTIFIER[] = "is an identifier or a clock";
    double *values = malloc(MOST_ROWS * sizeof *values);
    size_t taken = 0;
    if (!values)
        return nce_no_memory(context, self->name);
    for (size_t j = 0; j < self->cols; j++) {
        const bool text = nce_table_is_text(self, j);
        if (text && sieve.words)
            reasons[j] = self->is_alignment ||
                                 self->columns[j].level_count <= nce_most_words(self, sieve.words)
                             ? NULL
                             : "holds too many words for categories";
        else if (nce_table_is_pair(self, j))
            reasons[j] = sieve.pairs || nce_table_is_truth(self, j) ? NULL : "holds two words";
        else if (text)
            reasons[j] = self->columns[j].problem ? NULL : "holds text";
        else
            reasons[j] = is_empty(self, j)                                   ? "is empty"
                         : !sieve.counters && is_identifier(self, j, values) ? IDENTIFIER
                                                                             : NULL;
        taken += !reasons[j];
    }
    for (size_t j = 0; j < self->cols && !taken; j++)
        reasons[j] = reasons[j] == IDENTIFIER ? NULL : reasons[j];
    free(values);
    return NCE_OK;
}

nce_status nce_table_gather(nce_context *context, const nce_table *self, const size_t *rows,
                            size_t row_count, const size_t *columns, size_t cols, nce_table *copy)
{
    double *values;
    nce_column *described = NULL;
    NCE_NEW(context, values, row_count * cols);
    if (self->columns)
        NCE_NEW(context, described, cols);
    for (size_t j = 0; described && j < cols; j++) {
        described[j] = self->columns[columns ? columns[j] : j];
        described[j].marks = rows ? NULL : described[j].marks;
    }
    for (size_t i = 0; i < row_count; i++)
        for (size_t j = 0; j < cols; j++)
            values[i * cols + j] =
                nce_table_value(self, rows ? rows[i] : i, columns ? columns[j] : j);
    *copy = nce_table_view(self->name, values, NCE_FLOAT64, row_count, cols, cols);
    copy->columns = described;
    return NCE_OK;
}
