/* The options of a fit, and the steps that read them. */
#ifndef NCE_TASKS_FIT_OPTIONS_H
#define NCE_TASKS_FIT_OPTIONS_H

#include "models/formula/terms.h"
#include "solve/solve.h"
#include "tasks/options.h"

struct nce_fit_options {
    const nce_option *table;
    NCE_FIT_OPTIONS(NCE_OPTION_FIELD)
    nce_density_fn function;
    bool differences;
    void *user, *monitor_user;
    nce_monitor_fn monitor;
    const nce_result *like; /* whose columns serve, if none are named */
    const nce_result *const *noise_fits;
    size_t noise_fit_count;
    const nce_table *noise_rows;
};

static inline const char *nce_weights_column(const nce_fit_options *self)
{
    return self->weights ? self->weights : self->sampling_weights;
}

bool nce_sets_noise(const nce_fit_options *self);
bool nce_wants_theorem_3(const nce_fit_options *self);
/* checks.c: fails for options that do not go together. */
nce_status nce_check_fit_options(nce_context *context, const nce_fit_options *options);

typedef struct nce_columns {
    const char **names;
    size_t count, given;        /* the given ones come last */
    const char *domain;         /* the user's, with the columns of two words declared binary */
    nce_categories *categories; /* of each */
    const char *alphabet;       /* of an alignment, whose every column has those categories */
} nce_columns;

/* columns.c */
nce_status nce_choose_columns(nce_context *context, const nce_fit_options *options,
                              const nce_table *table, nce_columns *columns);
/* Sets the entries `columns` and `given`. */
nce_status nce_put_columns(nce_context *context, nce_columns columns);

/* mentions.c: what the options say of each of a table's columns. */
typedef struct nce_mentions {
    bool *is_named; /* in a formula, a linear predictor or the region */
    bool *is_given, *is_factor;
    size_t *given, given_count; /* in their order */
} nce_mentions;

nce_status nce_find_mentions(nce_context *context, const nce_fit_options *options,
                             const nce_table *table, nce_mentions *self);

/* categories.c: those of a column that are in the table's complete rows. */
nce_status nce_find_categories(nce_context *context, const nce_table *table, size_t column,
                               const bool *complete, nce_categories *self);
/* The same for each column of an alignment: a gap, and the nucleotides or the amino acids. */
nce_status nce_find_alphabet(nce_context *context, const nce_table *table, nce_columns *columns);
/* Replaces the stored values of a table's column by the numbers of their categories. One that is
 * not among them gets their count; or in an alignment, it is a gap. */
void nce_number_categories(const nce_columns *columns, size_t own, const nce_table *table,
                           size_t column, const nce_source *rows);
nce_status nce_save_categories(nce_context *context, nce_columns columns);
nce_status nce_load_categories(nce_context *context, const nce_result *fit, nce_columns *columns);
/* The value that stands for a cell of any table, or NaN if it is missing. */
nce_status nce_code_category(nce_context *context, const nce_categories *self,
                             const nce_table *table, size_t row, size_t column, double *value);

/* define.c: a formula's own parameters, after one for each linear predictor. */
nce_status nce_inner_parameters(nce_context *context, const nce_fit_options *options,
                                const nce_terms *terms, size_t predictors, nce_parameters *self);
/* The model and its space. The data settle the rest. */
nce_status nce_define(nce_context *context, const nce_fit_options *options, nce_columns columns,
                      nce_density *density);
/* saved.c. */
nce_status nce_load_density(nce_context *context, const nce_result *fit, nce_density *density);
/* The same, with the columns' categories. */
nce_status nce_load_model(nce_context *context, const nce_result *fit, nce_density *density,
                          nce_columns *loaded);

#endif
