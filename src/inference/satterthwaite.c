/* The degrees of freedom are those of the Wishart matrix that varies as much as the contrasts'
 * sandwich would under the model (Tipton and Pustejovsky 2015). For one contrast they are
 * Satterthwaite's.
 *
 * A unit's restored gradient has the variance D along the contrasts, of which the fit takes U Uᵀ.
 * Two units' gradients have the covariance −U₁ U₂ᵀ. */
#include "inference/leverages.h"

#include "core/linalg.h"

#include <string.h>

/* A bound serves where it gives so many degrees of freedom, or the exact sum is too much work. It
 * is exact if the units that share a parameter weigh the same. */
static const double MANY = 1000, MOST_WORK = 1e10;
static const double LONE = 1e-4; /* the share of a variance that one group alone must not hold */

typedef struct sums {
    size_t count, rank;
    const double *contrasts;
    double *along, *d, *taken; /* of one unit */
    double bound, own;         /* `own` is the exact sum, but for the terms of `pair_sum` */
} sums;

/* tr A tr B + tr AB, for symmetric squares. */
static double product(const double *a, const double *b, size_t side)
{
    double traces[2] = {0};
    for (size_t i = 0; i < side; i++) {
        traces[0] += a[i * (side + 1)];
        traces[1] += b[i * (side + 1)];
    }
    return traces[0] * traces[1] + nce_dot(a, b, side * side);
}

static void add_line(sums *self, const double *line, double *u)
{
    const size_t q = self->count;
    const double h = line[NCE_LEVERAGE];
    for (size_t s = 0; s < q; s++)
        self->along[s] =
            nce_dot(self->contrasts + s * self->rank, line + NCE_DIRECTION, self->rank);
    if (h >= NCE_FULL_LEVERAGE) {
        self->bound += line[NCE_COPIES] * nce_dot(self->along, self->along, q) > LONE ? NAN : 0;
        return;
    }
    for (size_t s = 0; s < q; s++) {
        nce_add_scaled(self->d + s * q, self->along[s] / (1 - h), self->along, q);
        nce_add_scaled(self->taken + s * q, self->along[s] * h / (1 - h), self->along, q);
        if (u)
            nce_add_scaled(u + s * self->rank, self->along[s] * sqrt(line[NCE_COPIES] / (1 - h)),
                           line + NCE_DIRECTION, self->rank);
    }
}

/* Gives each unit's U, if `u` is not NULL, and returns their number. */
static size_t add_units(sums *self, nce_leverage_table table, double *u)
{
    const size_t q = self->count, width = NCE_DIRECTION + table.rank;
    size_t units = 0;
    self->bound = self->own = 0;
    for (const double *line = table.lines, *end = line + table.count * width; line < end; units++) {
        const double unit = line[NCE_UNIT];
        double copies = 0;
        memset(self->d, 0, q * q * sizeof *self->d);
        memset(self->taken, 0, q * q * sizeof *self->taken);
        for (; line < end && line[NCE_UNIT] == unit; line += width) {
            add_line(self, line, u ? u + units * q * table.rank : NULL);
            copies = line[NCE_COPIES];
        }
        const double both = product(self->d, self->taken, q), whole = product(self->d, self->d, q);
        self->bound += copies * (whole - both);
        self->own += copies * (whole - 2 * both);
    }
    return units;
}

/* Over all pairs of units, from the blocks of Σ vec U (vec U)ᵀ. */
static nce_status pair_sum(nce_context *context, const double *u, size_t units, size_t q,
                           size_t rank, double *total)
{
    const size_t side = q * rank;
    double *square;
    NCE_NEW(context, square, side * side);
    nce_multiply_at(square, u, u, side, units, side);
    *total = nce_dot(square, square, side * side);
    for (size_t i = 0; i < side; i++)
        for (size_t j = 0; j < side; j++)
            *total += square[i * side + j] *
                      square[(i - i % rank + j % rank) * side + j - j % rank + i % rank];
    return NCE_OK;
}

nce_status nce_satterthwaite(nce_context *context, nce_leverage_table table, double *contrasts,
                             size_t count, double *df)
{
    *df = INFINITY;
    if (count > table.rank || !table.count || !(nce_dot(contrasts, contrasts, table.rank) > 0))
        return NCE_OK;
    nce_allocation *mark = nce_memory_mark(context);
    sums self = {count, table.rank, contrasts};
    NCE_NEW(context, self.along, count);
    NCE_NEW(context, self.d, count * count);
    NCE_NEW(context, self.taken, count * count);
    NCE_TRY(nce_orthonormalize(context, contrasts, count, table.rank));
    const size_t units = add_units(&self, table, NULL), side = count * table.rank;
    const double wishart = (double)(count * (count + 1));
    *df = wishart / self.bound;
    if (*df < MANY && (double)units * pow((double)side, 2) * (double)table.rank < MOST_WORK) {
        double *u, pairs;
        NCE_NEW(context, u, units * side);
        add_units(&self, table, u);
        NCE_TRY(pair_sum(context, u, units, count, table.rank, &pairs));
        *df = fmax(*df, wishart / (self.own + pairs));
    }
    nce_memory_release(context, mark);
    return NCE_OK;
}

nce_status nce_group_shares(nce_context *context, const nce_source *data, nce_grouping grouping,
                            double **shares)
{
    NCE_NEW(context, *shares, grouping.groups ? grouping.count : data->rows);
    const double total = nce_total_weight(data, 1) / data->weight;
    for (size_t i = 0; i < data->rows; i++)
        (*shares)[grouping.groups ? grouping.groups[i] : i] +=
            (data->counts ? data->counts[i] : 1) / total;
    return NCE_OK;
}

nce_status nce_equal_rows_df(nce_context *context, const nce_source *data, nce_grouping grouping,
                             double *df)
{
    *df = nce_count_units(data) - 1;
    if (!grouping.groups && !grouping.is_weighted_sample)
        return NCE_OK;
    double *shares, squares = 0, taken = 0;
    NCE_TRY(nce_group_shares(context, data, grouping, &shares));
    for (size_t g = 0; g < (grouping.groups ? grouping.count : data->rows); g++) {
        const double own = shares[g] * shares[g] / (1 - shares[g]);
        squares += shares[g] * shares[g] - own * own;
        taken += own;
    }
    *df = 1 / (squares + taken * taken);
    return NCE_OK;
}
