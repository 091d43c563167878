/* The best one-to-one matching of two sets of labels. */
#ifndef NCE_STATS_ASSIGNMENT_H
#define NCE_STATS_ASSIGNMENT_H

#include "core/context.h"

/* Sets match[i] to a column of its own for each row of the n × n `gains`, for the largest total. */
nce_status nce_match(nce_context *context, const double *gains, size_t n, size_t *match);

#endif
