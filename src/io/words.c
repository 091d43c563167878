/* What a column with words in it is: numbers after all, numbers with a stray word, two words that
 * stand for 0 and 1, or text. Frames and files share this. */
#include "text.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

typedef struct word {
    const char *text;
    size_t index; /* in the list */
    size_t cells, first_row;
    nce_cell_kind kind;
    double value;
} word;

typedef struct column {
    const nce_words *source;
    size_t rows, count;
    word *words;
    const char **levels;
    size_t level_count;
    double *values; /* for each index */
} column;

/* A number in any notation, such as $1,234.50; but not a date, a time or a code. */
static bool looks_like_number(const char *text)
{
    const char *at = text + strspn(text, "+-.<>$( €£"), *point = strchr(at, '.');
    if (!isnan(nce_cell_number(text)) || *at < '0' || *at > '9')
        return !isnan(nce_cell_number(text));
    for (; *at; at++)
        if (((*at | 32) >= 'a' && (*at | 32) <= 'z') || (strchr("-:/", *at) && at[1]))
            return false;
    return !point || strcspn(point + 1, ".") > 2 || !strchr(point + 1, '.');
}

/* 1,234 among the likes of 2.5 may be a slip, unless the user has named the mark. */
static void read_words(nce_context *context, const column *self)
{
    const nce_words *source = self->source;
    bool fractions = !source->text;
    for (size_t w = 0; w < self->count; w++) {
        word *one = &self->words[w];
        *one = (word){source->list[w], w, .first_row = SIZE_MAX};
        one->kind = nce_cell_read(one->text, source->mark, &one->value);
        fractions |= one->kind == NCE_PLAIN && strchr(one->text, source->mark) &&
                     !nce_context_layout(context)->decimal;
    }
    for (size_t w = 0; w < self->count && fractions; w++)
        self->words[w].kind = self->words[w].kind == NCE_GROUPED ? NCE_WORD : self->words[w].kind;
    for (size_t i = self->rows; i-- > 0;) {
        const double index = source->cells[i * source->stride];
        if (index >= 0 && index < (double)self->count) {
            self->words[(size_t)index].cells++;
            self->words[(size_t)index].first_row = i;
        }
    }
}

static int by_spelling(const void *first, const void *second)
{
    const word *a = first, *b = second;
    return strcmp(a->text, b->text);
}

static int by_value(const void *first, const void *second)
{
    const word *a = first, *b = second;
    return a->kind != b->kind ? (int)a->kind - (int)b->kind
                              : (a->value > b->value) - (a->value < b->value);
}

/* Labels are numbers only if they are whole, and no two spellings have one value. */
static bool take_numbers(const column *self)
{
    for (const word *one = self->words; one < self->words + self->count; one++)
        if (one->kind == NCE_WORD || (self->source->labels && one->value - floor(one->value) > 0))
            return false;
    if (self->source->labels)
        qsort(self->words, self->count, sizeof *self->words, by_value);
    for (const word *one = self->words; one < self->words + self->count; one++) {
        if (self->source->labels && one > self->words && one->value == one[-1].value &&
            by_spelling(one, one - 1) != 0)
            return false;
        self->values[one->index] = one->value;
    }
    return true;
}

static int truth_of(const word *self)
{
    return self->kind == NCE_WORD                 ? nce_word_truth(self->text)
           : self->value == 0 || self->value == 1 ? (int)self->value
                                                  : -1;
}

/* Among other words, None is one too, as in None, Mild and Severe. */
static bool is_absent(const word *self)
{
    return self->kind == NCE_MISSING && nce_compare_words(self->text, "None") != 0;
}

/* Words for yes and no, in any mixture. A lone letter may mean other things, so it needs a partner.
 */
static bool take_truths(column *self)
{
    const word *seen[2] = {NULL, NULL};
    bool letters = false, mixed = false;
    for (const word *one = self->words; one < self->words + self->count; one++) {
        const int truth = truth_of(one);
        self->values[one->index] = one->kind == NCE_MISSING ? NAN : (double)truth;
        if (one->kind == NCE_MISSING)
            continue;
        if (truth < 0)
            return false;
        letters |= one->kind == NCE_WORD && !one->text[1];
        mixed |= seen[truth] && nce_compare_words(seen[truth]->text, one->text) != 0;
        seen[truth] = seen[truth] ? seen[truth] : one;
    }
    const bool both = seen[0] && seen[1];
    if ((letters && (mixed || !both)) || (self->source->labels && (mixed || !both)))
        return false;
    for (; both && self->level_count < 2; self->level_count++)
        self->levels[self->level_count] = seen[self->level_count]->text;
    return true;
}

/* Two words in any letter case, of which the later in the alphabet is 1. */
static bool take_pair(column *self)
{
    const char *pair[2] = {NULL, NULL};
    for (const word *one = self->words; one < self->words + self->count; one++) {
        self->values[one->index] = NAN;
        if (is_absent(one))
            continue;
        const size_t side = pair[0] && nce_compare_words(pair[0], one->text) != 0;
        pair[side] = pair[side] ? pair[side] : one->text;
        if (one->kind == NCE_PLAIN || nce_compare_words(pair[side], one->text) != 0)
            return false;
        self->values[one->index] = (double)side;
    }
    if (!pair[1] || self->source->labels)
        return false;
    const size_t turned = nce_compare_words(pair[0], pair[1]) > 0;
    for (size_t w = 0; w < self->count && turned; w++)
        self->values[w] = 1 - self->values[w];
    for (; self->level_count < 2; self->level_count++)
        self->levels[self->level_count] = pair[self->level_count ^ turned];
    return true;
}

/* Returns the first stray word, if the column is mostly numbers in some notation. */
static const word *take_text(column *self)
{
    const word *stray = NULL;
    size_t numbers = 0, others = 0;
    for (const word *one = self->words; one < self->words + self->count; one++) {
        const size_t count = self->level_count;
        if (!is_absent(one) && (!count || strcmp(self->levels[count - 1], one->text) != 0))
            self->levels[self->level_count++] = one->text;
        self->values[one->index] = is_absent(one) ? NAN : (double)self->level_count - 1;
        if (one->kind != NCE_MISSING)
            *(one->kind != NCE_WORD || looks_like_number(one->text) ? &numbers : &others) +=
                one->cells;
        stray =
            one->kind == NCE_WORD && (!stray || one->first_row < stray->first_row) ? one : stray;
    }
    return stray && stray->cells && numbers >= others ? stray : NULL;
}

static void describe(const nce_words *source, const word *stray, char *problem, size_t room)
{
    char shown[64];
    snprintf(shown, sizeof shown, "%.60s", stray->text);
    shown[nce_utf8_length(shown)] = '\0';
    snprintf(problem, room, "%s %zu has '%s'%s", source->text ? "line" : "row",
             source->text ? nce_line_number(source->text, source->rows[stray->first_row])
                          : stray->first_row + 1,
             shown,
             isnan(nce_cell_number(shown)) || !source->text ? ""
             : source->mark == '.'
                 ? ", though the decimal mark seems to be a point; --decimal names it"
                 : ", though the decimal mark seems to be a comma; --decimal names it");
}

static nce_status interpret(nce_context *context, column *self, nce_table *table, size_t index)
{
    const nce_words *source = self->source;
    const word *stray = NULL;
    char problem[256];
    read_words(context, self);
    if (!take_numbers(self)) {
        qsort(self->words, self->count, sizeof *self->words, by_spelling);
        stray = take_truths(self) || take_pair(self) ? NULL : take_text(self);
    }
    for (size_t i = 0; i < self->rows; i++) {
        double *cell = &source->cells[i * source->stride];
        *cell = *cell >= 0 && *cell < (double)self->count ? self->values[(size_t)*cell] : NAN;
    }
    if (stray)
        describe(source, stray, problem, sizeof problem);
    return self->level_count ? nce_table_set_levels(context, table, index, self->levels,
                                                    self->level_count, stray ? problem : NULL)
                             : NCE_OK;
}

nce_status nce_interpret_words(nce_context *context, const nce_words *words, nce_table *table,
                               size_t index)
{
    column self = {words,
                   nce_table_rows(table),
                   words->count,
                   calloc(words->count + 1, sizeof *self.words),
                   calloc(words->count + 1, sizeof *self.levels),
                   .values = calloc(words->count + 1, sizeof *self.values)};
    const nce_status status = self.words && self.levels && self.values
                                  ? interpret(context, &self, table, index)
                                  : nce_out_of_memory(context, nce_table_name(table));
    free(self.words);
    free(self.levels);
    free(self.values);
    return status;
}

nce_status nce_read_words(nce_context *context, nce_table *table, size_t index,
                          const char *const *words, size_t count, double *cells, bool labels)
{
    return nce_interpret_words(context, &(nce_words){words, count, cells, 1, labels, '.'}, table,
                               index);
}
