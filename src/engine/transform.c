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

typedef struct transform {
    nce_lines lines;
    const nce_source *target;
} transform;

static void transform_block(const void *arguments, const nce_block *block, double *sums)
{
    (void)sums;
    const transform *self = arguments;
    if (self->lines.bias)
        nce_block_project(block, &self->lines.directions, self->lines.bias, block->scratch);
    else
        nce_block_copy(block, block->scratch);
    nce_source_write(self->target, block, block->scratch);
}

nce_status nce_transform(nce_context *context, const nce_source *source, const double *lines,
                         const nce_source *target)
{
    nce_allocation *mark = nce_memory_mark(context);
    transform self = {.target = target};
    if (lines)
        NCE_TRY(nce_lines_new(context, lines, target->cols, source->cols, &self.lines));
    const nce_job job = {transform_block, &self, .scratch = target->cols,
                         .outputs = {nce_into_columns(target)}};
    NCE_TRY(nce_run(context, &job, source, 1, NULL));
    nce_memory_release(context, mark);
    return NCE_OK;
}

static void fetch_block(const void *arguments, const nce_block *block, double *sums)
{
    (void)sums;
    double *rows = *(double *const *)arguments;
    for (size_t i = block->first; i < block->first + block->rows; i++)
        nce_source_row(block->source, i, rows + i * block->source->cols);
}

nce_status nce_fetch_rows(nce_context *context, const nce_source *source, double **rows)
{
    NCE_NEW(context, *rows, source->rows * source->cols);
    const nce_job job = {fetch_block, rows,
                         .outputs = {nce_into_array(*rows, source->cols * sizeof **rows)}};
    return nce_run(context, &job, source, 1, NULL);
}
