#include "engine/engine.h"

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
    const nce_job job = {transform_block, &self, .scratch = target->cols};
    NCE_TRY(nce_run(context, &job, source, 1, NULL));
    nce_memory_release(context, mark);
    return NCE_OK;
}
