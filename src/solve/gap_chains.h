/* Chains over the gaps of the data's rows, whose ends are the completions of an objective. */
#ifndef NCE_SOLVE_GAP_CHAINS_H
#define NCE_SOLVE_GAP_CHAINS_H

#include "solve/steps.h"

typedef struct nce_gap_chains {
    nce_sampler sampler;
    nce_source chains, gaps; /* the second half of them has the rows of the first */
    nce_source rows;         /* the chains and then the complete rows, in the model's coordinates */
    nce_completions completions;

    /* For each group of chains, their weighted total of the scores, as a mean over their steps. */
    const nce_model *model;
    double *totals;
    size_t group, groups, stride, sightings;
} nce_gap_chains;

/* Makes about that many, or a few for each row. They take the Gibbs steps of `own`, if it has any;
 * or else are tuned at θ. The second makes room for the totals of so many scores. */
nce_status nce_gap_chains_new(nce_context *context, const nce_problem *problem,
                              const nce_sampler *own, const double *theta, size_t wanted,
                              nce_gap_chains *self);
nce_status nce_make_room_for_scores(nce_context *context, nce_gap_chains *self, size_t count);
/* Runs them at θ, unless they take Gibbs steps, which must be loaded. If `model` is not NULL, they
 * total its scores over `steps`. */
nce_status nce_run_gap_chains(nce_context *context, nce_gap_chains *self, const double *theta,
                              size_t settling, size_t steps, const nce_model *model);

#endif
