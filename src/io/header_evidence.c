/* Names or values? A record is judged by how well its cells fit the columns below them. */
#include "text.h"

#include <math.h>
#include <string.h>

/* The records in [first, end) that have this word in the column. */
static size_t count_word(const nce_head *head, size_t first, size_t end, size_t column,
                         const char *word)
{
    size_t count = 0;
    for (size_t r = first; r < end; r++)
        count += nce_compare_words(nce_head_cell(head, r, column), word) == 0;
    return count;
}

static bool is_word(const char *cell)
{
    double value;
    return nce_cell_read(cell, '.', &value) == NCE_WORD && isnan(nce_cell_number(cell));
}

typedef struct evidence {
    size_t names, rare; /* words above numbers; and above a few others that recur */
    size_t values;      /* words that recur */
    size_t words, numbers, whole;
    size_t bare;   /* whole where none below is */
    size_t unlike; /* bare, or far from all below */
} evidence;

static void add_evidence(const nce_head *head, size_t record, size_t column, evidence *self)
{
    const char *cell = nce_head_cell(head, record, column);
    size_t numbers = 0, whole = 0, words = 0, repeats = 0;
    double low = INFINITY, high = -INFINITY;
    for (size_t r = record + 1; r < nce_sample_end(head, record); r++) {
        const char *below = nce_head_cell(head, r, column);
        const double value = nce_cell_number(below);
        const bool word = isnan(value) && is_word(below);
        low = fmin(low, value);
        high = fmax(high, value);
        numbers += isnan(value) ? 0 : 1;
        whole += nce_cell_is_whole(below);
        words += word;
        repeats += word && count_word(head, record + 1, r, column, below) > 0;
    }
    const double value = nce_cell_number(cell);
    const bool bare = numbers && !whole && nce_cell_is_whole(cell);
    self->words += is_word(cell);
    if (numbers >= words && !isnan(value)) {
        self->numbers++;
        self->whole += nce_cell_is_whole(cell);
        self->bare += bare;
        self->unlike += bare || (numbers && (value < 2 * low - high || value > 2 * high - low));
    } else if (numbers >= words) {
        self->names += is_word(cell) || strcmp(cell, "Na") == 0; /* sodium */
    } else if (*cell && count_word(head, record + 1, head->count, column, cell)) {
        self->values++;
    } else {
        self->rare += *cell && 4 * repeats > 3 * words;
    }
}

/* How a record's numbers run: one way, or in equal steps, or as a count from 0, 1 or a year. */
typedef enum trend { FLAT, UNEVEN, ONE_WAY, EVEN, COUNTING } trend;

static trend trend_of(const nce_head *head, size_t record, size_t width)
{
    double first = NAN, last = NAN, least = INFINITY, most = -INFINITY;
    for (size_t j = 0; j < width; j++) {
        const double value = nce_cell_number(nce_head_cell(head, record, j));
        least = fmin(least, value - last);
        most = fmax(most, value - last);
        first = isnan(first) ? value : first;
        last = isnan(value) ? last : value;
    }
    if (least > most)
        return first == 0 ? COUNTING : ONE_WAY;
    if (least <= 0 && most >= 0)
        return least == most ? FLAT : UNEVEN;
    if (least == 1 && most == 1 && (first == 0 || first == 1 || first > 1000))
        return COUNTING;
    return most - least < 1e-6 * fabs(most) && last - first != most ? EVEN : ONE_WAY;
}

/* Numbers can name columns, as pandas' 0, 1, 2 do, or years and wavelengths. */
static nce_answer numbers_are_names(const nce_head *head, size_t record, size_t width,
                                    const evidence *found)
{
    const size_t below = nce_sample_end(head, record) - record - 1;
    const trend own = trend_of(head, record, width);
    size_t alike = 0;
    for (size_t r = record + 1; r <= record + below; r++)
        alike += trend_of(head, r, width) >= own;
    const bool whole = found->whole == found->numbers, several = found->numbers > 1;
    const bool unlike = found->unlike == found->numbers, bare = found->bare == found->numbers;
    const bool patterned = own >= EVEN && (!several || 2 * alike < below);
    const bool odd = unlike && below > 20 && own > FLAT && (whole || found->numbers > 2);
    if (!found->numbers || !below || found->values)
        return NCE_NO;
    if (patterned && (bare || (unlike && several && below > 4) || (found->numbers > 5 && !alike)))
        return NCE_YES;
    if ((whole && unlike && found->names) || (odd && bare && several && own == ONE_WAY))
        return NCE_YES;
    return patterned || odd || (whole && found->names + found->rare) ? NCE_UNKNOWN : NCE_NO;
}

/* The share of a column's cells that are new, if all are words or whole numbers from 0 up. */
double nce_share_of_ids(const nce_head *head, size_t first_row, size_t column)
{
    double ids = 0, rows = 0;
    for (size_t r = first_row; r < nce_sample_end(head, first_row); r++, rows++) {
        const char *cell = nce_head_cell(head, r, column);
        const bool id = is_word(cell) || (nce_cell_is_whole(cell) && *cell != '-');
        ids = id ? ids + !count_word(head, first_row, r, column, cell) : -HUGE_VAL;
    }
    return ids / rows;
}

/* An index mostly counts; or its ids are words, or rise, or lie evenly from near zero up. */
bool nce_is_index(const nce_head *head, size_t first_row, size_t column)
{
    double last = NAN, low = INFINITY, high = 0, total = 0, rows = 0, steps = 0, falls = 0;
    for (size_t r = first_row; r < nce_sample_end(head, first_row); r++, rows++) {
        const double value = nce_cell_number(nce_head_cell(head, r, column));
        steps += value == last + 1;
        falls += value < last;
        total += last = value;
        low = fmin(low, value);
        high = fmax(high, value);
    }
    const bool even = low * (rows + 16) <= 8 * high && 3 * total > rows * high;
    const double ids = nce_share_of_ids(head, first_row, column);
    return 4 * steps > 3 * rows || (falls == 0 && ids == 1) || (even && ids > 0.3);
}

/* A record that shows nothing either way is a header if it has a word, and ends with no gap. */
nce_answer nce_is_header(const nce_head *head, size_t record, size_t width)
{
    evidence found = {0};
    width = width < NCE_SAMPLE_COLUMNS ? width : NCE_SAMPLE_COLUMNS;
    for (size_t j = 0; j < width; j++)
        add_evidence(head, record, j, &found);
    const size_t values = found.values + found.numbers, rare = found.numbers ? 0 : found.rare;
    const bool indexed = !*nce_head_cell(head, record, 0) && nce_is_index(head, record + 1, 0) &&
                         !is_word(nce_head_cell(head, record + 1, 0)) && record + 2 < head->count;
    if (indexed || found.names + rare > values)
        return NCE_YES;
    if (found.words && !values)
        return *nce_head_cell(head, record, width - 1) ? NCE_YES : NCE_UNKNOWN;
    return numbers_are_names(head, record, width, &found);
}
