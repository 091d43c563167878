/* The design is first reduced to the triangle R of its QR decomposition, whose columns have the
 * same lengths and angles. Products of the columns themselves would lose half of the digits. */
#include "core/linalg.h"
#include "models/predictors.h"

#include <math.h>
#include <string.h>

enum { BATCH = 4096 };
/* What is left of a column beside the earlier ones: as a share of the terms that cancel, so little
 * that it is rounding; and as a share of the column, so little that the rest takes its place. */
static const double ROUNDING = 1e-13, NEARLY = 0.02;

typedef struct reducing {
    nce_predictors design;
    size_t count;    /* of coefficients */
    nce_source work; /* a batch of the design, and after it R */
} reducing;

static void design_block(const void *arguments, const nce_block *block, double *sums)
{
    (void)sums;
    const reducing *self = arguments;
    double *work = block->scratch + self->count * block->padded;
    nce_predictors_apply(&self->design, block, work);
    memcpy(block->scratch, nce_predictors_design(&self->design, block, work),
           self->count * block->padded * sizeof *work);
}

/* R's columns are the rows of `triangle`. */
static nce_status reduce(nce_context *context, reducing *self, const nce_source *rows,
                         double *triangle)
{
    const size_t m = self->count, most = nce_min(BATCH, nce_padded(rows->rows));
    NCE_TRY(nce_source_new(context, NCE_COLUMNS, most + m, m, &self->work));
    const nce_job job = {design_block, self, .scratch = m + self->design.work,
                         .target = &self->work};
    for (size_t first = 0; first < rows->rows; first += most) {
        nce_source part = *rows;
        part.rows = self->work.rows = nce_min(most, rows->rows - first);
        part.values = nce_source_column(rows, 0) + first;
        NCE_TRY(nce_run(context, &job, &part, 1, NULL));
        for (size_t j = 0; j < m; j++)
            memcpy(nce_source_column(&self->work, j) + part.rows, triangle + j * m,
                   m * sizeof *triangle);
        NCE_TRY(nce_triangulate(context, self->work.values, m, part.rows + m, self->work.stride));
        for (size_t j = 0; j < m; j++)
            memcpy(triangle + j * m, nce_source_column(&self->work, j), (j + 1) * sizeof *triangle);
    }
    return NCE_OK;
}

typedef struct sweeping {
    size_t count, size;
    const size_t *owners;
    double *rests, *lengths; /* what is left of each column, and the length that it had */
    double *recipes;         /* each rest, as a sum of the columns */
    bool *serves;            /* it has no bounds and a rest, so that others may be set against it */
} sweeping;

/* Gram and Schmidt's method, twice over. Returns the length of the rest. */
static double sweep(const sweeping *self, size_t j)
{
    const size_t m = self->count;
    double *own = self->rests + j * m;
    self->lengths[j] = sqrt(nce_dot(own, own, j + 1));
    for (size_t t = 0, k = 0; t < 2 * j; k = ++t % j) {
        if (!self->serves[k] || self->owners[k] != self->owners[j])
            continue;
        const double *other = self->rests + k * m,
                     slope = nce_dot(own, other, k + 1) / nce_dot(other, other, k + 1);
        nce_add_scaled(own, -slope, other, k + 1);
        nce_add_scaled(self->recipes + j * self->size, -slope, self->recipes + k * self->size,
                       k + 1);
    }
    return sqrt(nce_dot(own, own, j + 1));
}

static nce_status choose_basis(nce_context *context, sweeping *self, nce_definition *definition)
{
    nce_parameters *given = &definition->parameters;
    const size_t size = self->size;
    double *basis, *aliases;
    NCE_NEW(context, basis, size * size);
    NCE_NEW(context, aliases, size * size);
    if (definition->aliases)
        memcpy(aliases, definition->aliases, size * size * sizeof *aliases);
    NCE_NEW(context, self->recipes, size * size);
    NCE_NEW(context, self->lengths, size);
    NCE_NEW(context, self->serves, size);
    for (size_t j = 0; j < size; j++)
        basis[j * (size + 1)] = self->recipes[j * (size + 1)] = 1;
    for (size_t j = 0; j < self->count; j++) {
        const double rest = nce_is_fixed(given, j) ? NAN : sweep(self, j);
        double cancelled = 0;
        for (size_t k = 0; k <= j; k++)
            cancelled += fabs(self->recipes[j * size + k]) * self->lengths[k];
        const bool aliased = rest <= ROUNDING * cancelled;
        self->serves[j] = isinf(given->lower[j]) && isinf(given->upper[j]) && rest > 0 && !aliased;
        if (aliased) {
            given->lower[j] = given->upper[j] = given->start[j];
            definition->aliases = aliases;
            for (size_t k = 0; k <= j; k++) {
                const double own = self->recipes[j * size + k];
                aliases[j * size + k] =
                    k == j || fabs(own) * self->lengths[k] > 1e-9 * cancelled ? own : 0;
            }
        } else if (rest < NEARLY * self->lengths[j]) {
            memcpy(basis + j * size, self->recipes + j * size, size * sizeof *basis);
            definition->basis = basis;
        }
    }
    return NCE_OK;
}

typedef struct checking {
    nce_predictors design;
    const double *aliases;
    size_t count;
    bool *marks;
} checking;

static void check_block(const void *arguments, const nce_block *block, double *sums)
{
    (void)sums;
    const checking *self = arguments;
    const size_t m = self->design.size;
    nce_predictors_apply(&self->design, block, block->scratch);
    const double *x = nce_predictors_design(&self->design, block, block->scratch);
    for (size_t t = 0; t < block->rows * self->count; t++) {
        double total = 0, size = 0;
        for (size_t j = 0; j < m; j++) {
            const double term =
                self->aliases[t / block->rows * m + j] * x[j * block->padded + t % block->rows];
            total += term;
            size += fabs(term);
        }
        self->marks[block->first + t % block->rows] |= fabs(total) > 1e-7 * size;
    }
}

nce_status nce_mark_unlike_rows(nce_context *context, const nce_definition *definition,
                                const double *aliases, size_t count, const nce_source *rows,
                                bool *marks)
{
    checking self = {.aliases = aliases, count, marks};
    NCE_TRY(nce_predictors_new(context, definition, &self.design));
    nce_predictors_load(&self.design, definition->parameters.start);
    const nce_job job = {check_block, &self, .scratch = self.design.work,
                         .outputs = {nce_into_array(marks, sizeof *marks)}};
    return nce_run(context, &job, rows, 1, NULL);
}

nce_status nce_orthogonalize(nce_context *context, const nce_source *rows, nce_model *model)
{
    nce_definition definition = model->definition;
    if (!definition.predictors)
        return NCE_OK;
    reducing self = {0};
    definition.basis = NULL;
    NCE_TRY(nce_parameters_copy(context, &definition.parameters));
    NCE_TRY(nce_predictors_new(context, &definition, &self.design));
    nce_predictors_load(&self.design, definition.parameters.start);
    self.count = model->size - (self.design.inner->size - definition.predictors);
    sweeping columns = {self.count, model->size, self.design.owners};
    NCE_NEW(context, columns.rests, self.count * self.count);
    if (self.count)
        NCE_TRY(reduce(context, &self, rows, columns.rests));
    NCE_TRY(choose_basis(context, &columns, &definition));
    return nce_model_new(context, &definition, model->capacity, model);
}
