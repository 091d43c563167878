/* The rows on their map, with the clusters' names; and beside it, how sure their assignments are.
 */
#include "clusters.h"

#include <math.h>
#include <stdlib.h>

enum { MOST_POINTS = 20000, BINS = 10, TOP = 40, LINE = 13, BARS_HEIGHT = 160 };
static const double SURE = 0.8;

static bool is_doubtful(const points *self, size_t row)
{
    return !isnan(self->errors) && confidence(self, row) < SURE;
}

static void draw_rows(const canvas *picture, const panel *area, const points *self, bool doubtful)
{
    const double radius = self->rows < 300                         ? 3
                          : self->rows > 6000                      ? 1.2
                          : self->k > FEW_CLUSTERS && self->is_map ? 1.6
                                                                   : 1.9;
    cairo_set_line_width(picture->pen, radius > 1.7 ? 0.7 : 0.3);
    for (size_t i = 0; i < self->rows; i++) {
        if (isnan(self->cluster[i]) || is_doubtful(self, i) != doubtful ||
            !is_drawn(i, self->rows, MOST_POINTS))
            continue;
        canvas_colour(picture, (size_t)self->colours[(size_t)self->cluster[i]], doubtful ? 1 : 0.6);
        canvas_circle(picture, panel_x(area, fmin(area->x_high, fmax(area->x_low, self->x[i]))),
                      panel_y(area, fmin(area->y_high, fmax(area->y_low, self->y[i]))), radius);
        cairo_fill_preserve(picture->pen);
        canvas_grey(picture, 0);
        doubtful ? cairo_stroke(picture->pen) : cairo_new_path(picture->pen);
    }
    cairo_set_line_width(picture->pen, 0.7);
}

static void draw_legend(const canvas *picture, const points *self, double left, size_t lines)
{
    double top = TOP + 6;
    size_t doubtful = 0;
    for (size_t c = 0; c < self->k && c < lines; c++) {
        char name[256];
        shorten(picture, cluster_name(self, c), 9, 135, name);
        canvas_colour(picture, (size_t)self->colours[c], 1);
        canvas_circle(picture, left, top, 3.5);
        cairo_fill(picture->pen);
        if (*name)
            canvas_text(picture, left + 10, top, AT_START, 9, "%zu: %s (%.0f)", c, name,
                        self->sizes[c]);
        else
            canvas_text(picture, left + 10, top, AT_START, 9, "cluster %zu: %.0f row%s", c,
                        self->sizes[c], self->sizes[c] == 1 ? "" : "s");
        top += LINE;
    }
    if (self->k > lines) {
        canvas_text(picture, left + 10, top, AT_START, 9, "and %zu more", self->k - lines);
        top += LINE;
    }
    if (isnan(self->errors))
        return;
    for (size_t i = 0; i < self->rows; i++)
        doubtful += is_doubtful(self, i);
    canvas_grey(picture, 0);
    canvas_circle(picture, left, top, 3);
    cairo_stroke(picture->pen);
    canvas_text(picture, left + 10, top, AT_START, 9, "doubtful (posterior < %g): %zu", SURE,
                doubtful);
}

static void draw_confidence(const canvas *picture, panel area, const points *self)
{
    double counts[BINS] = {0};
    area.x_low = self->k == 2 ? 0.5 : 0;
    area.x_high = 1;
    for (size_t i = 0; i < self->rows; i++) {
        const double place = (confidence(self, i) - area.x_low) / (1 - area.x_low);
        if (!isnan(place))
            counts[(size_t)fmax(0, fmin(BINS - 1, place * BINS))] += 100 / (double)self->rows;
    }
    area.y_high = 110;
    for (int b = 0; b < BINS; b++) {
        const double left = area.left + area.width * b / BINS, top = panel_y(&area, counts[b]);
        canvas_grey(picture, 0.55);
        canvas_box(picture, left + 0.5, top, area.width / BINS - 1, panel_y(&area, 0) - top);
        if (counts[b] >= 0.05)
            canvas_text(picture, left + area.width / BINS / 2, top - 6, AT_MIDDLE, 6.5, "%.*f",
                        counts[b] < 9.95, counts[b]);
    }
    panel_axes(picture, &area, "posterior of a row's cluster", "% of rows", true);
}

/* Rows of one or two columns are their own map. */
static void draw_axes(const canvas *picture, panel area, const points *self, const nce_result *fit)
{
    const size_t cols = nce_result_rows(fit, nce_key_centre);
    char names[2][256] = {"first column", "second column"};
    for (size_t j = 0; j < 2 && nce_result_text(fit, nce_key_columns, j); j++)
        shorten(picture, nce_result_text(fit, nce_key_columns, j), 9.5, area.width, names[j]);
    area.y_high = cols == 1 ? area.y_low : area.y_high;
    if (!self->is_map)
        panel_axes(picture, &area, "first principal axis", "second principal axis", false);
    else if (cols <= 2)
        panel_axes(picture, &area, names[0], cols == 2 ? names[1] : "", true);
    else
        panel_axes(picture, &area, "similar rows lie near each other; long distances mean little",
                   "", false);
}

static void draw_title(const canvas *picture, double left, const points *self,
                       const nce_result *fit)
{
    char errors[64] = "";
    double rows = 0;
    for (size_t c = 0; c < self->k; c++)
        rows += self->sizes[c];
    if (isnan(self->errors) && self->k > 1)
        snprintf(errors, sizeof errors, ": the errors are not estimated");
    else if (self->errors < 0.5 && self->k > 1)
        snprintf(errors, sizeof errors, ": likely none is in the wrong one");
    else if (self->errors >= 0.5)
        snprintf(errors, sizeof errors, ": about %.0f %s in the wrong one", round(self->errors),
                 self->errors < 1.5 ? "is" : "are");
    canvas_text(picture, left, 20, AT_START, 13, "%.0f row%s in %zu cluster%s, by %s%s", rows,
                rows == 1 ? "" : "s", self->k, self->k == 1 ? "" : "s",
                nce_result_text(fit, nce_key_method, 0), errors);
}

/* Where the axes have no units, both get one scale. */
static void make_square(panel *area)
{
    const double excess = (area->x_high - area->x_low) - (area->y_high - area->y_low);
    *(excess > 0 ? &area->y_low : &area->x_low) -= fabs(excess) / 2;
    *(excess > 0 ? &area->y_high : &area->x_high) += fabs(excess) / 2;
}

nce_status plot_clusters(const subject *self)
{
    points all;
    NCE_TRY(open_points(self->context, self->prediction, &all));
    const bool has_ticks = all.is_map && nce_result_rows(self->fit, nce_key_centre) <= 2;
    const double side = all.k > FEW_CLUSTERS ? 680 : 440, below = topics_height(self->prediction);
    panel area = {.left = has_ticks ? 55 : 25, .top = TOP, .width = side, .height = side};
    const double right = area.left + side, width = right + 255, bottom = TOP + side;
    canvas picture = canvas_open(self->format, self->stream, width, bottom + 38 + below);
    find_range(all.x, all.rows, &area.x_low, &area.x_high);
    find_range(all.y, all.rows, &area.y_low, &area.y_high);
    if (!has_ticks)
        make_square(&area);
    draw_title(&picture, area.left, &all, self->fit);
    draw_rows(&picture, &area, &all, false);
    draw_rows(&picture, &area, &all, true);
    draw_names(&picture, &area, &all);
    draw_axes(&picture, area, &all, self->fit);
    draw_legend(&picture, &all, right + 22, (size_t)(side - BARS_HEIGHT) / LINE - 3);
    if (!isnan(all.errors) && all.k > 1)
        draw_confidence(&picture, (panel){right + 62, bottom - BARS_HEIGHT, 178, BARS_HEIGHT},
                        &all);
    if (below > 0)
        draw_topics(&picture, &all, bottom + 50, width);
    free(all.x);
    return canvas_close(self->context, &picture);
}
