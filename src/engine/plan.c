#include "engine/plan.h"

/* Each chunk clears and merges all the sums, so many sums get longer chunks. A distributed source
 * is cut alike for every job. The longest chunk lets many ranks share many rows. */
enum { CHUNKS = 96, FEWEST_CHUNKS = 24, SUMS_A_ROW = 48 };
enum { LEAST_CHUNK_ROWS = 512, MOST_CHUNK_ROWS = 1 << 16, DISTRIBUTED_UNIT = 128 };

size_t nce_plan_block_rows(const nce_plan *self, const nce_source *source)
{
    if (self->job->grain)
        return self->job->grain;
    const size_t rows = self->stored_block_rows || source->only_for_jobs ? self->stored_block_rows
                                                                         : self->job->block_rows;
    return rows && source->values && source->layout == NCE_COLUMNS ? rows
                                                                   : nce_source_block_rows(source);
}

size_t nce_plan_chunk_rows(const nce_plan *self, const nce_source *source)
{
    if (self->job->grain)
        return self->job->grain;
    const size_t least = source->maker ? source->maker->chunk_rows : LEAST_CHUNK_ROWS;
    const size_t wanted =
        source->only_for_jobs ? source->rows / NCE_DISTRIBUTED_CHUNKS : self->chunk_rows;
    const size_t unit = source->only_for_jobs ? nce_max(DISTRIBUTED_UNIT, self->stored_block_rows)
                                              : nce_plan_block_rows(self, source);
    return (nce_max(nce_min(wanted, MOST_CHUNK_ROWS), least) + unit - 1) / unit * unit;
}

/* The noise of a minibatch begins one rank later, so that few chunks still reach many ranks. */
nce_range nce_plan_chunks(const nce_plan *self, const nce_source *source, size_t rank)
{
    const size_t rows = nce_plan_chunk_rows(self, source),
                 chunks = (source->rows + rows - 1) / rows;
    const size_t place =
        (rank + (source->maker && !source->is_data && chunks < self->ranks)) % self->ranks;
    return (nce_range){place * chunks / self->ranks, (place + 1) * chunks / self->ranks};
}

nce_range nce_plan_rows(const nce_plan *self, const nce_source *source, size_t rank)
{
    const size_t rows = nce_plan_chunk_rows(self, source);
    const nce_range chunks = nce_plan_chunks(self, source, rank);
    return (nce_range){nce_min(chunks.first * rows, source->rows),
                       nce_min(chunks.end * rows, source->rows)};
}

size_t nce_plan_load(const nce_plan *self, size_t rank)
{
    size_t load = 0;
    for (size_t s = 0; s < self->count; s++) {
        const nce_range chunks = nce_plan_chunks(self, &self->sources[s], rank);
        load += chunks.end - chunks.first;
    }
    return load;
}

nce_plan nce_plan_of(const nce_context *context, const nce_job *job, const nce_source *sources,
                     size_t count)
{
    size_t rows = 0;
    for (size_t s = 0; s < count; s++)
        rows += sources[s].rows;
    nce_plan self = {job,
                     sources,
                     count,
                     0,
                     1,
                     context->block_rows,
                     nce_max(rows / CHUNKS, nce_min(rows / FEWEST_CHUNKS, job->sums / SUMS_A_ROW))};
    if (!job->has_side_effects && nce_plan_load(&self, 0) > 1) {
        self.rank = context->rank;
        self.ranks = context->ranks;
    }
    return self;
}
