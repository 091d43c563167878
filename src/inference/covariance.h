/* The covariance of a mixture's m parameters and k weights. The weights are the data's mean
 * posterior, an equation that is stacked onto the gradient's. */
#ifndef NCE_INFERENCE_COVARIANCE_H
#define NCE_INFERENCE_COVARIANCE_H

#include "inference/curvature.h"
#include "inference/information.h"

typedef struct nce_covariances {
    double *sandwich; /* H⁻¹ V H⁻¹, with the weights: its side is m + k */
    double *inverse;  /* H⁻¹, with the same side and zeros for the weights */
    /* H⁻¹ within the directions in which rows are fitted exactly, as the one row of a category is.
     * The sandwich takes those as known. NULL unless Z is integrated, and the rows are independent.
     */
    double *unseen;
    double trace; /* of V H⁻¹ */
    double level; /* eᵀ V e, where e marks every c */
} nce_covariances;

nce_status nce_find_covariances(nce_context *context, const nce_objective *objective,
                                nce_grouping grouping, const double *theta,
                                const nce_curvature *curvature, nce_covariances *self);

#endif
