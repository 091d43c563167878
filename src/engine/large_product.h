/* A product of matrices that is worth all the threads. */
#ifndef NCE_ENGINE_LARGE_PRODUCT_H
#define NCE_ENGINE_LARGE_PRODUCT_H

#include "engine/engine.h"

/* c = a bᵀ, of doubles. If that is `symmetric`, only its lower triangle is sure to be written. */
nce_status nce_large_product(nce_context *context, nce_product product, bool symmetric);

#endif
