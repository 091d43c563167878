/* Nodes that cover a space, as a noise whose importance weights are a quadrature's. */
#ifndef NCE_NOISE_GRID_H
#define NCE_NOISE_GRID_H

#include "noise/coding.h"

/* The second are summed by default. */
enum { NCE_MOST_NODES_IN_GRID = 1 << 21, NCE_FEW_STATES = 1 << 16 };

/* Infinite unless every column is discrete and bounded. */
double nce_count_states(const nce_space *space);

typedef struct nce_grid {
    const nce_space *space;
    double log_rows, largest; /* of the data's values */
    double *extents;          /* how far the data reach along each axis */
    nce_space linear;         /* the real, positive and bounded columns, */
    nce_coding coding;        /* whose axes are those of their whitened logarithms and logits */
} nce_grid;

/* `space` is kept. */
nce_status nce_grid_new(nce_context *context, const nce_space *space, const nce_source *data,
                        nce_grid *self);
/* Each level is finer than the last, and reaches further. A finite space that is not too large is
 * whole at level 0. */
double nce_grid_size(const nce_grid *self, size_t level);
/* The nodes within the space, in the user's units, with their offsets. */
nce_status nce_grid_nodes(nce_context *context, const nce_grid *self, size_t level,
                          nce_source *nodes);

#endif
