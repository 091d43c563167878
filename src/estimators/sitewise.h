/* Besag's pseudo-likelihood: each column is set against its other values, given the rest. */
#ifndef NCE_ESTIMATORS_SITEWISE_H
#define NCE_ESTIMATORS_SITEWISE_H

#include "estimators/objective.h"
#include "models/pairwise.h"

/* Each makes the loss of those rows. θ is for statistics less their `means`, which are kept, and
 * ends with a c that has no effect. */

/* sitewise.c. Its source holds the centred statistics. `forward` leaves first in its work each
 * statistic less its conditional mean. */
nce_status nce_sitewise_new(nce_context *context, const nce_pairwise *graph, const nce_source *rows,
                            const double *means, nce_objective *objective);
/* sitewise_categories.c: the same loss, in far less time and memory, and with no source. */
nce_status nce_sitewise_of_categories(nce_context *context, const nce_pairwise *graph,
                                      const nce_source *rows, const double *means,
                                      nce_objective *objective);

/* For a loaded model from the first: gives a site's fields. */
void nce_sitewise_fields(const nce_model *self, const nce_block *block, nce_site site, double *out);

#endif
