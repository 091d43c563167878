/* A linear predictor, written as in R: "eta ~ age + prog + age:prog". */
#ifndef NCE_FORMULA_TERMS_H
#define NCE_FORMULA_TERMS_H

#include "core/categories.h"
#include "engine/source.h"
#include "models/formula/parse.h"

enum { NCE_MOST_IN_TERM = 5 };

typedef struct nce_variable {
    const char *text;
    size_t node;
    bool is_factor; /* as factor(x) makes a column of numbers */
    /* Of poly(x, n) and ns(x, n): their n functions of the node, once the knots are known. */
    enum { NCE_PLAIN_VARIABLE, NCE_POLYNOMIAL, NCE_SPLINE } curve;
    size_t functions, *nodes;
} nce_variable;

enum { NCE_MOST_FUNCTIONS = 50 };
/* What stands for an exposure of 0, so that a count of 0 times its logarithm is 0. */
#define NCE_NO_EXPOSURE 1e-200

/* The numbers that the data settle for every curve in turn: 2 n + 1 for each. */
typedef struct nce_knots {
    size_t count;
    double *values;
    size_t used;
    const nce_source *rows; /* if not NULL, they are found from these */
} nce_knots;

/* A product of variables. */
typedef struct nce_term {
    size_t count;
    nce_variable variables[NCE_MOST_IN_TERM];
} nce_term;

typedef struct nce_terms {
    const char *name;
    nce_scope scope;
    bool has_intercept;
    size_t offset;     /* the node that is added with no coefficient */
    bool has_exposure; /* of which that takes the logarithm */
    nce_term *terms;
    size_t count;
} nce_terms;

/* terms.c. `scope` has the columns, and no parameters. */
nce_status nce_parse_terms(nce_context *context, nce_scope scope, const char *text,
                           nce_terms *self);
/* Whether `term` has just the variables of `other`, without its variable number `except`. */
bool nce_is_same_term(const nce_term *term, const nce_term *other, size_t except);

/* curves.c: gives the terms' curves their nodes. Before there are any knots, they are placeholders.
 */
nce_status nce_expand_curves(nce_context *context, const nce_terms *self, nce_knots *knots);

/* design.c: adds the predictor to the terms' expression, with a parameter for each coefficient.
 * There are categories for each column. */
nce_status nce_expand_terms(nce_context *context, const nce_terms *self,
                            const nce_categories *categories, nce_parameters *coefficients,
                            size_t *root);

#endif
