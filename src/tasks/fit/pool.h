/* Rows of the data, pooled with the model's own samples for the check of fit. */
#ifndef NCE_TASKS_FIT_POOL_H
#define NCE_TASKS_FIT_POOL_H

#include "inference/two_samples.h"
#include "tasks/fit/fit.h"

/* A joint density has one cell. A regression has one for each row, with draws of its responses. */
typedef struct nce_pool {
    nce_cells cells;
    nce_source rows;
    nce_source outputs;   /* each row's log density, and then its scores unless they are too many */
    const char *obstacle; /* if not NULL, why there is no pool */
} nce_pool;

nce_status nce_pool_new(nce_context *context, const nce_fit_input *input,
                        const nce_solution *solution, nce_pool *self);

#endif
