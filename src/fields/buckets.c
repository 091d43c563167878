/* Points by the cells of a grid, so that a search takes a time which does not grow with their
 * number. A bucket holds the places of its first points, which a search reads with no branch. */
#include "fields/pattern.h"

#include <math.h>

static const uint32_t NONE = UINT32_MAX;
/* A distance that equals the range on paper is within it. */
static const double TIE = 1 + 1e-10;

static nce_bucket *buckets_of(const nce_pattern *self, const nce_point_chain *chain)
{
    return (nce_bucket *)(nce_points_of(self, chain) + self->capacity);
}

static inline size_t cell_along(const nce_pattern *self, size_t axis, double value)
{
    const double at = (value - self->box.low[axis]) * self->per_cell;
    return nce_min((size_t)(int64_t)(at > 0 ? at : 0), self->cells[axis] - 1);
}

static nce_bucket *bucket_at(const nce_pattern *self, const nce_point_chain *chain,
                             const nce_point *at)
{
    return buckets_of(self, chain) + cell_along(self, 1, at->y) * self->cells[0] +
           cell_along(self, 0, at->x);
}

/* Cells of twice the reach make each search meet four, unless they would be too empty or too full.
 */
void nce_choose_buckets(nce_pattern *self)
{
    const double width = self->box.high[0] - self->box.low[0],
                 height = self->box.high[1] - self->box.low[1],
                 spacing = sqrt(width * height / (double)(self->expected + self->fixed)),
                 side = fmax(spacing, fmin(2 * nce_reach_of(self), 1.6 * spacing));
    self->per_cell = 1 / side;
    for (size_t axis = 0; axis < 2; axis++)
        self->cells[axis] =
            (size_t)fmin((double)self->capacity, 1 + (axis ? height : width) / side);
}

void nce_clear_buckets(const nce_pattern *self, nce_point_chain *chain)
{
    nce_bucket empty = {.more = NONE};
    for (size_t s = 0; s < NCE_SLOTS; s++)
        empty.x[s] = INFINITY;
    for (size_t c = 0; c < self->cells[0] * self->cells[1]; c++)
        buckets_of(self, chain)[c] = empty;
    chain->count = 0;
}

nce_nearby nce_nearby_in(const nce_pattern *self, double *scratch)
{
    return (nce_nearby){0, scratch, (uint32_t *)(scratch + self->capacity)};
}

void nce_find_nearby(const nce_pattern *self, const nce_point_chain *chain, const nce_point *at,
                     double reach, nce_nearby *nearby)
{
    const nce_point *points = nce_points_of(self, chain);
    const double x = at->x, y = at->y, far = reach * TIE, limit = far * far;
    const size_t left = cell_along(self, 0, x - far), right = cell_along(self, 0, x + far),
                 top = cell_along(self, 1, y + far);
    double *restrict squares = nearby->squares;
    uint32_t *restrict found = nearby->found;
    size_t count = 0;
    for (size_t row = cell_along(self, 1, y - far); row <= top; row++) {
        const nce_bucket *line = buckets_of(self, chain) + row * self->cells[0];
        for (const nce_bucket *bucket = line + left; bucket <= line + right; bucket++) {
            double own[NCE_SLOTS];
            for (size_t s = 0; s < NCE_SLOTS; s++)
                own[s] = (bucket->x[s] - x) * (bucket->x[s] - x) +
                         (bucket->y[s] - y) * (bucket->y[s] - y);
            for (size_t s = 0; s < NCE_SLOTS; s++) {
                squares[count] = own[s];
                found[count] = bucket->points[s];
                count += (own[s] <= limit) & (own[s] > 0);
            }
            for (uint32_t i = bucket->more; i != NONE; i = points[i].next) {
                const double square =
                    (points[i].x - x) * (points[i].x - x) + (points[i].y - y) * (points[i].y - y);
                squares[count] = square;
                found[count] = i;
                count += (square <= limit) & (square > 0);
            }
        }
    }
    nearby->count = count;
}

static void fill_slot(nce_bucket *bucket, const nce_point *points, uint32_t which)
{
    bucket->x[bucket->count] = points[which].x;
    bucket->y[bucket->count] = points[which].y;
    bucket->points[bucket->count++] = which;
}

void nce_file_point(const nce_pattern *self, nce_point_chain *chain, nce_point point)
{
    nce_bucket *bucket = bucket_at(self, chain, &point);
    nce_point *points = nce_points_of(self, chain);
    const uint32_t which = (uint32_t)chain->count++;
    point.next = bucket->more;
    points[which] = point;
    if (bucket->count < NCE_SLOTS)
        fill_slot(bucket, points, which);
    else
        bucket->more = which;
}

/* Its slot, or NCE_SLOTS if it has none. */
static size_t find_slot(const nce_bucket *bucket, size_t which)
{
    size_t slot = NCE_SLOTS;
    for (size_t s = NCE_SLOTS; s-- > 0;)
        slot = bucket->points[s] == which ? s : slot;
    return slot;
}

static uint32_t *link_to(nce_bucket *bucket, nce_point *points, size_t which)
{
    uint32_t *link = &bucket->more;
    while (*link != which)
        link = &points[*link].next;
    return link;
}

/* The last point takes its number. */
void nce_unfile_point(const nce_pattern *self, nce_point_chain *chain, size_t which)
{
    nce_point *points = nce_points_of(self, chain);
    nce_bucket *bucket = bucket_at(self, chain, points + which);
    size_t slot = find_slot(bucket, which);
    if (slot == NCE_SLOTS) {
        *link_to(bucket, points, which) = points[which].next;
    } else {
        const size_t last = --bucket->count;
        bucket->x[slot] = bucket->x[last];
        bucket->y[slot] = bucket->y[last];
        bucket->points[slot] = bucket->points[last];
        bucket->x[last] = INFINITY;
        if (bucket->more != NONE) {
            fill_slot(bucket, points, bucket->more);
            bucket->more = points[bucket->more].next;
        }
    }
    if (which == --chain->count)
        return;
    bucket = bucket_at(self, chain, points + chain->count);
    slot = find_slot(bucket, chain->count);
    *(slot < NCE_SLOTS ? bucket->points + slot : link_to(bucket, points, chain->count)) =
        (uint32_t)which;
    points[which] = points[chain->count];
}
