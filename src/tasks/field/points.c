/* From a table of points to a pattern. */
#include "core/linalg.h"
#include "tasks/field/field.h"

#include <stdlib.h>
#include <string.h>

static nce_status choose_margin(nce_context *context, const nce_fit_options *options, double reach,
                                double *margin)
{
    const char *edge = options->edge ? options->edge : "border";
    double ends[2] = {reach};
    if (strcmp(edge, "border") != 0 && strcmp(edge, "free") != 0 &&
        !(nce_read_ends(edge, ends) == 1 && *ends >= reach * (1 - 1e-9) && isfinite(*ends)))
        return NCE_FAIL(context, NCE_ERROR_USAGE,
                        "--edge is border, free, or a margin of at least the interaction's reach, "
                        "%g; not '%.60s'",
                        reach, edge);
    *margin = strcmp(edge, "free") == 0 ? 0 : *ends;
    NCE_TRY(nce_put_text(context, nce_key_edge, strcmp(edge, "free") == 0 ? edge : "border"));
    return nce_put_number(context, nce_key_margin, *margin);
}

/* A Poisson process may take the cells of its covariates for its window. */
static nce_status choose_window(nce_context *context, nce_field_task *self, double margin)
{
    nce_raster raster = {0};
    nce_box box;
    NCE_TRY(nce_read_window(context, &self->options, &self->window));
    if (!self->window.count && (!self->options.covariates || margin > 0))
        return NCE_FAIL(context, NCE_ERROR_USAGE,
                        "say where points were looked for, as in --window=0..96,0..100, or with a "
                        "file of corners");
    if (!self->window.count) {
        NCE_TRY(nce_read_raster(context, self->options.covariates, &raster, &(uint32_t *){0}));
        for (size_t axis = 0; axis < 2; axis++) {
            box.low[axis] = raster.first[axis] - raster.step[axis] / 2;
            box.high[axis] = box.low[axis] + raster.step[axis] * (double)raster.count[axis];
        }
        NCE_TRY(nce_window_of_box(context, box, &self->window));
    }
    self->pattern.box = self->window.box;
    NCE_TRY(nce_region_new(context, &self->window, margin, &self->pattern.region));
    if (!(self->pattern.region.area > 0))
        return NCE_FAIL(context, NCE_ERROR_INPUT, "the window has no area%s",
                        margin > 0 ? " beyond the margin of the interaction's reach" : "");
    return nce_put_matrix(context, nce_key_window, *self->window.corners, self->window.count, 3);
}

/* Marks the columns that the formulas name. One of the points' own is their marks. */
static nce_status find_columns(nce_context *context, nce_field_task *self, const nce_table *table,
                               bool **is_used)
{
    nce_fit_options *options = &self->options;
    const nce_table *sites = &self->sites;
    nce_mentions named;
    size_t column;
    if (options->like && nce_result_number(options->like, nce_key_by_marks) == 1)
        options->marks = nce_result_text(options->like, nce_key_marks, 0);
    options->like = NULL;
    NCE_TRY(nce_put_number(context, nce_key_by_marks, options->marks != NULL));
    if (options->marks) {
        NCE_TRY(nce_table_find(context, table, options->marks, &column));
        options->marks = nce_table_column_name(table, column);
        if (!options->marks)
            return NCE_FAIL(context, NCE_ERROR_INPUT, "%s has no header, and marks need a name",
                            table->name);
        const bool is_plain = nce_name_length(options->marks) == strlen(options->marks),
                   has_words = nce_table_is_text(table, column) && !table->columns[column].problem;
        if (!options->linear)
            NCE_FORMAT(context, &options->linear, "eta ~ %s%s%s%s%s", has_words ? "" : "factor(",
                       is_plain ? "" : "`", options->marks, is_plain ? "" : "`",
                       has_words ? "" : ")");
    }
    options->linear = options->linear ? options->linear : "eta ~ 1";
    if (options->linear[nce_length_up_to(options->linear, ";")])
        return NCE_FAIL(context, NCE_ERROR_USAGE,
                        "a pattern has one linear predictor, its log intensity");
    NCE_FORMAT(context, &options->logp, "%.*s", (int)strcspn(options->linear, "~"),
               options->linear);
    NCE_TRY(nce_head_sites(context, self, table));
    NCE_TRY(nce_find_mentions(context, options, sites, &named));
    *is_used = named.is_named;
    for (size_t j = NCE_FIRST_OTHER; j < sites->cols; j++) {
        const char *name = sites->columns[j].name;
        bool is_own = false;
        for (size_t own = 0; table->columns && own < table->cols; own++)
            is_own |= table->columns[own].name == name;
        if (is_own && !named.is_named[j] && name != options->marks)
            NCE_TRY(nce_warn(
                context, "column '%s' is left out; if it holds the points' types, give --marks=%s",
                name, name));
        else if (is_own && options->marks && name != options->marks)
            return NCE_FAIL(
                context, NCE_ERROR_INPUT,
                "%s: a pattern has one column of marks, and not both '%s' and '%s'. A covariate is "
                "needed all over the window, so it comes from --covariates",
                table->name, options->marks, name);
        else if (is_own)
            options->marks = name;
    }
    return NCE_OK;
}

static nce_status read_marks(nce_context *context, nce_field_task *self, const nce_table *table,
                             double *codes)
{
    const char *name = self->options.marks;
    nce_cell_list cells = {table, .count = table->rows};
    if (!name)
        return NCE_OK;
    NCE_TRY(nce_table_find(context, table, name, &cells.column));
    for (size_t i = 0; i < table->rows; i++)
        NCE_TRY(nce_table_require_finite(context, table, i, cells.column));
    NCE_TRY(nce_list_categories(context, cells, self->options.letter_case, &self->marks, codes));
    if (self->marks.count < 2 || self->marks.count > NCE_MOST_MARK_TYPES)
        return NCE_FAIL(
            context, NCE_ERROR_INPUT,
            "%s: column '%s' has %zu values, and marks are 2 to %d types. A covariate is needed "
            "all over the window, so it comes from --covariates",
            table->name, name, self->marks.count, NCE_MOST_MARK_TYPES);
    for (size_t c = 0; c < self->marks.count; c++)
        NCE_TRY(nce_append_text(context, nce_key_mark_values, self->marks.words[c]));
    return nce_put_text(context, nce_key_marks, name);
}

static int by_place(const void *first, const void *second)
{
    const nce_point *a = first, *b = second;
    return a->x != b->x   ? (a->x > b->x) - (a->x < b->x)
           : a->y != b->y ? (a->y > b->y) - (a->y < b->y)
                          : (a->site > b->site) - (a->site < b->site);
}

/* Until the sites are laid out, a point's site is its row. */
static nce_status refuse_close_pairs(nce_context *context, const nce_field_task *self,
                                     const nce_point *points, size_t count)
{
    const char *interaction = self->options.interaction, *name = self->pattern.field.name;
    const double core = interaction && *interaction == 'h' ? self->pattern.range * (1 + 1e-10) : 0;
    for (const nce_point *a = points; a < points + count; a++)
        for (const nce_point *b = a + 1;
             b < points + count && b->x - a->x <= core && (core > 0 || b == a + 1); b++) {
            const double distance = hypot(b->x - a->x, b->y - a->y);
            if (distance == 0)
                return NCE_FAIL(context, NCE_ERROR_INPUT,
                                "%s: rows %u and %u are the same point, (%.10g, %.10g), which "
                                "these models never "
                                "give. Keep one; or if the places were rounded, jitter them",
                                name, a->site + 1, b->site + 1, a->x, a->y);
            if (distance <= core)
                return NCE_FAIL(context, NCE_ERROR_INPUT,
                                "%s: rows %zu and %zu are %g apart, within the hard core", name,
                                nce_min(a->site, b->site) + 1, nce_max(a->site, b->site) + 1,
                                distance);
        }
    return NCE_OK;
}

/* Sorts the points into the margin's and the free ones, and gives the rows of the second. */
static nce_status place_points(nce_context *context, nce_field_task *self, const nce_table *table,
                               double margin, size_t **numbers)
{
    nce_pattern *pattern = &self->pattern;
    nce_point *all, *data;
    size_t columns[2];
    double *codes;
    NCE_TRY(nce_find_places(context, table, columns));
    NCE_NEW(context, all, table->rows);
    NCE_NEW(context, data, table->rows);
    NCE_NEW(context, codes, table->rows);
    NCE_NEW(context, *numbers, table->rows);
    NCE_TRY(read_marks(context, self, table, codes));
    for (uint32_t i = 0; i < table->rows; i++) {
        const double x = nce_table_value(table, i, columns[0]),
                     y = nce_table_value(table, i, columns[1]);
        const bool is_free = nce_region_holds(&pattern->region, x, y);
        if (!is_free && !nce_window_holds(&self->window, x, y))
            return NCE_FAIL(context, NCE_ERROR_INPUT,
                            "%s: row %u is at (%.10g, %.10g), outside the window", table->name,
                            i + 1, x, y);
        all[i] = (nce_point){x, y, i, (uint32_t)codes[i], .near = is_free || margin == 0};
        pattern->fixed += !all[i].near;
    }
    qsort(all, table->rows, sizeof *all, by_place);
    NCE_TRY(refuse_close_pairs(context, self, all, table->rows));
    for (size_t i = 0, fixed = 0; i < table->rows; i++) {
        (*numbers)[pattern->observed] = all[i].site;
        data[all[i].near ? pattern->fixed + pattern->observed++ : fixed++] = all[i];
    }
    pattern->data = data;
    pattern->expected = nce_max(8, pattern->observed);
    NCE_TRY(nce_put_number(context, nce_key_margin_points, (double)pattern->fixed));
    NCE_TRY(nce_put_number(context, nce_key_rows, (double)pattern->observed));
    return pattern->observed
               ? NCE_OK
               : NCE_FAIL(context, NCE_ERROR_INPUT,
                          "%s: every point is within %g of the window's edge", table->name, margin);
}

void nce_attach_sites(nce_field_task *self)
{
    const nce_columns *columns = &self->rows.columns;
    self->pattern.rows = self->rows.rows;
    const char *names[] = {self->options.pair && !self->options.interaction ? "d" : "", "x", "y"};
    size_t *places[] = {&self->pattern.distance, self->pattern.places, self->pattern.places + 1};
    for (size_t n = 0; n < NCE_LENGTH(names); n++) {
        *places[n] = SIZE_MAX;
        for (size_t j = 0; j < columns->count; j++)
            *places[n] = strcmp(columns->names[j], names[n]) == 0 ? j : *places[n];
    }
}

static nce_status check_terms(nce_context *context, const nce_field_task *self)
{
    const nce_definition *definition = &self->input.density.component.definition;
    const nce_columns *columns = &self->input.columns;
    nce_field_terms terms;
    bool *in_intensity;
    NCE_TRY(nce_field_terms_new(context, definition, &terms));
    NCE_NEW(context, in_intensity, columns->count);
    nce_expression_mark_columns(definition->parts->expression, columns->count, in_intensity);
    for (size_t j = 0; j < columns->count; j++)
        if (j == self->pattern.distance
                ? in_intensity[j]
                : terms.in_pair[j] &&
                      !(self->options.marks && strcmp(columns->names[j], self->options.marks) == 0))
            return NCE_FAIL(context, NCE_ERROR_USAGE,
                            "the term of --pair takes the distance d and the marks, and the "
                            "intensity takes all "
                            "but d; so '%s' is out of place",
                            columns->names[j]);
    return NCE_OK;
}

/* The user cannot give a coefficient's start value, so that follows its bounds. */
static nce_status constrain(nce_context *context, const char *bounds, const char *fix,
                            nce_field_task *self)
{
    nce_definition *definition = &self->input.density.component.definition;
    nce_parameters *all = &definition->parameters;
    const size_t count =
        self->options.interaction ? all->count : definition->parts->parameters.count;
    nce_scale(all->start, NAN, count);
    NCE_TRY(nce_constrain_parameters(context, bounds, fix, all));
    for (size_t j = 0; j < count; j++)
        all->start[j] = fmin(fmax(0, all->lower[j]), all->upper[j]);
    return NCE_OK;
}

nce_status nce_read_points(nce_context *context, nce_field_task *self, const nce_table *table)
{
    nce_fit_options *options = &self->options;
    nce_pattern *pattern = &self->pattern;
    const char *bounds = options->bounds, *fix = options->fix;
    double reach, margin;
    size_t *numbers;
    bool *is_used, *is_given;
    pattern->field.name = table->name;
    NCE_TRY(nce_read_interaction(context, self, &reach));
    NCE_TRY(choose_margin(context, options, reach, &margin));
    NCE_TRY(choose_window(context, self, margin));
    const bool has_window = options->window || options->corners;
    NCE_TRY(find_columns(context, self, table, &is_used));
    NCE_TRY(place_points(context, self, table, margin, &numbers));
    const double area = pattern->region.area;
    NCE_TRY(nce_fill_sites(context, self, is_used, false, numbers));
    const bool has_holes = pattern->region.area < area * (1 - 1e-6);
    if (has_holes && has_window)
        NCE_TRY(nce_warn(context,
                         "the covariates are missing in %.2g%% of the window, where no points are "
                         "taken to be possible",
                         100 * (1 - pattern->region.area / area)));
    NCE_NEW(context, is_given, self->sites.cols);
    bool has_grid = has_holes;
    for (size_t j = 1; j < self->sites.cols; j++) {
        is_given[j] = j >= NCE_FIRST_OTHER || is_used[j];
        has_grid |= j >= NCE_FIRST_OTHER + (size_t)(options->pair != NULL) &&
                    self->sites.columns[j].name != options->marks;
    }
    NCE_TRY(nce_write_interaction(context, self));
    options->bounds = options->fix = NULL;
    NCE_TRY(nce_define_field(context, self, &self->sites, NCE_POINTS_COLUMN, is_given));
    self->input.data = self->rows.rows;
    *self->input.density.space.domains =
        (nce_domain){NCE_INTERVAL, -INFINITY, INFINITY, .spread = 1, 1};
    nce_attach_sites(self);
    NCE_TRY(nce_settle_knots(context, &self->input));
    NCE_TRY(nce_name_interaction(context, self));
    NCE_TRY(constrain(context, bounds, fix, self));
    NCE_TRY(bounds ? nce_put_text(context, nce_key_bounds, bounds) : NCE_OK);
    NCE_TRY(fix ? nce_put_text(context, nce_key_fix, fix) : NCE_OK);
    NCE_TRY(options->range > 0 ? check_terms(context, self) : NCE_OK);
    self->subject = nce_mix_in(nce_mix_in(pattern->observed, (float)pattern->region.area),
                               (double)pattern->marks);
    NCE_TRY(nce_put_number(context, nce_key_has_grid, has_grid));
    NCE_TRY(options->range > 0 ? nce_put_number(context, nce_key_range, options->range) : NCE_OK);
    return nce_put_number(context, nce_key_window_area, pattern->region.area);
}
