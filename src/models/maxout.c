#include "models/maxout.h"

#include "engine/dense.h"

#include <math.h>

typedef struct layer {
    size_t inputs, units, pieces;
    size_t width;               /* of one piece, padded */
    size_t at, work;            /* where it begins in θ, and in a row's floats of the work */
    float *matrix, *transposed; /* the first has the biases below it */
} layer;

typedef struct network {
    layer layers[NCE_MOST_MAXOUT_LAYERS + 1], *last;
    size_t head_at;
    float *head;
} network;

static size_t sums_of(const layer *self)
{
    return self->pieces * self->units;
}

/* The work holds each layer's sums and its outputs, and then the components by column. */
static float *sums_in(const layer *self, const nce_block *block, double *work)
{
    return (float *)work + self->work * block->padded;
}

static float *outputs_in(const layer *self, const nce_block *block, double *work)
{
    return sums_in(self, block, work) + self->pieces * self->width * block->padded;
}

static float *columns_in(const network *net, const nce_block *block, double *work)
{
    return outputs_in(net->last, block, work) + net->last->width * block->padded;
}

static nce_dense inputs_in(const network *net, const layer *self, const nce_block *block,
                           double *work)
{
    if (self == net->layers)
        return nce_dense_rows(block);
    return (nce_dense){outputs_in(self - 1, block, work), self->inputs, self[-1].width};
}

static size_t hidden_units(size_t components)
{
    return nce_padded(2 * components);
}

static nce_status create(nce_context *context, nce_model *self)
{
    const size_t components = self->definition.units, classes = self->definition.classes;
    network *net;
    NCE_NEW(context, net, 1);
    net->last = net->layers + self->definition.layers;
    size_t inputs = self->cols, work = 0;
    for (layer *l = net->layers; l <= net->last; inputs = l++->units) {
        const size_t units = l < net->last ? hidden_units(components) : components;
        *l = (layer){inputs, units, l < net->last ? 2 : 1, nce_padded(units), self->size, work};
        NCE_NEW(context, l->matrix, (inputs + 1) * l->pieces * l->width);
        NCE_NEW(context, l->transposed, sums_of(l) * nce_padded(inputs));
        self->size += (inputs + 1) * sums_of(l);
        work += (l->pieces + 1) * l->width;
    }
    NCE_NEW(context, net->head, (classes + 1) * nce_padded(components + 1));
    net->head_at = self->size;
    self->size += classes * (components + 1);
    self->outputs = classes ? classes : components;
    self->work = (work + nce_padded(components + 1)) / 2;
    self->state = net;
    self->device = (nce_device_model){"maxout", .hidden = hidden_units(components)};
    return NCE_OK;
}

static void prepare(nce_model *self)
{
    const network *net = self->state;
    for (const layer *l = net->layers; l <= net->last; l++) {
        nce_dense_pack(l->matrix, l->pieces * l->width, self->theta + l->at, l->inputs + 1,
                       sums_of(l));
        if (l > net->layers)
            nce_dense_pack_transposed(l->transposed, l[-1].width, self->theta + l->at, l->inputs,
                                      sums_of(l));
    }
    nce_dense_pack(net->head, nce_padded(net->last->units + 1), self->theta + net->head_at,
                   self->definition.classes, net->last->units + 1);
}

static void forward(const nce_model *self, const nce_block *block, double *work, double *out)
{
    const network *net = self->state;
    for (const layer *l = net->layers; l <= net->last; l++) {
        float *sums = sums_in(l, block, work);
        const size_t width = l->pieces * l->width;
        nce_dense_apply(block, sums, inputs_in(net, l, block, work), l->matrix, width);
        block->kernels->float_loops->maxout(sums, l->matrix + l->inputs * width,
                                            outputs_in(l, block, work), block->rows, l->pieces,
                                            l->width);
    }
    const size_t n = block->padded, units = net->last->units, width = net->last->width;
    const float *rows = outputs_in(net->last, block, work);
    float *columns = columns_in(net, block, work);
    for (size_t j = 0; j < units; j++)
        for (size_t i = 0; i < block->rows; i++)
            columns[j * n + i] = rows[i * width + j];
    for (size_t i = 0; i < n; i++)
        columns[units * n + i] = 1;
    for (size_t i = block->rows; i < n; i++)
        for (size_t j = 0; j < units; j++)
            columns[j * n + i] = 0;
    for (size_t i = 0; !self->definition.classes && i < units * n; i++)
        out[i] = columns[i];
    block->kernels->floats->combine(&(nce_product){self->definition.classes, n, units + 1,
                                                   net->head, columns, out, nce_padded(units + 1),
                                                   n, n});
}

/* Each layer's outputs are replaced by the derivatives in them, once they have served. */
static void gradient(const nce_model *self, const nce_block *block, double *work,
                     const double *weights, double *gradient)
{
    const network *net = self->state;
    const size_t classes = self->definition.classes, line = net->last->units + 1;
    /* The head takes the components by column, with a column of ones. */
    nce_block components = nce_block_of_vectors(block, NULL, line);
    components.layout = NCE_FLOAT_COLUMNS;
    components.values = columns_in(net, block, work);
    nce_block_accumulate(&components, weights, classes, gradient + net->head_at, line);
    block->kernels->floats->combine(
        &(nce_product){block->rows, net->last->width, classes, block->narrowed, net->head, NULL,
                       block->padded, nce_padded(line), net->last->width, .transposed = true,
                       .out = outputs_in(net->last, block, work)});
    for (const layer *l = net->last;; l--) {
        float *sums = sums_in(l, block, work);
        const nce_dense pulls = {sums, sums_of(l), l->pieces * l->width};
        block->kernels->float_loops->route(sums, outputs_in(l, block, work), block->rows, l->pieces,
                                           l->width);
        nce_dense_accumulate(block, gradient + l->at, inputs_in(net, l, block, work), pulls);
        nce_dense_add_totals(block, gradient + l->at + l->inputs * pulls.cols, pulls);
        if (l == net->layers)
            return;
        nce_dense_apply(block, outputs_in(l - 1, block, work), pulls, l->transposed, l[-1].width);
    }
}

/* Each layer keeps about the variance of its inputs, and the head is silent. */
static nce_status start(nce_context *context, const nce_model *self, size_t attempt,
                        nce_random *random, double *theta)
{
    (void)context, (void)attempt;
    const network *net = self->state;
    for (const layer *l = net->layers; l <= net->last; l++)
        for (size_t j = 0; j < l->inputs * sums_of(l); j++)
            theta[l->at + j] = nce_random_normal(random) / sqrt((double)l->inputs);
    return NCE_OK;
}

const nce_family nce_maxout = {
    .name = "maxout",
    .block_rows = 128,
    .create = create,
    .prepare = prepare,
    .forward = forward,
    .gradient = gradient,
    .start = start,
};
