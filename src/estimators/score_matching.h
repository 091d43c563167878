/* Score matching (Hyvärinen 2005), as models whose output is a row's loss, for nce_direct. */
#ifndef NCE_ESTIMATORS_SCORE_MATCHING_H
#define NCE_ESTIMATORS_SCORE_MATCHING_H

#include "models/density.h"

/* For any smooth model of continuous columns. `data` holds the rows that it will meet, in the
 * user's units; it and the density are kept. */
nce_status nce_score_matching_new(nce_context *context, const nce_density *density,
                                  const nce_source *data, size_t capacity, nce_model *self);

/* For ICA on the real line, with tanh(10u) in place of sign(u). */
extern const nce_family nce_ica_score_matching;

#endif
