/* The readings that a text's first lines allow: its delimiter, its header and its decimal mark. If
 * two are plausible and give different numbers, the text is refused. */
#include "text.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

static nce_status refuse(const nce_text *text, const char *line, const char *readings)
{
    return NCE_FAIL(text->context, NCE_ERROR_INPUT, "%s: line %zu, '%.*s', %s", text->path,
                    nce_line_number(text, line), nce_shown_length(line), line, readings);
}

/* The records of the usual width; and to break a tie, how like numbers their cells are. */
static double score(const nce_head *head)
{
    const size_t usual = nce_usual_count(head);
    double records = 0, cells = 1, numbers = 0;
    for (size_t r = 0; r < head->count && usual > 1; r++) {
        records += head->records[r].count == usual;
        for (size_t j = 0; j < usual && j < NCE_SAMPLE_COLUMNS; j++, cells++) {
            const char *cell = nce_head_cell(head, r, j);
            const double wordlike = strpbrk(cell, "\";\t") ? 0 : 0.2;
            numbers += !*cell || !isnan(nce_cell_number(cell)) ? 1 : wordlike;
        }
    }
    return records + round(20 * numbers / cells) / 21;
}

/* A label may hold spaces and commas, which part it only from an id that comes before it. */
static bool splits_labels(const nce_head *head)
{
    const size_t first = head->count / 2, usual = nce_usual_count(head);
    bool prose = head->cursor.delimiter == ' ', even = true;
    for (size_t r = first; r < head->count; r++) {
        prose |= nce_is_phrase(head, r) && head->records[r].used > 1;
        even &= head->records[r].count == usual;
    }
    const bool marked = nce_cell_is_whole(nce_head_cell(head, first, 0)) ||
                        nce_share_of_ids(head, first, usual - 1) < 1;
    return even && (!prose || (marked && nce_share_of_ids(head, first, 0) == 1));
}

static nce_status choose_delimiter(const nce_text *text, nce_head *head, char *best)
{
    double most = 0;
    *best = NCE_NO_DELIMITER;
    for (const char *one = "\t;,| "; *one; one++) {
        const nce_status status = nce_head_cut(text, text->first, *one, NCE_SAMPLE_RECORDS, head);
        NCE_TRY(status == NCE_ERROR_INPUT ? NCE_OK : status);
        const double points = text->labels && !splits_labels(head) ? 0 : score(head);
        const bool outranked = *one == ' ' && most > 0 && (*best == '\t' || text->labels);
        if (points > most && !outranked && 2 * points >= (double)head->count) {
            most = points;
            *best = *one;
        }
    }
    return NCE_OK;
}

/* numpy writes its header as a comment. */
static nce_status read_head(const nce_text *text, char delimiter, nce_head *head, nce_reading *self)
{
    const size_t most = text->labels ? SIZE_MAX : (size_t)2 * NCE_SAMPLE_RECORDS;
    NCE_TRY(nce_head_cut(text, text->first, delimiter, most, head));
    if (head->count == 0)
        return NCE_FAIL(text->context, NCE_ERROR_INPUT, "%s has no rows", text->path);
    nce_find_header(text, head, self);
    if (!head->comment || text->labels || nce_is_header(head, 0, self->width) != NCE_NO)
        return NCE_OK;
    const nce_reading plain = *self;
    const char *rows = head->start;
    const nce_status status = nce_head_cut(text, head->comment, delimiter, most, head);
    NCE_TRY(status == NCE_ERROR_INPUT ? NCE_OK : status);
    nce_find_header(text, head, self);
    if (status == NCE_OK && self->header == 0 && !self->shift && head->records->start < rows &&
        nce_is_header(head, 0, self->width) == NCE_YES && self->ambiguous == SIZE_MAX)
        return NCE_OK;
    *self = plain;
    return nce_head_cut(text, text->first, delimiter, most, head);
}

/* Whether each line is one number, whose commas or spaces only look like delimiters. Two columns of
 * 0 and 1 are taken as that. */
static bool are_numbers(const nce_head *head, size_t first, char mark, bool *ragged)
{
    bool numbers = true, bits = mark != ',';
    for (const nce_record *one = head->records + first; one < head->records + head->count; one++) {
        char line[64];
        double value;
        snprintf(line, sizeof line, "%.*s", nce_shown_length(one->start), one->start);
        numbers &= nce_cell_read(line, (char)(mark ? mark : '.'), &value) != NCE_WORD ||
                   (!mark && !isnan(nce_cell_number(line)));
        *ragged |= one->count != head->records[first].count || (*line && strstr(line + 1, " 0"));
        bits &= strlen(line) == 3 && strspn(line, "01,") == 3;
    }
    return first < head->count && numbers && !bits;
}

static nce_status settle_one_column(const nce_text *text, nce_head *head, nce_reading *self)
{
    const char mark = nce_context_layout(text->context)->decimal;
    const size_t row = self->first_row - (self->ambiguous != SIZE_MAX && self->first_row);
    const bool named = self->header < row && head->records[self->header].used > 1;
    bool ragged = false;
    if (!strchr(", ", self->delimiter) || !are_numbers(head, row, mark, &ragged) ||
        (named && !(ragged && self->delimiter == ' ') &&
         (mark == '.' || !nce_is_phrase(head, self->header))) ||
        (self->shift && !ragged && strcmp(nce_head_cell(head, row, 0), "1") == 0))
        return NCE_OK;
    const nce_record *line = &head->records[row];
    const bool one_name =
        row && !line->gaps && line[-1].count == 1 && !nce_is_phrase(head, row - 1);
    if (ragged || one_name || mark == self->delimiter)
        return read_head(text, NCE_NO_DELIMITER, head, self);
    char readings[256];
    snprintf(readings, sizeof readings, "could be one number, or %s and %s in two columns. Give %s",
             nce_head_cell(head, row, 0), nce_head_cell(head, row, 1),
             mark ? "--delimiter=none or --delimiter=,"
                  : "--decimal=, if the comma marks decimals, and else --decimal=.");
    return self->delimiter == ' ' ? NCE_OK : refuse(text, line->start, readings);
}

/* A cell that is a number under one mark alone votes for it. Programs that write bare numbers
 * between commas or spaces do not group thousands. */
static nce_status choose_mark(const nce_text *text, nce_cursor *cursor, nce_reading *self)
{
    const char *open = NULL;
    char readings[256];
    size_t points = 0, commas = 0;
    for (size_t lines = 0; *cursor->at && (lines < NCE_SAMPLE_RECORDS || points == commas);
         lines += !nce_next_cell(&cursor->at, self->delimiter)) {
        const char *start = cursor->at = nce_skip_blanks(cursor->at, self->delimiter);
        double point = NAN, comma = NAN;
        cursor->stored = 0;
        const nce_status status = nce_cut_cell(cursor);
        NCE_TRY(status == NCE_ERROR_MEMORY ? nce_cursor_fail(text, cursor, status) : NCE_OK);
        cursor->at +=
            status == NCE_OK ? 0 : strcspn(start, "\r\n"); /* a comment, or a later error */
        if (status == NCE_OK && strpbrk(cursor->store, ".,")) {
            nce_cell_read(cursor->store, '.', &point);
            nce_cell_read(cursor->store, ',', &comma);
        }
        const bool bare = strchr(", ", self->delimiter) && *start != '"' && fabs(point) < 1000;
        points +=
            !isnan(point) && cursor->store[cursor->stored - 2] != '.' && (isnan(comma) || bare);
        commas += !isnan(comma) && isnan(point);
        if (!open && !isnan(point + comma))
            snprintf(readings, sizeof readings,
                     "has a number that is %g with --decimal=. and %g with --decimal=, so give one "
                     "of those",
                     point, comma);
        open = open || isnan(point + comma) ? open : start;
    }
    self->mark = commas > points ? ',' : '.';
    return points == commas && open ? refuse(text, open, readings) : NCE_OK;
}

nce_status nce_choose_reading(const nce_text *text, nce_head *head, nce_reading *self)
{
    const nce_text_layout given =
        text->labels ? (nce_text_layout){.decimal = '.'} : *nce_context_layout(text->context);
    char delimiter = given.delimiter;
    if (!delimiter)
        NCE_TRY(choose_delimiter(text, head, &delimiter));
    NCE_TRY(read_head(text, delimiter, head, self));
    if (!given.delimiter && !text->labels)
        NCE_TRY(settle_one_column(text, head, self));
    const char *ambiguity =
        text->labels ? "could be a header, and then a label is missing. If it is a label, "
                       "put a line that says label above it"
                     : "could be the header, or a row or title. Give --header=yes or --header=no";
    if (self->ambiguous != SIZE_MAX)
        return refuse(text, head->records[self->ambiguous].start, ambiguity);
    if (self->first_row == head->count)
        return NCE_FAIL(text->context, NCE_ERROR_INPUT, "%s has a header, but no rows", text->path);
    self->mark = (char)(given.decimal ? given.decimal : '.');
    nce_cursor cursor = {self->start, self->delimiter};
    const char *hint =
        self->delimiter == ',' ? strchr(self->start, '"') : strpbrk(self->start, ".,");
    const nce_status status = given.decimal || !hint ? NCE_OK : choose_mark(text, &cursor, self);
    free(cursor.store);
    return status;
}
