/* A user's model divided by its integral over the responses, as a model of one set. Where no column
 * is given, that integral is found once for all rows. */
#ifndef NCE_QUADRATURE_NORMALIZED_H
#define NCE_QUADRATURE_NORMALIZED_H

#include "quadrature/integral.h"

/* Its output is log p of a row's responses, given its other columns. `data` shows where to look for
 * narrow modes, and may be NULL. */
nce_status nce_normalized_new(nce_context *context, const nce_density *density,
                              const nce_source *data, size_t capacity, nce_model *model);
/* Its output is the sum of each response's log p, given all other columns. */
nce_status nce_conditionals_new(nce_context *context, const nce_density *density,
                                const nce_source *data, size_t capacity, nce_model *model);

nce_integrator *nce_integrator_of(const nce_model *self);
/* A coarse model is good enough to rank guesses, and gives up on a block if one row has no density.
 */
void nce_set_coarse(const nce_model *self, bool coarse);
/* Of a loaded model with no given columns: log Z, and after it its gradient. Else NULL. */
const double *nce_shared_log_z(const nce_model *self);

/* For a block of the inner model's rows: its results, as nce_integrate has them, and then room for
 * as many again. */
void nce_normalized_results(const nce_model *self, const nce_block *rows, int order,
                            double *results);

/* row_effects.c: at a regression's estimate, and times the rows' weights. */
typedef struct nce_row_effects {
    double *scores, *information; /* rows × parameters; and the sum's */
    double *deviance;             /* NULL if there is no linear predictor */
} nce_row_effects;

nce_status nce_find_row_effects(nce_context *context, const nce_density *density,
                                const nce_source *rows, nce_row_effects *self);

/* ends.c: how a loaded model behaves at the ends of its support, on the first few rows. */
typedef struct nce_ends {
    size_t column; /* along which the integral is infinite */
    double end;    /* towards which it is; NaN if it is finite */
    /* Where the formula stops being a number, the mass near that edge is a power of the distance.
     */
    double power; /* the least of those; infinite if there is no such edge */
    double edges; /* the sum of the places of those with a power of about 2 or less */
} nce_ends;

nce_status nce_inspect_ends(nce_context *context, const nce_model *self, const nce_source *rows,
                            nce_ends *ends);

#endif
