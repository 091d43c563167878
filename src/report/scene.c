/* Picks the plot of a fit, and gives it the data and the density. */
#include "scene.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

const char *scene_name(const scene *self, size_t column)
{
    return nce_result_text(self->fit, nce_key_columns, column);
}

bool scene_is(const scene *self, size_t column, const char *domain)
{
    const char *own = nce_result_text(self->fit, nce_key_domains, column);
    return strcspn(own, ":") == strlen(domain) && strncmp(own, domain, strlen(domain)) == 0;
}

double scene_radian(const scene *self, size_t column)
{
    return scene_is(self, column, "degrees")
               ? 180 / M_PI
               : scene_is(self, column, "circle") || scene_is(self, column, "radians");
}

double scene_weight(const scene *self, size_t row)
{
    double weight =
        self->weights == SIZE_MAX ? 1 : nce_table_value(self->subject->data, row, self->weights);
    for (size_t j = 0; j < self->cols && j < MOST_SHOWN; j++)
        weight = isnan(nce_table_value(self->subject->data, row, self->columns[j])) ? 0 : weight;
    return weight > 0 ? weight : 0;
}

double scene_value(const scene *self, size_t row, size_t column)
{
    const double radian = scene_radian(self, column),
                 middle =
                     (nce_result_values(self->fit, nce_key_limits)[2 * column] + M_PI) * radian;
    const double value = scene_weight(self, row) > 0
                             ? nce_table_value(self->subject->data, row, self->columns[column])
                             : NAN;
    if (value < self->cutoffs[column][0] || value > self->cutoffs[column][1])
        return NAN;
    return radian > 0 ? middle + remainder(value - middle, 2 * M_PI * radian) : value;
}

void scene_range(const scene *self, size_t column, double *low, double *high)
{
    const double *limits = nce_result_values(self->fit, nce_key_limits) + 2 * column;
    double ends[2] = {NAN, NAN};
    for (size_t i = 0; i < self->rows; i++) {
        ends[0] = fmin(ends[0], scene_value(self, i, column));
        ends[1] = fmax(ends[1], scene_value(self, i, column));
    }
    const double radian = scene_radian(self, column), margin = 0.12 * (ends[1] - ends[0]);
    *low = radian > 0 ? limits[0] * radian : fmax(limits[0], ends[0] - margin);
    *high = radian > 0 ? limits[1] * radian : fmin(limits[1], ends[1] + margin);
}

nce_status scene_grid(scene *self, size_t points)
{
    self->grid = calloc(points, self->cols * sizeof *self->grid);
    return self->grid ? NCE_OK
                      : NCE_FAIL(self->subject->context, NCE_ERROR_MEMORY, "out of memory");
}

nce_status scene_evaluate(scene *self, size_t points)
{
    nce_context *context = self->subject->context;
    const char *names[MOST_SHOWN];
    nce_table *table;
    for (size_t j = 0; j < self->cols; j++)
        names[j] = scene_name(self, j);
    NCE_TRY(
        nce_table_new(context, "the plot", self->grid, NCE_FLOAT64, points, self->cols, &table));
    nce_status status = nce_table_set_column_names(context, table, names);
    status = status == NCE_OK ? nce_predict(context, self->fit, table, &self->model) : status;
    nce_table_free(table);
    return status;
}

void scene_dot(const scene *self, size_t row, double x, double y)
{
    const double cluster =
        self->k > 1 ? nce_result_values(self->subject->prediction, nce_key_cluster)[row] : 0;
    if (isnan(x + y + cluster) || !is_drawn(row, self->rows, 5000))
        return;
    canvas_colour(&self->picture, (size_t)cluster, self->rows > 1500 ? 0.45 : 0.85);
    canvas_circle(&self->picture, x, y, self->rows > 1500 ? 1.1 : 1.9);
    cairo_fill(self->picture.pen);
}

/* The fit names its columns as the table does, or by their numbers. */
size_t find_column(const nce_table *table, const char *name)
{
    if (!nce_table_column_name(table, 0))
        return strtoul(name + 1, NULL, 10);
    size_t found = 0;
    for (size_t j = 0; j < nce_table_columns(table); j++)
        if (nce_compare_words(nce_table_column_name(table, j), name) == 0 &&
            strcmp(nce_table_column_name(table, found), name) != 0)
            found = j;
    return found;
}

static int compare(const void *a, const void *b)
{
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

/* Twice the span of the middle nine tenths, beyond each side of it. */
static void set_cutoffs(scene *self, size_t column)
{
    enum { MOST_SORTED = 2000 };
    double sorted[MOST_SORTED], *cutoffs = self->cutoffs[column];
    size_t count = 0;
    cutoffs[0] = -INFINITY;
    cutoffs[1] = INFINITY;
    for (size_t i = 0; i < self->rows; i += self->rows / MOST_SORTED + 1)
        if (!isnan(scene_value(self, i, column)))
            sorted[count++] = scene_value(self, i, column);
    qsort(sorted, count, sizeof *sorted, compare);
    const double span = count ? sorted[count - 1 - count / 20] - sorted[count / 20] : 0;
    if (span > 0 && scene_radian(self, column) == 0 && !scene_is(self, column, "sphere")) {
        cutoffs[0] = sorted[count / 20] - 2 * span;
        cutoffs[1] = sorted[count - 1 - count / 20] + 2 * span;
    }
}

static nce_status draw(scene *self)
{
    const bool sphere = scene_is(self, 0, "sphere");
    bool smooth = !sphere && !scene_is(self, 0, "simplex");
    for (size_t j = 0; j < self->cols; j++)
        smooth &= !scene_is(self, j, "binary") && !scene_is(self, j, "count") &&
                  !scene_is(self, j, "category");
    const bool graph = !smooth || nce_result_rows(self->fit, nce_key_base_fields);
    if (nce_result_columns(self->fit, nce_key_edges) == 5 && graph && self->cols > 1)
        return nce_result_rows(self->fit, nce_key_alphabet) ? draw_contact_map(self)
                                                            : draw_network(self);
    if (scene_is(self, 0, "category"))
        return NCE_FAIL(self->subject->context, NCE_ERROR_USAGE, "a network needs two columns");
    if ((self->cols == 1 && scene_radian(self, 0) > 0) || (self->cols == 2 && sphere))
        return draw_ring(self);
    if (self->cols == 1)
        return draw_curve(self);
    if (self->cols == 2 && smooth)
        return draw_plane(self);
    return self->cols == 3 && sphere ? draw_sphere(self) : draw_pairs(self);
}

nce_status plot_fit(const subject *self)
{
    if (nce_result_rows(self->fit, nce_key_given) || nce_result_rows(self->fit, nce_key_linear))
        return plot_regression(self);
    const bool sampled = nce_result_rows(self->fit, nce_key_sampling_weights_column);
    const char *weights = nce_result_text(
                   self->fit, sampled ? nce_key_sampling_weights_column : nce_key_weights_column,
                   0),
               *formula = nce_result_text(self->fit, nce_key_logp, 0);
    scene view = {self,
                  self->fit,
                  nce_table_rows(self->data),
                  nce_result_rows(self->fit, nce_key_columns),
                  (size_t)nce_result_number(self->fit, nce_key_k),
                  .weights = weights ? find_column(self->data, weights) : SIZE_MAX};
    const bool shows_rows = !nce_result_rows(self->fit, nce_key_alphabet);
    for (size_t j = 0; shows_rows && j < view.cols && j < MOST_SHOWN; j++)
        view.columns[j] = find_column(self->data, scene_name(&view, j));
    for (size_t j = 0; shows_rows && j < view.cols && j < MOST_SHOWN; j++)
        set_cutoffs(&view, j);
    view.picture = canvas_open(self->format, self->stream, 600, 520);
    const char *model = formula ? (strlen(formula) < 50 ? formula : "the formula")
                                : nce_result_text(self->fit, nce_key_model, 0);
    if (view.k > 1)
        canvas_text(&view.picture, 60, 20, AT_START, 13, "%zu components of %s", view.k, model);
    else
        canvas_text(&view.picture, 60, 20, AT_START, 13, "%s", model);
    if (nce_result_number(self->fit, nce_key_censored_rows) > 0)
        canvas_text(&view.picture, 590, 20, AT_END, 11, "censored rows are drawn at their bounds");
    const nce_status status = draw(&view), closed = canvas_close(self->context, &view.picture);
    nce_result_free(view.model);
    free(view.grid);
    return status == NCE_OK ? closed : status;
}
