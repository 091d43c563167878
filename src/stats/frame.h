/* The coordinates in which a model is fitted: z = W (x − centre). */
#ifndef NCE_STATS_FRAME_H
#define NCE_STATS_FRAME_H

#include "engine/engine.h"

typedef enum nce_coordinates {
    NCE_RAW,
    NCE_SPINS, /* a column's two values become −1 and 1 */
    NCE_STANDARDIZED,
    NCE_WHITENED,
    NCE_WHITENED_ABOUT_ZERO
} nce_coordinates;

typedef struct nce_frame {
    size_t cols;
    double *centre;
    double *matrix, *inverse; /* W and W⁻¹, both lower triangular */
    double log_determinant;   /* of W */
    size_t dependent; /* the first column that is a linear function of those before, or `cols` */
} nce_frame;

/* If a column is dependent, whitening is not possible, and only `dependent` is set. */
nce_status nce_frame_fit(nce_context *context, const nce_source *source,
                         nce_coordinates coordinates, nce_frame *self);
/* Given `from`, one of W and W⁻¹, sets the other and the determinant. */
void nce_frame_invert(nce_frame *self, const double *from, double *to);
/* Takes a row back to the user's units. The two may be the same. */
void nce_frame_leave(const nce_frame *self, const double *z, double *x);
/* The block's rows in the frame, kept in the `cols` vectors of `out`. */
nce_block nce_frame_block(const nce_frame *self, const nce_block *block, double *out,
                          nce_source *room);
/* Moves stored NCE_COLUMNS into the frame. */
nce_status nce_frame_apply(nce_context *context, const nce_frame *self, const nce_source *source);

#endif
