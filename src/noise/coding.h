/* Rows of any space as points with plain geometry. First come the linear columns: unbounded, and
 * then standardized or whitened. An angle becomes its cosine and
 * sine, a binary value 0 or 1, a count is divided by its deviation, and a unit vector stays. */
#ifndef NCE_NOISE_CODING_H
#define NCE_NOISE_CODING_H

#include "noise/unbounded.h"
#include "preprocess/coordinates.h"

typedef struct nce_coding {
    const nce_space *space;
    size_t width;                /* of a coded row */
    nce_unbounding *maps;        /* one a column, of which the linear ones' are used */
    nce_coordinates coordinates; /* of the linear columns */
    double *scales,
        *shapes; /* for each column of counts: its deviation, and its negative binomial's */
} nce_coding;

/* The numbers that a coding consists of. */
size_t nce_coding_size(const nce_space *space);
/* Both keep `values`: the first sets them, and also stores the coded data. */
nce_status nce_coding_fit(nce_context *context, const nce_space *space, const nce_source *data,
                          nce_scaling scaling, double *values, nce_coding *self, nce_source *coded);
nce_status nce_coding_open(nce_context *context, const nce_space *space, double *values,
                           nce_coding *self);

/* Gives `width` vectors, and the log of the factor that turns their density into the rows': the
 * Jacobian, and the negative binomials' coefficients. `spare` holds `width` + 1 vectors. */
void nce_encode(const nce_coding *self, const nce_block *block, double *coded, double *log_factor,
                double *spare);
/* Spoils `coded`. */
void nce_decode(const nce_coding *self, double *coded, double *row);

#endif
