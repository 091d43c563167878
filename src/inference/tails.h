/* Whether a density's integral is finite. */
#ifndef NCE_INFERENCE_TAILS_H
#define NCE_INFERENCE_TAILS_H

#include "models/density.h"

/* Follows rays from the data to the ends of the space. `column` is `cols` if the mass falls off
 * along all of them, and else the column that leads a ray where it does not; `end` is where to. */
nce_status nce_find_heavy_tail(nce_context *context, const nce_density *density,
                               const nce_source *data, size_t *column, double *end);

/* thin_tails.c: the same for a thin crest, which no ray is likely to follow. It leaves `column`
 * alone if it finds none. `ranges` holds each column's least and greatest value. */
nce_status nce_find_crest(nce_context *context, const nce_density *density, const nce_source *data,
                          const double *ranges, size_t *column, double *end);

#endif
