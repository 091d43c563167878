/* A hidden Markov chain of k states. */
#ifndef NCE_STATS_MARKOV_H
#define NCE_STATS_MARKOV_H

#include "core/context.h"

typedef struct nce_markov {
    size_t k;
    double *shares;      /* of the states, where a run begins */
    double *transitions; /* from each state, a row, to each */
} nce_markov;

/* Forward and backward over one run: replaces each row's likelihoods by its posterior, and adds the
 * expected transitions to `counts`. Returns the log-likelihood. `spare` holds 2k numbers. */
double nce_markov_smooth(const nce_markov *self, double *values, size_t rows, double *counts,
                         double *spare);
/* The mean length of a visit, in steps. */
double nce_markov_dwell(const nce_markov *self);

#endif
