/* The operations shared by models of the form log p̃ = Σ_i x_i (b_i + Σ_{j < length(i)} A_ij x_j).
 * θ holds b, then the rows of A. */
#ifndef NCE_MODELS_QUADRATIC_H
#define NCE_MODELS_QUADRATIC_H

#include "models/model.h"

/* x has `width` values, and `length` says how many each is multiplied by. */
nce_status nce_quadratic_create(nce_context *context, nce_model *self, size_t width,
                                size_t (*length)(size_t i, size_t width));
/* Such a model of stored statistics. `begins` says where each row of A begins in θ, and where the
 * last ends. */
nce_status nce_quadratic_new(nce_context *context, size_t width, const size_t *begins,
                             nce_model *self);
/* Where A_ij is in θ. */
size_t nce_quadratic_index(const nce_model *self, size_t i, size_t j);

void nce_quadratic_prepare(nce_model *self);
void nce_quadratic_forward(const nce_model *self, const nce_block *block, double *work,
                           double *out);
void nce_quadratic_gradient(const nce_model *self, const nce_block *block, double *work,
                            const double *weights, double *gradient);
void nce_quadratic_scores(const nce_model *self, const nce_block *block, double *work,
                          double *scores);

#endif
