/* What each row of a regression tells of θ: its expected information, as a sum of a few squares.
 * Of several responses, each is taken given the others. */
#ifndef NCE_QUADRATURE_ROW_INFORMATION_H
#define NCE_QUADRATURE_ROW_INFORMATION_H

#include "quadrature/integral.h"

enum { NCE_MOST_FACTORS = 12 };

typedef struct nce_row_information {
    nce_integrator integrator;
    nce_source rows, factors; /* the second has each factor in the inner parameters */
    size_t width; /* factors for each row: 1 for a Poisson response, and 2 for a normal one */
} nce_row_information;

/* At the density's estimate. A row's responses may be NaN. */
nce_status nce_find_row_information(nce_context *context, const nce_density *density,
                                    const nce_source *rows, nce_row_information *self);
/* For a block of its rows, gives `width` runs of vectors: each factor along the `directions` of θ,
 * or if that is NULL, along its axes. `work` holds nce_row_factor_work vectors. */
void nce_row_factors(const nce_row_information *self, const nce_block *block,
                     const nce_directions *directions, double *work, double *out);

static inline size_t nce_row_factor_work(const nce_row_information *self)
{
    return self->integrator.model.work + self->integrator.model.size;
}

#endif
