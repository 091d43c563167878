/* Text into cells, by RFC 4180. A quote within a cell that does not begin with one is a letter. */
#include "text.h"

#include <stdlib.h>
#include <string.h>

const char *nce_next_line(const char *at)
{
    at += strcspn(at, "\r\n");
    nce_next_cell(&at, NCE_NO_DELIMITER);
    return at;
}

size_t nce_line_number(const nce_text *text, const char *at)
{
    size_t line = 1;
    for (const char *start = text->first; start + strcspn(start, "\r\n") < at; line++)
        start = nce_next_line(start);
    return line;
}

int nce_shown_length(const char *line)
{
    size_t length = strcspn(line, "\r\n");
    for (length = length < 60 ? length : 60; (line[length] & 0xc0) == 0x80;)
        length--;
    return (int)length;
}

/* Among the rows, # must stand alone and in a single cell: it may begin a value, such as #N/A. */
bool nce_is_comment(const char *line, char delimiter)
{
    return line[0] == '#' && (line[1] == ' ' || nce_ends_line(line[1])) &&
           (delimiter == ' ' || !memchr(line, delimiter, strcspn(line, "\r\n")));
}

static bool reserve(void *array, size_t *room, size_t needed, size_t size)
{
    void *larger = needed <= *room ? NULL : reallocarray(*(void **)array, 2 * needed, size);
    *(void **)array = larger ? larger : *(void **)array;
    *room = larger ? 2 * needed : *room;
    return needed <= *room;
}

static bool ends_cell(char byte, char delimiter)
{
    return byte == delimiter || nce_ends_line(byte) || (delimiter == ' ' && byte == '\t');
}

nce_status nce_cut_cell(nce_cursor *self)
{
    const bool quoted = *self->at == '"';
    const char *at = self->at + quoted, *end = at, delimiter = self->delimiter;
    while (quoted ? *end && (*end != '"' || end[1] == '"') : !ends_cell(*end, delimiter))
        end += quoted && *end == '"' ? 2 : 1;
    self->fault = "opens a quote that is never closed";
    if (quoted && !*end)
        return NCE_ERROR_INPUT;
    const char *next = delimiter == ' ' ? end + quoted : nce_skip_blanks(end + quoted, delimiter);
    self->fault = "has a stray quote";
    if (!ends_cell(*next, delimiter))
        return NCE_ERROR_INPUT;
    while (!quoted && end > at && (end[-1] == ' ' || end[-1] == '\t'))
        end--;
    if (!reserve(&self->store, &self->room, self->stored + (size_t)(end - at) + 1, 1))
        return NCE_ERROR_MEMORY;
    char *out = self->store + self->stored;
    for (; at < end; *out++ = (char)(*at == '\r' ? '\n' : *at), at++)
        at += quoted && (*at == '"' || (at[0] == '\r' && at[1] == '\n'));
    *out++ = '\0';
    self->stored = (size_t)(out - self->store);
    self->at = next;
    return NCE_OK;
}

nce_status nce_cursor_fail(const nce_text *text, const nce_cursor *self, nce_status status)
{
    return status == NCE_ERROR_MEMORY
               ? nce_out_of_memory(text->context, text->path)
               : NCE_FAIL(text->context, status, "%s: line %zu %s", text->path,
                          nce_line_number(text, self->at), self->fault);
}

static nce_status cut_record(nce_head *self, nce_record *record)
{
    nce_cursor *cursor = &self->cursor;
    *record = (nce_record){cursor->at, .first = self->cell_count, .gaps = record->gaps};
    cursor->at = nce_skip_blanks(cursor->at, cursor->delimiter);
    do {
        if (!reserve(&self->cells, &self->cell_room, self->cell_count + 1, sizeof *self->cells))
            return NCE_ERROR_MEMORY;
        const size_t cell = self->cells[self->cell_count++] = cursor->stored;
        NCE_TRY(nce_cut_cell(cursor));
        record->count++;
        record->used = cursor->store[cell] ? record->count : record->used;
    } while (nce_next_cell(&cursor->at, cursor->delimiter));
    record->end = cursor->at;
    if (!reserve(&self->records, &self->record_room, self->count + 1, sizeof *record))
        return NCE_ERROR_MEMORY;
    if (record->used)
        self->records[self->count++] = *record;
    record->gaps = record->used ? 0 : record->gaps + 1;
    return NCE_OK;
}

/* Above a table any # begins a comment, but for a spreadsheet's errors, such as #DIV/0!. */
static bool is_top_comment(const nce_text *text, const char *line)
{
    const size_t code = *line == '#' ? strspn(line + 1, "ADEFILMNRUV/0") : 0;
    const bool error = code > 2 && (line[2] == '/' || strspn(line + code + 1, "!?"));
    return text->labels ? nce_is_comment(line, ' ') : *line == '#' && !error;
}

nce_status nce_head_cut(const nce_text *text, const char *from, char delimiter, size_t most,
                        nce_head *self)
{
    nce_cursor *cursor = &self->cursor;
    *cursor = (nce_cursor){from, delimiter, cursor->store, 0, cursor->room};
    self->cell_count = self->count = 0;
    self->comment = NULL;
    self->start = from + strspn(from, "\r\n");
    for (nce_record record = {0}; *cursor->at && self->count < most;) {
        const char *line = cursor->at;
        const bool top = from == text->first && self->count == 0;
        if (top ? is_top_comment(text, line) : nce_is_comment(line, delimiter)) {
            cursor->at = nce_next_line(line);
            self->comment = top ? line + 1 : self->comment;
            self->start = top ? cursor->at + strspn(cursor->at, "\r\n") : self->start;
            continue;
        }
        const nce_status status = cut_record(self, &record);
        NCE_TRY(status == NCE_OK ? nce_context_progress(text->context, "reading", 0)
                                 : nce_cursor_fail(text, cursor, status));
    }
    return NCE_OK;
}

void nce_head_free(nce_head *self)
{
    free(self->cursor.store);
    free(self->cells);
    free(self->records);
}

const char *nce_head_cell(const nce_head *self, size_t record, size_t column)
{
    return record < self->count && column < self->records[record].count
               ? self->cursor.store + self->cells[self->records[record].first + column]
               : "";
}

/* A tie goes to the later one, since titles come first. */
size_t nce_usual_count(const nce_head *self)
{
    size_t usual = 0, most = 0;
    for (size_t r = 0; r < self->count && r < NCE_SAMPLE_RECORDS; r++) {
        size_t votes = 0;
        for (size_t s = 0; s <= r; s++)
            votes += self->records[s].count == self->records[r].count;
        usual = votes >= most ? self->records[r].count : usual;
        most = votes >= most ? votes : most;
    }
    return usual;
}
