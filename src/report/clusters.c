/* The rows on their map, with the clusters' names; and beside it, how sure their assignments are. */
#include "clusters.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_LISTED = 12, MOST_NAMED = 300, BINS = 10, SIDE = 440 };
static const double SURE = 0.8;

static void draw_rows(const canvas *picture, const panel *area, const points *self, bool doubtful)
{
    const double radius = self->rows > 6000 || self->k > MOST_LISTED ? 1.2 : 1.9;
    for (size_t i = 0; i < self->rows; i++) {
        if (isnan(self->cluster[i]) || (confidence(self, i) < SURE) != doubtful ||
            !is_drawn(i, self->rows, MOST_POINTS))
            continue;
        canvas_colour(picture, (size_t)self->cluster[i], doubtful ? 1 : 0.45);
        canvas_circle(picture, panel_x(area, fmin(area->x_high, fmax(area->x_low, self->x[i]))),
                      panel_y(area, fmin(area->y_high, fmax(area->y_low, self->y[i]))), radius);
        cairo_fill_preserve(picture->pen);
        canvas_grey(picture, 0);
        cairo_set_line_width(picture->pen, radius > 1.5 ? 0.7 : 0.3);
        doubtful ? cairo_stroke(picture->pen) : cairo_new_path(picture->pen);
    }
    cairo_set_line_width(picture->pen, 0.7);
}

static void draw_legend(const canvas *picture, const points *self, double left, double top)
{
    size_t doubtful = 0;
    for (size_t i = 0; i < self->rows; i++)
        doubtful += confidence(self, i) < SURE;
    for (size_t c = 0; c < self->k && c < MOST_LISTED; c++) {
        char name[256];
        shorten(picture, cluster_name(self, c), 9, 105, name);
        canvas_colour(picture, c, 1);
        canvas_circle(picture, left, top, 3.5);
        cairo_fill(picture->pen);
        canvas_text(picture, left + 10, top, AT_START, 9, "%s%zu: %.0f rows%s%s",
                    *name ? "" : "cluster ", c, self->sizes[c], *name ? ", " : "", name);
        top += 13;
    }
    if (self->k > MOST_LISTED) {
        canvas_text(picture, left + 10, top, AT_START, 9, "and %zu more, in the same colours",
                    self->k - MOST_LISTED);
        top += 13;
    }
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
            canvas_text(picture, left + area.width / BINS / 2, top - 6, AT_MIDDLE, 6.5, "%.*g",
                        counts[b] < 99 ? 2 : 3, counts[b]);
    }
    panel_axes(picture, &area, "posterior of a row's cluster", "% of rows", true);
}

static bool overlap(const panel *a, const panel *b)
{
    return a->left < b->left + b->width && b->left < a->left + a->width &&
           a->top < b->top + b->height && b->top < a->top + a->height;
}

/* The largest clusters go first, and a name that would cover another is left out. Of many clusters,
 * a name is cut at its first comma. */
static void draw_names(const canvas *picture, const panel *area, const points *self)
{
    const double size = fmax(5.5, fmin(10, 45 / sqrt((double)self->k)));
    panel boxes[MOST_NAMED];
    for (size_t c = 0, count = 0; c < self->k && count < MOST_NAMED; c++) {
        const char *name = cluster_name(self, c);
        char text[256], shown[256];
        snprintf(text, sizeof text, "%.*s", (int)strcspn(name, self->k > MOST_LISTED ? "," : ""),
                 name);
        if (!*text)
            snprintf(text, sizeof text, "%zu", c);
        const double width = shorten(picture, text, size, 13 * size, shown) + 2;
        const double x = panel_x(area, self->middles[2 * c]),
                     y = panel_y(area, self->middles[2 * c + 1]);
        const panel box = {fmax(area->left, fmin(area->left + area->width - width, x - width / 2)),
                           y - 0.6 * size, width, 1.2 * size};
        bool is_free = y > area->top && y < area->top + area->height;
        for (size_t b = 0; b < count; b++)
            is_free &= !overlap(&box, boxes + b);
        if (!is_free)
            continue;
        boxes[count++] = box;
        cairo_set_source_rgba(picture->pen, 1, 1, 1, 0.7);
        canvas_box(picture, box.left, box.top, box.width, box.height);
        canvas_text(picture, box.left + 1, y, AT_START, size, "%s", shown);
    }
}

static void draw_map(const canvas *picture, panel area, const points *self)
{
    find_range(self->x, self->rows, &area.x_low, &area.x_high);
    find_range(self->y, self->rows, &area.y_low, &area.y_high);
    draw_rows(picture, &area, self, false);
    draw_rows(picture, &area, self, true);
    draw_names(picture, &area, self);
    panel_axes(picture, &area,
               self->is_map ? "neighbouring rows lie near each other; long distances mean little"
                            : "first principal axis",
               self->is_map ? "" : "second principal axis", false);
}

nce_status plot_clusters(const subject *self)
{
    const nce_result *rows = self->prediction;
    const double below = topics_height(rows);
    points all;
    NCE_TRY(open_points(self->context, rows, &all));
    canvas picture = canvas_open(self->format, self->stream, 720, SIDE + 75 + below);
    const panel area = {.left = 30, .top = 40, .width = SIDE, .height = SIDE};
    draw_map(&picture, area, &all);
    draw_legend(&picture, &all, 495, 46);
    if (below > 0)
        draw_topics(&picture, rows, &all, SIDE + 85);

    const char *method = nce_result_text(self->fit, nce_key_method, 0);
    const double errors = nce_result_number(rows, nce_key_estimated_errors);
    if (isnan(errors)) {
        canvas_text(&picture, area.left, 20, AT_START, 13, "%zu rows, clustered by %s", all.rows,
                    method);
    } else {
        canvas_text(&picture, area.left, 20, AT_START, 13,
                    "%zu rows, clustered by %s: about %.0f are in the wrong cluster", all.rows,
                    method, errors);
        draw_confidence(
            &picture, (panel){.left = 532, .top = SIDE - 120, .width = 172, .height = 160}, &all);
    }
    free(all.x);
    return canvas_close(self->context, &picture);
}
