/* What each state is: its power by channel, on a head if the channels are electrodes of the 10-10
 * system; and its spectrum, over those of the others. */
#include "canvas.h"
#include "plots.h"
#include "text.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

enum { IN_A_ROW = 4, CARD_WIDTH = 178, CARD_HEIGHT = 250, MOST_CARDS = 16, MOST_NAMED = 24 };
static const double RADIUS = 48;

/* The place of the label's first electrode, with the nose up, and 1 at the ring through Fpz and
 * Oz. Each row of electrodes runs from the midline to that ring. */
static bool place_of(const char *label, double *x, double *y)
{
    static const struct {
        const char *letters;
        int row;
    } rows[] = {{"Fp", 4}, {"AF", 3}, {"FC", 1}, {"FT", 1}, {"CP", -1}, {"TP", -1}, {"PO", -3},
                {"F", 2},  {"C", 0},  {"T", 0},  {"P", -2}, {"O", -4},  {"I", -5}};
    label += strncasecmp(label, "EEG ", 4) == 0 ? 4 : 0;
    size_t r = 0;
    while (r < sizeof rows / sizeof *rows &&
           strncasecmp(label, rows[r].letters, strlen(rows[r].letters)) != 0)
        r++;
    if (r == sizeof rows / sizeof *rows)
        return false;
    const char *rest = label + strlen(rows[r].letters);
    long number = *rest >= '1' && *rest <= '9' ? strtol(rest, NULL, 10) : 0;
    int row = rows[r].row;
    if (number > 10 || (!number && *rest != 'z' && *rest != 'Z'))
        return false;
    if (strcmp(rows[r].letters, "T") == 0 && number >= 3 && number <= 6) { /* the old names */
        row = number > 4 ? -2 : 0;
        number = 8 - number % 2;
    }
    const long column = (number + 1) / 2;
    const double out = abs(row) >= 4 ? number > 0 : (double)column / 4, angle = row * M_PI / 10;
    *x = (number % 2 ? -out : out) * cos(angle);
    *y = row / 4.0 + out * out * (sin(angle) - row / 4.0);
    return true;
}

static bool is_on_a_head(const nce_result *fit)
{
    double x, y;
    for (size_t j = 0; nce_result_text(fit, nce_key_channels, j); j++)
        if (!place_of(nce_result_text(fit, nce_key_channels, j), &x, &y))
            return false;
    return true;
}

/* In doublings. */
static double contrast_of(const subject *self, size_t state, size_t channel)
{
    const double value = log2(relative_power(self->prediction, state, channel));
    return isfinite(value) ? value : 0;
}

/* From −1 to 1. `extent` has the greatest contrast below the mean, and that above. */
static double depth_of(const subject *self, size_t state, size_t channel, const double extent[2])
{
    const double contrast = contrast_of(self, state, channel);
    return contrast / extent[contrast > 0];
}

static void set_colour(const canvas *picture, double share)
{
    const double depth = fmin(1, fabs(share)),
                 *end = share > 0 ? (double[]){0.7, 0.09, 0.17} : (double[]){0.13, 0.4, 0.67};
    cairo_set_source_rgb(picture->pen, 0.96 + depth * (end[0] - 0.96),
                         0.96 + depth * (end[1] - 0.96), 0.96 + depth * (end[2] - 0.96));
}

static void draw_head(const canvas *picture, const subject *self, size_t state, double x, double y,
                      const double extent[2])
{
    const size_t cols = nce_result_columns(self->prediction, nce_key_power);
    canvas_grey(picture, 0.4);
    canvas_circle(picture, x, y, 1.15 * RADIUS);
    cairo_move_to(picture->pen, x - 7, y - 1.14 * RADIUS);
    cairo_rel_line_to(picture->pen, 7, -7);
    cairo_rel_line_to(picture->pen, 7, 7);
    cairo_stroke(picture->pen);
    for (size_t j = 0; j < cols; j++) {
        double across = 0, up = 0;
        place_of(nce_result_text(self->fit, nce_key_channels, j), &across, &up);
        canvas_circle(picture, x + RADIUS * across, y - RADIUS * up, cols > 32 ? 5.3 : 8);
        set_colour(picture, depth_of(self, state, j, extent));
        cairo_fill_preserve(picture->pen);
        canvas_grey(picture, 0.75);
        cairo_stroke(picture->pen);
    }
}

static void draw_bars(const canvas *picture, const subject *self, size_t state, panel area,
                      const double extent[2])
{
    const size_t cols = nce_result_columns(self->prediction, nce_key_power);
    const double height = area.height / (double)cols, middle = area.left + area.width / 2;
    for (size_t j = 0; j < cols; j++) {
        const double share = depth_of(self, state, j, extent), top = area.top + height * (double)j;
        set_colour(picture, copysign(0.8, share));
        canvas_box(picture, middle, top, share * area.width / 2,
                   height * (cols > MOST_NAMED ? 1 : 0.8));
        if (cols <= MOST_NAMED || j % (cols / 6) == 0)
            canvas_text(picture, area.left - 3, top + height / 2, AT_END,
                        fmax(4.5, fmin(7, height)), "%.10s",
                        nce_result_text(self->fit, nce_key_channels, j));
    }
    canvas_grey(picture, 0.4);
    canvas_box(picture, middle - 0.25, area.top, 0.5, area.height);
}

static void draw_spectra(const canvas *picture, const nce_result *prediction, size_t state,
                         panel area)
{
    const size_t k = nce_result_rows(prediction, nce_key_spectra),
                 count = nce_result_columns(prediction, nce_key_spectra);
    const double *frequencies = nce_result_values(prediction, nce_key_frequencies),
                 *spectra = nce_result_values(prediction, nce_key_spectra);
    area.x_low = *frequencies;
    area.x_high = frequencies[count - 1];
    for (size_t t = 0; t < k * count; t++)
        area.y_high = fmax(area.y_high, 1.05 * spectra[t]);
    for (size_t step = 1; step <= k; step++) { /* its own comes last */
        const size_t c = (state + step) % k;
        for (size_t f = 0; f < count; f++)
            cairo_line_to(picture->pen, panel_x(&area, frequencies[f]),
                          panel_y(&area, fmax(0, spectra[c * count + f])));
        c == state ? canvas_colour(picture, c, 1) : canvas_grey(picture, 0.8);
        cairo_set_line_width(picture->pen, c == state ? 1.8 : 0.7);
        cairo_stroke(picture->pen);
    }
    cairo_set_line_width(picture->pen, 0.7);
    area.y_high = area.y_low;
    panel_axes(picture, &area, "Hz", "", true);
}

static size_t count_cards(const nce_result *prediction)
{
    const size_t k = nce_result_rows(prediction, nce_key_power);
    return k < MOST_CARDS ? k : MOST_CARDS;
}

double state_cards_height(const nce_result *prediction)
{
    return 24 + CARD_HEIGHT * ceil((double)count_cards(prediction) / IN_A_ROW);
}

void draw_state_cards(const canvas *picture, const subject *self, double top)
{
    const size_t count = count_cards(self->prediction),
                 cols = nce_result_columns(self->prediction, nce_key_power);
    double extent[2] = {0.25, 0.25};
    for (size_t t = 0; t < count * cols; t++) {
        const double contrast = contrast_of(self, t / cols, t % cols);
        extent[contrast > 0] = fmax(extent[contrast > 0], fabs(contrast));
    }
    canvas_text(
        picture, 60, top, AT_START, 9.5,
        "Power by channel, from %.2g (blue) to %.2g (red) times its mean; and the spectrum, "
        "over those of the other states",
        exp2(-extent[0]), exp2(extent[1]));
    for (size_t c = 0; c < count; c++) {
        const size_t row = c / IN_A_ROW;
        const double x = 60 + CARD_WIDTH * (double)(c % IN_A_ROW),
                     y = top + 22 + CARD_HEIGHT * (double)row;
        canvas_colour(picture, c, 1);
        canvas_box(picture, x, y - 4, 8, 8);
        canvas_text(picture, x + 12, y, AT_START, 9.5, "state %zu", c);
        if (is_on_a_head(self->fit))
            draw_head(picture, self, c, x + 70, y + 70, extent);
        else
            draw_bars(picture, self, c, (panel){x + 25, y + 10, 115, 118}, extent);
        draw_spectra(picture, self->prediction, c, (panel){x, y + 136, 140, 66});
    }
}
