/* The sandwich H⁻¹ V H⁻¹, for a mixture's parameters and weights. The weights are the data's mean
 * posterior, an equation that is stacked onto the gradient's. */
#ifndef NCE_INFERENCE_COVARIANCE_H
#define NCE_INFERENCE_COVARIANCE_H

#include "inference/curvature.h"
#include "inference/information.h"

enum { NCE_MOST_FOR_ERRORS = 12000 };

/* A minimum of a loss. */
typedef struct nce_optimum {
    const nce_objective *objective;
    const double *theta;
    const nce_curvature *curvature; /* if it is of size 0, H is found and inverted here */
    nce_grouping grouping;
    bool is_sparse; /* a reported parameter that θ does not move has no covariance */
    /* Some directions of θ change nothing. The sandwich's rounding errors are huge along them, and
     * stay there only if it is not made symmetric. */
    bool is_aliased;
    bool only_variances; /* are wanted, of one component whose H is found here */
    double prior;        /* if not 0, the ridge adds that many times its own H to V */
    /* If not 0, the estimates from this one on are couplings of discrete columns. The sandwich
     * misses the events that did not happen, so rare ones have at least the model's variance. */
    size_t first_coupling;
    bool is_typed;           /* those are in the user's units, and not of spins */
    double crowding;         /* the share of each column's rows that its couplings use up */
    double simulation_error; /* in θ, as a share of the errors that H alone implies */
    double draws;            /* if not 0, H is the covariance of so many, and its inverse biased */
} nce_optimum;

/* The caller gives the three squares of zeros, whose side is nce_variance_side. For only the
 * variances, there is no spare, and the sandwich is left as the lower triangle of V. */
typedef struct nce_covariances {
    double *sandwich, *inverse, *spare; /* H⁻¹ has zeros for the weights */
    bool exists;                        /* H could be inverted */
    bool in_floats; /* H is large, and so far from singular that they do for products */
    /* H⁻¹ within the directions in which rows are fitted exactly, as the one row of a category is.
     * The sandwich takes those as known. NULL but for a regression of independent rows.
     */
    double *unseen;
    double trace;  /* of V H⁻¹ */
    double level;  /* eᵀ V e, where e marks every c */
    double shrunk; /* the parameters' worth of freedom that the ridge takes */
} nce_covariances;

/* Sets `inverse`, `exists` and `in_floats`. */
nce_status nce_invert_hessian(nce_context *context, const nce_optimum *at, nce_covariances *self);
nce_status nce_find_covariances(nce_context *context, const nce_optimum *at, nce_covariances *self);

#endif
