/* How much of a regression's information each unit holds: a row, or a group of rows. The fit
 * shrinks a unit's residuals by that share, and a variance that rests on few units is itself
 * uncertain (Bell and McCaffrey 2002).
 *
 * Directions are those of a basis in which the expected information of all rows is the identity. */
#ifndef NCE_INFERENCE_LEVERAGES_H
#define NCE_INFERENCE_LEVERAGES_H

#include "inference/information.h"
#include "models/density.h"

/* A unit's share is Σ t tᵀ over its few lines, whose t are orthogonal. A line's leverage is |t|².
 */
/* A row of full leverage has no copies, and a group has one. */
enum { NCE_UNIT, NCE_COPIES, NCE_LEVERAGE, NCE_DIRECTION };
/* A unit with such a leverage is fitted exactly, so its residual says nothing. */
#define NCE_FULL_LEVERAGE (1 - 1e-5)

typedef struct nce_leverage_table {
    size_t rank, count;
    double *lines; /* count × (NCE_DIRECTION + rank), by unit. Those of little leverage have none */
} nce_leverage_table;

typedef struct nce_leverages {
    nce_leverage_table table;
    size_t size;          /* of a component's θ */
    double *basis, *dual; /* rank × size; they take a gradient to the directions, and back */
    size_t *units,
        unit_count; /* of each row; SIZE_MAX for one that is in no group, and has no line */
    /* Where the response has a spread or a shape to estimate: the rows less the other parameters,
     * and the factor by which maximum likelihood then understates a variance. Else NaN, and 1. */
    double residual_df, understatement;
} nce_leverages;

/* leverages.c. `held` marks the parameters that count as known. */
nce_status nce_find_leverages(nce_context *context, const nce_density *density,
                              const nce_source *data, nce_grouping grouping, const bool *held,
                              double ridge, nce_leverages *self);
/* Undoes the shrinking of the units' gradients, which are the rows of `gradients`. */
nce_status nce_restore_gradients(nce_context *context, const nce_leverages *self,
                                 const nce_source *gradients);

/* satterthwaite.c: the degrees of freedom of the sandwich for `count` contrasts, which it spoils.
 * They are NaN if a group alone informs one, and infinite if no line does. */
nce_status nce_satterthwaite(nce_context *context, nce_leverage_table table, double *contrasts,
                             size_t count, double *df);
/* Those of any contrast, where every row has the same information. */
nce_status nce_equal_rows_df(nce_context *context, const nce_source *data, nce_grouping grouping,
                             double *df);
/* There, each group's share of the rows. */
nce_status nce_group_shares(nce_context *context, const nce_source *data, nce_grouping grouping,
                            double **shares);

#endif
