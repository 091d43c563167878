/* A test that tells data from a fitted model's own samples, by some features of their rows.
 *
 * It is a permutation test's χ². Only the part of each feature that the model's scores cannot
 * predict counts, and so it holds for any estimate of θ (Neyman's C(α), 1959). */
#ifndef NCE_INFERENCE_TWO_SAMPLES_H
#define NCE_INFERENCE_TWO_SAMPLES_H

#include "core/context.h"

/* Rows come in cells, within which they are exchangeable under the model. Each begins with its
 * data. */
typedef struct nce_cells {
    size_t count, size, observed;
} nce_cells;

typedef struct nce_verdict {
    double statistic, df;
    size_t worst; /* the feature in which the two differ most */
} nce_verdict;

/* `vectors` has a value for each row: of each feature, which is 0 or 1, and then of each score.
 * They are spoiled. */
nce_status nce_tell_apart(nce_context *context, nce_cells cells, double *vectors, size_t features,
                          size_t scores, nce_verdict *self);

#endif
