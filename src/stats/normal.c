#include "core/linalg.h"
#include "stats/distributions.h"

#include <math.h>
#include <string.h>

bool nce_normal_of_moments(size_t d, const double *moments, double floor, double *normal)
{
    const double *product = moments + d;
    double *root = normal + d;
    memcpy(normal, moments, d * sizeof *normal);
    for (size_t i = 0; i < d; i++)
        for (size_t j = 0; j <= i; j++)
            root[i * d + j] = *product++ - moments[i] * moments[j] + (i == j ? floor : 0);
    bool thick = nce_cholesky(root, d, 1e-13) == d;
    for (size_t i = 0; thick && i < d; i++)
        thick = root[i * d + i] > 3e-7 * fabs(moments[i]); /* else it is only rounding */
    return thick;
}

double nce_normal_natural(size_t d, const double *normal, double *natural, double *spare)
{
    const double *mean = normal, *root = normal + d;
    memcpy(spare, root, d * d * sizeof *spare);
    nce_invert_lower(spare, d);
    memcpy(natural, mean, d * sizeof *natural);
    nce_cholesky_solve(root, d, natural);
    double log_z = (nce_dot(natural, mean, d) + (double)d * log(2 * M_PI)) / 2, *pair = natural + d;
    for (size_t i = 0; i < d; i++) {
        log_z += log(root[i * d + i]);
        for (size_t j = 0; j <= i; j++) {
            double precision = 0;
            for (size_t l = i; l < d; l++)
                precision += spare[l * d + i] * spare[l * d + j];
            *pair++ = i == j ? -precision / 2 : -precision;
        }
    }
    return log_z;
}

void nce_normal_draw(size_t d, const double *normal, nce_random *random, double *row)
{
    memcpy(row, normal, d * sizeof *row);
    for (size_t j = 0; j < d; j++) {
        const double z = nce_random_normal(random);
        for (size_t i = 0; i < d; i++)
            row[i] += normal[d + i * d + j] * z;
    }
}
