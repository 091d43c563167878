/* Time-contrastive learning: the network learns to name the segment of one time point. */
#include "engine/draws.h"
#include "estimators/descent.h"
#include "tasks/predict.h"
#include "tasks/states/learning.h"

#include <string.h>

/* A step costs more as the segments grow in number. On simulations of up to two hours, five times
 * the most steps give no better components. */
enum { BATCH = 256, EPOCHS = 30, FEWEST_STEPS = 2000, MOST_STEPS = 8000 };
static const double RATE = 1e-2;

/* The epochs in which a weight decays to 1/e. Without that the posterior is too sure of itself. */
static const double MEMORY = 5;

/* Rows of the table, for a source: those listed, in order, or a minibatch drawn from them. */
typedef struct picking {
    const nce_table *table;
    const size_t *list; /* NULL for all rows */
    size_t drawn_from;  /* the length of the list; 0 if nothing is drawn */
    uint64_t seed;
    const nce_segments *segments; /* NULL if no labels are wanted */
    size_t *picked_labels;
    nce_maker maker;
    nce_source source;
} picking;

/* A point trains with the label of a random one within half a segment, in its recording. With sharp
 * edges the network would learn the segments by heart, and the states would change where they do.
 */
static size_t label_near(const picking *self, size_t row, double uniform)
{
    const nce_segments *segments = self->segments;
    const double near = (double)row + (uniform - 0.5) * segments->length;
    const size_t own = segments->labels[row];
    const size_t other =
        near >= 0 && near < (double)self->table->rows ? segments->labels[(size_t)near] : own;
    return other != SIZE_MAX && segments->tracks[other] == segments->tracks[own] ? other : own;
}

static void pick_rows(const nce_maker *maker, const nce_block *block, float *rows, float *spare)
{
    const picking *self = maker->arguments;
    const size_t bytes = (size_t)self->table->row_stride;
    double *uniforms = (double *)spare;
    size_t *picked = (size_t *)(uniforms + NCE_DRAWN_TOGETHER * block->padded);
    if (self->drawn_from)
        block->kernels->uniforms(uniforms, self->seed, maker->first + block->first,
                                 NCE_RANDOM_BATCH, block->padded);
    for (size_t i = 0; i < block->rows; i++) {
        const size_t place =
            self->drawn_from ? (size_t)(uniforms[i] * (double)self->drawn_from) : block->first + i;
        picked[i] = self->list ? self->list[place] : place;
        for (size_t at = 0; at < bytes; at += NCE_CACHE_LINE)
            __builtin_prefetch(nce_table_cell(self->table, picked[i], 0) + at);
    }
    for (size_t i = 0; i < block->rows; i++) {
        memcpy(rows + i * block->stride, nce_table_cell(self->table, picked[i], 0), bytes);
        if (self->segments)
            self->picked_labels[block->first + i] =
                label_near(self, picked[i], self->drawn_from ? uniforms[block->padded + i] : 0.5);
    }
}

/* The struct must stay where it is. */
static nce_status open_picking(nce_context *context, size_t rows, picking *self)
{
    NCE_NEW(context, self->picked_labels, self->segments ? rows : 0);
    self->seed = context->seed;
    self->maker = (nce_maker){pick_rows,
                              self,
                              0,
                              (size_t)2 * (NCE_DRAWN_TOGETHER + 1),
                              nce_maxout.block_rows,
                              nce_maxout.block_rows};
    self->source = (nce_source){rows,         self->table->cols,
                                NCE_FEATURES, .maker = &self->maker,
                                .weight = 1,  .labels = self->picked_labels};
    return NCE_OK;
}

static nce_status next_batch(nce_context *context, void *batch)
{
    (void)context;
    ((picking *)batch)->maker.first += BATCH;
    return NCE_OK;
}

nce_status nce_learn_segments(nce_context *context, const nce_table *rows,
                              const nce_segments *segments, size_t epochs, nce_model *network)
{
    const size_t epoch = (segments->training + BATCH - 1) / BATCH;
    const size_t steps =
        epochs ? epochs * epoch : nce_min(MOST_STEPS, nce_max(FEWEST_STEPS, EPOCHS * epoch));
    picking batch = {rows, segments->rows, segments->training, .segments = segments};
    nce_descent descent;
    NCE_TRY(open_picking(context, BATCH, &batch));

    NCE_TRY(nce_check_cost(context, 6 * (double)(network->size * batch.source.rows) * (double)steps,
                           "ask for fewer --epochs"));
    NCE_TRY(nce_descent_new(context, (nce_objective){network, &nce_multinomial, &batch.source, 1},
                            steps, &descent));
    nce_random random = nce_random_stream(context->seed, NCE_RANDOM_START, 0);
    NCE_TRY(network->family->start(context, network, 0, &random, descent.adam.x));
    for (size_t j = 0; j < network->size; j++)
        descent.adam.scales[j] = RATE;
    descent.adam.decay = 1 / (RATE * MEMORY * (double)nce_max(epoch, FEWEST_STEPS / EPOCHS));
    descent.before = next_batch;
    descent.user = &batch;
    NCE_TRY(nce_descend(context, &descent));
    nce_model_load(network, descent.adam.x, 1, network->size);
    return nce_put_number(context, nce_key_epochs, (double)steps / (double)epoch);
}

/* Counts the right guesses. */
static void test_block(const void *arguments, const nce_block *block, double *sums)
{
    const nce_model *network = arguments;
    const size_t n = block->padded, outputs = network->outputs;
    double *values = block->scratch;
    network->family->forward(network, block, values + outputs * n, values);
    for (size_t i = 0; i < block->rows; i++)
        *sums +=
            nce_block_argmax(block, values + i, outputs) == block->source->labels[block->first + i];
}

nce_status nce_test_network(nce_context *context, const nce_table *rows,
                            const nce_segments *segments, nce_model *network, double *accuracy,
                            double *loss)
{
    const size_t count = segments->held;
    picking held = {rows, segments->rows + rows->rows - count, .segments = segments};
    NCE_TRY(open_picking(context, count, &held));
    const nce_job job = {test_block, network, 1, network->outputs + network->work,
                         .has_side_effects = true};
    NCE_TRY(nce_run(context, &job, &held.source, 1, accuracy));
    double *sums;
    NCE_NEW(context, sums, 1 + network->size);
    NCE_TRY(nce_objective_evaluate(context,
                                   &(nce_objective){network, &nce_multinomial, &held.source, 1},
                                   network->theta, 1, sums));
    *accuracy /= (double)count;
    *loss = *sums / (double)count;
    return NCE_OK;
}

nce_status nce_find_components(nce_context *context, const nce_table *rows,
                               const nce_model *network, nce_table *components)
{
    NCE_TRY(nce_table_of_floats(context, rows->name, rows->rows, network->outputs, components));
    const nce_source target = nce_source_of_table(components, NCE_FEATURES, NULL, 1);
    picking all = {rows};
    NCE_TRY(open_picking(context, rows->rows, &all));
    return nce_store_outputs(context, network, &all.source, &target);
}
