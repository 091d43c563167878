/* A product of midpoint rules, which converge geometrically on a smooth density that is periodic or
 * vanishes at both ends. Polar angles take Fejér's weights. */
#include "noise/grid.h"

#include <math.h>
#include <string.h>

/* Levels that shared their cells' edges could agree by accident on a region with a sharp edge. */
static const double FIRST_NODES = 23, GROWTH = 1.45, FARTHEST = 1e12, BEYOND = 1e40;

typedef struct axis {
    size_t count;
    double *places, *log_weights;
} axis;

static nce_status code_linear_columns(nce_context *context, const nce_source *data, nce_grid *self)
{
    nce_source part, coded;
    double *values, low, high;
    NCE_TRY(nce_source_new(context, NCE_COLUMNS, data->rows, self->linear.cols, &part));
    NCE_NEW(context, values, nce_coding_size(&self->linear));
    part.counts = data->counts;
    for (size_t j = 0, l = 0; j < data->cols; j++)
        if (nce_is_linear(&self->space->domains[j]))
            memcpy(nce_source_column(&part, l++), nce_source_column(data, j),
                   nce_padded(data->rows) * sizeof *values);
    NCE_TRY(
        nce_coding_fit(context, &self->linear, &part, NCE_WHITENED, values, &self->coding, &coded));
    for (size_t j = 0, l = 0; j < data->cols; j++)
        if (nce_is_linear(&self->space->domains[j])) {
            nce_unbounding *map = &self->coding.maps[l];
            nce_source_range(&coded, l++, &low, &high);
            self->extents[j] = fmax(-low, high);
            /* An end that was moved out for the rows on it would leave an edge among the nodes. */
            map->low = fabs(map->low) < NCE_NO_END ? self->space->domains[j].low : map->low;
            map->high = fabs(map->high) < NCE_NO_END ? self->space->domains[j].high : map->high;
        }
    return NCE_OK;
}

nce_status nce_grid_new(nce_context *context, const nce_space *space, const nce_source *data,
                        nce_grid *self)
{
    *self = (nce_grid){space, log(nce_total_weight(data, 1))};
    NCE_NEW(context, self->extents, space->cols);
    NCE_NEW(context, self->linear.domains, space->cols);
    for (size_t j = 0; j < space->cols; j++) {
        double low;
        nce_source_range(data, j, &low, &self->extents[j]);
        self->largest = fmax(self->largest, fmax(-low, self->extents[j]));
        if (nce_is_linear(&space->domains[j]))
            self->linear.domains[self->linear.cols++] = space->domains[j];
    }
    return self->linear.cols ? code_linear_columns(context, data, self) : NCE_OK;
}

static double count_values(const nce_domain *domain)
{
    return nce_is_binary(domain)       ? 2
           : domain->kind == NCE_COUNT ? domain->high - domain->low + 1
                                       : INFINITY;
}

double nce_count_states(const nce_space *space)
{
    double count = 1;
    for (size_t j = 0; j < space->cols; j++)
        count *= count_values(&space->domains[j]);
    return count;
}

/* A sphere's axes are its polar angles, then the angle around them, then one of a single node. */
static double nodes_along(const nce_grid *self, size_t j, size_t level)
{
    const nce_domain_kind kind = self->space->domains[j].kind;
    const double first = kind == NCE_COUNT ? 2 * self->extents[j] + FIRST_NODES : FIRST_NODES;
    if (kind == NCE_SPHERE && j + 1 == self->space->cols)
        return 1;
    const double values = count_values(&self->space->domains[j]);
    return nce_count_states(self->space) <= NCE_MOST_NODES_IN_GRID
               ? values
               : fmin(values, floor(first * pow(GROWTH, (double)level)));
}

double nce_grid_size(const nce_grid *self, size_t level)
{
    double size = 1;
    for (size_t j = 0; j < self->space->cols; j++)
        size *= nodes_along(self, j, level);
    return size;
}

/* z = 2 sinh(2 sinh t), from −reach to reach as `share` goes from 0 to 1. Gives log dz/dshare. */
static double stretch(double reach, double share, double *z)
{
    const double end = asinh(asinh(reach / 2) / 2), t = (2 * share - 1) * end;
    *z = 2 * sinh(2 * sinh(t));
    return log(8 * end * cosh(2 * sinh(t)) * cosh(t));
}

/* The log of the weight for sinᵖ φ dφ, over that of the node's share of the axis. */
static double polar_weight(double angle, size_t count, size_t power)
{
    if (power % 2 == 0)
        return log(M_PI) + (double)power * log(sin(angle));
    double weight = 2;
    for (size_t m = 1; m <= count / 2; m++)
        weight -= 4 * cos(2 * (double)m * angle) / (4 * (double)(m * m) - 1);
    return log(weight) + (double)(power - 1) * log(sin(angle));
}

static nce_status make_axis(nce_context *context, const nce_grid *self, size_t j, size_t level,
                            axis *out)
{
    const nce_domain *domain = &self->space->domains[j];
    const size_t count = out->count = (size_t)nodes_along(self, j, level), cols = self->space->cols;
    const double reach = fmin(FARTHEST, fmax(7, 1.5 * self->extents[j]) * pow(3, (double)level));
    NCE_NEW(context, out->places, count);
    NCE_NEW(context, out->log_weights, count);
    for (size_t i = 0; (count > 1 || nce_is_discrete(domain)) && i < count; i++) {
        const double share = ((double)i + 0.5) / (double)count;
        double *place = &out->places[i], *weight = &out->log_weights[i];
        if (nce_is_discrete(domain)) {
            *place = domain->kind == NCE_COUNT ? domain->low + (double)i
                     : i                       ? domain->high
                                               : domain->low;
            continue;
        }
        if (nce_is_linear(domain)) {
            *weight = stretch(reach, share, place);
        } else if (domain->kind == NCE_SPHERE && j + 2 < cols) {
            *weight = polar_weight(*place = M_PI * share, count, cols - 2 - j);
        } else {
            *place = domain->low + 2 * M_PI * share;
            *weight = log(2 * M_PI);
        }
        *weight -= log((double)count);
    }
    return NCE_OK;
}

typedef struct filling {
    const nce_grid *grid;
    const axis *axes;
} filling;

/* Stores a node's columns, and returns its log weight. A linear column holds its coded value. */
static double place_node(const filling *self, const nce_source *nodes, size_t row)
{
    const bool sphere = self->grid->space->domains->kind == NCE_SPHERE;
    double log_weight = 0, radius = 1;
    for (size_t j = 0, rest = row; j < nodes->cols; rest /= self->axes[j++].count) {
        const size_t i = rest % self->axes[j].count;
        const double place = self->axes[j].places[i];
        log_weight += self->axes[j].log_weights[i];
        nce_source_column(nodes, j)[row] = sphere ? radius * cos(place) : place;
        radius *= sphere ? sin(place) : 1;
    }
    return log_weight;
}

/* A node that rounds onto an end, or is so far out that formulas overflow, gets no weight. */
static void decode_block(const nce_grid *self, const nce_block *block, double *offset)
{
    const size_t n = block->padded, d = self->linear.cols;
    double *coded = block->scratch, *rows = coded + d * n, *again = rows + d * n;
    double *log_factor = again + d * n, *spare = log_factor + n;
    for (size_t j = 0, l = 0; j < self->space->cols; j++)
        if (nce_is_linear(&self->space->domains[j]))
            memcpy(coded + l++ * n, nce_block_column(block, j), n * sizeof *coded);
    for (size_t i = 0; i < n; i++) {
        for (size_t l = 0; l < d; l++)
            spare[l] = coded[l * n + i];
        nce_decode(&self->coding, spare, spare + d);
        for (size_t l = 0; l < d; l++)
            rows[l * n + i] = spare[d + l];
    }
    for (size_t j = 0, l = 0; j < self->space->cols; j++)
        if (nce_is_linear(&self->space->domains[j]))
            memcpy(nce_source_column(block->source, j) + block->first, rows + l++ * n,
                   n * sizeof *rows);
    const nce_block linear = nce_block_of_vectors(block, rows, d);
    nce_encode(&self->coding, &linear, again, log_factor, spare);
    nce_block_add(block, offset, 1, log_factor);
    for (size_t i = 0; i < d * n; i++)
        if (!(fabs(again[i] - coded[i]) < 0.1 && fabs(rows[i]) < BEYOND * self->largest &&
              fabs(log_factor[i % n] - self->coding.coordinates.log_determinant) < 300))
            nce_source_column(block->source, 0)[block->first + i % n] = NAN;
}

static void fill_block(const void *arguments, const nce_block *block, double *sums)
{
    (void)sums;
    const filling *self = arguments;
    double *offset = block->source->offset + block->first;
    for (size_t i = 0; i < block->padded; i++)
        offset[i] = -place_node(self, block->source, block->first + i) - self->grid->log_rows;
    if (self->grid->linear.cols)
        decode_block(self->grid, block, offset);
}

nce_status nce_grid_nodes(nce_context *context, const nce_grid *self, size_t level,
                          nce_source *nodes)
{
    const size_t cols = self->space->cols;
    axis *axes;
    size_t *within, count;
    NCE_NEW(context, axes, cols);
    for (size_t j = 0; j < cols; j++)
        NCE_TRY(make_axis(context, self, j, level, &axes[j]));
    NCE_TRY(nce_source_new(context, NCE_COLUMNS, (size_t)nce_grid_size(self, level), cols, nodes));
    NCE_NEW(context, nodes->offset, nodes->stride);
    const nce_job job = {fill_block, &(filling){self, axes}, .scratch = 4 * cols + 2,
                         .has_side_effects = true};
    NCE_TRY(nce_run(context, &job, nodes, 1, NULL));
    NCE_TRY(nce_space_find(context, self->space, nodes, &within, &count));
    if (count && count < nodes->rows)
        NCE_TRY(nce_source_gather(context, nodes, within, count, nodes));
    nodes->rows = count;
    nodes->is_grid = true;
    return NCE_OK;
}
