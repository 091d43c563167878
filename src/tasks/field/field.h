/* From a table to the fit of a lattice or a pattern, and from such a fit to its uses. */
#ifndef NCE_TASKS_FIELD_FIELD_H
#define NCE_TASKS_FIELD_FIELD_H

#include "fields/lattice.h"
#include "fields/pattern.h"
#include "solve/field.h"
#include "tasks/fit/given_rows.h"

typedef struct nce_field_task {
    nce_fit_options options; /* with what they leave unsaid filled in */
    nce_fit_input input;
    nce_given_rows rows; /* of the cells, or of the sites and the points */
    bool is_pattern;
    /* The one that serves holds what its kind asks for, but the terms. */
    nce_lattice lattice;
    nce_pattern pattern;

    nce_table sites;
    nce_window window;
    nce_categories marks;
    uint64_t subject; /* a hash of what the likelihood is of */
    nce_field_solution solution;
} nce_field_task;

/* fit.c */
bool nce_is_field(const nce_result *fit);
bool nce_is_pattern(const nce_result *fit);
bool nce_wants_field(const nce_fit_options *options);
/* Defines the model of that table's column, given those that are marked, and reads the rows. */
nce_status nce_define_field(nce_context *context, nce_field_task *self, const nce_table *table,
                            size_t response, const bool *is_given);
/* Fails for a row in which a linear predictor is not a number. */
nce_status nce_require_predictors(nce_context *context, const nce_field_task *self,
                                  const nce_definition *definition);
nce_status nce_make_field(nce_context *context, const nce_field_task *self,
                          const nce_definition *definition, nce_field **field);
nce_status nce_fit_field(nce_context *context, const nce_fit_options *options,
                         const nce_table *data);
nce_status nce_compare_fields(nce_context *context, const nce_fit_options *const *models,
                              size_t count, const nce_table *data);

static inline uint64_t nce_mix_in(uint64_t hash, double value)
{
    union {
        double value;
        uint64_t bits;
    } both = {value};
    return hash * 131 + (both.bits ^ both.bits >> 32);
}

/* cells.c. The first is for a fit, and the second for a saved one, which `self` holds. */
nce_status nce_read_cells(nce_context *context, nce_field_task *self, const nce_table *table);
nce_status nce_load_cells(nce_context *context, nce_field_task *self, const nce_table *table);
/* neighbours.c: the pairs of the table's rows, from the options or else from the fit that they are
 * like. It settles `id`. The second makes the result keep those of a list. */
nce_status nce_find_neighbours(nce_context *context, nce_fit_options *options,
                               const nce_table *table, nce_pair_list *pairs);
nce_status nce_save_neighbours(nce_context *context, const nce_fit_options *options,
                               const nce_table *table, nce_pair_list pairs);

/* places.c. The first finds the columns x and y, and checks that they hold numbers. */
nce_status nce_find_places(nce_context *context, const nce_table *table, size_t columns[2]);
/* `rows` gets the table's row for each node, plus 1; or 0 if it has none. */
nce_status nce_read_raster(nce_context *context, const nce_table *table, nce_raster *raster,
                           uint32_t **rows);
/* From the options, or the fit that they are like. It has no corners if there is none. */
nce_status nce_read_window(nce_context *context, const nce_fit_options *options,
                           nce_window *window);

/* sites.c: the table of all that a pattern's formulas may name. The sites' rows come first. */
enum { NCE_POINTS_COLUMN, NCE_X_COLUMN, NCE_Y_COLUMN, NCE_FIRST_OTHER };
/* It has no rows yet. `points` may be NULL, and the marks are then the task's. */
nce_status nce_head_sites(nce_context *context, nce_field_task *self, const nce_table *points);
/* Keeps the columns that are marked, and sets the pattern's pixels and the sites' rows. Rows follow
 * for its free points, which have those numbers in their table. */
nce_status nce_fill_sites(nce_context *context, nce_field_task *task, const bool *is_used,
                          bool is_endless, const size_t *numbers);
/* interaction.c. The first sets the pattern's interaction, and gives its reach. The second writes
 * it as a pair's term, once the marks are known; and the third then names its coefficients. */
nce_status nce_read_interaction(nce_context *context, nce_field_task *self, double *reach);
nce_status nce_write_interaction(nce_context *context, nce_field_task *self);
nce_status nce_name_interaction(nce_context *context, nce_field_task *self);
/* points.c */
nce_status nce_read_points(nce_context *context, nce_field_task *self, const nce_table *table);
/* Gives the pattern the rows that were read. */
void nce_attach_sites(nce_field_task *self);

/* check.c. The first sets the data's map, and the second all that needs simulations. */
nce_status nce_map_field(nce_context *context, const nce_field_task *self);
nce_status nce_check_field(nce_context *context, const nce_field_task *self);

/* use.c */
nce_status nce_predict_field(nce_context *context, const nce_result *fit, const nce_table *data);
nce_status nce_impute_cells(nce_context *context, const nce_result *fit, const nce_table *data);
nce_status nce_sample_field(nce_context *context, const nce_result *fit, const nce_table *given);
nce_status nce_draw_patterns(nce_context *context, const nce_result *fit,
                             const nce_table *covariates, size_t count);

#endif
