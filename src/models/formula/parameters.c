/* Named parameters, with their start values and bounds. */
#include "models/formula/parse.h"

#include <math.h>
#include <string.h>

nce_status nce_parameters_new(nce_context *context, size_t room, nce_parameters *self)
{
    if (room > NCE_MOST_PARAMETERS)
        return NCE_FAIL(context, NCE_ERROR_USAGE, "there are %zu parameters; the limit is %d", room,
                        NCE_MOST_PARAMETERS);
    *self = (nce_parameters){0};
    NCE_NEW(context, self->names, room);
    NCE_NEW(context, self->start, room);
    NCE_NEW(context, self->lower, room);
    NCE_NEW(context, self->upper, room);
    NCE_NEW(context, self->is_slope, room);
    NCE_NEW(context, self->arrays, room);
    NCE_NEW(context, self->places, room);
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

static nce_status add_parameter(nce_context *context, const nce_scope *scope,
                                const nce_axis_list *axes, const char *entry, size_t entries,
                                nce_parameters *self)
{
    const size_t length = nce_name_length(entry), j = self->count;
    const char *shape = axes && entry[length] == '[' ? entry + length + 1 : NULL,
               *end = shape ? shape + nce_length_up_to(shape, "]") : entry + length,
               *equals = end + (shape && *end) + strspn(end + (shape && *end), " ");
    if (length == 0 || *equals != '=')
        return NCE_FAIL(context, NCE_ERROR_USAGE,
                        "each parameter needs a name and a start value, as in 'a=1,b=0', not '%s'",
                        entry);
    NCE_FORMAT(context, &self->names[j], "%.*s", (int)length, entry);
    for (size_t i = 0; i < j; i++)
        if (strcmp(self->names[i], self->names[j]) == 0)
            return NCE_FAIL(context, NCE_ERROR_USAGE, "the parameter '%s' comes twice",
                            self->names[j]);
    const bool is_spd = strcmp(equals + 1 + strspn(equals + 1, " "), "spd") == 0;
    size_t value = NCE_ONE;
    if (shape || is_spd) {
        nce_array *array;
        NCE_NEW(context, array, 1);
        *array = (nce_array){self->names[j], .first = entries + self->elements};
        if (shape)
            NCE_FORMAT(context, &shape, "%.*s", (int)(end - shape), shape);
        NCE_TRY(nce_parse_shape(context, axes ? *axes : scope->axes, shape, is_spd, array));
        self->arrays[j] = array;
        self->elements += array->size;
    }
    NCE_TRY(is_spd ? NCE_OK
                   : nce_parse_formula(context, scope, "a start value", equals + 1, &value));
    nce_parameters_add(self, self->names[j], scope->expression->nodes[value].value);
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

nce_status nce_parse_parameters(nce_context *context, const char *text, const nce_axis_list *axes,
                                nce_parameters *self)
{
    const char **entries;
    size_t count;
    nce_expression *expression;
    NCE_TRY(nce_split_outside(context, text && *text ? text : NULL, ',', &entries, &count));
    if (count > NCE_MOST_NAMED)
        return NCE_FAIL(context, NCE_ERROR_USAGE,
                        "there are %zu parameters; the limit is %d, unless they have shapes", count,
                        NCE_MOST_NAMED);
    NCE_TRY(nce_parameters_new(context, count, self));
    NCE_TRY(nce_expression_new(context, &expression));
    for (size_t j = 0; j < count; j++)
        NCE_TRY(add_parameter(context, &(nce_scope){expression}, axes, entries[j], count, self));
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

static nce_status read_limits(nce_context *context, const char *bounds, const char *fixed,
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
    return NCE_OK;
}

/* Gives the entry after the parameters that stands for all whose names begin as this one's. */
static nce_status find_whole(nce_context *context, const char *name, size_t count,
                             nce_parameters *all, size_t *whole)
{
    const size_t length = strcspn(name, "[");
    for (*whole = count; *whole < all->count; ++*whole)
        if (strncmp(all->names[*whole], name, length) == 0 && !all->names[*whole][length])
            return NCE_OK;
    NCE_FORMAT(context, &name, "%.*s", (int)length, name);
    nce_parameters_add(all, name, NAN);
    return NCE_OK;
}

static nce_status add_limits(nce_context *context, const char *bounds, const char *fixed,
                             nce_parameters *self)
{
    nce_parameters all = {0};
    size_t *wholes;
    NCE_NEW(context, all.names, 2 * self->count);
    NCE_NEW(context, all.start, 2 * self->count);
    NCE_NEW(context, all.lower, 2 * self->count);
    NCE_NEW(context, all.upper, 2 * self->count);
    NCE_NEW(context, wholes, self->count);
    while (all.count < self->count)
        nce_parameters_add(&all, self->names[all.count], self->start[all.count]);
    for (size_t j = 0; j < self->count; j++)
        if (*self->names[j] != '[' && strchr(self->names[j], '['))
            NCE_TRY(find_whole(context, self->names[j], self->count, &all, wholes + j));
    NCE_TRY(read_limits(context, bounds, fixed, &all));
    for (size_t j = 0; j < self->count; j++) {
        const size_t whole = wholes[j] && !nce_is_fixed(&all, j) ? wholes[j] : j;
        self->lower[j] = fmax(all.lower[j], all.lower[whole]);
        self->upper[j] = fmin(all.upper[j], all.upper[whole]);
        self->start[j] = nce_is_fixed(&all, whole) ? self->lower[j] : self->start[j];
    }
    return NCE_OK;
}

nce_status nce_constrain_parameters(nce_context *context, const char *bounds, const char *fixed,
                                    nce_parameters *self)
{
    NCE_TRY(bounds || fixed ? add_limits(context, bounds, fixed, self) : NCE_OK);
    for (size_t j = 0; j < self->count; j++) {
        if (isnan(self->start[j]) || (strchr(self->names[j], '[') && !self->arrays[j]))
            self->start[j] = fmin(fmax(0, self->lower[j]), self->upper[j]); /* not the user's */
        if (self->lower[j] > self->upper[j])
            return NCE_FAIL(context, NCE_ERROR_USAGE, "the limits on '%s' leave it no value",
                            self->names[j]);
        if (!(self->start[j] >= self->lower[j] && self->start[j] <= self->upper[j]))
            return NCE_FAIL(context, NCE_ERROR_USAGE, "'%s' starts at %g, outside its bounds",
                            self->names[j], self->start[j]);
    }
    return NCE_OK;
}
