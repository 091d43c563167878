/* From a text to a table, in parts that threads read side by side. A part begins at a line's start.
 * If that was within quotes, or anything is wrong, all is read again as one part. */
#include "text.h"
#include "number.h"

#include <math.h>
#include <omp.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

enum { MOST_PARTS = 64, THREAD_BYTES = 1 << 20, TRIAL_BYTES = 1 << 14, HUGE_PAGE = 1 << 21 };

typedef struct part {
    _Alignas(64) nce_cursor cursor;
    const char *end;
    size_t first, room, rows; /* its place in the table, and how many rows it has read */
    size_t filled;            /* up to the last that is not empty */
    nce_status status;
    char fault[80];
} part;

typedef struct body {
    const nce_text *text;
    const nce_reading *reading;
    size_t cols, rows;
    double *cells;
    uint8_t *marks; /* of numerals, column by column */
    size_t room;
    _Atomic bool *wordy, *marked, grown, cancelled;
    int count;
    part parts[MOST_PARTS];
} body;

/* Whether it ends with 0, or begins with one that is no unit. As a product, that is one branch,
 * which is seldom taken. */
static bool may_be_padded(const char *first, const char *end, int mark)
{
    return (end[-1] ^ '0') * ((*first ^ '0') | (first[1] == mark)) == 0;
}

static void mark_numeral(body *self, size_t row, size_t column, const char *first, const char *end)
{
    const uint8_t mark = nce_numeral_mark(first, end, self->reading->mark);
    if (mark)
        self->marks[column * self->room + row] = mark;
    if (mark && !self->marked[column])
        self->marked[column] = true;
}

/* A column with a word in it is wordy: from the next pass on, its cells hold their offsets. */
static nce_status read_other(body *self, nce_cursor *cursor, size_t row, size_t column,
                             double *value)
{
    *value = (double)(cursor->at - self->text->first);
    cursor->stored = 0;
    NCE_TRY(nce_cut_cell(cursor));
    if (column >= self->cols || self->wordy[column])
        return NCE_OK;
    if (nce_cell_read(cursor->store, self->reading->mark, value) > NCE_PLAIN)
        self->wordy[column] = self->grown = true;
    mark_numeral(self, row, column, cursor->store, cursor->store + strlen(cursor->store));
    return NCE_OK;
}

static nce_status read_row(body *self, part *own)
{
    const nce_reading reading = *self->reading;
    const char delimiter = reading.delimiter, *start = own->cursor.at;
    const int mark = reading.mark == delimiter ? 256 : reading.mark;
    const size_t cols = self->cols, row = own->first + own->rows;
    double *cells = self->cells + row * cols, spare;
    const char *at = nce_skip_blanks(start, delimiter);
    size_t count = 0, used = 0;
    do {
        const size_t j = count++ - reading.index;
        double *value = j < cols ? cells + j : &spare;
        const char *end = j < cols && self->wordy[j] ? NULL : nce_scan_number(at, mark, value);
        if (end && (*end == delimiter || nce_ends_line(*end))) {
            if (end - at > 1 && may_be_padded(at, end, mark) && j < cols)
                mark_numeral(self, row, j, at, end);
            used = count;
            at = end;
            continue;
        }
        own->cursor.at = at;
        NCE_TRY(read_other(self, &own->cursor, row, j, value));
        used = *own->cursor.store ? count : used;
        at = own->cursor.at;
    } while (nce_next_cell(&at, delimiter));
    const bool quoted = reading.width == 1 && *start == '"' && reading.least_empty != SIZE_MAX;
    own->cursor.at = at;
    if (!used && !quoted && count < reading.least_empty)
        return NCE_OK;
    if (used && (count < reading.width || used > reading.width)) {
        snprintf(own->fault, sizeof own->fault, "has %zu cell%s, but the table has %zu column%s",
                 count, count == 1 ? "" : "s", reading.width, reading.width == 1 ? "" : "s");
        own->cursor.fault = own->fault;
        own->cursor.at = start;
        return NCE_ERROR_INPUT;
    }
    for (size_t j = 0; !used && j < cols; j++)
        cells[j] = NAN;
    own->rows++;
    own->filled = used || quoted ? own->rows : own->filled;
    return NCE_OK;
}

static nce_status read_part(body *self, part *own)
{
    const char *first = own->cursor.at, *due = first;
    for (const char **at = &own->cursor.at; *at < own->end && !self->cancelled;) {
        if (own == self->parts && *at >= due) {
            const double done = (double)(*at - first) / (double)(own->end - first);
            self->cancelled = nce_context_progress(self->text->context, "reading", done) != NCE_OK;
            due = own->end - *at > THREAD_BYTES ? *at + THREAD_BYTES : own->end;
        }
        if (**at == '#' && nce_is_comment(*at, own->cursor.delimiter))
            *at = nce_next_line(*at);
        else
            NCE_TRY(read_row(self, own));
    }
    return NCE_OK;
}

/* A row takes a line; and a byte for each cell, unless it is an empty one among labels. */
static size_t count_room(const body *self, const char *at, const char *end)
{
    const size_t most = (size_t)(end - at) / (self->text->labels ? 1 : self->reading->width);
    size_t lines = at < end && !strchr("\r\n", end[-1]);
    for (const char *mark = "\n\r"; *mark; mark++)
        for (const char *one = at; (one = memchr(one, *mark, (size_t)(end - one))) != NULL; one++)
            lines += *mark == '\n' || one[1] != '\n';
    return lines <= most ? lines : most + 1;
}

static bool make_room(body *self, const char *end)
{
    const char *at = self->reading->start;
    size_t rows = 0;
    for (int p = 0; p < self->count; at = self->parts[p++].end) {
        const char *middle = at + (end - at) / (self->count - p),
                   *cut = memchr(middle, '\n', (size_t)(end - middle));
        self->parts[p] = (part){{at, self->reading->delimiter}, cut ? cut + 1 : end};
    }
#pragma omp parallel for num_threads(self->count)
    for (part *own = self->parts; own < self->parts + self->count; own++)
        own->room = count_room(self, own->cursor.at, own->end);
    for (part *own = self->parts; own < self->parts + self->count; own++)
        own->first = (rows += own->room) - own->room;
    free(self->cells);
    self->cells = reallocarray(NULL, rows + 1, self->cols * sizeof *self->cells);
    free(self->marks);
    self->marks = calloc(self->room = rows + 1, self->cols);
    const size_t bytes = rows * self->cols * sizeof *self->cells,
                 skip = -(uintptr_t)self->cells % HUGE_PAGE;
    if (self->cells && bytes > skip + HUGE_PAGE)
        madvise((char *)self->cells + skip, (bytes - skip) / HUGE_PAGE * HUGE_PAGE, MADV_HUGEPAGE);
    return self->cells && self->marks;
}

static nce_status read_parts(body *self, const char *end, int count)
{
    self->count = count;
    self->grown = false;
    if (!make_room(self, end))
        return nce_out_of_memory(self->text->context, self->text->path);
#pragma omp parallel for num_threads(count) schedule(static, 1)
    for (part *own = self->parts; own < self->parts + count; own++) {
        own->status = read_part(self, own);
        free(own->cursor.store);
    }
    omp_pause_resource_all(omp_pause_soft); /* as after any call, for the sake of a fork */
    for (const part *own = self->parts; own < self->parts + count && !self->cancelled; own++) {
        if (count > 1 && (own->status != NCE_OK || own->cursor.at != own->end))
            return read_parts(self, end, 1);
        if (own->status != NCE_OK)
            return nce_cursor_fail(self->text, &own->cursor, own->status);
    }
    NCE_TRY(self->cancelled ? NCE_ERROR_CANCELLED : NCE_OK);
    return self->grown ? read_parts(self, end, count) : NCE_OK;
}

/* Those between the parts. Empty rows at the end are dropped. */
static void close_gaps(body *self)
{
    size_t next = 0;
    for (part *own = self->parts; own < self->parts + self->count; next += own++->rows) {
        self->rows = own->filled ? next + own->filled : self->rows;
        if (next == own->first)
            continue;
        memmove(self->cells + next * self->cols, self->cells + own->first * self->cols,
                own->rows * self->cols * sizeof *self->cells);
        for (size_t j = 0; j < self->cols; j++)
            if (self->marked[j])
                memmove(self->marks + j * self->room + next,
                        self->marks + j * self->room + own->first, own->rows);
    }
}

/* A trial on the first lines finds most wordy columns. */
static nce_status read_table(body *self, nce_table **table)
{
    const nce_text *text = self->text;
    const size_t size = (size_t)(text->end - self->reading->start),
                 threads = nce_context_threads(text->context),
                 most = size / THREAD_BYTES < MOST_PARTS ? 1 + size / THREAD_BYTES : MOST_PARTS;
    self->cols = self->reading->width - self->reading->index;
    if (!(self->wordy = calloc(2 * self->cols, sizeof *self->wordy)))
        return nce_out_of_memory(text->context, text->path);
    self->marked = self->wordy + self->cols;
    for (size_t j = 0; j < self->cols; j++)
        self->wordy[j] = text->labels > 0;
    if (size > TRIAL_BYTES)
        NCE_TRY(read_parts(self, self->reading->start + TRIAL_BYTES, 1));
    NCE_TRY(read_parts(self, text->end, (int)(threads < most ? threads : most)));
    close_gaps(self);
    NCE_TRY(nce_table_new(text->context, text->path, self->cells, NCE_FLOAT64, self->rows,
                          self->cols, table));
    nce_words words = {
        self->cells, self->cols, text->labels, self->reading->mark, self->reading->delimiter, text};
    for (size_t j = 0; j < self->cols; j++, words.cells++)
        if (self->wordy[j])
            NCE_TRY(nce_interpret_words(text->context, &words, *table, j));
        else if (self->marked[j])
            NCE_TRY(nce_table_set_spellings(text->context, *table, j, self->marks + j * self->room,
                                            NULL, 0));
    nce_table_set_owner(*table, free, self->cells);
    self->cells = NULL;
    return NCE_OK;
}

/* 0, 1, 2 and so on, which pandas writes above an array, are no names. */
static nce_status name_columns(const body *self, const nce_head *head, nce_table *table)
{
    const nce_reading *reading = self->reading;
    NCE_AUTO_FREE const char **names = calloc(self->cols, sizeof *names);
    bool numbered = true;
    if (!names)
        return nce_out_of_memory(self->text->context, self->text->path);
    for (size_t j = 0; j < self->cols; j++) {
        names[j] = nce_head_cell(head, reading->header, reading->index + j - reading->shift);
        numbered &= nce_cell_is_whole(names[j]) && strtoul(names[j], NULL, 10) == j;
    }
    return numbered ? NCE_OK : nce_table_set_column_names(self->text->context, table, names);
}

static nce_status note_index(nce_context *context, const nce_head *head, size_t first_row,
                             nce_table *table)
{
    char ids[1024] = "";
    for (size_t r = first_row, used = 0; r < nce_sample_end(head, first_row); r++) {
        const char *id = nce_head_cell(head, r, 0);
        if (used + strlen(id) + 2 > sizeof ids)
            break;
        used += (size_t)snprintf(ids + used, sizeof ids - used, "%s\n", id);
    }
    return nce_table_set_index(context, table, ids);
}

nce_status nce_text_read(nce_context *context, nce_file *file, const char *encoding, size_t labels,
                         nce_table **table)
{
    nce_text text = {context, file->path, .labels = labels};
    nce_head head = {0};
    nce_reading reading;
    body self = {&text, &reading};
    NCE_TRY(nce_drop_record_ends(context, file));
    NCE_TRY(nce_file_text(context, file, encoding, &text.first));
    if (!labels && nce_is_alignment(text.first))
        return nce_alignment_read(context, file->path, text.first, table);
    text.end = file->bytes + file->size;
    nce_status status = nce_choose_reading(&text, &head, &reading);
    status = status == NCE_OK ? read_table(&self, table) : status;
    if (status == NCE_OK && reading.header != SIZE_MAX)
        status = name_columns(&self, &head, *table);
    if (status == NCE_OK && reading.index)
        status = note_index(context, &head, reading.first_row, *table);
    if (status == NCE_OK && !labels)
        status = nce_offer_bare_sequences(context, file->path, text.first, *table);
    nce_head_free(&head);
    free(self.cells);
    free(self.marks);
    free(self.wordy);
    return status;
}
