/* A regression: each response with its mean and its band, and beside it the quantile residuals. */
#include "scene.h"

#include <math.h>
#include <stdlib.h>

enum { MOST_RESPONSES = 3, MOST_DOTS = 4000 };
static const double ROW_HEIGHT = 380;

typedef struct point {
    double x, y, mean, lower, upper, residual;
} point;

typedef struct view {
    const subject *subject;
    nce_result *found;
    canvas picture;
    const char *covariate; /* if there is just one, and it holds numbers */
    point *points;
    double *values; /* room for two of each row */
    size_t count;
} view;

static int by_x(const void *first, const void *second)
{
    const point *a = first, *b = second;
    return (a->x > b->x) - (a->x < b->x);
}

static int by_residual(const void *first, const void *second)
{
    const point *a = first, *b = second;
    return (a->residual > b->residual) - (a->residual < b->residual);
}

static double response_at(const view *self, size_t response, size_t column, size_t row)
{
    const char *word = nce_table_text(self->subject->data, row, column),
               *one = nce_result_text(self->subject->fit, nce_key_levels, 2 * response + 1);
    return word && one && *one ? nce_compare_words(word, one) == 0
                               : nce_table_value(self->subject->data, row, column);
}

/* An angle is unwound, so that it follows its mean. */
static void gather(view *self, size_t response)
{
    const nce_table *data = self->subject->data;
    const scene columns = {self->subject, self->subject->fit};
    const size_t responses = nce_result_columns(self->found, nce_key_mean),
                 column = find_column(data, scene_name(&columns, response));
    const size_t across = self->covariate ? find_column(data, self->covariate) : 0;
    const double turn = 2 * M_PI * scene_radian(&columns, response);
    self->count = 0;
    for (size_t i = 0, at = response; i < nce_table_rows(data); i++, at += responses) {
        const double mean = nce_result_values(self->found, nce_key_mean)[at],
                     lower = nce_result_values(self->found, nce_key_lower)[at],
                     upper = nce_result_values(self->found, nce_key_upper)[at];
        const point one = {self->covariate ? nce_table_value(data, i, across)
                           : isnan(mean)   ? (lower + upper) / 2
                                           : mean,
                           response_at(self, response, column, i),
                           mean,
                           lower,
                           upper,
                           nce_result_values(self->found, nce_key_residuals)[at]};
        if (!isnan(one.x + one.y + one.residual))
            self->points[self->count++] = one;
    }
    qsort(self->points, self->count, sizeof *self->points, by_x);
    for (point *one = self->points; turn > 0 && one < self->points + self->count; one++) {
        const double shift = one > self->points && self->covariate
                                 ? turn * round((one[-1].mean - one->mean) / turn)
                                 : 0;
        one->lower += shift;
        one->upper += shift;
        one->mean += shift;
        one->y = one->mean + remainder(one->y - one->mean, turn);
    }
}

static void clip_to(const view *self, const panel *area)
{
    cairo_save(self->picture.pen);
    cairo_rectangle(self->picture.pen, area->left, area->top, area->width, area->height);
    cairo_clip(self->picture.pen);
}

static void dot(const view *self, const panel *area, double x, double y)
{
    canvas_grey(&self->picture, self->count > 1500 ? 0.4 : 0.2);
    canvas_circle(&self->picture, panel_x(area, x), panel_y(area, y), self->count > 1500 ? 1 : 1.8);
    cairo_fill(self->picture.pen);
}

/* The range of the values, with a margin. */
static void span(const double *values, size_t count, double *low, double *high)
{
    *low = *high = *values;
    for (size_t i = 0; i < count; i++) {
        *low = fmin(*low, values[i]);
        *high = fmax(*high, values[i]);
    }
    const double margin = *high > *low ? (*high - *low) / 25 : 1;
    *low -= margin;
    *high += margin;
}

static void draw_band(const view *self, panel area, const char *name)
{
    cairo_t *pen = self->picture.pen;
    const point *points = self->points;
    const size_t n = self->count, step = n / MOST_DOTS + 1;
    span((double[]){points[0].x, points[n - 1].x}, 2, &area.x_low, &area.x_high);
    for (size_t i = 0; i < n; i++) {
        self->values[2 * i] = fmin(points[i].y, points[i].lower);
        self->values[2 * i + 1] = fmax(points[i].y, points[i].upper);
    }
    span(self->values, 2 * n, &area.y_low, &area.y_high);
    clip_to(self, &area);
    for (size_t i = 0; i < 2 * n; i += step) {
        const point *one = &points[i < n ? i : 2 * n - 1 - i];
        cairo_line_to(pen, panel_x(&area, one->x), panel_y(&area, i < n ? one->lower : one->upper));
    }
    canvas_colour(&self->picture, 0, 0.2);
    cairo_fill(pen);
    for (size_t i = 0; i < n; i++)
        if (is_drawn(i, n, MOST_DOTS))
            dot(self, &area, points[i].x, points[i].y);
    for (size_t i = 0; i < n; i += step)
        if (!isnan(points[i].mean))
            cairo_line_to(pen, panel_x(&area, points[i].x), panel_y(&area, points[i].mean));
    canvas_colour(&self->picture, 0, 1);
    cairo_set_line_width(pen, 2);
    cairo_stroke(pen);
    cairo_restore(pen);
    panel_axes(&self->picture, &area, self->covariate ? self->covariate : "fitted mean", name,
               true);
    canvas_text(&self->picture, area.left, area.top - 12, AT_START, 11,
                "The mean, and the band that should hold %g%% of the rows",
                100 * nce_result_number(self->subject->fit, nce_key_level));
}

static void draw_residuals(const view *self, panel area)
{
    const size_t n = self->count;
    qsort(self->points, n, sizeof *self->points, by_residual);
    const double reach = 0.4 + nce_interval_width(self->found, 1 - 0.75 / ((double)n + 0.25));
    area.x_low = -reach;
    area.x_high = reach;
    area.y_low = fmin(-reach, self->points[0].residual - 0.3);
    area.y_high = fmax(reach, self->points[n - 1].residual + 0.3);
    canvas_colour(&self->picture, 0, 1);
    cairo_move_to(self->picture.pen, panel_x(&area, -reach), panel_y(&area, -reach));
    cairo_line_to(self->picture.pen, panel_x(&area, reach), panel_y(&area, reach));
    cairo_stroke(self->picture.pen);
    for (size_t i = 0; i < n; i++) {
        const double side = 2 * ((double)i + 0.625) / ((double)n + 0.25) - 1;
        if (fabs(side) > 0.99 || is_drawn(i, n, MOST_DOTS))
            dot(self, &area, copysign(nce_interval_width(self->found, fabs(side)), side),
                self->points[i].residual);
    }
    panel_axes(&self->picture, &area, "normal quantile", "quantile residual", true);
    canvas_text(&self->picture, area.left, area.top - 12, AT_START, 11,
                "Under the model, these lie on the line");
}

static nce_status draw(view *self)
{
    const subject *about = self->subject;
    const size_t all = nce_result_columns(self->found, nce_key_mean),
                 responses = all < MOST_RESPONSES ? all : MOST_RESPONSES;
    if (!self->points || !self->values)
        return NCE_FAIL(about->context, NCE_ERROR_MEMORY, "out of memory");
    if (!all)
        return NCE_FAIL(
            about->context, NCE_ERROR_USAGE,
            "a categorical response has no mean to plot; nce predict gives its probabilities");
    if (!nce_result_values(self->found, nce_key_residuals))
        return NCE_FAIL(about->context, NCE_ERROR_INPUT,
                        "%s: the plot of a regression needs its responses",
                        nce_table_name(about->data));
    if (nce_result_rows(about->fit, nce_key_given) == 1 &&
        !nce_result_rows(about->fit, nce_key_categories))
        self->covariate = nce_result_text(about->fit, nce_key_given, 0);
    self->picture = canvas_open(about->format, about->stream, 900, ROW_HEIGHT * (double)responses);
    for (size_t r = 0; r < responses; r++) {
        const double top = 35 + ROW_HEIGHT * (double)r;
        gather(self, r);
        if (!self->count)
            continue;
        draw_band(self, (panel){70, top, 440, 290},
                  nce_result_text(self->found, nce_key_columns, r));
        draw_residuals(self, (panel){585, top, 290, 290});
    }
    return canvas_close(about->context, &self->picture);
}

nce_status plot_regression(const subject *self)
{
    view state = {self};
    NCE_TRY(nce_predict(self->context, self->fit, self->data, &state.found));
    state.points = calloc(nce_table_rows(self->data), sizeof *state.points);
    state.values = calloc(nce_table_rows(self->data), 2 * sizeof *state.values);
    const nce_status status = draw(&state);
    free(state.points);
    free(state.values);
    nce_result_free(state.found);
    return status;
}
