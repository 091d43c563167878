#include "canvas.h"

#include <cairo-ft.h>
#include <cairo-svg.h>
#include <dlfcn.h>
#include <limits.h>
#include <math.h>
#include <stdarg.h>
#include <string.h>
#include <unistd.h>

enum { PIXELS_PER_POINT = 2 };

/* The stream keeps a failure, and whoever commits it reports that. */
static cairo_status_t write_bytes(void *stream, const unsigned char *bytes, unsigned length)
{
    fwrite(bytes, 1, length, stream);
    return CAIRO_STATUS_SUCCESS;
}

/* The wheel has a font beside this library, for systems that have none. Given a file, cairo does
 * not make Fontconfig read its settings, which may be missing too. */
static bool use_bundled_font(cairo_t *pen)
{
    static const char name[] = "DejaVuSans.ttf";
    Dl_info library;
    const char *slash = dladdr(name, &library) ? strrchr(library.dli_fname, '/') : NULL;
    if (!slash)
        return false;
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%.*s/%s", (int)(slash - library.dli_fname), library.dli_fname,
             name);
    if (access(path, R_OK) != 0)
        return false;
    FcPattern *pattern = FcPatternBuild(NULL, FC_FILE, FcTypeString, path, FC_INDEX, FcTypeInteger,
                                        0, FC_HINT_STYLE, FcTypeInteger, FC_HINT_SLIGHT, NULL);
    if (!pattern)
        return false;
    cairo_font_face_t *face = cairo_ft_font_face_create_for_pattern(pattern);
    cairo_set_font_face(pen, face);
    cairo_font_face_destroy(face);
    FcPatternDestroy(pattern);
    return true;
}

canvas canvas_open(const char *format, FILE *stream, double width, double height)
{
    canvas self = {.stream = stream};
    if (strcmp(format, "svg") == 0) {
        self.surface = cairo_svg_surface_create_for_stream(write_bytes, stream, width, height);
    } else {
        self.surface = cairo_image_surface_create(CAIRO_FORMAT_RGB24, (int)width * PIXELS_PER_POINT,
                                                  (int)height * PIXELS_PER_POINT);
        cairo_surface_set_device_scale(self.surface, PIXELS_PER_POINT, PIXELS_PER_POINT);
    }
    self.pen = cairo_create(self.surface);
    canvas_grey(&self, 1);
    cairo_paint(self.pen);
    if (!use_bundled_font(self.pen))
        cairo_select_font_face(self.pen, "sans-serif", CAIRO_FONT_SLANT_NORMAL,
                               CAIRO_FONT_WEIGHT_NORMAL);
    cairo_set_line_width(self.pen, 0.7);
    return self;
}

nce_status canvas_close(nce_context *context, canvas *self)
{
    cairo_status_t status = cairo_status(self->pen);
    cairo_destroy(self->pen);
    if (!status && cairo_surface_get_type(self->surface) == CAIRO_SURFACE_TYPE_IMAGE)
        status = cairo_surface_write_to_png_stream(self->surface, write_bytes, self->stream);
    cairo_surface_finish(self->surface);
    cairo_surface_destroy(self->surface);
    if (status)
        return NCE_FAIL(context, NCE_ERROR_SYSTEM, "cannot draw the plot: %s",
                        cairo_status_to_string(status));
    return NCE_OK;
}

/* The first seven are Okabe and Ito's. */
void canvas_colour(const canvas *self, size_t series, double opacity)
{
    static const unsigned colours[] = {0x0072b2, 0xe69f00, 0x009e73, 0xcc79a7, 0x56b4e9, 0xd55e00,
                                       0xd9cc2e, 0x6a3d9a, 0x8c564b, 0x7f7f7f, 0x9acd32, 0x882255};
    const unsigned colour = colours[series % (sizeof colours / sizeof *colours)];
    cairo_set_source_rgba(self->pen, (colour >> 16) / 255.0, (colour >> 8 & 255) / 255.0,
                          (colour & 255) / 255.0, opacity);
}

void canvas_grey(const canvas *self, double level)
{
    cairo_set_source_rgb(self->pen, level, level, level);
}

/* Cairo would spoil the pen over a stray byte, or one of Unicode's noncharacters. */
void make_drawable(char *text)
{
    for (char *at = text; *(at += nce_utf8_length(at));)
        *at = '?';
    for (unsigned char *at = (unsigned char *)text; *at; at++) {
        const size_t length = *at == 0xef ? 3 : *at >= 0xf0 && (at[1] & 15) == 15 ? 4 : 0;
        if (length && ((at[length - 2] == 0xbf && at[length - 1] >= 0xbe) ||
                       (length == 3 && at[1] == 0xb7 && at[2] >= 0x90 && at[2] < 0xb0)))
            memset(at, '?', length);
        *at = *at < ' ' ? ' ' : *at;
    }
}

void canvas_text(const canvas *self, double x, double y, anchor where, double size,
                 const char *format, ...)
{
    char text[1024];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    make_drawable(text);
    cairo_text_extents_t extents;
    cairo_set_font_size(self->pen, size);
    cairo_text_extents(self->pen, text, &extents);
    canvas_grey(self, 0.15);
    cairo_move_to(self->pen, x - extents.x_advance * (int)where / 2, y + 0.36 * size);
    cairo_show_text(self->pen, text);
    cairo_new_path(self->pen);
}

void canvas_box(const canvas *self, double x, double y, double width, double height)
{
    cairo_rectangle(self->pen, x, y, width, height);
    cairo_fill(self->pen);
}

void canvas_circle(const canvas *self, double x, double y, double radius)
{
    cairo_new_sub_path(self->pen);
    cairo_arc(self->pen, x, y, radius, 0, 2 * M_PI);
}

bool is_drawn(size_t row, size_t rows, size_t most)
{
    return fmod((double)row * 0.6180339887498949, 1) * (double)rows <= (double)most;
}

/* Each round leaves out what is over six deviations from the mean of the last. */
void find_range(const double *values, size_t count, double *low, double *high)
{
    double mean = 0, reach = INFINITY;
    for (int round = 0; round < 4; round++) {
        double kept = 0, sum = 0, squares = 0;
        *low = *high = NAN;
        for (size_t i = 0; i < count; i++)
            if (fabs(values[i] - mean) <= reach) {
                *low = fmin(*low, values[i]);
                *high = fmax(*high, values[i]);
                kept += 1;
                sum += values[i] - mean;
                squares += pow(values[i] - mean, 2);
            }
        mean += sum / kept;
        reach = 6 * sqrt(fmax(0, squares / kept - pow(sum / kept, 2))) + 1e-9 * fabs(mean);
    }
    const double margin = *high > *low ? 0.05 * (*high - *low) : 1;
    *low -= margin;
    *high += margin;
}

double panel_x(const panel *self, double value)
{
    return self->left + self->width * (value - self->x_low) / (self->x_high - self->x_low);
}

double panel_y(const panel *self, double value)
{
    return self->top + self->height * (self->y_high - value) / (self->y_high - self->y_low);
}

static void draw_ticks(const canvas *picture, const panel *self, bool upright)
{
    const double low = upright ? self->y_low : self->x_low,
                 high = upright ? self->y_high : self->x_high;
    const double unit = pow(10, floor(log10((high - low) / 3))), units = (high - low) / unit;
    const double step = unit * (units > 15 ? 5 : units > 7 ? 2 : 1), first = ceil(low / step);
    for (int i = 0; i < 12 && (first + i) * step <= high + 1e-9 * step; i++) {
        const double value = (first + i) * step + 0.0;
        const double x = upright ? self->left : panel_x(self, value);
        const double y = upright ? panel_y(self, value) : self->top + self->height;
        canvas_grey(picture, 0.5);
        cairo_move_to(picture->pen, x, y);
        cairo_rel_line_to(picture->pen, upright ? -3 : 0, upright ? 0 : 3);
        cairo_stroke(picture->pen);
        canvas_text(picture, upright ? x - 5 : x, upright ? y : y + 10,
                    upright ? AT_END : AT_MIDDLE, 8, "%g", value);
    }
}

void panel_axes(const canvas *picture, const panel *self, const char *x_label, const char *y_label,
                bool ticked)
{
    canvas_grey(picture, 0.5);
    cairo_rectangle(picture->pen, self->left, self->top, self->width, self->height);
    cairo_stroke(picture->pen);
    if (ticked) {
        if (self->x_high > self->x_low)
            draw_ticks(picture, self, false);
        if (self->y_high > self->y_low)
            draw_ticks(picture, self, true);
    }
    canvas_text(picture, self->left + self->width / 2,
                self->top + self->height + (ticked ? 25 : 12), AT_MIDDLE, 9.5, "%s", x_label);
    cairo_save(picture->pen);
    cairo_translate(picture->pen, self->left - (ticked ? 40 : 12), self->top + self->height / 2);
    cairo_rotate(picture->pen, -M_PI / 2);
    canvas_text(picture, 0, 0, AT_MIDDLE, 9.5, "%s", y_label);
    cairo_restore(picture->pen);
}

static cairo_surface_t *surface_of(const nce_table *photo)
{
    const size_t height = nce_table_rows(photo), width = nce_table_columns(photo) / 3;
    cairo_surface_t *surface =
        cairo_image_surface_create(CAIRO_FORMAT_RGB24, (int)width, (int)height);
    unsigned char *bytes = cairo_image_surface_get_data(surface);
    for (size_t i = 0; bytes && i < height; i++) {
        uint32_t *line = (uint32_t *)(bytes + i * (size_t)cairo_image_surface_get_stride(surface));
        for (size_t j = 0; j < 3 * width; j++)
            line[j / 3] = line[j / 3] << 8 | (uint8_t)nce_table_value(photo, i, j);
    }
    cairo_surface_mark_dirty(surface);
    return surface;
}

void canvas_photo(const canvas *self, const nce_table *photo, double left, double top, double side)
{
    cairo_surface_t *surface = surface_of(photo);
    const double width = cairo_image_surface_get_width(surface),
                 height = cairo_image_surface_get_height(surface);
    const double scale = side / fmax(1, fmax(width, height));
    cairo_save(self->pen);
    cairo_translate(self->pen, left + side / 2, top + side / 2);
    cairo_scale(self->pen, scale, scale);
    cairo_set_source_surface(self->pen, surface, -width / 2, -height / 2);
    cairo_pattern_set_extend(cairo_get_source(self->pen), CAIRO_EXTEND_PAD);
    canvas_box(self, -width / 2, -height / 2, width, height);
    cairo_restore(self->pen);
    cairo_surface_destroy(surface);
}
