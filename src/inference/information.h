/* The second-order quantities of a loss, for a mixture with one parameter set. */
#ifndef NCE_INFERENCE_INFORMATION_H
#define NCE_INFERENCE_INFORMATION_H

#include "estimators/objective.h"
#include "models/mixture.h"

/* The Hessian H of the penalized loss. Where the model has kinks, only its Gauss-Newton part. */
nce_status nce_hessian(nce_context *context, const nce_objective *objective, const double *theta,
                       double *hessian);

/* How the data's rows were sampled. Zeros are independent rows, whose weights are frequencies. */
typedef struct nce_grouping {
    size_t *groups, count;   /* each row's group, within which rows may be alike; may be NULL */
    bool is_weighted_sample; /* a row is one observation, whatever its weight */
    const struct nce_leverages *leverages; /* NULL if every row has the same information */
    const double
        *frequencies; /* of the groups, each of which then stands for so many; may be NULL */
} nce_grouping;

/* Of rows that are in no group: one with a frequency over 1 is so many. */
static inline double nce_count_units(const nce_source *data)
{
    return fmax(nce_total_weight(data, 1), (double)data->rows);
}

/* The parameters of a mixture, and if it has several components, their weights. */
static inline size_t nce_variance_side(const nce_model *mixture)
{
    const size_t k = nce_mixture_count(mixture);
    return mixture->size + (k > 1 ? k : 0);
}

/* Each row gives its gradient, followed by its posterior if it is data. `variance` is V, the sum of
 * their outer products, centred within each source. The data's are first freed of the shrinking
 * that the fit gave them. `weight_jacobian` (weights × parameters) is the derivative of the data's
 * mean posterior. */
nce_status nce_row_variance(nce_context *context, const nce_objective *objective,
                            nce_grouping grouping, const double *theta, double *variance,
                            double *weight_jacobian);
/* The same from zeros, of which only the lower triangle need be touched. */
nce_status nce_lower_row_variance(nce_context *context, const nce_objective *objective,
                                  nce_grouping grouping, const double *theta, double *variance,
                                  double *weight_jacobian);

/* louis.c, for an objective with completions. The first is V, for their rows' own grouping. The
 * second is the total over the rows of the variance among their completions' vectors. */
nce_status nce_variance_of_owners(nce_context *context, const nce_objective *objective,
                                  nce_grouping grouping, const double *theta, double *variance,
                                  double *weight_jacobian);
nce_status nce_missing_information(nce_context *context, const nce_objective *objective,
                                   const double *theta, double **information);

#endif
