/* Uniform on each domain. Where a domain has no end, the data's extreme value serves. */
#include "noise/noise.h"
#include "stats/distributions.h"

#include <math.h>

static nce_status fit(nce_context *context, const nce_source *data, nce_noise *self)
{
    nce_domain *sides;
    NCE_NEW(context, sides, self->cols);
    self->state = sides;
    for (size_t j = 0; j < self->cols; j++) {
        double low, high;
        nce_source_range(data, j, &low, &high);
        sides[j] = self->space->domains[j];
        sides[j].low = isinf(sides[j].low) ? low : sides[j].low;
        sides[j].high = isinf(sides[j].high) ? high : sides[j].high;
    }
    return NCE_OK;
}

static double size_of(const nce_domain *side)
{
    return side->kind == NCE_BINARY ? 2 : side->high - side->low + (side->kind == NCE_COUNT);
}

static void draw(const nce_noise *self, nce_random *random, double *row)
{
    const nce_domain *sides = self->state;
    if (sides->kind == NCE_SPHERE) {
        nce_direction_draw(self->cols, NULL, random, row);
        return;
    }
    for (size_t j = 0; j < self->cols; j++) {
        const double place = size_of(&sides[j]) * nce_random_uniform(random);
        if (sides[j].kind == NCE_BINARY)
            row[j] = place < 1 ? sides[j].low : sides[j].high;
        else
            row[j] = fmin(sides[j].high,
                          sides[j].kind == NCE_COUNT ? floor(place) : sides[j].low + place);
    }
}

static void log_density(const nce_noise *self, const nce_block *block, double *work, double *out)
{
    (void)work;
    const nce_domain *sides = self->state;
    const bool sphere = sides->kind == NCE_SPHERE;
    const double area = sphere ? nce_direction_log_z(self->cols, 0) : 0;
    for (size_t i = 0; i < block->padded; i++)
        out[i] = -area;
    for (size_t j = 0; !sphere && j < self->cols; j++) {
        const double *x = nce_block_column(block, j), level = -log(size_of(&sides[j]));
        for (size_t i = 0; i < block->padded; i++)
            out[i] += x[i] >= sides[j].low && x[i] <= sides[j].high ? level : -INFINITY;
    }
}

const nce_noise_family nce_uniform_noise = {"uniform", fit, NULL, draw, log_density};
