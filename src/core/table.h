/* The inside of a table. */
#ifndef NCE_CORE_TABLE_H
#define NCE_CORE_TABLE_H

#include "core/entries.h"

#include <nce/table.h>

typedef struct nce_column {
    char *name;
    char **levels; /* NULL for numbers */
    size_t level_count;
    bool is_ordered; /* the levels were declared to be so */
    char *problem;
    uint8_t *marks;   /* as nce_table_set_spellings takes them, or NULL */
    char **spellings; /* up to a NULL */
} nce_column;

struct nce_table {
    char *name;
    const char *values;
    nce_type type;
    bool swapped, is_alignment;
    size_t rows, cols;
    ptrdiff_t row_stride, col_stride;
    char *index;         /* as nce_table_set_index takes it, or NULL */
    nce_column *columns; /* NULL until one gets a name or levels */
    void (*release)(void *owner);
    void *owner;
    struct nce_piece *pieces; /* of a joined table, which has no values of its own */
    size_t piece_count;
    char *first_sequence, *doubt; /* as nce_table_set_first_sequence takes them, or NULL */
    size_t first_residue;
    nce_table *sequences; /* its other reading, or NULL */
};

typedef struct nce_piece {
    nce_table *table;
    size_t first;
} nce_piece;

/* The table that holds a row, which becomes its number there: `self`, unless that is joined. */
const nce_table *nce_table_piece(const nce_table *self, size_t *row);

/* Values that lie row by row, `stride` of them apart. It needs no freeing, and keeps `name`. */
nce_table nce_table_view(const char *name, const void *values, nce_type type, size_t rows,
                         size_t cols, size_t stride);

static inline const char *nce_table_cell(const nce_table *self, size_t row, size_t column)
{
    return self->values + (ptrdiff_t)row * self->row_stride + (ptrdiff_t)column * self->col_stride;
}

/* Gives `count` cells of a column: those of the listed rows, or else from `first` on. */
void nce_table_read(const nce_table *self, size_t column, const size_t *rows, size_t first,
                    size_t count, double *out);

static inline bool nce_table_is_text(const nce_table *self, size_t column)
{
    return self->columns && self->columns[column].levels;
}

/* Two words, which stand for 0 and 1. */
static inline bool nce_table_is_pair(const nce_table *self, size_t column)
{
    return nce_table_is_text(self, column) && self->columns[column].level_count == 2 &&
           !self->columns[column].problem;
}

/* A pair that means no and yes. */
bool nce_table_is_truth(const nce_table *self, size_t column);

/* What a task takes beside numbers, and words for yes and no. */
typedef struct nce_sieve {
    bool pairs, counters;
    size_t words; /* a column with up to so many */
} nce_sieve;

/* How many different words one of its columns may have, and still serve as categories. */
size_t nce_most_words(const nce_table *self, size_t limit);
/* Gives each column the reason to leave it out, or NULL. */
nce_status nce_table_sift(nce_context *context, const nce_table *self, nce_sieve sieve,
                          const char **reasons);
/* Some rows and columns as doubles in the call's memory. A list that is NULL means all. */
nce_status nce_table_gather(nce_context *context, const nce_table *self, const size_t *rows,
                            size_t row_count, const size_t *columns, size_t cols, nce_table *copy);

/* A view of zeros in the call's memory, with padded rows. */
nce_status nce_table_of_floats(nce_context *context, const char *name, size_t rows, size_t cols,
                               nce_table *self);

static inline float *nce_row_of_floats(const nce_table *self, size_t row)
{
    return (float *)nce_table_cell(self, row, 0);
}

/* Whether each row is an aligned array of `type` that a kernel can read in place. */
bool nce_table_is_packed(const nce_table *self, nce_type type);

enum { NCE_LABEL_ROOM = 24 };

/* A column's name, or else its default name, which is written in `room`. */
const char *nce_table_label(const nce_table *self, size_t column, char room[NCE_LABEL_ROOM]);
bool nce_is_default_column_name(const char *name);
/* Finds a column by its label, in any letter case if none matches exactly. */
nce_status nce_table_find(nce_context *context, const nce_table *self, const char *name,
                          size_t *column);
nce_status nce_table_require_rows(nce_context *context, const nce_table *self);
nce_status nce_table_require_numbers(nce_context *context, const nce_table *self, size_t column);
nce_status nce_table_require_finite(nce_context *context, const nce_table *self, size_t row,
                                    size_t column);

#endif
