/* The sandwich H⁻¹ V H⁻¹ of a pairwise model with many parameters. */
#ifndef NCE_INFERENCE_PAIRWISE_ERRORS_H
#define NCE_INFERENCE_PAIRWISE_ERRORS_H

#include "inference/estimates.h"
#include "models/pairwise.h"

enum { NCE_MOST_FOR_PAIRWISE_ERRORS = 12000 };

/* The loss is the site-wise one; or else a contrast, in which each source of noise has one row of
 * each chain. Its sources and θ are for statistics less their means. A scale of 0 fixes its
 * parameter. */
typedef struct nce_pairwise_estimate {
    const nce_density *density;
    const nce_pairwise *graph;
    const double *means;
    const nce_objective *loss;
    const double *theta;
    nce_grouping grouping;
} nce_pairwise_estimate;

/* Whether the parameters that those scales leave free are few enough. */
bool nce_pairwise_errors_fit(const nce_pairwise *graph, const double *scales);
/* Of the reported parameters. Its side is 0 if H has no inverse. */
nce_status nce_find_pairwise_errors(nce_context *context, const nce_pairwise_estimate *estimate,
                                    nce_covariance_matrix *out);

/* pairwise_information.c. A term is a free parameter, the product of two statistics. The statistic
 * `width` is 1. */
typedef struct nce_monomial {
    size_t index, i, j;
} nce_monomial;

typedef struct nce_monomials {
    const nce_pairwise_estimate *estimate;
    nce_monomial *terms;
    size_t count;
} nce_monomials;

/* Each adds to the lower triangle of a square, and leaves out the ridge. */
nce_status nce_add_pairwise_hessian(nce_context *context, const nce_monomials *self,
                                    double *square);
nce_status nce_add_pairwise_variance(nce_context *context, const nce_monomials *self,
                                     double *square);

#endif
