/* Sites with a von Mises density, and with a normal one that is cut to an interval. */
#include "models/sites.h"
#include "stats/distributions.h"

#include <math.h>
#include <string.h>

static void expand_angle(const nce_site *self, const nce_block *block, const double *x, double *out)
{
    (void)self;
    nce_block_map(block, NCE_COS, out, x);
    nce_block_map(block, NCE_SIN, out + block->padded, x);
}

static void normalize_angle(const nce_site *self, const nce_block *block, double *fields,
                            double *log_z, double *covariance, double *spare)
{
    (void)self, (void)spare;
    const size_t n = block->padded;
    for (size_t i = 0; i < n; i++) {
        const double kappa = fmax(hypot(fields[i], fields[n + i]), 1e-100);
        const double c = fields[i] / kappa, s = fields[n + i] / kappa;
        double along = NAN;
        log_z[i] = nce_direction_log_z(2, kappa);
        const double length = isnan(log_z[i]) ? NAN : nce_direction_length(2, kappa, &along),
                     across = length / kappa;
        fields[i] = length * c;
        fields[n + i] = length * s;
        if (!covariance)
            continue;
        covariance[i] = across + (along - across) * c * c;
        covariance[n + i] = covariance[2 * n + i] = (along - across) * c * s;
        covariance[3 * n + i] = across + (along - across) * s * s;
    }
}

/* A slice is an arc round the mean direction. */
static void draw_angle(const nce_site *self, const nce_block *block, double *fields,
                       const double *uniforms, double *x, double *spare)
{
    const size_t n = block->padded;
    double *mean = spare, *cosine = mean + n, *drop = cosine + n;
    block->kernels->apply(NCE_ATAN2, mean, nce_vector(fields + n), nce_vector(fields), n);
    nce_block_add(block, x, -1, mean);
    nce_block_map(block, NCE_COS, cosine, x);
    nce_block_map(block, NCE_LOG, drop, uniforms);
    for (size_t i = 0; i < n; i++) {
        const double level =
            cosine[i] + drop[i] / sqrt(fields[i] * fields[i] + fields[n + i] * fields[n + i]);
        x[i] = mean[i] + (level > -1 ? acos(level) : M_PI) * (2 * uniforms[n + i] - 1);
        x[i] -= 2 * M_PI * floor((x[i] - self->low) / (2 * M_PI));
    }
}

static void match_angle(const nce_site *self, const double *means, double rows, double *fields)
{
    (void)self, (void)rows;
    const double length = fmax(hypot(means[0], means[1]), 1e-9);
    for (size_t t = 0; t < 2; t++)
        fields[t] = means[t] / length * nce_direction_kappa(2, length);
}

const nce_site_kind nce_angle_site = {
    2, 0, false, 1000, expand_angle, normalize_angle, draw_angle, match_angle};

/* The upper half of Gauss and Legendre's rule. It covers all within REACH nats of the top. */
enum { NODES = 32 };
static const double REACH = 28;
static const double PLACES[] = {
    0.048307665687738324, 0.1444719615827965, 0.23928736225213706, 0.33186860228212767,
    0.42135127613063533,  0.5068999089322294, 0.5877157572407623,  0.6630442669302152,
    0.7321821187402897,   0.7944837959679424, 0.84936761373257,    0.8963211557660521,
    0.9349060759377397,   0.9647622555875064, 0.9856115115452684,  0.9972638618494816};
static const double WEIGHTS[] = {
    0.09654008851472766,  0.09563872007927471,  0.09384439908080451,  0.09117387869576378,
    0.08765209300440378,  0.08331192422694671,  0.07819389578707023,  0.07234579410884834,
    0.06582222277636168,  0.058684093478535565, 0.05099805926237609,  0.042835898022226836,
    0.034273862913021765, 0.025392065309262024, 0.016274394730905743, 0.007018610009470506};

static void expand_interval(const nce_site *self, const nce_block *block, const double *x,
                            double *out)
{
    (void)self;
    memcpy(out, x, block->padded * sizeof *out);
    block->kernels->multiply(out + block->padded, x, x, block->padded);
}

typedef struct range {
    double middle, half;
} range;

/* Where b·y + a·y² is within `drop` of its value at x; or everywhere, unless it is concave. */
static range range_above(const nce_site *self, double b, double a, double x, double drop)
{
    const double slope = b + 2 * a * x, root = sqrt(slope * slope - 4 * a * drop);
    const double low = a < 0 ? fmax(self->low, x + (slope - root) / (-2 * a)) : self->low,
                 high = a < 0 ? fmin(self->high, x + (slope + root) / (-2 * a)) : self->high;
    return (range){(low + high) / 2, (high - low) / 2};
}

static void normalize_interval(const nce_site *self, const nce_block *block, double *fields,
                               double *log_z, double *covariance, double *spare)
{
    const size_t n = block->padded;
    double *b = fields, *a = b + n, *shares = spare, *nodes = shares + NODES * n;
    double *halves = nodes + NODES * n, *term = halves + n, *moments = term + n;
    for (size_t i = 0; i < n; i++) {
        const double top = fmin(fmax(b[i] / (-2 * a[i]), self->low), self->high);
        const range own = range_above(self, b[i], a[i], top, REACH);
        halves[i] = own.half;
        term[i] = own.middle;
    }
    for (size_t k = 0; k < NODES; k++) {
        double *x = memcpy(nodes + k * n, term, n * sizeof *term), *share = shares + k * n;
        nce_block_add(block, x, k % 2 ? PLACES[k / 2] : -PLACES[k / 2], halves);
        block->kernels->multiply_add(memcpy(share, b, n * sizeof *b), a, x, n);
        block->kernels->multiply(share, share, x, n);
        block->kernels->shift(share, log(WEIGHTS[k / 2]), n);
    }
    block->kernels->softmax(shares, log_z, NODES, n);
    nce_block_map(block, NCE_LOG, halves, halves);
    nce_block_add(block, log_z, 1, halves);
    memset(moments, 0, 4 * n * sizeof *moments);
    for (size_t k = 0; k < NODES; k++)
        for (size_t power = 0; power < (covariance ? 4 : 2); power++) {
            block->kernels->multiply(shares + k * n, shares + k * n, nodes + k * n, n);
            nce_block_add(block, moments + power * n, 1, shares + k * n);
        }
    memcpy(fields, moments, 2 * n * sizeof *fields);
    for (size_t t = 0; covariance && t < 4; t++)
        for (size_t i = 0; i < n; i++)
            covariance[t * n + i] = moments[(t / 2 + t % 2 + 1) * n + i] -
                                    moments[t / 2 * n + i] * moments[t % 2 * n + i];
}

static void draw_interval(const nce_site *self, const nce_block *block, double *fields,
                          const double *uniforms, double *x, double *spare)
{
    const size_t n = block->padded;
    nce_block_map(block, NCE_LOG, spare, uniforms);
    for (size_t i = 0; i < n; i++) {
        const double b = fields[i], a = fields[n + i];
        const range slice = range_above(self, b, a, x[i], -spare[i]);
        const double y = slice.middle + slice.half * (2 * uniforms[n + i] - 1);
        x[i] = (y - x[i]) * (b + a * (y + x[i])) >= spare[i] ? y : x[i];
    }
}

static void match_interval(const nce_site *self, const double *means, double rows, double *fields)
{
    (void)self, (void)rows;
    const double variance = means[1] - means[0] * means[0];
    fields[0] = means[0] / variance;
    fields[1] = -0.5 / variance;
}

const nce_site_kind nce_interval_site = {
    2, 0, true, 250, expand_interval, normalize_interval, draw_interval, match_interval};
