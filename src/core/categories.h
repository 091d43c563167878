/* A category is its text. This is the one place where a column's cells become categories, be they
 * of a factor, a group, a Potts site or a label. */
#ifndef NCE_CORE_CATEGORIES_H
#define NCE_CORE_CATEGORIES_H

#include "core/table.h"

/* The categories of a column, from the baseline on. A column of measurements has none. */
typedef struct nce_categories {
    size_t count;
    const char **words;
    double
        *values; /* that stand for them in the rows; a numeral's is its number, within rounding */
} nce_categories;

/* Some cells of a column. */
typedef struct nce_cell_list {
    const nce_table *table;
    size_t column;
    const size_t *rows; /* NULL for the first `count` */
    size_t count;
} nce_cell_list;

/* They keep the order of the column's levels or numbers. `codes`, if not NULL, gets each cell's
 * place among them, or NaN. Without a `letter_case`, it fails for two that differ only in that. */
nce_status nce_list_categories(nce_context *context, nce_cell_list cells, const char *letter_case,
                               nce_categories *self, double *codes);
/* Gives each cell's place among categories that are known, their count if it is none of them, or
 * NaN. `unknown` gets the first such word. */
nce_status nce_code_categories(nce_context *context, nce_cell_list cells, const char *letter_case,
                               const nce_categories *known, double *codes, const char **unknown);

#endif
