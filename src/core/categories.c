#include "core/categories.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* A different value or spelling among the cells. */
typedef struct spelling {
    double value;
    uint8_t mark;
    const char *word;
    struct spelling *same; /* the first, in the column's order, that is the same category */
    size_t code;
} spelling;

typedef struct listing {
    nce_cell_list cells;
    bool keeps_case, ignores_case;
    spelling *all, **sorted;
    size_t count;
} listing;

/* A whole number is the same with or without decimals, since programs add and drop them. It has a
 * decimal point, whatever the locale. */
static nce_status spell_number(nce_context *context, const nce_cell_list *cells, spelling *one)
{
    char room[NCE_LABEL_ROOM], *word;
    const double size = fabs(one->value);
    const bool whole = size == floor(size);
    if (size > 0x1p53)
        return NCE_FAIL(context, NCE_ERROR_INPUT,
                        "%s: column '%s' has %.17g, which is too large to be told from its "
                        "neighbours as a category; put a letter before such codes",
                        cells->table->name, nce_table_label(cells->table, cells->column, room),
                        one->value);
    NCE_FORMAT(context, &one->word, whole || one->mark >= 16 ? "%s%.*s%.*f" : "%s%.*s%.*g",
               one->value < 0 ? "-" : "", one->mark % 16, "000000000000000",
               whole             ? 0
               : one->mark >= 16 ? one->mark / 16
                                 : 15,
               size);
    if ((word = strchr(one->word, ',')) != NULL)
        *word = '.';
    return NCE_OK;
}

static nce_status spell(nce_context *context, const nce_cell_list *cells, spelling *one)
{
    if (!nce_table_is_text(cells->table, cells->column))
        return spell_number(context, cells, one);
    const nce_column *column = &cells->table->columns[cells->column];
    if (!(one->value >= 0 && one->value < (double)column->level_count))
        return NCE_FAIL(context, NCE_ERROR_USAGE,
                        "%s has a cell that is none of its column's words", cells->table->name);
    const char *level = column->levels[(size_t)one->value],
               *own = one->mark ? column->spellings[one->mark - 1] : NULL;
    one->word = own && nce_compare_words(own, level) == 0 ? own : level;
    return NCE_OK;
}

static uint8_t mark_at(const listing *self, size_t row)
{
    const nce_table *piece = nce_table_piece(self->cells.table, &row);
    const nce_column *column = piece->columns ? &piece->columns[self->cells.column] : NULL;
    return column && column->marks && (self->keeps_case || !column->levels) ? column->marks[row]
                                                                            : 0;
}

/* Gives each cell the number of its spelling. */
static nce_status find_spellings(nce_context *context, listing *self, double *codes)
{
    const nce_cell_list *cells = &self->cells;
    const size_t most =
        nce_table_is_text(cells->table, cells->column)
            ? nce_min(cells->count,
                      2 * (cells->table->columns[cells->column].level_count + UINT8_MAX))
            : cells->count;
    size_t bits = 1, *slots;
    while ((size_t)1 << bits <= 2 * most)
        bits++;
    NCE_NEW(context, self->all, most + 1);
    NCE_NEW(context, self->sorted, most + 1);
    NCE_NEW(context, slots, (size_t)1 << bits);
    for (size_t i = 0; i < cells->count; i++) {
        const size_t row = cells->rows ? cells->rows[i] : i;
        const spelling own = {nce_table_value(cells->table, row, cells->column) + 0.0,
                              mark_at(self, row)};
        if (isnan(codes[i] = own.value))
            continue;
        uint64_t key;
        memcpy(&key, &own.value, sizeof key);
        size_t slot = ((key ^ key >> 32) + own.mark) * 0x9e3779b97f4a7c15 >> (64 - bits);
        while (slots[slot] && (self->all[slots[slot] - 1].value != own.value ||
                               self->all[slots[slot] - 1].mark != own.mark))
            slot = (slot + 1) % ((size_t)1 << bits);
        if (!slots[slot]) {
            NCE_ASSERT(self->count <= most);
            *(self->sorted[self->count] = &self->all[self->count]) = own;
            NCE_TRY(spell(context, cells, &self->all[self->count]));
            slots[slot] = ++self->count;
        }
        codes[i] = (double)slots[slot] - 1;
    }
    return NCE_OK;
}

static int by_value(const void *first, const void *second)
{
    const spelling *a = *(spelling *const *)first, *b = *(spelling *const *)second;
    return a->value != b->value ? (a->value > b->value) - (a->value < b->value) : a->mark - b->mark;
}

static int by_word(const void *first, const void *second)
{
    const char *a = (*(spelling *const *)first)->word, *b = (*(spelling *const *)second)->word;
    return nce_compare_words(a, b) ? nce_compare_words(a, b) : strcmp(a, b);
}

static nce_status join_spellings(nce_context *context, const listing *self)
{
    char room[NCE_LABEL_ROOM];
    spelling **sorted = self->sorted;
    qsort(sorted, self->count, sizeof(spelling *), by_word);
    for (size_t first = 0, end; first < self->count; first = end) {
        spelling *earliest = sorted[first];
        for (end = first + 1;
             end < self->count && nce_compare_words(sorted[first]->word, sorted[end]->word) == 0;
             end++) {
            const bool differs = strcmp(sorted[first]->word, sorted[end]->word) != 0;
            if (differs && self->keeps_case)
                break;
            if (differs && !self->ignores_case)
                return NCE_FAIL(context, NCE_ERROR_INPUT,
                                "%s: column '%s' has both '%.60s' and '%.60s'. Give "
                                "--letter-case=ignore if they are one category, or "
                                "--letter-case=keep if they are two",
                                self->cells.table->name,
                                nce_table_label(self->cells.table, self->cells.column, room),
                                sorted[first]->word, sorted[end]->word);
            earliest = by_value(&sorted[end], &earliest) < 0 ? sorted[end] : earliest;
        }
        for (size_t s = first; s < end; s++)
            sorted[s]->same = earliest;
    }
    return NCE_OK;
}

nce_status nce_list_categories(nce_context *context, nce_cell_list cells, const char *letter_case,
                               nce_categories *self, double *codes)
{
    listing state = {cells, letter_case && strcmp(letter_case, "keep") == 0,
                     letter_case && strcmp(letter_case, "ignore") == 0};
    if (letter_case && !state.keeps_case && !state.ignores_case)
        return NCE_FAIL(context, NCE_ERROR_USAGE, "--letter-case is ignore or keep");
    if (!codes)
        NCE_NEW(context, codes, cells.count);
    NCE_TRY(find_spellings(context, &state, codes));
    NCE_TRY(join_spellings(context, &state));
    qsort(state.sorted, state.count, sizeof(spelling *), by_value);
    *self = (nce_categories){0};
    NCE_NEW(context, self->words, state.count);
    NCE_NEW(context, self->values, state.count);
    for (spelling **one = state.sorted; one < state.sorted + state.count; one++) {
        if ((*one)->same != *one)
            continue;
        const double last = self->count ? self->values[self->count - 1] : -INFINITY;
        self->values[self->count] =
            (*one)->value > last ? (*one)->value : last + fmax(1e-300, 4e-16 * fabs(last));
        self->words[(*one)->code = self->count++] = (*one)->word;
    }
    for (size_t i = 0; i < cells.count; i++)
        codes[i] = isnan(codes[i]) ? NAN : (double)state.all[(size_t)codes[i]].same->code;
    return NCE_OK;
}

static double number_in(const char *word)
{
    const char *end;
    const double value = nce_read_number(word, &end);
    return *end || end == word ? NAN : value;
}

/* The ways in which a word may stand for a category, from the strictest on. We write an apostrophe
 * before a word that is like a formula. A frame may have made a number of a numeral, and a reader
 * makes 1 of a column that holds only yes. */
enum { EXACTLY, WITH_APOSTROPHE, IN_ANY_CASE, AS_NUMBER, AS_TRUTH, WAYS };

static bool stands_for(int way, const char *word, const char *category, size_t count)
{
    switch (way) {
    case EXACTLY: return strcmp(word, category) == 0;
    case WITH_APOSTROPHE: return *word == '\'' && strcmp(word + 1, category) == 0;
    case IN_ANY_CASE: return nce_compare_words(word, category) == 0;
    case AS_NUMBER: return number_in(word) == number_in(category);
    default:
        return nce_word_truth(word) >= 0 && nce_word_truth(word) == nce_word_truth(category) &&
               (count == 2 || (category[1] && !isnan(number_in(word))));
    }
}

/* It takes the first way that leads to just one. */
static size_t find_word(char *const *categories, size_t count, const char *word, bool keeps_case)
{
    for (int way = EXACTLY; way < WAYS; way++) {
        size_t matches = 0, found = count;
        for (size_t c = count; c-- > 0 && !(way == IN_ANY_CASE && keeps_case);)
            if (stands_for(way, word, categories[c], count)) {
                found = c;
                matches++;
            }
        if (matches)
            return matches == 1 || way == EXACTLY ? found : count;
    }
    return count;
}

nce_status nce_code_categories(nce_context *context, nce_cell_list cells, const char *letter_case,
                               const nce_categories *known, double *codes, const char **unknown)
{
    nce_categories own;
    char **tidy; /* an older model's may not be */
    NCE_TRY(nce_list_categories(context, cells, "keep", &own, codes));
    NCE_NEW(context, tidy, known->count);
    for (size_t c = 0; c < known->count; c++) {
        char *word = nce_tidy_word(known->words[c]);
        tidy[c] = word ? (char *)nce_format(context, "%s", word) : NULL;
        free(word);
        if (!tidy[c])
            return nce_no_memory(context, cells.table->name);
    }
    for (size_t c = 0; c < own.count; c++)
        own.values[c] = (double)find_word(tidy, known->count, own.words[c],
                                          letter_case && strcmp(letter_case, "keep") == 0);
    *unknown = NULL;
    for (size_t i = 0; i < cells.count; i++) {
        if (isnan(codes[i]))
            continue;
        const size_t c = (size_t)codes[i];
        codes[i] = own.values[c];
        *unknown = !*unknown && codes[i] == (double)known->count ? own.words[c] : *unknown;
    }
    return NCE_OK;
}
