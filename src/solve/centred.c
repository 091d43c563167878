#include "solve/own_samples.h"

/* The work holds the scores, and then the inner model's work. */
static void prepare(nce_model *self)
{
    nce_model *inner = self->state;
    inner->order = self->order;
    nce_model_load(inner, self->theta, 1, self->stride);
}

static nce_block inner_rows(const nce_model *self, const nce_block *block)
{
    nce_block rows = *block;
    rows.cols -= self->size;
    return rows;
}

static void forward(const nce_model *self, const nce_block *block, double *work, double *out)
{
    const nce_model *inner = self->state;
    const nce_block rows = inner_rows(self, block);
    inner->family->forward(inner, &rows, work + self->size * block->padded, out);
    for (size_t j = 0; j < self->size; j++)
        nce_block_add(block, out, -self->theta[j], nce_block_column(block, rows.cols + j));
}

static void scores(const nce_model *self, const nce_block *block, double *work, double *scores)
{
    const nce_model *inner = self->state;
    const nce_block rows = inner_rows(self, block);
    inner->family->scores(inner, &rows, work + self->size * block->padded, scores);
    for (size_t j = 0; j < self->size; j++)
        nce_block_add(block, scores + j * block->padded, -1,
                      nce_block_column(block, rows.cols + j));
}

static void gradient(const nce_model *self, const nce_block *block, double *work,
                     const double *weights, double *gradient)
{
    const nce_block own = nce_block_of_vectors(block, work, self->size);
    scores(self, block, work, work);
    nce_block_accumulate(&own, weights, 1, gradient, 0);
}

static void curvature(const nce_model *self, const nce_block *block, double *work,
                      const double *weights, double *hessian)
{
    const nce_model *inner = self->state;
    const nce_block rows = inner_rows(self, block);
    inner->family->curvature(inner, &rows, work + self->size * block->padded, weights, hessian);
}

nce_status nce_centred_new(nce_context *context, const nce_model *inner, nce_model *self)
{
    static const nce_family family = {"centred",
                                      .blocks = {{NCE_USERS}},
                                      .prepare = prepare,
                                      .forward = forward,
                                      .gradient = gradient,
                                      .scores = scores,
                                      .curvature = curvature};
    nce_model *own;
    NCE_NEW(context, own, 1);
    *self = *own = *inner;
    self->family = &family;
    self->state = own;
    self->work += self->size;
    return NCE_OK;
}
