/* The coordinates in which a model is fitted: z = W (x − centre). */
#ifndef NCE_PREPROCESS_COORDINATES_H
#define NCE_PREPROCESS_COORDINATES_H

#include "engine/engine.h"

typedef enum nce_scaling {
    NCE_RAW,
    NCE_SPINS, /* a column's two values become −1 and 1 */
    NCE_STANDARDIZED,
    NCE_WHITENED,
    NCE_WHITENED_ABOUT_ZERO
} nce_scaling;

typedef struct nce_coordinates {
    size_t cols;
    double *centre;
    double *matrix, *inverse; /* W and W⁻¹, both lower triangular */
    double log_determinant;   /* of W */
    size_t dependent; /* the first column that is a linear function of those before, or `cols` */
} nce_coordinates;

/* If a column is dependent, whitening is not possible, and only `dependent` is set. */
nce_status nce_coordinates_fit(nce_context *context, const nce_source *source, nce_scaling scaling,
                               nce_coordinates *self);
/* Given `from`, one of W and W⁻¹, sets the other and the determinant. */
void nce_coordinates_invert(nce_coordinates *self, const double *from, double *to);
nce_status nce_coordinates_save(nce_context *context, const nce_coordinates *self);
nce_status nce_coordinates_load(nce_context *context, const nce_result *fit, size_t cols,
                                nce_coordinates *self);
/* Takes a row back to the user's units. The two may be the same. */
void nce_coordinates_leave(const nce_coordinates *self, const double *z, double *x);
/* The block's rows in these coordinates, kept in the `cols` vectors of `out`. */
nce_block nce_coordinates_block(const nce_coordinates *self, const nce_block *block, double *out);
/* Moves stored NCE_COLUMNS into them. */
nce_status nce_coordinates_apply(nce_context *context, const nce_coordinates *self,
                                 const nce_source *source);

#endif
