/* How a mixture with one parameter set sits on the data and the noise. */
#ifndef NCE_INFERENCE_TOTALS_H
#define NCE_INFERENCE_TOTALS_H

#include "models/mixture.h"

/* A data row counts in the gradient by 1 − h, which is near 0 where the noise is far thinner than
 * the model. We call that the share of its information that is used. */
typedef struct nce_totals {
    double log_likelihood;             /* by the estimated Z */
    double information, uninformative; /* the rows' total of 1 − h, and the rows under 0.01 */
    /* For each component, the total posterior of: */
    double *rows, *distinct_rows, *informative_rows;
    double *squares; /* and the sum of its squares, with equal rows taken as one */
    bool flat;       /* for nce_find_flat_component to set */
} nce_totals;

/* `distinct` gives the first of equal rows their number, and the others 0. It may be NULL. */
nce_status nce_total_data(nce_context *context, nce_model *mixture, const double *theta,
                          const nce_source *data, const double *distinct, nce_totals *self);
/* Whether a component's rows lie in a plane of the linear columns, as tied values can. `rows` holds
 * the same rows as `data`, in the user's units. */
nce_status nce_find_flat_component(nce_context *context, nce_model *mixture, const double *theta,
                                   const nce_source *data, const nce_source *rows, bool *flat);
nce_status nce_mark_distinct(nce_context *context, const nce_source *data, double **distinct);

/* Of the noise rows' importance weights w = exp(G). */
typedef struct nce_importance {
    double total; /* which estimates N times the model's mass */
    double rows;  /* (Σ w)² / Σ w² */
} nce_importance;

nce_status nce_total_importance(nce_context *context, nce_model *mixture, const double *theta,
                                const nce_source *noises, size_t count, nce_importance *self);

/* The log of the total density of the rows. */
nce_status nce_log_total(nce_context *context, nce_model *mixture, const double *theta,
                         const nce_source *rows, double *log_total);

#endif
