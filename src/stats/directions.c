#include "core/linalg.h"
#include "stats/distributions.h"

#include <math.h>

static const double MOST_KAPPA = 1e9;

/* log Σ_n q^n / (n! a (a + 1) ... (a + n − 1)) with q = κ²/4, summed outwards from its largest
 * term. */
static double log_series(double a, double kappa)
{
    const double q = kappa * kappa / 4;
    const double peak = floor(fmax(0, (sqrt((a - 1) * (a - 1) + 4 * q) - (a - 1)) / 2));
    double total = 1, up = 1, down = 1;
    for (size_t step = 0; up + down > 1e-17; step++) {
        const double above = peak + (double)step, below = peak - (double)step;
        up *= q / ((above + 1) * (a + above));
        down *= below > 0 ? below * (a + below - 1) / q : 0;
        total += up + down;
    }
    if (peak > 0)
        return log(total) + peak * log(q) - nce_log_gamma(peak + 1) - nce_log_gamma(a + peak) +
               nce_log_gamma(a);
    return log(total);
}

double nce_direction_log_z(size_t d, double kappa)
{
    const double half = (double)d / 2;
    return kappa <= 2 * MOST_KAPPA
               ? M_LN2 + half * log(M_PI) - nce_log_gamma(half) + log_series(half, kappa)
               : NAN;
}

/* For a large κ, the expansion in 1/κ is better than the series' rounding. */
double nce_direction_length(size_t d, double kappa, double *variance)
{
    const double n = (double)d;
    if (kappa > 2000 * n) {
        *variance = (n - 1) / (2 * kappa * kappa) * (1 - (n - 3) / (2 * kappa));
        return 1 - (n - 1) / (2 * kappa) * (1 - (n - 3) / (4 * kappa));
    }
    const double ratio = exp(log_series(n / 2 + 1, kappa) - log_series(n / 2, kappa)) / n;
    *variance = 1 - pow(kappa * ratio, 2) - (n - 1) * ratio;
    return kappa * ratio;
}

/* Newton's method from the approximation of Banerjee et al. (2005). */
double nce_direction_kappa(size_t d, double length)
{
    const double n = (double)d;
    double kappa = length < 1 ? length * (n - length * length) / (1 - length * length) : INFINITY;
    for (int step = 0; step < 6 && kappa > 1e-8 && kappa < MOST_KAPPA; step++) {
        double slope;
        const double excess = nce_direction_length(d, kappa, &slope) - length;
        kappa -= excess / slope;
    }
    return fmin(kappa, MOST_KAPPA);
}

/* The component along η, by rejection (Wood 1994). */
static double draw_height(size_t d, double kappa, nce_random *random)
{
    const double rest = (double)d - 1, b = rest / (2 * kappa + hypot(2 * kappa, rest));
    const double mode = (1 - b) / (1 + b);
    for (;;) {
        const double first = nce_gamma_draw(rest / 2, random);
        const double z = first / (first + nce_gamma_draw(rest / 2, random));
        const double height = (1 - (1 + b) * z) / (1 - (1 - b) * z);
        if (kappa * (height - mode) + rest * log((1 - mode * height) / (1 - mode * mode)) >=
            log(nce_random_uniform(random)))
            return height;
    }
}

void nce_direction_draw(size_t d, const double *eta, nce_random *random, double *row)
{
    const double kappa = eta ? sqrt(nce_dot(eta, eta, d)) : 0;
    for (size_t j = 0; j < d; j++)
        row[j] = nce_random_normal(random);
    if (kappa == 0) {
        nce_scale(row, 1 / sqrt(nce_dot(row, row, d)), d);
        return;
    }
    const double height = draw_height(d, kappa, random);
    nce_add_scaled(row, -nce_dot(row, eta, d) / (kappa * kappa), eta, d);
    nce_scale(row, sqrt(fmax(0, 1 - height * height) / nce_dot(row, row, d)), d);
    nce_add_scaled(row, height / kappa, eta, d);
}
