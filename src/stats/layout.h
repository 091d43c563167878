/* A graph laid out in the plane, by noise-contrastive estimation: its edges are the data, and
 * random pairs the noise (Damrich, Böhm, Hamprecht and Kobak 2023). */
#ifndef NCE_STATS_LAYOUT_H
#define NCE_STATS_LAYOUT_H

#include "stats/neighbours.h"

/* Moves the rows × 2 `places`, which start with a spread of about 1. */
nce_status nce_lay_out(nce_context *context, const nce_neighbours *graph, double *places);

#endif
