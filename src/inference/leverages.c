#include "inference/leverages.h"

#include "core/linalg.h"
#include "inference/curvature.h"
#include "quadrature/row_information.h"

#include <string.h>

enum { BATCH = 1024 };
/* A smaller leverage changes no variance by a thousandth. The bar rises with the size of θ, so that
 * the table keeps within so many numbers. */
static const double LEAST_LEVERAGE = 1e-3, MOST_NUMBERS = 2e7;

typedef struct finding {
    nce_leverages *found;
    nce_grouping grouping;
    nce_row_information information;
    nce_directions directions;
    double *row_leverages;
    /* The factors of one unit, which are reduced to `rank` of them whenever there are twice that.
     */
    double *stack, *square, *values;
    size_t height;
} finding;

static size_t factor_room(const finding *self)
{
    return self->information.width * self->found->size;
}

static void information_block(const void *arguments, const nce_block *block, double *sums)
{
    const finding *self = arguments;
    const size_t n = block->padded, m = self->found->size;
    double *weights = block->scratch + factor_room(self) * n, *work = weights + n;
    nce_row_factors(&self->information, block, NULL, work, block->scratch);
    nce_block_weights(block, weights);
    for (size_t k = 0; k < self->information.width; k++)
        nce_block_add_gram(block, block->scratch + k * m * n, m, weights, work, sums, m);
}

static nce_status run(nce_context *context, const finding *self, nce_job job,
                      const nce_source *rows, double *sums)
{
    job.arguments = self;
    job.scratch = factor_room(self) + 1 + nce_row_factor_work(&self->information);
    return nce_run(context, &job, rows, 1, sums);
}

static nce_status find_basis(nce_context *context, finding *self, const bool *held, double ridge)
{
    nce_leverages *found = self->found;
    const size_t m = found->size;
    nce_curvature all;
    NCE_TRY(nce_curvature_new(context, m, &all));
    NCE_TRY(run(context, self, (nce_job){information_block, .sums = m * m}, &self->information.rows,
                all.matrix));
    nce_mirror_lower(all.matrix, m);
    for (size_t j = 0; j < m; j++) {
        all.matrix[j * (m + 1)] += 2 * ridge;
        if (held[j])
            nce_clear_cross(all.matrix, m, j);
    }
    NCE_TRY(nce_curvature_factor(context, &all));
    nce_curvature_basis(&all, found->basis);
    for (size_t t = 0; t < all.rank * m; t++) {
        found->basis[t] *= !held[t % m];
        found->dual[t] = all.matrix[t] * sqrt(all.values[t / m]) / all.scales[t % m];
    }
    found->table.rank = all.rank;
    self->directions = (nce_directions){all.rank, m, m, found->basis};
    return NCE_OK;
}

/* A row with a frequency is so many units; a sampling weight or a group makes it one. */
static double copies_of(const finding *self, const nce_source *rows, size_t row)
{
    const bool is_one = self->grouping.groups || self->grouping.is_weighted_sample;
    return is_one || !rows->counts ? 1 : fmax(1, rows->counts[row]);
}

/* Leaves each row's factors in the scratch, for one copy of it. */
static void factor_block(const void *arguments, const nce_block *block, double *sums)
{
    (void)sums;
    const finding *self = arguments;
    const size_t n = block->padded, count = self->information.width * self->directions.count;
    double *roots = block->scratch + factor_room(self) * n;
    nce_row_factors(&self->information, block, &self->directions, roots + n, block->scratch);
    nce_block_weights(block, roots);
    for (size_t i = 0; i < block->rows; i++)
        roots[i] = sqrt(roots[i] / copies_of(self, block->source, block->first + i));
    for (size_t v = 0; v < count; v++)
        block->kernels->multiply(block->scratch + v * n, block->scratch + v * n, roots, n);
}

static void leverage_block(const void *arguments, const nce_block *block, double *sums)
{
    const finding *self = arguments;
    double *squares = block->scratch + factor_room(self) * block->padded;
    factor_block(arguments, block, sums);
    const nce_block factors = nce_block_of_vectors(
        block, block->scratch, self->information.width * self->directions.count);
    nce_block_squared_norms(&factors, squares);
    memcpy(self->row_leverages + block->first, squares, block->rows * sizeof *squares);
}

/* Numbers the units, and lists by unit the rows of those that get lines. */
static nce_status choose_units(nce_context *context, const finding *self, size_t **rows,
                               size_t *count)
{
    nce_leverages *found = self->found;
    const size_t n = self->information.rows.rows, *groups = self->grouping.groups,
                 units = groups ? self->grouping.count : n;
    const double least = fmax(LEAST_LEVERAGE, pow((double)found->size, 2) / MOST_NUMBERS);
    double *totals;
    size_t *places;
    NCE_NEW(context, totals, units);
    NCE_NEW(context, places, units + 2);
    NCE_NEW(context, found->units, n);
    for (size_t i = 0; i < n; i++) {
        totals[groups ? groups[i] : i] += self->row_leverages[i];
        places[2 + (groups ? groups[i] : i)]++;
    }
    for (size_t u = 0; u < units; u++)
        places[u + 2] = places[u + 1] + (totals[u] > least ? places[u + 2] : 0);
    NCE_NEW(context, *rows, *count = places[units + 1]);
    found->unit_count = groups ? units : *count;
    for (size_t i = 0; i < n; i++) {
        const size_t u = groups ? groups[i] : i;
        found->units[i] = groups ? u : totals[u] > least ? places[u + 1] : SIZE_MAX;
        if (totals[u] > least)
            (*rows)[places[u + 1]++] = i;
    }
    size_t lines = 0;
    for (size_t u = 0; u < units; u++)
        lines += nce_min((places[u + 1] - places[u]) * self->information.width, found->table.rank);
    NCE_NEW(context, found->table.lines, lines * (NCE_DIRECTION + found->table.rank));
    return NCE_OK;
}

/* Makes the stack's factors orthogonal, by the smaller of their two squares. */
static nce_status reduce_stack(nce_context *context, finding *self)
{
    const size_t rank = self->directions.count, height = self->height,
                 side = self->height = nce_min(height, rank);
    if (height < rank)
        nce_multiply_bt(self->square, self->stack, self->stack, height, rank, height);
    else
        nce_multiply_at(self->square, self->stack, self->stack, rank, height, rank);
    NCE_TRY(nce_eigen(context, self->square, side, self->values));
    if (height < rank)
        nce_multiply(self->stack + side * rank, self->square, self->stack, side, side, rank);
    for (size_t t = 0; t < side * rank; t++)
        self->stack[t] = height < rank ? self->stack[side * rank + t]
                                       : self->square[t] * sqrt(fmax(0, self->values[t / rank]));
    return NCE_OK;
}

static nce_status end_unit(nce_context *context, finding *self, size_t unit, double copies)
{
    nce_leverage_table *table = &self->found->table;
    NCE_TRY(reduce_stack(context, self));
    for (size_t k = 0; k < self->height && self->values[k] > 1e-12; k++) {
        double *line = table->lines + table->count++ * (NCE_DIRECTION + table->rank);
        line[NCE_UNIT] = (double)unit;
        line[NCE_COPIES] =
            self->grouping.groups || self->values[k] < NCE_FULL_LEVERAGE ? copies : 0;
        line[NCE_LEVERAGE] = self->values[k];
        memcpy(line + NCE_DIRECTION, self->stack + k * table->rank, table->rank * sizeof *line);
    }
    self->height = 0;
    return NCE_OK;
}

/* The first `count` of the `left` rows that are listed. */
static nce_status add_rows(nce_context *context, finding *self, const size_t *rows, size_t count,
                           size_t left)
{
    const size_t rank = self->directions.count, *units = self->found->units;
    nce_allocation *mark = nce_memory_mark(context);
    nce_source batch, factors;
    finding some = *self;
    NCE_TRY(nce_source_gather(context, &self->information.rows, rows, count, &batch));
    NCE_TRY(nce_source_gather(context, &self->information.factors, rows, count,
                              &some.information.factors));
    NCE_TRY(nce_source_new(context, NCE_COLUMNS, count, self->information.width * rank, &factors));
    NCE_TRY(run(context, &some, (nce_job){factor_block, .target = &factors}, &batch, NULL));
    for (size_t i = 0; i < count; i++) {
        nce_source_row(&factors, i, self->stack + self->height * rank);
        self->height += self->information.width;
        if (i + 1 == left || units[rows[i + 1]] != units[rows[i]])
            NCE_TRY(end_unit(context, self, units[rows[i]], copies_of(self, &batch, i)));
        else if (self->height >= 2 * rank + BATCH)
            NCE_TRY(reduce_stack(context, self));
    }
    nce_memory_release(context, mark);
    return NCE_OK;
}

static nce_status fill_table(nce_context *context, finding *self)
{
    const size_t rank = self->directions.count, n = self->information.rows.rows;
    size_t *rows, count;
    NCE_NEW(context, self->row_leverages, n);
    NCE_NEW(context, self->stack, (2 * rank + BATCH + self->information.width) * rank);
    NCE_NEW(context, self->square, rank * rank);
    NCE_NEW(context, self->values, rank);
    const nce_job job = {leverage_block,
                         .outputs = {nce_into_array(self->row_leverages, sizeof(double))}};
    if (rank && self->information.width)
        NCE_TRY(run(context, self, job, &self->information.rows, NULL));
    NCE_TRY(choose_units(context, self, &rows, &count));
    for (size_t first = 0; first < count; first += BATCH)
        NCE_TRY(
            add_rows(context, self, rows + first, nce_min(BATCH, count - first), count - first));
    return NCE_OK;
}

nce_status nce_find_leverages(nce_context *context, const nce_density *density,
                              const nce_source *data, nce_grouping grouping, const bool *held,
                              double ridge, nce_leverages *self)
{
    const size_t m = density->component.size, responses = nce_responses(&density->space);
    finding state = {self, grouping};
    *self = (nce_leverages){.size = m, .residual_df = NAN, 1};
    NCE_NEW(context, self->basis, m * m);
    NCE_NEW(context, self->dual, m * m);
    NCE_TRY(nce_find_row_information(context, density, data, &state.information));
    if (m)
        NCE_TRY(find_basis(context, &state, held, ridge));
    size_t inner = 0; /* the inner parameters that are estimated */
    const size_t *owners = state.information.integrator.model.owners;
    for (size_t j = 0, last = SIZE_MAX; j < m; j++) {
        inner += !held[j] && owners[j] != last;
        last = held[j] ? last : owners[j];
    }
    const size_t width = nce_min(state.information.width, inner);
    const double rows = nce_count_units(data);
    if (width > responses && (responses == 1 || !nce_is_discrete(density->space.domains))) {
        const double others = ((double)self->table.rank - (double)width) / (double)responses;
        self->residual_df = fmax(1, rows - others - 1);
        self->understatement = fmax(1, rows / self->residual_df);
    }
    return fill_table(context, &state);
}

nce_status nce_restore_gradients(nce_context *context, const nce_leverages *self,
                                 const nce_source *gradients)
{
    const size_t m = self->size, rank = self->table.rank, width = NCE_DIRECTION + rank;
    double *own, *along, *change;
    NCE_NEW(context, own, gradients->cols);
    NCE_NEW(context, along, rank);
    NCE_NEW(context, change, rank);
    for (const double *line = self->table.lines, *end = line + self->table.count * width;
         line < end;) {
        const size_t unit = (size_t)line[NCE_UNIT];
        nce_source_row(gradients, unit, own);
        nce_multiply(along, self->basis, own, rank, m, 1);
        memset(change, 0, rank * sizeof *change);
        for (; line < end && line[NCE_UNIT] == (double)unit; line += width) {
            const double h = line[NCE_LEVERAGE], gain = h < NCE_FULL_LEVERAGE ? 1 / sqrt(1 - h) : 0;
            nce_add_scaled(change, (gain - 1) / h * nce_dot(line + NCE_DIRECTION, along, rank),
                           line + NCE_DIRECTION, rank);
        }
        nce_multiply(own, change, self->dual, 1, rank, m);
        for (size_t j = 0; j < m; j++)
            nce_source_column(gradients, j)[unit] += own[j];
    }
    return NCE_OK;
}
