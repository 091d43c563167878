/* Communities of a graph, by the Leiden algorithm (Traag, Waltman and van Eck 2019). */
#ifndef NCE_STATS_COMMUNITIES_H
#define NCE_STATS_COMMUNITIES_H

#include "stats/neighbours.h"

typedef struct nce_communities {
    const nce_neighbours *graph;
    double resolution; /* of the modularity; a higher one gives more communities */
    /* If not 0, the resolution is searched for that gives this many, or a few more. It may fail. */
    size_t wanted;
    size_t count, *labels; /* what was found */
} nce_communities;

/* Does the runs side by side, each in a random order of its own. Their graphs have equally many
 * rows. */
nce_status nce_find_communities(nce_context *context, nce_communities *runs, size_t count);

#endif
