#include "preprocess/complete_rows.h"

#include <math.h>

enum { MISSING = 1, INFINITE = 2, SEEN = 4 };

typedef struct reading {
    const nce_table *table;
    const size_t *columns;
    size_t cols, optional;
    uint8_t *flaws; /* of each of the table's rows */
    size_t *kept;
} reading;

static void inspect_block(const void *arguments, const nce_block *block, double *sums)
{
    (void)sums;
    const reading *self = arguments;
    uint8_t *restrict flaws = self->flaws + block->first;
    const double *values = block->scratch;
    for (size_t j = 0; j < self->cols; j++) {
        const uint8_t missing = j < self->optional ? 0 : MISSING,
                      seen = j < self->optional ? SEEN : 0;
        nce_table_read(self->table, self->columns[j], NULL, block->first, block->rows,
                       block->scratch);
        if (!seen && isfinite(block->kernels->sum(values, block->rows / NCE_LANES * NCE_LANES)) &&
            block->rows == block->padded)
            continue;
        for (size_t i = 0; i < block->rows; i++)
            flaws[i] |= isinf(values[i]) ? INFINITE : isnan(values[i]) ? missing : seen;
    }
}

static nce_status list_complete_rows(nce_context *context, reading *self, size_t *count)
{
    const nce_table *table = self->table;
    nce_allocation *mark = nce_memory_mark(context);
    NCE_NEW(context, self->flaws, table->rows);
    const nce_job job = {inspect_block, self, .scratch = 1,
                         .outputs = {nce_into_array(self->flaws, sizeof *self->flaws)}};
    NCE_TRY(nce_run(context, &job, &(nce_source){table->rows}, 1, NULL));
    for (size_t i = 0; i < table->rows; i++) {
        for (size_t j = 0; self->flaws[i] & INFINITE && j < self->cols; j++)
            if (isinf(nce_table_value(table, i, self->columns[j])))
                return nce_table_require_finite(context, table, i, self->columns[j]);
        if (self->flaws[i] == (self->optional ? SEEN : 0))
            self->kept[(*count)++] = i;
    }
    nce_memory_release(context, mark);
    return NCE_OK;
}

/* The padding repeats the last row. */
static void store_block(const void *arguments, const nce_block *block, double *sums)
{
    (void)sums;
    const reading *self = arguments;
    for (size_t j = 0; j < self->cols; j++) {
        double *x = nce_source_column(block->source, j) + block->first;
        nce_table_read(self->table, self->columns[j], self->kept, block->first, block->rows, x);
        for (size_t i = block->rows; i < block->padded; i++)
            x[i] = x[i - 1];
    }
}

nce_status nce_store_rows(nce_context *context, const nce_table *table, const size_t *columns,
                          size_t cols, size_t optional, nce_source *source, size_t **kept)
{
    size_t count = 0;
    NCE_NEW(context, *kept, table->rows);
    reading self = {table, columns, cols, optional, .kept = *kept};
    NCE_TRY(list_complete_rows(context, &self, &count));
    if (count == 0)
        return NCE_FAIL(context, NCE_ERROR_INPUT, "%s: every row has a missing value", table->name);
    if (count < table->rows)
        NCE_TRY(nce_warn_of_input(context, "%s: %zu of %zu rows have %s, and are left out",
                                  table->name, table->rows - count, table->rows,
                                  optional == cols ? "no value" : "missing values"));
    NCE_TRY(nce_source_new(context, NCE_COLUMNS, count, cols, source));
    const nce_job job = {store_block, &self, .outputs = {nce_into_columns(source)}};
    return nce_run(context, &job, source, 1, NULL);
}
