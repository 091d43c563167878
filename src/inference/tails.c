/* A ray goes to an infinite end as e^t, and to a finite one as e^−t. Z is finite only if the mass
 * for each unit of t falls. Rays follow each axis both ways, and random directions. */
#include "inference/tails.h"

#include <math.h>

enum { RANDOM_RAYS = 256 };
static const double LEVELS[] = {10, 20};

typedef struct ray {
    size_t column; /* that moves most */
    double end, masses[2];
} ray;

/* Moves column j of the ray's two rows, if its domain has such an end. */
static void move(const nce_domain *domain, const double *range, double direction, bool alone,
                 double *x, ray *self)
{
    const double speed = direction * (range[1] - range[0]);
    const double end = speed > 0 ? domain->high : domain->low, from = x[0];
    const bool outwards = isinf(end),
               inwards = !outwards && alone &&
                         (nce_is_linear(domain) || (domain->kind == NCE_SIMPLEX && speed < 0));
    const double gap = fabs(end - range[speed > 0]); /* the ray must get past the data */
    const double near =
        direction * fmax(1e-6 * fabs(end), gap > 0 ? fmin(gap, fabs(speed)) : fabs(speed));
    for (size_t l = 0; l < 2 && (outwards || inwards); l++) {
        x[l] = outwards ? from + speed * exp(LEVELS[l]) : end - near * exp(-LEVELS[l]);
        x[l] = domain->kind == NCE_COUNT ? round(x[l]) : x[l];
        self->masses[l] += outwards ? LEVELS[l] : -LEVELS[l];
        self->end = end;
    }
}

static void aim(const nce_context *context, const nce_space *space, const double *ranges,
                size_t index, const nce_source *rows, ray *self)
{
    nce_random random = nce_random_stream(context->seed, NCE_RANDOM_PROBE, index);
    const bool alone = index < 2 * space->cols;
    *self = (ray){.end = NAN};
    for (size_t j = alone ? index / 2 : 0;
         j < nce_min(alone ? index / 2 + 1 : SIZE_MAX, nce_responses(space)); j++) {
        const double before = self->masses[0];
        const double direction = alone ? (index % 2 ? 1 : -1) : nce_random_normal(&random);
        move(&space->domains[j], ranges + 2 * j, direction, alone,
             nce_source_column(rows, j) + 2 * index, self);
        self->column = self->masses[0] != before ? j : self->column;
    }
    for (size_t l = 0; space->domains->kind == NCE_SIMPLEX && l < 2; l++)
        nce_project_row(space, rows, 2 * index + l);
}

nce_status nce_find_heavy_tail(nce_context *context, const nce_density *density,
                               const nce_source *data, size_t *column, double *end)
{
    const size_t cols = data->cols, count = 2 * cols + RANDOM_RAYS;
    nce_source rows;
    size_t *origins;
    double *ranges, *values;
    ray *rays;
    NCE_NEW(context, origins, 2 * count);
    NCE_NEW(context, ranges, 2 * cols);
    NCE_NEW(context, values, 2 * count);
    NCE_NEW(context, rays, count);
    for (size_t i = 0; i < 2 * count; i++)
        origins[i] = i / 2 * data->rows / count;
    NCE_TRY(nce_source_gather(context, data, origins, 2 * count, &rows));
    for (size_t j = 0; j < cols; j++)
        nce_source_range(data, j, ranges + 2 * j, ranges + 2 * j + 1);
    for (size_t r = 0; r < count; r++)
        aim(context, &density->space, ranges, r, &rows, &rays[r]);
    NCE_TRY(nce_density_apply(context, density, &rows, values, NULL));

    *column = cols;
    for (size_t r = count; r-- > 0;) {
        const double near = values[2 * r] + rays[r].masses[0],
                     far = values[2 * r + 1] + rays[r].masses[1];
        if (!isnan(rays[r].end) && (far == INFINITY || (isfinite(near) && far > near - 0.01))) {
            *column = rays[r].column;
            *end = rays[r].end;
        }
    }
    return *column == cols ? nce_find_crest(context, density, data, ranges, column, end) : NCE_OK;
}
