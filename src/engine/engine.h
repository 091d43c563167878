/* The engine runs a job over rows. It owns the blocks, the threads and the order of the sums. */
#ifndef NCE_ENGINE_ENGINE_H
#define NCE_ENGINE_ENGINE_H

#include "engine/block.h"

/* Where a job writes results for its rows: `count` arrays, `stride` bytes apart. */
typedef struct nce_job_output {
    void *first;
    size_t row_bytes, count, stride;
    bool padded; /* the padding is written too */
} nce_job_output;

static inline nce_job_output nce_into_array(void *values, size_t row_bytes)
{
    return (nce_job_output){values, row_bytes, values != NULL};
}

nce_job_output nce_into_columns(const nce_source *stored);
nce_job_output nce_into_offsets(const nce_source *source);

enum { NCE_MOST_OUTPUTS = 2 };

/* `run` adds a block's share to `sums`. It may also write results for the block's own rows, and
 * nothing else, since blocks run side by side. */
typedef struct nce_job {
    void (*run)(const void *arguments, const nce_block *block, double *sums);
    const void *arguments;
    size_t sums;    /* doubles in the result */
    size_t scratch; /* vectors in block->scratch */

    /* Whether it writes to more than its sums, its outputs and rows that are only for jobs. Such a
     * job runs whole in each process. Outputs need a single source. */
    bool has_side_effects;
    nce_job_output outputs[NCE_MOST_OUTPUTS];
    /* If not NULL, an output that takes the first vectors of the scratch, as nce_source_write does.
     * To write to a table is a side effect. */
    const nce_source *target;
    /* If not 0, the rows in each block and each chunk, for a few rows that take much work. Stored
     * rows need a multiple of NCE_LANES. */
    size_t grain;
    /* If not 0, the rows in a block of stored columns, for products that gain by being deep. It is
     * a multiple of NCE_LANES. */
    size_t block_rows;
} nce_job;

/* Sets `sums` to the total over all sources. Its bytes do not depend on the threads or the ranks.
 */
nce_status nce_run(nce_context *context, const nce_job *job, const nce_source *sources,
                   size_t count, double *sums);

/* Stores the value of line k (see nce_lines) as column k of `target`, which has the source's rows.
 * With no lines it copies a source of NCE_COLUMNS. */
nce_status nce_transform(nce_context *context, const nce_source *source, const double *lines,
                         const nce_source *target);

/* Excerpts of stored NCE_COLUMNS, with their counts and offsets. The head is the first `rows`, in
 * place; and so is what is fetched, which the caller may then read. */
nce_status nce_source_head(nce_context *context, const nce_source *source, size_t rows,
                           nce_source *head);
nce_status nce_source_fetch(nce_context *context, const nce_source *source, size_t rows,
                            nce_source *head);
/* `sums` is the most that a job on the copy will have, or 0 if more than jobs will read it. */
nce_status nce_source_copy(nce_context *context, const nce_source *self, size_t sums,
                           nce_source *copy);
/* If the source is only for jobs, then so is the copy, and `rows` must not descend. */
nce_status nce_source_gather(nce_context *context, const nce_source *self, const size_t *rows,
                             size_t count, nce_source *copy);
/* `count` evenly spaced draws in proportion to the rows' weights, which then weigh the same. */
nce_status nce_source_resample(nce_context *context, const nce_source *self, size_t count,
                               nce_source *copy);
/* A random `most` of the rows or, if there are no more, all of them in place. Anyone may read them.
 */
nce_status nce_source_thin(nce_context *context, const nce_source *self, size_t most,
                           nce_source *copy);

#endif
