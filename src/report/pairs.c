/* Pairs of the first columns: the data over a sample from the model. */
#include "scene.h"

#include <math.h>

enum { SAMPLE_ROWS = 3000 };

static double gap_between_values(const scene *self, size_t column)
{
    const double *limits = nce_result_values(self->fit, nce_key_limits) + 2 * column;
    return scene_is(self, column, "binary") ? limits[1] - limits[0]
                                            : scene_is(self, column, "count");
}

/* Spreads the rows that share a discrete value evenly over a square. */
static double jitter(const scene *self, size_t row, size_t column, bool upright)
{
    const double share = fmod((double)row * (upright ? 0.5698402910 : 0.7548776662), 1);
    return 0.7 * (share - 0.5) * gap_between_values(self, column);
}

static void draw_pair(const scene *self, panel area, size_t across, size_t up, bool lowest)
{
    scene_range(self, across, &area.x_low, &area.x_high);
    scene_range(self, up, &area.y_low, &area.y_high);
    area.x_low -= gap_between_values(self, across) / 2;
    area.x_high += gap_between_values(self, across) / 2;
    area.y_low -= gap_between_values(self, up) / 2;
    area.y_high += gap_between_values(self, up) / 2;
    const double *sample = self->model ? nce_result_values(self->model, nce_key_values) : NULL;
    canvas_grey(&self->picture, 0.78);
    for (size_t i = 0; sample && i < SAMPLE_ROWS; i++) {
        const double x = sample[i * self->cols + across] + jitter(self, i, across, false);
        const double y = sample[i * self->cols + up] + jitter(self, i, up, true);
        if (x > area.x_low && x < area.x_high && y > area.y_low && y < area.y_high)
            canvas_circle(&self->picture, panel_x(&area, x), panel_y(&area, y), 1.3);
    }
    cairo_fill(self->picture.pen);
    for (size_t i = 0; i < self->rows; i++)
        scene_dot(
            self, i,
            panel_x(&area,
                    scene_value(self, i, across) + jitter(self, i + SAMPLE_ROWS, across, false)),
            panel_y(&area, scene_value(self, i, up) + jitter(self, i + SAMPLE_ROWS, up, true)));
    panel_axes(&self->picture, &area, lowest ? scene_name(self, across) : "",
               across ? "" : scene_name(self, up), true);
}

nce_status draw_pairs(scene *self)
{
    const nce_status status =
        nce_sample(self->subject->context, self->fit, SAMPLE_ROWS, &self->model);
    NCE_TRY(status == NCE_ERROR_INPUT ? NCE_OK : status);
    const size_t side = (self->cols < MOST_SHOWN ? self->cols : MOST_SHOWN) - 1;
    const double across = 540 / (double)side, down = 455 / (double)side;
    for (size_t i = 0; i < side; i++)
        for (size_t j = 0; j <= i; j++)
            draw_pair(
                self,
                (panel){65 + across * (double)j, 50 + down * (double)i, across - 38, down - 26}, j,
                i + 1, i + 1 == side);
    canvas_text(&self->picture, 567, 39, AT_END, 9, "%s%s",
                self->model ? "the data, over a sample from the model in grey"
                            : "the data; the model cannot be sampled",
                self->cols > MOST_SHOWN ? " (the first columns)" : "");
    return NCE_OK;
}
