#include "engine/feed.h"

#include "core/random.h"
#include "core/team.h"

#include <math.h>
#include <string.h>

nce_status nce_feed_new(nce_context *context, const nce_source *sources, size_t count,
                        bool labelled, nce_feed *self)
{
    *self = (nce_feed){context, sources, labelled};
    for (size_t s = 0; s < count; s++)
        self->buffer_bytes = nce_max(self->buffer_bytes, nce_source_buffer_bytes(&sources[s]));
    NCE_NEW(context, self->buffers, context->threads * self->buffer_bytes);
    return NCE_OK;
}

static void pack_features(const nce_block *block, float *out)
{
    const size_t cols = block->cols;
    for (size_t i = 0; i < block->rows; i++, out += cols) {
        const float *row = (const float *)block->values + i * block->stride;
        if (block->centre)
            block->kernels->centre_floats(out, row, block->centre, block->source->scale, cols);
        else
            memcpy(out, row, cols * sizeof *out);
    }
}

/* `place` is that of the block's first row among `values`. */
static void pack(const nce_block *block, void *values, size_t place)
{
    const size_t cols = block->cols;
    if (block->layout == NCE_FEATURES) {
        pack_features(block, (float *)values + place * cols);
        return;
    }
    for (size_t j = 0; j < cols; j++)
        for (size_t i = 0; i < block->rows; i++) {
            const size_t from = j * block->stride + i, to = (place + i) * cols + j;
            if (block->layout == NCE_COLUMNS)
                ((double *)values)[to] = ((const double *)block->values)[from];
            else
                ((float *)values)[to] = ((const float *)block->values)[from];
        }
}

typedef struct reading {
    const nce_feed *feed;
    const nce_source *source;
    size_t first, step;
    const nce_device_rows *rows;
} reading;

static void read_block(void *arguments, size_t number, size_t thread)
{
    const reading *self = arguments;
    const size_t place = number * self->step;
    nce_prefetch ahead;
    nce_block block = {self->source, self->feed->context->kernels, self->first + place,
                       nce_min(self->step, self->rows->count - place), .ahead = &ahead};
    block.padded = nce_padded(block.rows);
    nce_source_read(self->source, self->feed->buffers + thread * self->feed->buffer_bytes, &block);
    pack(&block, self->rows->values, place);
}

nce_status nce_feed_read(void *feed, size_t first, nce_device_rows *rows)
{
    const nce_feed *self = feed;
    NCE_TRY(nce_poll(self->context, 0));
    const nce_source *source = self->sources;
    for (; first >= source->rows; source++)
        first -= source->rows;
    rows->count = nce_min(rows->count, source->rows - first);
    rows->drawn = source->maker && source->maker->sphere_seed;
    if (rows->drawn) {
        rows->seed = *source->maker->sphere_seed;
        rows->stream = NCE_RANDOM_NOISE;
        rows->first = source->maker->first + first;
        rows->counters = nce_padded((source->cols + 3) / 4);
    } else {
        const size_t step = nce_source_block_rows(source);
        nce_team_run(self->context, (rows->count + step - 1) / step, read_block,
                     &(reading){self, source, first, step, rows});
    }
    for (size_t i = first; i < first + rows->count; i++) /* last, since a maker may write labels */
        rows->terms[i - first] =
            (nce_device_terms){source->offset ? source->offset[i] : -INFINITY,
                               source->weight * (source->counts ? source->counts[i] : 1),
                               self->labelled ? source->labels[i] : source->is_data};
    return NCE_OK;
}
