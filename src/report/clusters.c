/* The rows in the plane that parts the clusters best, or on a map if those are many; and beside it,
 * how sure their assignments are. */
#include "clusters.h"

#include <math.h>
#include <stdlib.h>

enum { MOST_POINTS = 20000, MOST_LISTED = 12, BINS = 10 };
static const double SURE = 0.8;

static double confidence(const points *self, size_t row)
{
    return isnan(self->cluster[row]) ? NAN
                                     : self->posterior[row * self->k + (size_t)self->cluster[row]];
}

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
    for (size_t c = 0; c < self->k && c < MOST_LISTED; c++) {
        canvas_colour(picture, c, 1);
        canvas_circle(picture, left, top, 3.5);
        cairo_fill(picture->pen);
        canvas_text(picture, left + 10, top, AT_START, 9, "cluster %zu: %.0f rows", c,
                    self->sizes[c]);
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
                self->doubtful);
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

static void draw_plane(const canvas *picture, panel area, const points *self)
{
    find_range(self->x, self->rows, &area.x_low, &area.x_high);
    find_range(self->y, self->rows, &area.y_low, &area.y_high);
    draw_rows(picture, &area, self, false);
    draw_rows(picture, &area, self, true);
    panel_axes(picture, &area,
               self->k > 1 ? "first contrast between the clusters" : "first principal axis",
               self->k > 2 ? "second contrast" : "a principal axis", false);
}

static void draw_map(const canvas *picture, panel area, const points *self, const disc *discs)
{
    for (const disc *one = discs; one < discs + self->k; one++) {
        area.x_low = fmin(area.x_low, one->x - one->radius - 0.3);
        area.x_high = fmax(area.x_high, one->x + one->radius + 0.3);
        area.y_low = fmin(area.y_low, one->y - one->radius - 0.3);
        area.y_high = fmax(area.y_high, one->y + one->radius + 0.3);
    }
    draw_rows(picture, &area, self, false);
    draw_rows(picture, &area, self, true);
    for (size_t c = 0; c < self->k; c++)
        canvas_text(picture, panel_x(&area, discs[c].x), panel_y(&area, discs[c].y), AT_MIDDLE,
                    fmin(10, 66 / sqrt((double)self->k)), "%zu", c);
    panel_axes(picture, &area, "like clusters lie near each other, and untypical rows at the rim",
               "", false);
}

/* There are `discs` for a map. */
static nce_status draw(const subject *self, points all, const disc *discs)
{
    const nce_result *rows = self->prediction;
    const double below = topics_height(rows);
    canvas picture = canvas_open(self->format, self->stream, 720, 440 + below);
    const panel area = {.left = 30, .top = 40, .width = 440, .height = 365};
    discs ? draw_map(&picture, area, &all, discs) : draw_plane(&picture, area, &all);
    draw_legend(&picture, &all, 495, 46);
    if (below > 0)
        draw_topics(&picture, rows, &all, 450);

    const char *method = nce_result_text(self->fit, nce_key_method, 0);
    const double errors = nce_result_number(rows, nce_key_estimated_errors);
    if (isnan(errors)) {
        canvas_text(&picture, area.left, 20, AT_START, 13, "%zu rows, clustered by %s", all.rows,
                    method);
    } else {
        canvas_text(&picture, area.left, 20, AT_START, 13,
                    "%zu rows, clustered by %s: about %.0f are in the wrong cluster", all.rows,
                    method, errors);
        draw_confidence(&picture, (panel){.left = 532, .top = 245, .width = 172, .height = 160},
                        &all);
    }
    return canvas_close(self->context, &picture);
}

nce_status plot_clusters(const subject *self)
{
    const nce_result *rows = self->prediction;
    points all = {
        nce_result_rows(rows, nce_key_cluster),   nce_result_columns(rows, nce_key_posterior),
        nce_result_values(rows, nce_key_view_x),  nce_result_values(rows, nce_key_view_y),
        nce_result_values(rows, nce_key_cluster), nce_result_values(rows, nce_key_posterior),
        nce_result_values(rows, nce_key_outlier)};
    const bool mapped =
        all.k > MOST_LISTED && all.outlier && nce_result_rows(self->fit, nce_key_centres) == all.k;
    double *room = all.sizes = calloc(all.k + (mapped ? 2 * all.rows : 0), sizeof *room);
    disc *discs = calloc(all.k, sizeof *discs);
    for (size_t i = 0; room && i < all.rows; i++) {
        if (confidence(&all, i) < SURE)
            all.doubtful++;
        if (all.cluster[i] >= 0)
            all.sizes[(size_t)all.cluster[i]] += 1;
    }
    if (room && discs && mapped) {
        double *x = room + all.k, *y = x + all.rows;
        map_clusters(self->fit, &all, discs, x, y);
        all.x = x;
        all.y = y;
    }
    nce_status status = NCE_ERROR_MEMORY;
    if (room && discs)
        status = draw(self, all, mapped ? discs : NULL);
    else
        nce_context_set_message(self->context, "out of memory");
    free(room);
    free(discs);
    return status;
}
