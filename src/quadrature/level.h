/* One level of nested integrals. */
#ifndef NCE_QUADRATURE_LEVEL_H
#define NCE_QUADRATURE_LEVEL_H

#include "quadrature/integral.h"

/* Successive points of the batch that belong to one row. */
typedef struct run {
    size_t row, first, count;
} run;

typedef struct nce_room {
    nce_quadrature *quadratures;
    nce_rule *rules;          /* of censored rows */
    double *points, *results; /* `batch` numbers for each column, and for each vector of results */
    double *weights, *places, *node_weights, *centres;
    double *own, *totals; /* of a short sum, shaped as the results */
    run *runs;
    size_t run_count, used;
} room;

/* One thread's work on one path. */
typedef struct level {
    const nce_integrator *integrator;
    const nce_model *model;
    size_t thread, batch;
    nce_path path;
    nce_rule rule;
    room *room;
    bool is_outermost;
} level;

/* Whether the results of a path of that length have second derivatives. If not, those vectors are
 * left alone. */
static inline bool is_curved(const level *self, size_t count)
{
    return count > 0 || !(self->model->convex || self->integrator->expected);
}

/* integral.c: the results at the room's `used` points, from the levels within. */
void nce_evaluate_batch(const level *self, int order);
/* Turns the means of scores about their centres, and of their products, into the derivatives of log
 * Z. */
void nce_finish_moments(size_t q, int order, size_t count, double *out, size_t stride);

/* short_sums.c: as nce_integrate, for at most a batch of rows. False unless the sum is short. */
bool nce_sum_directly(const level *self, nce_rows rows, int order, double *out, size_t stride);

#endif
