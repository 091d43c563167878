/* Named parameters, with their start values and bounds. */
#include "models/formula/parse.h"

#include <math.h>
#include <string.h>

nce_status nce_parameters_new(nce_context *context, size_t room, nce_parameters *self)
{
    if (room > NCE_MOST_NAMED)
        return NCE_FAIL(context, NCE_ERROR_USAGE, "there are %zu parameters; the limit is %d", room,
                        NCE_MOST_NAMED);
    *self = (nce_parameters){0};
    NCE_NEW(context, self->names, room);
    NCE_NEW(context, self->start, room);
    NCE_NEW(context, self->lower, room);
    NCE_NEW(context, self->upper, room);
    NCE_NEW(context, self->is_slope, room);
    return NCE_OK;
}

nce_status nce_parameters_copy(nce_context *context, nce_parameters *self)
{
    double **arrays[] = {&self->start, &self->lower, &self->upper};
    for (size_t a = 0; a < NCE_LENGTH(arrays); a++) {
        const double *old = *arrays[a];
        NCE_NEW(context, *arrays[a], self->count);
        memcpy(*arrays[a], old, self->count * sizeof *old);
    }
    return NCE_OK;
}

void nce_parameters_add(nce_parameters *self, const char *name, double start)
{
    self->names[self->count] = name;
    self->start[self->count] = start;
    self->lower[self->count] = -INFINITY;
    self->upper[self->count++] = INFINITY;
}

static nce_status add_parameter(nce_context *context, nce_expression *expression, const char *entry,
                                nce_parameters *self)
{
    const size_t length = nce_name_length(entry), j = self->count;
    const char *equals = entry + length + strspn(entry + length, " ");
    if (length == 0 || *equals != '=')
        return NCE_FAIL(context, NCE_ERROR_USAGE,
                        "each parameter needs a name and a start value, as in 'a=1,b=0', not '%s'",
                        entry);
    NCE_FORMAT(context, &self->names[j], "%.*s", (int)length, entry);
    for (size_t i = 0; i < j; i++)
        if (strcmp(self->names[i], self->names[j]) == 0)
            return NCE_FAIL(context, NCE_ERROR_USAGE, "the parameter '%s' comes twice",
                            self->names[j]);
    size_t value;
    NCE_TRY(
        nce_parse_formula(context, &(nce_scope){expression}, "a start value", equals + 1, &value));
    nce_parameters_add(self, self->names[j], expression->nodes[value].value);
    return NCE_OK;
}

/* A strict bound lies a little inside its number. */
static nce_status add_bound(nce_context *context, const nce_expression *expression,
                            nce_comparison bound, nce_parameters *self)
{
    const nce_node *left = &expression->nodes[bound.left], *right = &expression->nodes[bound.right];
    const double margin = bound.operation == NCE_LESS ? 1e-12 : 0;
    const bool ordered = bound.operation != NCE_EQUAL;
    if (ordered && left->kind == NCE_CONSTANT && right->kind == NCE_PARAMETER)
        self->lower[right->a] =
            fmax(self->lower[right->a], left->value + margin * fmax(1, fabs(left->value)));
    else if (ordered && left->kind == NCE_PARAMETER && right->kind == NCE_CONSTANT)
        self->upper[left->a] =
            fmin(self->upper[left->a], right->value - margin * fmax(1, fabs(right->value)));
    else
        return NCE_FAIL(context, NCE_ERROR_USAGE,
                        "a bound compares one parameter with a number, as in 'a>0' or '0<b<=1'");
    return NCE_OK;
}

nce_status nce_parse_parameters(nce_context *context, const char *text, nce_parameters *self)
{
    const char **entries;
    size_t count;
    nce_expression *expression;
    NCE_TRY(nce_split_outside(context, text && *text ? text : NULL, ',', &entries, &count));
    NCE_TRY(nce_parameters_new(context, count, self));
    NCE_TRY(nce_expression_new(context, &expression));
    for (size_t j = 0; j < count; j++)
        NCE_TRY(add_parameter(context, expression, entries[j], self));
    return NCE_OK;
}

nce_status nce_parse_equation(nce_context *context, const nce_scope *scope, const char *what,
                              const char *text, nce_comparison *equation)
{
    const char **sides;
    size_t count;
    NCE_TRY(nce_split_outside(context, text, '=', &sides, &count));
    if (count != 2)
        return NCE_FAIL(context, NCE_ERROR_USAGE, "%s: '%.60s' is no equation, such as b=0", what,
                        text);
    equation->operation = NCE_EQUAL;
    NCE_TRY(nce_parse_formula(context, scope, what, sides[0], &equation->left));
    return nce_parse_formula(context, scope, what, sides[1], &equation->right);
}

static nce_status fix(nce_context *context, nce_expression *expression, const char *entry,
                      nce_parameters *self)
{
    nce_comparison equation;
    NCE_TRY(nce_parse_equation(context, &(nce_scope){expression, self}, "the fixed values", entry,
                               &equation));
    const nce_node *left = &expression->nodes[equation.left],
                   *right = &expression->nodes[equation.right];
    if (left->kind != NCE_PARAMETER || right->kind != NCE_CONSTANT || !isfinite(right->value))
        return NCE_FAIL(context, NCE_ERROR_USAGE,
                        "a parameter is fixed at a number, as in 'nu=1', not '%.60s'", entry);
    self->start[left->a] = self->lower[left->a] = self->upper[left->a] = right->value;
    return NCE_OK;
}

nce_status nce_constrain_parameters(nce_context *context, const char *bounds, const char *fixed,
                                    nce_parameters *self)
{
    nce_expression *expression;
    nce_comparison *comparisons;
    const char **entries;
    size_t count = 0;
    NCE_TRY(nce_expression_new(context, &expression));
    if (bounds)
        NCE_TRY(nce_parse_conditions(context, &(nce_scope){expression, self}, "the bounds", bounds,
                                     &comparisons, &count));
    for (size_t b = 0; b < count; b++)
        NCE_TRY(add_bound(context, expression, comparisons[b], self));
    NCE_TRY(nce_split_outside(context, fixed, ',', &entries, &count));
    for (size_t e = 0; e < count; e++)
        NCE_TRY(fix(context, expression, entries[e], self));
    for (size_t j = 0; j < self->count; j++) {
        if (strchr(self->names[j], '[') || isnan(self->start[j])) /* the start is not the user's */
            self->start[j] = fmin(fmax(0, self->lower[j]), self->upper[j]);
        if (!(self->start[j] >= self->lower[j] && self->start[j] <= self->upper[j]))
            return NCE_FAIL(context, NCE_ERROR_USAGE, "'%s' starts at %g, outside its bounds",
                            self->names[j], self->start[j]);
    }
    return NCE_OK;
}
