/* A field's two formulas: the term of each unit, and that of each pair. Both have all of θ. */
#ifndef NCE_FIELDS_TERMS_H
#define NCE_FIELDS_TERMS_H

#include "models/model.h"

enum { NCE_TERM_ROWS = 128 };

typedef struct nce_field_terms {
    nce_model own, pair; /* the second has one unit's columns, and then the other's */
    bool *in_pair;       /* for each of a unit's columns */
    bool *only_in_pair;  /* for each of θ */
    size_t scratch;      /* the doubles that an nce_term_rows of either takes */
    const nce_kernels *kernels;
} nce_field_terms;

/* The linear predictors become parts of both formulas. */
nce_status nce_field_terms_new(nce_context *context, const nce_definition *definition,
                               nce_field_terms *self);
void nce_field_terms_load(nce_field_terms *self, const double *theta);
/* Fails if the pair's term changes as two of those rows trade places. */
nce_status nce_require_symmetry(nce_context *context, nce_field_terms *self,
                                const nce_source *rows);

/* Up to NCE_TERM_ROWS rows for one of the terms. The caller fills the columns. */
typedef struct nce_term_rows {
    const nce_model *model;
    const nce_kernels *kernels;
    double *columns, *weights; /* NCE_TERM_ROWS apart */
    double *values;            /* and after them the scores, `stride` apart */
    double *work;
    size_t stride;
} nce_term_rows;

nce_term_rows nce_term_rows_in(const nce_field_terms *terms, const nce_model *model,
                               double *scratch);
/* Copies a stored row into one side of row `at`: the first, or of a pair the second. */
void nce_term_put(const nce_term_rows *self, size_t at, size_t side, const nce_source *rows,
                  size_t row, const bool *wanted);
void nce_term_evaluate(nce_term_rows *self, size_t count, bool with_scores);
/* Adds the rows' weighted values to `sums`, and if it is wanted, their gradient after that. */
void nce_term_add(nce_term_rows *self, size_t count, bool with_gradient, double *sums);

#endif
