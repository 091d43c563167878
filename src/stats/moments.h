/* Means, covariances, quartiles and principal axes. */
#ifndef NCE_STATS_MOMENTS_H
#define NCE_STATS_MOMENTS_H

#include "engine/engine.h"

/* The mean row, and the mean squared length of a row. */
nce_status nce_mean(nce_context *context, const nce_source *sources, size_t count, double *mean,
                    double *mean_square);
/* The mean and covariance of stored NCE_COLUMNS, by two passes. */
nce_status nce_covariance(nce_context *context, const nce_source *source, double *mean,
                          double *covariance);

/* The sorted values of a stored column, or of `*count` evenly spaced rows if it has more. */
nce_status nce_sort_column(nce_context *context, const nce_source *source, size_t column,
                           double **sorted, size_t *count);
/* Roughly, and of the rows as they are stored, without their frequencies. */
nce_status nce_quartiles(nce_context *context, const nce_source *source, size_t column,
                         double quartiles[3]);

typedef struct nce_axes {
    size_t count;
    double *directions, *variances; /* from the largest variance down */
} nce_axes;

/* At most `wanted` principal axes of centred rows: fewer if their rank is less. */
nce_status nce_principal_axes(nce_context *context, const nce_source *sources, size_t count,
                              size_t wanted, nce_axes *axes);

#endif
