/* Uniform on the smallest box that holds the data. */
#include "noise/noise.h"

#include <math.h>

typedef struct side {
    double low, high;
} side;

static nce_status fit(nce_context *context, const nce_source *data, nce_noise *self)
{
    side *sides;
    NCE_NEW(context, sides, self->cols);
    self->state = sides;
    for (size_t j = 0; j < self->cols; j++)
        nce_source_range(data, j, &sides[j].low, &sides[j].high);
    return NCE_OK;
}

static void draw(const nce_noise *self, nce_random *random, double *row)
{
    const side *sides = self->state;
    for (size_t j = 0; j < self->cols; j++)
        row[j] = fmin(sides[j].high,
                      sides[j].low + (sides[j].high - sides[j].low) * nce_random_uniform(random));
}

static void log_density(const nce_noise *self, const nce_block *block, double *work, double *out)
{
    (void)work;
    const side *sides = self->state;
    for (size_t i = 0; i < block->padded; i++)
        out[i] = 0;
    for (size_t j = 0; j < self->cols; j++) {
        const double *x = nce_block_column(block, j), level = -log(sides[j].high - sides[j].low);
        for (size_t i = 0; i < block->padded; i++)
            out[i] += x[i] >= sides[j].low && x[i] <= sides[j].high ? level : -INFINITY;
    }
}

const nce_noise_family nce_uniform_noise = {"uniform", fit, draw, log_density};
