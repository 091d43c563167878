#include "optim/simplex.h"

#include "core/linalg.h"

#include <math.h>
#include <string.h>

typedef struct state {
    const nce_simplex *simplex;
    double *values, *centre, *trial;
    size_t *order; /* from the highest corner down */
} state;

/* Tries the point that far from the others' centre towards the highest corner, which it replaces if
 * it is lower. */
static nce_status try_point(nce_context *context, const state *self, double share, double *value)
{
    const nce_simplex *simplex = self->simplex;
    double *highest = simplex->corners + *self->order * simplex->size;
    for (size_t j = 0; j < simplex->size; j++)
        self->trial[j] = self->centre[j] + share * (highest[j] - self->centre[j]);
    NCE_TRY(simplex->loss(context, simplex->arguments, self->trial, value));
    if (*value < self->values[*self->order]) {
        memcpy(highest, self->trial, simplex->size * sizeof *highest);
        self->values[*self->order] = *value;
    }
    return NCE_OK;
}

static nce_status shrink(nce_context *context, const state *self, double share)
{
    const nce_simplex *simplex = self->simplex;
    const double *lowest = simplex->corners + self->order[simplex->count - 1] * simplex->size;
    for (const size_t *c = self->order; c < self->order + simplex->count - 1; c++) {
        double *corner = simplex->corners + *c * simplex->size;
        for (size_t j = 0; j < simplex->size; j++)
            corner[j] = lowest[j] + share * (corner[j] - lowest[j]);
        NCE_TRY(simplex->loss(context, simplex->arguments, corner, &self->values[*c]));
    }
    return NCE_OK;
}

static nce_status step(nce_context *context, const state *self)
{
    const size_t count = self->simplex->count, size = self->simplex->size;
    const double *corners = self->simplex->corners,
                 *lowest = corners + self->order[count - 1] * size;
    for (size_t j = 0; j < size; j++) { /* what all corners share stays exact */
        self->centre[j] = 0;
        for (size_t c = 1; c < count; c++)
            self->centre[j] +=
                (corners[self->order[c] * size + j] - lowest[j]) / (double)(count - 1);
        self->centre[j] += lowest[j];
    }
    double value;
    NCE_TRY(try_point(context, self, -1, &value));
    if (value < self->values[self->order[count - 1]])
        return try_point(context, self, 2, &value);
    if (value < self->values[self->order[1]])
        return NCE_OK;
    const double before = self->values[*self->order];
    NCE_TRY(try_point(context, self, 0.5, &value));
    return value < before ? NCE_OK : shrink(context, self, 0.5);
}

nce_status nce_simplex_minimize(nce_context *context, const nce_simplex *self, double tolerance,
                                size_t steps, double *lowest)
{
    nce_allocation *mark = nce_memory_mark(context);
    state own = {self};
    NCE_NEW(context, own.values, self->count);
    NCE_NEW(context, own.order, self->count);
    NCE_NEW(context, own.centre, self->size);
    NCE_NEW(context, own.trial, self->size);
    for (size_t c = 0; c < self->count; c++)
        NCE_TRY(
            self->loss(context, self->arguments, self->corners + c * self->size, &own.values[c]));
    for (size_t done = 0;; done++) {
        nce_order_descending(own.values, self->count, own.order);
        *lowest = own.values[own.order[self->count - 1]];
        if (done == steps || own.values[*own.order] - *lowest < tolerance)
            break;
        NCE_TRY(step(context, &own));
    }
    memmove(self->corners, self->corners + own.order[self->count - 1] * self->size,
            self->size * sizeof *lowest);
    nce_memory_release(context, mark);
    return NCE_OK;
}
