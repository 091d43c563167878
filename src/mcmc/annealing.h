/* Annealed importance sampling (Neal 2001), between a sampler's reference and its model. */
#ifndef NCE_MCMC_ANNEALING_H
#define NCE_MCMC_ANNEALING_H

#include "mcmc/sampler.h"

/* Chains that were taken to the model. Their rows have their weights as counts, which sum to 1. */
typedef struct nce_population {
    nce_source rows;
    double log_mean;  /* of the weights before that */
    double effective; /* the number of equal weights that are as good */
    bool is_even;     /* enough to be of use */
} nce_population;

/* As many as are useful, and can be afforded. */
size_t nce_many_chains(const nce_sampler *sampler);
/* It takes more steps until the weights are nearly equal, or the work too great. */
nce_status nce_anneal(nce_context *context, nce_sampler *sampler, size_t rows,
                      nce_population *self);
/* Rows that are drawn from those chains by their weights, in a random order. */
nce_status nce_resample_chains(nce_context *context, const nce_population *self, size_t rows,
                               nce_source *drawn);

/* The log of an integral; or for a regression, the mean of its rows'. */
typedef struct nce_log_z {
    double value, error;
    double lower, upper; /* from the way to the model, and from the way back */
} nce_log_z;

/* Whether the two ways are close enough to give an estimate. */
bool nce_log_z_is_known(const nce_log_z *self);
/* log Z from those chains' log weights on each way, which it spoils. */
nce_log_z nce_join_ways(const nce_sampler *sampler, const nce_source *chains, double *there,
                        double *back);

/* The error that is worth its work, if their product error² · work is that: `cheap` for little
 * work, and rising as its cube root. */
double nce_error_to_aim_for(double product, double cheap);

typedef struct nce_effort {
    size_t settling; /* the steps that the starts need to come to the model */
    double finest;   /* error that is wanted; INFINITY for one short walk */
    double most_work;
} nce_effort;

/* The integral, in the user's units, of what the sampler has loaded. The way back starts at those
 * rows. */
nce_status nce_anneal_log_z(nce_context *context, nce_sampler *sampler, const nce_source *starts,
                            nce_effort effort, nce_log_z *self);

#endif
