/* The density of one column over its histogram: along a line, or around a circle. */
#include "scene.h"

#include <math.h>

enum { POINTS = 600, MOST_BINS = 100 };

typedef struct histogram {
    size_t bins;
    double low, width, heights[MOST_BINS], top;
} histogram;

static double place_of(const scene *self, size_t row)
{
    return self->cols == 1 ? scene_value(self, row, 0)
                           : atan2(scene_value(self, row, 1), scene_value(self, row, 0));
}

/* A `step` above 0 is the distance between a discrete column's values. */
static histogram count_rows(const scene *self, double low, double high, double step)
{
    double total = 0;
    for (size_t i = 0; i < self->rows; i++)
        total += scene_weight(self, i);
    histogram out = {
        (size_t)fmin(60, fmax(8, 4 * cbrt(nce_result_number(self->fit, nce_key_rows)))), low};
    out.width = (high - low) / (double)out.bins;
    if (step > 0) {
        out.low = low - step / 2;
        out.width = step * ceil(((high - low) / step + 1) / MOST_BINS);
        out.bins = (size_t)ceil((high - low + step) / out.width);
    }
    for (size_t i = 0; i < self->rows; i++)
        if (!isnan(place_of(self, i))) {
            const double bin =
                fmax(0, fmin((double)out.bins - 1, (place_of(self, i) - out.low) / out.width));
            out.heights[(size_t)bin] +=
                scene_weight(self, i) / total / out.width * (step > 0 ? step : 1);
            out.top = fmax(out.top, out.heights[(size_t)bin]);
        }
    return out;
}

/* Each point stands for `cell` of the column. */
static nce_status evaluate(scene *self, size_t points, double cell)
{
    NCE_TRY(scene_evaluate(self, points));
    if (!isnan(nce_result_number(self->fit, nce_key_log_z)))
        return NCE_OK;
    const double *log_density = nce_result_values(self->model, nce_key_log_density);
    double top = -INFINITY, total = 0;
    for (size_t p = 0; p < points; p++)
        top = fmax(top, isfinite(log_density[p]) ? log_density[p] : top);
    for (size_t p = 0; p < points; p++)
        total += isfinite(log_density[p]) ? exp(log_density[p] - top) : 0;
    self->level = top + log(total * cell);
    return NCE_OK;
}

/* Of one component, or past the last, of all. */
static double density(const scene *self, size_t point, size_t component)
{
    const double total =
        exp(nce_result_values(self->model, nce_key_log_density)[point] - self->level);
    const double value =
        component < self->k
            ? total * nce_result_values(self->model, nce_key_posterior)[point * self->k + component]
            : total;
    return isfinite(value) ? value : 0;
}

static void pick_pen(const scene *self, size_t component)
{
    cairo_set_line_width(self->picture.pen, component < self->k ? 1.2 : 1.8);
    if (self->k > 1 && component == self->k)
        canvas_grey(&self->picture, 0.1);
    else
        canvas_colour(&self->picture, component % self->k, 1);
}

static void draw_lines(const scene *self, const panel *area, size_t points, bool dotted)
{
    cairo_t *pen = self->picture.pen;
    cairo_save(pen);
    cairo_rectangle(pen, area->left, area->top, area->width, area->height);
    cairo_clip(pen);
    for (size_t c = self->k > 1 ? 0 : 1; c <= self->k; c++) {
        pick_pen(self, c);
        for (size_t p = 0; p < points; p++) {
            const double x = panel_x(area, self->grid[p]),
                         y = panel_y(area, fmin(density(self, p, c), 2 * area->y_high));
            dotted ? canvas_circle(&self->picture, x, y, 2.4) : cairo_line_to(pen, x, y);
        }
        dotted ? cairo_fill(pen) : cairo_stroke(pen);
    }
    cairo_restore(pen);
}

nce_status draw_curve(scene *self)
{
    double low, high;
    scene_range(self, 0, &low, &high);
    const double step = scene_is(self, 0, "count")    ? 1
                        : scene_is(self, 0, "binary") ? high - low
                                                      : 0;
    low = scene_is(self, 0, "count") ? floor(low) : low;
    high = scene_is(self, 0, "count") ? ceil(high) : high;
    const histogram bars = count_rows(self, low, high, step);
    const size_t points = step > 0 ? (size_t)fmin(POINTS, (high - low) / step + 1) : POINTS;
    NCE_TRY(scene_grid(self, points));
    for (size_t p = 0; p < points; p++) {
        const double x =
            low + (high - low) * ((double)p + (step > 0 ? 0 : 0.5)) / (double)(points - (step > 0));
        self->grid[p] = step == 1 ? low + round(x - low) : x;
    }
    NCE_TRY(evaluate(self, points,
                     ((high - low) / (step > 0 ? step : 1) + (step > 0)) / (double)points));
    panel area = {70, 45,      500, 420, bars.low, bars.low + bars.width * (double)bars.bins,
                  0,  bars.top};
    for (size_t p = 0; p < points; p++)
        area.y_high = fmax(area.y_high, fmin(2 * bars.top, density(self, p, self->k)));
    area.y_high *= 1.06;
    canvas_grey(&self->picture, 0.82);
    for (size_t b = 0; b < bars.bins; b++)
        cairo_rectangle(self->picture.pen, panel_x(&area, bars.low + bars.width * (double)b) + 0.4,
                        panel_y(&area, 0), area.width / (double)bars.bins - 0.8,
                        panel_y(&area, bars.heights[b]) - panel_y(&area, 0));
    cairo_fill(self->picture.pen);
    draw_lines(self, &area, points, step > 0 && points <= MOST_BINS);
    panel_axes(&self->picture, &area, scene_name(self, 0), step > 0 ? "probability" : "density",
               true);
    return NCE_OK;
}

static const double RING_X = 300, RING_Y = 280, RING_RADIUS = 90, RING_HEIGHT = 140;

static void line_to_polar(const scene *self, double angle, double height)
{
    const double radius = RING_RADIUS + RING_HEIGHT * height;
    cairo_line_to(self->picture.pen, RING_X + radius * cos(angle), RING_Y - radius * sin(angle));
}

nce_status draw_ring(scene *self)
{
    static const char *const labels[] = {"0", "π/2", "π", "3π/2", "0°", "90°", "180°", "270°"};
    const double radian = fmax(1, scene_radian(self, 0));
    cairo_t *pen = self->picture.pen;
    const double low = self->cols == 1 ? nce_result_values(self->fit, nce_key_limits)[0] : -M_PI;
    histogram bars = count_rows(self, low * radian, (low + 2 * M_PI) * radian, 0);
    bars.width /= radian;
    bars.top *= radian;
    NCE_TRY(scene_grid(self, POINTS));
    for (size_t p = 0; p < POINTS; p++)
        for (size_t j = 0; j < self->cols; j++) {
            const double angle = 2 * M_PI * (double)p / POINTS;
            self->grid[p * self->cols + j] = self->cols == 1 ? angle * radian
                                             : j             ? sin(angle)
                                                             : cos(angle);
        }
    NCE_TRY(evaluate(self, POINTS, 2 * M_PI / POINTS));
    double top = bars.top;
    for (size_t p = 0; p < POINTS; p++)
        top = fmax(top, density(self, p, self->k));
    canvas_grey(&self->picture, 0.82);
    for (size_t b = 0; b < bars.bins; b++) {
        const double from = -(low + bars.width * ((double)b + 0.96)), to = from + 0.92 * bars.width;
        cairo_arc(pen, RING_X, RING_Y, RING_RADIUS, from, to);
        cairo_arc_negative(pen, RING_X, RING_Y,
                           RING_RADIUS + RING_HEIGHT * radian * bars.heights[b] / top, to, from);
        cairo_fill(pen);
    }
    canvas_circle(&self->picture, RING_X, RING_Y, RING_RADIUS);
    cairo_stroke(pen);
    for (size_t c = self->k > 1 ? 0 : 1; c <= self->k; c++) {
        pick_pen(self, c);
        for (size_t p = 0; p <= POINTS; p++)
            line_to_polar(self, 2 * M_PI * (double)p / POINTS, density(self, p % POINTS, c) / top);
        cairo_stroke(pen);
    }
    for (int q = 0; q < 4; q++)
        canvas_text(&self->picture, RING_X + 74 * cos(q * M_PI_2), RING_Y - 78 * sin(q * M_PI_2),
                    AT_MIDDLE, 9, "%s", labels[radian > 1 ? q + 4 : q]);
    canvas_text(&self->picture, RING_X, RING_Y, AT_MIDDLE, 10, "%s",
                self->cols == 1 ? scene_name(self, 0) : "angle");
    return NCE_OK;
}
