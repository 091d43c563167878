/* The table of a pattern's sites. After the first three, its columns are the distance of a pair,
 * the covariates, and those of the points that may be marks. */
#include "tasks/field/field.h"

#include <string.h>

enum { ACROSS_A_POLYGON = 64, ACROSS_A_TREND = 256, MOST_ACROSS = 1024 };
static const double MOST_VALUES = 4e8;

static size_t find_named(const nce_table *table, const char *name)
{
    for (size_t j = 0; table && j < table->cols; j++)
        if (nce_table_column_name(table, j) &&
            nce_compare_words(nce_table_column_name(table, j), name) == 0)
            return j;
    return SIZE_MAX;
}

/* The first of a name stands. */
static nce_status add_columns(nce_context *context, nce_table *sites, const nce_table *from)
{
    size_t places[2];
    NCE_TRY(from ? nce_find_places(context, from, places) : NCE_OK);
    for (size_t j = 0; from && j < from->cols; j++)
        if (nce_table_column_name(from, j) &&
            find_named(sites, from->columns[j].name) == SIZE_MAX) {
            sites->columns[sites->cols] = from->columns[j];
            sites->columns[sites->cols++].marks = NULL;
        }
    return NCE_OK;
}

nce_status nce_head_sites(nce_context *context, nce_field_task *self, const nce_table *points)
{
    const nce_table *covariates = self->options.covariates;
    const char *names[] = {"(points)", "x", "y", "d", points ? NULL : self->options.marks};
    nce_table *sites = &self->sites;
    *sites = nce_table_view(covariates ? covariates->name
                            : points   ? points->name
                                       : "the window",
                            NULL, NCE_FLOAT64, 0, 0, 0);
    NCE_NEW(context, sites->columns,
            NCE_LENGTH(names) + (covariates ? covariates->cols : 0) + (points ? points->cols : 0));
    for (size_t j = 0; j < NCE_LENGTH(names); j++)
        if (names[j] &&
            (j != NCE_FIRST_OTHER || (self->options.pair && !self->options.interaction)))
            sites->columns[sites->cols++].name = (char *)names[j];
    NCE_TRY(add_columns(context, sites, covariates));
    return add_columns(context, sites, points);
}

typedef struct filling {
    nce_field_task *task;
    nce_raster raster;
    uint32_t *nodes;      /* as nce_read_raster gives them, or NULL */
    size_t *sources;      /* for each column, its place among the covariates; or SIZE_MAX */
    size_t mark;          /* its column, or SIZE_MAX */
    double *mark_numbers; /* NULL if they are words */
    bool has_covariates;
} filling;

/* A node serves if it has each covariate that is used; or if none is, any. Gives its row plus 1. */
static size_t row_of_node(const filling *self, size_t node)
{
    const nce_table *covariates = self->task->options.covariates;
    const size_t row = !self->nodes ? 1 : node == SIZE_MAX ? 0 : self->nodes[node];
    size_t seen = 0;
    for (size_t j = 0; row && j < self->task->sites.cols; j++)
        if (self->sources[j] != SIZE_MAX &&
            isnan(nce_table_value(covariates, row - 1, self->sources[j])))
            return 0;
    for (size_t j = 0; row && self->nodes && !self->has_covariates && j < covariates->cols; j++)
        seen += isnan(nce_table_value(covariates, row - 1, j)) ? 0 : 1;
    return seen == 2 && covariates->cols > 2 ? 0 : row;
}

static void fill_row(const filling *self, size_t at, double x, double y, size_t mark, size_t row)
{
    const nce_table *sites = &self->task->sites;
    double *values = (double *)nce_table_cell(sites, at, 0);
    for (size_t j = 0; j < sites->cols; j++)
        values[j] = j == self->mark ? (self->mark_numbers ? self->mark_numbers[mark] : (double)mark)
                    : self->sources[j] != SIZE_MAX
                        ? nce_table_value(self->task->options.covariates, row - 1, self->sources[j])
                        : self->task->pattern.range / 2;
    memcpy(values, (double[]){1, x, y}, NCE_FIRST_OTHER * sizeof *values);
}

static nce_status keep_columns(nce_context *context, filling *self, const bool *is_used)
{
    const nce_field_task *task = self->task;
    nce_table *sites = &self->task->sites;
    const size_t cols = sites->cols;
    const bool has_distance = task->options.pair && !task->options.interaction;
    bool are_numbers = true;
    NCE_NEW(context, self->sources, cols);
    NCE_NEW(context, self->mark_numbers, task->marks.count);
    for (size_t c = 0; c < task->marks.count; c++) {
        const char *end;
        self->mark_numbers[c] = nce_read_number(task->marks.words[c], &end);
        are_numbers &= !*end && isfinite(self->mark_numbers[c]);
    }
    self->mark_numbers = are_numbers ? self->mark_numbers : NULL;
    self->mark = task->options.marks ? find_named(sites, task->options.marks) : SIZE_MAX;
    sites->cols = 0;
    for (size_t j = 0, mark = self->mark; j < cols; j++) {
        const bool is_own = j < NCE_FIRST_OTHER + (size_t)has_distance || j == mark;
        if (!is_own && !is_used[j])
            continue;
        nce_column *own = memmove(sites->columns + sites->cols, sites->columns + j, sizeof *own);
        self->sources[sites->cols] =
            is_own ? SIZE_MAX : find_named(task->options.covariates, own->name);
        self->has_covariates |= !is_own;
        for (size_t i = 0; !is_own && i < task->options.covariates->rows; i++)
            if (isinf(nce_table_value(task->options.covariates, i, self->sources[sites->cols])))
                return nce_table_require_finite(context, task->options.covariates, i,
                                                self->sources[sites->cols]);
        if (j == mark) {
            *own = (nce_column){own->name, are_numbers ? NULL : (char **)task->marks.words,
                                are_numbers ? 0 : task->marks.count};
            self->mark = sites->cols;
        }
        sites->cols++;
    }
    return NCE_OK;
}

/* A formula of x and y is taken as constant over pixels that are small beside the points' spacing.
 */
static nce_status cover(nce_context *context, filling *self, bool has_trend)
{
    nce_pattern *pattern = &self->task->pattern;
    const nce_box *box = &pattern->region.box;
    const size_t across =
        has_trend                ? nce_max(ACROSS_A_TREND,
                                           nce_min(MOST_ACROSS, (size_t)(4 * sqrt((double)pattern->expected))))
        : pattern->region.is_box ? 1
                                 : ACROSS_A_POLYGON;
    nce_pixel *pixels;
    size_t count, kept = 0;
    for (size_t axis = 0; !self->nodes && axis < 2; axis++) {
        self->raster.step[axis] = box->high[axis] - box->low[axis];
        self->raster.first[axis] = box->low[axis] + self->raster.step[axis] / 2;
        self->raster.count[axis] = 1;
    }
    NCE_TRY(nce_cover_region(context, &pattern->region, &self->raster, across, &pixels, &count));
    pattern->region.area = 0;
    for (size_t p = 0; p < count; p++)
        if (row_of_node(self, pixels[p].node))
            pattern->region.area += (pixels[kept++] = pixels[p]).area;
    pattern->pixels = pixels;
    pattern->marks = nce_max(1, self->task->marks.count);
    pattern->sites = kept * pattern->marks;
    if ((double)pattern->sites * (double)self->task->sites.cols > MOST_VALUES)
        return NCE_FAIL(context, NCE_ERROR_INPUT,
                        "%s: %zu pixels are too many for %zu marks; give a coarser grid",
                        self->task->sites.name, kept, pattern->marks);
    return kept ? NCE_OK
                : NCE_FAIL(context, NCE_ERROR_INPUT, "%s has no values within the window",
                           self->task->sites.name);
}

nce_status nce_fill_sites(nce_context *context, nce_field_task *task, const bool *is_used,
                          bool is_endless, const size_t *numbers)
{
    const nce_pattern *pattern = &task->pattern;
    nce_table *sites = &task->sites;
    filling self = {task, .raster.is_endless = is_endless};
    double *values;
    NCE_TRY(keep_columns(context, &self, is_used));
    if (task->options.covariates)
        NCE_TRY(nce_read_raster(context, task->options.covariates, &self.raster, &self.nodes));
    NCE_TRY(cover(context, &self, is_used[NCE_X_COLUMN] || is_used[NCE_Y_COLUMN]));
    NCE_NEW(context, values, (pattern->sites + pattern->observed) * sites->cols);
    nce_column *columns = sites->columns;
    *sites = nce_table_view(sites->name, values, NCE_FLOAT64, pattern->sites + pattern->observed,
                            sites->cols, sites->cols);
    sites->columns = columns;
    for (size_t s = 0; s < pattern->sites; s++) {
        const nce_pixel *pixel = pattern->pixels + s / pattern->marks;
        fill_row(&self, s, pixel->low[0] + pixel->size[0] / 2, pixel->low[1] + pixel->size[1] / 2,
                 s % pattern->marks, row_of_node(&self, pixel->node));
    }
    for (size_t i = 0; i < pattern->observed; i++) {
        nce_point *point = (nce_point *)pattern->data + pattern->fixed + i;
        const size_t row = row_of_node(&self, nce_raster_node(&self.raster, point->x, point->y));
        if (!row)
            return NCE_FAIL(context, NCE_ERROR_INPUT,
                            "%s: row %zu is at (%.10g, %.10g), where a covariate of %s is missing",
                            pattern->field.name, numbers[i] + 1, point->x, point->y, sites->name);
        point->site = (uint32_t)(pattern->sites + i);
        fill_row(&self, point->site, point->x, point->y, point->mark, row);
    }
    return NCE_OK;
}
