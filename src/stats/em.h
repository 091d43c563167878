/* EM for mixtures of an exponential family. Both steps are products with its statistics. */
#ifndef NCE_STATS_EM_H
#define NCE_STATS_EM_H

#include "engine/engine.h"

/* A component has the log density natural · (statistics, 1), its weight included. */
typedef struct nce_em {
    size_t k, width; /* the width counts the 1 */
    const void *family;
    void (*statistics)(const void *family, const nce_block *block, double *out);
    /* Given the means of the statistics, sets all but the last of `natural`. Returns their log Z,
     * or NaN if the component has collapsed. */
    double (*maximize)(const void *family, const double *means, double *natural);
    double settled; /* the gain at which to stop, in nats a row */
    size_t iterations;
    /* If not 0, a start ends once so many have settled far ahead, where its present gain would not
     * take it in all the iterations that are left. */
    size_t quorum;
} nce_em;

typedef struct nce_em_fits {
    size_t best;
    double *natural;        /* starts × k × width */
    double *means;          /* shaped alike: the statistics' means, then the weight */
    double *log_likelihood; /* −∞ where a component collapsed */
    bool *converged;
} nce_em_fits;

/* Advances all starts together. Each is a label for every row. */
nce_status nce_em_fit(nce_context *context, const nce_em *self, const nce_source *source,
                      const size_t *labels, size_t starts, nce_em_fits *fits);
/* Advances one mixture, but leaves it as it was if a component collapses. */
nce_status nce_em_improve(nce_context *context, const nce_em *self, const nce_source *source,
                          double *natural);
/* The posterior (k vectors) and log density of a block. `work` holds `width` vectors. */
void nce_em_posterior(const nce_em *self, const double *natural, const nce_block *block,
                      double *work, double *posterior, double *log_density);

/* gmm.c: Gaussians with diagonal covariances, on NCE_COLUMNS that are centred. */
typedef struct nce_gmm {
    size_t k, cols;
    bool isotropic;
    double least_variance; /* added to every variance */
} nce_gmm;

/* The statistics are x and x². `self` is kept, not copied. */
nce_em nce_gmm_em(const nce_gmm *self);

#endif
