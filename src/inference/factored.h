/* The outer products of a mixture's scores, where those are products u_i v_a of few factors: of
 * ICA's slopes and columns, or of a posterior and a Gaussian's statistics.
 *
 * Σ (u_i u_j) (v_a v_b) is the same if i and j change places, and if a and b do. That halves the
 * work, and most products of a Gaussian's statistics repeat others too. */
#ifndef NCE_INFERENCE_FACTORED_H
#define NCE_INFERENCE_FACTORED_H

#include "models/mixture.h"

bool nce_has_factored_scores(const nce_model *mixture);
/* Sets the whole square to Σ weight · s sᵀ, for the loaded set. With `only_between`, it leaves
 * zeros where both scores are of one component. */
nce_status nce_factored_gram(nce_context *context, const nce_model *mixture, const nce_source *rows,
                             bool only_between, double *square);

#endif
