#include "quadrature/normalized.h"

#include <string.h>

enum { INSPECTED_ROWS = 8 };
static const double IRREGULAR_POWER = 2.02;

typedef struct inspection {
    nce_ends ends;
    size_t column;
} inspection;

static void inspect(void *state, size_t row, const nce_quadrature *integral)
{
    (void)row;
    inspection *self = state;
    nce_ends *ends = &self->ends;
    for (const nce_side *side = integral->sides; side < integral->sides + 2; side++) {
        if (integral->log_z == INFINITY && side->decay < NCE_SLOWEST_DECAY && isnan(ends->end)) {
            ends->column = self->column;
            ends->end = side->end;
        }
        if (side->is_edge && isfinite(integral->log_z)) {
            ends->power = fmin(ends->power, side->is_faded ? 1e9 : fmin(1e9, side->decay));
            ends->edges +=
                !side->is_faded && side->decay < IRREGULAR_POWER ? side->direction * side->end : 0;
        }
    }
}

typedef struct pass {
    const nce_integrator *integrator;
    nce_ends *ends;
} pass;

/* Each response alone, and then all together. */
static void inspect_block(const void *arguments, const nce_block *block, double *sums)
{
    (void)sums;
    const pass *self = arguments;
    const nce_integrator *integrator = self->integrator;
    const nce_block rows = nce_predictors_apply(&integrator->model, block, block->scratch);
    inspection state = {{.end = NAN, .power = INFINITY}};
    const nce_visitor visitor = {inspect, &state};
    for (; state.column < nce_responses(&integrator->space); state.column++)
        nce_visit_quadratures(integrator, block->thread, (nce_path){state.column, 1},
                              nce_rows_of(&rows), visitor);
    *self->ends = state.ends;
    state.column = 0;
    if (integrator->levels > 2)
        nce_visit_quadratures(integrator, block->thread, (nce_path){0, integrator->levels - 1},
                              (nce_rows){rows.values, 1, rows.stride}, visitor);
    self->ends->column = state.ends.column;
    self->ends->end = state.ends.end;
}

nce_status nce_inspect_ends(nce_context *context, const nce_model *self, const nce_source *rows,
                            nce_ends *ends)
{
    const pass arguments = {nce_integrator_of(self), ends};
    nce_source few = *rows;
    few.rows = nce_min(rows->rows, INSPECTED_ROWS);
    const nce_job job = {inspect_block, &arguments, .scratch = arguments.integrator->model.work,
                         .has_side_effects = true};
    return nce_run(context, &job, &few, 1, NULL);
}
