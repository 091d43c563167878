/* The edges of a pairwise model's estimates. */
#ifndef NCE_TASKS_FIT_EDGES_H
#define NCE_TASKS_FIT_EDGES_H

#include "tasks/fit/fit.h"

typedef struct nce_edge {
    double a, b, strength, error, p;
} nce_edge;

/* What a test of an edge rests on: its strength if that has a sign, and else its free couplings. */
typedef struct nce_edge_values {
    size_t count; /* 0 if it has no errors */
    double *values, *precision;
} nce_edge_values;

/* Gives every pair, in the order of the report. `tested` may be NULL. The units are those of the
 * fit of all the rows. */
nce_status nce_measure_edges(nce_context *context, const nce_solution *whole,
                             const nce_estimates *estimates, double error_df, nce_edge **edges,
                             nce_edge_values *tested);
/* Of the first component. It also takes their estimates from pairs that no row has. */
nce_status nce_put_edges(nce_context *context, const nce_fit_input *input,
                         const nce_solution *solution, const nce_estimates *estimates);

/* differences.c: fits each group of --by, and tests whether their edges differ. */
nce_status nce_compare_groups(nce_context *context, const nce_fit_input *input,
                              const nce_solution *whole);

#endif
