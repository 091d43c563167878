/* A picture, as PNG or SVG, with the few marks that our plots are made of. Sizes are in points. */
#ifndef NCE_REPORT_CANVAS_H
#define NCE_REPORT_CANVAS_H

#include <cairo.h>
#include <nce/context.h>
#include <nce/table.h>
#include <stdio.h>

typedef struct canvas {
    cairo_surface_t *surface;
    cairo_t *pen;
    FILE *stream;
} canvas;

/* A rectangle of the canvas, and the values at its sides. */
typedef struct panel {
    double left, top, width, height;
    double x_low, x_high, y_low, y_high;
} panel;

typedef enum anchor { AT_START, AT_MIDDLE, AT_END } anchor;

canvas canvas_open(const char *format, FILE *stream, double width, double height);
nce_status canvas_close(nce_context *context, canvas *self);

/* The colour of a series, safe for colour-blind readers. */
void canvas_colour(const canvas *self, size_t series, double opacity);
void canvas_grey(const canvas *self, double level);
/* Replaces what cannot be drawn on one line. canvas_text does so itself. */
void make_drawable(char *text);
void canvas_text(const canvas *self, double x, double y, anchor where, double size,
                 const char *format, ...) __attribute__((format(printf, 6, 7)));
/* Fills a rectangle, with whatever else is in the path. */
void canvas_box(const canvas *self, double x, double y, double width, double height);
/* Adds a circle to the path. */
void canvas_circle(const canvas *self, double x, double y, double radius);

/* Fits a table like that of nce_read_photo into a square. */
void canvas_photo(const canvas *self, const nce_table *photo, double left, double top, double side);

/* Picks about `most` of the rows, in no pattern that the rows could share. */
bool is_drawn(size_t row, size_t rows, size_t most);
/* The range of the values without far outliers, with a margin. */
void find_range(const double *values, size_t count, double *low, double *high);
double panel_x(const panel *self, double value);
double panel_y(const panel *self, double value);
/* The frame and its labels, with ticks at round values if `ticked`, on each axis that has a range.
 */
void panel_axes(const canvas *picture, const panel *self, const char *x_label, const char *y_label,
                bool ticked);

#endif
