/* A column of labels as numbered classes, and the best matching of two sets of classes. */
#ifndef NCE_STATS_LABELS_H
#define NCE_STATS_LABELS_H

#include "core/table.h"

typedef struct nce_labels {
    size_t count;
    double *values, *sizes; /* of each class, in rising order of value */
    size_t *classes;        /* of each row */
} nce_labels;

/* The table must have one column, and a row for each of the `rows` rows of `owner`. Unless it must
 * be `complete`, a missing label gets the class `count`. */
nce_status nce_labels_read(nce_context *context, const nce_table *table, size_t rows,
                           const char *owner, bool complete, nce_labels *self);
/* Adds a label to that entry of the result, as the user wrote it. */
nce_status nce_append_label(nce_context *context, const char *name, const nce_table *table,
                            double value);

/* The adjusted Rand index (Hubert and Arabie 1985) of each two of `count` labellings, as count ×
 * count numbers. A label is under `rows`. */
nce_status nce_rand_indices(nce_context *context, const size_t *const *labellings, size_t count,
                            size_t rows, double *indices);

/* label_ids.c: nce_match_labels, in the call's memory. */
nce_status nce_labels_by_row(nce_context *context, const nce_table *labels, const nce_table *data,
                             const char *letter_case, nce_table *self);

/* assignment.c: gives row i of the n × n `gains` its own column match[i], for the most gain. */
nce_status nce_match(nce_context *context, const double *gains, size_t n, size_t *match);

#endif
