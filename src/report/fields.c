/* A field: the data's map, one simulation beside it, and for points the L function. */
#include "plots.h"

#include <math.h>
#include <string.h>

enum { MOST_DOTS = 20000, MOST_PIXELS = 4000, MOST_IN_LEGEND = 10 };
static const double SIDE = 330, WIDE = 760, LEFT = 64, TOP = 52, GAP = 78, CURVE = 240;

typedef struct view {
    const nce_result *fit;
    canvas picture;
    panel frame;
    bool is_pattern, is_grid;
    double low, high; /* of the values */
    size_t kinds;     /* of marks or categories; 0 for numbers */
} view;

static size_t count_of(const nce_result *fit, const char *key, size_t cols)
{
    return nce_result_values(fit, key) && nce_result_columns(fit, key) == cols
               ? nce_result_rows(fit, key)
               : 0;
}

static void widen(const nce_result *fit, const char *key, size_t column, double *low, double *high)
{
    for (size_t i = 0, count = count_of(fit, key, 3); i < count; i++) {
        *low = fmin(*low, nce_result_values(fit, key)[3 * i + column]);
        *high = fmax(*high, nce_result_values(fit, key)[3 * i + column]);
    }
}

/* A map keeps its shape. */
static void measure(view *self)
{
    double low[] = {INFINITY, INFINITY, INFINITY}, high[] = {-INFINITY, -INFINITY, -INFINITY};
    for (size_t j = 0; j < 3; j++) {
        widen(self->fit, self->is_pattern ? nce_key_window : nce_key_data_map, j, low + j,
              high + j);
        if (!self->is_pattern)
            widen(self->fit, nce_key_simulated_map, j, low + j, high + j);
        const double margin = j == 2 || self->is_pattern ? 0
                              : self->is_grid            ? 0.5
                                                         : 0.1 * (high[j] - low[j]) + 1e-9;
        low[j] -= margin;
        high[j] += margin;
    }
    const double shape = self->is_pattern || self->is_grid ? (high[0] - low[0]) / (high[1] - low[1])
                                                           : 1,
                 width = shape > 2.2 ? WIDE : fmax(60, SIDE * fmin(1, 1.4 * shape));
    self->frame = (panel){LEFT,   TOP,     width,  fmin(1.4 * SIDE, fmax(30, width / shape)),
                          low[0], high[0], low[1], high[1]};
    self->low = low[2];
    self->high = high[2];
}

/* Numbers run from pale to dark blue. A gap is orange. */
static void colour_value(const view *self, double value)
{
    const double share = (value - self->low) / (self->high - self->low);
    if (self->kinds && !isnan(value))
        canvas_colour(&self->picture, (size_t)value, 1);
    else if (!isnan(value))
        cairo_set_source_rgb(self->picture.pen, 0.87 - 0.85 * share, 0.92 - 0.7 * share,
                             0.97 - 0.5 * share);
    else
        self->kinds ? canvas_grey(&self->picture, 0.85)
                    : cairo_set_source_rgb(self->picture.pen, 0.98, 0.72, 0.35);
}

/* As an image, so that a million cells make a small file. */
static void draw_cells(const view *self, const panel *frame, const double *map, size_t count)
{
    const double spans[] = {frame->x_high - frame->x_low, frame->y_high - frame->y_low},
                 sides[] = {fmin(spans[0], MOST_PIXELS), fmin(spans[1], MOST_PIXELS)};
    cairo_surface_t *image =
        cairo_image_surface_create(CAIRO_FORMAT_ARGB32, (int)round(sides[0]), (int)round(sides[1]));
    view inner = *self;
    cairo_t *pen = self->picture.pen;
    inner.picture.pen = cairo_create(image);
    for (const double *cell = map; cell < map + 3 * count; cell += 3) {
        colour_value(&inner, cell[2]);
        canvas_box(&inner.picture, floor((cell[0] - frame->x_low) / spans[0] * sides[0]),
                   floor((frame->y_high - cell[1]) / spans[1] * sides[1]), 1, 1);
    }
    cairo_destroy(inner.picture.pen);
    cairo_save(pen);
    cairo_translate(pen, frame->left, frame->top);
    cairo_scale(pen, frame->width / sides[0], frame->height / sides[1]);
    cairo_set_source_surface(pen, image, 0, 0);
    cairo_pattern_set_filter(cairo_get_source(pen),
                             sides[0] > frame->width ? CAIRO_FILTER_GOOD : CAIRO_FILTER_NEAREST);
    cairo_paint(pen);
    cairo_restore(pen);
    cairo_surface_destroy(image);
}

static void draw_window(const view *self, const panel *frame)
{
    const double *corner = nce_result_values(self->fit, nce_key_window);
    cairo_t *pen = self->picture.pen;
    for (size_t c = 0; c < count_of(self->fit, nce_key_window, 3); c++, corner += 3) {
        if (c == 0 || corner[2] != corner[-1])
            cairo_new_sub_path(pen);
        cairo_line_to(pen, panel_x(frame, corner[0]), panel_y(frame, corner[1]));
    }
    canvas_grey(&self->picture, 0.95);
    cairo_set_fill_rule(pen, CAIRO_FILL_RULE_EVEN_ODD);
    cairo_fill(pen);
    cairo_set_fill_rule(pen, CAIRO_FILL_RULE_WINDING);
}

/* Areas have no map, so each is drawn against its neighbours, and those of few values are shaken.
 */
static void draw_map(const view *self, const panel *frame, const char *key, const char *title)
{
    const size_t count = count_of(self->fit, key, 3);
    const double *map = nce_result_values(self->fit, key),
                 radius = fmax(0.5, fmin(2.6, 45 / sqrt((double)count + 1)));
    const char *domain = nce_result_text(self->fit, nce_key_domains, 0),
               *response = nce_result_text(self->fit, nce_key_columns, 0);
    const double shake =
        !self->is_pattern && domain && strchr("bc", *domain) && strcmp(domain, "circle") != 0 ? 0.06
                                                                                              : 0;
    if (self->is_pattern)
        draw_window(self, frame);
    if (self->is_grid)
        draw_cells(self, frame, map, count);
    for (size_t i = 0; !self->is_grid && i < count; i++) {
        if (!is_drawn(i, count, MOST_DOTS) || isnan(map[3 * i] + map[3 * i + 1]))
            continue;
        canvas_colour(&self->picture, self->is_pattern ? (size_t)map[3 * i + 2] : 0,
                      self->is_pattern ? 1 : 0.4);
        canvas_circle(&self->picture,
                      panel_x(frame, map[3 * i]) +
                          shake * frame->width * (fmod(0.755 * (double)i, 1) - 0.5),
                      panel_y(frame, map[3 * i + 1]) +
                          shake * frame->height * (fmod(0.5698 * (double)i, 1) - 0.5),
                      radius);
        cairo_fill(self->picture.pen);
    }
    panel_axes(&self->picture, frame,
               self->is_grid      ? nce_result_text(self->fit, nce_key_map_axes, 0)
               : self->is_pattern ? "x"
                                  : "the neighbours' mean",
               self->is_grid      ? nce_result_text(self->fit, nce_key_map_axes, 1)
               : self->is_pattern ? "y"
               : response         ? response
                                  : "",
               true);
    canvas_grey(&self->picture, 0);
    canvas_text(&self->picture, frame->left, frame->top - 8, AT_START, 12, "%s", title);
}

static void draw_legend(const view *self)
{
    const char *key = self->is_pattern ? nce_key_mark_values : nce_key_categories;
    const bool has_gaps = nce_result_rows(self->fit, nce_key_missing_cells);
    const size_t count = self->kinds ? self->kinds : self->is_grid ? 2 : 0;
    for (size_t c = 0; count && c < count + has_gaps && c < MOST_IN_LEGEND; c++) {
        const double value = c == count    ? NAN
                             : self->kinds ? (double)c
                             : c           ? self->high
                                           : self->low,
                     x = LEFT + 78 * (double)c;
        const char *word = c == count
                               ? "missing"
                               : nce_result_text(self->fit, self->kinds ? key : nce_key_levels, c);
        colour_value(self, value);
        canvas_box(&self->picture, x, 10, 10, 10);
        canvas_grey(&self->picture, 0);
        word &&*word ? canvas_text(&self->picture, x + 14, 19, AT_START, 10, "%.12s", word)
                     : canvas_text(&self->picture, x + 14, 19, AT_START, 10, "%.4g", value);
    }
}

static void trace(const view *self, const panel *frame, size_t column, bool backwards)
{
    const size_t count = count_of(self->fit, nce_key_envelope, 5);
    for (size_t t = 0; t < count; t++) {
        const double *row =
            nce_result_values(self->fit, nce_key_envelope) + 5 * (backwards ? count - 1 - t : t);
        cairo_line_to(self->picture.pen, panel_x(frame, *row), panel_y(frame, row[column] - *row));
    }
}

static void draw_envelope(const view *self, panel frame)
{
    const double *rows = nce_result_values(self->fit, nce_key_envelope);
    const canvas *picture = &self->picture;
    for (size_t t = 0; t < 5 * count_of(self->fit, nce_key_envelope, 5); t++) {
        frame.x_high = rows[t / 5 * 5];
        frame.y_low = fmin(frame.y_low, 1.1 * (rows[t] - frame.x_high));
        frame.y_high = fmax(frame.y_high, 1.1 * (rows[t] - frame.x_high));
    }
    trace(self, &frame, 2, false);
    trace(self, &frame, 4, true);
    canvas_grey(picture, 0.85);
    cairo_fill(picture->pen);
    for (size_t column = 3; column < 4; column -= 2) {
        trace(self, &frame, column, false);
        column == 1 ? canvas_colour(picture, 0, 1) : canvas_grey(picture, 0.5);
        cairo_set_line_width(picture->pen, column == 1 ? 2 : 1);
        cairo_stroke(picture->pen);
    }
    cairo_set_line_width(picture->pen, 1);
    panel_axes(picture, &frame, "distance r", "L(r) − r", true);
    canvas_grey(picture, 0);
    canvas_text(picture, frame.left, frame.top - 8, AT_START, 12,
                "The data (blue) among %.0f simulations (grey, %s)",
                nce_result_number(self->fit, nce_key_simulations),
                nce_result_number(self->fit, nce_key_simulations) >= 39 ? "95% at each r"
                                                                        : "their range");
}

nce_status plot_field(const subject *asked)
{
    const nce_result *fit = asked->fit;
    view self = {fit, .is_pattern = count_of(fit, nce_key_window, 3),
                 nce_result_text(fit, nce_key_map_axes, 1)};
    if (!count_of(fit, nce_key_data_map, 3))
        return NCE_FAIL(asked->context, NCE_ERROR_USAGE,
                        "a model file holds no map, so a field is drawn as it is fitted");
    const double *counts = nce_result_values(fit, nce_key_category_counts);
    const bool has_draw = nce_result_rows(fit, nce_key_simulations),
               has_curve = count_of(fit, nce_key_envelope, 5);
    self.kinds = self.is_pattern          ? nce_result_rows(fit, nce_key_mark_values)
                 : counts && self.is_grid ? (size_t)*counts
                                          : 0;
    measure(&self);
    panel second = self.frame;
    if (has_draw && second.width == WIDE)
        second.top += second.height + GAP;
    else if (has_draw)
        second.left += fmax(second.width, 120) + GAP;
    const double right = fmax(second.left + fmax(second.width, 190), LEFT + 1.4 * SIDE),
                 bottom = second.top + second.height;
    self.picture = canvas_open(asked->format, asked->stream, right + 24,
                               bottom + 50 + has_curve * (GAP + CURVE));
    draw_map(&self, &self.frame, nce_key_data_map, "The data");
    if (has_draw)
        draw_map(&self, &second, nce_key_simulated_map,
                 nce_result_number(fit, nce_key_margin) > 0 ? "A simulation, with the data's margin"
                                                            : "A simulation");
    if (has_curve)
        draw_envelope(&self, (panel){LEFT, bottom + GAP, right - LEFT, CURVE});
    draw_legend(&self);
    return canvas_close(asked->context, &self.picture);
}
