/* From the text of formulas, conditions and parameter lists to graphs and numbers. */
#ifndef NCE_FORMULA_PARSE_H
#define NCE_FORMULA_PARSE_H

#include "models/formula/graph.h"

typedef struct nce_parameters {
    size_t count;
    const char **names;
    double *start, *lower, *upper;
} nce_parameters;

/* The names that a text may use. */
typedef struct nce_scope {
    nce_graph *graph;
    const nce_parameters *parameters; /* may be NULL */
    const char *const *columns;
    size_t cols;
} nce_scope;

/* left < right, or left ≤ right. */
typedef struct nce_comparison {
    size_t left, right;
    nce_operation operation;
} nce_comparison;

/* `what` names the text in messages. */
nce_status nce_parse_formula(nce_context *context, const nce_scope *scope, const char *what,
                             const char *text, size_t *root);
/* Such as "x > 0, 0 < y <= x". */
nce_status nce_parse_conditions(nce_context *context, const nce_scope *scope, const char *what,
                                const char *text, nce_comparison **comparisons, size_t *count);

/* parameters.c: such as "a=1, b=0", with bounds such as "a>0", or NULL. */
nce_status nce_parse_parameters(nce_context *context, const char *text, const char *bounds,
                                nce_parameters *self);

/* names.c */
size_t nce_name_length(const char *text);
/* Keeps in `*nearest` whichever of it and `candidate` takes fewer edits to become `name`. */
void nce_keep_nearest(const char *name, const char *candidate, const char **nearest);

#endif
