/* Gaussian mixtures by EM, on NCE_COLUMNS that are centred. */
#ifndef NCE_STATS_GMM_H
#define NCE_STATS_GMM_H

#include "stats/kmeans.h"

typedef enum nce_shape { NCE_ISOTROPIC, NCE_DIAGONAL } nce_shape;

/* Component c has the log density natural[c] · (x, x², 1), its weight included. */
typedef struct nce_gmm {
    size_t k, cols;
    nce_shape shape;
    double least_variance; /* added to every variance */
    double *natural;
    double log_likelihood;
    bool converged;
} nce_gmm;

/* The length of one component's `natural`. */
size_t nce_gmm_width(const nce_gmm *self);
size_t nce_gmm_parameters(const nce_gmm *self);

/* Runs EM from every start of `kmeans`, and keeps the most likely. */
nce_status nce_gmm_fit(nce_context *context, const nce_source *source, const nce_kmeans *kmeans,
                       nce_shape shape, double least_variance, nce_gmm *self);

/* The posterior (k vectors) and log density of a block. `work` holds nce_gmm_width vectors. */
void nce_gmm_posterior(const nce_gmm *self, const nce_block *block, double *work, double *posterior,
                       double *log_density);

#endif
