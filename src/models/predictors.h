/* A model split into its linear predictors, and an inner model that takes each as one column and
 * one parameter. Integrals over a response then cost the same for any number of coefficients.
 *
 * θ holds the coefficients of each predictor, and then the inner model's own parameters. A model
 * with no predictors is its own inner model. */
#ifndef NCE_MODELS_PREDICTORS_H
#define NCE_MODELS_PREDICTORS_H

#include "models/model.h"

typedef struct nce_predictors {
    size_t count, size, work; /* of predictors, of θ, and of vectors */
    nce_model *each, *inner;
    size_t *owners;      /* for each of θ, the inner parameter that it moves */
    const double *basis; /* as in the definition */
    double *coefficients, *inner_theta;
} nce_predictors;

nce_status nce_predictors_new(nce_context *context, const nce_definition *definition,
                              nce_predictors *self);
void nce_predictors_load(const nce_predictors *self, const double *theta);
/* The inner model's rows, which are kept in `work`. */
nce_block nce_predictors_apply(const nce_predictors *self, const nce_block *block, double *work);
/* After that, a vector for each of θ: the derivative in it of the inner parameter that it moves. */
double *nce_predictors_design(const nce_predictors *self, const nce_block *block, double *work);
/* The chain rule. From the inner scores, this gives those of θ. */
void nce_predictors_scores(const nce_predictors *self, const nce_block *block, double *work,
                           const double *inner, double *scores);
/* From the inner second scores, this adds their weighted sum to a lower triangle. */
void nce_predictors_curvature(const nce_predictors *self, const nce_block *block, double *work,
                              const double *inner, const double *weights, double *hessian,
                              size_t side);

/* orthogonal.c. Of a model's coefficients, it holds at 0 those whose columns of the design repeat
 * earlier ones; and it gives θ a basis in which no column nearly does. */
nce_status nce_orthogonalize(nce_context *context, const nce_source *rows, nce_model *model);
/* Marks the rows in which one of `count` such sums of columns is not 0. They have no prediction. */
nce_status nce_mark_unlike_rows(nce_context *context, const nce_definition *definition,
                                const double *aliases, size_t count, const nce_source *rows,
                                bool *marks);

#endif
