#include "stats/distributions.h"

#include <math.h>

double nce_log_gamma(double x)
{
    int sign;
    return lgamma_r(x, &sign);
}

/* Marsaglia and Tsang (2000). */
double nce_gamma_draw(double shape, nce_random *random)
{
    if (shape < 1) {
        const double larger = nce_gamma_draw(shape + 1, random);
        return larger * pow(nce_random_uniform(random), 1 / shape);
    }
    const double d = shape - 1.0 / 3, c = 1 / sqrt(9 * d);
    for (;;) {
        const double z = nce_random_normal(random), t = 1 + c * z, v = t * t * t;
        if (v > 0 && log(nce_random_uniform(random)) < z * z / 2 + d * (1 - v + log(v)))
            return d * v;
    }
}

/* The events of a unit-rate process up to time `mean`. The n-th comes at a gamma time, so most are
 * skipped at once; n is five deviations short, and passes the mean once in millions of draws. */
double nce_poisson_draw(double mean, nce_random *random)
{
    double count = 0;
    while (mean > 40) {
        const double skipped = floor(mean - 5 * sqrt(mean));
        mean -= nce_gamma_draw(skipped, random);
        count += skipped;
    }
    double chance = exp(-mean), point = nce_random_uniform(random);
    for (int more = 1; point > chance && chance > 0; more++) {
        point -= chance;
        chance *= mean / more;
        count += 1;
    }
    return count;
}

size_t nce_thin_units(double units, double chance, nce_random *random)
{
    enum { UNITS_ONE_BY_ONE = 50 };
    if (units > UNITS_ONE_BY_ONE) {
        const double mean = units * chance;
        return (size_t)(mean < UNITS_ONE_BY_ONE && chance < 0.1
                            ? nce_poisson_draw(mean, random)
                            : fmax(0, round(mean + sqrt(mean * (1 - chance)) *
                                                       nce_random_normal(random))));
    }
    size_t kept = 0;
    for (size_t unit = 0; (double)unit < units; unit++)
        kept += nce_random_uniform(random) < chance * fmin(1, units - (double)unit);
    return kept;
}
