/* The Markov random field of Gutmann and Hyvärinen (2010): log p̃ = Σ_places Σ_i f(w_i · window +
 * b_i), where a row is a square picture. θ holds w_i and b_i for each filter in turn.
 *
 * A picture's responses are too large to keep, so `forward` goes on to its score while they are in
 * cache. The work holds each row's score, and then one picture's windows and responses. */
#include "core/linalg.h"
#include "models/model.h"

#include <math.h>

typedef struct field {
    size_t side, filter_side, filters;
    size_t valid, pitch;   /* places along a side, and that padded */
    size_t length, stride; /* of a filter with its b; and from one of its places to the next */
    float *weights;
} field;

static nce_status create(nce_context *context, nce_model *self)
{
    field *f;
    NCE_NEW(context, f, 1);
    f->side = (size_t)lround(sqrt((double)self->cols));
    f->filter_side = self->definition.filter_side;
    f->filters = self->definition.units;
    f->valid = f->side - f->filter_side + 1;
    f->pitch = nce_padded(f->valid);
    f->length = f->filter_side * f->filter_side + 1;
    f->stride = f->valid * f->pitch | NCE_LANES;
    self->size = f->filters * f->length;
    self->work = self->size + (f->length + f->filters) * f->stride / NCE_LANES / 2 + 1;
    self->state = f;
    self->device = (nce_device_model){"mrf", .threshold_constant = NCE_THRESHOLD_CONSTANT};
    NCE_NEW(context, f->weights, self->size);
    return NCE_OK;
}

static void prepare(nce_model *self)
{
    const field *f = self->state;
    for (size_t j = 0; j < self->size; j++)
        f->weights[j] = (float)self->theta[j];
}

static void forward(const nce_model *self, const nce_block *block, double *work, double *out)
{
    const field *f = self->state;
    const size_t places = f->valid * f->pitch, stride = f->stride;
    float *windows = (float *)(work + self->size * block->padded),
          *responses = windows + f->length * stride;
    for (size_t at = 0; at < places; at++) /* the last window is b's */
        windows[(f->length - 1) * stride + at] = at % f->pitch < f->valid ? 1 : 0;
    /* A place in the padding has u = 0, which adds a constant to the sum and nothing to the score.
     */
    const double constant =
        (double)(f->filters * f->valid) *
        (NCE_THRESHOLD_CONSTANT * (double)f->valid - M_LN2 / 4 * (double)(f->pitch - f->valid));
    for (size_t i = 0; i < block->rows; i++) {
        block->kernels->float_loops->unfold(windows, stride,
                                            (const float *)block->values + i * block->stride,
                                            f->side, f->filter_side);
        block->kernels->floats->combine(&(nce_product){f->filters, places, f->length, f->weights,
                                                       windows, NULL, f->length, stride, stride,
                                                       .out = responses});
        out[i] = constant;
        for (size_t k = 0; k < f->filters; k++)
            out[i] += block->kernels->float_loops->threshold(responses + k * stride, places);
        block->kernels->floats->inner(&(nce_product){f->filters, f->length, places, responses,
                                                     windows, work + i * self->size, stride, stride,
                                                     f->length});
    }
    nce_block_pad(block, out, 1, 0);
}

static void gradient(const nce_model *self, const nce_block *block, double *work,
                     const double *weights, double *gradient)
{
    for (size_t i = 0; i < block->rows; i++)
        nce_add_scaled(gradient, weights[i], work + i * self->size, self->size);
}

/* Each filter starts with its threshold three deviations out, where it sees a picture's tails. A
 * weaker filter sees only variances, which whitening has evened, and so fades away. */
static nce_status start(nce_context *context, const nce_model *self, size_t attempt,
                        nce_random *random, double *theta)
{
    (void)context, (void)attempt;
    const field *f = self->state;
    for (size_t j = 0; j < self->size; j++)
        theta[j] =
            (j + 1) % f->length ? 0.8 * nce_random_normal(random) / (double)f->filter_side : -2.4;
    return NCE_OK;
}

const nce_family nce_mrf = {
    .name = "mrf",
    .for_images = true,
    .convolves = true,
    .block_rows = NCE_LANES,
    .create = create,
    .prepare = prepare,
    .forward = forward,
    .gradient = gradient,
    .start = start,
};
