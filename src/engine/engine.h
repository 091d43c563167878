/* The engine runs a job over rows. It owns the blocks, the threads and the order of the sums. */
#ifndef NCE_ENGINE_ENGINE_H
#define NCE_ENGINE_ENGINE_H

#include "engine/block.h"

/* `run` adds a block's share to `sums`. It may also write results for the block's own rows, and
 * nothing else, since blocks run side by side. */
typedef struct nce_job {
    void (*run)(const void *arguments, const nce_block *block, double *sums);
    const void *arguments;
    size_t sums;    /* doubles in the result */
    size_t scratch; /* vectors in block->scratch */
} nce_job;

/* Sets `sums` to the total over all sources. Its bytes do not depend on the number of threads. */
nce_status nce_run(nce_context *context, const nce_job *job, const nce_source *sources,
                   size_t count, double *sums);

/* Stores the value of line k (see nce_lines) as column k of `target`, which has the source's rows.
 * With no lines it copies a source of NCE_COLUMNS. */
nce_status nce_transform(nce_context *context, const nce_source *source, const double *lines,
                         const nce_source *target);

#endif
