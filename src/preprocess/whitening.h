/* Whitening by principal axes, for rows of features. */
#ifndef NCE_PREPROCESS_WHITENING_H
#define NCE_PREPROCESS_WHITENING_H

#include "engine/engine.h"

typedef struct nce_whitening {
    size_t inputs, outputs;
    /* Whether it first centres and scales each input, so that their units do not count. Each row of
     * the matrix then ends in a bias. */
    bool standardizes;
    double *matrix;    /* outputs × inputs */
    double *variances; /* along the axes; only a fit has them */
} nce_whitening;

/* Gives the means of rows that are made, and then those of their products, as a square. */
nce_status nce_measure_products(nce_context *context, const nce_source *rows, double *means);

/* Lowers `outputs` to the `rank`, and gives the result its variance_kept. If it standardizes and an
 * input does not vary, it only sets `constant` to that one; otherwise to `inputs`. */
nce_status nce_whitening_fit(nce_context *context, const nce_source *rows, nce_whitening *self,
                             size_t *rank, size_t *constant);
/* Takes `count` orthonormal directions of its outputs out of a fit. The rest are principal axes
 * again. */
nce_status nce_whitening_remove(nce_context *context, nce_whitening *self, const double *directions,
                                size_t count);
nce_status nce_whitening_save(nce_context *context, const nce_whitening *self);
/* Its sizes must be set. */
nce_status nce_whitening_load(nce_context *context, const nce_result *fit, nce_whitening *self);

#endif
