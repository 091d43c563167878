/* The two-layer model of Gutmann and Hyvärinen (2010): log p̃ = Σ_n f(log(v_n · (W x)² + 1) + b_n),
 * with their threshold function f. A third layer pools those terms in the same way, and adds its
 * own.
 *
 * θ holds W, and then V and b for each pooling layer. */
#include "core/linalg.h"
#include "engine/dense.h"
#include "models/model.h"

#include <math.h>
#include <string.h>

enum { MOST_POOLINGS = 2 };

typedef struct pooling {
    size_t at;                          /* where V begins in θ */
    float *matrix, *transposed, *gains; /* V, Vᵀ and exp(4b) */
    bool identity;
} pooling;

typedef struct network {
    size_t units, width, poolings; /* `width` is padded */
    float *filters;                /* Wᵀ */
    float *ones;
    pooling layers[MOST_POOLINGS];
} network;

/* The matrices of the work: W x, its square, then three for each pooling. After them is room for
 * the rows that have weight, and for their weights. */
enum { RESPONSES, SQUARES, DERIVS, SHARES, OUTPUTS, PER_POOLING = 3 };

static size_t count_matrices(const network *net)
{
    return DERIVS + net->poolings * PER_POOLING;
}

static float *matrix_of(const network *net, const nce_block *block, double *work, size_t which,
                        size_t layer)
{
    return (float *)work + (which + layer * PER_POOLING) * block->padded * net->width;
}

static float *inputs_of(const network *net, const nce_block *block, double *work, size_t layer)
{
    return layer ? matrix_of(net, block, work, OUTPUTS, layer - 1)
                 : matrix_of(net, block, work, SQUARES, 0);
}

static nce_status create(nce_context *context, nce_model *self)
{
    network *net;
    NCE_NEW(context, net, 1);
    const size_t units = net->units = self->definition.units;
    net->width = nce_padded(units);
    net->poolings = self->definition.layers > 2 ? 2 : 1;
    NCE_NEW(context, net->filters, self->cols * net->width);
    NCE_NEW(context, net->ones, net->width);
    for (size_t j = 0; j < net->width; j++)
        net->ones[j] = 1;
    self->size = units * self->cols;
    for (pooling *layer = net->layers; layer < net->layers + net->poolings; layer++) {
        layer->at = self->size;
        self->size += units * (units + 1);
        NCE_NEW(context, layer->matrix, units * net->width);
        NCE_NEW(context, layer->transposed, units * net->width);
        NCE_NEW(context, layer->gains, net->width);
    }
    self->state = net;
    self->device = (nce_device_model){"two-layer", .threshold_constant = NCE_THRESHOLD_CONSTANT};
    self->work = (count_matrices(net) * net->width + nce_padded(self->cols)) / 2 + 1;
    return NCE_OK;
}

static bool is_moving(const nce_model *self, size_t at)
{
    return !self->moving || self->moving[at] != 0;
}

static void prepare(nce_model *self)
{
    network *net = self->state;
    const size_t units = net->units;
    nce_dense_pack_transposed(net->filters, net->width, self->theta, units, self->cols);
    for (pooling *layer = net->layers; layer < net->layers + net->poolings; layer++) {
        const double *v = self->theta + layer->at;
        nce_dense_pack(layer->matrix, net->width, v, units, units);
        layer->identity = true;
        for (size_t i = 0; i < units; i++) {
            for (size_t j = 0; layer->identity && j < units; j++)
                layer->identity = v[i * units + j] == (i == j);
            layer->gains[i] = (float)exp(4 * fmax(-10, v[units * units + i]));
        }
        if (!layer->identity)
            nce_dense_pack_transposed(layer->transposed, net->width, v, units, units);
    }
}

static nce_dense of_units(const network *net, const float *values)
{
    return (nce_dense){values, net->units, net->width};
}

/* A NULL matrix is the identity. */
static void pass_on(const network *net, const nce_block *block, float *out, const float *in,
                    const float *matrix)
{
    if (matrix)
        nce_dense_apply(block, out, of_units(net, in), matrix, net->width);
    else
        memcpy(out, in, block->rows * net->width * sizeof *out);
}

static void forward(const nce_model *self, const nce_block *block, double *work, double *out)
{
    const network *net = self->state;
    const nce_float_loops *loops = block->kernels->float_loops;
    const size_t width = net->width;
    float *responses = matrix_of(net, block, work, RESPONSES, 0);
    nce_dense_apply(block, responses, nce_dense_rows(block), net->filters, width);
    loops->multiply(inputs_of(net, block, work, 0), responses, responses, 1, block->rows * width);
    for (size_t i = 0; i < block->padded; i++)
        out[i] = NCE_THRESHOLD_CONSTANT * (double)(net->units * net->poolings);
    for (size_t l = 0; l < net->poolings; l++) {
        const pooling *layer = &net->layers[l];
        float *derivs = matrix_of(net, block, work, DERIVS, l);
        float *shares = matrix_of(net, block, work, SHARES, l),
              *outputs = matrix_of(net, block, work, OUTPUTS, l);
        pass_on(net, block, derivs, inputs_of(net, block, work, l),
                layer->identity ? NULL : layer->transposed);
        for (size_t i = 0; i < block->rows; i++) /* no layer reads the last one's outputs */
            out[i] += loops->pool(derivs + i * width, layer->gains,
                                  outputs + (l + 1 < net->poolings ? i * width : 0),
                                  shares + i * width, width);
    }
}

/* Turns a layer's `derivs` into the loss's derivatives in V's outputs, and adds those in b. The
 * layer above has left the derivatives in this one's outputs in their place. */
static void backpropagate(const network *net, const nce_block *block, double *work, size_t l,
                          const double *weights, double *thresholds)
{
    const size_t width = net->width;
    float *derivs = matrix_of(net, block, work, DERIVS, l),
          *shares = matrix_of(net, block, work, SHARES, l);
    float *outputs = matrix_of(net, block, work, OUTPUTS, l);
    const nce_float_loops *loops = block->kernels->float_loops;
    const bool last = l + 1 == net->poolings;
    for (size_t i = 0; i < block->rows; i++) {
        const float weight = (float)weights[i];
        float *pull = last ? net->ones : outputs + i * width;
        for (size_t j = 0; !last && j < width; j++)
            pull[j] += weight;
        loops->multiply(derivs + i * width, derivs + i * width, pull, last ? weight : 1, width);
        loops->multiply(shares + i * width, shares + i * width, pull, last ? weight : 1, width);
    }
    nce_dense_add_totals(block, thresholds, of_units(net, shares));
}

/* Moves the rows that have weight to the front of each matrix, and returns the block of those. */
static nce_block keep_weighted(const network *net, const nce_block *block, double *work,
                               const double **weights)
{
    const size_t width = net->width;
    float *rows = matrix_of(net, block, work, count_matrices(net), 0);
    nce_block kept = *block;
    kept.rows = 0;
    kept.values = rows;
    kept.stride = nce_padded(block->cols);
    double *kept_weights = (double *)(rows + block->padded * kept.stride);
    for (size_t i = 0; i < block->rows; i++) {
        if (fabs((*weights)[i]) < 1e-12)
            continue;
        for (size_t m = 0; kept.rows < i && m + 1 < count_matrices(net); m++) {
            float *matrix = matrix_of(net, block, work, m, 0);
            memcpy(matrix + kept.rows * width, matrix + i * width, width * sizeof *matrix);
        }
        memcpy(rows + kept.rows * kept.stride, (const float *)block->values + i * block->stride,
               kept.stride * sizeof *rows);
        kept_weights[kept.rows++] = (*weights)[i];
    }
    *weights = kept_weights;
    return kept;
}

static void gradient(const nce_model *self, const nce_block *whole, double *work,
                     const double *weights, double *gradient)
{
    const network *net = self->state;
    const size_t units = net->units, width = net->width;
    const nce_block kept = keep_weighted(net, whole, work, &weights), *block = &kept;
    for (size_t l = net->poolings; l-- > 0;) {
        const pooling *layer = &net->layers[l];
        float *derivs = matrix_of(net, block, work, DERIVS, l),
              *inputs = inputs_of(net, block, work, l);
        backpropagate(net, block, work, l, weights, gradient + layer->at + units * units);
        if (is_moving(self, layer->at))
            nce_dense_accumulate(block, gradient + layer->at, of_units(net, derivs),
                                 of_units(net, inputs));
        if (l > 0 || is_moving(self, 0))
            pass_on(net, block, inputs, derivs, layer->identity ? NULL : layer->matrix);
    }
    if (!is_moving(self, 0))
        return;
    float *pulls = inputs_of(net, block, work, 0);
    block->kernels->float_loops->multiply(pulls, pulls, matrix_of(net, block, work, RESPONSES, 0),
                                          2, block->rows * width);
    nce_dense_accumulate(block, gradient, of_units(net, pulls), nce_dense_rows(block));
}

/* W is a rotation, or several; V is the identity, and a third layer is silent. */
static nce_status start(nce_context *context, const nce_model *self, size_t attempt,
                        nce_random *random, double *theta)
{
    (void)attempt;
    const network *net = self->state;
    const size_t units = net->units;
    NCE_TRY(nce_draw_rotations(context, random, theta, units, self->cols));
    for (size_t l = 0; l < net->poolings; l++)
        for (size_t i = 0; i < units; i++) {
            theta[net->layers[l].at + i * (units + 1)] = 1;
            theta[net->layers[l].at + units * units + i] = l ? -10 : -1;
        }
    return NCE_OK;
}

const nce_family nce_two_layer = {
    .name = "two-layer",
    .for_images = true,
    .block_rows = 128,
    .create = create,
    .prepare = prepare,
    .forward = forward,
    .gradient = gradient,
    .start = start,
};
