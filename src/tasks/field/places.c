/* Tables of places: points, a window's corners, and a grid of covariates. */
#include "core/linalg.h"
#include "tasks/field/field.h"

#include <stdlib.h>
#include <string.h>

static const double MOST_NODES = 2e8, OFF_GRID = 0.1; /* the second in steps */

/* A table with no names has them first. */
nce_status nce_find_places(nce_context *context, const nce_table *table, size_t columns[2])
{
    NCE_TRY(nce_table_require_rows(context, table));
    for (size_t axis = 0; axis < 2; axis++) {
        columns[axis] = axis;
        if (nce_table_column_name(table, 0) || table->cols < 2)
            NCE_TRY(nce_table_find(context, table, axis ? "y" : "x", columns + axis));
        NCE_TRY(nce_table_require_numbers(context, table, columns[axis]));
        for (size_t i = 0; i < table->rows; i++)
            NCE_TRY(nce_table_require_finite(context, table, i, columns[axis]));
    }
    return NCE_OK;
}

/* The values may have been rounded, so the steps between them are counted one gap at a time. */
static void measure_axis(double *values, size_t count, nce_raster *raster, size_t axis)
{
    qsort(values, count, sizeof *values, nce_compare_doubles);
    const double span = values[count - 1] - *values;
    double least = INFINITY, steps = 0;
    for (size_t i = 1; i < count; i++)
        least = values[i] - values[i - 1] > 1e-6 * span ? fmin(least, values[i] - values[i - 1])
                                                        : least;
    for (size_t i = 1; i < count; i++)
        steps += round((values[i] - values[i - 1]) /
                       (steps > 8 ? (values[i - 1] - *values) / steps : least));
    raster->first[axis] = *values;
    raster->step[axis] = span / steps;
    raster->count[axis] = (size_t)steps + 1;
}

nce_status nce_read_raster(nce_context *context, const nce_table *table, nce_raster *raster,
                           uint32_t **rows)
{
    size_t columns[2];
    double *values;
    NCE_TRY(nce_find_places(context, table, columns));
    NCE_NEW(context, values, table->rows);
    for (size_t axis = 0; axis < 2; axis++) {
        for (size_t i = 0; i < table->rows; i++)
            values[i] = nce_table_value(table, i, columns[axis]);
        measure_axis(values, table->rows, raster, axis);
    }
    const double nodes = (double)raster->count[0] * (double)raster->count[1];
    if (raster->count[0] < 2 || raster->count[1] < 2 ||
        nodes > fmin(MOST_NODES, 1000 * (double)table->rows))
        return NCE_FAIL(
            context, NCE_ERROR_INPUT,
            "%s: covariates need a regular grid of x and y, with two nodes or more each way",
            table->name);
    NCE_NEW(context, *rows, (size_t)nodes);
    for (size_t i = 0; i < table->rows; i++) {
        const double place[] = {nce_table_value(table, i, columns[0]),
                                nce_table_value(table, i, columns[1])};
        for (size_t axis = 0; axis < 2; axis++)
            if (fabs(remainder((place[axis] - raster->first[axis]) / raster->step[axis], 1)) >
                OFF_GRID)
                return NCE_FAIL(
                    context, NCE_ERROR_INPUT,
                    "%s: row %zu has %s = %.10g, which is off a regular grid with steps of %g",
                    table->name, i + 1, axis ? "y" : "x", place[axis], raster->step[axis]);
        uint32_t *own = *rows + nce_raster_node(raster, place[0], place[1]);
        if (*own)
            return NCE_FAIL(context, NCE_ERROR_INPUT,
                            "%s: rows %u and %zu are the same node of the grid", table->name, *own,
                            i + 1);
        *own = (uint32_t)i + 1;
    }
    return NCE_OK;
}

static nce_status read_box(nce_context *context, const char *text, nce_window *window)
{
    const char **sides;
    size_t count;
    nce_box box;
    bool is_sound = true;
    NCE_TRY(nce_split(context, text, &sides, &count));
    for (size_t axis = 0; axis < 2 && count == 2; axis++) {
        double ends[2] = {0};
        is_sound = is_sound && nce_read_ends(sides[axis], ends) == 2 &&
                   isfinite(ends[1] - ends[0]) && ends[0] < ends[1];
        box.low[axis] = ends[0];
        box.high[axis] = ends[1];
    }
    if (is_sound && count == 2)
        return nce_window_of_box(context, box, window);
    return NCE_FAIL(
        context, NCE_ERROR_USAGE,
        "--window is the ranges of x and y, as in 0..96,0..100, or a file of corners; not '%.60s'",
        text);
}

static nce_status read_corners(nce_context *context, const nce_table *table, nce_window *window)
{
    size_t columns[2];
    NCE_TRY(nce_find_places(context, table, columns));
    if (table->cols > 3)
        return NCE_FAIL(
            context, NCE_ERROR_INPUT,
            "%s has %zu columns, and a window has x, y, and perhaps one that numbers its rings",
            table->name, table->cols);
    NCE_NEW(context, window->corners, window->count = table->rows);
    for (size_t i = 0, began = 0, ring = 3 - columns[0] - columns[1]; i < table->rows; i++) {
        const bool ends = i + 1 == table->rows ||
                          (table->cols == 3 &&
                           nce_table_value(table, i, ring) != nce_table_value(table, i + 1, ring));
        for (size_t axis = 0; axis < 2; axis++)
            window->corners[i][axis] = nce_table_value(table, i, columns[axis]);
        window->corners[i][2] = i ? window->corners[i - 1][2] + (began == i) : 0;
        if (ends && i < began + 2)
            return NCE_FAIL(context, NCE_ERROR_INPUT,
                            "%s: the ring that begins in row %zu has under three corners%s",
                            table->name, began + 1,
                            table->cols == 3 ? "; the third column tells the rings apart" : "");
        began = ends ? i + 1 : began;
    }
    nce_window_measure(window);
    return NCE_OK;
}

nce_status nce_read_window(nce_context *context, const nce_fit_options *options, nce_window *window)
{
    *window = (nce_window){0};
    if (options->corners)
        return read_corners(context, options->corners, window);
    if (options->window)
        return read_box(context, options->window, window);
    if (!options->like)
        return NCE_OK;
    double *corners;
    window->count = nce_result_rows(options->like, nce_key_window);
    NCE_TRY(nce_saved_values(context, options->like, nce_key_window, nce_max(3, window->count), 3,
                             &corners));
    window->corners = (double(*)[3])corners;
    nce_window_measure(window);
    return NCE_OK;
}
