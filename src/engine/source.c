#include "engine/source.h"

#include "core/random.h"

#include <string.h>

/* A block and a job's vectors should fit the first cache; wide features, the second. */
enum { BLOCK_ROWS = 128, FEW_COLUMNS = 16, FEATURE_BLOCK_BYTES = 540000 };

static size_t value_size(nce_layout layout)
{
    return layout == NCE_COLUMNS ? sizeof(double) : sizeof(float);
}

nce_status nce_source_new(nce_context *context, nce_layout layout, size_t rows, size_t cols,
                          nce_source *self)
{
    *self = (nce_source){.rows = rows,
                         .cols = cols,
                         .layout = layout,
                         .stride = nce_float_stride(rows),
                         .weight = 1};
    self->values = nce_allocate(context, self->stride, cols * value_size(layout));
    return self->values ? NCE_OK : NCE_ERROR_MEMORY;
}

nce_status nce_source_new_like(nce_context *context, const nce_source *like, nce_layout layout,
                               size_t cols, nce_source *self)
{
    NCE_TRY(nce_source_new(context, layout, like->rows, cols, self));
    self->only_for_jobs = like->only_for_jobs;
    self->is_data = like->is_data;
    self->weight = like->weight;
    self->offset = like->offset;
    return NCE_OK;
}

nce_source nce_source_of_table(const nce_table *table, nce_layout layout, const float *centre,
                               float scale)
{
    return (nce_source){.rows = table->rows,
                        .cols = table->cols,
                        .layout = layout,
                        .table = table,
                        .centre = centre,
                        .scale = scale,
                        .weight = 1};
}

/* `kept` holds rows of the source, and becomes its subset of the table. */
static void keep(nce_source *self, size_t *kept, size_t count)
{
    for (size_t i = 0; i < count; i++)
        kept[i] = nce_source_table_row(self, kept[i]);
    self->subset = kept;
    self->rows = count;
}

nce_status nce_source_sample(nce_context *context, nce_source *self, size_t most, uint64_t stream)
{
    if (self->rows <= most)
        return NCE_OK;
    size_t *kept;
    NCE_NEW(context, kept, most);
    nce_random random = nce_random_stream(context->seed, NCE_RANDOM_SUBSET, stream);
    nce_random_subset(&random, self->rows, most, kept);
    self->weight *= (double)self->rows / (double)most;
    keep(self, kept, most);
    return NCE_OK;
}

nce_status nce_source_select(nce_context *context, nce_source *self, const bool *wanted)
{
    size_t *kept, count = 0;
    NCE_NEW(context, kept, self->rows);
    for (size_t i = 0; i < self->rows; i++)
        if (wanted[i])
            kept[count++] = i;
    keep(self, kept, count);
    return NCE_OK;
}

double nce_total_weight(const nce_source *sources, size_t count)
{
    double mass = 0;
    for (size_t s = 0; s < count; s++) {
        double rows = sources[s].counts ? 0 : (double)sources[s].rows;
        for (size_t i = 0; sources[s].counts && i < sources[s].rows; i++)
            rows += sources[s].counts[i];
        mass += sources[s].weight * (rows + sources[s].outside);
    }
    return mass;
}

static double value_at(const nce_source *self, size_t row, size_t column)
{
    if (self->table) {
        const double value = nce_table_value(self->table, nce_source_table_row(self, row), column);
        return (value - self->centre[column]) * self->scale;
    }
    const size_t index = column * self->stride + row;
    return self->layout == NCE_COLUMNS ? ((const double *)self->values)[index]
                                       : ((const float *)self->values)[index];
}

void nce_source_range(const nce_source *self, size_t column, double *low, double *high)
{
    const double *values = nce_source_column(self, column);
    double least = values[0], greatest = values[0];
#pragma omp simd reduction(min : least) reduction(max : greatest)
    for (size_t i = 1; i < self->rows; i++) {
        least = values[i] < least ? values[i] : least;
        greatest = values[i] > greatest ? values[i] : greatest;
    }
    *low = least;
    *high = greatest;
}

void nce_source_row(const nce_source *self, size_t row, double *values)
{
    for (size_t j = 0; j < self->cols; j++)
        values[j] = value_at(self, row, j);
}

void nce_source_write(const nce_source *self, const nce_block *block, const double *vectors)
{
    const size_t n = block->padded;
    for (size_t i = 0; self->table && i < block->rows; i++) {
        float *row = (float *)nce_table_cell(self->table, block->first + i, 0);
        for (size_t j = 0; j < self->cols; j++)
            row[j] = (float)vectors[j * n + i];
    }
    for (size_t j = 0; self->values && j < self->cols; j++) {
        const size_t index = j * self->stride + block->first;
        if (self->layout == NCE_COLUMNS)
            memcpy((double *)self->values + index, vectors + j * n, n * sizeof *vectors);
        else
            block->kernels->narrow((float *)self->values + index, vectors + j * n, 1, n);
    }
}

size_t nce_source_block_rows(const nce_source *self)
{
    if (self->maker)
        return self->maker->block_rows;
    if (self->layout != NCE_FEATURES)
        return BLOCK_ROWS;
    const size_t fitting = FEATURE_BLOCK_BYTES / (nce_float_stride(self->cols) * sizeof(float));
    return nce_min(BLOCK_ROWS, nce_max(NCE_LANES, fitting / NCE_LANES * NCE_LANES));
}

size_t nce_source_buffer_bytes(const nce_source *self)
{
    if (self->maker)
        return nce_padded(self->maker->block_rows) *
               (nce_float_stride(self->cols) + self->maker->spare) * sizeof(float);
    if (!self->table)
        return 0;
    return nce_source_block_rows(self) * nce_float_stride(self->cols) * value_size(self->layout);
}

static void read_feature_row(const nce_source *self, const nce_kernels *kernels, size_t row,
                             float *out)
{
    size_t own = nce_source_table_row(self, row);
    const nce_table *table = nce_table_piece(self->table, &own);
    const void *in = nce_table_cell(table, own, 0);
    if (nce_table_is_packed(table, NCE_FLOAT32))
        kernels->centre_floats(out, in, self->centre, self->scale, self->cols);
    else if (nce_table_is_packed(table, NCE_FLOAT16))
        kernels->centre_halves(out, in, self->centre, self->scale, self->cols);
    else if (nce_table_is_packed(table, NCE_UINT8))
        for (size_t j = 0; j < self->cols; j++)
            out[j] = ((float)((const uint8_t *)in)[j] - self->centre[j]) * self->scale;
    else
        for (size_t j = 0; j < self->cols; j++)
            out[j] = (float)value_at(self, row, j);
    memset(out + self->cols, 0, (nce_padded(self->cols) - self->cols) * sizeof *out);
}

/* Floats in whole vectors need no copy: the products centre them as they read. */
static bool is_usable_in_place(const nce_source *self, const nce_table *table,
                               const nce_block *block)
{
    return !self->subset && nce_table_is_packed(table, NCE_FLOAT32) && table->row_stride > 0 &&
           self->cols % NCE_LANES == 0 && block->rows == block->padded;
}

static void read_features(const nce_source *self, float *buffer, nce_block *block)
{
    size_t first = block->first;
    const nce_table *table = nce_table_piece(self->table, &first);
    size_t next = first + block->rows; /* the first row to fetch during the job */
    block->stride = nce_float_stride(self->cols);
    if (!is_usable_in_place(self, table, block)) {
        for (size_t i = 0; i < block->padded; i++)
            read_feature_row(self, block->kernels, block->first + nce_min(i, block->rows - 1),
                             buffer + i * block->stride);
    } else if (next > table->rows) { /* across shards, and still with the rounding of one file */
        for (size_t i = 0; i < block->rows; i++)
            for (size_t j = 0; j < self->cols; j++)
                buffer[i * block->stride + j] =
                    (float)nce_table_value(self->table, block->first + i, j);
        block->centre = self->centre;
    } else {
        block->values = nce_table_cell(table, first, 0);
        block->stride = (size_t)table->row_stride / sizeof(float);
        block->centre = self->centre;
        next -= block->rows / 2 - NCE_LANES / 2;
    }
    if (!self->subset && next < table->rows && table->row_stride > table->col_stride) {
        block->ahead->next = nce_table_cell(table, next, 0);
        block->ahead->end = nce_table_cell(table, nce_min(next + block->rows, table->rows), 0);
    }
}

static void read_columns(const nce_source *self, double *buffer, nce_block *block)
{
    block->stride = block->padded;
    for (size_t j = 0; j < self->cols; j++)
        for (size_t i = 0; i < block->padded; i++)
            buffer[j * block->stride + i] =
                value_at(self, block->first + nce_min(i, block->rows - 1), j);
}

/* A job leaves each column after a few lines, too soon for the processor to see the pattern. */
static inline __attribute__((always_inline)) void fetch_next_columns(const nce_source *self,
                                                                     const nce_block *block)
{
    const size_t next = block->first + BLOCK_ROWS;
    if (self->layout != NCE_COLUMNS || self->cols > FEW_COLUMNS || next + BLOCK_ROWS > self->rows)
        return;
    for (size_t i = next; i < next + BLOCK_ROWS; i += NCE_CACHE_LINE / sizeof(double)) {
        for (size_t j = 0; j < self->cols; j++)
            __builtin_prefetch(nce_source_column(self, j) + i, 0, 2);
        if (self->offset)
            __builtin_prefetch(self->offset + i, 0, 2);
    }
    if (next + (size_t)2 * BLOCK_ROWS <=
        self->rows) /* a loss that fetches those spares this wait */
        *block->ahead = (nce_prefetch){
            .columns = nce_source_column(self, 0) + next + BLOCK_ROWS, self->cols, self->stride};
}

void nce_source_read(const nce_source *self, void *buffer, nce_block *block)
{
    *block->ahead = (nce_prefetch){0};
    block->cols = self->cols;
    block->layout = self->layout;
    block->values = buffer;
    block->centre = NULL;
    if (self->maker) {
        block->stride = nce_float_stride(self->cols);
        self->maker->make(self->maker, block, buffer,
                          (float *)buffer + block->padded * block->stride);
    } else if (self->values) {
        block->values = (const char *)self->values + block->first * value_size(self->layout);
        block->stride = self->stride;
        fetch_next_columns(self, block);
    } else if (self->table && self->layout == NCE_FEATURES) {
        read_features(self, buffer, block);
    } else if (self->table) {
        read_columns(self, buffer, block);
    }
}
