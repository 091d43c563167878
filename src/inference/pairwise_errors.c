/* With A = (the reported parameters' Jacobian) · H⁻¹, the covariance is A V Aᵀ. */
#include "inference/pairwise_errors.h"

#include "core/linalg.h"
#include "engine/large_product.h"

#include <string.h>

enum { MOST_WIDTH = 2000 };
/* A site's indicators sum to 1, so H needs this share of its diagonal. The Jacobian is blind to the
 * directions that it lifts. */
static const double JITTER = 1e-8;

bool nce_pairwise_errors_fit(const nce_pairwise *graph, const double *scales)
{
    size_t count = 0;
    for (size_t j = 0; graph->width <= MOST_WIDTH && j < graph->size; j++)
        count += scales[j] > 0;
    return count && count <= NCE_MOST_FOR_PAIRWISE_ERRORS;
}

static nce_status list_terms(nce_context *context, nce_monomials *self)
{
    const nce_pairwise *graph = self->estimate->graph;
    const size_t one = graph->width;
    NCE_NEW(context, self->terms, NCE_MOST_FOR_PAIRWISE_ERRORS + 1);
    for (size_t index = 0, row = 0; index <= graph->size; index++) {
        while (row < one && index >= graph->begins[row + 1])
            row++;
        if (self->estimate->loss->scales[index] > 0)
            self->terms[self->count++] =
                index < one ? (nce_monomial){index, index, one}
                : row < one ? (nce_monomial){index, row, index - graph->begins[row]}
                            : (nce_monomial){index, one, one};
    }
    return NCE_OK;
}

/* As a prior, the ridge adds to V too. The errors then allow for how far it draws the estimates. */
static void add_ridge(const nce_monomials *self, double times, double *square)
{
    const nce_pairwise *graph = self->estimate->graph;
    for (size_t t = 0; t < self->count; t++) {
        const size_t index = self->terms[t].index;
        if (index < graph->size)
            square[t * (self->count + 1)] +=
                2 * (index < graph->width ? 1 : times) *
                self->estimate->loss->ridge[nce_min(index, graph->width)];
    }
}

/* The entries of the Jacobian that are not 0, term by term. */
typedef struct column {
    size_t count, *rows;
    double *values;
} column;

static nce_status report_at(nce_context *context, const nce_pairwise_estimate *self, size_t index,
                            double step, double *room, double *reported)
{
    const size_t size = self->graph->size + 1;
    memcpy(room, self->theta, size * sizeof *room);
    room[index] += step;
    nce_shift_fields(self->graph, self->means, -1, room);
    double *theta = self->graph->kind->has_square ? room + size : room;
    nce_pairwise_to_family(self->graph, room, theta);
    return nce_density_report(context, self->density, theta, reported);
}

/* A reported parameter gets its place in the covariance when a term first moves it. */
static nce_status differentiate(nce_context *context, const nce_monomials *self, column *jacobian,
                                nce_covariance_matrix *out)
{
    const size_t r = self->estimate->density->component.reported;
    const double step = 1e-5;
    double *room, *above, *below;
    NCE_NEW(context, room, 2 * (self->estimate->graph->size + 1));
    NCE_NEW(context, above, r + 1);
    NCE_NEW(context, below, r + 1);
    for (column *own = jacobian; own < jacobian + self->count; own++) {
        const size_t index = self->terms[own - jacobian].index;
        NCE_TRY(nce_poll(context, 0));
        NCE_TRY(report_at(context, self->estimate, index, step, room, above));
        NCE_TRY(report_at(context, self->estimate, index, -step, room, below));
        for (size_t q = 0; q < r; q++)
            own->count += fabs(above[q] - below[q]) > 0;
        NCE_NEW(context, own->rows, own->count);
        NCE_NEW(context, own->values, own->count);
        for (size_t q = 0, next = 0; next < own->count; q++)
            if (fabs(above[q] - below[q]) > 0) {
                out->places[q] = out->places[q] == SIZE_MAX ? out->side++ : out->places[q];
                own->rows[next] = out->places[q];
                own->values[next++] = (above[q] - below[q]) / (2 * step);
            }
    }
    return NCE_OK;
}

/* Also gives the variances that H alone implies. */
static void multiply_sparse(const column *jacobian, size_t m, const double *inverse, double *a,
                            double *plain)
{
    for (size_t t = 0; t < m; t++)
        for (size_t e = 0; e < jacobian[t].count; e++)
            nce_add_scaled(a + jacobian[t].rows[e] * m, jacobian[t].values[e], inverse + t * m, m);
    for (size_t t = 0; t < m; t++)
        for (size_t e = 0; e < jacobian[t].count; e++)
            plain[jacobian[t].rows[e]] += jacobian[t].values[e] * a[jacobian[t].rows[e] * m + t];
}

static nce_status sandwich(nce_context *context, const nce_monomials *self, const column *jacobian,
                           nce_covariance_matrix *out)
{
    const size_t m = self->count, r = out->side;
    double *square = out->values, *a, *half, *plain;
    NCE_TRY(nce_add_pairwise_hessian(context, self, square));
    add_ridge(self, 1, square);
    for (size_t t = 0; t < m; t++)
        square[t * (m + 1)] += JITTER * (square[t * (m + 1)] + 1);
    if (nce_cholesky(square, m, 0) < m) {
        out->side = 0;
        return NCE_OK;
    }
    nce_cholesky_invert(square, m);
    NCE_NEW(context, a, r * m);
    NCE_NEW(context, half, r * m);
    NCE_NEW(context, plain, r);
    multiply_sparse(jacobian, m, square, a, plain);
    memset(square, 0, m * m * sizeof *square);
    NCE_TRY(nce_add_pairwise_variance(context, self, square));
    add_ridge(self, self->estimate->loss->count == 1 ? 2 : 1, square);
    nce_mirror_lower(square, m);
    NCE_TRY(nce_large_product(context, (nce_product){r, m, m, a, square, half, m, m, m}, false));
    NCE_TRY(nce_large_product(context, (nce_product){r, r, m, half, a, square, m, m, r}, true));
    nce_mirror_lower(square, r);
    for (size_t q = 0; q < r; q++)
        if (plain[q] > NCE_RUNAWAY * fabs(square[q * (r + 1)]))
            square[q * (r + 1)] = NAN;
    return NCE_OK;
}

nce_status nce_find_pairwise_errors(nce_context *context, const nce_pairwise_estimate *estimate,
                                    nce_covariance_matrix *out)
{
    const size_t count = estimate->density->component.reported + 2;
    nce_monomials self = {estimate};
    column *jacobian;
    NCE_TRY(nce_context_progress(context, "finding standard errors", 0));
    NCE_TRY(list_terms(context, &self));
    NCE_NEW(context, jacobian, self.count);
    NCE_NEW(context, out->places, count);
    memset(out->places, 0xff, count * sizeof *out->places);
    NCE_TRY(differentiate(context, &self, jacobian, out));
    const size_t side = nce_max(out->side, self.count);
    NCE_NEW(context, out->values, side * side);
    nce_allocation *mark = nce_memory_mark(context);
    NCE_TRY(sandwich(context, &self, jacobian, out));
    nce_memory_release(context, mark);
    return NCE_OK;
}
