/* The estimates in the user's units, and their covariance by the delta method. */
#ifndef NCE_INFERENCE_ESTIMATES_H
#define NCE_INFERENCE_ESTIMATES_H

#include "inference/covariance.h"
#include "models/density.h"

typedef struct nce_covariance_matrix {
    size_t side;    /* 0 if there is none */
    size_t *places; /* each estimate's row, or SIZE_MAX if it has none; NULL for their own order */
    double *values;
    bool is_diagonal; /* the values are only the variances */
} nce_covariance_matrix;

enum { NCE_MOST_IN_COVARIANCE = 500 }; /* estimates for which a result has it unasked */

/* NaN if either estimate has no row, or if it was not found. */
double nce_covariance_of(const nce_covariance_matrix *self, size_t first, size_t second);

/* Each component has `width` of them: its reported parameters, its log Z and its weight. */
typedef struct nce_estimates {
    size_t width;
    double *values, *errors;
    double *centres; /* of the intervals: the values, or others that no ridge has shrunk */
    nce_covariance_matrix covariance;
    bool *unidentified;
    double trace, level; /* as in nce_covariances, or NaN */
    double shrunk;       /* likewise, or 0 */
    double shrinkage;    /* 1/N + 1/M */
} nce_estimates;

/* Gives the values, and NaN as their errors. */
nce_status nce_find_estimates(nce_context *context, const nce_density *self, nce_estimates *out);

typedef enum nce_error_kind {
    NCE_SANDWICH,
    NCE_THEOREM_3,
    NCE_NO_ERRORS /* only marks what is not identified */
} nce_error_kind;

/* The density is that of the optimum's model and θ. */
nce_status nce_find_errors(nce_context *context, const nce_density *self, nce_optimum at,
                           nce_error_kind kind, nce_estimates *out);

#endif
