/* The network of time-contrastive learning (Hyvärinen and Morioka 2016): `layers` of maxout units
 * with two pieces, then the magnitudes of `units` linear functions, which are its components. Its
 * outputs are the logits of a linear head on those, or with no `classes`, the components
 * themselves.
 *
 * θ holds, for each layer, a row of weights for each input and then a row of biases. A line for
 * each class comes last, so the rest is the θ of the network without a head. */
#ifndef NCE_MODELS_MAXOUT_H
#define NCE_MODELS_MAXOUT_H

#include "models/model.h"

enum { NCE_MOST_MAXOUT_LAYERS = 8 };

/* It takes one set, and NCE_FEATURES that are not read in place. */
extern const nce_family nce_maxout;

#endif
