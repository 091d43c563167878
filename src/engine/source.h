/* A source of rows, and the blocks in which jobs see them. */
#ifndef NCE_ENGINE_SOURCE_H
#define NCE_ENGINE_SOURCE_H

#include "core/table.h"
#include "kernels/kernels.h"

typedef enum nce_layout {
    NCE_COLUMNS,       /* doubles, column by column */
    NCE_FLOAT_COLUMNS, /* floats, column by column */
    NCE_FEATURES       /* floats, row by row, with zeros up to the padded width */
} nce_layout;

/* An odd number of cache lines, so that successive rows fall into different cache sets. */
static inline size_t nce_float_stride(size_t count)
{
    return nce_padded(count) | NCE_LANES;
}

typedef struct nce_block nce_block;

/* Makes rows of NCE_FEATURES as a job reads them, so that they take no memory. */
typedef struct nce_maker {
    /* Fills the block's `rows`, which are numbers first + block->first and on. `spare` holds that
     * many floats for each row. */
    void (*make)(const struct nce_maker *self, const nce_block *block, float *rows, float *spare);
    const void *arguments;
    uint64_t first;
    size_t spare;
    size_t block_rows, chunk_rows; /* a minibatch is small, so it needs small chunks */
    /* Not NULL if `make` gives the image models' noise for that seed: a row of `normals`,
     * standardized. A device then draws the rows itself. */
    const uint64_t *sphere_seed;
} nce_maker;

/* What is known of a row's response, beside its stored value. */
typedef enum nce_censoring {
    NCE_AT_OR_BELOW = -2,
    NCE_BELOW,
    NCE_SEEN,
    NCE_ABOVE,
    NCE_AT_OR_ABOVE
} nce_censoring;

typedef struct nce_source {
    size_t rows, cols;
    nce_layout layout;

    /* The rows are stored by column, */
    void *values;
    size_t stride;
    /* or else read from a table, as (value − centre) · scale. */
    const nce_table *table;
    const size_t *subset; /* NULL for all rows */
    const float *centre;
    float scale;
    /* or else made. */
    const nce_maker *maker;
    /* With none of these and no columns, the rows are only numbers, and the job does the reading.
     */

    /* A promise that only excerpts, and jobs with no side effects, will read its stored rows and
     * its offsets. The engine may then keep each row on one rank alone. */
    bool only_for_jobs;

    /* What estimators need. */
    bool is_data;
    bool is_grid;         /* the rows are nodes of a quadrature, and not random */
    double weight;        /* the number of rows that each one stands for */
    double *counts;       /* frequencies that multiply it, padded; may be NULL */
    double outside;       /* rows that were drawn outside the model's domain, and cost nothing */
    double *offset;       /* log n + log ν, padded */
    double *censored;     /* each row's nce_censoring, padded; may be NULL */
    const size_t *labels; /* classes, for the softmax; */
    const struct nce_source *targets; /* or else their probabilities, as stored columns */
} nce_source;

/* A job's matrices have `padded` columns, one for each row of the block; we call each row of such
 * a matrix a vector. Past `rows` the block holds finite values that must not count. */
struct nce_block {
    const nce_source *source;
    const nce_kernels *kernels;
    size_t first, rows, padded;
    size_t cols;
    nce_layout layout;
    size_t number; /* among the source's blocks */
    size_t thread; /* that runs it, among the context's */
    const void *values;
    size_t stride;
    const float *centre; /* not NULL if `values` is the table's own, not yet centred or scaled */
    nce_prefetch *ahead;
    double *scratch; /* as many vectors as the job asked for */
    float *narrowed; /* as many again, for nce_block_accumulate */
};

/* Zeroed, stored rows. */
nce_status nce_source_new(nce_context *context, nce_layout layout, size_t rows, size_t cols,
                          nce_source *self);
/* The same, with a row for each of `like`'s, which has its role, its weight and its offset. */
nce_status nce_source_new_like(nce_context *context, const nce_source *like, nce_layout layout,
                               size_t cols, nce_source *self);
nce_source nce_source_of_table(const nce_table *table, nce_layout layout, const float *centre,
                               float scale);
/* Narrows a source that reads a table to a random `most` of its rows, if it has more, and raises
 * its weight to match. Each `stream` gives another sample. */
nce_status nce_source_sample(nce_context *context, nce_source *self, size_t most, uint64_t stream);
/* Narrows a source that reads a table to the rows that are `wanted`. */
nce_status nce_source_select(nce_context *context, nce_source *self, const bool *wanted);

static inline size_t nce_source_table_row(const nce_source *self, size_t row)
{
    return self->subset ? self->subset[row] : row;
}

/* Only for rows stored as NCE_COLUMNS. */
static inline double *nce_source_column(const nce_source *self, size_t column)
{
    return (double *)self->values + column * self->stride;
}

/* The rows of all the sources, with their weights and counts, and those outside the domain. */
double nce_total_weight(const nce_source *sources, size_t count);
/* The least and the greatest value of a stored column. */
void nce_source_range(const nce_source *self, size_t column, double *low, double *high);
void nce_source_row(const nce_source *self, size_t row, double *values);
/* Stores the block's rows of `vectors` in `self`: stored columns, or an nce_table_of_floats. */
void nce_source_write(const nce_source *self, const nce_block *block, const double *vectors);

/* For the engine: the rows in a full block, the bytes that reading one needs, and reading it. */
size_t nce_source_block_rows(const nce_source *self);
size_t nce_source_buffer_bytes(const nce_source *self);
void nce_source_read(const nce_source *self, void *buffer, nce_block *block);

#endif
