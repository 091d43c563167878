/* The options of a fit, and the steps that read them. */
#ifndef NCE_TASKS_FIT_OPTIONS_H
#define NCE_TASKS_FIT_OPTIONS_H

#include "models/formula/terms.h"
#include "solve/solve.h"
#include "tasks/options.h"

#include <string.h>

struct nce_fit_options {
    const nce_option *table;
    NCE_FIT_OPTIONS(NCE_OPTION_FIELD)
    NCE_PATTERN_OPTIONS(NCE_OPTION_FIELD)
    const nce_table *neighbour_pairs, *corners, *covariates;
    nce_density_fn function;
    nce_gradient_fn gradient;
    const double *start; /* a network's weights */
    size_t start_count;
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

static inline size_t nce_nodes_for(const nce_fit_options *self)
{
    return self->vector || (self->params && strchr(self->params, '[')) ? NCE_MOST_NODES
                                                                       : NCE_USUAL_NODES;
}

bool nce_drops_gaps(const nce_fit_options *self);
bool nce_sets_noise(const nce_fit_options *self);
bool nce_wants_theorem_3(const nce_fit_options *self);
bool nce_wants_covariance(const nce_fit_options *self); /* however large it is */
/* checks.c: fails for options that do not go together. */
nce_status nce_check_fit_options(nce_context *context, const nce_fit_options *options);

typedef struct nce_columns {
    const char **names;
    size_t count, given;        /* the given ones come last */
    const char *domain;         /* the user's, with the columns of two words declared binary */
    nce_categories *categories; /* of each */
    const char *alphabet;       /* of an alignment, whose every column has those categories */
    const char *letter_case;
    const char *vectors; /* with every column named */
    nce_knots knots;
} nce_columns;

/* columns.c */
nce_status nce_choose_columns(nce_context *context, const nce_fit_options *options,
                              const nce_table *table, nce_columns *columns);
/* Sets the entries `columns` and `given`. */
nce_status nce_put_columns(nce_context *context, nce_columns columns);

/* kinds.c, for a mixed model. The first writes every column's domain, and marks those whose values
 * are categories. The second checks one of them, and makes two values an ordinal column. */
nce_status nce_settle_kinds(nce_context *context, const nce_table *table, const size_t *places,
                            nce_columns *columns, bool **has_categories);
nce_status nce_suit_to_mixed(nce_context *context, const char *name, size_t categories,
                             nce_domain *domain);

/* mentions.c: what the options say of each of a table's columns. */
typedef struct nce_mentions {
    bool *is_named;                       /* in a formula, a linear predictor or the region */
    bool *is_given, *is_factor, *is_term; /* a term has it as it is, with no factor() */
    bool has_bare_vector;
    bool *censors;              /* it is in a condition of censoring */
    const char *vectors;        /* with every column named, unless a name was bare */
    size_t *given, given_count; /* in their order */
} nce_mentions;

/* The names of its columns, and a new expression. */
nce_status nce_scope_of_table(nce_context *context, const nce_table *table, nce_scope *scope);
/* censoring.c */
nce_status nce_mark_censoring_columns(nce_context *context, const nce_fit_options *options,
                                      const nce_table *table, bool *marks);
nce_status nce_find_mentions(nce_context *context, const nce_fit_options *options,
                             const nce_table *table, nce_mentions *self);

/* categories.c: those of each column of an alignment: a gap, and the nucleotides or the amino
 * acids. */
nce_status nce_find_alphabet(nce_context *context, const nce_table *table, nce_columns *columns);
/* The code of a word of one letter, or else that of the gap, 0. T and U are one nucleotide. */
size_t nce_find_letter(const char *alphabet, const char *word);
/* As nce_code_categories, for a column of the model. In an alignment, any other letter is a gap. */
nce_status nce_code_column(nce_context *context, const nce_columns *columns, size_t own,
                           nce_cell_list cells, double *codes, const char **unknown);
/* Stores those codes, or the categories' values, for cells that are not missing. */
nce_status nce_store_categories(nce_context *context, const nce_columns *columns, size_t own,
                                nce_cell_list cells, bool as_values, const nce_source *rows);
nce_status nce_save_categories(nce_context *context, nce_columns columns);
nce_status nce_load_categories(nce_context *context, const nce_result *fit, nce_columns *columns);

/* define.c: a formula's own parameters, after one for each linear predictor. */
nce_status nce_inner_parameters(nce_context *context, const nce_fit_options *options,
                                const nce_terms *terms, size_t predictors, nce_axis_list axes,
                                nce_parameters *self);
/* The model and its space. The data settle the rest. It counts the knots that the model uses. */
nce_status nce_define(nce_context *context, const nce_fit_options *options, nce_columns *given,
                      nce_density *density);
/* saved.c. */
nce_status nce_load_density(nce_context *context, const nce_result *fit, nce_density *density);
/* The same, with the columns' categories. */
nce_status nce_load_model(nce_context *context, const nce_result *fit, nce_density *density,
                          nce_columns *loaded);
/* Likewise, and of a field too. */
nce_status nce_load_formulas(nce_context *context, const nce_result *fit, nce_density *density,
                             nce_columns *loaded);

#endif
