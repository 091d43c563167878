/* What cells mean, whether they come from text or from a program's frame. */
#ifndef NCE_IO_CELL_H
#define NCE_IO_CELL_H

#include "file.h"

/* cell.c. `mark` is the decimal mark. A grouped number is whole, with marks of thousands. */
typedef enum nce_cell_kind { NCE_MISSING, NCE_PLAIN, NCE_GROUPED, NCE_WORD } nce_cell_kind;
nce_cell_kind nce_cell_read(const char *cell, char mark, double *value);
/* Under either mark. NaN for anything but a finite number. */
double nce_cell_number(const char *cell);
bool nce_cell_is_whole(const char *cell);

/* A column whose cells hold indices into a list of words. A word may come more than once. */
typedef struct nce_words {
    const char *const *list;
    size_t count;
    double *cells;
    size_t stride;
    bool labels;
    char mark;
    const struct nce_text *text; /* NULL for a frame's words */
    const char **rows;           /* where each begins in the text */
} nce_words;

/* words.c: turns the cells into numbers, or into indices of the levels that it gives the table. */
nce_status nce_interpret_words(nce_context *context, const nce_words *words, nce_table *table,
                               size_t column);

#endif
