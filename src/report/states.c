/* The states along time, what each is, and two pictures: the posterior against its previous value,
 * and the histogram of states. */
#include "canvas.h"
#include "plots.h"

#include <math.h>
#include <string.h>

enum {
    WIDTH = 760,
    STRIP = 86,
    MOST_STRIPS = 8,
    MOST_POINTS = 6000,
    MOST_DRAWN = 64,
    LOWER = 270,
    LONGEST_NAME = 110
};

typedef struct time_course {
    const char *name;
    size_t number;
    size_t samples, k;
    const double *time, *state, *posterior;
    double rate;
} time_course;

static time_course course_of(const nce_result *prediction, size_t recording)
{
    const double *samples = nce_result_values(prediction, nce_key_samples);
    const size_t k = nce_result_columns(prediction, nce_key_posterior);
    size_t first = 0;
    for (size_t r = 0; r < recording; r++)
        first += (size_t)samples[r];
    return (time_course){nce_result_text(prediction, nce_key_recordings, recording),
                         recording + 1,
                         (size_t)samples[recording],
                         k,
                         nce_result_values(prediction, nce_key_time) + first,
                         nce_result_values(prediction, nce_key_cluster) + first,
                         nce_result_values(prediction, nce_key_posterior) + first * k,
                         nce_result_values(prediction, nce_key_rates)[recording]};
}

/* As many of its last folders as fit. */
static const char *tail_of(const char *path)
{
    while (strlen(path) > LONGEST_NAME && strchr(path, '/'))
        path = strchr(path, '/') + 1;
    return path;
}

/* Each column of the strip stacks the states' shares of its samples. What was left out stays white.
 */
static void draw_strip(const canvas *picture, panel area, const time_course *self)
{
    area.x_high = self->time[self->samples - 1] + 1 / self->rate;
    area.y_high = 100;
    const size_t columns = (size_t)fmin(area.width, (double)self->samples);
    cairo_set_antialias(picture->pen, CAIRO_ANTIALIAS_NONE);
    for (size_t x = 0, i = 0; x < columns; x++) {
        double counts[MOST_DRAWN] = {0}, total = 0, below = 0;
        for (; i < self->samples && self->time[i] * (double)columns < area.x_high * (double)(x + 1);
             i++, total++)
            if (self->state[i] < MOST_DRAWN)
                counts[(size_t)self->state[i]]++;
        for (size_t c = 0; c < MOST_DRAWN; below += counts[c++]) {
            if (counts[c] == 0)
                continue;
            canvas_colour(picture, c, 1);
            canvas_box(picture, area.left + area.width * (double)x / (double)columns,
                       panel_y(&area, 100 * below / total), area.width / (double)columns,
                       -area.height * counts[c] / total);
        }
    }
    cairo_set_antialias(picture->pen, CAIRO_ANTIALIAS_DEFAULT);
    area.y_high = area.y_low; /* the strip needs no ticks there */
    panel_axes(picture, &area, "", "states", true);
    canvas_text(picture, area.left, area.top - 8, AT_START, 9.5, "%zu: %s", self->number,
                tail_of(self->name));
    canvas_text(picture, area.left + area.width + 6, area.top + area.height + 10, AT_START, 8,
                " s");
}

/* Neighbours are one step of the working rate apart. */
static void draw_pairs(const canvas *picture, const panel *area, const time_course *self,
                       double rate, size_t most)
{
    const size_t lag = (size_t)fmax(1, round(self->rate / rate));
    canvas_colour(picture, 0, 0.25);
    for (size_t i = lag; i < self->samples; i++) {
        const double before = self->posterior[(i - lag) * self->k],
                     now = self->posterior[i * self->k];
        if (isnan(before + now) || !is_drawn(i, self->samples, most))
            continue;
        canvas_circle(picture, panel_x(area, before), panel_y(area, now), 1.2);
        cairo_fill(picture->pen);
    }
}

/* A bar for each recording, within each state. */
static void draw_histogram(const canvas *picture, panel area, const nce_result *prediction,
                           size_t count)
{
    const size_t k = nce_result_columns(prediction, nce_key_shares);
    const double *shares = nce_result_values(prediction, nce_key_shares);
    area.x_low = -0.5;
    area.x_high = (double)k - 0.5;
    for (size_t i = 0; i < count * k; i++)
        area.y_high = fmax(area.y_high, 105 * shares[i]);
    for (size_t r = 0; r < count; r++) {
        const double width = 0.8 * area.width / (double)(k * count),
                     shade = 0.25 + 0.6 * (double)r / (double)count;
        const double line = area.top + 6 + 26 * (double)r, side = area.left + area.width + 12;
        canvas_grey(picture, shade);
        for (size_t c = 0; c < k; c++)
            cairo_rectangle(picture->pen, panel_x(&area, (double)c - 0.4) + width * (double)r,
                            panel_y(&area, 0), width,
                            -area.height * 100 * shares[r * k + c] / area.y_high);
        canvas_box(picture, side, line - 4, 8, 8);
        canvas_text(picture, side + 12, line, AT_START, 8, "recording %zu", r + 1);
        canvas_text(picture, side + 12, line + 10, AT_START, 8, "entropy %.2f bits",
                    nce_result_values(prediction, nce_key_entropy)[r]);
    }
    for (size_t c = 0; c < k; c++) {
        canvas_colour(picture, c, 1);
        canvas_box(picture, panel_x(&area, (double)c - 0.4), panel_y(&area, 0) + 2,
                   0.8 * area.width / (double)k, 4);
        if (c % (k / 16 + 1) == 0)
            canvas_text(picture, panel_x(&area, (double)c), panel_y(&area, 0) + 13, AT_MIDDLE, 8,
                        "%zu", c);
    }
    area.x_high = area.x_low; /* it has its own labels */
    panel_axes(picture, &area, "state", "% of the time", true);
}

static nce_status plot_none(const subject *self)
{
    canvas picture = canvas_open(self->format, self->stream, WIDTH, 70);
    canvas_text(&picture, 60, 22, AT_START, 13, "No states");
    canvas_text(&picture, 60, 46, AT_START, 9.5,
                "Those that were found do not carry over to stretches that the fit did not see.");
    return canvas_close(self->context, &picture);
}

nce_status plot_states(const subject *self)
{
    if (nce_result_number(self->fit, nce_key_k) == 1 &&
        !isnan(nce_result_number(self->fit, nce_key_carry_over)))
        return plot_none(self);
    const nce_result *prediction = self->prediction;
    const size_t all = nce_result_rows(prediction, nce_key_recordings),
                 count = all < MOST_STRIPS ? all : MOST_STRIPS;
    const double cards = 52 + STRIP * (double)count, below = cards + state_cards_height(prediction);
    canvas picture = canvas_open(self->format, self->stream, WIDTH, below + LOWER);
    canvas_text(&picture, 60, 18, AT_START, 13, "%zu states, clustered by %s%s",
                nce_result_columns(prediction, nce_key_shares),
                nce_result_text(self->fit, nce_key_method, 0),
                count < all ? ": the first recordings" : "");
    const panel pairs = {60, below, 220, 220, -0.03, 1.03, -0.03, 1.03};
    for (size_t r = 0; r < count; r++) {
        const time_course recording = course_of(prediction, r);
        draw_strip(&picture, (panel){60, 50 + STRIP * (double)r, WIDTH - 90, STRIP - 38},
                   &recording);
        draw_pairs(&picture, &pairs, &recording, nce_result_number(self->fit, nce_key_rate),
                   MOST_POINTS / count);
    }
    draw_state_cards(&picture, self, cards);
    panel_axes(&picture, &pairs, "posterior of state 0 at t − 1", "posterior of state 0 at t",
               true);
    canvas_text(&picture, pairs.left, below - 8, AT_START, 9.5, "lag-1 correlation %.3f",
                nce_result_values(prediction, nce_key_lag1_correlation)[all]);
    draw_histogram(&picture, (panel){350, below, 260, 220}, prediction, count);
    return canvas_close(self->context, &picture);
}
