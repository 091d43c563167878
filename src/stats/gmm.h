/* Gaussian mixtures with diagonal covariances, on NCE_COLUMNS that are centred. */
#ifndef NCE_STATS_GMM_H
#define NCE_STATS_GMM_H

#include "stats/em.h"

typedef struct nce_gmm {
    size_t k, cols;
    bool isotropic;
    double least_variance; /* added to every variance */
} nce_gmm;

/* The statistics are x and x². `self` is kept, not copied. */
nce_em nce_gmm_em(const nce_gmm *self);

#endif
