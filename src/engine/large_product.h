/* Algebra on matrices that are worth all the threads. It goes by pieces that take a fraction of a
 * second, so it shows its progress and can be cancelled. */
#ifndef NCE_ENGINE_LARGE_PRODUCT_H
#define NCE_ENGINE_LARGE_PRODUCT_H

#include "engine/engine.h"

enum {
    NCE_ONLY_LOWER = 1, /* c is symmetric, and only its lower triangle is sure to be written */
    NCE_TRIANGULAR = 2, /* b is a lower triangle, with zeros for NCE_LARGEST_TILE places beyond */
    NCE_IN_FLOATS = 4,  /* a and b may be rounded to them, which takes half the time */
    NCE_NEGATED = 8
};
enum { NCE_LARGEST_TILE = 512 };

/* c = a bᵀ, of doubles, with any of those `ways`. */
nce_status nce_large_product(nce_context *context, nce_product product, unsigned ways);

nce_status nce_large_clear(nce_context *context, double *values, size_t side);
/* Makes a square symmetric, from its lower triangle times `scale`. */
nce_status nce_large_mirror(nce_context *context, double *values, size_t side, double scale);

/* Replaces a symmetric square by its inverse, which `exists` if it is positive definite. Floats are
 * tried if `in_floats` is set. It stays so unless some row is too near a combination of others. */
nce_status nce_large_inverse(nce_context *context, double *values, size_t side, bool *in_floats,
                             bool *exists);

#endif
