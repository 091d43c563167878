/* Delimited text. Its first records, cut in each possible way, show its layout; then threads cut
 * all the rest in that way. The text is in memory, and ends with its only NUL. */
#ifndef NCE_IO_TEXT_H
#define NCE_IO_TEXT_H

#include "file.h"

/* The records that show how a table is laid out. */
enum { NCE_SAMPLE_RECORDS = 100, NCE_SAMPLE_COLUMNS = 100, NCE_NO_DELIMITER = '\n' };

typedef struct nce_text {
    nce_context *context;
    const char *path, *first, *end;
    size_t labels; /* for a list of labels the number expected, and else 0 */
} nce_text;

/* cut.c */
const char *nce_next_line(const char *at);
size_t nce_line_number(const nce_text *text, const char *at);
int nce_shown_length(const char *line); /* in a message */
bool nce_is_comment(const char *line, char delimiter);

typedef struct nce_cursor {
    const char *at;
    char delimiter;
    char *store; /* the cells that were cut, each ending in NUL */
    size_t stored, room;
    const char *fault; /* the cause of NCE_ERROR_INPUT */
} nce_cursor;

/* Adds the cell to the store and moves to its end. It sets no message: nce_cursor_fail does. */
nce_status nce_cut_cell(nce_cursor *self);
nce_status nce_cursor_fail(const nce_text *text, const nce_cursor *self, nce_status status);

static inline bool nce_ends_line(char byte)
{
    return byte == '\n' || byte == '\r' || !byte;
}

static inline const char *nce_skip_blanks(const char *at, char delimiter)
{
    while (*at == ' ' || (*at == '\t' && delimiter != '\t'))
        at++;
    return at;
}

/* From the end of a cell to the next cell; or to the next line, which gives false. CR CR LF is what
 * Python's csv module writes on Windows. */
static inline bool nce_next_cell(const char **at, char delimiter)
{
    const char *end = delimiter == ' ' ? nce_skip_blanks(*at, ' ') : *at;
    if (!nce_ends_line(*end)) {
        *at = nce_skip_blanks(end + (delimiter != ' '), delimiter);
        return true;
    }
    end += end[0] == '\r' && end[1] == '\r' && end[2] == '\n';
    end += end[0] == '\r' && end[1] == '\n';
    *at = end + (*end != '\0');
    return false;
}

typedef struct nce_record {
    const char *start, *end;
    size_t first, count; /* its cells */
    size_t used;         /* up to the last that is not empty */
    size_t gaps;         /* the empty rows just before it */
} nce_record;

/* Records in cells, without empty rows and comments. */
typedef struct nce_head {
    nce_cursor cursor;
    size_t *cells; /* where each begins in the store */
    nce_record *records;
    size_t cell_count, count, cell_room, record_room;
    const char *comment; /* the last before the first record, past its # */
    const char *start;   /* past such comments, and blank lines */
} nce_head;

static inline size_t nce_sample_end(const nce_head *self, size_t first)
{
    return self->count < first + NCE_SAMPLE_RECORDS ? self->count : first + NCE_SAMPLE_RECORDS;
}

/* A head begins as zeros, may be cut again, and must be freed. */
nce_status nce_head_cut(const nce_text *text, const char *from, char delimiter, size_t most,
                        nce_head *self);
void nce_head_free(nce_head *self);
/* Empty past the end of the record, or of the head. */
const char *nce_head_cell(const nce_head *self, size_t record, size_t column);
/* The number of cells that most of the sampled records have. */
size_t nce_usual_count(const nce_head *self);

/* cell.c. `mark` is the decimal mark. A grouped number is whole, with marks of thousands. */
typedef enum nce_cell_kind { NCE_MISSING, NCE_PLAIN, NCE_GROUPED, NCE_WORD } nce_cell_kind;
nce_cell_kind nce_cell_read(const char *cell, char mark, double *value);
double nce_cell_number(const char *cell); /* under either mark; NaN unless it is a finite one */
bool nce_cell_is_whole(const char *cell);
/* Of a number that is written from `first` to `end`, as nce_table_set_spellings takes it. */
uint8_t nce_numeral_mark(const char *first, const char *end, char mark);

/* A column whose cells hold the offsets of words in a text, or else their indices in a list. */
typedef struct nce_words {
    double *cells;
    size_t stride;
    bool labels;
    char mark, delimiter;
    const nce_text *text;
    const char *const *list;
} nce_words;

/* words.c: turns the cells into numbers, or into indices of the levels that it gives the table. */
nce_status nce_interpret_words(nce_context *context, const nce_words *words, nce_table *table,
                               size_t index);

/* One way to read a text. */
typedef struct nce_reading {
    char delimiter, mark;
    size_t width, index;  /* the cells of a row, and how many at its start are an index */
    size_t header, shift; /* column j is named by that record's cell j − shift; or SIZE_MAX */
    size_t first_row;     /* in the head */
    size_t ambiguous;     /* a record that could be a header or not; or SIZE_MAX */
    size_t least_empty;   /* the fewest empty cells that make a missing row */
    const char *start;    /* of the rows */
} nce_reading;

/* header_evidence.c: whether a record names the columns, and a column numbers or names the rows. */
nce_answer nce_is_header(const nce_head *head, size_t record, size_t width);
double nce_share_of_ids(const nce_head *head, size_t first_row, size_t column);
bool nce_is_index(const nce_head *head, size_t first_row, size_t column);

/* header.c: sets all but the marks. */
void nce_find_header(const nce_text *text, const nce_head *head, nce_reading *self);
bool nce_is_phrase(const nce_head *head, size_t record);

/* layout.c: takes the one plausible reading and cuts the head by it, or refuses the text. */
nce_status nce_choose_reading(const nce_text *text, nce_head *head, nce_reading *self);

#endif
