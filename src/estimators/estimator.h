/* An estimator turns a model's outputs into a loss, and into the weights of its gradient. */
#ifndef NCE_ESTIMATORS_ESTIMATOR_H
#define NCE_ESTIMATORS_ESTIMATOR_H

#include "engine/block.h"

typedef struct nce_estimator {
    const char *name;
    /* Returns the block's loss for one parameter set, and replaces each of its `outputs` vectors
     * by the loss's derivative. `work` holds outputs + 3 vectors. */
    double (*loss)(const nce_block *block, double *values, size_t outputs, double *work);
    /* Optional, for one output: the second derivatives of rows with those weights and first ones.
     */
    void (*second_derivatives)(const nce_block *block, const double *weights, const double *first,
                               double *second);
} nce_estimator;

/* Noise-contrastive estimation. Sources need `offset` and `is_data`. */
extern const nce_estimator nce_contrastive;
/* Its least loss where the model cannot tell data from noise. */
double nce_chance_loss(double data, double noise);

/* The same between two rows, of which the first is data and the second an alternative to it, so
 * that Z cancels (Ceylan and Gutmann 2018). Such pairs make up the sources that are not data. */
extern const nce_estimator nce_paired;
/* Maximum likelihood, with Z summed over the other sources, which need `offset`. */
extern const nce_estimator nce_likelihood;
/* The same for a model whose output is already normalized. */
extern const nce_estimator nce_log_loss;
/* The model's output is itself a row's loss. */
extern const nce_estimator nce_direct;

/* Multinomial logistic regression. Sources need `labels` or `targets`. */
extern const nce_estimator nce_multinomial;

#endif
