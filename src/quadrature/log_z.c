/* A regression's log Z with its derivatives, for each row: from a few integrals if it can be. */
#include "core/linalg.h"
#include "quadrature/interpolant.h"

#include <string.h>

enum { MANY_ROWS = 2000 };
/* The tolerances: of the nodes' quadratures for many rows; of log Z in nats; and of its
 * derivatives, in the least spread that the scores have. */
static const double FINE = 1e-8, OF_VALUE = 1e-7, OF_FIRST = 1e-6, OF_SECOND = 1e-5, ROUGHLY = 1e3;
/* A row that is so much likelier than any node's may lie on a spike that their quadratures missed.
 */
static const double SPIKE = 3;

static void integrate_nodes(const nce_nodes *self, nce_rows rows, double *out, size_t stride)
{
    nce_integrate(self->integrator, self->thread, (nce_path){0}, rows, 0, out, stride);
    double own[NCE_AT_ONCE], *highest = self->integrator->highest + self->thread * NCE_LANES;
    memcpy(own, out, rows.count * sizeof *out);
    nce_integrate(self->integrator, self->thread, (nce_path){0, 1}, rows, (int)self->count, out,
                  stride);
    for (size_t i = 0; i < rows.count; i++)
        *highest = fmax(*highest, own[i] - out[i]);
}

static void set_tolerances(nce_integrator integrator, size_t thread, int order,
                           nce_interpolant *series)
{
    const size_t q = integrator.model.inner->size;
    const double slack = integrator.rules->coarse || integrator.is_rough ? ROUGHLY : 1;
    double *tolerances = series->tolerances;
    series->vectors = nce_result_vectors(q, order);
    *tolerances = OF_VALUE * slack;
    if (order == 0)
        return;
    const nce_rows corners = nce_interpolant_corners(series);
    integrator.expected = true;
    nce_integrate(&integrator, thread, (nce_path){0, 1}, corners, 2, series->spare, NCE_LANES);
    for (size_t a = 0; a < q; a++) {
        double least = INFINITY;
        for (size_t c = 0; c < corners.count; c++)
            least = fmin(least, fabs(series->spare[(1 + q + a * (a + 3) / 2) * NCE_LANES + c]));
        tolerances[1 + a] = isfinite(least) ? OF_FIRST * slack * sqrt(least) : 0;
        for (size_t b = 0; order > 1 && b <= a; b++)
            tolerances[1 + q + a * (a + 1) / 2 + b] =
                OF_SECOND / (OF_FIRST * OF_FIRST * slack) * tolerances[1 + a] * tolerances[1 + b];
    }
}

static const nce_interpolant *find_series(const nce_integrator *self, const nce_block *rows,
                                          int order)
{
    nce_interpolant *series = self->series ? self->series + rows->thread : NULL;
    if (!series || !rows->source)
        return NULL;
    if (nce_interpolant_renew(series, rows,
                              8 * (size_t)order + 4 * (size_t)self->is_rough +
                                  2 * (size_t)self->expected + self->rules->coarse)) {
        nce_integrator integrator = *self;
        nce_rule rule = *self->rules;
        integrator.rules = &rule;
        rule.tolerance = rows->source->rows > MANY_ROWS && !rule.coarse && !self->is_rough
                             ? FINE
                             : rule.tolerance;
        self->highest[rows->thread * NCE_LANES] = -INFINITY;
        set_tolerances(integrator, rows->thread, order, series);
        nce_interpolant_fit(
            series, &(nce_nodes){integrate_nodes, &integrator, rows->thread, (size_t)order, 100});
    }
    return series;
}

/* The likeliest row's own quadrature, which begins on it, tells. */
static bool shows_spike(const nce_integrator *self, size_t thread, nce_rows rows, const double *own,
                        const double *log_z, const bool *is_within)
{
    const nce_interpolant *series = self->series + thread;
    double highest =
               nce_is_discrete(self->space.domains) ? 0 : self->highest[thread * NCE_LANES] + SPIKE,
           exact;
    size_t likeliest = SIZE_MAX;
    for (size_t i = 0; i < rows.count; i++)
        if (own[i] - log_z[i] > highest && is_within[i])
            highest = own[likeliest = i] - log_z[i];
    if (likeliest == SIZE_MAX)
        return false;
    nce_integrate(self, thread, (nce_path){0, 1}, nce_gather_nodes(series, rows, &likeliest, 1), 0,
                  &exact, 1);
    return !(fabs(exact - log_z[likeliest]) <
             fmax(10 * self->rules->tolerance, *series->tolerances));
}

void nce_integrate_rows(const nce_integrator *self, const nce_block *rows, nce_path path, int order,
                        const double *own, double *out)
{
    const nce_interpolant *series = find_series(self, rows, order);
    const size_t n = rows->padded;
    if (!series || !series->is_usable) {
        /* A guess with no slopes has one integral, so if that failed, every row's would. */
        if (series && self->rules->coarse && series->half[0] == 0 && series->half[1] == 0)
            nce_scale(out, NAN, n);
        else
            nce_integrate(self, rows->thread, path, nce_rows_of(rows), order, out, n);
        return;
    }
    for (size_t first = 0; first < rows->rows; first += NCE_AT_ONCE) {
        const nce_rows some = {nce_block_column(rows, 0) + first,
                               nce_min(NCE_AT_ONCE, rows->rows - first), rows->stride};
        bool is_within[NCE_AT_ONCE];
        size_t others[NCE_AT_ONCE], count = 0;
        const double *found = nce_sum_series(series, some, is_within);
        for (size_t v = 0; v < series->vectors; v++)
            memcpy(out + v * n + first, found + v * NCE_AT_ONCE,
                   nce_padded(some.count) * sizeof *out);
        const bool has_spike =
            own && shows_spike(self, rows->thread, some, own + first, out + first, is_within);
        for (size_t i = 0; i < some.count; i++) {
            others[count] = i;
            count += has_spike || !is_within[i];
        }
        if (!count)
            continue;
        nce_integrate(self, rows->thread, path, nce_gather_nodes(series, some, others, count),
                      order, series->spare, NCE_AT_ONCE);
        for (size_t v = 0; v < series->vectors; v++)
            for (size_t t = 0; t < count; t++)
                out[v * n + first + others[t]] = series->spare[v * NCE_AT_ONCE + t];
    }
}
