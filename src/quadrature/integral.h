/* The log of a model's integral over some of its responses, for each row, with its derivatives in
 * the inner model's parameters. Several responses are integrated one within the other. */
#ifndef NCE_QUADRATURE_INTEGRAL_H
#define NCE_QUADRATURE_INTEGRAL_H

#include "models/density.h"
#include "models/predictors.h"
#include "quadrature/quadrature.h"

/* The inner model's rows: by column, `stride` apart, and readable up to their padding. */
typedef struct nce_rows {
    const double *values;
    size_t count, stride;
    /* If not NULL, the outermost response is integrated only where each row's may lie, and a row in
     * which it was seen gets −∞. */
    const double *censored;
} nce_rows;

static inline nce_rows nce_rows_of(const nce_block *block)
{
    return (nce_rows){block->values, block->rows, block->stride};
}

/* For q parameters, results are vectors: the value; from order 1, the q derivatives; and from order
 * 2, the lower triangle of the second derivatives, row by row. */
static inline size_t nce_result_vectors(size_t q, int order)
{
    return 1 + (order > 0 ? q : 0) + (order > 1 ? q * (q + 1) / 2 : 0);
}

typedef struct nce_integrator {
    nce_predictors model; /* which must be loaded before each use */
    nce_space space;
    nce_rule *rules; /* for each response */
    /* If set, the model's own second derivatives count as zero. What is left of the Hessian of
     * −log p is the expected information. */
    bool expected;
    bool is_rough; /* the loss will be minimized only roughly, so series may be shorter */

    bool *is_read; /* of each of the inner model's columns */
    size_t block, batch,
        group; /* the points that the model, and a level, take together; and its rows */
    size_t levels;
    struct nce_room *rooms; /* for each thread, one for each level */
    /* If not NULL, each thread's series of log Z; and a cache line apart, its nodes' highest log p.
     */
    struct nce_interpolant *series;
    double *highest;
} nce_integrator;

/* The responses that are integrated out, from the outermost on. After the last comes the first.
 * With none, the result is the model's own. */
typedef struct nce_path {
    size_t first, count;
} nce_path;

/* Whether the user's model can be integrated over each response; and over all at once, at a cost
 * that can be borne. */
bool nce_is_integrable(const nce_density *density);
bool nce_is_jointly_integrable(const nce_density *density);

/* `depth` is the most responses that a path will have. */
nce_status nce_integrator_new(nce_context *context, const nce_density *density, size_t depth,
                              nce_integrator *self);
/* A row's own values are the anchors. The vectors of `out` are `stride` apart. The value is NaN if
 * the quadrature has failed. */
void nce_integrate(const nce_integrator *self, size_t thread, nce_path path, nce_rows rows,
                   int order, double *out, size_t stride);

/* log_z.c: the same for a block of the inner model's rows, of which `own` may give log p̃. */
void nce_integrate_rows(const nce_integrator *self, const nce_block *rows, nce_path path, int order,
                        const double *own, double *out);

typedef struct nce_visitor {
    void (*visit)(void *state, size_t row, const nce_quadrature *integral);
    void *state;
    bool fine; /* as in nce_rule */
} nce_visitor;

/* Shows the visitor each row's finished quadrature over the outermost response. */
void nce_visit_quadratures(const nce_integrator *self, size_t thread, nce_path path, nce_rows rows,
                           nce_visitor visitor);

#endif
