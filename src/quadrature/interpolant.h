/* What a regression's row gives only through its one or two linear predictors, as Chebyshev series
 * in those (Trefethen, Approximation Theory and Approximation Practice, chapters 3 to 8). A series
 * is kept only if its last coefficients show that it has converged, and if it holds between the
 * nodes.
 *
 * Each thread makes its own, when it first meets a θ. It depends on nothing but that and the
 * source, so all threads have the same. */
#ifndef NCE_QUADRATURE_INTERPOLANT_H
#define NCE_QUADRATURE_INTERPOLANT_H

#include "quadrature/integral.h"

enum { NCE_MOST_PREDICTORS = 2, NCE_AT_ONCE = 128 };

/* What is interpolated: `find` gives `vectors` values for each of some inner rows, `stride` apart.
 */
typedef struct nce_nodes {
    void (*find)(const struct nce_nodes *self, nce_rows rows, double *out, size_t stride);
    const nce_integrator *integrator;
    size_t thread;
    size_t count; /* for `find`: the order of the derivatives, or the number of knots */
    double slack; /* times the tolerances, for single values, which have their quadrature's noise */
} nce_nodes;

typedef struct nce_interpolant {
    const nce_predictors *model;
    const nce_kernels *kernels;
    size_t vectors;
    double *tolerances; /* for each of those */
    bool is_usable;

    /* What it was made for. */
    double *theta;
    const void *values;
    size_t rows, purpose;

    double centre[NCE_MOST_PREDICTORS], half[NCE_MOST_PREDICTORS];
    size_t degrees[NCE_MOST_PREDICTORS], terms[NCE_MOST_PREDICTORS];
    size_t anchor_count;
    double *anchors;      /* some rows' responses, each with its predictors */
    double *at_nodes;     /* vectors × the nodes of the finest grid */
    double *coefficients; /* by the second degree, the vector, and the first degree */
    double *probes;       /* two batches, each followed by its values */
    double *batch, *spare, *cosines;
} nce_interpolant;

/* One for each thread; or NULL if the responses' density depends on more than the predictors. */
nce_status nce_interpolants_new(nce_context *context, const nce_integrator *integrator,
                                size_t most_vectors, nce_interpolant **each);
/* Tells whether it must be made anew, for the loaded θ, a block's source and that purpose. If so,
 * it takes the predictors' ranges from that source, and is not usable until it is fitted. */
bool nce_interpolant_renew(nce_interpolant *self, const nce_block *block, size_t purpose);
/* The rows at the corners of those ranges. */
nce_rows nce_interpolant_corners(const nce_interpolant *self);
/* Those of some rows that the series do not serve. */
nce_rows nce_gather_nodes(const nce_interpolant *self, nce_rows rows, const size_t *which,
                          size_t count);
/* It needs the number of vectors and their tolerances. It takes fewer nodes than there are rows. */
void nce_interpolant_fit(nce_interpolant *self, const nce_nodes *nodes);
/* Gives the vectors of up to NCE_AT_ONCE inner rows, that far apart; and whether each is in range.
 */
const double *nce_sum_series(const nce_interpolant *self, nce_rows rows, bool *is_within);

#endif
