/* A contrast that needs no noise: a row against itself with one column changed. The change is as
 * likely as its reverse, so the odds of the two rows are the model's own, whatever its Z. */
#include "solve/steps.h"
#include "stats/moments.h"

/* The error that the pairs leave in a row's log density grows with columns times parameters. */
enum {
    FEWEST_PAIRS = 6000,
    PAIRS_FOR_EACH = 10,
    FOR_A_PARAMETER = 50,
    DATA_ROWS = 500,
    STRETCHED = 8
};
static const double MOST_VALUES = 3e7, MOST_WORK = 2e8;

typedef struct drawing {
    const nce_space *space;
    const nce_source *data, *pairs;
    double *medians;
    nce_random random;
} drawing;

/* Part of the gap between two rows. Columns that depend on each other need short steps. */
static double draw_step(drawing *self, size_t column)
{
    const double *x = nce_source_column(self->data, column), rows = (double)self->data->rows;
    double gap = 0;
    for (size_t tries = 0; gap == 0 && tries < 20; tries++) {
        gap = x[(size_t)(nce_random_uniform(&self->random) * rows)];
        gap -= x[(size_t)(nce_random_uniform(&self->random) * rows)];
    }
    gap = self->space->domains[column].kind == NCE_CIRCLE ? remainder(gap, 2 * M_PI) : gap;
    return gap * 1.5 * pow(0.02, pow(nce_random_uniform(&self->random), 2));
}

/* One share is multiplied, and all are divided by the new total. Returns the log Jacobian. */
static double scale_share(drawing *self, size_t column, size_t row)
{
    const double *all = nce_source_column(self->data, column), rows = (double)self->data->rows,
                 one = all[(size_t)(nce_random_uniform(&self->random) * rows)],
                 other = all[(size_t)(nce_random_uniform(&self->random) * rows)],
                 step =
                     log(one / other) * 1.5 * pow(0.02, pow(nce_random_uniform(&self->random), 2));
    nce_source_column(self->pairs, column)[row] *= exp(step);
    const double total = nce_size_of_row(self->space, self->pairs, row);
    nce_project_row(self->space, self->pairs, row);
    return step - (double)self->space->cols * log(total);
}

/* A unit vector turns in the plane of this column and another. Returns the log Jacobian. */
static double change_column(drawing *self, size_t column, size_t row)
{
    const nce_domain *domain = &self->space->domains[column];
    const size_t d = self->space->cols;
    double *x = nce_source_column(self->pairs, column) + row;
    if (nce_is_binary(domain)) {
        *x = *x == domain->low ? domain->high : domain->low;
    } else if (domain->kind == NCE_SPHERE) {
        const size_t other =
            (column + 1 + (size_t)(nce_random_uniform(&self->random) * (double)(d - 1))) % d;
        const double angle =
                         (draw_step(self, column) + draw_step(self, other)) * sqrt((double)d / 4),
                     before = *x;
        double *y = nce_source_column(self->pairs, other) + row;
        *x = before * cos(angle) - *y * sin(angle);
        *y = before * sin(angle) + *y * cos(angle);
    } else if (domain->kind == NCE_SIMPLEX) {
        return scale_share(self, column, row);
    } else {
        const double step = draw_step(self, column);
        *x += domain->kind == NCE_COUNT ? copysign(ceil(fabs(step)), step) : step;
        *x = domain->kind == NCE_CIRCLE ? nce_wrap_angle(domain, *x) : *x;
    }
    return 0;
}

/* Single columns say little of a tail that all share, so some rows are stretched as a whole.
 * Returns the log Jacobian. */
static double stretch_row(drawing *self, size_t row)
{
    const double d = (double)self->space->cols,
                 log_factor = nce_random_normal(&self->random) *
                              pow(d, -nce_random_uniform(&self->random) / 2) / 2;
    double total = 0;
    for (size_t j = 0; j < self->space->cols; j++) {
        const nce_domain *domain = &self->space->domains[j];
        const double centre = nce_is_bounded(domain) || nce_is_real_line(domain) ? self->medians[j]
                              : isfinite(domain->low)                            ? domain->low
                                                                                 : domain->high;
        double *x = nce_source_column(self->pairs, j) + row;
        if (nce_is_linear(domain)) {
            *x = centre + (*x - centre) * exp(log_factor);
            total += log_factor;
        }
    }
    return total;
}

static size_t count_pairs(const nce_density *density, const nce_source *data)
{
    const double d = (double)data->cols, m = (double)density->component.size + 1,
                 count = fmax(FEWEST_PAIRS, fmin(PAIRS_FOR_EACH * d * m,
                                                 fmin(MOST_VALUES / (2 * d),
                                                      fmax(MOST_WORK / m, FOR_A_PARAMETER * m))));
    return (size_t)(nce_space_is_all(&density->space, nce_is_binary) && !data->counts
                        ? fmin(count, d * (double)data->rows)
                        : count);
}

/* An alternative outside the space becomes its own row again, and so tells nothing. */
static nce_status undo_outside(nce_context *context, const nce_space *space,
                               const nce_source *pairs)
{
    size_t *within, count;
    NCE_TRY(nce_space_find(context, space, pairs, &within, &count));
    for (size_t i = 0, next = 0; count < pairs->rows && i < pairs->rows; i++) {
        if (next < count && within[next] == i) {
            next++;
            continue;
        }
        NCE_ASSERT(i % 2 == 1);
        for (size_t j = 0; j < pairs->cols; j++)
            nce_source_column(pairs, j)[i] = nce_source_column(pairs, j)[i - 1];
        pairs->offset[i] = 0;
    }
    return NCE_OK;
}

nce_status nce_draw_alternatives(nce_context *context, const nce_density *density,
                                 const nce_source *data, nce_contrast *self)
{
    const nce_space *space = &density->space;
    const size_t count = count_pairs(density, data), d = data->cols;
    NCE_ASSERT(d > 0);
    *self = (nce_contrast){.count = 2, .noise_rows = 2 * (double)count, .is_whole = true};
    NCE_NEW(context, self->sources, 2);
    nce_source *pairs = self->sources + 1, picked;
    drawing state = {space, data, pairs,
                     .random = nce_random_stream(context->seed, NCE_RANDOM_JITTER, UINT32_MAX)};
    size_t *rows;
    bool has_linear = false;
    NCE_NEW(context, state.medians, d);
    NCE_NEW(context, rows, 2 * count);
    for (size_t j = 0; j < d; j++) {
        double quartiles[3];
        NCE_TRY(nce_quartiles(context, data, j, quartiles));
        state.medians[j] = quartiles[1];
        has_linear |= nce_is_linear(&space->domains[j]);
    }
    /* The pairs are in no order, so that their first few serve as a sample. */
    NCE_TRY(nce_source_resample(context, data, count, &picked));
    nce_random_permutation(&state.random, count, rows + count);
    for (size_t i = 0; i < 2 * count; i++)
        rows[i] = rows[count + i / 2];
    NCE_TRY(nce_source_gather(context, &picked, rows, 2 * count, pairs));
    NCE_NEW(context, pairs->offset, pairs->stride);
    for (size_t i = 1; i < 2 * count; i += 2)
        pairs->offset[i] = has_linear && i / 2 % STRETCHED == 0
                               ? -stretch_row(&state, i)
                               : -change_column(&state, rows[i] % d, i);
    NCE_TRY(undo_outside(context, space, pairs));
    pairs->is_data = false;
    pairs->weight = nce_total_weight(data, 1) * (double)d / (double)count;
    NCE_TRY(nce_source_resample(context, data, nce_min(data->rows, DATA_ROWS), self->sources));
    for (size_t s = 0; s < 2 && density->component.family->scaling != NCE_RAW; s++)
        NCE_TRY(nce_coordinates_apply(context, &density->coordinates, &self->sources[s]));
    return NCE_OK;
}
