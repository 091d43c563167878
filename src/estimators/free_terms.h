/* A pairwise model in just its free parameters, for centred statistics. The others keep the values
 * that they had. So a sparse graph of a thousand columns is a model of a few thousand parameters,
 * which the contrast and the sandwich take as they would any other. */
#ifndef NCE_ESTIMATORS_FREE_TERMS_H
#define NCE_ESTIMATORS_FREE_TERMS_H

#include "estimators/sitewise.h"
#include "gaps/gaps.h"

typedef struct nce_graph_terms {
    const nce_density *density; /* whose parameters it reports */
    const nce_pairwise *graph;
    const double *means;
    double *theta;        /* of the graph, which is kept, and follows the θ that is loaded */
    const double *scales; /* 0 for a parameter that is not free */
    nce_model *sitewise; /* if not NULL, it gives the output in place of log p̃, on its own rows */
    /* If not NULL, the graph is that normal, with that covariance, and gives its own information.
     */
    const nce_normals *normal;
    const double *covariance;
} nce_graph_terms;

nce_status nce_free_terms_new(nce_context *context, nce_graph_terms terms, nce_model *self);
/* The place of a free parameter among the graph's. */
size_t nce_free_term(const nce_model *self, size_t parameter);
/* Gives the graph's θ for plain statistics. */
void nce_unpack_terms(const nce_model *self, const double *theta, double *plain);

#endif
