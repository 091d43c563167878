#include "fields/window.h"

#include "core/linalg.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { STRIPS = 4096 };
static const double ROUNDING = 1e-9, MOST_PIXELS = 5e7;

nce_status nce_window_of_box(nce_context *context, nce_box box, nce_window *self)
{
    *self = (nce_window){4};
    NCE_NEW(context, self->corners, 4);
    for (size_t c = 0; c < 4; c++) {
        self->corners[c][0] = (c == 1 || c == 2 ? box.high : box.low)[0];
        self->corners[c][1] = (c >= 2 ? box.high : box.low)[1];
    }
    nce_window_measure(self);
    return NCE_OK;
}

/* The corner after that one in its ring. `first` follows where the ring began. */
static const double *next_corner(const nce_window *self, size_t corner, size_t *first)
{
    *first = corner && self->corners[corner - 1][2] == self->corners[corner][2] ? *first : corner;
    const bool is_last =
        corner + 1 == self->count || self->corners[corner + 1][2] != self->corners[corner][2];
    return self->corners[is_last ? *first : corner + 1];
}

void nce_window_measure(nce_window *self)
{
    nce_box *box = &self->box;
    double area = 0;
    *box = (nce_box){{INFINITY, INFINITY}, {-INFINITY, -INFINITY}};
    for (size_t t = 0; t < 2 * self->count; t++) {
        box->low[t % 2] = fmin(box->low[t % 2], self->corners[t / 2][t % 2]);
        box->high[t % 2] = fmax(box->high[t % 2], self->corners[t / 2][t % 2]);
    }
    for (size_t c = 0, first = 0; c < self->count; c++) {
        const double *a = self->corners[c], *b = next_corner(self, c, &first);
        area += (b[0] - a[0]) * ((a[1] + b[1]) / 2 - box->low[1]);
    }
    self->is_box = self->count <= 5 && fabs(area) >= (1 - ROUNDING) * (box->high[0] - box->low[0]) *
                                                         (box->high[1] - box->low[1]);
}

static bool crosses(const double *a, const double *b, double y, double *x)
{
    *x = a[0] + (y - a[1]) / (b[1] - a[1]) * (b[0] - a[0]);
    return (a[1] > y) != (b[1] > y);
}

bool nce_window_holds(const nce_window *self, double x, double y)
{
    const double near = ROUNDING * (self->box.high[0] - self->box.low[0]);
    bool is_inside = false;
    for (size_t c = 0, first = 0; c < self->count; c++) {
        const double *a = self->corners[c], *b = next_corner(self, c, &first);
        const double along[] = {b[0] - a[0], b[1] - a[1]}, to[] = {x - a[0], y - a[1]},
                     share = fmin(1, fmax(0, nce_dot(along, to, 2) / nce_dot(along, along, 2)));
        double crossing;
        if (hypot(to[0] - share * along[0], to[1] - share * along[1]) <= near)
            return true;
        is_inside ^= crosses(a, b, y, &crossing) && crossing > x;
    }
    return is_inside;
}

/* Along a line: a crossing of the edge, or where the margin of one side begins or ends. */
typedef struct event {
    double x;
    int depth;
} event;

/* The places near a side are convex, and bounded by two circles and two parallels. */
static size_t add_margin(const double *a, const double *b, double margin, double y, event *events)
{
    const double length = hypot(b[0] - a[0], b[1] - a[1]);
    double low = INFINITY, high = -INFINITY, x;
    for (size_t t = 0; t < 2; t++) {
        const double *end = t ? b : a, half = sqrt(margin * margin - pow(y - end[1], 2)),
                     scale = (t ? margin : -margin) / length,
                     shift[] = {scale * (a[1] - b[1]), scale * (b[0] - a[0])};
        if (!crosses(a, b, y - shift[1], &x))
            x = NAN;
        low = fmin(low, fmin(end[0] - half, x + shift[0]));
        high = fmax(high, fmax(end[0] + half, x + shift[0]));
    }
    events[0] = (event){low, 1};
    events[1] = (event){high, -1};
    return low < high ? 2 : 0;
}

/* Counts a line's intervals, and stores them unless `intervals` is NULL. */
static size_t cut_line(const nce_window *window, double margin, double y, event *events,
                       double (*intervals)[2])
{
    size_t count = 0, found = 0;
    for (size_t c = 0, first = 0; c < window->count; c++) {
        const double *a = window->corners[c], *b = next_corner(window, c, &first);
        if ((a[1] > y + margin && b[1] > y + margin) || (a[1] < y - margin && b[1] < y - margin))
            continue;
        events[count].depth = 0;
        count += crosses(a, b, y, &events[count].x);
        count += margin > 0 ? add_margin(a, b, margin, y, events + count) : 0;
    }
    qsort(events, count, sizeof *events, nce_compare_doubles);
    bool is_inside = false;
    for (int e = 0, depth = 0; e + 1 < (int)count; e++) {
        is_inside ^= !events[e].depth;
        depth += events[e].depth;
        if (is_inside && !depth && intervals)
            memcpy(intervals[found], (double[]){events[e].x, events[e + 1].x}, sizeof *intervals);
        found += is_inside && !depth;
    }
    return found;
}

/* Those of the corners and their margins, with even steps between them wherever the window is. */
static nce_status choose_levels(nce_context *context, const nce_window *window, double margin,
                                event *events, nce_region *self)
{
    const size_t count = 3 * window->count;
    double *corners, *spans, total = 0;
    NCE_NEW(context, corners, count);
    NCE_NEW(context, spans, count);
    NCE_NEW(context, self->levels, count + STRIPS + 1);
    for (size_t t = 0; t < count; t++)
        corners[t] =
            fmin(fmax(window->corners[t / 3][1] + ((double)(t % 3) - 1) * margin, self->box.low[1]),
                 self->box.high[1]);
    qsort(corners, count, sizeof *corners, nce_compare_doubles);
    for (size_t t = 0; t + 1 < count; t++)
        if (corners[t + 1] > corners[t] &&
            cut_line(window, 0, (corners[t] + corners[t + 1]) / 2, events, NULL))
            total += spans[t] = corners[t + 1] - corners[t];
    for (size_t t = 0; t + 1 < count; t++) {
        const size_t parts = (size_t)(corners[t + 1] > corners[t]) +
                             (self->is_box || total == 0 ? 0 : (size_t)(spans[t] / total * STRIPS));
        for (size_t part = 0; part < parts; part++)
            self->levels[self->strips++] =
                corners[t] + (corners[t + 1] - corners[t]) * (double)part / (double)parts;
    }
    self->levels[self->strips] = corners[count - 1];
    return NCE_OK;
}

nce_status nce_region_new(nce_context *context, const nce_window *window, double margin,
                          nce_region *self)
{
    *self = (nce_region){window->box, window->is_box};
    event *events;
    for (size_t axis = 0; axis < 2; axis++) {
        self->box.low[axis] += margin;
        self->box.high[axis] -= margin;
        if (!(self->box.low[axis] < self->box.high[axis]))
            return NCE_OK;
    }
    NCE_NEW(context, events, 3 * window->count + 1);
    NCE_TRY(choose_levels(context, window, margin, events, self));
    NCE_NEW(context, self->starts, self->strips + 1);
    for (size_t pass = 0; pass < 2; pass++) {
        if (pass)
            NCE_NEW(context, self->intervals, self->starts[self->strips]);
        for (size_t s = 0; s < self->strips; s++) {
            self->starts[s + 1] =
                self->starts[s] + cut_line(window, margin,
                                           (self->levels[s] + self->levels[s + 1]) / 2, events,
                                           pass ? self->intervals + self->starts[s] : NULL);
            for (size_t i = self->starts[s]; pass && i < self->starts[s + 1]; i++)
                self->area += (self->intervals[i][1] - self->intervals[i][0]) *
                              (self->levels[s + 1] - self->levels[s]);
            NCE_TRY(nce_poll(context, 0));
        }
    }
    return NCE_OK;
}

bool nce_region_holds(const nce_region *self, double x, double y)
{
    const double near = ROUNDING * (self->box.high[0] - self->box.low[0]);
    size_t s = 0;
    if (!self->strips || !(y >= *self->levels - near && y <= self->levels[self->strips] + near))
        return false;
    for (size_t left = self->strips; left > 1; left -= left / 2)
        s += self->levels[s + left / 2] <= y ? left / 2 : 0;
    for (size_t i = self->starts[s]; i < self->starts[s + 1]; i++)
        if (x >= self->intervals[i][0] - near && x <= self->intervals[i][1] + near)
            return true;
    return false;
}

/* A place halfway between two nodes takes the even one. */
size_t nce_raster_node(const nce_raster *self, double x, double y)
{
    size_t places[2];
    for (size_t axis = 0; axis < 2; axis++) {
        const double at = ((axis ? y : x) - self->first[axis]) / self->step[axis],
                     last = (double)self->count[axis] - 1;
        if (!self->is_endless && !(at > -0.5 - 1e-6 && at < last + 0.5 + 1e-6))
            return SIZE_MAX;
        places[axis] = (size_t)fmin(fmax(0, nearbyint(at)), last);
    }
    return places[1] * self->count[0] + places[0];
}

/* Pixels along one axis. */
typedef struct ruler {
    double low, step;
    size_t count;
} ruler;

static size_t place_on(const ruler *self, double value)
{
    return nce_min(self->count - 1, (size_t)fmax(0, (value - self->low) / self->step));
}

/* Adds the part of a box that lies in one pixel, whose `size` is for now its upper corner. */
static void add_box(const ruler *axes, const size_t *places, nce_box box, nce_pixel *pixel)
{
    double area = 1;
    for (size_t a = 0; a < 2; a++) {
        const double begin = axes[a].low + (double)places[a] * axes[a].step;
        box.low[a] = fmax(box.low[a], begin);
        box.high[a] = fmin(box.high[a], begin + axes[a].step);
        area *= box.high[a] - box.low[a] > ROUNDING * axes[a].step ? box.high[a] - box.low[a] : 0;
    }
    for (size_t a = 0; area > 0 && a < 2; a++) {
        pixel->low[a] = pixel->area > 0 ? fmin(pixel->low[a], box.low[a]) : box.low[a];
        pixel->size[a] = pixel->area > 0 ? fmax(pixel->size[a], box.high[a]) : box.high[a];
    }
    pixel->area += area;
}

static void add_strips(const nce_region *region, const ruler *axes, nce_pixel *pixels)
{
    for (size_t s = 0; s < region->strips; s++)
        for (size_t i = region->starts[s]; i < region->starts[s + 1]; i++) {
            const nce_box box = {{region->intervals[i][0], region->levels[s]},
                                 {region->intervals[i][1], region->levels[s + 1]}};
            for (size_t row = place_on(axes + 1, box.low[1]);
                 row <= place_on(axes + 1, box.high[1]); row++)
                for (size_t c = place_on(axes, box.low[0]); c <= place_on(axes, box.high[0]); c++)
                    add_box(axes, (size_t[]){c, row}, box, pixels + row * axes->count + c);
        }
}

nce_status nce_cover_region(nce_context *context, const nce_region *region,
                            const nce_raster *raster, size_t across, nce_pixel **pixels,
                            size_t *count)
{
    const nce_box *box = &region->box;
    ruler axes[2];
    double total = 1;
    for (size_t a = 0; a < 2; a++) {
        const double span = box->high[a] - box->low[a],
                     edge = raster->first[a] - raster->step[a] / 2,
                     step =
                         raster->step[a] / ceil((double)across * raster->step[a] / span - ROUNDING),
                     low = edge + floor((box->low[a] - edge) / step + ROUNDING) * step,
                     needed = ceil((box->high[a] - low) / step - ROUNDING);
        if (!((total *= needed) < MOST_PIXELS))
            return NCE_FAIL(
                context, NCE_ERROR_INPUT,
                "the window spans over %.0f of the covariates' cells; give a coarser grid",
                MOST_PIXELS);
        axes[a] = (ruler){low, step, (size_t)needed};
    }
    NCE_NEW(context, *pixels, (size_t)total);
    add_strips(region, axes, *pixels);
    *count = 0;
    for (size_t p = 0; p < (size_t)total; p++) {
        nce_pixel own = (*pixels)[p];
        own.node =
            nce_raster_node(raster, (own.low[0] + own.size[0]) / 2, (own.low[1] + own.size[1]) / 2);
        nce_add_scaled(own.size, -1, own.low, 2);
        if (own.area > 0)
            (*pixels)[(*count)++] = own;
    }
    return NCE_OK;
}
