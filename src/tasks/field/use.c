/* A saved field: its missing cells, its intensity, and its samples. */
#include "core/linalg.h"
#include "tasks/field/field.h"
#include "tasks/predict.h"

#include <nce/fields.h>
#include <string.h>

enum { FILLING_DRAWS = 4000, FEWEST_DRAWS = 200, MOST_ENLARGEMENTS = 5 };
static const double FILLING_WORK = 1e10; /* nanoseconds */
static const double SURROUNDINGS = 3; /* reaches, over which a pattern goes on beyond its window */
static const double MOST_POINTS = 5e7;

static nce_status load(nce_context *context, const nce_result *fit, nce_field_task *self)
{
    *self = (nce_field_task){.rows.fit = fit, .is_pattern = nce_is_pattern(fit)};
    NCE_TRY(nce_fit_set_like(context, &self->options, fit));
    NCE_TRY(nce_load_formulas(context, fit, &self->rows.density, &self->rows.columns));
    const nce_density *density = &self->rows.density;
    if (!self->options.logp || density->k != 1 || nce_responses(&density->space) != 1 ||
        !nce_result_rows(fit, nce_key_scales) || (!self->is_pattern && !self->options.pair))
        return nce_saved_damaged(context, nce_key_logp);
    return NCE_OK;
}

/* `relaxation` is 0 if the chains have run off. */
static nce_status settle(nce_context *context, const nce_field_task *self, bool holds_data,
                         nce_field_chains *chains, size_t *relaxation)
{
    nce_field *field;
    bool has_z;
    *relaxation = 0;
    NCE_TRY(nce_require_predictors(context, self, &self->rows.density.component.definition));
    NCE_TRY(nce_make_field(context, self, &self->rows.density.component.definition, &field));
    NCE_TRY(nce_field_load(context, field, self->rows.density.theta, &has_z));
    NCE_TRY(nce_field_chains_new(context, field, 0, holds_data, chains));
    if (field->is_exact)
        *relaxation = ((nce_pattern *)field)->births < 2 * (double)field->units;
    return has_z && !field->is_exact ? nce_settle_field(context, chains, relaxation) : NCE_OK;
}

static nce_status settle_cells(nce_context *context, const nce_field_task *self, bool holds_data,
                               nce_field_chains *chains, size_t *relaxation)
{
    NCE_TRY(settle(context, self, holds_data, chains, relaxation));
    return *relaxation ? NCE_OK
                       : NCE_FAIL(context, NCE_ERROR_INPUT, "%s: on these cells the model has no Z",
                                  self->rows.table->name);
}

/* A category has a share for each value, an angle its sine and cosine, and others their mean. */
static size_t count_averages(const nce_lattice *lattice)
{
    return lattice->domain.is_category ? (size_t)lattice->domain.high + 1
                                       : 1 + (lattice->domain.kind == NCE_CIRCLE);
}

static void add_value(const nce_lattice *lattice, double value, double *averages)
{
    if (lattice->domain.is_category)
        averages[(size_t)value]++;
    else if (lattice->domain.kind == NCE_CIRCLE)
        nce_add_scaled(averages, 1, (double[]){sin(value), cos(value)}, 2);
    else
        *averages += value;
}

static void add_gaps(const nce_field *field, const nce_field_chain *chain, double *scratch,
                     double *values)
{
    (void)scratch;
    const nce_lattice *lattice = (const nce_lattice *)field;
    for (size_t t = 0; t < lattice->moving_count[1]; t++)
        add_value(lattice, nce_cell_value(lattice, chain, lattice->moving[1][t]),
                  values + t * count_averages(lattice));
}

/* Gives those averages for each cell, given the observed ones, with room for the table's rows. */
static nce_status average_cells(nce_context *context, const nce_field_task *self, double **averages,
                                size_t *gaps)
{
    const size_t each = count_averages(&self->lattice);
    nce_field_chains chains;
    size_t relaxation;
    NCE_NEW(context, *averages, self->rows.table->rows * each);
    *gaps = 0;
    for (size_t c = 0; c < self->rows.rows.rows; c++)
        if (nce_cell_is_gap(&self->lattice, c))
            ++*gaps;
        else
            add_value(&self->lattice, nce_source_column(&self->rows.rows, 0)[c],
                      *averages + c * each);
    if (!*gaps)
        return nce_warn_of_input(context,
                                 "%s has no missing cell to fill in, so each keeps its value",
                                 self->rows.table->name);
    NCE_TRY(settle_cells(context, self, true, &chains, &relaxation));
    const nce_lattice *lattice = (const nce_lattice *)chains.field;
    const double cost =
        nce_sweep_cost(chains.field) * (double)(*gaps * relaxation) / (double)chains.field->units;
    const size_t draws = (size_t)fmax(FEWEST_DRAWS, fmin(FILLING_DRAWS, FILLING_WORK / cost)) *
                         relaxation / chains.count;
    nce_field_walk walk = {0, draws, 1, add_gaps, NULL, *gaps * each, true};
    NCE_NEW(context, walk.values, chains.count * walk.width);
    NCE_TRY(nce_walk_field(context, &chains, walk));
    for (size_t t = 0; t < chains.count * *gaps; t++)
        nce_add_scaled(*averages + lattice->moving[1][t % *gaps] * each,
                       1 / (double)(draws * chains.count), walk.values + t * each, each);
    return NCE_OK;
}

/* Leaves one value for each cell: its mean, or its likeliest category. */
static void reduce_averages(const nce_field_task *self, double *averages, bool as_categories)
{
    const nce_domain *domain = &self->lattice.domain;
    const size_t each = count_averages(&self->lattice);
    for (size_t c = 0; c < self->rows.rows.rows; c++) {
        const double *own = averages + c * each;
        averages[c] = !nce_cell_is_gap(&self->lattice, c)
                          ? nce_source_column(&self->rows.rows, 0)[c]
                      : domain->is_category        ? (double)nce_argmax(own, each)
                      : domain->kind == NCE_CIRCLE ? nce_wrap_angle(domain, atan2(own[0], own[1]))
                      : as_categories && nce_is_binary(domain)
                          ? (2 * *own > domain->low + domain->high ? domain->high : domain->low)
                          : *own;
    }
}

static nce_status put_response_words(nce_context *context, const nce_field_task *self)
{
    nce_columns response = self->rows.columns;
    response.count = 1;
    response.given = 0;
    return nce_put_words(context, self->rows.fit, response);
}

static nce_status put_cells(nce_context *context, const nce_field_task *self, double *values)
{
    nce_spread_rows(values, 1, self->rows.kept, self->rows.rows.rows, self->rows.table->rows);
    NCE_TRY(put_response_words(context, self));
    return nce_put_sample(context, &self->rows.density, values, self->rows.table->rows);
}

static nce_status find_intensity(nce_context *context, nce_field_task *self, const nce_table *data,
                                 double **values)
{
    const nce_density *density = &self->rows.density;
    nce_field_terms terms;
    nce_source stored;
    if (self->options.pair)
        return NCE_FAIL(
            context, NCE_ERROR_USAGE,
            "with an interaction the intensity has no closed form; count the points of nce sample");
    self->rows.table = data;
    NCE_TRY(nce_read_given_rows(context, &self->rows));
    NCE_TRY(nce_field_terms_new(context, &density->component.definition, &terms));
    NCE_TRY(nce_source_new(context, NCE_COLUMNS, data->rows, 1, &stored));
    nce_field_terms_load(&terms, density->theta);
    stored.rows = self->rows.rows.rows;
    NCE_TRY(nce_store_outputs(context, &terms.own, &self->rows.rows, &stored));
    *values = stored.values;
    for (size_t i = 0; i < stored.rows; i++)
        (*values)[i] = exp((*values)[i]);
    return NCE_OK;
}

nce_status nce_predict_field(nce_context *context, const nce_result *fit, const nce_table *data)
{
    nce_field_task self;
    double *values = NULL;
    size_t gaps, width = 1;
    NCE_TRY(load(context, fit, &self));
    NCE_TRY(self.is_pattern ? find_intensity(context, &self, data, &values)
                            : nce_load_cells(context, &self, data));
    NCE_TRY(self.is_pattern ? NCE_OK : average_cells(context, &self, &values, &gaps));
    const nce_domain *domain = &self.lattice.domain;
    if (domain->is_category) {
        width = count_averages(&self.lattice);
        NCE_TRY(put_response_words(context, &self));
    } else if (!self.is_pattern) {
        reduce_averages(&self, values, false);
        nce_scale(values, domain->unit == NCE_DEGREES ? 180 / M_PI : 1, self.rows.rows.rows);
    }
    nce_spread_rows(values, width, self.rows.kept, self.rows.rows.rows, data->rows);
    NCE_TRY(nce_append_text(context, nce_key_columns,
                            self.is_pattern ? "intensity" : *self.rows.columns.names));
    return nce_put_matrix(context, domain->is_category ? nce_key_probabilities : nce_key_mean,
                          values, data->rows, width);
}

nce_status nce_impute_cells(nce_context *context, const nce_result *fit, const nce_table *data)
{
    nce_field_task self;
    double *values;
    size_t gaps;
    if (nce_is_pattern(fit))
        return NCE_FAIL(context, NCE_ERROR_USAGE, "a pattern of points has no cells to fill");
    NCE_TRY(load(context, fit, &self));
    NCE_TRY(nce_load_cells(context, &self, data));
    NCE_TRY(average_cells(context, &self, &values, &gaps));
    reduce_averages(&self, values, true);
    NCE_TRY(nce_put_number(context, nce_key_missing_cells, (double)gaps));
    return put_cells(context, &self, values);
}

nce_status nce_sample_field(nce_context *context, const nce_result *fit, const nce_table *given)
{
    nce_field_task self;
    nce_field_chains chains;
    size_t relaxation;
    double *values;
    if (nce_is_pattern(fit))
        return nce_draw_patterns(context, fit, given, 1);
    NCE_TRY(load(context, fit, &self));
    NCE_TRY(nce_load_cells(context, &self, given));
    nce_scale(nce_source_column(&self.rows.rows, 0), NAN, self.rows.rows.rows);
    NCE_TRY(settle_cells(context, &self, false, &chains, &relaxation));
    NCE_NEW(context, values, given->rows);
    for (size_t c = 0; c < self.rows.rows.rows; c++)
        values[c] = nce_cell_value((const nce_lattice *)chains.field, nce_chain_of(&chains, 0), c);
    NCE_TRY(nce_put_text(context, nce_key_sampler, "chains"));
    return put_cells(context, &self, values);
}

/* A pattern that goes on outside its window is drawn in a wider box. */
static nce_status load_sites(nce_context *context, nce_field_task *self,
                             const nce_table *covariates)
{
    const nce_result *fit = self->rows.fit;
    const char *edge = nce_result_text(fit, nce_key_edge, 0);
    nce_pattern *pattern = &self->pattern;
    nce_window wider;
    double reach;
    bool *is_used;
    if (nce_result_number(fit, nce_key_has_grid) == 1 && !covariates)
        return NCE_FAIL(context, NCE_ERROR_USAGE,
                        "the model does not hold its grid; give that with --covariates");
    self->options.covariates = nce_result_number(fit, nce_key_has_grid) == 1 ? covariates : NULL;
    self->options.marks = nce_result_text(fit, nce_key_marks, 0);
    NCE_NEW(context, self->marks.words,
            self->marks.count = nce_result_rows(fit, nce_key_mark_values));
    if (self->marks.count > NCE_MOST_MARK_TYPES)
        return nce_saved_damaged(context, nce_key_mark_values);
    for (size_t c = 0; c < self->marks.count || (self->options.marks && c == 0); c++)
        NCE_TRY(nce_saved_text(context, fit, nce_key_mark_values, c, self->marks.words + c));
    NCE_TRY(nce_blame_saved(context, nce_read_interaction(context, self, &reach)));
    NCE_TRY(nce_read_window(context, &self->options, &self->window));
    const bool goes_on = reach > 0 && !(edge && strcmp(edge, "free") == 0);
    pattern->box = self->window.box;
    for (size_t axis = 0; goes_on && axis < 2; axis++) {
        pattern->box.low[axis] -= SURROUNDINGS * reach;
        pattern->box.high[axis] += SURROUNDINGS * reach;
    }
    NCE_TRY(nce_window_of_box(context, pattern->box, &wider));
    NCE_TRY(nce_region_new(context, goes_on ? &wider : &self->window, 0, &pattern->region));
    const double expected = nce_result_number(fit, nce_key_rows) * pattern->region.area /
                            nce_result_number(fit, nce_key_window_area);
    if (!(expected > 0 && expected < MOST_POINTS))
        return nce_saved_damaged(context, nce_key_window);
    pattern->expected = 8 + (size_t)expected;
    pattern->field.name = "the model";
    NCE_TRY(nce_head_sites(context, self, NULL));
    NCE_NEW(context, is_used, self->sites.cols);
    for (size_t j = 1, column; j < self->rows.columns.count; j++) {
        NCE_TRY(nce_table_find(context, &self->sites, self->rows.columns.names[j], &column));
        is_used[column] = true;
    }
    NCE_TRY(nce_fill_sites(context, self, is_used, goes_on, NULL));
    self->rows.table = &self->sites;
    NCE_TRY(nce_read_given_rows(context, &self->rows));
    nce_attach_sites(self);
    return self->rows.rows.rows == pattern->sites ? NCE_OK
                                                  : nce_saved_damaged(context, nce_key_aliases);
}

static nce_status name_columns(nce_context *context, const nce_field_task *self, bool is_numbered)
{
    const char *names[4] = {"x", "y", self->options.marks};
    nce_categories categories[4] = {[2] = self->marks};
    nce_columns columns = {names, 2 + (self->options.marks != NULL), .categories = categories};
    if (is_numbered) {
        categories[columns.count].count = 0;
        names[columns.count++] = "pattern";
    }
    NCE_TRY(nce_put_columns(context, columns));
    return nce_save_categories(context, columns);
}

/* `values` grows as it must. */
static nce_status append_pattern(nce_context *context, const nce_field_task *self,
                                 const nce_field_chains *chains, size_t number, size_t cols,
                                 double **values, size_t *rows, size_t *room)
{
    const nce_point_chain *state =
        (const nce_point_chain *)nce_chain_of(chains, number % chains->count);
    const nce_point *points = nce_points_of((const nce_pattern *)chains->field, state);
    const double *before = *values;
    if (state->head.ran_off)
        return nce_refuse_field_without_z(context, chains->field);
    if (*rows + state->count > *room) {
        NCE_NEW(context, *values, cols * (*room = 2 * (*rows + state->count)));
        memcpy(*values, before, *rows * cols * sizeof *before);
    }
    for (const nce_point *point = points; point < points + state->count; point++)
        if (nce_window_holds(&self->window, point->x, point->y))
            memcpy(*values + cols * (*rows)++,
                   (double[]){point->x, point->y,
                              self->options.marks ? point->mark : (double)number + 1,
                              (double)number + 1},
                   cols * sizeof **values);
    return NCE_OK;
}

nce_status nce_draw_patterns(nce_context *context, const nce_result *fit,
                             const nce_table *covariates, size_t count)
{
    nce_field_task self;
    nce_field_chains chains = {0};
    nce_field_terms terms;
    size_t relaxation = 0, rows = 0, room = 0;
    double *values;
    if (!nce_is_pattern(fit))
        return NCE_FAIL(
            context, NCE_ERROR_USAGE, "%s",
            nce_is_field(fit)
                ? "a lattice is drawn for the cells of a table: give that with --given-rows"
                : "this needs a model from nce points");
    NCE_TRY(load(context, fit, &self));
    NCE_TRY(load_sites(context, &self, covariates));
    NCE_TRY(nce_field_terms_new(context, &self.rows.density.component.definition, &terms));
    nce_field_terms_load(&terms, self.rows.density.theta);
    bool has_changed = nce_has_trend(&self.pattern);
    for (size_t round = 0; has_changed && round < NCE_MOST_REFINEMENTS; round++)
        NCE_TRY(nce_refine_pixels(context, &self.pattern, &terms, &has_changed));
    if (!count || (double)count * (double)self.pattern.expected > MOST_POINTS)
        return NCE_FAIL(context, NCE_ERROR_USAGE, "a sample of this model has 1 to %.0f patterns",
                        floor(MOST_POINTS / (double)self.pattern.expected));
    for (size_t tries = 0; !relaxation; tries++, self.pattern.expected *= 3) {
        if (tries && (tries == MOST_ENLARGEMENTS || (double)self.pattern.expected > MOST_POINTS))
            return nce_refuse_field_without_z(context, chains.field);
        NCE_TRY(settle(context, &self, false, &chains, &relaxation));
    }
    const size_t cols = 2u + (self.options.marks != NULL) + (count > 1);
    chains.count = nce_max(nce_min(chains.count, count), 1);
    NCE_NEW(context, values, 1);
    for (size_t number = 0; number < count; number++) {
        if (number % chains.count == 0)
            NCE_TRY(nce_walk_field(context, &chains,
                                   (nce_field_walk){chains.field->is_exact ? 1 : 3 * relaxation}));
        NCE_TRY(append_pattern(context, &self, &chains, number, cols, &values, &rows, &room));
    }
    NCE_TRY(nce_put_text(context, nce_key_sampler, chains.field->is_exact ? "exact" : "chains"));
    NCE_TRY(name_columns(context, &self, count > 1));
    return nce_put_matrix(context, nce_key_values, values, rows, cols);
}

nce_status nce_sample_points(nce_context *context, const nce_result *fit,
                             const nce_table *covariates, size_t patterns, nce_result **sample)
{
    NCE_TRY(nce_call_begin(context));
    return nce_call_end(context, nce_draw_patterns(context, fit, covariates, patterns), sample);
}
