/* The jobs that copy rows from one place to another. */
#include "engine/engine.h"

nce_job_output nce_into_columns(const nce_source *stored)
{
    const size_t size = stored->layout == NCE_COLUMNS ? sizeof(double) : sizeof(float);
    return (nce_job_output){stored->values, size, stored->only_for_jobs ? 0 : stored->cols,
                            stored->stride * size, true};
}

nce_job_output nce_into_offsets(const nce_source *source)
{
    return (nce_job_output){source->offset, sizeof(double),
                            source->offset && !source->only_for_jobs, 0, true};
}

static void transform_block(const void *arguments, const nce_block *block, double *sums)
{
    (void)sums;
    const nce_lines *lines = arguments;
    if (lines->bias)
        nce_block_project(block, &lines->directions, lines->bias, block->scratch);
    else
        nce_block_copy(block, block->scratch);
}

nce_status nce_transform(nce_context *context, const nce_source *source, const double *lines,
                         const nce_source *target)
{
    nce_allocation *mark = nce_memory_mark(context);
    nce_lines self = {0};
    if (lines)
        NCE_TRY(nce_lines_new(context, lines, target->cols, source->cols, &self));
    const nce_job job = {transform_block, &self, .scratch = target->cols,
                         .has_side_effects = target->table != NULL, .target = target};
    NCE_TRY(nce_run(context, &job, source, 1, NULL));
    nce_memory_release(context, mark);
    return NCE_OK;
}
