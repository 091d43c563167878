/* A column of labels, as numbered classes. */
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
/* A label's value as the user wrote it. NULL sets the message. */
const char *nce_label_text(nce_context *context, const nce_table *table, double value);

#endif
