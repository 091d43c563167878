/* Related sequences are no independent rows, so each weighs 1 over the number that are like it
 * (Ekeberg et al. 2013). */
#include "core/linalg.h"
#include "tasks/fit/fit.h"

#include <math.h>
#include <string.h>

/* The ridge is this, for each other column and each letter but one (Hopf et al. 2017). */
static const double USUAL_IDENTITY = 0.8, RIDGE_FOR_EACH = 0.01;

enum { WORDS = NCE_COMPARED / 64, BLOCK_ROWS = 1024 };

/* The rows lie in runs of NCE_COMPARED, each as the lines of count_alike. The padding is like no
 * row. Line 0 is empty, and stands for the columns that fill a row up to `width`. */
typedef struct comparing {
    size_t *order, *first_lines; /* the columns, and the line of each one's first category */
    size_t width, lines, count, most;
    uint64_t *runs;
    double *weights;
} comparing;

static void weigh_block(const void *arguments, const nce_block *block, double *sums)
{
    (void)sums;
    const comparing *self = arguments;
    const size_t width = self->width;
    uint32_t *rows = memset(block->scratch, 0, block->rows * width * sizeof *rows);
    double *weights = self->weights + block->first;
    for (size_t j = 0; j < block->cols; j++) {
        const double *x = nce_block_column(block, self->order[j]);
        for (size_t i = 0; i < block->rows; i++)
            rows[i * width + j] = (uint32_t)(self->first_lines[j] + (size_t)x[i]);
    }
    for (size_t run = 0; run < self->count; run++)
        for (size_t i = 0; i < block->rows; i++)
            weights[i] += (double)block->kernels->indicator_loops->count_alike(
                rows + i * width, width, self->runs + run * self->lines * WORDS, self->most);
    for (size_t i = 0; i < block->rows; i++)
        weights[i] = 1 / weights[i];
}

/* The most varied come first, since they end a comparison soonest. */
static nce_status order_columns(nce_context *context, const nce_source *data, comparing *self)
{
    double *variety;
    size_t *categories;
    NCE_NEW(context, variety, data->cols);
    NCE_NEW(context, categories, data->cols);
    NCE_NEW(context, self->order, data->cols);
    NCE_NEW(context, self->first_lines, data->cols);
    for (size_t j = 0; j < data->cols; j++) {
        double seen[UINT8_MAX + 1] = {0};
        for (size_t i = 0; i < data->rows; i++) {
            const uint8_t code = (uint8_t)nce_source_column(data, j)[i];
            variety[j] -= seen[code]++;
            categories[j] = nce_max(categories[j], (size_t)code + 1);
        }
    }
    nce_order_descending(variety, data->cols, self->order);
    for (size_t j = 0; j < data->cols; self->lines += categories[self->order[j++]])
        self->first_lines[j] = self->lines;
    return NCE_OK;
}

static nce_status store_runs(nce_context *context, const nce_source *data, comparing *self)
{
    NCE_NEW(context, self->runs, self->count * self->lines * WORDS);
    for (size_t run = 0; run < self->count; run++) {
        const size_t first = run * NCE_COMPARED, rows = nce_min(NCE_COMPARED, data->rows - first);
        uint64_t *lines = self->runs + run * self->lines * WORDS;
        memset(lines + WORDS, UINT8_MAX, (self->lines - 1) * WORDS * sizeof *lines);
        for (size_t j = 0; j < data->cols; j++) {
            const double *x = nce_source_column(data, self->order[j]) + first;
            for (size_t i = 0; i < rows; i++)
                lines[(self->first_lines[j] + (size_t)x[i]) * WORDS + i / 64] ^= 1ULL << i % 64;
        }
    }
    return NCE_OK;
}

static nce_status reweight(nce_context *context, double identity, nce_source *data)
{
    const size_t cols = data->cols, step = NCE_COMPARED_AT_ONCE;
    comparing self = {.width = (cols + step - 1) / step * step,
                      .lines = 1,
                      .count = (data->rows + NCE_COMPARED - 1) / NCE_COMPARED,
                      .most = cols - (size_t)fmax(1, ceil(identity * (double)cols - 1e-9))};
    NCE_ASSERT(cols <= NCE_MOST_COMPARED_COLUMNS);
    NCE_NEW(context, self.weights, nce_padded(data->rows));
    nce_allocation *mark = nce_memory_mark(context);
    NCE_TRY(nce_context_progress(context, "weighing the rows", 0));
    NCE_TRY(order_columns(context, data, &self));
    NCE_TRY(store_runs(context, data, &self));
    const nce_job job = {weigh_block, &self, .scratch = self.width / 2,
                         .outputs = {nce_into_array(self.weights, sizeof *self.weights)},
                         .grain = BLOCK_ROWS};
    NCE_TRY(nce_run(context, &job, data, 1, NULL));
    nce_memory_release(context, mark);
    data->counts = self.weights;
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
