/* Annealed importance sampling (Neal 2001), between independent sites and a pairwise model. */
#ifndef NCE_MCMC_ANNEALING_H
#define NCE_MCMC_ANNEALING_H

#include "mcmc/gibbs.h"

/* Chains that were taken to the model. Their rows have their weights as counts, which sum to 1. */
typedef struct nce_population {
    nce_source rows;
    double log_mean;  /* of the weights before that */
    double effective; /* the number of equal weights that are as good */
} nce_population;

/* As many as are useful, and can be afforded. */
size_t nce_many_chains(const nce_gibbs *model);
/* It takes more steps until the weights are nearly equal, or the work too great. `even` says
 * whether they are of use. */
nce_status nce_anneal(nce_context *context, nce_gibbs *model, size_t rows, nce_population *self,
                      bool *even);

typedef struct nce_bridge {
    double log_z, error;
    double lower, upper; /* from the way to the model, and from the way back */
} nce_bridge;

/* Whether the two ways are close enough to give an estimate. */
bool nce_bridge_agrees(const nce_bridge *self);
/* The way back starts at rows of `data`. Unless it is `quick`, it takes more steps until the error
 * is small, or the work too great. */
nce_status nce_find_bridge(nce_context *context, nce_gibbs *model, const nce_source *data,
                           bool quick, nce_bridge *self);

/* Rows from the model. Unless the weights were `even`, its modes may have the wrong shares in them.
 */
nce_status nce_draw_annealed(nce_context *context, nce_gibbs *model, size_t rows, nce_source *drawn,
                             bool *even);

#endif
