/* The densities that ICA's sources may have. Each has mean 0 and unit variance. */
#ifndef NCE_MODELS_ICA_H
#define NCE_MODELS_ICA_H

#include "models/model.h"

/* log p = −a |s| − b |s|^power + c log cosh(k s + h) − t log(1 + s² / 2) + tilt s − log Z */
typedef struct nce_source_density {
    const char *name;
    double a, b, power, c, k, log_z;
    double (*draw)(const struct nce_source_density *self, nce_random *random);
    double t, h, tilt;
} nce_source_density;

/* Up to one with no name. The first is Laplace's. */
extern const nce_source_density nce_source_densities[];

/* Adds log p̃ to `out`, and gives its first derivative, and unless that is NULL minus its second,
 * without any kink. `spare` is three vectors. */
void nce_source_terms(const nce_source_density *self, const nce_block *block, const double *s,
                      double *out, double *slope, double *bend, double *spare);

typedef struct nce_ica_source {
    const nce_source_density *density;
    /* Means over the data, which give the loss's curvature: of the bend times 1, s and s²; and of s
     * and s². */
    double bend[3], mean, square;
} nce_ica_source;

typedef struct nce_ica_sources {
    nce_ica_source *each;
    double *start; /* a θ near the estimate; may be NULL */
} nce_ica_sources;

/* The family's `adapt`: finds the sources roughly, and gives each its likeliest density. */
nce_status nce_choose_source_densities(nce_context *context, nce_model *self,
                                       const nce_coordinates *coordinates, const nce_source *data,
                                       size_t k, size_t restarts);

#endif
