/* A program's value when one column has changed. Only what depends on that column is computed
 * again, and a sum trades those terms for their new values. So a column of a chain costs two
 * terms, and not the whole formula. */
#ifndef NCE_FORMULA_CHANGES_H
#define NCE_FORMULA_CHANGES_H

#include "models/formula/program.h"
#include "models/model.h"

typedef struct nce_changes {
    const nce_program *program;
    struct nce_column_code *columns;
    size_t work;  /* spare vectors for each set */
    double total; /* of the operations of all columns */
} nce_changes;

/* The root is that of the program's first stage. */
nce_status nce_changes_new(nce_context *context, const nce_program *program, size_t root,
                           size_t cols, nce_changes *self);
/* As a model's `change` and `keep`, for one set. Set 0 must run first. */
nce_operand nce_changes_run(const nce_changes *self, const nce_block *block, nce_change change,
                            const double *work, size_t set);
void nce_changes_keep(const nce_changes *self, const nce_block *block, nce_change change,
                      double *work, size_t set, const double *accepted);

#endif
