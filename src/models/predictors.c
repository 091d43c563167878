/* The work holds the inner model's columns, the design's, a spare vector, and each predictor's own
 * work. */
#include "models/predictors.h"

#include "core/linalg.h"

#include <string.h>

nce_status nce_predictors_new(nce_context *context, const nce_definition *definition,
                              nce_predictors *self)
{
    *self = (nce_predictors){definition->predictors, definition->parameters.count};
    NCE_NEW(context, self->each, self->count + 1);
    NCE_NEW(context, self->owners, self->size);
    self->inner = self->each + self->count;
    for (size_t l = 0, j = 0; l <= self->count; l++) {
        NCE_TRY(nce_model_new(context, self->count ? &definition->parts[l] : definition, 1,
                              &self->each[l]));
        for (size_t own = l < self->count ? 0 : l; own < self->each[l].size; own++)
            self->owners[j++] = l < self->count ? l : own;
        self->work += l < self->count ? self->each[l].work : self->inner->cols + self->size + 1;
    }
    self->basis = definition->basis;
    NCE_NEW(context, self->coefficients, self->size);
    NCE_NEW(context, self->inner_theta, self->inner->size);
    return NCE_OK;
}

void nce_predictors_load(const nce_predictors *self, const double *theta)
{
    if (self->basis) {
        nce_multiply(self->coefficients, theta, self->basis, 1, self->size, self->size);
        theta = self->coefficients;
    }
    for (nce_model *one = self->each; one < self->inner; theta += one++->size)
        nce_model_load(one, theta, 1, one->size);
    memcpy(self->inner_theta + self->count, theta,
           (self->inner->size - self->count) * sizeof *theta);
    nce_model_load(self->inner, self->inner_theta, 1, self->inner->size);
}

nce_block nce_predictors_apply(const nce_predictors *self, const nce_block *block, double *work)
{
    const size_t n = block->padded;
    double *own = work + (self->inner->cols + self->size + 1) * n;
    nce_block_copy(block, work);
    for (size_t l = 0; l < self->count; own += self->each[l++].work * n)
        self->each[l].family->forward(&self->each[l], block, own, work + (block->cols + l) * n);
    return nce_block_of_vectors(block, work, self->inner->cols);
}

double *nce_predictors_design(const nce_predictors *self, const nce_block *block, double *work)
{
    const size_t n = block->padded;
    double *design = work + self->inner->cols * n, *next = design,
           *own = design + (self->size + 1) * n;
    for (const nce_model *one = self->each; one < self->inner;
         own += one->work * n, next += one++->size * n)
        one->family->scores(one, block, own, next);
    while (next < design + self->size * n)
        *next++ = 1;
    for (size_t j = self->basis ? self->size : 0; j-- > 0;)
        for (size_t k = 0; k < j; k++)
            if (self->basis[j * self->size + k] != 0)
                nce_block_add(block, design + j * n, self->basis[j * self->size + k],
                              design + k * n);
    return design;
}

void nce_predictors_scores(const nce_predictors *self, const nce_block *block, double *work,
                           const double *inner, double *scores)
{
    const size_t n = block->padded;
    const double *design = nce_predictors_design(self, block, work);
    for (size_t j = 0; j < self->size; j++)
        block->kernels->multiply(scores + j * n, design + j * n, inner + self->owners[j] * n, n);
}

void nce_predictors_curvature(const nce_predictors *self, const nce_block *block, double *work,
                              const double *inner, const double *weights, double *hessian,
                              size_t side)
{
    const size_t n = block->padded, *owners = self->owners;
    double *design = nce_predictors_design(self, block, work), *spare = design + self->size * n;
    for (size_t i = 0; i < self->size; i++)
        for (size_t j = 0; j <= i; j++) {
            if (j == 0 || owners[j] != owners[j - 1]) {
                block->kernels->multiply(
                    spare, weights, inner + (owners[i] * (owners[i] + 1) / 2 + owners[j]) * n, n);
                block->kernels->multiply(spare, spare, design + i * n, n);
            }
            hessian[i * side + j] += block->kernels->dot(spare, design + j * n, n);
        }
}

/* As a model, for one set, its work is that of the predictors, the inner first or second scores,
 * and the inner work. */
static size_t inner_room(const nce_predictors *self)
{
    return self->inner->size * (self->inner->size + 1) / 2;
}

static nce_status create(nce_context *context, nce_model *self)
{
    nce_predictors *parts;
    NCE_NEW(context, parts, 1);
    NCE_TRY(nce_predictors_new(context, &self->definition, parts));
    self->state = parts;
    self->size = parts->size;
    self->work = parts->work + inner_room(parts) + parts->inner->work;
    self->convex = parts->inner->convex;
    self->kinked = parts->inner->kinked;
    return NCE_OK;
}

static void prepare(nce_model *self)
{
    nce_predictors_load(self->state, self->theta);
}

static void forward(const nce_model *self, const nce_block *block, double *work, double *out)
{
    const nce_predictors *parts = self->state;
    const nce_block rows = nce_predictors_apply(parts, block, work);
    parts->inner->family->forward(parts->inner, &rows,
                                  work + (parts->work + inner_room(parts)) * block->padded, out);
}

static void scores(const nce_model *self, const nce_block *block, double *work, double *scores)
{
    const nce_predictors *parts = self->state;
    const nce_block rows = nce_block_of_vectors(block, work, parts->inner->cols);
    double *inner = work + parts->work * block->padded;
    parts->inner->family->scores(parts->inner, &rows, inner + inner_room(parts) * block->padded,
                                 inner);
    nce_predictors_scores(parts, block, work, inner, scores);
}

static void curvature(const nce_model *self, const nce_block *block, double *work,
                      const double *weights, double *hessian)
{
    const nce_predictors *parts = self->state;
    const nce_block rows = nce_block_of_vectors(block, work, parts->inner->cols);
    double *inner = work + parts->work * block->padded;
    parts->inner->family->second_scores(parts->inner, &rows,
                                        inner + inner_room(parts) * block->padded, inner);
    nce_predictors_curvature(parts, block, work, inner, weights, hessian, self->stride);
}

static nce_status to_user(nce_context *context, const nce_model *self,
                          const nce_coordinates *coordinates, const double *theta, double *reported)
{
    (void)context;
    (void)coordinates;
    if (self->definition.basis)
        nce_multiply(reported, theta, self->definition.basis, 1, self->size, self->size);
    return NCE_OK;
}

const nce_family nce_formula_with_predictors = {
    .name = "formula",
    .blocks = {{NCE_USERS}},
    .create = create,
    .prepare = prepare,
    .forward = forward,
    .scores = scores,
    .curvature = curvature,
    .to_user = to_user,
};
