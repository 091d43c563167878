#include "noise/coding.h"

#include "stats/distributions.h"
#include "stats/moments.h"

#include <math.h>
#include <string.h>

/* For each column: its scale, its shape and its map to the real line. */
enum { COLUMN_VALUES = 2 + sizeof(nce_unbounding) / sizeof(double) };

static size_t count_kinds(const nce_space *space, size_t *width)
{
    size_t linear = 0;
    *width = space->cols;
    for (size_t j = 0; j < space->cols; j++) {
        linear += nce_is_linear(&space->domains[j]);
        *width += space->domains[j].kind == NCE_CIRCLE;
    }
    return linear;
}

size_t nce_coding_size(const nce_space *space)
{
    size_t width;
    const size_t linear = count_kinds(space, &width);
    return linear * (linear + 1) + COLUMN_VALUES * space->cols;
}

nce_status nce_coding_open(nce_context *context, const nce_space *space, double *values,
                           nce_coding *self)
{
    *self = (nce_coding){space, .scales = values, .shapes = values + space->cols};
    const size_t d = self->coordinates.cols = count_kinds(space, &self->width);
    self->maps = (nce_unbounding *)(values + 2 * space->cols);
    self->coordinates.centre = values + COLUMN_VALUES * space->cols;
    self->coordinates.matrix = self->coordinates.centre + d;
    NCE_NEW(context, self->coordinates.inverse, d * d);
    if (d)
        nce_coordinates_invert(&self->coordinates, self->coordinates.matrix,
                               self->coordinates.inverse);
    return NCE_OK;
}

/* Adds log Γ(x + r) − log Γ(r) − log x!. */
static void add_coefficient(const nce_block *block, const double *x, double shape,
                            double *log_factor, double *spare)
{
    for (int term = 0; term < 2; term++) {
        nce_block_map_with(block, NCE_ADD, spare, x, term ? 1 : shape);
        nce_block_map(block, NCE_LGAMMA, spare, spare);
        block->kernels->apply(term ? NCE_SUBTRACT : NCE_ADD, log_factor, nce_vector(log_factor),
                              nce_vector(spare), block->padded);
    }
    block->kernels->shift(log_factor, -nce_log_gamma(shape), block->padded);
}

void nce_encode(const nce_coding *self, const nce_block *block, double *coded, double *log_factor,
                double *spare)
{
    const size_t n = block->padded;
    double *straight = spare + n, *other = coded + self->coordinates.cols * n;
    for (size_t i = 0; i < n; i++)
        log_factor[i] = self->coordinates.log_determinant;
    for (size_t j = 0; j < self->space->cols; j++) {
        const nce_domain *domain = &self->space->domains[j];
        const double *x = nce_block_column(block, j);
        if (nce_is_linear(domain)) {
            nce_unbound(&self->maps[j], block, x, straight, log_factor, spare);
            straight += n;
            continue;
        }
        if (domain->kind == NCE_CIRCLE) {
            nce_block_map(block, NCE_COS, other, x);
            nce_block_map(block, NCE_SIN, other += n, x);
        } else {
            for (size_t i = 0; i < n; i++)
                other[i] =
                    domain->kind == NCE_BINARY ? x[i] == domain->high : x[i] / self->scales[j];
        }
        if (domain->kind == NCE_COUNT)
            add_coefficient(block, x, self->shapes[j], log_factor, spare);
        other += n;
    }
    const nce_block linear = nce_block_of_vectors(block, spare + n, self->coordinates.cols);
    nce_coordinates_block(&self->coordinates, &linear, coded);
}

void nce_decode(const nce_coding *self, double *coded, double *row)
{
    nce_coordinates_leave(&self->coordinates, coded, coded);
    const double *other = coded + self->coordinates.cols;
    for (size_t j = 0; j < self->space->cols; j++) {
        const nce_domain *domain = &self->space->domains[j];
        if (nce_is_linear(domain)) {
            row[j] = nce_unbound_inverse(&self->maps[j], *coded++);
        } else if (domain->kind == NCE_CIRCLE) {
            const double angle = atan2(other[1], other[0]);
            row[j] = angle < domain->low ? angle + 2 * M_PI : angle;
            other += 2;
        } else if (domain->kind == NCE_BINARY) {
            row[j] = *other++ > 0.5 ? domain->high : domain->low;
        } else {
            row[j] = domain->kind == NCE_COUNT ? round(*other++ * self->scales[j]) : *other++;
        }
    }
}

static void encode_block(const void *arguments, const nce_block *block, double *sums)
{
    (void)sums;
    const nce_coding *self = arguments;
    double *log_factor = block->scratch + self->width * block->padded;
    nce_encode(self, block, block->scratch, log_factor, log_factor + block->padded);
}

static nce_status store(nce_context *context, const nce_coding *self, const nce_source *data,
                        const nce_source *coded)
{
    const nce_job job = {encode_block, self, .scratch = 2 * self->width + 2, .target = coded};
    return nce_run(context, &job, data, 1, NULL);
}

/* The negative binomial gets half as much variance again as the data, or as a Poisson. */
static nce_status measure_counts(nce_context *context, const nce_source *data, nce_coding *self)
{
    for (size_t j = 0; j < data->cols; j++) {
        self->scales[j] = self->shapes[j] = 1;
        if (self->space->domains[j].kind != NCE_COUNT)
            continue;
        nce_source column = *data;
        column.cols = 1;
        column.values = nce_source_column(data, j);
        double mean, variance;
        NCE_TRY(nce_covariance(context, &column, &mean, &variance));
        mean = fmax(mean, 0.01);
        self->scales[j] = sqrt(1.5 * fmax(variance, mean));
        self->shapes[j] = mean * mean / (pow(self->scales[j], 2) - mean);
    }
    return NCE_OK;
}

nce_status nce_coding_fit(nce_context *context, const nce_space *space, const nce_source *data,
                          nce_scaling scaling, double *values, nce_coding *self, nce_source *coded)
{
    size_t width;
    const size_t d = count_kinds(space, &width);
    for (size_t j = 0; j < d; j++)
        values[COLUMN_VALUES * space->cols + d + j * (d + 1)] = 1;
    NCE_TRY(nce_coding_open(context, space, values, self));
    NCE_TRY(measure_counts(context, data, self));
    for (size_t j = 0; j < space->cols; j++)
        if (nce_is_linear(&space->domains[j]))
            NCE_TRY(nce_unbounding_fit(context, &space->domains[j], data, j, &self->maps[j]));
    NCE_TRY(nce_source_new(context, NCE_COLUMNS, data->rows, width, coded));
    coded->counts = data->counts;
    NCE_TRY(store(context, self, data, coded));
    if (d == 0)
        return NCE_OK;

    nce_source linear = *coded;
    nce_coordinates coordinates;
    linear.cols = d;
    NCE_TRY(nce_coordinates_fit(context, &linear, scaling, &coordinates));
    if (coordinates.dependent < d)
        NCE_TRY(nce_coordinates_fit(context, &linear, NCE_STANDARDIZED, &coordinates));
    memcpy(self->coordinates.centre, coordinates.centre, d * sizeof *values);
    memcpy(self->coordinates.matrix, coordinates.matrix, d * d * sizeof *values);
    nce_coordinates_invert(&self->coordinates, self->coordinates.matrix, self->coordinates.inverse);
    return store(context, self, data, coded);
}
