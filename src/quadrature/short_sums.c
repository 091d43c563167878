/* Where a few whole numbers hold all the mass, the rows take them together, one term at a time.
 * Each term is measured against the row's own value, and so are its scores. */
#include "quadrature/level.h"

#include <string.h>

enum { MOST_TERMS = 200, FAR_MARKS = 3 };
static const double GREATEST_RATIO = 300; /* in nats */

/* Leaves each row's log ratio of the term to its own in the room's weights, and returns the
 * greatest. */
static double find_term(const level *self, double point, int order)
{
    room *own = self->room;
    const size_t n = nce_padded(own->used);
    double value[NCE_LANES];
    const nce_operand y = nce_repeated(nce_value_of_point(&self->rule.domain, point), value);
    self->rule.kernels->apply(NCE_MIN, own->points + self->path.first * self->batch, y, y, n);
    nce_evaluate_batch(self, order);
    self->rule.kernels->apply(NCE_SUBTRACT, own->weights, nce_vector(own->results),
                              nce_vector(own->own), n);
    return self->rule.kernels->greatest(own->weights, n);
}

static void add_term(const level *self, int order)
{
    const nce_kernels *kernels = self->rule.kernels;
    const room *own = self->room;
    const size_t n = nce_padded(own->used), q = self->model->size, step = self->batch;
    const bool curved = is_curved(self, self->path.count - 1);
    double *weighted = own->weights + step;
    kernels->exponentiate(own->weights, n);
    kernels->add_scaled(own->totals, 1, own->weights, n);
    for (size_t a = 1, v = 1 + q; order > 0 && a <= q; a++) {
        kernels->add_scaled(own->results + a * step, -1, own->own + a * step, n);
        kernels->multiply(weighted, own->weights, own->results + a * step, n);
        kernels->add_scaled(own->totals + a * step, 1, weighted, n);
        for (size_t b = 1; order > 1 && b <= a; b++, v++) {
            kernels->multiply_add(own->totals + v * step, weighted, own->results + b * step, n);
            if (curved)
                kernels->multiply_add(own->totals + v * step, own->weights, own->results + v * step,
                                      n);
        }
    }
}

/* Whether the terms from there on are negligible, as far as marks that lie ever farther apart can
 * tell. */
static bool has_faded(const level *self, double low, double last, double negligible)
{
    const nce_domain *domain = &self->rule.domain;
    const double seen = domain->centre + domain->extent;
    double y = last;
    for (int far = 0; far < FAR_MARKS && y<domain->high; far += y> seen) {
        y = fmin(domain->high, low + (y - low) * (y < 2 * seen ? 2 : 1024));
        if (!(find_term(self, y, 0) + log(y - low) < negligible))
            return false;
    }
    return true;
}

static bool add_terms(const level *self, int order)
{
    const nce_domain *domain = &self->rule.domain;
    const double low = nce_is_binary(domain) ? 0 : domain->low,
                 high = nce_is_binary(domain) ? 1 : domain->high;
    const double negligible = log(1e-2 * self->rule.tolerance);
    double reach = low; /* of the rows' own values */
    for (size_t i = 0; i < self->room->used; i++)
        reach = fmax(reach, self->room->points[self->path.first * self->batch + i]);
    for (size_t term = 0; term < MOST_TERMS; term++) {
        const double y = low + (double)term, greatest = find_term(self, y, order);
        if (!(greatest < GREATEST_RATIO))
            return false;
        add_term(self, order);
        if (y == high)
            return true;
        if (y > reach && greatest < negligible)
            return has_faded(self, low, y, negligible);
    }
    return false;
}

bool nce_sum_directly(const level *self, nce_rows rows, int order, double *out, size_t stride)
{
    const nce_domain *domain = &self->rule.domain;
    room *own = self->room;
    const size_t n = nce_padded(rows.count), q = self->model->size,
                 vectors = nce_result_vectors(q, order), step = self->batch;
    if (!nce_is_binary(domain) &&
        !(domain->kind == NCE_COUNT && domain->centre + domain->extent - domain->low < MOST_TERMS))
        return false;
    own->used = rows.count;
    for (size_t j = 0; j < self->model->cols; j++)
        if (self->integrator->is_read[j])
            memcpy(own->points + j * step, rows.values + j * rows.stride, rows.count * sizeof *out);
    nce_evaluate_batch(self, order > 0);
    for (size_t v = 0; v < vectors; v++) {
        memcpy(own->own + v * step, own->results + v * step, n * sizeof *out);
        memset(own->totals + v * step, 0, n * sizeof *out);
    }
    if (!isfinite(self->rule.kernels->sum(own->own, n)) || !add_terms(self, order))
        return false;
    for (size_t i = 0; i < rows.count; i++)
        if (!(own->totals[i] > 0.5)) /* the row's own value was no term */
            return false;
    for (size_t v = 1; v < vectors; v++)
        self->rule.kernels->apply(NCE_DIVIDE, own->totals + v * step,
                                  nce_vector(own->totals + v * step), nce_vector(own->totals), n);
    self->rule.kernels->apply(NCE_LOG, own->totals, nce_vector(own->totals),
                              nce_vector(own->totals), n);
    nce_finish_moments(q, order, n, own->totals, step);
    for (size_t v = 0; v < vectors; v++) {
        if (v <= q)
            self->rule.kernels->add_scaled(own->totals + v * step, 1, own->own + v * step, n);
        memcpy(out + v * stride, own->totals + v * step, rows.count * sizeof *out);
    }
    return true;
}
