/* A hot deck. It only gives a fit its start, and chains theirs. */
#include "gaps/gaps.h"

enum { DONORS = 64, MOST_REFILLS = 200 };
static const double FAR = 4; /* the most that a column adds to a squared distance */

typedef struct deck {
    const nce_source *gaps;
    const double *rows; /* row by row, with NaN in the gaps */
    const double *scales;
    uint64_t seed;
} deck;

static size_t draw_row(nce_random *random, size_t rows)
{
    return nce_min(rows - 1, (size_t)(nce_random_uniform(random) * (double)rows));
}

static size_t draw_donor(nce_random *random, const nce_source *gaps, size_t column)
{
    size_t row = draw_row(random, gaps->rows);
    while (nce_is_gap(gaps, row, column))
        row = (row + 1) % gaps->rows;
    return row;
}

/* Over the columns that both rows have, and one more in which they are as far apart as any two. */
static double distance(const deck *self, const double *own, const double *other)
{
    double total = 2, count = 1;
    for (size_t j = 0; j < self->gaps->cols; j++) {
        const double gap = (own[j] - other[j]) * self->scales[j], square = gap * gap;
        total += square < FAR ? square : square >= FAR ? FAR : 0;
        count += !isnan(square);
    }
    return total / count;
}

static void fill_block(const void *arguments, const nce_block *block, double *sums)
{
    (void)sums;
    const deck *self = arguments;
    const size_t d = block->cols, n = block->padded, rows = self->gaps->rows;
    double *nearest = block->scratch + d * n;
    nce_block_copy(block, block->scratch);
    for (size_t i = 0; i < n; i++) {
        const size_t row = nce_min(block->first + i, rows - 1);
        const double *own = self->rows + row * d;
        nce_random random = nce_random_stream(self->seed, NCE_RANDOM_DONOR, row);
        const size_t donors = nce_count_gaps(self->gaps, row) ? DONORS : 0;
        for (size_t j = 0; j < d; j++)
            nearest[j] = INFINITY;
        for (size_t t = 0; t < donors; t++) {
            const double *other = self->rows + draw_row(&random, rows) * d,
                         far = distance(self, own, other);
            for (size_t j = 0; j < d; j++)
                if (isnan(own[j]) && !isnan(other[j]) && far < nearest[j]) {
                    nearest[j] = far;
                    block->scratch[j * n + i] = other[j];
                }
        }
        for (size_t j = 0; j < d; j++)
            if (isnan(block->scratch[j * n + i]))
                block->scratch[j * n + i] = self->rows[draw_donor(&random, self->gaps, j) * d + j];
    }
}

static double find_scale(const nce_source *rows, size_t column)
{
    const double *x = nce_source_column(rows, column);
    double count = 0, mean = 0, squares = 0;
    for (size_t i = 0; i < rows->rows; i++)
        if (!isnan(x[i])) {
            const double gap = x[i] - mean;
            mean += gap / ++count;
            squares += gap * (x[i] - mean);
        }
    return squares > 0 ? sqrt(count / squares) : 0;
}

nce_status nce_fill_from_donors(nce_context *context, const nce_source *rows,
                                const nce_source *gaps)
{
    const size_t d = rows->cols;
    nce_allocation *mark = nce_memory_mark(context);
    double *values, *scales;
    NCE_NEW(context, values, rows->rows * d);
    NCE_NEW(context, scales, d);
    for (size_t i = 0; i < rows->rows; i++)
        nce_source_row(rows, i, values + i * d);
    for (size_t j = 0; j < d; j++)
        scales[j] = find_scale(rows, j);
    const nce_job job = {fill_block, &(deck){gaps, values, scales, context->seed},
                         .scratch = d + d / NCE_LANES + 1, .target = rows};
    NCE_TRY(nce_run(context, &job, rows, 1, NULL));
    nce_memory_release(context, mark);
    return NCE_OK;
}

nce_status nce_refill_outside(nce_context *context, const nce_space *space, const nce_source *rows,
                              const nce_source *gaps)
{
    nce_random random = nce_random_stream(context->seed, NCE_RANDOM_DONOR, rows->rows);
    bool moved = true;
    for (size_t round = 0; moved && round < MOST_REFILLS; round++) {
        nce_allocation *mark = nce_memory_mark(context);
        size_t *within, count;
        NCE_TRY(nce_space_find(context, space, rows, &within, &count));
        moved = false;
        for (size_t i = 0, next = 0; count < rows->rows && i < rows->rows; i++) {
            const bool is_within = next < count && within[next] == i;
            next += is_within;
            for (size_t j = 0; !is_within && j < rows->cols; j++) {
                double *x = nce_source_column(rows, j);
                x[i] = nce_is_gap(gaps, i, j) ? x[draw_donor(&random, gaps, j)] : x[i];
                moved |= nce_is_gap(gaps, i, j);
            }
        }
        nce_memory_release(context, mark);
    }
    return NCE_OK;
}
