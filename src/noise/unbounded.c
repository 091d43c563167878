#include "noise/unbounded.h"

#include "stats/moments.h"

#include <math.h>

/* In widths of the data: an end that is as good as none, and tails that count as heavy. */
static const double FAR = 1e4, HEAVY = 200;

/* The least distance from an end that keeps a digit. */
static double resolution(double end)
{
    return fmax(1e-15 * fabs(end), 1e-280);
}

/* A noise vanishes at its ends, so where rows lie on the domain's, its own lie further out. */
nce_status nce_unbounding_fit(nce_context *context, const nce_domain *domain,
                              const nce_source *data, size_t column, nce_unbounding *self)
{
    double least, most, quartiles[3];
    *self = (nce_unbounding){fmax(domain->low, -NCE_NO_END), fmin(domain->high, NCE_NO_END)};
    nce_source_range(data, column, &least, &most);
    NCE_TRY(nce_quartiles(context, data, column, quartiles));
    const double range = most - least, width = quartiles[2] - quartiles[0];
    const double margin = 0.05 * (width > 0 ? width : range);
    self->low = least <= self->low                ? least - margin
                : least - self->low > FAR * range ? -NCE_NO_END
                                                  : self->low;
    self->high = most >= self->high                ? most + margin
                 : self->high - most > FAR * range ? NCE_NO_END
                                                   : self->high;
    if (self->low == -NCE_NO_END && self->high == NCE_NO_END && range > HEAVY * width) {
        self->centre =
            (quartiles[0] + 2 * quartiles[1] + quartiles[2]) / 4; /* the median is a cell */
        self->width = width;
    }
    return NCE_OK;
}

void nce_unbound(const nce_unbounding *self, const nce_block *block, const double *x, double *z,
                 double *log_factor, double *spare)
{
    const size_t n = block->padded;
    const double ends[] = {self->low, self->high};
    const int count = (self->low > -NCE_NO_END) + (self->high < NCE_NO_END);
    for (size_t i = 0; i < n; i++)
        z[i] = count ? 0 : x[i];
    for (size_t i = 0; self->width > 0 && i < n; i++) {
        z[i] = asinh((x[i] - self->centre) / self->width);
        log_factor[i] -= log(hypot(x[i] - self->centre, self->width));
    }
    if (count == 2)
        block->kernels->shift(log_factor, log(self->high - self->low), n);
    for (size_t e = 0; e < 2; e++) {
        if (fabs(ends[e]) >= NCE_NO_END)
            continue;
        const double sign = e ? -1 : 1, least = resolution(ends[e]);
        for (size_t i = 0; i < n; i++)
            spare[i] = sign * (x[i] - ends[e]) > least ? sign * (x[i] - ends[e]) : least;
        nce_block_map(block, NCE_LOG, spare, spare);
        nce_block_add(block, z, sign, spare);
        nce_block_add(block, log_factor, -1, spare);
    }
}

double nce_unbound_inverse(const nce_unbounding *self, double z)
{
    const bool below = self->low > -NCE_NO_END, above = self->high < NCE_NO_END;
    if (!below && !above)
        return self->width > 0 ? self->centre + self->width * sinh(z) : z;
    const bool from_low = below && (!above || z < 0);
    const double end = from_low ? self->low : self->high, power = exp(from_low ? z : -z);
    const double distance = below && above ? (self->high - self->low) * power / (1 + power) : power;
    return distance > resolution(end) ? end + (from_low ? distance : -distance) : NAN;
}
