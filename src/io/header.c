/* Where the table lies: below any titles and its header, and beside any index. */
#include "text.h"

#include <math.h>
#include <string.h>

enum { MOST_TITLES = 50 };
static const size_t NONE = SIZE_MAX;

/* A title is a phrase, even where a comma in it makes it as wide as the table. */
bool nce_is_phrase(const nce_head *head, size_t record)
{
    const nce_record *line = &head->records[record];
    return line->used == 1 ? strchr(nce_head_cell(head, record, 0), ' ') != NULL
                           : head->cursor.delimiter != ' ' && *line->start != '"' &&
                                 memmem(line->start, (size_t)(line->end - line->start), ", ", 2);
}

static bool is_full(const nce_record *line, size_t width)
{
    return line->count >= width && line->used <= width;
}

/* Whether a record has a cell for each column; R leaves out the one above its row names. */
static bool could_name(const nce_head *head, size_t record, size_t width)
{
    const nce_record *line = &head->records[record];
    if (line->count + 1 != width)
        return is_full(line, width) &&
               (line->used > 1 || width == 1 || (width == 2 && !nce_is_phrase(head, record)));
    return record + 1 < head->count && is_full(line + 1, width) && !nce_is_phrase(head, record) &&
           (nce_is_index(head, record + 1, 0) || (*line->start == '"' && *line[1].start == '"'));
}

/* A record of another width is a title, or a damaged row if it begins with a number. */
static nce_answer is_above_values(const nce_head *head, size_t record, size_t width)
{
    if (is_full(&head->records[record], width))
        return nce_is_header(head, record, width);
    const bool number = !isnan(nce_cell_number(nce_head_cell(head, record, 0)));
    const bool spaced = record + 1 < head->count && head->records[record + 1].gaps;
    return !number || spaced || could_name(head, record, width) ? NCE_YES : NCE_NO;
}

/* The header is the first record that could be one, in the last block above `values`, unless it is
 * only a title. What follows it, such as a line of units, stays in the table and is refused there.
 */
static void pick_header(const nce_head *head, size_t values, nce_reading *self)
{
    const nce_record *lines = head->records;
    for (size_t r = 0; r < values; r++) {
        const bool fits = could_name(head, r, self->width), first = self->header == NONE;
        const bool thin = !first && lines[self->header].used == 1 && lines[self->header].count > 1;
        const bool replaces = !first && fits && *nce_head_cell(head, r, 0) != '#' &&
                              (lines[r].gaps || (thin && lines[r].used > 1) ||
                               (nce_is_phrase(head, self->header) && !nce_is_phrase(head, r)));
        const bool damaged = !fits && r + 1 == values && lines[r].used > 1 &&
                             self->delimiter != ' ' && !nce_is_phrase(head, r) &&
                             values < head->count && !lines[values].gaps;
        if (first ? !damaged : replaces) {
            self->header = fits ? r : NONE;
            self->first_row = r + 1;
        }
    }
}

static void find_rows(const nce_head *head, nce_answer given, nce_reading *self)
{
    size_t r = 0;
    nce_answer verdict = NCE_YES;
    while (r < head->count && r < MOST_TITLES &&
           (verdict = is_above_values(head, r, self->width)) == NCE_YES)
        r++;
    pick_header(head, verdict == NCE_YES ? 1 : r, self);
    const size_t row = self->first_row, header = self->header;
    const bool spaced = header != NONE && row < head->count && head->records[row].gaps;
    const bool titled =
        spaced && (nce_is_phrase(head, header) || (self->delimiter == ' ' && self->width > 1));
    const bool open = row == r && (header == NONE || titled);
    if (given == NCE_NO) {
        self->first_row -=
            header != NONE && !titled && is_full(&head->records[header], self->width);
        self->header = NONE;
    } else if (open && (verdict == NCE_UNKNOWN || (given == NCE_YES && !titled))) {
        self->header = self->first_row++;
        self->ambiguous = given == NCE_YES ? NONE : row;
    } else if (titled && self->width == 1 && given == NCE_UNKNOWN) {
        self->ambiguous = header; /* below a header, the blank line would be a missing row */
    }
}

/* Labels begin where the right number of them is left, with the empty rows or else without. A
 * first label that looks like a header may be one, above a list that is short. */
static bool count_labels(const nce_text *text, const nce_head *head, bool bare, nce_reading *self)
{
    size_t gaps = 0, names = 0;
    for (size_t r = 1; r < head->count; r++)
        gaps += head->records[r].gaps;
    for (size_t r = 0; r < head->count && r < MOST_TITLES && names < 2; r++) {
        const nce_answer verdict = is_above_values(head, r, self->width);
        const bool solid = head->count - r == text->labels, zero = verdict == NCE_UNKNOWN;
        if ((solid || head->count - r + gaps == text->labels) &&
            is_full(&head->records[r], self->width)) {
            const bool odd =
                zero ? solid && gaps == 1
                     : verdict == NCE_YES && nce_share_of_ids(head, r + 1, self->width - 1) < 1;
            self->header = r > 0 && could_name(head, r - 1, self->width) ? r - 1 : NONE;
            self->first_row = r;
            self->least_empty = solid ? NONE : 1;
            self->ambiguous = odd && !names && !bare ? r : NONE;
            if (self->ambiguous == NONE || zero)
                return true;
        }
        const size_t below = r + 1 < head->count ? head->records[r + 1].gaps : 0;
        const bool number = zero && nce_cell_number(nce_head_cell(head, r, self->width - 1)) > 1;
        names += verdict == NCE_NO || number ? 2 : !below && !nce_is_phrase(head, r);
        gaps -= below;
    }
    return self->ambiguous != NONE;
}

/* pandas gives its index no name, and calls it Unnamed: 0 once it has read it back. */
static void find_index(const nce_head *head, nce_reading *self)
{
    const bool named = self->header != NONE;
    self->index = self->shift = named && head->records[self->header].count + 1 == self->width;
    for (; self->index + 1 < self->width; self->index++) {
        const char *name = nce_head_cell(head, self->header, self->index - self->shift);
        const bool unnamed = named && (!*name || strncmp(name, "Unnamed: 0", 10) == 0);
        const size_t level = self->index + !*nce_head_cell(head, self->header, self->index + 1);
        if (!unnamed || !nce_is_index(head, self->first_row, level))
            break;
    }
}

void nce_find_header(const nce_text *text, const nce_head *head, nce_reading *self)
{
    const nce_answer given = nce_context_layout(text->context)->header;
    const size_t usual = nce_usual_count(head), sampled = nce_sample_end(head, 0);
    size_t spaced = 0;
    *self = (nce_reading){head->cursor.delimiter, .width = 1, .header = NONE, .ambiguous = NONE};
    for (const nce_record *line = head->records; line < head->records + sampled; line++) {
        self->width = line->used > self->width && line->used <= usual ? line->used : self->width;
        spaced += line->gaps > 0;
    }
    const bool double_spaced = sampled > 4 && spaced + 2 >= sampled;
    self->least_empty = self->width > 1 ? self->width : usual > 1 || double_spaced ? 2 : 1;
    const bool counted = text->labels && count_labels(text, head, given == NCE_NO, self);
    if (!counted)
        find_rows(head, text->labels ? NCE_UNKNOWN : given, self);
    find_index(head, self);
    const size_t row = self->first_row;
    const bool below = !counted && row > 0 && self->header + 1 == row;
    self->start = below ? head->records[row - 1].end : head->start;
    if (row < head->count && !below && (counted || row > 0))
        self->start = head->records[row].start;
}
