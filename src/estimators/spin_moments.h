/* The weighted outer products of an Ising model's scores. They hold only moments of four spins, and
 * each of those is an exclusive or and a count of bits. */
#ifndef NCE_ESTIMATORS_SPIN_MOMENTS_H
#define NCE_ESTIMATORS_SPIN_MOMENTS_H

#include "engine/engine.h"

/* A score is the product of two columns, each less its mean. The column `cols` is 1. */
typedef struct nce_pair_term {
    size_t index, i, j;
} nce_pair_term;

typedef struct nce_spin_scores {
    const nce_pair_term *terms; /* which are followed by a score of 1 */
    size_t count;
    const double *means;
} nce_spin_scores;

/* As a family's `add_products`, for stored rows of ±1. */
nce_status nce_add_spin_products(nce_context *context, nce_spin_scores scores,
                                 const nce_source *rows, const double *weights, double slack,
                                 double *square, bool *done);

#endif
