/* How a job's rows are cut: into chunks, by the job and their number alone; and into ranks' shares,
 * which are runs of each source's chunks. */
#ifndef NCE_ENGINE_PLAN_H
#define NCE_ENGINE_PLAN_H

#include "engine/engine.h"

enum { NCE_DISTRIBUTED_CHUNKS = 48 }; /* of a source that is only for jobs */

typedef struct nce_plan {
    const nce_job *job;
    const nce_source *sources;
    size_t count;
    size_t rank, ranks;       /* 0 and 1 if the job runs whole */
    size_t stored_block_rows; /* 0 for the usual */
    size_t chunk_rows;
} nce_plan;

typedef struct nce_range {
    size_t first, end;
} nce_range;

nce_plan nce_plan_of(const nce_context *context, const nce_job *job, const nce_source *sources,
                     size_t count);
size_t nce_plan_block_rows(const nce_plan *self, const nce_source *source);
size_t nce_plan_chunk_rows(const nce_plan *self, const nce_source *source);
/* A rank's chunks of one source, the rows in those, and how many chunks it has of all sources. */
nce_range nce_plan_chunks(const nce_plan *self, const nce_source *source, size_t rank);
nce_range nce_plan_rows(const nce_plan *self, const nce_source *source, size_t rank);
size_t nce_plan_load(const nce_plan *self, size_t rank);

/* ranks.c. `parts` has the sums of each chunk of this rank, as nce_keep_part put them. */
void nce_keep_part(const nce_plan *self, double *parts, size_t chunk, const double *sums);
nce_status nce_merge_ranks(nce_context *context, const nce_plan *self, const double *parts,
                           double *sums);
/* Rank r has rows `held[r]` of the output, and gets rows `wanted[r]`, or all if that is NULL. */
nce_status nce_share_rows(nce_context *context, nce_job_output output, const nce_range *held,
                          const nce_range *wanted, size_t rows);

#endif
