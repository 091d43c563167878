/* The rows of a text, in parts that threads read side by side. A part begins at a line's start. If
 * that was within quotes, or anything is wrong, all is read again as one part. */
#include "number.h"
#include "text.h"

#include <jansson.h>
#include <math.h>
#include <omp.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

enum { MOST_PARTS = 64, THREAD_BYTES = 1 << 20, TRIAL_BYTES = 1 << 14, HUGE_PAGE = 1 << 21 };

typedef struct part {
    _Alignas(64) nce_cursor cursor;
    const char *end;
    size_t first, rows; /* its place in the table, and how many it has read */
    size_t filled;      /* up to the last that is not empty */
    json_t **words;     /* for each wordy column, the index of each word */
    nce_status status;
    char fault[80];
} part;

typedef struct body {
    const nce_text *text;
    const nce_reading *reading;
    size_t cols, rows;
    double *cells;
    const char **starts; /* of the rows */
    _Atomic bool *wordy, grown, cancelled;
    int count;
    part parts[MOST_PARTS];
} body;

/* A column with a word in it is wordy: its cells are kept as they are spelt, from the next pass on.
 */
static nce_status read_other(body *self, part *own, size_t column, double *value)
{
    own->cursor.stored = 0;
    NCE_TRY(nce_cut_cell(&own->cursor));
    const char *cell = own->cursor.store;
    json_t *words = column < self->cols ? own->words[column] : NULL;
    if (words && *cell) {
        const json_t *known = json_object_get(words, cell);
        *value = known ? json_real_value(known) : (double)json_object_size(words);
        if (!known && json_object_set_new_nocheck(words, cell, json_real(*value)) != 0)
            return NCE_ERROR_MEMORY;
    } else if (column < self->cols && nce_cell_read(cell, self->reading->mark, value) > NCE_PLAIN &&
               !self->wordy[column]) {
        self->wordy[column] = self->grown = true;
    }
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
        const char *end = j < cols && own->words[j] ? NULL : nce_scan_number(at, mark, value);
        if (end && (*end == delimiter || nce_ends_line(*end))) {
            used = count;
            at = end;
            continue;
        }
        own->cursor.at = at;
        NCE_TRY(read_other(self, own, j, value));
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
    self->starts[row] = start;
    own->rows++;
    own->filled = used || quoted ? own->rows : own->filled;
    return NCE_OK;
}

static nce_status read_part(body *self, part *own)
{
    const char *first = own->cursor.at, *due = first;
    own->words = calloc(self->cols, sizeof *own->words);
    for (size_t j = 0; j < self->cols; j++)
        if (!own->words || (self->wordy[j] && !(own->words[j] = json_object())))
            return NCE_ERROR_MEMORY;
    for (const char **at = &own->cursor.at; *at < own->end && !self->cancelled;) {
        if (*at >= due && omp_get_thread_num() == 0) {
            const double done = (double)(*at - first) / (double)(own->end - first);
            self->cancelled = nce_context_progress(self->text->context, "reading", done) != NCE_OK;
            due = own->end - *at > THREAD_BYTES ? *at + THREAD_BYTES : own->end;
        }
        if (nce_is_comment(*at)) {
            *at += strcspn(*at, "\r\n");
            nce_next_cell(at, NCE_NO_DELIMITER);
        } else {
            NCE_TRY(read_row(self, own));
        }
    }
    return self->cancelled ? NCE_ERROR_CANCELLED : NCE_OK;
}

/* A row takes a line; and a byte for each cell, unless it is an empty one among labels. */
static size_t count_room(const body *self, const char *at, const char *end)
{
    const size_t most = (size_t)(end - at) / (self->text->labels ? 1 : self->reading->width);
    size_t lines = 0;
    for (; at < end; at++)
        lines += (at[0] == '\n') | ((at[0] == '\r') & (at[1] != '\n'));
    return 2 + (lines < most ? lines : most);
}

static void clear(body *self)
{
    for (part *own = self->parts; own < self->parts + self->count; own++) {
        for (size_t j = 0; own->words && j < self->cols; j++)
            json_decref(own->words[j]);
        free(own->words);
        free(own->cursor.store);
    }
    free(self->cells);
    free(self->starts);
}

static bool make_room(body *self, const char *end)
{
    const char *at = self->reading->start;
    size_t rooms[MOST_PARTS], rows = 0;
    for (int p = 0; p < self->count; at = self->parts[p++].end) {
        const char *cut = memchr(at + (end - at) / (self->count - p), '\n',
                                 (size_t)(end - at - (end - at) / (self->count - p)));
        self->parts[p] = (part){{at, self->reading->delimiter}, cut ? cut + 1 : end};
    }
#pragma omp parallel for num_threads(self->count)
    for (int p = 0; p < self->count; p++)
        rooms[p] = count_room(self, self->parts[p].cursor.at, self->parts[p].end);
    for (int p = 0; p < self->count; rows += rooms[p++])
        self->parts[p].first = rows;
    self->starts = reallocarray(NULL, rows, sizeof *self->starts);
    self->cells = reallocarray(NULL, rows, self->cols * sizeof *self->cells);
    const size_t bytes = rows * self->cols * sizeof *self->cells,
                 skip = -(uintptr_t)self->cells % HUGE_PAGE;
    if (self->cells && bytes > skip + HUGE_PAGE)
        madvise((char *)self->cells + skip, (bytes - skip) / HUGE_PAGE * HUGE_PAGE, MADV_HUGEPAGE);
    return self->starts && self->cells;
}

static nce_status read_parts(body *self, const char *end, int count)
{
    clear(self);
    self->count = count;
    self->grown = false;
    if (!make_room(self, end))
        return nce_out_of_memory(self->text->context, self->text->path);
#pragma omp parallel for num_threads(count) schedule(static, 1)
    for (int p = 0; p < count; p++)
        self->parts[p].status = read_part(self, &self->parts[p]);
    omp_pause_resource_all(omp_pause_soft); /* as after any call, for the sake of a fork */
    if (self->cancelled)
        return NCE_ERROR_CANCELLED;
    for (const part *own = self->parts; own < self->parts + count; own++) {
        if (count > 1 && (own->status != NCE_OK || own->cursor.at != own->end))
            return read_parts(self, end, 1);
        if (own->status != NCE_OK)
            return nce_cursor_fail(self->text, &own->cursor, own->status);
    }
    return self->grown ? read_parts(self, end, count) : NCE_OK;
}

/* Closes the gaps between parts, and drops the empty rows at the end. */
static void join_parts(body *self)
{
    size_t rows = 0;
    for (part *own = self->parts; own < self->parts + self->count; rows += own++->rows) {
        memmove(self->cells + rows * self->cols, self->cells + own->first * self->cols,
                own->rows * self->cols * sizeof *self->cells);
        memmove(self->starts + rows, self->starts + own->first, own->rows * sizeof *self->starts);
        own->first = rows;
        self->rows = own->filled ? rows + own->filled : self->rows;
    }
}

static nce_status join_words(const body *self, size_t column, nce_table *table)
{
    size_t count = 0;
    for (int p = 0; p < self->count; p++)
        count += json_object_size(self->parts[p].words[column]);
    const char **list = calloc(count + 1, sizeof *list), **next = list, *word;
    if (!list)
        return nce_out_of_memory(self->text->context, self->text->path);
    for (const part *own = self->parts; own < self->parts + self->count; own++) {
        const json_t *index;
        for (size_t i = own->first; next > list && i < own->first + own->rows; i++)
            self->cells[i * self->cols + column] += (double)(next - list);
        json_object_foreach(own->words[column], word, index) next[(size_t)json_real_value(index)] =
            word;
        next += json_object_size(own->words[column]);
    }
    const nce_words words = {list,
                             count,
                             self->cells + column,
                             self->cols,
                             self->text->labels > 0,
                             self->reading->mark,
                             self->text,
                             self->starts};
    const nce_status status = nce_interpret_words(self->text->context, &words, table, column);
    free(list);
    return status;
}

/* A trial on the first lines finds most wordy columns. */
static nce_status read_table(body *self, nce_table **table)
{
    const nce_text *text = self->text;
    const size_t size = (size_t)(text->end - self->reading->start),
                 threads = nce_context_threads(text->context),
                 most = size / THREAD_BYTES < MOST_PARTS ? 1 + size / THREAD_BYTES : MOST_PARTS;
    for (size_t j = 0; j < self->cols; j++)
        self->wordy[j] = text->labels > 0;
    if (size > TRIAL_BYTES)
        NCE_TRY(read_parts(self, self->reading->start + TRIAL_BYTES, 1));
    NCE_TRY(read_parts(self, text->end, (int)(threads < most ? threads : most)));
    join_parts(self);
    NCE_TRY(nce_table_new(text->context, text->path, self->cells, NCE_FLOAT64, self->rows,
                          self->cols, table));
    for (size_t j = 0; j < self->cols; j++)
        if (self->wordy[j])
            NCE_TRY(join_words(self, j, *table));
    nce_table_set_owner(*table, free, self->cells);
    self->cells = NULL;
    return NCE_OK;
}

nce_status nce_read_body(const nce_text *text, const nce_reading *reading, nce_table **table)
{
    body self = {text, reading, reading->width - reading->index};
    self.wordy = calloc(self.cols, sizeof *self.wordy);
    const nce_status status =
        self.wordy ? read_table(&self, table) : nce_out_of_memory(text->context, text->path);
    clear(&self);
    free(self.wordy);
    return status;
}
