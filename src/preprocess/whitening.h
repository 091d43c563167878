/* Whitening by principal axes, for rows of features. */
#ifndef NCE_PREPROCESS_WHITENING_H
#define NCE_PREPROCESS_WHITENING_H

#include "engine/engine.h"

typedef struct nce_whitening {
    size_t inputs, outputs;
    /* Whether it first centres and scales each input, so that their units do not count. Each row of
     * the matrix then ends in a bias. */
    bool standardizes;
    double *matrix; /* outputs × inputs */
} nce_whitening;

/* Lowers `outputs` to the `rank`, and gives the result its variance_kept. If it standardizes and an
 * input does not vary, it only sets `constant` to that one; otherwise to `inputs`. */
nce_status nce_whitening_fit(nce_context *context, const nce_source *rows, nce_whitening *self,
                             size_t *rank, size_t *constant);
nce_status nce_whitening_save(nce_context *context, const nce_whitening *self);
/* Its sizes must be set. */
nce_status nce_whitening_load(nce_context *context, const nce_result *fit, nce_whitening *self);

#endif
