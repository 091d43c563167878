/* Related sequences are no independent rows, so each weighs 1 over the number that are like it
 * (Ekeberg et al. 2013). */
#include "tasks/fit/fit.h"

#include <math.h>
#include <string.h>

/* The ridge is this, for each other column and each letter but one (Hopf et al. 2017). */
static const double USUAL_IDENTITY = 0.8, RIDGE_FOR_EACH = 0.01;

/* The rows lie in runs of NCE_COMPARED, each stored by column. The padding is like no row. */
typedef struct comparing {
    const uint8_t *runs;
    size_t count, least;
    double *weights;
} comparing;

static void weigh_block(const void *arguments, const nce_block *block, double *sums)
{
    (void)sums;
    const comparing *self = arguments;
    const size_t cols = block->cols;
    uint8_t *rows = (uint8_t *)block->scratch;
    double *weights = self->weights + block->first;
    for (size_t j = 0; j < cols; j++)
        for (size_t i = 0; i < block->rows; i++)
            rows[i * cols + j] = (uint8_t)nce_block_column(block, j)[i];
    for (size_t run = 0; run < self->count; run++)
        for (size_t i = 0; i < block->rows; i++)
            weights[i] += (double)block->kernels->indicator_loops->count_alike(
                rows + i * cols, self->runs + run * cols * NCE_COMPARED, cols, self->least);
    for (size_t i = 0; i < block->rows; i++)
        weights[i] = 1 / weights[i];
}

static nce_status reweight(nce_context *context, double identity, nce_source *data)
{
    const size_t cols = data->cols, count = (data->rows + NCE_COMPARED - 1) / NCE_COMPARED;
    uint8_t *runs;
    double *weights;
    NCE_NEW(context, weights, nce_padded(data->rows));
    nce_allocation *mark = nce_memory_mark(context);
    NCE_NEW(context, runs, count * cols * NCE_COMPARED);
    memset(runs, UINT8_MAX, count * cols * NCE_COMPARED);
    for (size_t j = 0; j < cols; j++)
        for (size_t i = 0; i < data->rows; i++)
            runs[(i / NCE_COMPARED * cols + j) * NCE_COMPARED + i % NCE_COMPARED] =
                (uint8_t)nce_source_column(data, j)[i];
    const comparing self = {runs, count, (size_t)fmax(1, ceil(identity * (double)cols - 1e-9)),
                            weights};
    const nce_job job = {weigh_block, &self, .scratch = cols / sizeof(double) + 1,
                         .outputs = {nce_into_array(weights, sizeof *weights)}};
    NCE_TRY(nce_context_progress(context, "weighing the rows", 0));
    NCE_TRY(nce_run(context, &job, data, 1, NULL));
    nce_memory_release(context, mark);
    data->counts = weights;
    return NCE_OK;
}

nce_status nce_weigh_sequences(nce_context *context, nce_fit_input *self)
{
    const char *alphabet = self->columns.alphabet;
    const double given = self->options->reweight, identity = !isnan(given) ? given
                                                             : alphabet    ? USUAL_IDENTITY
                                                                           : 0;
    if (alphabet && isnan(self->options->ridge))
        self->ridge = RIDGE_FOR_EACH * (double)((strlen(alphabet) - 1) * (self->data.cols - 1));
    if (identity == 0)
        return NCE_OK;
    NCE_TRY(nce_put_number(context, nce_key_reweight, identity));
    NCE_TRY(nce_put_number(context, nce_key_unweighted_rows, (double)self->data.rows));
    return reweight(context, identity, &self->data);
}
