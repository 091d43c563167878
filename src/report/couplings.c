/* An Ising model's spins on a circle, joined by their strongest couplings: of a mixture, those of
 * its largest component. Spins stand in the order of the couplings' leading eigenvector, so that
 * blocs stay together. */
#include "scene.h"

#include <math.h>

static const double MIDDLE_X = 300, MIDDLE_Y = 272, RADIUS = 165;
enum { EDGES_A_SPIN = 4 };

static double coupling(const scene *self, size_t a, size_t b)
{
    const size_t low = a < b ? a : b, high = a < b ? b : a, d = self->cols;
    return a == b ? 0
                  : nce_result_values(
                        self->fit,
                        nce_key_estimates)[d + low * (2 * d - low - 1) / 2 + high - low - 1];
}

/* Power iteration, among vectors that sum to zero. The shift makes the largest eigenvalue lead. */
static void find_angles(const scene *self, double *angles, double *vector)
{
    const size_t d = self->cols;
    double shift = 1e-9;
    for (size_t i = 0; i < d * d; i++)
        shift += fabs(coupling(self, i / d, i % d)) / (double)d;
    for (size_t a = 0; a < d; a++)
        vector[a] = sin((double)a + 1);
    for (int step = 0; step < 300; step++) {
        double mean = 0, largest = 1e-300;
        for (size_t a = 0; a < d; a++) {
            angles[a] = shift * vector[a];
            for (size_t b = 0; b < d; b++)
                angles[a] += coupling(self, a, b) * vector[b];
            mean += angles[a] / (double)d;
            largest = fmax(largest, fabs(angles[a]));
        }
        for (size_t a = 0; a < d; a++)
            vector[a] = (angles[a] - mean) / largest;
    }
    for (size_t a = 0; a < d; a++) {
        angles[a] = M_PI_2 + M_PI / (double)d;
        for (size_t b = 0; b < d; b++)
            angles[a] += vector[b] < vector[a] || (vector[b] == vector[a] && b < a)
                             ? 2 * M_PI / (double)d
                             : 0;
    }
}

/* The least size that lets few enough couplings through. */
static double find_threshold(const scene *self, double largest)
{
    double threshold = largest;
    for (size_t count = 0; count < EDGES_A_SPIN * self->cols && threshold > largest / 100;) {
        threshold *= 0.95;
        count = 0;
        for (size_t a = 0; a < self->cols; a++)
            for (size_t b = 0; b < a; b++)
                count += fabs(coupling(self, a, b)) >= threshold;
    }
    return threshold;
}

static void draw_spin(const scene *self, size_t spin, double angle)
{
    const bool left = cos(angle) < 0;
    cairo_t *pen = self->picture.pen;
    cairo_save(pen);
    cairo_translate(pen, MIDDLE_X + RADIUS * cos(angle), MIDDLE_Y + RADIUS * sin(angle));
    canvas_grey(&self->picture, 0.2);
    canvas_circle(&self->picture, 0, 0, self->cols > 30 ? 2 : 4);
    cairo_fill(pen);
    cairo_rotate(pen, left ? angle + M_PI : angle);
    canvas_text(&self->picture, left ? -7 : 7, 0, left ? AT_END : AT_START,
                self->cols > 30 ? 5.5 : 10, "%s", scene_name(self, spin));
    cairo_restore(pen);
}

nce_status draw_couplings(scene *self)
{
    const size_t d = self->cols;
    NCE_TRY(scene_grid(self, 2));
    double *angles = self->grid, largest = 1e-300;
    find_angles(self, angles, angles + d);
    for (size_t i = 0; i < d * d; i++)
        largest = fmax(largest, fabs(coupling(self, i / d, i % d)));
    const double threshold = find_threshold(self, largest);
    cairo_t *pen = self->picture.pen;
    for (size_t a = 0; a < d; a++)
        for (size_t b = 0; b < a; b++) {
            const double size = fabs(coupling(self, a, b));
            if (size < threshold)
                continue;
            canvas_colour(&self->picture, coupling(self, a, b) < 0, 0.25 + 0.6 * size / largest);
            cairo_set_line_width(pen, 0.2 + (d > 30 ? 1.5 : 6) * size / largest);
            const double ax = RADIUS * cos(angles[a]), ay = RADIUS * sin(angles[a]);
            const double bx = RADIUS * cos(angles[b]), by = RADIUS * sin(angles[b]);
            cairo_move_to(pen, MIDDLE_X + ax, MIDDLE_Y + ay);
            cairo_curve_to(pen, MIDDLE_X + 0.7 * ax, MIDDLE_Y + 0.7 * ay, MIDDLE_X + 0.7 * bx,
                           MIDDLE_Y + 0.7 * by, MIDDLE_X + bx, MIDDLE_Y + by);
            cairo_stroke(pen);
        }
    for (size_t a = 0; a < d; a++)
        draw_spin(self, a, angles[a]);
    canvas_text(&self->picture, 570, 20, AT_END, 9, "blue: J > 0; orange: J < 0");
    canvas_text(&self->picture, 570, 33, AT_END, 9, "|J| from %.2g to %.2g", threshold, largest);
    return NCE_OK;
}
