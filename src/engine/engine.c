/* A thread sums a chunk block by block, and the chunks are added in order. */
#include "core/team.h"
#include "engine/plan.h"

#include <omp.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_SLOTS = 256, SLOTS_BYTES = 1 << 18, PAGE = 4096 };
static const double LONG_JOB = 1; /* seconds, after which it shows its own progress */

/* This rank's part of a job. */
typedef struct share {
    nce_plan plan;
    size_t chunks;
    size_t sums_bytes;                  /* of one chunk */
    size_t scratch_bytes, thread_bytes; /* a thread's memory, and its first part */
    double *parts;                      /* with several ranks, each chunk's sums */
} share;

static share share_of(nce_plan plan)
{
    size_t block_rows = 0, buffer_bytes = 0;
    for (size_t s = 0; s < plan.count; s++) {
        block_rows = nce_max(block_rows, nce_plan_block_rows(&plan, &plan.sources[s]));
        buffer_bytes = nce_max(buffer_bytes, nce_source_buffer_bytes(&plan.sources[s]));
    }
    const size_t scratch_bytes = plan.job->scratch * nce_padded(block_rows) * sizeof(double);
    /* A page apart, so that no thread prefetches another's lines. */
    return (share){plan, nce_plan_load(&plan, plan.rank),
                   (nce_padded(plan.job->sums) + NCE_LANES) * sizeof(double), scratch_bytes,
                   ((scratch_bytes * 3 / 2 + buffer_bytes) / PAGE + 2) * PAGE};
}

static void run_chunk(const share *self, const nce_kernels *kernels, size_t chunk, size_t thread,
                      char *scratch, double *sums)
{
    const nce_plan *plan = &self->plan;
    const nce_source *source = plan->sources;
    nce_range own;
    for (; own = nce_plan_chunks(plan, source, plan->rank), chunk >= own.end - own.first; source++)
        chunk -= own.end - own.first;
    chunk += own.first;
    const size_t rows = nce_plan_chunk_rows(plan, source), step = nce_plan_block_rows(plan, source);
    const size_t end = nce_min((chunk + 1) * rows, source->rows);

    char *narrowed = scratch + self->scratch_bytes;
    nce_prefetch ahead;
    nce_block block = {.source = source,
                       .kernels = kernels,
                       .thread = thread,
                       .ahead = &ahead,
                       .scratch = (double *)scratch,
                       .narrowed = (float *)narrowed};
    memset(sums, 0, self->sums_bytes);
    for (block.first = chunk * rows; block.first < end; block.first += step) {
        block.number = block.first / step;
        block.rows = nce_min(step, end - block.first);
        block.padded = nce_padded(block.rows);
        nce_source_read(source, narrowed + self->scratch_bytes / 2, &block);
        plan->job->run(plan->job->arguments, &block, sums);
        if (plan->job->target)
            nce_source_write(plan->job->target, &block, block.scratch);
    }
}

static nce_status reserve(nce_context *context, size_t bytes)
{
    if (bytes <= context->workspace_bytes)
        return NCE_OK;
    free(context->workspace);
    context->workspace = aligned_alloc(NCE_CACHE_LINE, bytes);
    context->workspace_bytes = context->workspace ? bytes : 0;
    if (!context->workspace)
        return NCE_FAIL(context, NCE_ERROR_MEMORY, "out of memory: could not get %.3g MB",
                        (double)bytes / 1e6);
    return NCE_OK;
}

/* Chunks' sums wait here for their turn, so that a thread need not wait for a slower one. */
typedef struct queue {
    nce_context *context;
    const share *share;
    double *sums, began;
    char *memory;
    size_t slots;
    _Atomic size_t merged;
    _Atomic bool done[MOST_SLOTS], merging;
    _Atomic nce_status status;
} queue;

static double *slot_of(const queue *self, size_t chunk)
{
    return (double *)(self->memory + chunk % self->slots * self->share->sums_bytes);
}

static void merge(const queue *self, size_t chunk)
{
    const share *own = self->share;
    const double *part = slot_of(self, chunk);
    if (own->parts) {
        nce_keep_part(&own->plan, own->parts, chunk, part);
        return;
    }
    const size_t count = own->plan.job->sums, whole = count / NCE_LANES * NCE_LANES;
    self->context->kernels->add_scaled(self->sums, 1, part, whole);
    for (size_t i = whole; i < count; i++)
        self->sums[i] += part[i];
}

/* A thread that finds another merging leaves its chunk to that one. */
static void work(void *arguments, size_t chunk, size_t thread)
{
    queue *self = arguments;
    nce_context *context = self->context;
    if (thread == 0 && self->status == NCE_OK)
        self->status = nce_poll(context, omp_get_wtime() < self->began + LONG_JOB
                                             ? 0
                                             : (double)chunk / (double)self->share->chunks);
    while (self->status == NCE_OK && chunk >= self->merged + self->slots)
        sched_yield();
    if (self->status != NCE_OK)
        return;
    run_chunk(self->share, context->kernels, chunk, thread,
              (char *)context->workspace + thread * self->share->thread_bytes,
              slot_of(self, chunk));
    self->done[chunk % self->slots] = true;
    while (self->done[self->merged % self->slots] && !atomic_exchange(&self->merging, true)) {
        for (; atomic_exchange(&self->done[self->merged % self->slots], false); self->merged++)
            merge(self, self->merged);
        self->merging = false;
    }
}

static nce_status run_share(nce_context *context, const share *self, double *sums)
{
    const size_t threads = nce_max(1, nce_min(context->threads, self->chunks));
    const size_t slots = threads == 1 ? 1 : nce_max(2 * threads, SLOTS_BYTES / self->sums_bytes);
    queue waiting = {context, self, sums, omp_get_wtime(), .slots = nce_min(slots, MOST_SLOTS)};
    NCE_TRY(reserve(context, threads * self->thread_bytes + waiting.slots * self->sums_bytes));
    waiting.memory = (char *)context->workspace + threads * self->thread_bytes;
    for (size_t i = 0; i < self->plan.job->sums; i++)
        sums[i] = 0;
    nce_team_run(context, self->chunks, work, &waiting);
    return waiting.status;
}

static nce_status run_on_ranks(nce_context *context, share *self, double *sums)
{
    const nce_plan *plan = &self->plan;
    nce_allocation *mark = nce_memory_mark(context);
    nce_range *rows;
    NCE_NEW(context, rows, plan->ranks);
    NCE_NEW(context, self->parts, self->chunks * plan->job->sums);
    NCE_TRY(run_share(context, self, sums));
    if (plan->job->sums)
        NCE_TRY(nce_merge_ranks(context, plan, self->parts, sums));
    for (size_t r = 0; r < plan->ranks; r++)
        rows[r] = nce_plan_rows(plan, plan->sources, r);
    for (size_t o = 0; o < NCE_MOST_OUTPUTS; o++)
        NCE_TRY(nce_share_rows(context, plan->job->outputs[o], rows, NULL, plan->sources->rows));
    if (plan->job->target)
        NCE_TRY(nce_share_rows(context, nce_into_columns(plan->job->target), rows, NULL,
                               plan->sources->rows));
    nce_memory_release(context, mark);
    return NCE_OK;
}

nce_status nce_run(nce_context *context, const nce_job *job, const nce_source *sources,
                   size_t count, double *sums)
{
    for (size_t s = 0; s < count; s++) /* in one process too, so that any test would show it */
        if (sources[s].only_for_jobs && job->has_side_effects)
            return NCE_FAIL(context, NCE_ERROR_NUMERIC,
                            "internal error: a job with side effects met distributed rows");
    share self = share_of(nce_plan_of(context, job, sources, count));
    return self.plan.ranks > 1 ? run_on_ranks(context, &self, sums)
                               : run_share(context, &self, sums);
}
