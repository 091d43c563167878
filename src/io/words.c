/* What a column with words in it is: numbers after all, numbers with a stray word, two words that
 * stand for 0 and 1, or text. Frames and files share this. */
#include "text.h"

#include <jansson.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

typedef struct word {
    char *text;
    uint8_t mark;        /* as nce_table_set_spellings takes it */
    double value, first; /* `first` is what the first cell with it held */
    size_t cells, row;
    nce_cell_kind kind;
} word;

typedef struct column {
    const nce_words *source;
    nce_cursor cursor;
    json_t *known; /* each word's index */
    word *words, **sorted;
    const char **levels;
    size_t count, level_count;
} column;

static word *find_word(column *self, const char *text, double cell, size_t row)
{
    const json_t *known = json_object_get(self->known, text);
    word *one = self->words + (known ? (size_t)json_real_value(known) : self->count);
    if (known ||
        json_object_set_new_nocheck(self->known, text, json_real((double)self->count)) != 0)
        return known ? one : NULL;
    *one = (word){nce_tidy_word(text), .first = cell, .row = row};
    if (!one->text)
        return NULL;
    one->kind = nce_cell_read(one->text, self->source->mark, &one->value);
    return self->sorted[self->count++] = one;
}

/* Leaves the words' indices in the cells. Most repeat the last that began with the same bytes. */
static bool list_words(column *self, size_t rows)
{
    const nce_words *source = self->source;
    struct {
        const char *at;
        size_t length;
        word *word;
    } recent[256] = {{0}}, *last;
    for (size_t i = 0; i < rows; i++) {
        double *cell = source->cells + i * source->stride;
        const char *at = isnan(*cell)   ? ""
                         : source->text ? source->text->first + (size_t)*cell
                                        : source->list[(size_t)*cell];
        last = &recent[(uint8_t)(*at ? 31 * at[0] + at[1] : 0)];
        if (!last->word || strncmp(at, last->at, last->length) != 0) {
            self->cursor =
                (nce_cursor){at, source->delimiter, self->cursor.store, 0, self->cursor.room};
            const bool cut = source->text && nce_cut_cell(&self->cursor) == NCE_OK;
            last->length = 1 + (cut ? (size_t)(self->cursor.at - at) : strlen(at));
            last->at = at;
            last->word = source->text && !cut
                             ? NULL
                             : find_word(self, cut ? self->cursor.store : at, *cell, i);
        }
        if (!last->word)
            return false;
        last->word->cells++;
        *cell = (double)(last->word - self->words);
    }
    return true;
}

/* A number in any notation, such as $1,234.50; but not a date, a time or a code. */
static bool looks_like_number(const char *text)
{
    const char *at = text + strspn(text, "+-.<>$( €£"), *point = strchr(at, '.');
    bool like = *at >= '0' && *at <= '9' &&
                (!point || strcspn(point + 1, ".") > 2 || !strchr(point + 1, '.'));
    for (; like && *at; at++)
        like = ((*at | 32) < 'a' || (*at | 32) > 'z') && (!strchr("-:/", *at) || !at[1]);
    return like || !isnan(nce_cell_number(text));
}

/* The first word that is no number. 1,234 among the likes of 2.5 may be a slip, unless the user has
 * named the mark. A label must be whole and have no leading zero, or two could have one value. */
static const word *find_stray(const column *self, bool marked)
{
    bool groups = self->source->text != NULL;
    for (const word *one = self->words; one < self->words + self->count && !marked; one++)
        groups &= one->kind != NCE_PLAIN || !strchr(one->text, self->source->mark);
    for (const word *one = self->words; one < self->words + self->count; one++)
        if (one->kind == NCE_WORD || (one->kind == NCE_GROUPED && !groups) ||
            (self->source->labels &&
             (one->value - floor(one->value) > 0 || fabs(one->value) > 1e15 ||
              (one->text[0] == '0' && nce_cell_is_whole(one->text + 1)))))
            return one;
    return NULL;
}

static int by_spelling(const void *first, const void *second)
{
    const char *a = (*(word *const *)first)->text, *b = (*(word *const *)second)->text;
    return nce_compare_words(a, b) ? nce_compare_words(a, b) : strcmp(a, b);
}

/* Among other words, None is one too, as in None, Mild and Severe. */
static size_t set_levels(column *self, int (*compare)(const char *, const char *), bool truths)
{
    size_t count = 0;
    for (word **one = self->sorted; one < self->sorted + self->count; one++) {
        const char *text = (*one)->text;
        const bool absent =
            (*one)->kind == NCE_MISSING && (truths || nce_compare_words(text, "None"));
        if (!absent && (!count || compare(self->levels[count - 1], text) != 0))
            self->levels[count++] = text;
        (*one)->value = absent ? NAN : (double)count - 1;
    }
    return self->level_count = count;
}

/* Words for no and yes may be mixed, but a lone letter needs just one partner. Returns whether the
 * column is mostly numbers in some notation. */
static bool classify_words(column *self)
{
    bool truths = true, letters = false;
    size_t numbers = 0, others = 0;
    for (const word *one = self->words; one < self->words + self->count; one++)
        if (one->kind != NCE_MISSING) {
            truths = truths && nce_word_truth(one->text) >= 0;
            letters |= one->kind == NCE_WORD && !one->text[1];
            *(looks_like_number(one->text) ? &numbers : &others) += one->cells;
        }
    qsort(self->sorted, self->count, sizeof(word *), by_spelling);
    const size_t count =
        set_levels(self, self->source->labels ? strcmp : nce_compare_words, truths);
    const char *first = self->levels[0], *second = self->levels[1];
    const bool pair = truths && count == 2 && nce_word_truth(first) != nce_word_truth(second);
    if (!pair && (!truths || letters || self->source->labels))
        return (count == 2 || set_levels(self, strcmp, false)) && numbers >= others &&
               (count != 2 || !isnan(fmax(nce_cell_number(first), nce_cell_number(second))));
    for (word *one = self->words; one < self->words + self->count; one++)
        one->value = one->kind == NCE_MISSING ? NAN : (double)nce_word_truth(one->text);
    self->level_count = pair ? 2 : 0;
    self->levels[pair && nce_word_truth(first)] = first;
    self->levels[!pair || !nce_word_truth(first)] = second;
    return false;
}

/* Where the cells' values will not show how they were written: numerals, and words that were
 * folded. */
static nce_status keep_spellings(nce_context *context, const column *self, nce_table *table,
                                 size_t index)
{
    const char *spellings[UINT8_MAX];
    size_t count = 0;
    bool any = false;
    for (word *one = self->words; one < self->words + self->count; one++) {
        if (isnan(one->value))
            continue;
        if (!self->level_count)
            one->mark =
                nce_numeral_mark(one->text, one->text + strlen(one->text), self->source->mark);
        else if (strcmp(one->text, self->levels[(size_t)one->value]) != 0 && count < UINT8_MAX)
            spellings[(one->mark = (uint8_t)++count) - 1] = one->text;
        any |= one->mark != 0;
    }
    NCE_AUTO_FREE uint8_t *marks = any ? malloc(nce_table_rows(table)) : NULL;
    if (!marks)
        return any ? nce_out_of_memory(context, nce_table_name(table)) : NCE_OK;
    for (size_t i = 0; i < nce_table_rows(table); i++)
        marks[i] = self->words[(size_t)self->source->cells[i * self->source->stride]].mark;
    return nce_table_set_spellings(context, table, index, marks, spellings, count);
}

static nce_status interpret(nce_context *context, column *self, nce_table *table, size_t index)
{
    const nce_text *text = self->source->text;
    const word *stray = find_stray(self, nce_context_layout(context)->decimal);
    char problem[256] = "";
    if (stray && classify_words(self))
        snprintf(problem, sizeof problem, "%s %zu has '%.*s'%s", text ? "line" : "row",
                 text ? nce_line_number(text, text->first + (size_t)stray->first) : stray->row + 1,
                 nce_shown_length(stray->text), stray->text,
                 isnan(nce_cell_number(stray->text))
                     ? ""
                     : ", unlike the other numbers; --decimal names a file's decimal mark");
    if (self->level_count)
        NCE_TRY(nce_table_set_levels(context, table, index, self->levels, self->level_count,
                                     *problem ? problem : NULL));
    NCE_TRY(keep_spellings(context, self, table, index));
    for (size_t i = 0, step = self->source->stride; i < nce_table_rows(table); i++)
        self->source->cells[i * step] = self->words[(size_t)self->source->cells[i * step]].value;
    return NCE_OK;
}

nce_status nce_interpret_words(nce_context *context, const nce_words *words, nce_table *table,
                               size_t index)
{
    const size_t rows = nce_table_rows(table);
    column self = {words, .known = json_object()};
    self.words = calloc(rows + 1, sizeof *self.words);
    self.sorted = calloc(rows + 1, sizeof(word *));
    self.levels = calloc(rows + 2, sizeof *self.levels);
    const nce_status status =
        self.known && self.words && self.sorted && self.levels && list_words(&self, rows)
            ? interpret(context, &self, table, index)
            : nce_out_of_memory(context, nce_table_name(table));
    json_decref(self.known);
    free(self.cursor.store);
    for (size_t w = 0; w < self.count; w++)
        free(self.words[w].text);
    free(self.words);
    free(self.sorted);
    free(self.levels);
    return status;
}
