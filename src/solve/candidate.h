/* One local maximum of a likelihood whose Z is integrated. */
#ifndef NCE_SOLVE_CANDIDATE_H
#define NCE_SOLVE_CANDIDATE_H

#include "quadrature/normalized.h"
#include "solve/steps.h"

typedef struct nce_candidate {
    nce_minimum minimum;
    nce_curvature curvature;
    double value;  /* the penalized loss */
    size_t starts; /* that have come to it */
    bool converged;
    bool is_pole;    /* the density is infinite at a row, and so the likelihood has no bound */
    bool is_kinked;  /* its curvature is the model's expected information */
    bool *irregular; /* for each parameter: it has no normal distribution, and no curvature */
} nce_candidate;

/* candidate.c: Newton's method. From `afar` it begins with Fisher's scoring. */
nce_status nce_improve(nce_context *context, const nce_objective *objective, bool afar,
                       nce_candidate *self);

/* verify.c: wherever derivatives may have misled, checks the result against values of the loss, and
 * goes on by those alone. */
nce_status nce_verify(nce_context *context, const nce_problem *problem,
                      const nce_objective *objective, nce_candidate *self);

/* frequencies.c: replaces the best candidate, if a slope within a periodic function has a better
 * maximum elsewhere. */
nce_status nce_try_frequencies(nce_context *context, const nce_problem *problem,
                               const nce_objective *objective, nce_candidate *best);

/* exact_fits.c. The first fails if θ predicts every row of a regression exactly; the
 * objective may have only a sample of them. The second counts the rows whose probability is
 * near 1, and fails if all have. */
nce_status nce_refuse_perfect_fit(nce_context *context, const nce_problem *problem,
                                  const nce_objective *objective, const nce_candidate *self,
                                  bool is_verified);
nce_status nce_count_certain_rows(nce_context *context, nce_solution *solution);

#endif
