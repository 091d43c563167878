/* The estimates in the user's units, and their covariance by the delta method. */
#ifndef NCE_INFERENCE_ESTIMATES_H
#define NCE_INFERENCE_ESTIMATES_H

#include "inference/covariance.h"
#include "models/density.h"

/* Where the Hessian alone gives this many times the sandwich's variance, no row pushes back, and
 * the estimate is on its way to infinity. */
#define NCE_RUNAWAY 2000

typedef struct nce_covariance_matrix {
    size_t side;    /* 0 if there is none */
    size_t *places; /* each estimate's row, or SIZE_MAX if it has none; NULL for their own order */
    double *values;
} nce_covariance_matrix;

/* NaN if either estimate has no row. */
double nce_covariance_of(const nce_covariance_matrix *self, size_t first, size_t second);

/* Each component has `width` of them: its reported parameters, its log Z and its weight. */
typedef struct nce_estimates {
    size_t width;
    double *values, *errors;
    nce_covariance_matrix covariance;
    bool *unidentified;
    double trace, level; /* as in nce_covariances, or NaN */
    double shrinkage;    /* 1/N + 1/M */
} nce_estimates;

/* The sandwich's for rows that are grouped so, or else those of Theorem 3. */
typedef struct nce_error_kind {
    bool by_theorem_3;
    nce_grouping grouping;
} nce_error_kind;

/* The errors are NaN if the curvature is of size 0,
 * or the objective has no estimator. */
nce_status nce_find_estimates(nce_context *context, const nce_density *self,
                              const nce_objective *objective, const nce_curvature *curvature,
                              nce_error_kind kind, nce_estimates *out);
/* Takes the errors from a covariance that was found in another way. */
void nce_adopt_covariance(nce_estimates *self, nce_covariance_matrix covariance);

#endif
