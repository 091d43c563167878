/* A linear predictor, written as in R: "eta ~ age + prog + age:prog". */
#ifndef NCE_FORMULA_TERMS_H
#define NCE_FORMULA_TERMS_H

#include "models/formula/parse.h"

/* The categories of a column, from the baseline on. A column of measurements has none. */
typedef struct nce_categories {
    size_t count;
    const char **words;
    double *values; /* that stand for them in the rows */
} nce_categories;

enum { NCE_MOST_IN_TERM = 5 };

typedef struct nce_variable {
    const char *text;
    size_t node;
    bool is_factor; /* as factor(x) makes a column of numbers */
} nce_variable;

/* A product of variables. */
typedef struct nce_term {
    size_t count;
    nce_variable variables[NCE_MOST_IN_TERM];
} nce_term;

typedef struct nce_terms {
    const char *name;
    nce_scope scope;
    bool has_intercept;
    size_t offset; /* the node that is added with no coefficient */
    nce_term *terms;
    size_t count;
} nce_terms;

/* terms.c. `scope` has the columns, and no parameters. */
nce_status nce_parse_terms(nce_context *context, nce_scope scope, const char *text,
                           nce_terms *self);
/* Whether `term` has just the variables of `other`, without its variable number `except`. */
bool nce_is_same_term(const nce_term *term, const nce_term *other, size_t except);

/* design.c: adds the predictor to the terms' expression, with a parameter for each coefficient.
 * There are categories for each column. */
nce_status nce_expand_terms(nce_context *context, const nce_terms *self,
                            const nce_categories *categories, nce_parameters *coefficients,
                            size_t *root);

#endif
