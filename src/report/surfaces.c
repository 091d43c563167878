/* The density on a plane or a sphere, as bands that hold given shares of its mass, under the data.
 */
#include "scene.h"

#include <math.h>
#include <string.h>

enum { SIDE = 400, CELLS = SIDE * SIDE, BANDS = 4 };
static const double SHARES[BANDS] = {0.99, 0.95, 0.8, 0.5}, GREYS[BANDS] = {0.95, 0.88, 0.8, 0.7};

/* The log density above which each share lies, among cells of equal area. NaN cells are off the
 * map. */
static void find_levels(const double *log_density, double *levels)
{
    double top = -INFINITY, total = 0;
    for (size_t i = 0; i < CELLS; i++)
        top = fmax(top, log_density[i]);
    for (size_t i = 0; i < CELLS; i++)
        total += log_density[i] > -INFINITY ? exp(log_density[i] - top) : 0;
    for (size_t b = 0; b < BANDS; b++) {
        levels[b] = top - 32;
        for (int halving = 4; halving > -10; halving--) {
            const double trial = levels[b] + ldexp(1, halving);
            double mass = 0;
            for (size_t i = 0; i < CELLS; i++)
                mass += log_density[i] >= trial ? exp(log_density[i] - top) : 0;
            levels[b] = mass >= SHARES[b] * total ? trial : levels[b];
        }
    }
}

/* Each band is one path of horizontal runs, so that no seams show. */
static nce_status draw_bands(scene *self, const panel *area)
{
    NCE_TRY(scene_evaluate(self, CELLS));
    const double *log_density = nce_result_values(self->model, nce_key_log_density);
    double levels[BANDS];
    find_levels(log_density, levels);
    const double across = area->width / SIDE, down = area->height / SIDE;
    for (size_t b = 0; b < BANDS; b++) {
        for (size_t i = 0, length = 0; i < CELLS; i++) {
            length += log_density[i] >= levels[b];
            if (length == 0 || ((i + 1) % SIDE && log_density[i + 1] >= levels[b]))
                continue;
            const size_t row = i / SIDE, first = i % SIDE + 1 - length;
            cairo_rectangle(self->picture.pen, area->left + across * (double)first,
                            area->top + area->height - down * (double)(row + 1),
                            across * (double)length, down);
            length = 0;
        }
        canvas_grey(&self->picture, GREYS[b]);
        cairo_fill(self->picture.pen);
    }
    for (size_t b = 0; b < BANDS; b++) {
        const double left = 520 - 48 * (double)b;
        canvas_grey(&self->picture, GREYS[b]);
        canvas_box(&self->picture, left, 34, 14, 9);
        canvas_text(&self->picture, left + 17, 38.5, AT_START, 8, "%g%%", 100 * SHARES[b]);
    }
    return NCE_OK;
}

static double cell_middle(size_t index, double low, double high)
{
    return low + (high - low) * ((double)index + 0.5) / SIDE;
}

nce_status draw_plane(scene *self)
{
    panel area = {70, 50, 500, 420};
    scene_range(self, 0, &area.x_low, &area.x_high);
    scene_range(self, 1, &area.y_low, &area.y_high);
    NCE_TRY(scene_grid(self, CELLS));
    for (size_t i = 0; i < CELLS; i++) {
        self->grid[2 * i] = cell_middle(i % SIDE, area.x_low, area.x_high);
        self->grid[2 * i + 1] = cell_middle(i / SIDE, area.y_low, area.y_high);
    }
    NCE_TRY(draw_bands(self, &area));
    for (size_t i = 0; i < self->rows; i++)
        scene_dot(self, i, panel_x(&area, scene_value(self, i, 0)),
                  panel_y(&area, scene_value(self, i, 1)));
    panel_axes(&self->picture, &area, scene_name(self, 0), scene_name(self, 1), true);
    return NCE_OK;
}

/* Lambert's equal-area map about the data's mean direction. The far pole is the circle of radius 2.
 */
typedef struct map {
    double axes[3][3]; /* right, up, and the middle of the map */
    panel area;
} map;

static void set_normal(const double a[3], const double b[3], double out[3])
{
    for (int j = 0; j < 3; j++)
        out[j] = a[(j + 1) % 3] * b[(j + 2) % 3] - a[(j + 2) % 3] * b[(j + 1) % 3];
    const double length = hypot(out[0], hypot(out[1], out[2]));
    for (int j = 0; j < 3; j++)
        out[j] /= length;
}

static void project(const map *self, const double point[3], double *x, double *y)
{
    double parts[3] = {0};
    for (int i = 0; i < 9; i++)
        parts[i / 3] += self->axes[i / 3][i % 3] * point[i % 3];
    const double stretch = sqrt(2 / fmax(1e-12, 1 + parts[2]));
    *x = stretch * parts[0];
    *y = stretch * parts[1];
}

static void project_row(const scene *self, const map *view, size_t row, double *x, double *y)
{
    project(
        view,
        (double[]){scene_value(self, row, 0), scene_value(self, row, 1), scene_value(self, row, 2)},
        x, y);
}

static map make_map(const scene *self)
{
    map view = {.area = {75, 50, 450, 450}};
    double mean[3] = {1e-9, 0, 0}, radius = 0, x, y;
    for (size_t i = 0; i < 3 * self->rows; i++)
        mean[i % 3] += scene_weight(self, i / 3) > 0
                           ? scene_weight(self, i / 3) * scene_value(self, i / 3, i % 3)
                           : 0;
    set_normal((double[]){0, 1e-3, 1}, mean, view.axes[0]);
    set_normal(mean, view.axes[0], view.axes[1]);
    set_normal(view.axes[0], view.axes[1], view.axes[2]);
    for (size_t i = 0; i < self->rows; i++) {
        project_row(self, &view, i, &x, &y);
        radius = fmax(radius, hypot(x, y));
    }
    view.area.x_high = view.area.y_high = fmin(2, 1.4 * radius + 1e-6);
    view.area.x_low = view.area.y_low = -view.area.x_high;
    return view;
}

/* The great circle where a column is zero, and the ends of its axis. */
static void draw_axis(const scene *self, const map *view, size_t column)
{
    const panel *area = &view->area;
    double point[3] = {0}, x, y;
    for (int step = 0; step <= 2000; step++) {
        point[(column + 1) % 3] = cos(step * M_PI / 1000);
        point[(column + 2) % 3] = sin(step * M_PI / 1000);
        project(view, point, &x, &y);
        if (hypot(x, y) < 0.995 * area->x_high)
            cairo_line_to(self->picture.pen, panel_x(area, x), panel_y(area, y));
        else
            cairo_new_sub_path(self->picture.pen);
    }
    canvas_grey(&self->picture, 0.6);
    cairo_stroke(self->picture.pen);
    for (int sign = -1; sign <= 1; sign += 2) {
        memset(point, 0, sizeof point);
        point[column] = sign;
        project(view, point, &x, &y);
        if (hypot(x, y) < area->x_high)
            canvas_text(&self->picture, panel_x(area, x) + 3, panel_y(area, y) - 7, AT_START, 9,
                        "%s%s", sign > 0 ? "" : "−", scene_name(self, column));
    }
}

nce_status draw_sphere(scene *self)
{
    const map view = make_map(self);
    const panel *area = &view.area;
    double x, y;
    NCE_TRY(scene_grid(self, CELLS));
    for (size_t i = 0; i < 3 * (size_t)CELLS; i++) {
        x = cell_middle(i / 3 % SIDE, area->x_low, area->x_high);
        y = cell_middle(i / 3 / SIDE, area->y_low, area->y_high);
        const double square = x * x + y * y,
                     shrink = hypot(x, y) < area->x_high ? sqrt(1 - square / 4) : NAN;
        self->grid[i] = shrink * (x * view.axes[0][i % 3] + y * view.axes[1][i % 3]) +
                        (1 - square / 2) * view.axes[2][i % 3];
    }
    NCE_TRY(draw_bands(self, area));
    canvas_grey(&self->picture, 0.4);
    canvas_circle(&self->picture, panel_x(area, 0), panel_y(area, 0), area->width / 2);
    cairo_stroke(self->picture.pen);
    for (size_t j = 0; j < 3; j++)
        draw_axis(self, &view, j);
    for (size_t i = 0; i < self->rows; i++) {
        project_row(self, &view, i, &x, &y);
        scene_dot(self, i, panel_x(area, x), panel_y(area, y));
    }
    canvas_text(&self->picture, 300, 510, AT_MIDDLE, 9,
                "an equal-area map, to %.3g° from the mean direction",
                360 / M_PI * asin(area->x_high / 2));
    return NCE_OK;
}
