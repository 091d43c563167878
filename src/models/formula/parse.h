/* From the text of formulas, conditions and parameter lists to graphs and numbers. */
#ifndef NCE_FORMULA_PARSE_H
#define NCE_FORMULA_PARSE_H

#include "models/formula/arrays.h"
#include "models/formula/expression.h"

enum { NCE_MOST_NAMED = 1000, NCE_MOST_PARAMETERS = 50000 };

typedef struct nce_parameters {
    size_t count;
    const char **names;
    double *start, *lower, *upper; /* a fixed one has equal bounds */
    bool *is_slope; /* of a linear predictor, so that 0 is a good start; may be NULL */

    /* Each one's array, or NULL. As they are declared, an array is one entry, and all arrays have
     * so many `elements`. After that each element is an entry, with its place in its array. */
    const nce_array **arrays;
    size_t elements, *places;
} nce_parameters;

/* The names that a text may use. */
typedef struct nce_scope {
    nce_expression *expression;
    const nce_parameters *parameters; /* may be NULL */
    const char *const *columns;
    size_t cols;
    /* That many of the first parameters are linear predictors. Each stands for its sum with a
     * column after the named ones, so the derivative in it is that in the predictor. */
    size_t predictors;
    nce_axis_list axes;
    bool is_pair; /* other(...) then has as many columns again, after those and the predictors' */
} nce_scope;

/* left < right, left ≤ right, or left = right. */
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

/* 1 where all hold, and else 0. */
size_t nce_conjunction(nce_expression *expression, const nce_comparison *conditions, size_t count);

/* parameters.c */
nce_status nce_parameters_new(nce_context *context, size_t room, nce_parameters *self);
/* Gives them start values and bounds of their own, which may then be changed. */
nce_status nce_parameters_copy(nce_context *context, nce_parameters *self);
/* Adds one with no bounds. */
void nce_parameters_add(nce_parameters *self, const char *name, double start);
/* Such as "a=1, J[x,x]=0". Without `axes` there are no arrays. */
nce_status nce_parse_parameters(nce_context *context, const char *text, const nce_axis_list *axes,
                                nce_parameters *self);
/* Bounds such as "a>0", and fixed values such as "b=1". Either may be NULL. A name such as J stands
 * for all of J[…]. */
nce_status nce_constrain_parameters(nce_context *context, const char *bounds, const char *fixed,
                                    nce_parameters *self);
/* Such as "a = b/2". */
nce_status nce_parse_equation(nce_context *context, const nce_scope *scope, const char *what,
                              const char *text, nce_comparison *equation);

static inline bool nce_is_fixed(const nce_parameters *self, size_t j)
{
    return j < self->count && self->lower[j] == self->upper[j];
}

/* arrays.c. The first reads what is within the brackets of an array that has its name. */
nce_status nce_parse_shape(nce_context *context, nce_axis_list axes, const char *text, bool is_spd,
                           nce_array *self);
/* Lists the scope's parameters that the root uses, and gives their nodes those numbers. No more can
 * be parsed into that expression. */
nce_status nce_keep_used(nce_context *context, const nce_scope *scope, size_t root,
                         nce_parameters *self);
bool nce_has_arrays(const nce_parameters *self);
/* The parameter after the last element of this one's array, or else the next. */
size_t nce_end_of_array(const nce_parameters *self, size_t first);
/* The first of the spd matrices that is not so, by nce_cholesky; or NULL. It needs that room. */
size_t nce_room_for_matrices(const nce_parameters *self);
const nce_array *nce_find_indefinite(const nce_parameters *self, const double *theta,
                                     double tolerance, double *room);

/* names.c */
size_t nce_name_length(const char *text);
/* As strcspn, but blind to what is within brackets, parentheses or backquotes. */
size_t nce_length_up_to(const char *text, const char *stops);
/* Splits so at each `stop`, and trims the parts. A NULL text has none. */
nce_status nce_split_outside(nce_context *context, const char *text, char stop, const char ***parts,
                             size_t *count);
/* Keeps in `*nearest` whichever of it and `candidate` takes fewer edits to become `name`. */
void nce_keep_nearest(const char *name, const char *candidate, const char **nearest);

#endif
