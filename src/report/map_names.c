/* The clusters' names on the map, each where it hides the fewest rows. */
#include "clusters.h"

#include <math.h>
#include <string.h>

enum { MOST_NAMED = 300, COUNTED_ROWS = 4000 };

static bool overlap(const panel *a, const panel *b)
{
    return a->left < b->left + b->width && b->left < a->left + a->width &&
           a->top < b->top + b->height && b->top < a->top + a->height;
}

/* The number, and as many whole keywords as fit. Returns the width. */
static double make_name(const canvas *picture, const points *self, size_t cluster, double size,
                        char shown[256])
{
    const double room = size * (self->k > FEW_CLUSTERS ? 11.5 : 16);
    const char *name = cluster_name(self, cluster);
    char text[256];
    snprintf(text, sizeof text, "%zu%s%s", cluster, *name ? ": " : "", name);
    for (char *comma; (comma = strrchr(text, ',')) != NULL; *comma = '\0')
        if (shorten(picture, text, size, INFINITY, shown) < room)
            break;
    return shorten(picture, text, size, 16 * size, shown);
}

static double count_hidden(const panel *area, const points *self, const panel *box)
{
    double count = 0;
    for (size_t i = 0; i < self->rows; i += 1 + self->rows / COUNTED_ROWS)
        count += overlap(box, &(panel){panel_x(area, self->x[i]), panel_y(area, self->y[i])});
    return count;
}

/* Tries the middle of the cluster, and then places above and below it. Each step away must uncover
 * a tenth of the cluster. Returns false if all are taken. */
static bool place_name(const panel *area, const points *self, size_t cluster, const panel *taken,
                       size_t count, panel *box)
{
    static const double steps[] = {0, -1, 1, -1.5, 1.5, -2, 2};
    const double x = panel_x(area, self->middles[2 * cluster]),
                 y = panel_y(area, self->middles[2 * cluster + 1]),
                 toll = 0.1 * self->sizes[cluster] / (1 + floor((double)self->rows / COUNTED_ROWS));
    double least = INFINITY;
    panel tried = *box;
    tried.left = fmax(area->left, fmin(area->left + area->width - box->width, x - box->width / 2));
    for (const double *step = steps; step < steps + sizeof steps / sizeof *steps; step++) {
        tried.top = y + (*step - 0.5) * box->height;
        bool is_free = tried.top > area->top && tried.top + box->height < area->top + area->height;
        for (size_t t = 0; t < count; t++)
            is_free &= !overlap(&tried, taken + t);
        const double cost =
            is_free ? count_hidden(area, self, &tried) + toll * fabs(*step) : INFINITY;
        *box = cost < least ? tried : *box;
        least = fmin(least, cost);
    }
    return isfinite(least);
}

/* The largest clusters go first, and a name that would cover another is left out. */
void draw_names(const canvas *picture, const panel *area, const points *self)
{
    const double size = fmax(6, fmin(10, 62 / sqrt((double)self->k)));
    panel boxes[MOST_NAMED];
    for (size_t c = 0, count = 0; self->k > 1 && c < self->k && count < MOST_NAMED; c++) {
        char shown[256];
        panel box = {.width = make_name(picture, self, c, size, shown) + 4, .height = 1.3 * size};
        if (!place_name(area, self, c, boxes, count, &box))
            continue;
        boxes[count++] = box;
        cairo_set_source_rgba(picture->pen, 1, 1, 1, 0.85);
        canvas_box(picture, box.left, box.top, box.width, box.height);
        canvas_colour(picture, (size_t)self->colours[c], 0.2);
        canvas_box(picture, box.left, box.top, box.width, box.height);
        canvas_text(picture, box.left + 2, box.top + box.height / 2, AT_START, size, "%s", shown);
    }
}
